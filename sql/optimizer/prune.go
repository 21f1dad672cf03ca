package optimizer

import (
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// keptOf returns the items whose columns are needed.
func keptOf[T any](items []T, columns []*expr.Column, needed plan.ColumnSet) (kept []T) {
	for i, c := range columns {
		if needed.Has(c) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// prune stops a plan from reading or computing columns that are not needed. It may still pass some on.
func (o *Optimizer) prune(node plan.Node, needed plan.ColumnSet) plan.Node {
	needed = maps.Clone(needed)
	switch n := node.(type) {
	case *plan.With:
		o.cteUses[n.CTE] = plan.ColumnSet{}
		if plan.Writes(n.Definition) { // RETURNING is computed even if it is not read
			o.cteUses[n.CTE].Add(n.Definition.Columns()...)
		}
		body := o.prune(n.Body, needed)
		return &plan.With{
			CTE: n.CTE, Body: body, Definition: o.pruneTo(n.Definition, o.cteUses[n.CTE].Keep(n.Definition.Columns())),
		}
	case *plan.Union:
		union := plan.MapInputs(n, func(branch plan.Node) plan.Node {
			return o.pruneTo(branch, keptOf(branch.Columns(), n.Out, needed))
		}).(*plan.Union)
		union.Out = needed.Keep(n.Out)
		return union
	case *plan.DependentJoin:
		if n.Out != nil && !needed.Has(n.Out) {
			return o.prune(n.Left, needed)
		}
	case *plan.Recursive:
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return o.pruneTo(input, input.Columns()) })
	}
	node = o.withoutUnneeded(node, needed)
	needed.AddUsed(plan.Exprs(node)...)
	needed.Add(plan.NamedColumns(node)...)
	if join, ok := node.(*plan.Join); ok && join.Lateral {
		needed.Add(plan.Free(join.Right)...)
	}
	node = mapSubplans(node, func(root plan.Node) plan.Node { return o.pruneTo(root, root.Columns()) })
	return plan.MapInputs(node, func(input plan.Node) plan.Node { return o.prune(input, needed) })
}

func (o *Optimizer) pruneTo(n plan.Node, columns []*expr.Column) plan.Node {
	return plan.Select(o.prune(n, plan.SetOf(columns...)), columns)
}

func (o *Optimizer) withoutUnneeded(node plan.Node, needed plan.ColumnSet) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		scan := *n
		needed.AddUsed(n.Filter)
		scan.Out, scan.Fields = needed.Keep(n.Out), keptOf(n.Fields, n.Out, needed)
		return &scan
	case *plan.CTEScan:
		scan := &plan.CTEScan{CTE: n.CTE, Out: needed.Keep(n.Out), From: keptOf(n.From, n.Out, needed)}
		if uses := o.cteUses[n.CTE]; uses != nil {
			uses.Add(scan.From...)
		}
		return scan
	case *plan.Project:
		for i, e := range n.Exprs {
			if expr.IsVolatile(e) {
				needed.Add(n.Out[i])
			}
		}
		return &plan.Project{Input: n.Input, Out: needed.Keep(n.Out), Exprs: keptOf(n.Exprs, n.Out, needed)}
	case *plan.Aggregate:
		aggregate := *n
		aggregate.Calls, _ = split(n.Calls, func(call plan.AggregateCall) bool { return needed.Has(call.Out) })
		return &aggregate
	case *plan.Write:
		write := *n
		write.Out = needed.Keep(n.Out)
		return &write
	case *plan.Window:
		window := *n
		window.Calls = slices.DeleteFunc(slices.Clone(n.Calls), func(call plan.WindowCall) bool {
			return !needed.Has(call.Out)
		})
		return &window
	}
	return node
}
