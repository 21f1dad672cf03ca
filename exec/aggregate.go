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

// aggregation is what the workers of one Aggregate share.
type aggregation struct {
	*frame
	node   *plan.Aggregate
	layout []*expr.Column // of the input
	sets   [][]*expr.Column
	// inOneState means that some call's states cannot be merged, so that one worker sees all rows.
	inOneState bool
	file       *spillFile
}

// grouping is the tables into which the workers group some rows by one set of keys.
type grouping struct {
	*aggregation
	set    []*expr.Column
	places []int
	tables []*groups // by worker
	// level counts how often the rows have been split into parts.
	level    int
	held     *tally
	spilled  atomic.Bool
	overflow func() *parts
}

func (f *frame) aggregate(n *plan.Aggregate, want request, to sink) error {
	a := &aggregation{frame: f, node: n, file: f.newSpillFile(n)}
	defer a.file.close()
	a.inOneState = slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool {
		return call.Distinct || call.Order != nil || call.Call.Fn.OrderSensitive
	})
	input := request{columns: needed(n.Input, plan.NamedColumns(n))}
	if a.layout = input.columns; n.Sets == nil {
		a.sets, input.hints = [][]*expr.Column{n.Keys}, hintsOn(want.hints, n.Keys)
	}
	for _, set := range n.Sets {
		a.sets = append(a.sets, pickColumns(n.Keys, set))
	}
	if n.Sets != nil && !a.inOneState {
		return a.groupFinestFirst(input, want.columns, to)
	}
	groupings, err := a.fill(n.Input, input, 0, a.sets...)
	for set, p := range groupings {
		if err == nil {
			err = p.finish(nil, func(tables []*groups) error { return a.emit(tables, set, want.columns, to) })
		}
		p.release()
	}
	return err
}

// groupFinestFirst makes coarser sets from the groups of all keys.
func (a *aggregation) groupFinestFirst(input request, wanted []*expr.Column, to sink) error {
	groupings, err := a.fill(a.node.Input, input, 0, a.node.Keys)
	finest := groupings[0]
	defer finest.release()
	if err != nil {
		return err
	}
	if !finest.spilled.Load() {
		return finest.finish(nil, func(tables []*groups) error { return a.emitCoarser(tables, wanted, to) })
	}
	seeds := allOf(finest.tables)
	for number := 0; number < len(a.sets) && err == nil; number++ {
		err = a.regroup(finest.overflow().all(), a.sets[number], 1, seeds, func(tables []*groups) error { return a.emit(tables, number, wanted, to) })
	}
	return err
}

func pickColumns(columns []*expr.Column, places []int) []*expr.Column {
	picked := make([]*expr.Column, len(places))
	for i, place := range places {
		picked[i] = columns[place]
	}
	return picked
}

func (a *aggregation) newGrouping(set []*expr.Column, level int, held *tally) *grouping {
	p := &grouping{aggregation: a, set: set, places: positions(set, a.layout), tables: make([]*groups, a.threads), level: level, held: held}
	p.overflow = sync.OnceValue(func() *parts {
		p.spilled.Store(true)
		return a.newParts(a.file, a.layout, set, level)
	})
	return p
}

func (p *grouping) release() {
	releaseAll(p.tables)
	p.tables = nil
}

func releaseAll(tables []*groups) {
	for _, g := range tables {
		if g != nil {
			g.release()
		}
	}
}

