package difftest

// quadraticRows is the most rows for which a frame may be computed anew for each.
const quadraticRows = 600

func (g *generator) partitionBy(s scope) *node {
	if len(s.local) == 0 || g.chance(35) {
		return nil
	}
	key, _ := g.key(s)
	return optional("PARTITION BY ", key.node)
}

func (g *generator) frame(mode string, offsets []string, rows int) *node {
	bound := func(i int) string {
		offset := pick(g.random, offsets)
		return []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING",
			"UNBOUNDED FOLLOWING"}[i]
	}
	start := g.between(0, 3)
	end := g.between(max(start, 1), 4)
	exclusion := g.oneOf("", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")
	if rows > quadraticRows && (mode != "ROWS" || start == 0 || end == 4) {
		start, exclusion = 0, ""
	}
	return optional(" ", mode, " BETWEEN ", bound(start), " AND ", bound(end), optional(exclusion))
}

var (
	counts       = []string{"0", "1", "2", "5"}
	intervals    = []string{"'1 day'", "'1 month'", "'30 years'"}
	rangeOffsets = map[*kind][]string{
		intKind: counts, bigKind: counts, numericKind: {"0", "0.5", "10"}, floatKind: {"0", "0.5", "10"},
		dateKind: intervals, timestampKind: intervals, intervalKind: intervals,
	}
)

// peerWindow returns a window function that treats rows that tie alike.
func (g *generator) peerWindow(s scope, k *kind, rows int) *node {
	var order, frame *node
	if len(s.local) > 0 && g.chance(80) {
		key, _ := g.key(s)
		order = optional(" ORDER BY ", key.node, g.direction())
		if roll := g.IntN(100); roll < 30 {
			frame = g.frame("GROUPS", counts, rows)
		} else if roll < 65 && rangeOffsets[key.kind] != nil {
			frame = g.frame("RANGE", rangeOffsets[key.kind], rows)
		}
	}
	over := sql(" OVER (", g.partitionBy(s), order, frame, ")")
	switch {
	case k == bigKind && g.chance(40):
		return k.settled(g.oneOf("rank()", "dense_rank()"), over)
	case k == floatKind && g.chance(60):
		return k.settled(g.oneOf("percent_rank()", "cume_dist()"), over)
	}
	return g.commutative(s, k, over)
}

// windows returns a maker of window functions. Those that tell tied rows apart
// share one order in which only identical rows tie: with two such orders, which
// of those rows gets which pair of results would be open.
func (g *generator) windows(r relation, s scope) func(*kind) *node {
	key, _ := g.key(s)
	window := sql(g.partitionBy(s), " ORDER BY ", commas([]*node{optional(key.node, g.direction()), commas(r.identity)}))
	return func(k *kind) *node {
		if g.chance(45) {
			return g.peerWindow(s, k, r.rows)
		}
		over := sql(" OVER (", window, g.frame("ROWS", counts, r.rows), ")")
		template := g.oneOf("{lag¦lead}({K})", "{lag¦lead}({K}, {0¦2¦-1}, {K})", "{lag¦lead}({K}, {int})",
			"{first_value¦last_value}({K})", "nth_value({K}, {1¦2¦3})")
		switch roll := g.IntN(100); {
		case (k == intKind || k == bigKind) && roll < 35:
			template = "{row_number()¦row_number()¦ntile(3)}"
		case k == arrayKind && roll < 50 && r.rows <= quadraticRows:
			template = "array_agg({int}::int)"
		case k == textKind && roll < 30 && r.rows <= quadraticRows:
			template = "string_agg({text}, ',')"
		case roll >= 65:
			return g.commutative(s, k, over)
		}
		n := typed(k, "(", g.expand(template, s.localOnly(), k, 0).untyped(), over, ")")
		if k == intKind {
			n = typed(k, n.untyped(), "::int")
		}
		n.sealed = true
		return n
	}
}
