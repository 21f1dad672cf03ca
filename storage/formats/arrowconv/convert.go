// Package arrowconv converts between Arrow's types and arrays and SQL's, for the formats that the Arrow library reads
// or writes.
//
// This package is not API: it may change in any release.
package arrowconv

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/float16"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var scalarTypes = map[arrow.Type]*types.Type{
	arrow.NULL: types.Unknown, arrow.BOOL: types.Bool,
	arrow.INT8: types.Int2, arrow.INT16: types.Int2, arrow.INT32: types.Int4, arrow.INT64: types.Int8,
	arrow.UINT8: types.Int2, arrow.UINT16: types.Int4, arrow.UINT32: types.Int8, arrow.UINT64: types.Numeric,
	arrow.FLOAT16: types.Float4, arrow.FLOAT32: types.Float4, arrow.FLOAT64: types.Float8,
	arrow.BINARY: types.Bytea, arrow.LARGE_BINARY: types.Bytea, arrow.BINARY_VIEW: types.Bytea,
	arrow.FIXED_SIZE_BINARY: types.Bytea,
	arrow.DATE32:            types.Date, arrow.DATE64: types.Date, arrow.TIME32: types.Time, arrow.TIME64: types.Time,
	arrow.TIMESTAMP: types.Timestamp,
	arrow.DURATION:  types.Interval, arrow.INTERVAL_MONTHS: types.Interval, arrow.INTERVAL_DAY_TIME: types.Interval,
	arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
}

// Converter turns the types and the arrays of one parse of a schema into SQL's.
type Converter struct{ Decimals NarrowDecimals }

// FieldOf gives text for strings, and for what cannot be read.
func (c Converter) FieldOf(from arrow.Field) types.Field {
	f := types.Field{Name: from.Name, Type: types.Text, Typmod: types.NoTypmod}
	if scalar := scalarTypes[from.Type.ID()]; scalar != nil {
		f.Type = scalar
	}
	like := func(t arrow.DataType) types.Field { return c.FieldOf(arrow.Field{Name: from.Name, Type: t}) }
	switch t := from.Type.(type) {
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			f.Type = types.TimestampTZ
		}
	case *arrow.FixedSizeBinaryType:
		if name, _ := from.Metadata.GetValue("ARROW:extension:name"); name == "arrow.uuid" && t.ByteWidth == 16 {
			f.Type = types.UUID
		} else if decimal, ok := c.Decimals[t]; ok {
			f.Type, f.Typmod = types.Numeric, typmodOf(decimal.Precision, decimal.Scale)
		}
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		if kept := TypeKeptAsText(from); kept != nil {
			f.Type = kept
		}
	case arrow.DecimalType:
		f.Type, f.Typmod = types.Numeric, typmodOf(t.GetPrecision(), t.GetScale())
	case *arrow.DictionaryType:
		return like(t.ValueType)
	case *arrow.RunEndEncodedType:
		return like(t.Encoded())
	case *arrow.MapType:
		f.Type = types.MapOf(c.FieldOf(t.KeyField()).Type, c.FieldOf(t.ItemField()).Type)
	case arrow.ListLikeType:
		element := c.FieldOf(t.ElemField())
		f.Type, f.Typmod = types.ListOf(element.Type), element.Typmod
	case *arrow.StructType:
		var parts []types.Field
		for _, part := range t.Fields() {
			parts = append(parts, c.FieldOf(part))
		}
		f.Type = types.StructOf(parts...)
	}
	return f
}

func typmodOf(precision, scale int32) int32 {
	if scale < 0 {
		return types.NoTypmod
	}
	return numeric.Typmod(int(precision), int(scale))
}

// Convert fills v with the values of an array from start on. Its strings point into the array.
func (c Converter) Convert(v *vector.Vector, from arrow.Array, start int) (err error) {
	defer RecoverDamage(&err)
	if from.Len() < start+v.Len() {
		return Damaged("a column is shorter than its batch")
	}
	for row := range v.Len() {
		if err := c.set(v, row, from, start+row); err != nil {
			return err
		}
	}
	DropRepeatedKeys(v)
	return nil
}

var errNotText = pgerr.New(pgerr.CharacterNotInRepertoire, "a string is not UTF-8, or holds a NUL byte")

