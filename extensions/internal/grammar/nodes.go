package grammar

import (
	pg "github.com/pganalyze/pg_query_go/v5"
)

const nowhere = -1

func stringNodes(texts ...string) (nodes []*pg.Node) {
	for _, text := range texts {
		nodes = append(nodes, pg.MakeStrNode(text))
	}
	return nodes
}

func call(at int32, name string, args ...*pg.Node) *pg.Node {
	return pg.MakeFuncCallNode(stringNodes(name), args, at)
}

// form calls one of the functions that stand for a clause.
func form(at int32, name string, args ...*pg.Node) *pg.Node {
	return pg.MakeFuncCallNode(stringNodes("pgspark", name), args, at)
}

func operator(kind pg.A_Expr_Kind, at int32, symbol string, left, right *pg.Node) *pg.Node {
	return pg.MakeAExprNode(kind, stringNodes(symbol), left, right, at)
}

func notDistinct(at int32, left, right *pg.Node) *pg.Node {
	return operator(pg.A_Expr_Kind_AEXPR_NOT_DISTINCT, at, "=", left, right)
}

func negatedIf(negate bool, at int32, n *pg.Node) *pg.Node {
	if negate {
		return pg.MakeBoolExprNode(pg.BoolExprType_NOT_EXPR, []*pg.Node{n}, at)
	}
	return n
}

func null(at int32) *pg.Node {
	return &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true, Location: at}}}
}

func boolean(at int32, value bool) *pg.Node {
	c := &pg.A_Const{Val: &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: value}}, Location: at}
	return &pg.Node{Node: &pg.Node_AConst{AConst: c}}
}

func integer(n int) *pg.Node { return pg.MakeAConstIntNode(int64(n), nowhere) }

func builtinType(name string, modifiers ...int) *pg.TypeName {
	t := &pg.TypeName{Names: stringNodes("pg_catalog", name), Typemod: -1, Location: nowhere}
	for _, modifier := range modifiers {
		t.Typmods = append(t.Typmods, integer(modifier))
	}
	return t
}

func typeCast(at int32, value *pg.Node, to *pg.TypeName) *pg.Node {
	return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: value, TypeName: to, Location: at}}}
}

// typed is a literal in PostgreSQL's text for a type.
func typed(at int32, value, typeName string, modifiers ...int) *pg.Node {
	return typeCast(at, pg.MakeAConstStrNode(value, at), builtinType(typeName, modifiers...))
}

func text(at int32, value string) *pg.Node { return typed(at, value, "text") }

func cast(at int32, value *pg.Node, typeText string) *pg.Node {
	return call(at, "cast", value, text(at, typeText))
}

func column(at int32, path ...string) *pg.Node { return pg.MakeColumnRefNode(stringNodes(path...), at) }

func target(value *pg.Node, name string) *pg.Node {
	return pg.MakeResTargetNodeWithNameAndVal(name, value, nowhere)
}

func star(qualifier ...string) *pg.Node {
	return target(pg.MakeColumnRefNode(append(stringNodes(qualifier...), pg.MakeAStarNode()), nowhere), "")
}

func row(at int32, format pg.CoercionForm, items []*pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_RowExpr{RowExpr: &pg.RowExpr{Args: items, RowFormat: format, Location: at}}}
}

func selectOf(targets []*pg.Node, from ...*pg.Node) *pg.SelectStmt {
	return &pg.SelectStmt{
		TargetList: targets, FromClause: from,
		Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
}

func selectAll(from ...*pg.Node) *pg.SelectStmt { return selectOf([]*pg.Node{star()}, from...) }

func queryNode(q *pg.SelectStmt) *pg.Node { return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: q}} }

func derived(q *pg.SelectStmt, alias *pg.Alias) *pg.Node {
	return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: queryNode(q),
		Alias: alias}}}
}

func joinNode(j *pg.JoinExpr) *pg.Node { return &pg.Node{Node: &pg.Node_JoinExpr{JoinExpr: j}} }

func crossJoin(left, right *pg.Node) *pg.Node {
	return joinNode(&pg.JoinExpr{Jointype: pg.JoinType_JOIN_INNER, Larg: left, Rarg: right})
}

func functionItem(alias *pg.Alias, calls ...*pg.Node) *pg.Node {
	item := &pg.RangeFunction{Alias: alias, Lateral: true}
	for _, call := range calls {
		item.Functions = append(item.Functions, pg.MakeListNode([]*pg.Node{call, {}}))
	}
	return &pg.Node{Node: &pg.Node_RangeFunction{RangeFunction: item}}
}

func subLink(at int32, kind pg.SubLinkType, q *pg.SelectStmt) *pg.Node {
	return &pg.Node{Node: &pg.Node_SubLink{SubLink: &pg.SubLink{SubLinkType: kind, Subselect: queryNode(q), Location: at}}}
}

func coalesce(at int32, args ...*pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_CoalesceExpr{CoalesceExpr: &pg.CoalesceExpr{Args: args, Location: at}}}
}

func namedArgument(name string, value *pg.Node) *pg.Node {
	named := &pg.NamedArgExpr{Name: name, Arg: value, Argnumber: -1, Location: nowhere}
	return &pg.Node{Node: &pg.Node_NamedArgExpr{NamedArgExpr: named}}
}

// lastName returns the name of the column or the field that a node is, or "".
func lastName(n *pg.Node) string {
	path := n.GetColumnRef().GetFields()
	if part := n.GetAIndirection(); part != nil {
		path = part.Indirection
	}
	if len(path) == 0 {
		return ""
	}
	return path[len(path)-1].GetString_().GetSval()
}

// calledName returns that of a function without a schema, if the node is a call with arguments.
func calledName(n *pg.Node) string {
	if f := n.GetFuncCall(); len(f.GetFuncname()) == 1 && f.Args != nil {
		return f.Funcname[0].GetString_().Sval
	}
	return ""
}

func isStar(n *pg.Node) bool {
	path := append(n.GetColumnRef().GetFields(), n.GetAIndirection().GetIndirection()...)
	return len(path) > 0 && path[len(path)-1].GetAStar() != nil
}

// and joins conditions, of which the first may be missing.
func and(first, second *pg.Node) *pg.Node {
	if first == nil {
		return second
	}
	return pg.MakeBoolExprNode(pg.BoolExprType_AND_EXPR, []*pg.Node{first, second}, nowhere)
}

// hasRows tests whether a group has rows that pass a filter, which may be nil.
func hasRows(filter *pg.Node) *pg.Node {
	count := pg.MakeFuncCallNode(stringNodes("pg_catalog", "count"), nil, nowhere)
	count.GetFuncCall().AggStar, count.GetFuncCall().AggFilter = true, filter
	return operator(pg.A_Expr_Kind_AEXPR_OP, nowhere, ">", count, integer(0))
}
