package exec

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// lateralJoin is one worker's state for a join whose right side runs for each row of the left.
type lateralJoin struct {
	*repeater
	push consumer
	// padding, for a left join, stands for the right side when that has no rows.
	padding *vector.Batch
	// The places are those of the parameters in the left columns, and of the wanted columns in the left and the right.
	paramPlaces, places []int

	left, values vector.Batch
	// lefts and rights are the pairs that wait to be pushed.
	lefts               []int32
	rights              *vector.Batch
	view, gathered, out vector.Batch
}

func (f *frame) lateral(n *plan.Join, want request, to sink) error {
	right := plan.Where(n.Right, n.Condition)
	outer := plan.SetOf(n.Left.Columns()...).Keep(plan.Free(right))
	left, inner := needed(n.Left, slices.Concat(want.columns, outer)), needed(right, want.columns)
	return f.run(n.Left, request{left, want.hints}, func(w *worker) consumer {
		j := &lateralJoin{
			repeater: f.newRepeater(right, inner, outer), push: to(w), rights: emptyBatch(inner),
			paramPlaces: positions(outer, left), places: positions(want.columns, slices.Concat(left, inner)),
		}
		if n.Kind == plan.LeftJoin {
			j.padding = nullRows(inner, 1)
		}
		return j.add
	})
}

func (j *lateralJoin) add(b *vector.Batch) error {
	j.left = *b
	values, rows := pick(&j.values, b, j.paramPlaces).Columns, b.Len
	failed, failure := firstMark(values)
	if failure != nil {
		rows = failed
	}
	j.begin(rows)
	for row := range rows {
		var err error
		if o, ok := j.known(values, row, func(int) bool { return false }); ok {
			err = j.pair(row, o)
		} else {
			err = j.runAlone(values, row)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(j.flush(), failure)
}

// runAlone passes on the rows as they come, and remembers them if they are few.
func (j *lateralJoin) runAlone(values []*vector.Vector, row int) error {
	const mostKeptBytes = 64 << 10
	if err := j.flush(); err != nil {
		return err
	}
	kept := emptyBatch(j.wanted)
	err := j.alone(values, row).serial(j.root, request{columns: j.wanted}, func(b *vector.Batch) error {
		if kept != nil && batchSize(kept)+flatSize(b) <= mostKeptBytes {
			appendBatch(kept, b)
		} else {
			kept = nil
		}
		j.addLefts(row, b.Len)
		return j.give(b)
	})
	if err != nil || kept == nil {
		return err
	}
	if j.remember(values, row, outcomeOf(kept), sizeAlone(kept)); kept.Len == 0 {
		return j.pair(row, outcomeOf(kept))
	}
	return nil
}

// pair puts a left row beside each row of its outcome.
func (j *lateralJoin) pair(row int, o outcome) error {
	const mostWaitingBytes = 1 << 20
	if o.start == o.end && j.padding != nil {
		o = outcomeOf(j.padding)
	}
	for o.start < o.end {
		count := min(o.end-o.start, j.BatchSize-j.rights.Len)
		appendBatch(j.rights, sliceRows(&j.view, o.rows, o.start, o.start+count))
		j.addLefts(row, count)
		if o.start += count; j.rights.Len == j.BatchSize || flatSize(&j.view)*int64(j.rights.Len) > mostWaitingBytes*int64(count) {
			if err := j.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *lateralJoin) addLefts(row, count int) {
	for range count {
		j.lefts = append(j.lefts, int32(row))
	}
}

func (j *lateralJoin) flush() error {
	if j.rights.Len == 0 {
		return nil
	}
	defer truncate(j.rights)
	return cmp.Or(j.give(j.rights), j.cancelled())
}

func (j *lateralJoin) give(rights *vector.Batch) error {
	lefts := gatherRows(&j.gathered, &j.left, j.lefts)
	j.lefts = j.lefts[:0]
	return j.push(pick(&j.out, &vector.Batch{Len: rights.Len, Columns: slices.Concat(lefts.Columns, rights.Columns)}, j.places))
}

func nullRows(columns []*expr.Column, n int) *vector.Batch {
	b := widen(&vector.Batch{}, len(columns), n)
	for i, column := range b.Columns {
		nullVector(column, columns[i], n)
	}
	return b
}
