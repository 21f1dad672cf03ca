package javaformat

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Argument is a value to format.
type Argument struct {
	// Value is nil for NULL. Conversions other than %s take a bool, an int64, a float64, a numeric or a javatime.Moment.
	Value any
	// Text is what %s writes.
	Text string
	// Bits is the width of an integer.
	Bits int
}

// Printf is a compiled format of java.util.Formatter.
type Printf []specifier

type specifier struct {
	source, flags    string
	argument         int
	width, precision int // -1 if absent
	// verb is in lower case, and 0 for plain text.
	verb  byte
	upper bool
	time  *javatime.Pattern
}

var specifierSyntax = regexp.MustCompile(`^%(?:(\d{1,6})\$)?([-#+ 0,(<]*)(\d{1,6})?(?:\.(\d{1,4}))?([tT].|[a-zA-Z%])`)

// allowedFlags has the flags that each conversion takes, with a point if it takes a precision.
var allowedFlags = map[byte]string{'b': "-<.", 's': "-<.", 'c': "-<", 'd': "-+ 0,(<", 'o': "-#0<", 'x': "-#0<",
	'e': "-#+ 0(<.", 'f': "-#+ 0,(<.", 'g': "-+ 0,(<.", 't': "-<", '%': "-", 'n': ""}

var timeConversions = map[byte]string{'H': "HH", 'I': "hh", 'k': "H", 'l': "h", 'M': "mm", 'S': "ss", 'L': "SSS",
	'N': "SSSSSSSSS",
	'p': "a", 'z': "Z", 'Z': "z", 'B': "MMMM", 'b': "MMM", 'h': "MMM", 'A': "EEEE", 'a': "EEE", 'Y': "yyyy", 'y': "yy",
	'j': "DDD",
	'm': "MM", 'd': "dd", 'e': "d", 'R': "HH:mm", 'T': "HH:mm:ss", 'r': "hh:mm:ss a", 'D': "MM/dd/yy", 'F': "yyyy-MM-dd",
	'c': "EEE MMM dd HH:mm:ss z yyyy"}

// CompilePrintf reads a format.
func CompilePrintf(format string) (Printf, error) {
	var p Printf
	next, last := 0, -1
	for rest := format; rest != ""; rest = rest[len(p[len(p)-1].source):] {
		if plain, _, _ := strings.Cut(rest, "%"); plain != "" {
			p = append(p, specifier{source: plain})
			continue
		}
		m := specifierSyntax.FindStringSubmatch(rest)
		if m == nil {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `the format "%s" has a %% that starts no conversion`, format)
		}
		s, err := newSpecifier(m)
		if err != nil {
			return nil, err
		}
		switch {
		case s.verb == '%' || s.verb == 'n':
		case s.has("<"):
			s.argument = last
		case m[1] != "":
			last = s.argument
		default:
			s.argument, last, next = next, next, next+1
		}
		p = append(p, s)
	}
	return p, nil
}

func newSpecifier(m []string) (s specifier, err error) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(cmp.Or(digits, "-1")) // the syntax allows only digits
		return n
	}
	s = specifier{
		source: m[0], argument: number(m[1]) - 1, flags: m[2], width: number(m[3]), precision: number(m[4]), verb: m[5][0],
	}
	if s.upper = strings.Contains("BSCXEGTAH", m[5][:1]); s.upper {
		s.verb += 'a' - 'A'
	}
	if s.verb == 'a' || s.verb == 'h' || s.verb == 't' && strings.Contains("CsQ", m[5][1:]) {
		return s, pgerr.Unsupported("the conversion %s", s.source)
	}
	allowed, known := allowedFlags[s.verb]
	if s.verb == 't' {
		var pattern string
		pattern, known = timeConversions[m[5][1]]
		s.time, err = javatime.Spark(pattern)
	}
	if !known || strings.Trim(s.flags, allowed) != "" || s.precision >= 0 && !strings.Contains(allowed, ".") ||
		s.width < 0 && strings.ContainsAny(s.flags, "-0") || s.has("-") && s.has("0") || s.has("+") && s.has(" ") {
		return s, pgerr.New(pgerr.InvalidParameterValue, "%s is not a valid conversion", s.source)
	}
	return s, err
}

func (s *specifier) has(flag string) bool { return strings.Contains(s.flags, flag) }

