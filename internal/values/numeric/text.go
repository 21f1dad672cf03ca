package numeric

import (
	"errors"
	"math"
	"math/big"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
)

// errSyntax stands for the error that quotes the input, which Parse makes.
var errSyntax = errors.New("invalid numeric")

// Parse reads the text form: a decimal number with an optional exponent, an
// integer prefixed by 0x, 0o or 0b, NaN or an infinity.
func Parse(s string) (Numeric, error) {
	text, negative := number.CutSign(number.TrimSpace(s))
	var n Numeric
	var err error
	switch digits, base := number.CutBase(text); {
	case base != 10:
		n, err = parsePrefixed(digits, base)
	case text == "" || text[0] <= '9':
		n, err = parseDecimal(text)
	case strings.EqualFold(text, "infinity") || strings.EqualFold(text, "inf"):
		n = Inf(1)
	case strings.EqualFold(number.TrimSpace(s), "nan"):
		n = NaN()
	default:
		err = errSyntax
	}
	if err != nil && errors.Is(err, errSyntax) {
		return Numeric{}, number.SyntaxError("numeric", s)
	}
	if negative {
		n = n.Neg()
	}
	return n, err
}

func parsePrefixed(s string, base int) (Numeric, error) {
	digits, rest := cutDigits(strings.TrimPrefix(s, "_"), base)
	if digits == "" || rest != "" {
		return Numeric{}, errSyntax
	}
	digits = strings.TrimLeft(strings.ReplaceAll(digits, "_", ""), "0")
	if len(digits) > 4*maxIntegerDigits {
		return Numeric{}, errOverflow
	}
	c, _ := new(big.Int).SetString("0"+digits, base)
	return adopt(c, 0).checked()
}

// cutDigits splits s after its leading digits, and single underscores between them.
func cutDigits(s string, base int) (digits, rest string) {
	i := 0
	for i < len(s) && (number.DigitValue(s[i]) < base ||
		s[i] == '_' && i > 0 && i+1 < len(s) && number.DigitValue(s[i+1]) < base) {
		i++
	}
	return s[:i], s[i:]
}

func parseDecimal(s string) (Numeric, error) {
	whole, rest := cutDigits(s, 10)
	fraction := ""
	if rest != "" && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:], 10)
	}
	if whole == "" && fraction == "" {
		return Numeric{}, errSyntax
	}
	m, _, wholeFits := accumulate(uint128{}, whole)
	m, scale, fractionFits := accumulate(m, fraction)
	if rest != "" {
		exponent, err := parseExponent(rest)
		if err != nil {
			return Numeric{}, err
		}
		scale -= exponent
	}
	if scale > MaxScale {
		return Numeric{}, errOverflow
	}
	if wholeFits && fractionFits {
		if !m.isZero() && scale < 0 && m.digits()-scale > maxIntegerDigits {
			return Numeric{}, errOverflow
		}
		return compose(m, false, scale).widen(max(scale, 0)), nil
	}
	digits := strings.TrimLeft(strings.ReplaceAll(whole+fraction, "_", ""), "0")
	if len(digits)-scale > maxIntegerDigits {
		return Numeric{}, errOverflow
	}
	c, _ := new(big.Int).SetString(digits, 10)
	return adopt(c, scale), nil
}

// accumulate appends decimal digits to m, and counts them.
func accumulate(m uint128, digits string) (_ uint128, count int, fits bool) {
	fits = true
	for i := range len(digits) {
		if digits[i] == '_' {
			continue
		}
		count++
		d := uint64(digits[i] - '0')
		if m.hi == 0 && m.lo < 1e18 {
			m.lo = m.lo*10 + d
			continue
		}
		wide, top := m.mul64(10)
		var ok bool
		m, ok = wide.add(uint128{0, d})
		fits = fits && ok && top == 0
	}
	return m, count, fits
}

func parseExponent(s string) (int, error) {
	if s[0]|0x20 != 'e' {
		return 0, errSyntax
	}
	s, negative := number.CutSign(s[1:])
	digits, rest := cutDigits(s, 10)
	m, _, fits := accumulate(uint128{}, digits)
	switch {
	case !fits || m.hi != 0 || m.lo > math.MaxInt32/2:
		return 0, errOverflow
	case digits == "" || rest != "":
		return 0, errSyntax
	case negative:
		return -int(m.lo), nil
	}
	return int(m.lo), nil
}

// Append writes the text form.
func (n Numeric) Append(dst []byte) []byte {
	if n.Sign() < 0 {
		dst = append(dst, '-')
	}
	switch {
	case n.IsNaN():
		return append(dst, "NaN"...)
	case n.IsInf():
		return append(dst, "Infinity"...)
	case n.scale == 0:
		return n.appendDigits(dst)
	case n.big == nil && n.magnitude().hi == 0 && n.scale < shortText/2:
		return appendShort(dst, n.magnitude().lo, n.scale)
	}
	dst = appendZeros(dst, n.scale+1-max(n.digits(), 1))
	dst = append(n.appendDigits(dst), 0)
	point := len(dst) - 1 - n.scale
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

const shortText = 32

// appendShort writes the usual value from its last digit to its first.
func appendShort(dst []byte, coefficient uint64, scale int) []byte {
	var text [shortText]byte
	i := len(text)
	for ; coefficient > 0 || scale >= 0; scale-- {
		if scale == 0 {
			i--
			text[i] = '.'
		}
		i--
		text[i], coefficient = '0'+byte(coefficient%10), coefficient/10
	}
	return append(dst, text[i:]...)
}

// String returns the text form.
func (n Numeric) String() string {
	var buf [48]byte
	return string(n.Append(buf[:0]))
}

// appendDigits writes the coefficient of a finite value without its sign.
func (n Numeric) appendDigits(dst []byte) []byte {
	if n.big == nil {
		return n.magnitude().appendDigits(dst)
	}
	return append(dst, strings.TrimPrefix(n.big.String(), "-")...)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
