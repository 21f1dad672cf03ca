package exec

import (
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// groups is the keys of one grouping set, with each aggregate's state for each.
type groups struct {
	*frame
	account
	columns []*expr.Column
	places  []int
	keys    *keys.Table
	states  []*callState
	scratch vector.Batch
}

// callState feeds one aggregate the rows that its FILTER, DISTINCT and ORDER BY call for.
type callState struct {
	plan.AggregateCall
	accumulator expr.Accumulator
	// inputs are the places of the arguments, and then of the keys to sort by.
	inputs []int
	filter int

	seen *keys.Table // pairs of a group and arguments
	// deferred holds the inputs and then the group, until they can be sorted.
	deferred *vector.Batch
	layout   []*expr.Column
	// held estimates the arguments that the states themselves have kept.
	held int64

	picked   vector.Batch
	gathered [2]vector.Batch
	rows     []int32
	numbers  [2][]int32
	group    vector.Vector
}

func (a *aggregation) newGroups(set []*expr.Column) *groups {
	g := &groups{frame: a.frame, account: account{query: a.query}, columns: set, places: positions(set, a.layout), keys: keys.New(plan.Types(set))}
	if len(set) == 0 { // then there is a group even without rows
		g.keys.Add(nil, 1)
	}
	for _, call := range a.node.Calls {
		args := argumentColumns(call.Call)
		inputs := slices.Concat(args, keyColumns(call.Order))
		s := &callState{AggregateCall: call, inputs: positions(inputs, a.layout), filter: position(call.Filter, a.layout)}
		var directions []expr.Direction
		for _, key := range call.Order {
			directions = append(directions, key.Direction)
		}
		s.accumulator = call.Call.Fn.Aggregate(call.Call, directions, a.Env)
		if s.accumulator.Grow(g.keys.Len()); call.Distinct {
			s.seen = keys.New(append(plan.Types(args), types.Int4))
		}
		if call.Order != nil {
			s.layout = append(inputs, expr.NewColumn(types.Int4, "group"))
			s.deferred = emptyBatch(s.layout)
		}
		g.states = append(g.states, s)
	}
	return g
}

func (g *groups) add(b *vector.Batch) error {
	columns := pick(&g.scratch, b, g.places).Columns
	if err := raise(columns...); err != nil {
		return err
	}
	numbers, _ := g.keys.Add(columns, b.Len)
	for _, s := range g.states {
		s.accumulator.Grow(g.keys.Len())
		if err := s.add(b, numbers); err != nil {
			return err
		}
	}
	return g.charge()
}

func (g *groups) charge() error {
	const bytesPerState = 32
	bytes := g.keys.Size()
	for _, s := range g.states {
		if bytes += s.held + bytesPerState*int64(g.keys.Len()); s.seen != nil {
			bytes += s.seen.Size()
		}
		if s.deferred != nil {
			bytes += batchSize(s.deferred)
		}
	}
	return g.set(bytes)
}

func (s *callState) add(b *vector.Batch, numbers []int32) (err error) {
	inputs := pick(&s.picked, b, s.inputs)
	if s.filter >= 0 {
		if s.rows, err = trueRows(s.rows, b.Columns[s.filter]); err != nil {
			return err
		}
		inputs, numbers = s.narrow(0, inputs, numbers, s.rows)
	}
	if err := raise(inputs.Columns...); err != nil || len(numbers) == 0 {
		return err
	}
	if s.seen != nil {
		_, fresh := s.seen.Add(s.withGroup(inputs.Columns[:len(s.Call.Args)], numbers), len(numbers))
		if inputs, numbers = s.narrow(1, inputs, numbers, fresh); len(numbers) == 0 {
			return nil
		}
	}
	if kind := s.Call.T.Kind; kind >= types.KindBytes && !s.Call.Fn.Infallible { // such as array_agg, which grows with its input
		const bytesPerValue = 32
		s.held += bytesPerValue * int64(len(numbers)*len(s.Call.Args))
	}
	if s.deferred != nil {
		appendBatch(s.deferred, &vector.Batch{Len: len(numbers), Columns: s.withGroup(inputs.Columns, numbers)})
		return nil
	}
	return s.accumulator.Add(numbers, inputs.Columns)
}

func (s *callState) narrow(step int, inputs *vector.Batch, numbers, rows []int32) (*vector.Batch, []int32) {
	kept := s.numbers[step][:0]
	for _, row := range rows {
		kept = append(kept, numbers[row])
	}
	s.numbers[step] = kept
	return gatherRows(&s.gathered[step], inputs, rows), kept
}

func (s *callState) withGroup(columns []*vector.Vector, numbers []int32) []*vector.Vector {
	s.group.Reset(types.Int4, len(numbers))
	for row, number := range numbers {
		s.group.Ints()[row] = int64(number)
	}
	return append(slices.Clip(columns), &s.group)
}

// addDeferred gives the aggregates that have an ORDER BY their rows. The groups may stay mixed.
func (g *groups) addDeferred() error {
	for _, s := range g.states {
		if s.deferred == nil {
			continue
		}
		sorted, err := g.sorted(s.deferred, s.layout, s.Order)
		if err != nil {
			return err
		}
		var b vector.Batch
		for rows := range slices.Chunk(sorted, g.BatchSize) {
			numbers := s.rows[:0]
			for _, number := range gatherRows(&b, s.deferred, rows).Columns[len(s.inputs)].Ints() {
				numbers = append(numbers, int32(number))
			}
			s.rows = numbers
			if err := s.accumulator.Add(numbers, b.Columns[:len(s.Call.Args)]); err != nil {
				return err
			}
		}
	}
	return nil
}

// absorb merges some groups of other, which has the keys of g and perhaps more.
func (g *groups) absorb(other *groups, numbers []int32) error {
	var all, some vector.Batch
	pick(&all, &vector.Batch{Columns: other.keys.Columns}, positions(g.columns, other.columns))
	for from := range slices.Chunk(numbers, vector.BatchSize) {
		into, _ := g.keys.Add(gatherRows(&some, &all, from).Columns, len(from))
		for i, s := range g.states {
			s.accumulator.Grow(g.keys.Len())
			if err := s.accumulator.Merge(other.states[i].accumulator, from, into); err != nil {
				return err
			}
		}
		if err := g.charge(); err != nil {
			return err
		}
	}
	return nil
}

func (s *callState) finish(mutex *sync.Mutex, numbers []int32, out *vector.Vector) {
	mutex.Lock()
	defer mutex.Unlock()
	s.accumulator.Finish(numbers, out)
}
