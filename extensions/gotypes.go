package extensions

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Typed is a Go type, defined as a string or an int64, that stands for a SQL type held so.
type Typed interface{ SQLType() *types.Type }

// Nullable is an argument that sees NULL, or a result that may be NULL. A NULL
// for any other argument gives NULL without a call.
type Nullable[T any] struct {
	Value T
	Valid bool
}

// Rest is the last parameter of a variadic function. Any of its values may be NULL.
type Rest struct {
	args   []*vector.Vector
	row    int
	spread bool
}

// IsNull reports that the call passed a NULL array as VARIADIC.
func (r Rest) IsNull() bool { return r.spread && r.args[0].IsNull(r.row) }

// Len returns the number of arguments.
func (r Rest) Len() int {
	switch {
	case !r.spread:
		return len(r.args)
	case r.IsNull():
		return 0
	}
	return r.args[0].At(r.row).Array().Len()
}

// At returns one of the arguments.
func (r Rest) At(i int) vector.Ref {
	if r.spread {
		return r.args[0].At(r.row).Array().At(i)
	}
	return r.args[i].At(r.row)
}

// goType says how values of T lie in a vector.
type goType[T any] struct {
	sql      *types.Type // nil if only a signature can tell
	nullable bool
	// direct is set if the vector holds a slice of T. Otherwise getAll converts its rows.
	direct func(*vector.Vector) []T
	getAll func(from *vector.Vector, into []T)
	// newReader stands for getAll where that needs buffers.
	newReader func() func(from *vector.Vector, n int) []T
	// load stands for all these where reading can fail.
	load func(vector.Ref, *T) error
	set  func(out *vector.Vector, row int, value T)
	// setAll, if there is one, converts a batch of results. It may do so for the NULLs too.
	setAll func(out *vector.Vector, values []T)
}

// reader returns one worker's means of seeing the first n rows of a vector as Ts.
func (g goType[T]) reader() func(from *vector.Vector, n int) []T {
	if g.newReader != nil {
		return g.newReader()
	}
	var into []T
	return func(from *vector.Vector, n int) []T {
		if g.direct != nil {
			return g.direct(from)
		}
		into = slices.Grow(into[:0], n)[:n]
		g.getAll(from, into)
		return into
	}
}

var sqlTypes = map[reflect.Type]*types.Type{
	reflect.TypeFor[bool]():                   types.Bool,
	reflect.TypeFor[int16]():                  types.Int2,
	reflect.TypeFor[int32]():                  types.Int4,
	reflect.TypeFor[int64]():                  types.Int8,
	reflect.TypeFor[int]():                    types.Int8,
	reflect.TypeFor[float32]():                types.Float4,
	reflect.TypeFor[float64]():                types.Float8,
	reflect.TypeFor[string]():                 types.Text,
	reflect.TypeFor[[]string]():               types.Text.Array(),
	reflect.TypeFor[types.NumericValue]():     types.Numeric,
	reflect.TypeFor[types.DateValue]():        types.Date,
	reflect.TypeFor[types.TimeValue]():        types.Time,
	reflect.TypeFor[types.TimeTZValue]():      types.TimeTZ,
	reflect.TypeFor[types.TimestampValue]():   types.Timestamp,
	reflect.TypeFor[types.TimestampTZValue](): types.TimestampTZ,
	reflect.TypeFor[types.IntervalValue]():    types.Interval,
}

func goTypeOf[T any]() goType[T] {
	var zero T
	if wrapper, ok := any(zero).(interface{ goType() goType[T] }); ok {
		return wrapper.goType()
	}
	if _, defined := definedTypes.Load(reflect.TypeFor[T]()); defined {
		return mappedType[T]()
	}
	var g goType[T]
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Bool:
		g = heldAs[T]((*vector.Vector).Bools)
	case reflect.Int64:
		g = heldAs[T]((*vector.Vector).Ints)
	case reflect.Float64:
		g = heldAs[T]((*vector.Vector).Floats)
	case reflect.String:
		g = heldAs[T]((*vector.Vector).Strings)
	default:
		var ok bool
		if g, ok = convertedType(&zero).(goType[T]); !ok {
			return mappedType[T]()
		}
	}
	if typed, ok := any(zero).(Typed); ok {
		g.sql = typed.SQLType()
	} else {
		g.sql = sqlTypes[reflect.TypeFor[T]()]
	}
	return g
}

