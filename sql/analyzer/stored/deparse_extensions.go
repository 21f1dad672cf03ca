package stored

// The name of an extension's member is qualified just where the search path would not find it. That matters most for
// operators: pg_dump's script has an empty path, on which a bare = would compare citext as text.

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func (s deparser) memberName(pack, name string) []string {
	if schema := s.Catalog.SchemaOfPack(pack); schema != catalog.SystemSchema && !slices.Contains(s.Path, schema) {
		return []string{schema, name}
	}
	return []string{name}
}

// renameMember is for the name of a type, which means the same all through a text.
func (s deparser) renameMember(name *[]*pg.Node) {
	parts := syntax.Names(*name)
	if pack := s.text.FromPacks[strings.Join(parts, ".")]; s.Registry.IsRelocatable(pack) {
		*name = syntax.StringNodes(s.memberName(pack, parts[len(parts)-1]))
	}
}

// memberAt returns today's name of the function or the operator at a location, or nil if that is no extension's.
func (s deparser) memberAt(location int32, written []*pg.Node) []*pg.Node {
	name := syntax.Names(written)[len(written)-1]
	for _, use := range s.text.Uses {
		// The grammar puts a call of its own at the location of LIKE ... ESCAPE and of SIMILAR TO.
		isGrammars := name == "like_escape" || name == "similar_to_escape"
		if use.Class == catalog.Extension.Class() && slices.Contains(use.Calls, location) && !isGrammars {
			return syntax.StringNodes(s.memberName(use.Name, name))
		}
		if o := s.Catalog.Object(use.OID); use.Class == catalog.Operators && o != nil &&
			slices.Contains(use.Calls, location) && !isGrammars {
			return syntax.StringNodes(s.Name(o))
		}
	}
	return nil
}

// operator spells out LIKE, IN and BETWEEN where their operators need a schema.
func (s deparser) operator(node *pg.Node) {
	n := node.GetAExpr()
	name := s.memberAt(n.Location, n.Name)
	isOfRows := n.Lexpr.GetRowExpr() != nil // whose fields may each have another operator
	if name == nil || len(name) == 1 && len(n.Name) == 1 || isOfRows {
		return
	}
	compare := func(symbol string, right *pg.Node) *pg.Node {
		return pg.MakeAExprNode(pg.A_Expr_Kind_AEXPR_OP, []*pg.Node{name[0], pg.MakeStrNode(symbol)}, n.Lexpr, right, -1)
	}
	join := func(op pg.BoolExprType, tests ...*pg.Node) { node.Node = pg.MakeBoolExprNode(op, tests, -1).Node }
	switch list := n.Rexpr.GetList().GetItems(); n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		n.Name = name
	case pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE, pg.A_Expr_Kind_AEXPR_SIMILAR:
		n.Kind, n.Name = pg.A_Expr_Kind_AEXPR_OP, name
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		join(pg.BoolExprType_AND_EXPR, compare(">=", list[0]), compare("<=", list[1]))
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		join(pg.BoolExprType_OR_EXPR, compare("<", list[0]), compare(">", list[1]))
	case pg.A_Expr_Kind_AEXPR_IN:
		symbol, op := syntax.Names(n.Name)[0], pg.BoolExprType_OR_EXPR
		if symbol != "=" {
			op = pg.BoolExprType_AND_EXPR
		}
		var tests []*pg.Node
		for _, item := range list {
			tests = append(tests, compare(symbol, item))
		}
		join(op, tests...)
	default: // the others have no place for a schema, in PostgreSQL's dumps either
	}
}

func (s deparser) subqueryOperator(n *pg.SubLink) {
	if n.Testexpr == nil || n.Testexpr.GetRowExpr() != nil {
		return
	}
	written := n.OperName
	if written == nil { // IN
		written = []*pg.Node{pg.MakeStrNode("=")}
	}
	if name := s.memberAt(n.Location, written); len(name) > 1 || name != nil && n.OperName != nil {
		n.OperName = name
	}
}
