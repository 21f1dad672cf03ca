package optimizer

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/kernel"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// OpenPartitions gives each scan of a partitioned table the parts that its filter does not rule out. It may set Err.
func (o *Optimizer) OpenPartitions(root plan.Node) plan.Node {
	isPartitioned := func(n plan.Node) bool {
		scan, ok := n.(*plan.Scan)
		if ok {
			_, ok = scan.Table.(plan.Partitioned)
		}
		return ok
	}
	if !plan.Any(root, isPartitioned) {
		return root
	}
	return rewrite(root, func(n plan.Node) (plan.Node, bool) {
		if !isPartitioned(n) {
			return n, false
		}
		scan := *n.(*plan.Scan)
		conjuncts, _ := split(expr.Conjuncts(scan.Filter), isMovable)
		table, err := scan.Table.(plan.Partitioned).Prune(o.env.Context(), func(p plan.Partition) bool {
			return o.Err == nil && !slices.ContainsFunc(conjuncts, func(e expr.Expr) bool { return o.rulesOut(e, &scan, p) })
		})
		if o.Err = cmp.Or(o.Err, err); err != nil {
			table = plan.TableOf(scan.Table.Fields())
		}
		scan.Table = table
		return &scan, true
	})
}

// rulesOut reports that a condition is true of no row of a partition. One that fails is left to the scan.
func (o *Optimizer) rulesOut(condition expr.Expr, scan *plan.Scan, p plan.Partition) bool {
	fieldOf := func(c *expr.Column) (int, bool) {
		i := slices.IndexFunc(scan.Out, func(out *expr.Column) bool { return out.ID == c.ID })
		if i < 0 || scan.Fields[i] == plan.RowNumberField {
			return 0, false
		}
		return scan.Fields[i], true
	}
	interpreter, allKnown := expr.Interpreter{Env: o.env, Row: map[expr.ColumnID]any{}}, true
	expr.EachColumn(condition, func(c *expr.Column) {
		field, known := fieldOf(c)
		if known {
			interpreter.Row[c.ID], known = p.Value(field)
		}
		allKnown = allKnown && known
	})
	if allKnown {
		value, err := interpreter.Eval(condition)
		return err == nil && value != true
	}
	op, column, constant, ok := kernel.AsColumnComparison(condition)
	if !ok || constant.Value == nil {
		return false
	}
	field, ok := fieldOf(column)
	if !ok || p.Stats(field).Min == nil {
		return false
	}
	bounds, value := vector.Of(column.T, p.Stats(field).Min, p.Stats(field).Max), vector.Of(constant.T, constant.Value).At(0)
	for sign := vector.Compare(bounds.At(0), value); sign <= vector.Compare(bounds.At(1), value); sign++ {
		if kernel.Holds(op, sign) {
			return false
		}
	}
	return true
}
