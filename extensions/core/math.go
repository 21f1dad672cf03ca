package core

import (
	"cmp"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectMath(x *ext.Extensions) {
	injectIntegerMath[int16](x, types.Int2)
	injectIntegerMath[int32](x, types.Int4)
	injectIntegerMath[int64](x, types.Int8)
	injectAbs(x, ext.Func1("float4abs", func(f float32) (float32, error) { return float32(math.Abs(float64(f))), nil }).
		Infallible())
	injectAbs(x, totalFloatFunction("float8abs", math.Abs).Loop(absLoop))
	injectAbs(x, ext.Func1("numeric_abs", func(n numeric.Numeric) (numeric.Numeric, error) { return n.Abs(), nil }).
		Loop(kernel.AbsLoop).Infallible())
	x.InjectFunction(kernel.NumericOperator("mod", "%").Doc(modSummary).Example("mod(7.5, 2)", "1.5"))
	injectRounding(x)
	injectPowers(x)
	injectWidthBucket(x)
}

const modSummary = "The remainder of a division, with the sign of the dividend."

func totalFloatFunction(name string, f func(float64) float64) *ext.Function {
	return ext.Func1(name, func(x float64) (float64, error) { return f(x), nil }).Infallible()
}

func injectAbs(x *ext.Extensions, f *ext.Function) {
	x.InjectOperator("@", f.Doc("The absolute value."))
	x.InjectFunction(f.Named("abs").Example("abs(-7::"+f.Definition.Result.Name+")", "7"))
}

// injectIntegerMath passes values as int64s, which is how vectors hold them,
// and narrows them through T where bits may be shifted out.
func injectIntegerMath[T int16 | int32 | int64](x *ext.Extensions, t *types.Type) {
	bits := 8 * int(t.Size)
	errRange := pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", number.IntName(bits))
	injectAbs(x, ext.Func1(t.Name+"abs", func(n int64) (int64, error) {
		if n == -1<<(bits-1) {
			return 0, errRange
		}
		return max(n, -n), nil
	}).Loop(kernel.AbsLoop).Signature(t, t))
	x.InjectFunction(kernel.IntegerOperator("mod", "%", t, t).Doc(modSummary))

	operator := func(symbol, name, summary string, right *types.Type, f func(a, b int64) (int64, error)) {
		x.InjectOperator(symbol, ext.Func2(t.Name+name, f).Signature(t, t, right).Infallible().Doc(summary))
	}
	// A shift count wraps around at the width of the register that does the shift.
	counts := int64(max(bits, 32) - 1)
	operator("&", "and", "Bitwise AND.", t, func(a, b int64) (int64, error) { return a & b, nil })
	operator("|", "or", "Bitwise OR.", t, func(a, b int64) (int64, error) { return a | b, nil })
	operator("#", "xor", "Bitwise exclusive OR.", t, func(a, b int64) (int64, error) { return a ^ b, nil })
	operator("<<", "shl", "Shifts left.", types.Int4, func(a, n int64) (int64, error) {
		return int64(T(a << (n & counts))), nil
	})
	operator(">>", "shr", "Shifts right.", types.Int4, func(a, n int64) (int64, error) { return a >> (n & counts), nil })
	x.InjectOperator("~", ext.Func1(t.Name+"not", func(a int64) (int64, error) { return ^a, nil }).Signature(t, t).
		Infallible().Doc("Bitwise NOT."))
}

func injectRounding(x *ext.Extensions) {
	const (
		up   = "The nearest integer that is not smaller."
		down = "The nearest integer that is not larger."
		cut  = "Rounds toward zero."
		sign = "-1, 0 or 1."
	)
	nearest, towardZero := kernel.RoundingLoop(numeric.Nearest), kernel.RoundingLoop(numeric.TowardZero)
	for _, name := range []string{"ceil", "ceiling"} {
		x.InjectFunction(
			totalFloatFunction(name, math.Ceil).Loop(ceilLoop).Doc(up),
			ext.Func1(name, numeric.Numeric.Ceil).Loop(kernel.RoundingLoop(numeric.Up)).Doc(up).Example(name+"(-4.8)", "-4"))
	}
	x.InjectFunction(
		totalFloatFunction("floor", math.Floor).Loop(floorLoop).Doc(down),
		ext.Func1("floor", numeric.Numeric.Floor).Loop(kernel.RoundingLoop(numeric.Down)).
			Doc(down).Example("floor(-4.2)", "-5"),
		totalFloatFunction("round", math.RoundToEven).Loop(roundLoop).Doc("The nearest integer; a tie goes to the even one."),
		ext.Func1("round", func(n numeric.Numeric) (numeric.Numeric, error) { return n.Round(0) }).
			Loop(nearest).Doc("The nearest integer; a tie goes away from zero.").Example("round(2.5)", "3"),
		ext.Func2("round", func(n numeric.Numeric, places int32) (numeric.Numeric, error) { return n.Round(int(places)) }).
			Loop(nearest).Doc("Rounds to a number of decimal places.").Example("round(1234.567, 2)", "1234.57"),
		totalFloatFunction("trunc", math.Trunc).Loop(truncLoop).Doc(cut),
		ext.Func1("trunc", func(n numeric.Numeric) (numeric.Numeric, error) { return n.Trunc(0), nil }).
			Loop(towardZero).Infallible().Doc(cut),
		ext.Func2("trunc", func(n numeric.Numeric, places int32) (numeric.Numeric, error) {
			return n.Trunc(int(places)), nil
		}).Infallible().
			Loop(towardZero).Doc("Rounds toward zero, to a number of decimal places.").Example("trunc(1234.567, 2)", "1234.56"),
		totalFloatFunction("sign", func(f float64) float64 {
			if math.IsNaN(f) {
				return 0
			}
			return float64(cmp.Compare(f, 0))
		}).Doc(sign),
		ext.Func1("sign", func(n numeric.Numeric) (numeric.Numeric, error) {
			if n.IsNaN() {
				return n, nil
			}
			return numeric.FromInt64(int64(n.Sign())), nil
		}).Infallible().Doc(sign).Example("sign(-8.4)", "-1"))
}

func injectPowers(x *ext.Extensions) {
	const (
		root    = "The square root."
		exp     = "e raised to a power."
		natural = "The natural logarithm."
		decimal = "The logarithm to base 10."
	)
	sqrt := ext.Func1("dsqrt", floatSqrt).Loop(kernel.FloatLoop("|/")).Doc(root)
	cbrt := totalFloatFunction("dcbrt", libm.Cbrt).Doc("The cube root.")
	floatPower := ext.Func2("dpow", floatPow).Loop(libraryLoop(libm.PowAll, true)).Doc("Raises to a power.")
	numericPower := ext.Func2("numeric_power", numeric.Numeric.Pow).Doc("Raises to a power.")
	x.InjectOperator("|/", sqrt)
	x.InjectOperator("||/", cbrt)
	x.InjectOperator("^", floatPower, numericPower)
	for _, name := range []string{"power", "pow"} {
		x.InjectFunction(floatPower.Named(name).Example(name+"(2, 10)", "1024"), numericPower.Named(name))
	}
	for _, name := range []string{"log", "log10"} {
		x.InjectFunction(floatLog(name, libm.Log10).Loop(libraryLoop(libm.Log10All, false)).
			Doc(decimal).Example(name+"(1000)", "3"),
			ext.Func1(name, func(n numeric.Numeric) (numeric.Numeric, error) { return n.Log(numeric.FromInt64(10)) }).
				Doc(decimal))
	}
	x.InjectFunction(
		sqrt.Named("sqrt"), ext.Func1("sqrt", numeric.Numeric.Sqrt).Doc(root).Example("sqrt(2.0)", "1.414213562373095"),
		cbrt.Named("cbrt").Example("cbrt(64)", "4"),
		ext.Func1("exp", func(f float64) (float64, error) { return checkFloatRange(libm.Exp(f), !math.IsInf(f, 0)) }).
			Loop(libraryLoop(libm.ExpAll, true)).Doc(exp),
		ext.Func1("exp", numeric.Numeric.Exp).Doc(exp).Example("exp(1.0)", "2.7182818284590452"),
		floatLog("ln", libm.Log).Loop(libraryLoop(libm.LogAll, false)).Doc(natural),
		ext.Func1("ln", numeric.Numeric.Ln).Doc(natural).Example("ln(2.0)", "0.6931471805599453"),
		ext.Func2("log", func(base, n numeric.Numeric) (numeric.Numeric, error) { return n.Log(base) }).
			Doc("The logarithm of the second argument, to the first as base.").Example("log(2, 64)", "6.0000000000000000"))
}

// checkFloatRange refuses an infinity or a zero where the true result is neither.
func checkFloatRange(f float64, ordinary bool) (float64, error) {
	switch {
	case ordinary && math.IsInf(f, 0):
		return 0, number.ErrFloatOverflow
	case ordinary && f == 0:
		return 0, number.ErrFloatUnderflow
	}
	return f, nil
}

func floatSqrt(f float64) (float64, error) {
	if f < 0 {
		return 0, numeric.ErrNegativeRoot
	}
	return math.Sqrt(f), nil
}

func floatPow(base, exponent float64) (float64, error) {
	switch {
	case base == 0 && exponent < 0:
		return 0, numeric.ErrPowerOfZero
	case base < 0 && math.Floor(exponent) < exponent:
		return 0, numeric.ErrComplexPower
	}
	return checkFloatRange(libm.Pow(base, exponent), base != 0 && !math.IsInf(base, 0) && !math.IsInf(exponent, 0))
}

func floatLog(name string, log func(float64) float64) *ext.Function {
	return ext.Func1(name, func(f float64) (float64, error) {
		switch {
		case f == 0:
			return 0, numeric.ErrLogOfZero
		case f < 0:
			return 0, numeric.ErrNegativeLog
		}
		return log(f), nil
	})
}
