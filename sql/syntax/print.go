package syntax

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/pgsparkd/pgsparkd/sql/parser"
)

func SelectOf(targets []*pg.Node, from ...*pg.Node) *pg.Node {
	query := &pg.SelectStmt{
		TargetList: targets, FromClause: from, Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

// Deparse prints a statement. The library forgets the parentheses that AT TIME ZONE may need,
// so where that would change the meaning, it is given the function behind that syntax.
func Deparse(statement *pg.Node) string {
	write := func() string {
		sql, _ := pg.Deparse(&pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: statement}}})
		return sql
	}
	sql := write()
	if !strings.Contains(sql, "AT TIME ZONE") {
		return sql
	}
	if again, err := parser.Parse(sql); err == nil && Key(again[0].Node) == Key(statement) {
		return sql
	}
	statement = proto.Clone(statement).(*pg.Node)
	AnyNode(statement.ProtoReflect(), func(node any) bool {
		if call, ok := node.(*pg.FuncCall); ok && slices.Contains(Names(call.Funcname), "timezone") {
			call.Funcformat = pg.CoercionForm_COERCE_EXPLICIT_CALL
		}
		return false
	})
	return write()
}

// ExpressionPrefix makes a statement of a stored expression.
const ExpressionPrefix = "SELECT "

func DeparseExpr(n *pg.Node) string {
	return strings.TrimPrefix(Deparse(SelectOf([]*pg.Node{pg.MakeResTargetNodeWithVal(n, 0)})), ExpressionPrefix)
}
