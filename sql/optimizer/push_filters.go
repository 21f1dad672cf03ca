package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
)

// pushFilters returns the rows of a node that meet the conditions, with every condition as low as it can go.
func pushFilters(node plan.Node, conditions []expr.Expr) plan.Node {
	if slices.ContainsFunc(conditions, func(e expr.Expr) bool { return isConst(e, false) || isConst(e, nil) }) {
		return &plan.Values{Out: node.Columns()}
	}
	movable, fixed := split(conditions, func(e expr.Expr) bool { return !expr.IsVolatile(e) })
	// below sends down the conditions that use only some columns, and keeps the rest.
	below := func(columns []*expr.Column) plan.Node {
		blocked := columnsOf(node)
		for _, c := range columns {
			delete(blocked, c.ID)
		}
		kept, sent := split(movable, func(e expr.Expr) bool { return columns == nil || blocked.Touches(e) })
		return plan.Where(plan.MapInputs(node, func(input plan.Node) plan.Node { return pushFilters(input, sent) }),
			append(kept, fixed...)...)
	}
	switch n := node.(type) {
	case *plan.Filter:
		return pushFilters(n.Input, append(expr.Conjuncts(n.Condition), conditions...))
	case *plan.Scan:
		scan := *n
		scan.Filter = conditionOf(append(expr.Conjuncts(n.Filter), conditions...))
		return &scan
	case *plan.Project:
		return plan.Where(pushThroughProject(n, movable), fixed...)
	case *plan.Join:
		return plan.Where(pushThroughJoin(*n, movable), fixed...)
	case *plan.DependentJoin:
		return plan.Where(pushThroughDependentJoin(*n, movable), fixed...)
	case *barrier.Node:
		return plan.Where(pushThroughBarrier(*n, movable), fixed...)
	case *plan.Union:
		return plan.Where(pushThroughUnion(n, movable), fixed...)
	case *plan.With:
		body := pushFilters(n.Body, conditions)
		return &plan.With{CTE: n.CTE, Definition: pushFilters(n.Definition, wantedByReaders(n, body)), Body: body}
	case *plan.Sort, *plan.Generate:
		return below(n.Inputs()[0].Columns())
	case *plan.Lock:
		if n.OnDemand {
			return below(n.Columns())
		}
	case *plan.Aggregate:
		if n.Sets == nil {
			return below(exactKeys(n.Keys))
		}
	case *plan.Window:
		return below(exactKeys(n.Partition))
	case *plan.Unique:
		return below(exactKeys(n.Keys))
	}
	return below(nil)
}

// exactKeys leaves out the keys whose equal values can be told apart, as 1.0 and 1.00 can. A filter on one might split a group.
func exactKeys(keys []*expr.Column) []*expr.Column {
	exact, _ := split(keys, func(c *expr.Column) bool { return kernel.EqualMeansSame(c.T) })
	return exact
}

func substituted(conditions []expr.Expr, by map[expr.ColumnID]expr.Expr) (list []expr.Expr) {
	for _, e := range conditions {
		list = append(list, expr.Conjuncts(expr.Rewrite(expr.Substitute(e, by), compareConstants))...)
	}
	return list
}

// compareConstants decides a test of a branch's own label, as in 'web' = 'store'.
func compareConstants(e expr.Expr) expr.Expr {
	if _, left, right, ok := kernel.AsComparison(e); ok && expr.Is[*expr.Const](left) && expr.Is[*expr.Const](right) {
		value, _ := (&expr.Interpreter{}).Eval(e)
		return &expr.Const{T: e.Type(), Value: value}
	}
	return e
}

// pushThroughProject puts the expressions in the place of their columns. Through a stack of projections, a condition
// could so grow exponentially, or be copied at each step with all the steps above. Both its growth and depth are limited.
func pushThroughProject(n *plan.Project, conditions []expr.Expr) plan.Node {
	const mostCopiedNodes, deepest = 256, 24
	by := bindings(n.Out, n.Exprs)
	kept, sent := split(conditions, func(e expr.Expr) bool {
		growth := 0
		expr.EachColumn(e, func(c *expr.Column) {
			switch value := by[c.ID]; {
			case value == nil || growth >= mostCopiedNodes:
			case !isMovable(value):
				growth = mostCopiedNodes
			default:
				growth += sizeOf(value) - 1
			}
		})
		return growth >= mostCopiedNodes || growth > 0 && depthOf(e) > deepest
	})
	input := pushFilters(n.Input, substituted(sent, by))
	return plan.Where(&plan.Project{Input: input, Out: n.Out, Exprs: n.Exprs}, kept...)
}

func sizeOf(e expr.Expr) int {
	nodes := 1
	for _, child := range e.Children() {
		nodes += sizeOf(child)
	}
	return nodes
}

func depthOf(e expr.Expr) (depth int) {
	for _, child := range e.Children() {
		depth = max(depth, depthOf(child))
	}
	return depth + 1
}

func pushThroughUnion(n *plan.Union, conditions []expr.Expr) plan.Node {
	sent, kept := split(conditions, isMovable)
	return plan.Where(plan.MapInputs(n, func(branch plan.Node) plan.Node {
		return plan.Select(pushFilters(branch, substituted(sent, bindings(n.Out, plan.AsExprs(branch.Columns())))),
			branch.Columns())
	}), kept...)
}

