package presto

import (
	"math"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectMaps(x *ext.Extensions) {
	const sample = "map(ARRAY['a'], ARRAY[1])"
	x.InjectFunction(
		collections.EmptyMap(),
		collections.ConcatMaps(true),
		collections.MapFromEntries(collections.FromEntries),
		ext.Builder("map", collections.FromArrays).Signature(types.AnyMap, types.Any, types.Any).
			Doc("A map of an array of keys and one of values.").Example(sample, `{"a": 1}`),
		ext.Func1("cardinality", countElements).Signature(types.Int8, types.AnyMap).Doc("The number of entries."),
		ext.Set1("unnest", func(entries vector.Array, emit func(vector.Ref) error) (err error) {
			for i := 0; i < entries.Len() && err == nil; i++ {
				err = emit(entries.At(i))
			}
			return err
		}).Signature(types.AnyMap, types.AnyMap).
			Returns(func(args []expr.Expr) (*types.Type, error) { return args[0].Type().Elem, nil }).
			Doc("A row for each of a map's entries.").Example("k FROM unnest("+sample+") AS u(k, v)", "a"),
		ext.Func2("multimap_from_entries", multimapFromEntries).Signature(types.AnyMap, collections.List).
			Returns(func(args []expr.Expr) (*types.Type, error) {
				key, value, err := collections.PairTypes(args[0])
				if err != nil {
					return nil, err
				}
				return types.MapOf(key, types.ListOf(value)), nil
			}).Doc("A map from each key to all its values.").
			Example("multimap_from_entries(ARRAY[ROW('a', 1), ROW('a', 2)])", `{"a": [1, 2]}`),
		ext.Builder("split_to_map", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return collections.FromEntries(splitEntries.Call(textPairs, args...))
		}).Signature(types.AnyMap, types.Text, types.Text, types.Text).
			Doc("A map of a text's entries, by the separators of entries and of keys.").
			Example("split_to_map('a=1', ',', '=')", `{"a": "1"}`),
		ext.Builder("split_to_multimap", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return b.Call("presto.multimap_from_entries", splitEntries.Call(textPairs, args...))
		}).Signature(types.AnyMap, types.Text, types.Text, types.Text).
			Doc("A map from each key in a text to all its values.").
			Example("split_to_multimap('a=1,a=2', ',', '=')", `{"a": ["1", "2"]}`),
		ext.Func3("cosine_similarity", cosineSimilarity).Signature(types.Float8, sparseVector, sparseVector).
			Doc("The cosine of the angle between two sparse vectors.").
			Example("cosine_similarity("+sample+", "+sample+")", "1"))
}

var (
	textPairs    = types.ListOf(types.MapOf(types.Text, types.Text).Elem)
	sparseVector = types.MapOf(types.Text, types.Float8)
)

func multimapFromEntries(c *ext.Context, entries vector.Array) (ext.Built, error) {
	var m collections.Multimap
	for i := range entries.Len() {
		entry := entries.At(i)
		if entry.IsNull() || entry.Field(0).IsNull() {
			return ext.Built{}, collections.ErrNullKey
		}
		m.Add(entry.Field(0), entry.Field(1))
	}
	return m.Build(c)
}

var splitEntries = ext.Func4("split_entries",
	func(c *ext.Context, text, entrySeparator, keySeparator string) (ext.Built, error) {
		if entrySeparator == "" || keySeparator == "" || entrySeparator == keySeparator {
			return ext.Built{}, packkit.Invalid("the separators of entries and of keys must differ, and not be empty")
		}
		for entries := c.BuildArray(); text != ""; {
			var entry string
			entry, text, _ = strings.Cut(text, entrySeparator)
			key, value, found := strings.Cut(entry, keySeparator)
			if !found || strings.Contains(value, keySeparator) {
				return ext.Built{}, packkit.Invalid("the entry %q must have %q exactly once", entry, keySeparator)
			}
			entries.AddValue(types.RecordValue{key, value})
		}
		return ext.Built{}, nil
	})

func cosineSimilarity(c *ext.Context, a, b vector.Array) (float64, error) {
	var squares [2]float64
	keys, product := collections.Scratch(c), 0.0
	for side, m := range []vector.Array{a, b} {
		for i := range m.Len() {
			value := m.At(i).Field(1)
			if value.IsNull() {
				return 0, ext.ErrNull
			}
			squares[side] += value.Float() * value.Float()
			if position, isNew := keys.Add(m.At(i).Field(0)); !isNew {
				product += a.At(position).Field(1).Float() * value.Float()
			}
		}
	}
	return product / (math.Sqrt(squares[0]) * math.Sqrt(squares[1])), nil
}
