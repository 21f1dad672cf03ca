package sparksql

import (
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Past these, Spark would take longer to plan a query than it is worth.
const mostSteps, mostOperands, mostListedRows, longestQuery = 20_000, 2000, 1000, 8 << 20

// relation is the FROM and WHERE of a SELECT that is being made.
type relation struct {
	from     string
	isJoined bool
	// where are the conditions that cannot fail, and whereLast the others.
	where, whereLast []string
	// columns gives each of the plan's as an expression over remote ones.
	columns map[expr.ColumnID]expr.Expr
	// pending are the conditions that are left to this server.
	pending []expr.Expr
	// order is the one that the rows must have in the end.
	order []orderKey
	// fails means that something in it can.
	fails bool
	// fewest and most bound its rows, where they are 1.
	fewest, most int
}

type orderKey struct {
	column expr.ColumnID
	sql    string
}

func newRelation(from string) *relation {
	return &relation{from: from, columns: map[expr.ColumnID]expr.Expr{}}
}

func (r *relation) expand(e expr.Expr) expr.Expr { return expr.Substitute(e, r.columns) }

func (r *relation) body() string {
	conditions := r.where
	if r.whereLast != nil {
		// Spark neither moves a condition that is not deterministic, nor derives others from it.
		conditions = append(slices.Clip(conditions),
			"IF(spark_partition_id() >= 0, "+strings.Join(r.whereLast, " AND ")+", NULL)")
	}
	if conditions == nil {
		return "\nFROM " + r.from
	}
	return "\nFROM " + r.from + "\nWHERE " + strings.Join(conditions, " AND ")
}

func (r *relation) orderBy() string { return orderBy("\n", r.order) }

func orderBy(before string, keys []orderKey) string {
	if keys == nil {
		return ""
	}
	return before + "ORDER BY " + strings.Join(mapped(keys, func(key orderKey) string { return key.sql }), ", ")
}

// breakInName stands for a line break in a quoted name until the query is whole, so that it is not indented. No text has a NUL.
const breakInName = "\x00"

func subquery(sql string) string { return "(" + strings.ReplaceAll(sql, "\n", "\n  ") + ")" }

// wrap makes the relation a subquery, with more columns and more clauses.
func (r *relation) wrap(items []string, clauses string) {
	r.from = subquery(strings.Join(append([]string{"SELECT *"}, items...), ", ") + r.body() + clauses)
	r.isJoined, r.where, r.whereLast = false, nil, nil
}

// table returns the relation as one side of a join.
func (r *relation) table() string {
	if r.isJoined || r.where != nil || r.whereLast != nil {
		r.wrap(nil, "")
	}
	return r.from
}

// needed translates an expression that Spark must compute for each row of r.
func (t *translator) needed(r *relation, e expr.Expr) value {
	v := t.value(r.expand(e))
	if r.fails = r.fails || v.fails; v.fails && r.pending != nil {
		t.refuse("%s could fail on a row that a local filter drops", expr.Format(r.expand(e)))
	}
	return v
}

// exact translates the input of a step that must see just the right rows.
func (t *translator) exact(input plan.Node, step string) *relation {
	r := t.relation(input)
	if r.pending != nil {
		t.refuse("%s comes after a local filter", step)
	}
	return r
}

func (t *translator) relation(node plan.Node) *relation {
	if t.steps++; t.steps > mostSteps {
		t.refuse("the plan is too large")
	}
	if slices.ContainsFunc(plan.Exprs(node), expr.IsVolatile) {
		t.refuse("a volatile function must run here")
	}
	if t.refusal != nil {
		return newRelation("")
	}
	switch n := node.(type) {
	case *plan.Scan:
		return t.filter(t.scan(n), n.Filter)
	case *plan.Values:
		return t.list(n)
	case *plan.Filter:
		return t.filter(t.relation(n.Input), n.Condition)
	case *plan.Project:
		return t.project(t.relation(n.Input), n.Out, n.Exprs)
	case *plan.Join:
		return t.join(n)
	case *plan.Aggregate:
		return t.aggregate(n)
	case *plan.Window:
		return t.window(n)
	case *plan.Sort:
		r := t.relation(n.Input)
		r.order = append(t.orderKeys(r, n.Keys), r.order...)
		return r
	case *plan.Limit:
		return t.limit(n)
	case *plan.Unique:
		return t.unique(n)
	case *plan.Union:
		return t.union(n)
	case *plan.With:
		return t.with(n)
	case *plan.CTEScan:
		if definition := t.ctes[n.CTE]; definition != nil {
			return t.project(t.relation(definition), n.Out, plan.AsExprs(n.From))
		}
		t.refuse("the rows of %s are held here", n.CTE.Name)
	case *plan.DependentJoin, *plan.LimitEach:
		t.refuse("a subquery depends on the outer row")
	case *plan.Generate:
		t.refuse("Spark has no %s", n.Calls[0].Fn.Name)
	default:
		t.refuse("Spark has no step like %s", strings.TrimPrefix(fmt.Sprintf("%T", node), "*plan."))
	}
	return newRelation("")
}

func (t *translator) scan(n *plan.Scan) *relation {
	table, err := t.Table(n)
	if err != nil {
		if values := listed(n); values != nil {
			return t.list(values)
		}
		t.refuse("%w", err)
		return newRelation("")
	}
	if table.View != nil {
		table.Name = t.view(n, table)
	}
	r, list := newRelation(""), &selection{translator: t}
	for i, field := range n.Fields {
		if field == plan.RowNumberField {
			t.refuse("Spark does not number the rows of %s", n.Name)
		} else if sql := table.Columns[plan.FieldAt(n.Table, field).Name]; sql == "" {
			t.refuse("Spark reads the column %s of %s differently", n.Out[i].Name, n.Name)
		} else {
			r.columns[n.Out[i].ID] = list.add(n.Out[i], t.stored(sql, n.Table, field))
		}
	}
	r.from = strings.ReplaceAll("("+list.String()+" FROM "+table.Name+")", "\n", breakInName)
	return r
}

// view names a table's files once, so that Spark can tell when it reads them twice.
func (t *translator) view(n *plan.Scan, table Table) string {
	if !reflect.ValueOf(n.Table).Comparable() {
		t.refuse("%s is a pack's table", n.Name)
		return ""
	}
	if _, named := t.views[n.Table]; !named {
		view := *table.View
		view.Name = t.newName(n.Name) + "_" + strings.ToLower(rand.Text()[:10])
		t.views[n.Table] = view
	}
	return t.views[n.Table].Name
}

func (t *translator) project(r *relation, out []*expr.Column, exprs []expr.Expr) *relation {
	columns := map[expr.ColumnID]expr.Expr{}
	for i, e := range exprs {
		columns[out[i].ID] = t.joinSubqueries(r, r.expand(e))
		operands := 0
		if expr.Any(columns[out[i].ID], func(expr.Expr) bool { operands++; return operands > mostOperands }) {
			t.refuse("an expression is too large")
			return newRelation("")
		}
	}
	r.columns = columns
	return r
}

func (t *translator) filter(r *relation, condition expr.Expr) *relation {
	if condition == nil {
		return r
	}
	r.fewest = 0
	var failing []expr.Expr
	for _, conjunct := range expr.Conjuncts(r.expand(condition)) {
		if t.joinMembership(r, conjunct) {
			continue
		}
		conjunct, v := t.joinSubqueries(r, conjunct), value{}
		switch {
		case !t.attempt(func() { v = t.value(conjunct) }):
			r.pending = append(r.pending, conjunct)
		case v.fails:
			failing = append(failing, conjunct)
		default:
			r.where = append(r.where, v.sql)
		}
	}
	if r.pending != nil { // which may drop the rows that they fail on
		r.pending = append(r.pending, failing...)
		return r
	}
	for _, conjunct := range failing {
		r.whereLast, r.fails = append(r.whereLast, t.value(conjunct).sql), true
	}
	return r
}

func (t *translator) orderKeys(r *relation, keys []plan.SortKey) []orderKey {
	return mapped(keys, func(key plan.SortKey) orderKey {
		sql := t.ordered(key.Column.T, t.needed(r, key.Column))
		if key.Descending {
			sql += " DESC"
		}
		if key.NullsFirst {
			return orderKey{key.Column.ID, sql + " NULLS FIRST"}
		}
		return orderKey{key.Column.ID, sql + " NULLS LAST"}
	})
}

// rowCount returns a constant that Spark takes as a number of rows, even when two are added.
func (t *translator) rowCount(r *relation, e expr.Expr) int64 {
	if c, ok := r.expand(e).(*expr.Const); ok {
		if n, ok := c.Value.(int64); ok && n >= 0 && n < math.MaxInt32/2 {
			return n
		}
	}
	t.refuse("Spark does not take %s as a number of rows", expr.Format(r.expand(e)))
	return 0
}

func (t *translator) limit(n *plan.Limit) *relation {
	r := t.exact(n.Input, "LIMIT")
	if n.Ties != nil {
		t.refuse("Spark has no WITH TIES")
	}
	clauses := r.orderBy()
	if n.Count != nil {
		count := t.rowCount(r, n.Count)
		if clauses += fmt.Sprint("\nLIMIT ", count); count <= 1 {
			r.most = 1
		}
	}
	if n.Offset != nil {
		clauses += fmt.Sprint("\nOFFSET ", t.rowCount(r, n.Offset))
	}
	r.wrap(nil, clauses)
	r.fewest = 0
	return r
}

func (t *translator) unique(n *plan.Unique) *relation {
	r := t.exact(n.Input, "DISTINCT ON")
	unsorted := plan.SetOf(n.Keys...)
	for _, key := range r.order {
		if len(unsorted) > 0 && !plan.SetOf(n.Keys...)[key.column] {
			break
		}
		delete(unsorted, key.column)
	}
	if len(unsorted) > 0 || r.order == nil {
		t.refuse("DISTINCT ON is not sorted by its keys")
	}
	list := &selection{translator: t}
	place := list.named("place", "row_number() OVER ("+t.partitionBy(r, n.Keys)+orderBy(" ", r.order)+")")
	r.wrap(list.items, "")
	r.where = []string{place + " = 1"}
	return r
}

func (t *translator) union(n *plan.Union) *relation {
	branches := mapped(n.Branches, func(branch plan.Node) *relation { return t.exact(branch, "UNION") })
	if slices.ContainsFunc(branches, func(r *relation) bool { return r.order != nil }) {
		t.refuse("Spark does not keep the order of a branch of UNION")
	}
	rows := make([][]value, len(branches))
	for i, r := range branches {
		rows[i] = mapped(n.Branches[i].Columns(), func(c *expr.Column) value { return t.needed(r, c) })
	}
	r, lists := t.stack(n.Out, rows)
	var selects []string
	for i, branch := range branches {
		selects, r.fails = append(selects, lists[i].String()+branch.body()), r.fails || branch.fails
	}
	r.from = subquery(strings.Join(selects, "\nUNION ALL "))
	return r
}

// stack returns a select list for each row, with one type for each column, and a relation that has the first one's names.
func (t *translator) stack(out []*expr.Column, rows [][]value) (*relation, []*selection) {
	r, lists := newRelation(""), mapped(rows, func([]value) *selection { return &selection{translator: t} })
	for i, c := range out {
		column, common := t.unify(c.T, mapped(rows, func(row []value) value { return row[i] }))
		for row, v := range slices.Backward(column) {
			common.sql, common.shown = v.sql, v.shown
			r.columns[c.ID] = lists[row].add(c, common)
		}
	}
	return r, lists
}

// with puts the definition in place of each reader. Spark would do the same with a WITH.
func (t *translator) with(n *plan.With) *relation {
	if plan.Any(n.Definition, mayVary) {
		t.refuse("%s must be computed just once", n.CTE.Name)
	}
	t.ctes[n.CTE] = n.Definition
	r := t.relation(n.Body)
	if slices.ContainsFunc(slices.AppendSeq(slices.Clip(r.pending), maps.Values(r.columns)), expr.HasSubquery) {
		t.refuse("a local subquery may read %s", n.CTE.Name)
	}
	return r
}

// mayVary reports that a step's result depends on the order in which its rows arrive.
func mayVary(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Limit, *plan.Unique, *plan.Window:
		return true
	case *plan.Aggregate:
		return slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Out.T.Kind == types.KindFloat })
	}
	return false
}
