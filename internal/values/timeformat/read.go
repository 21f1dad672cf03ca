package timeformat

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// reader takes the fields that a template names from a text.
type reader struct {
	text, rest string
	// fixed is FX mode, in which spaces and separators are not skipped freely.
	// strict is the SQL standard's, in which they must also be the template's own.
	fixed, strict bool
	// skipped counts the characters passed over beyond what the template asked for.
	skipped int

	// values holds 0 for a field that was not given.
	values      [fieldCount]int
	calendar    calendar
	twelveHours bool
	yearDigits  int
	zoneSign    int
	precision   int32
}

func badFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, format, args...)
}

func (r *reader) skipSpaces() {
	if !r.fixed {
		rest := strings.TrimLeft(r.rest, spaces)
		r.rest, r.skipped = rest, r.skipped+len(r.rest)-len(rest)
	}
}

func (r *reader) skipChar() {
	_, width := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[width:]
}

func (r *reader) read(items []item) error {
	for first := true; len(items) > 0 && r.rest != ""; first, items = false, items[1:] {
		it := &items[0]
		if it.field > fixedFormat || first && it.field != fixedFormat {
			r.skipSpaces()
		}
		if it.field <= separator {
			if err := r.passText(it); err != nil {
				return err
			}
			continue
		}
		if it.calendar != 0 {
			if r.calendar != 0 && r.calendar != it.calendar {
				return badFormat("invalid combination of date conventions").
					WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
			}
			r.calendar = it.calendar
		}
		if err := r.readField(it, it.fill || it.ordinal != "" || !startsWithDigit(items[1:])); err != nil {
			return err
		}
		if it.ordinal != "" && it.field > zoneMinute {
			r.skipChar()
			r.skipChar()
		}
		r.skipped = 0
		r.skipSpaces()
	}
	switch {
	case r.strict && len(items) > 0:
		return badFormat("input string is too short for datetime format")
	case r.strict && strings.TrimLeft(r.rest, spaces) != "":
		return badFormat("trailing characters remain in input string after datetime format")
	}
	return nil
}

func startsWithDigit(items []item) bool {
	return len(items) > 0 && (items[0].field >= zoneMinute || isDigit(items[0].text[0]))
}

// passText passes over the input that stands for a character of the template.
func (r *reader) passText(it *item) error {
	switch {
	case r.strict && !strings.HasPrefix(r.rest, it.text):
		return badFormat(`unmatched format character "%s"`, it.text)
	case r.fixed:
		r.skipChar()
	case it.field == separator && r.rest != "" && isSeparator(r.rest[0]):
		r.skipChar()
	case it.field == separator || r.skipped > 0:
		r.skipped--
	default:
		r.skipChar()
	}
	return nil
}

