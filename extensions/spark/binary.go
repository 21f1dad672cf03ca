package spark

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectBinary(x *ext.Extensions) {
	packkit.Define(x, "An integer or a string in hexadecimal.", "hex(255)", "FF", slices.Concat(
		ofTruncated(ext.Func2("hex", func(c *ext.Context, n int64) (string, error) {
			return c.Text(fmt.Appendf(c.Buffer(), "%X", uint64(n))), nil
		}).Infallible()),
		textOrBinary(ext.Func2("hex", func(c *ext.Context, data types.ByteaValue) (string, error) {
			return binaryToText(c, data, "hex")
		})))...)
	packkit.Define(x, "The bytes of hexadecimal digits, or NULL.", "unhex('6869')", `\x6869`,
		ext.Func2("unhex", func(c *ext.Context, s string) (types.ByteaValue, error) {
			return packkit.NullOnError(toBinary(c, s, "hex"))
		}).Infallible())
	packkit.Define(x, "A string in base64, in lines of 76 characters.", "base64('hi')", "aGk=",
		textOrBinary(ext.Func2("base64", func(c *ext.Context, data types.ByteaValue) (string, error) {
			return binaryToText(c, data, "base64")
		}))...)
	packkit.Define(x, "The bytes of base64, skipping other characters.", "unbase64('aGk=')", `\x6869`,
		ext.Func2("unbase64", decodeBase64))
	packkit.Define(x, "The bytes that text stands for as hex, base64 or utf-8.", "to_binary('aGk=', 'base64')", `\x6869`,
		ext.Func3("to_binary", toBinary).Defaults("hex"))
	packkit.Define(x, "The bytes that text stands for as hex, base64 or utf-8, or NULL.", "try_to_binary('x')", "NULL",
		tryForms(ext.Func3("to_binary", toBinary).Defaults("hex"))...)
	packkit.Define(x, "The bytes of text in a character set.", "encode('ñ', 'UTF-16BE')", `\x00f1`,
		ext.Func3("encode", encodeText))
	packkit.Define(x, "The text of bytes in a character set.", "decode(unhex('F1'), 'ISO-8859-1')", "ñ",
		textOrBinary(ext.Func3("decode", decodeText))...)
	packkit.Define(x, "The result after the first search that equals a value, or the default that comes last.",
		"decode(2, 1, 'a', 2, 'b', 'c')", "b",
		packkit.Variadic(ext.Builder("decode", decodeByCases), types.Any, types.Any, types.Any, types.Any))
}

func binaryToText(c *ext.Context, data types.ByteaValue, format string) (string, error) {
	if err := text.CheckSize(c, 2*len(data)); err != nil {
		return "", err
	}
	out := c.Buffer()
	switch strings.ToLower(format) {
	case "hex":
		out = fmt.Appendf(out, "%X", string(data))
	case "base64":
		const bytesInLine = 57
		for line := range slices.Chunk(scalars.Bytes(string(data)), bytesInLine) {
			if len(out) > 0 {
				out = append(out, "\r\n"...)
			}
			out = base64.StdEncoding.AppendEncode(out, line)
		}
	case "utf-8":
		return decodeText(c, string(data), format)
	default:
		return "", packkit.Invalid(`"%s" is none of the formats hex, base64 and utf-8`, format)
	}
	return c.Text(out), nil
}

func isBase64(r rune) bool {
	return r < utf8.RuneSelf && (scalars.IsLetter(byte(r)) || unicode.IsDigit(r)) || r == '+' || r == '/' || r == '='
}

func decodeBase64(c *ext.Context, s string) (types.ByteaValue, error) {
	s = strings.Map(func(r rune) rune {
		if isBase64(r) {
			return r
		}
		return -1
	}, s)
	form := base64.RawStdEncoding
	if strings.HasSuffix(s, "=") {
		form = base64.StdEncoding
	}
	data, err := form.AppendDecode(c.Buffer(), scalars.Bytes(s))
	if err != nil {
		return "", packkit.Invalid("the text is not base64: %s", err)
	}
	return types.ByteaValue(c.Text(data)), nil
}

