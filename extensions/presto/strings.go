package presto

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectStrings(x *ext.Extensions) {
	str := types.Text
	either := func(f *ext.Function) []*ext.Function { return packkit.Over(f, 0, types.Text, types.Bytea) }
	packkit.Define(x, "The UTF-16 code units of text, in hexadecimal.", "char2hexint('añ')", "006100F1",
		ext.Func2("char2hexint", charToHex).Infallible())
	packkit.Define(x, "The position at which a substring first starts, or 0.", "index('banana', 'an')", "2",
		ext.Func2("index", func(s, part string) (int64, error) { return nthPosition(s, part, 1) }).Infallible())
	packkit.Define(x, "The position of a substring's nth occurrence, from the end if n is negative, or 0.",
		"strpos('banana', 'an', 2)", "4",
		ext.Func3("strpos", nthPosition).Defaults("1"))
	packkit.Define(x, "The character of a code point.", "chr(241)", "ñ", ext.Func2("chr", characterOf))
	packkit.Define(x, "The code point of a single character.", "codepoint('ñ')", "241", ext.Func1("codepoint", codePoint))
	packkit.Define(x, "Joins texts, or an array of them, with a separator, and skips NULLs.",
		"concat_ws('-', 'a', NULL, 'b')", "a-b",
		packkit.Variadic(packkit.Postgres("concat_ws", "concat_ws", nil), str, str, str),
		ext.Builder("concat_ws", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return b.Call("array_to_string", args[1], args[0])
		}).Signature(str, str, str.Array()))
	packkit.Define(x, "Counts characters, or the bytes of a binary string.", "length('añ')", "2",
		ext.Func1("length", func(s string) (int64, error) { return int64(text.Length(s)), nil }).Infallible(),
		ext.Func1("length", func(s types.ByteaValue) (int64, error) { return int64(len(s)), nil }).Infallible())
	packkit.Define(x, "Text in lower case.", "lower('ÀB')", "àb", packkit.Postgres("lower", "lower", str, str))
	packkit.Define(x, "Text in upper case.", "upper('àb')", "ÀB", packkit.Postgres("upper", "upper", str, str))
	packkit.Define(x, "Whether text has a prefix.", "starts_with('tea', 'te')", "t",
		packkit.Postgres("starts_with", "starts_with", types.Bool, str, str))
	packkit.Define(x, "Text in a Unicode normal form.", "length(normalize('ñ', NFD))", "2",
		packkit.Postgres("normalize", "normalize", str, str, str).Defaults("NFC"))
	packkit.Define(x, "Fills on the left up to a length, or cuts to it.", "lpad('5', 3, '0')", "005", paddings("lpad", true)...)
	packkit.Define(x, "Fills on the right up to a length, or cuts to it.", "rpad('5', 3, '0')", "500",
		paddings("rpad", false)...)
	packkit.Define(x, "Removes white space, or some characters, at both ends.", "trim(' a ')", "a",
		trimmings("trim", strings.TrimFunc, strings.Trim)...)
	packkit.Define(x, "Removes white space, or some characters, at the start.", "ltrim('007', '0')", "7",
		trimmings("ltrim", strings.TrimLeftFunc, strings.TrimLeft)...)
	packkit.Define(x, "Removes white space, or some characters, at the end.", "rtrim('700', '0')", "7",
		trimmings("rtrim", strings.TrimRightFunc, strings.TrimRight)...)
	packkit.Define(x, "Replaces or removes each occurrence of a substring.", "replace('a-b', '-')", "ab",
		ext.Func4("replace", replaceText).Defaults(""))
	packkit.Define(x, "The part from a position, which counts from the end if it is negative.", "substr('planet', -3, 2)", "ne",
		either(ext.Func4("substr", substringOf).Infallible().Signature(nil, nil, types.Int8, types.Int8).
			Defaults("9223372036854775807"))...).Alias("substring")
	packkit.Define(x, "Splits at a delimiter, into at most so many parts.", "split('a,b,c', ',', 2)", `{a,"b,c"}`,
		ext.Func4("split", splitText).Signature(str.Array(), str, str, types.Int8).Defaults("2147483647"))
	packkit.Define(x, "The nth field between delimiters, or NULL.", "split_part('a,b', ',', 3)", "NULL",
		ext.Func3("split_part", splitPart))
	injectWords(x)
}

