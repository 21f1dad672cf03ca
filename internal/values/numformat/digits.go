package numformat

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
)

// AppendNumeric writes a numeric.
func (t *Template) AppendNumeric(dst []byte, n numeric.Numeric) ([]byte, error) {
	switch {
	case t.roman:
		whole, err := n.Int(32)
		return t.appendRoman(dst, whole), err
	case t.scientific && !n.IsFinite():
		return t.appendScientificOverflow(dst), nil
	case t.scientific:
		if n.Sign() >= 0 {
			dst = append(dst, ' ')
		}
		return n.AppendScientific(dst, t.fraction), nil
	}
	n, err := n.Mul(numeric.New(1, -t.shift))
	if err == nil {
		n, err = n.Round(t.fraction)
	}
	if err != nil {
		return dst, err
	}
	var buf [48]byte
	return t.appendDecimal(dst, n.Append(buf[:0]), t.fraction)
}

// AppendInt writes an integer of 32 or 64 bits.
func (t *Template) AppendInt(dst []byte, n int64, bits int) ([]byte, error) {
	if t.scientific && bits == 32 {
		return t.AppendFloat(dst, float64(n), 64)
	}
	if t.shift > 0 && !t.roman {
		for _, factor := range []int64{1, n} {
			if _, err := numeric.New(factor, -t.shift).Int(bits); err != nil {
				return dst, err
			}
		}
	}
	return t.AppendNumeric(dst, numeric.FromInt64(n))
}

// AppendFloat writes a float of 32 or 64 bits, with no more digits than it holds.
func (t *Template) AppendFloat(dst []byte, f float64, bits int) ([]byte, error) {
	switch {
	case t.roman:
		if !(math.Abs(f) < math.MaxInt32) {
			f = math.MaxInt32
		}
		return t.appendRoman(dst, int64(math.RoundToEven(f))), nil
	case t.scientific && !isFinite(f):
		return t.appendScientificOverflow(dst), nil
	case t.scientific:
		if !math.Signbit(f) {
			dst = append(dst, ' ')
		}
		return strconv.AppendFloat(dst, f, 'e', t.fraction, 64), nil
	}
	significant, factor := 15, math.Pow10(t.shift)
	if bits == 32 {
		significant, f = 6, float64(float32(f)*float32(factor))
	} else {
		f *= factor
	}
	var buf [48]byte
	whole := len(appendFixed(buf[:0], math.Abs(f), 0))
	fraction := max(min(t.fraction, significant-whole), 0)
	return t.appendDecimal(dst, appendFixed(buf[:0], f, fraction), fraction)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func appendFixed(dst []byte, f float64, fraction int) []byte {
	if !isFinite(f) {
		return number.AppendFloat(dst, f, 64, 1)
	}
	return strconv.AppendFloat(dst, f, 'f', fraction, 64)
}

// overflowMarks stands in for a number that does not fit its places.
func overflowMarks(whole, fraction int) []byte {
	marks := bytes.Repeat([]byte{'#'}, whole+1+fraction)
	marks[whole] = '.'
	return marks
}

func (t *Template) appendScientificOverflow(dst []byte) []byte {
	return append(append(dst, ' '), overflowMarks(t.whole, t.fraction+len("e+00"))...)
}

var romanNumerals = []struct {
	value int64
	text  string
}{
	{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"}, {40, "XL"},
	{10, "X"}, {9, "IX"}, {5, "V"}, {4, "IV"}, {1, "I"},
}

// romanWidth is the length of the longest numeral, that of 3888.
const romanWidth = 15

func roman(n int64) []byte {
	if n < 1 || n > 3999 {
		return bytes.Repeat([]byte{'#'}, romanWidth)
	}
	var numeral []byte
	for _, r := range romanNumerals {
		for ; n >= r.value; n -= r.value {
			numeral = append(numeral, r.text...)
		}
	}
	return numeral
}

// appendRoman writes a template that has RN. Its digit places show nothing.
func (t *Template) appendRoman(dst []byte, n int64) []byte {
	for _, it := range t.items {
		switch it.keyword {
		case "":
			dst = append(dst, it.text...)
		case "RN":
			numeral := roman(n)
			if it.text == "rn" {
				numeral = bytes.ToLower(numeral)
			}
			for range romanWidth - len(numeral) {
				dst = t.pad(dst)
			}
			dst = append(dst, numeral...)
		case ",", "G", "MI", "PL":
			dst = t.pad(dst)
		case "L":
			dst = append(dst, ' ')
		case "SG":
			return dst
		}
	}
	return dst
}

// pad writes a space, unless FM is on.
func (t *Template) pad(dst []byte) []byte {
	if t.fill {
		return dst
	}
	return append(dst, ' ')
}
