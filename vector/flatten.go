package vector

import "github.com/pgsparkd/pgsparkd/internal/memory"

// Flattened is the elements of a vector's arrays, in order. It reuses its buffers.
type Flattened struct {
	// Values are valid for as long as the arrays are. Owners has the row of each one's array.
	Values *Vector
	Owners []int32

	view, gathered Vector
	shifts, rows   []int32
}

// Of takes the arrays that are not NULL. It refuses if they repeat so many elements that listing them would
// take far more memory.
func (f *Flattened) Of(arrays *Vector) (ok bool) {
	const mostRepeated = 1 << 22
	// Nothing here branches on an array's length, which the processor could not foresee.
	f.shifts = sized(f.shifts, arrays.n)
	total, first, scattered := 0, 0, int32(0)
	if arrays.n > 0 {
		first = int(arrays.spans[0].start)
	}
	for row, s := range arrays.spans {
		if !arrays.IsNull(row) {
			f.shifts[row] = s.start - int32(total)
			scattered |= (f.shifts[row] - int32(first)) & (-s.length >> 31)
			total += int(s.length)
		}
	}
	if total > arrays.child.n+mostRepeated && arrays.n > 1 {
		return false
	}
	f.findOwners(arrays, total)
	if f.Values = &f.view; scattered == 0 && total > 0 {
		f.view.Slice(arrays.child, first, first+total)
		return true
	}
	f.rows = memory.Extend(f.rows[:0], total)
	for i, owner := range f.Owners {
		f.rows[i] = int32(i) + f.shifts[owner]
	}
	f.Values = &f.gathered
	f.gathered.Gather(arrays.child, f.rows)
	return true
}

// findOwners notes at the end of each array the row that comes next, and carries that forward.
func (f *Flattened) findOwners(arrays *Vector, total int) {
	owners, end := memory.Extend(f.Owners[:0], total+1), int32(0)
	clear(owners)
	for row, s := range arrays.spans {
		if !arrays.IsNull(row) {
			end += s.length
		}
		owners[end] = int32(row + 1)
	}
	owner := int32(0)
	for i, ended := range owners {
		owner = max(owner, ended)
		owners[i] = owner
	}
	f.Owners = owners[:total]
}
