package core

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/arrays"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectArrays(x *ext.Extensions) {
	array := types.AnyArray
	// Their names in PostgreSQL belong to the postgres pack.
	x.InjectOperator("||", arrays.Concatenate("||"), arrays.Append("||"), arrays.Prepend("||"))
	x.InjectOperator("@>", ext.Func2("arraycontains", arrayContains).
		Signature(types.Bool, array, array).Doc("Whether the first array has every element of the second."))
	x.InjectOperator("<@", ext.Func2("arraycontained", func(a, b vector.Array) (bool, error) { return arrayContains(b, a) }).
		Signature(types.Bool, array, array).Doc("Whether the second array has every element of the first."))
	x.InjectOperator("&&",
		ext.Func2("arrayoverlap", func(a, b vector.Array) (bool, error) { return arrayFindsAny(a, b, true) }).
			Signature(types.Bool, array, array).Doc("Whether the arrays have an element in common."))

	x.InjectFunction(
		ext.Func1("cardinality", func(a vector.Array) (int32, error) { return int32(a.Len()), nil }).
			Signature(types.Int4, array).Infallible().
			Doc("The number of elements in all dimensions.").Example("cardinality(ARRAY[[1, 2], [3, 4]])", "4"),
		arrayDimFunction("array_length", func(d types.Dim) int32 { return d.Len }).
			Doc("The length of a dimension.").Example("array_length(ARRAY[4, 5, 6], 1)", "3"),
		arrayDimFunction("array_lower", func(d types.Dim) int32 { return d.Lower }).
			Doc("The first subscript of a dimension.").Example("array_lower('[0:1]={4,5}'::int[], 1)", "0"),
		arrayDimFunction("array_upper", func(d types.Dim) int32 { return d.Lower + d.Len - 1 }).
			Doc("The last subscript of a dimension.").Example("array_upper('[0:1]={4,5}'::int[], 1)", "1"),
		ext.Func3("trim_array", trimArray).Signature(array, array, types.Int4).
			Doc("Drops the last n items of the first dimension.").Example("trim_array(ARRAY[4, 5, 6], 2)", "{4}"),

		ext.Func3("array_to_string", func(c *ext.Context, a vector.Array, separator string) (string, error) {
			return arrayToString(c, a, separator, ext.Nullable[string]{})
		}).Signature(types.Text, array, types.Text).Stable().
			Doc("Joins the elements that are not NULL.").Example("array_to_string(ARRAY[1, NULL, 3], '-')", "1-3"),
		ext.Func4("array_to_string", arrayToString).Signature(types.Text, array, types.Text, types.Text).Stable().
			Doc("Joins the elements, with a text for NULL."),

		newUnnest().Signature(types.AnyElement, array).
			Doc("A row for each element.").Example("unnest(ARRAY[4, 5])", "4\n5"),
		ext.Set2("generate_subscripts", func(a vector.Array, dimension int32, emit func(int32) error) error {
			return generateSubscripts(a, dimension, false, emit)
		}).Signature(types.Int4, array, types.Int4).
			Doc("A row for each subscript of a dimension.").Example("generate_subscripts(ARRAY[4, 5], 1)", "1\n2"),
		ext.Set3("generate_subscripts", generateSubscripts).Signature(types.Int4, array, types.Int4, types.Bool).
			Doc("A row for each subscript of a dimension, from the last if asked."),

		ext.Aggregate1("array_agg", collectElement, nil, finishElements).Signature(array, types.AnyNonArray).
			Doc("An array of the values, NULLs too.").Example("array_agg(n) FROM (VALUES (1), (NULL)) v(n)", "{1,NULL}"),
		ext.Aggregate1("array_agg", collectArray, nil, finishArrays).Signature(array, array).
			Doc("The arrays, stacked in one more dimension."),
	)
}

// arrayDim counts dimensions from 1.
func arrayDim(a vector.Array, dimension int32) (_ types.Dim, ok bool) {
	if a.IsPlain() {
		return types.Dim{Lower: 1, Len: int32(a.Len())}, dimension == 1 && a.Len() > 0
	}
	if dimension < 1 || int(dimension) > len(a.Dims()) {
		return types.Dim{}, false
	}
	return a.Dims()[dimension-1], true
}

func arrayDimFunction(name string, measure func(types.Dim) int32) *ext.Function {
	return ext.Func2(name, func(a vector.Array, dimension int32) (ext.Nullable[int32], error) {
		d, ok := arrayDim(a, dimension)
		return ext.Nullable[int32]{Value: measure(d), Valid: ok}, nil
	}).Signature(types.Int4, types.AnyArray, types.Int4).Infallible()
}

func arrayContains(a, b vector.Array) (bool, error) {
	anyMissing, err := arrayFindsAny(a, b, false)
	return !anyMissing, err
}

