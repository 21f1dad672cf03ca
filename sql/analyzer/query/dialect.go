package query

// The rules of a dialect are asked at the places below. PostgreSQL's dialect sets none.

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var postgresDialect = &registry.Dialect{}

// speak makes the analyzer follow a dialect, which is nil for PostgreSQL's.
func (a *Analyzer) speak(d *registry.Dialect) {
	if a.Dialect = postgresDialect; d != nil {
		a.Dialect, a.Packs = d, d.First(a.Packs)
	}
	a.nestsLists = nestsLists(a.Registry, a.Packs)
	a.Rules = coerce.NewRules(a.Registry, a, a.Dialect.Coerces)
}

func (a *Analyzer) isPostgres() bool { return a.Dialect == postgresDialect }

// plain returns the binder for a dialect's own rules.
func (a *Analyzer) plain() binder {
	inner := *a
	inner.speak(nil)
	return binder{&inner, a.Dialect.Pack}
}

// Convert implements [extensions.Caster].
func (b binder) Convert(e expr.Expr, to types.Field) (expr.Expr, error) {
	return b.a.Convert(e, to, extensions.Explicit)
}

// Folded implements [extensions.Caster].
func (b binder) Folded(e expr.Expr) expr.Expr {
	varies := func(e expr.Expr) bool {
		if call, ok := e.(*expr.Call); ok {
			return call.Fn.Scalar == nil || call.Fn.Volatility != expr.Immutable || call.Fn.RunsStatements
		}
		return expr.Is[*expr.Column](e) || expr.Is[*expr.Param](e) || expr.Is[*expr.Subquery](e) || expr.Is[*expr.Lambda](e)
	}
	if expr.Is[*expr.Const](e) || expr.Any(e, varies) {
		return e
	}
	value, err := (&expr.Interpreter{Env: b.a.Env}).Eval(e)
	if err != nil {
		return e
	}
	return &expr.Const{T: e.Type(), Value: value}
}

// sortKey returns what is sorted by for a value.
func (a *Analyzer) sortKey(e expr.Expr) expr.Expr {
	if a.Dialect.SortKey == nil {
		return e
	}
	return a.Dialect.SortKey(e)
}

// ParseStored returns the statements of a stored text.
func ParseStored(loaded *registry.Registry, text *catalog.Text, hooks ...extensions.ParserHook) ([]parser.Statement, error) {
	dialect, err := loaded.Dialect(text.Dialect)
	if err != nil {
		return nil, err
	}
	return parser.Syntax{Dialect: dialect, Hooks: hooks}.Parse(text.SQL)
}

// isForm reports whether a node calls one of the functions that stand for a clause, such as [extensions.AllFunction].
func isForm(n *pg.Node, name string) bool {
	parts := n.GetFuncCall().GetFuncname()
	return len(parts) == 2 && slices.Equal(syntax.Names(parts), []string{catalog.ProductSchema, name})
}

// dialectCall lets the dialect build a call.
func (a *Analyzer) dialectCall(s *Scope, n *pg.FuncCall, args []expr.Expr) (expr.Expr, error) {
	name, isApplied := syntax.Names(n.Funcname)[0], false
	apply := func(name string, args ...expr.Expr) (expr.Expr, error) {
		isApplied = true
		return a.call(s, &pg.FuncCall{
			Funcname: []*pg.Node{pg.MakeStrNode(name)}, Args: n.Args, Location: n.Location,
			AggOrder: n.AggOrder, AggFilter: n.AggFilter, AggWithinGroup: n.AggWithinGroup,
			AggStar: n.AggStar, AggDistinct: n.AggDistinct, Over: n.Over,
		}, slices.Clone(args))
	}
	e, err := a.Dialect.Call(extensions.Call{Caster: a.plain(), Name: name, Args: args, Apply: apply})
	if err != nil || isApplied {
		return e, err
	}
	if slices.ContainsFunc(n.Args, func(arg *pg.Node) bool { return arg.GetNamedArgExpr() != nil }) {
		return nil, pgerr.Unsupported("a named argument of %s", name)
	}
	if isSetCall(e) && s.level.clause.allows&setKind == 0 {
		return nil, setsNotAllowed(s.level.clause.Name)
	}
	return e, checkCallSyntax(n, &expr.Call{Fn: &expr.Function{Name: name}})
}

