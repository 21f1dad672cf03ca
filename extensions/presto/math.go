package presto

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectMath(x *ext.Extensions) {
	packkit.Define(x, "Positive infinity.", "infinity()", "Infinity", scalars.Constant("infinity", math.Inf(1)))
	packkit.Define(x, "The value that is not a number.", "nan()", "NaN", scalars.Constant("nan", math.NaN()))
	packkit.Define(x, "Whether a value is neither infinite nor NaN.", "is_finite(1.5)", "t",
		ext.Func1("is_finite", func(f float64) (bool, error) { return math.Abs(f) <= math.MaxFloat64, nil }).Infallible())
	packkit.Define(x, "Whether a value is infinite.", "is_infinite(-infinity())", "t",
		ext.Func1("is_infinite", func(f float64) (bool, error) { return math.IsInf(f, 0), nil }).Infallible())
	packkit.Define(x, "Whether a value is NaN.", "is_nan(nan())", "t",
		ext.Func1("is_nan", func(f float64) (bool, error) { return math.IsNaN(f), nil }).Infallible())
	packkit.Define(x, "Reads an integer in a radix from 2 to 36.", "from_base('ff', 16)", "255",
		ext.Func2("from_base", fromBase))
	packkit.Define(x, "Writes an integer in a radix from 2 to 36.", "to_base(255, 16)", "ff", ext.Func3("to_base", toBase))

	packkit.Define(x, "The natural logarithm.", "ln(0)", "-Infinity", scalars.Float("ln", libm.Log))
	packkit.Define(x, "The logarithm to base 10.", "log10(100)", "2", scalars.Float("log10", libm.Log10))
	packkit.Define(x, "The logarithm to base 2.", "log2(8)", "3",
		scalars.Float("log2", func(f float64) float64 { return libm.Log(f) / math.Ln2 }))
	packkit.Define(x, "The logarithm, to a base, of a number.", "log(2, 16)", "4",
		scalars.Float2("log", func(base, f float64) float64 { return libm.Log(f) / libm.Log(base) }))
	packkit.Define(x, "The remainder, with the sign of the dividend.", "mod(-7, 3)", "-1",
		append(scalars.Remainders("mod"), scalars.Float2("mod", math.Mod),
			scalars.Float2("mod", math.Mod).Signature(types.Float4, types.Float4, types.Float4))...)
	packkit.Define(x, "Which of some equal buckets, or of those between sorted bounds, holds a value.",
		"width_bucket(7, 0, 10, 5)", "4",
		ext.Func4("width_bucket", widthBucket), ext.Func2("width_bucket", bucketAmong).
			Signature(types.Int8, types.Float8, types.Float8.Array()))
	injectRounding(x)
	injectRandom(x)
}

func injectRounding(x *ext.Extensions) {
	ofEachType := func(name string, integer func(int64) int64, float func(float64) float64, decimal string) []*ext.Function {
		return slices.Concat(
			packkit.Over(ext.Func1(name, func(n int64) (int64, error) { return integer(n), nil }).Infallible().
				Signature(nil, nil), 0, scalars.Integers...),
			packkit.Over(scalars.Float(name, float).Signature(nil, nil), 0, types.Float4, types.Float8),
			[]*ext.Function{packkit.Postgres(name, decimal, types.Numeric, types.Numeric)})
	}
	same := func(n int64) int64 { return n }
	packkit.Define(x, "The next integer up, in the argument's type.", "ceil(1.2)", "2",
		ofEachType("ceil", same, math.Ceil, "ceil")...).Alias("ceiling")
	packkit.Define(x, "The next integer down, in the argument's type.", "floor(1.8)", "1",
		ofEachType("floor", same, math.Floor, "floor")...)
	packkit.Define(x, "The sign, as -1, 0 or 1.", "sign(-9)", "-1",
		ofEachType("sign", func(n int64) int64 { return int64(cmp.Compare(n, 0)) }, scalars.Sign, "sign")...)
	packkit.Define(x, "Drops the fraction, or the digits after so many decimals.", "truncate(-1.8)", "-1",
		append(ofEachType("truncate", same, math.Trunc, "trunc"),
			ext.Func2("truncate", func(n types.NumericValue, scale int32) (types.NumericValue, error) {
				return n.Trunc(min(int(scale), n.Scale())).Round(n.Scale())
			}))...)
	packkit.Define(x, "Rounds to so many decimals, with halves away from zero.", "round(125, -1)", "130",
		append(scalars.RoundInteger("round", types.NumericValue.Round),
			ext.Func2("round", roundFloat).Defaults("0").Infallible(),
			ext.Func2("round", func(f float32, scale int32) (float32, error) {
				rounded, err := roundFloat(float64(f), scale)
				return float32(rounded), err
			}).Defaults("0").Infallible(),
			packkit.Postgres("round", "round", types.Numeric, types.Numeric), ext.Func2("round", roundDecimal))...)
}

