// Package optimizer rewrites a plan into one that gives the same rows sooner.
//
// This package is not API: it may change in any release.
package optimizer

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Optimizer optimizes the plans of one statement.
type Optimizer struct {
	env expr.Env
	*Estimator
	// FoldStable, if set, gives the value of an expression that is constant only within one statement, or leaves it.
	// It is for a plan that later statements are to run too.
	FoldStable func(expr.Expr) (_ types.Value, ok bool)
	// cteUses gathers the columns that the readers of each CTE need.
	cteUses map[*plan.CTE]plan.ColumnSet
	// unnumbered has the CTEs that use an outer row, while the subqueries around them may still be decorrelated.
	unnumbered cteSet
	// Err is set if a table's parts could not be opened. The plan must then not be run.
	Err error
}

// New returns an optimizer. Sample estimates the fraction of a table's rows that pass a scan's filter.
func New(env expr.Env, sample func(*plan.Scan) float64) *Optimizer {
	return &Optimizer{env: env, Estimator: newEstimator(sample), cteUses: map[*plan.CTE]plan.ColumnSet{}}
}

// Optimize returns a plan with the same columns and rows. Packs' rules are applied with the first of its own.
func (o *Optimizer) Optimize(root plan.Node, injected []extensions.Rule) (result plan.Node) {
	defer giveUp(&result, root)
	columns := root.Columns()
	simplifying := []rule{o.stopIfCancelled, o.simplifyExprs, liftLateral, liftProject, mergeProjects, o.unnestSubqueries}
	validated := validator(root)
	root = validated("simplify", o.simplifyPlan(stabilize(root), append(simplifying, injected...)))
	root = validated("push filters", eachPlan(root, func(n plan.Node) plan.Node { return pushFilters(n, nil) }))
	root = validated("lift harmless barriers", liftHarmlessBarriers(root))
	root = validated("prune", o.prune(root, plan.SetOf(columns...)))
	root = validated("prune subfields", pruneSubfields(root))
	root = validated("request scans", o.RequestScans(root))
	root = validated("tidy", rewrite(root, o.stopIfCancelled, dropProject, mergeProjects, topN, topOfGroups))
	root = validated("lighten aggregates", rewrite(root, dropDeterminedKeys, shareSums))
	root = validated("order joins", eachPlan(root, o.orderJoins))
	root = validated("lift barriers", liftBarriers(root, func(*barrier.Node) bool { return true }))
	root = validated("size runs", o.sizeRuns(root, false))
	return plan.Select(root, columns)
}

// Resolve does what a plan needs in order to run, and applies packs' resolution rules.
func Resolve(root plan.Node, injected []extensions.Rule) plan.Node {
	resolved := rewrite(root, append([]rule{inlineCTE}, injected...)...)
	return validator(root)("resolve", resolved)
}

type rule = extensions.Rule

// rewrite applies the rules from the leaves up, in subqueries too. What a rule builds is offered to the rules again.
func rewrite(root plan.Node, rules ...rule) plan.Node {
	done := map[plan.Node]bool{}
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		if done[n] {
			return n
		}
		n = mapSubplans(plan.MapInputs(n, visit), visit)
		for _, apply := range rules {
			if next, changed := apply(n); changed {
				return visit(next)
			}
		}
		done[n] = true
		return n
	}
	return visit(root)
}

// mapSubplans applies f to the plan of each subquery in n's own expressions.
func mapSubplans(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	return plan.MapExprs(n, func(e expr.Expr) expr.Expr {
		return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
			subquery, ok := e.(*expr.Subquery)
			if !ok {
				return e
			}
			root := rootOf(subquery)
			mapped := f(root)
			if mapped == root {
				return e
			}
			changed := *subquery
			changed.Relation = &plan.Subplan{Root: plan.Select(mapped, root.Columns())}
			return &changed
		})
	})
}

func rootOf(subquery *expr.Subquery) plan.Node { return subquery.Relation.(*plan.Subplan).Root }

// eachPlan applies a pass to the plan and to that of every subquery in it.
func eachPlan(root plan.Node, pass func(plan.Node) plan.Node) plan.Node {
	var inside func(plan.Node) plan.Node
	inside = func(n plan.Node) plan.Node {
		return mapSubplans(plan.MapInputs(n, inside), func(subplan plan.Node) plan.Node { return eachPlan(subplan, pass) })
	}
	return pass(inside(root))
}

// split divides a list by a test.
func split[T any](list []T, test func(T) bool) (passed, failed []T) {
	for _, item := range list {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}

func columnsOf(n plan.Node) plan.ColumnSet { return plan.SetOf(n.Columns()...) }

func bindings(columns []*expr.Column, values []expr.Expr) map[expr.ColumnID]expr.Expr {
	by := make(map[expr.ColumnID]expr.Expr, len(columns))
	for i, c := range columns {
		by[c.ID] = values[i]
	}
	return by
}

// isMovable reports that e may be evaluated elsewhere, or more than once.
func isMovable(e expr.Expr) bool { return !expr.IsVolatile(e) && !expr.HasSubquery(e) }

func conditionOf(conjuncts []expr.Expr) expr.Expr {
	if len(conjuncts) == 0 {
		return nil
	}
	return expr.And(conjuncts...)
}