// partOf asks the dialect for x.name, where x has no fields.
func (a *Analyzer) partOf(s *Scope, value expr.Expr, name string) (expr.Expr, error) {
	call := &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(".")}}
	return a.dialectCall(s, call, []expr.Expr{value, &expr.Const{T: types.Text, Value: name}})
}

// dialectVariable reads a name that was not found as a variable of the dialect, or else returns that error.
func (a *Analyzer) dialectVariable(s *Scope, ref *pg.ColumnRef, missing error) (expr.Expr, error) {
	isMissing := pgerr.Is(missing, pgerr.UndefinedColumn) || pgerr.Is(missing, pgerr.UndefinedTable)
	if a.Dialect.Variable == nil || !isMissing || syntax.IsStar(ref.Fields) {
		return nil, missing
	}
	tree, ok := a.Dialect.Variable(syntax.Names(ref.Fields)).(*pg.Node)
	if !ok {
		return nil, missing
	}
	e, err := a.Expr(s, tree)
	if err != nil && !pgerr.Is(err, pgerr.UndefinedColumn) { // which is about a field of the variable
		return nil, missing
	}
	return e, err
}

// columnAt analyzes a call of [extensions.ColumnFunction].
func (a *Analyzer) columnAt(s *Scope, args []*pg.Node) ([]Field, error) {
	fields, err := a.expandStar(s, pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, syntax.Anywhere))
	if err != nil {
		return nil, err
	}
	position := int(append(args, nil)[0].GetAConst().GetIval().GetIval())
	if position < 1 || position > len(fields) {
		return nil, pgerr.New(pgerr.InvalidColumnReference, "there is no column at position %d", position)
	}
	return fields[position-1 : position], nil
}

// shown converts a statement's result as the dialect sends it.
func (a *Analyzer) shown(r *Relation) (*Relation, error) {
	if a.Dialect.Shown == nil {
		return r, nil
	}
	fields, err := lists.Map(r.Fields, func(f Field) (_ Field, err error) {
		f.Value, err = a.Dialect.Shown(a.plain(), f.Value)
		return f, err
	})
	if err != nil || slices.Equal(Values(fields), Values(r.Fields)) {
		return r, err
	}
	return a.Project(r.Node, fields), nil
}

// InPostgresText returns a default as it can be stored. That of a dialect must be a constant, and becomes a literal.
func (a *Analyzer) InPostgresText(n *pg.Node) (*pg.Node, error) {
	if a.Dialect.Call == nil || n.GetAConst() != nil {
		return n, nil
	}
	e, err := a.OverColumns(n, "DEFAULT expressions", nil, nil)
	if err != nil {
		return nil, err
	}
	constant, ok := a.plain().Folded(e).(*expr.Const)
	switch {
	case !ok || constant.T.Nesting != types.NotNested:
		return nil, pgerr.Unsupported("this default, in another dialect than postgres,")
	case constant.Value == nil:
		return &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}, nil
	}
	text := constant.T.Codec.AppendValue(nil, constant.Value, a.Env.Settings())
	return pg.MakeAConstStrNode(string(text), syntax.LocationOf(n)), nil
}

func isComparison(symbol []string) bool {
	return len(symbol) == 1 && slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, symbol[0])
}

// comparedAlike lets the dialect convert the operands of IN.
func (a *Analyzer) comparedAlike(operands []operand) error {
	if a.Dialect.Unify == nil || slices.ContainsFunc(operands, func(o operand) bool { return o.isRow }) {
		return nil
	}
	values := make([]expr.Expr, len(operands))
	for i, o := range operands {
		values[i] = o.parts[0]
	}
	values, err := a.Dialect.Unify(a.plain(), values, true)
	for i, value := range values {
		operands[i].parts[0] = value
	}
	return err
}