func charToHex(c *ext.Context, s string) (string, error) {
	digits := c.Buffer()
	for _, unit := range utf16.Encode([]rune(s)) {
		digits = fmt.Appendf(digits, "%04X", unit)
	}
	return c.Text(digits), nil
}

// nthPosition counts occurrences that overlap too.
func nthPosition(s, part string, n int64) (int64, error) {
	if n == 0 {
		return 0, packkit.Invalid("the instance of strpos must not be 0")
	} else if part == "" {
		return 1, nil
	}
	at := -1
	for ; n > 0; n-- {
		i := strings.Index(s[at+1:], part)
		if at += 1 + i; i < 0 {
			return 0, nil
		}
	}
	for end := len(s); n < 0; n, end = n+1, at+len(part)-1 {
		if at = strings.LastIndex(s[:end], part); at < 0 {
			return 0, nil
		}
	}
	return int64(text.Length(s[:at])) + 1, nil
}

func characterOf(c *ext.Context, code int64) (string, error) {
	if code == 0 {
		return "", scalars.ErrNUL
	} else if int64(rune(code)) != code || !utf8.ValidRune(rune(code)) {
		return "", packkit.Invalid("%d is not a Unicode code point", code)
	}
	return c.Text(utf8.AppendRune(c.Buffer(), rune(code))), nil
}

func codePoint(s string) (int32, error) {
	if r, size := utf8.DecodeRuneInString(s); size == len(s) && size > 0 {
		return r, nil
	}
	return 0, packkit.Invalid(`"%s" is not a single character`, s)
}

func paddings(name string, left bool) []*ext.Function {
	pad := func(c *ext.Context, s string, length int64, filler string) (string, error) {
		if length < 0 || filler == "" {
			return "", packkit.Invalid("%s needs a length that is not negative, and padding that is not empty", name)
		}
		return scalars.Pad(c, s, length, filler, left)
	}
	return []*ext.Function{
		ext.Func4(name, pad), ext.Func4(name, pad).Signature(types.Bytea, types.Bytea, types.Int8, types.Bytea),
	}
}

// isJavaSpace leaves out the spaces that forbid a line break.
func isJavaSpace(r rune) bool {
	return unicode.IsSpace(r) && r != 0x85 && r != 0xa0 && r != 0x2007 && r != 0x202f || r >= 0x1c && r <= 0x1f
}

func trimmings(name string, byTest func(string, func(rune) bool) string, bySet func(s, set string) string) []*ext.Function {
	return []*ext.Function{
		ext.Func1(name, func(s string) (string, error) { return byTest(s, isJavaSpace), nil }).Infallible(),
		ext.Func2(name, func(s, set string) (string, error) { return bySet(s, set), nil }).Infallible(),
	}
}

func replaceText(c *ext.Context, s, old, replacement string) (string, error) {
	if old != "" {
		out, err := text.AppendReplaced(c, c.Buffer(), s, old, replacement)
		return c.Text(out), err
	} else if err := text.CheckSize(c, len(s)+(len(s)+1)*len(replacement)); err != nil {
		return "", err
	}
	return strings.ReplaceAll(s, "", replacement), nil
}

func substringOf(c *ext.Context, s string, start, length int64) (string, error) {
	unit := scalars.UnitOf(c)
	if start < 0 {
		start += int64(unit.Length(s)) + 1
	}
	if start <= 0 {
		return "", nil
	}
	s = s[scalars.Offset(unit, s, start-1):]
	return s[:scalars.Offset(unit, s, length)], nil
}

func splitText(c *ext.Context, s, delimiter string, limit int64) (ext.Built, error) {
	if limit <= 0 || limit > math.MaxInt32 || delimiter == "" && limit > 1 {
		return ext.Built{}, packkit.Invalid("split needs a delimiter that is not empty, and a limit from 1 to %d",
			math.MaxInt32)
	}
	parts := c.BuildArray()
	for ; limit > 1; limit-- {
		part, rest, found := strings.Cut(s, delimiter)
		if !found {
			break
		}
		parts.AddBytes(part)
		s = rest
	}
	parts.AddBytes(s)
	return ext.Built{}, nil
}

func splitPart(s, delimiter string, n int64) (string, error) {
	if n <= 0 {
		return "", packkit.Invalid("the index of split_part must be above 0")
	}
	for part := range strings.SplitSeq(s, delimiter) {
		if n--; n == 0 {
			return part, nil
		}
	}
	return "", ext.ErrNull
}
