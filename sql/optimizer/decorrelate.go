package optimizer

// Decorrelation follows Neumann and Kemper, "Unnesting Arbitrary Queries". A subquery is to run for each row of a
// domain: the distinct outer values, numbered. The join with the domain is pushed down through each operator that uses
// an outer value, until it meets a plan that uses none, where it is an ordinary product. Filter pushdown and join
// ordering then make a hash join of that, as they would of any other.
//
//	SELECT sum(w + 1) FROM i WHERE i.k = $outer
//	SELECT number, sum(w + 1) FROM i JOIN domain ON i.k = domain.outer GROUP BY number
//
// Each rewritten plan keeps one invariant: its rows with a given number are the rows that the original gives for that
// number's outer values, in the same order. Operators that look at several rows therefore add the number to their keys.

import (
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// decorrelator rewrites the right side of one dependent join.
type decorrelator struct {
	join *plan.DependentJoin
	// outer are the columns that the subquery knows the join's Params by.
	outer   []*expr.Column
	isOuter plan.ColumnSet
	// ctes has those whose rows depend on the outer row.
	ctes map[*plan.CTE]numberedCTE
	// failed is set at an operator that has no numbered form. The result is then of no use.
	failed bool
}

type numberedCTE struct {
	*plan.CTE
	number *expr.Column
}

// numbered is a plan for the whole domain.
type numbered struct {
	plan.Node
	number *expr.Column
	// values has a column of the plan for each outer one, unless an operator has left them behind.
	values []*expr.Column
}

func newNumber() *expr.Column { return expr.NewColumn(types.Int4, "number") }

func newDecorrelator(join *plan.DependentJoin, outer []*expr.Column) *decorrelator {
	return &decorrelator{join: join, outer: outer, isOuter: plan.SetOf(outer...), ctes: map[*plan.CTE]numberedCTE{}}
}

// domain returns a new scan of it.
func (d *decorrelator) domain() numbered {
	r := numbered{number: newNumber(), values: make([]*expr.Column, len(d.outer))}
	for i, c := range d.outer {
		r.values[i] = expr.NewColumn(c.T, c.Name)
	}
	r.Node = &plan.CTEScan{CTE: d.join.Domain, From: d.join.DomainColumns(), Out: append(slices.Clip(r.values), r.number)}
	return r
}

// isCorrelated reports whether a plan's rows depend on the outer row.
func (d *decorrelator) isCorrelated(n plan.Node) bool {
	return d.usesOuter(n) || d.readsNumbered(n)
}

func (d *decorrelator) usesOuter(n plan.Node) bool {
	return slices.ContainsFunc(plan.Exprs(n), d.isOuter.Touches) || slices.ContainsFunc(n.Inputs(), d.usesOuter)
}

func (d *decorrelator) readsNumbered(n plan.Node) bool {
	return len(d.ctes) > 0 && plan.Any(n, func(n plan.Node) bool {
		scan, ok := n.(*plan.CTEScan)
		return ok && d.ctes[scan.CTE].CTE != nil
	})
}

// bind makes a node's expressions read the outer values from an input, which gets them back from the domain if need be.
func (d *decorrelator) bind(node plan.Node, input numbered) (plan.Node, numbered) {
	node = d.passNumber(node, input.number)
	if !slices.ContainsFunc(plan.Exprs(node), d.isOuter.Touches) {
		return plan.MapExprs(node, func(e expr.Expr) expr.Expr { return e }), input
	}
	if input.values == nil {
		domain := d.domain()
		input.Node = &plan.Join{Left: input.Node, Right: domain.Node, Condition: sameNumber(input, domain)}
		input.values = domain.values
	}
	by := bindings(d.outer, plan.AsExprs(input.values))
	return plan.MapExprs(node, func(e expr.Expr) expr.Expr { return expr.Substitute(e, by) }), input
}

func sameNumber(a, b numbered) expr.Expr { return kernel.Compare(expr.OpEqual, a.number, b.number) }

func (d *decorrelator) push(node plan.Node) numbered {
	if !d.isCorrelated(node) {
		return d.product(node)
	}
	switch n := node.(type) {
	case *plan.Values:
		var rows []plan.Node
		for _, row := range n.Rows {
			rows = append(rows, &plan.Project{Input: plan.OneRow(), Out: n.Out, Exprs: row})
		}
		return d.union(rows, n.Out)
	case *plan.Union:
		return d.union(n.Branches, n.Out)
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.DependentJoin:
		d.failed = d.failed || d.isCorrelated(n.Right)
		left, join := d.push(n.Left), *n
		join.Left = left.Node
		return numbered{&join, left.number, left.values}
	case *plan.With:
		return d.with(n)
	case *plan.Recursive:
		return d.recursive(n)
	case *plan.CTEScan:
		return d.scanNumbered(n)
	case *plan.Filter, *plan.Project, *plan.Generate, *plan.Sort, *plan.Unique, *plan.Window, *plan.Limit, *plan.Aggregate:
		return d.above(node, d.push(node.Inputs()[0]))
	}
	d.failed = true
	return d.domain()
}

func plus(columns []*expr.Column, more ...*expr.Column) []*expr.Column {
	return slices.Concat(columns, more)
}

// product repeats, for each row of the domain, the rows of a plan that is not correlated.
func (d *decorrelator) product(node plan.Node) numbered {
	r := d.domain()
	if !isOneRow(node) {
		r.Node = &plan.Join{Left: node, Right: r.Node}
	}
	return r
}

func isOneRow(n plan.Node) bool {
	row, ok := n.(*plan.Values)
	return ok && len(row.Rows) == 1 && len(row.Out) == 0
}

// above puts an operator that has one input on the numbered form of that.
func (d *decorrelator) above(original plan.Node, input numbered) numbered {
	node, input := d.bind(original, input)
	result := numbered{node, input.number, input.values}
	switch n := node.(type) { // a copy by now
	case *plan.Filter:
		n.Input, n.Condition = input.Node, afterKeys(n.Condition, input)
	case *plan.Project:
		result.Node = withInputs(n, input.Node, plus(input.values, input.number))
	case *plan.Generate:
		n.Input = input.Node
	case *plan.Sort:
		n.Input, n.Top = input.Node, 0
	case *plan.Unique:
		n.Input = &plan.Sort{Input: input.Node, Keys: []plan.SortKey{{Column: input.number}}}
		n.Keys = plus(n.Keys, input.number)
	case *plan.Window:
		// A frame's offsets hold for all partitions.
		d.failed = d.failed || slices.ContainsFunc(plan.Exprs(original), d.isOuter.Touches)
		d.failed = d.failed || slices.ContainsFunc(plan.Exprs(n), plan.SetOf(input.number).Touches)
		n.Input, n.Partition = input.Node, append([]*expr.Column{input.number}, n.Partition...)
	case *plan.Limit:
		counted := plan.Extend(input.Node)
		limit := &plan.LimitEach{Domain: d.join.Domain, Number: input.number, Ties: n.Ties}
		limit.Offset, limit.Count = counted.Column(n.Offset), counted.Column(n.Count)
		limit.Input, result.Node = counted.Node(), limit
	case *plan.Aggregate:
		return d.aggregate(n, input)
	}
	return result
}

// afterKeys keeps the conjuncts that can fail from being tried on rows that no outer row asks for,
// as they would be if they sank into a scan or became keys of the join.
// A form of each that cannot fail is left to sink, so that the join still gets few rows.
func afterKeys(condition expr.Expr, input numbered) expr.Expr {
	isOuter := plan.SetOf(input.values...)
	conjuncts := slices.Clone(expr.Conjuncts(condition))
	hasSafeLink := slices.ContainsFunc(conjuncts, func(e expr.Expr) bool {
		return isOuter.Touches(e) && !innerPartCanFail(e, isOuter)
	})
	for i, e := range conjuncts {
		if kernel.IsMayHold(e) || !innerPartCanFail(e, isOuter) || !hasSafeLink && isOuter.Touches(e) {
			continue
		}
		conjuncts[i] = &expr.Case{Args: []expr.Expr{kernel.IsNull(input.number), expr.False, e}}
		if !isOuter.Touches(e) && isMovable(e) {
			conjuncts = append(conjuncts, kernel.MayHold(e))
		}
	}
	return expr.And(conjuncts...)
}

// innerPartCanFail reports that e has a call that can fail on something other than outer values.
func innerPartCanFail(e expr.Expr, isOuter plan.ColumnSet) bool {
	return expr.Any(e, func(e expr.Expr) bool {
		call, ok := e.(*expr.Call)
		return ok && !call.Fn.Infallible && !isOuter.Covers(e)
	})
}

// aggregate groups by the number too. Without other keys there must be a group even for a number that has no rows.
// So the domain is added to the input, as rows that make their groups and that no aggregate sees.
func (d *decorrelator) aggregate(n *plan.Aggregate, input numbered) numbered {
	var totals []expr.Expr // that a row is of a grouping set without keys
	for i, set := range n.Sets {
		if len(set) == 0 {
			totals = append(totals, kernel.Compare(expr.OpEqual, n.SetNumber, kernel.Int4(i)))
		}
	}
	var isReal *expr.Column
	if len(n.Keys) == 0 || totals != nil {
		input, isReal = d.withEmptyGroups(input, plan.NamedColumns(n))
		n.Calls = slices.Clone(n.Calls)
		for i, call := range n.Calls {
			if call.Filter == nil { // one that there is is NULL in the added rows
				n.Calls[i].Filter = isReal
			}
		}
	}
	n.Sets = slices.Clone(n.Sets)
	for i, set := range n.Sets {
		n.Sets[i] = append(slices.Clip(set), len(n.Keys))
	}
	n.Input, n.Keys = input.Node, plus(n.Keys, input.number)
	if totals == nil {
		return numbered{Node: n, number: input.number}
	}
	rows := plan.AggregateCall{Out: expr.NewColumn(types.Int8, "rows"), Call: kernel.CountRows.Call(types.Int8), Filter: isReal}
	n.Calls = append(n.Calls, rows)
	hasRows := kernel.Compare(expr.OpGreater, rows.Out, &expr.Const{T: types.Int8, Value: int64(0)})
	return numbered{Node: plan.Where(n, expr.Or(append(totals, hasRows)...)), number: input.number}
}

// withEmptyGroups returns some columns of an input, and then a row of NULLs for each number. IsReal is TRUE for the former.
func (d *decorrelator) withEmptyGroups(input numbered, needed []*expr.Column) (_ numbered, isReal *expr.Column) {
	columns := plan.SetOf(needed...).Keep(input.Columns())
	number, isReal := newNumber(), expr.NewColumn(types.Bool, "real")
	branch := func(from numbered, values []expr.Expr, real expr.Expr) plan.Node {
		project := &plan.Project{Input: from.Node, Exprs: append(values, from.number, real)}
		for _, e := range project.Exprs {
			project.Out = append(project.Out, expr.NewColumn(e.Type(), ""))
		}
		return project
	}
	nulls := make([]expr.Expr, len(columns))
	for i, c := range columns {
		nulls[i] = expr.Null(c.T)
	}
	union := &plan.Union{Out: plus(columns, number, isReal)}
	union.Branches = []plan.Node{branch(input, plan.AsExprs(columns), expr.True), branch(d.domain(), nulls, expr.False)}
	return numbered{Node: union, number: number}, isReal
}

// branch returns the numbered form of a plan with just its own columns and then the number.
func (d *decorrelator) branch(node plan.Node) numbered {
	r := d.push(node)
	return numbered{Node: plan.Select(r.Node, plus(node.Columns(), r.number)), number: r.number}
}

func (d *decorrelator) union(branches []plan.Node, out []*expr.Column) numbered {
	number := newNumber()
	union := &plan.Union{Out: plus(out, number)}
	for _, branch := range branches {
		union.Branches = append(union.Branches, d.branch(branch).Node)
	}
	return numbered{Node: union, number: number}
}

func (d *decorrelator) pushJoin(n *plan.Join) numbered {
	if n.Lateral {
		d.failed = true
		return d.domain()
	}
	if n.Kind == plan.InnerJoin && n.Condition != nil {
		return d.push(plan.Where(&plan.Join{Left: n.Left, Right: n.Right}, n.Condition))
	}
	if n.Kind == plan.InnerJoin && !d.isCorrelated(n.Left) {
		right := d.push(n.Right)
		return numbered{&plan.Join{Left: n.Left, Right: right.Node}, right.number, right.values}
	}
	node, left := d.bind(n, d.push(n.Left))
	join := node.(*plan.Join)
	join.Left = left.Node
	if n.Kind != plan.FullJoin && !d.isCorrelated(n.Right) {
		return numbered{join, left.number, left.values}
	}
	right := d.push(n.Right)
	join.Right, join.Condition = right.Node, expr.And(sameNumber(left, right), join.Condition)
	if n.Kind != plan.FullJoin {
		return numbered{join, left.number, left.values}
	}
	padded := plan.Extend(join)
	number := padded.Column(&expr.Coalesce{Args: []expr.Expr{left.number, right.number}})
	return numbered{Node: padded.Node(), number: number}
}

func (d *decorrelator) with(n *plan.With) numbered {
	with := *n
	if d.isCorrelated(n.Definition) {
		definition := d.branch(n.Definition)
		with.CTE, with.Definition = &plan.CTE{Name: n.CTE.Name}, definition.Node
		defer d.numbering(n.CTE, numberedCTE{with.CTE, definition.number})()
	}
	body := d.push(n.Body)
	with.Body, body.Node = body.Node, &with
	return body
}

func (d *decorrelator) recursive(n *plan.Recursive) numbered {
	number := newNumber()
	recursive := &plan.Recursive{Work: &plan.CTE{Name: n.Work.Name}, Distinct: n.Distinct, Out: plus(n.Out, number)}
	recursive.Seed = d.branch(n.Seed).Node
	defer d.numbering(n.Work, numberedCTE{recursive.Work, number})()
	recursive.Step = d.branch(n.Step).Node
	return numbered{Node: recursive, number: number}
}

// numbering has the scans of a CTE read its numbered form, until the function that it returns is called.
func (d *decorrelator) numbering(cte *plan.CTE, as numberedCTE) (done func()) {
	before := maps.Clone(d.ctes)
	d.ctes[cte] = as
	return func() { d.ctes = before }
}
