package grammar

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// IntervalField is one of the six fields of an interval's type.
type IntervalField int

// The fields, from the largest.
const (
	Year IntervalField = iota
	Month
	Day
	Hour
	Minute
	Second
)

var (
	fieldNames = strings.Fields("year month day hour minute second")
	// fieldBits are those of PostgreSQL's modifier.
	fieldBits  = []int32{1 << 2, 1 << 1, 1 << 3, 1 << 10, 1 << 11, 1 << 12}
	fieldSizes = []int64{12, 1, datetime.MicrosPerDay, 60 * datetime.MicrosPerMinute, datetime.MicrosPerMinute, 1e6}
)

func (f IntervalField) String() string { return fieldNames[f] }

// Size is in months for a year or a month, and otherwise in microseconds.
func (f IntervalField) Size() int64 { return fieldSizes[f] }

// Span is the fields that an interval's type has. All are of months, or none is.
type Span struct{ First, Last IntervalField }

// The widest spans.
var (
	YearToMonth = Span{Year, Month}
	DayToSecond = Span{Day, Second}
)

// HasMonths tells the two kinds of interval apart.
func (s Span) HasMonths() bool { return s.First <= Month }

func (s Span) String() string {
	if s.First == s.Last {
		return s.First.String()
	}
	return s.First.String() + " to " + s.Last.String()
}

func (s Span) mask() (mask int32) {
	for _, bit := range fieldBits[s.First : s.Last+1] {
		mask |= bit
	}
	return mask
}

// Typmod returns the modifier of PostgreSQL's interval with these fields.
func (s Span) Typmod() int32 {
	typmod, _ := datetime.IntervalTypmod([]int32{s.mask()}) // it has each span
	return typmod
}

// SpanOf returns false for an interval whose type names no fields, or fields of both kinds.
func SpanOf(typmod int32) (s Span, ok bool) {
	for f, bit := range fieldBits {
		if typmod >= 0 && typmod>>16&bit != 0 {
			if s.Last = IntervalField(f); !ok {
				s.First, ok = s.Last, true
			}
		}
	}
	return s, ok && s.HasMonths() == (s.Last <= Month)
}

// Value returns the interval of so many months or microseconds.
func (s Span) Value(n int64) (types.IntervalValue, error) {
	if !s.HasMonths() {
		return types.IntervalValue{Days: int32(n / datetime.MicrosPerDay), Micros: n % datetime.MicrosPerDay}, nil
	}
	if n < math.MinInt32 || n > math.MaxInt32 {
		return types.IntervalValue{}, ErrIntervalOverflow
	}
	return types.IntervalValue{Months: int32(n)}, nil
}

// ErrIntervalOverflow is the error of an interval that is too long.
var ErrIntervalOverflow = pgerr.New(pgerr.DatetimeFieldOverflow, "interval out of range")

