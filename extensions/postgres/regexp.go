package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/pattern"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectRegexps(x *ext.Extensions) {
	const first, noFlags = int64(1), ""
	injectShortForms(x, ext.Func4("regexp_like", regexpLike).
		Doc("Whether a regular expression matches.").Example("regexp_like('Parquet', '^p', 'i')", "t"), noFlags)
	injectShortForms(x, ext.Func5("regexp_count", regexpCount).
		Doc("The number of matches from a position on.").Example(`regexp_count('a1b22', '\d+')`, "2"), first, noFlags)
	injectShortForms(x, ext.Func8("regexp_instr", regexpInstr).
		Doc("Where the nth match, or a group of it, starts or ends; 0 if there is none.").
		Example(`regexp_instr('a1b22', '\d+', 1, 2)`, "4"), first, first, int64(0), noFlags, int64(0))
	injectShortForms(x, ext.Func7("regexp_substr", regexpSubstr).
		Doc("The nth match from a position on, or a group of it.").
		Example(`regexp_substr('a1b22', '\d+', 1, 2)`, "22"), first, first, noFlags, int64(0))
	injectShortForms(x,
		ext.Func4("regexp_match", regexpMatch).Signature(types.Text.Array(), types.Text, types.Text, types.Text).
			Doc("The groups of the first match.").Example(`regexp_match('id=42', '(\w+)=(\d+)')`, "{id,42}"), noFlags)
	injectShortForms(x, ext.Func4("regexp_split_to_array", regexpSplitToArray).
		Signature(types.Text.Array(), types.Text, types.Text, types.Text).
		Doc("The stretches between matches.").Example(`regexp_split_to_array('a, b', ',\s*')`, "{a,b}"), noFlags)
	injectShortForms(x, ext.Func7("regexp_replace", regexpReplaceNth).
		Doc("A string with the nth match from a position on replaced, or all if n is 0."), first, first, noFlags)

	const matchesDoc, splitDoc = "The groups of the first match or, with the flag g, of each.", "The stretches between matches, a row for each."
	x.InjectFunction(
		ext.Func5("regexp_replace", regexpReplace).Collated().
			Doc(`A string with the first match, or with the flag g each, replaced. \1 is a group.`).
			Example(`regexp_replace('a1b22', '(\d+)', '<\1>', 'g')`, "a<1>b<22>"),
		ext.Set4("regexp_matches", regexpMatches).Collated().Signature(types.Text.Array(), types.Text, types.Text, types.Text).
			Doc(matchesDoc).Example(`regexp_matches('a1b22', '\d+', 'g')`, "{1}\n{22}"),
		ext.Set3("regexp_matches", func(c *ext.Context, s, p string, emit func(*types.ArrayValue) error) error {
			return regexpMatches(c, s, p, noFlags, emit)
		}).Collated().Signature(types.Text.Array(), types.Text, types.Text).Doc(matchesDoc),
		ext.Set4("regexp_split_to_table", regexpSplit).Collated().Doc(splitDoc),
		ext.Set3("regexp_split_to_table", func(c *ext.Context, s, p string, emit func(string) error) error {
			return regexpSplit(c, s, p, noFlags, emit)
		}).Collated().Doc(splitDoc).Example(`regexp_split_to_table('a, b', ',\s*')`, "a\nb"),
		ext.Func2("similar_escape", func(p string, escape ext.Nullable[string]) (string, error) {
			if !escape.Valid {
				escape.Value = `\`
			}
			return pattern.SimilarToRegexp(p, escape.Value)
		}).Doc("A SIMILAR TO pattern as a regular expression.").Example("similar_escape('a%', NULL)", "^(?:a.*)$"),
	)
}

// injectShortForms adds a function of a regular expression, and an overload for each number of its last arguments left out.
func injectShortForms(x *ext.Extensions, f *ext.Function, omitted ...types.Value) {
	x.InjectFunction(f.Collated())
	fn := f.Definition
	required := len(fn.Params) - len(omitted)
	for given := required; given < len(fn.Params); given++ {
		x.InjectFunction(ext.Builder(fn.Name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			args = slices.Clone(args)
			for i := given; i < len(fn.Params); i++ {
				args = append(args, &expr.Const{T: fn.Params[i], Value: omitted[i-required]})
			}
			return &expr.Call{T: fn.Result, Fn: fn, Args: args}, nil
		}).Signature(fn.Result, fn.Params[:given]...).Doc(fn.Summary))
	}
}

type flaggedRegexp struct {
	*pattern.Regexp
	global bool
}

func prepareRegexp(c *ext.Context, p, letters string) (flaggedRegexp, error) {
	re, err := ext.Prepare2(c, p, letters, func(p, letters string) (flaggedRegexp, error) {
		flags, global, err := pattern.ParseFlags(letters)
		if err != nil {
			return flaggedRegexp{}, err
		}
		re, err := pattern.Compile(p, flags.In(c.ASCIIOnly()))
		return flaggedRegexp{re, global}, err
	})
	if err == nil && re.MayBeSlow() && c.Context().Err() != nil {
		return re, context.Cause(c.Context())
	}
	return re, err
}

// prepareWithoutGlobal is for the functions to which the flag g would mean nothing.
func prepareWithoutGlobal(c *ext.Context, p, letters string) (flaggedRegexp, error) {
	if strings.Contains(letters, "g") {
		return flaggedRegexp{}, pgerr.New(pgerr.InvalidParameterValue, `this function does not support the "global" option`)
	}
	return prepareRegexp(c, p, letters)
}

func badRegexpParameter(name string, value int32) error {
	return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, name, value)
}

// regexpStart returns the byte offset of a position. One past the end, an empty match is still possible.
func regexpStart(s string, start int32) (int, error) {
	if start <= 0 {
		return 0, badRegexpParameter("start", start)
	}
	if start > 1 && int(start)-1 > text.Length(s) {
		return len(s) + 1, nil
	}
	return text.Offset(s, int(start)-1), nil
}

func regexpLike(c *ext.Context, s, p, flags string) (bool, error) {
	re, err := prepareWithoutGlobal(c, p, flags)
	if err != nil {
		return false, err
	}
	return re.Match(s)
}

func regexpCount(c *ext.Context, s, p string, start int32, flags string) (count int32, _ error) {
	from, err := regexpStart(s, start)
	if err != nil {
		return 0, err
	}
	re, err := prepareWithoutGlobal(c, p, flags)
	if err != nil {
		return 0, err
	}
	err = re.Each(s, from, func([]int) bool {
		count++
		return true
	})
	return count, err
}

// regexpLocate returns the bounds of a group of the nth match, or -1.
func regexpLocate(c *ext.Context, s, p string, start, nth int32, flags string, group int32) (begin, end int, _ error) {
	from, err := regexpStart(s, start)
	switch {
	case err != nil:
		return -1, -1, err
	case nth <= 0:
		return -1, -1, badRegexpParameter("n", nth)
	case group < 0:
		return -1, -1, badRegexpParameter("subexpr", group)
	}
	re, err := prepareWithoutGlobal(c, p, flags)
	// Without groups, the whole match counts as the first.
	if err != nil || int(group) > max(re.Groups(), 1) {
		return -1, -1, err
	}
	return re.Find(s, from, int(nth), min(int(group), re.Groups()))
}

func regexpInstr(c *ext.Context, s, p string, start, nth, endOption int32, flags string, group int32) (int32, error) {
	if endOption != 0 && endOption != 1 {
		return 0, badRegexpParameter("endoption", endOption)
	}
	at, end, err := regexpLocate(c, s, p, start, nth, flags, group)
	if at < 0 {
		return 0, err
	}
	if endOption == 1 {
		at = end
	}
	return int32(text.Length(s[:at]) + 1), err
}

func regexpSubstr(c *ext.Context, s, p string, start, nth int32, flags string, group int32) (string, error) {
	begin, end, err := regexpLocate(c, s, p, start, nth, flags, group)
	switch {
	case err != nil:
		return "", err
	case begin < 0:
		return "", ext.ErrNull
	}
	return s[begin:end], nil
}

// eachCaptured gives the text of each group, or of the whole match if there are none.
func eachCaptured(s string, groups []int, add func(part string, took bool)) {
	for i := min(len(groups)-2, 2); i < len(groups); i += 2 {
		add(s[max(groups[i], 0):max(groups[i+1], 0)], groups[i] >= 0)
	}
}

func regexpMatch(c *ext.Context, s, p, flags string) (ext.Built, error) {
	re, err := prepareWithoutGlobal(c, p, flags)
	if err != nil {
		return ext.Built{}, err
	}
	matched := false
	err = re.Each(s, 0, func(groups []int) bool {
		array := c.BuildArray()
		eachCaptured(s, groups, func(part string, took bool) {
			if took {
				array.AddBytes(part)
			} else {
				array.AddValue(nil)
			}
		})
		matched = true
		return false
	})
	if err == nil && !matched {
		err = ext.ErrNull
	}
	return ext.Built{}, err
}

func regexpMatches(c *ext.Context, s, p, flags string, emit func(*types.ArrayValue) error) error {
	re, err := prepareRegexp(c, p, flags)
	if err != nil {
		return err
	}
	var stopped error
	err = re.Each(s, 0, func(groups []int) bool {
		var parts []types.Value
		eachCaptured(s, groups, func(part string, took bool) {
			if parts = append(parts, nil); took {
				parts[len(parts)-1] = part
			}
		})
		stopped = emit(types.NewArray(parts...))
		return stopped == nil && re.global
	})
	return cmp.Or(stopped, err)
}

// regexpSplit ignores an empty match at either end of s, or right after another match.
func regexpSplit(c *ext.Context, s, p, flags string, emit func(string) error) error {
	re, err := prepareWithoutGlobal(c, p, flags)
	if err != nil {
		return err
	}
	var stopped error
	done := 0
	err = re.Each(s, 0, func(groups []int) bool {
		if groups[0] < len(s) && groups[1] > done {
			stopped, done = emit(s[done:groups[0]]), groups[1]
		}
		return stopped == nil
	})
	if err = cmp.Or(stopped, err); err != nil {
		return err
	}
	return emit(s[done:])
}

func regexpSplitToArray(c *ext.Context, s, p, flags string) (ext.Built, error) {
	array := c.BuildArray()
	return ext.Built{}, regexpSplit(c, s, p, flags, func(part string) error {
		array.AddBytes(part)
		return nil
	})
}

func regexpReplace(c *ext.Context, s, p, replacement, flags string) (string, error) {
	re, err := prepareRegexp(c, p, flags)
	if err != nil {
		return "", err
	}
	if re.global {
		return replaceMatches(c, re.Regexp, s, replacement, 0, 0)
	}
	return replaceMatches(c, re.Regexp, s, replacement, 0, 1)
}

func regexpReplaceNth(c *ext.Context, s, p, replacement string, start, nth int32, flags string) (string, error) {
	from, err := regexpStart(s, start)
	if err != nil {
		return "", err
	}
	if nth < 0 {
		return "", badRegexpParameter("n", nth)
	}
	re, err := prepareRegexp(c, p, flags)
	if err != nil {
		return "", err
	}
	return replaceMatches(c, re.Regexp, s, replacement, from, nth)
}

// replaceMatches replaces the nth match from a byte offset on, or all if n is 0.
func replaceMatches(c *ext.Context, re *pattern.Regexp, s, replacement string, from int, nth int32) (string, error) {
	var tooLong error
	out, done, seen := c.Buffer(), 0, int32(0)
	err := re.Each(s, from, func(groups []int) bool {
		if seen++; seen < nth {
			return true
		}
		out, tooLong = appendReplacement(c, append(out, s[done:groups[0]]...), replacement, s, groups)
		done = groups[1]
		return nth == 0 && tooLong == nil
	})
	if err == nil {
		err = tooLong
	}
	if len(out) == 0 {
		return s[done:], err
	}
	return c.Text(append(out, s[done:]...)), err
}

// appendReplacement reads \1 to \9 as groups, \& as the match and \\ as a backslash.
func appendReplacement(c *ext.Context, out []byte, replacement, s string, groups []int) ([]byte, error) {
	for i := 0; i < len(replacement); i++ {
		if replacement[i] != '\\' || i+1 == len(replacement) {
			out = append(out, replacement[i])
			continue
		}
		group := 0
		switch escaped := replacement[i+1]; {
		case escaped >= '1' && escaped <= '9':
			group = int(escaped - '0')
		case escaped == '\\':
			i++
			fallthrough
		case escaped != '&':
			out = append(out, '\\')
			continue
		}
		i++
		if 2*group < len(groups) && groups[2*group] >= 0 {
			part := s[groups[2*group]:groups[2*group+1]]
			if err := text.CheckSize(c, len(out)+len(part)); err != nil {
				return out, err
			}
			out = append(out, part...)
		}
	}
	return out, text.CheckSize(c, len(out))
}
