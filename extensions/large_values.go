package extensions

import (
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// freeBytes is how large the results of one batch may be before they are charged to the memory limit.
const freeBytes = 4 << 20

// elementBytes is what an array's element takes while its vector grows.
const elementBytes = 32

// Reserve fails if a result of that many bytes would pass the memory limit. Call it
// before making one that is far larger than the arguments, once the limits of its type are met. Others are charged afterwards.
func (c *Context) Reserve(bytes int) error {
	more := int64(c.made+bytes) - c.reserved
	if more <= freeBytes || c.exhausted != nil {
		return c.exhausted
	}
	holder, limited := c.Env.(memory.Holder)
	if !limited {
		return nil
	}
	// Twice, since whatever reads a result makes another of it.
	err := holder.Lease().Reserve(2 * more)
	switch {
	case err == nil && c.isCharging:
		c.reserved += more
	case err == nil:
		holder.Lease().Release(2 * more)
	case c.isCharging:
		c.exhausted = err
	}
	return err
}

// ReserveElements is Reserve for an array.
func (c *Context) ReserveElements(n int) error { return c.Reserve(n * elementBytes) }

func (c *Context) releaseBatch() {
	if c.reserved > 0 {
		c.Env.(memory.Holder).Lease().Release(2 * c.reserved)
	}
	c.made, c.reserved, c.exhausted = 0, 0, nil
}

// charging computes a batch in ever larger parts, and counts the results after each. If memory runs out, the rest of the rows fail.
func (c *Context) charging(n int, compute func(start, end int)) {
	c.isCharging = true
	defer c.releaseBatch()
	for start, end := 0, min(2, n); start < n; start, end = end, min(8*end, end+256, n) {
		if compute(start, end); c.out.Type().Kind == types.KindArray {
			c.made = c.out.Elements().Len() * elementBytes
		} else {
			for row, s := range c.out.Strings()[start:end] {
				if !c.out.IsNull(start + row) {
					c.made += len(s)
				}
			}
		}
		if c.exhausted != nil || c.Reserve(0) != nil {
			for row := start; row < n; row++ {
				c.out.Mark(row, c.exhausted)
			}
			return
		}
	}
}
