package core

import (
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// ordered is the values of a group by their rank.
type ordered interface {
	Len() int
	At(rank int) types.Value
}

// picker returns the value at a fraction of the order.
type picker func(values ordered, fraction float64) (types.Value, error)

func percentileAggregate(name string, pick picker) *ext.Function {
	fn := &expr.Function{
		Name: name, Params: make([]*types.Type, 2), Strict: true, AnyOrder: true,
		Aggregate: func(call *expr.Call, order []expr.Direction, _ expr.Env) expr.Accumulator {
			bags := newBags(call.Args[1].Type(), kernel.IsDescending(order))
			return &percentiles{pick: pick, bags: bags, wanted: vector.New(call.Args[0].Type(), 0)}
		},
	}
	return (&ext.Function{Definition: fn}).WithinGroup(1)
}

// percentiles holds each group's values, and its fraction or array of fractions, which is NULL until it has values.
type percentiles struct {
	pick   picker
	bags   *bagList
	wanted *vector.Vector
}

func (a *percentiles) Size() int64 { return a.bags.Size() + a.wanted.Size() }

func (a *percentiles) Grow(groups int) {
	a.bags.Grow(groups)
	for a.wanted.Len() < groups {
		a.wanted.SetNull(a.wanted.Grow(1))
	}
}

func (a *percentiles) want(group int32, wanted vector.Ref) {
	if unknown := a.wanted.Nulls(); unknown[group] && !wanted.IsNull() {
		unknown[group] = false
		a.wanted.Keep(int(group), wanted)
	}
}

func (a *percentiles) Add(groups []int32, args []*vector.Vector) error {
	unknown := a.wanted.Nulls()
	for row, group := range groups {
		if unknown[group] && !args[1].IsNull(row) {
			a.want(group, args[0].At(row))
		}
	}
	a.bags.Add(groups, args[1])
	return nil
}

func (a *percentiles) Merge(other expr.Accumulator, from, into []int32) error {
	b := other.(*percentiles)
	for i, group := range into {
		a.want(group, b.wanted.At(int(from[i])))
	}
	a.bags.Merge(b.bags, from, into)
	return nil
}

func (a *percentiles) Finish(groups []int32, out *vector.Vector) {
	for row, group := range groups {
		if value, err := a.result(a.bags.Rank(group), a.wanted.At(int(group))); err != nil {
			out.Mark(row, err)
		} else {
			out.Set(row, value)
		}
	}
}

// Count, Values, Drop and Pick let the engine move a group that is too large to disk, and sort it there.
func (a *percentiles) Count(group int32) int { return len(a.bags.bags[group]) }

func (a *percentiles) Values(group int32, push func(*vector.Vector) error) error {
	return a.bags.Values(group, push)
}

func (a *percentiles) Drop(groups []int32) { a.bags = a.bags.Without(groups) }

func (a *percentiles) Pick(group int32, n int, at func(rank int) types.Value) (types.Value, error) {
	return a.result(sortedValues{n, at}, a.wanted.At(int(group)))
}

type sortedValues struct {
	n  int
	at func(rank int) types.Value
}

func (s sortedValues) Len() int                { return s.n }
func (s sortedValues) At(rank int) types.Value { return s.at(rank) }

func (a *percentiles) result(values ordered, wanted vector.Ref) (_ types.Value, err error) {
	if wanted.IsNull() || wanted.Type().Kind != types.KindArray {
		return a.at(values, wanted)
	}
	fractions := wanted.Array()
	found := &types.ArrayValue{Dims: slices.Clone(fractions.Dims()), Elems: make([]types.Value, fractions.Len())}
	for i := 0; err == nil && i < fractions.Len(); i++ {
		found.Elems[i], err = a.at(values, fractions.At(i))
	}
	return found, err
}

func (a *percentiles) at(values ordered, fraction vector.Ref) (types.Value, error) {
	if fraction.IsNull() {
		return nil, nil
	}
	if _, err := checkFraction(fraction.Float()); err != nil {
		return nil, err
	}
	return a.pick(values, fraction.Float())
}

func checkFraction(f float64) (bool, error) {
	if f >= 0 && f <= 1 {
		return true, nil
	}
	return false, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %s is not between 0 and 1",
		number.AppendFloat(nil, f, 32, 0))
}

// ofOneFraction checks the fraction even if there are no values, which PostgreSQL does not for an array of them.
func ofOneFraction(f *ext.Function) *ext.Function {
	f.Definition.CheckDirect = ext.Func1("is_fraction", checkFraction).Definition
	return f
}

func firstReaching(values ordered, fraction float64) (types.Value, error) {
	return values.At(max(int(math.Ceil(fraction*float64(values.Len()))), 1) - 1), nil
}

func interpolated[T any](between func(low, high T, share float64) (T, error)) picker {
	return func(values ordered, fraction float64) (types.Value, error) {
		i, share := math.Modf(fraction * float64(values.Len()-1))
		if share == 0 {
			return values.At(int(i)), nil
		}
		return between(values.At(int(i)).(T), values.At(int(i)+1).(T), share)
	}
}

func interpolateFloats(low, high, share float64) (float64, error) {
	return low + float64(share*(high-low)), nil
}

func interpolateIntervals(low, high types.IntervalValue, share float64) (types.IntervalValue, error) {
	step, err := high.Sub(low)
	if err == nil {
		step, err = step.Mul(share)
	}
	if err != nil {
		return step, err
	}
	return step.Add(low)
}