// fill runs the input, and groups it by each set.
func (a *aggregation) fill(node plan.Node, input request, level int, sets ...[]*expr.Column) (groupings []*grouping, err error) {
	held := &tally{}
	for _, set := range sets {
		groupings = append(groupings, a.newGrouping(set, level, held))
	}
	consumerOf := func(worker int) consumer {
		for _, p := range groupings {
			if p.tables[worker] == nil {
				p.tables[worker] = p.newGroups(worker)
			}
		}
		return func(b *vector.Batch) error {
			for _, p := range groupings {
				if err := p.tables[worker].add(b); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if first := consumerOf(0); a.inOneState {
		err = a.serial(node, input, first)
	} else {
		err = a.run(node, input, func(w *worker) consumer { return consumerOf(w.index) })
	}
	for _, p := range groupings {
		if err == nil && p.spilled.Load() {
			err = p.overflow().finish()
		}
	}
	return groupings, err
}

// regroup groups rows that were spilled, together with groups that were made of others.
func (a *aggregation) regroup(rows *spool, set []*expr.Column, level int, seeds []someGroups, emit func([]*groups) error) error {
	groupings, err := a.fill(rows, request{columns: a.layout}, level, set)
	defer groupings[0].release()
	if err != nil {
		return err
	}
	return groupings[0].finish(seeds, emit)
}

// finish emits the groups of the tables, of their overflow and of the seeds, each key once.
func (p *grouping) finish(seeds []someGroups, emit func([]*groups) error) error {
	if p.spilled.Load() && !p.inOneState {
		return p.finishParts(append(allOf(p.tables), seeds...), emit)
	}
	err := p.merge(seeds)
	if err == nil {
		err = emit(p.tables)
	}
	if err != nil || !p.spilled.Load() {
		return err
	}
	p.release()
	return p.finishParts(nil, emit)
}

// merge leaves tables that have no key in common. Many large ones are merged side by side, a part of the keys each.
func (p *grouping) merge(seeds []someGroups) error {
	tables := slices.DeleteFunc(p.tables, func(g *groups) bool { return g == nil })
	if len(tables) > 2 && tables[0].keys.Len() > morselRows {
		defer releaseAll(tables)
		split := p.splitGroups(append(allOf(tables), seeds...), p.level, len(tables))
		p.tables = make([]*groups, len(tables))
		return p.each(len(tables), true, func(part int) error {
			p.tables[part] = p.newGroups(part)
			return p.tables[part].absorb(split[part])
		})
	}
	defer releaseAll(tables[1:])
	p.tables = []*groups{tables[0]}
	if err := tables[0].absorb(append(allOf(tables[1:]), seeds...)); err != nil {
		return err
	}
	return tables[0].addDeferred()
}

// emitCoarser makes each set from the last that was made, if that has all its keys, as it does in a ROLLUP.
func (a *aggregation) emitCoarser(finest []*groups, wanted []*expr.Column, to sink) error {
	var made []*groups
	defer func() { releaseAll(made) }()
	last := finest
	for number, set := range a.sets {
		from := last
		if slices.Contains(positions(set, from[0].set), -1) {
			from = finest
		}
		if last = from; len(set) < len(from[0].set) {
			last = []*groups{a.newGrouping(set, 0, &tally{}).newGroups(0)}
			err := last[0].absorb(allOf(from))
			if releaseAll(made); err != nil {
				return err
			}
			made = last
		}
		if err := a.emit(last, number, wanted, to); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregation) emit(parts []*groups, set int, wanted []*expr.Column, to sink) error {
	results := make([]*expr.Column, len(a.node.Calls))
	for i, call := range a.node.Calls {
		results[i] = call.Out
	}
	fromCall := positions(wanted, results)
	for _, g := range parts {
		fromKey := positions(wanted, g.set)
		var finishing sync.Mutex // an accumulator has one caller at a time
		err := a.inBatches(g.keys.Len(), to, func(push consumer) func(int, int) error {
			var out vector.Batch
			var numbers []int32
			return func(start, end int) error {
				numbers = sequence(numbers, start, end)
				for i, column := range widen(&out, len(wanted), end-start).Columns {
					switch {
					case fromKey[i] >= 0:
						column.Slice(g.keys.Columns[fromKey[i]], start, end)
					case fromCall[i] >= 0:
						column.Reset(wanted[i].T, end-start)
						g.states[fromCall[i]].finish(&finishing, numbers, column)
					case position(a.node.SetNumber, wanted[i:i+1]) == 0:
						column.Repeat(vector.Of(types.Int4, int64(set)).At(0), end-start)
					default:
						nullVector(column, wanted[i], end-start)
					}
				}
				return push(&out)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
