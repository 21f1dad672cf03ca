package datetime

import (
	"math"
	"strconv"
	"strings"
)

// ParseInterval reads any spelling of an interval.
func ParseInterval(s string, set *Settings) (Interval, error) { return ParseIntervalMod(s, -1, set) }

// ParseIntervalMod reads an interval whose type has a modifier, which gives a
// bare number its unit: '1' is a year in INTERVAL '1' YEAR.
func ParseIntervalMod(s string, typmod int32, set *Settings) (Interval, error) {
	var buffer [maxTokens]token
	var sum intervalSum
	tokens, f := tokenize(buffer[:0], s, maxIntervalText)
	if f == noFault {
		f = sum.readTokens(tokens, typmod, set.IntervalStyle)
	}
	if f == badSyntax {
		sum = intervalSum{}
		f = sum.readISO(s)
	}
	if f == fieldOverflow {
		f = intervalOverflow
	}
	if f != noFault {
		return Interval{}, f.describe("interval", s)
	}
	months := sum.years*12 + sum.months
	if !fitsInt32(months) {
		return Interval{}, errIntervalRange
	}
	return Interval{Micros: sum.micros, Days: int32(sum.days), Months: int32(months)}.Fit(typmod)
}

// intervalSum adds up the parts of an interval, noting any overflow.
type intervalSum struct {
	years, months, days, micros int64
	overflow                    bool
}

func (s *intervalSum) fault() fault {
	if s.overflow {
		return fieldOverflow
	}
	return noFault
}

func (s *intervalSum) addTo(field *int64, n, scale int64) {
	*field += n * scale
	s.overflow = s.overflow || !fitsInt32(n) || !fitsInt32(n*scale) || !fitsInt32(*field)
}

func (s *intervalSum) addMicros(n, scale int64) {
	micros, ok := mulAddChecked(n, scale, s.micros)
	s.micros, s.overflow = micros, s.overflow || !ok
}

// addFractionalMicros rounds to the nearest microsecond, and halves towards zero.
func (s *intervalSum) addFractionalMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	if math.Abs(fraction) > 0.5 {
		whole += math.Copysign(1, fraction)
	}
	s.addMicros(int64(whole), 1)
}

func (s *intervalSum) addFractionalDays(days float64) {
	whole, fraction := math.Modf(days)
	s.addTo(&s.days, int64(whole), 1)
	s.addFractionalMicros(fraction * MicrosPerDay)
}

// unitSizes has the microseconds in units up to a week, and the years in those from a year.
var unitSizes = [...]int64{
	Microsecond: 1, Millisecond: 1000, Second: MicrosPerSecond, Minute: MicrosPerMinute, Hour: MicrosPerHour,
	Day: MicrosPerDay, Week: 7 * MicrosPerDay, Year: 1, Decade: 10, Century: 100, Millennium: 1000,
}

// add adds n and a fraction of a unit. The fraction spills into smaller
// fields, except that of a year, which rounds to months.
func (s *intervalSum) add(n int64, fraction float64, unit Unit) fault {
	switch unit {
	case Microsecond, Millisecond, Second, Minute, Hour:
		s.addMicros(n, unitSizes[unit])
		s.addFractionalMicros(fraction * float64(unitSizes[unit]))
	case Day:
		s.addTo(&s.days, n, 1)
		s.addFractionalMicros(fraction * MicrosPerDay)
	case Week:
		s.addTo(&s.days, n, 7)
		s.addFractionalDays(fraction * 7)
	case Month:
		s.addTo(&s.months, n, 1)
		s.addFractionalDays(fraction * daysPerMonth)
	case Year, Decade, Century, Millennium:
		s.addTo(&s.years, n, unitSizes[unit])
		s.addTo(&s.months, int64(math.RoundToEven(fraction*float64(unitSizes[unit])*12)), 1)
	default:
		return badSyntax
	}
	return s.fault()
}

type unitSet uint32

const (
	secondUnits unitSet = 1<<Microsecond | 1<<Millisecond | 1<<Second
	clockUnits          = secondUnits | 1<<Minute | 1<<Hour
)

// readTokens goes from right to left, so that it meets a unit before its number.
func (s *intervalSum) readTokens(tokens []token, typmod int32, style IntervalStyle) fault {
	negateAll := style == intervalSQL && onlyLeadingMinus(tokens)
	unit, ago := lastField(typmod), false
	var seen unitSet
	for i := len(tokens) - 1; i >= 0; i-- {
		t := tokens[i]
		if t.kind == wordToken {
			var known bool
			if unit, known = units[keywordKey(t.text)]; !known && t.text != "ago" {
				return badSyntax
			}
			ago = ago || !known
			continue
		}
		given, f := clockUnits, badSyntax
		if t.kind == clockToken || t.kind == signedToken && strings.Contains(t.text, ":") {
			f = s.readClock(t.text, typmod, negateAll)
		}
		switch {
		case f == noFault:
			unit = Day
		case t.kind != clockToken:
			given, unit, f = s.readQuantity(t.text, unit, negateAll)
		}
		if f != noFault {
			return f
		}
		if seen&given != 0 {
			return badSyntax
		}
		seen |= given
	}
	if seen == 0 {
		return badSyntax
	}
	if ago {
		s.years, s.months, s.days, s.micros = -s.years, -s.months, -s.days, -s.micros
		s.overflow = max(s.years, s.months, s.days) > math.MaxInt32 || s.micros == math.MinInt64
	}
	return s.fault()
}

