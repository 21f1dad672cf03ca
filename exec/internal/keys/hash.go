package keys

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var seed = maphash.MakeSeed()

// Mix spreads the bits of x.
func Mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

var secrets = [2]uint64{rand.Uint64(), rand.Uint64()}

// hashStrings takes a short string by its first and last bytes, which between them are all.
func hashStrings(words []uint64, strings []string) {
	for row, s := range strings {
		var first, last uint64
		switch bytes := unsafe.Slice(unsafe.StringData(s), len(s)); {
		case len(s) > 16:
			first = maphash.String(seed, s)
		case len(s) >= 8:
			first, last = binary.LittleEndian.Uint64(bytes), binary.LittleEndian.Uint64(bytes[len(s)-8:])
		case len(s) >= 4:
			first, last = uint64(binary.LittleEndian.Uint32(bytes)), uint64(binary.LittleEndian.Uint32(bytes[len(s)-4:]))
		case len(s) > 0:
			first = uint64(s[0]) | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])<<16
		}
		hi, lo := bits.Mul64(first^secrets[0], last^secrets[1])
		words[row] = hi ^ lo + uint64(len(s))
	}
}

// Hasher hashes rows so that equal values agree, in whatever form they are held.
type Hasher struct {
	hashes, parts []uint64
	key           []byte
	dictionaries  map[*vector.Vector]*entryWords
}

// entryWords has the words of a dictionary's entries, once it has served enough rows for that to pay.
type entryWords struct {
	rows  int
	words []uint64
}

func (h *Hasher) ofEntries(v *vector.Vector) (codes []int32, words []uint64) {
	const mostRemembered, largest = 16, 1 << 20
	codes, dictionary := v.Dictionary()
	if dictionary == nil || dictionary.Len() > largest || len(codes) < mostRemembered {
		return nil, nil
	}
	known := h.dictionaries[dictionary]
	if known == nil {
		if known = (&entryWords{}); h.dictionaries == nil || len(h.dictionaries) == mostRemembered {
			h.dictionaries = map[*vector.Vector]*entryWords{}
		}
		h.dictionaries[dictionary] = known
	}
	if known.rows += len(codes); known.words == nil && known.rows > dictionary.Len()/2 {
		known.words = make([]uint64, dictionary.Len())
		hashStrings(known.words, dictionary.Strings())
	}
	return codes, known.words
}

// sameText is ==, without a call for short strings.
func sameText(a, b string) bool {
	x, y := unsafe.Pointer(unsafe.StringData(a)), unsafe.Pointer(unsafe.StringData(b))
	switch n := len(a); {
	case n != len(b):
		return false
	case uint(n-8) <= 8:
		return *(*[8]byte)(x) == *(*[8]byte)(y) && *(*[8]byte)(unsafe.Add(x, n-8)) == *(*[8]byte)(unsafe.Add(y, n-8))
	case uint(n-4) < 4:
		return *(*[4]byte)(x) == *(*[4]byte)(y) && *(*[4]byte)(unsafe.Add(x, n-4)) == *(*[4]byte)(unsafe.Add(y, n-4))
	}
	return a == b
}

func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n)
}

// Hash returns the hash of each row, valid until the next call.
func (h *Hasher) Hash(columns []*vector.Vector, n int) []uint64 {
	h.hashes, h.parts = resized(h.hashes, n), resized(h.parts, n)
	hashes := h.hashes
	clear(hashes)
	for _, column := range columns {
		if column.Type().Kind == types.KindInt && column.Nulls() == nil {
			for row, value := range column.Ints()[:n] {
				hashes[row] = Mix(hashes[row] + uint64(value))
			}
			continue
		}
		words := h.wordsOf(column)
		for row, null := range column.Nulls() {
			if null {
				words[row] = 0x5bd1e995
			}
		}
		for row, word := range words[:len(hashes)] {
			hashes[row] = Mix(hashes[row] + word)
		}
	}
	return hashes
}

// wordsOf gives each value that is not NULL a word that is the same for equal values.
func (h *Hasher) wordsOf(v *vector.Vector) []uint64 {
	words, t := h.parts, v.Type()
	switch coefficients, scale, fixed := v.Fixed(); {
	case t.Kind == types.KindInt:
		for row, value := range v.Ints() {
			words[row] = uint64(value)
		}
	case t.Kind == types.KindBytes && t.Key == nil:
		if codes, known := h.ofEntries(v); known != nil {
			for row, code := range codes {
				words[row] = known[code]
			}
		} else {
			hashStrings(words, v.Strings())
		}
	case t.Kind == types.KindNumeric && fixed:
		for row, coefficient := range coefficients {
			words[row] = decimalWord(coefficient, scale)
		}
	default:
		for row := range words {
			if !v.IsNull(row) {
				words[row] = h.word(v.At(row))
			}
		}
	}
	return words
}

func decimalWord(coefficient int64, scale int) uint64 {
	for ; scale > 0 && coefficient%10 == 0; scale-- {
		coefficient /= 10
	}
	return uint64(coefficient) + uint64(scale)<<48
}

func (h *Hasher) word(value vector.Ref) uint64 {
	if value.Type().Kind == types.KindNumeric {
		if coefficient, scale, ok := value.Numeric().TrimScale().Fixed(); ok {
			return decimalWord(coefficient, scale)
		}
	}
	h.key = value.AppendKey(h.key[:0])
	return maphash.Bytes(seed, h.key)
}

// unequal appends those of the rows at which v differs from the stored key that numbers names.
func unequal(differ []int32, v, stored *vector.Vector, rows, numbers []int32) []int32 {
	t, hasNulls := v.Type(), v.Nulls() != nil || stored.Nulls() != nil
	same := func(row, key int32) bool { return vector.Compare(v.At(int(row)), stored.At(int(key))) == 0 }
	_, scale, fixed := v.Fixed()
	_, storedScale, storedFixed := stored.Fixed()
	switch {
	case t.Kind == types.KindInt || t.Kind == types.KindNumeric && fixed && storedFixed && scale == storedScale:
		a, b := v.Ints(), stored.Ints()
		for _, row := range rows {
			if key := numbers[row]; (a[row] != b[key] || hasNulls && (v.IsNull(int(row)) || stored.IsNull(int(key)))) &&
				!same(row, key) {
				differ = append(differ, row)
			}
		}
	case t.Kind == types.KindBytes && t.Key == nil:
		a, b := v.Strings(), stored.Strings()
		for _, row := range rows { // Strings of one dictionary are shared, so that their addresses often tell.
			key := numbers[row]
			isShared := len(a[row]) == len(b[key]) && unsafe.StringData(a[row]) == unsafe.StringData(b[key])
			if (!isShared && a[row] != b[key] || hasNulls && (v.IsNull(int(row)) || stored.IsNull(int(key)))) &&
				!same(row, key) {
				differ = append(differ, row)
			}
		}
	default:
		for _, row := range rows {
			if !same(row, numbers[row]) {
				differ = append(differ, row)
			}
		}
	}
	return differ
}

// fetchTexts reads some bytes of each string that is to be compared, as [Table.fetchSlots] reads slots.
// Numbers, if there are any, lead from the rows to their strings.
func fetchTexts(texts []string, rows, numbers []int32) (sum uint64) {
	for _, row := range rows {
		if numbers != nil {
			row = numbers[row]
		}
		if text := texts[row]; text != "" {
			sum += uint64(text[0] + text[len(text)/2] + text[len(text)-1])
		}
	}
	return sum
}
