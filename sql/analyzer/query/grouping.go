package query

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var groupByClause = Clause{"GROUP BY", setKind}

type aggregateCall struct {
	out      *expr.Column
	call     *expr.Call
	filter   expr.Expr
	distinct bool
	order    []sortItem
}

func (c *aggregateCall) operands() []expr.Expr {
	list := append(slices.Clone(c.call.Args), c.filter)
	for _, key := range c.order {
		list = append(list, key.value)
	}
	return list
}

func (c *aggregateCall) equals(other *aggregateCall) bool {
	return c.call.Fn == other.call.Fn && c.distinct == other.distinct &&
		slices.EqualFunc(c.operands(), other.operands(), expr.Equal) &&
		slices.EqualFunc(c.order, other.order, func(a, b sortItem) bool { return a.Direction == b.Direction })
}

// groupingCall is GROUPING(...).
type groupingCall struct {
	out  *expr.Column
	args []expr.Expr
}

// calls returns the kinds of the level's calls whose results the expressions use.
func (l *level) calls(list ...expr.Expr) (kinds callKind) {
	for _, e := range list {
		expr.EachColumn(e, func(c *expr.Column) { kinds |= l.results[c.ID] })
	}
	return kinds
}

func (a *Analyzer) newResult(l *level, kind callKind, call *expr.Call) *expr.Column {
	out := expr.NewColumn(call.T, call.Fn.Name)
	a.setSource(out, call)
	l.results[out.ID], a.owners[out.ID] = kind, l
	return out
}

// aggregatingLevel returns the innermost query whose columns an aggregate's operands use. That one computes it.
func (a *Analyzer) aggregatingLevel(s *Scope, operands []expr.Expr) (*level, error) {
	used, l := map[*level]bool{}, s.level
	for _, e := range operands {
		expr.EachColumn(e, func(c *expr.Column) { used[a.owners[c.ID]] = true })
	}
	for outer := s; outer != nil; outer = outer.parent {
		if outer.level != nil && used[outer.level] { // the parameters of a function belong to no query
			l = outer.level
			break
		}
	}
	switch inner := l.calls(operands...); {
	case inner&aggregateKind != 0:
		return nil, pgerr.New(pgerr.GroupingError, "aggregate function calls cannot be nested")
	case inner&windowKind != 0:
		return nil, pgerr.New(pgerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case slices.ContainsFunc(operands, returnsSet):
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"aggregate function calls cannot contain set-returning function calls")
	case l.clause.allows&aggregateKind == 0:
		return nil, pgerr.New(pgerr.GroupingError, "aggregate functions are not allowed in %s", l.clause.Name)
	}
	return l, nil
}

func (a *Analyzer) filterClause(s *Scope, n *pg.Node) (expr.Expr, error) {
	if n == nil {
		return nil, nil
	}
	defer s.In(s.level.clause)
	return a.Condition(s.In(Clause{Name: "FILTER"}), n, "FILTER")
}

func (a *Analyzer) aggregateCall(s *Scope, n *pg.FuncCall, call *expr.Call, order []sortItem) (_ expr.Expr, err error) {
	c := &aggregateCall{call: call, distinct: n.AggDistinct, order: order}
	if c.filter, err = a.filterClause(s, n.AggFilter); err != nil {
		return nil, err
	}
	if s.level.filter != nil {
		c.filter = expr.And(c.filter, s.level.filter)
	}
	if call.Args, err = lists.Map(call.Args, a.resolveUnknown); err != nil {
		return nil, err
	}
	if call.Fn.WithinGroup {
		err = a.orderedSet(c, n)
	} else if c.distinct {
		err = a.distinctOrder(c)
	}
	if err != nil {
		return nil, err
	}
	l, err := a.aggregatingLevel(s, c.operands())
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(l.aggregates, c.equals); i >= 0 && !slices.ContainsFunc(call.Args, hasEffects) {
		return l.aggregates[i].out, nil
	}
	c.out = a.newResult(l, aggregateKind, call)
	l.aggregates = append(l.aggregates, c)
	return c.out, nil
}

