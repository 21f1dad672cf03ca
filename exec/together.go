package exec

import (
	"errors"
	"math"
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// together runs a plan once for many outer rows, in a form whose rows carry the number of the outer row.
//
// That does work which a run alone may never reach, so it is only a try. It is given up at any error, and when there are
// so many rows for each outer row that starting the operators anew costs little.
type together struct {
	// plan is empty if there is no such form.
	plan numbered
	// outer is the columns of the outer rows. Fetchers has, for each, the function that gives its value from a row's number.
	outer    plan.ColumnSet
	fetchers map[expr.ColumnID]*expr.Function

	// These belong to the run that is under way.
	values []*vector.Vector
	rows   []int32
}

// run returns all the results. Those of outer row i are from starts[i] up to starts[i+1].
func (t *together) run(f *frame, wanted []*expr.Column, values []*vector.Vector, rows []int32) (all *vector.Batch, starts []int32, ok bool) {
	if t.plan.Node == nil {
		return nil, nil, false
	}
	t.values, t.rows = values, rows
	f = &frame{query: f.query, parent: f, threads: 1, outer: f.outer}
	r, err := f.materialize(t.plan.Node, request{columns: append(slices.Clip(wanted), t.plan.number)})
	if err != nil {
		return nil, nil, false
	}
	defer r.release()
	x := index{}
	x.groupRows(narrow(nil, r.Columns[len(wanted)].Ints()), t.extent())
	return gatherRows(&vector.Batch{}, r.columns(wanted), x.rows), x.starts, true
}

// extent is one more than the highest number of a row.
func (t *together) extent() int { return int(t.rows[len(t.rows)-1]) + 1 }

func narrow(into []int32, numbers []int64) []int32 {
	into = slices.Grow(into[:0], len(numbers))[:len(numbers)]
	for i, n := range numbers {
		into[i] = int32(n)
	}
	return into
}

func setNumbers(into *vector.Vector, rows []int32) {
	into.Reset(types.Int4, len(rows))
	numbers := into.Ints()
	for i, row := range rows {
		numbers[i] = int64(row)
	}
}

// operator is a node that no planner makes, and that runs itself. Node gives its columns.
type operator struct {
	plan.Node
	run func(f *frame, want request, to sink) error
}

// outerRows gives a row for each outer row, with just its number.
func (t *together) outerRows() numbered {
	number := expr.NewColumn(types.Int4, "")
	return numbered{&operator{&plan.Values{Out: []*expr.Column{number}}, func(f *frame, want request, to sink) error {
		return f.single(to, func(push consumer) error {
			var out vector.Batch
			for _, column := range widen(&out, len(want.columns), len(t.rows)).Columns {
				setNumbers(column, t.rows)
			}
			return push(&out)
		})
	}}, number}
}

// mostRowsEach is how many rows, on average, a node may give for an outer row.
const mostRowsEach = 64

var errTooMuchTogether = errors.New("too many rows to run together")

// bounded fails once a node has given too much. In a profile, its rows and time go to the node that it was made from.
func (t *together) bounded(node, original plan.Node) plan.Node {
	const mostBytes = 16 << 20
	return &operator{node, func(f *frame, want request, to sink) error {
		if f.Profile != nil && original != node {
			var done func()
			to, done = f.Profile.watch(original, to)
			defer done()
		}
		rows, bytes := 0, int64(0)
		return f.run(node, want, func(w *worker) consumer {
			push := to(w)
			return func(b *vector.Batch) error {
				if rows, bytes = rows+b.Len, bytes+flatSize(b); rows > mostRowsEach*len(t.rows) || bytes > mostBytes {
					return errTooMuchTogether
				}
				return push(b)
			}
		})
	}}
}

// limitEach applies a limit to the rows of each number.
func (t *together) limitEach(n *plan.Limit, input numbered) plan.Node {
	return &operator{input.Node, func(f *frame, want request, to sink) error {
		skip, badOffset := f.rowCount(n.Offset, 0, pgerr.InvalidRowCountInResultOffsetClause, "OFFSET")
		count, badCount := f.rowCount(n.Count, math.MaxInt64, pgerr.InvalidRowCountInLimitClause, "LIMIT")
		if err := errors.Join(badOffset, badCount); err != nil || count == 0 {
			return err
		}
		width, seen := len(want.columns), make([]int64, t.extent())
		lasts, last := emptyBatch(n.Ties), make([]int, t.extent()) // the last row that is counted, for each number
		var rows []int32
		var gathered, view vector.Batch
		return f.single(to, func(push consumer) error {
			return f.serial(input.Node, request{columns: slices.Concat(want.columns, []*expr.Column{input.number}, n.Ties)}, func(b *vector.Batch) error {
				rows = rows[:0]
				ties := &vector.Batch{Columns: b.Columns[width+1:]}
				for row, number := range b.Columns[width].Ints() {
					seen[number]++
					place := seen[number] - skip
					if place == count && n.Ties != nil {
						last[number] = lasts.Len
						appendBatch(lasts, sliceRows(&view, ties, row, row+1))
					}
					if place > 0 && (place <= count || n.Ties != nil && sameRow(lasts.Columns, last[number], ties.Columns, row)) {
						rows = append(rows, int32(row))
					}
				}
				if len(rows) == 0 {
					return nil
				}
				return push(gatherRows(&gathered, &vector.Batch{Columns: b.Columns[:width]}, rows))
			})
		})
	}}
}

// orElse gives the rows of a plan and, for each number that has none there, the one row of another plan.
func (t *together) orElse(some numbered, otherwise plan.Node) plan.Node {
	return &operator{some.Node, func(f *frame, want request, to sink) error {
		width, seen := len(want.columns), make([]bool, t.extent())
		places := positions(want.columns, otherwise.Columns())
		return f.single(to, func(push consumer) error {
			err := f.serial(some.Node, request{columns: append(slices.Clip(want.columns), some.number)}, func(b *vector.Batch) error {
				for _, number := range b.Columns[width].Ints() {
					seen[number] = true
				}
				return push(&vector.Batch{Len: b.Len, Columns: b.Columns[:width]})
			})
			missing := slices.DeleteFunc(slices.Clone(t.rows), func(row int32) bool { return seen[row] })
			if err != nil || len(missing) == 0 {
				return err
			}
			return f.serial(otherwise, request{columns: otherwise.Columns()}, func(b *vector.Batch) error {
				out := widen(&vector.Batch{}, width, len(missing))
				for i, column := range out.Columns {
					if places[i] < 0 {
						setNumbers(column, missing)
					} else {
						column.Gather(b.Columns[places[i]], make([]int32, len(missing)))
					}
				}
				return push(out)
			})
		})
	}}
}

// lookupEach gives the rows of an index for the key of each outer row.
func (t *together) lookupEach(n *plan.Lookup) numbered {
	outer := t.outerRows()
	keyed := plan.Extend(outer.Node)
	var keyColumns []*expr.Column
	for _, value := range n.Values {
		keyColumns = append(keyColumns, keyed.Column(t.bind(value, outer.number)))
	}
	return numbered{&operator{&plan.Values{Out: append(slices.Clip(n.Columns()), outer.number)}, func(f *frame, want request, to sink) error {
		x, err := f.indexFor(n)
		if err != nil || x.Len == 0 {
			return err
		}
		sought, err := f.materialize(keyed.Node(), request{columns: keyColumns})
		if err != nil {
			return err
		}
		defer sought.release()
		if err := raise(sought.Columns...); err != nil {
			return err
		}
		var found, numbers []int32
		for i, key := range x.table.Find(&keys.Prober{}, sought.Columns, sought.Len) {
			if slices.ContainsFunc(sought.Columns, func(v *vector.Vector) bool { return v.IsNull(i) }) {
				continue
			}
			if found = append(found, x.rowsOf(key)...); len(found) > mostRowsEach*len(t.rows) {
				return errTooMuchTogether
			}
			for len(numbers) < len(found) {
				numbers = append(numbers, t.rows[i])
			}
		}
		places := positions(want.columns, x.layout)
		return f.inBatches(len(found), to, func(push consumer) func(int, int) error {
			var out vector.Batch
			return func(start, end int) error {
				for i, column := range widen(&out, len(places), end-start).Columns {
					if places[i] < 0 {
						setNumbers(column, numbers[start:end])
					} else {
						column.Gather(x.Columns[places[i]], found[start:end])
					}
				}
				return push(&out)
			}
		})
	}}, outer.number}
}
