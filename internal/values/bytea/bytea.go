// Package bytea writes binary strings as text, and reads them back.
package bytea

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const spaces = " \t\n\r"

// Parse reads the type's text form: hexadecimal after "\x", or else escaped.
func Parse(s string) (string, error) {
	if digits, ok := strings.CutPrefix(s, `\x`); ok {
		data, err := DecodeHex(nil, digits)
		return string(data), err
	}
	data, err := DecodeEscape(nil, s)
	return string(data), err
}

// Append appends the type's text form, in the escape or the hex format.
func Append(dst []byte, data string, escaped bool) []byte {
	if escaped {
		return appendEscaped(dst, data, func(b byte) bool { return b < ' ' || b > '~' })
	}
	return EncodeHex(append(dst, `\x`...), data)
}

// EncodeHex appends two digits for each byte.
func EncodeHex(dst []byte, data string) []byte { return hex.AppendEncode(dst, []byte(data)) }

// DecodeHex appends the bytes of pairs of digits, between which there may be spaces.
func DecodeHex(dst []byte, s string) (_ []byte, err error) {
	for digits := range strings.FieldsFuncSeq(s, func(r rune) bool { return strings.ContainsRune(spaces, r) }) {
		if dst, err = hex.AppendDecode(dst, []byte(digits)); err != nil {
			if bad := []rune(strings.TrimLeft(digits, "0123456789abcdefABCDEF")); len(bad) > 0 {
				return dst, pgerr.New(pgerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, bad[0])
			}
			return dst, pgerr.New(pgerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
	}
	return dst, nil
}

// EncodeEscape appends data with zeros and bytes above ASCII in octal.
func EncodeEscape(dst []byte, data string) []byte {
	return appendEscaped(dst, data, func(b byte) bool { return b == 0 || b >= 0x80 })
}

func appendEscaped(dst []byte, data string, inOctal func(byte) bool) []byte {
	for _, b := range []byte(data) {
		switch {
		case b == '\\':
			dst = append(dst, b, b)
		case inOctal(b):
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

// DecodeEscape appends s with its doubled backslashes and octal escapes read.
func DecodeEscape(dst []byte, s string) ([]byte, error) {
	for {
		before, after, found := strings.Cut(s, `\`)
		if dst = append(dst, before...); !found {
			return dst, nil
		}
		if s, found = strings.CutPrefix(after, `\`); found {
			dst = append(dst, '\\')
			continue
		}
		b, err := strconv.ParseUint(s[:min(len(s), 3)], 8, 8)
		if err != nil || len(s) < 3 {
			return dst, pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, s = append(dst, byte(b)), s[3:]
	}
}

// EncodeBase64 appends data in lines of 76 characters.
func EncodeBase64(dst []byte, data string) []byte {
	const bytesPerLine = 57
	for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, []byte(data[:bytesPerLine])), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, []byte(data))
}

var withoutBlanks = strings.NewReplacer(" ", "", "\t", "")

// DecodeBase64 appends the bytes of padded base64, which may hold white space.
func DecodeBase64(dst []byte, s string) ([]byte, error) {
	dst, err := base64.StdEncoding.AppendDecode(dst, []byte(withoutBlanks.Replace(s)))
	if err != nil {
		return dst, pgerr.New(pgerr.InvalidParameterValue, "invalid base64 sequence").
			WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
	}
	return dst, nil
}
