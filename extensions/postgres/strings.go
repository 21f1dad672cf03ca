package postgres

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func injectStrings(x *ext.Extensions) {
	injectStringPieces(x)
	injectStringEdits(x)
	injectCharacterCodes(x)
	injectStringAssembly(x)
	injectRegexps(x)
	injectBinaryStrings(x)
}

func injectStringPieces(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("left", func(s string, n int32) (string, error) { return s[:cutPoint(s, int(n), n < 0)], nil }).Infallible().
			Doc("The first n characters, or all but the last -n.").Example("left('parquet', 3)", "par"),
		ext.Func2("right", func(s string, n int32) (string, error) { return s[cutPoint(s, int(-n), n >= 0):], nil }).
			Infallible().
			Doc("The last n characters, or all but the first -n.").Example("right('parquet', 3)", "uet"),
		ext.Func2("strpos", func(s, part string) (int32, error) { return int32(text.Characters.Position(s, part)), nil }).
			Infallible().
			Doc("Where a part first occurs, or 0.").Example("strpos('parquet', 'q')", "4"),
		ext.Func3("split_part", splitPart).
			Doc("The nth field of a string, counted from the end if n is negative.").
			Example("split_part('a,b,c', ',', 2)", "b"),
		ext.Set2("string_to_table", func(s string, delimiter ext.Nullable[string], emit func(string) error) error {
			return text.Split(s, delimiter.Value, delimiter.Valid, emit)
		}).Doc("The fields of a string, or its characters if the delimiter is NULL.").
			Example("string_to_table('a,b', ',')", "a\nb"),
		ext.Set3("string_to_table",
			func(s string, delimiter, null ext.Nullable[string], emit func(ext.Nullable[string]) error) error {
				return text.Split(s, delimiter.Value, delimiter.Valid, func(field string) error {
					return emit(ext.Nullable[string]{Value: field, Valid: !null.Valid || field != null.Value})
				})
			}).Doc("The fields of a string. Those that equal the third argument become NULL."),
		ext.Func2("parse_ident", text.ParseIdent).Params("str", "strict").Defaults("true").
			Doc("The parts of a qualified name.").Example(`parse_ident('Shop."Orders"')`, "{shop,Orders}"),
	)
}

// cutPoint returns the byte offset that lies some characters after the start of s, or after its end.
func cutPoint(s string, characters int, fromEnd bool) int {
	if fromEnd {
		characters += text.Length(s)
	}
	return text.Offset(s, characters)
}

func splitPart(s, delimiter string, position int32) (string, error) {
	n := int(position)
	switch {
	case n == 0:
		return "", pgerr.New(pgerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += strings.Count(s, delimiter) + 2
	}
	for ; n > 0; n-- {
		field, rest, found := text.Cut(s, delimiter)
		if n == 1 {
			return field, nil
		} else if !found {
			break
		}
		s = rest
	}
	return "", nil
}

func injectStringEdits(x *ext.Extensions) {
	for _, side := range []struct {
		name, where, result string
		left                bool
	}{{"lpad", "in front", "007", true}, {"rpad", "behind", "700", false}} {
		x.InjectFunction(
			ext.Func3(side.name, func(c *ext.Context, s string, length int32) (string, error) {
				return padString(c, s, int(length), " ", side.left)
			}).Doc("A string cut to a length, or brought to it by spaces "+side.where+"."),
			ext.Func4(side.name, func(c *ext.Context, s string, length int32, fill string) (string, error) {
				return padString(c, s, int(length), fill, side.left)
			}).Doc("A string cut to a length, or brought to it by a fill "+side.where+".").
				Example(side.name+"('7', 3, '0')", side.result))
	}
	x.InjectFunction(
		scalars.Recasing("initcap", text.AppendInitcap).
			Doc("A string with only the first letter of each word in upper case.").Example("initcap('new YORK')", "New York"),
		ext.Func3("repeat", repeatString).Doc("A string n times over.").Example("repeat('ab', 2)", "abab"),
		ext.Func2("reverse", reverseString).Infallible().
			Doc("A string's characters in reverse.").Example("reverse('café')", "éfac"),
		ext.Func4("translate", translateString).
			Doc("A string with each listed character replaced by its counterpart, or dropped if it has none.").
			Example("translate('a-b.c', '-.', '+')", "a+bc"),
	)
}

func padString(c *ext.Context, s string, length int, fill string, left bool) (string, error) {
	missing := length - text.Length(s)
	if missing <= 0 || fill == "" {
		return s[:text.Offset(s, length)], nil
	}
	if length > text.MaxSize/utf8.UTFMax {
		return "", text.ErrTooLarge
	}
	if err := c.Reserve(length); err != nil {
		return "", err
	}
	out, fillLength := c.Buffer(), text.Length(fill)
	if !left {
		out, s = append(out, s...), ""
	}
	for ; missing > fillLength; missing -= fillLength {
		out = append(out, fill...)
	}
	return c.Text(append(append(out, fill[:text.Offset(fill, missing)]...), s...)), nil
}

func repeatString(c *ext.Context, s string, n int32) (string, error) {
	if err := text.CheckSize(c, len(s)*int(n)); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(int(n), 0)), nil
}

