package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// indexRepeatedRuns serves plans that run for many outer rows: what they compute without the outer row is kept, and indexed.
func (o *Optimizer) indexRepeatedRuns(n plan.Node) (plan.Node, bool) {
	const fewestRuns = 64
	changed := false
	index := func(root plan.Node) plan.Node {
		if plan.Free(root) == nil {
			return root
		}
		return withLookups(root, &changed)
	}
	isRepeated := func(outer plan.Node) bool { return o.Rows(outer) >= fewestRuns }
	if join, ok := n.(*plan.Join); ok && join.Lateral && isRepeated(join.Left) {
		indexed := *join
		indexed.Right = index(join.Right)
		return &indexed, changed
	}
	if !slices.ContainsFunc(plan.Exprs(n), expr.HasSubquery) {
		return n, false
	}
	if scan, ok := n.(*plan.Scan); ok && tableRows(scan.Table) >= fewestRuns || slices.ContainsFunc(n.Inputs(), isRepeated) {
		n = mapSubplans(n, index)
	}
	return n, changed
}

func withLookups(node plan.Node, changed *bool) plan.Node {
	if _, done := node.(*plan.Lookup); done || plan.IsVolatile(node) {
		return node
	}
	free := plan.SetOf(plan.Free(node)...)
	input, conjuncts := node, []expr.Expr(nil)
	switch n := node.(type) {
	case *plan.Scan:
		scan := *n
		scan.Filter, input, conjuncts = nil, &scan, expr.Conjuncts(n.Filter)
	case *plan.Filter:
		input, conjuncts = n.Input, expr.Conjuncts(n.Condition)
	}
	if len(free) == 0 && plan.Any(node, isWorthKeeping) {
		*changed = true
		return &plan.Lookup{Input: node}
	}
	lookup, keyed := &plan.Lookup{}, plan.Extend(input)
	_, rest := split(conjuncts, func(e expr.Expr) bool {
		pair, ok := plan.AsKeyPair(e, columnsOf(input), free)
		if ok = ok && !pair.NullSafe && !expr.CanFail(pair.Left); ok {
			lookup.Keys, lookup.Values = append(lookup.Keys, keyed.Column(pair.Left)), append(lookup.Values, pair.Right)
		}
		return ok
	})
	if lookup.Keys == nil || plan.Free(input) != nil {
		return plan.MapInputs(node, func(input plan.Node) plan.Node { return withLookups(input, changed) })
	}
	early, late := split(rest, func(e expr.Expr) bool { return !free.Touches(e) && !expr.CanFail(e) })
	lookup.Input, *changed = pushFilters(keyed.Node(), early), true
	return plan.Where(lookup, late...)
}

// isWorthKeeping reports that a node reads all of its input before it gives a row, so that keeping its result can only save work.
func isWorthKeeping(n plan.Node) bool {
	switch n.(type) {
	case *plan.Aggregate, *plan.Sort, *plan.Window, *plan.Join:
		return true
	}
	return false
}
