package stored

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// BindLiterals upgrades one of an object's texts that was stored without the values of its literals.
// Those that ask for the time, such as 'now', were read anew at each use, so they become calls that do the same.
func BindLiterals(ctx command.Context, o *catalog.Object, old *catalog.Text) (*catalog.Text, error) {
	notes, err := bindOldText(ctx, o, old, old.SQL)
	if err != nil || len(notes.Live) == 0 {
		return notes.Text, err
	}
	sql, err := withClockCalls(old, old == o.Text(), notes.Live)
	if err != nil {
		return nil, err
	}
	notes, err = bindOldText(ctx, o, old, sql)
	return notes.Text, err
}

// bindOldText analyzes SQL in the place of one of an object's texts.
func bindOldText(ctx command.Context, o *catalog.Object, old *catalog.Text, sql string) (*query.Recording, error) {
	stored := &catalog.Text{SQL: sql, Packs: old.Packs, Uses: old.Uses, Bound: true}
	notes := &query.Recording{}
	return notes, revise(ctx, o.WithText(old, stored), stored, notes)
}

// WithTypedLiterals returns one of an object's texts, whose literals are to keep the types that they have now.
func WithTypedLiterals(ctx command.Context, o *catalog.Object, stored *catalog.Text) (*catalog.Text, error) {
	notes := &query.Recording{TypesLiterals: true}
	err := revise(ctx, o, stored, notes)
	for i := range notes.Text.Literals {
		notes.Text.Literals[i].Typed = true
	}
	return notes.Text, err
}

// revise analyzes one of an object's texts, and gives notes a copy of it with what that has shown.
func revise(ctx command.Context, o *catalog.Object, stored *catalog.Text, notes *query.Recording) error {
	a := query.New(ctx, parser.Statement{}).WithoutRunning()
	a.Revise(stored, notes)
	return analyzeText(a, o, stored)
}

// analyzeText analyzes one of an object's texts as a statement that uses it would.
func analyzeText(a *query.Analyzer, o *catalog.Object, stored *catalog.Text) (err error) {
	switch {
	case stored == o.Text() && o.Kind == catalog.Index:
		_, err = dml.ComputedKeys(a, o, nil)
	case stored == o.Text() && o.Kind == catalog.Function && o.Function().Language == "sql":
		args, _ := a.TypedArguments(o.Signature())
		_, err = a.ExpandBody(o, args)
	case stored == o.Text() && o.Signature() != nil: // it only names functions
	case o.Kind == catalog.Statistics: // it is never computed
	case stored == o.Text():
		_, err = a.ExpandView(o)
	case o.Signature() != nil:
		params := o.Signature().Params
		i := slices.IndexFunc(params, func(p catalog.Param) bool { return p.Default == stored })
		err = analyzeValue(a, stored, params[i].Type, nil)
	default:
		to := query.RefOfType(types.Bool) // unless it is a column's, it is a check
		if i := slices.IndexFunc(o.Columns(), func(c catalog.Column) bool { return c.Default == stored }); i >= 0 {
			to = o.Columns()[i].Type
		}
		err = analyzeValue(a, stored, to, o)
	}
	return err
}

// analyzeValue analyzes an expression that gives a type, over the columns of a table if there is one.
func analyzeValue(a *query.Analyzer, stored *catalog.Text, to catalog.TypeRef, table *catalog.Object) error {
	row, err := a.Placeholders(cmp.Or(table, &catalog.Object{}))
	if err != nil {
		return err
	}
	e, err := a.StoredExpr(stored, table, row)
	if err != nil {
		return err
	}
	f, err := a.Resolver().Field(to)
	if err != nil || f.Type.IsPseudo() {
		return err
	}
	_, err = a.AssignTo(e, f)
	return err
}

// withClockCalls returns the SQL of a statement or an expression, with calls in the place of some literals.
func withClockCalls(stored *catalog.Text, isStatement bool, live map[int32]*types.Type) (string, error) {
	prefix := syntax.ExpressionPrefix
	if isStatement {
		prefix = ""
	}
	statements, err := parser.Parse(prefix + stored.SQL)
	if err != nil {
		return "", err
	}
	root := statements[0].Node
	edited := root
	if !isStatement {
		edited = root.GetSelectStmt().TargetList[0]
	}
	query.KeepingColumnNames(edited, func() {
		for _, n := range syntax.NodesOf[*pg.Node](root) {
			if c := n.GetAConst(); c != nil && live[c.Location] != nil {
				call, parseErr := query.ParseExpr(&catalog.Text{SQL: clockCall(c.GetSval().GetSval(), live[c.Location])})
				n.Node, err = cmp.Or(call, n).Node, cmp.Or(err, parseErr)
			}
		}
	})
	return strings.TrimPrefix(syntax.Deparse(root), prefix), err
}

// clockCall returns an expression that gives at each moment what a literal would be read as.
func clockCall(literal string, t *types.Type) string {
	call := map[string]string{
		"now": "now()", "today": "CURRENT_DATE", "tomorrow": "(CURRENT_DATE + 1)", "yesterday": "(CURRENT_DATE - 1)",
	}[strings.ToLower(strings.TrimSpace(literal))]
	if call == "" { // such as 'today 09:00'
		call = text.QuoteLiteral(literal) + "::text"
	}
	if t.OID > catalog.FirstUserOID { // the text has no name for it, unless it casts the literal itself
		return call
	}
	return call + "::" + t.String()
}
