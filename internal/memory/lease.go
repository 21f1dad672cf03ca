package memory

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// pool is the part of a budget that queries share out for their operators. The
// rest is left for scans to decode in, and for values in flight.
type pool struct {
	size int64
	// leastShare is promised to each large query. One that cannot be promised it waits.
	leastShare int64

	mutex   sync.Mutex
	claimed int64
	large   int64
	queue   []*Lease
	changed chan struct{} // closed when the first in the queue should look again
}

func newPool(limit int64) pool {
	size := limit / 4 * 3
	return pool{size: size, leastShare: min(48<<20, size/3), changed: make(chan struct{})}
}

// patience is how long the queue stands still before its first goes on anyway.
// Those in its way may be cursors, which nobody is reading or only it will.
const patience = 10 * time.Second

// Waiting returns the number of queries that wait for memory.
func (p *pool) Waiting() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.queue)
}

func (p *pool) wake() {
	if len(p.queue) > 0 {
		close(p.changed)
		p.changed = make(chan struct{})
	}
}

// Lease is one statement's part of a budget. It is safe for concurrent use.
type Lease struct {
	*Budget
	runs      atomic.Int32
	admitted  atomic.Bool
	admitting sync.Mutex

	// The pool's mutex guards the rest.
	held, promised int64
	counted        bool
}

// Holder is implemented by the environment of a statement that has a lease.
type Holder interface{ Lease() *Lease }

// NewLease returns a lease that holds nothing.
func (b *Budget) NewLease() *Lease { return &Lease{Budget: b} }

// Begin notes that a plan is running. The statement's functions may run others inside it.
func (l *Lease) Begin() { l.runs.Add(1) }

// End undoes Begin. After the last plan, the statement has to queue again.
func (l *Lease) End() {
	if l.runs.Add(-1) == 0 && l.admitted.Load() {
		l.Settle()
		l.admitted.Store(false)
	}
}

// Settle gives up the promise of more than the lease holds. A query that has
// begun to deliver rows calls it, so that a slow reader keeps nobody waiting.
func (l *Lease) Settle() {
	if l.admitted.Load() {
		l.change(func() { l.promised = 0 })
	}
}

// change keeps the pool's sums in step with what f does to the lease.
func (l *Lease) change(f func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.changeLocked(f)
}

func (l *Lease) changeLocked(f func()) {
	before := max(l.held, l.promised)
	f()
	after := max(l.held, l.promised)
	if l.counted {
		l.large--
	}
	if l.counted = after > l.small(); l.counted {
		l.large++
	}
	if l.claimed += after - before; after < before {
		l.wake()
	}
}

// small is how much a query may hold without queueing.
func (p *pool) small() int64 { return min(4<<20, p.size/128) }

// Admit waits, in order of arrival, until the statement can be promised a share that is worth having.
func (l *Lease) Admit(ctx context.Context) error {
	if l.admitted.Load() {
		return nil
	}
	l.admitting.Lock()
	defer l.admitting.Unlock()
	if l.admitted.Load() {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.awaitRoom(ctx); err != nil {
		return err
	}
	l.changeLocked(func() { l.promised = l.leastShare })
	l.admitted.Store(true)
	return nil
}

// awaitRoom is called with the pool's mutex held, and returns so.
func (l *Lease) awaitRoom(ctx context.Context) error {
	l.queue = append(l.queue, l)
	defer func() {
		l.queue = slices.DeleteFunc(l.queue, func(other *Lease) bool { return other == l })
		l.wake()
	}()
	for stuck := false; !stuck && ctx.Err() == nil && (l.queue[0] != l || l.large > 0 && l.claimed+l.leastShare > l.size); {
		var timeout <-chan time.Time
		if l.queue[0] == l {
			timeout = time.After(patience)
		}
		changed := l.changed
		l.mutex.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-timeout:
			stuck = true
		}
		l.mutex.Lock()
	}
	return context.Cause(ctx)
}

// Room returns how many more bytes the statement should take before it spills: its fair share of what is free.
func (l *Lease) Room() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	sharers := l.large + int64(len(l.queue))
	if !l.counted {
		sharers++
	}
	free := l.size - l.claimed + max(l.held, l.promised)
	return max(min(l.size/sharers, free), l.leastShare) - l.held
}

// Take reserves bytes, after waiting for its turn if that makes the statement a large one.
func (l *Lease) Take(ctx context.Context, bytes int64) error {
	l.mutex.Lock()
	isLarge := l.held+bytes > l.small()
	l.mutex.Unlock()
	if isLarge {
		if err := l.Admit(ctx); err != nil {
			return err
		}
	}
	if err := l.Reserve(bytes); err != nil {
		return err
	}
	l.change(func() { l.held += bytes })
	return nil
}

// Give returns bytes that were taken.
func (l *Lease) Give(bytes int64) {
	if bytes > 0 {
		l.Release(bytes)
		l.change(func() { l.held -= bytes })
	}
}
