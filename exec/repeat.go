package exec

import (
	"slices"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// repeater spares one worker the running of a plan for each outer row alone, which starts all its operators anew.
// It remembers outcomes, and once there have been many outer values, it runs the plan for a batch of them together.
type repeater struct {
	*frame
	root   plan.Node
	wanted []*expr.Column
	// params are the columns of the outer rows, and used the places of those that the plan needs.
	params []*expr.Column
	used   []int
	// volatile means that the plan must run for each outer row, alone.
	volatile bool
	// stopsEarly means that a run alone ends at the first row.
	stopsEarly bool
	row        outerRow

	memo      map[string]outcome
	memoBytes int64
	key       []byte

	together *together
	// wait is how many more runs alone come before a run together. One that fails sets it to pause, which doubles each time.
	wait, pause int
	// cheap means that the last run together took less than the memo would have.
	cheap bool
	// ahead has the outcomes that are known for the rows of this batch.
	ahead []outcome
}

// outcome is what a plan gave for one outer row: some rows of a batch, or an error.
type outcome struct {
	rows *vector.Batch
	span
	err error
}

func outcomeOf(rows *vector.Batch) outcome { return outcome{rows: rows, span: span{0, rows.Len}} }

func (f *frame) newRepeater(root plan.Node, wanted, params []*expr.Column) *repeater {
	const firstRunsAlone = 32
	used := positions(plan.SetOf(params...).Keep(plan.Free(root)), params)
	return &repeater{frame: f, root: root, wanted: wanted, params: params, used: used, volatile: plan.IsVolatile(root), wait: firstRunsAlone}
}

// begin starts on a batch of outer rows.
func (r *repeater) begin(rows int) {
	r.ahead = slices.Grow(r.ahead[:0], rows)[:rows]
	clear(r.ahead)
}

// known returns a row's outcome, unless the caller is to run the plan for it alone. No row that is skipped will be asked for.
func (r *repeater) known(values []*vector.Vector, row int, skipped func(row int) bool) (outcome, bool) {
	if r.ahead[row].rows != nil {
		return r.ahead[row], true
	}
	if o, ok := r.memo[string(r.keyOf(values, row))]; ok {
		return o, true
	}
	if r.wait--; r.wait < 0 && !r.volatile {
		r.runAhead(values, row, skipped)
	}
	return r.ahead[row], r.ahead[row].rows != nil
}

// runAhead finds the outcomes of the rest of the batch, if it can.
func (r *repeater) runAhead(values []*vector.Vector, first int, skipped func(row int) bool) {
	const fewestTogether, memoCost = 4, 2 * time.Microsecond
	rows, firsts, twins := r.unknown(values, first, skipped)
	if len(rows) < fewestTogether {
		return
	}
	if r.together == nil {
		r.together = newTogether(r.root, r.params, r.stopsEarly)
	}
	began := time.Now()
	all, starts, ok := r.together.run(r.frame, r.wanted, values, rows)
	if !ok {
		r.pause = 2*r.pause + len(r.ahead)
		r.wait = r.pause
		return
	}
	r.pause, r.cheap = 0, time.Since(began) < memoCost*time.Duration(len(rows))
	for _, row := range rows {
		r.ahead[row] = outcome{rows: all, span: span{int(starts[row]), int(starts[row+1])}}
	}
	for twin, row := range twins {
		r.ahead[twin] = r.ahead[row]
	}
	share := batchSize(all) / int64(len(rows))
	for key, row := range firsts {
		r.keep(key, r.ahead[row], share)
	}
}

// unknown returns the rows that the plan must run for. Unless that is cheap, they are just the first for each key that the
// memo lacks, and twins leads from each later one to that.
func (r *repeater) unknown(values []*vector.Vector, first int, skipped func(row int) bool) (rows []int32, firsts map[string]int, twins map[int]int) {
	firsts, twins = map[string]int{}, map[int]int{}
	for row := first; row < len(r.ahead); row++ {
		if skipped(row) || r.ahead[row].rows != nil {
			continue
		}
		if !r.cheap {
			key := r.keyOf(values, row)
			if o, ok := r.memo[string(key)]; ok {
				r.ahead[row] = o
				continue
			} else if earlier, ok := firsts[string(key)]; ok {
				twins[row] = earlier
				continue
			}
			firsts[string(key)] = row
		}
		rows = append(rows, int32(row))
	}
	return rows, firsts, twins
}

// alone returns the frame in which the plan runs for one row.
func (r *repeater) alone(values []*vector.Vector, row int) *frame {
	return r.forRow(&r.row, r.params, values, row)
}

func (r *repeater) keyOf(values []*vector.Vector, row int) []byte {
	// Values that are equal but print differently, as 1.0 and 1.00 do, may give different results.
	r.key = r.key[:0]
	for _, i := range r.used {
		if r.key = append(r.key, 0); !values[i].IsNull(row) {
			r.key = types.AppendTextKey(append(r.key, 1), string(values[i].At(row).AppendBinary(nil)))
		}
	}
	return r.key
}

// remember keeps the outcome of a run alone, which takes so many bytes, for the rows that have the same values.
func (r *repeater) remember(values []*vector.Vector, row int, o outcome, bytes int64) {
	if !r.volatile {
		r.keep(string(r.keyOf(values, row)), o, bytes)
	}
}

func (r *repeater) keep(key string, o outcome, bytes int64) {
	const mostBytes, entryBytes = 32 << 20, 128
	if r.memo == nil || r.memoBytes > mostBytes {
		r.memo, r.memoBytes = map[string]outcome{}, 0
	}
	r.memo[key] = o
	r.memoBytes += bytes + entryBytes + int64(len(key))
}

// sizeAlone is about the memory of a batch that has the rows for one outer row.
func sizeAlone(b *vector.Batch) int64 {
	const vectorBytes = 512
	return batchSize(b) + vectorBytes*int64(len(b.Columns))
}
