package presto

import (
	"cmp"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// mostElements bounds the arrays that are made from a count.
const mostElements = 10000

func injectArrays(x *ext.Extensions) {
	list, element := collections.List, collections.Element
	collections.Inject(x)
	collections.Sequences{CheckLength: checkElementCount}.Inject(x, types.Int8)
	x.InjectFunction(collections.Join(scientific)...)
	x.InjectFunction(
		collections.Flatten(true),
		collections.SortWith(1),
		collections.Match("all_match", false, false).
			Doc("Whether a lambda is true for every element.").Example("all_match(ARRAY[1, 2], x -> x > 1)", "f"),
		collections.Match("any_match", true, true).
			Doc("Whether a lambda is true for some element.").Example("any_match(ARRAY[1, 2], x -> x > 1)", "t"),
		collections.Match("none_match", true, false).
			Doc("Whether a lambda is true for no element.").Example("none_match(ARRAY[1, 2], x -> x > 2)", "t"),
		ext.Func1("cardinality", countElements).Signature(types.Int8, list).
			Doc("The number of elements.").Example("cardinality(ARRAY[ARRAY[1, 2]])", "1"),
		ext.Func2("contains", collections.Contains).Signature(types.Bool, list, element).
			Doc("Whether an element equals a value.").Example("contains(ARRAY[1, 2], 2)", "t"),
		ext.Builder("contains", inNetwork).Signature(types.Bool, types.Text, types.Inet).
			Doc("Whether an address is in a network.").Example("contains('10.0.0.0/8', inet '10.1.1.1')", "t"),
		ext.Func2("contains_sequence", containsSequence).Signature(types.Bool, list, list).
			Doc("Whether the second array is a run of the first.").
			Example("contains_sequence(ARRAY[1, 2, 3], ARRAY[2, 3])", "t"),
		ext.Func2("element_at", collections.ElementAt).Signature(element, list, types.Int8).
			Doc("The element at a position from either end, or NULL.").Example("element_at(ARRAY[7, 8], -1)", "8"),
		arrayExtreme("array_max", greatestFirst).
			Doc("The greatest element, or NULL if one is NULL.").Example("array_max(ARRAY[1, 2])", "2"),
		arrayExtreme("array_min", vector.Compare).
			Doc("The least element, or NULL if one is NULL.").Example("array_min(ARRAY[1, 2])", "1"),
		ext.Func3("array_intersect", func(c *ext.Context, a, b vector.Array) (ext.Built, error) {
			if a.Len() < b.Len() {
				a, b = b, a
			}
			return collections.Intersect(c, a, b)
		}).Signature(list, list, list).
			Doc("The distinct elements of both arrays.").Example("array_intersect(ARRAY[1, 2], ARRAY[2, 3])", "{2}"),
		ext.Func2("array_histogram", arrayHistogram).Signature(list, list).
			Returns(func(args []expr.Expr) (*types.Type, error) { return types.MapOf(args[0].Type().Elem, types.Int8), nil }).
			Doc("How often each element comes.").Example("array_histogram(ARRAY['a', 'a'])", `{"a": 2}`),
		ext.Func3("repeat", func(c *ext.Context, value ext.Nullable[vector.Ref], count int64) (ext.Built, error) {
			if count < 0 || count > mostElements {
				return ext.Built{}, packkit.Invalid("the count of repeat must be between 0 and %d", mostElements)
			}
			return collections.Repeat(c, value, count)
		}).Signature(list, element, types.Int8).Returns(collections.ListOfFirst).
			Doc("An array of copies of a value.").Example("repeat(7, 2)", "{7,7}"),
		ext.Func3("trim_array", func(c *ext.Context, a vector.Array, n int64) (ext.Built, error) {
			if n < 0 || n > int64(a.Len()) {
				return ext.Built{}, packkit.Invalid("number of elements to trim must be between 0 and %d", a.Len())
			}
			c.BuildArray().AddRange(a, 0, a.Len()-int(n))
			return ext.Built{}, nil
		}).Signature(list, list, types.Int8).
			Doc("An array without its last elements.").Example("trim_array(ARRAY[1, 2], 1)", "{1}"),
		ext.Func3("ngrams", ngrams).Signature(list, list, types.Int8).Returns(collections.ListOfFirst).
			Doc("Each run of n elements.").Example("ngrams(ARRAY[1, 2, 3], 2)", "[[1, 2], [2, 3]]"),
		ext.Func3("combinations", combinations).Signature(list, list, types.Int8).Returns(collections.ListOfFirst).
			Doc("Each choice of n elements.").Example("combinations(ARRAY[1, 2, 3], 2)", "[[1, 2], [1, 3], [2, 3]]"),
		concatElement(0, element, list).Doc("An array with an element before it."),
		concatElement(1, list, element).Doc("An array with an element after it."),
		zipArrays().Doc("Rows of the elements at each position.").
			Example("map_from_entries(zip(ARRAY['a'], ARRAY[1]))", `{"a": 1}`))
}

func countElements(a vector.Array) (int64, error) { return int64(a.Len()), nil }

func checkElementCount(n uint64) error {
	if n > mostElements {
		return packkit.Invalid("a sequence must not have more than %d elements", mostElements)
	}
	return nil
}

// scientific writes a float as Presto's cast to varchar does, as in 1.5E0.
func scientific(f float64, bits int) string {
	digits, exponent, finite := strings.Cut(strconv.FormatFloat(f, 'E', -1, bits), "E")
	if !finite {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(digits)
	}
	if f != 0 && !strings.Contains(digits, ".") {
		digits += ".0"
	}
	power, _ := strconv.Atoi(exponent)
	return digits + "E" + strconv.Itoa(power)
}

// greatestFirst puts NaN last, as the ascending order does.
func greatestFirst(a, b vector.Ref) int {
	if a.Type().Kind == types.KindFloat {
		return cmp.Compare(b.Float(), a.Float())
	}
	return vector.Compare(b, a)
}

func arrayExtreme(name string, compare func(a, b vector.Ref) int) *ext.Function {
	return ext.Func1(name, func(a vector.Array) (vector.Ref, error) {
		if collections.HasNull(a) {
			return vector.Ref{}, nil
		}
		return collections.Best(a, compare), nil
	}).Signature(collections.Element, collections.List)
}

func concatElement(place int, params ...*types.Type) *ext.Function {
	return ext.Builder("concat", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		args[place] = kernel.MakeArray(args[1-place].Type(), []expr.Expr{args[place]})
		return b.Call("presto.concat", args...)
	}).Signature(collections.List, params...)
}