func badInterval(text string) error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type interval: "%s"`, text)
}

var (
	wholeNumber   = regexp.MustCompile(`^[+-]?\d{1,20}$`)
	secondsNumber = regexp.MustCompile(`^[+-]?(\d{1,20}(\.\d{0,9})?|\.\d{1,9})$`)
)

// amount adds a number of some unit to a total. Only seconds may have a fraction.
func amount(total *big.Int, number string, size int64) bool {
	if !wholeNumber.MatchString(number) && (size != Second.Size() || !secondsNumber.MatchString(number)) {
		return false
	}
	n, _ := new(big.Rat).SetString(number)
	n.Mul(n, big.NewRat(size, 1))
	total.Add(total, new(big.Int).Quo(n.Num(), n.Denom()))
	return true
}

// Read reads the standard's text for the span, such as '1 02:03' for DAY TO MINUTE, as months or microseconds.
func (s Span) Read(text string) (int64, error) {
	rest := strings.TrimSpace(text)
	rest, negative := strings.CutPrefix(rest, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	total := new(big.Int)
	for f := s.First; f <= s.Last; f++ {
		number := rest
		if f < s.Last {
			number, rest, _ = strings.Cut(rest, "-? ::"[f:f+1])
		}
		part := new(big.Int)
		if number == "" || !isDigit(number[0]) || !amount(part, number, f.Size()) ||
			f > s.First && part.Cmp(big.NewInt((f-1).Size())) >= 0 {
			return 0, badInterval(text)
		}
		total.Add(total, part)
	}
	if negative {
		total.Neg(total)
	}
	if !total.IsInt64() {
		return 0, ErrIntervalOverflow
	}
	return total.Int64(), nil
}

// unitOf returns the field that a unit counts in, and its size.
func unitOf(word string) (f IntervalField, size int64, ok bool) {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "week":
		return Day, 7 * Day.Size(), true
	case "millisecond":
		return Second, 1000, true
	case "microsecond":
		return Second, 1, true
	}
	i := slices.Index(fieldNames, word)
	return IntervalField(i), fieldSizes[max(i, 0)], i >= 0
}

var signAndSpace = regexp.MustCompile(`([+-])\s+`)

// ReadUnits reads a text such as '1 day 2 hours', and returns its months and its microseconds.
func ReadUnits(text string) (span Span, months, micros int64, err error) {
	parts := strings.Fields(signAndSpace.ReplaceAllString(strings.ToLower(text), "$1"))
	if len(parts) > 0 && parts[0] == "interval" {
		parts = parts[1:]
	}
	if len(parts) == 0 || len(parts)%2 != 0 {
		return span, 0, 0, badInterval(text)
	}
	var totals [2]big.Int
	span = Span{Second, Year}
	for pair := range slices.Chunk(parts, 2) {
		f, size, ok := unitOf(pair[1])
		if !ok || !amount(&totals[min(f/Day, 1)], pair[0], size) {
			return span, 0, 0, badInterval(text)
		}
		span = Span{min(span.First, f), max(span.Last, f)}
	}
	if !totals[0].IsInt64() || !totals[1].IsInt64() {
		err = ErrIntervalOverflow
	}
	return span, totals[0].Int64(), totals[1].Int64(), err
}

// startsInterval tells the keyword from a column of that name.
func (p *parser) startsInterval() bool {
	return p.ahead(p.afterSign()).kind == stringToken || p.hive && p.startsAmount()
}

// startsAmount reports that a number or a string, and a unit, follow the next token.
func (p *parser) startsAmount() bool {
	i := p.afterSign()
	_, _, hasUnit := unitOf(p.ahead(i + 1).key)
	return hasUnit && (p.ahead(i).kind == stringToken || p.ahead(i).kind == numberToken)
}

func (p *parser) afterSign() int {
	if key := p.ahead(1).key; key == "-" || key == "+" {
		return 2
	}
	return 1
}

func (p *parser) intervalField() IntervalField {
	i := slices.Index(fieldNames, strings.TrimSuffix(p.peek().key, "s"))
	if i < 0 {
		p.fail()
	}
	p.next()
	return IntervalField(i)
}

func (p *parser) span() Span {
	start, first := p.peek(), p.intervalField()
	s := Span{first, first}
	if p.take("to") {
		if s.Last = p.intervalField(); s.Last <= s.First || s.HasMonths() != (s.Last <= Month) {
			p.invalid(start, "there is no interval of %s", s)
		}
	}
	return s
}

func (p *parser) interval() *pg.Node {
	start := p.next()
	span, n, err := p.intervalAmount()
	var value types.IntervalValue
	if err == nil {
		value, err = span.Value(n)
	}
	if err != nil {
		p.raise(start, pgerr.From(err))
	}
	if !p.hive { // whose intervals count milliseconds, and have one of two types
		value.Micros -= value.Micros % 1000
		span = map[bool]Span{true: YearToMonth, false: DayToSecond}[span.HasMonths()]
	}
	written := fmt.Sprintf("%+d months %+d days %+d microseconds", value.Months, value.Days, value.Micros)
	return typed(int32(start.start), written, "interval", int(span.mask()))
}

func (p *parser) intervalAmount() (span Span, n int64, err error) {
	var units []string
	for {
		negative := p.takeAny("-", "+") == "-"
		value := p.next()
		if _, _, hasUnit := unitOf(p.peek().key); !hasUnit && p.hive && units == nil && !negative {
			units = []string{value.text}
			break
		}
		if units == nil && (!p.hive || p.ahead(1).key == "to") {
			span = p.span()
			if n, err = span.Read(p.inFull(value.text, span)); negative {
				n = -n
			}
			return span, n, err
		}
		number := strings.TrimSpace(value.text)
		if negative {
			number = strings.TrimPrefix("-"+strings.TrimPrefix(number, "+"), "--")
		}
		if strings.ContainsFunc(number, func(r rune) bool { return r > '9' }) {
			return span, 0, badInterval(number)
		}
		units = append(units, number, p.next().key)
		p.at-- // to look as from the keyword
		goesOn := p.startsAmount()
		if p.at++; !goesOn {
			break
		}
	}
	span, months, micros, err := ReadUnits(strings.Join(units, " "))
	if err == nil && span.HasMonths() != (span.Last <= Month) {
		err = pgerr.New(pgerr.SyntaxError, "an interval cannot have both years or months, and days or less")
	}
	return span, months + micros, err
}

// inFull adds the last fields, which Trino lets a literal leave out.
func (p *parser) inFull(text string, span Span) string {
	given := IntervalField(strings.Count(text, ":") + strings.Count(strings.TrimSpace(text), " ") +
		strings.Count(strings.TrimLeft(text, "- "), "-"))
	for f := span.First + given; f < span.Last && !p.hive; f++ {
		text += "-? ::"[f:f+1] + "0"
	}
	return text
}
