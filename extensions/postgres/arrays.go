package postgres

import (
	"fmt"
	"math"
	"math/rand/v2"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/arrays"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectArrays(x *ext.Extensions) {
	array, ints := types.AnyArray, types.Int4.Array()
	common, commonArray := types.AnyCompatible, types.AnyCompatibleArray
	x.InjectFunction(
		arrays.Concatenate("array_cat").Example("array_cat('{1,2}'::int[], '{}')", "{1,2}"),
		arrays.Append("array_append").Example("array_append(ARRAY[4, 5], 6)", "{4,5,6}"),
		arrays.Prepend("array_prepend").Example("array_prepend(3, ARRAY[4, 5])", "{3,4,5}"),

		ext.Func1("array_ndims", func(a vector.Array) (ext.Nullable[int32], error) {
			return ext.Nullable[int32]{Value: int32(len(a.Dims())), Valid: a.Len() > 0}, nil
		}).Signature(types.Int4, array).Infallible().
			Doc("The number of dimensions.").Example("array_ndims(ARRAY[[4], [5]])", "2"),
		ext.Func2("array_dims", arrayDims).Signature(types.Text, array).Infallible().
			Doc("The bounds of each dimension, as text.").Example("array_dims(ARRAY[[4], [5]])", "[1:2][1:1]"),

		ext.Func2("array_position", func(a vector.Array, wanted arrays.Element) (int32, error) {
			return arrayPosition(a, wanted, ext.Nullable[int32]{Value: math.MinInt32, Valid: true})
		}).Signature(types.Int4, commonArray, common).
			Doc("The first subscript at which a value, or NULL, stands.").Example("array_position(ARRAY['a', 'b'], 'b')", "2"),
		ext.Func3("array_position", arrayPosition).Signature(types.Int4, commonArray, common, types.Int4).
			Doc("The first subscript, from a given one on, at which a value stands."),
		ext.Func3("array_positions", arrayPositions).Signature(ints, commonArray, common).
			Doc("Every subscript at which a value, or NULL, stands.").Example("array_positions(ARRAY[4, 5, 4], 4)", "{1,3}"),
		ext.Func3("array_remove", arrayRemove).Signature(commonArray, commonArray, common).
			Doc("Drops each element that is the value.").Example("array_remove(ARRAY[4, NULL, 5], NULL)", "{4,5}"),
		ext.Func4("array_replace", arrayReplace).Signature(commonArray, commonArray, common, common).
			Doc("Replaces each element that is the first value by the second.").
			Example("array_replace(ARRAY[4, 5, 4], 4, 0)", "{0,5,0}"),

		ext.Func3("array_fill", func(c *ext.Context, elem arrays.Element, lengths arrays.Array) (ext.Built, error) {
			return ext.Built{}, arrayFill(c, elem, lengths)
		}).Signature(array, types.AnyElement, ints).
			Doc("An array of copies of a value, with dimensions of these lengths.").
			Example("array_fill(7, ARRAY[2, 1])", "{{7},{7}}"),
		ext.Func4("array_fill",
			func(c *ext.Context, elem arrays.Element, lengths, lowerBounds arrays.Array) (ext.Built, error) {
				return ext.Built{}, arrayFill(c, elem, lengths, lowerBounds)
			}).Signature(array, types.AnyElement, ints, ints).
			Doc("An array of copies of a value, with these lengths and lower bounds."),

		ext.Func2("array_shuffle", arrayShuffle).Signature(array, array).Volatile().
			Doc("Puts the first dimension in random order.").Example("array_shuffle(ARRAY[4, 5, 6]) @> ARRAY[4, 5, 6]", "t"),
		ext.Func3("array_sample", arraySample).Signature(array, array, types.Int4).Volatile().
			Doc("Picks n items of the first dimension at random.").Example("cardinality(array_sample(ARRAY[4, 5, 6], 2))", "2"),
	)
}

func arrayDims(c *ext.Context, a vector.Array) (string, error) {
	if a.Len() == 0 {
		return "", ext.ErrNull
	}
	text := c.Buffer()
	for _, d := range a.Dims() {
		text = fmt.Appendf(text, "[%d:%d]", d.Lower, d.Lower+d.Len-1)
	}
	return c.Text(text), nil
}

// arraySearchStart returns the lower bound of an array that can be searched, and names the job if it cannot.
func arraySearchStart(a vector.Array, job string) (int32, error) {
	switch {
	case a.IsPlain():
		return 1, arrayCheckComparable(a)
	case len(a.Dims()) > 1:
		return 0, pgerr.Unsupported("%s multidimensional arrays", job)
	}
	return a.Dims()[0].Lower, arrayCheckComparable(a)
}

func arrayCheckComparable(a vector.Array) error {
	if a.Len() == 0 {
		return nil
	}
	return kernel.CheckComparable(a.Ref().Type().Elem)
}

