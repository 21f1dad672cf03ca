package query

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// rowsFrom is one function of a FROM item, with its column definition list.
type rowsFrom struct {
	call        *pg.Node
	definitions []*pg.Node
}

// functionsOf lists an item's functions. UNNEST(a, b) is ROWS FROM (unnest(a), unnest(b)).
func functionsOf(n *pg.RangeFunction) (list []rowsFrom, err error) {
	for _, pair := range n.Functions {
		f := rowsFrom{pair.GetList().Items[0], pair.GetList().Items[1].GetList().GetItems()}
		call := f.call.GetFuncCall()
		isUnnest := slices.Equal(syntax.Names(call.GetFuncname()), []string{"unnest"})
		if !isUnnest || len(call.Args) < 2 || f.definitions != nil {
			list = append(list, f)
			continue
		}
		for _, arg := range call.Args {
			list = append(list, rowsFrom{call: pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location)})
		}
	}
	if n.Coldeflist == nil {
		return list, nil
	}
	if len(list) > 1 || n.Ordinality || list[0].definitions != nil {
		return nil, syntax.Error("a column definition list must go inside ROWS FROM(), after its function")
	}
	list[0].definitions = n.Coldeflist
	return list, nil
}

func (a *Analyzer) functionItem(s *Scope, n *pg.RangeFunction) (source, error) {
	functions, err := functionsOf(n)
	if err != nil {
		return source{}, err
	}
	if isForm(functions[0].call, DialectFunction) && len(functions) == 1 {
		return a.dialectItem(s, n, functions[0].call.GetFuncCall())
	}
	if format := a.formatRead(functions[0].call); format != "" {
		return a.filesItem(s, n, format)
	}
	input, generate := plan.Extend(plan.OneRow()), &plan.Generate{}
	var it Item
	aliases := len(n.Alias.GetColnames())
	if n.Ordinality {
		aliases--
	}
	aliasesElements := a.Dialect.AliasesElements && aliases == len(functions)
	for _, f := range functions {
		call, err := a.setCall(s, f)
		if err != nil {
			return source{}, a.AtNode(f.call, err)
		}
		name, _ := a.ColumnName(f.call)
		out := expr.NewColumn(call.T, name)
		a.setSource(out, call)
		setCollation(out, implicit(collationOf(call)))
		generate.Calls = append(generate.Calls, input.Call(call))
		generate.Out = append(generate.Out, out)
		it.Name = cmp.Or(it.Name, name)
		switch {
		case aliasesElements && name == "unnest" && len(call.T.Fields) != 1:
		case HasFields(call.T):
			fields, err := a.definedFields(out, f.definitions)
			if err != nil {
				return source{}, err
			}
			it.Fields = append(it.Fields, a.allFields(call.T, syntax.LocationOf(f.call), fields)...)
			continue
		case len(call.Fn.Columns) == 1:
			name = call.Fn.Columns[0].Name
		case len(call.Args) == 1 && a.outputNames[call.Args[0]] != "":
			name = a.outputNames[call.Args[0]]
		case len(functions) == 1 && n.Alias != nil:
			name = n.Alias.Aliasname
		}
		it.Fields = append(it.Fields, Field{Name: name, Value: out})
	}
	generate.Input = input.Node()
	if n.Ordinality {
		generate.Ordinality = expr.NewColumn(types.Int8, "ordinality")
		it.Fields = append(it.Fields, Field{Name: "ordinality", Value: generate.Ordinality})
	}
	checked, err := a.checkGenerated(generate)
	if err != nil {
		return source{}, err
	}
	first := generate.Out[0]
	if len(functions) == 1 && !n.Ordinality && a.asJSONB(first).Type().IsJSONB() && HasFields(first.T) {
		// The item's name stands for the struct itself, which is jsonb, and not for a row of its fields.
		r := a.Project(checked, append(it.Fields, Field{Value: first}))
		it.Fields, it.whole = r.Fields[:len(it.Fields)], r.Fields[len(it.Fields)].Value
		return a.aliased(s, r.Node, it, n.Alias)
	}
	r := a.Project(checked, it.Fields)
	it.Fields = r.Fields
	if len(it.Fields) == 1 && !HasFields(first.T) {
		it.whole = it.Fields[0].Value
	}
	return a.aliased(s, r.Node, it, n.Alias)
}

// setCall returns a function in FROM as a set-returning call. A scalar one is a set of one row.
func (a *Analyzer) setCall(s *Scope, f rowsFrom) (*expr.Call, error) {
	e, err := a.Expr(s.In(fromFunction), f.call)
	if err == nil {
		e, err = a.resolveUnknown(asNested(e))
	}
	if err != nil {
		return nil, err
	}
	// An open record has no fields but those that a column definition list gives it.
	open := e.Type() == types.AnyRecord || e.Type().Kind == types.KindRecord && len(e.Type().Fields) == 0
	switch {
	case slices.ContainsFunc(e.Children(), returnsSet):
		return nil, pgerr.New(pgerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	case open && f.definitions == nil:
		return nil, syntax.Error(`a column definition list is required for functions returning "record"`)
	case f.definitions != nil && e.Type().Kind != types.KindRecord && !open:
		return nil, syntax.Error(`a column definition list is only allowed for functions returning "record"`)
	case f.definitions != nil:
		if e, err = a.defineColumns(e, f.definitions, open); err != nil {
			return nil, err
		}
	}
	if isSetCall(e) {
		return e.(*expr.Call), nil
	}
	return kernel.Singleton(e), nil
}

func (a *Analyzer) defineColumns(e expr.Expr, definitions []*pg.Node, open bool) (expr.Expr, error) {
	fields, err := lists.Map(definitions, func(n *pg.Node) (types.Field, error) {
		f, err := a.TypeName(n.GetColumnDef().TypeName)
		f.Name = n.GetColumnDef().Colname
		return f, err
	})
	if err == nil {
		err = checkDistinctNames(fields)
	}
	if err != nil {
		return nil, err
	}
	call, isCall := e.(*expr.Call)
	defined := types.RecordOf(fields...)
	switch {
	case !isCall || len(call.Fn.Columns) > 1:
		return nil, syntax.Error("a column definition list is redundant for a function with OUT parameters")
	case !open && !types.Same(call.T, defined):
		return nil, pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	return a.checkResult(&expr.Call{T: defined, Fn: call.Fn, Args: call.Args, Spread: call.Spread}, true)
}

// definedFields returns the fields of a function's row, with the collations that their definitions give.
func (a *Analyzer) definedFields(row *expr.Column, definitions []*pg.Node) ([]Field, error) {
	fields := a.FieldsOf(row)
	for i, n := range definitions {
		name, err := a.DeclaredCollation(n.GetColumnDef().CollClause, row.T.Fields[i])
		if err != nil {
			return nil, err
		}
		fields[i].Value = withCollation(fields[i].Value, expr.Collation{Name: name})
	}
	return fields, nil
}

func checkDistinctNames(fields []types.Field) error {
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[f.Name] {
			return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}
