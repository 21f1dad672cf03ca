package postgres

// These are the steps of PostgreSQL's own aggregates. Ours do not use them, but people name them in CREATE AGGREGATE.

import (
	"cmp"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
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
	steps := []*ext.Function{
		ext.Func2("booland_statefunc", func(a, b bool) (bool, error) { return a && b, nil }),
		ext.Func2("boolor_statefunc", func(a, b bool) (bool, error) { return a || b, nil }),
		ext.Func2("float8_accum", addToSpread).Example("float8_accum('{1,2,0}', 4)", "{2,6,2}"),
		ext.Func2("float8_combine", combineSpreads),
		ext.Func1("float8_avg", func(state []float64) (float64, error) {
			if err := checkSpreads(state); err != nil || state[0] == 0 {
				return 0, cmp.Or(err, ext.ErrNull)
			}
			return state[1] / state[0], nil
		}),
		ext.Func1("int8inc", func(n int64) (int64, error) { return addChecked(n, 1) }),
		ext.Func2("int4_sum", addIfAny),
		ext.Func2("int4_avg_accum", func(state []int64, n int32) ([]int64, error) {
			if len(state) != 2 {
				return nil, errCountAndSum
			}
			return []int64{state[0] + 1, state[1] + int64(n)}, nil
		}),
		ext.Builder("int8_avg", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return b.SQL("$1[2]::numeric / nullif($1[1], 0)", args...)
		}).Signature(types.Numeric, types.Int8.Array()),
	}
	for _, f := range steps {
		x.InjectFunction(f.Doc("A step of one of PostgreSQL's aggregates."))
	}
}

var errCountAndSum = pgerr.New(pgerr.InternalError, "expected an int8 array of 2 elements")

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

// checkSpreads vets states that are a count, a sum, and the sum of the squared distances from the mean.
func checkSpreads(states ...[]float64) error {
	for _, state := range states {
		if len(state) != 3 {
			return pgerr.New(pgerr.InternalError, "expected a float8 array of 3 elements")
		}
	}
	return nil
}

func addToSpread(state []float64, value float64) ([]float64, error) {
	if err := checkSpreads(state); err != nil {
		return nil, err
	}
	count, sum, squares := state[0]+1, state[1]+value, state[2]
	if distance := value*count - sum; state[0] > 0 {
		squares += distance * distance / (count * state[0])
	} else if math.IsNaN(distance) {
		squares = distance
	}
	return []float64{count, sum, squares}, nil
}

func combineSpreads(a, b []float64) ([]float64, error) {
	switch err := checkSpreads(a, b); {
	case err != nil:
		return nil, err
	case a[0] == 0:
		return b, nil
	case b[0] == 0:
		return a, nil
	}
	count, distance := a[0]+b[0], a[1]/a[0]-b[1]/b[0]
	return []float64{count, a[1] + b[1], a[2] + b[2] + a[0]*b[0]*distance*distance/count}, nil
}
