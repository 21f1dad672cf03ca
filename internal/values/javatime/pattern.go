package javatime

import (
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

type field uint8

// The fields up to fraction are written as digits.
const (
	year field = iota
	yearOfEra
	weekYear
	century
	quarter
	month
	week
	dayOfYear
	day
	weekday
	dayOfAlignedWeek
	hour
	hourFrom1
	halfDayHour
	halfDayHourFrom1
	minute
	second
	fraction

	era
	meridiem
	monthName
	weekdayName
	quarterName
	offset
	zoneID
	zoneAbbreviation
	literal
	optional
	fieldCount
)

// element is one part of a pattern.
type element struct {
	field field
	// width is the digits to write at least, or for a name the letters of the pattern.
	width int
	// fewest and most bound the digits to read.
	fewest, most int
	// firstYear is set for a year of two digits: it starts the century that they stand for.
	firstYear int
	// text is a literal, or the layout of an offset.
	text string
	// zero is what an offset of 0 is written as, if not by its layout.
	zero  string
	inner []element
}

// Pattern is a compiled pattern of any of the languages.
type Pattern struct {
	source   string
	elements []element
	// strict is for java.time, which reads only the widths and names that it would write.
	strict bool
}

func digits(f field, width, most int) element {
	return element{field: f, width: width, fewest: 1, most: max(width, most)}
}

func shortYear(f field, firstYear int) element {
	return element{field: f, width: 2, fewest: 2, most: 2, firstYear: firstYear}
}

func plain(text string) element { return element{field: literal, text: text} }

func badPattern(pattern, part string) error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, `"%s" is not valid in the date pattern "%s"`, part, pattern)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// cutToken takes a run of one letter, a quoted text or one other byte from a pattern.
func cutToken(s string) (token, rest string, quoted, closed bool) {
	switch {
	case isLetter(s[0]):
		rest = strings.TrimLeft(s, s[:1])
		return s[:len(s)-len(rest)], rest, false, true
	case strings.HasPrefix(s, "''"):
		return "'", s[2:], true, true
	case s[0] != '\'':
		return s[:1], s[1:], false, true
	}
	for rest = s[1:]; ; token, rest = token+"'", rest[1:] {
		var part string
		part, rest, closed = strings.Cut(rest, "'")
		if token += part; !strings.HasPrefix(rest, "'") {
			return token, rest, true, closed
		}
	}
}

var numberLetters = map[byte]field{'M': month, 'd': day, 'D': dayOfYear, 'H': hour, 'k': hourFrom1,
	'K': halfDayHour, 'h': halfDayHourFrom1, 'm': minute, 's': second}

// Joda compiles a pattern of Joda-Time, as Presto takes them.
func Joda(pattern string) (*Pattern, error) {
	if pattern == "" {
		return nil, badPattern(pattern, "")
	}
	p := &Pattern{source: pattern}
	for rest := pattern; rest != ""; {
		token, after, quoted, _ := cutToken(rest)
		e, ok := plain(token), true
		if rest = after; !quoted && isLetter(token[0]) {
			e, ok = jodaElement(token[0], len(token), rest != "" && strings.Contains("cCxyYdhHmsSeDFwWkK", rest[:1]) ||
				strings.HasPrefix(rest, "M") && !strings.HasPrefix(rest, "MMM"))
		}
		if !ok {
			return nil, badPattern(pattern, token)
		}
		p.elements = append(p.elements, e)
	}
	return p, nil
}

func jodaElement(letter byte, n int, beforeNumber bool) (element, bool) {
	switch letter {
	case 'y', 'Y', 'x':
		f := map[byte]field{'y': year, 'Y': yearOfEra, 'x': weekYear}[letter]
		e := digits(f, n, 9)
		if beforeNumber {
			e.most = n
		}
		if n == 2 {
			e.firstYear = time.Now().Year() - 80
		}
		return e, true
	case 'M':
		if n >= 3 {
			return element{field: monthName, width: n}, true
		}
	case 'D':
		return digits(dayOfYear, n, 3), true
	case 'C':
		return digits(century, n, n), true
	case 'w':
		return digits(week, n, 2), true
	case 'e':
		return digits(weekday, n, 1), true
	case 'S':
		return digits(fraction, n, n), true
	case 'G', 'a', 'E', 'z':
		return element{
			field: map[byte]field{'G': era, 'a': meridiem, 'E': weekdayName, 'z': zoneAbbreviation}[letter], width: n,
		}, true
	case 'Z':
		if n >= 3 {
			return element{field: zoneID}, true
		}
		return element{field: offset, text: []string{"+HHMM", "+HH:MM"}[n-1]}, true
	}
	f, ok := numberLetters[letter]
	return digits(f, n, 2), ok
}

// Spark compiles a pattern of java.time, within what Spark allows of it.
func Spark(pattern string) (*Pattern, error) {
	const deepest = 32
	open := [][]element{nil} // the whole, and each optional section that has not ended
	closeSection := func() {
		last := len(open) - 1
		open[last-1] = append(open[last-1], element{field: optional, inner: open[last]})
		open = open[:last]
	}
	for rest := pattern; rest != ""; {
		token, after, quoted, ok := cutToken(rest)
		e := plain(token)
		switch rest = after; {
		case quoted:
		case token == "[" && len(open) < deepest:
			open = append(open, nil)
			continue
		case token == "]" && len(open) > 1:
			closeSection()
			continue
		case strings.Contains("[]{}#", token):
			ok = false
		case isLetter(token[0]):
			e, ok = sparkElement(token[0], len(token))
		}
		if e.field == year && strings.Contains(pattern, "G") {
			e.field = yearOfEra
		}
		if !ok {
			return nil, badPattern(pattern, token)
		}
		open[len(open)-1] = append(open[len(open)-1], e)
	}
	for len(open) > 1 {
		closeSection()
	}
	return &Pattern{source: pattern, elements: open[0], strict: true}, nil
}

