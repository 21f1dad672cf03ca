package vector

import (
	"math/big"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var arrowTypes = map[*types.Type]arrow.DataType{
	types.Bool: arrow.FixedWidthTypes.Boolean, types.Bytea: arrow.BinaryTypes.Binary,
	types.Int2: arrow.PrimitiveTypes.Int16, types.Int4: arrow.PrimitiveTypes.Int32, types.Int8: arrow.PrimitiveTypes.Int64,
	types.Float4: arrow.PrimitiveTypes.Float32, types.Float8: arrow.PrimitiveTypes.Float64,
	types.Date: arrow.FixedWidthTypes.Date32, types.Time: arrow.FixedWidthTypes.Time64us,
	types.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond}, types.TimestampTZ: arrow.FixedWidthTypes.Timestamp_us,
	types.Interval: arrow.FixedWidthTypes.MonthDayNanoInterval,
}

// ArrowField returns a column as Arrow holds it. A type that Arrow lacks is its
// text, and so is a numeric without a precision, or with one above 38.
func ArrowField(f types.Field) arrow.Field {
	t, field := f.Type, arrow.Field{Name: f.Name, Type: arrowTypes[f.Type], Nullable: true}
	switch precision, scale, bounded := numeric.SplitTypmod(f.Typmod); {
	case field.Type != nil:
	case t == types.Numeric && bounded && precision <= decimal128.MaxPrecision && scale >= 0 && scale <= precision:
		field.Type = &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	case t.Nesting == types.Map:
		field.Type = arrow.MapOf(ArrowField(t.Elem.Fields[0]).Type, ArrowField(t.Elem.Fields[1]).Type)
	case t.Kind == types.KindArray:
		field.Type = arrow.ListOf(ArrowField(types.Field{Type: t.Elem, Typmod: f.Typmod}).Type)
	case t.Kind == types.KindRecord:
		parts := make([]arrow.Field, len(t.Fields))
		for i, part := range t.Fields {
			parts[i] = ArrowField(part)
		}
		field.Type = arrow.StructOf(parts...)
	default:
		field.Type = arrow.BinaryTypes.String
	}
	return field
}

// WithoutDocuments returns a column with its documents as the lists, maps and structs that are their shapes,
// which Arrow can hold. A key that a document lacks becomes a NULL field.
func WithoutDocuments(f types.Field, v *Vector) (types.Field, *Vector, error) {
	packed := f.Type
	f.Type = packed.Unpacked()
	if f.Type == packed {
		return f, v, nil
	}
	unpacked := New(f.Type, v.n)
	for row := range v.n {
		value, err := packed.Unpack(v.At(row).Value())
		if err != nil {
			return f, nil, err
		}
		unpacked.Set(row, value)
	}
	return f, unpacked, nil
}

// ToArrow copies the rows into an array of the type that [ArrowField] gave. It fails for
// what that cannot hold: an infinite date, a decimal NaN, an array of several dimensions.
func (v *Vector) ToArrow(t arrow.DataType, s *types.Settings) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	defer builder.Release()
	builder.Reserve(v.n)
	for row := range v.n {
		if !appendArrow(builder, v.At(row), s) {
			return nil, pgerr.New(pgerr.DataException, "Arrow's %s cannot hold the value %.80s", t,
				v.At(row).AppendText(nil, s))
		}
	}
	return builder.NewArray(), nil
}