// distinctOrder checks DISTINCT. If the order of the rows shows in the result, it sorts them as PostgreSQL does.
func (a *Analyzer) distinctOrder(c *aggregateCall) error {
	// An argument may have been converted for its parameter.
	holds := func(arg expr.Expr, key sortItem) bool {
		return expr.Equal(arg, key.value) || len(arg.Children()) == 1 && expr.Equal(arg.Children()[0], key.value)
	}
	for _, key := range c.order {
		if !slices.ContainsFunc(c.call.Args, func(arg expr.Expr) bool { return holds(arg, key) }) {
			return pgerr.New(pgerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	for i, arg := range c.call.Args {
		how, err := a.comparisonOfKey(arg)
		if err = cmp.Or(err, kernel.CheckComparable(arg.Type())); err != nil {
			return err
		}
		c.call.Args[i] = kernel.Collate(arg, how.Equated)
		if c.call.Fn.OrderSensitive || c.call.T.Kind == types.KindBytes || c.call.T.Kind == types.KindArray {
			c.order = append(c.order, sortItem{value: arg, Comparison: how})
		}
	}
	return nil
}

func (a *Analyzer) groupingFunc(s *Scope, n *pg.GroupingFunc) (expr.Expr, error) {
	args, err := a.exprs(s, n.Args)
	if err != nil {
		return nil, err
	}
	if len(args) > 31 {
		return nil, pgerr.New(pgerr.TooManyArguments, "GROUPING must have fewer than 32 arguments")
	}
	l, err := a.aggregatingLevel(s, args)
	if err != nil {
		return nil, err
	}
	for _, g := range l.groupings {
		if slices.EqualFunc(g.args, args, expr.Equal) {
			return g.out, nil
		}
	}
	call := expr.NewCall(&expr.Function{Name: "grouping", Result: types.Int4})
	g := &groupingCall{a.newResult(l, aggregateKind, call), args}
	l.groupings = append(l.groupings, g)
	return g.out, nil
}

const mostGroupingSets = 4096

var errTooManySets = pgerr.New(pgerr.StatementTooComplex,
	"too many grouping sets present (maximum %d)", mostGroupingSets)

func (q *SelectQuery) groupBy(n *pg.SelectStmt) (err error) {
	if n.GroupClause == nil {
		return nil
	}
	if len(n.GroupClause) == 1 && isForm(n.GroupClause[0], extensions.AllFunction) {
		return q.groupByAll()
	}
	if q.sets, err = q.groupingProduct(n.GroupClause); err != nil {
		return err
	}
	for i, set := range q.sets {
		slices.Sort(set)
		q.sets[i] = slices.Compact(set)
	}
	if n.GroupDistinct {
		slices.SortFunc(q.sets, slices.Compare)
		q.sets = slices.CompactFunc(q.sets, slices.Equal)
	}
	return nil
}

// groupingProduct combines a set of each item with a set of every other.
func (q *SelectQuery) groupingProduct(items []*pg.Node) ([][]int, error) {
	if len(items) > mostTargets {
		return nil, errTooManyTargets
	}
	product := [][]int{nil}
	for _, n := range items {
		sets, err := q.groupingSets(n)
		if err != nil {
			return nil, err
		}
		if len(product)*len(sets) > mostGroupingSets {
			return nil, errTooManySets
		}
		var next [][]int
		for _, left := range product {
			for _, right := range sets {
				next = append(next, slices.Concat(left, right))
			}
		}
		product = next
	}
	return product, nil
}

func (q *SelectQuery) groupingSets(n *pg.Node) (sets [][]int, err error) {
	if row := n.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return q.groupingProduct(row.Args)
	}
	if n.GetGroupingSet() == nil {
		key, err := q.groupKey(n)
		return [][]int{{key}}, err
	}
	parts, err := lists.Map(n.GetGroupingSet().Content, q.groupingSets)
	units := slices.Concat(parts...)
	switch n.GetGroupingSet().Kind {
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		sets = units
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		if len(units) > 12 {
			return nil, pgerr.New(pgerr.TooManyColumns, "CUBE is limited to 12 elements")
		}
		sets = [][]int{nil}
		for _, unit := range slices.Backward(units) {
			with, _ := lists.Map(sets, func(set []int) ([]int, error) { return slices.Concat(unit, set), nil })
			sets = append(with, sets...)
		}
	default: // ROLLUP, or ()
		for length := len(units); length >= 0; length-- {
			sets = append(sets, slices.Concat(units[:length]...))
		}
	}
	return sets, err
}

// groupKey returns the position in q.groups of an expression to group by.
func (q *SelectQuery) groupKey(n *pg.Node) (int, error) {
	target, err := q.findTarget(n, groupByClause)
	if err != nil {
		return 0, err
	}
	value := q.targets[target].Value
	switch kinds := q.scope.level.calls(value); {
	case kinds&aggregateKind != 0:
		return 0, q.AtNode(n, pgerr.New(pgerr.GroupingError, "aggregate functions are not allowed in GROUP BY"))
	case kinds&windowKind != 0:
		return 0, q.AtNode(n, pgerr.New(pgerr.WindowingError, "window functions are not allowed in GROUP BY"))
	}
	key := slices.IndexFunc(q.groups, func(other int) bool { return expr.Equal(q.targets[other].Value, value) })
	if key < 0 {
		key = len(q.groups)
		q.groups = append(q.groups, target)
	}
	return key, nil
}

// planGrouping aggregates the input, and rewrites what is computed afterwards to use the result.
func (q *SelectQuery) planGrouping() error {
	l := q.scope.level
	if q.sets == nil && q.having == nil && l.aggregates == nil && l.groupings == nil {
		return nil
	}
	g := &grouper{
		ungrouped:   plan.SetOf(q.Input.Columns()...),
		computed:    map[expr.ColumnID]expr.Expr{},
		primaryKeys: q.primaryKeys,
		notes:       q.notes(),
	}
	for _, target := range q.groups {
		g.keys = append(g.keys, q.targets[target].Value)
	}
	keys := q.ExpandSets(slices.Clone(g.keys))
	for i, target := range q.groups {
		keys[i] = kernel.Collate(keys[i], q.comparisons[target].Equated)
	}
	input := plan.Extend(q.Input)
	g.node = &plan.Aggregate{Keys: input.Columns(keys)}
	if len(q.sets) > 1 {
		g.node.Sets, g.node.SetNumber = q.sets, expr.NewColumn(types.Int4, "set")
	}
	for _, c := range l.aggregates {
		if c.call.Fn.WithinGroup {
			g.computed[c.out.ID] = g.addOrderedSet(input, c, keys)
		} else {
			g.addCall(input, c)
		}
	}
	g.node.Input = input.Node()
	for _, call := range l.groupings {
		g.computed[call.out.ID] = g.grouping(call)
	}
	for i, target := range q.targets {
		q.targets[i].Value = g.rewrite(target.Value)
	}
	for _, w := range l.windows {
		w.rewrite(g.rewrite)
	}
	q.qualify = g.rewrite(q.qualify)
	q.Input = plan.Where(g.node, g.rewrite(q.having))
	return g.err
}

func sortKeys(input *plan.Extension, items []sortItem) (keys []plan.SortKey) {
	for _, item := range items {
		keys = append(keys,
			plan.SortKey{Column: input.Column(kernel.Collate(item.value, item.Ordered)), Direction: item.Direction})
	}
	return keys
}

// grouper rewrites expressions over an aggregation's input as expressions over its output.
type grouper struct {
	node      *plan.Aggregate
	keys      []expr.Expr
	ungrouped plan.ColumnSet
	// computed has the results of calls that are more than a column of the node.
	computed map[expr.ColumnID]expr.Expr
	// primaryKeys has the key of each column's table. Notes, if it is set, is told of those that are relied on.
	primaryKeys map[expr.ColumnID]primaryKey
	notes       *Recording
	err         error
}

type primaryKey struct {
	table   *catalog.Object
	columns []expr.Expr
}

func (g *grouper) addCall(input *plan.Extension, c *aggregateCall) {
	g.node.Calls = append(g.node.Calls, plan.AggregateCall{
		Out:      c.out,
		Call:     input.Call(c.call),
		Filter:   input.Column(c.filter),
		Distinct: c.distinct,
		Order:    sortKeys(input, c.order),
	})
}

func (g *grouper) keyOf(e expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key expr.Expr) bool { return expr.Equal(key, e) })
}

