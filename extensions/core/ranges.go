package core

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/ranges"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/rangetypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// rangeOperand is a type as an operator's function names it.
type rangeOperand struct {
	name string
	typ  *types.Type
}

func injectRanges(x *ext.Extensions) {
	anyRange := rangeOperand{"range", types.AnyRange}
	kernel.InjectComparisons(x, "range_", anyRange.typ, anyRange.typ)
	injectRangeTests(x, anyRange, anyRange)
	injectRangeOperators(x, anyRange, types.AnyElement)
	for _, f := range rangetypes.All {
		single, multi := rangeOperand{"range", f.Range}, rangeOperand{"multirange", f.Multirange}
		x.InjectType(f.Range, f.Multirange)
		kernel.InjectComparisons(x, "multirange_", multi.typ, multi.typ)
		injectRangeTests(x, multi, multi)
		injectRangeTests(x, multi, single)
		injectRangeTests(x, single, multi)
		injectRangeOperators(x, multi, f.Element)
		x.InjectCast(ext.Explicit, ext.Func1(f.Multirange.Name, func(r string) (string, error) { return r, nil }).
			Signature(f.Multirange, f.Range).Infallible())
	}
}

// neitherEmpty makes a test of where sets lie, which is false if one lies nowhere.
func neitherEmpty(test func(a, b ranges.Set) bool) func(a, b ranges.Set) bool {
	return func(a, b ranges.Set) bool { return len(a) > 0 && len(b) > 0 && test(a, b) }
}

var rangeTests = []struct {
	symbol, name, doc string
	test              func(a, b ranges.Set) bool
}{
	{"@>", "contains", "Whether the first holds all of the second.", ranges.Set.Contains},
	{"<@", "contained_by", "Whether the second holds all of the first.", func(a, b ranges.Set) bool { return b.Contains(a) }},
	{"&&", "overlaps", "Whether they have a value in common.", ranges.Set.Overlaps},
	{"<<", "before", "Whether the first ends before the second starts.",
		neitherEmpty(func(a, b ranges.Set) bool { return a.Upper().Compare(b.Lower()) <= 0 })},
	{">>", "after", "Whether the first starts after the second ends.",
		neitherEmpty(func(a, b ranges.Set) bool { return a.Lower().Compare(b.Upper()) >= 0 })},
	{"&<", "overleft", "Whether the first ends no later than the second.",
		neitherEmpty(func(a, b ranges.Set) bool { return a.Upper().Compare(b.Upper()) <= 0 })},
	{"&>", "overright", "Whether the first starts no earlier than the second.",
		neitherEmpty(func(a, b ranges.Set) bool { return a.Lower().Compare(b.Lower()) >= 0 })},
	{"-|-", "adjacent", "Whether one starts just where the other ends.",
		neitherEmpty(func(a, b ranges.Set) bool {
			return a.Upper().Compare(b.Lower()) == 0 || a.Lower().Compare(b.Upper()) == 0
		})},
}

func injectRangeTests(x *ext.Extensions, left, right rangeOperand) {
	for _, t := range rangeTests {
		name := left.name + "_" + t.name + "_" + right.name
		if left.typ == types.AnyRange {
			name = strings.TrimSuffix(name, "_range")
		}
		x.InjectOperator(t.symbol,
			ext.Func2(name, func(a, b string) (bool, error) { return t.test(ranges.Decode(a), ranges.Decode(b)), nil }).
				Signature(types.Bool, left.typ, right.typ).Infallible().Doc(t.doc))
	}
}

func injectRangeOperators(x *ext.Extensions, operand rangeOperand, element *types.Type) {
	t := operand.typ
	holds := func(r string, value types.Value) (bool, error) {
		return ranges.Decode(r).Overlaps(ranges.Point(value)), nil
	}
	x.InjectOperator("@>", ext.Func2(operand.name+"_contains_elem", holds).
		Signature(types.Bool, t, element).Infallible().Doc("Whether it holds the value."))
	x.InjectOperator("<@", ext.Func2("elem_contained_by_"+operand.name, func(value types.Value, r string) (bool, error) {
		return holds(r, value)
	}).
		Signature(types.Bool, element, t).Infallible().Doc("Whether the value is in it."))

	combine := func(name, noun string, op func(a, b ranges.Set) ranges.Set) *ext.Function {
		return ext.Func2(operand.name+"_"+name, func(a, b string) (string, error) {
			result := op(ranges.Decode(a), ranges.Decode(b))
			if t == types.AnyRange && len(result) > 1 {
				return "", pgerr.New(pgerr.DataException, "result of range %s would not be contiguous", noun)
			}
			return result.Encode(), nil
		}).Signature(t, t, t).Doc("The " + noun + " of the two.")
	}
	x.InjectOperator("+", combine("union", "union", ranges.Set.Union))
	x.InjectOperator("*", combine("intersect", "intersection", ranges.Set.Intersect))
	x.InjectOperator("-", combine("minus", "difference", ranges.Set.Minus))
}