func reverseString(c *ext.Context, s string) (string, error) {
	out := slices.Grow(c.Buffer(), len(s))
	out = out[:len(s)]
	for i, end := 0, len(s); end > 0; {
		width := 1
		if s[i] < utf8.RuneSelf {
			out[end-1] = s[i]
		} else {
			_, width = utf8.DecodeRuneInString(s[i:])
			copy(out[end-width:], s[i:i+width])
		}
		i, end = i+width, end-width
	}
	return c.Text(out), nil
}

func translateString(c *ext.Context, s, from, to string) (string, error) {
	counterparts, _ := ext.Prepare2(c, from, to, func(from, to string) (map[rune]string, error) {
		counterparts := map[rune]string{}
		for _, r := range from {
			width := text.Offset(to, 1)
			if _, listed := counterparts[r]; !listed {
				counterparts[r] = to[:width]
			}
			to = to[width:]
		}
		return counterparts, nil
	})
	out := c.Buffer()
	for _, r := range s {
		if counterpart, listed := counterparts[r]; listed {
			out = append(out, counterpart...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return c.Text(out), text.CheckSize(c, len(out))
}

func injectCharacterCodes(x *ext.Extensions) {
	const hexDoc = "An integer in hexadecimal, in two's complement if it is negative."
	x.InjectFunction(
		ext.Func1("ascii", func(s string) (int32, error) {
			for _, r := range s {
				return r, nil
			}
			return 0, nil
		}).Infallible().Doc("The code point of the first character, or 0.").Example("ascii('é')", "233"),
		ext.Func1("chr", characterOfCode).Doc("The character with a code point.").Example("chr(233)", "é"),
		ext.Func2("to_hex", func(c *ext.Context, n int32) (string, error) {
			return c.Text(strconv.AppendUint(c.Buffer(), uint64(uint32(n)), 16)), nil
		}).Infallible().Doc(hexDoc).Example("to_hex(255)", "ff"),
		ext.Func2("to_hex", func(c *ext.Context, n int64) (string, error) {
			return c.Text(strconv.AppendUint(c.Buffer(), uint64(n), 16)), nil
		}).Infallible().Doc(hexDoc),
		ext.Func2("unistr", func(c *ext.Context, s string) (string, error) {
			out, err := text.AppendUnescaped(c.Buffer(), s)
			return c.Text(out), err
		}).Doc("A string with its Unicode escapes read.").Example(`unistr('caf\00e9')`, "café"),
	)
}

func characterOfCode(code int32) (string, error) {
	switch {
	case code < 0:
		return "", pgerr.New(pgerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "null character not permitted")
	case !utf8.ValidRune(code):
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return string(code), nil
}
