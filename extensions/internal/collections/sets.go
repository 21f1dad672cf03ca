package collections

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Index numbers distinct values in the order in which they come. NULL is one of them.
type Index struct {
	Values []vector.Ref
	// positions is filled once there are too many values to search.
	positions map[string]int
	key       []byte
}

const mostSearched = 12

// Scratch returns an empty index, which is the same one each time for a call.
func Scratch(c *ext.Context) *Index {
	index, _ := ext.Prepare(c, "", func(string) (*Index, error) { return &Index{}, nil })
	index.Values, index.positions = index.Values[:0], nil
	return index
}

func (x *Index) keyOf(value vector.Ref) []byte {
	if x.key = x.key[:0]; !value.IsNull() {
		x.key = value.AppendKey(append(x.key, 1))
	}
	return x.key
}

// Find returns a value's position, or -1.
func (x *Index) Find(value vector.Ref) int {
	if x.positions == nil {
		return slices.IndexFunc(x.Values, func(other vector.Ref) bool { return vector.Compare(value, other) == 0 })
	}
	if position, ok := x.positions[string(x.keyOf(value))]; ok {
		return position
	}
	return -1
}

// Add returns a value's position, and whether it is new.
func (x *Index) Add(value vector.Ref) (position int, isNew bool) {
	if position = x.Find(value); position >= 0 {
		return position, false
	}
	if x.Values = append(x.Values, value); len(x.Values) > mostSearched {
		if x.positions == nil {
			x.positions = map[string]int{}
		}
		for i := len(x.positions); i < len(x.Values); i++ {
			x.positions[string(x.keyOf(x.Values[i]))] = i
		}
	}
	return len(x.Values) - 1, true
}

func (x *Index) addAll(a vector.Array) *Index {
	for i := range a.Len() {
		x.Add(a.At(i))
	}
	return x
}

// Build makes the values a function's result.
func Build(c *ext.Context, values []vector.Ref) (ext.Built, error) {
	list := c.BuildArray()
	for _, value := range values {
		list.Add(value)
	}
	return ext.Built{}, nil
}

func injectSets(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("array_distinct", func(c *ext.Context, a vector.Array) (ext.Built, error) {
			return Build(c, Scratch(c).addAll(a).Values)
		}).
			Signature(List, List).Doc("The elements without repeats.").Example("array_distinct(ARRAY[2, 1, 2])", "{2,1}"),
		ext.Func3("array_union", func(c *ext.Context, a, b vector.Array) (ext.Built, error) {
			return Build(c, Scratch(c).addAll(a).addAll(b).Values)
		}).Signature(List, List, List).
			Doc("The distinct elements of either array.").Example("array_union(ARRAY[1, 2], ARRAY[2, 3])", "{1,2,3}"),
		ext.Func3("array_except", func(c *ext.Context, a, b vector.Array) (ext.Built, error) {
			index := Scratch(c).addAll(b)
			excluded := len(index.Values)
			return Build(c, index.addAll(a).Values[excluded:])
		}).Signature(List, List, List).
			Doc("The distinct elements that only the first array has.").Example("array_except(ARRAY[1, 2], ARRAY[2])", "{1}"),
		ext.Func3("arrays_overlap", overlap).Signature(types.Bool, List, List).
			Doc("Whether two arrays share an element; NULL if only a NULL could be it.").
			Example("arrays_overlap(ARRAY[1, 2], ARRAY[2])", "t"))
}

// Intersect gives the distinct elements of a that b has too.
func Intersect(c *ext.Context, a, b vector.Array) (ext.Built, error) {
	list, index := c.BuildArray(), Scratch(c).addAll(b)
	taken := make([]bool, len(index.Values))
	for i := range a.Len() {
		if position := index.Find(a.At(i)); position >= 0 && !taken[position] {
			taken[position] = true
			list.Add(a.At(i))
		}
	}
	return ext.Built{}, nil
}

func overlap(c *ext.Context, a, b vector.Array) (bool, error) {
	index := Scratch(c).addAll(b)
	for i := range a.Len() {
		if !a.At(i).IsNull() && index.Find(a.At(i)) >= 0 {
			return true, nil
		}
	}
	if a.Len() > 0 && b.Len() > 0 && (HasNull(a) || HasNull(b)) {
		return false, ext.ErrNull
	}
	return false, nil
}
