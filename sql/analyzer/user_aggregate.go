package analyzer

import (
	"fmt"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// fold is an aggregate made with SQL, for the types of one call. It is interpreted, in one state for each group.
type fold struct {
	columns     []*expr.Column // the state, and then the arguments
	step, final expr.Expr
	strict      bool
	initial     types.Value
}

type foldState struct {
	value   types.Value
	started bool
}

func (a *analyzer) userAggregate(o *catalog.Object, args []expr.Expr) (expr.Expr, error) {
	r := o.Routine
	state, err := a.resultOf(r, *r.State, args)
	if err != nil {
		return nil, err
	}
	f := &fold{columns: []*expr.Column{expr.NewColumn(state.Type, "state")}}
	for _, arg := range args {
		f.columns = append(f.columns, expr.NewColumn(arg.Type(), ""))
	}
	inner, operands := a.under(o.Text), plan.AsExprs(f.columns)
	inner.withoutSubqueries = true
	step, err := inner.findFunction(r.Calls, callShape{types: typesOf(operands)})
	if err == nil {
		f.strict = step.fn.Strict
		f.step, err = inner.delegate(o, r.Calls, operands...)
	}
	if f.final = operands[0]; err == nil && r.Final != nil {
		f.final, err = inner.delegate(o, r.Final, operands[0])
	}
	if err == nil && r.Initial != nil {
		f.initial, err = state.Type.Codec.ParseValue(*r.Initial, a.Env.Settings())
	}
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint("aggregate", o.OID, a.Role, a.unchecked, typesOf(args)) // so that two calls that are written alike are equal
	if _, known := a.expansions[key]; !known {
		a.expansions[key] = expansion{value: extensions.Aggregate2(o.Name, f.update, nil, f.finish).Call(f.final.Type())}
	}
	return a.expansions[key].value.WithChildren(args), nil
}

func (f *fold) eval(c *extensions.Context, e expr.Expr, values ...types.Value) (types.Value, error) {
	in, _ := extensions.Prepare(c, "", func(string) (*expr.Interpreter, error) {
		return &expr.Interpreter{Env: c.Env, Row: map[expr.ColumnID]types.Value{}}, nil
	})
	for i, value := range values {
		in.Row[f.columns[i].ID] = value
	}
	return in.Eval(e)
}

func (f *fold) current(s *foldState) types.Value {
	if s.started {
		return s.value
	}
	return f.initial
}

// update skips NULLs for a strict step, which starts from the first value if there is no initial one.
func (f *fold) update(s *foldState, c *extensions.Context, args extensions.Rest) (err error) {
	values := []types.Value{f.current(s)}
	for i := range args.Len() {
		values = append(values, args.At(i).Value())
	}
	switch {
	case f.strict && slices.Contains(values[1:], nil):
		return nil
	case f.strict && !s.started && f.initial == nil:
		s.value = values[1]
	default:
		s.value, err = f.eval(c, f.step, values...)
	}
	s.started = true
	return err
}

func (f *fold) finish(c *extensions.Context, s *foldState) (types.Value, error) {
	return f.eval(c, f.final, f.current(s))
}
