package presto

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/aggregates"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectMapAggregates(x *ext.Extensions) {
	const pairs = aggregates.Pairs
	mapOf := func(value func(args []expr.Expr) *types.Type) func([]expr.Expr) (*types.Type, error) {
		return func(args []expr.Expr) (*types.Type, error) { return types.MapOf(args[0].Type(), value(args)), nil }
	}
	finishMap := aggregates.OrNull(func(m *firstValues) int { return len(m.values) }, (*firstValues).build)
	x.InjectFunction(
		ext.Aggregate1("histogram", func(h *collections.Counts, value vector.Ref) error {
			h.Count(value, 1)
			return nil
		}, aggregates.MergeCounts, aggregates.OrNull(func(h *collections.Counts) int {
			return len(h.Counts)
		}, (*collections.Counts).Build)).
			Signature(types.AnyMap, types.AnyCompatible).Returns(mapOf(func([]expr.Expr) *types.Type { return types.Int8 })).
			Doc("How often each value comes.").Example("histogram(k)"+pairs, `{"a": 2, "b": 1}`),
		ext.Aggregate2("map_agg", func(m *firstValues, key vector.Ref, value ext.Nullable[vector.Ref]) error {
			m.add(key, value.Value)
			return nil
		}, nil, finishMap).Signature(types.AnyMap, types.AnyCompatible, types.Any).
			Returns(mapOf(func(args []expr.Expr) *types.Type { return valueType(args[1]) })).
			Doc("A map from each key to its first value.").Example("map_agg(k, n ORDER BY n)"+pairs, `{"a": 1, "b": 3}`),
		ext.Aggregate1("map_union", func(m *firstValues, entries vector.Array) error {
			for i := range entries.Len() {
				m.add(entries.At(i).Field(0), entries.At(i).Field(1))
			}
			return nil
		}, nil, finishMap).Signature(types.AnyMap, types.AnyMap).
			Doc("The entries of all the maps.").
			Example("map_union(map(ARRAY[n], ARRAY[k]))"+pairs, `{"1": "a", "2": "a", "3": "b"}`),
		ext.Aggregate2("multimap_agg", func(m *collections.Multimap, key vector.Ref, value ext.Nullable[vector.Ref]) error {
			m.Add(key, value.Value)
			return nil
		}, nil, aggregates.OrNull(func(m *collections.Multimap) int { return len(m.Lists) }, (*collections.Multimap).Build)).
			Signature(types.AnyMap, types.AnyCompatible, types.Any).
			Returns(mapOf(func(args []expr.Expr) *types.Type { return types.ListOf(valueType(args[1])) })).
			Doc("A map from each key to all its values.").
			Example("multimap_agg(k, n ORDER BY n)"+pairs, `{"a": [1, 2], "b": [3]}`))
}

// valueType returns the type in which an aggregate gets an argument.
func valueType(e expr.Expr) *types.Type {
	if e.Type() == types.Unknown {
		return types.Text
	}
	return e.Type()
}

// firstValues is a map in which a key keeps its first value.
type firstValues struct {
	keys   collections.Index
	values []vector.Ref
}

func (m *firstValues) add(key, value vector.Ref) {
	if _, isNew := m.keys.Add(key); isNew {
		m.values = append(m.values, value)
	}
}

func (m *firstValues) build(c *ext.Context) (ext.Built, error) {
	entries := c.BuildArray()
	for i, key := range m.keys.Values {
		collections.AddRecord(entries, key, m.values[i])
	}
	return ext.Built{}, nil
}
