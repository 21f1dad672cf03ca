package postgres

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/ranges"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/rangetypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectRanges(x *ext.Extensions) {
	r := types.AnyRange
	injectRangeProperties(x, r, types.AnyElement, "int4range(1, 5)")
	x.InjectFunction(ext.Func2("range_merge", func(a, b string) (string, error) {
		return ranges.Decode(a).Merge(ranges.Decode(b)).Encode(), nil
	}).Signature(r, r, r).Infallible().
		Doc("The smallest range that holds both.").Example("range_merge(int4range(1, 2), int4range(4, 5))", "[1,5)"))
	for _, f := range rangetypes.All {
		injectRangeConstructors(x, f)
		injectMultirangeFunctions(x, f)
		injectRangeProperties(x, f.Multirange, f.Element, "")
	}
}

func injectRangeConstructors(x *ext.Extensions, f rangetypes.Family) {
	type bound = ext.Nullable[types.Value]
	construct := func(lower, upper bound, brackets ext.Nullable[string]) (string, error) {
		b := brackets.Value
		switch {
		case !brackets.Valid:
			return "", pgerr.New(pgerr.DataException, "range constructor flags argument must not be null")
		case len(b) != 2 || !strings.Contains("[(", b[:1]) || !strings.Contains("])", b[1:]):
			return "", pgerr.New(pgerr.SyntaxError, "invalid range bound flags").
				WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
		}
		set, err := f.Domain.Range(lower.Value, upper.Value, b[0] == '[', b[1] == ']')
		return set.Encode(), err
	}
	name, multi := f.Range.Name, f.Multirange.Name
	x.InjectFunction(
		ext.Func2(name, func(lower, upper bound) (string, error) {
			return construct(lower, upper, ext.Nullable[string]{Value: "[)", Valid: true})
		}).Signature(f.Range, f.Element, f.Element).
			Doc("The range from the first value up to the second. NULL is no bound.").Example(name+"(NULL, NULL)", "(,)"),
		ext.Func3(name, construct).Signature(f.Range, f.Element, f.Element, types.Text).
			Doc("The range between two values, with brackets such as '[]'."),
		ext.Func0(multi, func() (string, error) { return "", nil }).Signature(f.Multirange).
			Doc("The empty multirange.").Example(multi+"()", "{}"),
		ext.Func1(multi, rangeAsMultirange).Signature(f.Multirange, f.Range).Doc("The multirange of one range."),
		ext.Func1(multi, multirangeOf).Signature(f.Multirange, f.Range).Doc("The union of the ranges."),
	)
}

func rangeAsMultirange(r string) (string, error) { return r, nil }

func multirangeOf(list ext.Rest) (string, error) {
	if list.IsNull() {
		return "", ext.ErrNull
	}
	var spans []ranges.Span
	for i := range list.Len() {
		if list.At(i).IsNull() {
			return "", pgerr.New(pgerr.NullValueNotAllowed, "multirange values cannot contain null members")
		}
		spans = append(spans, ranges.Decode(list.At(i).Bytes())...)
	}
	return ranges.Normalize(spans).Encode(), nil
}

func injectMultirangeFunctions(x *ext.Extensions, f rangetypes.Family) {
	whole := "'(,)'::" + f.Range.Name
	x.InjectFunction(
		ext.Func1("multirange", rangeAsMultirange).Signature(f.Multirange, f.Range).
			Doc("The multirange of one range.").Example("multirange("+whole+")", "{(,)}"),
		ext.Func1("range_merge", func(m string) (string, error) { return ranges.Decode(m).Hull().Encode(), nil }).
			Signature(f.Range, f.Multirange).Doc("The smallest range that holds the multirange."),
		ext.Set1("unnest", func(m string, emit func(string) error) error {
			for _, span := range ranges.Decode(m) {
				if err := emit(ranges.Set{span}.Encode()); err != nil {
					return err
				}
			}
			return nil
		}).Signature(f.Range, f.Multirange).Doc("A row for each range."),
		rangeUnionAggregate().Signature(f.Multirange, f.Range).Example("range_agg("+whole+")", "{(,)}"),
		rangeUnionAggregate().Signature(f.Multirange, f.Multirange),
	)
}

// injectRangeProperties adds what ranges and multiranges share, with examples if given a sample [1,5).
func injectRangeProperties(x *ext.Extensions, t, element *types.Type, sample string) {
	add := func(f *ext.Function, doc, result string) {
		if sample != "" {
			f.Example(f.Definition.Name+"("+sample+")", result)
		}
		x.InjectFunction(f.Doc(doc))
	}
	bound := func(name string, cut func(ranges.Set) ranges.Cut) *ext.Function {
		return ext.Func1(name, func(r string) (types.Value, error) {
			if set := ranges.Decode(r); len(set) > 0 {
				return cut(set).Value(), nil
			}
			return nil, ext.ErrNull
		}).Signature(element, t).Infallible()
	}
	test := func(name string, cut func(ranges.Set) ranges.Cut, holds func(ranges.Cut) bool) *ext.Function {
		return ext.Func1(name, func(r string) (bool, error) {
			set := ranges.Decode(r)
			return len(set) > 0 && holds(cut(set)), nil
		}).Signature(types.Bool, t).Infallible()
	}
	lower, upper := ranges.Set.Lower, ranges.Set.Upper
	add(bound("lower", lower), "The lower bound, or NULL if there is none.", "1")
	add(bound("upper", upper), "The upper bound, or NULL if there is none.", "5")
	add(test("lower_inc", lower, ranges.Cut.IsBefore), "Whether the lower bound is inclusive.", "t")
	add(test("upper_inc", upper, ranges.Cut.IsAfter), "Whether the upper bound is inclusive.", "f")
	add(test("lower_inf", lower, ranges.Cut.IsEnd), "Whether there is no lower bound.", "f")
	add(test("upper_inf", upper, ranges.Cut.IsEnd), "Whether there is no upper bound.", "f")
	add(ext.Func1("isempty", func(r string) (bool, error) { return len(ranges.Decode(r)) == 0, nil }).
		Signature(types.Bool, t).Infallible(),
		"Whether it holds no value.", "f")
	add(foldAggregate("range_intersect_agg", func(a, b string) (string, error) {
		return ranges.Decode(a).Intersect(ranges.Decode(b)).Encode(), nil
	}).Signature(t, t), "What all the values have in common.", "[1,5)")
}

func rangeUnionAggregate() *ext.Function {
	type union struct {
		spans []ranges.Span
		seen  bool
	}
	return ext.Aggregate1("range_agg",
		func(u *union, r string) error {
			u.spans, u.seen = append(u.spans, ranges.Decode(r)...), true
			return nil
		},
		func(into, from *union) error {
			into.spans, into.seen = append(into.spans, from.spans...), into.seen || from.seen
			return nil
		},
		func(_ *ext.Context, u *union) (ext.Nullable[string], error) {
			return ext.Nullable[string]{Value: ranges.Normalize(u.spans).Encode(), Valid: u.seen}, nil
		}).Doc("The union of all the values.")
}
