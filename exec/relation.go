package exec

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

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

func (r *relation) columns(list []*expr.Column) *vector.Batch {
	return pick(&vector.Batch{}, &r.Batch, positions(list, r.layout))
}

// piece is rows of one morsel.
type piece struct {
	sequence int64
	*vector.Batch
}

// collection keeps the rows of a plan for an operator that needs them all.
type collection struct {
	*frame
	layout []*expr.Column
	// perRow is what the operator will need for each row, beside the rows and one copy of them.
	perRow int64
	// spill, if set, takes one worker's rows each time that they no longer fit. Then it gets all that are left too.
	spill func(worker int, pieces []piece) error

	need    tally
	spilled atomic.Bool
}

// collector keeps one worker's rows.
type collector struct {
	pieces            []piece
	rows, bytes, need int64
	account
}

func (c *collector) add(sequence int64, b *vector.Batch) {
	if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].sequence == sequence && c.pieces[last].Len+b.Len <= vector.BatchSize {
		c.bytes -= batchSize(c.pieces[last].Batch)
		appendBatch(c.pieces[last].Batch, b)
	} else {
		c.pieces = append(c.pieces, piece{sequence, cloneBatch(b)})
	}
	c.rows, c.bytes = c.rows+int64(b.Len), c.bytes+batchSize(c.pieces[len(c.pieces)-1].Batch)
}

func (c *collection) add(own *collector, w *worker, b *vector.Batch) error {
	own.add(w.sequence, b)
	need := c.need.move(&own.need, 2*own.bytes+c.perRow*own.rows)
	// A worker that has little of it leaves spilling to those that have much.
	if c.spill == nil || own.rows <= int64(c.BatchSize) || 2*int64(c.threads)*own.need < need || c.fits(need, need) {
		return own.set(own.need)
	}
	c.spilled.Store(true)
	return c.spillAll(own, w.index)
}

func (c *collection) spillAll(own *collector, worker int) error {
	pieces := own.pieces
	if own.pieces, own.rows, own.bytes = nil, 0, 0; pieces == nil {
		return nil
	}
	defer own.release()
	defer c.need.move(&own.need, 0)
	return c.spill(worker, pieces)
}

// materialize runs a plan and keeps its rows, in order and in memory.
func (f *frame) materialize(node plan.Node, want request) (*relation, error) {
	return (&collection{frame: f, layout: want.columns}).gather(func(to sink) error { return f.run(node, want, to) })
}

// gather returns the rows in order, or nil if they were spilled. The relation's account covers perRow too.
func (c *collection) gather(produce func(sink) error) (*relation, error) {
	collectors := make([]collector, c.threads)
	r := &relation{layout: c.layout, account: account{query: c.query}}
	err := produce(func(w *worker) consumer {
		own := &collectors[w.index]
		own.query = c.query
		return func(b *vector.Batch) error { return c.add(own, w, b) }
	})
	if err == nil && c.spilled.Load() {
		return nil, c.each(len(collectors), true, func(i int) error { return c.spillAll(&collectors[i], i) })
	}
	var pieces []piece
	copied := int64(0)
	for _, own := range collectors {
		pieces, copied, r.bytes = append(pieces, own.pieces...), copied+own.bytes, r.bytes+own.account.bytes
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.sequence, b.sequence) })
	if err == nil {
		err = c.concatenate(r, pieces)
	}
	if err != nil {
		r.release()
		return nil, err
	}
	r.shrink(r.bytes - copied)
	return r, nil
}

var errTooManyRows = pgerr.New(pgerr.ProgramLimitExceeded, "an operator cannot hold more than %d rows", math.MaxInt32-1)

func (f *frame) concatenate(r *relation, pieces []piece) error {
	if len(pieces) == 1 {
		r.Batch = *pieces[0].Batch
		return nil
	}
	for _, p := range pieces {
		r.Len += p.Len
	}
	if r.Len >= math.MaxInt32 {
		return errTooManyRows
	}
	r.Columns = make([]*vector.Vector, len(r.layout))
	return f.each(len(r.layout), r.Len > morselRows, func(i int) error {
		t, room := r.layout[i].T, r.Len+1 // for a join's row of NULLs too
		column, err := abandonable(f.query, room, func() (*vector.Vector, error) { return vector.New(t, room), nil })
		if err != nil {
			return err
		}
		column.Reset(column.Type(), 0)
		for _, p := range pieces {
			if err := f.betweenBatches(); err != nil {
				return err
			}
			column.Append(p.Columns[i])
			p.Columns[i] = nil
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
