package spark

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collated"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// search is a function that looks for one string in another, under a collation.
type search struct {
	result *types.Type
	// params has the types of the arguments. Third stands in for a third that is not given.
	params []*types.Type
	least  int
	third  expr.Expr
	// isReversed means that what is sought comes first.
	isReversed bool
	find       finder
}

// finder is given any third argument as a string or as an int64.
type finder = func(in *collated.Text, sought string, third types.Value) (types.Value, error)

func searchOf(result *types.Type, find finder, third ...*types.Type) search {
	params := append([]*types.Type{types.Text, types.Text}, third...)
	return search{result: result, params: params, least: len(params), third: typing.Text(""), find: find}
}

func (s search) reversed() search {
	s.isReversed = true
	return s
}

func (s search) orElse(third expr.Expr) search {
	s.least, s.third = 2, third
	return s
}

var searches = func() map[string]search {
	locate := searchOf(types.Int4, locateFrom, types.Int8).orElse(typing.Bigint(1))
	table := map[string]search{
		"contains":   searchOf(types.Bool, hasMatch(func([2]int, int) bool { return true })),
		"startswith": searchOf(types.Bool, hasMatch(func(span [2]int, _ int) bool { return span[0] == 0 })),
		"endswith":   searchOf(types.Bool, hasMatch(func(span [2]int, end int) bool { return span[1] == end })),
		"instr":      locate, "locate": locate.reversed(), "position": locate.reversed(),
		"replace": searchOf(types.Text, func(in *collated.Text, sought string, by types.Value) (types.Value, error) {
			return strings.Join(in.Split(sought), by.(string)), nil
		}, types.Text).orElse(typing.Text("")),
		"split_part":      searchOf(types.Text, partAt, types.Int8),
		"substring_index": searchOf(types.Text, upToMatch, types.Int8),
		"translate":       searchOf(types.Text, translateAlike, types.Text),
		"find_in_set": searchOf(types.Int4, func(in *collated.Text, sought string, _ types.Value) (types.Value, error) {
			return int64(slices.Index(strings.Split(in.Fold(in.Written), ","), in.Fold(sought)) + 1), nil
		}).reversed(),
	}
	for name, trim := range map[string]func(string, func(rune) bool) string{
		"btrim": strings.TrimFunc, "ltrim": strings.TrimLeftFunc, "rtrim": strings.TrimRightFunc,
	} {
		s := searchOf(types.Text, func(in *collated.Text, set string, _ types.Value) (types.Value, error) {
			characters := in.Searching(set)
			return trim(in.Written, func(r rune) bool { return characters.Matches(string(r)) != nil }), nil
		})
		table["trim "+name], table[strings.TrimPrefix(name, "b")] = s, s.reversed()
	}
	table["btrim"] = table["trim btrim"]
	return table
}()

func (s search) build(c ext.Call, by *collated.Collation) (_ expr.Expr, err error) {
	args := append(slices.Clone(c.Args), s.third)[:3]
	for i, t := range s.params {
		if args[i], err = engine.Cast(c, args[i], typing.Plain(t)); err != nil {
			return nil, err
		}
	}
	if s.isReversed {
		args[0], args[1] = args[1], args[0]
	}
	kernel := ext.Func3(c.Name, func(in, sought string, third vector.Ref) (types.Value, error) {
		return s.find(by.Searching(in), sought, third.Value())
	})
	known, _ := searchKernels.LoadOrStore([2]string{c.Name, by.Name}, kernel)
	return known.(*ext.Function).Call(s.result, args...), nil
}

// searchKernels has one for each function and collation, so that two calls that are written alike are equal.
var searchKernels sync.Map

func hasMatch(test func(span [2]int, end int) bool) finder {
	return func(in *collated.Text, sought string, _ types.Value) (types.Value, error) {
		passes := func(span [2]int) bool { return test(span, len(in.Written)) }
		return slices.ContainsFunc(in.Matches(sought), passes), nil
	}
}

func locateFrom(in *collated.Text, sought string, from types.Value) (types.Value, error) {
	if from.(int64) < 1 {
		return int64(0), nil
	} else if sought == "" {
		return int64(1), nil
	}
	position, counted := int64(1), 0
	for _, span := range in.Matches(sought) {
		position, counted = position+int64(utf8.RuneCountInString(in.Written[counted:span[0]])), span[0]
		if position >= from.(int64) {
			return position, nil
		}
	}
	return int64(0), nil
}

func partAt(in *collated.Text, separator string, number types.Value) (types.Value, error) {
	parts, n := in.Split(separator), number.(int64)
	if n == 0 {
		return nil, packkit.Invalid("the parts of split_part count from 1")
	} else if n < 0 {
		n += int64(len(parts)) + 1
	}
	if n < 1 || n > int64(len(parts)) {
		return "", nil
	}
	return parts[n-1], nil
}

func upToMatch(in *collated.Text, separator string, count types.Value) (types.Value, error) {
	spans := in.Matches(separator)
	switch n, found := count.(int64), int64(len(spans)); {
	case n == 0 || separator == "":
		return "", nil
	case n > found || n < -found:
		return in.Written, nil
	case n > 0:
		return in.Written[:spans[n-1][0]], nil
	default:
		return in.Written[spans[found+n][1]:], nil
	}
}

func translateAlike(in *collated.Text, from string, to types.Value) (types.Value, error) {
	replacements, others := map[string]rune{}, []rune(to.(string))
	for i, r := range slices.Backward([]rune(from)) { // so that the first counts
		if replacements[in.Fold(string(r))] = -1; i < len(others) {
			replacements[in.Fold(string(r))] = others[i]
		}
	}
	return strings.Map(func(r rune) rune { return cmp.Or(replacements[in.Fold(string(r))], r) }, in.Written), nil
}
