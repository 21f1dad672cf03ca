package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// relation is all the rows of a plan as one batch. Workers may share it, through views of their own.
type relation struct {
	vector.Batch
	layout []*expr.Column
	account
}

func (r *relation) column(c *expr.Column) *vector.Vector { return r.Columns[position(c, r.layout)] }

func (r *relation) columns(list []*expr.Column) *vector.Batch {
	return pick(&vector.Batch{}, &r.Batch, positions(list, r.layout))
}

// piece is rows of one morsel.
type piece struct {
	sequence int64
	*vector.Batch
}

// collector keeps one worker's rows.
type collector struct {
	pieces []piece
	bytes  int64
	account
}

func (c *collector) add(sequence int64, b *vector.Batch) error {
	if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].sequence == sequence && c.pieces[last].Len+b.Len <= vector.BatchSize {
		c.bytes -= batchSize(c.pieces[last].Batch)
		appendBatch(c.pieces[last].Batch, b)
	} else {
		c.pieces = append(c.pieces, piece{sequence, cloneBatch(b)})
	}
	c.bytes += batchSize(c.pieces[len(c.pieces)-1].Batch)
	return c.set(c.bytes)
}

// materialize runs a plan and keeps its rows, in order.
func (f *frame) materialize(node plan.Node, want request) (*relation, error) {
	return f.collect(want.columns, func(to sink) error { return f.run(node, want, to) })
}

func (f *frame) collect(layout []*expr.Column, produce func(sink) error) (*relation, error) {
	collectors := make([]collector, f.threads)
	err := produce(func(w *worker) consumer {
		c := &collectors[w.index]
		c.query = f.query
		return func(b *vector.Batch) error { return c.add(w.sequence, b) }
	})
	var pieces []piece
	bytes := int64(0)
	for i := range collectors {
		defer collectors[i].release()
		pieces, bytes = append(pieces, collectors[i].pieces...), bytes+collectors[i].bytes
	}
	r := &relation{layout: layout, account: account{query: f.query}}
	if err = cmp.Or(err, r.set(bytes)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.sequence, b.sequence) })
	return r, f.concatenate(r, pieces)
}

func (f *frame) concatenate(r *relation, pieces []piece) error {
	if len(pieces) == 1 {
		r.Batch = *pieces[0].Batch
		return nil
	}
	for _, p := range pieces {
		r.Len += p.Len
	}
	if r.Len >= math.MaxInt32 {
		return pgerr.New(pgerr.ProgramLimitExceeded, "an operator cannot hold more than %d rows", math.MaxInt32-1)
	}
	r.Columns = make([]*vector.Vector, len(r.layout))
	return f.each(len(r.layout), r.Len > morselRows, func(i int) error {
		column := vector.New(r.layout[i].T, r.Len+1) // with room for a join's row of NULLs
		column.Reset(column.Type(), 0)
		for _, p := range pieces {
			column.Append(p.Columns[i])
		}
		r.Columns[i] = column
		return nil
	})
}

// each runs jobs that give no rows, side by side if that is worth it.
func (f *frame) each(count int, parallel bool, job func(int) error) error {
	if parallel {
		return f.parallel(count, func(*worker) consumer { return nil }, func(consumer) func(int) error { return job })
	}
	for i := range count {
		if err := job(i); err != nil {
			return err
		}
	}
	return nil
}

// morselRows is enough work to be worth a goroutine.
const morselRows = 16 * vector.BatchSize

// inBatches is a source of n rows. Start makes each worker's function that gives those from start up to end.
func (f *frame) inBatches(n int, to sink, start func(push consumer) func(start, end int) error) error {
	size := morselRows / vector.BatchSize * f.BatchSize
	return f.parallel((n+size-1)/size, to, func(push consumer) func(int) error {
		give := start(push)
		return func(morsel int) error {
			for first, last := morsel*size, min((morsel+1)*size, n); first < last; first += f.BatchSize {
				if err := give(first, min(first+f.BatchSize, last)); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// emit is a source of all the rows of b.
func (f *frame) emit(b *vector.Batch, to sink) error {
	return f.inBatches(b.Len, to, func(push consumer) func(int, int) error {
		var view vector.Batch
		return func(start, end int) error { return push(sliceRows(&view, b, start, end)) }
	})
}

// emitRows is a source of the listed rows of b.
func (f *frame) emitRows(b *vector.Batch, rows []int32, to sink) error {
	return f.inBatches(len(rows), to, func(push consumer) func(int, int) error {
		var gathered vector.Batch
		return func(start, end int) error { return push(gatherRows(&gathered, b, rows[start:end])) }
	})
}
