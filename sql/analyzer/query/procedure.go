package query

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Procedure analyzes CALL.
func (a *Analyzer) Procedure(n *pg.FuncCall) (command.Command, error) {
	a.withoutSubqueries = true
	args, err := lists.Map(n.Args, func(arg *pg.Node) (expr.Expr, error) {
		return a.OverColumns(arg, "CALL arguments", nil, nil)
	})
	if err != nil {
		return nil, err
	}
	name, shape := syntax.Names(n.Funcname), coerce.CallShape{Types: coerce.TypesOf(args), Spread: n.FuncVariadic}
	if shape.Names, err = argumentNames(n.Args); err != nil {
		return nil, err
	}
	c, err := a.FindFunction(name, shape)
	o := a.RoutineObjects[c.Fn]
	switch {
	case pgerr.Is(err, pgerr.UndefinedFunction):
		err = pgerr.New(pgerr.UndefinedFunction, "procedure %s does not exist", DescribeCall(name, shape)).WithHint(
			"No procedure matches the given name and argument types. You might need to add explicit type casts.")
	case err == nil && (o == nil || o.Kind != catalog.Procedure):
		err = pgerr.New(pgerr.WrongObjectType, "%s is not a procedure", DescribeCall(name, shape)).
			WithHint("To call a function, use SELECT.")
	case err == nil:
		args, _, err = a.arguments(c, args)
	}
	if err != nil {
		return nil, a.At(n.Location, err)
	}
	e, err := a.expand(&expr.Call{Fn: c.Fn, Args: args, Spread: shape.Spread})
	if err != nil {
		return nil, err
	}
	call := &command.Call{Tag: "CALL", Call: e.(*expr.Call), Fields: e.Type().Fields}
	for _, p := range o.Declared() {
		place := slices.Index(c.Places, p.Argument)
		if c.Places == nil && p.Argument < len(n.Args) {
			place = p.Argument
		}
		if p.IsOutput() {
			call.Places = append(call.Places, place)
		}
	}
	return call, nil
}

// Block analyzes DO, as the call of a procedure that is not stored.
func (a *Analyzer) Block(n *pg.DoStmt) (command.Command, error) {
	detail := &catalog.FunctionDetail{Language: "plpgsql", Volatility: "volatile", BindsLate: true}
	detail.Result = catalog.RefOf(types.Field{Type: types.Void, Typmod: types.NoTypmod})
	for _, node := range n.Args {
		if option := node.GetDefElem(); option.Defname == "as" {
			detail.Text = &catalog.Text{SQL: syntax.OptionText(option)}
		} else {
			detail.Language = syntax.OptionText(option)
		}
	}
	_, err := a.Registry.Language(detail.Language)
	switch err = cmp.Or(syntax.CheckNotRepeated(n.Args), err); {
	case err != nil:
		return nil, err
	case detail.Text == nil:
		return nil, syntax.Error("no inline code specified")
	case detail.Language != "plpgsql":
		return nil, pgerr.New(pgerr.FeatureNotSupported, `language "%s" does not support inline code execution`,
			detail.Language)
	}
	call, err := a.Language(&catalog.Object{Kind: catalog.Procedure, Name: "inline_code_block", Detail: detail}, nil)
	if err != nil {
		return nil, err
	}
	return &command.Call{Tag: "DO", Call: call.(*expr.Call)}, nil
}
