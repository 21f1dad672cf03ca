package extensions

import (
	"context"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Call builds a call of a scalar or set-returning function that a builder has chosen, with the result type t.
func (f *Function) Call(t *types.Type, args ...expr.Expr) *expr.Call {
	return &expr.Call{T: t, Fn: f.Definition, Args: args}
}

// Invoke evaluates a lambda's body for some values of its parameters.
type Invoke func(params ...types.Value) (types.Value, error)

// Closure builds a call of a function that decides for itself when a lambda runs,
// as a fold or a sort does. Body is over params. It is interpreted, so prefer [expr.Transform] where that serves.
func Closure(name string, t *types.Type, args []expr.Expr, params []*expr.Column, body expr.Expr,
	run func(invoke Invoke, args []types.Value) (types.Value, error),
) (expr.Expr, error) {
	if expr.HasSubquery(body) {
		return nil, pgerr.Unsupported("a subquery in a lambda of %s", name)
	}
	var captured []*expr.Column
	all := slices.Clone(args)
	expr.EachColumn(body, func(c *expr.Column) {
		if !slices.ContainsFunc(params, func(param *expr.Column) bool { return param.ID == c.ID }) {
			captured, all = append(captured, c), append(all, c)
		}
	})
	f := Func2(name, func(c *Context, given Rest) (types.Value, error) {
		in, _ := Prepare(c, "", func(string) (*expr.Interpreter, error) {
			return &expr.Interpreter{Env: c.Env, Row: map[expr.ColumnID]types.Value{}}, nil
		})
		values := make([]types.Value, given.Len())
		for i := range values {
			if values[i] = given.At(i).Value(); i >= len(args) {
				in.Row[captured[i-len(args)].ID] = values[i]
			}
		}
		return run(func(values ...types.Value) (types.Value, error) {
			for i, param := range params {
				in.Row[param.ID] = values[i]
			}
			if err := c.Context().Err(); err != nil {
				return nil, context.Cause(c.Context())
			}
			return in.Eval(body)
		}, values[:len(args)])
	}).Stable()
	if expr.IsVolatile(body) {
		f.Volatile()
	}
	return f.Call(t, all...), nil
}
