package core

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var (
	errFloatOverflow  = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow")
)

func injectArithmetic(x *ext.Extensions) {
	for _, op := range []struct {
		symbol, short, long, doc string
		float4                   func(a, b float32) (float32, error)
		float8                   func(a, b float64) (float64, error)
	}{
		{"+", "pl", "add", "Adds.", addFloats[float32], addFloats[float64]},
		{"-", "mi", "sub", "Subtracts.", subtractFloats[float32], subtractFloats[float64]},
		{"*", "mul", "mul", "Multiplies.", multiplyFloats[float32], multiplyFloats[float64]},
		{"/", "div", "div", "Divides. Integers are truncated toward zero.", divideFloats[float32], divideFloats[float64]},
	} {
		eachPair(integerTypes, func(prefix string, left, right *types.Type) {
			x.InjectOperator(op.symbol, kernel.IntegerOperator(prefix+op.short, op.symbol, left, right).Doc(op.doc))
		})
		x.InjectOperator(op.symbol,
			ext.Func2("float4"+op.short, op.float4).Doc(op.doc),
			ext.Func2("float8"+op.short, op.float8).Loop(kernel.FloatLoop(op.symbol)).Doc(op.doc),
			ext.Func2("float48"+op.short, op.float8).Signature(types.Float8, types.Float4, types.Float8).Doc(op.doc),
			ext.Func2("float84"+op.short, op.float8).Signature(types.Float8, types.Float8, types.Float4).Doc(op.doc),
			kernel.NumericOperator("numeric_"+op.long, op.symbol).Doc(op.doc))
	}
	const remainder, negative = "The remainder, with the sign of the dividend.", "Negates."
	for _, t := range integerTypes {
		x.InjectOperator("%", kernel.IntegerOperator(t.Name+"mod", "%", t, t).Doc(remainder))
		x.InjectOperator("-", ext.Func1(t.Name+"um", func(n int64) (int64, error) {
			if n == -1<<(8*t.Size-1) {
				return 0, kernel.OutOfRange(t)
			}
			return -n, nil
		}).Loop(kernel.NegationLoop).Signature(t, t).Doc(negative))
		x.InjectOperator("+", unaryPlus(t.Name+"up", t))
	}
	for _, t := range floatTypes {
		x.InjectOperator("-", ext.Func1(t.Name+"um", func(f float64) (float64, error) { return -f, nil }).Signature(t, t).
			Infallible().Doc(negative))
		x.InjectOperator("+", unaryPlus(t.Name+"up", t))
	}
	x.InjectOperator("%", kernel.NumericOperator("numeric_mod", "%").Doc(remainder))
	x.InjectOperator("-",
		ext.Func1("numeric_uminus", func(n types.NumericValue) (types.NumericValue, error) { return n.Neg(), nil }).
			Loop(kernel.NegationLoop).Infallible().Doc(negative))
	x.InjectOperator("+", unaryPlus("numeric_uplus", types.Numeric))

	injectSeries[int32](x)
	injectSeries[int64](x)
}

func unaryPlus(name string, t *types.Type) *ext.Function {
	return ext.Builder(name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) { return args[0], nil }).
		Signature(t, t).Doc("The number itself.")
}

type float interface{ float32 | float64 }

func isInf[F float](f F) bool { return float64(f) > math.MaxFloat64 || float64(f) < -math.MaxFloat64 }

// checkedFloat refuses an infinity that came of finite numbers, and a zero that is not the true result.
func checkedFloat[F float](result, a, b F, mayBeZero bool) (F, error) {
	switch {
	case isInf(result) && !isInf(a) && !isInf(b):
		return 0, errFloatOverflow
	case result == 0 && !mayBeZero:
		return 0, errFloatUnderflow
	}
	return result, nil
}

func addFloats[F float](a, b F) (F, error)      { return checkedFloat(a+b, a, b, true) }
func subtractFloats[F float](a, b F) (F, error) { return checkedFloat(a-b, a, b, true) }
func multiplyFloats[F float](a, b F) (F, error) { return checkedFloat(a*b, a, b, a == 0 || b == 0) }

func divideFloats[F float](a, b F) (F, error) {
	if b == 0 && !math.IsNaN(float64(a)) {
		return 0, kernel.ErrDivisionByZero
	}
	return checkedFloat(a/b, a, 0, a == 0 || isInf(b))
}

func injectSeries[T int32 | int64](x *ext.Extensions) {
	series := func(start, stop, step T, emit func(T) error) error {
		if step == 0 {
			return pgerr.New(pgerr.InvalidParameterValue, "step size cannot equal zero")
		}
		for n := start; n == stop || (n < stop) == (step > 0); n += step {
			if err := emit(n); err != nil || (n+step > n) != (step > 0) {
				return err
			}
		}
		return nil
	}
	const doc = "The integers from a start to a stop, by a step."
	byOne := func(start, stop T, emit func(T) error) error { return series(start, stop, 1, emit) }
	for _, f := range []*ext.Function{
		ext.Set3("generate_series", series).Example("generate_series(5, 1, -2)", "5\n3\n1"),
		ext.Set2("generate_series", byOne),
	} {
		f.Definition.Op = expr.OpSeries
		x.InjectFunction(f.Doc(doc))
	}
}
