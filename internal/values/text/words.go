package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// These functions look at eight bytes at a time.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

func wordAt(s string, i int) uint64 {
	return binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), len(s))[i:])
}

// continuations counts the bytes of the form 10xxxxxx.
func continuations(word uint64) int {
	if word&highBits == 0 {
		return 0
	}
	return bits.OnesCount64(word &^ (word << 1) & highBits)
}

// Length counts the characters of s.
func Length(s string) int {
	if len(s) < 8 {
		return utf8.RuneCountInString(s)
	}
	n, i := len(s), 0
	for ; i+8 < len(s); i += 8 {
		n -= continuations(wordAt(s, i))
	}
	return n - continuations(wordAt(s, len(s)-8)>>(8*(i+8-len(s))))
}

// AppendLower appends s in lower case.
func AppendLower(dst []byte, s string) []byte { return appendCased(dst, s, 'A', unicode.ToLower) }

// AppendUpper appends s in upper case.
func AppendUpper(dst []byte, s string) []byte { return appendCased(dst, s, 'a', unicode.ToUpper) }

// appendCased converts the 26 letters from otherA on, and calls convert for what is not ASCII.
func appendCased(dst []byte, s string, otherA uint64, convert func(rune) rune) []byte {
	for i := 0; i < len(s); {
		var word uint64
		n := min(len(s)-i, 8)
		if len(s) >= 8 {
			word = wordAt(s, i+n-8) >> (8 * (8 - n))
		} else {
			word, n = uint64(s[i]), 1
		}
		if n = min(n, bits.TrailingZeros64(word&highBits)/8); n == 0 {
			r, width := utf8.DecodeRuneInString(s[i:])
			dst, i = utf8.AppendRune(dst, convert(r)), i+width
			continue
		}
		letters := (word + ones*(0x80-otherA)) &^ (word + ones*(0x80-otherA-26)) & highBits
		dst = slices.Grow(dst, 8)
		binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], word^letters>>2)
		dst, i = dst[:len(dst)+n], i+n
	}
	return dst
}

// Cut is strings.Cut, but quicker for the usual short field before a delimiter of one byte.
func Cut(s, delimiter string) (before, after string, found bool) {
	const short = 64
	if len(delimiter) != 1 || len(s) < 8 || len(s) > short {
		return strings.Cut(s, delimiter)
	}
	for i, wanted := 0, ones*uint64(delimiter[0]); ; i = min(i+8, len(s)-8) {
		word := wordAt(s, i) ^ wanted
		if zeros := (word - ones) &^ word & highBits; zeros != 0 {
			i += bits.TrailingZeros64(zeros) / 8
			return s[:i], s[i+1:], true
		} else if i == len(s)-8 {
			return s, "", false
		}
	}
}
