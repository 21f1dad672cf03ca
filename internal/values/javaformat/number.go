// Package javaformat writes and reads numbers as the engines that run on Java
// do: printf, DecimalFormat, and Spark's own number formats.
package javaformat

import (
	"math"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// AppendFloat writes a float of 32 or 64 bits as Java's toString does.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	magnitude := math.Abs(f)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Shortest(f, bits).Append(dst)
	}
	format := byte('f')
	if magnitude != 0 && (magnitude < 1e-3 || magnitude >= 1e7) {
		format = 'e'
	}
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, bits), "e")
	if dst = append(dst, mantissa...); !strings.Contains(mantissa, ".") {
		dst = append(dst, ".0"...)
	}
	if scientific {
		n, _ := strconv.Atoi(exponent) // strconv wrote it
		dst = strconv.AppendInt(append(dst, 'E'), int64(n), 10)
	}
	return dst
}

// Shortest returns the decimal with the fewest digits that reads back as f. It is what Java rounds.
func Shortest(f float64, bits int) numeric.Numeric { return decimal(f, -1, bits) }

// Exact returns every digit of f.
func Exact(f float64) numeric.Numeric {
	const mostDigits = 767
	return decimal(f, mostDigits, 64).TrimScale()
}

func decimal(f float64, digits, bits int) numeric.Numeric {
	if math.IsInf(f, 0) {
		return numeric.Inf(int(math.Copysign(1, f)))
	}
	n, _ := numeric.Parse(strconv.FormatFloat(f, 'e', digits, bits)) // every float is within its range
	return n
}

// RoundHalfEven rounds to a scale, which may be negative, with a tie going to the even digit.
func RoundHalfEven(n numeric.Numeric, scale int) (numeric.Numeric, error) {
	away, err := n.Round(scale)
	if err != nil || !n.IsFinite() || scale >= n.Scale() {
		return away, err
	}
	// A tie that has an even digit before it leaves a quarter of two units.
	if rest, err := n.Abs().Mod(numeric.New(2, scale)); err == nil && rest.Cmp(numeric.New(5, scale+1)) == 0 {
		return n.Trunc(scale), nil
	}
	return away, nil
}

func appendGrouped(dst []byte, digits string, size int) []byte {
	for i := range len(digits) {
		if i > 0 && size > 0 && (len(digits)-i)%size == 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, digits[i])
	}
	return dst
}

// Decimal is a pattern of java.text.DecimalFormat.
type Decimal struct {
	positive, negative           [2]string // what goes before and after
	wholeDigits, groupSize       int
	fewestDecimals, mostDecimals int
	endsInPoint                  bool
	multiplier                   int64
}

// Grouped returns the pattern that has commas, and so many decimals.
func Grouped(decimals int) Decimal {
	const mostDecimals = 340
	decimals = min(decimals, mostDecimals)
	return Decimal{
		negative: [2]string{"-"}, wholeDigits: 1, groupSize: 3, fewestDecimals: decimals, mostDecimals: decimals, multiplier: 1,
	}
}

// splitAffixes returns the digits of a pattern and the text around them.
func splitAffixes(pattern string) (affixes [2]string, digits string) {
	quoted, side := false, 0
	for i, r := range pattern {
		switch {
		case r == '\'':
			if quoted = !quoted; i > 0 && pattern[i-1] == '\'' {
				affixes[side] += "'"
			}
		case !quoted && (strings.ContainsRune("#0,.", r) || r == 'E' && side == 1 && affixes[1] == ""):
			digits, side = digits+string(r), 1
		case !quoted && r == '¤':
			affixes[side] += "$"
		default:
			affixes[side] += string(r)
		}
	}
	return affixes, digits
}

// CompileDecimal reads a pattern.
func CompileDecimal(pattern string) (Decimal, error) {
	if pattern == "" {
		pattern = "#,##0"
	}
	positive, negative, _ := strings.Cut(pattern, ";")
	affixes, digits := splitAffixes(positive)
	whole, decimals, hasPoint := strings.Cut(digits, ".")
	if strings.Contains(digits, "E") {
		return Decimal{}, pgerr.Unsupported("an exponent in a number pattern")
	} else if strings.Trim(strings.TrimLeft(whole, "#,"), "0,") != "" || strings.HasSuffix(whole, ",") ||
		strings.TrimLeft(strings.TrimLeft(decimals, "0"), "#") != "" {
		return Decimal{}, pgerr.New(pgerr.InvalidParameterValue, `the number pattern "%s" is malformed`, pattern)
	}
	d := Decimal{positive: affixes, negative: [2]string{"-" + affixes[0], affixes[1]}, wholeDigits: strings.Count(whole, "0"),
		fewestDecimals: strings.Count(decimals, "0"), mostDecimals: len(decimals), endsInPoint: hasPoint &&
			decimals == "", multiplier: 1}
	if hasPoint && !strings.Contains(digits, "0") && whole != "" {
		d.wholeDigits = 1
	} else if hasPoint && !strings.Contains(digits, "0") {
		d.fewestDecimals = min(1, len(decimals))
	}
	if negative != "" {
		d.negative, _ = splitAffixes(negative)
	}
	if i := strings.LastIndexByte(whole, ','); i >= 0 {
		d.groupSize = len(whole) - i - 1
	}
	if unquoted := strings.ReplaceAll(positive, "'%'", ""); strings.Contains(unquoted, "%") {
		d.multiplier = 100
	} else if strings.Contains(unquoted, "‰") {
		d.multiplier = 1000
	}
	return d, nil
}

// AppendFloat is Append for a float, whose exact value decides what looks like a tie.
func (d Decimal) AppendFloat(dst []byte, f float64) ([]byte, error) {
	f, d.multiplier = f*float64(d.multiplier), 1
	n := Shortest(f, 64)
	if n.Scale() == d.mostDecimals+1 {
		n = Exact(f)
	}
	return d.Append(dst, n)
}

// Append writes a number by the pattern.
func (d Decimal) Append(dst []byte, n numeric.Numeric) ([]byte, error) {
	affixes := d.positive
	if n.IsNaN() {
		return n.Append(dst), nil
	} else if n.Sign() < 0 {
		affixes = d.negative
	}
	if dst = append(dst, affixes[0]...); n.IsInf() {
		return append(dst, "∞"+affixes[1]...), nil
	}
	n, err := n.Abs().Mul(numeric.FromInt64(d.multiplier))
	if err == nil {
		n, err = RoundHalfEven(n, d.mostDecimals)
	}
	if err != nil {
		return nil, err
	}
	whole, decimals, _ := strings.Cut(n.String(), ".")
	decimals = decimals[:max(len(strings.TrimRight(decimals, "0")), d.fewestDecimals)]
	if whole == "0" && decimals != "" {
		whole = ""
	}
	dst = appendGrouped(dst, strings.Repeat("0", max(0, d.wholeDigits-len(whole)))+whole, d.groupSize)
	if decimals != "" || d.endsInPoint {
		dst = append(append(dst, '.'), decimals...)
	}
	return append(dst, affixes[1]...), nil
}
