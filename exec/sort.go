package exec

import (
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/sql/types"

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
	return order.Rows(f.ctx, by, b.Len)
}

// sorter puts rows in order: in memory if they fit, and otherwise as runs on disk.
type sorter struct {
	*frame
	layout []*expr.Column
	keys   []plan.SortKey

	held  *relation
	order []int32

	file      *spillFile
	prepared  sync.Once
	runLayout []*expr.Column
	runKeys   []plan.SortKey
	mutex     sync.Mutex
	runs      []*spool
}

func (f *frame) newSorter(node plan.Node, layout []*expr.Column, keys []plan.SortKey) *sorter {
	return &sorter{frame: f, layout: layout, keys: keys, file: f.newSpillFile(node)}
}

func (s *sorter) fill(produce func(sink) error) (err error) {
	rows := &collection{frame: s.frame, layout: s.layout, perRow: order.BytesPerRow, spill: s.writeRun}
	if s.held, err = rows.gather(produce); s.held != nil {
		s.order, err = s.sorted(&s.held.Batch, s.layout, s.keys)
	}
	return err
}

func (s *sorter) close() {
	if s.file.close(); s.held != nil {
		s.held.release()
	}
}

func (f *frame) sort(n *plan.Sort, want request, to sink) error {
	const mostCandidates = 1 << 16 // whose keys each worker keeps
	s := f.newSorter(n, needed(n.Input, slices.Concat(want.columns, keyColumns(n.Keys))), n.Keys)
	defer s.close()
	err := s.fill(func(to sink) error {
		if n.Top > 0 && n.Top <= mostCandidates {
			return f.run(n.Input, request{columns: s.layout}, f.topCandidates(n, s.layout, to))
		} else if n.Top > 0 {
			return f.run(n.Input, request{columns: s.layout}, to)
		}
		return f.run(n.Input, request{s.layout, want.hints}, to)
	})
	switch {
	case err != nil:
		return err
	case s.held == nil:
		return f.single(to, func(push consumer) error { return s.merge(want.columns, push) })
	case n.Top > 0:
		s.order = s.order[:min(n.Top, len(s.order))]
	}
	return f.emitRows(s.held.columns(want.columns), s.order, to)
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
			if !full {
				rows = sequence(rows, 0, b.Len)
			} else {
				rows = notAfter(rows, keys.Columns[0], best.Columns[0].At(n.Top-1), n.Keys[0].Descending)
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

// notAfter leaves out rows that sort after the bound, where that is quick to tell.
func notAfter(rows []int32, v *vector.Vector, bound vector.Ref, descending bool) []int32 {
	of, _ := bound.Row()
	_, scale, fixed := v.Fixed()
	_, boundScale, boundFixed := of.Fixed()
	switch kind := v.Type().Kind; {
	case bound.IsNull() || v.Nulls() != nil:
	case kind == types.KindInt || kind == types.KindNumeric && fixed && boundFixed && scale == boundScale:
		return rowsUpTo(rows[:0], v.Ints(), bound.Int(), descending)
	case kind == types.KindFloat:
		return rowsUpTo(rows[:0], v.Floats(), bound.Float(), descending)
	}
	return sequence(rows, 0, v.Len())
}

func rowsUpTo[T int64 | float64](rows []int32, values []T, bound T, descending bool) []int32 {
	for row, value := range values {
		if isAfter := descending && value < bound || !descending && value > bound; !isAfter {
			rows = append(rows, int32(row))
		}
	}
	return rows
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
