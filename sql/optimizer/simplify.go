package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// simplifyExprs folds constants and puts conditions in the forms that later passes look for.
func (o *Optimizer) simplifyExprs(n plan.Node) (plan.Node, bool) {
	changed := false
	n = plan.MapExprs(n, func(e expr.Expr) expr.Expr {
		simpler := expr.Rewrite(e, o.simplify)
		changed = changed || simpler != e
		return simpler
	})
	return n, changed
}

// Simplify folds an expression that is in no plan, and that many statements may evaluate.
func Simplify(env expr.Env, e expr.Expr) expr.Expr {
	leave := func(expr.Expr) (types.Value, bool) { return nil, false }
	return expr.Rewrite(e, (&Optimizer{env: env, FoldStable: leave}).simplify)
}

// simplify rewrites a node whose operands are done.
func (o *Optimizer) simplify(e expr.Expr) expr.Expr {
	if folded, ok := o.fold(e); ok {
		return folded
	}
	switch e := e.(type) {
	case *expr.Call:
		return simplifyCall(e)
	case *expr.Logic:
		return simplifyLogic(e)
	case *expr.Case:
		return simplifyCase(e)
	case *expr.Coalesce:
		if first, ok := e.Args[0].(*expr.Const); len(e.Args) == 1 || ok && first.Value != nil {
			return e.Args[0]
		}
	case *expr.Subquery:
		return bindConstants(e)
	case *expr.Let:
		if expr.Is[*expr.Const](e.Value) {
			return expr.Rewrite(expr.Substitute(e.Body, map[expr.ColumnID]expr.Expr{e.ID: e.Value}), o.simplify)
		}
	}
	return e
}

// fold evaluates what uses no row. In a plan for one execution, stable
// functions count as constant. What fails is left, to fail only if a row needs it.
func (o *Optimizer) fold(e expr.Expr) (expr.Expr, bool) {
	switch e := e.(type) {
	case *expr.Const, *expr.Column, *expr.Param, *expr.Subquery, *expr.Let:
		return nil, false
	case *expr.Call:
		if e.Fn.Scalar == nil || e.Fn.Volatility == expr.Volatile {
			return nil, false
		}
	case *expr.Map:
		if !expr.Is[*expr.Const](e.Array) || !isTestable(e, nil) {
			return nil, false
		}
	}
	if !expr.Is[*expr.Map](e) &&
		slices.ContainsFunc(e.Children(), func(arg expr.Expr) bool { return !expr.Is[*expr.Const](arg) }) {
		return nil, false
	}
	if o.FoldStable != nil && expr.Any(e, isStableCall) {
		value, ok := o.FoldStable(e)
		return &expr.Const{T: e.Type(), Value: value}, ok
	}
	value, err := (&expr.Interpreter{Env: o.env}).Eval(e)
	return &expr.Const{T: e.Type(), Value: value}, err == nil
}

func isStableCall(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Fn.Volatility == expr.Stable
}

func isConst(e expr.Expr, value types.Value) bool {
	c, ok := e.(*expr.Const)
	return ok && (c.Value == nil) == (value == nil) && (value == nil || c.Value == value)
}

func simplifyCall(call *expr.Call) expr.Expr {
	if call.Fn.Scalar != nil && call.Fn.Strict &&
		slices.ContainsFunc(call.Args, func(arg expr.Expr) bool { return isConst(arg, nil) }) {
		return expr.Null(call.T)
	}
	if call.Fn.Op == expr.OpNot {
		if negated := negate(call.Args[0]); negated != nil {
			return negated
		}
	}
	if _, _, _, ok := kernel.AsComparison(call); ok {
		return expr.MapChildren(call, withoutRelabel)
	}
	if in := asIn(call); in != nil {
		return in
	}
	if call.Fn.Simplify != nil {
		if simpler := call.Fn.Simplify(call); simpler != nil {
			return simpler
		}
	}
	return call
}

// withoutRelabel drops a cast that changes nothing about how a value compares.
func withoutRelabel(e expr.Expr) expr.Expr {
	if args, ok := expr.AsOp(e, expr.OpRelabel); ok && e.Type().Key == nil && args[0].Type().Key == nil &&
		e.Type().Kind < types.KindArray {
		return args[0]
	}
	return e
}

// negate returns NOT e without a NOT on top, or nil.
func negate(e expr.Expr) expr.Expr {
	if args, ok := expr.AsOp(e, expr.OpNot); ok {
		return args[0]
	}
	if op, left, right, ok := kernel.AsComparison(e); ok {
		return kernel.Compare(kernel.Negate(op), left, right)
	}
	logic, ok := e.(*expr.Logic)
	if !ok {
		return nil
	}
	args := make([]expr.Expr, len(logic.Args))
	for i, arg := range logic.Args {
		if args[i] = negate(arg); args[i] == nil {
			args[i] = kernel.Not(arg)
		}
	}
	return (&expr.Logic{IsOr: !logic.IsOr}).WithChildren(args)
}

// asIn recognises x = ANY (constants), and returns nil for anything else.
func asIn(call *expr.Call) expr.Expr {
	tests, _ := kernel.AsAnyTrue(call)
	each, ok := tests.(*expr.Map)
	if !ok {
		return nil
	}
	list, _ := each.Array.(*expr.Const)
	sides, _ := expr.AsOp(each.Body, expr.OpEqual)
	if list == nil || list.Value == nil || sides == nil || len(list.Value.(*types.ArrayValue).Elems) == 0 {
		return nil
	}
	if elem, ok := sides[1].(*expr.Column); !ok || elem.ID != each.ID {
		return nil
	}
	return kernel.In(sides[0], list)
}

func simplifyLogic(e *expr.Logic) expr.Expr {
	if i := slices.IndexFunc(e.Args, func(arg expr.Expr) bool { return isConst(arg, e.IsOr) }); i >= 0 {
		return e.Args[i]
	}
	if !e.IsOr {
		return e
	}
	// (a AND b) OR (a AND c) is a AND (b OR c), in which a may be a join's key.
	has := func(list []expr.Expr, e expr.Expr) bool {
		return slices.ContainsFunc(list, func(other expr.Expr) bool { return expr.Equal(other, e) })
	}
	common, _ := split(expr.Conjuncts(e.Args[0]), func(conjunct expr.Expr) bool {
		return !slices.ContainsFunc(e.Args[1:], func(arg expr.Expr) bool { return !has(expr.Conjuncts(arg), conjunct) }) &&
			!expr.CanFail(conjunct) && isMovable(conjunct)
	})
	if common == nil {
		return e
	}
	rests := make([]expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		_, rest := split(expr.Conjuncts(arg), func(conjunct expr.Expr) bool { return has(common, conjunct) })
		if rests[i] = expr.And(rest...); rest == nil {
			return expr.And(common...)
		}
	}
	return expr.And(append(common, expr.Or(rests...))...)
}

func simplifyCase(e *expr.Case) expr.Expr {
	var args []expr.Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		if isConst(e.Args[i], true) {
			otherwise = e.Args[i+1]
			break
		}
		if !expr.Is[*expr.Const](e.Args[i]) {
			args = append(args, e.Args[i:i+2]...)
		}
	}
	switch len(args) {
	case 0:
		return otherwise
	case len(e.Args) - 1:
		return e
	}
	return &expr.Case{Args: append(args, otherwise)}
}
