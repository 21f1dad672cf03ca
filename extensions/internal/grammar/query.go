package grammar

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

var (
	queryStarts = words("select with values table from")
	// afterQuery can follow a query in brackets within a larger one.
	afterQuery = words("union intersect except minus order limit offset fetch sort cluster distribute |>")
	// clauseWords are no alias without AS.
	clauseWords = words(`from where group having window qualify order limit offset fetch union intersect except minus
		lateral cluster distribute sort into for select returning`)
	// hiveWords are among those only in Spark.
	hiveWords = words("qualify minus lateral cluster distribute sort semi anti pivot unpivot")
)

func (p *parser) startsClause(t token) bool {
	return clauseWords[t.key] && (p.hive || !hiveWords[t.key])
}

// opensQuery reports whether the token at a position is a bracket around a query.
func (p *parser) opensQuery(i int) bool {
	for range maxDepth {
		inner := p.token(i + 1)
		switch {
		case p.token(i).key != "(":
			return false
		case inner.key != "(":
			after := p.token(i + 2)
			isColumn := after.key == ")" || after.key == "," || after.key == "."
			return queryStarts[inner.key] && !isColumn
		case inner.partner+1 != p.token(i).partner && !afterQuery[p.token(inner.partner+1).key]:
			return false
		}
		i++
	}
	return false
}

func (p *parser) subquery() *pg.SelectStmt {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) query() *pg.SelectStmt { return p.queryAfter(p.with()) }

func (p *parser) queryAfter(with *pg.WithClause) *pg.SelectStmt {
	defer p.backTo(p.depth)
	p.deeper()
	outer := p.groupings
	p.groupings = nil
	q := p.organize(p.setOperations(false))
	p.resolveGroupings(q)
	for p.hive && p.take("|>") {
		p.deeper()
		p.deeper()
		q = p.pipe(q)
	}
	if p.groupings = outer; with != nil {
		if q.WithClause != nil {
			q = selectAll(derived(q, nil))
		}
		q.WithClause = with
	}
	return q
}

func (p *parser) with() *pg.WithClause {
	defer p.backTo(p.depth)
	p.deeper()
	with := &pg.WithClause{Location: p.here()}
	if !p.take("with") {
		return nil
	}
	if !p.hive && p.ahead(2).key == "(" {
		p.refuseAny("function")
	}
	with.Recursive = p.take("recursive")
	with.Ctes = list(p, func() *pg.Node {
		cte := &pg.CommonTableExpr{Location: p.here(), Ctematerialized: pg.CTEMaterialize_CTEMaterializeDefault}
		if cte.Ctename = p.lowerName(); p.sees("(") && !p.opensQuery(p.at) {
			cte.Aliascolnames = p.names()
		}
		if p.hive && p.take("max recursion level") { // which only says when Spark gives up
			p.whole()
		}
		p.take("as")
		cte.Ctequery = queryNode(p.subquery())
		return &pg.Node{Node: &pg.Node_CommonTableExpr{CommonTableExpr: cte}}
	})
	return with
}

var setOperators = map[string]pg.SetOperation{
	"union": pg.SetOperation_SETOP_UNION, "intersect": pg.SetOperation_SETOP_INTERSECT,
	"except": pg.SetOperation_SETOP_EXCEPT, "minus": pg.SetOperation_SETOP_EXCEPT,
}

// setOperations reads a chain of INTERSECT, which binds more tightly, or of the others.
func (p *parser) setOperations(intersects bool) *pg.SelectStmt {
	defer p.backTo(p.depth)
	operand := func() *pg.SelectStmt {
		if intersects {
			return p.queryPrimary()
		}
		return p.setOperations(true)
	}
	q := operand()
	for setOperators[p.peek().key] != 0 && p.sees("intersect") == intersects {
		p.deeper()
		q = p.setOperation(q, operand)
	}
	return q
}

func (p *parser) setOperation(left *pg.SelectStmt, operand func() *pg.SelectStmt) *pg.SelectStmt {
	q := selectOf(nil)
	q.Op = setOperators[p.next().key]
	q.All = p.takeAny("all", "distinct") == "all"
	p.refuseAny("corresponding", "by name")
	q.Larg, q.Rarg = left, operand()
	return q
}

