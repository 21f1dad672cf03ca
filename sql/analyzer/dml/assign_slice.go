package dml

import (
	"cmp"
	"math"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// withSlice is replace for a[1:2] = x. Each subscript gives its two bounds, and whether each was written.
func (a partAssignment) withSlice(array expr.Expr, of types.Field, path []*pg.Node, value expr.Expr) (expr.Expr, error) {
	if !of.InArray { // a domain over the array holds only of the whole
		of.Domain = 0
	}
	source, err := a.convert(value, of)
	args := []expr.Expr{array, source}
	add := func(n *pg.Node, isWritten bool) {
		var bound expr.Expr = kernel.Int4(1)
		if n != nil && err == nil {
			bound, err = a.Typed(a.scope, n, types.Int4, "an array subscript")
		}
		args = append(args, bound, &expr.Const{T: types.Bool, Value: isWritten})
	}
	for _, n := range path {
		subscript := n.GetAIndices()
		if subscript == nil {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "cannot assign to a field of a slice")
		}
		add(subscript.Lidx, subscript.Lidx != nil || !subscript.IsSlice)
		add(subscript.Uidx, subscript.Uidx != nil)
	}
	return setSlice.Call(array.Type(), args...), err
}

type nullableArray = extensions.Nullable[*types.ArrayValue]

var setSlice = extensions.Func3("assign_slice",
	func(given, source nullableArray, bounds extensions.Rest) (*types.ArrayValue, error) {
		array := cmp.Or(given.Value, &types.ArrayValue{})
		slice, err := sliceOf(array.Dims, bounds)
		if err != nil || source.Value == nil {
			return array, err
		}
		if elementsIn(slice) > len(source.Value.Elems) {
			return nil, badSubscript("source array too small")
		}
		switch len(array.Dims) {
		case 0:
			return &types.ArrayValue{Dims: slice, Elems: source.Value.Elems[:elementsIn(slice)]}, nil
		case 1:
			if array, err = widened(array, slice[0]); err != nil {
				return nil, err
			}
		}
		for i := range elementsIn(slice) {
			offset, stride, rest := 0, 1, i
			for d, dim := range slices.Backward(slice) {
				offset += stride * (int(dim.Lower-array.Dims[d].Lower) + rest%int(dim.Len))
				stride, rest = stride*int(array.Dims[d].Len), rest/int(dim.Len)
			}
			array.Elems[offset] = source.Value.Elems[i]
		}
		return array, nil
	})

const mostElements = 1 << 27

func badSubscript(message string) error { return pgerr.New(pgerr.ArraySubscriptError, "%s", message) }

// elementsIn counts only as far as an array can go.
func elementsIn(dims []types.Dim) int {
	n := 1
	for _, dim := range dims {
		n = min(n*int(dim.Len), mostElements+1)
	}
	return n
}

// sliceOf returns the part of an array that some subscripts name. Only one of a single dimension can grow.
func sliceOf(dims []types.Dim, bounds extensions.Rest) (slice []types.Dim, _ error) {
	for i := 0; i < bounds.Len(); i += 4 {
		d, hasLower, hasUpper := i/4, bounds.At(i+1).Bool(), bounds.At(i+3).Bool()
		switch {
		case bounds.At(i).IsNull() || bounds.At(i+2).IsNull():
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "array subscript in assignment must not be null")
		case len(dims) == 0 && (!hasLower || !hasUpper):
			return nil, badSubscript("array slice subscript must provide both boundaries")
		case len(dims) > 0 && d >= len(dims), d >= types.MaxDims:
			return nil, badSubscript("wrong number of array subscripts")
		}
		lower, upper := bounds.At(i).Int(), bounds.At(i+2).Int()
		if !hasLower {
			lower = int64(dims[d].Lower)
		}
		if !hasUpper {
			upper = int64(dims[d].Lower + dims[d].Len - 1)
		}
		switch {
		case upper < lower:
			return nil, badSubscript("upper bound cannot be less than lower bound")
		case upper-lower >= mostElements || upper == math.MaxInt32:
			return nil, errArrayTooLarge
		case len(dims) > 1 && (lower < int64(dims[d].Lower) || upper >= int64(dims[d].Lower+dims[d].Len)):
			return nil, badSubscript("array subscript out of range")
		}
		slice = append(slice, types.Dim{Lower: int32(lower), Len: int32(upper - lower + 1)})
	}
	return append(slice, dims[min(len(slice), len(dims)):]...), nil
}

var errArrayTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed")

// widened adds NULLs to an array of one dimension, until it reaches over a slice.
func widened(array *types.ArrayValue, slice types.Dim) (*types.ArrayValue, error) {
	dim := array.Dims[0]
	before := max(int(dim.Lower)-int(slice.Lower), 0)
	after := max(int(slice.Lower)+int(slice.Len)-int(dim.Lower)-int(dim.Len), 0)
	if before+after+len(array.Elems) > mostElements {
		return nil, errArrayTooLarge
	}
	elems := slices.Concat(make([]types.Value, before), array.Elems, make([]types.Value, after))
	return &types.ArrayValue{Dims: []types.Dim{{Lower: dim.Lower - int32(before), Len: int32(len(elems))}}, Elems: elems}, nil
}
