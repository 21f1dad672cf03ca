package scalars

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// InjectStrings adds the string functions that both engines agree on.
func InjectStrings(x *ext.Extensions) {
	packkit.Define(x, "Joins strings. Any NULL makes the result NULL.", "concat('to', 'day')", "today",
		packkit.Over(packkit.Variadic(ext.Func2("concat", concat), nil, nil), 0, types.Text, types.Bytea)...)
	packkit.Define(x, "A string backwards.", "reverse('añb')", "bña",
		packkit.Postgres("reverse", "reverse", types.Text, types.Text))
	packkit.Define(x, "Replaces characters by those at the same place in a second list, or drops them.",
		"translate('a-b_c', '-_', '+')", "a+bc",
		packkit.Postgres("translate", "translate", types.Text, types.Text, types.Text, types.Text))
	injectURLCoding(x)
}

func concat(c *ext.Context, parts ext.Rest) (_ string, err error) {
	joined := c.Buffer()
	for i := range parts.Len() {
		if parts.At(i).IsNull() {
			return "", ext.ErrNull
		}
		if joined, err = text.AppendAll(c, joined, parts.At(i).Bytes()); err != nil {
			return "", err
		}
	}
	return c.Text(joined), nil
}

// Bytes returns the bytes of s, which must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Offset returns the bytes that the first n units take, or all there are.
func Offset(unit text.Unit, s string, n int64) int {
	if n = min(max(n, 0), int64(len(s))); unit == text.Bytes {
		return int(n)
	}
	return text.Offset(s, int(n))
}

// UnitOf returns what positions count in a function whose result is text or binary.
func UnitOf(c *ext.Context) text.Unit { return c.ResultType() == types.Bytea }

// Pad fills s up to a length, or cuts it to that. An empty filler adds nothing.
func Pad(c *ext.Context, s string, length int64, filler string, left bool) (string, error) {
	unit := UnitOf(c)
	missing := length - int64(unit.Length(s))
	if missing <= 0 || filler == "" {
		return s[:Offset(unit, s, length)], nil
	}
	size := int64(unit.Length(filler))
	bytes := int(min(missing/size, 1<<31))*len(filler) + len(s)
	if err := text.CheckSize(c, bytes); err != nil {
		return "", err
	}
	padded := c.Buffer()
	if !left {
		padded = append(padded, s...)
	}
	for range missing / size {
		padded = append(padded, filler...)
	}
	if padded = append(padded, filler[:Offset(unit, filler, missing%size)]...); left {
		padded = append(padded, s...)
	}
	return c.Text(padded), nil
}

// PassesLuhn checks the Luhn sum of digits. It returns false for ok if s has anything else.
func PassesLuhn(s string) (passes, ok bool) {
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if digit > 9 {
			return false, false
		}
		digit <<= i % 2
		sum += digit/10 + digit%10
	}
	return s != "" && sum%10 == 0, true
}

// Soundex returns the code of a text that starts with a letter from A to Z. Other bytes count as vowels.
func Soundex(c *ext.Context, s string) string {
	const codes = "0123012-02245501262301-202" // H and W do not part two consonants
	codeOf := func(b byte) byte {
		if i := b | 0x20 - 'a'; i < 26 {
			return codes[i]
		}
		return '0'
	}
	out, last := append(c.Buffer(), s[0]&^0x20), codeOf(s[0])
	for i := 1; i < len(s) && len(out) < 4; i++ {
		if code := codeOf(s[i]); code != '-' {
			if code != '0' && code != last {
				out = append(out, code)
			}
			last = code
		}
	}
	return c.Text(append(out, "000"[len(out)-1:]...))
}

// IsLetter reports whether b is from A to Z, in either case.
func IsLetter(b byte) bool { return b|0x20-'a' < 26 }

// ErrNUL reports a result that PostgreSQL's text cannot hold.
var ErrNUL = pgerr.New(pgerr.CharacterNotInRepertoire, "text cannot hold the character U+0000")

