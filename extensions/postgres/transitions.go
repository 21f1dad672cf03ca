package postgres

// These are the steps of PostgreSQL's own aggregates. Ours do not use them, but people name them in CREATE AGGREGATE.

import (
	"cmp"
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectTransitions(x *ext.Extensions) {
	for prefix, t := range map[string]*types.Type{
		"int2": types.Int2, "int4": types.Int4, "int8": types.Int8, "float4": types.Float4, "float8": types.Float8,
		"numeric_": types.Numeric, "text_": types.Text, "oid": types.OID, "date_": types.Date, "time_": types.Time,
		"timestamp_": types.Timestamp, "timestamptz_": types.TimestampTZ, "interval_": types.Interval,
	} {
		x.InjectFunction(
			extreme(prefix+"larger", 1).Signature(t, t, t).Doc("The greater of two values."),
			extreme(prefix+"smaller", -1).Signature(t, t, t).Doc("The lesser of two values."))
	}
	spread, total := types.Float8.Array(), types.Int8.Array()
	steps := []*ext.Function{
		ext.Func2("booland_statefunc", func(a, b bool) (bool, error) { return a && b, nil }),
		ext.Func2("boolor_statefunc", func(a, b bool) (bool, error) { return a || b, nil }),
		ext.Func1("int8inc", func(n int64) (int64, error) { return addChecked(n, 1) }),
		ext.Func2("int4_sum", addIfAny),
		ext.Func2("int4_avg_accum", addToTotal).Signature(total, total, types.Int4),
		ext.Func1("int8_avg", meanOfTotal).Signature(types.Numeric, total),
		ext.Func2("float8_accum", addToSpread).Signature(spread, spread, types.Float8).
			Example("float8_accum('{1,2,0}', 4)", "{2,6,2}"),
		ext.Func2("float8_combine", combineSpreads).Signature(spread, spread, spread),
		ext.Func1("float8_avg", meanOfSpread).Signature(types.Float8, spread),
	}
	for _, f := range steps {
		x.InjectFunction(f.Doc("A step of one of PostgreSQL's aggregates."))
	}
}

func extreme(name string, sign int) *ext.Function {
	return ext.Func2(name, func(a, b vector.Ref) (vector.Ref, error) {
		if vector.Compare(a, b)*sign > 0 {
			return a, nil
		}
		return b, nil
	})
}

func addChecked(sum int64, n int32) (int64, error) {
	if next := sum + int64(n); next > sum == (n > 0) {
		return next, nil
	}
	return 0, pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range")
}

func addIfAny(sum ext.Nullable[int64], n ext.Nullable[int32]) (int64, error) {
	switch {
	case n.Valid && sum.Valid:
		return addChecked(sum.Value, n.Value)
	case n.Valid:
		return int64(n.Value), nil
	case sum.Valid:
		return sum.Value, nil
	}
	return 0, ext.ErrNull
}

// stateOf returns the numbers of a state, which must have so many.
func stateOf[T any](a *types.ArrayValue, size int) (state []T, _ error) {
	for _, elem := range a.Elems {
		if n, ok := elem.(T); ok {
			state = append(state, n)
		}
	}
	if len(a.Dims) != 1 || len(a.Elems) != size || len(state) != size {
		return nil, pgerr.New(pgerr.InternalError, "the state must be an array of %d numbers", size)
	}
	return state, nil
}

// A total is a count and a sum.

func addToTotal(a *types.ArrayValue, n int32) (*types.ArrayValue, error) {
	total, err := stateOf[int64](a, 2)
	if err != nil {
		return nil, err
	}
	return &types.ArrayValue{Dims: a.Dims, Elems: []types.Value{total[0] + 1, total[1] + int64(n)}}, nil
}

func meanOfTotal(a *types.ArrayValue) (none types.NumericValue, _ error) {
	total, err := stateOf[int64](a, 2)
	if err != nil || total[0] == 0 {
		return none, cmp.Or(err, ext.ErrNull)
	}
	return numeric.FromInt64(total[1]).Div(numeric.FromInt64(total[0]))
}

// A spread is a count, a sum, and the sum of the squared distances from the mean.

func addToSpread(a *types.ArrayValue, value float64) (*types.ArrayValue, error) {
	spread, err := stateOf[float64](a, 3)
	if err != nil {
		return nil, err
	}
	count, sum, squares := spread[0]+1, spread[1]+value, spread[2]
	if distance := value*count - sum; spread[0] > 0 {
		squares += distance * distance / (count * spread[0])
		if isInfinite(sum, squares) && !isInfinite(spread[1], value) {
			return nil, number.ErrFloatOverflow
		} else if isInfinite(sum, squares) {
			squares = math.NaN()
		}
	} else if math.IsNaN(value) || isInfinite(value) {
		squares = math.NaN()
	}
	return types.NewArray(count, sum, squares), nil
}

func combineSpreads(first, second *types.ArrayValue) (*types.ArrayValue, error) {
	a, err := stateOf[float64](first, 3)
	b, otherErr := stateOf[float64](second, 3)
	switch {
	case err != nil || otherErr != nil:
		return nil, cmp.Or(err, otherErr)
	case a[0] == 0:
		return types.NewArray(second.Elems...), nil
	case b[0] == 0:
		return types.NewArray(first.Elems...), nil
	}
	count, distance := a[0]+b[0], a[1]/a[0]-b[1]/b[0]
	sum, squares := a[1]+b[1], a[2]+b[2]+a[0]*b[0]*distance*distance/count
	if isInfinite(sum) && !isInfinite(a[1], b[1]) || isInfinite(squares) && !isInfinite(a[2], b[2]) {
		return nil, number.ErrFloatOverflow
	}
	return types.NewArray(count, sum, squares), nil
}

func isInfinite(anyOf ...float64) bool {
	return slices.ContainsFunc(anyOf, func(f float64) bool { return math.IsInf(f, 0) })
}

func meanOfSpread(a *types.ArrayValue) (float64, error) {
	spread, err := stateOf[float64](a, 3)
	if err != nil || spread[0] == 0 {
		return 0, cmp.Or(err, ext.ErrNull)
	}
	return spread[1] / spread[0], nil
}
