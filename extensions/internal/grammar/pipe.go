package grammar

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// selectsAll reports that a query gives all the columns of its FROM, and no others.
func selectsAll(q *pg.SelectStmt) bool {
	return len(q.TargetList) == 1 && len(q.TargetList[0].GetResTarget().Val.GetColumnRef().GetFields()) == 1 &&
		isStar(q.TargetList[0].GetResTarget().Val) && len(q.FromClause) == 1
}

// piped returns a SELECT * of a query that a next step can add to. It keeps the names in FROM where it can.
func (p *parser) piped(q *pg.SelectStmt) *pg.SelectStmt {
	switch {
	case q == p.reshaped && !selectsAll(q) && !p.expandsTable():
		table := q.FromClause[0]
		for table.GetJoinExpr().GetRarg().GetRangeSubselect().GetLateral() {
			table = table.GetJoinExpr().Larg // from before EXTEND
		}
		return selectAll(derived(q, aliasOf(table)))
	case !selectsAll(q):
		return selectAll(derived(q, nil))
	case q.GroupClause == nil && q.HavingClause == nil && q.DistinctClause == nil && q.WindowClause == nil &&
		q.WithClause == nil && q.SortClause == nil && q.LimitCount == nil && q.LimitOffset == nil:
		return q
	}
	return selectAll(derived(q, aliasOf(q.FromClause[0])))
}

// expandsTable reports that the statement has a t.*, which must not give the columns that a pipe has added to t.
func (p *parser) expandsTable() bool {
	for i, t := range p.tokens {
		if t.key == "." && p.token(i+1).key == "*" {
			return true
		}
	}
	return false
}

// pipe reads what follows |>.
func (p *parser) pipe(input *pg.SelectStmt) *pg.SelectStmt {
	q := p.piped(input)
	switch word := p.peek().key; {
	case word == "select":
		p.windows(p.selectList(q))
	case p.take("extend"):
		p.extend(q)
		p.reshaped = q
	case p.take("set"):
		for more := true; more; more = p.take(",") {
			p.deeper()
			q = p.piped(q)
			name := p.name()
			p.expect("=")
			q.TargetList = allBut([]*pg.Node{namedArgument(name, p.expression())})
			p.reshaped = q
		}
	case p.take("drop"):
		q.TargetList, p.reshaped = allBut(list(p, p.columnPath)), q
	case p.take("as"):
		return selectAll(derived(q, &pg.Alias{Aliasname: p.lowerName()}))
	case p.take("where"):
		q.WhereClause = and(q.WhereClause, p.condition())
	case p.take("aggregate"):
		p.pipeAggregate(q)
	case setOperators[word] != 0:
		return p.setOperation(input, p.queryPrimary)
	case afterQuery[word] && word != "|>":
		return p.organize(q)
	default:
		return p.pipeRelation(q)
	}
	return q
}

// extend joins the new columns to each row where it can, so that the tables keep their names.
func (p *parser) extend(q *pg.SelectStmt) {
	before := p.wholeInput
	added := slices.Concat(list(p, p.selectItem)...)
	isUnfit := func(n *pg.Node) bool { return isStar(n.GetResTarget().Val) || n.GetResTarget().Name == "" }
	if p.wholeInput > before || q.WhereClause != nil || slices.ContainsFunc(added, isUnfit) {
		q.TargetList = append(q.TargetList, added...)
		return
	}
	columns := derived(selectOf(added), nil)
	columns.GetRangeSubselect().Lateral = true
	q.FromClause[0] = crossJoin(q.FromClause[0], columns)
}

func (p *parser) pipeAggregate(q *pg.SelectStmt) {
	if q.TargetList = nil; !p.sees("group by") {
		q.TargetList = slices.Concat(list(p, p.selectItem)...)
	}
	for _, t := range q.TargetList { // which must be an aggregate
		result := t.GetResTarget()
		result.Name = cmp.Or(result.Name, Describe(result.Val))
		result.Val = form(result.Location, ext.FilterFunction, result.Val, boolean(nowhere, true))
	}
	if !p.take("group by") {
		return
	}
	keys := slices.Concat(list(p, p.selectItem)...)
	for i, key := range keys {
		if result := key.GetResTarget(); result.Val.GetAConst().GetIval() != nil && result.Name == "" {
			result.Val = form(result.Location, ext.ColumnFunction, result.Val)
		}
		q.GroupClause = append(q.GroupClause, integer(i+1))
	}
	q.TargetList = append(keys, q.TargetList...)
}

// pipeRelation reads an operator that is written as in FROM.
func (p *parser) pipeRelation(q *pg.SelectStmt) *pg.SelectStmt {
	item, start := q.FromClause[0], p.at
	if q.WhereClause != nil {
		item = derived(q, aliasOf(item))
	}
	if p.take("tablesample") {
		return selectAll(p.sample(item))
	}
	if item = p.joins(item); p.at == start {
		p.fail()
	}
	return selectAll(item)
}
