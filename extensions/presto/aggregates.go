package presto

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/aggregates"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectAggregates(x *ext.Extensions) {
	const numbers, pairs = aggregates.Numbers, aggregates.Pairs
	aggregates.Inject(x)
	aggregates.InjectExtremes(x, false)
	aggregates.InjectWindows(x, false)
	injectMapAggregates(x)
	injectApproximations(x)
	x.InjectFunction(
		aggregates.First("first_value"),
		aggregates.Last("last_value"),
		ext.Builder("ntile", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			buckets, err := b.Cast(args[0], types.Int4)
			if err != nil {
				return nil, err
			}
			return b.Call("ntile", buckets)
		}).Signature(types.Int4, types.Int8).
			Doc("The row's bucket, of that many.").Example("ntile(2)"+aggregates.Gaps, "1\n1\n2"),
		anyValue("any_value"),
		anyValue("arbitrary"),
		ext.Builder("avg", aggregates.Mean(0)).Signature(types.Any, types.Any).
			Doc("The mean: a double, or a decimal of the values' scale.").Example("avg(n)"+numbers, "3"),
		ext.Aggregate1("array_agg", func(list *[]vector.Ref, value ext.Nullable[vector.Ref]) error {
			*list = append(*list, value.Value)
			return nil
		}, nil, func(c *ext.Context, list *[]vector.Ref) (ext.Built, error) {
			if len(*list) == 0 {
				return ext.Built{}, ext.ErrNull
			}
			return collections.Build(c, *list)
		}).Signature(collections.List, collections.Element).Returns(collections.ListOfFirst).
			Doc("The values as a list.").Example("array_agg(ARRAY[n] ORDER BY n)"+pairs, "[[1], [2], [3]]"),
		packkit.Postgres("bitwise_and_agg", "bit_and", types.Int8, types.Int8).
			Doc("The bits that all values have.").Example("bitwise_and_agg(n)"+numbers, "0"),
		packkit.Postgres("bitwise_or_agg", "bit_or", types.Int8, types.Int8).
			Doc("The bits that some value has.").Example("bitwise_or_agg(n)"+numbers, "7"),
		ext.Aggregate1("geometric_mean", func(s *runningSum[float64], f float64) error {
			return s.merge(&runningSum[float64]{math.Log(f), 1})
		},
			(*runningSum[float64]).merge, func(_ *ext.Context, s *runningSum[float64]) (ext.Nullable[float64], error) {
				return ext.Nullable[float64]{Value: math.Exp(s.sum / float64(s.n)), Valid: s.n > 0}, nil
			}).Doc("The geometric mean.").Example("round(geometric_mean(n)) FROM (VALUES (2), (8)) v(n)", "4"),
		ext.Aggregate1("checksum", addToChecksum, (*runningSum[uint64]).merge,
			func(_ *ext.Context, s *runningSum[uint64]) (ext.Nullable[types.ByteaValue], error) {
				return ext.Nullable[types.ByteaValue]{
					Value: types.ByteaValue(binary.LittleEndian.AppendUint64(nil, s.sum)), Valid: s.n > 0,
				}, nil
			}).Signature(types.Bytea, types.Any).
			Doc("A hash of the values that does not depend on their order.").Example("checksum(n) = checksum(-n)"+numbers, "f"),
		aggregates.OfMoments("skewness", func(m *aggregates.Moments) (float64, bool) { return m.Skewness(), m.N > 2 }).
			Doc("The skewness.").Example("skewness(n)"+pairs, "0"),
		aggregates.OfMoments("kurtosis", func(m *aggregates.Moments) (float64, bool) {
			return (m.N - 1) / ((m.N - 2) * (m.N - 3)) * (m.N*(m.N+1)*m.M4/(m.M2*m.M2) - 3*(m.N-1)), m.N > 3
		}).Doc("The excess kurtosis of a sample.").Example("round(kurtosis(n))"+numbers, "3"),
		firstFew("max", collections.Descending).Doc("The n greatest values.").Example("max(n, 2)"+numbers, "{7,2}"),
		firstFew("min", vector.Compare).Doc("The n least values.").Example("min(n, 2)"+numbers, "{1,2}"),
		firstFewBy("max_by", collections.Descending).
			Doc("The values beside the n greatest keys.").Example("max_by(k, n, 2)"+pairs, "{b,a}"),
		firstFewBy("min_by", vector.Compare).
			Doc("The values beside the n least keys.").Example("min_by(k, n, 2)"+pairs, "{a,a}"),
		ext.Builder("reduce_agg", reduceAggregate).
			Signature(types.Any, types.AnyCompatible, types.Any, types.Lambda, types.Lambda).
			Doc("Folds the values into a state.").Example("reduce_agg(n, 1, (s, x) -> s * x, (s, t) -> s * t)"+numbers, "28"))
}

type runningSum[T float64 | uint64] struct {
	sum T
	n   int64
}

func (s *runningSum[T]) merge(other *runningSum[T]) error {
	s.sum, s.n = s.sum+other.sum, s.n+other.n
	return nil
}

