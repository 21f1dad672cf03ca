package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/kernel"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// numbered is a plan for many outer rows. The rows of one number are in the order that a run alone gives, but may lie apart.
type numbered struct {
	plan.Node
	number *expr.Column
}

func newTogether(root plan.Node, params []*expr.Column, stopsEarly bool) *together {
	t := &together{outer: plan.SetOf(params...), fetchers: map[expr.ColumnID]*expr.Function{}}
	for i, param := range params {
		t.fetchers[param.ID] = &expr.Function{Name: "OUTER", Result: param.T, Scalar: func(*expr.Call, expr.Env) expr.Kernel {
			var rows []int32
			return func(args []*vector.Vector, out *vector.Vector) {
				rows = narrow(rows, args[0].Ints())
				out.Gather(t.values[i], rows)
			}
		}}
	}
	if t.canNumber(root) && t.wastesLittle(root, stopsEarly) {
		t.plan = t.number(root)
	}
	return t
}

func (t *together) usesOuter(node plan.Node) bool {
	return slices.ContainsFunc(plan.Free(node), t.outer.Has)
}

// bind makes e read the outer row of that number.
func (t *together) bind(e expr.Expr, number *expr.Column) expr.Expr {
	calls := map[expr.ColumnID]expr.Expr{}
	for id, fetcher := range t.fetchers {
		calls[id] = expr.NewCall(fetcher, number)
	}
	return expr.Substitute(e, calls)
}

func (t *together) canNumber(node plan.Node) bool {
	if !t.usesOuter(node) {
		return true
	}
	can := false
	switch n := node.(type) {
	case *plan.Scan, *plan.Filter, *plan.Project, *plan.Generate, *plan.Sort, *plan.Unique, *plan.Union:
		can = true
	case *plan.Values:
		can = len(n.Rows) <= mostRowsEach
	case *plan.Lookup:
		can = !t.usesOuter(n.Input)
	case *plan.Aggregate:
		can = n.Sets == nil
	case *plan.Window, *plan.Limit: // whose offsets and counts hold for all rows
		can = !slices.ContainsFunc(plan.Exprs(n), t.outer.Touches)
	case *plan.Join:
		if can = n.Kind != plan.FullJoin; n.Lateral {
			return t.canNumber(n.Left)
		}
	}
	return can && !slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return !t.canNumber(input) })
}

// wastesLittle reports that the work which a run alone may stop short of is work that bounded sees, and has no effects.
func (t *together) wastesLittle(node plan.Node, stopsEarly bool) bool {
	seen := true
	switch n := node.(type) {
	case *plan.Lookup:
		return !stopsEarly || !slices.ContainsFunc(n.Values, expr.HasSubquery)
	case *plan.Sort, *plan.Aggregate, *plan.Window: // which read all their input anyway
		stopsEarly = false
	case *plan.Scan, *plan.Values, *plan.Project, *plan.Generate:
	case *plan.Filter, *plan.Unique, *plan.Limit: // the rows that they drop are counted only in a numbered plan
		seen = t.usesOuter(n)
	case *plan.Join:
		seen = t.usesOuter(n) && !n.Lateral
	default:
		seen = false
	}
	if stopsEarly && (!seen || slices.ContainsFunc(plan.Exprs(node), expr.HasSubquery)) {
		return false
	}
	if _, limits := node.(*plan.Limit); limits && t.usesOuter(node) {
		stopsEarly = true
	}
	return !slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return !t.wastesLittle(input, stopsEarly) })
}

func (t *together) number(node plan.Node) numbered {
	if !t.usesOuter(node) {
		return t.forAll(node)
	}
	var result numbered
	switch n := node.(type) {
	case *plan.Scan:
		whole := *n
		whole.Filter = nil
		all := t.forAll(&whole)
		result = numbered{plan.Where(all.Node, t.bind(n.Filter, all.number)), all.number}
	case *plan.Values:
		var rows []plan.Node
		for _, row := range n.Rows {
			rows = append(rows, &plan.Project{Input: plan.OneRow(), Out: n.Out, Exprs: row})
		}
		result = t.numberUnion(rows, n.Out)
	case *plan.Union:
		result = t.numberUnion(n.Branches, n.Out)
	case *plan.Lookup:
		result = t.lookupEach(n)
	case *plan.Join:
		result = t.numberJoin(n)
	default:
		input := t.number(node.Inputs()[0])
		result = numbered{t.numberAbove(node, input), input.number}
	}
	return numbered{t.bounded(result.Node, node), result.number}
}

// forAll repeats, for each outer row, the rows of a plan that uses none.
func (t *together) forAll(node plan.Node) numbered {
	outer := t.outerRows()
	if row, ok := node.(*plan.Values); ok && len(row.Rows) == 1 && len(row.Out) == 0 {
		return outer
	}
	pairs := &plan.Join{Left: outer.Node, Right: t.bounded(node, node)}
	return numbered{t.bounded(pairs, pairs), outer.number}
}

// numberAbove rewrites a node that has one input.
func (t *together) numberAbove(node plan.Node, input numbered) plan.Node {
	number, byNumber := []*expr.Column{input.number}, []plan.SortKey{{Column: input.number}}
	node = node.Map(func(plan.Node) plan.Node { return input.Node }, func(e expr.Expr) expr.Expr { return t.bind(e, input.number) })
	switch n := node.(type) { // which is a copy by now
	case *plan.Project:
		n.Out, n.Exprs = slices.Concat(n.Out, number), append(n.Exprs, input.number)
	case *plan.Sort:
		n.Keys, n.Top = slices.Concat(byNumber, n.Keys), 0
	case *plan.Window:
		n.Partition = slices.Concat(number, n.Partition)
	case *plan.Unique:
		n.Input, n.Keys = &plan.Sort{Input: n.Input, Keys: byNumber}, slices.Concat(number, n.Keys)
	case *plan.Limit:
		return t.limitEach(n, input)
	case *plan.Aggregate:
		if n.Keys = slices.Concat(number, n.Keys); len(n.Keys) == 1 {
			return t.orElse(numbered{n, input.number}, &plan.Aggregate{Input: &plan.Values{Out: input.Columns()}, Calls: n.Calls})
		}
	}
	return node
}

func (t *together) numberUnion(branches []plan.Node, out []*expr.Column) numbered {
	number := expr.NewColumn(types.Int4, "")
	union := &plan.Union{Out: append(slices.Clip(out), number)}
	for _, branch := range branches {
		rows := t.number(branch)
		union.Branches = append(union.Branches, plan.Select(rows.Node, append(slices.Clip(branch.Columns()), rows.number)))
	}
	return numbered{union, number}
}

func (t *together) numberJoin(n *plan.Join) numbered {
	join, left := *n, t.number(n.Left)
	if n.Lateral { // the right side stays as it is, and finds the outer row's columns among the left's
		columns := slices.Concat(left.Columns(), t.outer.Keep(plan.Free(n)))
		join.Left = plan.MapExprs(plan.Select(left.Node, columns), func(e expr.Expr) expr.Expr { return t.bind(e, left.number) })
		return numbered{&join, left.number}
	}
	var conditions []expr.Expr
	if n.Condition != nil {
		conditions = append(conditions, t.bind(n.Condition, left.number))
	}
	if join.Left, join.Right = left.Node, t.bounded(n.Right, n.Right); t.usesOuter(n.Right) {
		right := t.number(n.Right)
		join.Right, conditions = right.Node, append(conditions, kernel.Compare(expr.OpEqual, left.number, right.number))
	}
	if conditions != nil {
		join.Condition = expr.And(conditions...)
	}
	return numbered{&join, left.number}
}
