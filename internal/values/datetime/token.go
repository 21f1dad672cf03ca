package datetime

import (
	"math"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// fault is why a text could not be read. It becomes an error once the text
// and the type are at hand.
type fault uint8

const (
	noFault fault = iota
	badSyntax
	fieldOverflow
	monthDayOverflow
	intervalOverflow
	offsetOverflow
	badZone
)

func (f fault) describe(typeName, text string) error {
	switch f {
	case fieldOverflow, monthDayOverflow:
		err := pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
		if f == monthDayOverflow {
			err.Hint = `Perhaps you need a different "datestyle" setting.`
		}
		return err
	case intervalOverflow:
		return pgerr.New(pgerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case offsetOverflow:
		return pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
	default:
		return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	}
}

type tokenKind uint8

const (
	numberToken   tokenKind = iota // 2024, 20240229, 1.5
	clockToken                     // 13:45:56.7
	compoundToken                  // 2024-02-29, feb-29, europe/paris
	signedToken                    // +05:30, -3
	wordToken                      // feb, pm, -infinity
)

type token struct {
	kind tokenKind
	text string
}

const maxTokens = 25

// The most text that the tokens of one value may hold, with a separator each.
const (
	maxDateText      = 129
	maxTimestampText = 153
	maxIntervalText  = 256
)

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

// at returns s[i], or 0 past the end.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// skip returns the end of the run from i of bytes that are in a class or among extra.
func skip(s string, i int, class func(byte) bool, extra string) int {
	for i < len(s) && (class(s[i]) || strings.IndexByte(extra, s[i]) >= 0) {
		i++
	}
	return i
}

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

// tokenize splits a text into lower-case tokens, dropping other punctuation.
func tokenize(tokens []token, s string, maxText int) ([]token, fault) {
	for i := skip(s, 0, isSpace, ""); i < len(s); i = skip(s, i, isSpace, "") {
		if len(tokens) == maxTokens {
			return nil, badSyntax
		}
		var t token
		switch c := s[i]; {
		case isDigit(c):
			t = scanDigits(s[i:])
			i += len(t.text)
		case c == '.':
			t = token{numberToken, s[i:skip(s, i+1, isDigit, "")]}
			i += len(t.text)
		case isLetter(c):
			t = scanLetters(s[i:])
			i += len(t.text)
		case c == '+' || c == '-':
			start, body := i, skip(s, i+1, isSpace, "")
			switch {
			case isDigit(at(s, body)):
				t.kind, i = signedToken, skip(s, body, isDigit, ":.-")
			case isLetter(at(s, body)):
				t.kind, i = wordToken, skip(s, body, isLetter, "")
			default:
				return nil, badSyntax
			}
			if t.text = s[start:i]; body > start+1 {
				t.text = s[start:start+1] + s[body:i]
			}
		case c > ' ' && c < 0x7f:
			i++
			continue
		default:
			return nil, badSyntax
		}
		if maxText -= len(t.text) + 1; maxText < 0 {
			return nil, badSyntax
		}
		tokens = append(tokens, token{t.kind, strings.ToLower(t.text)})
	}
	return tokens, noFault
}

func scanDigits(s string) token {
	i := skip(s, 0, isDigit, "")
	switch at(s, i) {
	case ':':
		return token{clockToken, s[:skip(s, i, isDigit, ":.")]}
	case '-', '/', '.':
		separator := s[i : i+1]
		if !isDigit(at(s, i+1)) {
			return token{compoundToken, s[:skip(s, i, isAlphanumeric, separator)]}
		}
		if end := skip(s, i+1, isDigit, ""); separator == "." && at(s, end) != '.' {
			return token{numberToken, s[:end]}
		}
		return token{compoundToken, s[:skip(s, i, isDigit, separator)]}
	}
	return token{numberToken, s[:i]}
}

func scanLetters(s string) token {
	i := skip(s, 0, isLetter, "")
	next := at(s, i)
	compound := next == '-' || next == '/' || next == '.'
	if next == '+' || isDigit(next) {
		// "utc+3" is one token, but "t1345" and "j2451545" are two.
		_, isKeyword := keywords[keywordKey(strings.ToLower(s[:i]))]
		compound = !isKeyword
	}
	if compound {
		return token{compoundToken, s[:skip(s, i, isAlphanumeric, "+-/_.:")]}
	}
	return token{wordToken, s[:i]}
}

// cutInt reads an optionally signed integer from the front of s. Without
// digits it reads 0 and consumes nothing.
func cutInt(s string, bits int) (n int, rest string, f fault) {
	start := 0
	if c := at(s, 0); c == '+' || c == '-' {
		start = 1
	}
	end := skip(s, start, isDigit, "")
	if end == start {
		return 0, s, noFault
	}
	value, err := strconv.ParseInt(s[:end], 10, bits)
	if err != nil {
		f = fieldOverflow
	}
	return int(value), s[end:], f
}

// parseFraction reads the whole of s, which starts with a point.
func parseFraction(s string) (float64, fault) {
	if s == "." {
		return 0, noFault
	}
	fraction, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, badSyntax
	}
	return fraction, noFault
}

func parseMicros(s string) (int, fault) {
	fraction, f := parseFraction(s)
	return int(math.RoundToEven(fraction * MicrosPerSecond)), f
}

type clock struct{ hour, minute, second, micro int }

// parseClock reads h:m, h:m:s, h:m:s.f or m:s.f. With minuteSecond, two bare
// fields are minutes and seconds.
func parseClock(s string, minuteSecond bool) (c clock, f fault) {
	if c.hour, s, f = cutInt(s, 64); f != noFault {
		return c, f
	}
	if at(s, 0) != ':' {
		return c, badSyntax
	}
	if c.minute, s, f = cutInt(s[1:], 32); f != noFault {
		return c, f
	}
	if at(s, 0) == ':' {
		if c.second, s, f = cutInt(s[1:], 32); f != noFault {
			return c, f
		}
	} else if minuteSecond || s != "" {
		c = clock{minute: c.hour, second: c.minute}
	}
	if s != "" {
		if s[0] != '.' {
			return c, badSyntax
		}
		if c.micro, f = parseMicros(s); f != noFault {
			return c, f
		}
	}
	if c.hour < 0 || uint(c.minute) > 59 || uint(c.second) > 60 {
		return c, fieldOverflow
	}
	return c, noFault
}

const maxOffsetHours = 15

// parseOffset reads +h, +hhmm, +h:m or +h:m:s.
func parseOffset(text string) (int, fault) {
	if c := at(text, 0); c != '+' && c != '-' {
		return 0, badSyntax
	}
	var minute, second int
	hour, s, _ := cutInt(text[1:], 32)
	if at(s, 0) == ':' {
		if minute, s, _ = cutInt(s[1:], 32); at(s, 0) == ':' {
			second, s, _ = cutInt(s[1:], 32)
		}
	} else if s == "" && len(text) > 3 {
		hour, minute = hour/100, hour%100
	}
	if uint(hour) > maxOffsetHours || uint(minute) > 59 || uint(second) > 59 {
		return 0, offsetOverflow
	}
	if s != "" {
		return 0, badSyntax
	}
	offset := (hour*60+minute)*60 + second
	if text[0] == '-' {
		return -offset, noFault
	}
	return offset, noFault
}
