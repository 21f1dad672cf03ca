package exec

import (
	"slices"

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
	row      outerRow

	memo      map[string]outcome
	memoBytes int64
	key       []byte

	together *together
	// A run together waits for so many more runs alone. Each one that fails doubles the pause.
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
	const fewestTogether = 4
	if r.ahead[row].rows != nil {
		return r.ahead[row], true
	}
	if o, ok := r.recall(values, row); ok {
		return o, true
	}
	if r.wait--; r.wait < 0 && !r.volatile && len(r.ahead)-row >= fewestTogether {
		r.runAhead(values, row, skipped)
	}
	return r.ahead[row], r.ahead[row].rows != nil
}

// runAhead finds the outcomes of the rest of the batch, if it can.
func (r *repeater) runAhead(values []*vector.Vector, first int, skipped func(row int) bool) {
	const rowsPerRecall = 24 // the rows that operators give in about the time that the memo takes for one
	var rows []int32
	for row := first; row < len(r.ahead); row++ {
		if skipped(row) {
			continue
		}
		if !r.cheap {
			r.ahead[row], _ = r.recall(values, row)
		}
		if r.ahead[row].rows == nil {
			rows = append(rows, int32(row))
		}
	}
	if r.together == nil {
		r.together = newTogether(r.root, r.params)
	}
	all, starts, ok := r.together.run(r.frame, r.wanted, values, rows)
	if !ok {
		r.pause = 2*r.pause + len(r.ahead)
		r.wait = r.pause
		return
	}
	r.cheap = r.together.work < rowsPerRecall*len(rows)
	share := batchSize(all) / int64(len(rows))
	for _, row := range rows {
		if r.ahead[row] = (outcome{rows: all, span: span{int(starts[row]), int(starts[row+1])}}); !r.cheap {
			r.remember(values, int(row), r.ahead[row], share)
		}
	}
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

func (r *repeater) recall(values []*vector.Vector, row int) (outcome, bool) {
	o, ok := r.memo[string(r.keyOf(values, row))]
	return o, ok
}

// remember keeps an outcome, which takes so many bytes, for the rows that have the same values.
func (r *repeater) remember(values []*vector.Vector, row int, o outcome, bytes int64) {
	const mostBytes, entryBytes = 32 << 20, 128
	if r.volatile {
		return
	}
	if r.memo == nil || r.memoBytes > mostBytes {
		r.memo, r.memoBytes = map[string]outcome{}, 0
	}
	r.memo[string(r.keyOf(values, row))] = o
	r.memoBytes += bytes + entryBytes + int64(len(r.key))
}

// sizeAlone is about the memory of a batch that has the rows for one outer row.
func sizeAlone(b *vector.Batch) int64 {
	const vectorBytes = 512
	return batchSize(b) + vectorBytes*int64(len(b.Columns))
}
