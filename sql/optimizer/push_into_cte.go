package optimizer

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// wantedByReaders returns conditions that every row meets which some reader of a CTE keeps.
// There is one for each column that all readers test, so that each can sink as far as its column allows.
func wantedByReaders(with *plan.With, body plan.Node) (conditions []expr.Expr) {
	if plan.IsVolatile(with.Definition) {
		return nil
	}
	readers, tests := 0, map[expr.ColumnID][]expr.Expr{}
	plan.Any(body, func(n plan.Node) bool {
		if scan, ok := n.(*plan.CTEScan); ok && scan.CTE == with.CTE {
			readers++
		}
		if filter, ok := n.(*plan.Filter); ok {
			if scan, ok := filter.Input.(*plan.CTEScan); ok && scan.CTE == with.CTE {
				noteTests(tests, scan, expr.Conjuncts(filter.Condition))
			}
		}
		return false
	})
	for _, c := range with.Definition.Columns() {
		if readers > 0 && len(tests[c.ID]) == readers {
			conditions = append(conditions, expr.Or(tests[c.ID]...))
		}
	}
	return conditions
}

func noteTests(tests map[expr.ColumnID][]expr.Expr, scan *plan.CTEScan, conjuncts []expr.Expr) {
	for i, c := range scan.Out {
		only := plan.SetOf(c)
		own, _ := split(conjuncts, func(e expr.Expr) bool {
			return only.Touches(e) && only.Covers(e) && isMovable(e) && !expr.CanFail(e)
		})
		if from := scan.From[i]; own != nil {
			tests[from.ID] = append(tests[from.ID], expr.Substitute(expr.And(own...), map[expr.ColumnID]expr.Expr{c.ID: from}))
		}
	}
}
