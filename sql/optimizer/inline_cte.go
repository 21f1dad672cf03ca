package optimizer

import "github.com/pgsparkd/pgsparkd/sql/plan"

// inlineCTE replaces the only reader of a CTE with its definition.
func inlineCTE(n plan.Node) (plan.Node, bool) {
	scan, ok := n.(*plan.CTEScan)
	if !ok || scan.CTE.Inline == nil {
		return n, false
	}
	return &plan.Project{Input: scan.CTE.Inline, Out: scan.Out, Exprs: plan.AsExprs(scan.From)}, true
}
