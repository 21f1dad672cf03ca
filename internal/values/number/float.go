package number

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func floatName(bits int) string {
	if bits == 32 {
		return "real"
	}
	return "double precision"
}

// ParseFloat reads a float of 32 or 64 bits. A number too large or too small
// for the type is an error; a subnormal one is not.
func ParseFloat(s string, bits int) (float64, error) {
	text := TrimSpace(s)
	unsigned, _ := CutSign(text)
	mantissa, base := CutBase(unsigned)
	exponentMarks, input := "eE", text
	// C, unlike Go, takes a sign before NaN and a hexadecimal without exponent.
	if base == 16 {
		exponentMarks = "pP"
		if !strings.ContainsAny(text, exponentMarks) {
			input += "p0"
		}
	} else if strings.EqualFold(unsigned, "nan") {
		return math.NaN(), nil
	}
	f, err := strconv.ParseFloat(input, bits)
	if err != nil && errors.Is(err, strconv.ErrSyntax) || strings.IndexByte(text, '_') >= 0 {
		return 0, malformedFloat(s, bits)
	}
	if f == 0 {
		if i := strings.IndexAny(mantissa, exponentMarks); i >= 0 {
			mantissa = mantissa[:i]
		}
	}
	if err != nil || f == 0 && strings.Trim(mantissa, "0.") != "" {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, strings.Clone(text),
			floatName(bits))
	}
	return f, nil
}

var leadingFloat = regexp.MustCompile(
	`^[+-]?(0[xX]([[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)([pP][+-]?\d+)?|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)`)

// malformedFloat checks the range of the number that the text starts with, which PostgreSQL does before it looks at the rest.
func malformedFloat(s string, bits int) error {
	text := TrimSpace(s)
	if start := leadingFloat.FindString(text); start != "" && start != text {
		if _, err := ParseFloat(start, bits); err != nil {
			return err
		}
	}
	return SyntaxError(floatName(bits), s)
}

// AppendFloat writes a float of 32 or 64 bits. With extraFloatDigits above 0,
// the default, it uses the fewest digits that read back as the same value.
func AppendFloat(dst []byte, f float64, bits, extraFloatDigits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	digits, fixedFrom, fixedTo := 15, 1e-4, 1e15
	if bits == 32 {
		digits, fixedFrom, fixedTo = 6, float64(float32(1e-4)), 1e6
	}
	if extraFloatDigits <= 0 {
		return strconv.AppendFloat(dst, f, 'g', max(digits+extraFloatDigits, 1), 64)
	}
	switch size := math.Abs(f); {
	case size >= fixedTo:
		return appendLarge(dst, f, bits)
	case size < fixedFrom && f != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// appendLarge writes the shortest exponent form that is nearer to f than to
// any other float. Go also accepts one that lies exactly halfway to the next
// float (1e+23), where PostgreSQL goes on to more digits.
func appendLarge(dst []byte, f float64, bits int) []byte {
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	for precision := 0; isHalfway(dst[start:], bits); precision++ {
		if longer := strconv.AppendFloat(nil, f, 'e', precision, bits); len(longer) > len(dst)-start {
			if back, _ := strconv.ParseFloat(string(longer), bits); back == f {
				dst = append(dst[:start], longer...)
			}
		}
	}
	return dst
}

// isHalfway reports whether an integer in exponent form needs exactly one bit
// more than the float type has.
func isHalfway(text []byte, bits int) bool {
	mantissa, exponentText, _ := bytes.Cut(text, []byte("e+"))
	exponent, _ := strconv.Atoi(string(exponentText))
	var odd uint64
	for _, c := range mantissa {
		if c >= '0' {
			odd = odd*10 + uint64(c-'0')
			exponent--
		}
	}
	if exponent++; exponent < 0 {
		return false
	}
	for odd%2 == 0 {
		odd /= 2
	}
	precision := 53
	if bits == 32 {
		precision = 24
	}
	for ; exponent > 0 && odd>>precision <= 1; exponent-- {
		odd *= 5
	}
	return odd>>precision == 1
}
