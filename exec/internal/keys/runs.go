package keys

import (
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// runFinder spares a table the rows that repeat the key before them, as the lines of one order do.
type runFinder struct {
	changed []bool
	heads   []int32
	columns []*vector.Vector
	// rest is how many batches go untried, since the last had too few repeats.
	rest int
}

// firsts returns the first row of each run, or false if that would save little.
func (r *runFinder) firsts(columns []*vector.Vector, n int) ([]*vector.Vector, bool) {
	const fewestRows, restAfterMiss = 64, 32
	if r.rest--; r.rest > 0 || n < fewestRows {
		return nil, false
	}
	r.changed = resized(r.changed, n)
	clear(r.changed)
	r.changed[0] = true
	for _, column := range columns {
		if !flagChanges(r.changed, column) || simd.Count(r.changed) > n/2 {
			r.rest = restAfterMiss
			return nil, false
		}
	}
	r.heads = simd.Indexes(resized(r.heads, n)[:0], r.changed)
	for i, column := range columns {
		if i == len(r.columns) {
			r.columns = append(r.columns, &vector.Vector{})
		}
		r.columns[i].Gather(column, r.heads)
	}
	return r.columns, true
}

// flagChanges may flag a row that is equal to the one before, but held differently.
func flagChanges(changed []bool, v *vector.Vector) bool {
	codes, _ := v.Dictionary()
	_, _, fixed := v.Fixed()
	switch kind := v.Type().Kind; {
	case kind == types.KindInt || kind == types.KindNumeric && fixed:
		flagUnequal(changed, v.Ints())
	case kind == types.KindBytes && codes != nil:
		flagUnequal(changed, codes)
	case kind == types.KindBytes:
		strings := v.Strings()
		for row := 1; row < len(changed); row++ {
			a, b := strings[row-1], strings[row]
			changed[row] = simd.Bit(changed[row])|simd.Bit(len(a) != len(b))|simd.Bit(
				unsafe.StringData(a) != unsafe.StringData(b)) != 0
		}
	default:
		return false
	}
	if v.Nulls() != nil {
		flagUnequal(changed, v.Nulls())
	}
	return true
}

func flagUnequal[T comparable](changed []bool, values []T) {
	values = values[:len(changed)]
	for row := 1; row < len(changed); row++ {
		changed[row] = simd.Bit(changed[row])|simd.Bit(values[row] != values[row-1]) != 0
	}
}

// spread turns the numbers and fresh rows of the firsts into those of all rows.
func (r *runFinder) spread(numbers, fresh []int32) []int32 {
	for i, head := range fresh {
		fresh[i] = r.heads[head]
	}
	numbers = numbers[:len(r.changed)]
	for row, head := len(numbers)-1, len(r.heads)-1; row >= 0; row-- {
		numbers[row] = numbers[head]
		head -= simd.Bit(r.changed[row])
	}
	return numbers
}
