package aggregates

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectStatistics(x *ext.Extensions) {
	const spread = "(n) FROM (VALUES (1), (3), (5)) v(n)"
	for _, f := range []struct{ name, doc, call, result string }{
		{"variance", "The variance of a sample.", spread, "4"},
		{"var_samp", "The variance of a sample.", spread, "4"},
		{"var_pop", "The variance of a population.", "(n)" + Numbers, "5.5"},
		{"stddev", "The standard deviation of a sample.", spread, "2"},
		{"stddev_samp", "The standard deviation of a sample.", spread, "2"},
		{"stddev_pop", "The standard deviation of a population.", "(n) FROM (VALUES (1), (3)) v(n)", "1"},
	} {
		x.InjectFunction(packkit.Postgres(f.name, f.name, types.Float8, types.Float8).
			Doc(f.doc).Example(f.name+f.call, f.result))
	}
	x.InjectFunction(
		OfPairs("corr", "The correlation coefficient.", "1"),
		OfPairs("covar_pop", "The covariance of a population.", "2"),
		OfPairs("covar_samp", "The covariance of a sample.", "4"),
		OfPairs("regr_slope", "The slope of the least-squares line.", "2"),
		OfPairs("regr_intercept", "Where the least-squares line crosses the y axis.", "1"),
		OfPairs("regr_count", "The number of pairs without a NULL.", "2").Signature(types.Int8, types.Float8, types.Float8))
}

// OfPairs gives a pack one of PostgreSQL's statistics of y and x.
func OfPairs(name, summary, result string) *ext.Function {
	return packkit.Postgres(name, name, types.Float8, types.Float8, types.Float8).
		Doc(summary).Example(name+"(y, x) FROM (VALUES (3, 1), (7, 3)) v(y, x)", result)
}

// Moments has the sums of the second to fourth powers of values' distances from their mean.
type Moments struct{ N, mean, M2, M3, M4 float64 }

func (a *Moments) merge(b *Moments) error {
	if a.N == 0 {
		*a = *b
	} else if b.N > 0 {
		n, delta := a.N+b.N, b.mean-a.mean
		d := delta / n
		weight := delta * d * a.N * b.N
		a.M4 += b.M4 + weight*d*d*(a.N*a.N-a.N*b.N+b.N*b.N) + 6*d*d*(a.N*a.N*b.M2+b.N*b.N*a.M2) + 4*d*(a.N*b.M3-b.N*a.M3)
		a.M3 += b.M3 + weight*d*(a.N-b.N) + 3*d*(a.N*b.M2-b.N*a.M2)
		a.M2 += b.M2 + weight
		a.N, a.mean = n, a.mean+d*b.N
	}
	return nil
}

// Skewness is that of a population.
func (a *Moments) Skewness() float64 { return math.Sqrt(a.N) * a.M3 / math.Sqrt(a.M2*a.M2*a.M2) }

// OfMoments makes an aggregate that is NULL where its result is not defined.
func OfMoments(name string, result func(*Moments) (value float64, defined bool)) *ext.Function {
	return ext.Aggregate1(name, func(m *Moments, x float64) error { return m.merge(&Moments{N: 1, mean: x}) }, (*Moments).merge,
		func(_ *ext.Context, m *Moments) (ext.Nullable[float64], error) {
			value, defined := result(m)
			return ext.Nullable[float64]{Value: value, Valid: defined}, nil
		})
}