func roundFloat(f float64, scale int32) (float64, error) {
	factor := math.Pow10(int(scale))
	if scaled := f * factor; math.Abs(scaled) <= math.MaxFloat64 {
		return math.Round(scaled) / factor, nil
	}
	return f, nil
}

// roundDecimal keeps the scale, which in Presto is a part of the type.
func roundDecimal(n types.NumericValue, scale int32) (types.NumericValue, error) {
	rounded, err := n.Round(min(int(scale), n.Scale()))
	if err != nil {
		return n, err
	}
	return rounded.Round(n.Scale())
}

func injectRandom(x *ext.Extensions) {
	between := func(low, high int64) (int64, error) {
		if low >= high {
			return 0, packkit.Invalid("there is no integer from %d up to %d", low, high)
		}
		return low + int64(rand.Uint64N(uint64(high-low))), nil
	}
	overloads := []*ext.Function{scalars.Random("random")}
	for _, t := range scalars.Integers {
		overloads = append(overloads, ext.Func2("random", between).Signature(t, t, t).Volatile(),
			ext.Func1("random", func(high int64) (int64, error) { return between(0, high) }).Signature(t, t).Volatile())
	}
	packkit.Define(x, "A random float below 1, or a random integer below a bound.", "random(3, 4)", "3", overloads...).
		Alias("rand")
	packkit.Define(x, "A random UUID.", "uuid() = uuid()", "f",
		packkit.Postgres("uuid", "gen_random_uuid", types.UUID).Volatile())
}

func widthBucket(value, start, end float64, count int64) (int64, error) {
	if bucket, ok := scalars.Bucket(value, min(start, end), max(start, end), count); ok {
		if start > end {
			return count + 1 - bucket, nil
		}
		return bucket, nil
	}
	return 0, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction,
		"width_bucket needs a number, two finite bounds that differ, and a count above 0")
}

func bucketAmong(value float64, bounds vector.Array) (bucket int64, _ error) {
	ok := bounds.Len() > 0 && !math.IsNaN(value)
	for i := 0; ok && i < bounds.Len(); i++ {
		bound := bounds.At(i)
		if ok = !bound.IsNull() && math.Abs(bound.Float()) <= math.MaxFloat64 &&
			(i == 0 || bounds.At(i-1).Float() <= bound.Float()); bound.Float() <= value {
			bucket++
		}
	}
	if !ok {
		return 0, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction,
			"width_bucket needs a number, and finite bounds in ascending order")
	}
	return bucket, nil
}
func checkRadix(radix int64) error {
	if radix < 2 || radix > 36 {
		return pgerr.New(pgerr.InvalidParameterValue, "radix must be between 2 and 36")
	}
	return nil
}

func fromBase(text string, radix int64) (int64, error) {
	if err := checkRadix(radix); err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(text, int(radix), 64)
	if err != nil {
		return 0, pgerr.New(pgerr.InvalidParameterValue, `"%s" is not a bigint in base %d`, text, radix)
	}
	return n, nil
}

func toBase(c *ext.Context, n, radix int64) (string, error) {
	if err := checkRadix(radix); err != nil {
		return "", err
	}
	return c.Text(strconv.AppendInt(c.Buffer(), n, int(radix))), nil
}
