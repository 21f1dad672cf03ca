package spark

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectArrays(x *ext.Extensions) {
	list, element := collections.List, collections.Element
	collections.Inject(x)
	collections.Sequences{
		CheckLength: collections.CheckLength, AllowsZeroStep: true,
	}.Inject(x, types.Int2, types.Int4, types.Int8)
	x.InjectFunction(collections.Join(floatText)...)
	for _, name := range []string{"size", "cardinality", "array_size"} {
		size := ext.Func1(name, func(a vector.Array) (int32, error) { return int32(a.Len()), nil }).Infallible()
		x.InjectFunction(size.Named(name).Signature(types.Int4, list).
			Doc("The number of elements.").Example(name+"(array(7, NULL))", "2"))
		if name != "array_size" {
			x.InjectFunction(size.Signature(types.Int4, types.AnyMap).Doc("The number of entries."))
		}
	}
	fold := ext.Builder("aggregate", collections.Reduce)
	x.InjectFunction(
		collections.Flatten(false),
		collections.SortWith(math.MaxInt32),
		collections.Match("forall", false, false).
			Doc("Whether a lambda is true for every element.").Example("forall(array(1, 2), x -> x > 1)", "f"),
		collections.Match("exists", true, true).
			Doc("Whether a lambda is true for some element.").Example("exists(array(1, 2), x -> x > 1)", "t"),
		fold.Named("reduce").Signature(types.Any, list, types.Any, types.Lambda).Doc("Folds the elements into a state."),
		fold.Named("aggregate").Signature(types.Any, list, types.Any, types.Lambda, types.Lambda).
			Doc("Folds the elements into a state, and finishes it."),
		fold.Signature(types.Any, list, types.Any, types.Lambda).
			Doc("Folds the elements into a state.").Example("aggregate(array(1, 2), 0, (s, x) -> s + x)", "3"),
		ext.Builder("array", collections.MakeList).Signature(types.AnyArray).Doc("The empty array."),
		ofAnyValues("array", 1, collections.MakeList).Doc("An array of values.").Example("array(1, 2.5)", "{1,2.5}"),
		ofAnyValues("arrays_zip", 1, zipArrays).
			Doc("Structs of the elements at each position.").Example("arrays_zip(array(7), array(8))", `[{"0": 7, "1": 8}]`),
		ext.Func2("array_contains", collections.Contains).Signature(types.Bool, list, element).
			Doc("Whether an element equals a value.").Example("array_contains(array(1, 2), 2)", "t"),
		ext.Func3("array_intersect", collections.Intersect).Signature(list, list, list).
			Doc("The distinct elements of both arrays.").Example("array_intersect(array(1, 2), array(2, 3))", "{2}"),
		ext.Func1("array_max", func(a vector.Array) (vector.Ref, error) {
			return collections.Best(a, func(a, b vector.Ref) int { return order(b, a) }), nil
		}).
			Signature(element, list).Doc("The greatest element that is not NULL.").Example("array_max(array(1, NULL, 2))", "2"),
		ext.Func1("array_min", func(a vector.Array) (vector.Ref, error) { return collections.Best(a, order), nil }).
			Signature(element, list).Doc("The least element that is not NULL.").Example("array_min(array(1, NULL, 2))", "1"),
		ext.Func2("array_compact", func(c *ext.Context, a vector.Array) (ext.Built, error) {
			return collections.Remove(c, a, vector.Ref{})
		}).
			Signature(list, list).Doc("The elements that are not NULL.").Example("array_compact(array(1, NULL))", "{1}"),
		ext.Func4("array_insert", arrayInsert).Signature(list, list, types.Int4, element).
			Doc("An array with a value put at a position from either end.").
			Example("array_insert(array(1), 3, 9)", "{1,NULL,9}"),
		insertingAt("array_append", -1).Doc("An array with a value after it.").Example("array_append(array(1), 2)", "{1,2}"),
		insertingAt("array_prepend", 1).Doc("An array with a value before it.").Example("array_prepend(array(1), 2)", "{2,1}"),
		ext.Func3("array_repeat", collections.Repeat).Signature(list, element, types.Int8).Returns(collections.ListOfFirst).
			Doc("An array of copies of a value.").Example("array_repeat(7, 2)", "{7,7}"),
		ext.Func3("sort_array", sortArray).Signature(list, list, types.Bool).Defaults("true").
			Doc("The elements in order, or in reverse; NULL is the least.").
			Example("sort_array(array(2, NULL, 1))", "{NULL,1,2}"),
		ext.Func2("element_at", checkedElementAt).Signature(element, list, types.Int8).
			Doc("The element at a position from either end.").Example("element_at(array(7, 8), -1)", "8"),
		ext.Func2("try_element_at", collections.ElementAt).Signature(element, list, types.Int8).
			Doc("The element at a position from either end, or NULL.").Example("try_element_at(array(7), 2)", "NULL"),
		ext.Func2("get", func(a vector.Array, i int64) (vector.Ref, error) { return collections.AtOrNull(a, i), nil }).
			Signature(element, list, types.Int8).
			Doc("The element at a position from 0, or NULL.").Example("get(array(7, 8), 1)", "8"))
}

func floatText(f float64, bits int) string { return string(javaformat.AppendFloat(nil, f, bits)) }

// ofAnyValues makes a builder of at least that many arguments, of any types.
func ofAnyValues(name string, least int, build func(expr.Binder, []expr.Expr) (expr.Expr, error)) *ext.Function {
	return packkit.Variadic(ext.Builder(name, build), types.Any, slices.Repeat([]*types.Type{types.Any}, least)...)
}

// zipArrays is given its arrays as one struct where the parser hook has named them.
func zipArrays(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if arrays, ok := kernel.AsRecord(args[0]); ok && len(args) == 1 {
		return collections.Zip(arrays, func(i int) string { return args[0].Type().Fields[i].Name })
	}
	return collections.Zip(args, strconv.Itoa)
}

// arrayInsert fills with NULLs up to a position that is past either end.
func arrayInsert(c *ext.Context, a vector.Array, position int32, value ext.Nullable[vector.Ref]) (ext.Built, error) {
	place, err := collections.FromEitherEnd(a, int64(position))
	if position < 0 {
		place++
	}
	first, end := min(place, 0), max(place, int64(a.Len()))
	if err := cmp.Or(err, collections.CheckLength(uint64(end-first))); err != nil {
		return ext.Built{}, err
	}
	list := c.BuildArray()
	for i := first; i <= end; i++ {
		if i == place {
			list.Add(value.Value)
		}
		if i < end {
			list.Add(collections.AtOrNull(a, i))
		}
	}
	return ext.Built{}, nil
}

func insertingAt(name string, position int32) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, a vector.Array, value ext.Nullable[vector.Ref]) (ext.Built, error) {
		return arrayInsert(c, a, position, value)
	}).Signature(collections.List, collections.List, collections.Element)
}

func sortArray(c *ext.Context, a vector.Array, ascending bool) (ext.Built, error) {
	values := collections.Elements(c, a)
	slices.SortFunc(values, func(a, b vector.Ref) int {
		if (a.IsNull() || b.IsNull()) == ascending {
			a, b = b, a
		}
		return order(a, b)
	})
	return collections.Build(c, values)
}

func checkedElementAt(a vector.Array, position int64) (vector.Ref, error) {
	if position > int64(a.Len()) || position < -int64(a.Len()) {
		return vector.Ref{}, pgerr.New(pgerr.ArraySubscriptError, "position %d is outside an array of %d elements",
			position, a.Len()).
			WithHint("try_element_at gives NULL instead.")
	}
	return collections.ElementAt(a, position)
}
