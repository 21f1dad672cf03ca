package postgres

import (
	"cmp"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// pairMoments has the moments of two variables, and the sum of the products of
// their distances from their means.
type pairMoments struct {
	x, y     moments
	products float64
}

func (p *pairMoments) add(y, x float64) error {
	xBefore, yBefore := p.x.sum, p.y.sum
	dx, divisor := p.x.push(x)
	dy, _ := p.y.push(y)
	weight := 1 / divisor
	p.x.squares += float64(dx * dx * weight)
	p.y.squares += float64(dy * dy * weight)
	p.products += float64(dx * dy * weight)
	if p.x.isSmall() && p.y.isSmall() {
		return nil
	}
	return cmp.Or(p.x.checkOverflow(xBefore, x), p.y.checkOverflow(yBefore, y))
}

func (p *pairMoments) merge(other *pairMoments) error {
	if p.products += other.products; p.x.n > 0 && other.x.n > 0 {
		p.products += p.x.n * other.x.n * (p.x.mean() - other.x.mean()) * (p.y.mean() - other.y.mean()) / (p.x.n + other.x.n)
	}
	if err := p.x.merge(&other.x); err != nil {
		return err
	}
	return p.y.merge(&other.y)
}

func injectRegression(x *ext.Extensions) {
	const sample = "(y, x) FROM (VALUES (3, 1), (7, 3)) v(y, x)"
	inject := func(name, summary, example string, result func(*pairMoments) (value float64, defined bool)) {
		x.InjectFunction(ext.Aggregate2(name, (*pairMoments).add, (*pairMoments).merge, func(_ *ext.Context, p *pairMoments) (ext.Nullable[float64], error) {
			value, defined := result(p)
			return ext.Nullable[float64]{Value: value, Valid: defined && p.x.n > 0}, nil
		}).Doc(summary).Example(name+sample, example))
	}
	inject("regr_avgx", "The mean of x.", "2", func(p *pairMoments) (float64, bool) { return p.x.mean(), true })
	inject("regr_avgy", "The mean of y.", "5", func(p *pairMoments) (float64, bool) { return p.y.mean(), true })
	inject("regr_sxx", "The sum of squared distances of x from its mean.", "2", func(p *pairMoments) (float64, bool) { return p.x.squares, true })
	inject("regr_syy", "The sum of squared distances of y from its mean.", "8", func(p *pairMoments) (float64, bool) { return p.y.squares, true })
	inject("regr_sxy", "The sum of products of distances from the means.", "4", func(p *pairMoments) (float64, bool) { return p.products, true })
	inject("covar_pop", "The covariance of a population.", "2", func(p *pairMoments) (float64, bool) { return p.products / p.x.n, true })
	inject("covar_samp", "The covariance of a sample.", "4", func(p *pairMoments) (float64, bool) { return p.products / (p.x.n - 1), p.x.n > 1 })
	inject("corr", "The correlation coefficient.", "1", func(p *pairMoments) (float64, bool) {
		return p.products / math.Sqrt(p.x.squares*p.y.squares), p.x.squares != 0 && p.y.squares != 0
	})
	inject("regr_slope", "The slope of the least-squares line.", "2", func(p *pairMoments) (float64, bool) {
		return p.products / p.x.squares, p.x.squares != 0
	})
	inject("regr_intercept", "Where the least-squares line crosses the y axis.", "1", func(p *pairMoments) (float64, bool) {
		return (p.y.sum - p.x.sum*p.products/p.x.squares) / p.x.n, p.x.squares != 0
	})
	inject("regr_r2", "The square of the correlation coefficient.", "1", func(p *pairMoments) (float64, bool) {
		if p.y.squares == 0 {
			return 1, p.x.squares != 0
		}
		return p.products * p.products / (p.x.squares * p.y.squares), p.x.squares != 0
	})
	x.InjectFunction(ext.Aggregate2("regr_count",
		func(n *int64, _, _ float64) error { *n++; return nil },
		func(into, from *int64) error { *into += *from; return nil },
		func(_ *ext.Context, n *int64) (int64, error) { return *n, nil }).
		Doc("The number of rows in which neither value is NULL.").Example("regr_count"+sample, "2"))
}
