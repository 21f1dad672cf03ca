package collections

import (
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectLambdas(x *ext.Extensions) {
	x.InjectFunction(
		WithLambda("transform", List, func(_ expr.Binder, list expr.Expr, f *expr.Lambda) (expr.Expr, error) {
			return eachElement(list, f, nil)
		}).
			Doc("What a lambda makes of each element, and perhaps of its position from 0.").
			Example("transform(ARRAY[1, 2], x -> x * 2)", "{2,4}"),
		WithLambda("filter", List, func(_ expr.Binder, list expr.Expr, f *expr.Lambda) (expr.Expr, error) {
			return keep(list, func(list expr.Expr) (expr.Expr, error) { return eachElement(list, f, condition) })
		}).Doc("The elements for which a lambda is true.").Example("filter(ARRAY[1, 2], x -> x > 1)", "{2}"),
		WithLambda("map_filter", types.AnyMap, func(_ expr.Binder, m expr.Expr, f *expr.Lambda) (expr.Expr, error) {
			return keep(m, func(m expr.Expr) (expr.Expr, error) { return eachRow(m, f, condition) })
		}).Doc("The entries for which a lambda is true.").Example("map_filter("+sampleMap+", (k, v) -> v > 1)", `{"b": 2}`),
		WithLambda("transform_keys", types.AnyMap, func(_ expr.Binder, m expr.Expr, f *expr.Lambda) (expr.Expr, error) {
			entries, err := eachRow(m, f, func(entry, key expr.Expr) (expr.Expr, error) {
				return makeEntry(key, kernel.Field(entry, 1)), nil
			})
			if err != nil {
				return nil, err
			}
			return FromEntries(entries)
		}).Doc("A map with the keys that a lambda gives.").
			Example("transform_keys("+sampleMap+", (k, v) -> v * 5)", `{"5": 1, "10": 2}`),
		WithLambda("transform_values", types.AnyMap, func(_ expr.Binder, m expr.Expr, f *expr.Lambda) (expr.Expr, error) {
			return withValues(m, f)
		}).
			Doc("A map with the values that a lambda gives.").
			Example("transform_values("+sampleMap+", (k, v) -> -v)", `{"a": -1, "b": -2}`),
		ext.Builder("zip_with", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			pairs, err := Zip(args[:2], strconv.Itoa)
			if err != nil {
				return nil, err
			}
			return eachRow(pairs, args[2].(*expr.Lambda), nil)
		}).Signature(types.AnyArray, types.AnyArray, List, types.Lambda).
			Doc("What a lambda makes of the elements at each position.").
			Example("zip_with(ARRAY[1, 2], ARRAY[10], (x, y) -> x + y)", "{11,NULL}"),
		ext.Builder("map_zip_with", mapZipWith).Signature(types.AnyMap, types.Any, types.Any, types.Lambda).
			Doc("What a lambda makes of each key of two maps, and its two values.").
			Example("map_zip_with("+sampleMap+", "+sampleMap+", (k, x, y) -> x + y)", `{"a": 2, "b": 4}`),
		ext.Builder("reduce", Reduce).Signature(types.Any, List, types.Any, types.Lambda, types.Lambda).
			Doc("Folds the elements into a state, and finishes it.").
			Example("reduce(ARRAY[1, 2], 0, (s, x) -> s + x, s -> s * 10)", "30"))
}

// WithLambda makes a function of a list or a map, and a lambda.
func WithLambda(
	name string, param *types.Type, build func(b expr.Binder, arg expr.Expr, f *expr.Lambda) (expr.Expr, error),
) *ext.Function {
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		return build(b, args[0], args[1].(*expr.Lambda))
	}).
		Signature(param, param, types.Lambda)
}

// finisher builds on a lambda's body. It is also given the element.
type finisher func(elem, body expr.Expr) (expr.Expr, error)

func condition(_, body expr.Expr) (expr.Expr, error) {
	if null, ok := body.(*expr.Const); ok && null.Value == nil {
		return expr.Null(types.Bool), nil
	}
	if body.Type() != types.Bool {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "the lambda must give a boolean, not %s", body.Type())
	}
	return body, nil
}

func each(list expr.Expr, f *expr.Lambda, params func(elem expr.Expr) []expr.Expr, finish finisher) (*expr.Map, error) {
	return expr.Transform(list, func(elem expr.Expr) (expr.Expr, error) {
		body, err := f.Apply(params(elem)...)
		if err != nil || finish == nil {
			return body, err
		}
		return finish(elem, body)
	})
}

