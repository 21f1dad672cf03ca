package numeric

import (
	"math"
	"math/big"
	"sync"
)

// Logarithms and exponentials are summed as series in binary fixed point: an
// integer that stands for itself / 2^precision.

const (
	// guardBits absorb the truncation of every term of a series.
	guardBits = 64
	// ln2Bits of ln 2 are kept, which is enough for results of 1000 digits.
	ln2Bits = 4096
)

// precisionFor returns the bits that give so many decimal digits.
func precisionFor(digits int) uint { return uint(max(digits, 0))*10/3 + guardBits }

func fixedOne(precision uint) *big.Int { return new(big.Int).Lsh(big.NewInt(1), precision) }

// fixed returns n * 2^shift, without its fraction.
func (n Numeric) fixed(shift int) *big.Int {
	if shift < 0 {
		return new(big.Int).Quo(n.coefficient(), new(big.Int).Lsh(bigPow10(n.scale), uint(-shift)))
	}
	x := new(big.Int).Lsh(n.coefficient(), uint(shift))
	return x.Quo(x, bigPow10(n.scale))
}

// fromFixed rounds x / 2^precision to the scale.
func fromFixed(x *big.Int, precision uint, scale int) Numeric {
	return adopt(roundedQuotient(shiftLeft(x, scale), fixedOne(precision)), scale)
}

// lnSeries returns ln m for an m near 1, as 2 atanh((m-1) / (m+1)).
func lnSeries(m *big.Int, precision uint) *big.Int {
	unit := fixedOne(precision)
	z := new(big.Int).Sub(m, unit)
	negative := z.Sign() < 0
	z.Abs(z).Lsh(z, precision).Quo(z, unit.Add(unit, m))
	square := new(big.Int).Mul(z, z)
	square.Rsh(square, precision)
	var sum, term, divisor big.Int
	for k := int64(1); z.Sign() != 0; k += 2 {
		sum.Add(&sum, term.Quo(z, divisor.SetInt64(k)))
		z.Rsh(term.Mul(z, square), precision)
	}
	if negative {
		sum.Neg(&sum)
	}
	return sum.Lsh(&sum, 1)
}

var keptLn2 = sync.OnceValue(func() *big.Int { return lnSeries(fixedOne(ln2Bits+1), ln2Bits) })

// timesLn2 returns k ln 2.
func timesLn2(k int, precision uint) *big.Int {
	x := big.NewInt(int64(k))
	switch {
	case k == 0:
		return x
	case precision <= ln2Bits:
		return x.Mul(x, keptLn2()).Rsh(x, ln2Bits-precision)
	}
	return x.Mul(x, lnSeries(fixedOne(precision+1), precision))
}

// lnAt returns the logarithm of a positive value, rounded to the scale.
func (n Numeric) lnAt(scale int) Numeric {
	precision := precisionFor(scale)
	k := int(math.Round(n.log10Estimate(2) * (math.Ln10 / math.Ln2)))
	x := lnSeries(n.fixed(int(precision)-k), precision)
	return fromFixed(x.Add(x, timesLn2(k, precision)), precision, scale)
}

// expAt returns e^n, rounded to the scale.
func (n Numeric) expAt(scale int) (Numeric, error) {
	estimate := n.estimate()
	switch {
	case estimate >= maxExpArgument:
		return Numeric{}, errOverflow
	case estimate <= -maxExpArgument:
		return Numeric{scale: scale}, nil
	}
	// e^n = 2^k e^r, where r is small enough for the series to be short.
	k := int(math.Round(estimate / math.Ln2))
	precision := precisionFor(scale) + uint(max(k, 0))
	r := n.fixed(int(precision))
	r.Sub(r, timesLn2(k, precision))
	sum, term := fixedOne(precision), fixedOne(precision)
	var product, divisor big.Int
	for i := int64(1); term.Sign() != 0; i++ {
		term.Quo(product.Rsh(product.Mul(term, r), precision), divisor.SetInt64(i))
		sum.Add(sum, term)
	}
	return fromFixed(sum, uint(int(precision)-k), scale), nil
}

// estimate returns a finite value as a float, which is infinite if too large.
func (n Numeric) estimate() float64 {
	f, err := n.Float64()
	if err != nil && n.digits() > n.scale {
		return math.Inf(n.Sign())
	}
	return f
}

// log10Estimate returns log10 |n| from a few leading groups of digits. It is
// exact for powers of ten, where a result's scale depends on that.
func (n Numeric) log10Estimate(groups int) float64 {
	weight, leading := n.leadingGroups(groups)
	exponent := (weight - groups + 1) * groupDigits
	for leading%10 == 0 {
		leading /= 10
		exponent++
	}
	return math.Log10(float64(leading)) + float64(exponent)
}
