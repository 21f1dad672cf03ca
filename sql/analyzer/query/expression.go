package query

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Expr analyzes an expression in a scope.
func (a *Analyzer) Expr(s *Scope, n *pg.Node) (expr.Expr, error) {
	e, err := a.exprOfKind(s, n)
	if err == nil && e != nil {
		err = cmp.Or(checkRowSize(e.Type()), a.cancelled())
		e = a.asJSONB(e)
	}
	return e, a.AtNode(n, err)
}

func (a *Analyzer) exprs(s *Scope, nodes []*pg.Node) ([]expr.Expr, error) {
	return lists.Map(nodes, func(n *pg.Node) (expr.Expr, error) { return a.Expr(s, n) })
}

func (a *Analyzer) exprOfKind(s *Scope, node *pg.Node) (expr.Expr, error) {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		return a.constant(n.AConst)
	case *pg.Node_ParamRef:
		return a.paramRef(int(n.ParamRef.Number))
	case *pg.Node_ColumnRef:
		return a.columnRef(s, n.ColumnRef)
	case *pg.Node_TypeCast:
		return a.typeCast(s, n.TypeCast)
	case *pg.Node_AExpr:
		return a.operatorExpr(s, n.AExpr)
	case *pg.Node_FuncCall:
		if isForm(node, extensions.FilterFunction) {
			return a.filtered(s, n.FuncCall.Args)
		}
		return a.funcCall(s, n.FuncCall)
	case *pg.Node_NamedArgExpr:
		return a.Expr(s, n.NamedArgExpr.Arg)
	case *pg.Node_BoolExpr:
		return a.boolExpr(s, n.BoolExpr)
	case *pg.Node_NullTest:
		return a.nullTest(s, n.NullTest)
	case *pg.Node_BooleanTest:
		return a.booleanTest(s, n.BooleanTest)
	case *pg.Node_CaseExpr:
		return a.caseExpr(s, n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		args, err := a.unified(s, n.CoalesceExpr.Args, "COALESCE")
		return withoutSets(&expr.Coalesce{Args: args}, "COALESCE", err)
	case *pg.Node_MinMaxExpr:
		return a.minMax(s, n.MinMaxExpr)
	case *pg.Node_AArrayExpr:
		return a.arrayExpr(s, n.AArrayExpr, nil)
	case *pg.Node_RowExpr:
		return a.rowExpr(s, n.RowExpr)
	case *pg.Node_AIndirection:
		return a.indirection(s, n.AIndirection)
	case *pg.Node_SubLink:
		return a.subLink(s, n.SubLink)
	case *pg.Node_GroupingFunc:
		return a.groupingFunc(s, n.GroupingFunc)
	case *pg.Node_SqlvalueFunction:
		return a.valueFunction(n.SqlvalueFunction)
	case *pg.Node_CollateClause:
		return a.collate(s, n.CollateClause)
	case *pg.Node_SetToDefault:
		return nil, syntax.Error("DEFAULT is not allowed in this context")
	}
	return a.jsonExpr(s, node)
}

// Typed analyzes the argument of a construct that takes one type.
func (a *Analyzer) Typed(s *Scope, n *pg.Node, t *types.Type, construct string) (expr.Expr, error) {
	e, err := a.Expr(s, n)
	if err != nil {
		return nil, err
	}
	e, err = a.Require(e, t, construct)
	return e, a.AtNode(n, err)
}

// Condition analyzes a boolean that may not return a set.
func (a *Analyzer) Condition(s *Scope, n *pg.Node, construct string) (expr.Expr, error) {
	e, err := a.Typed(s, n, types.Bool, construct)
	if err == nil && returnsSet(e) {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "argument of %s must not return a set", construct)
	}
	return e, err
}

func (a *Analyzer) unified(s *Scope, nodes []*pg.Node, construct string) ([]expr.Expr, error) {
	args, err := a.exprs(s, nodes)
	if err != nil {
		return nil, err
	}
	return a.unify(args, construct)
}

func isSetCall(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Fn.Set != nil
}

func returnsSet(e expr.Expr) bool { return expr.Any(e, isSetCall) }

// withoutSets refuses set-returning functions in a construct that might not evaluate them.
func withoutSets(e expr.Expr, construct string, err error) (expr.Expr, error) {
	if err == nil && returnsSet(e) {
		err = setsNotAllowed(construct)
	}
	return e, err
}

