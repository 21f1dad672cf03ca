package interpreter

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/optimizer"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plparser"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// task is a piece of SQL, and what its value is for. A piece has only one.
type task struct {
	*plparser.SQL
	// assignment is set if the value goes to a variable, and fetch if the piece is the query of a batch.
	assignment  *plparser.Assignment
	fetch       *plparser.Run
	isCondition bool
}

// binding has the types that the variables which a piece uses have at some moment. It implements [command.Variables].
type binding struct {
	*routine
	sql *plparser.SQL
	// wholes has the type of each use's variable. Types has that of the use itself, or Unknown if there is no such field.
	wholes, types []*types.Type
	// places has the field that each use takes, or -1 for the whole.
	places []int
}

func (r *routine) bind(q *plparser.SQL, typeOf func(*plparser.Variable) *types.Type) *binding {
	b := &binding{routine: r, sql: q}
	for _, use := range q.Uses {
		whole, place := typeOf(use.Variable), -1
		t := whole
		switch {
		case use.Field != "":
			place, t = fieldNamed(whole, use.Field), types.Unknown
		case use.Position > 0 && !r.takesWholeRow[q]:
			place, t = use.Position-1, types.Unknown
		}
		if place >= 0 && place < len(whole.Fields) {
			t = whole.Fields[place].Type
		}
		b.wholes, b.types, b.places = append(b.wholes, whole), append(b.types, t), append(b.places, place)
	}
	return b
}

// fieldNamed returns -1 if there is none. A column of a file answers to lower case too.
func fieldNamed(t *types.Type, name string) int {
	if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields, func(f types.Field) bool {
		return f.Origin.Table != 0 && strings.ToLower(f.Name) == name
	})
}

// holds reports that the variables still have the same types.
func (b *binding) holds(m *machine) bool {
	for i, use := range b.sql.Uses {
		if t := m.typeOf(use.Variable); t != b.wholes[i] && !types.Identical(t, b.wholes[i]) {
			return false
		}
	}
	return true
}

func (b *binding) Collation() string { return b.collation }

func (b *binding) Conflict() string { return b.conflict }

func (b *binding) Find(name []string, endsInStar bool) (int, error) {
	for _, i := range b.sql.Meanings(name, endsInStar) {
		switch use := b.sql.Uses[i]; {
		case use.NeedsRow && b.wholes[i].Kind != types.KindRecord:
		case use.NeedsRow && len(b.wholes[i].Fields) == 0:
			return 0, notAssigned(use.Variable)
		case b.types[i] == types.Unknown:
			return 0, noSuchField(use.Variable, use.Field)
		default:
			return i + 1, nil
		}
	}
	return 0, nil
}

func notAssigned(v *plparser.Variable) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `record "%s" is not assigned yet`, v.Name).
		WithDetail("The tuple structure of a not-yet-assigned record is indeterminate.")
}

func noSuchField(v *plparser.Variable, name string) error {
	return pgerr.New(pgerr.UndefinedColumn, `record "%s" has no field "%s"`, v.Name, name)
}

// formula is a task as an expression over columns for its uses.
type formula struct {
	*binding
	inputs []*expr.Column
	value  expr.Expr
	// needed has the places of the inputs that the value has in it.
	needed                                  []int
	hasSubquery, hasEffects, runsStatements bool
}

func (b *binding) formula(outer *query.Analyzer, t task) (*formula, error) {
	f := &formula{binding: b, inputs: make([]*expr.Column, len(b.types))}
	for i, use := range t.Uses {
		f.inputs[i] = expr.NewColumn(b.types[i], use.Variable.Name)
	}
	a, err := outer.InFunction(b.object, t.Statement, b, append([]expr.Expr{}, plan.AsExprs(f.inputs)...))
	if err != nil {
		return nil, err
	}
	if b.trigger != nil && len(b.trigger.Transitions) > 0 {
		a.Params = &command.Params{Tables: b.trigger.Transitions}
	}
	if f.value, err = b.analyze(a, t); err != nil {
		return nil, err
	}
	f.value = optimizer.Simplify(a.Env, f.value)
	used := plan.ColumnSet{}
	used.AddUsed(f.value)
	for i, input := range f.inputs {
		if used.Has(input) {
			f.needed = append(f.needed, i)
		}
	}
	root := f.over(plan.OneRow())
	f.hasSubquery, f.hasEffects, f.runsStatements = expr.HasSubquery(f.value), plan.HasEffects(root), plan.RunsStatements(root)
	return f, nil
}

// over returns a plan that computes the value for each row of another, and passes some columns on after it.
func (f *formula) over(input plan.Node, passed ...*expr.Column) plan.Node {
	return &plan.Project{
		Input: input,
		Exprs: append([]expr.Expr{f.value}, plan.AsExprs(passed)...),
		Out:   append([]*expr.Column{expr.NewColumn(f.value.Type(), "")}, passed...),
	}
}

