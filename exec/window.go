package exec

import (
	"math"
	"slices"
	"sort"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// span is the rows from start up to end.
type span struct{ start, end int }

// windowing is what the workers of one Window share.
type windowing struct {
	*frame
	node *plan.Window
	// layout is that of the input. Calls are those whose results are wanted.
	layout, wanted []*expr.Column
	calls          []plan.WindowCall
	keyPlaces      []int
}

func (f *frame) window(n *plan.Window, want request, to sink) error {
	var keys []plan.SortKey
	for _, c := range n.Partition {
		keys = append(keys, plan.SortKey{Column: c})
	}
	w := &windowing{frame: f, node: n, wanted: want.columns, layout: needed(n.Input, slices.Concat(want.columns, plan.NamedColumns(n)))}
	w.calls = slices.DeleteFunc(slices.Clone(n.Calls), func(call plan.WindowCall) bool { return position(call.Out, want.columns) < 0 })
	w.keyPlaces = positions(n.Partition, w.layout)
	s := f.newSorter(n, w.layout, append(keys, n.Order...))
	defer s.close()
	err := s.fill(func(to sink) error { return f.run(n.Input, request{w.layout, hintsOn(want.hints, n.Partition)}, to) })
	if err != nil {
		return err
	}
	if s.held == nil {
		return f.single(to, func(push consumer) error { return w.computeStream(s, push) })
	}
	morsels := splitPartitions(s.held.columns(n.Partition).Columns, s.order)
	return f.parallel(len(morsels), to, func(push consumer) func(int) error {
		sorted := emptyBatch(w.layout)
		return func(i int) error {
			reserveRows(sorted, len(morsels[i]))
			err := w.inOrder(&s.held.Batch, morsels[i], func(b *vector.Batch) error {
				appendBatch(sorted, b)
				return w.cancelled()
			})
			if err != nil {
				return err
			}
			return w.computeBatch(sorted, push)
		}
	})
}

// splitPartitions cuts sorted rows into morsels, between partitions.
func splitPartitions(keys []*vector.Vector, rows []int32) (morsels [][]int32) {
	for len(rows) > 0 {
		last := min(morselRows/4, len(rows)) - 1
		more := sort.Search(len(rows)-last, func(i int) bool { return !sameRow(keys, int(rows[last+i]), keys, int(rows[last])) })
		morsels, rows = append(morsels, rows[:last+more]), rows[last+more:]
	}
	return morsels
}

// computeBatch takes whole partitions.
func (w *windowing) computeBatch(b *vector.Batch, push consumer) error {
	if err := w.raiseArguments(b); err != nil {
		return err
	}
	rows, spans := pagesOf(b), []span{{0, b.Len}}
	for row := 1; row < b.Len && len(w.keyPlaces) > 0; row++ {
		if row%morselRows == 0 && w.cancelled() != nil {
			return w.cancelled()
		}
		if !rows.same(w.keyPlaces, row-1, row) {
			spans[len(spans)-1].end = row
			spans = append(spans, span{row, b.Len})
		}
	}
	return w.compute(rows, spans, push)
}

// raiseArguments consumes the columns that a call needs of every row.
func (w *windowing) raiseArguments(b *vector.Batch) error {
	for _, call := range w.calls {
		columns := []*expr.Column{call.Filter, call.Frame.Key, call.Frame.Start.Reach, call.Frame.End.Reach}
		if call.Filter == nil {
			columns = append(columns, argumentColumns(call.Call)...)
		}
		for _, place := range positions(columns, w.layout) {
			if place < 0 {
				continue
			}
			if err := raise(b.Columns[place]); err != nil {
				return err
			}
		}
	}
	return nil
}

// computeStream takes sorted runs from disk. It holds the last partition until that ends, on disk if it has to.
func (w *windowing) computeStream(s *sorter, push consumer) error {
	file, memory := w.newSpillFile(w.node), account{query: w.query}
	defer file.close()
	defer memory.release()
	last, beginning := emptyBatch(w.layout), file.newSpool(w.layout)
	computeUpTo := func(end int) (err error) {
		whole := sliceRows(&vector.Batch{}, last, 0, end)
		if beginning.blocks == nil {
			return w.computeBatch(whole, push)
		}
		rows := pagesOf(whole)
		rest := sort.Search(end, func(row int) bool { return !rows.same(w.keyPlaces, 0, row) })
		if err = w.setAside(beginning, sliceRows(&vector.Batch{}, last, 0, rest)); err == nil {
			err = w.compute(beginning.pages(), []span{{0, beginning.rows()}}, push)
		}
		if beginning = file.newSpool(w.layout); err != nil || rest == end {
			return err
		}
		return w.computeBatch(sliceRows(whole, last, rest, end), push)
	}
	err := s.merge(w.layout, func(b *vector.Batch) (err error) {
		appendBatch(last, b)
		rows, size := pagesOf(last), batchSize(last)
		cut := sort.Search(last.Len, func(row int) bool { return rows.same(w.keyPlaces, row, last.Len-1) })
		switch {
		case cut > 0:
			err = computeUpTo(cut)
		case w.fits(memory.bytes, 2*size):
			return memory.set(2 * size)
		default: // one row stays, to tell where the partition ends
			cut = last.Len - 1
			err = w.setAside(beginning, sliceRows(&vector.Batch{}, last, 0, cut))
		}
		last = cloneBatch(sliceRows(&vector.Batch{}, last, cut, last.Len))
		return err
	})
	if err != nil {
		return err
	}
	return computeUpTo(last.Len)
}

func (w *windowing) setAside(partition *spool, b *vector.Batch) error {
	if err := w.raiseArguments(b); err != nil {
		return err
	}
	return partition.write(0, b)
}

// windowStep computes a call for the next rows.
type windowStep func(rows span, out *vector.Vector) error

func (w *windowing) compute(rows *pages, partitions []span, push consumer) (err error) {
	if rows.len >= math.MaxInt32 {
		return errTooManyRows
	}
	steps, layout := make([]windowStep, len(w.calls)), slices.Clone(w.layout)
	for i, call := range w.calls {
		if steps[i], err = w.newStep(call, rows, partitions); err != nil {
			return err
		}
		layout = append(layout, call.Out)
	}
	var input, results, all, out vector.Batch
	places := positions(w.wanted, layout)
	for start := 0; start < rows.len; start += input.Len {
		rows.slice(&input, start, w.BatchSize)
		for i, column := range widen(&results, len(steps), input.Len).Columns {
			column.Reset(w.calls[i].Out.T, input.Len)
			if err := steps[i](span{start, start + input.Len}, column); err != nil {
				return err
			}
		}
		if rows.err != nil {
			return rows.err
		}
		all.Len, all.Columns = input.Len, append(append(all.Columns[:0], input.Columns...), results.Columns...)
		if err := push(pick(&out, &all, places)); err != nil {
			return err
		}
	}
	return nil
}
