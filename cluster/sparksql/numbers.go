package sparksql

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const (
	// mostDigits is the precision of Spark's widest decimal.
	mostDigits = 38

	infinity       = "double('Infinity')"
	floatOverflow  = "raise_error('22003: value out of range: overflow')"
	floatUnderflow = "raise_error('22003: value out of range: underflow')"
)

// The last steps of what Spark computes in parts.
var (
	divide     = kernel.NumericOperator("numeric_div", "/").Definition
	fromBigint = kernel.IntegerToNumeric(types.Int8).Definition
	floatMean  = extensions.Func2("mean", func(sum float64, count int64) (float64, error) {
		return (0 + sum) / float64(count), nil
	}).Infallible().Definition
	withScale = extensions.Func2("with_scale", func(n numeric.Numeric, scale int32) (numeric.Numeric, error) {
		return n.Round(int(scale))
	}).Infallible().Definition
	joinHalves = extensions.Func3("join_halves", func(high, low numeric.Numeric, scale int32) (numeric.Numeric, error) {
		shifted, _ := high.Mul(numeric.New(1e10, 0))
		shifted, _ = shifted.Mul(numeric.New(1e10, 0))
		digits, _ := shifted.Add(low)
		return digits.Mul(numeric.New(1, int(scale)))
	}).Infallible().Definition
)

func newScaleColumn() *expr.Column { return expr.NewColumn(types.Int4, "scale") }

func largest(integer *types.Type) float64 { return math.Ldexp(1, 8*int(integer.Size)-1) }

// Bounds are floats, so digits leaves some slack above them, and largestDecimal a little more below.
func largestDecimal(precision, scale int) float64 { return math.Pow10(precision-scale) * (1 - 1e-9) }

// digits returns the precision that holds any of the values.
func (v value) digits() int {
	return int(min(math.Floor(math.Log10(max(v.bound, 0.1)*(1+1e-12))), 1000)) + 1 + v.scale
}

func (v value) shownScale() string { return cmp.Or(v.shown, strconv.Itoa(v.scale)) }

// fitted refuses a numeric that may not fit. One whose bound is only assumed is given the
// benefit of the doubt, since nearly every product of money would be refused. Spark fails if it does not fit.
func (t *translator) fitted(v value) value {
	const leastWholeDigits = 16
	switch {
	case v.digits() <= mostDigits:
	case v.assumed && mostDigits-v.scale >= leastWholeDigits:
		v.bound, t.assumes = largestDecimal(mostDigits, v.scale), true
	default:
		t.refuse("a numeric may need more than Spark's %d digits", mostDigits)
	}
	return v
}

// rescaled leaves it to the caller to say how the value is shown.
func (t *translator) rescaled(v value, scale int) value {
	if v.scale == scale {
		return v
	}
	v.scale = scale
	if v = t.fitted(v); strings.HasSuffix(v.sql, "BD") { // a narrow constant leaves the column that it is compared with as it is
		v.sql = fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", v.sql, v.digits(), scale)
	} else {
		v.sql = fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", v.sql, mostDigits, scale)
	}
	return v
}

func (t *translator) arithmetic(call *expr.Call, symbol string) value {
	args := t.values(call.Args)
	a, b := args[0], args[1]
	v := from(args, "(%s %s %s)", a.sql, symbol, b.sql)
	v.bound = map[string]float64{"+": a.bound + b.bound, "-": a.bound + b.bound, "*": a.bound * b.bound, "/": a.bound,
		"%": min(a.bound, b.bound)}[symbol]
	isSafeDivisor := expr.Is[*expr.Const](call.Args[1]) && b.bound > 0
	v.fails = v.fails || (symbol == "/" || symbol == "%") && !isSafeDivisor
	switch {
	case call.T.Kind == types.KindInt:
		if symbol == "/" {
			v.sql = fmt.Sprintf("CAST(%s div %s AS %s)", a.sql, b.sql, TypeName(call.T))
		}
		if symbol == "/" && isSafeDivisor {
			v.bound /= b.bound
		}
		return inRange(v, call.T)
	case call.T == types.Float8:
		return from([]value{v, {fails: true}}, "%s", floatArithmetic(a.sql, symbol, b.sql))
	case call.T != types.Numeric || symbol == "/":
		return t.refuse("Spark rounds %s differently", expr.Format(call))
	}
	scales := "greatest(%s, %s)"
	if v.scale = max(a.scale, b.scale); symbol == "*" {
		v.scale, scales = a.scale+b.scale, "(%s + %s)"
	} else if symbol == "%" {
		args = t.alike(call.T, args)
		v.sql = "(" + args[0].sql + " % " + args[1].sql + ")"
	}
	v.shown = ifSet(a.shown+b.shown, fmt.Sprintf(scales, a.shownScale(), b.shownScale()))
	return t.fitted(v)
}

