// Package order sorts rows that are held by column. It sorts by eight bytes of
// one key at a time, and goes on only within the runs that tie.
package order

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Key is a column to sort by.
type Key struct {
	Values *vector.Vector
	expr.Direction
}

// BytesPerRow is the working memory of a sort.
const BytesPerRow = 36

type entry struct {
	word uint64
	row  int32
}

// column is a key as integers or as strings that order as it does.
type column struct {
	Key
	ints    []int64
	strings []string
}

type sorter struct {
	ctx     context.Context
	columns []column
	spare   []entry

	work      int
	cancelled bool
}

// Rows returns the row numbers below n in the order of the keys. Rows that tie keep their order.
func Rows(ctx context.Context, keys []Key, n int) ([]int32, error) {
	s, entries := &sorter{ctx: ctx, spare: memory.Make[entry](n)}, memory.Make[entry](n)
	for _, key := range keys {
		s.columns = append(s.columns, column{Key: key})
	}
	for row := 0; row < n && !s.stopped(1); row++ {
		entries[row].row = int32(row)
	}
	if s.byKey(entries, 0); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	rows := memory.Make[int32](n)
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows, nil
}

func (c *column) prepare(s *sorter) {
	v := c.Values
	_, _, fixed := v.Fixed()
	switch t := v.Type(); {
	case c.ints != nil || c.strings != nil:
	case t.Kind == types.KindInt || t.Kind == types.KindNumeric && fixed:
		c.ints = v.Ints()
	case t.Kind == types.KindFloat:
		c.ints = memory.Make[int64](v.Len())
		for row, f := range v.Floats() {
			c.ints[row] = floatRank(f)
		}
	case t.Kind == types.KindBytes && t.Key == nil:
		c.strings = v.Strings()
	default:
		var keys []byte
		ends := make([]int, v.Len()+1)
		for row := range v.Len() {
			if !v.IsNull(row) && !s.stopped(1) {
				keys = v.At(row).AppendKey(keys)
			}
			ends[row+1] = len(keys)
		}
		all := string(keys)
		c.strings = make([]string, v.Len())
		for row := range c.strings {
			c.strings[row] = all[ends[row]:ends[row+1]]
		}
	}
}

// floatRank orders as floats do in SQL: the zeros tie, and NaN is last.
func floatRank(f float64) int64 {
	magnitude := int64(math.Float64bits(math.Abs(f)))
	switch {
	case math.IsNaN(f):
		return math.MaxInt64
	case f < 0:
		return -magnitude
	}
	return magnitude
}

// stopped counts work, and looks for a cancel after each so much.
func (s *sorter) stopped(work int) bool {
	if s.work += work; s.work > chunk {
		s.work, s.cancelled = 0, s.ctx.Err() != nil
	}
	return s.cancelled
}

// chunk is the most rows of one pass between two looks for a cancel.
const chunk = 1 << 16

func (s *sorter) byKey(entries []entry, key int) {
	if len(entries) < 2 || key == len(s.columns) || s.cancelled {
		return
	}
	c := &s.columns[key]
	if c.prepare(s); c.Values.Nulls() != nil {
		var nulls []entry
		entries, nulls = s.splitNulls(entries, c)
		s.byKey(nulls, key+1)
	}
	s.byWord(entries, key, 0)
}

func (s *sorter) splitNulls(entries []entry, c *column) (values, nulls []entry) {
	flags, front, back := c.Values.Nulls(), entries[:0], s.spare[:0]
	for _, e := range entries {
		if flags[e.row] == c.NullsFirst {
			front = append(front, e)
		} else {
			back = append(back, e)
		}
	}
	rest := entries[len(front):]
	if copy(rest, back); c.NullsFirst {
		return rest, front
	}
	return front, rest
}

// A string's word has seven bytes of it, and then how many it had left, or more.
const bytesPerWord, moreBytes = 7, 8

func stringWord(s string) uint64 {
	var word [8]byte
	copy(word[:], s)
	word[bytesPerWord] = byte(min(len(s), moreBytes))
	return binary.BigEndian.Uint64(word[:])
}

func (s *sorter) byWord(entries []entry, key, offset int) {
	if len(entries) < 2 {
		return
	}
	c, flip := &s.columns[key], uint64(0)
	if c.Descending {
		flip = ^flip
	}
	for some := range slices.Chunk(entries, chunk) {
		if s.stopped(len(some)) {
			return
		}
		for i := range some {
			if e := &some[i]; c.strings == nil {
				e.word = uint64(c.ints[e.row]) ^ 1<<63 ^ flip
			} else {
				e.word = stringWord(c.strings[e.row][offset:]) ^ flip
			}
		}
	}
	s.sortWords(entries)
	for len(entries) > 1 && !s.cancelled {
		word, n := entries[0].word, 1
		for n < len(entries) && entries[n].word == word {
			n++
		}
		if c.strings != nil && byte(word^flip) == moreBytes && n > 1 {
			s.byWord(entries[:n], key, offset+c.shared(entries[:n], offset))
		} else {
			s.byKey(entries[:n], key+1)
		}
		entries = entries[n:]
	}
}

// shared returns how many bytes from offset on are the same in all the rows, so that long equal strings are passed at once.
func (c *column) shared(entries []entry, offset int) int {
	common := c.strings[entries[0].row][offset:]
	for _, e := range entries[1:] {
		other := c.strings[e.row][offset:]
		if len(other) >= len(common) && other[:len(common)] == common {
			continue
		}
		n := bytesPerWord
		for n < min(len(common), len(other)) && common[n] == other[n] {
			n++
		}
		if common = common[:n]; n == bytesPerWord {
			break
		}
	}
	return len(common)
}

// sortWords is a stable radix sort, which passes over the bytes in which no words differ.
func (s *sorter) sortWords(entries []entry) {
	const fewestForRadix = 96
	differing, sorted := uint64(0), true
	for i := 1; i < len(entries); i++ {
		differing, sorted = differing|(entries[i].word^entries[0].word), sorted && entries[i-1].word <= entries[i].word
	}
	if sorted {
		return
	}
	if len(entries) < fewestForRadix {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.word, b.word) })
		return
	}
	from, to := entries, s.spare[:len(entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int32
		for _, e := range from {
			starts[byte(e.word>>shift)]++
		}
		total := int32(0)
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for some := range slices.Chunk(from, chunk) {
			if s.stopped(len(some)) {
				return
			}
			for _, e := range some {
				digit := byte(e.word >> shift)
				to[starts[digit]] = e
				starts[digit]++
			}
		}
		from, to = to, from
	}
	copy(entries, from)
}