func appendArrow(builder array.Builder, r Ref, s *types.Settings) (fits bool) {
	if r.IsNull() {
		builder.AppendNull()
		return true
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(r.Bool())
	case *array.Int16Builder:
		b.Append(int16(r.Int()))
	case *array.Int32Builder:
		b.Append(int32(r.Int()))
	case *array.Int64Builder:
		b.Append(r.Int())
	case *array.Float32Builder:
		b.Append(float32(r.Float()))
	case *array.Float64Builder:
		b.Append(r.Float())
	case *array.BinaryBuilder:
		b.AppendString(r.Bytes())
	case *array.FixedSizeBinaryBuilder:
		b.Append([]byte(r.Bytes()))
	case *array.StringBuilder:
		if r.Type().Category == types.CategoryString {
			b.Append(r.Bytes())
		} else {
			b.BinaryBuilder.Append(r.AppendText(nil, s))
		}
	case *array.Time64Builder:
		b.Append(arrow.Time64(r.Int()))
		return r.Int() < datetime.MicrosPerDay
	case *array.Date32Builder:
		b.Append(arrow.Date32(r.Int() + datetime.UnixEpochDays))
		return datetime.Date(r.Int()).IsFinite()
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(r.Int() + datetime.UnixEpochMicros))
		return datetime.Timestamp(r.Int()).IsFinite() && r.Int()+datetime.UnixEpochMicros > r.Int()
	case *array.MonthDayNanoIntervalBuilder:
		i := r.Interval()
		b.Append(arrow.MonthDayNanoInterval{Months: i.Months, Days: i.Days, Nanoseconds: i.Micros * 1000})
		return i.Micros*1000/1000 == i.Micros
	case *array.Decimal128Builder:
		return appendDecimal(b, r, s)
	case *array.MapBuilder:
		b.Append(true)
		for i := range r.Array().Len() {
			if entry := r.Array().At(i); !appendArrow(b.KeyBuilder(), entry.Field(0), s) ||
				!appendArrow(b.ItemBuilder(), entry.Field(1), s) {
				return false
			}
		}
	case *array.ListBuilder:
		b.Append(true)
		for i := range r.Array().Len() {
			if !appendArrow(b.ValueBuilder(), r.Array().At(i), s) {
				return false
			}
		}
		return r.Array().IsPlain() || len(r.Array().Dims()) == 1
	case *array.StructBuilder:
		b.Append(true)
		for i := range b.NumField() {
			if !appendArrow(b.FieldBuilder(i), r.Field(i), s) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

func appendDecimal(b *array.Decimal128Builder, r Ref, s *types.Settings) (fits bool) {
	t := b.Type().(*arrow.Decimal128Type)
	if coefficient, scale, ok := r.Numeric().Fixed(); ok && scale == int(t.Scale) {
		b.Append(decimal128.FromI64(coefficient))
		return true
	}
	whole, fraction, _ := strings.Cut(string(r.AppendText(nil, s)), ".")
	n, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", max(int(t.Scale)-len(fraction), 0)), 10)
	if !ok || len(fraction) > int(t.Scale) || n.BitLen() > 127 {
		return false
	}
	b.Append(decimal128.FromBigInt(n))
	return true
}

// FromArrow copies an array into a vector of the type t. The array has the type that
// [ArrowField] gives, or holds the values as text; numerics may be any 128-bit decimals.
func FromArrow(t *types.Type, a arrow.Array, s *types.Settings) (*Vector, error) {
	v := New(t, a.Len())
	for row := range v.n {
		if err := v.setArrow(row, a, row, s); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *Vector) setArrow(row int, from arrow.Array, i int, s *types.Settings) (err error) {
	if from.IsNull(i) || from.DataType().ID() == arrow.NULL {
		v.SetNull(row)
		return nil
	}
	switch a := from.(type) {
	case *array.String:
		return v.parse(row, a.Value(i), s)
	case *array.Decimal128:
		if v.typ == types.Numeric {
			n, scale := a.Value(i), a.DataType().(*arrow.Decimal128Type).Scale
			if scale < 0 || scale > decimal128.MaxPrecision {
				return v.parse(row, n.BigInt().String()+"e"+big.NewInt(-int64(scale)).String(), s)
			}
			v.SetNumeric(row, numeric.New128(n.HighBits(), n.LowBits(), int(scale)))
			return nil
		}
	case array.ListLike:
		if v.typ.Kind == types.KindArray {
			start, end := a.ValueOffsets(i)
			first := v.BuildArray(row).Extend(int(end - start))
			for n := 0; n < int(end-start) && err == nil; n++ {
				err = v.child.setArrow(first+n, a.ListValues(), int(start)+n, s)
			}
			return err
		}
	case *array.Struct:
		if v.typ.Kind == types.KindRecord && a.NumField() == len(v.fields) {
			for n := 0; n < len(v.fields) && err == nil; n++ {
				err = v.fields[n].setArrow(row, a.Field(n), i, s)
			}
			return err
		}
	}
	if want := arrowTypes[v.typ]; want == nil || want != from.DataType() && !arrow.TypeEqual(want, from.DataType()) {
		return pgerr.New(pgerr.DatatypeMismatch, "Arrow's %s cannot be read as %s", from.DataType(), v.typ)
	}
	if !v.setArrowScalar(row, from, i) {
		return pgerr.New(pgerr.DatetimeFieldOverflow, "%s out of range", v.typ)
	}
	return nil
}

func (v *Vector) parse(row int, text string, s *types.Settings) error {
	text, err := types.DecodeText([]byte(text))
	if err != nil {
		return err
	}
	value, err := v.typ.Codec.ParseValue(text, s)
	if err == nil {
		v.Set(row, value)
	}
	return err
}

func (v *Vector) setArrowScalar(row int, from arrow.Array, i int) (inRange bool) {
	switch a := from.(type) {
	case *array.Boolean:
		v.bools[row] = a.Value(i)
	case *array.Int16:
		v.ints[row] = int64(a.Value(i))
	case *array.Int32:
		v.ints[row] = int64(a.Value(i))
	case *array.Int64:
		v.ints[row] = a.Value(i)
	case *array.Float32:
		v.floats[row] = float64(a.Value(i))
	case *array.Float64:
		v.floats[row] = a.Value(i)
	case *array.Binary:
		v.strings[row] = string(a.Value(i))
	case *array.Time64:
		v.ints[row] = int64(a.Value(i))
		return v.ints[row] >= 0 && v.ints[row] <= datetime.MicrosPerDay
	case *array.Date32:
		v.ints[row] = int64(a.Value(i)) - datetime.UnixEpochDays
		return datetime.Date(v.ints[row]).InRange()
	case *array.Timestamp:
		v.ints[row] = int64(a.Value(i)) - datetime.UnixEpochMicros
		return v.ints[row] < int64(a.Value(i)) && datetime.Timestamp(v.ints[row]).InRange()
	case *array.MonthDayNanoInterval:
		value := a.Value(i)
		v.intervals[row] = types.IntervalValue{Months: value.Months, Days: value.Days, Micros: value.Nanoseconds / 1000}
	}
	return true
}