func arrayPosition(a vector.Array, wanted arrays.Element, from ext.Nullable[int32]) (int32, error) {
	// A search for NULL among none ends before the type is asked for its equality.
	hopeless := !wanted.Valid && len(a.Dims()) <= 1
	for i := 0; hopeless && i < a.Len(); i++ {
		hopeless = !a.At(i).IsNull()
	}
	if hopeless {
		return 0, ext.ErrNull
	}
	lower, err := arraySearchStart(a, "searching for elements in")
	if err != nil {
		return 0, err
	}
	if !from.Valid && a.Len() > 0 {
		return 0, pgerr.New(pgerr.NullValueNotAllowed, "initial position must not be null")
	}
	for i := range a.Len() {
		if subscript := lower + int32(i); subscript >= from.Value && vector.Compare(a.At(i), wanted.Value) == 0 {
			return subscript, nil
		}
	}
	return 0, ext.ErrNull
}

func arrayPositions(c *ext.Context, a vector.Array, wanted arrays.Element) (ext.Built, error) {
	lower, err := arraySearchStart(a, "searching for elements in")
	out := c.BuildArray()
	for i := 0; err == nil && i < a.Len(); i++ {
		if vector.Compare(a.At(i), wanted.Value) == 0 {
			out.AddValue(int64(lower) + int64(i))
		}
	}
	return ext.Built{}, err
}

func arrayRemove(c *ext.Context, a vector.Array, unwanted arrays.Element) (ext.Built, error) {
	lower, err := arraySearchStart(a, "removing elements from")
	out := c.BuildArray()
	for i := 0; err == nil && i < a.Len(); i++ {
		if vector.Compare(a.At(i), unwanted.Value) != 0 {
			out.Add(a.At(i))
		}
	}
	if lower != 1 {
		out.SetDims([]types.Dim{{Lower: lower, Len: int32(out.Array().Len())}})
	}
	return ext.Built{}, err
}

func arrayReplace(c *ext.Context, a vector.Array, old, replacement arrays.Element) (ext.Built, error) {
	if err := arrayCheckComparable(a); err != nil {
		return ext.Built{}, err
	}
	out := c.BuildArray()
	for i := range a.Len() {
		if vector.Compare(a.At(i), old.Value) == 0 {
			out.Add(replacement.Value)
		} else {
			out.Add(a.At(i))
		}
	}
	if !a.IsPlain() {
		out.SetDims(a.Dims())
	}
	return ext.Built{}, nil
}

func arrayHasNull(a vector.Array) bool {
	for i := range a.Len() {
		if a.At(i).IsNull() {
			return true
		}
	}
	return false
}

// arrayFillDims reads the lengths, and the lower bounds if they follow.
func arrayFillDims(lists []arrays.Array) ([]types.Dim, error) {
	wrongNumber := pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
	for _, list := range lists {
		if !list.Valid {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
		}
	}
	lengths := lists[0].Value
	for _, list := range lists {
		switch {
		case len(list.Value.Dims()) > 1:
			return nil, wrongNumber.WithDetail("Dimension array must be one dimensional.")
		case arrayHasNull(list.Value):
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		case lengths.Len() > types.MaxDims:
			return nil, arrays.TooManyDims(lengths.Len())
		case list.Value.Len() != lengths.Len():
			return nil, wrongNumber.WithDetail("Low bound array has different size than dimensions array.")
		}
	}
	dims := make([]types.Dim, lengths.Len())
	for i := range dims {
		if dims[i] = (types.Dim{Lower: 1, Len: int32(lengths.At(i).Int())}); len(lists) > 1 {
			dims[i].Lower = int32(lists[1].Value.At(i).Int())
		}
	}
	return dims, nil
}

func arrayFill(c *ext.Context, elem arrays.Element, lists ...arrays.Array) error {
	dims, err := arrayFillDims(lists)
	if err != nil {
		return err
	}
	out, count := c.BuildArray(), min(len(dims), 1)
	for _, d := range dims {
		// The rows of a batch share one vector of elements, so the limit is on their sum.
		if count *= int(d.Len); d.Len < 0 || out.Array().Offset()+count > arrays.MaxElements {
			return arrays.ErrTooLarge
		}
	}
	if err := c.ReserveElements(count); err != nil {
		return err
	}
	for range count {
		out.Add(elem.Value)
	}
	return arrays.Shape(out, dims)
}

func arrayShuffle(c *ext.Context, a vector.Array) (ext.Built, error) {
	if out := c.BuildArray(); a.Len() > 0 {
		arrayAddRandom(out, a, a.Dims())
	}
	return ext.Built{}, nil
}

func arraySample(c *ext.Context, a vector.Array, n int32) (ext.Built, error) {
	var items int32
	if a.Len() > 0 {
		items = a.Dims()[0].Len
	}
	if n < 0 || n > items {
		return ext.Built{}, pgerr.New(pgerr.InvalidParameterValue, "sample size must be between 0 and %d", items)
	}
	if out := c.BuildArray(); n > 0 {
		arrayAddRandom(out, a, append([]types.Dim{{Lower: 1, Len: n}}, a.Dims()[1:]...))
	}
	return ext.Built{}, nil
}

// arrayAddRandom fills the shape with distinct items of a's first dimension.
func arrayAddRandom(out vector.ArrayBuilder, a vector.Array, shape []types.Dim) {
	items := int(a.Dims()[0].Len)
	size := a.Len() / items
	for _, item := range rand.Perm(items)[:shape[0].Len] {
		out.AddRange(a, item*size, (item+1)*size)
	}
	out.SetDims(shape)
}
