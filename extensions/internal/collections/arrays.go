package collections

import (
	"math/rand/v2"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectArrays(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("array_position", func(a vector.Array, value vector.Ref) (int64, error) {
			return int64(find(a, value) + 1), nil
		}).
			Signature(types.Int8, List, Element).
			Doc("Where a value first stands, from 1, or 0.").Example("array_position(ARRAY[7, 8], 9)", "0"),
		ext.Func3("array_remove", Remove).Signature(List, List, Element).
			Doc("The elements that do not equal a value.").Example("array_remove(ARRAY[1, NULL, 2], 1)", "{NULL,2}"),
		ext.Func2("concat", concat).Signature(List, List).
			Doc("The elements of each array in turn.").Example("concat(ARRAY[1], ARRAY[2])", "{1,2}"),
		rearranging("reverse", slices.Reverse).Doc("The elements, last first.").Example("reverse(ARRAY[1, 2])", "{2,1}"),
		rearranging("array_sort", func(values []vector.Ref) { slices.SortStableFunc(values, vector.Compare) }).
			Doc("The elements in order, with NULLs last.").Example("array_sort(ARRAY[2, NULL, 1])", "{1,2,NULL}"),
		rearranging("shuffle", func(values []vector.Ref) {
			rand.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}).Volatile().Doc("The elements in a random order.").Example("shuffle(ARRAY[5, 5])", "{5,5}"),
		ext.Func4("slice", slice).Signature(List, List, types.Int8, types.Int8).
			Doc("Some elements from a position, which counts from the end if it is negative.").
			Example("slice(ARRAY[1, 2, 3], -2, 1)", "{2}"))
}

func find(a vector.Array, value vector.Ref) int {
	for i := range a.Len() {
		if vector.Compare(a.At(i), value) == 0 {
			return i
		}
	}
	return -1
}

// HasNull reports whether an element is NULL.
func HasNull(a vector.Array) bool { return find(a, vector.Ref{}) >= 0 }

// Contains is NULL where only a NULL element could be the value.
func Contains(a vector.Array, value vector.Ref) (bool, error) {
	found := find(a, value) >= 0
	if !found && HasNull(a) {
		return false, ext.ErrNull
	}
	return found, nil
}

// Remove gives the elements that are distinct from a value.
func Remove(c *ext.Context, a vector.Array, value vector.Ref) (ext.Built, error) {
	list := c.BuildArray()
	for i := range a.Len() {
		if vector.Compare(a.At(i), value) != 0 {
			list.Add(a.At(i))
		}
	}
	return ext.Built{}, nil
}

// Elements lists an array's elements, in the call's [Scratch].
func Elements(c *ext.Context, a vector.Array) []vector.Ref {
	index := Scratch(c)
	for i := range a.Len() {
		index.Values = append(index.Values, a.At(i))
	}
	return index.Values
}

func rearranging(name string, rearrange func([]vector.Ref)) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, a vector.Array) (ext.Built, error) {
		values := Elements(c, a)
		rearrange(values)
		return Build(c, values)
	}).Signature(List, List)
}

// AnyNull reports whether one of the arguments is NULL.
func AnyNull(args ext.Rest) bool {
	for i := range args.Len() {
		if args.At(i).IsNull() {
			return true
		}
	}
	return false
}

func concat(c *ext.Context, arrays ext.Rest) (ext.Built, error) {
	if AnyNull(arrays) {
		return ext.Built{}, ext.ErrNull
	}
	list := c.BuildArray()
	for i := range arrays.Len() {
		list.AddRange(arrays.At(i).Array(), 0, arrays.At(i).Array().Len())
	}
	return ext.Built{}, CheckLength(uint64(list.Array().Len()))
}

// FromEitherEnd turns a position that counts from 1, or back from -1, into one from 0.
func FromEitherEnd(a vector.Array, position int64) (int64, error) {
	switch {
	case position == 0:
		return 0, pgerr.New(pgerr.ArraySubscriptError, "array positions start at 1")
	case position < 0:
		return int64(a.Len()) + position, nil
	}
	return position - 1, nil
}

// ElementAt is NULL past either end.
func ElementAt(a vector.Array, position int64) (vector.Ref, error) {
	i, err := FromEitherEnd(a, position)
	return AtOrNull(a, i), err
}

func slice(c *ext.Context, a vector.Array, position, length int64) (ext.Built, error) {
	if length < 0 {
		return ext.Built{}, packkit.Invalid("the length of a slice must not be negative")
	}
	start, err := FromEitherEnd(a, position)
	if list, left := c.BuildArray(), int64(a.Len())-start; start >= 0 && left > 0 {
		list.AddRange(a, int(start), int(start+min(length, left)))
	}
	return ext.Built{}, err
}

