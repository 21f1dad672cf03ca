package query

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The SQL in a function knows its parameters by name: as the function's variables.

// InFunction returns the analyzer for a piece of a function's body. Values stand for its parameters, unless they are
// the statement's. It has the privileges of the current role, and keeps its own account of the columns that it may not read.
func (a *Analyzer) InFunction(
	o *catalog.Object, statement parser.Statement, variables command.Variables, values []expr.Expr,
) (*Analyzer, error) {
	inner, err := a.enter(o, nil, a.Privileges.As(a.Role))
	if err != nil {
		return nil, err
	}
	inner.Statement, inner.variables, inner.body = statement, variables, values
	inner.columnGuard, inner.withoutSubqueries = newColumnGuard(), false
	return inner, nil
}

// InFunctionInSQL returns the analyzer for the statements of a function in SQL, whose parameters are the values, or
// else the statement's. One that is being made goes on recording its names.
func (a *Analyzer) InFunctionInSQL(o *catalog.Object, values []expr.Expr) *Analyzer {
	text := sourceText{Recording: a.Recording, body: values, variables: parametersOf{o}}
	ctx := a.Context
	if a.Recording == nil && !o.Function().BindsLate {
		text.bound, ctx.Packs = o.Text(), o.Text().Packs
	}
	text.Statement.Dialect, _ = a.Registry.Dialect(o.Text().Dialect) // parsing the body reports one that is gone
	inner := a.nest(ctx, a.Privileges, text)
	inner.expanding = []catalog.OID{o.OID}
	return inner
}

// SeeAsCalled gives the analyzer the search path that a function will have, if that has its own.
func (a *Analyzer) SeeAsCalled(o *catalog.Object) {
	for _, setting := range o.Function().Settings {
		list, ok := strings.CutPrefix(setting, "search_path=")
		if !ok {
			continue
		}
		a.SearchPath = nil
		for _, schema := range text.SplitIdents(list) {
			if schema == "$user" {
				schema = a.Catalog.RoleName(a.Role)
			}
			a.SearchPath = append(a.SearchPath, schema)
		}
	}
}

// IsInside reports that the analyzer is in the body of a function, so that a call of that is recursive.
func (a *Analyzer) IsInside(o *catalog.Object) bool { return slices.Contains(a.expanding, o.OID) }

// IsInFunction reports that the text is a function's own, and has its variables.
func (a *Analyzer) IsInFunction() bool { return a.variables != nil && a.body != nil }

// parametersOf has the names of the parameters of a function in SQL.
type parametersOf struct{ function *catalog.Object }

func (p parametersOf) Conflict() string { return "use_column" }

func (p parametersOf) Collation() string { return "" }

func (p parametersOf) Find(name []string, _ bool) (int, error) {
	if len(name) == 2 && name[0] == p.function.Name {
		name = name[1:]
	}
	inputs := 0
	for _, param := range p.function.Declared() {
		if !param.IsInput() {
			continue
		}
		if inputs++; len(name) == 1 && (name[0] == param.Name || name[0] == "$"+strconv.Itoa(inputs)) {
			return param.Argument + 1, nil
		}
	}
	return 0, nil
}

// variable returns nil if a name is not one's.
func (a *Analyzer) variable(path []*pg.Node) (expr.Expr, error) {
	endsInStar := syntax.IsStar(path)
	if endsInStar {
		path = path[:len(path)-1]
	}
	number, err := a.variables.Find(syntax.Names(path), endsInStar)
	if number == 0 || err != nil {
		return nil, err
	}
	value, err := a.param(number)
	if key := a.variables.Collation(); err == nil && key != defaultCollation {
		value = withCollation(value, expr.Collation{Name: key})
	}
	return value, err
}

// Parameter returns the value of one, by its number.
func (a *Analyzer) Parameter(number int) (expr.Expr, error) { return a.param(number) }

func (a *Analyzer) paramRef(number int) (expr.Expr, error) {
	if a.variables == nil {
		return a.param(number)
	}
	value, err := a.variable(syntax.StringNodes([]string{"$" + strconv.Itoa(number)}))
	if value == nil && err == nil {
		err = pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", number)
	}
	return value, err
}

func (a *Analyzer) columnRef(s *Scope, ref *pg.ColumnRef) (expr.Expr, error) {
	value, err := a.columnOrVariable(s, ref)
	if err != nil {
		return a.dialectVariable(s, ref, err)
	}
	if r := a.Recording; r != nil && value != nil && r.written[value].table != nil {
		a.NoteWritten(r.written[value].table, r.written[value].place, ref.Location)
	}
	return value, nil
}

func (a *Analyzer) columnOrVariable(s *Scope, ref *pg.ColumnRef) (expr.Expr, error) {
	if a.variables == nil {
		column, err := a.column(s, ref)
		a.noteOwnColumn(column, ref.Location)
		return column, err
	}
	variable, variableErr := a.variable(ref.Fields)
	conflict := a.variables.Conflict()
	if variable == nil && variableErr == nil {
		return a.column(s, ref)
	}
	if conflict == "use_variable" || !a.isColumn(s, ref) {
		return variable, variableErr
	}
	column, err := a.column(s, ref)
	if err == nil && variable != nil && conflict == "error" {
		return nil, pgerr.From(ambiguousColumn(strings.Join(syntax.Names(ref.Fields), "."))).
			WithDetail("It could refer to either a PL/pgSQL variable or a table column.")
	}
	return column, err
}

