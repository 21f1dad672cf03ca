package exec

import (
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// memo has what a plan gave for the outer rows that one worker has seen, as far as there is room.
type memo[T any] struct {
	entries map[string]memoEntry[T]
	bytes   int64
	key     []byte
}

type memoEntry[T any] struct {
	result T
	bytes  int64
}

// seek makes a row of some of the columns the one that recall and remember are about.
func (m *memo[T]) seek(columns []*vector.Vector, used []int, row int) {
	// Values that are equal but print differently, as 1.0 and 1.00 do, may give different results.
	m.key = m.key[:0]
	for _, i := range used {
		if m.key = append(m.key, 0); !columns[i].IsNull(row) {
			m.key = types.AppendTextKey(append(m.key, 1), string(columns[i].At(row).AppendBinary(nil)))
		}
	}
}

func (m *memo[T]) recall() (result T, ok bool) {
	entry, ok := m.entries[string(m.key)]
	return entry.result, ok
}

// remember makes room by forgetting at random, which serves both runs and cycles of keys.
func (m *memo[T]) remember(result T, bytes int64) {
	const mostBytes, entryBytes = 32 << 20, 1 << 10
	if m.entries == nil {
		m.entries = map[string]memoEntry[T]{}
	}
	bytes += entryBytes + int64(len(m.key))
	m.bytes += bytes
	for key, entry := range m.entries {
		if m.bytes <= mostBytes {
			break
		}
		delete(m.entries, key)
		m.bytes -= entry.bytes
	}
	m.entries[string(m.key)] = memoEntry[T]{result, bytes}
}