// Append writes the arguments by the format.
func (p Printf) Append(room text.Room, dst []byte, args []Argument) (_ []byte, err error) {
	for i := range p {
		s := &p[i]
		if err := text.CheckSize(room, len(dst)+min(s.width, text.MaxSize)); err != nil {
			return nil, err
		}
		written := s.source
		switch {
		case s.verb == 0:
		case s.verb == '%':
			written = "%"
		case s.verb == 'n':
			written = "\n"
		case s.argument < 0 || s.argument >= len(args):
			return nil, pgerr.New(pgerr.InvalidParameterValue, "there is no argument for %s", s.source)
		default:
			if written, err = s.convert(args[s.argument]); err != nil {
				return nil, err
			}
		}
		if s.upper {
			written = strings.ToUpper(written)
		}
		before, after := strings.Repeat(" ", max(0, s.width-utf8.RuneCountInString(written))), ""
		if s.has("-") {
			before, after = after, before
		}
		if dst, err = text.AppendAll(room, dst, before, written, after); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (s *specifier) clipped(written string) string {
	if s.precision < 0 {
		return written
	}
	return written[:text.Offset(written, s.precision)]
}

func (s *specifier) convert(arg Argument) (string, error) {
	switch {
	case s.verb == 'b':
		return s.clipped(strconv.FormatBool(arg.Value != nil && arg.Value != false)), nil
	case arg.Value == nil:
		return s.clipped("null"), nil
	case s.verb == 's':
		return s.clipped(arg.Text), nil
	}
	fractional := s.verb == 'e' || s.verb == 'f' || s.verb == 'g'
	switch value := arg.Value.(type) {
	case int64:
		if s.verb == 'd' {
			return s.signed(strings.TrimPrefix(strconv.FormatInt(value, 10), "-"), value < 0), nil
		} else if s.verb == 'c' && value > 0 && value <= utf8.MaxRune {
			return string(rune(value)), nil
		} else if s.verb == 'o' || s.verb == 'x' {
			return s.unsigned(uint64(value) & (1<<arg.Bits - 1)), nil
		}
	case float64:
		if fractional {
			return s.fraction(Shortest(value, 64), math.Signbit(value))
		}
	case numeric.Numeric:
		if fractional {
			return s.fraction(value, value.Sign() < 0)
		}
	case javatime.Moment:
		if s.verb == 't' {
			written, err := s.time.Append(nil, value)
			if strings.HasSuffix(s.source, "p") {
				return strings.ToLower(string(written)), err
			}
			return string(written), err
		}
	}
	return "", pgerr.New(pgerr.InvalidParameterValue, `%s cannot format "%s", which is of another type`, s.source, arg.Text)
}

func (s *specifier) zeroPadded(prefix, digits string) string {
	if s.has("0") {
		prefix += strings.Repeat("0", max(0, s.width-len(prefix)-len(digits)))
	}
	return prefix + digits
}

func (s *specifier) unsigned(n uint64) string {
	base, prefix := 16, "0x"
	if s.verb == 'o' {
		base, prefix = 8, "0"
	}
	if !s.has("#") {
		prefix = ""
	}
	return s.zeroPadded(prefix, strconv.FormatUint(n, base))
}

func (s *specifier) signed(digits string, negative bool) string {
	if rest := strings.TrimLeft(digits, "0123456789"); s.has(",") {
		digits = string(appendGrouped(nil, digits[:len(digits)-len(rest)], 3)) + rest
	}
	var sign string
	switch {
	case negative && s.has("("):
		sign, digits = "(", digits+")"
	case negative:
		sign = "-"
	case s.has("+"):
		sign = "+"
	case s.has(" "):
		sign = " "
	}
	if digits[0] == 'I' {
		return sign + digits
	}
	return s.zeroPadded(sign, digits)
}

func (s *specifier) fraction(n numeric.Numeric, negative bool) (string, error) {
	if n = n.Abs(); n.IsNaN() {
		return n.String(), nil
	} else if n.IsInf() {
		return s.signed(n.String(), negative), nil
	}
	decimals, scientific := s.precision, s.verb == 'e'
	if decimals < 0 {
		decimals = datetime.MaxPrecision
	}
	if s.verb == 'g' {
		decimals = max(decimals, 1) - 1
		_, exponent := inScientific(n, decimals)
		if scientific = exponent < -4 || exponent > decimals; !scientific {
			decimals -= exponent
		}
	}
	if scientific {
		mantissa, exponent := inScientific(n, decimals)
		written := append([]byte(mantissa), 'e', "+-"[min(max(-exponent, 0), 1)])
		return s.signed(string(datetime.AppendPadded(written, max(exponent, -exponent), 2)), negative), nil
	}
	rounded, err := n.Round(decimals)
	digits := rounded.String()
	if decimals == 0 && s.has("#") {
		digits += "."
	}
	return s.signed(digits, negative), err
}

func inScientific(n numeric.Numeric, decimals int) (mantissa string, exponent int) {
	mantissa, power, _ := strings.Cut(string(n.AppendScientific(nil, decimals)), "e")
	exponent, _ = strconv.Atoi(power) // it was just written
	if rest, carried := strings.CutPrefix(mantissa, "10"); carried {
		return "1" + rest, exponent + 1
	}
	return mantissa, exponent
}
