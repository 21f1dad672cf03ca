package spark

import (
	"cmp"
	"slices"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectFormatting(x *ext.Extensions) {
	packkit.Define(x, "Formats values as Java's printf does.", "format_string('%s-%03d', 'a', 7)", "a-007",
		ext.Func3("format_string", formatString).Stable(),
		ext.Func2("format_string", func(c *ext.Context, format string) (string, error) {
			return formatString(c, format, ext.Rest{})
		})).Alias("printf")

	numbers := []*types.Type{types.Int2, types.Int4, types.Int8, types.Float8, types.Numeric}
	packkit.Define(x, "A number with commas and so many decimals, or by a pattern of Java's DecimalFormat.",
		"format_number(1234.567, 2)", "1,234.57", slices.Concat(
			packkit.Over(ext.Func3("format_number", func(c *ext.Context, n vector.Ref, decimals int32) (string, error) {
				if decimals < 0 {
					return "", ext.ErrNull
				}
				return formatDecimal(c, n, javaformat.Grouped(int(decimals)))
			}), 0, numbers...),
			packkit.Over(ext.Func3("format_number", func(c *ext.Context, n vector.Ref, pattern string) (string, error) {
				format, err := ext.Prepare(c, pattern, javaformat.CompileDecimal)
				if err != nil {
					return "", err
				}
				return formatDecimal(c, n, format)
			}), 0, numbers...))...)

	packkit.Define(x, "Writes a number by a format, a timestamp by a pattern, or bytes as hex, base64 or utf-8.",
		"to_char(12.5, '$99.00')", "$12.50", append(
			packkit.Over(ext.Func3("to_char", formatMoment).Stable(), 0, types.Date, types.Timestamp, types.TimestampTZ),
			ext.Func3("to_char", formatPicture), ext.Func3("to_char", binaryToText), ext.Func3("to_char",
				func(c *ext.Context, f float64, format string) (string, error) {
					return formatPicture(c, javaformat.Shortest(f, 64), format)
				}), ext.Func3("to_char", func(c *ext.Context, n int64, format string) (string, error) {
				return formatPicture(c, numeric.FromInt64(n), format)
			}))...)
	packkit.Define(x, "Reads a number by a format.", "to_number('$1,200', '$9,999')", "1200", numberReader("to_number", false))
	packkit.Define(x, "Reads a number by a format, or gives NULL.", "try_to_number('x', '99')", "NULL",
		numberReader("try_to_number", true))
}

func formatString(c *ext.Context, format string, args ext.Rest) (string, error) {
	return scalars.Printf(c, format, args, func(c *ext.Context, value vector.Ref) (javaformat.Argument, error) {
		// Spark passes dates and timestamps as the numbers that it holds them as.
		arg := scalars.JavaValue(c, value)
		if t := value.Type(); t == types.Date || t == types.Timestamp || t == types.TimestampTZ {
			n, err := heldBySpark(c, value)
			return javaformat.Argument{Value: n, Text: strconv.FormatInt(n, 10), Bits: 8 * int(t.Size)}, err
		}
		return arg, nil
	})
}

func formatDecimal(c *ext.Context, n vector.Ref, format javaformat.Decimal) (string, error) {
	var out []byte
	var err error
	switch n.Type().Kind {
	case types.KindFloat:
		out, err = format.AppendFloat(c.Buffer(), n.Float())
	case types.KindInt:
		out, err = format.Append(c.Buffer(), numeric.FromInt64(n.Int()))
	default:
		out, err = format.Append(c.Buffer(), n.Numeric())
	}
	return c.Text(out), err
}

func formatPicture(c *ext.Context, n types.NumericValue, format string) (string, error) {
	picture, err := ext.Prepare(c, format, javaformat.CompilePicture)
	if err != nil || !n.IsFinite() {
		return "", cmp.Or(err, ext.ErrNull)
	}
	return picture.Format(n), nil
}

func numberReader(name string, try bool) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, s, format string) (n types.NumericValue, err error) {
		picture, err := ext.Prepare(c, format, javaformat.CompilePicture)
		if err != nil {
			return n, err
		} else if try {
			return packkit.NullOnError(picture.Parse(s))
		}
		return picture.Parse(s)
	})
}
