package difftest

import "slices"

// grouped returns the scope above a GROUP BY. Subqueries see only the keys that are columns.
func (g *generator) grouped(input, outer scope, keys, columnKeys []column) scope {
	return scope{
		local: keys, visible: slices.Concat(columnKeys, outer.visible), evaluations: input.evaluations,
		special: func(k *kind) *node {
			if k == bigKind && len(columnKeys) > 0 && g.chance(10) {
				key := pick(g.random, columnKeys)
				return k.settled("rank(", key.node, ") WITHIN GROUP (ORDER BY ", g.argument(input, key.kind),
					g.direction(), ")")
			}
			return g.aggregate(input, k)
		},
	}
}

func (g *generator) groupBy(input, outer scope) (scope, *node) {
	var keys, columnKeys []column
	var written []*node
	for range g.between(1, 3) {
		key, isColumn := g.key(input)
		key.chosen = true
		if keys, written = append(keys, key), append(written, optional(key.node)); isColumn {
			columnKeys = append(columnKeys, key)
		}
	}
	s, list := g.grouped(input, outer, keys, columnKeys), commas(written)
	groups := s
	if g.chance(30) {
		list = g.groupingSets(written)
		s.local = append(s.local, column{kind: intKind, node: sql("GROUPING(", commas(written), ")")})
	}
	clause := sql(" GROUP BY ", list)
	if g.chance(30) {
		clause = sql(clause, optional(" HAVING ", g.expression(s, boolKind, 2)))
	}
	if g.chance(15) {
		s.special = func(k *kind) *node {
			if g.chance(50) {
				return groups.special(k)
			}
			return g.peerWindow(groups, k, input.evaluations)
		}
	}
	return s, clause
}

func (g *generator) groupingSets(keys []*node) *node {
	switch g.IntN(4) {
	case 0:
		return sql("ROLLUP (", commas(keys), ")")
	case 1:
		return sql("CUBE (", commas(keys), ")")
	case 2:
		return sql(g.oneOf("", "DISTINCT "), commas([]*node{keys[0], sql("ROLLUP (", commas(keys), ")")}))
	}
	sets := []*node{optional("(", commas(keys), ")")}
	for range g.between(1, 3) {
		sets = append(sets,
			optional("(", commas(slices.DeleteFunc(slices.Clone(keys), func(*node) bool { return g.chance(50) })), ")"))
	}
	return sql("GROUPING SETS (", commas(sets), ")")
}

func (g *generator) argument(s scope, k *kind) *node {
	return g.expression(s.localOnly(), k, g.IntN(2))
}

func (g *generator) filter(s scope) *node {
	if !g.chance(20) {
		return nil
	}
	return optional(" FILTER (WHERE ", g.expression(s.localOnly(), boolKind, 1), ")")
}

// commutative returns an aggregate to which the order of rows means nothing, followed by over.
func (g *generator) commutative(s scope, k *kind, over *node) *node {
	if aggregateTemplates[k] == nil || k != boolKind && g.chance(30) {
		return k.settled(g.oneOf("min(", "max("), g.argument(s, k), ")", g.filter(s), over)
	}
	call := g.expand(pick(g.random, aggregateTemplates[k]), s.localOnly(), nil, g.IntN(2))
	n := typed(k, call, ")", g.filter(s), over)
	n.sealed = true
	return n
}

func (g *generator) aggregate(s scope, k *kind) *node {
	distinct := g.oneOf("", "DISTINCT ")
	switch roll := g.IntN(100); {
	case k == textKind && roll < 40:
		value := sql(g.argument(s, textKind), "::text")
		return k.settled("left(string_agg(", distinct, value, ", ',' ORDER BY ", value, g.direction(), ")",
			g.filter(s), ", 200)")
	case k == arrayKind && roll < 70:
		value := sql(g.argument(s, intKind), "::int")
		return k.settled("(array_agg(", distinct, value, " ORDER BY ", value, g.direction(), ")", g.filter(s), ")[:20]")
	case k == bigKind && roll < 20:
		return k.settled("count(DISTINCT ", g.argument(s, g.kindIn(s)), ")", g.filter(s))
	case k == numericKind && roll < 10:
		return k.settled(g.oneOf("sum", "avg"), "(DISTINCT ", g.argument(s, bigKind), ")::numeric")
	case k == floatKind && roll < 30:
		return k.settled("percentile_cont(", g.oneOf("0", "0.25", "0.5", "1"), ") WITHIN GROUP (ORDER BY ",
			g.argument(s, intKind), g.direction(), ")")
	case k == bigKind && roll < 25:
		return k.settled(g.oneOf("rank", "dense_rank"), "(2) WITHIN GROUP (ORDER BY ", g.argument(s, intKind),
			g.direction(), ")")
	case roll >= 95:
		return k.settled("percentile_disc(0.5) WITHIN GROUP (ORDER BY ", g.argument(s, k), g.direction(), ")", g.filter(s))
	}
	return g.commutative(s, k, nil)
}
