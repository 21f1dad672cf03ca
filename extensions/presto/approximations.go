package presto

import (
	"cmp"
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/aggregates"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectApproximations(x *ext.Extensions) {
	const numbers, setError = aggregates.Numbers, 0.01625
	encode := func(_ *ext.Context, s *aggregates.Sketch) (ext.Nullable[types.ByteaValue], error) {
		return ext.Nullable[types.ByteaValue]{Value: s.Encode(), Valid: !s.IsEmpty()}, nil
	}
	percentile := aggregates.NewPercentile("approx_percentile", digestPercentile)
	x.InjectFunction(
		aggregates.CountDistinct("approx_distinct", "0.023", 0.0040625, 0.26),
		ext.Aggregate1("approx_set", func(s *aggregates.Sketch, value vector.Ref) error {
			s.Add(value, setError)
			return nil
		}, (*aggregates.Sketch).Merge, encode).Signature(types.Bytea, types.Any).
			Doc("A sketch of the distinct values.").Example("cardinality(approx_set(n))"+numbers, "3"),
		ext.Aggregate1("merge", func(s *aggregates.Sketch, data types.ByteaValue) error {
			other, err := aggregates.DecodeSketch(data)
			if err != nil {
				return err
			}
			return s.Merge(other)
		}, (*aggregates.Sketch).Merge, encode).
			Doc("The union of sketches.").Example("cardinality(merge(s)) FROM (SELECT approx_set(n)"+numbers+") t(s)", "3"),
		ext.Func0("empty_approx_set", func() (types.ByteaValue, error) { return new(aggregates.Sketch).Encode(), nil }).
			Doc("The sketch of no values.").Example("cardinality(empty_approx_set())", "0"),
		ext.Func1("cardinality", func(data types.ByteaValue) (int64, error) {
			s, err := aggregates.DecodeSketch(data)
			if err != nil {
				return 0, err
			}
			return s.Estimate(), nil
		}).Doc("A sketch's estimate of its distinct values."),
		ext.Builder("approx_percentile", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return percentile(b, args[0], nil, args[1])
		}).
			Signature(types.Any, types.Any, types.Any).Doc("The value at a fraction of the order, or at each of several.").
			Example("approx_percentile(n, ARRAY[0.5, 1])"+numbers, "{2,7}"),
		ext.Builder("approx_percentile", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return percentile(b, args[0], args[1], args[2])
		}).
			Signature(types.Any, types.Any, types.Float8, types.Any).Doc("The percentile of values that have weights."),
		ext.Aggregate3("approx_most_frequent", (*frequentValues).add, (*frequentValues).merge,
			aggregates.OrNull(func(f *frequentValues) int { return f.wanted }, (*frequentValues).build)).
			Signature(types.AnyMap, types.Int8, types.AnyCompatible, types.Int8).
			Returns(func(args []expr.Expr) (*types.Type, error) { return types.MapOf(args[1].Type(), types.Int8), nil }).
			Doc("The counts of the n most frequent values.").
			Example("approx_most_frequent(2, k, 10)"+aggregates.Pairs, `{"a": 2, "b": 1}`),
		ext.Aggregate3("numeric_histogram", (*numericHistogram).add, (*numericHistogram).merge,
			aggregates.OrNull(func(h *numericHistogram) int { return h.wanted }, (*numericHistogram).build)).
			Signature(types.MapOf(types.Float8, types.Float8), types.Int8, types.Float8, types.Float8).Defaults("1").
			Doc("The centres and weights of at most n buckets.").
			Example("numeric_histogram(3, n)"+numbers, `{"1": 1, "2": 2, "7": 1}`))
}

// digestPercentile reads the points as a t-digest's centroids: one of weight 1 is exact, and a heavier one is spread out.
func digestPercentile(points []aggregates.Point, total, fraction float64) float64 {
	offset := fraction*total - points[0].Weight/2
	for i, left := range points[:len(points)-1] {
		right := points[i+1]
		start, end := 0.0, (left.Weight+right.Weight)/2
		if offset >= end {
			offset -= end
			continue
		}
		if left.Weight == 1 {
			start += 0.5
		}
		if right.Weight == 1 {
			end -= 0.5
		}
		switch {
		case offset < start:
			return left.Value
		case offset >= end:
			return right.Value
		}
		return left.Value + (right.Value-left.Value)*(offset-start)/(end-start)
	}
	return points[len(points)-1].Value
}

var errTooFewBuckets = packkit.Invalid("the number of buckets must be greater than one")

// frequentValues counts exactly, whatever capacity it is allowed.
type frequentValues struct {
	wanted int
	counts collections.Counts
}

func (f *frequentValues) add(buckets int64, value vector.Ref, _ int64) error {
	if f.wanted = int(buckets); buckets < 2 {
		return errTooFewBuckets
	}
	f.counts.Count(value, 1)
	return nil
}

func (f *frequentValues) merge(other *frequentValues) error {
	f.wanted = max(f.wanted, other.wanted)
	return aggregates.MergeCounts(&f.counts, &other.counts)
}

func (f *frequentValues) build(c *ext.Context) (ext.Built, error) {
	order := make([]int, len(f.counts.Values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(f.counts.Counts[b], f.counts.Counts[a]) })
	var top collections.Counts
	for _, i := range order[:min(len(order), f.wanted)] {
		top.Count(f.counts.Values[i], f.counts.Counts[i])
	}
	return top.Build(c)
}

// numericHistogram keeps its size by joining the neighbours that lose least by it.
type numericHistogram struct {
	wanted  int
	buckets []aggregates.Point
}

func (h *numericHistogram) add(wanted int64, value, weight float64) error {
	if wanted < 2 {
		return errTooFewBuckets
	}
	return h.merge(&numericHistogram{int(min(wanted, math.MaxInt32)), []aggregates.Point{{Value: value, Weight: weight}}})
}

func (h *numericHistogram) merge(other *numericHistogram) error {
	const slack = 100
	if h.wanted, h.buckets = max(h.wanted, other.wanted), append(h.buckets, other.buckets...); len(h.buckets) > h.wanted+slack {
		h.buckets = joinBuckets(h.buckets, h.wanted)
	}
	return nil
}

func joinBuckets(buckets []aggregates.Point, wanted int) []aggregates.Point {
	slices.SortFunc(buckets, func(a, b aggregates.Point) int { return cmp.Compare(a.Value, b.Value) })
	joined := buckets[:1]
	for _, bucket := range buckets[1:] {
		if last := &joined[len(joined)-1]; cmp.Compare(last.Value, bucket.Value) == 0 {
			last.Weight += bucket.Weight
		} else {
			joined = append(joined, bucket)
		}
	}
	for len(joined) > wanted {
		best, leastLoss := 0, math.Inf(1)
		for i, a := range joined[:len(joined)-1] {
			b := joined[i+1]
			if loss := (b.Value - a.Value) * (b.Value - a.Value) * a.Weight * b.Weight / (a.Weight +
				b.Weight); loss < leastLoss {
				best, leastLoss = i, loss
			}
		}
		a, b := joined[best], joined[best+1]
		weight := a.Weight + b.Weight
		joined = slices.Replace(joined, best, best+2,
			aggregates.Point{Value: (a.Value*a.Weight + b.Value*b.Weight) / weight, Weight: weight})
	}
	return joined
}

func (h *numericHistogram) build(c *ext.Context) (ext.Built, error) {
	entries := c.BuildArray()
	for _, bucket := range joinBuckets(slices.Clone(h.buckets), h.wanted) {
		entries.AddValue(types.RecordValue{bucket.Value, bucket.Weight})
	}
	return ext.Built{}, nil
}
