package runner

import (
	"reflect"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// assumptions are the values of the stable calls, such as current_user, that were folded into a cached plan.
// The plan serves a later statement only if they have those values there too.
type assumptions []assumption

type assumption struct {
	call  expr.Expr
	value types.Value
}

// assume evaluates a call, and notes its value.
func (list *assumptions) assume(env expr.Env, call expr.Expr) (_ types.Value, ok bool) {
	if i := slices.IndexFunc(*list, func(a assumption) bool { return expr.Equal(a.call, call) }); i >= 0 {
		return (*list)[i].value, true
	}
	value, err := (&expr.Interpreter{Env: env}).Eval(call)
	if err == nil {
		*list = append(*list, assumption{call, value})
	}
	return value, err == nil
}

func (list assumptions) hold(env expr.Env) bool {
	return !slices.ContainsFunc(list, func(a assumption) bool {
		value, err := (&expr.Interpreter{Env: env}).Eval(a.call)
		return err != nil || !reflect.DeepEqual(value, a.value)
	})
}

func (list assumptions) runStatements() bool {
	return slices.ContainsFunc(list, func(a assumption) bool { return expr.RunsStatements(a.call) })
}
