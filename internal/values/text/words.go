package text

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/simd"
)

// These functions look at eight bytes at a time.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

// wordAt reads the bytes from i on, of which there must be eight.
func wordAt(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// continuations counts the bytes of the form 10xxxxxx.
func continuations(word uint64) int { return int(word &^ (word << 1) & highBits >> 7 * ones >> 56) }

// Length counts the characters of s.
func Length(s string) int {
	if len(s) < 8 {
		return utf8.RuneCountInString(s)
	}
	if last := len(s) - 8; last < 48 { // without a loop, whose end the processor would have to guess
		all := wordAt(s, 0) | wordAt(s, min(8, last)) | wordAt(s, min(16, last)) | wordAt(s, min(24, last)) | wordAt(s,
			min(32, last))
		if (all|wordAt(s, min(40, last))|wordAt(s, last))&highBits == 0 {
			return len(s)
		}
	}
	n, i := len(s), 0
	for ; i+8 < len(s); i += 8 {
		n -= continuations(wordAt(s, i))
	}
	return n - continuations(wordAt(s, len(s)-8)>>(8*(i+8-len(s))))
}

// Lengths counts the characters of each text.
func Lengths(lengths []int64, texts []string) {
	simd.Characters(lengths, texts)
	for row, length := range lengths {
		if length < 0 {
			lengths[row] = int64(Length(texts[row]))
		}
	}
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
