package spark

import (
	"math"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectSearching(x *ext.Extensions) {
	test := func(name string, holds func(s, part string) bool) []*ext.Function {
		f := ext.Func2(name, func(s, part string) (bool, error) { return holds(s, part), nil }).Infallible()
		return []*ext.Function{f, f.Named(name).Signature(types.Bool, types.Bytea, types.Bytea)}
	}
	packkit.Define(x, "Whether a string has another within it.", "contains('team', 'ea')", "t",
		test("contains", strings.Contains)...)
	packkit.Define(x, "Whether a string has a prefix.", "startswith('team', 'te')", "t",
		test("startswith", strings.HasPrefix)...)
	packkit.Define(x, "Whether a string has a suffix.", "endswith('team', 'am')", "t", test("endswith", strings.HasSuffix)...)
	packkit.Define(x, "The position at which a substring first starts, or 0.", "instr('banana', 'an')", "2",
		packkit.Postgres("instr", "strpos", types.Int4, types.Text, types.Text))
	packkit.Define(x, "Where a substring, which comes first, starts at or after a position, or 0.",
		"locate('an', 'banana', 3)", "4", ext.Func3("locate", locate).Defaults("1").Infallible())
	x.InjectFunction(ext.Func3("position", locate).Defaults("1").Infallible().
		Doc("Where a substring, which comes first, starts at or after a position, or 0.").
		Example("spark.position('an', 'banana', 3)", "4"))
	packkit.Define(x, "The place of a text in a list with commas, or 0.", "find_in_set('b', 'a,b')", "2",
		ext.Func2("find_in_set", findInSet).Infallible())

	packkit.Define(x, "The part from a position, which counts from the end if it is negative.", "substr('planet', -3, 2)",
		"ne", textOrBinary(
			ext.Func4("substr", substringOf).Infallible().Signature(nil, nil, types.Int4, types.Int4).
				Defaults("2147483647"))...).Alias("substring")
	packkit.Define(x, "The first so many characters.", "left('planet', 4)", "plan", textOrBinary(
		ext.Func3("left", func(c *ext.Context, s string, n int32) (string, error) { return substringOf(c, s, 1, n) }).
			Infallible().Signature(nil, nil, types.Int4))...)
	packkit.Define(x, "The last so many characters.", "right('planet', 3)", "net",
		ext.Func3("right", func(c *ext.Context, s string, n int32) (string, error) { return substringOf(c, s, -n, n) }).
			Infallible())
	packkit.Define(x, "Replaces so many characters from a position, by default as many as replace them.",
		"overlay('planet', 'u', 3, 2)", "pluet",
		ext.Func5("overlay", overlay).Defaults("-1"), ext.Func5("overlay", overlay).
			Signature(types.Bytea, types.Bytea, types.Bytea, types.Int4, types.Int4).Defaults("-1"))
	packkit.Define(x, "The nth field between delimiters, from the end if n is negative.", "split_part('a,b', ',', -1)", "b",
		packkit.Postgres("split_part", "split_part", types.Text, types.Text, types.Text, types.Int4))
	packkit.Define(x, "What comes before the nth delimiter, or after it if n is negative.",
		"substring_index('a.b.c', '.', 2)", "a.b",
		ext.Func3("substring_index", substringIndex).Infallible())
}

func locate(part, s string, from ext.Nullable[int32]) (int32, error) {
	if !from.Valid || from.Value < 1 {
		return 0, nil
	} else if part == "" {
		return 1, nil
	}
	if found := text.Characters.Position(s[text.Offset(s, int(from.Value)-1):], part); found > 0 {
		return int32(found) + from.Value - 1, nil
	}
	return 0, nil
}

func findInSet(s, list string) (place int32, _ error) {
	for item := range strings.SplitSeq(list, ",") {
		if place++; item == s {
			return place, nil
		}
	}
	return 0, nil
}

func substringOf(c *ext.Context, s string, position, length int32) (string, error) {
	unit, start := scalars.UnitOf(c), max(int64(position)-1, 0)
	if position < 0 {
		start = int64(unit.Length(s)) + int64(position)
	}
	s = s[scalars.Offset(unit, s, start):]
	return s[:scalars.Offset(unit, s, int64(length)+min(start, 0))], nil
}

func overlay(c *ext.Context, s, replacement string, position, length int32) (string, error) {
	if length < 0 {
		length = int32(scalars.UnitOf(c).Length(replacement))
	}
	before, _ := substringOf(c, s, 1, position-1) // which cannot fail
	after, _ := substringOf(c, s, position+length, math.MaxInt32)
	out, err := text.AppendAll(c, c.Buffer(), before, replacement, after)
	return c.Text(out), err
}

// substringIndex counts delimiters that overlap too.
func substringIndex(s, delimiter string, n int32) (string, error) {
	if delimiter == "" || n == 0 {
		return "", nil
	}
	at := -1
	if n > 0 {
		for ; n > 0; n-- {
			i := strings.Index(s[at+1:], delimiter)
			if at += 1 + i; i < 0 {
				return s, nil
			}
		}
		return s[:at], nil
	}
	for end := len(s); n < 0; n, end = n+1, at+len(delimiter)-1 {
		if at = strings.LastIndex(s[:end], delimiter); at < 0 {
			return s, nil
		}
	}
	return s[at+len(delimiter):], nil
}
