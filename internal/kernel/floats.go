package kernel

import (
	"math"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// FloatLoop returns the loop of + - * or / on doubles, which gives up where a result may be an error.
func FloatLoop(symbol string) extensions.Loop {
	return func(args []*vector.Vector, out *vector.Vector) bool {
		results := out.Floats()
		a, b, zeros := args[0].Floats()[:len(results)], args[1].Floats()[:len(results)], 0
		switch symbol {
		case "+":
			for row := range results {
				results[row] = a[row] + b[row]
			}
		case "-":
			for row := range results {
				results[row] = a[row] - b[row]
			}
		case "*":
			for row := range results {
				if results[row] = a[row] * b[row]; results[row] == 0 && a[row] != 0 && b[row] != 0 {
					zeros++
				}
			}
		default:
			for row := range results {
				if results[row] = a[row] / b[row]; results[row] == 0 && a[row] != 0 {
					zeros++
				}
			}
		}
		return zeros == 0 && allFinite(out)
	}
}

func allFinite(v *vector.Vector) bool {
	for row, f := range v.Floats() {
		if f-f != 0 && !v.IsNull(row) { //nolint:gocritic,staticcheck // it is NaN unless f is finite
			return false
		}
	}
	return true
}

// SqrtLoop is the loop of sqrt on doubles.
func SqrtLoop(args []*vector.Vector, out *vector.Vector) bool {
	results := out.Floats()
	for row, f := range args[0].Floats()[:len(results)] {
		results[row] = math.Sqrt(f)
	}
	return allFinite(out)
}

// IntegerToFloat returns the cast of an integer type to double precision.
func IntegerToFloat(from *types.Type) *extensions.Function {
	return own(&expr.Function{
		Name: "float8", Params: []*types.Type{from}, Result: types.Float8, Strict: true, Infallible: true,
		Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
			results := out.Floats()
			for row, n := range args[0].Ints()[:len(results)] {
				results[row] = float64(n)
			}
		}),
	})
}

func compareFloats(holds comparison, a, b []float64, out []bool) {
	a, b = a[:len(out)], b[:len(out)]
	for row := range out {
		x, y := a[row], b[row]
		if out[row] = holds[1+simd.Bit(x > y)-simd.Bit(x < y)]; math.IsNaN(x + y) {
			out[row] = holds[vector.CompareFloats(x, y)+1]
		}
	}
}