// asArgument converts a value for a parameter that has been chosen for it.
func (a *Analyzer) asArgument(e expr.Expr, param *types.Type) (expr.Expr, error) {
	if a.Dialect.Convert != nil && !param.IsPseudo() && !a.Rules.CoercesTo(e.Type(), param) {
		return a.Dialect.Convert(a.plain(), e, types.Field{Type: param, Typmod: types.NoTypmod})
	}
	return a.Coerce(e, param, extensions.Explicit)
}

// isUntypedNull finds NULL, and a column that holds just that.
func (a *Analyzer) isUntypedNull(e expr.Expr) bool {
	if c, ok := e.(*expr.Column); ok && a.literals[c.ID] != nil {
		return a.isUntypedNull(a.literals[c.ID])
	}
	return isNullLiteral(e)
}

// checkNames is [CheckNames], for PostgreSQL's dialect. Others let items have one name until it is used.
func (a *Analyzer) checkNames(earlier, later []*Item) error {
	if a.isPostgres() {
		return CheckNames(earlier, later)
	}
	return nil
}

// setSource tells a column that it holds e, and so which modifier it has.
func (a *Analyzer) setSource(c *expr.Column, e expr.Expr) {
	c.Source = e
	if a.Dialect.Modifier != nil {
		c.Typmod = a.Dialect.Modifier(e)
	} else {
		c.Typmod = typmodOf(e)
	}
}

// sameName reports whether a name that was written means one that was given.
func (a *Analyzer) sameName(given, written string) bool {
	return given == written || a.Dialect.IgnoresCase && strings.EqualFold(given, written)
}

// inAnyCase looks for a relation whose name differs only in case from one that was not found.
func (a *Analyzer) inAnyCase(name string, schemas []string) (found []*catalog.Object) {
	for _, kind := range []catalog.Kind{catalog.Table, catalog.View, catalog.MaterializedView} {
		for _, o := range a.Catalog.OfKind(kind) {
			if strings.EqualFold(o.Name, name) && slices.Contains(schemas, o.Schema) {
				found = append(found, o)
			}
		}
	}
	if len(found) > 1 {
		return nil
	}
	return found
}

// DialectFunction reads a query in a dialect: FROM pgspark.query('spark', 'SELECT ...').
// The definition of a view is shown so, which keeps its meaning in a dump.
const DialectFunction = "query"

func (a *Analyzer) dialectItem(s *Scope, n *pg.RangeFunction, call *pg.FuncCall) (source, error) {
	isText := func(i int) bool { return call.Args[i].GetAConst().GetSval() != nil }
	if len(call.Args) != 2 || !isText(0) || !isText(1) || n.Ordinality || n.Coldeflist != nil {
		return source{}, syntax.Error("pgspark.query takes two literals: a dialect and a query")
	}
	text := &catalog.Text{
		Dialect: call.Args[0].GetAConst().GetSval().Sval, SQL: call.Args[1].GetAConst().GetSval().Sval,
	}
	statements, err := ParseStored(a.Registry, text)
	if err != nil {
		return source{}, pgerr.From(err).At(0)
	}
	if len(statements) != 1 || statements[0].Node.GetSelectStmt() == nil {
		return source{}, syntax.Error("pgspark.query takes one query")
	}
	// A stored text binds literals and fields by their locations, so these must lie within the argument.
	syntax.Shift(statements[0].Node, call.Args[1].GetAConst().Location)
	inner := *a
	inner.speak(statements[0].Dialect)
	r, err := inner.Subquery(nil, statements[0].Node)
	if err != nil {
		return source{}, err
	}
	return a.aliased(s, r.Node, Item{Name: DialectFunction, Fields: r.Fields}, n.Alias)
}
