package interpreter

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/session/runner"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plparser"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// elementChange is a[i] := x, or a := a || x, for one row. An array is a value, so these would copy it each time, and a
// loop that fills one would take quadratic time. Where it can, the machine changes its own copy instead.
type elementChange struct {
	// parts computes the element, and the subscript if there is one.
	parts exec.Evaluator
	// whole makes the new array of the old and those, for when it cannot be changed in place.
	whole exec.Evaluator
}

// asElementChange returns nil for any other task.
func (m *machine) asElementChange(t task, f *formula, inputs []*expr.Column) *elementChange {
	call, ok := f.value.(*expr.Call)
	if !ok || t.assignment == nil || t.assignment.Target.NotNull || f.hasSubquery || f.hasEffects {
		return nil
	}
	isAppend := len(call.Args) == 2 && (call.Fn.Name == "array_append" || call.Fn.Name == "||") && call.Fn.Remark == "" &&
		call.T.IsArray() && types.Same(call.Args[1].Type(), call.T.Elem)
	if !isAppend && (!kernel.IsWithElement(call) || len(call.Args) != 3) || !call.T.IsArray() ||
		call.T.Nesting != types.NotNested {
		return nil
	}
	place := slices.IndexFunc(f.inputs, func(c *expr.Column) bool { return expr.Expr(c) == call.Args[0] })
	if place < 0 || t.Uses[place] != (plparser.Use{Variable: t.assignment.Target}) {
		return nil
	}
	columns := make([]*expr.Column, len(call.Args))
	for i, arg := range call.Args {
		columns[i] = expr.NewColumn(arg.Type(), "")
	}
	return &elementChange{
		parts: runner.Compile(m.env, inputs, call.Args[1:]...),
		whole: runner.Compile(m.env, columns, call.WithChildren(plan.AsExprs(columns))),
	}
}

// changesElement is false the first time, when the piece has not been compiled.
func (m *machine) changesElement(t task, rows []int32) bool {
	c := &m.pieces[t.ID]
	return c.element != nil && len(rows) == 1 && c.generation == m.frame.Generation && c.holds(m)
}

func (m *machine) changeElement(t task, rows []int32) []int32 {
	c, rows := m.ready(t, rows)
	parts := c.element.parts.Run(&c.input)
	v := &m.variables[t.assignment.Target.Slot]
	if changeInPlace(v, parts) {
		v.dropOldValues()
		return m.failIf(rows, m.charge(v))
	}
	array := c.element.whole.Run(&vector.Batch{Len: 1, Columns: append([]*vector.Vector{v.value}, parts...)})[0]
	if err := array.Err(0); err != nil {
		return m.fail(rows, err)
	}
	return m.set(t.assignment.Target, rows, array)
}

// changeInPlace does so for an array of one dimension, within its bounds or just after them.
func changeInPlace(v *variable, parts []*vector.Vector) bool {
	if !v.isOwn() || v.value.IsNull(0) || parts[0].Err(0) != nil || len(parts) > 1 && parts[1].IsNull(0) {
		return false
	}
	array, elements := v.value.At(0).Array(), v.value.Elements()
	dims := array.Dims()
	if len(dims) != 1 {
		return false
	}
	place := array.Len()
	if len(parts) > 1 {
		place = int(parts[1].Ints()[0]) - int(dims[0].Lower)
	}
	switch isLast := array.Offset()+array.Len() == elements.Len(); {
	case place == array.Len() && array.IsPlain() && isLast:
		vector.ArrayBuilder(array).Extend(1)
	case place < 0 || place >= array.Len():
		return false
	}
	if nulls := elements.Nulls(); nulls != nil {
		nulls[array.Offset()+place] = false
	}
	elements.Keep(array.Offset()+place, parts[0].At(0))
	return true
}
