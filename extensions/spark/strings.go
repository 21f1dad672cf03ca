package spark

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// textOrBinary returns f for both, as its first parameter.
func textOrBinary(f *ext.Function) []*ext.Function {
	return packkit.Over(f, 0, types.Text, types.Bytea)
}

func injectStrings(x *ext.Extensions) {
	str := types.Text
	packkit.Define(x, "The code point of the first character, or 0.", "ascii('abc')", "97",
		packkit.Postgres("ascii", "ascii", types.Int4, str))
	packkit.Define(x, "The character of a code, modulo 256.", "chr(65)", "A", ext.Func2("chr", characterOf))
	packkit.Define(x, "Counts characters, or the bytes of a binary string.", "length('añ')", "2",
		textOrBinary(packkit.Postgres("length", "length", types.Int4, nil))...).Alias("len", "char_length", "character_length")
	packkit.Define(x, "Counts bytes.", "octet_length('añ')", "3",
		textOrBinary(packkit.Postgres("octet_length", "octet_length", types.Int4, nil))...)
	packkit.Define(x, "Counts bits.", "bit_length('añ')", "24",
		textOrBinary(packkit.Postgres("bit_length", "bit_length", types.Int4, nil))...)
	packkit.Define(x, "Text in lower case.", "lower('ÀB')", "àb", recasing("lower", text.AppendLower, cases.Lower)).
		Alias("lcase")
	packkit.Define(x, "Text in upper case.", "upper('maß')", "MASS", recasing("upper", text.AppendUpper, cases.Upper)).
		Alias("ucase")
	packkit.Define(x, "Text in lower case, but for the first letter after each space.", "initcap('aN x-ray')", "An X-ray",
		ext.Func2("initcap", initcap).Infallible())
	packkit.Define(x, "Removes spaces, or some characters, at both ends.", "btrim('-a-', '-')", "a",
		ext.Func2("btrim", func(s, set string) (string, error) { return strings.Trim(s, set), nil }).Infallible().Defaults(" "))
	packkit.Define(x, "Removes spaces at both ends.", "trim(' a ')", "a", trimmings("trim", strings.Trim)...)
	packkit.Define(x, "Removes spaces, or the characters that are given first, at the start.", "ltrim('0', '007')", "7",
		trimmings("ltrim", strings.TrimLeft)...)
	packkit.Define(x, "Removes spaces, or the characters that are given first, at the end.", "rtrim('0', '700')", "7",
		trimmings("rtrim", strings.TrimRight)...)
	packkit.Define(x, "Fills on the left up to a length, or cuts to it.", "lpad('5', 3, '0')", "005", paddings("lpad", true)...)
	packkit.Define(x, "Fills on the right up to a length, or cuts to it.", "rpad('5', 3, '0')", "500",
		paddings("rpad", false)...)
	packkit.Define(x, "Text so many times.", "repeat('ab', 2)", "abab",
		packkit.Postgres("repeat", "repeat", str, str, types.Int4))
	packkit.Define(x, "So many spaces.", "length(space(3))", "3",
		ext.Func2("space", func(c *ext.Context, n int32) (string, error) { return scalars.Pad(c, "", int64(n), " ", true) }))
	packkit.Define(x, "Replaces or removes each occurrence of a substring.", "replace('a-b', '-')", "ab",
		packkit.Postgres("replace", "replace", str, str, str, str).Defaults(""))
	packkit.Define(x, "Joins texts and arrays of them with a separator, and skips NULLs.",
		"concat_ws('-', 'a', NULL, 'b')", "a-b",
		ext.Func3("concat_ws", concatWithSeparator).
			Stable(), ext.Func1("concat_ws", func(string) (string, error) { return "", nil }).Infallible())
	x.InjectFunction(ext.Func0("concat", func() (string, error) { return "", nil }).Infallible().Doc("An empty text."))
	packkit.Define(x, "The nth of the other arguments.", "elt(2, 'a', 'b')", "b",
		packkit.Variadic(ext.Func2("elt", nthArgument), str, types.Int4, str),
		packkit.Variadic(ext.Func2("elt", nthArgument), types.Bytea, types.Int4, types.Bytea))
	packkit.Define(x, "Hides upper case, lower case, digits and the rest, each by a character or, for NULL, not at all.",
		"mask('Ab-1')", "Xx-n",
		ext.Func6("mask", mask).Params("str", "upperchar", "lowerchar", "digitchar", "otherchar").Defaults("X", "x", "n", nil))
	packkit.Define(x, "The Soundex code of an English word.", "soundex('Miller')", "M460",
		ext.Func2("soundex", func(c *ext.Context, s string) (string, error) {
			if s == "" || !scalars.IsLetter(s[0]) {
				return s, nil
			}
			return scalars.Soundex(c, s), nil
		}).Infallible())
	packkit.Define(x, "Whether text is digits that pass the Luhn check.", "luhn_check('59')", "t",
		ext.Func1("luhn_check", func(s string) (bool, error) {
			passes, _ := scalars.PassesLuhn(s)
			return passes, nil
		}).Infallible())
	packkit.Define(x, "Counts the edits between two texts, or -1 if they are above a threshold.",
		"levenshtein('form', 'from')", "2",
		ext.Func3("levenshtein", scalars.Levenshtein).Signature(types.Int4, str, str),
		ext.Func4("levenshtein", func(c *ext.Context, a, b string, threshold int32) (int32, error) {
			distance, err := scalars.Levenshtein(c, a, b)
			if distance > int64(threshold) {
				return -1, err
			}
			return int32(distance), err
		}))
}

