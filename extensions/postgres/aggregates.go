package postgres

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// spread is a variance, or its root, of a population or of a sample.
type spread struct {
	name, summary, example string
	root                   bool
	// lost is the degrees of freedom that the mean takes: 1 for a sample.
	lost int64
}

func injectAggregates(x *ext.Extensions) {
	for _, s := range []spread{
		{"var_pop", "The variance of a population.", "4", false, 0},
		{"var_samp", "The variance of a sample.", "8", false, 1},
		{"variance", "The variance of a sample.", "8", false, 1},
		{"stddev_pop", "The standard deviation of a population.", "2", true, 0},
		{"stddev_samp", "The standard deviation of a sample.", "2.8284271247461903", true, 1},
		{"stddev", "The standard deviation of a sample.", "2.8284271247461903", true, 1},
	} {
		ofFloats := func() *ext.Function {
			return ext.Aggregate1(s.name, (*moments).add, (*moments).merge, s.ofFloats).Doc(s.summary)
		}
		x.InjectFunction(
			ofFloats().Example(s.name+"(x::float8) FROM (VALUES (1), (5)) v(x)", s.example),
			ofFloats().Signature(types.Float8, types.Float4),
			ext.Aggregate1(s.name, (*exactMoments).add, (*exactMoments).merge, s.ofNumerics).Doc(s.summary))
		for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8} {
			add := func(m *exactMoments, n int64) error { return m.add(numeric.FromInt64(n)) }
			x.InjectFunction(ext.Aggregate1(s.name, add, (*exactMoments).merge, s.ofNumerics).Signature(types.Numeric, t).Doc(s.summary))
		}
	}
	injectRegression(x)
}

// moments has a count, a sum, and the sum of squared distances from the mean,
// which it updates as Youngs and Cramer do, for little rounding error.
type moments struct{ n, sum, squares float64 }

// push counts a value, and returns its distance from the new mean, times the
// count. A product of two such distances is to be divided by the divisor.
func (m *moments) push(x float64) (distance, divisor float64) {
	m.n++
	m.sum += x
	return float64(x*m.n) - m.sum, m.n * max(m.n-1, 1)
}

func (m *moments) add(x float64) error {
	before := m.sum
	distance, divisor := m.push(x)
	m.squares += distance * distance / divisor
	if m.isSmall() {
		return nil
	}
	return m.checkOverflow(before, x)
}

// isSmall is a quick way to tell that nothing has overflowed.
func (m *moments) isSmall() bool { return math.Abs(m.sum)+m.squares < math.MaxFloat64 }

// checkOverflow follows the addition of two sums. If neither was infinite, the
// results must not be.
func (m *moments) checkOverflow(a, b float64) error {
	if !math.IsInf(m.sum, 0) && !math.IsInf(m.squares, 0) {
		return nil
	}
	if m.squares = math.NaN(); math.IsInf(a, 0) || math.IsInf(b, 0) {
		return nil
	}
	return number.ErrFloatOverflow
}

func (m *moments) mean() float64 { return m.sum / m.n }

func (m *moments) merge(other *moments) error {
	if m.n == 0 || other.n == 0 {
		*m = moments{m.n + other.n, m.sum + other.sum, m.squares + other.squares}
		return nil
	}
	before, n, gap := m.sum, m.n+other.n, m.mean()-other.mean()
	*m = moments{n, m.sum + other.sum, m.squares + other.squares + m.n*other.n*gap*gap/n}
	return m.checkOverflow(before, other.sum)
}

func (s spread) ofFloats(_ *ext.Context, m *moments) (float64, error) {
	freedom := m.n - float64(s.lost)
	switch {
	case freedom <= 0:
		return 0, ext.ErrNull
	case s.root:
		return math.Sqrt(m.squares / freedom), nil
	}
	return m.squares / freedom, nil
}

// exactMoments has a count, a sum and a sum of squares.
type exactMoments struct {
	n            int64
	sum, squares numeric.Numeric
}

func (m *exactMoments) add(x numeric.Numeric) error {
	square, err := x.Mul(x)
	if err != nil {
		return err
	}
	return m.merge(&exactMoments{1, x, square})
}

func (m *exactMoments) merge(other *exactMoments) (err error) {
	m.n += other.n
	if m.sum, err = m.sum.Add(other.sum); err == nil {
		m.squares, err = m.squares.Add(other.squares)
	}
	return err
}

func (s spread) ofNumerics(_ *ext.Context, m *exactMoments) (result numeric.Numeric, err error) {
	switch {
	case m.n <= s.lost:
		return result, ext.ErrNull
	case !m.sum.IsFinite():
		return numeric.NaN(), nil
	}
	if result, err = numeric.Variance(m.n, m.n-s.lost, m.sum, m.squares); s.root {
		result = result.SqrtAt(result.Scale())
	}
	return result, err
}
