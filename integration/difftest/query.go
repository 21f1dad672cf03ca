package difftest

import (
	"slices"
	"strings"
)

// output is a column of a query's result.
type output struct {
	name string
	kind *kind
	part *part
}

type query struct {
	node    *node
	outputs []output
	rows    int // at most
	// chooses means that the query keeps one of several equal rows.
	chooses bool
	// sorted means that it ends in ORDER BY.
	sorted bool
}

type cardinality bool

const (
	anyRows cardinality = false
	oneRow  cardinality = true // at most
)

func newQuery(r random, tables []*table) *node {
	g := &generator{random: r, tables: tables, selects: r.between(1, 7), maxRows: 20_000}
	if r.chance(1) {
		g.selects, g.maxRows = r.between(1, 3), 400_000
	}
	return g.query(scope{evaluations: 1}, g.outputs(g.someKinds()), anyRows).node
}

func (g *generator) someKinds() []*kind {
	list := make([]*kind, g.between(1, 4))
	for i := range list {
		list[i] = pick(g.random, kinds)
	}
	return list
}

func (g *generator) outputs(list []*kind) (outputs []output) {
	for _, k := range list {
		outputs = append(outputs, output{g.name("c"), k, &part{}})
	}
	return outputs
}

func eachOutput(outputs []output, write func(output) *node) *node {
	var items []*node
	for _, o := range outputs {
		items = append(items, write(o).needing(o.part))
	}
	return commas(items)
}

func (g *generator) sortByAll(outputs []output) *node {
	outputs = slices.Clone(outputs)
	g.Shuffle(len(outputs), func(i, j int) { outputs[i], outputs[j] = outputs[j], outputs[i] })
	return eachOutput(outputs, func(o output) *node { return sql(o.name, g.direction()) })
}

func (g *generator) query(outer scope, outputs []output, size cardinality) query {
	g.selects--
	var with *node
	if g.selects > 0 && g.chance(15) {
		with = g.with(outer)
		defer func() { g.ctes = g.ctes[:len(g.ctes)-1] }()
	}
	var q query
	if g.selects > 0 && g.chance(15) {
		q = g.setOperation(outer, outputs)
	} else {
		q = g.selection(outer, outputs, size)
	}
	q.node = sql(with, q.node)

	var order *part
	if !q.sorted && (size == oneRow && q.rows > 1 || g.chance(25)) {
		order = &part{}
		q.node, q.chooses = sql(q.node, g.orderAndLimit(outputs, size).needing(order)), true
	}
	if q.chooses && slices.ContainsFunc(outputs, func(o output) bool { return o.kind.hasEqualForms() }) {
		items := eachOutput(outputs, func(o output) *node { return sql(o.kind.settled(o.name), " AS ", o.name) })
		if q.node = sql("SELECT ", items, " FROM (", q.node, ") ", g.name("q")); order != nil {
			order = &part{}
			q.node = sql(q.node, sql(" ORDER BY ", g.sortByAll(outputs)).needing(order))
		}
	}
	q.node.isQuery, q.node.order = true, order
	return q
}

// orderAndLimit sorts by every column, so that rows that tie are equal.
func (g *generator) orderAndLimit(outputs []output, size cardinality) *node {
	order := sql(" ORDER BY ", g.sortByAll(outputs))
	switch {
	case size == oneRow:
		return sql(order, " LIMIT 1", optional(g.oneOf("", "", " OFFSET 1")))
	case g.chance(25):
		return order
	}
	limit := g.oneOf(" LIMIT 0", " LIMIT 1", " LIMIT 2", " LIMIT 3", " LIMIT 10", " LIMIT 2100", " LIMIT ALL",
		" FETCH FIRST 2 ROWS WITH TIES")
	return sql(order, optional(limit), optional(g.oneOf("", "", "", " OFFSET 1", " OFFSET 4")))
}

// with adds a CTE to those in scope.
func (g *generator) with(outer scope) *node {
	name := g.name("w")
	if g.chance(30) {
		q := g.recursive(name)
		g.ctes = append(g.ctes, query{node: sql(name), outputs: q.outputs, rows: q.rows})
		return optional("WITH RECURSIVE ", name, " AS (", q.node, ") ")
	}
	q := g.query(outer, g.outputs(g.someKinds()), anyRows)
	g.ctes = append(g.ctes, query{node: sql(name), outputs: q.outputs, rows: q.rows})
	return optional("WITH ", name, " AS ", optional(g.oneOf("", "", "MATERIALIZED ", "NOT MATERIALIZED ")), "(", q.node, ") ")
}

// recursive follows the column k from row to row, for a few steps or until it finds nothing new.
func (g *generator) recursive(name string) query {
	outputs := g.outputs([]*kind{intKind, intKind, textKind})
	t := g.tables[g.between(1, 2)]
	text := g.oneOf(
		"SELECT id AS $1, 0 AS $2, s AS $3 FROM $t UNION ALL SELECT k, $2 + 1, $3 || v FROM $w JOIN $t ON id = $1 WHERE $2 < 3",
		"SELECT k AS $1, 0 AS $2, s AS $3 FROM $t UNION SELECT k, ($2 + 1) % 2, s FROM $w LEFT JOIN $t ON id = $1",
		"SELECT 1 AS $1, 1 AS $2, 'a' AS $3 UNION ALL SELECT $1 + 1, (SELECT count(*)::int FROM $t WHERE k < $1), $3 || $2 FROM $w WHERE $1 < 6",
	)
	text = strings.NewReplacer("$1", outputs[0].name, "$2", outputs[1].name, "$3", outputs[2].name, "$t", t.name, "$w",
		name).Replace(text)
	return query{node: sql(text), outputs: outputs, rows: 4 * t.size}
}

