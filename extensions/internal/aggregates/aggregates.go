// Package aggregates has the aggregates and window functions that the presto
// and spark packs share, and the states from which each builds its own.
package aggregates

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Samples to end examples with.
const (
	Numbers = " FROM (VALUES (1), (2), (2), (7)) v(n)"
	Pairs   = " FROM (VALUES ('a', 1), ('b', 3), ('a', 2)) v(k, n)"
)

// Inject adds the aggregates that both engines define alike.
func Inject(x *ext.Extensions) {
	x.InjectFunction(
		ext.Aggregate1("count_if", func(n *int64, holds bool) error {
			if holds {
				*n++
			}
			return nil
		}, func(into, from *int64) error { *into += *from; return nil }, func(_ *ext.Context, n *int64) (int64, error) {
			return *n, nil
		}).
			Doc("The number of true values.").Example("count_if(n > 1)"+Numbers, "3"),
		ext.Builder("sum", Sum).Signature(types.Any, types.Any).
			Doc("The sum, which for integers must fit a bigint.").Example("sum(n::bigint) / 5"+Numbers, "2"),
		packkit.Postgres("listagg", "string_agg", types.Text, types.Text, types.Text).Defaults("").
			Doc("The texts, joined by a separator.").Example("listagg(k, '-') WITHIN GROUP (ORDER BY n)"+Pairs, "a-a-b"))
	for i, name := range []string{"min", "max"} {
		x.InjectFunction(ext.Builder(name, extreme(kernel.MinOrMax(name, 2*i-1))).Signature(types.Any, types.Any).
			Doc("The "+name+"imum, of structs, booleans and binary strings too.").
			Example(name+"(b) FROM (VALUES (true)) v(b)", "t"))
	}
	injectStatistics(x)
}

// extreme takes the types that PostgreSQL's min and max lack, and leaves the rest to those.
func extreme(own *expr.Function) func(expr.Binder, []expr.Expr) (expr.Expr, error) {
	return func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		if t := args[0].Type(); t == types.Bool || t == types.Bytea || t == types.UUID || t.Kind == types.KindRecord {
			return &expr.Call{T: t, Fn: own, Args: args}, kernel.CheckComparable(t)
		}
		return b.Call(own.Name, args...)
	}
}

// OrNull makes a finish that gives NULL for a state that has seen nothing.
func OrNull[S any](
	size func(*S) int, build func(*S, *ext.Context) (ext.Built, error),
) func(*ext.Context, *S) (ext.Built, error) {
	return func(c *ext.Context, state *S) (ext.Built, error) {
		if size(state) == 0 {
			return ext.Built{}, ext.ErrNull
		}
		return build(state, c)
	}
}

// Keyed is a value, and the key by which it is chosen.
type Keyed struct{ Value, Key vector.Ref }

// InjectExtremes adds max_by and min_by. Among equal keys, the first row wins unless laterWins.
func InjectExtremes(x *ext.Extensions, laterWins bool) {
	beats := func(sign int) func(key, best vector.Ref) bool {
		return func(key, best vector.Ref) bool {
			order := vector.Compare(key, best) * sign
			return order > 0 || order == 0 && laterWins
		}
	}
	x.InjectFunction(
		extremeBy("max_by", beats(1)).Doc("The value beside the greatest key.").Example("max_by(k, n)"+Pairs, "b"),
		extremeBy("min_by", beats(-1)).Doc("The value beside the least key.").Example("min_by(k, n)"+Pairs, "a"))
}

func extremeBy(name string, beats func(key, best vector.Ref) bool) *ext.Function {
	merge := func(best, other *Keyed) error {
		if !other.Key.IsNull() && (best.Key.IsNull() || beats(other.Key, best.Key)) {
			*best = *other
		}
		return nil
	}
	return ext.Aggregate2(name, func(best *Keyed, value ext.Nullable[vector.Ref], key vector.Ref) error {
		return merge(best, &Keyed{value.Value, key})
	}, merge, func(_ *ext.Context, best *Keyed) (vector.Ref, error) { return best.Value, nil }).
		Signature(types.AnyCompatible, types.AnyCompatible, types.Any)
}

// MergeCounts adds one state of counts to another.
func MergeCounts(into, from *collections.Counts) error {
	for i, value := range from.Values {
		into.Count(value, from.Counts[i])
	}
	return nil
}

// Mean builds the mean of numbers as a double, or of decimals with some more digits than they have.
func Mean(moreDigits int) func(expr.Binder, []expr.Expr) (expr.Expr, error) {
	type state struct {
		sum types.NumericValue
		n   int64
	}
	merge := func(into, from *state) (err error) {
		into.n += from.n
		into.sum, err = into.sum.Add(from.sum)
		return err
	}
	ofDecimals := ext.Aggregate1("avg", func(s *state, n types.NumericValue) error { return merge(s, &state{n, 1}) }, merge,
		func(_ *ext.Context, s *state) (types.NumericValue, error) {
			if s.n == 0 {
				return s.sum, ext.ErrNull
			}
			mean, err := s.sum.Div(numeric.FromInt64(s.n))
			if err != nil {
				return mean, err
			}
			return mean.Round(s.sum.Scale() + moreDigits)
		})
	return func(b expr.Binder, args []expr.Expr) (_ expr.Expr, err error) {
		switch t := args[0].Type(); {
		case t == types.Numeric:
			return ofDecimals.Call(t, args...), nil
		case t.Category == types.CategoryNumeric || t.Category == types.CategoryString || t == types.Unknown:
			if args[0], err = b.Cast(args[0], types.Float8); err != nil {
				return nil, err
			}
		}
		return b.Call("avg", args...)
	}
}

// Sum builds a sum that stays a bigint where PostgreSQL's becomes a numeric.
func Sum(b expr.Binder, args []expr.Expr) (_ expr.Expr, err error) {
	switch t := args[0].Type(); {
	case t == types.Int8:
		return kernel.BigintSum.Call(t, args...), nil
	case t.Category == types.CategoryString || t == types.Unknown:
		if args[0], err = b.Cast(args[0], types.Float8); err != nil {
			return nil, err
		}
	}
	return b.Call("sum", args...)
}
