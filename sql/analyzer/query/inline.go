package query

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// A function in SQL that only computes its result is put in the place of its call. Any other is a [Analyzer.Language].

// BodyOf returns the statements of a function in SQL. The last gives its result.
func (a *Analyzer) BodyOf(o *catalog.Object) ([]*pg.Node, error) {
	statements, err := ParseStored(a.Registry, o.Text(), a.Registry.ParserHooks(a.Packs)...)
	if err != nil {
		return nil, pgerr.From(err).At(0)
	}
	var nodes []*pg.Node
	for _, statement := range statements {
		nodes = append(nodes, statement.Node)
	}
	if o.Function().BindsLate {
		return nodes, nil
	}
	body := nodes[0].GetCreateFunctionStmt().SqlBody
	if nodes = []*pg.Node{body}; body.GetList() != nil {
		nodes = body.GetList().Items[0].GetList().GetItems()
	}
	for i, n := range nodes {
		if value := n.GetReturnStmt().GetReturnval(); value != nil {
			targets := []*pg.Node{pg.MakeResTargetNodeWithVal(value, -1)}
			query := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, TargetList: targets}
			nodes[i] = &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
		}
	}
	return nodes, nil
}

// OnlyComputes reports that a function in SQL does nothing but what its last statement's plan does.
func OnlyComputes(o *catalog.Object, statements []*pg.Node) bool {
	for i, n := range statements {
		// An earlier statement can only matter by what it calls.
		if !OnlyReads(n) || i < len(statements)-1 && callsAFunction(n) {
			return false
		}
	}
	return len(statements) > 0 && o.Kind == catalog.Function && len(o.Function().Settings) == 0
}

// OnlyReads reports that a statement is a SELECT which neither changes nor locks rows.
func OnlyReads(statement *pg.Node) bool {
	return statement.GetSelectStmt() != nil && !syntax.AnyNode(statement.ProtoReflect(), func(node any) bool {
		switch node.(type) {
		case *pg.InsertStmt, *pg.UpdateStmt, *pg.DeleteStmt, *pg.MergeStmt, *pg.LockingClause, *pg.IntoClause:
			return true
		}
		return false
	})
}

func callsAFunction(n *pg.Node) bool {
	return syntax.AnyNode(n.ProtoReflect(), func(node any) bool {
		_, ok := node.(*pg.FuncCall)
		return ok
	})
}

// overParameters analyzes a function's statement over columns for its parameters.
func (a *Analyzer) overParameters(o *catalog.Object, statement *pg.Node, params []expr.Expr) (*Relation, error) {
	named := &Item{Name: o.Name}
	for i, p := range o.Signature().Params {
		named.Fields = append(named.Fields, Field{Name: p.Name, Value: params[i]})
	}
	a.body = params
	return a.Query(&Scope{Items: []*Item{named}}, statement.GetSelectStmt())
}

// BodyColumns returns those of the one query of a function that is being made.
func (a *Analyzer) BodyColumns(o *catalog.Object) ([]types.Field, error) {
	params, _ := a.TypedArguments(o.Signature())
	statements, err := a.BodyOf(o)
	if err != nil {
		return nil, err
	}
	r, err := a.InFunctionInSQL(o, params).overParameters(o, statements[0], params)
	if err == nil {
		r, err = a.ResolveUnknowns(r)
	}
	if err != nil {
		return nil, err
	}
	return a.DescribeWithDomains(r.Fields), nil
}

// routineBody gives the result of a function's statement as one column.
func (a *Analyzer) routineBody(o *catalog.Object, statement *pg.Node, params []expr.Expr) (*Relation, error) {
	r, err := a.overParameters(o, statement, params)
	if err != nil {
		return nil, err
	}
	result, err := a.resultOf(o, o.Signature().Result, params)
	if err != nil {
		return nil, err
	}
	return a.AsResult(o, r, result)
}

// AsResult makes one column, of a function's result, of the columns of its last statement.
func (a *Analyzer) AsResult(o *catalog.Object, r *Relation, result types.Field) (*Relation, error) {
	value, err := a.returned(result, r.Fields)
	if pgerr.Is(err, pgerr.DatatypeMismatch) {
		return nil, InvalidFunction("return type mismatch in function declared to return %s", result.Type)
	} else if err != nil {
		return nil, err
	}
	return a.Project(r.Node, []Field{{Name: o.Name, Value: value}}), nil
}

