package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// lateral runs the right side for each row of the left.
func (f *frame) lateral(n *plan.Join, want request, to sink) error {
	lefts := plan.SetOf(n.Left.Columns()...)
	outer := lefts.Keep(plan.Free(plan.Where(n.Right, n.Condition)))
	left, inner := needed(n.Left, slices.Concat(want.columns, outer)), needed(n.Right, want.columns)
	outerPlaces, places := positions(outer, left), positions(want.columns, slices.Concat(left, inner))
	keyPlaces, volatile := positions(lefts.Keep(plan.Free(n.Right)), left), plan.IsVolatile(n.Right)
	return f.run(n.Left, request{left, want.hints}, func(w *worker) consumer {
		push, seen := to(w), &remembered{Node: n.Right}
		right := plan.Where(seen, n.Condition)
		if volatile {
			right = plan.Where(n.Right, n.Condition)
		}
		var values, repeated, out vector.Batch
		var current outerRow
		return func(b *vector.Batch) error {
			pick(&values, b, outerPlaces)
			for row := range b.Len {
				matched := false
				give := func(rights *vector.Batch) error {
					for i, column := range widen(&repeated, len(left), rights.Len).Columns {
						column.Repeat(b.Columns[i].At(row), rights.Len)
					}
					matched = true
					return push(pick(&out, &vector.Batch{Len: rights.Len, Columns: slices.Concat(repeated.Columns, rights.Columns)}, places))
				}
				err := raise(sliceRows(&vector.Batch{}, &values, row, row+1).Columns...)
				if err == nil {
					seen.seek(b.Columns, keyPlaces, row)
					err = f.forRow(&current, outer, values.Columns, row).serial(right, request{columns: inner}, give)
				}
				if err == nil && !matched && n.Kind == plan.LeftJoin {
					err = give(nullRows(inner, 1))
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// remembered is the right side of a lateral join, which does not run again for values that gave it few rows.
type remembered struct {
	plan.Node
	memo[*vector.Batch]
}

func (f *frame) runOrRecall(n *remembered, columns []*expr.Column, to sink) error {
	const mostBytes = 64 << 10
	return f.single(to, func(push consumer) error {
		rows, ok := n.recall()
		switch {
		case ok && rows.Len == 0:
			return nil
		case ok:
			return push(rows)
		}
		rows = emptyBatch(columns)
		err := f.serial(n.Node, request{columns: columns}, func(b *vector.Batch) error {
			if rows == nil || rows.Len+b.Len > f.BatchSize || batchSize(rows)+flatSize(b) > mostBytes {
				rows = nil
			} else {
				appendBatch(rows, b)
			}
			return push(b)
		})
		if err == nil && rows != nil {
			n.remember(rows, batchSize(rows))
		}
		return err
	})
}

func nullRows(columns []*expr.Column, n int) *vector.Batch {
	b := widen(&vector.Batch{}, len(columns), n)
	for i, column := range b.Columns {
		nullVector(column, columns[i], n)
	}
	return b
}
