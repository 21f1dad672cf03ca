package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// stabilize makes stable the calls that only their own statement's effects could change, if it has none.
// A policy such as tenant = current_setting('app.tenant') then compares with a constant, and prunes.
func stabilize(root plan.Node) plan.Node {
	if !plan.Any(root, calls(seesEffects)) || plan.Any(root, calls(hasEffects)) || plan.Any(root, firesTriggers) {
		return root
	}
	asStable := func(e expr.Expr) expr.Expr {
		call, ok := e.(*expr.Call)
		if !ok || !seesEffects(call.Fn) {
			return e
		}
		fn, stable := *call.Fn, *call
		fn.Volatility, fn.SeesEffects = expr.Stable, false
		stable.Fn = &fn
		return &stable
	}
	return rewrite(root, func(n plan.Node) (plan.Node, bool) {
		if !calls(seesEffects)(n) {
			return n, false
		}
		return plan.MapExprs(n, func(e expr.Expr) expr.Expr { return expr.Rewrite(e, asStable) }), true
	})
}

func seesEffects(f *expr.Function) bool { return f.SeesEffects }

func hasEffects(f *expr.Function) bool { return f.HasEffects }

// calls returns a test of whether a node's own expressions call such a function.
func calls(test func(*expr.Function) bool) func(plan.Node) bool {
	isCall := func(e expr.Expr) bool {
		call, ok := e.(*expr.Call)
		return ok && test(call.Fn)
	}
	return func(n plan.Node) bool {
		return slices.ContainsFunc(plan.Exprs(n), func(e expr.Expr) bool { return expr.Any(e, isCall) })
	}
}

func firesTriggers(n plan.Node) bool {
	write, ok := n.(*plan.Write)
	if !ok {
		return false
	}
	target, ok := write.Target.(*catalog.WriteTarget)
	return !ok || len(target.Firings) > 0
}
