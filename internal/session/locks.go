package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// locks makes the transactions that change an object take turns, in the order in which they came. Readers take none.
type locks struct {
	mutex sync.Mutex
	// queues has, for each object, the holder and then those that wait.
	queues map[catalog.OID][]*transaction
}

// lockState is a transaction's part of the locks, which their mutex guards.
type lockState struct {
	held    []catalog.OID
	awaited catalog.OID
	granted chan struct{}
}

var errDeadlock = pgerr.New(pgerr.DeadlockDetected, "deadlock detected").
	WithDetail("Two transactions each wait for a table that the other is changing.")

func (l *locks) acquire(ctx context.Context, tx *transaction, oid catalog.OID, timeout time.Duration) error {
	if waits, err := l.enqueue(tx, oid); !waits {
		return err
	}
	if timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, timeout, errLockTimeout)
		defer stop()
	}
	select {
	case <-tx.granted:
		return nil
	case <-ctx.Done():
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if tx.awaited != 0 {
		l.queues[oid], tx.awaited = slices.DeleteFunc(l.queues[oid], func(other *transaction) bool { return other == tx }), 0
	}
	return context.Cause(ctx)
}

func (l *locks) enqueue(tx *transaction, oid catalog.OID) (waits bool, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	queue := l.queues[oid]
	if len(queue) == 0 {
		l.queues[oid], tx.held = []*transaction{tx}, append(tx.held, oid)
	}
	if len(queue) == 0 || queue[0] == tx {
		return false, nil
	}
	for holder := queue[0]; holder.awaited != 0; {
		if holder = l.queues[holder.awaited][0]; holder == tx {
			return false, errDeadlock
		}
	}
	l.queues[oid], tx.awaited, tx.granted = append(queue, tx), oid, make(chan struct{})
	return true, nil
}

// release gives up all but the first few of a transaction's locks.
func (l *locks) release(tx *transaction, keep int) {
	if len(tx.held) <= keep {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, oid := range tx.held[keep:] {
		if l.queues[oid] = l.queues[oid][1:]; len(l.queues[oid]) == 0 {
			delete(l.queues, oid)
			continue
		}
		next := l.queues[oid][0]
		next.held, next.awaited = append(next.held, oid), 0
		close(next.granted)
	}
	tx.held = tx.held[:keep]
}
