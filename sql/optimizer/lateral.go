package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// liftLateral moves what uses the left row out of a lateral join's right side, until it is an ordinary join or none.
// What is left becomes a dependent join.
func liftLateral(n plan.Node) (plan.Node, bool) {
	join, ok := n.(*plan.Join)
	if !ok {
		return n, false
	}
	if join.Kind == plan.InnerJoin && isOneRow(join.Right) {
		return plan.Where(join.Left, join.Condition), true
	}
	if !join.Lateral {
		return n, false
	}
	left := columnsOf(join.Left)
	if lifted := liftOverJoin(join, left); lifted != nil {
		return plan.Where(lifted, join.Condition), true
	}
	if right, conditions, ok := pullCorrelation(join.Right, left); ok {
		return &plan.Join{
			Kind: join.Kind, Left: join.Left, Right: right,
			Condition: conditionOf(append(conditions, expr.Conjuncts(join.Condition)...)),
		}, true
	}
	if dependent := lateralAsDependentJoin(join); dependent != nil {
		return dependent, true
	}
	return n, false
}

// liftOverJoin moves the right side's top node above an inner join, if it works a row at a time. Otherwise it returns nil.
func liftOverJoin(join *plan.Join, left plan.ColumnSet) plan.Node {
	joined := func(right plan.Node) plan.Node {
		return &plan.Join{Left: join.Left, Right: right, Lateral: slices.ContainsFunc(plan.Free(right), left.Has)}
	}
	if join.Kind != plan.InnerJoin {
		return nil
	}
	switch right := join.Right.(type) {
	case *plan.Project:
		return withInputs(right, joined(right.Input), join.Left.Columns())
	case *plan.Filter, *plan.Generate:
		return plan.MapInputs(right, joined)
	}
	return nil
}
