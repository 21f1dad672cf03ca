package grammar

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// statement returns a tree, or PostgreSQL's text to run instead, or neither for a statement that is PostgreSQL's.
func (p *parser) statement() (tree *pg.Node, instead string) {
	switch word := p.peek().key; word {
	case "select", "values", "table", "from", "(":
		return queryNode(p.query()), ""
	case "with", "insert", "update", "delete", "merge":
		return p.change(p.with()), ""
	case "create":
		return p.create()
	case "describe", "desc":
		return nil, p.describe()
	case "show":
		return nil, p.show()
	case "use":
		p.next()
		p.takeAny("database", "schema", "namespace")
		return nil, "SET search_path = " + quoteLiteral(p.schema())
	case "set", "reset":
		if p.hive && p.takeAny("set var", "set variable") != "" {
			return p.setVariables(), ""
		}
		return nil, p.setting()
	case "drop":
		return p.drop(), ""
	case "declare":
		if !slices.ContainsFunc(p.tokens[p.at:], func(t token) bool { return t.key == "cursor" }) {
			return p.declareVariables(), ""
		}
	case "execute", "analyze", "refresh", "extended", "formatted", "codegen", "cost":
		if p.take("execute immediate") {
			return p.executeImmediate(), ""
		}
		p.refuseAny("analyze table", "refresh table", "extended", "formatted", "codegen", "cost")
	case "cache", "uncache", "msck", "load", "add", "list", "clear":
		p.refuse(strings.ToUpper(word))
	case "":
		if p.peek().kind == badToken {
			p.fail()
		}
	}
	return nil, ""
}

var droppedKinds = map[string]pg.ObjectType{
	"database": pg.ObjectType_OBJECT_SCHEMA, "schema": pg.ObjectType_OBJECT_SCHEMA,
	"namespace": pg.ObjectType_OBJECT_SCHEMA, "table": pg.ObjectType_OBJECT_TABLE, "view": pg.ObjectType_OBJECT_VIEW,
	"function": pg.ObjectType_OBJECT_FUNCTION, "variable": pg.ObjectType_OBJECT_TABLE, "var": pg.ObjectType_OBJECT_TABLE,
}

// drop leaves to PostgreSQL all but Spark's own spellings.
func (p *parser) drop() *pg.Node {
	p.next()
	isTemporary, kind := p.take("temporary"), p.peek().key
	hasSignature := slices.ContainsFunc(p.tokens[p.at:], func(t token) bool { return t.key == "(" })
	if droppedKinds[kind] == 0 || !p.hive || hasSignature {
		return nil
	}
	p.next()
	n := &pg.DropStmt{RemoveType: droppedKinds[kind], MissingOk: p.take("if exists")}
	n.Objects = list(p, func() *pg.Node {
		switch kind {
		case "table", "view":
			return nameOf(p.table())
		case "variable", "var":
			return nameOf(p.variable())
		case "function":
			name := p.table()
			if isTemporary {
				name.Schemaname = temporarySchema
			}
			f := &pg.ObjectWithArgs{Objname: nameOf(name).GetList().Items, ArgsUnspecified: true}
			return &pg.Node{Node: &pg.Node_ObjectWithArgs{ObjectWithArgs: f}}
		}
		return pg.MakeStrNode(p.schema())
	})
	p.take("purge")
	if n.Behavior = pg.DropBehavior_DROP_RESTRICT; p.takeAny("cascade", "restrict") == "cascade" {
		n.Behavior = pg.DropBehavior_DROP_CASCADE
	}
	return &pg.Node{Node: &pg.Node_DropStmt{DropStmt: n}}
}

func nameOf(table *pg.RangeVar) *pg.Node {
	parts := slices.DeleteFunc([]string{table.Catalogname, table.Schemaname, table.Relname},
		func(part string) bool { return part == "" })
	return pg.MakeListNode(stringNodes(parts...))
}

func (p *parser) change(with *pg.WithClause) *pg.Node {
	switch {
	case p.take("insert"):
		return p.insert(with)
	case p.take("update"):
		n := &pg.UpdateStmt{WithClause: with, Relation: p.aliasedTable()}
		p.expect("set")
		n.TargetList, n.WhereClause = list(p, p.assignment), p.where()
		return &pg.Node{Node: &pg.Node_UpdateStmt{UpdateStmt: n}}
	case p.take("delete from"):
		n := &pg.DeleteStmt{WithClause: with, Relation: p.aliasedTable()}
		n.WhereClause = p.where()
		return &pg.Node{Node: &pg.Node_DeleteStmt{DeleteStmt: n}}
	case p.take("merge into"):
		return p.merge(with)
	}
	return queryNode(p.queryAfter(with))
}

func (p *parser) aliasedTable() *pg.RangeVar {
	table := p.table()
	table.Alias = p.alias()
	return table
}

func (p *parser) where() *pg.Node {
	if p.take("where") {
		return p.condition()
	}
	return nil
}

func (p *parser) assignedColumn() *pg.Node {
	at := p.here()
	return pg.MakeResTargetNodeWithName(p.lowerName(), at)
}

func (p *parser) assignment() *pg.Node {
	if p.ahead(1).key == "." {
		p.refuse("a qualified name to the left of an assignment")
	}
	n := p.assignedColumn()
	p.expect("=")
	n.GetResTarget().Val = orDefault(p.expression())
	return n
}

// orDefault reads the word DEFAULT, which has been taken for a column.
func orDefault(value *pg.Node) *pg.Node {
	if ref := value.GetColumnRef(); len(ref.GetFields()) == 1 && strings.EqualFold(lastName(value), "default") {
		return &pg.Node{Node: &pg.Node_SetToDefault{SetToDefault: &pg.SetToDefault{Location: ref.Location}}}
	}
	return value
}

func (p *parser) merge(with *pg.WithClause) *pg.Node {
	n := &pg.MergeStmt{WithClause: with, Relation: p.aliasedTable()}
	p.expect("using")
	n.SourceRelation = p.relation()
	p.expect("on")
	n.JoinCondition = p.expression()
	for p.sees("when") || n.MergeWhenClauses == nil {
		p.expect("when")
		when := &pg.MergeWhenClause{Matched: !p.take("not"), Override: pg.OverridingKind_OVERRIDING_NOT_SET}
		p.expect("matched")
		p.take("by target")
		p.refuseAny("by source")
		if p.take("and") {
			when.Condition = p.expression()
		}
		p.expect("then")
		p.refuseAny("update set *", "insert *")
		switch {
		case when.Matched && p.take("delete"):
			when.CommandType = pg.CmdType_CMD_DELETE
		case when.Matched:
			p.expect("update set")
			when.CommandType, when.TargetList = pg.CmdType_CMD_UPDATE, list(p, p.assignment)
		default:
			if p.expect("insert"); p.sees("(") {
				when.TargetList = bracketed(p, p.assignedColumn)
			}
			p.expect("values")
			when.CommandType = pg.CmdType_CMD_INSERT
			when.Values = bracketed(p, func() *pg.Node { return orDefault(p.expression()) })
		}
		n.MergeWhenClauses = append(n.MergeWhenClauses, &pg.Node{Node: &pg.Node_MergeWhenClause{MergeWhenClause: when}})
	}
	return &pg.Node{Node: &pg.Node_MergeStmt{MergeStmt: n}}
}
