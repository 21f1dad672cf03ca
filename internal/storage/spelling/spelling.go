// Package spelling finds the type of a column from how all its values are written, and then reads them.
package spelling

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Seen sums up a column's values. That of two runs of values is the OR of theirs.
type Seen uint32

// Text is a value that is nothing else. Blank is one that is NULL in any type but text.
const (
	Text Seen = 1 << iota
	Blank

	truthWord
	letterT
	letterF

	number
	// Whether the decimal mark is a point or a comma decides what a number with either means.
	hasPoint
	hasComma
	notByPoint
	notByComma
	fractionByPoint
	fractionByComma
	beyondBigint
	floating
	// bareExponent is like 12E3, which is more often a code.
	bareExponent

	clock
	date
	zoned
	unzoned
	// A date that starts with its day or its month may rule out one of the two. If both are possible, they may differ.
	notDayFirst
	notMonthFirst
	orderMatters
	slashed

	truth = truthWord | letterT | letterF
)

// Add takes in a value that is not empty, and has no spaces around it.
func (s *Seen) Add(text string) {
	if seen := Plain(text); seen != 0 {
		*s |= seen
	} else {
		*s |= classify(text)
	}
}

// Plain is the quick way for the usual numbers and dates. For any other text it gives 0.
func Plain(text string) Seen {
	if len(text) != isoLength || text[4] != '-' {
		return plainNumber(text)
	} else if _, ok := isoDate(text); ok {
		return date
	}
	return 0
}

// AddExact is for values that programs wrote. It knows only integers, truth values and the moments of ISO 8601.
func (s *Seen) AddExact(text string) {
	if plainNumber(text) == number && text != "-0" {
		*s |= number
	} else if text == "true" || text == "false" {
		*s |= truthWord
	} else {
		s.AddMoment(text)
	}
}

// AddMoment takes for text all but the dates and timestamps of ISO 8601.
func (s *Seen) AddMoment(text string) {
	if _, ok := isoDate(text[:min(len(text), isoLength)]); !ok {
		*s |= Text
	} else if m, ok := parseMoment(text); ok {
		*s |= m.seen()
	} else {
		*s |= Text
	}
}

func classify(text string) Seen {
	const longest = 1000
	switch {
	case len(text) > longest:
		return Text
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return truthWord
	case text == "t":
		return letterT
	case text == "f":
		return letterF
	}
	if m, ok := parseMoment(text); ok {
		return m.seen()
	}
	return classifyNumber(text)
}

func (s Seen) has(flags Seen) bool    { return s&flags != 0 }
func (s Seen) hasAll(flags Seen) bool { return s&flags == flags }

// Family is one of the broad kinds of value.
type Family uint8

// A column is of the family Other if its values are text, or of several families.
const (
	None Family = iota
	Other
	Truths
	Numbers
	Dates
	Clocks
)

// Family returns the kind of the values so far. Once it is Other, it stays so.
func (s Seen) Family() Family {
	switch {
	case s&^Blank == 0:
		return None
	case s.has(Text) || s.hasAll(notByPoint|notByComma) || s.hasAll(notDayFirst|notMonthFirst) || s.hasAll(zoned|unzoned):
		return Other
	case !s.has(number | clock | date):
		return Truths
	case !s.has(truth | clock | date):
		return Numbers
	case !s.has(truth | clock | number):
		return Dates
	case !s.has(truth | date | number):
		return Clocks
	}
	return Other
}

// Order is that of the parts of a date.
type Order string

// YearFirst matters only for years of two digits, and is never guessed.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// Habits are how a file writes what can be read in two ways. Their zero values say nothing.
type Habits struct {
	// Decimal and Order were stated.
	Decimal byte
	Order   Order
	// Delimiter is between the file's fields, and Shown is what its columns show between them.
	Delimiter byte
	Shown     Seen
}

// Show takes in one of the file's columns.
func (h *Habits) Show(column Seen) {
	switch column.Family() {
	case Numbers:
		if column.has(fractionByPoint | fractionByComma) {
			h.Shown |= column & (notByPoint | notByComma)
		}
	case Dates:
		h.Shown |= column & (notDayFirst | notMonthFirst)
	}
}

// Reading says how to read a column.
type Reading struct {
	// Type is [types.Unknown] if there are no values.
	Type    *types.Type
	Decimal byte
	Order   Order
	// Doubt is set if values can be read in two ways, and nothing says which is meant.
	Doubt Family
}

// Reading returns the narrowest type that holds every value.
func (s Seen) Reading(h Habits) Reading {
	switch s.Family() {
	case None:
		if s == 0 {
			return Reading{Type: types.Unknown}
		}
	case Truths:
		if s.has(truthWord) || s.hasAll(letterT|letterF) {
			return Reading{Type: types.Bool}
		}
	case Numbers:
		return s.numberReading(h)
	case Dates:
		return s.dateReading(h)
	case Clocks:
		return Reading{Type: types.Time}
	}
	return Reading{Type: types.Text, Decimal: h.Decimal, Order: h.Order}
}

var settings = types.DefaultSettings()

// SetPlain is like Set, but takes only the usual numbers and dates.
func (r *Reading) SetPlain(v *vector.Vector, row int, text string) bool {
	if r.Type != types.Date {
		return r.setPlainNumber(v, row, text)
	}
	days, ok := isoDate(text)
	v.Ints()[row] = int64(days)
	return ok
}

// Set reads a value into a row, and reports whether it is one of the type. A string is not copied.
func (r *Reading) Set(v *vector.Vector, row int, text string) bool {
	if r.SetPlain(v, row, text) {
		return true
	}
	switch r.Type {
	case types.Text:
		v.Strings()[row] = text
		return true
	case types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8:
		if standard, seen := standardNumber(nil, text, r.Decimal); seen != 0 {
			text = string(standard)
		}
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ:
		if m, ok := parseMoment(text); ok {
			v.Ints()[row], ok = m.value(r.Type, r.Order)
			return ok
		}
	}
	value, err := r.Type.Codec.ParseValue(text, settings)
	if err == nil {
		v.Set(row, value)
	}
	return err == nil
}

// InDoubt reports whether a value of a column that has a Doubt is one of those that can be read in two ways.
func (r *Reading) InDoubt(text string) bool {
	var seen Seen
	seen.Add(text)
	return seen.has(orderMatters | hasPoint | hasComma)
}