// isWholeResult reports that a body's only column is the result itself, and not the first field of a row.
func isWholeResult(column, result *types.Type) bool {
	if result.Kind != types.KindRecord && result != types.AnyRecord {
		return true
	}
	return column.Kind == types.KindRecord && (len(result.Fields) != 1 || column.OID == result.OID)
}

// returned converts the columns of a function's body to its result.
func (a *Analyzer) returned(result types.Field, fields []Field) (_ expr.Expr, err error) {
	t, parts := result.Type, Values(fields)
	switch {
	case t == types.Void:
		// The row is computed, for its effects and errors, and then dropped.
		return &expr.Case{Args: []expr.Expr{kernel.IsNull(a.row(parts)), expr.Null(t), expr.Null(t)}}, nil
	case len(parts) == 1 && isWholeResult(parts[0].Type(), t):
		return a.AssignTo(parts[0], result)
	case t == types.AnyRecord:
		parts, err = lists.Map(parts, a.resolveUnknown)
		return a.row(parts), err
	case len(parts) != len(t.Fields):
		return nil, pgerr.New(pgerr.DatatypeMismatch, "another number of columns")
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = a.AssignTo(parts[i], t.Fields[i])
	}
	return kernel.Vetted(kernel.MakeRecord(t, parts)), err
}

// expansion is a function's body over columns for its parameters.
type expansion struct {
	params []expr.Expr
	value  expr.Expr
}

// inline puts a function's body in the place of its call: as an expression if it is just one, or else as a subquery.
func (a *Analyzer) inline(o *catalog.Object, args []expr.Expr) (expr.Expr, error) {
	if slices.Contains(a.expanding, o.OID) || a.ChangesRole() {
		return a.Language(o, args)
	}
	collation := collationOf(args...) // which every parameter takes
	key := fmt.Sprint(o.OID, a.Role, a.Privileges.WillRun(), Fingerprint(shapesOf(args)...), collation.Name)
	x, known := a.expansions[key]
	if !known {
		for i, arg := range args {
			x.params = append(x.params, expr.NewColumn(arg.Type(), ""))
			setCollation(x.params[i], implicit(collation))
		}
		r, err := a.ExpandBody(o, x.params)
		if err != nil {
			return nil, err
		}
		if r == nil || o.Function().Volatility == "volatile" && !a.mayReadSnapshot(r.Node) {
			return a.Language(o, args)
		}
		if x.value, err = asValue(o.Function(), r, x.params); err != nil {
			return nil, err
		}
		if o.Function().SecurityDefiner && !a.Privileges.Rights().ActsAs(o.OwnedBy()) {
			x.value = a.secret(x.value)
		}
		// A subquery that may become a join must be made anew for each call, so that no two joins have one column.
		if _, limited := x.value.(*expr.Subquery); limited || !expr.HasSubquery(x.value) {
			a.expansions[key] = x
		}
	}
	if err := a.countInlined(x.value); err != nil {
		return nil, err
	}
	if a.withoutSubqueries && expr.HasSubquery(x.value) {
		return a.Language(o, args)
	}
	bind := func(args operand) (expr.Expr, error) {
		by := map[expr.ColumnID]expr.Expr{}
		for i, param := range x.params {
			by[param.(*expr.Column).ID] = args.parts[i]
		}
		return expr.Substitute(x.value, by), nil
	}
	value, err := onceEach(operand{parts: args}, bind)
	if err != nil {
		return nil, err
	}
	value = withCollation(value, collation)
	if outputs := o.Outputs(); len(outputs) == 1 {
		a.outputNames[value] = outputs[0].Name
	}
	if !o.Function().SetOf {
		return value, nil
	}
	return setOf(o, value), nil
}

