package grammar

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// joinWords are no table's alias without AS, beside the clauseWords.
var joinWords = words(`join inner cross left right full natural semi anti on using pivot unpivot tablesample
	match_recognize set when`)

func (p *parser) from() []*pg.Node {
	if !p.hive {
		return list(p, func() *pg.Node { return p.joins(p.relation()) })
	}
	// In Spark a comma binds as tightly as JOIN, so that a condition sees all the tables before it.
	defer p.backTo(p.depth)
	item := p.joins(p.relation())
	for ; p.take(","); p.deeper() {
		item = p.joins(crossJoin(item, p.relation()))
	}
	return []*pg.Node{item}
}

func (p *parser) joins(left *pg.Node) *pg.Node {
	defer p.backTo(p.depth)
	for ; ; p.deeper() {
		switch j := p.joinKind(); {
		case j != nil:
			left = p.join(j, left)
		case p.hive && p.take("lateral view"):
			left = p.lateralView(left)
		case p.hive && p.take("pivot ("):
			left = p.pivot(left)
		case p.hive && p.take("unpivot"):
			left = p.unpivot(left)
		default:
			return left
		}
	}
}

var joinTypes = map[string]pg.JoinType{
	"": pg.JoinType_JOIN_INNER, "inner": pg.JoinType_JOIN_INNER, "cross": pg.JoinType_JOIN_INNER,
	"left": pg.JoinType_JOIN_LEFT, "right": pg.JoinType_JOIN_RIGHT, "full": pg.JoinType_JOIN_FULL,
	"semi": pg.JoinType_JOIN_SEMI, "anti": pg.JoinType_JOIN_ANTI,
}

// joinKind reads up to the word JOIN, or returns nil.
func (p *parser) joinKind() *pg.JoinExpr {
	start, j := p.at, &pg.JoinExpr{IsNatural: p.take("natural")}
	kind := p.takeAny("inner", "cross", "left", "right", "full")
	if p.hive && (kind == "" || kind == "left") && p.takeAny("semi", "anti") != "" {
		kind = p.previous().key
	} else if kind != "" {
		p.take("outer")
	}
	if p.at == start && !p.sees("join") {
		return nil
	}
	p.expect("join")
	j.Jointype = joinTypes[kind]
	return j
}

func (p *parser) join(j *pg.JoinExpr, left *pg.Node) *pg.Node {
	needsCondition := !p.hive && !j.IsNatural && p.token(p.at-2).key != "cross"
	if j.Larg, j.Rarg = left, p.relation(); needsCondition {
		j.Rarg = p.joins(j.Rarg)
	}
	switch {
	case j.IsNatural || !p.hive && !needsCondition:
	case p.take("on"):
		j.Quals = p.condition()
	case p.take("using"):
		j.UsingClause = p.names()
	case needsCondition:
		p.fail()
	}
	return joinNode(j)
}

func (p *parser) lateralView(left *pg.Node) *pg.Node {
	j := &pg.JoinExpr{Jointype: pg.JoinType_JOIN_INNER, Larg: left}
	if p.take("outer") {
		j.Jointype, j.Quals = pg.JoinType_JOIN_LEFT, boolean(nowhere, true)
	}
	generator, alias := p.functionCall(), &pg.Alias{}
	if !p.sees("as") {
		alias.Aliasname = p.name()
	}
	if p.take("as") || p.seesAlias() {
		alias.Colnames = stringNodes(list(p, p.name)...)
	}
	j.Rarg = functionItem(alias, generator)
	return joinNode(j)
}

func (p *parser) seesAlias() bool {
	t := p.peek()
	return p.isName(t) && !p.startsClause(t) && (!joinWords[t.key] || !p.hive && hiveWords[t.key])
}

// alias returns nil if there is none.
func (p *parser) alias() *pg.Alias {
	if !p.take("as") && !p.seesAlias() {
		return nil
	}
	alias := &pg.Alias{Aliasname: p.lowerName()}
	if p.sees("(") {
		alias.Colnames = p.names()
	}
	return alias
}