// heldAs is for a T whose underlying type is U.
func heldAs[T, U any](values func(*vector.Vector) []U) goType[T] {
	direct := func(v *vector.Vector) []T {
		s := values(v)
		return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
	}
	return goType[T]{direct: direct, set: func(out *vector.Vector, row int, value T) { direct(out)[row] = value }}
}

func convertAll[T, U int16 | int32 | int | int64 | float32 | float64](into []T, from []U) {
	for row, value := range from[:len(into)] {
		into[row] = T(value)
	}
}

func narrowInt[T int16 | int32 | int]() goType[T] {
	return goType[T]{
		getAll: func(from *vector.Vector, into []T) { convertAll(into, from.Ints()) },
		setAll: func(out *vector.Vector, values []T) { convertAll(out.Ints(), values) },
		set:    func(out *vector.Vector, row int, n T) { out.Ints()[row] = int64(n) },
	}
}

func boxed[T any]() goType[T] {
	return goType[T]{
		getAll: func(from *vector.Vector, into []T) {
			for row := range into {
				into[row], _ = from.At(row).Value().(T)
			}
		},
		set: func(out *vector.Vector, row int, value T) { out.Set(row, value) },
	}
}

// convertedType returns the goType of what pointer points to, or nil.
func convertedType(pointer any) any {
	switch pointer.(type) {
	case *int16:
		return narrowInt[int16]()
	case *int32:
		return narrowInt[int32]()
	case *int:
		return narrowInt[int]()
	case *float32:
		return goType[float32]{
			getAll: func(from *vector.Vector, into []float32) { convertAll(into, from.Floats()) },
			set:    func(out *vector.Vector, row int, f float32) { out.Floats()[row] = float64(f) },
		}
	case *types.IntervalValue:
		return heldAs[types.IntervalValue]((*vector.Vector).Intervals)
	case *types.NumericValue:
		return goType[types.NumericValue]{set: (*vector.Vector).SetNumeric,
			getAll: func(from *vector.Vector, into []types.NumericValue) {
				for row := range into {
					into[row] = from.At(row).Numeric()
				}
			}}
	case *vector.Ref:
		return goType[vector.Ref]{set: (*vector.Vector).SetRef, getAll: func(from *vector.Vector, into []vector.Ref) {
			for row := range into {
				into[row] = from.At(row)
			}
		}}
	case *vector.Array:
		return goType[vector.Array]{
			getAll: func(from *vector.Vector, into []vector.Array) {
				for row := range into {
					into[row] = from.At(row).Array()
				}
			},
			set: func(out *vector.Vector, row int, a vector.Array) { out.SetRef(row, a.Ref()) },
		}
	case *[]string:
		return goType[[]string]{load: mappedType[[]string]().load, set: func(out *vector.Vector, row int, elems []string) {
			array := out.BuildArray(row)
			for _, elem := range elems {
				array.AddBytes(elem)
			}
		}}
	case *types.Value:
		return boxed[types.Value]()
	case **types.ArrayValue:
		return boxed[*types.ArrayValue]()
	case *types.RecordValue:
		return boxed[types.RecordValue]()
	case *Built:
		return goType[Built]{set: func(*vector.Vector, int, Built) {}}
	}
	return nil
}

func (Nullable[T]) goType() goType[Nullable[T]] { //nolint:unused // goTypeOf calls it through an interface
	inner := goTypeOf[T]()
	g := goType[Nullable[T]]{
		sql: inner.sql, nullable: true,
		newReader: func() func(*vector.Vector, int) []Nullable[T] {
			var into []Nullable[T]
			read := inner.reader()
			return func(from *vector.Vector, n int) []Nullable[T] {
				into = slices.Grow(into[:0], n)[:n]
				for row, value := range read(from, n)[:n] {
					into[row] = Nullable[T]{value, !from.IsNull(row)}
				}
				return into
			}
		},
		set: func(out *vector.Vector, row int, n Nullable[T]) {
			if n.Valid {
				inner.set(out, row, n.Value)
			} else {
				out.SetNull(row)
			}
		},
	}
	if inner.load != nil {
		g.load = mappedType[Nullable[T]]().load
	}
	return g
}
