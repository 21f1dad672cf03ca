package spark

import (
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectMath(x *ext.Extensions) {
	reciprocal := func(name string, f func(float64) float64) *ext.Function {
		return scalars.Float(name, func(angle float64) float64 { return 1 / f(angle) })
	}
	packkit.Define(x, "The cotangent.", "cot(0)", "Infinity", reciprocal("cot", libm.Tan))
	packkit.Define(x, "The secant.", "sec(0)", "1", reciprocal("sec", libm.Cos))
	packkit.Define(x, "The cosecant.", "csc(0)", "Infinity", reciprocal("csc", libm.Sin))
	packkit.Define(x, "The inverse hyperbolic cosine.", "acosh(1)", "0", scalars.Float("acosh", libm.Acosh))
	packkit.Define(x, "The inverse hyperbolic sine.", "asinh(0)", "0", scalars.Float("asinh", libm.Asinh))
	packkit.Define(x, "The inverse hyperbolic tangent.", "atanh(0)", "0", scalars.Float("atanh", libm.Atanh))
	packkit.Define(x, "One less than Euler's number to a power.", "expm1(0)", "0", scalars.Float("expm1", math.Expm1))
	packkit.Define(x, "The hypotenuse of two sides.", "hypot(5, 12)", "13", scalars.Float2("hypot", math.Hypot))
	packkit.Define(x, "The sign, as -1, 0 or 1.", "sign(-9)", "-1", scalars.Float("sign", scalars.Sign)).Alias("signum")
	packkit.Define(x, "Whether a value is NaN. NULL is not.", "isnan(sqrt(-1))", "t",
		ext.Func1("isnan", func(f ext.Nullable[float64]) (bool, error) { return f.Valid && math.IsNaN(f.Value), nil }).
			Infallible())

	logarithm := func(name string, above float64, log func(float64) float64) *ext.Function {
		return ext.Func1(name, func(f float64) (float64, error) {
			if f <= above {
				return 0, ext.ErrNull
			}
			return log(f), nil
		}).Infallible()
	}
	packkit.Define(x, "The natural logarithm, or NULL.", "ln(0)", "NULL", logarithm("ln", 0, libm.Log))
	packkit.Define(x, "The logarithm to base 10, or NULL.", "log10(100)", "2", logarithm("log10", 0, libm.Log10))
	packkit.Define(x, "The logarithm to base 2, or NULL.", "log2(8)", "3",
		logarithm("log2", 0, func(f float64) float64 { return libm.Log(f) / math.Ln2 }))
	packkit.Define(x, "The natural logarithm of one more than a number, or NULL.", "log1p(0)", "0",
		logarithm("log1p", -1, math.Log1p))
	packkit.Define(x, "The natural logarithm, or that to a base which comes first.", "log(2, 16)", "4",
		logarithm("log", 0, libm.Log),
		ext.Func2("log", func(base, f float64) (float64, error) {
			if base <= 0 || f <= 0 {
				return 0, ext.ErrNull
			}
			return libm.Log(f) / libm.Log(base), nil
		}).Infallible())
	packkit.Define(x, "The factorial of a number from 0 to 20, or NULL.", "factorial(4)", "24",
		ext.Func1("factorial", factorial).Infallible())
	packkit.Define(x, "Which of some equal buckets holds a value, or NULL.", "width_bucket(7, 0, 10, 5)", "4",
		ext.Func4("width_bucket", func(value, start, end float64, count int64) (ext.Nullable[int64], error) {
			bucket, ok := scalars.Bucket(value, start, end, count)
			return ext.Nullable[int64]{Value: bucket, Valid: ok}, nil
		}).Infallible())
	packkit.Define(x, "A random number from 0 up to 1. A seed starts Spark's sequence for its first partition, in each worker.", "rand() < 1", "t",
		scalars.Random("rand"), ext.Func2("rand", seededRandom).Volatile().Infallible())
	packkit.Define(x, "A random UUID, as text.", "length(uuid())", "36",
		ext.Builder("uuid", func(b expr.Binder, _ []expr.Expr) (expr.Expr, error) {
			id, err := b.Call("gen_random_uuid")
			if err != nil {
				return nil, err
			}
			return b.Cast(id, types.Text)
		}).Signature(types.Text).Volatile())
}

func factorial(n int32) (int64, error) {
	if n < 0 || n > 20 {
		return 0, ext.ErrNull
	}
	product := int64(1)
	for i := range int64(n) {
		product *= i + 1
	}
	return product, nil
}

func injectRounding(x *ext.Extensions) {
	packkit.Define(x, "Rounds to so many decimals, with halves away from zero.", "round(2.5)", "3",
		roundings("round", types.NumericValue.Round)...)
	packkit.Define(x, "Rounds to so many decimals, with halves to the even digit.", "bround(2.5)", "2",
		roundings("bround", javaformat.RoundHalfEven)...)
	packkit.Define(x, "The nearest integer, with halves to the even one.", "rint(2.5)", "2",
		scalars.Float("rint", math.RoundToEven))
	packkit.Define(x, "Rounds up, to an integer or to so many decimals.", "ceil(1.21, 1)", "1.3",
		directedRoundings("ceil", 1, math.Ceil)...).Alias("ceiling")
	packkit.Define(x, "Rounds down, to an integer or to so many decimals.", "floor(1.29, 1)", "1.2",
		directedRoundings("floor", -1, math.Floor)...)
}

func roundings(name string, round scalars.Rounding) []*ext.Function {
	decimal := func(n types.NumericValue, scale int32) (types.NumericValue, error) {
		return round(n, max(min(int(scale), n.Scale()), -numeric.MaxScale))
	}
	float := ext.Func3(name, func(c *ext.Context, f float64, scale int32) (float64, error) {
		n, err := decimal(javaformat.Shortest(f, 64), scale)
		if err != nil {
			return 0, err
		} else if c.ResultType() == types.Float4 {
			narrow, err := n.Float32()
			return float64(narrow), err
		}
		return n.Float64()
	}).Signature(nil, nil, types.Int4).Defaults("0")
	return slices.Concat(scalars.RoundInteger(name, round), packkit.Over(float, 0, types.Float4, types.Float8),
		[]*ext.Function{ext.Func2(name, decimal).Defaults("0")})
}

func directedRoundings(name string, direction int64, round func(float64) float64) []*ext.Function {
	decimal := func(n types.NumericValue, scale int32) (types.NumericValue, error) {
		kept := max(min(int(scale), n.Scale()), -numeric.MaxScale)
		truncated := n.Trunc(kept)
		if n.Cmp(truncated) == int(direction) {
			return truncated.Add(numeric.New(direction, kept))
		}
		return truncated, nil
	}
	return append(packkit.Over(ext.Func1(name, func(n int64) (int64, error) { return n, nil }).Infallible(), 0,
		scalars.Integers...),
		ext.Func1(name, func(f float64) (int64, error) { return scalars.Long(round(f)), nil }).Infallible(),
		ext.Func2(name, decimal).Defaults("0"))
}