func (p *parser) queryPrimary() *pg.SelectStmt {
	switch {
	case p.sees("("):
		q := p.subquery()
		isOrganized := q.SortClause != nil || q.LimitCount != nil || q.LimitOffset != nil || q.WithClause != nil
		if isOrganized && afterQuery[p.peek().key] && setOperators[p.peek().key] == 0 {
			return selectAll(derived(q, nil))
		}
		return q
	case p.take("table"):
		return selectAll(p.tableNode())
	case p.sees("values"):
		q := p.values()
		if alias := p.alias(); alias != nil {
			return selectAll(derived(q, alias))
		}
		return q
	case p.hive && p.take("from"):
		from := p.from()
		if p.sees("select") {
			return p.selectQuery(from)
		}
		return selectAll(from...)
	}
	return p.selectQuery(nil)
}

func (p *parser) values() *pg.SelectStmt {
	p.expect("values")
	q := selectOf(nil)
	q.ValuesLists = list(p, func() *pg.Node {
		value := p.expression()
		if items := p.tuples[value]; items != nil {
			return pg.MakeListNode(items)
		}
		return pg.MakeListNode([]*pg.Node{value})
	})
	return q
}

func (p *parser) selectQuery(from []*pg.Node) *pg.SelectStmt {
	outer, outerWindows := p.groupings, p.timeWindows
	p.groupings, p.timeWindows = nil, nil
	q := p.selectList(selectOf(nil, from...))
	if from == nil && p.take("from") {
		q.FromClause = p.from()
	}
	q.WhereClause = p.where()
	if p.take("group by") {
		p.groupBy(q)
	}
	if p.take("having") {
		q.HavingClause = and(q.HavingClause, p.condition())
	}
	p.windows(q)
	if at := p.here(); p.hive && p.take("qualify") {
		def := &pg.WindowDef{Name: ext.QualifyWindow, PartitionClause: []*pg.Node{p.expression()}, Location: at}
		q.WindowClause = append(q.WindowClause, &pg.Node{Node: &pg.Node_WindowDef{WindowDef: def}})
		p.windows(q)
	}
	p.resolveGroupings(q)
	p.joinTimeWindows(q)
	p.groupings, p.timeWindows = outer, outerWindows
	return q
}

func (p *parser) selectList(q *pg.SelectStmt) *pg.SelectStmt {
	p.expect("select")
	if p.take("distinct") {
		q.DistinctClause = []*pg.Node{{}}
	} else if following := p.ahead(1).key; following != "," && following != "from" {
		p.take("all")
	}
	q.TargetList = slices.Concat(list(p, p.selectItem)...)
	if p.sees("using") {
		p.refuse("TRANSFORM ... USING")
	}
	return q
}

func (p *parser) selectItem() []*pg.Node {
	t := &pg.ResTarget{Location: p.here()}
	t.Val = p.expression()
	item := []*pg.Node{{Node: &pg.Node_ResTarget{ResTarget: t}}}
	if except := p.withExcept(t.Val)[1:]; len(except) > 0 {
		return append(item, target(except[0], ""))
	}
	switch hasAs := p.take("as"); {
	case p.sees("(") && (hasAs || p.hive):
		t.Indirection = p.names()
	case hasAs || p.isName(p.peek()) && (!p.startsClause(p.peek()) || p.seesLastWord()) && !p.sees("using"):
		if isStar(t.Val) {
			p.fail()
		}
		t.Name = p.name()
	}
	return item
}

// seesLastWord reports that the next word cannot start a clause, since its item of the select list ends after it.
func (p *parser) seesLastWord() bool {
	following := p.ahead(1)
	return following.key == "," || !p.sees("from") && (following.kind == endToken || following.key == ")") ||
		following.key == "from" && setOperators[p.peek().key] == 0 && !p.sees("from")
}

func (p *parser) columnPath() *pg.Node {
	at := p.here()
	ref := column(at, p.name())
	for p.take(".") {
		ref.GetColumnRef().Fields = append(ref.GetColumnRef().Fields, pg.MakeStrNode(p.name()))
	}
	return ref
}