func (g *generator) setOperation(outer scope, outputs []output) query {
	operator := g.oneOf("UNION ALL", "UNION ALL", "UNION", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
	left, right := g.query(outer, outputs, anyRows), g.query(outer, outputs, anyRows)
	l, r := &part{}, &part{}
	return query{
		node: sql(sql("(", left.node, ")").needing(l), sql(" ", operator, " ").needing(l, r),
			sql("(", right.node, ")").needing(r)),
		outputs: outputs, rows: left.rows + right.rows + 2, chooses: operator != "UNION ALL",
	}
}

func (g *generator) values(outer scope, outputs []output) query {
	s := scope{local: outer.visible, noSubqueries: true}
	rows := make([]*node, g.between(1, 4))
	for i := range rows {
		rows[i] = optional("(", eachOutput(outputs, func(o output) *node { return g.expression(s, o.kind, 0) }), ")")
	}
	names := eachOutput(outputs, func(o output) *node { return sql(o.name) })
	return query{
		node: sql("SELECT * FROM (VALUES ", commas(rows), ") ", g.name("q"), "(", names, ")"), outputs: outputs,
		rows: len(rows),
	}
}

func (g *generator) where(r relation, outer scope) *node {
	var conditions []*node
	if equality := g.equality(r.columns, outer.visible); equality != nil && g.chance(65) {
		conditions = append(conditions, optional(equality))
	}
	for len(conditions) < 3 && g.chance(50-15*len(conditions)) {
		condition := g.expression(r.in(outer), boolKind, g.between(1, 3))
		if g.chance(8) {
			// A condition that both sides of an OR have can be taken out of it.
			other := func() *node { return g.expression(r.in(outer), boolKind, 1) }
			condition = sql("(", condition, " AND ", other(), " OR ", other(), " AND ", condition, ")")
		}
		conditions = append(conditions, optional(condition, optional(g.oneOf("", "", "", " IS NOT FALSE", " IS NOT TRUE"))))
	}
	if conditions == nil {
		return nil
	}
	return optional(" WHERE ", &node{text: " AND ", children: conditions})
}

func (g *generator) selection(outer scope, outputs []output, size cardinality) query {
	r := g.from(outer)
	q := query{outputs: outputs, rows: max(r.rows, 2)}
	s, clauses := r.in(outer), sql(" FROM ", r.node, g.where(r, outer))
	switch roll := g.IntN(100); {
	case roll < 8 || size == oneRow && roll < 60:
		if q.rows = 1; g.chance(70) {
			return g.aggregatesOnly(q, s, clauses)
		}
		// These make one group even if no column is an aggregate.
		s, clauses = g.grouped(s, outer, nil, nil), sql(clauses,
			g.oneOf(" HAVING count(*) >= 0", " HAVING count(*) > 1", " GROUP BY ()"))
	case roll < 35:
		var groupBy *node
		s, groupBy = g.groupBy(s, outer)
		clauses, q.rows = sql(clauses, groupBy), 2*q.rows
	case roll < 55:
		s.special = g.windows(r, s)
	}
	var distinct, order *node
	switch roll := g.IntN(100); {
	case roll < 10:
		distinct, q.chooses = optional("DISTINCT "), true
	case roll < 20 && size == anyRows && len(s.local) > 0:
		key, _ := g.key(s)
		sorted := &part{}
		q.chooses, q.sorted = true, true
		order = sql(" ORDER BY ", key.node, g.direction(), ", ", g.sortByAll(outputs))
		switch {
		case roll < 16:
			distinct = sql("DISTINCT ON (", key.node, ") ").needing(sorted)
		case roll < 18:
			order = sql(order, " LIMIT ", g.number(1, 5))
		default:
			order = sql(" ORDER BY ", key.node, g.direction(), " FETCH FIRST ", g.number(1, 5), " ROWS WITH TIES")
		}
		order = order.needing(sorted)
	}
	items := eachOutput(outputs, func(o output) *node {
		if o.kind == intKind && size == anyRows && !q.sorted && g.chance(3) {
			q.rows *= 3
			return sql(g.expand(g.oneOf("unnest({array})", "generate_series(1, {int} % 4)"), s.localOnly(), nil, 0),
				" AS ", o.name)
		}
		return sql(g.expression(s, o.kind, g.between(0, 2)), " AS ", o.name)
	})
	q.node = sql("SELECT ", distinct, items, clauses, order)
	return q
}

// aggregatesOnly makes the usual query of one row, in which each column is an aggregate.
func (g *generator) aggregatesOnly(q query, input scope, clauses *node) query {
	items := eachOutput(q.outputs, func(o output) *node { return sql(g.aggregate(input, o.kind), " AS ", o.name) })
	q.node = sql("SELECT ", items, clauses)
	return q
}
