package optimizer

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// constantCount returns the value of LIMIT or OFFSET, if it is a modest constant.
func constantCount(e expr.Expr) (int, bool) {
	const largest = 1 << 24
	c, ok := e.(*expr.Const)
	if !ok || c.Value == nil {
		return 0, false
	}
	count := c.Value.(int64)
	return int(count), count >= 0 && count <= largest
}

// topN tells a sort under a limit how many rows are needed. WITH TIES blocks it, since that number is not known.
func topN(n plan.Node) (plan.Node, bool) {
	limit, ok := n.(*plan.Limit)
	if !ok || limit.Ties != nil {
		return n, false
	}
	count, counted := constantCount(limit.Count)
	offset, known := constantCount(limit.Offset)
	if !counted || count == 0 || !known && limit.Offset != nil {
		return n, false
	}
	changed := false
	var mark func(plan.Node) plan.Node
	mark = func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Project:
			return plan.MapInputs(n, mark)
		case *plan.Sort:
			if changed = n.Top == 0; changed {
				return &plan.Sort{Input: n.Input, Keys: n.Keys, Top: count + offset}
			}
		}
		return node
	}
	return plan.MapInputs(n, mark), changed
}
