package grammar

// Each of Spark's variables is a temporary table of one row.

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	temporarySchema = "pg_temp"
	variablePrefix  = "variable "
	// The columns of a variable's table. It has the second only if that is a constant.
	valueColumn, defaultColumn = "value", "constant default"
)

// variableTable returns that of the name which starts a path, and the rest of the path.
func variableTable(path []string) (_ *pg.RangeVar, fields []string) {
	if len(path) > 2 && strings.EqualFold(path[0], "system") {
		path = path[1:]
	}
	if len(path) > 1 && strings.EqualFold(path[0], "session") {
		path = path[1:]
	}
	name := variablePrefix + strings.ToLower(path[0])
	return &pg.RangeVar{Schemaname: temporarySchema, Relname: name, Inh: true, Relpersistence: "p", Location: nowhere},
		path[1:]
}

// unlessColumns has the functions that some names call, if no column has them.
var unlessColumns = map[string]string{
	"current_date": "curdate", "current_timestamp": "current_timestamp", "current_user": "current_user",
	"user": "current_user",
}

// Variable is for [ext.Rules].
func Variable(path []string) any {
	if function := unlessColumns[strings.ToLower(path[0])]; function != "" && len(path) == 1 {
		return call(nowhere, function)
	}
	table, fields := variableTable(path)
	n := onlyValue(table, valueColumn)
	for _, field := range fields {
		n = call(nowhere, ".", n, text(nowhere, field))
	}
	return n
}

func (p *parser) variable() *pg.RangeVar {
	start := p.peek()
	table, fields := variableTable(p.path())
	if len(fields) > 0 {
		p.invalid(start, "only system.session can stand before the name of a variable")
	}
	return table
}

var varyingWords = words("current_date current_timestamp current_time localtimestamp now curdate select")

func (p *parser) declareVariables() *pg.Node {
	if p.next(); !p.hive {
		p.refuse("a variable")
	}
	replaces := p.take("or replace")
	if following := p.ahead(1); p.isName(following) && following.key != "default" {
		p.takeAny("variable", "var")
	}
	tables, written := list(p, p.variable), ""
	if start := p.peek(); start.kind != endToken && start.key != "default" && start.key != "=" {
		p.knownType()
		written = p.text[start.start:p.previous().end]
	}
	at, first, value := p.here(), p.at, null(nowhere)
	if p.takeAny("default", "=") != "" {
		value = p.expression()
	}
	if written != "" {
		value = cast(at, value, written)
	}
	columns := []*pg.Node{target(value, valueColumn)}
	isVarying := func(t token) bool { return varyingWords[t.key] }
	if p.columns == nil && p.wholeInput == 0 && !slices.ContainsFunc(p.tokens[first:], isVarying) {
		columns = append(columns, target(value, defaultColumn))
	}
	var steps []*pg.Node
	for _, table := range tables {
		if replaces {
			drop := &pg.DropStmt{RemoveType: pg.ObjectType_OBJECT_TABLE, MissingOk: true}
			drop.Objects = []*pg.Node{nameOf(table)}
			steps = append(steps, &pg.Node{Node: &pg.Node_DropStmt{DropStmt: drop}})
		}
		create := &pg.CreateTableAsStmt{
			Query: queryNode(selectOf(columns)), Objtype: pg.ObjectType_OBJECT_TABLE,
			Into: &pg.IntoClause{Rel: table, OnCommit: pg.OnCommitAction_ONCOMMIT_NOOP},
		}
		steps = append(steps, &pg.Node{Node: &pg.Node_CreateTableAsStmt{CreateTableAsStmt: create}})
	}
	return pg.MakeListNode(steps)
}

func (p *parser) setVariables() *pg.Node {
	if p.sees("(") {
		tables := bracketed(p, p.variable)
		p.expect("=")
		return assignRow(tables, p.subquery())
	}
	var tables []*pg.RangeVar
	values := list(p, func() *pg.Node { // of which each sees those before it, as aliases
		table := p.variable()
		p.expect("=")
		value := p.expression()
		if tables = append(tables, table); orDefault(value) != value {
			value = onlyValue(table, defaultColumn)
		}
		return target(value, strings.TrimPrefix(table.Relname, variablePrefix))
	})
	return assignRow(tables, selectOf(values))
}

