package presto

import (
	"cmp"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/javaregex"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var joni scalars.Syntax = javaregex.Joni

func injectRegexps(x *ext.Extensions) {
	str := types.Text
	packkit.Define(x, "Whether a pattern matches anywhere.", `regexp_like('a1', '\d')`, "t",
		ext.Func3("regexp_like", joni.Like))
	packkit.Define(x, "Counts the matches of a pattern.", `regexp_count('a1b2', '\d')`, "2",
		ext.Func3("regexp_count", joni.Count))
	packkit.Define(x, "The first match, or a group of it.", `regexp_extract('a12', '(\d)\d', 1)`, "1",
		ext.Func4("regexp_extract", regexpExtract).Defaults("0"))
	packkit.Define(x, "Every match, or a group of each.", `regexp_extract_all('a1b2', '\d')`, "{1,2}",
		ext.Func4("regexp_extract_all", regexpExtractAll).Signature(str.Array(), str, str, types.Int8).Defaults("0"))
	packkit.Define(x, "Where the nth match from a position starts, or -1.", `regexp_position('a1b2', '\d', 1, 2)`, "4",
		ext.Func5("regexp_position", regexpPosition).Defaults("1", "1"))
	packkit.Define(x, "Splits at the matches of a pattern.", `regexp_split('a1b', '\d')`, "{a,b}",
		ext.Func3("regexp_split", regexpSplit).Signature(str.Array(), str, str))
	packkit.Define(x, "Replaces each match, by a text with $1 for a group or by a lambda of the groups.",
		`regexp_replace('a1', '(\d)', '<$1>')`, "a<1>",
		ext.Func4("regexp_replace", joni.Replace).Defaults(""), ext.Builder("regexp_replace", replaceByLambda).
			Signature(str, str, str, types.Lambda))
}

func regexpExtract(c *ext.Context, s, pattern string, group int64) (string, error) {
	if _, err := joni.Compile(c, pattern, group); err != nil {
		return "", err
	}
	m, found, err := joni.First(c, s, pattern)
	if found {
		if part, ok := m.Group(int(group)); ok {
			return part, nil
		}
	}
	return "", cmp.Or(err, ext.ErrNull)
}

func regexpExtractAll(c *ext.Context, s, pattern string, group int64) (ext.Built, error) {
	if _, err := joni.Compile(c, pattern, group); err != nil {
		return ext.Built{}, err
	}
	parts := c.BuildArray()
	return ext.Built{}, joni.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
		if part, ok := m.Group(int(group)); ok {
			parts.AddBytes(part)
		} else {
			parts.AddValue(nil)
		}
		return true
	})
}

func regexpPosition(c *ext.Context, s, pattern string, start, n int64) (int32, error) {
	if start < 1 || n < 1 {
		return 0, packkit.Invalid("the start and the occurrence of regexp_position must be at least 1")
	}
	position := int32(-1)
	if start > int64(text.Length(s)) {
		return position, nil
	}
	err := joni.Each(c, s, pattern, text.Offset(s, int(start-1)), func(m javaregex.Match) bool {
		if n--; n == 0 {
			position = int32(text.Length(s[:m.Start])) + 1
		}
		return n > 0
	})
	return position, err
}

func regexpSplit(c *ext.Context, s, pattern string) (ext.Built, error) {
	parts, end := c.BuildArray(), 0
	err := joni.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
		parts.AddBytes(s[end:m.Start])
		end = m.End
		return true
	})
	parts.AddBytes(s[end:])
	return ext.Built{}, err
}

var (
	regexpGroups = ext.Func3("regexp_groups", groupsOfMatches)
	regexpSplice = ext.Func4("regexp_replace", replaceInTurn)
)

// replaceByLambda runs the lambda over the groups of all matches, and then puts its results between the rest of the text.
func replaceByLambda(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	lambda, _ := args[2].(*expr.Lambda)
	if lambda.Arity != 1 {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "the lambda of regexp_replace takes one parameter")
	}
	return expr.Once(args[0], func(s expr.Expr) (expr.Expr, error) {
		return expr.Once(args[1], func(pattern expr.Expr) (expr.Expr, error) {
			matches := regexpGroups.Call(types.ListOf(types.Text.Array()), s, pattern)
			replacements, err := expr.Transform(matches, func(groups expr.Expr) (expr.Expr, error) {
				body, err := lambda.Apply(groups)
				if err != nil {
					return nil, err
				}
				return b.Cast(body, types.Text)
			})
			if err != nil {
				return nil, err
			}
			return regexpSplice.Call(types.Text, s, pattern, replacements), nil
		})
	})
}

func groupsOfMatches(c *ext.Context, s, pattern string) (ext.Built, error) {
	re, err := joni.Compile(c, pattern, 0)
	if err != nil {
		return ext.Built{}, err
	}
	matches := c.BuildArray()
	return ext.Built{}, joni.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
		groups := make([]types.Value, re.Groups())
		for i := range groups {
			if part, ok := m.Group(i + 1); ok {
				groups[i] = part
			}
		}
		matches.AddValue(types.NewArray(groups...))
		return true
	})
}

func replaceInTurn(c *ext.Context, s, pattern string, replacements vector.Array) (string, error) {
	out, end, i := c.Buffer(), 0, 0
	var failure error
	err := joni.Each(c, s, pattern, 0, func(m javaregex.Match) bool {
		if failure = ext.ErrNull; !replacements.At(i).IsNull() {
			out, failure = text.AppendAll(c, out, s[end:m.Start], replacements.At(i).Bytes())
		}
		end, i = m.End, i+1
		return failure == nil
	})
	return c.Text(append(out, s[end:]...)), cmp.Or(err, failure)
}
