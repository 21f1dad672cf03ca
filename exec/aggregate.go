package exec

import (
	"slices"
	"sync"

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
}

func (f *frame) aggregate(n *plan.Aggregate, want request, to sink) error {
	a := &aggregation{frame: f, node: n}
	inOneState := slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool {
		return call.Distinct || call.Order != nil || call.Call.Fn.OrderSensitive
	})
	input := request{columns: needed(n.Input, plan.NamedColumns(n))}
	if a.layout = input.columns; n.Sets == nil {
		a.sets, input.hints = [][]*expr.Column{n.Keys}, hintsOn(want.hints, n.Keys)
	}
	for _, set := range n.Sets {
		a.sets = append(a.sets, pickColumns(n.Keys, set))
	}
	// Coarser sets are made from the groups of all keys, if states can be merged.
	fed := a.sets
	if !inOneState {
		fed = [][]*expr.Column{n.Keys}
	}
	tables, err := a.fill(input, fed, inOneState)
	defer func() { releaseAll(slices.Concat(tables...)) }()
	for i := 0; i < len(tables) && err == nil; i++ {
		tables[i], err = a.merge(tables[i], fed[i])
	}
	if err != nil {
		return err
	}
	if !inOneState && n.Sets != nil {
		return a.emitCoarser(tables[0], want.columns, to)
	}
	for set, parts := range tables {
		if err := a.emit(parts, set, want.columns, to); err != nil {
			return err
		}
	}
	return nil
}

func pickColumns(columns []*expr.Column, places []int) []*expr.Column {
	picked := make([]*expr.Column, len(places))
	for i, place := range places {
		picked[i] = columns[place]
	}
	return picked
}

func releaseAll(tables []*groups) {
	for _, g := range tables {
		if g != nil {
			g.release()
		}
	}
}

// fill runs the input, and returns for each set the groups of each worker.
func (a *aggregation) fill(input request, sets [][]*expr.Column, inOneState bool) ([][]*groups, error) {
	tables := make([][]*groups, len(sets))
	for i := range tables {
		tables[i] = make([]*groups, a.threads)
	}
	consumerOf := func(worker int) consumer {
		for i, set := range sets {
			if tables[i][worker] == nil {
				tables[i][worker] = a.newGroups(set)
			}
		}
		return func(b *vector.Batch) error {
			for i := range sets {
				if err := tables[i][worker].add(b); err != nil {
					return err
				}
			}
			return nil
		}
	}
	first := consumerOf(0)
	if inOneState {
		return tables, a.serial(a.node.Input, input, first)
	}
	return tables, a.run(a.node.Input, input, func(w *worker) consumer { return consumerOf(w.index) })
}

// merge returns tables that have no key in common. Many large ones are merged side by side, a part of the keys each.
func (a *aggregation) merge(tables []*groups, set []*expr.Column) ([]*groups, error) {
	tables = slices.DeleteFunc(tables, func(g *groups) bool { return g == nil })
	if len(tables) > 2 && tables[0].keys.Len() > morselRows {
		defer releaseAll(tables)
		parts := make([]*groups, len(tables))
		return parts, a.each(len(parts), true, func(part int) error {
			parts[part] = a.newGroups(set)
			for _, g := range tables {
				if err := parts[part].absorb(g, g.keys.Partition(part, len(parts))); err != nil {
					return err
				}
			}
			return nil
		})
	}
	defer releaseAll(tables[1:])
	for _, g := range tables[1:] {
		if err := tables[0].absorb(g, sequence(nil, 0, g.keys.Len())); err != nil {
			return tables[:1], err
		}
	}
	return tables[:1], tables[0].addDeferred()
}

// emitCoarser makes each set from the last that was made, if that has all its keys, as it does in a ROLLUP.
func (a *aggregation) emitCoarser(finest []*groups, wanted []*expr.Column, to sink) error {
	var made []*groups
	defer func() { releaseAll(made) }()
	last := finest
	for number, set := range a.sets {
		from := last
		if slices.Contains(positions(set, from[0].columns), -1) {
			from = finest
		}
		if last = from; len(set) < len(from[0].columns) {
			g := a.newGroups(set)
			made, last = append(made, g), []*groups{g}
			for _, part := range from {
				if err := g.absorb(part, sequence(nil, 0, part.keys.Len())); err != nil {
					return err
				}
			}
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
		fromKey := positions(wanted, g.columns)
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