// analyze returns a task's value, converted for what it is for.
func (b *binding) analyze(a *query.Analyzer, t task) (value expr.Expr, err error) {
	switch {
	case t.fetch != nil:
		return fetched(a, t.fetch)
	case t.Node != nil:
		value, err = a.Value(t.Node.GetSelectStmt())
	case t.assignment == b.Outputs:
		return b.outputs(a)
	case len(t.Uses) == 0 || b.types[0] == types.Unknown: // no default, or too few columns
		value = expr.Null(types.Unknown)
	default:
		value, err = a.Parameter(1)
	}
	switch {
	case err != nil:
		return nil, err
	case t.isCondition:
		return a.Assigned(value, fieldOf(types.Bool))
	case t.assignment == nil:
		return a.Assigned(value, types.Field{})
	case t.assignment.Target == b.Result:
		return b.returned(a, value)
	case len(t.assignment.Path) > 0:
		return b.withPart(a, t.assignment, value)
	}
	return a.Assigned(value, b.fields[t.assignment.Target.Slot])
}

func (b *binding) withPart(a *query.Analyzer, assignment *plparser.Assignment, value expr.Expr) (expr.Expr, error) {
	last, of := len(b.types)-1, b.fields[assignment.Target.Slot]
	of.Type = b.types[last]
	path := assignment.Path
	if name := path[0].GetString_(); name != nil && b.isRow(assignment.Target) {
		place := fieldNamed(of.Type, name.Sval)
		switch {
		case len(of.Type.Fields) == 0:
			return nil, notAssigned(assignment.Target)
		case place < 0:
			return nil, noSuchField(assignment.Target, name.Sval)
		}
		path = append(syntax.StringNodes([]string{of.Type.Fields[place].Name}), path[1:]...)
	}
	whole, err := a.Parameter(last + 1)
	if err != nil {
		return nil, err
	}
	return dml.WithPartAssigned(a, whole, of, path, value)
}

// outputs returns the result that the OUT parameters make.
func (b *binding) outputs(a *query.Analyzer) (_ expr.Expr, err error) {
	parts := make([]expr.Expr, len(b.types))
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = a.Parameter(i + 1)
	}
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 1 && b.object.Kind != catalog.Procedure:
		return b.returned(a, parts[0])
	}
	t := b.fields[b.Result.Slot].Type
	if slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Type == types.AnyRecord }) {
		return nil, pgerr.Unsupported("an output of the type record beside others")
	}
	return kernel.MakeRecord(t, parts), nil
}

// returned converts the value of RETURN. A row must have just the types of the result's fields.
func (b *binding) returned(a *query.Analyzer, value expr.Expr) (expr.Expr, error) {
	result, from := b.fields[b.Result.Slot], value.Type()
	constant, isConstant := value.(*expr.Const)
	switch {
	case result.Type.Kind != types.KindRecord && result.Type != query.PrintedRecord:
		return a.Assigned(value, result)
	case isConstant && constant.Value == nil, from.Kind == types.KindRecord && len(from.Fields) == 0:
		return expr.Null(result.Type), nil
	case from == query.PrintedRecord:
		return a.Assigned(value, result)
	case from.Kind != types.KindRecord:
		return failsUnlessNull(value, result.Type, pgerr.New(pgerr.DatatypeMismatch,
			"cannot return non-composite value from function returning composite type")), nil
	case result.Type == query.PrintedRecord:
		return kernel.CastViaText(value, result.Type), nil
	}
	message := "returned record type does not match expected record type"
	if b.trigger != nil {
		message = "returned row structure does not match the structure of the triggering table"
	} else if b.object.Function().SetOf {
		message = "wrong record type supplied in RETURN NEXT"
	}
	if err := checkStructure(from.Fields, result.Type.Fields, message); err != nil {
		return failsUnlessNull(value, result.Type, err), nil
	}
	return a.Assigned(value, result)
}

func failsUnlessNull(value expr.Expr, t *types.Type, err error) expr.Expr {
	return &expr.Case{Args: []expr.Expr{kernel.IsNull(value), expr.Null(t), kernel.Fail(t, err)}}
}

func checkStructure(given, expected []types.Field, message string) error {
	mismatch := pgerr.New(pgerr.DatatypeMismatch, "%s", message)
	for i := range min(len(given), len(expected)) {
		if !types.Same(given[i].Type, expected[i].Type) {
			return mismatch.WithDetail("Returned type %s does not match expected type %s in column %d.",
				given[i].Type, expected[i].Type, i+1)
		}
	}
	if len(given) != len(expected) {
		return mismatch.WithDetail("Number of returned columns (%d) does not match expected column count (%d).",
			len(given), len(expected))
	}
	return nil
}
