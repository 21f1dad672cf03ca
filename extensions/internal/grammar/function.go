package grammar

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// hasReturn tells a function of the dialect from one of PostgreSQL's, whose body is a string.
func (p *parser) hasReturn() bool {
	for _, t := range p.tokens[p.at:] {
		if t.key == "return" || t.key == "as" {
			return t.key == "return"
		}
	}
	return false
}

// declared is a parameter, or a column of a function's result.
type declared struct {
	*pg.FunctionParameter
	// written is the text of a type of the dialect's. Modified means that it says more than a signature keeps.
	written  string
	modified bool
}

func (p *parser) declaredType(name string, mode pg.FunctionParameterMode) declared {
	d, start, isForeign := declared{}, p.peek().start, p.isForeignType()
	d.FunctionParameter = &pg.FunctionParameter{Name: name, Mode: mode, ArgType: p.columnType()}
	if !isForeign {
		d.written = p.text[start:p.previous().end]
		f, err := p.ParseType(d.written)
		d.modified = err == nil && f.Typmod != types.NoTypmod
	}
	return d
}

func (d declared) convert(at int32, value *pg.Node) *pg.Node {
	if d.written == "" {
		return value
	}
	return cast(at, value, d.written)
}

func (p *parser) declarations(n *pg.CreateFunctionStmt, mode pg.FunctionParameterMode) []declared {
	if p.take("( )") {
		return nil
	}
	return bracketed(p, func() declared {
		d := p.declaredType(p.lowerName(), mode)
		if p.take("default") {
			d.Defexpr = p.defaultValue()
		}
		p.skipComment()
		n.Parameters = append(n.Parameters,
			&pg.Node{Node: &pg.Node_FunctionParameter{FunctionParameter: d.FunctionParameter}})
		return d
	})
}

func (p *parser) createFunction(replaces, isTemporary bool) *pg.Node {
	p.next()
	p.refuseAny("if not exists")
	n := &pg.CreateFunctionStmt{Replace: replaces, Funcname: nameOf(p.table()).GetList().Items}
	if isTemporary {
		n.Funcname = append(stringNodes(temporarySchema), n.Funcname...)
	}
	params := p.declarations(n, pg.FunctionParameterMode_FUNC_PARAM_DEFAULT)
	var results []declared
	isTable := p.take("returns table")
	if isTable && p.sees("(") {
		results = p.declarations(n, pg.FunctionParameterMode_FUNC_PARAM_TABLE)
	} else if !isTable && p.take("returns") {
		results = []declared{p.declaredType("", 0)}
	}
	if len(results) == 1 {
		only := results[0].ArgType
		n.ReturnType = &pg.TypeName{Names: only.Names, Typmods: only.Typmods, ArrayBounds: only.ArrayBounds, Typemod: -1}
	} else if results != nil {
		n.ReturnType = builtinType("record")
	}
	if results != nil {
		n.ReturnType.Setof = isTable
	}
	for p.skipComment(); p.takeAny("language sql", "deterministic", "not deterministic", "contains sql",
		"reads sql data", "called on null input") != ""; {
		p.skipComment()
	}
	if !p.take("return") {
		p.refuse(strings.ToUpper(p.peek().text) + " in a function of this dialect")
	}
	n.SqlBody = p.functionBody(params, results, isTable)
	return &pg.Node{Node: &pg.Node_CreateFunctionStmt{CreateFunctionStmt: n}}
}

// functionBody casts the results, and the parameters whose types have modifiers.
func (p *parser) functionBody(params, results []declared, isTable bool) *pg.Node {
	at := p.here()
	var fitted, from []*pg.Node
	for _, param := range params {
		if param.modified {
			fitted = append(fitted, target(param.convert(at, column(at, param.Name)), param.Name))
		}
	}
	if fitted != nil {
		from = []*pg.Node{derived(selectOf(fitted), nil)}
	}
	if isTable {
		rows, q := derived(p.query(), &pg.Alias{Aliasname: "returned rows"}), selectOf(nil)
		alias := rows.GetRangeSubselect().Alias
		for _, result := range results {
			alias.Colnames = append(alias.Colnames, pg.MakeStrNode(result.Name))
			q.TargetList = append(q.TargetList, target(result.convert(at, column(at, alias.Aliasname, result.Name)), ""))
		}
		if results == nil {
			q.TargetList = []*pg.Node{star(alias.Aliasname)}
		}
		rows.GetRangeSubselect().Lateral, q.FromClause = true, append(from, rows)
		return pg.MakeListNode([]*pg.Node{pg.MakeListNode([]*pg.Node{queryNode(q)})})
	}
	var body *pg.Node
	if queryStarts[p.peek().key] && p.ahead(1).kind != endToken {
		body = subLink(at, pg.SubLinkType_EXPR_SUBLINK, p.query())
	} else {
		body = p.expression()
	}
	if results != nil {
		body = results[0].convert(at, body)
	}
	if from != nil {
		body = subLink(at, pg.SubLinkType_EXPR_SUBLINK, selectOf([]*pg.Node{target(body, "")}, from...))
	}
	return &pg.Node{Node: &pg.Node_ReturnStmt{ReturnStmt: &pg.ReturnStmt{Returnval: body}}}
}
