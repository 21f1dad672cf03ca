package parquet

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// assemble puts the values and levels together. The result borrows d's buffers.
func (d *decoder) assemble(c *column) (*vector.Vector, error) {
	if !c.isList {
		return d.placeValues(c, d.slots, d.definitions)
	}
	lists := vector.New(c.field.Type, 0)
	var offsets []int32
	elements := d.definitions[:0]
	for slot, level := range d.definitions {
		if d.repetitions[slot] == 0 {
			offsets = append(offsets, int32(len(elements)))
			if row := lists.Grow(1); level+1 < c.elementLevel {
				lists.SetNull(row)
			}
		}
		if level >= c.elementLevel {
			elements = append(elements, level)
		}
	}
	child, err := d.placeValues(c, len(elements), elements)
	if err != nil {
		return nil, err
	}
	lists.SetOffsets(append(offsets, int32(len(elements))), child)
	return lists, nil
}

// placeValues returns n rows, which are NULL where the levels say so.
func (d *decoder) placeValues(c *column, n int, levels []uint8) (*vector.Vector, error) {
	source, isCoded := &d.plain, len(d.codes) > 0
	if isCoded {
		source = &d.dictionary
	}
	if err := c.convert(&d.dense, source); err != nil {
		return nil, err
	}
	if !isCoded && source.len() == n {
		return &d.dense, nil
	}
	rows, hasNulls := d.codes, len(d.codes) != n
	if hasNulls {
		rows = d.rowsWithGaps(c, levels, isCoded)
	}
	if !isCoded && source.len() == 0 {
		d.dense.Grow(1) // for the NULLs to point at
	}
	// Packing a list does not copy strings out of a dictionary, and these are in d's buffers.
	if isCoded && c.typ.Kind == types.KindBytes && !c.isList {
		if slices.ContainsFunc(rows, func(code int32) bool { return uint32(code) >= uint32(source.len()) }) {
			return nil, damaged("a value is not in its dictionary")
		}
		d.spread.Reset(c.typ, n)
		copy(d.spread.SetDictionary(&d.dense), rows)
	} else {
		d.spread.Gather(&d.dense, rows)
	}
	if hasNulls {
		nulls := d.spread.WritableNulls()
		for row, level := range levels {
			nulls[row] = level != c.valueLevel
		}
	}
	return &d.spread, nil
}

// rowsWithGaps returns the place of each level's value among the dense ones, or 0 for a NULL.
func (d *decoder) rowsWithGaps(c *column, levels []uint8, isCoded bool) []int32 {
	d.rows = d.rows[:0]
	rows, next := extend(&d.rows, len(levels)), int32(0)
	for row, level := range levels {
		switch {
		case level != c.valueLevel:
			rows[row] = 0
			continue
		case isCoded:
			rows[row] = d.codes[next]
		default:
			rows[row] = next
		}
		next++
	}
	return rows
}
