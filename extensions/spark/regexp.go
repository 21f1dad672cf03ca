package spark

import (
	"cmp"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javaregex"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var java scalars.Syntax = javaregex.Java

func injectRegexps(x *ext.Extensions) {
	str := types.Text
	packkit.Define(x, "Whether a pattern matches anywhere.", "regexp_like('a1', '[0-9]')", "t",
		ext.Func3("regexp_like", java.Like)).Alias("regexp", "rlike")
	packkit.Define(x, "Counts the matches of a pattern.", "regexp_count('a1b2', '[0-9]')", "2",
		ext.Func3("regexp_count", java.Count).Signature(types.Int4, str, str))
	packkit.Define(x, "A group of the first match, by default the first, or an empty text.",
		"regexp_extract('a12', '([0-9])2')", "1", ext.Func4("regexp_extract", regexpExtract).Defaults("1"))
	packkit.Define(x, "A group of each match, by default the first.", "regexp_extract_all('a1b2', '([0-9])')", "{1,2}",
		ext.Func4("regexp_extract_all", regexpExtractAll).Signature(str.Array(), str, str, types.Int4).Defaults("1"))
	packkit.Define(x, "The first match, or NULL if it is empty or there is none.", "regexp_substr('a12', '[0-9]+')", "12",
		ext.Func3("regexp_substr", func(c *ext.Context, s, pattern string) (ext.Nullable[string], error) {
			found, err := regexpExtract(c, s, pattern, 0)
			return ext.Nullable[string]{Value: found, Valid: found != ""}, err
		}))
	packkit.Define(x, "Where the first match starts, or 0.", "regexp_instr('ab1', '[0-9]')", "3",
		ext.Func4("regexp_instr", func(c *ext.Context, s, pattern string, _ int32) (int32, error) {
			m, found, err := java.First(c, s, pattern)
			if !found {
				return 0, err
			}
			return int32(text.Length(s[:m.Start])) + 1, nil
		}).Defaults("0"))
	packkit.Define(x, "Replaces each match from a position on, with $1 for a group.",
		"regexp_replace('a1', '([0-9])', '<$1>')", "a<1>",
		ext.Func5("regexp_replace", regexpReplace).Defaults("1"))
	packkit.Define(x, "Splits at the matches of a pattern, into at most so many parts.", "split('a1b2c', '[0-9]', 2)",
		"{a,b2c}",
		ext.Func4("split", regexpSplit).Signature(str.Array(), str, str, types.Int4).Defaults("-1"))
}

// regexpExtract, like Spark's, minds a group that does not exist only when there is a match.
func regexpExtract(c *ext.Context, s, pattern string, group int32) (string, error) {
	m, found, err := java.First(c, s, pattern)
	if found {
		if _, err = java.Compile(c, pattern, int64(group)); err == nil {
			part, _ := m.Group(int(group))
			return part, nil
		}
	}
	return "", err
}

func regexpExtractAll(c *ext.Context, s, pattern string, group int32) (ext.Built, error) {
	parts := c.BuildArray()
	var noGroup error
	err := java.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
		if _, noGroup = java.Compile(c, pattern, int64(group)); noGroup == nil {
			part, _ := m.Group(int(group))
			parts.AddBytes(part)
		}
		return noGroup == nil
	})
	return ext.Built{}, cmp.Or(err, noGroup)
}

func regexpReplace(c *ext.Context, s, pattern, replacement string, position int32) (string, error) {
	if position < 1 {
		return "", packkit.Invalid("the position of regexp_replace must be at least 1")
	}
	start := text.Offset(s, int(position)-1)
	if start == 0 {
		return java.Replace(c, s, pattern, replacement)
	} else if start == len(s) {
		return s, nil
	}
	rest, err := java.Replace(c, s[start:], pattern, replacement)
	return s[:start] + rest, err
}

func regexpSplit(c *ext.Context, s, pattern string, limit int32) (_ ext.Built, err error) {
	parts, end := c.BuildArray(), 0
	if limit != 1 {
		err = java.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
			if m.End > 0 && (pattern != "" || m.End < len(s)) {
				parts.AddBytes(s[end:m.Start])
				end, limit = m.End, max(limit, 0)-1
			}
			return limit != 1
		})
	}
	parts.AddBytes(s[end:])
	return ext.Built{}, err
}
