package vector

import "github.com/pgsparkd/pgsparkd/sql/types"

// Size estimates the bytes that v holds, with the strings that were appended to it.
func (v *Vector) Size() int64 {
	size := v.keptBytes + int64(cap(v.kept)-len(v.kept)+cap(v.nullBuffer)+cap(v.bools)+4*cap(v.codes)+
		8*(cap(v.ints)+cap(v.floats)+cap(v.spans))+16*(cap(v.strings)+cap(v.intervals))+
		24*cap(v.dims)+32*cap(v.numerics))
	if v.ownChild != nil {
		size += v.ownChild.Size()
	}
	for _, field := range v.fields {
		size += field.Size()
	}
	return size
}

// CopySize estimates the bytes that a clone of v would hold.
func (v *Vector) CopySize() int64 { return v.copySize(0, v.n) }

func (v *Vector) copySize(start, end int) int64 {
	size := 8 * int64(end-start)
	switch v.typ.Kind {
	case types.KindBytes:
		size *= 2
		for row := start; row < end; row++ {
			if !v.IsNull(row) {
				size += int64(len(v.At(row).Bytes()))
			}
		}
	case types.KindNumeric:
		if !v.hasFixed {
			size *= 5
		}
	case types.KindArray:
		for row := start; row < end; row++ {
			if s := v.spans[row]; !v.IsNull(row) {
				size += v.child.copySize(int(s.start), int(s.start+s.length))
			}
		}
	case types.KindRecord:
		for _, field := range v.fields {
			size += field.copySize(start, end)
		}
	}
	return size
}
