package spark

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"sync"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var errDivisionByZero = pgerr.New(pgerr.DivisionByZero, "division by zero")

func injectArithmetic(x *ext.Extensions) {
	signed := append([]*types.Type{types.Interval}, scalars.Numbers...)
	packkit.Define(x, "A value with its sign turned.", "negative(3)", "-3", packkit.Over(
		ext.Builder("negative", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return b.Operator("-", args...)
		}).Signature(nil, nil), 0, signed...)...)
	packkit.Define(x, "A value as it is.", "positive(-3)", "-3", packkit.Over(
		ext.Builder("positive", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) { return args[0], nil }).
			Signature(nil, nil), 0, signed...)...)

	packkit.Define(x, "The remainder, with the sign of the dividend.", "mod(-7, 3)", "-1", remainders("mod", false)...)
	packkit.Define(x, "The remainder, with the divisor added if it is negative.", "pmod(-7, 3)", "2",
		remainders("pmod", true)...)
	packkit.Define(x, "The remainder, or NULL for a divisor of 0.", "try_mod(7, 0)", "NULL",
		tryForms(remainders("mod", false)...)...)
	packkit.Define(x, "The sum, or NULL if it overflows.", "try_add(2147483647, 1)", "NULL",
		triedOperator("try_add", "+", func(a, b float64) float64 { return a + b }))
	packkit.Define(x, "The difference, or NULL if it overflows.", "try_subtract(5, 7)", "-2",
		triedOperator("try_subtract", "-", func(a, b float64) float64 { return a - b }))
	packkit.Define(x, "The product, or NULL if it overflows.", "try_multiply(65536, 65536)", "NULL",
		triedOperator("try_multiply", "*", func(a, b float64) float64 { return a * b }))
	packkit.Define(x, "The quotient, with its fraction, or NULL for a divisor of 0.", "try_divide(7, 2)", "3.5",
		triedOperator("try_divide", "/", func(a, b float64) float64 { return a / b }))
}

func remainder[T int64 | float64](mod func(a, b T) T, positive bool) func(a, b T) (T, error) {
	return func(a, b T) (T, error) {
		if b == 0 {
			return 0, errDivisionByZero
		}
		rest := mod(a, b)
		if positive && rest < 0 {
			rest = mod(rest+b, b)
		}
		return rest, nil
	}
}

func remainders(name string, positive bool) []*ext.Function {
	overloads := []*ext.Function{ext.Func2(name, remainder(math.Mod, positive)),
		ext.Func2(name, func(a, b types.NumericValue) (types.NumericValue, error) {
			rest, err := a.Mod(b)
			if err == nil && positive && rest.Sign() < 0 && b.Sign() > 0 {
				return rest.Add(b)
			}
			return rest, err
		})}
	for _, t := range scalars.Integers {
		overloads = append(overloads,
			ext.Func2(name, remainder(func(a, b int64) int64 { return a % b }, positive)).Signature(t, t, t))
	}
	return overloads
}

// triedOperator applies PostgreSQL's operator, but for floats, which in Spark overflow to an infinity.
func triedOperator(name, symbol string, float func(a, b float64) float64) *ext.Function {
	onFloats := ext.Func2(name, func(a, b float64) (float64, error) {
		if symbol == "/" && b == 0 {
			return 0, ext.ErrNull
		}
		return float(a, b), nil
	}).Infallible()
	var forms sync.Map // one for each operator, so that equal calls are equal expressions
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (_ expr.Expr, err error) {
		left, right := args[0].Type(), args[1].Type()
		either := func(test func(*types.Type) bool) bool { return test(left) || test(right) }
		numbers := !either(func(t *types.Type) bool {
			return t.Category != types.CategoryNumeric && t != types.Unknown && t != types.Text
		})
		if numbers && (either(func(t *types.Type) bool { return t.Kind == types.KindFloat || t == types.Text }) ||
			left == types.Unknown && right == types.Unknown ||
			symbol == "/" && left != types.Numeric && right != types.Numeric) {
			for i := range args {
				if args[i], err = b.Cast(args[i], types.Float8); err != nil {
					return nil, err
				}
			}
			return onFloats.Call(types.Float8, args...), nil
		}
		result, err := b.Operator(symbol, args...)
		if call, ok := result.(*expr.Call); ok && err == nil && call.Fn.Scalar != nil {
			tried := tryForms(&ext.Function{Definition: call.Fn})[0]
			tried.Definition.Simplify = nil
			kept, _ := forms.LoadOrStore(call.Fn, tried)
			tried, _ = kept.(*ext.Function)
			return tried.Call(call.T, call.Args...), nil
		} else if err != nil {
			return nil, err
		}
		return kernel.Try(result), nil
	}).Signature(types.Any, types.Any, types.Any)
}

