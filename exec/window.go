package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// span is the rows from start up to end.
type span struct{ start, end int }

// partitions is some whole partitions of a window's input, sorted.
type partitions struct {
	*frame
	node *plan.Window
	relation
	spans []span
	// groups has the first row of each run of peers, and then the number of rows. groupOf has each row's run.
	groups  []int
	groupOf []int32
}

func (f *frame) window(n *plan.Window, want request, to sink) error {
	var keys []plan.SortKey
	for _, c := range n.Partition {
		keys = append(keys, plan.SortKey{Column: c})
	}
	keys = append(keys, n.Order...)
	used := slices.Concat(want.columns, plan.NamedColumns(n))
	r, err := f.materialize(n.Input, request{needed(n.Input, used), hintsOn(want.hints, n.Partition)})
	if err != nil {
		return err
	}
	defer r.release()
	rows, err := f.sorted(&r.Batch, r.layout, keys)
	if err == nil {
		err = r.set(2 * r.bytes) // for the sorted copy
	}
	if err != nil {
		return err
	}
	morsels := splitPartitions(r.columns(n.Partition).Columns, rows)
	return f.parallel(len(morsels), to, func(push consumer) func(int) error {
		return func(i int) error {
			p := &partitions{frame: f, node: n, relation: relation{layout: slices.Clone(r.layout)}}
			gatherRows(&p.Batch, &r.Batch, morsels[i])
			return p.compute(want.columns, push)
		}
	})
}

// splitPartitions cuts sorted rows into morsels, between partitions.
func splitPartitions(keys []*vector.Vector, rows []int32) (morsels [][]int32) {
	for len(rows) > 0 {
		last := min(morselRows/4, len(rows)) - 1
		more, _ := slices.BinarySearchFunc(rows[last:], rows[last], func(row, target int32) int {
			if sameRow(keys, int(row), keys, int(target)) {
				return -1
			}
			return 1
		})
		morsels, rows = append(morsels, rows[:last+more]), rows[last+more:]
	}
	return morsels
}

func (p *partitions) findBoundaries() {
	partition, order := p.columns(p.node.Partition).Columns, p.columns(keyColumns(p.node.Order)).Columns
	p.groupOf = make([]int32, p.Len)
	for row := range p.Len {
		fresh := row == 0 || !sameRow(partition, row-1, partition, row)
		if fresh {
			p.spans = append(p.spans, span{start: row})
		}
		if fresh || !sameRow(order, row-1, order, row) {
			p.groups = append(p.groups, row)
		}
		p.spans[len(p.spans)-1].end, p.groupOf[row] = row+1, int32(len(p.groups)-1)
	}
	p.groups = append(p.groups, p.Len)
}

func (p *partitions) compute(wanted []*expr.Column, push consumer) error {
	p.findBoundaries()
	for _, call := range p.node.Calls {
		if position(call.Out, wanted) < 0 {
			continue
		}
		w, err := p.newCursor(call)
		if err != nil {
			return err
		}
		out := vector.New(call.Out.T, p.Len)
		if call.Call.Fn.Window != nil {
			w.applyFunction(out)
		} else if err := w.applyAggregate(out); err != nil {
			return err
		}
		p.layout, p.Columns = append(p.layout, call.Out), append(p.Columns, out)
	}
	all := p.columns(wanted)
	var view vector.Batch
	for start := 0; start < p.Len; start += p.BatchSize {
		if err := push(sliceRows(&view, all, start, min(start+p.BatchSize, p.Len))); err != nil {
			return err
		}
	}
	return nil
}

// cursor is one call's view of the partitions from one row. It implements [expr.Window].
type cursor struct {
	*partitions
	call      plan.WindowCall
	args      *vector.Batch
	bounds    [2]frameBound
	partition span
	row       int
}

func (p *partitions) newCursor(call plan.WindowCall) (w *cursor, err error) {
	w = &cursor{partitions: p, call: call, args: p.columns(argumentColumns(call.Call))}
	for i, bound := range []plan.Bound{call.Frame.Start, call.Frame.End} {
		if w.bounds[i], err = w.newBound(bound, i == 1); err != nil {
			return nil, err
		}
	}
	if call.Filter == nil {
		err = raise(w.args.Columns...)
	}
	return w, err
}

// eachRow moves the cursor over all rows.
func (w *cursor) eachRow(yield func(int) bool) {
	for _, w.partition = range w.spans {
		for w.row = w.partition.start; w.row < w.partition.end; w.row++ {
			if !yield(w.row) {
				return
			}
		}
	}
}

func (w *cursor) applyFunction(out *vector.Vector) {
	kernel := w.call.Call.Fn.Window(w.call.Call, w.Env)
	for row := range w.eachRow {
		if err := kernel(w, out, row); err != nil {
			out.Mark(row, err)
		}
	}
}

func (w *cursor) Len() int      { return w.partition.end - w.partition.start }
func (w *cursor) Position() int { return w.row - w.partition.start }

func (w *cursor) Arg(i, position int) vector.Ref {
	return w.args.Columns[i].At(w.partition.start + position)
}

func (w *cursor) peers() span { return span{w.groups[w.groupOf[w.row]], w.groups[w.groupOf[w.row]+1]} }

func (w *cursor) Peers() (start, end, group int) {
	peers, first := w.peers(), w.partition.start
	return peers.start - first, peers.end - first, int(w.groupOf[w.row] - w.groupOf[first])
}

func (w *cursor) InFrame(n int) (position int, ok bool) {
	parts := w.frameParts()
	if n < 0 {
		for _, part := range parts {
			n += part.end - part.start
		}
	}
	for _, part := range parts {
		if n >= 0 && n < part.end-part.start {
			return part.start + n - w.partition.start, true
		}
		n -= part.end - part.start
	}
	return 0, false
}
