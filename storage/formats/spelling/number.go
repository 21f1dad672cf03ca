package spelling

import (
	"bytes"
	"math/bits"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	numbers "github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// safeDigits always fit an int64.
const safeDigits = 18

func isDigit(c byte) bool { return c-'0' <= 9 }

func digitsAt(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

const doubleDigits = 15

// plainNumber is the quick way for the likes of -12 and 3.50. For the rest it gives 0.
func plainNumber(text string) Seen {
	if len(text) > 1 && text[0] == '-' {
		text = text[1:]
	}
	whole := digitsAt(text, 0)
	switch {
	case whole == 0 || whole > safeDigits || text[0] == '0' && whole > 1:
		return 0
	case whole == len(text) && whole > doubleDigits:
		return number | beyondDouble
	case whole == len(text):
		return number
	case text[whole] != '.' || whole+1 == len(text) || len(text) > 2*safeDigits || digitsAt(text, whole+1) < len(text):
		return 0
	case len(text)-whole == len(".000") && whole <= 3 && text[0] != '0':
		return number | hasPoint | fractionByPoint
	}
	return number | hasPoint | fractionByPoint | notByComma
}

func (r *Reading) setPlainNumber(v *vector.Vector, row int, text string) bool {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) > safeDigits || digits == "" || r.Type != types.Int8 && r.Type != types.Numeric {
		return false
	}
	n, scale := int64(0), 0
	for i := range len(digits) {
		if c := digits[i]; isDigit(c) {
			n = 10*n + int64(c-'0')
		} else if c == r.Decimal && scale == 0 && i+1 < len(digits) && r.Type == types.Numeric {
			scale = len(digits) - i - 1
		} else {
			return false
		}
	}
	if negative {
		n = -n
	}
	if r.Type == types.Int8 {
		v.Ints()[row] = n
	} else {
		v.SetNumeric(row, numeric.New(n, scale))
	}
	return true
}

func classifyNumber(text string) Seen {
	var buffer [64]byte
	_, byPoint := standardNumber(buffer[:0], text, '.')
	_, byComma := standardNumber(buffer[:0], text, ',')
	seen := byPoint | byComma
	switch {
	case seen == 0:
		return Text
	case byPoint == 0:
		seen |= notByPoint
	case byComma == 0:
		seen |= notByComma
	}
	if strings.Contains(text, ".") {
		seen |= hasPoint
	}
	if strings.Contains(text, ",") {
		seen |= hasComma
	}
	return seen
}

// standardNumber appends a number as SQL writes it. It gives no Seen if the text is not one, by that decimal mark.
func standardNumber(dst []byte, text string, mark byte) ([]byte, Seen) {
	if strings.IndexByte(text, "０"[0]) >= 0 { // the first byte of all full-width forms
		text = width.Fold.String(text)
	}
	text, sign := cutSign(text)
	text, unit := cutUnit(text)
	if unit != 0 && sign == 0 {
		text, sign = cutSign(text)
	}
	dst, seen := appendNumber(dst, text, sign, mark, unit != 0)
	if seen != 0 && unit != 0 {
		seen = seen&^number | unit
	}
	return dst, seen
}

// units have the bits of a [Seen] from percent on.
var units = []string{"%", "R$", "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "₴", "₦", "฿"}

// cutUnit takes a currency sign from either end, or a percent sign from the last.
func cutUnit(text string) (_ string, unit Seen) {
	if text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text, 0
	}
	for i, sign := range units {
		rest, found := strings.CutSuffix(text, sign)
		if !found && sign != "%" {
			rest, found = strings.CutPrefix(text, sign)
		}
		if found {
			return strings.TrimSpace(rest), percent << i
		}
	}
	return text, 0
}

// hundredth divides a standard number by 100, and keeps its digits.
func hundredth(standard string) string {
	digits, power, _ := strings.Cut(strings.ToLower(standard), "e")
	exponent, _ := strconv.Atoi(power)
	return digits + "e" + strconv.Itoa(exponent-2)
}

// appendNumber reads a number that has lost its sign and its unit.
func appendNumber(dst []byte, text string, sign, mark byte, hasUnit bool) ([]byte, Seen) {
	if sign == '-' || sign == '(' {
		dst = append(dst, '-')
	}
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") || text == "NaN" || text == "nan" {
		return append(dst, text...), number | floating
	}
	start, seen := len(dst), number
	dst, text, group := appendWhole(dst, text, mark)
	whole := len(dst) - start
	isMarked := text != "" && (text[0] == mark || mark == 0 && text[0] == '.')
	switch end := digitsAt(text, 1); {
	case !isMarked:
	case end > 1:
		fraction := text[1:end]
		dst, text = append(append(dst, '.'), fraction...), text[end:]
		if mark != ',' {
			seen |= fractionByPoint
			break
		}
		seen |= fractionByComma
		hasZeroAhead := len(fraction) > 1 && fraction[0] == '0' || len(fraction) > 2 && dst[start] == '0'
		if hasUnit || group != 0 || text != "" || hasZeroAhead {
			seen |= noList
		}
	case mark != ',' && whole > 0 && group == 0: // Fortran's 5. and 428.E+03
		text = text[1:]
		if text != "" {
			dst = append(dst, '.')
		}
	}
	const shortestPhoneNumber = 7
	switch isWhole := seen == number; {
	case len(dst) == start || whole > 1 && dst[start] == '0':
		return nil, 0
	case text != "":
		return appendExponent(dst, text, seen)
	case isWhole && !hasUnit && (group == ' ' || sign == '(' && group == 0 || sign == '+' && whole >= shortestPhoneNumber):
		return nil, 0
	case isWhole && whole > doubleDigits:
		seen |= beyondDouble
		if _, err := strconv.ParseInt(string(dst), 10, 64); err != nil {
			seen |= beyondBigint
		}
	}
	return dst, seen
}