func (r *reader) set(f field, n int, it *item) error {
	if r.values[f] != 0 && r.values[f] != n {
		return badFormat(`conflicting values for "%s" field in formatting string`, it.text).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	r.values[f] = n
	return nil
}

// readField reads one keyword's value. A number that is delimited takes all the digits there are.
func (r *reader) readField(it *item, delimited bool) error {
	switch it.field {
	case fixedFormat:
		r.fixed = true
		return nil
	case zoneName, zoneOffset:
		return pgerr.New(pgerr.FeatureNotSupported, `formatting field "%s" is only supported in to_char`, it.text)
	case meridiem, era:
		words := it.words()
		r.twelveHours = r.twelveHours || it.field == meridiem
		return r.readWord(it, it.field, words[:], 0)
	case monthName:
		return r.readWord(it, month, datetime.MonthNames[:], 1)
	case romanMonth:
		return r.readWord(it, month, romanMonths[:], 1)
	case dayName:
		return r.readWord(it, weekday, datetime.DayNames[:], 1)
	case commaYear:
		return r.readCommaYear(it)
	case zoneHour:
		r.readZoneSign()
	default:
	}
	before := len(r.rest)
	n, err := r.readNumber(it, delimited)
	if err != nil {
		return err
	}
	return r.store(it, n, before-len(r.rest))
}

// store keeps a number that took up some characters of the input.
func (r *reader) store(it *item, n, length int) error {
	f := it.field
	switch f {
	case quarter:
		return nil
	case hour12:
		f, r.twelveHours = hour24, true
	case millisecond:
		n *= powersOfTen[max(3-length, 0)]
	case fraction, microsecond:
		if f == fraction {
			r.precision = int32(it.width)
		}
		f, n = microsecond, n*powersOfTen[max(6-length, 0)]
	case year, isoYear:
		if f, r.yearDigits = year, it.width; it.width < 4 && length < 4 {
			n = yearNear2020(n)
		}
	case isoYearDay:
		f = yearDay
	case isoWeek:
		f = yearWeek
	case isoWeekday:
		if f, n = weekday, n+1; n > 7 {
			n = 1
		}
	case zoneMinute:
		if r.zoneSign == 0 {
			r.zoneSign = 1
		}
	default:
	}
	return r.set(f, n, it)
}

func yearNear2020(n int) int {
	switch {
	case n < 70, n >= 100 && n < 520:
		return n + 2000
	case n < 100:
		return n + 1900
	}
	return n + 1000
}

// readZoneSign also finds a minus that was passed over as a separator.
func (r *reader) readZoneSign() {
	passed := r.text[:len(r.text)-len(r.rest)]
	r.zoneSign = 1
	if r.rest != "" && strings.Contains("+- ", r.rest[:1]) {
		passed, r.rest = r.rest[:1], r.rest[1:]
	} else if r.skipped <= 0 {
		return
	}
	if strings.HasSuffix(passed, "-") {
		r.zoneSign = -1
	}
}

// readWord takes the longest of the words that the input starts with, and stores its number.
func (r *reader) readWord(it *item, f field, words []string, first int) error {
	best, length := 0, 0
	for i, word := range words {
		if it.width == 3 {
			word = word[:3]
		}
		if len(word) > length && len(word) <= len(r.rest) && strings.EqualFold(r.rest[:len(word)], word) {
			best, length = i, len(word)
		}
	}
	if length == 0 {
		word, _, _ := strings.Cut(r.rest, " ")
		return badFormat(`invalid value "%s" for "%s"`, word, it.text).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[length:]
	return r.set(f, best+first, it)
}

// leadingInteger returns the optionally signed digits that s starts with.
func leadingInteger(s string) string {
	sign := 0
	if s != "" && (s[0] == '+' || s[0] == '-') {
		sign = 1
	}
	end := sign
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	if end == sign {
		return ""
	}
	return s[:end]
}

func (r *reader) readNumber(it *item, delimited bool) (int, error) {
	const hint = `If your source string is not fixed-width, try using the "FM" modifier.`
	s := strings.TrimLeft(r.rest, spaces)
	cell := s[:min(len(s), it.width)]
	digits := leadingInteger(cell)
	switch {
	case delimited:
		digits = leadingInteger(s)
	case len(cell) < it.width:
		return 0, badFormat(`source string too short for "%s" formatting field`, it.text).
			WithDetail("Field requires %d characters, but only %d remain.", it.width, len(cell)).WithHint(hint)
	case digits != "" && digits != cell:
		return 0, badFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(cell, ""), it.text).
			WithDetail("Field requires %d characters, but only %d could be parsed.", it.width, len(digits)).WithHint(hint)
	case digits == "" && len(s) < len(r.rest):
		r.rest = s // Spaces alone count as 0.
		return 0, nil
	}
	if digits == "" {
		return 0, badFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(cell, ""), it.text).
			WithDetail("Value must be an integer.")
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, it.text)
	}
	r.rest = s[len(digits):]
	return int(n), nil
}

func (r *reader) readCommaYear(it *item) error {
	thousands := leadingInteger(r.rest)
	rest, found := strings.CutPrefix(r.rest[len(thousands):], ",")
	rest = strings.TrimLeft(rest, spaces)
	units := leadingInteger(rest[:min(len(rest), 3)])
	high, errHigh := strconv.ParseInt(thousands, 10, 32)
	low, errLow := strconv.Atoi(units)
	if !found || errHigh != nil || errLow != nil {
		return badFormat(`invalid input string for "Y,YYY"`)
	}
	r.rest, r.yearDigits = rest[len(units):], 4
	return r.set(year, int(high)*1000+low, it)
}
