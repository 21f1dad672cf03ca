package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Instantiate makes a generic plan, which has no subqueries, one for this execution: it puts in
// the values of the parameters, where $n is the column -n, and folds what then uses no row.
func Instantiate(env expr.Env, root plan.Node, params []*types.Type, values []types.Value) plan.Node {
	o := &Optimizer{env: env}
	simplify := func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok && c.ID < 0 {
			return &expr.Const{T: params[-c.ID-1], Value: values[-c.ID-1]}
		}
		return o.simplify(e)
	}
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		n, _ = topN(n.Map(visit, func(e expr.Expr) expr.Expr { return expr.Rewrite(e, simplify) }))
		return constantRow(n)
	}
	return visit(root)
}

// constantRow lists a SELECT without FROM that has been folded, which then needs no program.
func constantRow(n plan.Node) plan.Node {
	project, ok := n.(*plan.Project)
	if !ok || slices.ContainsFunc(project.Exprs, func(e expr.Expr) bool { return !expr.Is[*expr.Const](e) }) {
		return n
	}
	if from, ok := project.Input.(*plan.Values); ok && len(from.Rows) == 1 && len(from.Out) == 0 {
		return &plan.Values{Out: project.Out, Rows: [][]expr.Expr{project.Exprs}}
	}
	return n
}
