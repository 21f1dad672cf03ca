// Package memory keeps the one budget that the column cache and all operators share.
package memory

import (
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Budget counts reserved bytes against a limit. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
	// Reclaim, if set before first use, is asked to release that many bytes
	// before a reservation fails. The cache gives way through it.
	Reclaim func(bytes int64)
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Used returns the bytes that are reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Reserve takes bytes from the budget, or fails with 53200 and takes none.
func (b *Budget) Reserve(bytes int64) error {
	if excess := b.used.Add(bytes) - b.limit; excess > 0 && b.Reclaim != nil {
		b.Reclaim(excess)
	}
	if b.used.Load() > b.limit {
		b.used.Add(-bytes)
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("The query needs more than the limit of %d MB.", b.limit>>20).
			WithHint("Raise --memory-limit.")
	}
	return nil
}

// Release gives reserved bytes back.
func (b *Budget) Release(bytes int64) { b.used.Add(-bytes) }