func (c Converter) set(v *vector.Vector, row int, from arrow.Array, i int) (err error) {
	if from.IsNull(i) || v.Type() == types.Unknown {
		v.SetNull(row)
		return nil
	}
	switch a := from.(type) {
	case interface{ Value(int) string }:
		if v.Type() != types.Text {
			return SetFromText(v, row, a.Value(i))
		}
		if v.Strings()[row] = a.Value(i); !utf8.ValidString(a.Value(i)) || strings.IndexByte(a.Value(i), 0) >= 0 {
			return errNotText
		}
	case interface{ Value(int) []byte }:
		if v.Type() == types.Numeric {
			v.SetNumeric(row, decimalOf(littleEndianInt(a.Value(i)), c.Decimals[from.DataType()].Scale))
		} else {
			v.Strings()[row] = string(a.Value(i))
		}
	case *array.Dictionary:
		return c.set(v, row, a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return c.set(v, row, a.Values(), a.GetPhysicalIndex(i))
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		if start < 0 || end < start || end > int64(a.ListValues().Len()) {
			return Damaged("a list lies outside its elements")
		}
		first := v.BuildArray(row).Extend(int(end - start))
		for n := 0; n < int(end-start) && err == nil; n++ {
			err = c.set(v.Elements(), first+n, a.ListValues(), int(start)+n)
			if _, isMap := a.(*array.Map); isMap && (v.Elements().IsNull(first+n) || v.Elements().Field(0).IsNull(first+n)) {
				return Damaged("a map's key is NULL")
			}
		}
	case *array.Struct:
		for n := 0; n < a.NumField() && err == nil; n++ {
			err = c.set(v.Field(n), row, a.Field(n), i)
		}
	default:
		switch {
		case setNumber(v, row, from, i):
		case v.Type() == types.Text:
			return pgerr.Unsupported("Arrow's type %s", from.DataType())
		case !setTime(v, row, from, i):
			return pgerr.New(pgerr.DatetimeFieldOverflow, "%s out of range", v.Type())
		}
	}
	return err
}

func setNumber(v *vector.Vector, row int, from arrow.Array, i int) (isNumber bool) {
	switch a := from.(type) {
	case *array.Boolean:
		v.Bools()[row] = a.Value(i)
	case *array.Int8:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Int16:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Int32:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Int64:
		v.Ints()[row] = a.Value(i)
	case *array.Uint8:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Uint16:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Uint32:
		v.Ints()[row] = int64(a.Value(i))
	case *array.Uint64:
		v.SetNumeric(row, numeric.New128(0, a.Value(i), 0))
	case *array.Float16:
		v.Floats()[row] = Half(a.Value(i))
	case *array.Float32:
		v.Floats()[row] = float64(a.Value(i))
	case *array.Float64:
		v.Floats()[row] = a.Value(i)
	case *array.Decimal128:
		v.SetNumeric(row, decimalOf(a.Value(i), scaleOf(a)))
	case *array.Decimal256:
		v.SetNumeric(row, wideDecimalOf(a.Value(i).BigInt(), scaleOf(a)))
	default:
		return false
	}
	return true
}

func scaleOf(a arrow.Array) int32 { return a.DataType().(arrow.DecimalType).GetScale() }

// littleEndianInt reads the coefficient of a decimal of 32 or 64 bits.
func littleEndianInt(data []byte) decimal128.Num {
	if len(data) == 4 {
		return decimal128.FromI64(int64(int32(binary.LittleEndian.Uint32(data))))
	}
	return decimal128.FromI64(int64(binary.LittleEndian.Uint64(data)))
}

func decimalOf(coefficient decimal128.Num, scale int32) numeric.Numeric {
	if scale < 0 || scale > decimal128.MaxPrecision {
		return wideDecimalOf(coefficient.BigInt(), scale)
	}
	return numeric.New128(coefficient.HighBits(), coefficient.LowBits(), int(scale))
}

func wideDecimalOf(coefficient *big.Int, scale int32) numeric.Numeric {
	const largest = 1000
	if scale < -largest || scale > largest {
		panic(pgerr.Unsupported("a decimal with the scale %d", scale))
	}
	if scale < 0 {
		coefficient.Mul(coefficient, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-scale)), nil))
	}
	return numeric.FromBig(coefficient, int(max(scale, 0)))
}

// Half widens a number of 16 bits. The library gets subnormal ones wrong.
func Half(n float16.Num) float64 {
	value := float64(n.Float32())
	if bits := n.Uint16(); bits&0x7c00 == 0 {
		return math.Copysign(math.Ldexp(float64(bits&0x3ff), -24), value)
	}
	return value
}

// Micros converts a count of some unit, and drops what is below a microsecond.
func Micros(n int64, unit arrow.TimeUnit) (_ int64, ok bool) {
	if unit == arrow.Nanosecond {
		return n/1000 + n%1000>>63, true
	}
	factor := unit.Multiplier().Microseconds()
	return n * factor, n*factor/factor == n
}

func setTime(v *vector.Vector, row int, from arrow.Array, i int) (inRange bool) {
	var n int64
	switch a := from.(type) {
	case *array.Date32:
		n = int64(a.Value(i)) - datetime.UnixEpochDays
		inRange = datetime.Date(n).InRange()
	case *array.Date64:
		const millisPerDay = datetime.MicrosPerDay / 1000
		n = int64(a.Value(i))/millisPerDay + int64(a.Value(i))%millisPerDay>>63 - datetime.UnixEpochDays
		inRange = datetime.Date(n).InRange()
	case *array.Time32:
		n, _ = Micros(int64(a.Value(i)), a.DataType().(*arrow.Time32Type).Unit)
		inRange = n >= 0 && n <= datetime.MicrosPerDay
	case *array.Time64:
		n, _ = Micros(int64(a.Value(i)), a.DataType().(*arrow.Time64Type).Unit)
		inRange = n >= 0 && n <= datetime.MicrosPerDay
	case *array.Timestamp:
		unix, ok := Micros(int64(a.Value(i)), a.DataType().(*arrow.TimestampType).Unit)
		n = unix - datetime.UnixEpochMicros
		inRange = ok && n < unix && datetime.Timestamp(n).InRange()
	default:
		v.Intervals()[row], inRange = intervalOf(from, i)
		return inRange
	}
	v.Ints()[row] = n
	return inRange
}

func intervalOf(from arrow.Array, i int) (value types.IntervalValue, inRange bool) {
	switch a := from.(type) {
	case *array.Duration:
		value.Micros, inRange = Micros(int64(a.Value(i)), a.DataType().(*arrow.DurationType).Unit)
		return value, inRange
	case *array.MonthInterval:
		value.Months = int32(a.Value(i))
	case *array.DayTimeInterval:
		value.Days, value.Micros = a.Value(i).Days, 1000*int64(a.Value(i).Milliseconds)
	case *array.MonthDayNanoInterval:
		value = types.IntervalValue{Months: a.Value(i).Months, Days: a.Value(i).Days, Micros: a.Value(i).Nanoseconds / 1000}
	}
	return value, true
}
