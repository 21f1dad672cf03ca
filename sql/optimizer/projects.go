package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// mergeProjects folds a projection into the one above it. A computed column that
// is used twice blocks it, as does a volatile one: each is to be computed once, for every row.
func mergeProjects(n plan.Node) (plan.Node, bool) {
	outer, ok := n.(*plan.Project)
	if !ok {
		return n, false
	}
	inner, ok := outer.Input.(*plan.Project)
	if !ok {
		return n, false
	}
	uses := map[expr.ColumnID]int{}
	for _, e := range outer.Exprs {
		expr.EachColumn(e, func(c *expr.Column) { uses[c.ID]++ })
	}
	for i, e := range inner.Exprs {
		if len(e.Children()) > 0 && uses[inner.Out[i].ID] > 1 || !isMovable(e) {
			return n, false
		}
	}
	by := bindings(inner.Out, inner.Exprs)
	merged := plan.MapExprs(outer, func(e expr.Expr) expr.Expr { return expr.Substitute(e, by) }).(*plan.Project)
	merged.Input = inner.Input
	return merged, true
}

// dropProject removes, from under a join, a projection that only leaves columns out. It would hide the joins below it.
func dropProject(n plan.Node) (plan.Node, bool) {
	changed := false
	if _, ok := n.(*plan.Join); ok {
		n = plan.MapInputs(n, func(input plan.Node) plan.Node {
			if project, ok := input.(*plan.Project); ok &&
				slices.EqualFunc(project.Exprs, plan.AsExprs(project.Out), expr.Equal) {
				changed = true
				return project.Input
			}
			return input
		})
	}
	return n, changed
}

// withInputs returns the projection over another input, with more columns passed through.
func withInputs(project *plan.Project, input plan.Node, more []*expr.Column) *plan.Project {
	has := plan.SetOf(project.Out...)
	_, more = split(more, has.Has)
	return &plan.Project{
		Input: input, Out: slices.Concat(project.Out, more), Exprs: slices.Concat(project.Exprs, plan.AsExprs(more)),
	}
}

func isPlainInnerJoin(n plan.Node) bool {
	join, ok := n.(*plan.Join)
	return ok && join.Kind == plan.InnerJoin && !join.Lateral
}

// liftProject moves a subquery's select list above an inner join,
// so that the subquery's joins are ordered with those outside it.
func liftProject(n plan.Node) (plan.Node, bool) {
	if !isPlainInnerJoin(n) {
		return n, false
	}
	join := *n.(*plan.Join)
	for _, side := range [][2]*plan.Node{{&join.Left, &join.Right}, {&join.Right, &join.Left}} {
		project, ok := (*side[0]).(*plan.Project)
		if !ok || slices.ContainsFunc(project.Exprs, func(e expr.Expr) bool { return !isMovable(e) }) {
			continue
		}
		below := project.Input
		if filter, ok := below.(*plan.Filter); ok {
			below = filter.Input
		}
		if isPlainInnerJoin(below) {
			*side[0], join.Condition = project.Input, expr.Substitute(join.Condition, bindings(project.Out, project.Exprs))
			return withInputs(project, &join, (*side[1]).Columns()), true
		}
	}
	return n, false
}

// asGroupingOfProject returns an aggregate with one set of keys and the projection below it. Otherwise that is nil.
func asGroupingOfProject(node plan.Node) (n *plan.Aggregate, project *plan.Project) {
	if n, _ = node.(*plan.Aggregate); n != nil && n.Sets == nil {
		project, _ = n.Input.(*plan.Project)
	}
	return n, project
}
