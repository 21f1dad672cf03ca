package spark

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectMaps(x *ext.Extensions) {
	x.InjectFunction(
		collections.EmptyMap(),
		collections.ConcatMaps(false),
		collections.Lookup("try_element_at"),
		collections.MapFromEntries(func(entries expr.Expr) (expr.Expr, error) {
			return collections.FromEntries(nullIfAnyIs.Call(entries.Type(), entries))
		}),
		ofAnyValues("map", 1, mapOfPairs).Doc("A map of keys and values in turn.").Example("map('a', 1)", `{"a": 1}`),
		ext.Builder("map_from_arrays", collections.FromArrays).Signature(types.AnyMap, types.Any, types.Any).
			Doc("A map of an array of keys and one of values.").Example("map_from_arrays(array('a'), array(1))", `{"a": 1}`),
		collections.ByKey("map_contains_key", func(m, key expr.Expr) expr.Expr { return hasKey.Call(types.Bool, m, key) }).
			Signature(types.Bool, types.AnyMap, types.Any).
			Doc("Whether a map has a key.").Example("map_contains_key(map('a', NULL), 'a')", "t"),
		ext.Builder("str_to_map", textToMap).Signature(types.AnyMap, types.Text, types.Text, types.Text).Defaults(",", ":").
			Doc("A map of a text's entries, by the patterns that separate entries and keys.").
			Example("str_to_map('a:1,b')", `{"a": "1", "b": null}`),
		ofAnyValues("struct", 1, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			names := make([]string, len(args))
			for i := range args {
				names[i] = syntax.FieldName("", i)
			}
			return makeStruct(b, names, args)
		}).Doc("A struct of values, named as their columns are.").Example("struct(1 AS a, 2)", `{"a": 1, "col2": 2}`),
		ofAnyValues("named_struct", 1, namedStruct).
			Doc("A struct of names and values in turn.").Example("named_struct('a', 1)", `{"a": 1}`))
}

var nullIfAnyIs = ext.Func1("entries", func(entries vector.Array) (ext.Nullable[vector.Array], error) {
	return ext.Nullable[vector.Array]{Value: entries, Valid: !collections.HasNull(entries)}, nil
})

var hasKey = ext.Func2("map_contains_key", func(entries vector.Array, key vector.Ref) (bool, error) {
	for i := range entries.Len() {
		if vector.Compare(entries.At(i).Field(0), key) == 0 {
			return true, nil
		}
	}
	return false, nil
})

func textToMap(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	texts, err := b.Call("spark.split", args[0], args[1])
	if err != nil {
		return nil, err
	}
	t := types.MapOf(types.Text, types.Text)
	entries, err := expr.Transform(texts, func(text expr.Expr) (expr.Expr, error) {
		parts, err := b.Call("spark.split", text, args[2], kernel.Int4(2))
		if err != nil {
			return nil, err
		}
		part := func(i int) expr.Expr { return kernel.Subscript(parts, []expr.Expr{kernel.Int4(i)}) }
		return kernel.MakeRecord(t.Elem, []expr.Expr{part(1), part(2)}), nil
	})
	if err != nil {
		return nil, err
	}
	m, err := collections.FromEntries(entries)
	return &expr.Case{Args: []expr.Expr{kernel.IsNull(args[2]), expr.Null(t), m}}, err
}

// alternating deals arguments that come in pairs into two lists.
func alternating(name string, args []expr.Expr) (lists [2][]expr.Expr, err error) {
	for i, arg := range args {
		lists[i%2] = append(lists[i%2], arg)
	}
	if len(args)%2 != 0 {
		err = packkit.Invalid("%s takes an even number of arguments", name)
	}
	return lists, err
}

func mapOfPairs(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	lists, err := alternating("map", args)
	arrays := make([]expr.Expr, len(lists))
	for i := 0; i < len(lists) && err == nil; i++ {
		arrays[i], err = collections.MakeList(b, lists[i])
	}
	if err != nil {
		return nil, err
	}
	return collections.FromArrays(b, arrays)
}

func namedStruct(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	lists, err := alternating("named_struct", args)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, arg := range lists[0] {
		if literal, ok := arg.(*expr.Const); ok {
			if name, ok := literal.Value.(string); ok {
				names = append(names, name)
				continue
			}
		}
		return nil, packkit.Invalid("the names in named_struct must be string literals")
	}
	return makeStruct(b, names, lists[1])
}

func makeStruct(b expr.Binder, names []string, values []expr.Expr) (_ expr.Expr, err error) {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		if values[i], err = collections.Typed(b, values[i]); err != nil {
			return nil, err
		}
		fields[i] = collections.Field(name, values[i].Type())
	}
	return kernel.MakeRecord(types.StructOf(fields...), values), nil
}
