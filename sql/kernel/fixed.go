package kernel

import (
	"math/bits"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// PowersOfTen are those that fit an int64.
var PowersOfTen = func() (powers [19]int64) {
	for i, p := 0, int64(1); i < len(powers); i, p = i+1, p*10 {
		powers[i] = p
	}
	return powers
}()

// width returns a number of bits that holds the magnitude of each integer or coefficient of v.
// A batch that is known to be narrow is computed without checks.
func width(v *vector.Vector) int {
	values := v.Ints()
	if v.IsConstant() {
		values = values[:min(len(values), 1)]
	}
	return bits.Len64(simd.Magnitude(values)) + 1
}

// align returns the factors that bring two fixed-point vectors to one scale, if the products fit the bits.
func align(a, b *vector.Vector, fit int) (aFactor, bFactor int64, ok bool) {
	_, aScale, aFixed := a.Fixed()
	_, bScale, bFixed := b.Fixed()
	scale := max(aScale, bScale)
	if !aFixed || !bFixed || scale-min(aScale, bScale) >= len(PowersOfTen) {
		return 0, 0, false
	}
	aFactor, bFactor = PowersOfTen[scale-aScale], PowersOfTen[scale-bScale]
	return aFactor, bFactor, width(a)+bits.Len64(uint64(aFactor)) <= fit && width(b)+bits.Len64(uint64(bFactor)) <= fit
}

// addFixed adds or subtracts a batch as int64s, if it fits them.
func addFixed(sign int64) func(a, b, out *vector.Vector) bool {
	return func(a, b, out *vector.Vector) bool {
		aFactor, bFactor, ok := align(a, b, 62)
		if !ok {
			return false
		}
		x, xScale, _ := a.Fixed()
		y, yScale, _ := b.Fixed()
		result := out.SetFixed(max(xScale, yScale))
		simd.Combine(result, x, y, aFactor, sign*bFactor)
		return true
	}
}

func multiplyFixed(a, b, out *vector.Vector) bool {
	x, xScale, xFixed := a.Fixed()
	y, yScale, yFixed := b.Fixed()
	const largestScale = 1000 // the general form rounds at some scale above this
	if !xFixed || !yFixed || xScale+yScale > largestScale || width(a)+width(b) > 64 {
		return false
	}
	simd.Multiply(out.SetFixed(xScale+yScale), x, y)
	return true
}

func divideFixed(a, b, out *vector.Vector) bool {
	x, xScale, xFixed := a.Fixed()
	y, yScale, yFixed := b.Fixed()
	return xFixed && yFixed && numeric.DivideAll(out.SetNumerics(), x, xScale, y, yScale, out.Nulls())
}

func remainderFixed(a, b, out *vector.Vector) bool {
	_, aScale, aFixed := a.Fixed()
	_, bScale, bFixed := b.Fixed()
	return aFixed && bFixed && aScale == bScale && divideIntegers(out.SetFixed(aScale), a, b, true)
}

// numericOperator tries a batch in fixed point, and otherwise takes its values one by one.
func numericOperator(
	name string, fixed func(a, b, out *vector.Vector) bool, general func(a, b types.NumericValue) (types.NumericValue, error),
) *expr.Function {
	return &expr.Function{
		Name: name, Params: []*types.Type{types.Numeric, types.Numeric}, Result: types.Numeric, Strict: true,
		Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
			if fixed(args[0], args[1], out) {
				return
			}
			for row := range out.Len() {
				if out.IsNull(row) {
					continue
				}
				if value, err := general(args[0].At(row).Numeric(), args[1].At(row).Numeric()); err != nil {
					out.Mark(row, err)
				} else {
					out.SetNumeric(row, value)
				}
			}
		}),
	}
}
