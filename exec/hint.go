package exec

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// hint is what a join tells the scans of its probe side: a row matches nothing unless its column is among the keys.
type hint struct {
	column *expr.Column
	keys   func() *keySet
}

// keySet holds integers in a bitmap: exactly if they lie close, and otherwise as a Bloom filter.
type keySet struct {
	least, greatest int64
	bitmap          []uint64
	exact, full     bool
}

// newHint builds its set only if a scan asks for it.
func newHint(column *expr.Column, values *vector.Vector) hint {
	return hint{column, sync.OnceValue(func() *keySet { return newKeySet(values) })}
}

func newKeySet(values *vector.Vector) *keySet {
	const bloomBitsPerKey, exactBits = 16, 1 << 23
	s := &keySet{}
	if s.least, s.greatest = keys.Bounds(values); s.least > s.greatest {
		s.full = true
		return s
	}
	size := uint64(1) << bits.Len(uint(bloomBitsPerKey*values.Len()+64))
	spread := uint64(s.greatest - s.least)
	if s.exact = spread < max(4*size, exactBits); s.exact {
		size = spread + 64
	}
	s.bitmap = make([]uint64, size/64)
	distinct := uint64(0)
	for row, value := range values.Ints() {
		if !values.IsNull(row) {
			word, mask := s.locate(value)
			distinct += uint64(simd.Bit(s.bitmap[word]&mask == 0))
			s.bitmap[word] |= mask
		}
	}
	s.full = s.exact && distinct == spread+1
	return s
}

func (s *keySet) locate(value int64) (word, mask uint64) {
	if s.exact {
		distance := uint64(value - s.least)
		return distance / 64, 1 << (distance % 64)
	}
	hash := keys.Mix(uint64(value))
	return hash >> 32 & uint64(len(s.bitmap)-1), 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64)
}

// test flags the values that may be in the set. They lie between its least and greatest, or are to be ignored.
func (s *keySet) test(flags []bool, values []int64) []bool {
	flags = slices.Grow(flags[:0], len(values))[:len(values)]
	bitmap, least := s.bitmap, s.least
	if s.exact {
		last := uint64(len(bitmap) - 1)
		for row, value := range values {
			distance := uint64(value - least)
			flags[row] = bitmap[min(distance/64, last)]>>(distance%64)&1 != 0
		}
		return flags
	}
	for row, value := range values {
		word, mask := s.locate(value)
		flags[row] = bitmap[word]&mask == mask
	}
	return flags
}

// hintsOn returns the hints that are about one of the columns.
func hintsOn(hints []hint, columns []*expr.Column) []hint {
	return slices.DeleteFunc(slices.Clone(hints), func(h hint) bool { return position(h.column, columns) < 0 })
}