// onlyLeadingMinus finds the SQL standard's form, whose one sign covers all fields.
func onlyLeadingMinus(tokens []token) bool {
	for i, t := range tokens {
		if c := t.text[0]; c == '+' || (c == '-') != (i == 0) {
			return false
		}
	}
	return true
}

func (s *intervalSum) readClock(text string, typmod int32, negate bool) fault {
	c, f := parseClock(strings.TrimLeft(text, "+-"), intervalRange(typmod) == minuteField|secondField)
	if f != noFault {
		return f
	}
	micros, ok := mulAddChecked(int64(c.hour), MicrosPerHour, int64(TimeOf(0, c.minute, c.second, c.micro)))
	if !ok {
		return fieldOverflow
	}
	if s.micros = micros; negate || text[0] == '-' {
		s.micros = -micros
	}
	return noFault
}

// readQuantity reads n, n.f or years-months, and returns the unit of a bare number to its left.
func (s *intervalSum) readQuantity(text string, unit Unit, negate bool) (given unitSet, next Unit, f fault) {
	whole, rest, f := cutInt(text, 64)
	if f != noFault {
		return 0, 0, f
	}
	n, sign := int64(whole), 1
	if text[0] == '-' {
		sign = -1
	}
	var fraction float64
	switch at(rest, 0) {
	case 0:
	case '.':
		if fraction, f = parseFraction(rest); f != noFault {
			return 0, 0, f
		}
		fraction *= float64(sign)
	case '-':
		months, tail, _ := cutInt(rest[1:], 32)
		var ok bool
		if n, ok = mulAddChecked(n, 12, int64(sign*months)); uint(months) >= 12 || !ok && tail == "" {
			return 0, 0, fieldOverflow
		}
		if tail != "" {
			return 0, 0, badSyntax
		}
		unit = Month
	default:
		return 0, 0, badSyntax
	}
	if negate {
		n, fraction = min(n, -n), -math.Abs(fraction)
	}
	if given = 1 << unit; unit == Second && fraction != 0 {
		given = secondUnits
	}
	if next = unit; unit == Hour {
		next = Day
	}
	return given, next, s.add(n, fraction, unit)
}

// readISO reads ISO 8601: P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 or P00010203T040506.
func (s *intervalSum) readISO(text string) fault {
	if len(text) < 2 || text[0] != 'P' {
		return badSyntax
	}
	parts := strings.Split(text[1:], "T")
	for i, part := range parts {
		form := &isoTimeForm
		if i == 0 {
			form = &isoDateForm
		} else if i < len(parts)-1 && part != "" && isDigit(part[len(part)-1]) {
			return badSyntax // A time without its letters ends the text.
		}
		if f := s.readISOPart(part, form); f != noFault {
			return f
		}
	}
	return noFault
}

// isoForm describes the date or the time part of an ISO 8601 duration.
type isoForm struct {
	letters    string
	units      [4]Unit
	separator  byte
	basicWidth int
	// fractionUnit is what a fraction after the run-together form counts.
	fractionUnit Unit
}

var (
	isoDateForm = isoForm{"YMDW", [4]Unit{Year, Month, Day, Week}, '-', 8, Day}
	isoTimeForm = isoForm{"HMS", [4]Unit{Hour, Minute, Second}, ':', 6, Microsecond}
)

func (s *intervalSum) readISOPart(part string, form *isoForm) fault {
	for first := true; part != ""; first = false {
		n, fraction, rest, f := cutISONumber(part)
		if f != noFault {
			return f
		}
		letter := strings.IndexByte(form.letters, at(rest, 0))
		switch {
		case letter >= 0:
			if f = s.add(n, fraction, form.units[letter]); f != noFault {
				return f
			}
			part = rest[1:]
		case !first:
			return badSyntax
		case rest == "" && skip(strings.TrimPrefix(part, "-"), 0, isDigit, "") == form.basicWidth:
			s.add(n/10000, 0, form.units[0])
			s.add(n/100%100, 0, form.units[1])
			s.add(n%100, 0, form.units[2])
			return s.add(0, fraction, form.fractionUnit)
		case rest == "" || rest[0] == form.separator:
			return s.readISOSeparated(part, form)
		default:
			return badSyntax
		}
	}
	return noFault
}

func (s *intervalSum) readISOSeparated(part string, form *isoForm) fault {
	for _, unit := range form.units[:3] {
		n, fraction, rest, f := cutISONumber(part)
		if f == noFault {
			f = s.add(n, fraction, unit)
		}
		if f != noFault || rest == "" {
			return f
		}
		if rest[0] != form.separator {
			break
		}
		part = rest[1:]
	}
	return badSyntax
}

func cutISONumber(s string) (n int64, fraction float64, rest string, f fault) {
	end := 0
	if at(s, 0) == '-' {
		end++
	}
	if end = skip(s, end, isDigit, ""); at(s, end) == '.' {
		end = skip(s, end+1, isDigit, "")
	}
	if at(s, end)|0x20 == 'e' {
		if _, after, _ := cutInt(s[end+1:], 64); len(after) < len(s[end+1:]) {
			end = len(s) - len(after)
		}
	}
	value, err := strconv.ParseFloat(s[:end], 64)
	if err != nil {
		return 0, 0, "", badSyntax
	}
	if math.Abs(value) > 1e15 {
		return 0, 0, "", fieldOverflow
	}
	whole, fraction := math.Modf(value)
	return int64(whole), fraction, s[end:], noFault
}
