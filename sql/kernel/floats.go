package kernel

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var floatOps = map[string]simd.FloatOp{
	"+": simd.Add, "-": simd.Subtract, "*": simd.Times, "/": simd.Divide, "|/": simd.SquareRoot,
}

// FloatLoop returns the loop of + - * / or |/ on doubles, which gives up where a result may be an error.
func FloatLoop(symbol string) extensions.Loop {
	op := floatOps[symbol]
	return func(args []*vector.Vector, out *vector.Vector) bool {
		results, a, b := out.Floats(), args[0].Floats(), args[len(args)-1].Floats()
		if simd.Floats(op, results, a, b) {
			return true
		}
		for row, result := range results {
			if op.OutOfRange(result, a[row], b[row]) && !out.IsNull(row) {
				return false
			}
		}
		return true
	}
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
