package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var errSurrogate = pgerr.New(pgerr.SyntaxError, "invalid Unicode surrogate pair")

// AppendUnescaped appends s with its Unicode escapes read, as unistr does.
func AppendUnescaped(dst []byte, s string) ([]byte, error) {
	for {
		before, after, found := strings.Cut(s, `\`)
		if dst = append(dst, before...); !found {
			return dst, nil
		}
		r, rest, err := cutEscape(after)
		if err != nil {
			return dst, err
		}
		if utf16.IsSurrogate(r) {
			const firstLow = 0xdc00
			var low rune
			if r < firstLow && strings.HasPrefix(rest, `\`) {
				if low, rest, err = cutEscape(rest[1:]); err != nil {
					return dst, err
				}
			}
			if r = utf16.DecodeRune(r, low); r == unicode.ReplacementChar {
				return dst, errSurrogate
			}
		}
		dst, s = utf8.AppendRune(dst, r), rest
	}
}

// cutEscape reads what follows a backslash.
func cutEscape(s string) (_ rune, rest string, _ error) {
	digits := 4
	if s != "" {
		switch s[0] {
		case '\\':
			return '\\', s[1:], nil
		case 'u':
			s = s[1:]
		case '+':
			s, digits = s[1:], 6
		case 'U':
			s, digits = s[1:], 8
		}
	}
	code, err := strconv.ParseUint(s[:min(digits, len(s))], 16, 32)
	switch {
	case err != nil || len(s) < digits:
		return 0, "", pgerr.New(pgerr.SyntaxError, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
	case code == 0 || code > unicode.MaxRune:
		return 0, "", pgerr.New(pgerr.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), s[digits:], nil
}
