package files

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// ladders list types from the narrowest up.
var ladders = [][]*types.Type{
	{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float8},
	{types.Float4, types.Float8},
	{types.Date, types.Timestamp, types.TimestampTZ},
}

// widest returns the field, named as a, that holds the values of both. If there is none, ok is false, and the field
// is what one file of JSON with all the values would give: text where scalars differ, and jsonb where shapes do.
func widest(a, b types.Field) (_ types.Field, ok bool) {
	if a.Type.Shape != nil || b.Type.Shape != nil {
		a.Type, b.Type = a.Type.Unpacked(), b.Type.Unpacked()
		both, ok := widest(a, b)
		both.Type = types.DocumentOf(both.Type)
		return both, ok
	}
	both, ok := types.Field{Name: a.Name, Type: types.Text, Typmod: types.NoTypmod}, true
	switch x, y := a.Type, b.Type; {
	case x == types.Unknown:
		both.Type, both.Typmod = y, b.Typmod
	case y == types.Unknown || x == y && a.Typmod == b.Typmod:
		both = a
	case x == y:
		both.Type = x
	case x.Kind == types.KindRecord && y.Kind == types.KindRecord:
		fields := slices.Clone(x.Fields)
		for i, place := range matchFields(y.Fields, x.Fields) {
			if place < 0 {
				fields = append(fields, y.Fields[i])
				continue
			}
			field, fits := widest(fields[place], y.Fields[i])
			fields[place], ok = field, ok && fits
		}
		both.Type = types.StructOf(fields...)
	case x.Kind == types.KindArray && y.Kind == types.KindArray && x.IsArray() == y.IsArray():
		element, fits := widest(types.Field{Type: x.Elem, Typmod: a.Typmod}, types.Field{Type: y.Elem, Typmod: b.Typmod})
		both.Type, both.Typmod, ok = withElement(x, element.Type), element.Typmod, fits
	case !isScalar(x) || !isScalar(y):
		both.Type, ok = types.JSONB, false
	case x.Category == types.CategoryNumeric && y.Category == types.CategoryNumeric && (x == types.Float4 || y == types.Float4):
		both.Type = types.Float8
	default:
		for _, ladder := range ladders {
			if i, j := slices.Index(ladder, x), slices.Index(ladder, y); min(i, j) >= 0 {
				both.Type = ladder[max(i, j)]
				return both, true
			}
		}
		return both, false
	}
	return both, ok
}

func isScalar(t *types.Type) bool {
	return t.Kind != types.KindArray && t.Kind != types.KindRecord && t != types.JSONB
}

func withElement(like, element *types.Type) *types.Type {
	if like.Nesting == types.Map {
		return types.MapOf(element.Fields[0].Type, element.Fields[1].Type)
	}
	return types.ListOf(element)
}

// settled makes text of what no file gave a type.
func settled(t *types.Type) *types.Type {
	switch {
	case t == types.Unknown:
		return types.Text
	case t.Shape != nil:
		return types.DocumentOf(settled(t.Shape))
	case t.Nesting == types.Struct:
		fields := slices.Clone(t.Fields)
		for i := range fields {
			fields[i].Type = settled(fields[i].Type)
		}
		return types.StructOf(fields...)
	case t.Nesting != types.NotNested:
		return withElement(t, settled(t.Elem))
	}
	return t
}

// identical is like [types.Same], but the names of fields count.
func identical(a, b *types.Type) bool {
	if a.Shape != nil && b.Shape != nil {
		return identical(a.Shape, b.Shape)
	}
	if a.Nesting == types.NotNested || a.Nesting != b.Nesting {
		return a == b
	}
	if a.Elem != nil {
		return identical(a.Elem, b.Elem)
	}
	return slices.EqualFunc(a.Fields, b.Fields, func(x, y types.Field) bool {
		return x.Name == y.Name && identical(x.Type, y.Type)
	})
}

// converter sets a row from a value that is not NULL.
type converter func(to *vector.Vector, row int, from vector.Ref) error

func (c converter) set(to *vector.Vector, row int, from vector.Ref) error {
	if from.IsNull() {
		to.SetNull(row)
		return nil
	}
	return c(to, row, from)
}

// conversions are those of a lake table, whose log says what its files mean, or with a nil listing of any other.
type conversions struct{ listing *extensions.Listing }

// of returns nil if values of one type cannot be read as the other. Fields are matched by name.
func (c conversions) of(from, to *types.Type) converter {
	isInteger := func(t *types.Type) bool { return t == types.Int2 || t == types.Int4 || t == types.Int8 }
	isTimestamp := func(t *types.Type) bool { return t == types.Timestamp || t == types.TimestampTZ }
	switch {
	case from.Kind == types.KindRecord && to.Kind == types.KindRecord:
		return c.ofStructs(from, to)
	case from.Kind == types.KindArray && to.Kind == types.KindArray:
		return listConverter(c.of(from.Elem, to.Elem))
	case from == to || from == types.Unknown || isInteger(from) && isInteger(to) && from.Size <= to.Size ||
		isTimestamp(from) && isTimestamp(to) || from == types.Float4 && to == types.Float8:
		return func(v *vector.Vector, row int, value vector.Ref) error {
			v.SetRef(row, value)
			return nil
		}
	case c.listing != nil && from == types.Bytea && (to == types.Text || to == types.UUID): // which need not be marked
		return converting(func(value vector.Ref) (types.Value, error) {
			return to.Codec.ParseBinaryValue([]byte(value.Bytes()))
		})
	case isInteger(from) && to == types.Numeric:
		return converting(func(value vector.Ref) (numeric.Numeric, error) { return numeric.FromInt64(value.Int()), nil })
	case isInteger(from) && to == types.Float8:
		return converting(func(value vector.Ref) (float64, error) { return float64(value.Int()), nil })
	case from == types.Numeric && to == types.Float8:
		return converting(func(value vector.Ref) (float64, error) { return value.Numeric().Float64() })
	case from == types.Date && isTimestamp(to):
		return converting(func(value vector.Ref) (int64, error) {
			midnight, err := datetime.Date(value.Int()).Timestamp()
			return int64(midnight), err
		})
	}
	return nil
}

func converting[T any](convert func(vector.Ref) (T, error)) converter {
	return func(to *vector.Vector, row int, from vector.Ref) error {
		value, err := convert(from)
		to.Set(row, value)
		return err
	}
}

func (c conversions) ofStructs(from, to *types.Type) converter {
	places, converters := matchFields(to.Fields, from.Fields), make([]converter, len(to.Fields))
	defaults := make([]types.Value, len(to.Fields))
	for i, place := range places {
		if c.listing != nil {
			defaults[i] = c.listing.Defaults[to.Fields[i].Name]
		}
		if place >= 0 {
			if converters[i] = c.of(from.Fields[place].Type, to.Fields[i].Type); converters[i] == nil {
				return nil
			}
		}
	}
	return func(v *vector.Vector, row int, value vector.Ref) error {
		for i, place := range places {
			if place < 0 {
				v.Field(i).Set(row, defaults[i])
			} else if err := converters[i].set(v.Field(i), row, value.Field(place)); err != nil {
				return err
			}
		}
		return nil
	}
}

func listConverter(element converter) converter {
	if element == nil {
		return nil
	}
	return func(v *vector.Vector, row int, value vector.Ref) error {
		list := value.Array()
		first := v.BuildArray(row).Extend(list.Len())
		for i := range list.Len() {
			if err := element.set(v.Elements(), first+i, list.At(i)); err != nil {
				return err
			}
		}
		return nil
	}
}
