package difftest

import (
	"slices"
	"strconv"
	"strings"
)

// generator makes one random query whose answer SQL decides, but for the order of its rows.
type generator struct {
	random
	tables []*table
	// ctes are those in scope.
	ctes  []query
	names int
	// selects is how many more SELECTs the query may have.
	selects int
	// maxRows bounds the rows that one step of the query handles, over all the times that it is run.
	maxRows int
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

// column is a value that expressions can refer to.
type column struct {
	kind *kind
	node *node
	// chosen means that it is any one of several equal values, as a grouping key is.
	chosen bool
}

func (c column) reference() *node {
	if c.chosen {
		return c.kind.settled(c.node)
	}
	return typed(c.kind, c.node)
}

// scope is what an expression may use.
type scope struct {
	local []column
	// visible are the columns that a subquery sees, those of outer queries too.
	visible []column
	// evaluations bounds how often the expression is computed, so that queries stay quick.
	evaluations int
	// special makes an aggregate or a window function, where one is allowed. It may return nil.
	special      func(*kind) *node
	noSubqueries bool
}

// localOnly is the scope of an aggregate's arguments. With only outer columns, it would belong to the outer query.
func (s scope) localOnly() scope { return scope{local: s.local, noSubqueries: true} }

func columnsOf(columns []column, k *kind) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return c.kind != k && (k != bigKind || c.kind != intKind)
	})
}

func (g *generator) leaf(s scope, k *kind) *node {
	columns := columnsOf(s.local, k)
	if len(columns) == 0 || len(s.visible) > 0 && g.chance(25) {
		columns = columnsOf(s.visible, k)
	}
	if len(columns) == 0 || g.chance(20) {
		return typed(k, k.constants(g.random))
	}
	return pick(g.random, columns).reference()
}

func (g *generator) expression(s scope, k *kind, depth int) *node {
	if s.special != nil && g.chance(45) {
		if n := s.special(k); n != nil {
			return n
		}
	}
	switch roll := g.IntN(100); {
	case depth <= 0 || roll < 25 && k != boolKind:
		return g.leaf(s, k)
	case roll < 36 && !s.noSubqueries && g.selects > 0 && s.evaluations <= g.maxRows/2:
		return g.subquery(s, k)
	case roll >= 97:
		return k.settled(g.expand("{greatest¦least}({K}, {K})", s, k, depth-1))
	case roll >= 95 && failingTemplates[k] != nil:
		n := g.expand(pick(g.random, failingTemplates[k]), s, k, depth-1)
		n.mayFail = true
		return n
	case roll >= 85:
		return g.expand(pick(g.random, anyKindTemplates), s, k, depth-1)
	case roll >= 82 && guardedTemplates[k] != nil && len(columnsOf(s.local, intKind)) > 0:
		divisor := pick(g.random, columnsOf(s.local, intKind)).node.String()
		return g.expand(strings.ReplaceAll(pick(g.random, guardedTemplates[k]), "$", divisor), s, k, depth-1)
	}
	return g.expand(pick(g.random, templates[k]), s, k, depth-1)
}

// kindIn prefers the kinds that there are columns of.
func (g *generator) kindIn(s scope) *kind {
	if len(s.local) > 0 && g.chance(50) {
		return pick(g.random, s.local).kind
	}
	return pick(g.random, kinds)
}

func (g *generator) expand(template string, s scope, k *kind, depth int) *node {
	var pieces []any
	named := map[string]*kind{"K": k, "T": g.kindIn(s)}
	for _, k := range kinds {
		named[k.name] = k
	}
	for template != "" {
		var text, hole string
		text, template, _ = strings.Cut(template, "{")
		hole, template, _ = strings.Cut(template, "}")
		if named[hole] != nil {
			pieces = append(pieces, text, g.expression(s, named[hole], depth))
		} else {
			pieces = append(pieces, text, among(hole)(g.random))
		}
	}
	return typed(k, pieces...)
}

// key is an expression to group, partition or sort by. It is never a bare constant, which would be a position.
func (g *generator) key(s scope) (key column, isColumn bool) {
	c := pick(g.random, s.local)
	if likely := columnsOf(s.local, g.kindIn(s)); len(likely) > 0 {
		c = pick(g.random, likely)
	}
	if g.chance(75) {
		return c, true
	}
	k := pick(g.random, kinds)
	n := typed(k, "CASE WHEN ", c.reference(), " IS NOT NULL THEN ", g.expression(s.localOnly(), k, 1), " END")
	if c.kind == intKind || c.kind == bigKind {
		k, n = bigKind, typed(bigKind, "(", c.reference(), g.oneOf(" % 2", " % 3", " / 10"), ")")
	}
	return column{kind: k, node: n}, false
}

func (g *generator) direction() *node {
	return optional(g.oneOf("", "", " DESC"), g.oneOf("", "", "", " NULLS FIRST", " NULLS LAST"))
}

// subquery returns an expression that holds a query, which may be correlated.
func (g *generator) subquery(s scope, k *kind) *node {
	if g.chance(25) {
		s.visible, s.evaluations = nil, 1+s.evaluations/50
	}
	rows := func(want ...*kind) *node { return g.query(s, g.outputs(want), anyRows).node }
	switch t, roll := g.kindIn(s), g.IntN(100); {
	case k == boolKind && roll < 40:
		return typed(k, "(", g.oneOf("", "NOT "), "EXISTS (", rows(t), "))")
	case k == boolKind && roll < 85 && t != arrayKind:
		return typed(k, "(", g.leaf(s, t),
			g.oneOf(" IN", " IN", " NOT IN", " NOT IN", " > ALL", " <= ANY", " <> ANY", " = ALL"), " (", rows(t), "))")
	case k == boolKind:
		return typed(k, "((", g.leaf(s, intKind), ", ", g.leaf(s, t), g.oneOf(") IN (", ") NOT IN (", ") < ANY ("),
			rows(intKind, t), "))")
	case k == intKind && roll < 15:
		n := typed(k, "(SELECT r.i FROM t1 r WHERE r.k = ", g.leaf(scope{local: s.visible}, intKind), ")")
		n.mayFail = true
		return n
	case k == arrayKind && roll < 60:
		return typed(k, "ARRAY(SELECT x::int FROM (", rows(intKind), ") ", g.name("q"), "(x) ORDER BY 1 LIMIT 5)")
	}
	return typed(k, "(", g.query(s, g.outputs([]*kind{k}), oneRow).node, ")")
}
