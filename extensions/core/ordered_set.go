package core

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const orderedSetSample = " WITHIN GROUP (ORDER BY n) FROM (VALUES (1), (1), (2), (4)) v(n)"

func injectOrderedSetAggregates(x *ext.Extensions) {
	const continuous = "The value at a fraction of the order, or at each of several, interpolated between neighbours."
	const discrete = "The first value that reaches a fraction of the order, or each of several."
	fractions := types.Float8.Array()
	x.InjectFunction(
		ofOneFraction(percentileAggregate("percentile_cont", interpolated(interpolateFloats))).Signature(types.Float8, types.Float8, types.Float8).
			Doc(continuous).Example("percentile_cont(0.5)"+orderedSetSample, "1.5"),
		percentileAggregate("percentile_cont", interpolated(interpolateFloats)).Signature(fractions, fractions, types.Float8).Doc(continuous),
		ofOneFraction(percentileAggregate("percentile_cont", interpolated(interpolateIntervals))).Signature(types.Interval, types.Float8, types.Interval).Doc(continuous),
		percentileAggregate("percentile_cont", interpolated(interpolateIntervals)).Signature(types.Interval.Array(), fractions, types.Interval).Doc(continuous),
		ofOneFraction(percentileAggregate("percentile_disc", firstReaching)).Signature(types.AnyElement, types.Float8, types.AnyElement).
			Doc(discrete).Example("percentile_disc(0.75)"+orderedSetSample, "2"),
		percentileAggregate("percentile_disc", firstReaching).Signature(types.AnyArray, fractions, types.AnyElement).Doc(discrete),
		ext.Aggregate1("mode", (*longestRun).add, nil, func(_ *ext.Context, r *longestRun) (vector.Ref, error) { return r.best, nil }).
			Signature(types.AnyElement, types.AnyElement).WithinGroup(0).
			Doc("The most frequent value; of several, the first.").Example("mode()"+orderedSetSample, "1"),
		hypotheticalAggregate("rank", func(p *placing) int64 { return p.before + 1 }).
			Doc("The rank that a row would have.").Example("rank(2)"+orderedSetSample, "3"),
		hypotheticalAggregate("dense_rank", func(p *placing) int64 { return p.distinctBefore + 1 }).
			Doc("The rank without gaps that a row would have.").Example("dense_rank(2)"+orderedSetSample, "2"),
		hypotheticalAggregate("percent_rank", func(p *placing) float64 { return float64(p.before) / float64(max(p.rows, 1)) }).
			Doc("The share of rows before a row.").Example("percent_rank(2)"+orderedSetSample, "0.5"),
		hypotheticalAggregate("cume_dist", func(p *placing) float64 { return float64(p.before+p.peers+1) / float64(p.rows+1) }).
			Doc("The share of rows up to a row and its peers, counting itself.").Example("cume_dist(2)"+orderedSetSample, "0.8"))
}

// sortedValues holds a group's values, and the fraction or array of fractions to find.
type sortedValues[T any] struct {
	wanted vector.Ref
	values []T
}

func percentileAggregate[T any](name string, pick func(sorted []T, fraction float64) (types.Value, error)) *ext.Function {
	add := func(s *sortedValues[T], wanted vector.Ref, value T) error {
		if s.values == nil {
			s.wanted = wanted
		}
		s.values = append(s.values, value)
		return nil
	}
	at := func(sorted []T, wanted vector.Ref) (types.Value, error) {
		if wanted.IsNull() {
			return nil, nil
		}
		if _, err := checkFraction(wanted.Float()); err != nil {
			return nil, err
		}
		return pick(sorted, wanted.Float())
	}
	return ext.Aggregate2(name, add, nil, func(_ *ext.Context, s *sortedValues[T]) (_ types.Value, err error) {
		if s.wanted.IsNull() || s.wanted.Type().Kind != types.KindArray {
			return at(s.values, s.wanted)
		}
		wanted := s.wanted.Array()
		found := &types.ArrayValue{Dims: wanted.Dims(), Elems: make([]types.Value, wanted.Len())}
		for i := 0; err == nil && i < wanted.Len(); i++ {
			found.Elems[i], err = at(s.values, wanted.At(i))
		}
		return found, err
	}).WithinGroup(1)
}

func checkFraction(f float64) (bool, error) {
	if f >= 0 && f <= 1 {
		return true, nil
	}
	return false, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %s is not between 0 and 1", number.AppendFloat(nil, f, 32, 0))
}

// ofOneFraction checks the fraction even if there are no values, which PostgreSQL does not for an array of them.
func ofOneFraction(f *ext.Function) *ext.Function {
	f.Definition.CheckDirect = ext.Func1("is_fraction", checkFraction).Definition
	return f
}

func firstReaching(sorted []vector.Ref, fraction float64) (types.Value, error) {
	return sorted[max(int(math.Ceil(fraction*float64(len(sorted)))), 1)-1].Value(), nil
}

func interpolated[T any](between func(low, high T, share float64) (T, error)) func([]T, float64) (types.Value, error) {
	return func(sorted []T, fraction float64) (types.Value, error) {
		i, share := math.Modf(fraction * float64(len(sorted)-1))
		if share == 0 {
			return sorted[int(i)], nil
		}
		return between(sorted[int(i)], sorted[int(i)+1], share)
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

// longestRun finds the value that repeats most in sorted input.
type longestRun struct {
	best, current           vector.Ref
	bestCount, currentCount int64
}

func (r *longestRun) add(value vector.Ref) error {
	if vector.Compare(value, r.current) != 0 {
		r.current, r.currentCount = value, 0
	}
	if r.currentCount++; r.currentCount > r.bestCount {
		r.best, r.bestCount = r.current, r.currentCount
	}
	return nil
}

// placing counts how a group's rows sort against a hypothetical one.
type placing struct {
	rows, before, distinctBefore, peers int64
	previous                            ext.Rest
}

// add takes the hypothetical row's keys, and then those of a real row.
func (p *placing) add(c *ext.Context, args ext.Rest) error {
	keys := args.Len() / 2
	switch order := compareSortKeys(args, keys, args, 0, c.Order()); {
	case order == 0:
		p.peers++
	case order < 0:
		if p.before == 0 || compareSortKeys(args, keys, p.previous, keys, c.Order()) != 0 {
			p.distinctBefore++
		}
		p.before, p.previous = p.before+1, args
	}
	p.rows++
	return nil
}

// compareSortKeys orders two rows, whose keys start at a and b's arguments i and j.
func compareSortKeys(a ext.Rest, i int, b ext.Rest, j int, directions []expr.Direction) int {
	for k, d := range directions {
		x, y := a.At(i+k), b.At(j+k)
		reversed := d.Descending
		if x.IsNull() || y.IsNull() {
			reversed = d.NullsFirst
		}
		if reversed {
			x, y = y, x
		}
		if order := vector.Compare(x, y); order != 0 {
			return order
		}
	}
	return 0
}

func hypotheticalAggregate[R any](name string, result func(*placing) R) *ext.Function {
	return ext.Aggregate2(name, (*placing).add, nil, func(_ *ext.Context, p *placing) (R, error) { return result(p), nil }).WithinGroup(0)
}
