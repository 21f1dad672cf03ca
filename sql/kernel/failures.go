package kernel

import (
	"fmt"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var try = &expr.Function{Name: "try", Infallible: true, Op: expr.OpTry,
	Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
		for row := range out.Len() {
			// What stops the statement, as a cancel or a lack of memory does, is no fault of the row.
			if err := args[0].Err(row); err != nil && pgerr.From(err).Code >= "53" {
				out.Mark(row, err)
			} else {
				out.SetRef(row, args[0].At(row))
			}
		}
	})}

// Try builds an expression that is NULL where e fails.
func Try(e expr.Expr) expr.Expr { return &expr.Call{T: e.Type(), Fn: try, Args: []expr.Expr{e}} }

// Fail builds an expression of the type that raises err for each row that it is evaluated for.
func Fail(t *types.Type, err error) expr.Expr {
	return expr.NewCall(&expr.Function{
		Name: fmt.Sprintf("fail[%s]", pgerr.From(err).Code), Result: t, Volatility: expr.Volatile,
		Scalar: stateless(func(_ []*vector.Vector, out *vector.Vector) {
			for row := range out.Len() {
				out.Mark(row, err)
			}
		}),
	})
}