// onlyValue reads a column of a table of at most one row.
func onlyValue(table *pg.RangeVar, name string) *pg.Node {
	q := selectOf([]*pg.Node{target(column(nowhere, name), "")}, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: table}})
	return subLink(nowhere, pg.SubLinkType_EXPR_SUBLINK, q)
}

// assignRow gives variables the columns of a query's one row, or NULLs if it has none.
func assignRow(tables []*pg.RangeVar, q *pg.SelectStmt) (statement *pg.Node) {
	row := &pg.RangeVar{Relname: "assigned row", Inh: true, Location: nowhere}
	with := withOneMore(nil, row.Relname, queryNode(q))
	cte := with.Ctes[0].GetCommonTableExpr()
	for i, table := range tables {
		place := strconv.Itoa(i)
		if cte.Aliascolnames = append(cte.Aliascolnames, pg.MakeStrNode(place)); statement != nil {
			with = withOneMore(with, "assignment "+place, statement)
		}
		update := &pg.UpdateStmt{Relation: table, TargetList: []*pg.Node{target(onlyValue(row, place), valueColumn)}}
		statement = &pg.Node{Node: &pg.Node_UpdateStmt{UpdateStmt: update}}
	}
	statement.GetUpdateStmt().WithClause = with
	return statement
}

// arguments are those of EXECUTE IMMEDIATE. Used counts the question marks that have been read.
type arguments struct {
	values []*pg.Node
	names  []string
	used   int
}

// executeImmediate reads the statement in a literal, with the arguments in the places of its parameters.
func (p *parser) executeImmediate() *pg.Node {
	literal := p.peek()
	if literal.kind != stringToken || p.ahead(1).key == "||" {
		p.refuse("EXECUTE IMMEDIATE of anything but a literal")
	}
	// Its text starts where the literal's does, so that errors point into that.
	inner := newParser(p.Syntax, strings.Repeat(" ", literal.start+1)+p.stringValue(), 0)
	var tables []*pg.RangeVar
	if p.take("into") {
		tables = list(p, p.variable)
	}
	inner.given, p.namesVariables = &arguments{}, true
	argument := func() *pg.Node {
		value, name := p.expression(), p.previous().text // that of a variable, unless it is given another
		inner.given.names = append(inner.given.names, cmp.Or(p.optionalName(), name))
		return value
	}
	if p.take("using") && p.sees("(") && p.token(p.peek().partner+1).kind == endToken && !p.opensQuery(p.at) {
		inner.given.values = bracketed(p, argument)
	} else if p.previous().key == "using" {
		inner.given.values = list(p, argument)
	}
	if word := inner.peek().key; !queryStarts[word] && !words("( insert update delete merge")[word] {
		p.raise(literal, pgerr.Unsupported("EXECUTE IMMEDIATE of anything but a query or a change of rows"))
	}
	tree := inner.change(inner.with())
	if end := inner.peek(); end.kind != endToken || strings.Trim(inner.text[end.start:], "; \t\r\n") != "" {
		inner.fail()
	}
	if tables == nil {
		return tree
	} else if tree.GetSelectStmt() == nil {
		p.invalid(literal, "INTO needs a query")
	}
	return assignRow(tables, tree.GetSelectStmt())
}

// marker reads ? or :name.
func (p *parser) marker() *pg.Node {
	if p.given == nil {
		p.refuse("a parameter that is not written as $1")
	}
	start, i := p.next(), p.given.used
	if p.given.used++; start.key == ":" {
		i = slices.Index(p.given.names, p.name())
	}
	if i < 0 || i >= len(p.given.values) {
		p.raise(start, pgerr.New(pgerr.UndefinedParameter, "USING has no value for this parameter"))
	}
	return p.given.values[i]
}
