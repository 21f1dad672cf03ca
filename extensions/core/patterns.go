package core

import (
	"context"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/pattern"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectPatterns(x *ext.Extensions) {
	// A char(n) is matched with its padding, so it cannot go through the cast to text.
	for _, t := range []*types.Type{types.Text, types.Bpchar, types.Name} {
		for symbol, f := range map[string]*ext.Function{
			"~~":   likeOperator("like", pattern.Characters, true),
			"!~~":  likeOperator("nlike", pattern.Characters, false),
			"~~*":  likeOperator("iclike", pattern.IgnoreCase, true),
			"!~~*": likeOperator("icnlike", pattern.IgnoreCase, false),
			"~":    regexpOperator("regexeq", 0, true),
			"!~":   regexpOperator("regexne", 0, false),
			"~*":   regexpOperator("icregexeq", pattern.FoldCase, true),
			"!~*":  regexpOperator("icregexne", pattern.FoldCase, false),
		} {
			f.Definition.Name = t.Name + f.Definition.Name
			x.InjectOperator(symbol, f.Signature(types.Bool, t, types.Text))
		}
	}
	x.InjectOperator("~~", likeOperator("bytealike", pattern.Bytes, true).Signature(types.Bool, types.Bytea, types.Bytea))
	x.InjectOperator("!~~", likeOperator("byteanlike", pattern.Bytes, false).Signature(types.Bool, types.Bytea, types.Bytea))

	const escapeDoc, similarDoc = "A LIKE pattern rewritten for the backslash as its escape.", "A SIMILAR TO pattern as a regular expression."
	x.InjectFunction(
		likeOperator("like", pattern.Characters, true).Example(`"like"('parquet', 'p%t')`, "t"),
		likeOperator("notlike", pattern.Characters, false).Example("notlike('parquet', 'p%t')", "f"),
		ext.Func2("like_escape", func(p, escape string) (string, error) {
			return pattern.LikeEscape(p, escape, pattern.Characters)
		}).
			Doc(escapeDoc).Example("'5%' LIKE '_#%' ESCAPE '#'", "t"),
		ext.Func2("like_escape", func(p, escape string) (string, error) {
			return pattern.LikeEscape(p, escape, pattern.Bytes)
		}).
			Signature(types.Bytea, types.Bytea, types.Bytea).Doc(escapeDoc),
		ext.Func2("similar_to_escape", pattern.SimilarToRegexp).Doc(similarDoc),
		ext.Func1("similar_to_escape", func(p string) (string, error) { return pattern.SimilarToRegexp(p, `\`) }).
			Doc(similarDoc).Example("'abc' SIMILAR TO '%(b|d)%'", "t"),
		ext.Func3("substring", regexpSubstring).Collated().
			Doc("The first match of a regular expression, or of its first group.").
			Example(`substring('id=42' FROM '=(\d+)')`, "42"),
		ext.Func4("substring", func(c *ext.Context, s, similar, escape string) (string, error) {
			translated, err := ext.Prepare2(c, similar, escape, pattern.SimilarToRegexp)
			if err != nil {
				return "", err
			}
			return regexpSubstring(c, s, translated)
		}).Collated().Doc("The part of a string that a SIMILAR TO pattern marks with escaped double quotes."),
	)
}

// likeOperator gives want for a string that fits the pattern. With a constant
// pattern it has a loop of its own, and cannot fail.
func likeOperator(name string, mode pattern.LikeMode, want bool) *ext.Function {
	compile := func(p string, asciiOnly bool) *pattern.Like {
		if asciiOnly {
			return pattern.CompileLike(p, pattern.IgnoreASCIICase)
		}
		return pattern.CompileLike(p, mode)
	}
	f := ext.Func3(name, func(c *ext.Context, s, p string) (bool, error) {
		like, _ := ext.Prepare(c, p, func(p string) (*pattern.Like, error) { return compile(p, c.ASCIIOnly()), nil })
		matched, err := like.Match(s)
		return matched == want, err
	}).Doc("Tests a string against a LIKE pattern.")
	if mode == pattern.IgnoreCase {
		f.Collated()
	}

	constant := *f.Definition
	constant.Origin, constant.Infallible = f.Definition, true
	if mode != pattern.IgnoreCase {
		constant.Op = map[bool]expr.Op{true: expr.OpLike, false: expr.OpNotLike}[want]
	}
	constant.Scalar = func(call *expr.Call, _ expr.Env) expr.Kernel {
		p, _ := constantText(call.Args[1])
		like := compile(p, false).WithProbe()
		return func(args []*vector.Vector, out *vector.Vector) {
			results := out.Bools()
			like.MatchAll(results, args[0].Strings(), out.Nulls())
			if !want {
				for row, matched := range results {
					results[row] = !matched
				}
			}
		}
	}
	f.Definition.Simplify = func(call *expr.Call) expr.Expr {
		if p, ok := constantText(call.Args[1]); !ok || strings.HasSuffix(p, `\`) ||
			strings.Count(p, "_") > pattern.FewUnderscores || call.Fn.Letters == expr.ASCIILetters {
			return nil
		}
		return &expr.Call{T: call.T, Fn: &constant, Args: call.Args}
	}
	return f
}

func regexpOperator(name string, flags pattern.Flags, want bool) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, s, p string) (bool, error) {
		re, err := prepareRegexp(c, p, flags)
		if err != nil {
			return false, err
		}
		matched, err := re.Match(s)
		return matched == want, err
	}).Collated().Doc("Tests a string against a regular expression.")
}

func prepareRegexp(c *ext.Context, p string, flags pattern.Flags) (*pattern.Regexp, error) {
	re, err := ext.Prepare(c, p, func(p string) (*pattern.Regexp, error) {
		return pattern.Compile(p, flags.In(c.ASCIIOnly()))
	})
	if err == nil && re.MayBeSlow() && c.Context().Err() != nil {
		return nil, context.Cause(c.Context())
	}
	return re, err
}

func regexpSubstring(c *ext.Context, s, p string) (string, error) {
	re, err := prepareRegexp(c, p, 0)
	if err != nil {
		return "", err
	}
	start, end, err := re.Find(s, 0, 1, min(re.Groups(), 1))
	switch {
	case err != nil:
		return "", err
	case start < 0:
		return "", ext.ErrNull
	}
	return s[start:end], nil
}