func characterOf(c *ext.Context, code int64) (string, error) {
	if code < 0 {
		return "", nil
	} else if code%256 == 0 {
		return "", scalars.ErrNUL
	}
	return c.Text(utf8.AppendRune(c.Buffer(), rune(code%256))), nil
}

// recasing maps case by Unicode's full rules, in which a character may become several.
func recasing(
	name string, ascii func([]byte, string) []byte, full func(language.Tag, ...cases.Option) cases.Caser,
) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, s string) (string, error) {
		if text.Length(s) == len(s) {
			return c.Text(ascii(c.Buffer(), s)), nil
		}
		caser, err := ext.Prepare(c, "", func(string) (cases.Caser, error) { return full(language.Und), nil })
		return caser.String(s), err
	}).Infallible()
}

func initcap(c *ext.Context, s string) (string, error) {
	out := c.Buffer()
	for word := range strings.SplitAfterSeq(s, " ") {
		if first := text.Offset(word, 1); text.Length(word) == len(word) {
			out = text.AppendLower(text.AppendUpper(out, word[:first]), word[first:])
		} else {
			lower := cases.Lower(language.Und)
			out = append(out, cases.Title(language.Und).
				String(word[:first])+lower.String(word)[len(lower.String(word[:first])):]...)
		}
	}
	return c.Text(out), nil
}

func trimmings(name string, trim func(s, set string) string) []*ext.Function {
	return []*ext.Function{
		ext.Func1(name, func(s string) (string, error) { return trim(s, " "), nil }).Infallible(),
		ext.Func2(name, func(set, s string) (string, error) { return trim(s, set), nil }).Infallible(),
	}
}

func paddings(name string, left bool) []*ext.Function {
	pad := func(c *ext.Context, s string, length int32, filler string) (string, error) {
		return scalars.Pad(c, s, int64(length), filler, left)
	}
	return []*ext.Function{
		ext.Func4(name, pad).Defaults(" "),
		ext.Func4(name, pad).Signature(types.Bytea, types.Bytea, types.Int4, types.Bytea).Defaults(`\x00`),
	}
}

func concatWithSeparator(c *ext.Context, separator string, parts ext.Rest) (_ string, err error) {
	out, before := c.Buffer(), ""
	add := func(part vector.Ref) {
		switch {
		case part.IsNull() || err != nil:
			return
		case part.Type().Category == types.CategoryString || part.Type() == types.Unknown:
			out, err = text.AppendAll(c, out, before, part.Bytes())
		default:
			out, err = text.AppendAll(c, out, before, scalars.JavaValue(c, part).Text)
		}
		before = separator
	}
	for i := range parts.Len() {
		part := parts.At(i)
		if part.IsNull() || !part.Type().IsArray() {
			add(part)
			continue
		}
		for j := range part.Array().Len() {
			add(part.Array().At(j))
		}
	}
	return c.Text(out), err
}

func nthArgument(n int32, choices ext.Rest) (vector.Ref, error) {
	if n < 1 || int(n) > choices.Len() {
		return vector.Ref{}, pgerr.New(pgerr.ArraySubscriptError, "elt has %d choices, so there is no choice %d",
			choices.Len(), n)
	}
	return choices.At(int(n) - 1), nil
}

func mask(c *ext.Context, s string, upper, lower, digit, other ext.Nullable[string]) (string, error) {
	for _, by := range [...]ext.Nullable[string]{upper, lower, digit, other} {
		if by.Valid && text.Length(by.Value) != 1 {
			return "", packkit.Invalid(`mask hides by single characters, and "%s" is not one`, by.Value)
		}
	}
	out := c.Buffer()
	for _, r := range s {
		by := other
		switch {
		case unicode.IsUpper(r):
			by = upper
		case unicode.IsLower(r):
			by = lower
		case unicode.IsDigit(r):
			by = digit
		}
		if by.Valid {
			out = append(out, by.Value...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return c.Text(out), nil
}
