package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/order"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

func keyColumns(keys []plan.SortKey) []*expr.Column {
	columns := make([]*expr.Column, len(keys))
	for i, key := range keys {
		columns[i] = key.Column
	}
	return columns
}

// sorted returns the rows of b, whose columns are layout, in the order of the keys.
func (f *frame) sorted(b *vector.Batch, layout []*expr.Column, keys []plan.SortKey) ([]int32, error) {
	var by []order.Key
	for _, key := range keys {
		values := b.Columns[position(key.Column, layout)]
		if err := raise(values); err != nil {
			return nil, err
		}
		by = append(by, order.Key{Values: values, Direction: key.Direction})
	}
	memory := account{query: f.query}
	defer memory.release()
	if err := memory.set(int64(b.Len) * order.BytesPerRow); err != nil {
		return nil, err
	}
	return order.Rows(f.ctx, by, b.Len)
}

func (f *frame) sort(n *plan.Sort, want request, to sink) error {
	input := request{columns: needed(n.Input, slices.Concat(want.columns, keyColumns(n.Keys)))}
	r, err := f.collect(input.columns, func(to sink) error {
		if n.Top > 0 {
			return f.run(n.Input, input, f.topCandidates(n, input.columns, to))
		}
		return f.run(n.Input, request{input.columns, want.hints}, to)
	})
	if err != nil {
		return err
	}
	defer r.release()
	rows, err := f.sorted(&r.Batch, r.layout, n.Keys)
	if err != nil {
		return err
	}
	if n.Top > 0 {
		rows = rows[:min(n.Top, len(rows))]
	}
	return f.emitRows(r.columns(want.columns), rows, to)
}

// topCandidates passes on only the rows that are among the first n.Top that their worker has seen so far.
func (f *frame) topCandidates(n *plan.Sort, layout []*expr.Column, to sink) sink {
	columns := keyColumns(n.Keys)
	places := positions(columns, layout)
	return func(w *worker) consumer {
		push, best := to(w), emptyBatch(columns)
		var keys, scratch, gathered vector.Batch
		var rows []int32
		full := false // then best starts with n.Top rows in order
		return func(b *vector.Batch) error {
			if err := raise(pick(&keys, b, places).Columns...); err != nil {
				return err
			}
			rows = sequence(rows, 0, b.Len)
			if full {
				rows = slices.DeleteFunc(rows, func(row int32) bool { return compareRows(n.Keys, &keys, int(row), best, n.Top-1) >= 0 })
			}
			if len(rows) == 0 {
				return nil
			}
			if appendBatch(best, gatherRows(&scratch, &keys, rows)); best.Len >= 2*n.Top {
				sorted, err := f.sorted(best, columns, n.Keys)
				if err != nil {
					return err
				}
				best, full = cloneBatch(gatherRows(&scratch, best, sorted[:n.Top])), true
			}
			return push(gatherRows(&gathered, b, rows))
		}
	}
}

func compareRows(keys []plan.SortKey, a *vector.Batch, i int, b *vector.Batch, j int) int {
	for k, key := range keys {
		if sign := compareIn(key.Direction, a.Columns[k].At(i), b.Columns[k].At(j)); sign != 0 {
			return sign
		}
	}
	return 0
}

func compareIn(d expr.Direction, a, b vector.Ref) int {
	reversed := d.Descending
	if a.IsNull() || b.IsNull() {
		reversed = d.NullsFirst
	}
	if reversed {
		return vector.Compare(b, a)
	}
	return vector.Compare(a, b)
}
