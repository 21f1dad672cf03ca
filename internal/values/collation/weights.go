package collation

import (
	"iter"
	"slices"
)

// The library's keys spend two or three bytes on each weight of the first two levels. Sorting is faster with short keys,
// so the usual weights get codes of one byte. Any other gets the code between its neighbours', and then its own bytes.

// codes has the usual weights of those two levels, in order.
type codes [2][]string

// mostCodes leaves a code for each gap between them, and 0 for the end of a level.
const mostCodes = 127

func newCodes(w *worker) (c codes) {
	for r := rune(' '); r < latinEnd; r++ {
		for level, weights := range levelsOf(w.key(string(r))) {
			if level == len(c) {
				break
			}
			for weight := range eachWeight(level, weights) {
				at, isKnown := slices.BinarySearch(c[level], string(weight))
				if !isKnown && len(c[level]) < mostCodes {
					c[level] = slices.Insert(c[level], at, string(weight))
				}
			}
		}
	}
	return c
}

// appendKey appends the short form of a key of the library's.
func (c *codes) appendKey(dst, key []byte) []byte {
	for level, weights := range levelsOf(key) {
		if level > 0 {
			dst = append(dst, 0)
		}
		dst = c.appendLevel(dst, level, weights)
	}
	return dst
}

func (c *codes) appendLevel(dst []byte, level int, weights []byte) []byte {
	if level == len(c) {
		return append(dst, weights...)
	}
	for weight := range eachWeight(level, weights) {
		if at, isUsual := slices.BinarySearch(c[level], string(weight)); isUsual {
			dst = append(dst, byte(2*at+2))
		} else {
			dst = append(append(dst, byte(2*at+1)), weight...)
		}
	}
	return dst
}

// levelsOf splits a key of the library's. Two zeros end each of the first two levels, and the third is all the rest.
func levelsOf(key []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for level := range len(codes{}) {
			end := 0
			for end < len(key) && (key[end] != 0 || key[end+1] != 0) {
				end += weightSize(level, key[end])
			}
			if !yield(level, key[:end]) || end == len(key) {
				return
			}
			key = key[end+2:]
		}
		yield(len(codes{}), key)
	}
}

func eachWeight(level int, weights []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(weights) > 0 {
			size := weightSize(level, weights[0])
			if !yield(weights[:size]) {
				return
			}
			weights = weights[size:]
		}
	}
}

func weightSize(level int, first byte) int {
	if level == 0 && first >= 0x80 {
		return 3
	}
	return 2
}
