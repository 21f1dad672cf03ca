package numeric

import (
	"math/big"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Round rounds half away from zero to the scale, which may be negative.
func (n Numeric) Round(scale int) (Numeric, error) {
	if !n.IsFinite() {
		return n, nil
	}
	return n.round(min(max(scale, -maxIntegerDigits-1), MaxScale)).checked()
}

// Trunc rounds toward zero to the scale, which may be negative.
func (n Numeric) Trunc(scale int) Numeric {
	if !n.IsFinite() {
		return n
	}
	return n.rescale(min(max(scale, -maxIntegerDigits), MaxScale), false)
}

// Ceil returns the smallest integer that is not less than n.
func (n Numeric) Ceil() (Numeric, error) {
	whole := n.Trunc(0)
	if whole.Cmp(n) < 0 {
		return whole.Add(one)
	}
	return whole, nil
}

// Floor returns the largest integer that is not greater than n.
func (n Numeric) Floor() (Numeric, error) {
	whole := n.Trunc(0)
	if whole.Cmp(n) > 0 {
		return whole.Sub(one)
	}
	return whole, nil
}

func (n Numeric) round(scale int) Numeric { return n.rescale(scale, true) }

func (n Numeric) rescale(scale int, nearest bool) Numeric {
	drop := n.scale - scale
	if drop <= 0 {
		return n.widen(scale)
	}
	if n.big != nil {
		if nearest {
			return adopt(roundedQuotient(n.big, bigPow10(drop)), scale)
		}
		return adopt(new(big.Int).Quo(n.big, bigPow10(drop)), scale)
	}
	if drop > maxPow128 {
		return Numeric{scale: max(scale, 0)}
	}
	q, r := n.magnitude().divMod(pow10[drop])
	if nearest && !r.less(pow10[drop].sub(r)) {
		q, _ = q.add(uint128{0, 1})
	}
	return compose(q, n.hi < 0, scale).widen(max(scale, 0))
}

// MinScale returns the fewest digits after the point that show n exactly.
func (n Numeric) MinScale() int {
	if n.IsZero() || n.scale == 0 {
		return 0
	}
	var buf [40]byte
	digits := n.appendDigits(buf[:0])
	scale := n.scale
	for i := len(digits) - 1; scale > 0 && digits[i] == '0'; i-- {
		scale--
	}
	return scale
}

// TrimScale drops the zeros at the end of the fraction.
func (n Numeric) TrimScale() Numeric { return n.Trunc(n.MinScale()) }

// typmodOffset is added to every type modifier that carries a length.
const typmodOffset = 4

// Typmod encodes numeric(precision, scale).
func Typmod(precision, scale int) int32 {
	return int32(precision<<16|scale&0x7ff) + typmodOffset
}

// SplitTypmod decodes a type modifier; ok is false for plain numeric.
func SplitTypmod(typmod int32) (precision, scale int, ok bool) {
	packed := int(typmod) - typmodOffset
	return packed >> 16 & 0xffff, (packed&0x7ff ^ 0x400) - 0x400, packed >= 0
}

// ApplyTypmod rounds n to the modifier's scale and checks its precision.
func (n Numeric) ApplyTypmod(typmod int32) (Numeric, error) {
	precision, scale, ok := SplitTypmod(typmod)
	if !ok || n.IsNaN() {
		return n, nil
	}
	if n.IsInf() {
		return Numeric{}, errFieldOverflow.WithDetail(
			"A field with precision %d, scale %d cannot hold an infinite value.", precision, scale)
	}
	n = n.round(scale)
	limit := precision - scale
	if n.IsZero() || n.digits()-n.scale <= limit {
		return n, nil
	}
	const detail = "A field with precision %d, scale %d must round to an absolute value less than "
	if limit == 0 {
		return Numeric{}, errFieldOverflow.WithDetail(detail+"1.", precision, scale)
	}
	return Numeric{}, errFieldOverflow.WithDetail(detail+"10^%d.", precision, scale, limit)
}

var errFieldOverflow = pgerr.New(pgerr.NumericValueOutOfRange, "numeric field overflow")