func injectBitwise(x *ext.Extensions) {
	shift := func(name string, apply func(n int64, by, spare uint32) int64) []*ext.Function {
		body := func(c *ext.Context, n int64, by int32) (int64, error) {
			width := 8 * uint32(c.ResultType().Size)
			return apply(n, uint32(by)%width, 64-width) << (64 - width) >> (64 - width), nil
		}
		return append(packkit.Over(ext.Func3(name, body).Infallible().Signature(types.Int4, nil, types.Int4), 0, types.Int2,
			types.Int4), ext.Func3(name, body).Infallible())
	}
	packkit.Define(x, "Shifts left.", "shiftleft(5, 2)", "20",
		shift("shiftleft", func(n int64, by, _ uint32) int64 { return n << by })...)
	packkit.Define(x, "Shifts right, keeping the sign.", "shiftright(-8, 2)", "-2",
		shift("shiftright", func(n int64, by, _ uint32) int64 { return n >> by })...)
	packkit.Define(x, "Shifts right, filling with zeros.", "shiftrightunsigned(-1, 28)", "15",
		shift("shiftrightunsigned", func(n int64, by, spare uint32) int64 {
			return int64(uint64(n) << spare >> spare >> by)
		})...)
	packkit.Define(x, "Counts the bits that are set.", "bit_count(11)", "3",
		append(packkit.Over(ext.Func1("bit_count", func(n vector.Ref) (int32, error) {
			return int32(bits.OnesCount64(uint64(n.Int()))), nil
		}).Infallible(), 0, scalars.Integers...), ext.Builder("bit_count",
			func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
				return b.Cast(args[0], types.Int4)
			}).Signature(types.Int4, types.Bool))...)
	packkit.Define(x, "The bit at a place, from 0 for the lowest.", "bit_get(4, 2)", "1",
		packkit.Over(ext.Func2("bit_get", func(n vector.Ref, place int32) (int16, error) {
			if place < 0 || place >= 8*int32(n.Type().Size) {
				return 0, packkit.Invalid("the type %s has no bit %d", n.Type(), place)
			}
			return int16(n.Int() >> place & 1), nil
		}), 0, scalars.Integers...)...).Alias("getbit")
	packkit.Define(x, "An integer in binary digits.", "bin(5)", "101",
		ofTruncated(ext.Func2("bin", func(c *ext.Context, n int64) (string, error) {
			return c.Text(strconv.AppendUint(c.Buffer(), uint64(n), 2)), nil
		}).Infallible())...)
	packkit.Define(x, "Converts digits from one base to another, which is negative for a signed result.",
		"conv('ff', 16, 10)", "255", ext.Func3("conv", convertBase))
}

// convertBase reads digits up to the first that the base does not have.
func convertBase(s string, from, to int32) (string, error) {
	s = strings.Trim(s, " ")
	base := int(max(to, -to))
	if s == "" || from < 2 || from > 36 || base < 2 || base > 36 {
		return "", ext.ErrNull
	}
	digits, negative := strings.CutPrefix(strings.ToLower(s), "-")
	digits = digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789abcdefghijklmnopqrstuvwxyz"[:from]))]
	n, err := strconv.ParseUint("0"+digits, int(from), 64)
	if err != nil {
		return "", pgerr.New(pgerr.NumericValueOutOfRange, `"%s" does not fit in 64 bits`, s)
	}
	sign := ""
	switch {
	case to > 0 && negative && int64(n) < 0:
		n = math.MaxUint64
	case to > 0 && negative:
		n = -n
	case to < 0 && int64(n) < 0:
		n, sign = -n, "-"
	case negative:
		sign = "-"
	}
	return sign + strings.ToUpper(strconv.FormatUint(n, base)), nil
}