// inRange notes that an integer may overflow, which is an error on both sides.
func inRange(v value, integer *types.Type) value {
	if v.bound >= largest(integer) {
		v.bound, v.fails = largest(integer), true
	}
	return v
}

// floatArithmetic has PostgreSQL's errors. In Spark's order NaN is above infinity.
func floatArithmetic(a, symbol, b string) string {
	result, cases := "(CAST("+a+" AS DOUBLE) "+symbol+" "+b+")", ""
	switch symbol {
	case "*":
		cases = fmt.Sprintf("WHEN %s = 0 AND %s <> 0 AND %s <> 0 THEN %s ", result, a, b, floatUnderflow)
	case "/":
		cases = fmt.Sprintf(
			"WHEN isnan(%[2]s) AND %[3]s = 0 THEN %[2]s WHEN %[1]s = 0 AND %[2]s <> 0 AND abs(%[3]s) < %[4]s THEN %[5]s ",
			result, a, b, infinity, floatUnderflow)
	}
	return fmt.Sprintf("CASE %sWHEN abs(%s) = %s AND abs(%s) < %[3]s AND abs(%[5]s) < %[3]s THEN %[6]s ELSE %[2]s END",
		cases, result, infinity, a, b, floatOverflow)
}

// rounded is for a function that leaves a numeric with some digits after the point.
func (t *translator) rounded(call *expr.Call, name string) value {
	v, places := t.value(call.Args[0]), int64(0)
	if len(call.Args) > 1 {
		var known bool
		if places, known = constantOf[int64](call.Args[1]); !known || places < 0 || places > mostDigits {
			return t.unknown(call)
		}
	}
	if v.shown = ""; int(places) >= v.scale {
		return t.rescaled(v, int(places))
	}
	if name == "trunc" {
		v.sql = fmt.Sprintf("IF(%s < 0, ceil(%[1]s, %[2]d), floor(%[1]s, %[2]d))", v.sql, places)
	} else {
		v.sql = fmt.Sprintf("%s(%s, %d)", name, v.sql, places)
	}
	v.scale, v.bound = int(places), v.bound+1
	return t.fitted(v)
}

func (t *translator) cast(call *expr.Call) value {
	v, of, to := t.value(call.Args[0]), call.Args[0].Type(), call.T
	isExact := of == types.Numeric || of.Kind == types.KindInt && of.Category == types.CategoryNumeric && TypeName(of) != ""
	name := TypeName(to)
	switch {
	case call.Fn.Op == expr.OpTypmod:
		typmod, _ := constantOf[int64](call.Args[1])
		precision, scale, ok := numeric.SplitTypmod(int32(typmod))
		if !ok || precision > mostDigits || scale < 0 || scale > precision {
			return t.unknown(call)
		}
		limit := largestDecimal(precision, scale)
		name, v.fails, v.bound, v.scale = fmt.Sprintf("DECIMAL(%d, %d)", precision, scale), v.fails ||
			v.bound+1 > limit, min(v.bound+1, limit), scale
	case !isExact:
		return t.unknown(call)
	case to == types.Numeric:
		name = fmt.Sprintf("DECIMAL(%d, 0)", value{bound: largest(of)}.digits())
	case to == types.Int2 || to == types.Int4 || to == types.Int8:
		if of == types.Numeric {
			v.sql, v.bound, v.scale = "round("+v.sql+")", v.bound+1, 0
		}
		v = inRange(v, to)
	case to == types.Float8, to == types.Text && v.shown == "":
		v.bound, v.scale = 0, 0
	default:
		return t.unknown(call)
	}
	v.sql, v.shown, v.isNull = "CAST("+v.sql+" AS "+name+")", "", false
	return v
}