func addToChecksum(s *runningSum[uint64], value ext.Nullable[vector.Ref]) error {
	const prime = 0x9E3779B185EBCA87
	var word [8]byte
	hash, data := uint64(1), word[:0]
	if r := value.Value; value.Valid {
		switch t := r.Type(); {
		case t.Kind == types.KindInt:
			data = binary.LittleEndian.AppendUint64(data, uint64(r.Int()))
		case t.Kind == types.KindFloat:
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(r.Float()+0))
		case t.Kind == types.KindBool:
			data = append(r.AppendKey(data), 0, 0, 0, 0, 0, 0, 0)
		case t.Kind == types.KindBytes && t.Key == nil:
			data = []byte(r.Bytes())
		default:
			data = r.AppendKey(data)
		}
		hash = xxhash.Sum64(data)
	}
	return s.merge(&runningSum[uint64]{hash * prime, 1})
}

func anyValue(name string) *ext.Function {
	keep := func(kept *vector.Ref, value vector.Ref) error {
		if kept.IsNull() {
			*kept = value
		}
		return nil
	}
	return ext.Aggregate1(name, keep, func(into, from *vector.Ref) error { return keep(into, *from) },
		func(_ *ext.Context, kept *vector.Ref) (vector.Ref, error) {
			return *kept, nil
		}).Signature(types.AnyCompatible, types.AnyCompatible).
		Doc("One of the values that are not NULL.").Example(name+"(n) FROM (VALUES (NULL), (4)) v(n)", "4")
}

// ranking holds the values with the first n keys, in order.
type ranking struct {
	n    int
	rows []aggregates.Keyed
}

func (r *ranking) add(row aggregates.Keyed, n int64, compare func(a, b vector.Ref) int) error {
	if n < 1 || n > mostElements {
		return packkit.Invalid("the number of values to keep must be between 1 and %d", mostElements)
	}
	r.n = cmp.Or(r.n, int(n))
	if place := sort.Search(len(r.rows), func(i int) bool { return compare(row.Key, r.rows[i].Key) < 0 }); place < r.n {
		r.rows = slices.Insert(r.rows[:min(len(r.rows), r.n-1)], place, row)
	}
	return nil
}

func firstFewBy(name string, compare func(a, b vector.Ref) int) *ext.Function {
	return ext.Aggregate3(name, func(r *ranking, value ext.Nullable[vector.Ref], key vector.Ref, n int64) error {
		return r.add(aggregates.Keyed{Value: value.Value, Key: key}, n, compare)
	}, func(into, from *ranking) (err error) {
		for i := 0; i < len(from.rows) && err == nil; i++ {
			err = into.add(from.rows[i], int64(from.n), compare)
		}
		return err
	}, aggregates.OrNull(func(r *ranking) int { return r.n }, func(r *ranking, c *ext.Context) (ext.Built, error) {
		list := c.BuildArray()
		for _, row := range r.rows {
			list.Add(row.Value)
		}
		return ext.Built{}, nil
	})).Signature(collections.List, collections.Element, types.Any, types.Int8).Returns(collections.ListOfFirst)
}

func firstFew(name string, compare func(a, b vector.Ref) int) *ext.Function {
	by := firstFewBy(name, compare)
	return ext.Builder(name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		return by.Call(types.ListOf(args[0].Type()), args[0], args[0], args[1]), nil
	}).Signature(collections.List, collections.Element, types.Int8)
}

// reduceAggregate folds all rows into one state, so it checks the lambda that combines two but never runs it.
func reduceAggregate(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	step, err := collections.BindStep(b, args[1], args[0], args[0].Type(), args[2].(*expr.Lambda))
	if err == nil {
		_, err = args[3].(*expr.Lambda).Apply(step.Params[0], step.Params[0])
	}
	if err != nil {
		return nil, err
	}
	if expr.Any(step.Body, func(e expr.Expr) bool {
		c, isColumn := e.(*expr.Column)
		return isColumn && c.ID < step.Params[0].ID
	}) || expr.HasSubquery(step.Body) {
		return nil, pgerr.Unsupported("a column, a parameter or a subquery in a lambda of reduce_agg")
	}
	type state struct {
		in    *expr.Interpreter
		value types.Value
	}
	return ext.Aggregate3("reduce_agg", func(s *state, c *ext.Context, value, start types.Value) (err error) {
		if s.in == nil {
			s.value = start
			s.in, _ = ext.Prepare(c, "", func(string) (*expr.Interpreter, error) {
				return &expr.Interpreter{Env: c.Env, Row: map[expr.ColumnID]types.Value{}}, nil
			})
		}
		s.in.Row[step.Params[0].ID], s.in.Row[step.Params[1].ID] = s.value, value
		s.value, err = s.in.Eval(step.Body)
		return err
	}, nil, func(_ *ext.Context, s *state) (types.Value, error) {
		return s.value, nil
	}).Call(step.Start.Type(), args[0], step.Start), nil
}