func sparkElement(letter byte, n int) (element, bool) {
	number := func(f field) element {
		if n == 1 {
			return digits(f, 1, 9)
		}
		return element{field: f, width: n, fewest: n, most: n}
	}
	switch letter {
	case 'y':
		if n == 2 {
			return shortYear(year, 2000), true
		}
		return element{field: year, width: n, fewest: n, most: 9}, n <= 6
	case 'M', 'L', 'Q', 'q':
		numeric, name := month, monthName
		if letter|0x20 == 'q' {
			numeric, name = quarter, quarterName
		}
		if n <= 2 {
			return number(numeric), true
		}
		return element{field: name, width: n}, n <= 4
	case 'D':
		return element{field: dayOfYear, width: n, fewest: n, most: 3}, n <= 3
	case 'F':
		return number(dayOfAlignedWeek), n == 1
	case 'S':
		return digits(fraction, n, n), n <= 9
	case 'G', 'E', 'z':
		return element{field: map[byte]field{'G': era, 'E': weekdayName, 'z': zoneAbbreviation}[letter], width: n}, n <= 4
	case 'a':
		return element{field: meridiem}, n == 1
	case 'V':
		return element{field: zoneID}, n == 2
	case 'O':
		return element{field: offset, text: map[int]string{1: "GMT+H:mm", 4: "GMT+HH:MM"}[n], zero: "GMT"}, n == 1 || n == 4
	case 'Z':
		if n <= 3 {
			return sparkElement('x', 2)
		} else if n == 4 {
			return sparkElement('O', 4)
		}
		return sparkElement('X', n)
	case 'X', 'x':
		layout := []string{"+HHmm", "+HHMM", "+HH:MM", "+HHMMss", "+HH:MM:ss"}[min(n, 5)-1]
		return element{field: offset, text: layout, zero: map[byte]string{'X': "Z"}[letter]}, n <= 5
	}
	f, ok := numberLetters[letter]
	return number(f), ok && n <= 2
}

var mySQLSpecifiers = func() map[byte][]element {
	h, m, s, colon := digits(hour, 2, 2), digits(minute, 2, 2), digits(second, 2, 2), plain(":")
	h12, half := digits(halfDayHourFrom1, 2, 2), element{field: meridiem}
	return map[byte][]element{
		'a': {{field: weekdayName, width: 3}}, 'W': {{field: weekdayName, width: 4}},
		'b': {{field: monthName, width: 3}}, 'M': {{field: monthName, width: 4}},
		'c': {digits(month, 1, 2)}, 'm': {digits(month, 2, 2)}, 'e': {digits(day, 1, 2)}, 'd': {digits(day, 2, 2)},
		'f': {digits(fraction, 6, 9)}, 'H': {h}, 'h': {h12}, 'I': {h12}, 'i': {m}, 'S': {s}, 's': {s}, 'p': {half},
		'j': {digits(dayOfYear, 3, 3)}, 'k': {digits(hour, 1, 2)}, 'l': {digits(halfDayHourFrom1, 1, 2)},
		'r': {h12, colon, m, colon, s, plain(" "), half}, 'T': {h, colon, m, colon, s},
		'v': {digits(week, 2, 2)}, 'x': {digits(weekYear, 4, 4)}, 'Y': {digits(year, 4, 4)}, 'y': {shortYear(year, 1970)},
	}
}()

// MySQL compiles a pattern of % specifiers, as Presto takes them.
func MySQL(pattern string) (*Pattern, error) {
	p := &Pattern{source: pattern}
	for i := 0; i < len(pattern); i++ {
		if pattern[i] != '%' {
			p.elements = append(p.elements, plain(pattern[i:i+1]))
		} else if i++; i == len(pattern) {
			break
		} else if elements, ok := mySQLSpecifiers[pattern[i]]; ok {
			p.elements = append(p.elements, elements...)
		} else if strings.Contains("DUuVwX", pattern[i:i+1]) {
			return nil, badPattern(pattern, pattern[i-1:i+1])
		} else {
			p.elements = append(p.elements, plain(pattern[i:i+1]))
		}
	}
	if p.elements == nil {
		return nil, badPattern(pattern, "")
	}
	return p, nil
}

var teradataWords = map[string]element{
	"yyyy": digits(year, 4, 4), "yy": shortYear(year, 2000), "mm": digits(month, 2, 2), "dd": digits(day, 2, 2),
	"hh24": digits(hour, 2, 2), "hh": digits(halfDayHour, 2, 2), "mi": digits(minute, 2, 2), "ss": digits(second, 2, 2),
}

// Teradata compiles a pattern of Presto's Teradata functions.
func Teradata(pattern string) (*Pattern, error) {
	p := &Pattern{source: pattern}
	for rest := pattern; rest != ""; {
		e, n := plain(rest[:1]), 1
		if word, ok := teradataWords[rest[:min(4, len(rest))]]; ok {
			e, n = word, min(4, len(rest))
		} else if word, ok := teradataWords[rest[:min(2, len(rest))]]; ok {
			e, n = word, 2
		} else if !strings.Contains(" \r\n\t-/,.;:", e.text) {
			return nil, badPattern(pattern, rest)
		}
		p.elements, rest = append(p.elements, e), rest[n:]
	}
	if p.elements == nil {
		return nil, badPattern(pattern, "")
	}
	return p, nil
}
