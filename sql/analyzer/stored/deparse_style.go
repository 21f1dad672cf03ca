package stored

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// These make an expression look as PostgreSQL prints it, since tools compare such texts.

// marker names a call that is printed as bare parentheses. The library prints only those that are needed.
const marker = "\x01"

// domainValue is printed as VALUE. The library would put that in quotes, or else in lower case.
const domainValue = "\x02"

func isOperation(n *pg.Node) bool {
	return n.GetAExpr() != nil && n.GetAExpr().Kind != pg.A_Expr_Kind_AEXPR_NULLIF ||
		n.GetBoolExpr() != nil || n.GetNullTest() != nil || n.GetBooleanTest() != nil
}

// operands returns those of an operator, or the arguments of a plain call.
func operands(n *pg.Node) []*pg.Node {
	switch {
	case n.GetAExpr().GetKind() == pg.A_Expr_Kind_AEXPR_OP:
		return []*pg.Node{n.GetAExpr().Lexpr, n.GetAExpr().Rexpr}
	case n.GetFuncCall().GetFuncformat() == pg.CoercionForm_COERCE_EXPLICIT_CALL:
		return n.GetFuncCall().Args
	}
	return n.GetBoolExpr().GetArgs()
}

func (s deparser) expression(root *pg.Node) string {
	s.update(root)
	isMarkable := s.Parenthesizes && !strings.Contains(s.text.SQL, marker)
	for _, n := range slices.Backward(syntax.NodesOf[*pg.Node](root)) {
		for _, operand := range operands(n) {
			switch {
			case operand.GetAConst().GetSval() != nil && s.Settings != nil:
				bound := s.text.LiteralsAt(operand.GetAConst().Location)
				if len(bound) == 1 && bound[0].Type.Same(query.RefOfType(types.Text)) {
					s.cast(operand, types.Text)
				} else if len(bound) == 1 && bound[0].Type.Same(query.RefOfType(types.RegConfig)) {
					s.cast(operand, types.RegConfig)
				}
			case isMarkable && isOperation(operand):
				name := syntax.StringNodes([]string{marker})
				operand.Node = pg.MakeFuncCallNode(name, []*pg.Node{{Node: operand.Node}}, -1).Node
			}
		}
	}
	sql := syntax.DeparseExpr(root)
	if isMarkable {
		sql = strings.ReplaceAll(sql, `"`+marker+`"`, "")
	}
	if !strings.Contains(s.text.SQL, domainValue) {
		sql = strings.ReplaceAll(sql, `"`+domainValue+`"`, "VALUE")
	}
	return sql
}
