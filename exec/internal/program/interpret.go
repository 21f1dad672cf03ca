package program

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

type interpreted struct {
	Source
	interpreter expr.Interpreter
}

// Interpret returns an evaluator that hands each row to the interpreter.
func Interpret(source Source) Evaluator {
	return &interpreted{source, expr.Interpreter{Env: source.Env, Subquery: source.Subquery, Row: map[expr.ColumnID]types.Value{}}}
}

func (p *interpreted) Run(input *vector.Batch) []*vector.Vector {
	results := make([]*vector.Vector, len(p.Exprs))
	for i, e := range p.Exprs {
		results[i] = vector.New(e.Type(), input.Len)
	}
	for row := range input.Len {
		for i, column := range p.Inputs {
			if p.interpreter.Row[column.ID] = input.Columns[i].At(row).Value(); input.Columns[i].Err(row) != nil {
				p.interpreter.Row[column.ID] = input.Columns[i].Err(row)
			}
		}
		for i, e := range p.Exprs {
			if value, err := p.interpreter.Eval(e); err != nil {
				results[i].Mark(row, err)
			} else {
				results[i].Set(row, value)
			}
		}
	}
	return results
}
