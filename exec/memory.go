package exec

import "sync/atomic"

// account is some of the statement's lease. It belongs to one worker.
type account struct {
	query *query
	bytes int64
}

// set makes the account hold at least about that many bytes.
func (a *account) set(bytes int64) error {
	const step = 64 << 10
	if bytes <= a.bytes+step {
		return nil
	}
	if err := a.query.Lease.Take(a.query.ctx, bytes-a.bytes); err != nil {
		return err
	}
	a.query.reserved.Add(bytes - a.bytes)
	a.bytes = bytes
	return nil
}

// shrink makes the account hold at most that many bytes.
func (a *account) shrink(bytes int64) {
	if excess := a.bytes - max(bytes, 0); excess > 0 {
		a.query.reserved.Add(-excess)
		a.query.Lease.Give(excess)
		a.bytes -= excess
	}
}

// release gives the memory back before the query ends.
func (a *account) release() { a.shrink(0) }

// leastAllowance is what any operator may hold: below it, spilling would cost more memory than it saved.
const leastAllowance = 2 << 20

// allowance returns how much an operator that has own bytes may hold before it spills. It leaves a third of the room to those that follow.
func (q *query) allowance(own int64) int64 {
	if q.OperatorMemory > 0 {
		return q.OperatorMemory
	}
	return max((q.Lease.Room()+own)/3*2, leastAllowance)
}

// fits reports whether an operator that has own bytes may go on to hold need.
func (q *query) fits(own, need int64) bool {
	return q.OperatorMemory == 0 && need <= leastAllowance || need <= q.allowance(own)
}

// tally sums what the workers of one operator hold.
type tally struct{ atomic.Int64 }

// move notes that the worker whose figure is own now holds bytes, and returns the sum.
func (t *tally) move(own *int64, bytes int64) int64 {
	sum := t.Add(bytes - *own)
	*own = bytes
	return sum
}
