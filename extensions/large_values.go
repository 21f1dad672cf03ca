package extensions

import (
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// freeBytes is how large the results of one batch may be before they are charged to the memory limit.
const freeBytes = 4 << 20

// elementBytes is what an array's element takes while its vector grows.
const elementBytes = 32

// Reserve fails if a result of that many bytes would pass the memory limit. Call it
// before making one that is far larger than the arguments. Others are charged afterwards.
func (c *Context) Reserve(bytes int) error {
	more := int64(c.made+min(bytes, 1<<50)) - c.reserved
	holder, limited := c.Env.(memory.Holder)
	if more <= freeBytes || !limited || c.call.Fn.Scalar == nil {
		return nil
	}
	// Twice, since whatever reads a result makes another of it.
	if c.exhausted = holder.Lease().Reserve(2 * more); c.exhausted == nil {
		c.reserved += more
	}
	return c.exhausted
}

// ReserveElements is Reserve for an array.
func (c *Context) ReserveElements(n int) error { return c.Reserve(min(n, 1<<40) * elementBytes) }

func (c *Context) releaseBatch() {
	if c.reserved > 0 {
		c.Env.(memory.Holder).Lease().Release(2 * c.reserved)
	}
	c.made, c.reserved, c.exhausted = 0, 0, nil
}

// charge counts a row's result. If memory has run out, it fails that row and all that follow.
func (c *Context) charge(out *vector.Vector, row int) bool {
	if out.Type().Kind == types.KindArray {
		c.made = out.Elements().Len() * elementBytes
	} else if !out.IsNull(row) {
		c.made += len(out.At(row).Bytes())
	}
	if c.exhausted == nil && (c.made <= freeBytes || c.Reserve(0) == nil) {
		return true
	}
	for ; row < out.Len(); row++ {
		out.Mark(row, c.exhausted)
	}
	return false
}
