package kernel

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var makeArray = &expr.Function{Name: "ARRAY", Infallible: true,
	Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
		for row := range out.Len() {
			array := out.BuildArray(row)
			for _, arg := range args {
				array.Add(arg.At(row))
			}
		}
	})}

var stackArrays = extensions.Func2("ARRAY", func(c *extensions.Context, parts extensions.Rest) (extensions.Built, error) {
	array, dims := c.BuildArray(), []types.Dim(nil)
	for i := range parts.Len() {
		var own []types.Dim
		if part := parts.At(i); !part.IsNull() {
			own = part.Array().Dims()
			array.AddRange(part.Array(), 0, part.Array().Len())
		}
		if i > 0 && !slices.Equal(own, dims) {
			return extensions.Built{}, pgerr.New(pgerr.ArraySubscriptError,
				"multidimensional arrays must have array expressions with matching dimensions")
		}
		dims = own
	}
	if len(dims) == types.MaxDims {
		return extensions.Built{}, pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(dims)+1, len(dims))
	}
	array.SetDims(append([]types.Dim{{Lower: 1, Len: int32(parts.Len())}}, dims...))
	return extensions.Built{}, nil
}).Definition

// MakeArray builds ARRAY[...] from elements, or from arrays that become its first dimension.
func MakeArray(t *types.Type, parts []expr.Expr) expr.Expr {
	if len(parts) > 0 && parts[0].Type().Kind == types.KindArray && t.Nesting == types.NotNested {
		return &expr.Call{T: t, Fn: stackArrays, Args: parts}
	}
	return &expr.Call{T: t, Fn: makeArray, Args: parts}
}

var subscript = extensions.Func2("subscript", func(a vector.Array, indexes extensions.Rest) (vector.Ref, error) {
	if i := indexes.At(0); a.IsPlain() {
		if indexes.Len() > 1 || i.IsNull() || i.Int() < 1 || i.Int() > int64(a.Len()) {
			return vector.Ref{}, nil
		}
		return a.At(int(i.Int()) - 1), nil
	}
	if len(a.Dims()) != indexes.Len() {
		return vector.Ref{}, nil
	}
	offset := int64(0)
	for i, d := range a.Dims() {
		index := indexes.At(i)
		if index.IsNull() || uint64(index.Int()-int64(d.Lower)) >= uint64(d.Len) {
			return vector.Ref{}, nil
		}
		offset = offset*int64(d.Len) + index.Int() - int64(d.Lower)
	}
	return a.At(int(offset)), nil
}).Infallible().LoopFor(subscriptLoop).Definition

// Subscript builds array[i][j].
func Subscript(array expr.Expr, indexes []expr.Expr) expr.Expr {
	return &expr.Call{T: array.Type().Elem, Fn: subscript, Args: append([]expr.Expr{array}, indexes...)}
}

var slice = extensions.Func3("slice",
	func(c *extensions.Context, a vector.Array, bounds extensions.Rest) (extensions.Built, error) {
		for i := range bounds.Len() {
			if bounds.At(i).IsNull() {
				return extensions.Built{}, extensions.ErrNull
			}
		}
		out, dims := c.BuildArray(), a.Dims()
		if bounds.Len()/2 > len(dims) {
			return extensions.Built{}, nil
		}
		starts, sliced := make([]int, len(dims)), make([]types.Dim, len(dims))
		for i, d := range dims {
			low, high := int64(d.Lower), int64(d.Lower)+int64(d.Len)-1
			if 2*i < bounds.Len() {
				low, high = max(low, bounds.At(2*i).Int()), min(high, bounds.At(2*i+1).Int())
			}
			if low > high {
				return extensions.Built{}, nil
			}
			starts[i], sliced[i] = int(low-int64(d.Lower)), types.Dim{Lower: 1, Len: int32(high - low + 1)}
		}
		var copyLevel func(level, offset int)
		copyLevel = func(level, offset int) {
			first, n := offset*int(dims[level].Len)+starts[level], int(sliced[level].Len)
			if level == len(dims)-1 {
				out.AddRange(a, first, first+n)
				return
			}
			for i := range n {
				copyLevel(level+1, first+i)
			}
		}
		copyLevel(0, 0)
		out.SetDims(sliced)
		return extensions.Built{}, nil
	}).Infallible().Definition

// Slice builds array[a:b][c:d] from the bounds in that order.
func Slice(array expr.Expr, bounds []expr.Expr) expr.Expr {
	return &expr.Call{T: array.Type(), Fn: slice, Args: append([]expr.Expr{array}, bounds...)}
}

var anyTrue = extensions.Func1("any_true", func(a vector.Array) (bool, error) {
	var unknown error
	for i := range a.Len() {
		if elem := a.At(i); elem.IsNull() {
			unknown = extensions.ErrNull
		} else if elem.Bool() {
			return true, nil
		}
	}
	return false, unknown
}).Infallible().Loop(anyTrueLoop).Definition

// AnyTrue builds the OR of an array of booleans.
func AnyTrue(array expr.Expr) expr.Expr { return expr.NewCall(anyTrue, array) }

// AsAnyTrue returns the array of e if AnyTrue built it.
func AsAnyTrue(e expr.Expr) (expr.Expr, bool) {
	if call, ok := e.(*expr.Call); ok && call.Fn == anyTrue {
		return call.Args[0], true
	}
	return nil, false
}
