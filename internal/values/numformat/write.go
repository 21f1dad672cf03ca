package numformat

import (
	"bytes"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// layout is the state of placing one number's digits in a template.
type layout struct {
	*Template
	digits   []byte // with the point, without the sign
	negative bool
	next     int // of digits
	place    int // how many digit places and points are done
	unused   int // places before the first digit
	// lastShown is the index in digits after which FM drops zeros, or -1.
	lastShown int
	// closeAt is the place count at which a sign after the number is due.
	closeAt int

	afterDigit, signDone, signAfter, bracketed bool
	// loneZero is set when the 0 of 0.5 is left out.
	loneZero bool
}

// appendDecimal lays out a number's plain text, which has so many digits
// after its point.
func (t *Template) appendDecimal(dst, text []byte, fraction int) ([]byte, error) {
	l := t.newLayout(text, fraction)
	start := len(dst)
	for _, it := range t.items {
		switch it.keyword {
		case "":
			dst = append(dst, it.text...)
		case "9", "0", ".", "D":
			dst = l.appendPlace(dst, it.keyword == "0")
		case ",", "G":
			dst = l.appendOrPad(dst, l.afterDigit, ',')
		case "L":
			dst = append(dst, ' ')
		case "MI":
			dst = l.appendOrPad(dst, l.negative, '-')
		case "PL":
			dst = l.appendOrPad(dst, !l.negative, '+')
		case "SG":
			dst = append(dst, l.bySign('+', '-'))
		case "TH":
			if l.digits[0] == '#' || l.negative || t.hasPoint {
				continue
			}
			suffix, err := ordinalSuffix(l.digits)
			if err != nil {
				return dst, err
			}
			dst = append(dst, suffix...)
			if it.text == "TH" {
				copy(dst[len(dst)-2:], bytes.ToUpper(dst[len(dst)-2:]))
			}
		}
	}
	// The text ends at a place for which no digit was left.
	if end := bytes.IndexByte(dst[start:], 0); end >= 0 {
		dst = dst[:start+end]
	}
	return dst, nil
}

func (t *Template) newLayout(text []byte, fraction int) layout {
	l := layout{Template: t, lastShown: -1, signAfter: t.trailingS, bracketed: t.brackets}
	l.digits, l.negative = bytes.CutPrefix(text, []byte("-"))
	whole := t.whole + t.shift
	integer, _, _ := bytes.Cut(l.digits, []byte("."))
	if len(integer) > whole {
		l.digits = overflowMarks(whole, fraction)
	} else {
		l.unused = whole - len(integer)
	}
	l.loneZero = !t.hasZeros && l.digits[0] == '0' && fraction != 0
	if t.plus || t.minus {
		l.signDone = t.minus
	} else {
		l.signDone = !l.negative && t.fill && !t.hasS()
		l.bracketed = t.brackets && !l.signDone
		l.signAfter = t.trailingS || t.leadingS && whole == t.wholeBeforeS
	}
	if t.fill && t.hasPoint && bytes.IndexByte(l.digits, '.') >= 0 {
		l.lastShown = max(len(bytes.TrimRight(l.digits, "0"))-1, min(len(l.digits)-1, t.zerosTo-l.unused))
	}
	l.closeAt = whole + fraction
	if l.signDone && l.unused == 0 {
		l.closeAt--
	}
	if t.hasPoint {
		l.closeAt++
	}
	return l
}

func (l *layout) bySign(positive, negative byte) byte {
	if l.negative {
		return negative
	}
	return positive
}

func (l *layout) appendOrPad(dst []byte, shown bool, c byte) []byte {
	if shown {
		return append(dst, c)
	}
	return l.pad(dst)
}

// appendPlace fills a digit place or the point, with any sign next to it.
func (l *layout) appendPlace(dst []byte, zeroPlace bool) []byte {
	atLoneZero := l.loneZero && l.next == 0
	endsAtPoint := l.lastShown >= 0 && l.digits[l.lastShown] == '.'
	leadingZero := l.hasZeros && l.place >= l.zerosFrom
	if !l.signDone && (l.place >= l.unused || leadingZero) && (!atLoneZero || endsAtPoint) {
		dst = l.appendOpeningSign(dst)
	}
	l.afterDigit = false
	if l.place < l.unused {
		dst, l.afterDigit = l.appendOrPad(dst, leadingZero, '0'), leadingZero
	} else {
		var c byte
		if l.next < len(l.digits) {
			c = l.digits[l.next]
		}
		switch {
		case c == '.':
			dst = append(dst, c)
		case l.lastShown >= 0 && l.next > l.lastShown && !zeroPlace:
		case atLoneZero:
			dst = l.appendOrPad(dst, endsAtPoint, '0')
		default:
			dst, l.afterDigit = append(dst, c), true
		}
		l.next = min(l.next+1, len(l.digits))
	}
	l.place++
	switch {
	case l.place != l.closeAt || l.lastShown == l.next:
	case l.signDone && l.bracketed:
		dst = append(dst, l.bySign(' ', '>'))
	case l.signAfter:
		dst = append(dst, l.bySign('+', '-'))
	}
	return dst
}

func (l *layout) appendOpeningSign(dst []byte) []byte {
	if l.signAfter {
		return dst
	}
	l.signDone = true
	switch {
	case l.leadingS:
		return append(dst, l.bySign('+', '-'))
	case l.bracketed:
		return append(dst, l.bySign(' ', '<'))
	}
	return l.appendOrPad(dst, l.negative, '-')
}

func ordinalSuffix(digits []byte) (string, error) {
	last := digits[len(digits)-1]
	switch {
	case last < '0' || last > '9':
		return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%s" is not a number`, string(digits))
	case last == '0' || last > '3' || len(digits) > 1 && digits[len(digits)-2] == '1':
		return "th", nil
	}
	return [...]string{"st", "nd", "rd"}[last-'1'], nil
}