func (a *Analyzer) typeCast(s *Scope, n *pg.TypeCast) (expr.Expr, error) {
	to, err := a.TypeName(n.TypeName)
	if err != nil {
		return nil, err
	}
	var e expr.Expr
	if array := n.Arg.GetAArrayExpr(); array != nil && to.Type.IsArray() {
		e, err = a.arrayExpr(s, array, to.Type)
	} else {
		e, err = a.Expr(s, n.Arg)
	}
	if err != nil {
		return nil, err
	}
	if e, err = a.Convert(e, to, extensions.Explicit); err != nil {
		return nil, err
	}
	return a.asDeclared(a.asOfDomain(e, to), to), nil
}

func (a *Analyzer) boolExpr(s *Scope, n *pg.BoolExpr) (expr.Expr, error) {
	construct := strings.TrimSuffix(n.Boolop.String(), "_EXPR")
	args, err := lists.Map(n.Args, func(arg *pg.Node) (expr.Expr, error) { return a.Condition(s, arg, construct) })
	switch {
	case err != nil:
		return nil, err
	case n.Boolop == pg.BoolExprType_AND_EXPR:
		return expr.And(args...), nil
	case n.Boolop == pg.BoolExprType_OR_EXPR:
		return expr.Or(args...), nil
	}
	return kernel.Not(args[0]), nil
}

// NegatedIf returns e, or NOT e.
func NegatedIf(negate bool, e expr.Expr) expr.Expr {
	if negate {
		return kernel.Not(e)
	}
	return e
}

// nullTest of a row asks about all of its fields, so a row can be neither NULL nor NOT NULL.
func (a *Analyzer) nullTest(s *Scope, n *pg.NullTest) (expr.Expr, error) {
	arg, err := a.Expr(s, n.Arg)
	if err != nil {
		return nil, err
	}
	negate := n.Nulltesttype == pg.NullTestType_IS_NOT_NULL
	if arg.Type().Kind != types.KindRecord || isNested(arg.Type()) {
		return NegatedIf(negate, kernel.IsNull(asNested(arg))), nil
	}
	return expr.Once(arg, func(row expr.Expr) (expr.Expr, error) {
		var tests []expr.Expr
		for _, f := range a.FieldsOf(row) {
			tests = append(tests, NegatedIf(negate, kernel.IsNull(f.Value)))
		}
		return &expr.Case{Args: []expr.Expr{kernel.IsNull(row), NegatedIf(negate, expr.True), expr.And(tests...)}}, nil
	})
}

func (a *Analyzer) booleanTest(s *Scope, n *pg.BooleanTest) (expr.Expr, error) {
	construct := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	arg, err := a.Condition(s, n.Arg, construct)
	if err != nil {
		return nil, err
	}
	test := kernel.IsNull(arg)
	if !strings.HasSuffix(construct, "UNKNOWN") {
		test = kernel.IsTrue(NegatedIf(strings.HasSuffix(construct, "FALSE"), arg))
	}
	return NegatedIf(strings.Contains(construct, "NOT"), test), nil
}

func (a *Analyzer) caseExpr(s *Scope, n *pg.CaseExpr) (expr.Expr, error) {
	if n.Arg == nil {
		isTrue := func(when *pg.Node) (expr.Expr, error) { return a.Typed(s, when, types.Bool, "CASE/WHEN") }
		return a.branches(s, n, isTrue)
	}
	subject, err := a.Expr(s, n.Arg)
	if err == nil {
		subject, err = a.resolveUnknown(subject)
	}
	if err != nil {
		return nil, err
	}
	return expr.Once(subject, func(subject expr.Expr) (expr.Expr, error) {
		return a.branches(s, n, func(when *pg.Node) (expr.Expr, error) {
			value, err := a.Expr(s, when)
			if err != nil {
				return nil, err
			}
			return a.Operator(Equals, subject, value)
		})
	})
}

func (a *Analyzer) branches(
	s *Scope, n *pg.CaseExpr, condition func(*pg.Node) (expr.Expr, error),
) (_ expr.Expr, err error) {
	// ELSE comes first in choosing the type.
	conditions, results := make([]expr.Expr, len(n.Args)), make([]expr.Expr, len(n.Args)+1)
	for i, arg := range n.Args {
		if conditions[i], err = condition(arg.GetCaseWhen().Expr); err != nil {
			return nil, err
		}
		if results[i+1], err = a.Expr(s, arg.GetCaseWhen().Result); err != nil {
			return nil, err
		}
	}
	results[0] = expr.Null(types.Unknown)
	if n.Defresult != nil {
		if results[0], err = a.Expr(s, n.Defresult); err != nil {
			return nil, err
		}
	}
	if results, err = a.unify(results, "CASE"); err != nil {
		return nil, err
	}
	var args []expr.Expr
	for i, condition := range conditions {
		args = append(args, condition, results[i+1])
	}
	return withoutSets(&expr.Case{Args: append(args, results[0])}, "CASE", nil)
}