func zipArrays() *ext.Function {
	return packkit.Variadic(ext.Builder("zip", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		return collections.Zip(args, func(i int) string { return "field" + strconv.Itoa(i) })
	}), types.AnyArray, types.Any, types.Any)
}

func containsSequence(a, run vector.Array) (bool, error) {
	for start := 0; start+run.Len() <= a.Len(); start++ {
		same := 0
		for same < run.Len() && vector.Compare(a.At(start+same), run.At(same)) == 0 {
			same++
		}
		if same == run.Len() {
			return true, nil
		}
	}
	return false, nil
}

func arrayHistogram(c *ext.Context, a vector.Array) (ext.Built, error) {
	var counts collections.Counts
	for i := range a.Len() {
		if !a.At(i).IsNull() {
			counts.Count(a.At(i), 1)
		}
	}
	return counts.Build(c)
}

func ngrams(c *ext.Context, a vector.Array, n int64) (ext.Built, error) {
	if n < 1 {
		return ext.Built{}, packkit.Invalid("the length of an n-gram must be positive")
	}
	size := int(min(n, int64(a.Len())))
	if err := collections.CheckLength(uint64(size * (a.Len() - size + 1))); err != nil {
		return ext.Built{}, err
	}
	runs := c.BuildArray()
	for start := range a.Len() - size + 1 {
		collections.AddList(runs).AddRange(a, start, start+size)
	}
	return ext.Built{}, nil
}

// combinations orders its choices by their last elements first.
func combinations(c *ext.Context, a vector.Array, n int64) (ext.Built, error) {
	const largest, mostChosen = 5, 100000
	if n < 0 || n > largest {
		return ext.Built{}, packkit.Invalid("the size of a combination must be between 0 and %d", largest)
	}
	choices, chosen := c.BuildArray(), make([]int, n)
	var choose func(left, before int) error
	choose = func(left, before int) (err error) {
		if left > 0 {
			for last := left - 1; last < before && err == nil; last++ {
				chosen[left-1] = last
				err = choose(left-1, last)
			}
			return err
		}
		choice := collections.AddList(choices)
		for _, i := range chosen {
			choice.Add(a.At(i))
		}
		if choices.Array().Len()*len(chosen) > mostChosen {
			return packkit.Invalid("the combinations must not have more than %d elements in all", mostChosen)
		}
		return nil
	}
	return ext.Built{}, choose(len(chosen), a.Len())
}

func inNetwork(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	network, err := b.Cast(args[0], types.CIDR)
	if err != nil {
		return nil, err
	}
	return b.Operator(">>=", network, args[1])
}
