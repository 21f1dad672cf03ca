package numeric

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	// maxExpArgument is where exp overflows.
	maxExpArgument = 6000
	// guardDigits are kept in intermediate results.
	guardDigits = 8
	// log10E has PostgreSQL's digits, as a result's scale can depend on the last.
	log10E = 0.434294481903252
)

// The errors that powers and logarithms of floats share.
var (
	ErrNegativeRoot = pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	ErrLogOfZero    = pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	ErrNegativeLog  = pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	ErrPowerOfZero  = pgerr.New(pgerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	ErrComplexPower = pgerr.New(pgerr.InvalidArgumentForPowerFunction,
		"a negative number raised to a non-integer power yields a complex result")
)

// Sqrt returns the square root, to at least 16 significant digits.
func (n Numeric) Sqrt() (Numeric, error) {
	switch {
	case n.Sign() < 0:
		return Numeric{}, ErrNegativeRoot
	case !n.IsFinite():
		return n, nil
	}
	weight, _ := n.leadingGroups(1)
	return n.SqrtAt(inexactScale(weight*groupDigits/2+1, n.scale)), nil
}

// SqrtAt rounds the root of a finite value that is not negative to the scale.
func (n Numeric) SqrtAt(scale int) Numeric {
	if shift := 2*scale - n.scale; n.big == nil && shift >= 0 {
		if m, ok := n.magnitude().mulPow10(shift); ok && m.hi < 1<<60 {
			return compose(uint128{0, m.roundedSqrt()}, false, scale)
		}
	}
	root := new(big.Int).Sqrt(n.rescale(2*scale+2, false).coefficient())
	return adopt(root, scale+1).round(scale)
}

// roundedSqrt returns the integer nearest to the root of a, which is below 2^124.
func (a uint128) roundedSqrt() uint64 {
	if a.isZero() {
		return 0
	}
	// One step of Newton's method from 53 right bits lands on the root's
	// integer part, or one above.
	root := uint64(math.Sqrt(float64(a.hi)*0x1p64 + float64(a.lo)))
	q, _ := bits.Div64(a.hi, a.lo, root)
	root = (root + q) / 2
	square, _ := uint128{0, root}.mul64(root)
	if a.less(square) {
		root--
		square, _ = uint128{0, root}.mul64(root)
	}
	if a.sub(square).lo > root {
		root++
	}
	return root
}

// Exp returns e^n.
func (n Numeric) Exp() (Numeric, error) {
	switch {
	case n.big == markNegInf:
		return Numeric{}, nil
	case !n.IsFinite():
		return n, nil
	}
	magnitude := min(max(n.estimate(), -maxExpArgument), maxExpArgument) * log10E
	return n.expAt(inexactScale(int(magnitude), n.scale))
}

func (n Numeric) checkLogArgument() error {
	switch {
	case n.IsZero():
		return ErrLogOfZero
	case n.Sign() < 0:
		return ErrNegativeLog
	}
	return nil
}

// Ln returns the natural logarithm.
func (n Numeric) Ln() (Numeric, error) {
	if err := n.checkLogArgument(); err != nil || !n.IsFinite() {
		return n, err
	}
	return n.lnAt(inexactScale(n.lnMagnitude(), n.scale)), nil
}

// lnMagnitude estimates the power of ten that the logarithm of n is near.
func (n Numeric) lnMagnitude() int {
	if n.Cmp(New(9, 1)) < 0 || n.Cmp(New(11, 1)) > 0 {
		return int(math.Log10(math.Abs(n.log10Estimate(2) * math.Ln10)))
	}
	// Near 1, ln(1 + x) is about x.
	x, _ := n.Sub(one)
	if x.IsZero() {
		return 0
	}
	return x.digits() - x.scale - 1
}

// Log returns the logarithm of n to a base.
func (n Numeric) Log(base Numeric) (Numeric, error) {
	if n.IsNaN() || base.IsNaN() {
		return NaN(), nil
	}
	if err := base.checkLogArgument(); err != nil {
		return Numeric{}, err
	}
	if err := n.checkLogArgument(); err != nil {
		return Numeric{}, err
	}
	switch {
	case n.IsInf() && base.IsInf():
		return NaN(), nil
	case base.IsInf():
		return Numeric{}, nil
	case n.IsInf():
		return n, nil
	}
	top, bottom := n.lnMagnitude(), base.lnMagnitude()
	scale := inexactScale(top-bottom, max(n.scale, base.scale))
	digits := scale + top - bottom + guardDigits
	divisor := base.lnAt(max(digits-bottom, 0))
	if divisor.IsZero() {
		return Numeric{}, errDivisionByZero
	}
	return n.lnAt(max(digits-top, 0)).divAt(divisor, scale), nil
}

func (n Numeric) isInteger() bool { return n.Trunc(0).Cmp(n) == 0 }

func (n Numeric) isOdd() bool { return n.IsFinite() && n.Trunc(0).coefficient().Bit(0) == 1 }

// Pow returns n^exponent.
func (n Numeric) Pow(exponent Numeric) (Numeric, error) {
	switch {
	case n.IsNaN() && exponent.IsZero() || exponent.IsNaN() && n.Cmp(one) == 0:
		return one, nil
	case n.IsNaN() || exponent.IsNaN():
		return NaN(), nil
	case n.IsZero() && exponent.Sign() < 0:
		return Numeric{}, ErrPowerOfZero
	case n.Sign() < 0 && !exponent.isInteger():
		return Numeric{}, ErrComplexPower
	case n.IsInf() || exponent.IsInf():
		return n.powInfinite(exponent), nil
	}
	if k, _, fits := exponent.Trunc(0).Fixed(); fits && k == int64(int32(k)) && exponent.isInteger() {
		return n.powInt(int(k), max(n.scale, exponent.scale))
	}
	if n.IsZero() {
		return Numeric{scale: significantDigits}, nil
	}
	power, err := n.Abs().powReal(exponent)
	if n.Sign() < 0 && exponent.isOdd() {
		power = power.Neg()
	}
	return power, err
}

func (n Numeric) powInfinite(exponent Numeric) Numeric {
	switch growth := n.Abs().Cmp(one) * exponent.Sign(); {
	case growth == 0:
		return one
	case growth < 0:
		return Numeric{}
	case n.Sign() < 0 && exponent.isOdd():
		return Inf(-1)
	}
	return Inf(1)
}

// powReal raises a positive value as e^(exponent ln n). A first, rough round
// finds how many digits the second needs.
func (n Numeric) powReal(exponent Numeric) (Numeric, error) {
	lnMagnitude := n.lnMagnitude()
	logarithm := func(digits int) Numeric {
		scale := max(digits+guardDigits-lnMagnitude, 0)
		return n.lnAt(scale).mulExact(exponent).round(scale)
	}
	rough := logarithm(0).estimate()
	switch {
	case rough > maxExpArgument+20:
		return Numeric{}, errOverflow
	case rough < -maxExpArgument-20:
		return Numeric{scale: maxInexactScale}, nil
	}
	magnitude := int(rough * log10E)
	scale := inexactScale(magnitude, max(n.scale, exponent.scale))
	return logarithm(max(scale+magnitude, 0)).expAt(scale)
}

// powInt raises a finite value by repeated squaring.
func (n Numeric) powInt(exponent, inputScale int) (Numeric, error) {
	var magnitude float64
	if !n.IsZero() {
		magnitude = float64(exponent) * n.log10Estimate(4)
	}
	switch {
	case magnitude > maxIntegerDigits:
		return Numeric{}, errOverflow
	case magnitude+1 < -maxInexactScale:
		return Numeric{scale: maxInexactScale}, nil
	}
	scale := inexactScale(int(magnitude), inputScale)
	digits := max(scale+int(magnitude), 0) + 4*guardDigits
	shorten := func(x Numeric) Numeric {
		return x.round(max(x.scale-max(x.digits()-digits, 0), 0))
	}
	power := one
	for k := max(exponent, -exponent); k > 0; k >>= 1 {
		if k&1 == 1 {
			power = shorten(power.mulExact(n))
		}
		if k > 1 {
			n = shorten(n.mulExact(n))
		}
	}
	if exponent < 0 {
		return one.divAt(power, scale).checked()
	}
	return power.round(scale).checked()
}
