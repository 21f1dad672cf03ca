package kernel

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// ErrDivisionByZero is the error of every division.
var ErrDivisionByZero = pgerr.New(pgerr.DivisionByZero, "division by zero")

// OutOfRange returns the error of a value that does not fit an integer type.
func OutOfRange(t *types.Type) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
}

// integerOperation computes a batch unchecked if its operands are narrow enough, and otherwise row by row.
type integerOperation struct {
	// resultWidth bounds the result's bits, if there is an unchecked loop.
	resultWidth func(a, b int) int
	unchecked   func(dst, a, b []int64)
	checked     func(a, b int64) (_ int64, ok bool)
}

func sumWidth(a, b int) int { return max(a, b) + 1 }

var integerOperations = map[string]integerOperation{
	"+": {sumWidth, func(dst, a, b []int64) { simd.Combine(dst, a, b, 1, 1) }, func(a, b int64) (int64, bool) {
		return a + b, (a+b > a) == (b > 0)
	}},
	"-": {sumWidth, func(dst, a, b []int64) { simd.Combine(dst, a, b, 1, -1) }, func(a, b int64) (int64, bool) {
		return a - b, (a-b < a) == (b > 0)
	}},
	"*": {func(a, b int) int { return a + b }, simd.Multiply, func(a, b int64) (int64, bool) {
		hi, lo := bits.Mul64(uint64(a), uint64(b))
		return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
	}},
	"/": {checked: func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 }},
	"%": {checked: func(a, b int64) (int64, bool) { return a % b, true }},
}

func fits(n int64, t *types.Type) bool {
	unused := 64 - 8*t.Size
	return n<<unused>>unused == n
}

// IntegerOperator returns + - * / or % for two integer types. Its result has the wider.
func IntegerOperator(name, symbol string, left, right *types.Type) *extensions.Function {
	result, op := left, integerOperations[symbol]
	if right.Size > left.Size {
		result = right
	}
	overflow := OutOfRange(result)
	return own(&expr.Function{
		Name: name, Params: []*types.Type{left, right}, Result: result, Strict: true, Op: integerOps[symbol],
		Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
			a, b, values := args[0].Ints(), args[1].Ints(), out.Ints()
			if op.unchecked != nil && op.resultWidth(width(args[0]), width(args[1])) <= 8*int(result.Size) {
				op.unchecked(values, a, b)
				return
			}
			if op.unchecked == nil && divideIntegers(values, args[0], args[1], symbol == "%") {
				return
			}
			for row := range values {
				if out.IsNull(row) {
					continue
				}
				if op.unchecked == nil && b[row] == 0 {
					out.Mark(row, ErrDivisionByZero)
				} else if value, ok := op.checked(a[row], b[row]); ok && fits(value, result) {
					values[row] = value
				} else {
					out.Mark(row, overflow)
				}
			}
		}),
	})
}

// divideIntegers gives a batch's quotients or remainders, unless a divisor may make one fail.
func divideIntegers(results []int64, dividends, divisors *vector.Vector, wantRemainders bool) bool {
	a, b := dividends.Ints()[:len(results)], divisors.Ints()[:len(results)]
	if divisors.IsConstant() && len(b) > 0 && b[0] > 0 && (width(dividends) < 64 || !slices.Contains(a, math.MinInt64)) {
		divideByConstant(results, a, b[0], wantRemainders)
		return true
	}
	for row, divisor := range b {
		switch {
		case divisor == 0 || divisor == -1:
			if !divisors.IsNull(row) {
				return false
			}
		case wantRemainders:
			results[row] = a[row] % divisor
		default:
			results[row] = a[row] / divisor
		}
	}
	return true
}

func divideByConstant(results, dividends []int64, constant int64, wantRemainders bool) {
	results = results[:len(dividends)]
	divisor := number.NewDivisor(uint64(constant))
	if wantRemainders {
		for row, n := range dividends {
			results[row] = n - constant*number.WithSign(divisor.Quotient(number.Magnitude(n)), n)
		}
		return
	}
	for row, n := range dividends {
		results[row] = number.WithSign(divisor.Quotient(number.Magnitude(n)), n)
	}
}

// NumericOperator returns + - * / or % for numerics.
func NumericOperator(name, symbol string) *extensions.Function {
	switch symbol {
	case "+":
		return own(numericOperator(name, addFixed(1), types.NumericValue.Add))
	case "-":
		return own(numericOperator(name, addFixed(-1), types.NumericValue.Sub))
	case "*":
		return own(numericOperator(name, multiplyFixed, types.NumericValue.Mul))
	case "/":
		return own(numericOperator(name, divideFixed, types.NumericValue.Div))
	}
	return own(numericOperator(name, remainderFixed, types.NumericValue.Mod))
}

// NarrowInteger returns the cast to a narrower integer type.
func NarrowInteger(from, to *types.Type) *extensions.Function {
	overflow := OutOfRange(to)
	return own(&expr.Function{
		Name: to.Name, Params: []*types.Type{from}, Result: to, Strict: true,
		Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
			if copy(out.Ints(), args[0].Ints()); width(args[0]) <= 8*int(to.Size) {
				return
			}
			for row, value := range out.Ints() {
				if !fits(value, to) && !out.IsNull(row) {
					out.Mark(row, overflow)
				}
			}
		}),
	})
}

// IntegerToNumeric returns the cast of an integer type to numeric.
func IntegerToNumeric(from *types.Type) *extensions.Function {
	return own(&expr.Function{
		Name: "numeric", Params: []*types.Type{from}, Result: types.Numeric, Strict: true, Infallible: true,
		Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) { copy(out.SetFixed(0), args[0].Ints()) }),
	})
}