// isDetermined reports that the groups are by a table's primary key, so that its other columns can be grouped by too.
func (g *grouper) isDetermined(c *expr.Column) bool {
	key := g.primaryKeys[c.ID].columns
	isUngrouped := func(e expr.Expr) bool { return g.keyOf(e) < 0 }
	return key != nil && g.node.Sets == nil && !c.T.Incomparable && !slices.ContainsFunc(key, isUngrouped)
}

func (g *grouper) rewrite(e expr.Expr) expr.Expr {
	if e == nil {
		return nil
	}
	// A constant that only equals a key stays a constant, and is not NULL in the sets that lack the key.
	if key := g.keyOf(e); key >= 0 && (!expr.Is[*expr.Const](e) || g.keys[key] == e) {
		if column := g.node.Keys[key]; !types.Same(column.T, e.Type()) && !returnsSet(e) {
			return kernel.Collate(column, e.Type())
		}
		return g.node.Keys[key]
	}
	c, ok := e.(*expr.Column)
	switch {
	case !ok:
		return expr.MapChildren(e, g.rewrite)
	case g.computed[c.ID] != nil:
		return g.computed[c.ID]
	case g.ungrouped.Has(c) && g.isDetermined(c):
		g.node.Keys = append(g.node.Keys, c)
		g.keys = append(g.keys, c)
		if g.notes != nil {
			g.notes.useOf(catalog.GroupingKey, "", g.primaryKeys[c.ID].table)
		}
	case g.ungrouped.Has(c) && g.err == nil:
		g.err = pgerr.New(pgerr.GroupingError,
			`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, c.Name)
	}
	return e
}

// grouping plans GROUPING(...) as a table with an entry for each set: a bit for each argument that the set lacks.
func (g *grouper) grouping(call *groupingCall) expr.Expr {
	masks := make([]types.Value, len(g.node.Sets))
	for i := range masks {
		masks[i] = int64(0)
	}
	for _, arg := range call.args {
		key := g.keyOf(arg)
		if key < 0 {
			g.err = pgerr.New(pgerr.GroupingError,
				"arguments to GROUPING must be grouping expressions of the associated query level")
		}
		for i, set := range g.node.Sets {
			masks[i] = masks[i].(int64) << 1
			if !slices.Contains(set, key) {
				masks[i] = masks[i].(int64) | 1
			}
		}
	}
	if g.node.Sets == nil {
		return kernel.Int4(0)
	}
	table := &types.ArrayValue{Dims: []types.Dim{{Lower: 0, Len: int32(len(masks))}}, Elems: masks}
	return kernel.Subscript(&expr.Const{T: types.Int4.Array(), Value: table}, []expr.Expr{g.node.SetNumber})
}
