package postgres

import (
	"math/bits"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/internal/values/numformat"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectMath(x *ext.Extensions) {
	injectDivisors(x)
	injectTrigonometry(x)
	injectNumberFormats(x)
	injectRandom(x)
	const series = "Numbers from a start up to a stop, by a step that is 1 unless given."
	x.InjectFunction(
		ext.Func2("div", numeric.Numeric.DivTrunc).Doc("The integer part of a quotient.").Example("div(9, 4)", "2"),
		ext.Func1("factorial", func(n int64) (numeric.Numeric, error) {
			if n < 0 {
				return numeric.Numeric{}, pgerr.New(pgerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
			}
			return numeric.Factorial(n)
		}).Doc("The product of the integers from 1 up to a number.").Example("factorial(5)", "120"),
		scaleFunction("scale", numeric.Numeric.Scale).
			Doc("The number of digits after the point.").Example("scale(8.4100)", "4"),
		scaleFunction("min_scale", numeric.Numeric.MinScale).
			Doc("The digits after the point that a value needs.").Example("min_scale(8.4100)", "2"),
		ext.Func1("trim_scale", func(n numeric.Numeric) (numeric.Numeric, error) { return n.TrimScale(), nil }).Infallible().
			Doc("Drops the zeros at the end of the fraction.").Example("trim_scale(8.4100)", "8.41"),
		ext.Set3("generate_series", numericSeries).Doc(series).Example("generate_series(1.1, 4, 1.3)", "1.1\n2.4\n3.7"),
		ext.Set2("generate_series", func(start, stop numeric.Numeric, emit func(numeric.Numeric) error) error {
			return numericSeries(start, stop, numeric.FromInt64(1), emit)
		}).Doc(series))
}

func scaleFunction(name string, scale func(numeric.Numeric) int) *ext.Function {
	return ext.Func1(name, func(n numeric.Numeric) (ext.Nullable[int32], error) {
		return ext.Nullable[int32]{Value: int32(scale(n)), Valid: n.IsFinite()}, nil
	}).Infallible()
}

func numericSeries(start, stop, step numeric.Numeric, emit func(numeric.Numeric) error) (err error) {
	names := [...]string{"start value", "stop value", "step size"}
	for i, n := range [...]numeric.Numeric{start, stop, step} {
		if n.IsNaN() {
			return pgerr.New(pgerr.InvalidParameterValue, "%s cannot be NaN", names[i])
		} else if n.IsInf() {
			return pgerr.New(pgerr.InvalidParameterValue, "%s cannot be infinity", names[i])
		}
	}
	if step.IsZero() {
		return pgerr.New(pgerr.InvalidParameterValue, "step size cannot equal zero")
	}
	for n := start; err == nil && n.Cmp(stop) != step.Sign(); n, err = n.Add(step) {
		if err := emit(n); err != nil {
			return err
		}
	}
	return err
}

func injectDivisors(x *ext.Extensions) {
	const divisor, multiple = "The greatest common divisor.", "The least common multiple."
	x.InjectFunction(
		ext.Func2("gcd", func(a, b numeric.Numeric) (numeric.Numeric, error) { return a.GCD(b), nil }).Infallible().
			Doc(divisor).Example("gcd(12, 18)", "6"),
		ext.Func2("lcm", numeric.Numeric.LCM).Doc(multiple).Example("lcm(12, 18)", "36"))
	for _, t := range []*types.Type{types.Int4, types.Int8} {
		product := func(a, b uint64) (int64, error) {
			if high, low := bits.Mul64(a, b); high == 0 && bits.Len64(low) < 8*int(t.Size) {
				return int64(low), nil
			}
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
		}
		x.InjectFunction(
			ext.Func2("gcd", func(a, b int64) (int64, error) { return product(commonDivisor(a, b), 1) }).Signature(t, t, t).
				Doc(divisor),
			ext.Func2("lcm", func(a, b int64) (int64, error) {
				return product(intMagnitude(a)/max(commonDivisor(a, b), 1), intMagnitude(b))
			}).Signature(t, t, t).Doc(multiple))
	}
}

func intMagnitude(n int64) uint64 { return uint64(max(n, -n)) }

func commonDivisor(a, b int64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return intMagnitude(a)
}

func injectNumberFormats(x *ext.Extensions) {
	x.InjectFunction(
		numberToChar((*numformat.Template).AppendNumeric).Example("to_char(-1234.5, 'FM9,999.00')", "-1,234.50"),
		numberToChar(func(t *numformat.Template, dst []byte, n int32) ([]byte, error) {
			return t.AppendInt(dst, int64(n), 32)
		}),
		numberToChar(func(t *numformat.Template, dst []byte, n int64) ([]byte, error) { return t.AppendInt(dst, n, 64) }),
		numberToChar(func(t *numformat.Template, dst []byte, f float32) ([]byte, error) {
			return t.AppendFloat(dst, float64(f), 32)
		}),
		numberToChar(func(t *numformat.Template, dst []byte, f float64) ([]byte, error) { return t.AppendFloat(dst, f, 64) }),
		ext.Func3("to_number", func(c *ext.Context, text, template string) (numeric.Numeric, error) {
			if template == "" {
				return numeric.Numeric{}, ext.ErrNull
			}
			t, err := ext.Prepare(c, template, numformat.Parse)
			if err != nil {
				return numeric.Numeric{}, err
			}
			return t.Read(text)
		}).Doc("Reads a number by a template.").Example("to_number('1,234.5-', '9G999D9S')", "-1234.5"))
}

func numberToChar[T any](write func(*numformat.Template, []byte, T) ([]byte, error)) *ext.Function {
	return ext.Func3("to_char", func(c *ext.Context, n T, template string) (string, error) {
		t, err := ext.Prepare(c, template, numformat.Parse)
		if err != nil {
			return "", err
		}
		text, err := write(t, c.Buffer(), n)
		return c.Text(text), err
	}).Doc("Writes a number by a template.")
}