func (a *Analyzer) minMax(s *Scope, n *pg.MinMaxExpr) (expr.Expr, error) {
	construct, sign := "GREATEST", 1
	if n.Op == pg.MinMaxOp_IS_LEAST {
		construct, sign = "LEAST", -1
	}
	if name := strings.ToLower(construct); a.EarlierPack(name) != "" {
		return a.funcCall(s, &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(name)}, Args: n.Args})
	}
	args, err := a.unified(s, n.Args, construct)
	if err != nil {
		return nil, err
	}
	how, err := a.ComparisonOf(args...)
	if how.Ordered != nil {
		extreme := kernel.Extreme(sign, collateAll(args, how.Ordered))
		return withCollation(kernel.Collate(extreme, args[0].Type()), collationOf(args...)), err
	}
	return kernel.Extreme(sign, args), cmp.Or(err, kernel.CheckComparable(args[0].Type()))
}

// arrayExpr builds ARRAY[...], of the type to if it is written under a cast.
func (a *Analyzer) arrayExpr(s *Scope, n *pg.A_ArrayExpr, to *types.Type) (expr.Expr, error) {
	parts, err := lists.Map(n.Elements, func(elem *pg.Node) (expr.Expr, error) {
		if inner := elem.GetAArrayExpr(); inner != nil {
			if to != nil && to.Nesting == types.List {
				return a.Expr(s, elem)
			}
			return a.arrayExpr(s, inner, to)
		}
		return a.Expr(s, elem)
	})
	switch {
	case err != nil:
	case to != nil:
		partType := to.Elem
		isArray := func(e expr.Expr) bool { return e.Type().IsArray() }
		if to.Nesting == types.NotNested && slices.ContainsFunc(parts, isArray) {
			partType = to
		}
		parts, err = lists.Map(parts, func(e expr.Expr) (expr.Expr, error) {
			return a.Coerce(e, partType, extensions.Explicit)
		})
	case a.nestsLists && !slices.ContainsFunc(parts, func(e expr.Expr) bool { return !isNullLiteral(e) }):
		to = types.ListOf(types.Unknown) // its context gives it a type, as it does a NULL
	case len(parts) == 0:
		err = pgerr.New(pgerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
	default:
		if parts, err = a.unify(parts, "ARRAY"); err == nil {
			to = parts[0].Type()
			if a.nestsLists || to.Nesting != types.NotNested {
				to = types.ListOf(to)
			} else if to.Kind != types.KindArray {
				to, err = coerce.ArrayOf(to)
			}
		}
	}
	return kernel.MakeArray(to, parts), err
}

// Expanded analyzes a list in which t.* stands for several values.
func (a *Analyzer) Expanded(s *Scope, nodes []*pg.Node) (list []expr.Expr, err error) {
	for _, n := range nodes {
		fields, err := a.expandStar(s, n)
		if fields == nil && err == nil {
			fields = make([]Field, 1)
			fields[0].Value, err = a.Expr(s, n)
		}
		if err != nil {
			return nil, a.AtNode(n, err)
		}
		list = append(list, Values(fields)...)
	}
	return list, nil
}

func (a *Analyzer) rowExpr(s *Scope, n *pg.RowExpr) (expr.Expr, error) {
	parts, err := a.Expanded(s, n.Args)
	if err != nil {
		return nil, err
	}
	typed, err := lists.Map(parts, a.resolveUnknown)
	if err != nil {
		return nil, err
	}
	row := a.row(typed)
	a.writtenRows[row.Type()] = parts
	return row, nil
}

func (a *Analyzer) row(parts []expr.Expr) expr.Expr {
	fields := make([]Field, len(parts))
	for i, part := range parts {
		fields[i] = Field{Name: fmt.Sprintf("f%d", i+1), Value: part}
	}
	described := Describe(fields)
	for i := 0; i < len(parts) && a.Dialect.Modifier != nil; i++ {
		described[i].Typmod = a.Dialect.Modifier(parts[i])
	}
	return kernel.MakeRecord(types.RecordOf(described...), parts)
}

func (a *Analyzer) indirection(s *Scope, n *pg.A_Indirection) (expr.Expr, error) {
	e, err := a.Expr(s, n.Arg)
	if err == nil {
		e = a.withAliases(s, n.Arg, e)
	}
	for path := n.Indirection; len(path) > 0 && err == nil; {
		run := 0
		for run < len(path) && path[run].GetAIndices() != nil {
			run++
		}
		if run > 0 {
			e, err = a.subscripts(s, e, path[:run])
		} else {
			e, err = a.selectField(s, e, path[0], syntax.LocationOf(n.Arg))
		}
		path = path[max(run, 1):]
	}
	return e, err
}

func (a *Analyzer) selectField(s *Scope, row expr.Expr, n *pg.Node, location int32) (expr.Expr, error) {
	if n.GetAStar() != nil {
		return nil, pgerr.New(pgerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
	}
	name := n.GetString_().Sval
	if found := a.findField(row, name, location); found != nil {
		return found, nil
	}
	if a.Dialect.Call != nil {
		return a.partOf(s, row, name)
	}
	if call, err := a.call(s, &pg.FuncCall{Funcname: []*pg.Node{n}, Location: location}, []expr.Expr{row}); err == nil {
		return call, nil // (x).f means f(x)
	}
	if !HasFields(row.Type()) {
		return nil, pgerr.New(pgerr.WrongObjectType,
			"column notation .%s applied to type %s, which is not a composite type", name, row.Type())
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, `could not identify column "%s" in record data type`, name)
}

func (a *Analyzer) subscripts(s *Scope, container expr.Expr, path []*pg.Node) (expr.Expr, error) {
	container, err := a.subscripted(s, container, path[0].GetAIndices())
	if err != nil {
		return nil, err
	}
	isSlice := slices.ContainsFunc(path, func(n *pg.Node) bool { return n.GetAIndices().IsSlice })
	switch t := container.Type(); {
	case t.Nesting != types.NotNested && len(path) > 1:
		inner, err := a.subscripts(s, container, path[:1])
		if err != nil {
			return nil, err
		}
		return a.subscripts(s, inner, path[1:])
	case t.Nesting == types.Map && !isSlice:
		key, err := a.Typed(s, path[0].GetAIndices().Uidx, t.Elem.Fields[0].Type, "a map's subscript")
		return kernel.MapValue(container, key), err
	case t == types.Name && !isSlice && len(path) == 1:
		index, err := a.Typed(s, path[0].GetAIndices().Uidx, types.Int4, "an array subscript")
		return nameByte.Call(types.Char, container, index), err
	case a.SubscriptOf(t) != nil:
		key, err := a.SubscriptKey(s, t, path)
		if err != nil {
			return nil, err
		}
		return expr.NewCall(a.SubscriptOf(t).Read, container, key), nil
	case t.IsJSONB() && !isSlice:
		return a.jsonbSubscripts(s, container, path)
	case !t.IsArray():
		return nil, pgerr.New(pgerr.DatatypeMismatch,
			"cannot subscript type %s because it does not support such subscripting", t)
	case len(path) > types.MaxDims:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(path), types.MaxDims)
	}
	var indexes []expr.Expr
	err = a.checkSubscriptTrap(path)
	add := func(n *pg.Node, absent int) {
		var index expr.Expr = kernel.Int4(absent)
		if n != nil && err == nil {
			index, err = a.Typed(s, n, types.Int4, "an array subscript")
		}
		indexes = append(indexes, index)
	}
	for _, n := range path {
		if n := n.GetAIndices(); n.IsSlice {
			add(n.Lidx, math.MinInt32)
		} else if isSlice {
			add(nil, 1)
		}
		add(n.GetAIndices().Uidx, math.MaxInt32)
	}
	if isSlice {
		return kernel.Slice(container, indexes), err
	}
	return kernel.Subscript(container, indexes), err
}

// valueFunction builds CURRENT_DATE and the like.
func (a *Analyzer) valueFunction(n *pg.SQLValueFunction) (expr.Expr, error) {
	name := valueFunctionName(n)
	t := map[string]*types.Type{
		"current_date": types.Date, "current_time": types.TimeTZ, "current_timestamp": types.TimestampTZ,
		"localtime": types.Time, "localtimestamp": types.Timestamp,
	}[name]
	switch {
	case name == "current_catalog":
		return binder{a: a}.Call("current_database")
	case name == "current_schema" || name == "session_user":
		return binder{a: a}.Call(name)
	case t == nil:
		return binder{a: a}.Call("current_user")
	}
	now, err := binder{a: a}.Call("now")
	if err != nil {
		return nil, err
	}
	const mostDigits = 6
	return a.Convert(now, types.Field{Type: t, Typmod: min(n.Typmod, mostDigits)}, extensions.Explicit)
}

func valueFunctionName(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}
