package exec

import (
	"runtime"
	"time"
)

// timeSlice is how long a query's workers run before they let other sessions in. Go would
// preempt each only after 10 ms, and a short query would wait that long for every one ahead of it.
const timeSlice = 500 * time.Microsecond

var epoch = time.Now()

// betweenBatches shares the core, and checks for cancellation.
func (q *query) betweenBatches() error {
	if now, began := int64(time.Since(epoch)), q.sliceBegan.Load(); began == 0 {
		q.sliceBegan.Store(now)
	} else if now-began > int64(timeSlice) {
		runtime.Gosched()
		q.sliceBegan.Store(0)
	}
	return q.cancelled()
}
