package presto

import (
	"math"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func injectMath(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func0("infinity", func() (float64, error) { return math.Inf(1), nil }).Infallible().
			Doc("Positive infinity.").Example("infinity()", "Infinity"),
		ext.Func0("nan", func() (float64, error) { return math.NaN(), nil }).Infallible().
			Doc("The value that is not a number.").Example("nan()", "NaN"),
		ext.Func1("is_finite", func(f float64) (bool, error) { return math.Abs(f) <= math.MaxFloat64, nil }).Infallible().
			Doc("Whether a value is neither infinite nor NaN.").Example("is_finite(1.5)", "t"),
		ext.Func1("is_infinite", func(f float64) (bool, error) { return math.IsInf(f, 0), nil }).Infallible().
			Doc("Whether a value is infinite.").Example("is_infinite(-infinity())", "t"),
		ext.Func1("is_nan", func(f float64) (bool, error) { return math.IsNaN(f), nil }).Infallible().
			Doc("Whether a value is NaN.").Example("is_nan(nan())", "t"),
		ext.Func2("from_base", fromBase).Doc("Reads an integer in a radix from 2 to 36.").Example("from_base('ff', 16)", "255"),
		ext.Func3("to_base", toBase).Doc("Writes an integer in a radix from 2 to 36.").Example("to_base(255, 16)", "ff"))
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