// Best returns the element that no other comes before, or NULL if all are NULL.
func Best(a vector.Array, compare func(a, b vector.Ref) int) (best vector.Ref) {
	for i := range a.Len() {
		if value := a.At(i); !value.IsNull() && (best.IsNull() || compare(value, best) < 0) {
			best = value
		}
	}
	return best
}

// Descending is the reverse of [vector.Compare].
func Descending(a, b vector.Ref) int { return vector.Compare(b, a) }

// Repeat makes a list of copies of a value.
func Repeat(c *ext.Context, value ext.Nullable[vector.Ref], count int64) (ext.Built, error) {
	if err := CheckLength(uint64(max(count, 0))); err != nil {
		return ext.Built{}, err
	}
	if err := c.ReserveElements(int(max(count, 0))); err != nil {
		return ext.Built{}, err
	}
	list := c.BuildArray()
	for range count {
		list.Add(value.Value)
	}
	return ext.Built{}, nil
}

// Flatten makes flatten, for which a NULL among the lists is either empty or makes the result NULL.
func Flatten(skipsNulls bool) *ext.Function {
	return ext.Func2("flatten", func(c *ext.Context, lists vector.Array) (ext.Built, error) {
		flat := c.BuildArray()
		for i := range lists.Len() {
			if list := lists.At(i); !list.IsNull() {
				flat.AddRange(list.Array(), 0, list.Array().Len())
			} else if !skipsNulls {
				return ext.Built{}, ext.ErrNull
			}
		}
		return ext.Built{}, nil
	}).Signature(List, List).Returns(func(args []expr.Expr) (*types.Type, error) {
		if t := args[0].Type(); !t.Elem.IsArray() {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "flatten takes a list of lists, not %s", t)
		}
		return args[0].Type().Elem, nil
	}).Doc("The elements of each list in a list.").Example("flatten(ARRAY[ARRAY[1], ARRAY[2, 3]])", "{1,2,3}")
}

var zip = ext.Func2("zip", func(c *ext.Context, arrays ext.Rest) (ext.Built, error) {
	if AnyNull(arrays) {
		return ext.Built{}, ext.ErrNull
	}
	list, fields, longest := c.BuildArray(), make([]vector.Ref, arrays.Len()), 0
	for i := range fields {
		longest = max(longest, arrays.At(i).Array().Len())
	}
	for position := range int64(longest) {
		for i := range fields {
			fields[i] = AtOrNull(arrays.At(i).Array(), position)
		}
		AddRecord(list, fields...)
	}
	return ext.Built{}, nil
})

// Zip builds the list of structs that has a field for each array, and is as long as the longest.
func Zip(arrays []expr.Expr, fieldName func(i int) string) (expr.Expr, error) {
	fields := make([]types.Field, len(arrays))
	for i, array := range arrays {
		if !array.Type().IsArray() {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "only arrays can be zipped, not %s", array.Type())
		}
		fields[i] = Field(fieldName(i), array.Type().Elem)
	}
	return zip.Call(types.ListOf(types.StructOf(fields...)), arrays...), nil
}

// Join makes the overloads of array_join, which write floats with floatText.
func Join(floatText func(f float64, bits int) string) []*ext.Function {
	ofFloat := ext.Func1("text", func(f vector.Ref) (string, error) { return floatText(f.Float(), 8*int(f.Type().Size)), nil })
	text := func(b expr.Binder, elem expr.Expr) (expr.Expr, error) {
		if elem.Type().Kind == types.KindFloat {
			return ofFloat.Call(types.Text, elem), nil
		}
		return b.Cast(elem, types.Text)
	}
	build := func(b expr.Binder, args []expr.Expr) (_ expr.Expr, err error) {
		if args[0].Type().Elem != types.Text {
			if args[0], err = expr.Transform(args[0], func(elem expr.Expr) (expr.Expr, error) {
				return text(b, elem)
			}); err != nil {
				return nil, err
			}
		}
		joined, err := b.Call("array_to_string", args...)
		if len(args) > 2 {
			joined = &expr.Case{Args: []expr.Expr{kernel.IsNull(args[2]), expr.Null(types.Text), joined}}
		}
		return joined, err
	}
	return []*ext.Function{
		ext.Builder("array_join", build).Signature(types.Text, List, types.Text).
			Doc("The elements that are not NULL, with a separator.").Example("array_join(ARRAY[1, NULL, 2], '-')", "1-2"),
		ext.Builder("array_join", build).Signature(types.Text, List, types.Text, types.Text).
			Doc("The elements with a separator, and a text for each NULL.").
			Example("array_join(ARRAY[1, NULL], '-', '?')", "1-?"),
	}
}