// cutSign gives '(' for the accountants' ways to write a minus.
func cutSign(text string) (_ string, sign byte) {
	const minus = "\u2212"
	switch last := len(text) - 1; {
	case last < 1:
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0]
	case strings.HasPrefix(text, minus):
		return text[len(minus):], '-'
	case text[0] == '(' && text[last] == ')':
		return text[1:last], '('
	case text[last] == '-':
		return text[:last], '('
	}
	return text, 0
}

var groupMarks = []string{",", ".", "\u00a0", "\u202f", "'", "\u2019", " "}

// appendWhole reads the digits before the decimal mark. Group is the first byte of what is between thousands.
func appendWhole(dst []byte, text string, mark byte) (_ []byte, rest string, group byte) {
	end := digitsAt(text, 0)
	dst, rest = append(dst, text[:end]...), text[end:]
	for i := 0; i < len(groupMarks) && group == 0 && end >= 1 && end <= 3; i++ {
		between := groupMarks[i]
		for between[0] != mark && (mark != 0 || between != ".") && strings.HasPrefix(rest, between) &&
			digitsAt(rest, len(between)) == len(between)+3 {
			dst, rest, group = append(dst, rest[len(between):][:3]...), rest[len(between)+3:], between[0]
		}
	}
	return dst, rest, group
}

func appendExponent(dst []byte, text string, seen Seen) ([]byte, Seen) {
	digits := strings.TrimLeft(text[1:], "+-")
	if text[0]|0x20 != 'e' || digits == "" || digitsAt(digits, 0) < len(digits) {
		return nil, 0
	}
	isBare := len(digits) == len(text)-1 && !bytes.Contains(dst, []byte("."))
	dst = append(dst, text...)
	if _, err := numbers.ParseFloat(string(dst), 64); err != nil {
		return nil, 0
	} else if isBare {
		return dst, seen | bareExponent
	}
	return dst, seen | floating
}

// numberReading leaves percentages as text, since 5% may be wanted as 5 or as 0.05. The Reading suits a stated type.
func (s Seen) numberReading(h Habits) Reading {
	r, fraction, against := Reading{Type: types.Int8, Decimal: s.decimalMark(h)}, fractionByPoint, notByPoint
	if r.Decimal == ',' {
		fraction, against = fractionByComma, notByComma
	}
	byComma := h.Decimal == ',' || h.Shown.has(notByPoint) && !h.Shown.has(notByComma)
	// Such values as 10.200.100.250, or 1,2 beside 3.5, are addresses and lists.
	isAddress := !s.has(fractionByComma) && !byComma && h.Delimiter != ';'
	isList := h.Delimiter == ',' && h.Shown.has(notByComma) && !s.has(noList)
	isCode := h.Decimal == 0 && s.has(notByPoint) && (isAddress || isList)
	// Between commas, "1,3" may be a list even where no column has a decimal point.
	mayBeList := h.Decimal == 0 && r.Decimal == ',' && h.Delimiter == ',' && !(s | h.Shown).has(noList)
	switch {
	case s.has(percent) || bits.OnesCount64(uint64(s&numeral)) > 1:
		r.Type = types.Text
	case r.Decimal == 0:
		r.Type, r.Doubt = types.Numeric, Numbers
	case s.has(against) || isCode || s.has(bareExponent) && !s.has(floating|fraction):
		r.Type = types.Text
	case mayBeList:
		r.Type, r.Doubt = types.Numeric, Numbers
	case s.has(floating|bareExponent) && !s.has(beyondDouble):
		r.Type = types.Float8
	case s.has(fraction | beyondBigint | floating | bareExponent):
		r.Type = types.Numeric
	}
	return r
}

// decimalMark returns 0 if it cannot tell, as with nothing but 1.234 between semicolons.
func (s Seen) decimalMark(h Habits) byte {
	switch shown := h.Shown & (notByPoint | notByComma); {
	case h.Decimal != 0:
		return h.Decimal
	case s.has(notByPoint):
		return ','
	case s.has(notByComma) || !s.has(hasPoint|hasComma) || shown == notByComma:
		return '.'
	case shown == notByPoint && (h.Delimiter != ',' || h.Shown.has(noList) && !s.has(hasPoint)):
		return ','
	case shown == 0 && (h.Delimiter == ',' || h.Delimiter != ';' && !s.has(hasComma)), h.Delimiter == ',' && !s.has(hasComma):
		return '.'
	}
	return 0
}
