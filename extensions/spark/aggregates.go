package spark

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/aggregates"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectAggregates(x *ext.Extensions) {
	const numbers, pairs, extraDigits = aggregates.Numbers, aggregates.Pairs, 4
	aggregates.Inject(x)
	aggregates.InjectExtremes(x, true)
	aggregates.InjectWindows(x, true)
	injectPercentiles(x)
	for _, name := range []string{"avg", "mean", "try_avg"} {
		x.InjectFunction(ext.Builder(name, aggregates.Mean(extraDigits)).Signature(types.Any, types.Any).
			Doc("The mean: a double, or a decimal of four more places.").Example(name+"(n)"+numbers, "3"))
	}
	for _, name := range []string{"collect_list", "array_agg"} {
		x.InjectFunction(ext.Aggregate1(name, func(list *[]vector.Ref, value vector.Ref) error {
			*list = append(*list, value)
			return nil
		}, nil, func(c *ext.Context, list *[]vector.Ref) (ext.Built, error) { return collections.Build(c, *list) }).
			Signature(collections.List, collections.Element).Returns(collections.ListOfFirst).
			Doc("The values that are not NULL, as a list.").Example(name+"(n ORDER BY n)"+numbers, "{1,2,2,7}"))
	}
	count := func(h *collections.Counts, value vector.Ref) error {
		h.Count(value, 1)
		return nil
	}
	x.InjectFunction(
		alsoAggregate(aggregates.First("first"), false),
		alsoAggregate(aggregates.First("first_value"), false),
		alsoAggregate(aggregates.First("any_value"), false),
		alsoAggregate(aggregates.Last("last"), true),
		alsoAggregate(aggregates.Last("last_value"), true),
		aggregates.CountDistinct("approx_count_distinct", "0.05", math.SmallestNonzeroFloat64, 0.39),
		aggregates.OfPairs("regr_avgx", "The mean of x.", "2"),
		aggregates.OfPairs("regr_avgy", "The mean of y.", "5"),
		aggregates.OfPairs("regr_r2", "The square of the correlation coefficient.", "1"),
		packkit.Postgres("std", "stddev", types.Float8, types.Float8).
			Doc("The standard deviation of a sample.").Example("std(n)"+pairs, "1"),
		packkit.Postgres("string_agg", "string_agg", types.Text, types.Text, types.Text).Defaults("").
			Doc("The texts, joined by a separator.").Example("string_agg(k) WITHIN GROUP (ORDER BY n)"+pairs, "aab"),
		packkit.Postgres("string_agg", "string_agg", types.Bytea, types.Bytea,
			types.Bytea).Defaults("").Doc("The bytes, joined."),
		packkit.Postgres("listagg", "string_agg", types.Bytea, types.Bytea,
			types.Bytea).Defaults("").Doc("The bytes, joined."),
		ext.Aggregate1("collect_set", count, aggregates.MergeCounts,
			func(c *ext.Context, h *collections.Counts) (ext.Built, error) {
				return collections.Build(c, h.Values)
			}).Signature(collections.List, collections.Element).Returns(collections.ListOfFirst).
			Doc("The distinct values that are not NULL, as a list.").Example("sort_array(collect_set(n))"+numbers, "{1,2,7}"),
		ext.Aggregate2("mode", func(h *collections.Counts, value vector.Ref, _ bool) error {
			return count(h, value)
		}, aggregates.MergeCounts, mostFrequent).
			Signature(types.AnyCompatible, types.AnyCompatible, types.Bool).Defaults("true").
			Doc("The most frequent value, and the least of several.").Example("mode(n)"+numbers, "2"),
		ext.Builder("try_sum", trySum).Signature(types.Any, types.Any).
			Doc("The sum, or NULL if it does not fit.").
			Example("try_sum(n) FROM (VALUES (9223372036854775807), (1)) v(n)", "NULL"),
		aggregates.OfMoments("skewness", func(m *aggregates.Moments) (float64, bool) { return m.Skewness(), m.M2 != 0 }).
			Doc("The skewness.").Example("skewness(n)"+pairs, "0"),
		aggregates.OfMoments("kurtosis", func(m *aggregates.Moments) (float64, bool) {
			return m.N*m.M4/(m.M2*m.M2) - 3, m.M2 != 0
		}).
			Doc("The excess kurtosis of a population.").Example("kurtosis(n)"+pairs, "-1.5"))
}

