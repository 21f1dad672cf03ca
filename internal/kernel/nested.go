package kernel

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var errDissimilarRows = pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with dissimilar columns")

var relabel = &expr.Function{
	Name: "relabel", Strict: true, Infallible: true, Op: expr.OpRelabel,
	Scalar: func(call *expr.Call, _ expr.Env) expr.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) { out.Relabel(args[0], call.T) }
	},
}

// Relabel gives a value another type that holds it in the same way.
func Relabel(e expr.Expr, t *types.Type) expr.Expr {
	return &expr.Call{T: t, Fn: relabel, Args: []expr.Expr{e}}
}

var makeRecord = &expr.Function{Name: "ROW", Infallible: true, Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
	for i, arg := range args {
		out.Field(i).Slice(arg, 0, arg.Len())
	}
})}

// MakeRecord builds a row of the type from its fields.
func MakeRecord(t *types.Type, fields []expr.Expr) expr.Expr {
	return &expr.Call{T: t, Fn: makeRecord, Args: fields}
}

// AsRecord returns the fields of e if MakeRecord built it.
func AsRecord(e expr.Expr) ([]expr.Expr, bool) {
	if call, ok := e.(*expr.Call); ok && call.Fn == makeRecord {
		return call.Args, true
	}
	return nil, false
}

var field = &expr.Function{Name: "field", Strict: true, Infallible: true, Scalar: func(call *expr.Call, _ expr.Env) expr.Kernel {
	i := int(call.Args[1].(*expr.Const).Value.(int64))
	return func(args []*vector.Vector, out *vector.Vector) {
		for row := range out.Len() {
			if !out.IsNull(row) {
				out.SetRef(row, args[0].At(row).Field(i))
			}
		}
	}
}}

// Field builds the selection of a row's field.
func Field(record expr.Expr, i int) expr.Expr {
	return &expr.Call{T: record.Type().Fields[i].Type, Fn: field, Args: []expr.Expr{record, Int4(i)}}
}

// Int4 returns an integer constant.
func Int4(n int) *expr.Const { return &expr.Const{T: types.Int4, Value: int64(n)} }

var makeArray = &expr.Function{Name: "ARRAY", Infallible: true, Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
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
			return extensions.Built{}, pgerr.New(pgerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		dims = own
	}
	if len(dims) == types.MaxDims {
		return extensions.Built{}, pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(dims)+1, len(dims))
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

var slice = extensions.Func3("slice", func(c *extensions.Context, a vector.Array, bounds extensions.Rest) (extensions.Built, error) {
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

var viaText = extensions.Func2("cast", func(c *extensions.Context, value vector.Ref) (types.Value, error) {
	return c.ResultType().Codec.ParseValue(string(value.AppendText(nil, c.Settings())), c.Settings())
}).Stable().Definition

var toText = extensions.Func2("cast", func(c *extensions.Context, value vector.Ref) (string, error) {
	return c.Text(value.AppendText(c.Buffer(), c.Settings())), nil
}).Stable().Infallible().Definition

// fromText reads a type whose codec is of T, without boxing.
func fromText[T any]() *expr.Function {
	return extensions.Func2("cast", func(c *extensions.Context, text string) (T, error) {
		return c.ResultType().Codec.(*types.Codec[T]).Parse(text, c.Settings())
	}).Stable().Definition
}

var textTo = map[reflect.Type]*expr.Function{
	reflect.TypeFor[*types.Codec[int64]]():              fromText[int64](),
	reflect.TypeFor[*types.Codec[float64]]():            fromText[float64](),
	reflect.TypeFor[*types.Codec[types.NumericValue]](): fromText[types.NumericValue](),
	reflect.TypeFor[*types.Codec[string]]():             fromText[string](),
}

// CastViaText builds the cast that prints a value and reads it as another type.
func CastViaText(e expr.Expr, to *types.Type) expr.Expr {
	fn := viaText
	switch {
	case to == types.Text || to == types.Varchar || to == types.Bpchar:
		fn = toText
	case textTo[reflect.TypeOf(to.Codec)] != nil && e.Type().Category == types.CategoryString:
		fn = textTo[reflect.TypeOf(to.Codec)]
	}
	return &expr.Call{T: to, Fn: fn, Args: []expr.Expr{e}}
}

// Fail builds an expression of the type that raises err for each row that it is evaluated for.
func Fail(t *types.Type, err error) expr.Expr {
	return expr.NewCall(&expr.Function{
		Name: fmt.Sprintf("fail[%s]", pgerr.From(err).Code), Result: t, Volatility: expr.Volatile,
		Scalar: stateless(func(_ []*vector.Vector, out *vector.Vector) {
			for row := range out.Len() {
				out.Mark(row, err)
			}
		}),
	})
}

// In builds the test of a value against constants of its kind, which are given as one array.
func In(e expr.Expr, list *expr.Const) expr.Expr { return expr.NewCall(in, e, list) }

var in = &expr.Function{
	Name: "in", Result: types.Bool, Strict: true, Infallible: true, Op: expr.OpIn,
	Scalar: func(call *expr.Call, _ expr.Env) expr.Kernel {
		list := call.Args[1].(*expr.Const)
		values := vector.Of(list.T.Elem, list.Value.(*types.ArrayValue).Elems...)
		find := finder(values)
		return func(args []*vector.Vector, out *vector.Vector) {
			found := out.Bools()
			if find(args[0], found); values.Nulls() != nil {
				nulls := out.WritableNulls()
				for row := range nulls {
					nulls[row] = nulls[row] || !found[row]
				}
			}
		}
	},
}

// finder returns the function that flags the rows which equal one of the values.
func finder(values *vector.Vector) func(v *vector.Vector, found []bool) {
	const mostScanned = 8
	if values.Type().Kind == types.KindInt && values.Len() <= mostScanned && values.Nulls() == nil {
		return func(v *vector.Vector, found []bool) {
			clear(found)
			for _, value := range values.Ints() {
				for row, n := range v.Ints() {
					found[row] = simd.Bit(found[row])|simd.Bit(n == value) != 0
				}
			}
		}
	}
	key := vector.Ref.AppendKey
	if t := values.Type(); t.Kind == types.KindBytes && t.Key == nil {
		key = func(r vector.Ref, dst []byte) []byte { return append(dst, r.Bytes()...) }
	}
	keys, buffer := map[string]bool{}, []byte(nil)
	for row := range values.Len() {
		if !values.IsNull(row) {
			keys[string(key(values.At(row), nil))] = true
		}
	}
	return func(v *vector.Vector, found []bool) {
		for row := range found {
			if !v.IsNull(row) {
				buffer = key(v.At(row), buffer[:0])
				found[row] = keys[string(buffer)]
			}
		}
	}
}