func pushThroughDependentJoin(n plan.DependentJoin, conditions []expr.Expr) plan.Node {
	added := plan.SetOf(n.Columns()[len(n.Left.Columns()):]...)
	kept, sent := split(conditions, added.Touches)
	n.Left, n.Right = pushFilters(n.Left, sent), pushFilters(n.Right, nil)
	return plan.Where(&n, kept...)
}

func pushThroughJoin(n plan.Join, above []expr.Expr) plan.Node {
	n = *strengthened(&n, above).(*plan.Join)
	left, right := columnsOf(n.Left), columnsOf(n.Right)
	right.Add(n.Mark)
	own := expr.Conjuncts(n.Condition)
	if n.Kind == plan.InnerJoin {
		own, above = append(own, above...), nil
		n.Left, n.Right = strengthened(n.Left, own), strengthened(n.Right, own)
	}
	only := func(other plan.ColumnSet) func(expr.Expr) bool {
		return func(e expr.Expr) bool { return !other.Touches(e) && !expr.IsVolatile(e) }
	}
	var toLeft, toRight []expr.Expr
	switch n.Kind {
	case plan.InnerJoin, plan.SemiJoin:
		toLeft, own = split(own, only(right))
		toLeft = append(toLeft, implied(own, left)...)
		fallthrough
	case plan.LeftJoin, plan.AntiJoin, plan.MarkJoin:
		toRight, own = split(own, only(left))
		sent, kept := split(above, only(right))
		toLeft, above = append(toLeft, sent...), kept
		toRight = append(toRight, implied(own, right)...)
	}
	n.Condition = conditionOf(own)
	keys, _ := n.Keys()
	forLeft, forRight := acrossKeys(keys, toRight, true), acrossKeys(keys, toLeft, false)
	if n.Kind == plan.InnerJoin || n.Kind == plan.SemiJoin {
		toLeft = append(toLeft, forLeft...)
	}
	n.Left, n.Right = pushFilters(n.Left, toLeft), pushFilters(n.Right, append(toRight, forRight...))
	return plan.Where(&n, above...)
}

// strengthened turns outer joins into inner ones where the conditions reject the rows that they would pad.
func strengthened(node plan.Node, conditions []expr.Expr) plan.Node {
	join, ok := node.(*plan.Join)
	if !ok || join.Kind != plan.LeftJoin && join.Kind != plan.FullJoin {
		return node
	}
	rejects := func(side plan.Node) bool {
		nulls := columnsOf(side)
		return slices.ContainsFunc(conditions, func(e expr.Expr) bool { return rejectsNulls(e, nulls) })
	}
	n := *join
	switch left, right := n.Kind == plan.LeftJoin || rejects(n.Left), rejects(n.Right); {
	case left && right:
		n.Kind = plan.InnerJoin
	case left:
		n.Kind = plan.LeftJoin
	case right:
		n.Kind, n.Left, n.Right = plan.LeftJoin, n.Right, n.Left
	}
	return &n
}

// rejectsNulls reports that a condition cannot be TRUE when all the columns are NULL.
func rejectsNulls(e expr.Expr, nulls plan.ColumnSet) bool {
	if logic, ok := e.(*expr.Logic); ok {
		rejecting, others := split(logic.Args, func(arg expr.Expr) bool { return rejectsNulls(arg, nulls) })
		return others == nil || !logic.IsOr && rejecting != nil
	}
	if args, ok := expr.AsOp(e, expr.OpNot); ok {
		if tested, ok := expr.AsOp(args[0], expr.OpIsNull); ok {
			e = tested[0]
		}
	}
	return isNullWith(e, nulls)
}

func isNullWith(e expr.Expr, nulls plan.ColumnSet) bool {
	switch e := e.(type) {
	case *expr.Column:
		return nulls.Has(e)
	case *expr.Call:
		return e.Fn.Strict && slices.ContainsFunc(e.Args, func(arg expr.Expr) bool { return isNullWith(arg, nulls) })
	}
	return false
}

// implied returns what the ORs among the conditions require of one side alone.
func implied(conditions []expr.Expr, side plan.ColumnSet) (list []expr.Expr) {
	for _, condition := range conditions {
		var arms []expr.Expr
		disjuncts := expr.Disjuncts(condition)
		for _, disjunct := range disjuncts {
			own, _ := split(expr.Conjuncts(disjunct), func(e expr.Expr) bool {
				return side.Covers(e) && !expr.CanFail(e) && isMovable(e)
			})
			if own = append(own, impliedByNested(disjunct, side)...); own != nil {
				arms = append(arms, expr.And(own...))
			}
		}
		if len(disjuncts) > 1 && len(arms) == len(disjuncts) && !side.Covers(condition) {
			list = append(list, expr.Or(arms...))
		}
	}
	return list
}

func impliedByNested(disjunct expr.Expr, side plan.ColumnSet) []expr.Expr {
	if conjuncts := expr.Conjuncts(disjunct); len(conjuncts) > 1 {
		return implied(conjuncts, side)
	}
	return nil
}

// acrossKeys restates comparisons of one side's key with a constant for the other side's.
func acrossKeys(keys []plan.KeyPair, conditions []expr.Expr, fromRight bool) (list []expr.Expr) {
	for _, key := range keys {
		from, to := key.Left, key.Right
		if fromRight {
			from, to = to, from
		}
		for _, condition := range conditions {
			if op, column, value, ok := kernel.AsColumnComparison(condition); ok && expr.Equal(column, from) &&
				expr.Is[*expr.Column](to) {
				list = append(list, kernel.Compare(op, to, value))
			}
		}
	}
	return list
}