// secret hides how a value is computed, if that involves anything but its parameters.
func (a *Analyzer) secret(value expr.Expr) expr.Expr {
	if !expr.HasSubquery(value) && !expr.IsVolatile(value) && !expr.Any(value, IsStableCall) {
		return value
	}
	subquery, ok := value.(*expr.Subquery)
	// Only the limit keeps the optimizer from merging it into the query around it.
	if !ok || subquery.Kind != expr.ScalarSubquery || !isLimit(subquery.Relation.(*plan.Subplan).Root) {
		row := a.Project(plan.OneRow(), []Field{{Value: value}})
		subquery = Closed(expr.ScalarSubquery, &plan.Limit{Input: row.Node, Count: kernel.Int4(1)})
	}
	hidden := *subquery
	hidden.Secret = true
	return &hidden
}

func isLimit(n plan.Node) bool {
	_, ok := n.(*plan.Limit)
	return ok
}

// ExpandBody analyzes a function in SQL, with the privileges that it runs under.
// It returns nil for one that does more than compute its result.
func (a *Analyzer) ExpandBody(o *catalog.Object, params []expr.Expr) (*Relation, error) {
	text := o.Text()
	if o.Function().BindsLate {
		text = nil
	}
	inner, err := a.enter(o, text, a.Privileges.As(a.Role))
	if err != nil {
		return nil, err
	}
	statements, err := inner.BodyOf(o)
	if err != nil || !OnlyComputes(o, statements) {
		return nil, err
	}
	inner.withoutSubqueries = false
	if o.Function().SecurityDefiner {
		inner = inner.As(o.OwnedBy())
	}
	return inner.routineBody(o, statements[len(statements)-1], params)
}

// TryBody analyzes the last statement of a function that is being made. A call of itself is left for run time.
func (a *Analyzer) TryBody(o *catalog.Object, statement *pg.Node, params []expr.Expr) error {
	inner := a.nest(a.Context, a.Privileges, a.sourceText)
	inner.expanding = []catalog.OID{o.OID}
	_, err := inner.routineBody(o, statement, params)
	return err
}

// asValue returns a function's result. That of a set is a list of rows with one field each.
func asValue(r *catalog.FunctionDetail, body *Relation, params []expr.Expr) (expr.Expr, error) {
	value, node := body.Fields[0].Value, body.Node
	if r.SetOf {
		input := plan.Extend(node)
		call := input.Call(kernel.CollectRows(value))
		calls := []plan.AggregateCall{{Out: expr.NewColumn(call.T, ""), Call: call}}
		collected := &plan.Aggregate{Input: input.Node(), Calls: calls}
		value = Closed(expr.ScalarSubquery, &plan.Limit{Input: collected, Count: kernel.Int4(1)})
	} else if value = asExpression(node); value == nil {
		value = Closed(expr.ScalarSubquery, &plan.Limit{Input: node, Count: kernel.Int4(1)})
	}
	if !r.Strict || len(params) == 0 {
		return value, nil
	}
	nulls, _ := lists.Map(params, func(param expr.Expr) (expr.Expr, error) { return kernel.IsNull(param), nil })
	return &expr.Case{Args: []expr.Expr{expr.Or(nulls...), expr.Null(value.Type()), value}}, nil
}

// asExpression returns the value of a plan that is only select lists without FROM, or nil.
func asExpression(node plan.Node) expr.Expr {
	value := expr.Expr(node.Columns()[0])
	for project, ok := node.(*plan.Project); ok; project, ok = node.(*plan.Project) {
		for i, c := range project.Out {
			if expr.Equal(value, c) {
				value = project.Exprs[i]
			} else if !expr.Equal(c, project.Exprs[i]) {
				value = &expr.Let{ID: c.ID, Value: project.Exprs[i], Body: value}
			}
		}
		node = project.Input
	}
	if row, ok := node.(*plan.Values); !ok || len(row.Out) > 0 {
		return nil
	}
	return expr.Rewrite(value, func(e expr.Expr) expr.Expr {
		if let, ok := e.(*expr.Let); ok {
			inlined, _ := expr.Once(let.Value, func(v expr.Expr) (expr.Expr, error) {
				return expr.Substitute(let.Body, map[expr.ColumnID]expr.Expr{let.ID: v}), nil
			})
			return inlined
		}
		return e
	})
}

// setOf returns the rows in a list that asValue has made.
func setOf(o *catalog.Object, list expr.Expr) *expr.Call {
	column := ""
	if outputs := o.Outputs(); len(outputs) == 1 {
		column = outputs[0].Name
	}
	return kernel.SpreadRows(o.Name, column, list)
}
