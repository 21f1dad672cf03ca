package extensions

import (
	"errors"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Window makes a window function. The body computes one row, and reads its arguments, at any row, from the window.
func Window[R any](name string, body func(expr.Window) (R, error), params ...*types.Type) *Function {
	s := newSignature(name)
	g := result[R](s)
	s.fn.Params, s.fn.Strict = params, false
	s.fn.Window = func(*expr.Call, expr.Env) expr.WindowKernel {
		return func(w expr.Window, out *vector.Vector, row int) error {
			defer s.fn.NamePanic()
			switch value, err := body(w); {
			case errors.Is(err, ErrNull):
				out.SetNull(row)
			case err != nil:
				return err
			default:
				g.set(out, row, value)
			}
			return nil
		}
	}
	return &Function{s.fn}
}
