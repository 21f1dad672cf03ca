package postgres

import (
	"cmp"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// pairMoments has the moments of two variables, and the sum of the products of
// their distances from their means.
type pairMoments struct {
	x, y     moments
	products float64
}

func addPairs(states []pairMoments, groups []int32, args []*vector.Vector, skip []bool) error {
	ys, xs := args[0].Floats()[:len(groups)], args[1].Floats()[:len(groups)]
	if len(states) == 1 { // then the state can stay in registers, and be checked once
		if p := states[0].with(ys, xs, skip); p.isSmall() {
			states[0] = p
			return nil
		}
	}
	for row, group := range groups {
		if skip != nil && skip[row] {
			continue
		}
		p := &states[group]
		xBefore, yBefore := p.x.sum, p.y.sum
		x, dx, divisor := p.x.pushed(xs[row])
		y, dy, _ := p.y.pushed(ys[row])
		xx, yy, xy := weighted(dx, dy, divisor)
		x.squares += xx
		y.squares += yy
		p.x, p.y, p.products = x, y, p.products+xy
		if x.isSmall() && y.isSmall() {
			continue
		}
		if err := cmp.Or(p.x.checkOverflow(xBefore, xs[row]), p.y.checkOverflow(yBefore, ys[row])); err != nil {
			return err
		}
	}
	return nil
}

// weighted returns what two distances from [moments.pushed] add to the sums of squares and of products.
func weighted(dx, dy, divisor float64) (xx, yy, xy float64) {
	weight := 1 / divisor
	return float64(dx * dx * weight), float64(dy * dy * weight), float64(dx * dy * weight)
}

// with returns the moments with more pairs. It does not check for overflow.
func (p *pairMoments) with(ys, xs []float64, skip []bool) pairMoments {
	x, y, products := p.x, p.y, p.products
	for row := range xs {
		if skip != nil && skip[row] {
			continue
		}
		var dx, dy, divisor float64
		x, dx, divisor = x.pushed(xs[row])
		y, dy, _ = y.pushed(ys[row])
		xx, yy, xy := weighted(dx, dy, divisor)
		x.squares += xx
		y.squares += yy
		products += xy
	}
	return pairMoments{x, y, products}
}

func (p *pairMoments) isSmall() bool { return p.x.isSmall() && p.y.isSmall() }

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
		ifAnyRows := func(p *pairMoments) (float64, bool) {
			value, defined := result(p)
			return value, defined && p.x.n > 0
		}
		x.InjectFunction(floatStatistic(name, addPairs, (*pairMoments).merge, ifAnyRows, types.Float8, types.Float8).
			Doc(summary).Example(name+sample, example))
	}
	inject("regr_avgx", "The mean of x.", "2", func(p *pairMoments) (float64, bool) { return p.x.mean(), true })
	inject("regr_avgy", "The mean of y.", "5", func(p *pairMoments) (float64, bool) { return p.y.mean(), true })
	inject("regr_sxx", "The sum of squared distances of x from its mean.", "2", func(p *pairMoments) (float64, bool) {
		return p.x.squares, true
	})
	inject("regr_syy", "The sum of squared distances of y from its mean.", "8", func(p *pairMoments) (float64, bool) {
		return p.y.squares, true
	})
	inject("regr_sxy", "The sum of products of distances from the means.", "4", func(p *pairMoments) (float64, bool) {
		return p.products, true
	})
	inject("covar_pop", "The covariance of a population.", "2", func(p *pairMoments) (float64, bool) {
		return p.products / p.x.n, true
	})
	inject("covar_samp", "The covariance of a sample.", "4", func(p *pairMoments) (float64, bool) {
		return p.products / (p.x.n - 1), p.x.n > 1
	})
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