func (p *parser) windows(q *pg.SelectStmt) {
	if !p.take("window") {
		return
	}
	defs := list(p, func() *pg.Node {
		name, def := p.lowerName(), &pg.WindowDef{FrameOptions: defaultFrame}
		if p.expect("as"); p.sees("(") {
			def = p.window()
		} else {
			def.Refname = p.lowerName()
		}
		def.Name = name
		return &pg.Node{Node: &pg.Node_WindowDef{WindowDef: def}}
	})
	if p.hive { // where a window may be named after one that comes later
		slices.SortStableFunc(defs, func(a, b *pg.Node) int {
			return min(len(a.GetWindowDef().Refname), 1) - min(len(b.GetWindowDef().Refname), 1)
		})
	}
	q.WindowClause = append(q.WindowClause, defs...)
}

func groupingSet(kind pg.GroupingSetKind, content []*pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_GroupingSet{GroupingSet: &pg.GroupingSet{Kind: kind, Content: content,
		Location: nowhere}}}
}

var groupingKinds = map[string]pg.GroupingSetKind{
	"rollup": pg.GroupingSetKind_GROUPING_SET_ROLLUP, "cube": pg.GroupingSetKind_GROUPING_SET_CUBE,
	"sets": pg.GroupingSetKind_GROUPING_SET_SETS,
}

// seesAll reports that the word ALL is a clause's only item.
func (p *parser) seesAll() bool {
	following := p.ahead(1)
	return p.hive && p.sees("all") && (following.kind == endToken || following.key == ")" || following.key == "|>" ||
		clauseWords[following.key] || following.key == "asc" || following.key == "desc" || following.key == "nulls")
}

func (p *parser) groupBy(q *pg.SelectStmt) {
	if p.seesAll() {
		q.GroupClause = []*pg.Node{form(int32(p.next().start), ext.AllFunction)}
		return
	}
	q.GroupDistinct = !p.hive && p.takeAny("all", "distinct") == "distinct"
	q.GroupClause = list(p, p.groupingItem)
	switch {
	case p.hive && p.takeAny("with rollup", "with cube") != "":
		q.GroupClause = []*pg.Node{groupingSet(groupingKinds[p.previous().key], q.GroupClause)}
	case p.hive && p.sees("grouping sets"):
		keys, sets := q.GroupClause, p.groupingItem()
		used := groupingKeys(nil, sets)
		for _, key := range keys {
			if q.HavingClause == nil && !slices.ContainsFunc(used, func(n *pg.Node) bool { return isSame(n, key) }) {
				// A key that no set has is NULL. One more set makes it a key, and its rows are left out.
				all := row(nowhere, pg.CoercionForm_COERCE_IMPLICIT_CAST, keys)
				sets.GetGroupingSet().Content = append(sets.GetGroupingSet().Content, all)
				q.HavingClause = notDistinct(nowhere, grouping(nowhere, []*pg.Node{key}), integer(1))
			}
		}
		q.GroupClause = []*pg.Node{sets}
		p.tuples[sets] = keys // in the order of grouping_id
	}
	if p.hive && slices.ContainsFunc(q.GroupClause, func(n *pg.Node) bool { return n.GetGroupingSet() != nil }) {
		q.HavingClause = and(q.HavingClause, hasRows(nil)) // Spark has no total of no rows
	}
}

func (p *parser) groupingItem() *pg.Node {
	defer p.backTo(p.depth)
	p.deeper()
	if p.take("( )") {
		return groupingSet(pg.GroupingSetKind_GROUPING_SET_EMPTY, nil)
	}
	if p.sees("rollup (") || p.sees("cube (") || p.sees("grouping sets (") {
		p.take("grouping")
		kind := groupingKinds[p.next().key]
		return groupingSet(kind, bracketed(p, p.groupingItem))
	}
	isList := p.sees("(")
	key := p.key(p.expression())
	if items := p.tuples[key]; items != nil && isList {
		return row(nowhere, pg.CoercionForm_COERCE_IMPLICIT_CAST, items)
	}
	return key
}

