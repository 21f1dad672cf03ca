package optimizer

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// RequestScans tells each table that is a [plan.Scanner] what its scan needs,
// and has the scan read what it answers. It may set Err.
func (o *Optimizer) RequestScans(root plan.Node) plan.Node {
	if !plan.Any(root, isUnrequested) {
		return root
	}
	var visit func(n plan.Node, limit int) plan.Node
	visit = func(node plan.Node, limit int) plan.Node {
		node = mapSubplans(node, func(subplan plan.Node) plan.Node { return visit(subplan, 0) })
		if isUnrequested(node) {
			return o.request(*node.(*plan.Scan), limit)
		}
		return plan.MapInputs(node, func(input plan.Node) plan.Node { return visit(input, rowsNeeded(node, limit)) })
	}
	return visit(root, 0)
}

func isUnrequested(n plan.Node) bool {
	scan, ok := n.(*plan.Scan)
	if ok {
		_, ok = scan.Table.(plan.Scanner)
	}
	return ok
}

// rowsNeeded returns how many rows of its input are enough for a node that must give so many. 0 means all.
func rowsNeeded(node plan.Node, limit int) int {
	switch n := node.(type) {
	case *plan.Project:
		return limit
	case *plan.Limit:
		count, counted := constantCount(n.Count)
		offset, known := constantCount(n.Offset)
		if counted && n.Ties == nil && (known || n.Offset == nil) {
			return count + offset
		}
	}
	return 0
}

func (o *Optimizer) request(scan plan.Scan, limit int) plan.Node {
	own := plan.SetOf(scan.Out...)
	conjuncts, others := split(expr.Conjuncts(scan.Filter), func(e expr.Expr) bool { return isTestable(e, own) })
	request := plan.ScanRequest{
		Fields: scan.Fields, Columns: scan.Out, Subfields: scan.Subfields, Filter: conditionOf(conjuncts),
	}
	if others == nil {
		request.Limit = limit
	}
	request.MayMatch = func(p plan.Partition) bool {
		return o.Err == nil && !slices.ContainsFunc(conjuncts, partitionTest{o.env, &scan, p}.rulesOut)
	}
	ctx := scan.Redaction.Context(o.env.Context())
	table, err := scan.Table.(plan.Scanner).Scan(ctx, request)
	if err != nil {
		o.Err, table = cmp.Or(o.Err, scan.Redaction.Error(ctx, err)), plan.TableOf(scan.Table.Fields())
	}
	if streamed, ok := table.(plan.Streamed); ok {
		return plan.Where(redacted(streamed.Stream(), scan.Redaction), expr.Conjuncts(scan.Filter)...)
	}
	scan.Table = table
	return &scan
}

// redacted hides what a table's reader says, but not the errors of the plan above it.
func redacted(n *plan.External, redaction *plan.Redaction) *plan.External {
	if redaction == nil {
		return n
	}
	hidden := *n
	hidden.RunForKeys = func(env expr.Env, keys []plan.JoinKeys, push func(*vector.Batch) error) error {
		var pushErr error
		err := n.Start(env, keys, func(b *vector.Batch) error {
			pushErr = push(b)
			return pushErr
		})
		return cmp.Or(pushErr, redaction.Error(env.Context(), err))
	}
	return &hidden
}

// isTestable reports that a condition can be tried on rows of some columns while the plan is being made.
func isTestable(e expr.Expr, columns plan.ColumnSet) bool {
	return isMovable(e) && columns.Covers(e) && !expr.Any(e, expr.Is[*expr.Param])
}
