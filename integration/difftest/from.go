package difftest

import (
	"slices"
	"strings"
)

// relation is an item of FROM.
type relation struct {
	node    *node
	columns []column
	// identity are sort keys on which only identical rows tie.
	identity []*node
	rows     int // at most
	// alias is set on a plain table.
	alias string
}

func (r relation) in(outer scope) scope {
	return scope{
		local: r.columns, visible: slices.Concat(r.columns, outer.visible), evaluations: outer.evaluations * max(r.rows, 1),
	}
}

func (g *generator) table(evaluations int) relation {
	t := g.tables[pick(g.random, []int{0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4})]
	if largest := g.tables[len(g.tables)-1]; largest.size*evaluations <= g.maxRows && g.chance(70) {
		t = largest
	}
	for t.size*evaluations > g.maxRows && t != g.tables[0] {
		t = g.tables[slices.Index(g.tables, t)-1]
	}
	alias := g.name("r")
	r := relation{node: t.reference(alias, g.tables), identity: []*node{sql(alias, ".id")}, rows: t.size, alias: alias}
	for _, c := range tableColumns {
		r.columns = append(r.columns, column{kind: c.kind, node: sql(alias, ".", c.name)})
	}
	return r
}

// derived makes a relation of what gives the query's rows.
func (g *generator) derived(q query, pieces ...any) relation {
	alias := g.name("q")
	r := relation{node: sql(sql(pieces...), " ", alias), rows: q.rows}
	for _, o := range q.outputs {
		r.columns = append(r.columns, column{kind: o.kind, node: sql(alias, ".", o.name)})
		key := sql(alias, ".", o.name)
		if o.kind.hasEqualForms() {
			key = sql(key, "::text")
		}
		r.identity = append(r.identity, key.needing(o.part))
	}
	return r
}

// item returns a relation that is not a join. The word lateral is written before a subquery.
func (g *generator) item(outer scope, lateral string) relation {
	switch roll := g.IntN(100); {
	case len(g.ctes) > 0 && roll < 50:
		if cte := pick(g.random, g.ctes); cte.rows*outer.evaluations <= g.maxRows {
			return g.derived(cte, cte.node)
		}
	case g.selects > 0 && (roll >= 75 || lateral != "" && roll >= 20):
		q := g.query(outer, g.outputs(g.someKinds()), anyRows)
		return g.derived(q, lateral, "(", q.node, ")")
	case roll >= 71 || lateral != "":
		return g.functionItem(outer)
	case roll >= 68:
		q := g.values(outer, g.outputs(g.someKinds()))
		return g.derived(q, "(", q.node, ")")
	}
	return g.table(outer.evaluations)
}

func (g *generator) functionItem(outer scope) relation {
	arguments := scope{local: outer.visible, noSubqueries: true}
	call := g.expand(g.oneOf("unnest({array})", "generate_series({0¦1}, {int} % 5)",
		"ROWS FROM (unnest({array}), generate_series(1, 2))"), arguments, nil, 0)
	outputs := g.outputs([]*kind{intKind, bigKind})
	if strings.HasPrefix(call.String(), "ROWS") {
		outputs = g.outputs([]*kind{intKind, intKind, bigKind})
	}
	r := g.derived(query{outputs: outputs, rows: 5}, call, " WITH ORDINALITY")
	var names []string
	for _, o := range outputs {
		names = append(names, o.name)
	}
	r.node = sql(r.node, "(", strings.Join(names, ", "), ")")
	return r
}

func (g *generator) from(outer scope) relation {
	r := g.item(outer, "")
	if g.chance(6) && len(columnsOf(r.columns, intKind)) > 0 {
		return g.star(outer, r)
	}
	for joins := 0; joins < 3 && g.chance(40); joins++ {
		r = g.join(outer, r)
	}
	return r
}

// star joins many tables, each by its unique key, to give the planner a choice of orders.
func (g *generator) star(outer scope, r relation) relation {
	for range pick(g.random, []int{2, 3, 4, 5, 11}) {
		right := g.table(outer.evaluations * 4)
		key := pick(g.random, columnsOf(r.columns, intKind)).node
		if g.chance(50) {
			key = sql("1 + abs(", key, ") % 4")
		}
		r = joined(r, g.oneOf("", "", "LEFT "), right, sql(" ON ", key, " = ", right.alias, ".id"), r.rows)
	}
	return r
}

func (g *generator) join(outer scope, left relation) relation {
	how := g.oneOf("", "", "", "LEFT ", "LEFT ", "LEFT ", "RIGHT ", "FULL ", "CROSS ")
	beside := left.in(outer)
	var right relation
	switch roll := g.IntN(100); {
	case roll < 15 && how != "CROSS " && len(columnsOf(left.columns, bigKind)) > 0:
		// A join on a unique key multiplies no rows, so both of its sides may be large.
		right = g.table(outer.evaluations)
		on := sql(" ON ", pick(g.random, columnsOf(left.columns, bigKind)).node, " = ", right.alias, ".id")
		return joined(left, how, right, on, left.rows+right.rows)
	case roll < 30 && how != "RIGHT " && how != "FULL ":
		right = g.item(beside, "LATERAL ")
	default:
		apart := scope{visible: outer.visible, evaluations: beside.evaluations}
		if right = g.item(apart, ""); roll >= 88 {
			right = g.join(apart, right)
		}
	}
	rows := max(left.rows, 1) * (right.rows + 1)
	switch {
	case how == "CROSS ":
		return joined(left, how, right, sql(), rows)
	case left.alias != "" && right.alias != "" && g.chance(15):
		c, alias := pick(g.random, tableColumns), g.name("u")
		r := joined(left, how, right, sql(" USING (", c.name, ") AS ", alias), rows)
		r.columns = append(r.columns, column{kind: c.kind, node: sql(alias, ".", c.name)})
		return r
	}
	both := relation{columns: slices.Concat(left.columns, right.columns), rows: rows}.in(outer)
	// PostgreSQL runs a full join only on an equality.
	equality, second := g.equality(left.columns, right.columns), g.equality(left.columns, right.columns)
	switch {
	case equality == nil && how == "FULL ":
		equality = sql("true")
	case equality == nil || how != "FULL " && g.chance(20):
		equality = g.expression(both, boolKind, 2)
	case second != nil && g.chance(15):
		equality = sql(equality, optional(" AND ", second))
	case g.chance(35):
		equality = sql(equality, optional(" AND ", g.expression(both, boolKind, 2)))
	}
	return joined(left, how, right, sql(" ON ", equality), rows)
}

// equality compares a column of each side. It returns nil if they have no kind in common.
func (g *generator) equality(left, right []column) *node {
	for range 20 {
		k := pick(g.random, kinds)
		a, b := columnsOf(left, k), columnsOf(right, k)
		if k == numericKind && g.chance(20) {
			b = columnsOf(right, bigKind)
		}
		if len(a) > 0 && len(b) > 0 {
			return typed(boolKind, pick(g.random, a).reference(), " = ", pick(g.random, b).reference())
		}
	}
	return nil
}

// joined shrinks to either of its sides.
func joined(left relation, how string, right relation, condition *node, rows int) relation {
	l, r := &part{}, &part{}
	result := relation{
		node: sql(sql("(").needing(r, l), left.node.needing(l), sql(" ", how, "JOIN ").needing(l, r),
			right.node.needing(r), sql(condition, ")").needing(l, r)),
		columns: slices.Concat(left.columns, right.columns), rows: rows,
	}
	result.identity = []*node{commas(left.identity).needing(l), commas(right.identity).needing(r)}
	return result
}
