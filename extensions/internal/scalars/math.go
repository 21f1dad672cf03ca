package scalars

import (
	"math"
	"math/rand/v2"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Integers and Numbers list the types that arithmetic is overloaded for.
var (
	Integers = []*types.Type{types.Int2, types.Int4, types.Int8}
	Numbers  = []*types.Type{types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}
)

// Float makes a function of one float that gives NaN or an infinity where PostgreSQL's would fail.
func Float(name string, f func(float64) float64) *ext.Function {
	return ext.Func1(name, func(x float64) (float64, error) { return f(x), nil }).Infallible()
}

// Float2 is [Float] for two.
func Float2(name string, f func(a, b float64) float64) *ext.Function {
	return ext.Func2(name, func(a, b float64) (float64, error) { return f(a, b), nil }).Infallible()
}

// Constant makes a function without arguments.
func Constant(name string, value float64) *ext.Function {
	return ext.Func0(name, func() (float64, error) { return value, nil }).Infallible()
}

// Random makes the function that draws from 0 up to 1.
func Random(name string) *ext.Function {
	return ext.Func0(name, func() (float64, error) { return rand.Float64(), nil }).Volatile().Infallible()
}

// InjectMath adds the mathematics that both engines agree on.
func InjectMath(x *ext.Extensions) {
	packkit.Define(x, "The absolute value.", "abs(-4)", "4",
		packkit.Over(packkit.Postgres("abs", "abs", nil, nil), 0, Numbers...)...)
	packkit.Define(x, "The inverse cosine.", "acos(2)", "NaN", Float("acos", libm.Acos))
	packkit.Define(x, "The inverse sine.", "asin(0)", "0", Float("asin", libm.Asin))
	packkit.Define(x, "The inverse tangent.", "atan(0)", "0", Float("atan", libm.Atan))
	packkit.Define(x, "The angle of a point, from its y and x.", "atan2(0, 1)", "0", Float2("atan2", libm.Atan2))
	packkit.Define(x, "The cosine.", "cos(0)", "1", Float("cos", libm.Cos))
	packkit.Define(x, "The sine.", "sin(0)", "0", Float("sin", libm.Sin))
	packkit.Define(x, "The tangent.", "tan(0)", "0", Float("tan", libm.Tan))
	packkit.Define(x, "The hyperbolic cosine.", "cosh(0)", "1", Float("cosh", libm.Cosh))
	packkit.Define(x, "The hyperbolic sine.", "sinh(0)", "0", Float("sinh", libm.Sinh))
	packkit.Define(x, "The hyperbolic tangent.", "tanh(0)", "0", Float("tanh", libm.Tanh))
	packkit.Define(x, "The cube root.", "cbrt(-27)", "-3", Float("cbrt", math.Cbrt))
	packkit.Define(x, "The square root, or NaN.", "sqrt(-1)", "NaN", Float("sqrt", math.Sqrt))
	packkit.Define(x, "Euler's number to a power.", "exp(0)", "1", Float("exp", libm.Exp))
	packkit.Define(x, "Radians as degrees.", "degrees(pi())", "180",
		Float("degrees", func(f float64) float64 { return f * (180 / math.Pi) }))
	packkit.Define(x, "Degrees as radians.", "radians(180)", "3.141592653589793",
		Float("radians", func(f float64) float64 { return f * (math.Pi / 180) }))
	packkit.Define(x, "Euler's number.", "e()", "2.718281828459045", Constant("e", math.E))
	packkit.Define(x, "A circle's circumference over its diameter.", "pi()", "3.141592653589793", Constant("pi", math.Pi))
	packkit.Define(x, "A number to a power.", "power(2, 10)", "1024", Float2("power", power)).Alias("pow")
}

func power(base, exponent float64) float64 {
	if math.IsNaN(exponent) || math.IsInf(exponent, 0) && math.Abs(base) == 1 {
		return math.NaN() // C gives 1
	}
	return libm.Pow(base, exponent)
}

// Remainders returns the overloads of mod for the exact types.
func Remainders(name string) (overloads []*ext.Function) {
	for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8, types.Numeric} {
		overloads = append(overloads, packkit.Postgres(name, "mod", t, t, t))
	}
	return overloads
}

// Rounding rounds to a scale, which may be negative.
type Rounding func(n numeric.Numeric, scale int) (numeric.Numeric, error)

// RoundInteger makes the overloads that round an integer to tens, hundreds and so on.
func RoundInteger(name string, round Rounding) []*ext.Function {
	f := ext.Func3(name, func(c *ext.Context, n int64, scale int32) (int64, error) {
		if scale >= 0 {
			return n, nil
		}
		rounded, err := round(numeric.FromInt64(n), max(int(scale), -20))
		if err == nil {
			n, err = rounded.Int(int(c.ResultType().Size) * 8)
		}
		if err != nil {
			return 0, kernel.OutOfRange(c.ResultType())
		}
		return n, nil
	}).Signature(nil, nil, types.Int4).Defaults("0")
	return packkit.Over(f, 0, Integers...)
}

// Sign returns -1 or 1, or a zero or NaN as it is.
func Sign(f float64) float64 {
	if f == 0 || math.IsNaN(f) {
		return f
	}
	return math.Copysign(1, f)
}

// Long converts as Java does: toward zero, up to the ends of the range, and NaN to 0.
func Long(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= math.MaxInt64:
		return math.MaxInt64
	}
	return int64(max(f, math.MinInt64))
}

// Bucket returns which of count equal parts between two bounds holds a value: 0 before them, and count+1 after.
func Bucket(value, start, end float64, count int64) (bucket int64, ok bool) {
	if count <= 0 || count == math.MaxInt64 || math.IsNaN(value) || start == end || math.IsNaN(start*0+end*0) {
		return 0, false
	}
	if start > end {
		value, start, end = -value, -start, -end
	}
	switch {
	case value < start:
		return 0, true
	case value >= end:
		return count + 1, true
	}
	return int64(float64(count)*(value-start)/(end-start)) + 1, true
}
