package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const longestAggregate = 1<<30 - 1

var errAggregateTooLong = pgerr.New(pgerr.ProgramLimitExceeded, "the result would be longer than 1 GB")

func injectAggregates(x *ext.Extensions) {
	const flags, numbers = "(b) FROM (VALUES (true), (false)) v(b)", "(n) FROM (VALUES (6), (3)) v(n)"
	all := foldAggregate("bool_and", func(a, b bool) bool { return a && b }).Doc("Whether all values are true.")
	x.InjectFunction(
		all.Named("every").Example("every"+flags, "f"), all.Example("bool_and"+flags, "f"),
		foldAggregate("bool_or", func(a, b bool) bool { return a || b }).
			Doc("Whether any value is true.").Example("bool_or"+flags, "t"))
	for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8} {
		x.InjectFunction(
			foldAggregate("bit_and", func(a, b int64) int64 { return a & b }).Signature(t, t).
				Doc("The bitwise AND of all values.").Example("bit_and"+numbers, "2"),
			foldAggregate("bit_or", func(a, b int64) int64 { return a | b }).Signature(t, t).
				Doc("The bitwise OR of all values.").Example("bit_or"+numbers, "7"),
			foldAggregate("bit_xor", func(a, b int64) int64 { return a ^ b }).Signature(t, t).
				Doc("The bitwise exclusive OR of all values.").Example("bit_xor"+numbers, "5"))
	}
	const joined = "Joins values, each after the first behind its delimiter."
	join := func() *ext.Function {
		return ext.Aggregate2("string_agg", (*joinedText).add, nil, finishJoinedText).Doc(joined)
	}
	x.InjectFunction(
		join().Example("string_agg(s, ', ') FROM (VALUES ('a'), ('b')) v(s)", "a, b"),
		join().Signature(types.Bytea, types.Bytea, types.Bytea),
		ext.Aggregate1("any_value", keepFirstValue, mergeFirstValues,
			func(_ *ext.Context, v *types.Value) (types.Value, error) { return *v, nil }).
			Signature(types.AnyElement, types.AnyElement).
			Doc("One of the values that are not NULL.").Example("any_value(n) FROM (VALUES (NULL), (2)) v(n)", "2"),
		intervalAggregate("sum", func(s *intervalSum) (types.IntervalValue, error) { return s.total, nil }).Doc("The sum."),
		intervalAggregate("avg", func(s *intervalSum) (types.IntervalValue, error) {
			return s.total.Div(float64(s.count))
		}).Doc("The mean."))
	injectOrderedSetAggregates(x)
}

// foldAggregate combines values by an operation for which their order does not matter.
func foldAggregate[T bool | int64](name string, combine func(a, b T) T) *ext.Function {
	add := func(state *ext.Nullable[T], value T) error {
		if state.Valid {
			value = combine(state.Value, value)
		}
		*state = ext.Nullable[T]{Value: value, Valid: true}
		return nil
	}
	merge := func(into, from *ext.Nullable[T]) error {
		if !from.Valid {
			return nil
		}
		return add(into, from.Value)
	}
	return ext.Aggregate1(name, add, merge, func(_ *ext.Context, state *ext.Nullable[T]) (ext.Nullable[T], error) {
		return *state, nil
	})
}

func keepFirstValue(first *types.Value, value vector.Ref) error {
	if *first == nil {
		*first = value.Value()
	}
	return nil
}

func mergeFirstValues(into, from *types.Value) error {
	if *into == nil {
		*into = *from
	}
	return nil
}

type joinedText struct {
	text    []byte
	started bool
}

func (j *joinedText) add(value string, delimiter ext.Nullable[string]) error {
	if j.started && delimiter.Valid {
		j.text = append(j.text, delimiter.Value...)
	}
	if len(j.text)+len(value) > longestAggregate {
		return errAggregateTooLong
	}
	j.text, j.started = append(j.text, value...), true
	return nil
}

func finishJoinedText(_ *ext.Context, j *joinedText) (ext.Nullable[string], error) {
	return ext.Nullable[string]{Value: string(j.text), Valid: j.started}, nil
}

type intervalSum struct {
	total types.IntervalValue
	count int64
}

func (s *intervalSum) merge(other *intervalSum) (err error) {
	s.count += other.count
	s.total, err = s.total.Add(other.total)
	return err
}

func intervalAggregate(name string, result func(*intervalSum) (types.IntervalValue, error)) *ext.Function {
	add := func(s *intervalSum, v types.IntervalValue) error { return s.merge(&intervalSum{v, 1}) }
	return ext.Aggregate1(name, add, (*intervalSum).merge, func(_ *ext.Context, s *intervalSum) (types.IntervalValue, error) {
		if s.count == 0 {
			return s.total, ext.ErrNull
		}
		return result(s)
	})
}
