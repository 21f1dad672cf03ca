package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// unnestSubqueries turns correlated subqueries into joins: into a plain one if the correlation is only in conditions
// that can be pulled out, and otherwise into a dependent join. Those that it leaves run for each outer row alone.
func (o *Optimizer) unnestSubqueries(node plan.Node) (plan.Node, bool) {
	if !slices.ContainsFunc(plan.Exprs(node), expr.HasSubquery) {
		return node, false
	}
	switch n := node.(type) {
	case *plan.Filter:
		return o.unnestFilter(n)
	case *plan.Project:
		h := o.newHoister(n.Input)
		project := plan.MapExprs(n, func(e expr.Expr) expr.Expr { return h.hoist(e, nil) }).(*plan.Project)
		project.Input = h.input
		return project, h.changed
	case *plan.Join:
		return o.unnestJoin(*n)
	}
	return node, false
}

// unnestFilter takes one conjunct at a time, so that the next subquery runs only for the rows that have passed it.
func (o *Optimizer) unnestFilter(n *plan.Filter) (plan.Node, bool) {
	conjuncts := expr.Conjuncts(n.Condition)
	others := func(i int) []expr.Expr { return slices.Concat(conjuncts[:i], conjuncts[i+1:]) }
	for i, conjunct := range conjuncts {
		if join := asSemiJoin(n.Input, conjunct); join != nil {
			return plan.Where(join, others(i)...), true
		}
	}
	for i, conjunct := range conjuncts {
		h := o.newHoister(n.Input)
		if hoisted := h.hoist(conjunct, nil); h.changed {
			return plan.Where(plan.Where(h.input, hoisted), others(i)...), true
		}
	}
	return n, false
}

// unnestJoin moves an inner join's subqueries into a filter above it, and an outer join's into the side that they use.
func (o *Optimizer) unnestJoin(n plan.Join) (plan.Node, bool) {
	if n.Lateral {
		return &n, false
	}
	if n.Kind == plan.InnerJoin {
		above, own := split(expr.Conjuncts(n.Condition), func(e expr.Expr) bool { return expr.Any(e, isCorrelatedSubquery) })
		n.Condition = conditionOf(own)
		return plan.Where(&n, above...), above != nil
	}
	for _, sides := range [][2]*plan.Node{{&n.Left, &n.Right}, {&n.Right, &n.Left}} {
		h := o.newHoister(*sides[0], (*sides[1]).Columns()...)
		if condition := h.hoist(n.Condition, nil); h.changed {
			*sides[0], n.Condition = h.input, condition
			return &n, true
		}
	}
	return &n, false
}

// bindConstants puts the arguments of a subquery that use no row, as those of an inlined function may, into its plan.
func bindConstants(e *expr.Subquery) expr.Expr {
	bound, by := *e, map[expr.ColumnID]expr.Expr{}
	bound.Params, bound.Args = nil, nil
	for i, arg := range e.Args {
		if expr.Is[*expr.Const](arg) || expr.Is[*expr.Param](arg) {
			by[e.Params[i].ID] = arg
		} else {
			bound.Params, bound.Args = append(bound.Params, e.Params[i]), append(bound.Args, arg)
		}
	}
	// One that is volatile must still run for each row, and the test of IN is hashed only as it is.
	if len(by) == 0 || e.Test != nil || e.Relation.IsVolatile() {
		return e
	}
	var substitute func(plan.Node) plan.Node
	substitute = func(n plan.Node) plan.Node {
		return n.Map(substitute, func(e expr.Expr) expr.Expr { return expr.Substitute(e, by) })
	}
	return bound.Redefined(&plan.Subplan{Root: substitute(rootOf(e))})
}

// opened returns a subquery's plan without the conditions that use the outer row, and those in terms of the input.
func opened(input plan.Node, subquery *expr.Subquery, root plan.Node) (plan.Node, []expr.Expr, bool) {
	available := columnsOf(input)
	if subquery.Relation.IsVolatile() ||
		slices.ContainsFunc(subquery.Args, func(arg expr.Expr) bool { return !available.Covers(arg) || !isMovable(arg) }) {
		return nil, nil, false
	}
	root, conditions, ok := pullCorrelation(root, plan.SetOf(subquery.Params...))
	conditions = append(conditions, expr.Conjuncts(subquery.Test)...)
	for i, condition := range conditions {
		conditions[i] = expr.Substitute(condition, bindings(subquery.Params, subquery.Args))
	}
	return root, conditions, ok
}

// matching joins on what a subquery asks of its rows.
// Without a key it returns nil, since a dependent join then tries fewer pairs.
func matching(kind plan.JoinKind, input plan.Node, subquery *expr.Subquery) *plan.Join {
	root, conditions, ok := opened(input, subquery, rootOf(subquery))
	if !ok {
		return nil
	}
	join := &plan.Join{Kind: kind, Left: input, Right: root, Condition: conditionOf(conditions)}
	if keys, _ := join.Keys(); keys == nil {
		return nil
	}
	return join
}

// asSemiJoin unnests a filter's EXISTS, NOT EXISTS or IN. NOT IN is not an anti join, since a NULL makes it fail.
func asSemiJoin(input plan.Node, conjunct expr.Expr) *plan.Join {
	kind := plan.SemiJoin
	if args, ok := expr.AsOp(conjunct, expr.OpNot); ok {
		kind, conjunct = plan.AntiJoin, args[0]
	}
	subquery, ok := conjunct.(*expr.Subquery)
	if !ok || subquery.Kind == expr.ScalarSubquery || subquery.Kind == expr.AnySubquery && kind == plan.AntiJoin {
		return nil
	}
	return matching(kind, input, subquery)
}

