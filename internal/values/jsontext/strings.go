package jsontext

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

const (
	// A backslash and one of escapeLetters stand for that one of escapedBytes.
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeSize    = len(`\u0000`)
)

// skipPlain finds the next quote, backslash or control character, or the end.
// It looks at eight bytes at a time.
func skipPlain(s string, i int) int {
	const ones = 0x0101010101010101
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), len(s))[i:])
		if found := ((w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & (ones * 0x80); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// codeUnit reads the \u escape that s starts with.
func codeUnit(s string) (r rune, ok bool) {
	if len(s) < escapeSize || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:escapeSize], 16, 16)
	return rune(n), err == nil
}

// AppendQuoted writes text as a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		i := skipPlain(s, 0)
		dst = append(dst, s[:i]...)
		if i == len(s) {
			return append(dst, '"')
		}
		if k := strings.IndexByte(escapedBytes, s[i]); k >= 0 {
			dst = append(dst, '\\', escapeLetters[k])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[s[i]>>4], hex[s[i]&15])
		}
		s = s[i+1:]
	}
}

// Unquote returns the text of a decodable JSON string.
func Unquote(quoted string) string {
	s := quoted[1 : len(quoted)-1]
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	text := make([]byte, 0, len(s))
	for ; i >= 0; i = strings.IndexByte(s, '\\') {
		text, s = append(text, s[:i]...), s[i:]
		r, ok := codeUnit(s)
		if !ok {
			text, s = append(text, escapedBytes[strings.IndexByte(escapeLetters, s[1])]), s[2:]
			continue
		}
		s = s[escapeSize:]
		if low, ok := codeUnit(s); ok && utf16.IsSurrogate(r) {
			r, s = utf16.DecodeRune(r, low), s[escapeSize:]
		}
		text = utf8.AppendRune(text, r)
	}
	return string(append(text, s...))
}
