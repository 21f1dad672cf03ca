// Package ranges holds PostgreSQL's ranges and multiranges. Both are sets that
// start and stop at cuts between values, so inclusive, exclusive and missing
// bounds all compare alike.
package ranges

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
)

// Cut is the place just before or just after a value, or an end of all values.
type Cut struct {
	key    string // orders as the places do
	digits string // a numeric's binary form, as its key forgets the scale
}

// The cuts of missing bounds.
var (
	Bottom = Cut{key: "\x01"}
	Top    = Cut{key: "\x03"}
)

// CutAt returns a cut beside an int64 or a numeric.
func CutAt(value any, after bool) Cut {
	key, digits := []byte{2}, []byte(nil)
	if n, ok := value.(numeric.Numeric); ok {
		key, digits = n.AppendKey(key), n.AppendBinary(nil)
	} else {
		key = binary.BigEndian.AppendUint64(key, uint64(value.(int64))^1<<63)
	}
	if key = append(key, 0); after {
		key[len(key)-1] = 1
	}
	return Cut{string(key), string(digits)}
}

// Value returns what the cut is beside, or nil for an end.
func (c Cut) Value() any {
	switch {
	case c.IsEnd():
		return nil
	case c.digits != "":
		n, _ := numeric.ParseBinary([]byte(c.digits))
		return n
	}
	return int64(binary.BigEndian.Uint64([]byte(c.key[1:])) ^ 1<<63)
}

// IsEnd reports whether c is Bottom or Top.
func (c Cut) IsEnd() bool { return len(c.key) == 1 }

// IsAfter reports whether c is just after a value, as an inclusive upper bound is.
func (c Cut) IsAfter() bool { return !c.IsEnd() && c.key[len(c.key)-1] == 1 }

// IsBefore reports whether c is just before a value, as an inclusive lower bound is.
func (c Cut) IsBefore() bool { return !c.IsEnd() && !c.IsAfter() }

// Compare orders cuts.
func (c Cut) Compare(other Cut) int { return strings.Compare(c.key, other.key) }

// Span is what lies between two cuts, and is never empty.
type Span struct{ Lower, Upper Cut }

// Set is spans in order, with gaps between them. A range has at most one.
type Set []Span

// Point returns the set of one value.
func Point(value any) Set { return Set{{CutAt(value, false), CutAt(value, true)}} }

// Encode returns the form in which a set is held.
func (s Set) Encode() string {
	var held []byte
	for _, span := range s {
		for _, part := range [...]string{span.Lower.key, span.Lower.digits, span.Upper.key, span.Upper.digits} {
			held = append(binary.BigEndian.AppendUint32(held, uint32(len(part))), part...)
		}
	}
	return string(held)
}

// Decode undoes Encode. The set borrows from held.
func Decode(held string) (s Set) {
	next := func() (part string) {
		end := 4 + binary.BigEndian.Uint32([]byte(held[:4]))
		part, held = held[4:end], held[end:]
		return part
	}
	for held != "" {
		s = append(s, Span{Cut{next(), next()}, Cut{next(), next()}})
	}
	return s
}

// AppendKey appends bytes that order as the held set does.
func AppendKey(dst []byte, held string) []byte {
	for _, span := range Decode(held) {
		dst = append(append(dst, span.Lower.key...), span.Upper.key...)
	}
	return append(dst, 0)
}

// Lower returns the first cut of a set that is not empty.
func (s Set) Lower() Cut { return s[0].Lower }

// Upper returns the last cut of a set that is not empty.
func (s Set) Upper() Cut { return s[len(s)-1].Upper }

// Hull fills the gaps.
func (s Set) Hull() Set {
	if len(s) == 0 {
		return nil
	}
	return Set{{s.Lower(), s.Upper()}}
}

// Merge returns the smallest range that holds two ranges. Of equal cuts, which
// may differ in scale, it keeps the second's, as PostgreSQL does.
func (s Set) Merge(other Set) Set {
	if len(s) == 0 || len(other) == 0 {
		return slices.Concat(s, other)
	}
	span := other[0]
	if s.Lower().Compare(span.Lower) < 0 {
		span.Lower = s.Lower()
	}
	if s.Upper().Compare(span.Upper) > 0 {
		span.Upper = s.Upper()
	}
	return Set{span}
}

// Normalize makes a set of spans that may touch, and may be in any order.
func Normalize(spans []Span) (s Set) {
	order := func(a, b Span) int { return cmp.Or(a.Lower.Compare(b.Lower), a.Upper.Compare(b.Upper)) }
	for _, span := range slices.SortedStableFunc(slices.Values(spans), order) {
		if last := len(s) - 1; last >= 0 && s.Upper().Compare(span.Lower) >= 0 {
			s[last] = s[last:].Merge(Set{span})[0]
		} else {
			s = append(s, span)
		}
	}
	return s
}

// Union returns what is in either set.
func (s Set) Union(other Set) Set {
	union := Normalize(slices.Concat(s, other))
	if len(s) == 1 && len(other) == 1 && len(union) == 1 {
		return s.Merge(other)
	}
	return union
}

// Intersect returns what is in both sets.
func (s Set) Intersect(other Set) (common Set) {
	for len(s) > 0 && len(other) > 0 {
		span := s[0]
		if other[0].Lower.Compare(span.Lower) > 0 {
			span.Lower = other[0].Lower
		}
		if other[0].Upper.Compare(span.Upper) < 0 {
			span.Upper, other = other[0].Upper, other[1:]
		} else {
			s = s[1:]
		}
		if span.Lower.Compare(span.Upper) < 0 {
			common = append(common, span)
		}
	}
	return common
}

// Minus returns what is in s alone.
func (s Set) Minus(other Set) Set {
	gaps, from := make(Set, 0, len(other)+1), Bottom
	for _, span := range other {
		gaps, from = append(gaps, Span{from, span.Lower}), span.Upper
	}
	return s.Intersect(append(gaps, Span{from, Top}))
}

// Contains reports whether all of other is in s.
func (s Set) Contains(other Set) bool { return len(other.Minus(s)) == 0 }

// Overlaps reports whether anything is in both sets.
func (s Set) Overlaps(other Set) bool { return len(s.Intersect(other)) > 0 }