func toBinary(c *ext.Context, s, format string) (types.ByteaValue, error) {
	switch strings.ToLower(format) {
	case "utf-8", "utf8":
		return types.ByteaValue(s), nil
	case "hex":
		if data, err := hex.AppendDecode(c.Buffer(), scalars.Bytes("0"[:len(s)%2]+s)); err == nil {
			return types.ByteaValue(c.Text(data)), nil
		}
	case "base64":
		if !strings.ContainsFunc(s, func(r rune) bool { return !isBase64(r) && !unicode.IsSpace(r) }) {
			return decodeBase64(c, s)
		}
	default:
		return "", packkit.Invalid(`"%s" is none of the formats hex, base64 and utf-8`, format)
	}
	return "", packkit.Invalid(`"%s" is not %s`, s, format)
}

// charset is a character set. One with a highest code has a byte for each character.
type charset struct {
	highest  rune
	encoding encoding.Encoding
}

var charsets = map[string]charset{
	"US-ASCII": {0x7f, charmap.ISO8859_1}, "ISO-8859-1": {0xff, charmap.ISO8859_1}, "UTF-8": {unicode.MaxRune, utf.UTF8},
	"UTF-16BE": {unicode.MaxRune, utf.UTF16(utf.BigEndian, utf.IgnoreBOM)},
	"UTF-16LE": {unicode.MaxRune, utf.UTF16(utf.LittleEndian, utf.IgnoreBOM)},
	"UTF-16":   {unicode.MaxRune, utf.UTF16(utf.BigEndian, utf.UseBOM)},
	"UTF-32":   {unicode.MaxRune, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
}

func charsetNamed(name string) (charset, error) {
	if set, ok := charsets[strings.ToUpper(name)]; ok {
		return set, nil
	}
	return charset{}, packkit.Invalid(
		`"%s" is none of the character sets US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32`, name)
}

func (set charset) lacks(r rune) bool { return r > set.highest }

func encodeText(c *ext.Context, s, name string) (types.ByteaValue, error) {
	set, err := ext.Prepare(c, name, charsetNamed)
	if err != nil || s == "" {
		return "", err
	} else if strings.ContainsFunc(s, set.lacks) {
		return "", pgerr.New(pgerr.UntranslatableCharacter, `"%s" has a character that %s does not`, s, name)
	}
	data, err := set.encoding.NewEncoder().String(s)
	return types.ByteaValue(data), err
}

func decodeText(c *ext.Context, data, name string) (string, error) {
	set, err := ext.Prepare(c, name, charsetNamed)
	if err != nil {
		return "", err
	}
	s, err := set.encoding.NewDecoder().String(data)
	if err == nil && strings.ContainsRune(s, utf8.RuneError) {
		// The decoder puts that character for what is malformed, which then does not come back.
		if again, _ := set.encoding.NewEncoder().String(s); again != data {
			err = encoding.ErrInvalidUTF8
		}
	}
	if err != nil || strings.ContainsFunc(s, set.lacks) {
		return "", pgerr.New(pgerr.CharacterNotInRepertoire, "the bytes are not valid in %s", name)
	}
	return scalars.ValidText(c, s, "")
}

func decodeByCases(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if len(args)%2 == 1 {
		args = append(args, expr.Null(types.Unknown))
	}
	keys, results := args[:1:1], []expr.Expr(nil)
	for i := 1; i+1 < len(args); i += 2 {
		keys, results = append(keys, args[i]), append(results, args[i+1])
	}
	keys, err := b.Unify(keys...)
	if err == nil {
		results, err = b.Unify(append(results, args[len(args)-1])...)
	}
	if err = cmp.Or(err, kernel.CheckComparable(args[0].Type())); err != nil {
		return nil, err
	}
	return expr.Once(keys[0], func(value expr.Expr) (expr.Expr, error) {
		var branches []expr.Expr
		for i, key := range keys[1:] {
			branches = append(branches, kernel.NotDistinct(value, key), results[i])
		}
		return &expr.Case{Args: append(branches, results[len(results)-1])}, nil
	})
}
