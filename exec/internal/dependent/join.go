// Package dependent is the dependent join, which runs a correlated subquery for many outer rows at once.
//
// It gathers a run of left rows, numbers their distinct parameters as the domain, runs the right side once for that
// domain, and gives each left row what came back under its number. The left rows keep their order.
//
// The right side's operators raise an error as soon as they need a marked value, without knowing whose it is. So a
// run that fails is made again for its first half, and so on, until the domain is the one value that causes the
// error. The rows before it are delivered meanwhile. Its own rows get the error as a mark, which usually ends the
// statement.
package dependent

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/exec/internal/batches"
	"github.com/pgsparkd/pgsparkd/exec/internal/join"
	"github.com/pgsparkd/pgsparkd/exec/internal/pipeline"
	"github.com/pgsparkd/pgsparkd/exec/internal/spill"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

type dependentJoin struct {
	frame  *pipeline.Frame
	node   *plan.DependentJoin
	wanted []*expr.Column
	to     pipeline.Sink

	// held are the left rows that wait for a run, in the columns of layout.
	layout []*expr.Column
	held   *spill.Spool
	rows   int
	memory pipeline.Account
	// size is the number of rows for the next run.
	size int
}

// rightFailure tells an error of the right side from one of the operators above the join.
type rightFailure struct{ cause error }

func (f rightFailure) Error() string { return f.cause.Error() }

// Join gives each left row what the right side has for its parameters.
func Join(f *pipeline.Frame, n *plan.DependentJoin, want pipeline.Request, to pipeline.Sink) error {
	j := &dependentJoin{frame: f, node: n, wanted: want.Columns, to: to, memory: pipeline.Account{Query: f.Query}}
	defer j.memory.Release()
	j.layout = batches.Needed(n.Left, slices.Concat(want.Columns, plan.NamedColumns(n)))
	j.held = &spill.Spool{Layout: j.layout}
	j.size = cmp.Or(n.FirstRun, math.MaxInt32)
	var failure error // of a run, after which no more are made
	request := pipeline.Request{Columns: j.layout, Filters: pipeline.FiltersOn(want.Filters, j.layout)}
	err := f.Serial(n.Left, request, func(b *vector.Batch) error {
		failure = j.add(b)
		return failure
	})
	if failure == nil { // the left rows before one that failed are due
		failure = j.flush()
	}
	return cmp.Or(failure, err)
}

func (j *dependentJoin) add(b *vector.Batch) error {
	const bytesPerRow = 48 // for the domain and the results
	j.held.Hold(b)
	j.rows += b.Len
	need := 2*j.held.HeldBytes + bytesPerRow*int64(j.rows)
	if err := j.memory.Set(need); err != nil {
		return err
	}
	if j.rows < j.size && (j.rows <= j.frame.BatchSize || j.frame.Fits(need, need)) {
		return nil
	}
	return j.flush()
}

// flush runs the right side for all the rows that are held.
func (j *dependentJoin) flush() error {
	const growth = 4
	// The rows up to suspects have one that fails, unless they are all done.
	start, suspects := 0, 0
	for start < j.rows {
		end := min(start+j.size, j.rows)
		if start < suspects {
			end = min(end, start+max((suspects-start)/2, 1))
		}
		run, err := j.newRun(start, end)
		if err != nil {
			return err
		}
		err = run.perform()
		failure, failed := errors.AsType[rightFailure](err)
		switch {
		case failed && j.frame.Cancelled() != nil:
			return j.frame.Cancelled()
		case failed && end-start > 1 && (run.domain.Len > 1 || j.node.Out == nil):
			if start >= suspects { // most errors are in every row
				j.size = 1
			}
			suspects = end
			continue
		case failed:
			err = run.fail(failure.cause)
			suspects, j.size = 0, end-start
		}
		if err != nil {
			return err
		}
		start = end
		j.size = min(growth*j.size, cmp.Or(j.node.FullRun, math.MaxInt32))
	}
	j.held = &spill.Spool{Layout: j.layout}
	j.rows = 0
	j.memory.Release()
	return nil
}

// unreached is the number of a left row that is not in the domain.
const unreached = -1

// dependentRun is some left rows with their domain.
type dependentRun struct {
	join *dependentJoin
	// left has the join's layout, and then the number.
	left   *spill.Spool
	domain *vector.Batch
}

func (j *dependentJoin) newRun(start, end int) (*dependentRun, error) {
	r := &dependentRun{join: j, left: &spill.Spool{Layout: append(slices.Clip(j.layout), j.node.Number)}}
	domain := newDomain(j.node.Params)
	params := batches.Positions(j.node.Params, j.layout)
	guard := batches.Position(j.node.Guard, j.layout)
	var view, values vector.Batch
	for _, b := range j.held.Held {
		if first, last := max(start, 0), min(end, b.Len); first < last {
			rows := batches.Slice(&vector.Batch{}, b, first, last)
			numbers := vector.New(types.Int4, rows.Len)
			for at := 0; at < rows.Len; at += vector.BatchSize {
				if err := j.frame.Cancelled(); err != nil {
					return nil, err
				}
				batches.Slice(&view, rows, at, min(at+vector.BatchSize, rows.Len))
				var reaches *vector.Vector
				if guard >= 0 {
					reaches = view.Columns[guard]
				}
				domain.add(batches.Pick(&values, &view, params), reaches, numbers.Ints()[at:][:view.Len])
			}
			rows.Columns = append(rows.Columns, numbers)
			r.left.Held = append(r.left.Held, rows)
		}
		start, end = start-b.Len, end-b.Len
	}
	r.domain = domain.finish()
	return r, nil
}

