package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// pipeline hands out the morsels of one source. Workers are goroutines, so Go's
// scheduler shares the cores among sessions, and one that waits holds none.
type pipeline struct {
	next atomic.Int64
	// turn is the first morsel that is not finished, if the consumer needs order.
	turn    atomic.Int64
	stopped atomic.Bool

	mutex   sync.Mutex
	changed sync.Cond
	err     error
}

// worker is one goroutine of a pipeline.
type worker struct {
	*pipeline
	// index is below the number of threads. Pipelines that feed one sink run one after another, and may share state by it.
	index  int
	morsel int64
	// sequence orders the morsels of the whole query.
	sequence int64
	// flush, if the consumer needs order, delivers what was held back.
	flush func() error
}

var errStopped = errors.New("another worker has stopped the pipeline")

// parallel runs the morsels from 0 to count. Start makes each worker's function for one morsel.
func (f *frame) parallel(count int, to sink, start func(push consumer) func(morsel int) error) error {
	p := &pipeline{}
	p.changed.L = &p.mutex
	first := f.morsels.Add(int64(count)) - int64(count)
	work := func(index int) {
		defer p.recoverPanic()
		w := &worker{pipeline: p, index: index}
		var process func(int) error
		for w.morsel = p.next.Add(1) - 1; w.morsel < int64(count) && !p.stopped.Load(); w.morsel = p.next.Add(1) - 1 {
			if w.sequence = first + w.morsel; process == nil {
				process = start(f.guarded(p, to(w)))
			}
			w.finishMorsel(cmp.Or(process(int(w.morsel)), context.Cause(f.ctx)))
		}
	}
	var group sync.WaitGroup
	for index := 1; index < min(count, f.threads); index++ {
		group.Go(func() { work(index) })
	}
	work(0)
	group.Wait()
	return p.err
}

// single runs a source that is one morsel.
func (f *frame) single(to sink, produce func(push consumer) error) error {
	return f.parallel(1, to, func(push consumer) func(int) error {
		return func(int) error { return produce(push) }
	})
}

// guarded checks for cancellation before each batch.
func (f *frame) guarded(p *pipeline, push consumer) consumer {
	return func(b *vector.Batch) error {
		if err := f.betweenBatches(); err != nil {
			return err
		}
		if p.stopped.Load() {
			return errStopped
		}
		return push(b)
	}
}

func (p *pipeline) recoverPanic() {
	if cause := recover(); cause != nil {
		p.stop(&Panic{pgerr.New(pgerr.InternalError, "internal error: %v", cause), debug.Stack()})
	}
}

// abandonable is for work that may allocate or copy so many rows in one step, which cannot be interrupted.
// A cancel does not wait for it, so after an error nothing that it uses may be touched.
func abandonable[T any](q *query, rows int, work func() (T, error)) (T, error) {
	const slowToAllocate = 1 << 20
	if rows < slowToAllocate {
		return work()
	}
	var result, none T
	p, done := &pipeline{}, make(chan struct{})
	go func() {
		defer close(done)
		defer p.recoverPanic()
		result, p.err = work()
	}()
	select {
	case <-done:
		return result, p.err
	case <-q.ctx.Done():
		return none, q.cancelled()
	}
}

// Panic is the error of a statement that panicked.
type Panic struct {
	Cause *pgerr.Error
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("%s\n%s", p.Cause, p.Stack) }
func (p *Panic) Unwrap() error { return p.Cause }

func (p *pipeline) stop(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.err = cmp.Or(p.err, err)
	p.stopped.Store(true)
	p.changed.Broadcast()
}

// finishMorsel makes even an error wait for its turn: a LIMIT may be met before it.
func (w *worker) finishMorsel(err error) {
	if w.flush != nil {
		err = cmp.Or(w.flush(), err)
	}
	if err != nil {
		w.stop(err)
	} else if w.flush != nil {
		w.mutex.Lock()
		w.turn.Add(1)
		w.changed.Broadcast()
		w.mutex.Unlock()
	}
}

func (w *worker) awaitTurn() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for w.turn.Load() != w.morsel && !w.stopped.Load() {
		w.changed.Wait()
	}
	if w.stopped.Load() {
		return errStopped
	}
	return nil
}

// serial gives a plan's rows to one consumer, in order. A worker that is ahead holds back copies of some batches.
func (f *frame) serial(node plan.Node, want request, push consumer) error {
	const mostHeldBytes = 4 << 20
	return f.run(node, want, func(w *worker) consumer {
		var held []*vector.Batch
		heldBytes := int64(0)
		w.flush = func() error {
			err := w.awaitTurn()
			for i := 0; i < len(held) && err == nil; i++ {
				err = push(held[i])
			}
			held, heldBytes = nil, 0
			return err
		}
		return func(b *vector.Batch) error {
			if w.turn.Load() != w.morsel && heldBytes < mostHeldBytes {
				held = append(held, cloneBatch(b))
				heldBytes += batchSize(held[len(held)-1]) + int64(b.Len)
				return nil
			}
			if err := w.flush(); err != nil {
				return err
			}
			return push(b)
		}
	})
}

// until is serial for a consumer that may have had enough, which it says by returning true.
func (f *frame) until(node plan.Node, want request, push func(*vector.Batch) (done bool, err error)) error {
	enough := errors.New("enough rows") // distinct from that of any other call
	err := f.serial(node, want, func(b *vector.Batch) error {
		done, err := push(b)
		if done && err == nil {
			return enough
		}
		return err
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