// key keeps a constant that is no position from being refused as one.
func (p *parser) key(n *pg.Node) *pg.Node {
	if c := n.GetAConst(); c != nil && c.GetIval() == nil {
		return coalesce(c.Location, n)
	}
	return n
}

// groupingKeys adds the expressions of an item of GROUP BY that are not yet in a list.
func groupingKeys(keys []*pg.Node, items ...*pg.Node) []*pg.Node {
	for _, n := range items {
		switch {
		case n.GetGroupingSet() != nil || n.GetRowExpr() != nil:
			keys = groupingKeys(keys, append(n.GetGroupingSet().GetContent(), n.GetRowExpr().GetArgs()...)...)
		case !slices.ContainsFunc(keys, func(key *pg.Node) bool { return isSame(key, n) }):
			keys = append(keys, n)
		}
	}
	return keys
}

func isSame(a, b *pg.Node) bool { return strings.EqualFold(Describe(a), Describe(b)) }

// resolveGroupings gives grouping_id() the query's keys as its arguments.
func (p *parser) resolveGroupings(q *pg.SelectStmt) {
	const mostKeys = 1000
	for _, g := range p.groupings {
		if len(q.GroupClause) == 0 || len(q.GroupClause) > mostKeys {
			p.invalid(token{start: int(g.Location)}, "grouping_id needs GROUP BY")
		}
		if g.Args = p.tuples[q.GroupClause[0]]; g.Args == nil {
			g.Args = groupingKeys(nil, q.GroupClause...)
		}
	}
	p.groupings = nil
}

func (p *parser) sortItem() *pg.Node { return p.direction(p.key(p.expression())) }

func (p *parser) direction(key *pg.Node) *pg.Node {
	direction, nulls := pg.SortByDir_SORTBY_ASC, pg.SortByNulls_SORTBY_NULLS_LAST
	if p.takeAny("asc", "desc") == "desc" {
		direction = pg.SortByDir_SORTBY_DESC
	}
	written := p.takeAny("nulls first", "nulls last")
	if written == "nulls first" || written == "" && p.nullIsLeast && direction == pg.SortByDir_SORTBY_ASC {
		nulls = pg.SortByNulls_SORTBY_NULLS_FIRST
	}
	return pg.MakeSortByNode(key, direction, nulls, nowhere)
}

// organize reads ORDER BY, LIMIT and the like. All rows are as in one of Spark's partitions, so SORT BY sorts them all.
func (p *parser) organize(q *pg.SelectStmt) *pg.SelectStmt {
	if p.hive && p.take("distribute by") {
		p.expressions()
	}
	if p.take("order by") || p.hive && p.takeAny("sort by", "cluster by") != "" {
		if p.seesAll() {
			q.SortClause = []*pg.Node{p.direction(form(int32(p.next().start), ext.AllFunction))}
		} else {
			q.SortClause = list(p, p.sortItem)
		}
	}
	if p.hive {
		p.windows(q)
	}
	for range 2 {
		switch {
		case q.LimitOffset == nil && p.take("offset"):
			q.LimitOffset = p.rowCount()
			p.takeAny("rows", "row")
		case q.LimitCount != nil || p.take("limit all"):
		case p.take("limit"):
			q.LimitCount, q.LimitOption = p.rowCount(), pg.LimitOption_LIMIT_OPTION_COUNT
		case p.takeAny("fetch first", "fetch next") != "":
			if q.LimitCount, q.LimitOption = integer(1), pg.LimitOption_LIMIT_OPTION_COUNT; p.takeAny("rows", "row") == "" {
				q.LimitCount = p.rowCount()
				p.expectAny("rows", "row")
			}
			if p.expectAny("only", "with ties") == "with ties" {
				if q.LimitOption = pg.LimitOption_LIMIT_OPTION_WITH_TIES; q.SortClause == nil {
					p.invalid(p.previous(), "WITH TIES cannot be specified without ORDER BY clause")
				}
			}
		}
	}
	return q
}

func (p *parser) rowCount() *pg.Node {
	at, count := p.here(), p.value()
	if count.GetAConst().GetIval() != nil || count.GetParamRef() != nil {
		return count
	}
	return call(at, "row count", count)
}