func (p *parser) table() *pg.RangeVar {
	start, parts := p.peek(), p.path()
	if len(parts) > 3 {
		p.invalid(start, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	}
	parts = append([]string{"", ""}, parts...)[len(parts)-1:]
	if p.hive && parts[0] == "spark_catalog" {
		parts[0] = ""
	}
	if p.hive && parts[1] == "default" {
		parts[1] = "public"
	}
	return &pg.RangeVar{
		Catalogname: parts[0], Schemaname: parts[1], Relname: parts[2],
		Inh: true, Relpersistence: "p", Location: int32(start.start),
	}
}

func (p *parser) tableNode() *pg.Node { return &pg.Node{Node: &pg.Node_RangeVar{RangeVar: p.table()}} }

var fileFormats = words("parquet csv json delta")

func (p *parser) relation() *pg.Node {
	defer p.backTo(p.depth)
	p.deeper()
	at, isLateral := p.here(), !p.sees("lateral view") && p.take("lateral")
	p.refuseAny("json_table (", "stream (")
	var item *pg.Node
	switch {
	case p.opensQuery(p.at):
		item = derived(p.subquery(), nil)
		item.GetRangeSubselect().Lateral = isLateral
	case p.take("("):
		item = p.joins(p.relation())
		p.expect(")")
	case p.hive && p.sees("values"):
		item = derived(p.values(), nil)
	case p.take("unnest"):
		item = functionItem(nil, bracketed(p, func() *pg.Node { return call(at, "unnest", p.expression()) })...)
		item.GetRangeFunction().Ordinality = p.take("with ordinality")
	case !p.hive && p.take("table ("):
		item = p.tableFunction()
		p.expect(")")
	case p.take("table ("):
		item = functionItem(nil, p.functionCall())
		p.expect(")")
	case p.peek().kind == stringToken:
		item = functionItem(nil, form(at, "read_files", text(at, p.stringValue())))
	case p.hive && fileFormats[p.peek().key] && p.ahead(1).key == "." && p.ahead(2).kind == quotedToken:
		format := p.next().key
		p.next()
		item = functionItem(nil, form(at, "read_"+format, text(at, p.name())))
	case p.ahead(1).key == "(" || p.ahead(1).key == "." && p.ahead(3).key == "(":
		item = functionItem(nil, p.functionCall())
	default:
		item = p.tableNode()
		p.refuseAny("for version", "for timestamp", "for system_version", "for system_time", "version as of",
			"timestamp as of", "with (")
	}
	return p.sampledAndAliased(item)
}

func (p *parser) sampledAndAliased(item *pg.Node) *pg.Node {
	if p.hive && p.take("tablesample") {
		item = p.sample(item)
	}
	if alias := p.alias(); alias != nil {
		item = withAlias(item, alias)
	}
	p.refuseAny("match_recognize")
	if !p.hive && p.take("tablesample") {
		p.expectAny("bernoulli", "system")
		item = p.sample(item)
	}
	return item
}

func withAlias(item *pg.Node, alias *pg.Alias) *pg.Node {
	var place **pg.Alias
	switch n := item.Node.(type) {
	case *pg.Node_RangeVar:
		place = &n.RangeVar.Alias
	case *pg.Node_RangeSubselect:
		place = &n.RangeSubselect.Alias
	case *pg.Node_RangeFunction:
		place = &n.RangeFunction.Alias
	case *pg.Node_JoinExpr:
		place = &n.JoinExpr.Alias
	}
	if place == nil || *place != nil {
		return derived(selectAll(item), alias)
	}
	*place = alias
	return item
}

// sample keeps each row by chance, or the first so many.
func (p *parser) sample(item *pg.Node) *pg.Node {
	q := selectAll(item)
	p.expect("(")
	p.refuseAny("bucket")
	at, amount := p.here(), p.value()
	if p.hive && p.expectAny("percent", "rows") == "rows" {
		q.LimitCount, q.LimitOption = amount, pg.LimitOption_LIMIT_OPTION_COUNT
	} else {
		chance := call(at, "*", pg.MakeFuncCallNode(stringNodes("pg_catalog", "random"), nil, at), integer(100))
		q.WhereClause = operator(pg.A_Expr_Kind_AEXPR_OP, at, "<", chance, amount)
	}
	p.expect(")")
	p.refuseAny("repeatable")
	return derived(q, aliasOf(item))
}

// aliasOf returns the name of an item of FROM, for a query that takes its place, or nil.
func aliasOf(item *pg.Node) *pg.Alias {
	table := item.GetRangeVar()
	name := cmp.Or(item.GetRangeSubselect().GetAlias().GetAliasname(), table.GetAlias().GetAliasname(), table.GetRelname())
	if name == "" {
		return nil
	}
	return &pg.Alias{Aliasname: name}
}