// eachRow gives a lambda the fields of each element.
func eachRow(list expr.Expr, f *expr.Lambda, finish finisher) (*expr.Map, error) {
	return each(list, f, func(row expr.Expr) (fields []expr.Expr) {
		for i := range row.Type().Fields {
			fields = append(fields, kernel.Field(row, i))
		}
		return fields
	}, finish)
}

var numbered = ext.Func2("numbered", func(c *ext.Context, a vector.Array) (ext.Built, error) {
	list := c.BuildArray()
	for i := range a.Len() {
		Set(AddRecord(list, a.At(i)).Field(1), int64(i))
	}
	return ext.Built{}, nil
})

// Numbered builds the list of pairs of an element and its position from 0.
func Numbered(list expr.Expr) expr.Expr {
	return numbered.Call(types.ListOf(types.StructOf(Field("element", list.Type().Elem), Field("position", types.Int4))), list)
}

// eachElement gives a lambda each element, and its position if it takes that too.
func eachElement(list expr.Expr, f *expr.Lambda, finish finisher) (*expr.Map, error) {
	if f.Arity == 2 {
		return eachRow(Numbered(list), f, finish)
	}
	return each(list, f, func(elem expr.Expr) []expr.Expr { return []expr.Expr{elem} }, finish)
}

var kept = ext.Func3("filter", func(c *ext.Context, a, flags vector.Array) (ext.Built, error) {
	list := c.BuildArray()
	for i := range a.Len() {
		if flag := flags.At(i); !flag.IsNull() && flag.Bool() {
			list.Add(a.At(i))
		}
	}
	return ext.Built{}, nil
}).LoopFor(kernel.KeepLoop)

func keep(list expr.Expr, flagsOf func(list expr.Expr) (expr.Expr, error)) (expr.Expr, error) {
	return expr.Once(list, func(list expr.Expr) (expr.Expr, error) {
		flags, err := flagsOf(list)
		return kept.Call(list.Type(), list, flags), err
	})
}

// Match makes a function that asks whether a lambda gives sought for some element, and answers found if so.
func Match(name string, sought, found bool) *ext.Function {
	notUnless := func(same bool, e expr.Expr) expr.Expr {
		if same {
			return e
		}
		return kernel.Not(e)
	}
	fn := WithLambda(name, List, func(_ expr.Binder, list expr.Expr, f *expr.Lambda) (expr.Expr, error) {
		flags, err := eachElement(list, f, condition)
		if err != nil {
			return nil, err
		}
		flags.Body = notUnless(sought, flags.Body)
		return notUnless(found, kernel.AnyTrue(flags)), nil
	})
	return fn.Signature(types.Bool, List, types.Lambda)
}

func makeEntry(key, value expr.Expr) expr.Expr {
	return kernel.MakeRecord(types.MapOf(key.Type(), value.Type()).Elem, []expr.Expr{key, value})
}

// withValues builds a map from rows that start with distinct keys.
func withValues(rows expr.Expr, f *expr.Lambda) (expr.Expr, error) {
	entries, err := eachRow(rows, f, func(row, value expr.Expr) (expr.Expr, error) {
		return makeEntry(kernel.Field(row, 0), value), nil
	})
	if err != nil {
		return nil, err
	}
	entries.T = types.MapOf(KeyType(entries), ValueType(entries))
	return entries, nil
}

var zipMaps = ext.Func3("zip_maps", func(c *ext.Context, left, right vector.Array) (ext.Built, error) {
	var values [][2]vector.Ref
	keys := Scratch(c)
	for side, m := range []vector.Array{left, right} {
		for i := range m.Len() {
			position, isNew := keys.Add(m.At(i).Field(0))
			if isNew {
				values = append(values, [2]vector.Ref{})
			}
			values[position][side] = m.At(i).Field(1)
		}
	}
	list := c.BuildArray()
	for i, key := range keys.Values {
		AddRecord(list, key, values[i][0], values[i][1])
	}
	return ext.Built{}, nil
})

func mapZipWith(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if args[0].Type().Nesting != types.Map || args[1].Type().Nesting != types.Map {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "map_zip_with takes two maps, not %s and %s", args[0].Type(),
			args[1].Type())
	}
	keys, err := b.Unify(expr.Null(KeyType(args[0])), expr.Null(KeyType(args[1])))
	for i := 0; i < 2 && err == nil; i++ {
		args[i], err = b.Cast(args[i], types.MapOf(keys[0].Type(), ValueType(args[i])))
	}
	if err != nil {
		return nil, err
	}
	row := types.StructOf(Field("key", keys[0].Type()), Field("left", ValueType(args[0])), Field("right", ValueType(args[1])))
	return withValues(zipMaps.Call(types.ListOf(row), args[:2]...), args[2].(*expr.Lambda))
}
