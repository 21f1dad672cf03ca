package exec

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// groups is one worker's keys of a grouping, with each aggregate's state for each.
type groups struct {
	*grouping
	memory account
	worker int
	keys   *keys.Table
	states []*callState
	size   int64
	// full means that the table takes no new keys.
	full bool

	prober            keys.Prober
	known, unknown    []int32
	scratch, gathered vector.Batch
}

func (p *grouping) newGroups(worker int) *groups {
	g := &groups{grouping: p, memory: account{query: p.query}, worker: worker, keys: keys.New(plan.Types(p.set))}
	if len(p.set) == 0 { // then there is a group even without rows
		g.keys.Add(nil, 1)
	}
	for i, call := range p.node.Calls {
		g.states = append(g.states, p.newCallState(call))
		g.states[i].accumulator.Grow(g.keys.Len())
	}
	return g
}

func (g *groups) release() { g.memory.release() }

func (g *groups) add(b *vector.Batch) (err error) {
	columns := pick(&g.scratch, b, g.places).Columns
	if err := raise(columns...); err != nil {
		return err
	}
	var numbers []int32
	if g.full {
		b, numbers, err = g.addKnown(b, columns)
	} else {
		numbers, err = g.addKeys(columns, b.Len)
	}
	if err != nil {
		return err
	}
	for _, s := range g.states {
		s.accumulator.Grow(g.keys.Len())
		if err := s.add(b, numbers); err != nil {
			return err
		}
	}
	if err := g.charge(); err != nil {
		return err
	}
	// Tables double when they grow, and again when they are merged.
	held := g.held.Load()
	if g.full = g.full || !g.fits(held, 2*held); g.full {
		for i := 0; i < len(g.states) && err == nil; i++ {
			err = g.states[i].spill(g.aggregation)
		}
	}
	return err
}

func (g *groups) addKeys(columns []*vector.Vector, n int) ([]int32, error) {
	return abandonable(g.query, g.keys.Len(), func() (numbers []int32, err error) {
		if err = g.keys.MakeRoom(n, g.cancelled); err == nil {
			numbers, _ = g.keys.Add(columns, n)
		}
		return numbers, err
	})
}

func (g *groups) charge() error {
	const bytesPerState = 32
	bytes := g.keys.Size()
	for _, s := range g.states {
		bytes += s.size() + bytesPerState*int64(g.keys.Len())
	}
	if g.held.move(&g.size, bytes); bytes < g.memory.bytes/2 {
		g.memory.shrink(bytes)
	}
	return g.memory.set(bytes)
}

// absorb merges groups of other tables, which have the keys of g and perhaps more.
func (g *groups) absorb(list []someGroups) error {
	var all, some vector.Batch
	for _, other := range list {
		pick(&all, &vector.Batch{Columns: other.table.keys.Columns}, positions(g.set, other.table.set))
		for from := range slices.Chunk(other.numbers, vector.BatchSize) {
			into, err := g.addKeys(gatherRows(&some, &all, from).Columns, len(from))
			if err != nil {
				return err
			}
			for i, s := range g.states {
				s.accumulator.Grow(g.keys.Len())
				if err := s.accumulator.Merge(other.table.states[i].accumulator, from, into); err != nil {
					return err
				}
			}
			if err := cmp.Or(g.charge(), g.betweenBatches()); err != nil {
				return err
			}
		}
	}
	return nil
}