// arrayFindsAny reports whether some element of b is in a, or else whether some is not. NULL is in no array.
func arrayFindsAny(a, b vector.Array, present bool) (bool, error) {
	if err := kernel.CheckComparable(a.Ref().Type().Elem); err != nil {
		return false, err
	}
	const longestScanned = 32
	var keys map[string]bool
	if min(a.Len(), b.Len()) > longestScanned {
		keys = make(map[string]bool, a.Len())
		for i := range a.Len() {
			if !a.At(i).IsNull() {
				keys[string(a.At(i).AppendKey(nil))] = true
			}
		}
	}
	for j := range b.Len() {
		wanted, found := b.At(j), false
		switch {
		case wanted.IsNull():
		case keys != nil:
			found = keys[string(wanted.AppendKey(nil))]
		default:
			for i := 0; i < a.Len() && !found; i++ {
				found = vector.Compare(a.At(i), wanted) == 0
			}
		}
		if found == present {
			return true, nil
		}
	}
	return false, nil
}

func trimArray(c *ext.Context, a vector.Array, n int32) (ext.Built, error) {
	first, _ := arrayDim(a, 1)
	if n < 0 || n > first.Len {
		return ext.Built{}, pgerr.New(pgerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d",
			first.Len)
	}
	if out := c.BuildArray(); n < first.Len {
		out.AddRange(a, 0, a.Len()/int(first.Len)*int(first.Len-n))
		dims := arrays.Lengthen(a.Dims(), -n)
		for i := range dims {
			dims[i].Lower = 1
		}
		out.SetDims(dims)
	}
	return ext.Built{}, nil
}

func arrayToString(c *ext.Context, a vector.Array, separator string, null ext.Nullable[string]) (string, error) {
	out, before, settings := c.Buffer(), "", c.Settings()
	for i := range a.Len() {
		switch elem := a.At(i); {
		case !elem.IsNull():
			out = elem.AppendText(append(out, before...), settings)
		case null.Valid:
			out = append(append(out, before...), null.Value...)
		default:
			continue
		}
		if err := text.CheckSize(c, len(out)); err != nil {
			return "", err
		}
		before = separator
	}
	return c.Text(out), nil
}

func newUnnest() *ext.Function {
	f := ext.Set1("unnest", unnestArray)
	f.Definition.Op = expr.OpUnnest
	return f
}

func unnestArray(a vector.Array, emit func(vector.Ref) error) error {
	for i := range a.Len() {
		if err := emit(a.At(i)); err != nil {
			return err
		}
	}
	return nil
}

func generateSubscripts(a vector.Array, dimension int32, reverse bool, emit func(int32) error) error {
	d, ok := arrayDim(a, dimension)
	for i := int32(0); ok && i < d.Len; i++ {
		subscript := d.Lower + i
		if reverse {
			subscript = d.Lower + d.Len - 1 - i
		}
		if err := emit(subscript); err != nil {
			return err
		}
	}
	return nil
}

func collectElement(elems *[]vector.Ref, elem arrays.Element) error {
	if len(*elems) == arrays.MaxElements {
		return arrays.ErrTooLarge
	}
	*elems = append(*elems, elem.Value)
	return nil
}

func finishElements(c *ext.Context, elems *[]vector.Ref) (ext.Built, error) {
	if len(*elems) == 0 {
		return ext.Built{}, ext.ErrNull
	}
	out := c.BuildArray()
	for _, elem := range *elems {
		out.Add(elem)
	}
	return ext.Built{}, nil
}

func collectArray(stack *[]vector.Array, a arrays.Array) error {
	switch isFirst := len(*stack) == 0; {
	case !a.Valid:
		return pgerr.New(pgerr.NullValueNotAllowed, "cannot accumulate null arrays")
	case isFirst && a.Value.Len() == 0:
		return pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate empty arrays")
	case isFirst && len(a.Value.Dims()) == types.MaxDims:
		return arrays.TooManyDims(types.MaxDims + 1)
	case !isFirst && !slices.Equal((*stack)[0].Dims(), a.Value.Dims()):
		return pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
	case (len(*stack)+1)*a.Value.Len() > arrays.MaxElements:
		return arrays.ErrTooLarge
	}
	*stack = append(*stack, a.Value)
	return nil
}

func finishArrays(c *ext.Context, stack *[]vector.Array) (ext.Built, error) {
	if len(*stack) == 0 {
		return ext.Built{}, ext.ErrNull
	}
	out := c.BuildArray()
	for _, a := range *stack {
		out.AddRange(a, 0, a.Len())
	}
	out.SetDims(append([]types.Dim{{Lower: 1, Len: int32(len(*stack))}}, (*stack)[0].Dims()...))
	return ext.Built{}, nil
}