func mayFail(n plan.Node) bool {
	_, isSubquery := n.(*plan.DependentJoin)
	return isSubquery || slices.ContainsFunc(plan.Exprs(n), expr.CanFail) || slices.ContainsFunc(n.Inputs(), mayFail)
}

// asValueJoin returns a join that gives each row of the input the value of a
// subquery. That computes it for rows that may never ask, so nothing in it may fail.
func (o *Optimizer) asValueJoin(input plan.Node, subquery *expr.Subquery) (*plan.Join, expr.Expr) {
	switch subquery.Kind {
	case expr.ScalarSubquery:
		return o.asAggregateJoin(input, subquery)
	case expr.ExistsSubquery:
		if join := matching(plan.MarkJoin, input, subquery); join != nil && !mayFail(join.Right) &&
			!expr.CanFail(join.Condition) {
			join.Mark = expr.NewColumn(types.Bool, "exists")
			return join, join.Mark
		}
	}
	return nil, nil
}

// asAggregateJoin unnests (SELECT f(aggregates) ... WHERE key = outer) by grouping on the key.
func (o *Optimizer) asAggregateJoin(input plan.Node, subquery *expr.Subquery) (*plan.Join, expr.Expr) {
	root, value := rootOf(subquery), expr.Expr(subquery.Relation.Columns()[0])
	for project, ok := root.(*plan.Project); ok; project, ok = root.(*plan.Project) {
		root, value = project.Input, expr.Substitute(value, bindings(project.Out, project.Exprs))
	}
	aggregate, ok := root.(*plan.Aggregate)
	if !ok || len(aggregate.Keys) > 0 || aggregate.Sets != nil || expr.HasSubquery(value) {
		return nil, nil
	}
	rows, conditions, ok := opened(input, subquery, aggregate.Input)
	if !ok || conditions == nil || mayFail(rows) || slices.ContainsFunc(conditions, expr.CanFail) {
		return nil, nil
	}
	pairs, residual := (&plan.Join{Left: input, Right: rows, Condition: expr.And(conditions...)}).Keys()
	if residual != nil || slices.ContainsFunc(pairs, func(pair plan.KeyPair) bool { return pair.NullSafe }) {
		return nil, nil
	}
	keyed, grouped := plan.Extend(rows), &plan.Aggregate{Calls: aggregate.Calls}
	join := &plan.Join{Kind: plan.LeftJoin, Left: input, Right: grouped}
	for _, pair := range pairs {
		key := keyed.Column(pair.Right)
		grouped.Keys, join.Condition = append(grouped.Keys, key), expr.And(join.Condition,
			kernel.Compare(expr.OpEqual, pair.Left, key))
	}
	grouped.Input = keyed.Node()
	by := bindings(subquery.Params, subquery.Args)
	for _, call := range aggregate.Calls {
		if !call.Call.Fn.Infallible && call.Call.T.Kind != types.KindNumeric {
			return nil, nil
		}
		// A row without a group gets NULL from the join, where count would give 0.
		empty, err := o.ofNoRows(call)
		if err != nil {
			return nil, nil
		}
		if empty.Value != nil {
			by[call.Out.ID] = &expr.Case{Args: []expr.Expr{kernel.IsNull(grouped.Keys[0]), empty, call.Out}}
		}
	}
	return join, expr.Substitute(value, by)
}

func (o *Optimizer) ofNoRows(call plan.AggregateCall) (*expr.Const, error) {
	accumulator, result := call.Call.Fn.Aggregate(call.Call, nil, o.env), vector.New(call.Out.T, 1)
	accumulator.Grow(1)
	accumulator.Finish([]int32{0}, result)
	return &expr.Const{T: call.Out.T, Value: result.At(0).Value()}, result.Err(0)
}

// pullCorrelation takes out of a plan the conditions that use the outer columns,
// and passes up the columns that they need. It fails if anything else uses them.
func pullCorrelation(node plan.Node, outer plan.ColumnSet) (_ plan.Node, conditions []expr.Expr, ok bool) {
	if !slices.ContainsFunc(plan.Free(node), outer.Has) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *plan.Filter:
		input, conditions, ok := pullCorrelation(n.Input, outer)
		correlated, local := split(expr.Conjuncts(n.Condition), outer.Touches)
		return plan.Where(input, local...), append(conditions, correlated...), ok &&
			!slices.ContainsFunc(correlated, expr.IsVolatile)
	case *plan.Project:
		input, conditions, ok := pullCorrelation(n.Input, outer)
		if !ok || slices.ContainsFunc(n.Exprs, outer.Touches) {
			break
		}
		used := plan.ColumnSet{}
		used.AddUsed(conditions...)
		return withInputs(n, input, used.Keep(input.Columns())), conditions, true
	case *plan.Join:
		join, rightOK := *n, true
		correlated, local := split(expr.Conjuncts(n.Condition), outer.Touches)
		var fromRight []expr.Expr
		if n.Kind == plan.InnerJoin && !n.Lateral {
			join.Right, fromRight, rightOK = pullCorrelation(n.Right, outer)
		} else if n.Kind == plan.FullJoin || correlated != nil || slices.ContainsFunc(plan.Free(n.Right), outer.Has) {
			break
		}
		join.Left, conditions, ok = pullCorrelation(n.Left, outer)
		join.Condition = conditionOf(local)
		return &join, slices.Concat(conditions, fromRight, correlated), ok && rightOK
	case *plan.DependentJoin:
		join := *n
		join.Left, conditions, ok = pullCorrelation(n.Left, outer)
		return &join, conditions, ok
	}
	return node, nil, false
}
