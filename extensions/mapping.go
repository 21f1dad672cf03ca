package extensions

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// mapping moves values between vectors and a Go type, by reflection. What it reads borrows nothing.
type mapping struct {
	sql      *types.Type
	nullable bool
	// read is given no NULL.
	read  func(from vector.Ref, into reflect.Value) error
	write func(out *vector.Vector, row int, value reflect.Value) error
}

func (m *mapping) load(from vector.Ref, into reflect.Value) error {
	switch {
	case !from.IsNull():
		return m.read(from, into)
	case !m.nullable:
		return pgerr.New(pgerr.NullValueNotAllowed, "a Go %s cannot hold the NULL in an argument", into.Type())
	}
	into.SetZero()
	return nil
}

// mappedType serves the adapters for a T that they have no loop for.
func mappedType[T any]() goType[T] {
	m, err := mappingOf(reflect.TypeFor[T](), nil)
	if err != nil {
		panic("extensions: " + err.Error())
	}
	return goType[T]{
		sql: m.sql, nullable: m.nullable,
		load: func(from vector.Ref, into *T) error { return m.load(from, reflect.ValueOf(into).Elem()) },
		set: func(out *vector.Vector, row int, value T) {
			if err := m.write(out, row, reflect.ValueOf(value)); err != nil {
				out.Mark(row, err)
			}
		},
	}
}

// mappingOf finds the mapping of t, which lies within the types of outer.
func mappingOf(t reflect.Type, outer []reflect.Type) (*mapping, error) {
	if defined, ok := definedTypes.Load(t); ok {
		return defined.(*mapping), nil
	}
	if m := scalarMapping(t); m != nil {
		return m, nil
	}
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("%s contains itself, which no SQL type does", t)
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		elem, err := mappingOf(t.Elem(), outer)
		if err != nil {
			return nil, err
		}
		if t.Kind() == reflect.Slice {
			return sliceMapping(t, elem), nil
		}
		return pointerMapping(t, elem), nil
	case reflect.Map:
		return mapMapping(t, outer)
	case reflect.Struct:
		if t.Implements(reflect.TypeFor[interface{ isNullable() }]()) {
			return nullableMapping(t, outer)
		}
		return structMapping(t, outer)
	}
	return nil, fmt.Errorf("%s stands for no SQL type", t)
}

var typesOfKinds = map[reflect.Kind]*types.Type{
	reflect.Bool: types.Bool, reflect.Int16: types.Int2, reflect.Int32: types.Int4, reflect.Int64: types.Int8,
	reflect.Int:     types.Int8,
	reflect.Float32: types.Float4, reflect.Float64: types.Float8, reflect.String: types.Text,
}

func scalarMapping(t reflect.Type) *mapping {
	switch t {
	case reflect.TypeFor[time.Time]():
		return timeMapping
	case reflect.TypeFor[[]byte]():
		return plainMapping(types.Bytea, func(r vector.Ref, into reflect.Value) { into.SetBytes([]byte(r.Bytes())) },
			func(out *vector.Vector, row int, v reflect.Value) { out.Set(row, string(v.Bytes())) })
	case reflect.TypeFor[types.NumericValue](), reflect.TypeFor[types.IntervalValue]():
		return plainMapping(sqlTypes[t], func(r vector.Ref, into reflect.Value) { into.Set(reflect.ValueOf(r.Value())) },
			func(out *vector.Vector, row int, v reflect.Value) { out.Set(row, v.Interface()) })
	}
	if typesOfKinds[t.Kind()] == nil {
		return nil
	}
	sql, zero := cmp.Or(sqlTypes[t], typesOfKinds[t.Kind()]), reflect.Zero(t)
	if typed, ok := zero.Interface().(Typed); ok {
		sql = typed.SQLType()
	}
	switch {
	case zero.CanInt():
		return plainMapping(sql, func(r vector.Ref, into reflect.Value) { into.SetInt(r.Int()) },
			func(out *vector.Vector, row int, v reflect.Value) { out.Ints()[row] = v.Int() })
	case zero.CanFloat():
		return plainMapping(sql, func(r vector.Ref, into reflect.Value) { into.SetFloat(r.Float()) },
			func(out *vector.Vector, row int, v reflect.Value) { out.Floats()[row] = v.Float() })
	case t.Kind() == reflect.Bool:
		return plainMapping(sql, func(r vector.Ref, into reflect.Value) { into.SetBool(r.Bool()) },
			func(out *vector.Vector, row int, v reflect.Value) { out.Bools()[row] = v.Bool() })
	}
	return plainMapping(sql, func(r vector.Ref, into reflect.Value) { into.SetString(strings.Clone(r.Bytes())) },
		func(out *vector.Vector, row int, v reflect.Value) { out.Set(row, v.String()) })
}

func plainMapping(
	sql *types.Type, read func(vector.Ref, reflect.Value), write func(*vector.Vector, int, reflect.Value),
) *mapping {
	return &mapping{
		sql:   sql,
		read:  func(from vector.Ref, into reflect.Value) error { read(from, into); return nil },
		write: func(out *vector.Vector, row int, value reflect.Value) error { write(out, row, value); return nil },
	}
}

var timeMapping = &mapping{
	sql: types.TimestampTZ,
	read: func(from vector.Ref, into reflect.Value) error {
		t := datetime.TimestampTZ(from.Int())
		if !t.IsFinite() {
			return pgerr.New(pgerr.DatetimeFieldOverflow, "a Go time.Time cannot hold an infinite timestamp")
		}
		into.Set(reflect.ValueOf(t.GoTime()))
		return nil
	},
	write: func(out *vector.Vector, row int, value reflect.Value) error {
		given := value.Interface().(time.Time)
		t := datetime.FromTime(given)
		if !t.InRange() || t.GoTime().Unix() != given.Unix() {
			return pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp out of range")
		}
		out.Ints()[row] = int64(t)
		return nil
	},
}

func pointerMapping(t reflect.Type, elem *mapping) *mapping {
	return &mapping{
		sql: elem.sql, nullable: true,
		read: func(from vector.Ref, into reflect.Value) error {
			into.Set(reflect.New(t.Elem()))
			return elem.read(from, into.Elem())
		},
		write: func(out *vector.Vector, row int, value reflect.Value) error {
			if value.IsNil() {
				out.SetNull(row)
				return nil
			}
			return elem.write(out, row, value.Elem())
		},
	}
}

func (Nullable[T]) isNullable() {}

func nullableMapping(t reflect.Type, outer []reflect.Type) (*mapping, error) {
	const value, valid = 0, 1
	inner, err := mappingOf(t.Field(value).Type, outer)
	if err != nil {
		return nil, err
	}
	return &mapping{
		sql: inner.sql, nullable: true,
		read: func(from vector.Ref, into reflect.Value) error {
			into.Field(valid).SetBool(true)
			return inner.read(from, into.Field(value))
		},
		write: func(out *vector.Vector, row int, n reflect.Value) error {
			if !n.Field(valid).Bool() {
				out.SetNull(row)
				return nil
			}
			return inner.write(out, row, n.Field(value))
		},
	}, nil
}