// ValidText makes text of bytes, with a replacement for each sequence that is not UTF-8.
func ValidText(c *ext.Context, data, replacement string) (string, error) {
	if strings.IndexByte(data, 0) >= 0 {
		return "", ErrNUL
	} else if utf8.ValidString(data) {
		return data, nil
	}
	out := c.Buffer()
	for data != "" {
		r, size := utf8.DecodeRuneInString(data)
		if r != utf8.RuneError || size > 1 {
			out = append(out, data[:size]...)
		} else {
			for out = append(out, replacement...); size < min(len(data), bits.LeadingZeros8(^data[0])) &&
				!utf8.RuneStart(data[size]); {
				size++
			}
		}
		data = data[size:]
	}
	return c.Text(out), nil
}

// EditCosts are the prices of the steps from one text to another. A negative Swap rules swaps out.
type EditCosts struct{ Insert, Delete, Substitute, Swap int64 }

// editScratch is the memory of the edit distances.
type editScratch struct {
	// masks has, for each byte, the places where it stands in pattern.
	masks   [utf8.RuneSelf]uint64
	pattern []byte
	target  []rune
	rows    [3][]int64
}

// Levenshtein counts the insertions, deletions and substitutions between two texts.
func Levenshtein(c *ext.Context, a, b string) (int64, error) {
	if s := packkit.Scratch[editScratch](c); s.setPattern(b) {
		return s.distanceTo(a), nil
	} else if s.setPattern(a) {
		return s.distanceTo(b), nil
	}
	return EditDistance(c, a, b, EditCosts{1, 1, 1, -1})
}

// setPattern readies the masks, if the text is ASCII and fits in a word.
func (s *editScratch) setPattern(pattern string) bool {
	if pattern == "" || len(pattern) > 64 {
		return false
	} else if string(s.pattern) == pattern {
		return true
	} else if utf8.RuneCountInString(pattern) != len(pattern) {
		return false
	}
	for _, b := range s.pattern {
		s.masks[b] = 0
	}
	s.pattern = append(s.pattern[:0], pattern...)
	for i, b := range s.pattern {
		s.masks[b] |= 1 << i
	}
	return true
}

// distanceTo is Myers's algorithm, which holds a column of the table as the bits of its steps up and down.
func (s *editScratch) distanceTo(other string) int64 {
	distance, last := uint64(len(s.pattern)), uint(len(s.pattern)-1)&63
	up, down := ^uint64(0), uint64(0)
	for _, r := range other {
		equal := down
		if r < utf8.RuneSelf {
			equal |= s.masks[r]
		}
		same := ((equal&up + up) ^ up) | equal
		rises, falls := down|^(same|up), up&same
		distance += rises>>last&1 - falls>>last&1
		rises = rises<<1 | 1
		up, down = falls<<1|^(same|rises), rises&same
	}
	return int64(distance)
}

// EditDistance returns the least cost of the steps that make b of a.
func EditDistance(c *ext.Context, a, b string, costs EditCosts) (int64, error) {
	const mostCells = 1 << 28
	s := packkit.Scratch[editScratch](c)
	s.target = s.target[:0]
	for _, r := range b {
		s.target = append(s.target, r)
	}
	n := len(s.target)
	if n*utf8.RuneCountInString(a) > mostCells {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded,
			"the texts are too long for an edit distance: the product of their lengths is above %d", mostCells)
	}
	for i := range s.rows {
		s.rows[i] = slices.Grow(s.rows[i][:0], n+1)[:n+1]
	}
	older, above, row := s.rows[0], s.rows[1], s.rows[2]
	for j := range above {
		above[j] = int64(j) * costs.Insert
	}
	previous := rune(-1)
	for _, r := range a {
		row[0] = above[0] + costs.Delete
		for j, wanted := range s.target {
			best := above[j]
			if r != wanted {
				best += costs.Substitute
			}
			if costs.Swap >= 0 && j > 0 && previous == wanted && r == s.target[j-1] {
				best = min(best, older[j-1]+costs.Swap)
			}
			row[j+1] = min(best, above[j+1]+costs.Delete, row[j]+costs.Insert)
		}
		older, above, row, previous = above, row, older, r
	}
	return above[n], nil
}

// Recasing makes a function that changes the case of the letters that its argument's collation has.
func Recasing(name string, recase func(dst []byte, s string) []byte) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, s string) (string, error) {
		if c.ASCIIOnly() {
			return c.Text(text.AppendASCIIRecased(c.Buffer(), s, recase)), nil
		}
		return c.Text(recase(c.Buffer(), s)), nil
	}).Collated().Infallible()
}
