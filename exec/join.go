package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// joinSide is one input of a hash join.
type joinSide struct {
	node    plan.Node
	keys    []*expr.Column
	columns []*expr.Column
	// keepsUnmatched means that rows without a match are in the result.
	keepsUnmatched bool
}

// hashJoin holds one side in an index, and streams the other past it. Without keys, all rows are candidates.
type hashJoin struct {
	*frame
	*plan.Join
	build, probe joinSide
	nullSafe     []bool // for each key: NULL matches NULL
	residual     []expr.Expr
	wanted       []*expr.Column

	// level counts how often the rows have been split into parts. MustHold means that they are not to be again.
	level    int
	mustHold bool

	index *index
	// matched flags the rows of the index that have had a match, if that is needed.
	matched []atomic.Bool
}

func (f *frame) newHashJoin(n *plan.Join, wanted []*expr.Column) *hashJoin {
	j := &hashJoin{frame: f, Join: n, wanted: wanted}
	pairs, residual := n.Keys()
	lefts, rights := plan.Extend(n.Left), plan.Extend(n.Right)
	left := joinSide{keepsUnmatched: n.Kind != plan.InnerJoin && n.Kind != plan.SemiJoin}
	right := joinSide{keepsUnmatched: n.Kind == plan.FullJoin}
	for _, pair := range pairs {
		left.keys, right.keys = append(left.keys, lefts.Column(pair.Left)), append(right.keys, rights.Column(pair.Right))
		j.nullSafe = append(j.nullSafe, pair.NullSafe)
	}
	left.node, right.node, j.residual = lefts.Node(), rights.Node(), residual
	for _, side := range []*joinSide{&left, &right} {
		side.columns = needed(side.node, slices.Concat(wanted, side.keys), residual...)
	}
	if j.build, j.probe = right, left; n.BuildLeft {
		j.build, j.probe = left, right
	}
	return j
}

func (j *hashJoin) perform(hints []hint, to sink) error {
	file := j.newSpillFile(j.Join)
	defer file.close()
	build := sync.OnceValue(func() *parts { return j.newParts(file, j.build.columns, j.build.keys, j.level) })
	rows := &collection{frame: j.frame, layout: j.build.columns, perRow: indexBytesPerRow}
	if !j.mustHold {
		rows.spill = func(worker int, pieces []piece) error { return build().addAll(worker, pieces) }
	}
	// A hint rejects NULL too, so a row that is padded because its match was dropped is dropped later.
	r, err := rows.gather(func(to sink) error { return j.run(j.build.node, request{j.build.columns, j.buildHints(hints)}, to) })
	if err != nil {
		return err
	}
	if r == nil {
		return j.joinParts(file, build(), hints, to)
	}
	defer r.release()
	if j.index, err = j.indexOf(r, j.build.keys); err != nil {
		return err
	}
	return j.probeIndex(hints, to)
}

func (j *hashJoin) probeIndex(hints []hint, to sink) error {
	if j.index.Len == 0 && !j.probe.keepsUnmatched {
		return nil
	}
	if j.build.keepsUnmatched || j.BuildLeft && j.Kind == plan.SemiJoin {
		j.matched = make([]atomic.Bool, j.index.Len)
	}
	hints = j.probeHints(hints)
	if j.probe.keepsUnmatched && j.Kind < plan.SemiJoin {
		for i, column := range j.index.Columns { // the row after the last pads those without a match
			column.Append(vector.Of(j.build.columns[i].T, nil))
		}
	}
	for _, column := range j.index.Columns {
		j.index.dictionaries = append(j.index.dictionaries, dictionaryOf(column))
	}
	err := j.run(j.probe.node, request{j.probe.columns, hints}, func(w *worker) consumer {
		if j.BuildLeft && j.Kind >= plan.SemiJoin {
			return j.newProber(nil).add
		}
		return j.newProber(to(w)).add
	})
	if err != nil || j.matched == nil {
		return err
	}
	return j.emitBuildSide(to)
}

// buildHints returns the hints about the build side, and those about probe keys that it must equal.
func (j *hashJoin) buildHints(given []hint) []hint {
	hints := hintsOn(given, j.build.node.Columns())
	for _, h := range given {
		if key := position(h.column, j.probe.keys); key >= 0 && (j.Kind != plan.FullJoin) {
			hints = append(hints, hint{j.build.keys[key], h.keys})
		}
	}
	return hints
}

func (j *hashJoin) probeHints(given []hint) []hint {
	hints := hintsOn(given, j.probe.node.Columns())
	for i, key := range j.probe.keys {
		if !j.probe.keepsUnmatched && !j.nullSafe[i] && key.T.Kind == types.KindInt {
			hints = append(hints, newHint(key, j.index.table.Columns[i]))
		}
	}
	return hints
}

// emitBuildSide gives the rows of the index that could be decided only once all others had been seen.
func (j *hashJoin) emitBuildSide(to sink) error {
	var rows []int32
	for row := range j.matched {
		if j.Kind == plan.MarkJoin || j.matched[row].Load() == (j.Kind == plan.SemiJoin) {
			rows = append(rows, int32(row))
		}
	}
	places := positions(j.wanted, j.build.columns)
	return j.inBatches(len(rows), to, func(push consumer) func(int, int) error {
		var out vector.Batch
		return func(start, end int) error {
			for i, column := range widen(&out, len(places), end-start).Columns {
				switch {
				case places[i] >= 0:
					column.Gather(j.index.Columns[places[i]], rows[start:end])
				case j.Kind == plan.MarkJoin:
					column.Reset(types.Bool, end-start)
					for row := range column.Bools() {
						column.Bools()[row] = j.matched[start+row].Load()
					}
				default:
					nullVector(column, j.wanted[i], end-start)
				}
			}
			return push(&out)
		}
	})
}