// withDomain returns the frame in which the right side runs.
func (r *dependentRun) withDomain() *pipeline.Frame {
	rows := &spill.Spool{Layout: r.join.node.DomainColumns(), Held: []*vector.Batch{r.domain}}
	return r.join.frame.Defining(r.join.node.Domain, func() (plan.Node, error) { return rows, nil })
}

// perform gives the run's result. If it returns a [rightFailure], it has given nothing, unless the run is of one row.
func (r *dependentRun) perform() error {
	if r.join.node.Out == nil {
		return r.joinRows()
	}
	values, release, err := r.computeValues()
	defer release()
	if err != nil {
		return rightFailure{err}
	}
	return r.emitValues(values)
}

// fail is for a domain of one value, for which the right side gives an error.
func (r *dependentRun) fail(cause error) error {
	if r.join.node.Out == nil {
		return cause
	}
	return r.emitValues(func() valueReader {
		return func(_ *vector.Batch, numbers []int32, out *vector.Vector) {
			batches.NullVector(out, r.join.node.Out, len(numbers))
			for row := range numbers {
				out.Mark(row, cause)
			}
		}
	})
}

// joinRows is a hash join on the number, which for several left rows holds all of the right side before it gives a row.
func (r *dependentRun) joinRows() error {
	params := batches.Positions(r.join.node.Params, r.join.layout)
	for _, b := range r.left.Held {
		if err := batches.Raise(batches.Pick(&vector.Batch{}, b, params).Columns...); err != nil {
			return rightFailure{err}
		}
	}
	pairs := &plan.Join{
		Left:      r.left,
		Right:     &blamed{Node: r.join.node.Right, mustFit: true},
		Condition: equalColumns(r.join.node.Number, r.join.node.RightNumber),
	}
	// A single left row's right rows, however many, can be passed on as they come.
	if r.left.Held[0].Len == 1 && len(r.left.Held) == 1 {
		pairs.BuildLeft = true
		pairs.Right = &blamed{Node: r.join.node.Right}
	}
	if r.join.node.Kind == plan.DependentLeft {
		pairs.Kind = plan.LeftJoin
	}
	// Spilling would change the order of the rows.
	return join.RunInMemory(r.withDomain(), pairs, r.join.wanted, r.join.to)
}

// blamed is a plan whose errors are to be reported as a [rightFailure].
type blamed struct {
	plan.Node
	// mustFit makes it an error for its rows to be too many to hold.
	mustFit bool
}

// Produce implements [pipeline.Source].
func (n *blamed) Produce(f *pipeline.Frame, want pipeline.Request, to pipeline.Sink) error {
	var held atomic.Int64
	err := f.Run(n.Node, want, func(w *pipeline.Worker) pipeline.Consumer {
		push := to(w)
		return func(b *vector.Batch) error {
			if n.mustFit {
				if need := held.Add(2*batches.FlatSize(b) + join.IndexBytesPerRow*int64(b.Len)); !f.Fits(need, need) {
					return errRunTooLarge
				}
			}
			return push(b)
		}
	})
	if err != nil {
		return rightFailure{err}
	}
	return nil
}

// valueReader makes the result for a batch of left rows.
// It need not mind the rows that are not in the domain, whose number is 0.
type valueReader func(left *vector.Batch, numbers []int32, out *vector.Vector)

// emitValues gives the left rows, each with its result. Each worker has its own reader.
func (r *dependentRun) emitValues(newReader func() valueReader) error {
	places := batches.Positions(r.join.wanted, append(slices.Clip(r.join.layout), r.join.node.Out))
	params := batches.Positions(r.join.node.Params, r.join.layout)
	request := pipeline.Request{Columns: r.left.Layout}
	return r.join.frame.Run(r.left, request, func(w *pipeline.Worker) pipeline.Consumer {
		push, read := r.join.to(w), newReader()
		var result vector.Vector
		var numbers []int32
		var all, out vector.Batch
		return func(b *vector.Batch) error {
			given := b.Columns[len(r.join.layout)].Ints()
			numbers = numbers[:0]
			for _, number := range given {
				numbers = append(numbers, int32(max(number, 0)))
			}
			read(b, numbers, &result)
			for row, number := range given {
				if number == unreached {
					result.SetNull(row)
					passMarks(&result, row, b, params)
				}
			}
			all.Len = b.Len
			all.Columns = append(append(all.Columns[:0], b.Columns[:len(r.join.layout)]...), &result)
			return push(batches.Pick(&out, &all, places))
		}
	})
}

// passMarks gives a row the error of any of some columns.
func passMarks(to *vector.Vector, row int, b *vector.Batch, columns []int) {
	for _, i := range columns {
		if err := b.Columns[i].Err(row); err != nil {
			to.Mark(row, err)
		}
	}
}
