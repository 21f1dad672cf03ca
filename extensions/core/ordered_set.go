package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const orderedSetSample = " WITHIN GROUP (ORDER BY n) FROM (VALUES (1), (1), (2), (4)) v(n)"

func injectOrderedSetAggregates(x *ext.Extensions) {
	const continuous = "The value at a fraction of the order, or at each of several, interpolated between neighbours."
	const discrete = "The first value that reaches a fraction of the order, or each of several."
	fractions := types.Float8.Array()
	x.InjectFunction(
		ofOneFraction(percentileAggregate("percentile_cont", interpolated(interpolateFloats))).
			Signature(types.Float8, types.Float8, types.Float8).
			Doc(continuous).Example("percentile_cont(0.5)"+orderedSetSample, "1.5"),
		percentileAggregate("percentile_cont", interpolated(interpolateFloats)).
			Signature(fractions, fractions, types.Float8).Doc(continuous),
		ofOneFraction(percentileAggregate("percentile_cont", interpolated(interpolateIntervals))).
			Signature(types.Interval, types.Float8, types.Interval).Doc(continuous),
		percentileAggregate("percentile_cont", interpolated(interpolateIntervals)).
			Signature(types.Interval.Array(), fractions, types.Interval).Doc(continuous),
		ofOneFraction(percentileAggregate("percentile_disc", firstReaching)).
			Signature(types.AnyElement, types.Float8, types.AnyElement).
			Doc(discrete).Example("percentile_disc(0.75)"+orderedSetSample, "2"),
		percentileAggregate("percentile_disc", firstReaching).Signature(types.AnyArray, fractions, types.AnyElement).
			Doc(discrete),
		kernel.Mode().
			Doc("The most frequent value; of several, the first.").Example("mode()"+orderedSetSample, "1"),
		hypotheticalAggregate("rank", func(p *placing) int64 { return p.before + 1 }).
			Doc("The rank that a row would have.").Example("rank(2)"+orderedSetSample, "3"),
		hypotheticalAggregate("dense_rank", func(p *placing) int64 { return p.distinctBefore + 1 }).
			Doc("The rank without gaps that a row would have.").Example("dense_rank(2)"+orderedSetSample, "2"),
		hypotheticalAggregate("percent_rank", func(p *placing) float64 { return float64(p.before) / float64(max(p.rows, 1)) }).
			Doc("The share of rows before a row.").Example("percent_rank(2)"+orderedSetSample, "0.5"),
		hypotheticalAggregate("cume_dist", func(p *placing) float64 { return float64(p.before+p.peers+1) / float64(p.rows+1) }).
			Doc("The share of rows up to a row and its peers, counting itself.").
			Example("cume_dist(2)"+orderedSetSample, "0.8"))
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
	return ext.Aggregate2(name, (*placing).add, nil, func(_ *ext.Context, p *placing) (R, error) { return result(p), nil }).
		WithinGroup(0)
}