// alsoAggregate lets a window function that gives the first or the last value be called without OVER.
func alsoAggregate(window *ext.Function, takesLast bool) *ext.Function {
	aggregate := ext.Aggregate2("",
		func(kept *ext.Nullable[vector.Ref], value ext.Nullable[vector.Ref], ignoresNulls bool) error {
			if (value.Valid || !ignoresNulls) && (takesLast || !kept.Valid) {
				kept.Value, kept.Valid = value.Value, true
			}
			return nil
		}, nil, func(_ *ext.Context, kept *ext.Nullable[vector.Ref]) (vector.Ref, error) { return kept.Value, nil })
	window.Definition.Aggregate, window.Definition.OrderSensitive = aggregate.Definition.Aggregate, true
	return window
}

func mostFrequent(_ *ext.Context, h *collections.Counts) (best vector.Ref, _ error) {
	var most int64
	for i, n := range h.Counts {
		if n > most || n == most && order(h.Values[i], best) < 0 {
			best, most = h.Values[i], n
		}
	}
	return best, nil
}

type checkedSum struct {
	sum              int64
	seen, overflowed bool
}

func (s *checkedSum) merge(other *checkedSum) error {
	sum := s.sum + other.sum
	*s = checkedSum{sum, s.seen || other.seen, s.overflowed || other.overflowed || (sum > s.sum) != (other.sum > 0)}
	return nil
}

var trySumOfBigints = ext.Aggregate1("try_sum", func(s *checkedSum, n int64) error {
	return s.merge(&checkedSum{sum: n, seen: true})
},
	(*checkedSum).merge, func(_ *ext.Context, s *checkedSum) (ext.Nullable[int64], error) {
		return ext.Nullable[int64]{Value: s.sum, Valid: s.seen && !s.overflowed}, nil
	})

func trySum(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if args[0].Type() == types.Int8 {
		return trySumOfBigints.Call(types.Int8, args...), nil
	}
	return aggregates.Sum(b, args)
}

func injectPercentiles(x *ext.Extensions) {
	exact := aggregates.NewPercentile("percentile", func(points []aggregates.Point, total, fraction float64) float64 {
		whole, part := math.Modf((total - 1) * fraction)
		below, above := valueOfRank(points, whole+1), valueOfRank(points, whole+2)
		if part == 0 || below == above {
			return below
		}
		return (1-part)*below + part*above
	})
	nearest := aggregates.NewPercentile("percentile_approx", func(points []aggregates.Point, total, fraction float64) float64 {
		return valueOfRank(points, math.Ceil(total*fraction))
	})
	x.InjectFunction(
		ext.Builder("percentile", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return exact(b, args[0], args[2], args[1])
		}).
			Signature(types.Any, types.Float8, types.Any, types.Int8).Defaults("1").
			Doc("The value at a fraction of the order, interpolated; values may have frequencies.").
			Example("percentile(n, 0.75)"+aggregates.Numbers, "3.25"),
		ext.Builder("median", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return exact(b, args[0], nil, &expr.Const{T: types.Float8, Value: 0.5})
		}).Signature(types.Float8, types.Float8).
			Doc("The middle value, interpolated.").Example("median(n) FROM (VALUES (1), (2)) v(n)", "1.5"))
	for _, name := range []string{"percentile_approx", "approx_percentile"} {
		x.InjectFunction(ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			if accuracy, ok := args[2].(*expr.Const); ok && (accuracy.Value == nil || accuracy.Value.(int64) < 1) {
				return nil, packkit.Invalid("the accuracy of %s must be positive", name)
			}
			return nearest(b, args[0], nil, args[1])
		}).Signature(types.Any, types.Any, types.Any, types.Int4).Defaults("10000").
			Doc("The least value that a fraction of all do not exceed.").
			Example(name+"(n, array(0.5, 1))"+aggregates.Numbers, "{2,7}"))
	}
}

// valueOfRank counts from 1.
func valueOfRank(points []aggregates.Point, rank float64) float64 {
	for _, p := range points {
		if rank -= p.Weight; rank <= 0 {
			return p.Value
		}
	}
	return points[len(points)-1].Value
}
