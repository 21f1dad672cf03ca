package vector

import (
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// These save readers of files from making a vector only to pack it.

// PackEntries is like [Pack] of the rows of entries that codes name. Entries has no NULLs. It panics if it lacks a code.
func PackEntries(entries *Vector, codes []int32) *Packed {
	p := &Packed{typ: entries.typ, n: len(codes)}
	switch kind := entries.typ.Kind; {
	case kind == types.KindInt || kind == types.KindNumeric && entries.hasFixed:
		p.narrow, p.scale = narrow(entries.ints, nil).pick(codes), max(entries.scale, 0)
	case kind == types.KindBytes && entries.n > 0 && entries.n*rowsPerEntry <= len(codes):
		identity := make([]int32, entries.n)
		p.dictionary = New(entries.typ, entries.n)
		for code, s := range entries.Strings() {
			identity[code], p.dictionary.strings[code] = int32(code), p.dictionary.keep(s)
		}
		p.narrow, p.dictionary.stable = narrow(identity, nil).pick(codes), true
	default:
		var rows Vector
		rows.Gather(entries, codes)
		return Pack(&rows)
	}
	p.noteOrder()
	return p
}

func (n *narrowInts) pick(rows []int32) *narrowInts {
	return &narrowInts{n.least, n.greatest, picked(n.u8, rows), picked(n.u16, rows), picked(n.u32, rows), picked(n.u64, rows)}
}

func picked[U simd.Unsigned](from []U, rows []int32) []U {
	if from == nil {
		return nil
	}
	out := make([]U, len(rows))
	for i, row := range rows {
		out[i] = from[row]
	}
	return out
}

// PackText returns the KindBytes column whose row i is text[offsets[i]:offsets[i+1]]. It keeps both.
func PackText(t *types.Type, text string, offsets []uint32) *Packed {
	return &Packed{typ: t, n: len(offsets) - 1, text: text, offsets: offsets}
}
