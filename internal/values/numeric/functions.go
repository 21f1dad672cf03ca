package numeric

import (
	"math/big"
	"strconv"
)

// maxFactorial is the largest number whose factorial fits.
const maxFactorial = 32177

// Factorial returns n! for an n that is not negative.
func Factorial(n int64) (Numeric, error) {
	if n > maxFactorial {
		return Numeric{}, errOverflow
	}
	return adopt(new(big.Int).MulRange(1, n), 0), nil
}

// GCD returns the greatest common divisor, with the larger of the scales.
func (n Numeric) GCD(b Numeric) Numeric {
	if !n.IsFinite() || !b.IsFinite() {
		return NaN()
	}
	scale := max(n.scale, b.scale)
	return adopt(new(big.Int).GCD(nil, nil, n.coefficientAt(scale), b.coefficientAt(scale)), scale)
}

// LCM returns the least common multiple, with the larger of the scales.
func (n Numeric) LCM(b Numeric) (Numeric, error) {
	divisor := n.GCD(b)
	if divisor.IsNaN() || divisor.IsZero() {
		return divisor, nil
	}
	factor, _ := n.divMod(divisor)
	return factor.mulExact(b).Abs().widen(divisor.scale).checked()
}

// Bucket returns which of count equal parts of the span from start to end
// holds n, counting from 0. All are finite, and n is within the span.
func (n Numeric) Bucket(start, end Numeric, count int64) int64 {
	scale := max(n.scale, start.scale, end.scale)
	origin := start.coefficientAt(scale)
	x := new(big.Int).Sub(n.coefficientAt(scale), origin)
	span := new(big.Int).Sub(end.coefficientAt(scale), origin)
	return x.Mul(x, big.NewInt(count)).Quo(x, span).Int64()
}

// AppendScientific writes a finite value as printf's %.*e does.
func (n Numeric) AppendScientific(dst []byte, fractionDigits int) []byte {
	exponent := 0
	if !n.IsZero() {
		exponent = n.digits() - n.scale - 1
	}
	n.scale += exponent
	dst = append(n.round(fractionDigits).Append(dst), 'e', '+')
	if exponent < 0 {
		dst[len(dst)-1], exponent = '-', -exponent
	}
	if exponent < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}

// StoredSize returns the bytes in which PostgreSQL stores a finite value.
func (n Numeric) StoredSize() int {
	// The binary form has the same digits after a header of 8 bytes.
	const binaryHeader, shortLimit = 8, 63
	size := len(n.AppendBinary(nil)) - binaryHeader + 2
	if weight, _ := n.leadingGroups(1); n.scale > shortLimit || weight > shortLimit {
		size += 2
	}
	return size
}

// Variance returns that of count finite values, from their sum and the sum of
// their squares, with so many degrees of freedom.
func Variance(count, freedom int64, sum, squares Numeric) (Numeric, error) {
	n := FromInt64(count)
	numerator, err := n.mulExact(squares).Sub(sum.mulExact(sum))
	if err != nil || numerator.Sign() <= 0 {
		return Numeric{}, err
	}
	return numerator.Div(n.mulExact(FromInt64(freedom)))
}
