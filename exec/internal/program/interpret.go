package program

import (
	"github.com/pgsparkd/pgsparkd/exec/internal/batches"
	"github.com/pgsparkd/pgsparkd/internal/memory"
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
	return &interpreted{
		source, expr.Interpreter{Env: source.Env, Subquery: source.Subquery, Row: map[expr.ColumnID]types.Value{}},
	}
}

func (p *interpreted) Run(input *vector.Batch) []*vector.Vector {
	results := p.noResults()
	for row := range input.Len {
		p.addRow(results, input, row)
	}
	return results.Columns
}

func (p *interpreted) Each(input *vector.Batch, push func(results *vector.Batch) error) error {
	for row := 0; row < input.Len; {
		results := p.noResults()
		for bytes := int64(0); row < input.Len && bytes < memory.FullWeight; row++ {
			p.addRow(results, input, row)
			bytes += batches.ValueBytes(results, results.Len-1, results.Len)
		}
		if err := push(results); err != nil {
			return err
		}
	}
	return nil
}

func (p *interpreted) noResults() *vector.Batch {
	results := &vector.Batch{}
	for _, e := range p.Exprs {
		results.Columns = append(results.Columns, vector.New(e.Type(), 0))
	}
	return results
}

func (p *interpreted) addRow(results, input *vector.Batch, row int) {
	for i, column := range p.Inputs {
		p.interpreter.Row[column.ID] = input.Columns[i].At(row).Value()
		if err := input.Columns[i].Err(row); err != nil {
			p.interpreter.Row[column.ID] = err
		}
	}
	for i, e := range p.Exprs {
		out := results.Columns[i]
		if value, err := p.interpreter.Eval(e); err != nil {
			out.Mark(out.Grow(1), err)
		} else {
			out.Set(out.Grow(1), value)
		}
	}
	results.Len++
}
