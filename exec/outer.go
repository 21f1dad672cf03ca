package exec

import (
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/program"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// outerRow is the row that one worker runs a subquery or a lateral join for.
// Its values are inputs of the programs, which so are compiled once for all rows.
type outerRow struct {
	values   map[expr.ColumnID]expr.Expr // constants
	programs []*outerProgram
}

type outerProgram struct {
	program.Evaluator
	inputs, outer []*expr.Column
	exprs         []expr.Expr
	// taken means that an operator uses it for this row.
	taken bool

	values, repeated, input vector.Batch
}

// forRow returns the frame in which a plan runs for one row of the columns. The frame of the row before is spent.
func (f *frame) forRow(o *outerRow, columns []*expr.Column, values []*vector.Vector, row int) *frame {
	if o.values == nil {
		o.values = map[expr.ColumnID]expr.Expr{}
		if f.outer != nil {
			maps.Copy(o.values, f.outer.values)
		}
	}
	for i, c := range columns {
		o.values[c.ID] = &expr.Const{T: c.T, Value: values[i].At(row).Value()}
	}
	for _, p := range o.programs {
		p.taken = false
	}
	return &frame{query: f.query, parent: f, threads: 1, outer: o}
}

// bind puts the outer row's values into e.
func (f *frame) bind(e expr.Expr) expr.Expr {
	if f.outer == nil {
		return e
	}
	return expr.Substitute(e, f.outer.values)
}

func (o *outerRow) evaluator(f *frame, inputs []*expr.Column, exprs []expr.Expr) program.Evaluator {
	const mostKept = 64
	var p *outerProgram
	if i := slices.IndexFunc(o.programs, func(p *outerProgram) bool {
		return !p.taken && slices.Equal(p.inputs, inputs) && slices.EqualFunc(p.exprs, exprs, expr.Equal)
	}); i >= 0 {
		p = o.programs[i]
	} else if p = o.compile(f, inputs, exprs); len(o.programs) < mostKept && !slices.ContainsFunc(exprs, expr.HasSubquery) { // which would hold on to this row's frame
		o.programs = append(o.programs, p)
	}
	for i, value := range widen(&p.values, len(p.outer), 1).Columns {
		value.Reset(p.outer[i].T, 1)
		value.Set(0, o.values[p.outer[i].ID].(*expr.Const).Value)
	}
	p.taken = true
	return p
}

func (o *outerRow) compile(f *frame, inputs []*expr.Column, exprs []expr.Expr) *outerProgram {
	p := &outerProgram{inputs: inputs, exprs: exprs}
	for _, e := range exprs {
		expr.EachColumn(e, func(c *expr.Column) {
			if o.values[c.ID] != nil && position(c, p.outer) < 0 {
				p.outer = append(p.outer, c)
			}
		})
	}
	p.Evaluator = f.compile(slices.Concat(inputs, p.outer), exprs)
	return p
}

// Run implements [program.Evaluator].
func (p *outerProgram) Run(b *vector.Batch) []*vector.Vector {
	for i, column := range widen(&p.repeated, len(p.outer), b.Len).Columns {
		column.Repeat(p.values.Columns[i].At(0), b.Len)
	}
	p.input.Len, p.input.Columns = b.Len, append(append(p.input.Columns[:0], b.Columns[:len(p.inputs)]...), p.repeated.Columns...)
	return p.Evaluator.Run(&p.input)
}
