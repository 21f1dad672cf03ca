package kernel

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var singleton = extensions.Set1("singleton", func(value extensions.Nullable[vector.Ref], emit func(vector.Ref) error) error {
	return emit(value.Value)
}).Definition

// Singleton builds the set that holds just e.
func Singleton(e expr.Expr) *expr.Call {
	return &expr.Call{T: e.Type(), Fn: singleton, Args: []expr.Expr{e}}
}

var mapValue = extensions.Func2("element", func(entries vector.Array, key vector.Ref) (vector.Ref, error) {
	for i := range entries.Len() {
		if entry := entries.At(i); vector.Compare(entry.Field(0), key) == 0 {
			return entry.Field(1), nil
		}
	}
	return vector.Ref{}, nil
}).Infallible()

// MapValue builds m[key], which is NULL for a key that is missing. The key has the type of the map's.
func MapValue(m, key expr.Expr) expr.Expr { return mapValue.Call(m.Type().Elem.Fields[1].Type, m, key) }

var withElement = extensions.Func3("assign",
	func(given extensions.Nullable[*types.ArrayValue], elem extensions.Nullable[types.Value], indexes extensions.Rest) (*types.ArrayValue, error) {
		const mostElements = 1 << 27
		array, offset := cmp.Or(given.Value, &types.ArrayValue{}), 0
		if len(array.Dims) > 0 && len(array.Dims) != indexes.Len() {
			return nil, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
		}
		dims, elems := slices.Clone(array.Dims), array.Elems
		for i := range indexes.Len() {
			if indexes.At(i).IsNull() {
				return nil, pgerr.New(pgerr.NullValueNotAllowed, "array subscript in assignment must not be null")
			}
			index := int(indexes.At(i).Int())
			if len(array.Dims) == 0 {
				dims, elems = append(dims, types.Dim{Lower: int32(index), Len: 1}), []types.Value{nil}
			}
			before, after := max(int(dims[i].Lower)-index, 0), max(index-int(dims[i].Lower)-int(dims[i].Len)+1, 0)
			switch {
			case before+after+len(elems) > mostElements || index == math.MaxInt32:
				return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed")
			case before+after > 0 && indexes.Len() > 1:
				return nil, pgerr.New(pgerr.ArraySubscriptError, "array subscript out of range")
			case before+after > 0:
				elems = slices.Concat(make([]types.Value, before), elems, make([]types.Value, after))
				dims[i] = types.Dim{Lower: dims[i].Lower - int32(before), Len: int32(len(elems))}
			}
			offset = offset*int(dims[i].Len) + index - int(dims[i].Lower)
		}
		elems[offset] = elem.Value
		return &types.ArrayValue{Dims: dims, Elems: elems}, nil
	})

// WithElement builds an array with one element set. One of a single dimension grows to hold it.
func WithElement(array, elem expr.Expr, indexes []expr.Expr) expr.Expr {
	return withElement.Call(array.Type(), append([]expr.Expr{array, elem}, indexes...)...)
}

// IsWithElement reports that [WithElement] has built a call.
func IsWithElement(call *expr.Call) bool { return call.Fn == withElement.Definition }
