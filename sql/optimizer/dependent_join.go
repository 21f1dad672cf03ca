package optimizer

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// startDependentJoin returns a join whose domain is the values that some outer columns have for the rows of an input.
// The caller completes it.
func startDependentJoin(left *plan.Extension, outer []*expr.Column, by map[expr.ColumnID]expr.Expr) *decorrelator {
	join := &plan.DependentJoin{Domain: &plan.CTE{Name: "domain"}, Number: newNumber()}
	for _, c := range outer {
		join.Params = append(join.Params, left.Column(expr.Substitute(c, by)))
	}
	return newDecorrelator(join, outer)
}

// finish returns nil if the right side could not be decorrelated.
func (d *decorrelator) finish(kind plan.DependentKind, left *plan.Extension, right numbered) *plan.DependentJoin {
	if d.failed {
		return nil
	}
	d.join.Kind, d.join.Left = kind, left.Node()
	d.join.Right, d.join.RightNumber = right.Node, right.number
	return d.join
}

// lateralAsDependentJoin returns nil if the right side must run for each row alone.
func lateralAsDependentJoin(n *plan.Join) *plan.DependentJoin {
	root := plan.Where(n.Right, n.Condition)
	if !canRunForAll(root, false) {
		return nil
	}
	kind := plan.DependentInner
	if n.Kind == plan.LeftJoin {
		kind = plan.DependentLeft
	}
	left := plan.Extend(n.Left)
	d := startDependentJoin(left, plan.Free(root), nil)
	return d.finish(kind, left, d.push(root))
}

// subqueryAsDependentJoin returns a join whose Out is the subquery's value,
// for the rows of an input where the guard is not FALSE.
// It returns nil if the subquery must run for each row alone.
func subqueryAsDependentJoin(input plan.Node, subquery *expr.Subquery, guard expr.Expr) *plan.DependentJoin {
	root, by := rootOf(subquery), bindings(subquery.Params, subquery.Args)
	if !canRunForAll(root, subquery.Kind == expr.ExistsSubquery) {
		return nil
	}
	left := plan.Extend(input)
	kind, value, sought := plan.DependentMark, (*expr.Column)(nil), (*expr.Column)(nil)
	switch pair, isEquality := plan.AsKeyPair(subquery.Test, plan.SetOf(subquery.Params...), columnsOf(root)); {
	case subquery.Kind == expr.ScalarSubquery:
		kind, value = plan.DependentSingle, root.Columns()[0]
	case subquery.Kind == expr.ExistsSubquery:
	case isEquality && !pair.NullSafe:
		keyed := plan.Extend(root)
		kind, value, sought = plan.DependentIn, keyed.Column(pair.Right), left.Column(expr.Substitute(pair.Left, by))
		root = keyed.Node()
	default:
		tested := plan.Extend(root)
		value = tested.Column(subquery.Test)
		root = plan.Where(tested.Node(), kernel.Not(kernel.IsTrue(kernel.Not(value))))
	}
	d := startDependentJoin(left, plan.Free(root), by)
	d.join.Value, d.join.Sought, d.join.Guard = value, sought, left.Column(guard)
	d.join.Out, d.join.Secret = expr.NewColumn(subquery.Type(), "subquery"), subquery.Secret
	if subquery.Kind == expr.ExistsSubquery {
		return d.finish(kind, left, d.exists(root))
	}
	return d.finish(kind, left, d.push(root))
}

// exists is push for a plan of which one row for each number is enough.
// Where it can, it makes a semi join, which stops at that.
func (d *decorrelator) exists(root plan.Node) numbered {
	rows, conditions, ok := pullCorrelation(root, d.isOuter)
	if !ok || mayFail(rows) || isOneRow(rows) {
		return d.push(root)
	}
	node, domain := d.bind(&plan.Join{Kind: plan.SemiJoin, Left: rows, Right: rows, Condition: expr.And(conditions...)},
		d.domain())
	join := node.(*plan.Join)
	join.Left, join.Condition = domain.Node, afterKeys(join.Condition, domain)
	return numbered{Node: join, number: domain.number}
}

// canRunForAll reports that a plan may run for many outer rows at once, instead of for each alone.
//
// It may not if it has effects. Nor may it if a run alone stops early, at a LIMIT or at the first row, in something that
// could go on for ever: the outer rows that are satisfied would be carried along until the last one is.
func canRunForAll(root plan.Node, stopsAtFirstRow bool) bool {
	return !plan.IsVolatile(root) && !mayStopInEndless(root, stopsAtFirstRow)
}

// mayStopInEndless reports that a plan has a source of unbounded size whose reader may stop early.
func mayStopInEndless(node plan.Node, stopsEarly bool) bool {
	switch n := node.(type) {
	case *plan.Recursive:
		if stopsEarly {
			return true
		}
	case *plan.Generate:
		if stopsEarly && slices.ContainsFunc(n.Calls, isUnbounded) {
			return true
		}
	}
	stopsEarly = inputStopsEarly(node, stopsEarly)
	return slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return mayStopInEndless(input, stopsEarly) })
}

// isUnbounded is false for a function that expands an array, a text or a document, which is its first argument.
func isUnbounded(call *expr.Call) bool {
	if len(call.Args) == 0 {
		return true
	}
	kind := call.Args[0].Type().Kind
	return kind != types.KindArray && kind != types.KindBytes
}

// inputStopsEarly reports whether a node may leave rows of its inputs unread, given whether its own may be.
func inputStopsEarly(node plan.Node, stopsEarly bool) bool {
	switch n := node.(type) {
	case *plan.Limit:
		return stopsEarly || n.Count != nil
	case *plan.Aggregate, *plan.Sort, *plan.Window:
		return false
	}
	return stopsEarly
}

// sizeRuns says for how many left rows each dependent join runs its right side at a time. Each run reads the right
// side's tables again, so a full one has several times their rows. Under a LIMIT, it starts with a few.
func (o *Optimizer) sizeRuns(node plan.Node, stopsEarly bool) plan.Node {
	const firstUnderLimit, leastFull, timesRightRows = 64, 1 << 17, 8
	node = mapSubplans(node, func(root plan.Node) plan.Node { return o.sizeRuns(root, true) })
	node = plan.MapInputs(node, func(input plan.Node) plan.Node { return o.sizeRuns(input, inputStopsEarly(node, stopsEarly)) })
	join, ok := node.(*plan.DependentJoin)
	if !ok {
		return node
	}
	if join.Out == nil && mayStopInEndless(join.Right, stopsEarly) {
		join.FirstRun, join.FullRun = 1, 1
		return join
	}
	read := 0.0
	plan.Any(join.Right, func(node plan.Node) bool {
		switch n := node.(type) {
		case *plan.Scan:
			read += tableRows(n.Table)
		case *plan.CTEScan:
			if n.CTE != join.Domain {
				read += o.Rows(n)
			}
		}
		return false
	})
	join.FullRun = int(min(max(leastFull, timesRightRows*read), 1<<30))
	if join.FirstRun = join.FullRun; stopsEarly {
		join.FirstRun = firstUnderLimit
	}
	return join
}
