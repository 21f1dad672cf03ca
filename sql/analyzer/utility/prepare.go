package utility

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func Prepare(a *query.Analyzer, n *pg.PrepareStmt) (command.Command, error) {
	declared, err := lists.Map(n.Argtypes, func(n *pg.Node) (types.Field, error) {
		f, err := a.TypeName(n.GetTypeName())
		if f.Type == types.Unknown {
			return types.Field{}, err
		}
		return f, err
	})
	statement := a.Statement
	statement.Node = n.Query
	return &command.Prepare{Name: n.Name, Types: declared, Statement: statement}, err
}

func ExecuteArguments(a *query.Analyzer, n *pg.ExecuteStmt, params []*types.Type) ([]expr.Expr, error) {
	if len(params) == 0 {
		return nil, nil
	}
	if len(n.Params) != len(params) {
		return nil, pgerr.New(pgerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, n.Name).
			WithDetail("Expected %d parameters but got %d.", len(params), len(n.Params))
	}
	args := make([]expr.Expr, len(params))
	for i, t := range params {
		e, err := a.OverColumns(n.Params[i], "EXECUTE parameters", nil, nil)
		if err != nil {
			return nil, err
		}
		if a.FindCast(e.Type(), t, extensions.Assignment) == nil {
			return nil, pgerr.New(pgerr.DatatypeMismatch,
				"parameter $%d of type %s cannot be coerced to the expected type %s", i+1, e.Type(), t)
		}
		if args[i], err = a.Coerce(e, t, extensions.Assignment); err != nil {
			return nil, err
		}
	}
	return args, nil
}
