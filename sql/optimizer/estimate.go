package optimizer

import (
	"math"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/barrier"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Estimator guesses how many rows plans give.
type Estimator struct {
	sample  func(*plan.Scan) float64
	rows    map[plan.Node]float64
	sampled map[expr.Expr]float64
	ctes    map[*plan.CTE]plan.Node
	// Count, if it is set, runs a plan and returns how many rows it gave.
	Count   func(plan.Node) float64
	counted map[*barrier.Hiding]float64
	// origins leads from each column of the nodes seen so far to the table column that it copies.
	origins map[expr.ColumnID]*origin
}

// origin is what a table's statistics say about a column, and so about any copy of some of its values.
type origin struct {
	table plan.Table
	field int

	known     bool
	tableRows float64
	distinct  float64
	// Integers lie between least and greatest, if bounded.
	bounded         bool
	least, greatest int64
}

func newEstimator(sample func(*plan.Scan) float64) *Estimator {
	return &Estimator{
		sample: sample, rows: map[plan.Node]float64{}, sampled: map[expr.Expr]float64{},
		ctes: map[*plan.CTE]plan.Node{}, origins: map[expr.ColumnID]*origin{},
		counted: map[*barrier.Hiding]float64{},
	}
}

func tableRows(table plan.Table) (rows float64) {
	for _, segment := range table.Segments() {
		rows += float64(segment.Rows())
	}
	return rows
}

func (o *origin) read() {
	o.known, o.tableRows = true, tableRows(o.table)
	o.bounded, o.least, o.greatest = plan.FieldAt(o.table, o.field).Type.Kind == types.KindInt, math.MaxInt64, math.MinInt64
	for _, segment := range o.table.Segments() {
		stats, distinct := segment.Stats(o.field), o.tableRows
		if stats.Distinct > 0 && stats.Distinct < segment.Rows()/8 { // then most values recur in every segment
			distinct = float64(stats.Distinct)
		}
		o.distinct = max(o.distinct, distinct)
		if o.bounded = o.bounded && stats.Min != nil; o.bounded {
			o.least, o.greatest = min(o.least, stats.Min.(int64)), max(o.greatest, stats.Max.(int64))
		}
	}
	if o.bounded = o.bounded && o.least <= o.greatest; o.bounded {
		o.distinct = min(o.tableRows, float64(o.greatest)-float64(o.least)+1)
	}
}

// originOf returns nil for anything but a copy of a table's column.
func (x *Estimator) originOf(e expr.Expr) *origin {
	c, ok := e.(*expr.Column)
	if !ok || x.origins[c.ID] == nil || len(x.counted) > 0 { // a column may have come through a secret barrier
		return nil
	}
	o := x.origins[c.ID]
	if !o.known {
		o.read()
	}
	return o
}

// domain estimates how many values expressions that are equated can take.
// A foreign key has no more than the key that it refers to.
func (x *Estimator) domain(otherwise float64, list ...expr.Expr) float64 {
	size := math.Inf(1)
	for _, e := range list {
		if o := x.originOf(e); o != nil {
			size = min(size, o.distinct)
		}
	}
	if math.IsInf(size, 1) {
		size = otherwise
	}
	return max(size, 1)
}

func (x *Estimator) copies(out []*expr.Column, from []expr.Expr) {
	for i, e := range from {
		if c, ok := e.(*expr.Column); ok && x.origins[c.ID] != nil {
			x.origins[out[i].ID] = x.origins[c.ID]
		}
	}
}

// Rows estimates the rows of a plan.
func (x *Estimator) Rows(n plan.Node) float64 {
	rows, ok := x.rows[n]
	if !ok {
		rows = max(x.estimate(n), 1)
		x.rows[n] = rows
	}
	return rows
}

// guessedRows stands for the rows of a function or a recursion.
const guessedRows = 100

func (x *Estimator) estimate(node plan.Node) float64 {
	switch n := node.(type) {
	case *plan.With:
		x.ctes[n.CTE] = n.Definition
	case *plan.DependentJoin:
		x.noteDomain(n)
	case *barrier.Node:
		if n.IsSecret() {
			return x.secretRows(n)
		}
	}
	input := 0.0
	for _, n := range node.Inputs() {
		input += x.Rows(n)
	}
	switch n := node.(type) {
	case *plan.Scan:
		return x.scanRows(n)
	case *plan.External:
		return n.Rows
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Filter:
		return input * x.selectivity(n.Condition)
	case *plan.Project:
		x.copies(n.Out, n.Exprs)
	case *plan.Join:
		return x.joinRows(n)
	case *plan.Aggregate:
		groups := 1.0
		for _, key := range n.Keys {
			groups *= x.domain(input/4, key)
		}
		return min(groups, input) * math.Sqrt(float64(max(len(n.Sets), 1)))
	case *plan.Limit:
		if count, ok := constantCount(n.Count); ok {
			return min(input, float64(count))
		}
	case *plan.LimitEach:
		return input / 2
	case *plan.DependentJoin:
		if n.Out != nil {
			return x.Rows(n.Left)
		}
		return x.Rows(n.Left) * x.Rows(n.Right) / x.Rows(x.ctes[n.Domain])
	case *plan.Union:
		x.unionOrigins(n)
	case *plan.Generate, *plan.Recursive:
		return input * guessedRows
	case *plan.With:
		return x.Rows(n.Body)
	case *plan.CTEScan:
		if x.ctes[n.CTE] == nil {
			return guessedRows
		}
		defer x.copies(n.Out, plan.AsExprs(n.From))
		return x.Rows(x.ctes[n.CTE])
	}
	return input
}

// noteDomain lets the scans of a dependent join's domain be estimated, as the groups of the left side that they are.
func (x *Estimator) noteDomain(n *plan.DependentJoin) {
	groups := &plan.Aggregate{Input: n.Left, Keys: n.Params}
	x.ctes[n.Domain] = groups
	x.origins[n.Number.ID] = &origin{known: true, tableRows: x.Rows(groups), distinct: x.Rows(groups)}
}

func (x *Estimator) unionOrigins(n *plan.Union) {
	for i, c := range n.Out {
		if first := x.originOf(n.Branches[0].Columns()[i]); first != nil {
			x.origins[c.ID] = &origin{known: true, tableRows: first.tableRows, distinct: first.distinct}
		}
	}
}

func (x *Estimator) scanRows(n *plan.Scan) float64 {
	for i, c := range n.Out {
		if n.Fields[i] != plan.RowNumberField && x.origins[c.ID] == nil {
			x.origins[c.ID] = &origin{table: n.Table, field: n.Fields[i]}
		}
	}
	if n.Filter == nil {
		return tableRows(n.Table)
	}
	fraction, ok := x.sampled[n.Filter]
	if !ok {
		own, scan := columnsOf(n), *n
		testable, others := split(expr.Conjuncts(n.Filter), func(e expr.Expr) bool { return isTestable(e, own) })
		if scan.Filter, fraction = conditionOf(testable), x.selectivity(expr.And(others...)); testable != nil {
			fraction *= x.sample(&scan)
		}
		x.sampled[n.Filter] = fraction
	}
	return tableRows(n.Table) * fraction
}

// selectivity guesses the fraction of rows that pass a condition which cannot be tried.
func (x *Estimator) selectivity(e expr.Expr) float64 {
	if logic, ok := e.(*expr.Logic); ok {
		all, none := 1.0, 1.0
		for _, arg := range logic.Args {
			fraction := x.selectivity(arg)
			all, none = all*fraction, none*(1-fraction)
		}
		if logic.IsOr {
			return 1 - none
		}
		return all
	}
	switch op, left, right, _ := kernel.AsComparison(e); {
	case e == nil || isConst(e, true):
		return 1
	case op == expr.OpEqual:
		return 1 / min(x.domain(10, left, right), 1000)
	case op == expr.OpNotEqual:
		return 0.9
	}
	return 0.4
}

func (x *Estimator) joinRows(n *plan.Join) float64 {
	left, right := x.Rows(n.Left), x.Rows(n.Right)
	keys, residual := n.Keys()
	values, largest := 1.0, 1.0
	for _, key := range keys {
		domain := x.domain(max(left, right), key.Left, key.Right)
		values, largest = values*domain, max(largest, domain)
	}
	if len(keys) > 1 {
		values = min(values, max(largest, min(x.baseRows(keys[0].Left, left), x.baseRows(keys[0].Right, right))))
	}
	matches := right / values * x.selectivity(expr.And(residual...))
	switch n.Kind {
	case plan.InnerJoin:
		return left * matches
	case plan.LeftJoin:
		return left * max(matches, 1)
	case plan.FullJoin:
		return max(left*matches, left, right)
	case plan.SemiJoin:
		return left * min(matches, 1)
	case plan.AntiJoin:
		return left * max(1-matches, 0.25)
	}
	return left
}

// baseRows returns the rows of the table that e comes from. A key of several columns has no more values than that.
func (x *Estimator) baseRows(e expr.Expr, otherwise float64) float64 {
	if o := x.originOf(e); o != nil {
		return o.tableRows
	}
	return otherwise
}