// isColumn reports that a name means something in FROM.
func (a *Analyzer) isColumn(s *Scope, ref *pg.ColumnRef) bool {
	parts := syntax.Names(ref.Fields)
	if len(parts) == 1 {
		_, err := a.bareName(s, parts[0])
		return !pgerr.Is(err, pgerr.UndefinedColumn)
	}
	it, _, _ := a.findItem(s, parts[:len(parts)-1])
	return it != nil && (syntax.IsStar(ref.Fields) || a.Matching(it.Fields, parts[len(parts)-1]) != nil)
}

// starredVariable returns the fields that v.* stands for, or nil if that is no variable.
func (a *Analyzer) starredVariable(s *Scope, ref *pg.ColumnRef) ([]Field, error) {
	if a.variables == nil || len(ref.GetFields()) < 2 || !syntax.IsStar(ref.Fields) || a.isColumn(s, ref) {
		return nil, nil
	}
	row, err := a.variable(ref.Fields)
	if row == nil || !HasFields(row.Type()) {
		return nil, err
	}
	return append([]Field{}, a.FieldsOf(row)...), nil
}

// transitionTable returns nil if a name is not one's.
func (a *Analyzer) transitionTable(n *pg.RangeVar) *Relation {
	if a.Params == nil || n.Schemaname != "" || a.Params.Tables[n.Relname] == nil {
		return nil
	}
	table := a.Params.Tables[n.Relname]
	scan := plan.ScanOf(n.Relname, table)
	r := &Relation{Node: scan}
	for i, f := range table.Fields() {
		scan.Out[i].Typmod = f.Typmod
		r.Fields = append(r.Fields, Field{Name: f.Name, Value: scan.Out[i]})
	}
	return r
}

// Value analyzes an expression of PL/pgSQL, which is a SELECT of one column and at most one row.
func (a *Analyzer) Value(n *pg.SelectStmt) (expr.Expr, error) {
	r, err := a.Query(nil, n)
	if err != nil {
		return nil, err
	}
	if len(r.Fields) != 1 {
		return nil, syntax.Error("query returned %d columns", len(r.Fields))
	}
	if value := asExpression(r.Node); value != nil {
		return value, nil
	}
	if r, err = a.ResolveUnknowns(r); err != nil {
		return nil, err
	}
	return Closed(expr.ScalarSubquery, r.Node), nil
}

// ValueQuery returns the query that gives one value.
func (a *Analyzer) ValueQuery(e expr.Expr) *command.Query {
	r := a.Project(plan.OneRow(), []Field{{Value: e}})
	return &command.Query{Plan: r.Node, Fields: Describe(r.Fields), Tables: a.Tables, Reusable: !a.IsForOneRun()}
}

// Assigned converts a value as PL/pgSQL does: by a cast for assignments or else through its text, and a row by the
// places of its fields. A target without a type takes any value.
func (a *Analyzer) Assigned(e expr.Expr, to types.Field) (_ expr.Expr, err error) {
	from := e.Type()
	switch {
	case to.Type == nil:
		return a.resolveUnknown(e)
	case to.Type == types.AnyRecord && from == PrintedRecord:
		return nil, pgerr.Unsupported("keeping the result of a function that returns record, without a column list,")
	case to.Type == types.AnyRecord && from != types.Unknown && from.Kind != types.KindRecord:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
	case from.Kind == types.KindRecord && to.Type.Kind == types.KindRecord && from.OID != to.Type.OID:
		e, err = a.byPosition(e, to.Type)
	case !a.CanCast(from, to.Type, extensions.Assignment):
		e, err = a.viaText(e, to.Type)
	}
	if err != nil {
		return nil, err
	}
	return a.Convert(e, to, extensions.Assignment)
}

// byPosition drops the fields that are too many, and gives NULL for those that are missing.
func (a *Analyzer) byPosition(e expr.Expr, to *types.Type) (expr.Expr, error) {
	return expr.Once(e, func(row expr.Expr) (_ expr.Expr, err error) {
		given := Values(a.FieldsOf(row))
		parts := make([]expr.Expr, len(to.Fields))
		for i := 0; i < len(parts) && err == nil; i++ {
			if parts[i] = expr.Null(to.Fields[i].Type); i < len(given) {
				parts[i] = given[i]
			}
			parts[i], err = a.Assigned(parts[i], to.Fields[i])
		}
		made := kernel.Vetted(kernel.MakeRecord(to, parts))
		return &expr.Case{Args: []expr.Expr{kernel.IsNull(row), expr.Null(to), made}}, err
	})
}

// NoteTargets records the tables that a statement of a stored text changes.
func (a *Analyzer) NoteTargets(statement *pg.Node) {
	syntax.AnyNode(statement.ProtoReflect(), func(node any) bool {
		if write, ok := node.(interface{ GetRelation() *pg.RangeVar }); ok && write.GetRelation() != nil {
			name := syntax.NameParts(write.GetRelation())
			if table, err := a.FindRelation(name); err == nil { // the statement's own analysis reports that
				a.note(catalog.Relations, name, table, nil)
			}
		}
		return false
	})
}

// CursorName returns the name of WHERE CURRENT OF, which in a function may be that of a variable that has it.
func (a *Analyzer) CursorName(name string) (expr.Expr, error) {
	if a.isForOneRun = true; a.variables != nil {
		if value, err := a.variable(syntax.StringNodes([]string{name})); err != nil || value != nil {
			return value, err
		}
	}
	return &expr.Const{T: types.Text, Value: name}, nil
}
