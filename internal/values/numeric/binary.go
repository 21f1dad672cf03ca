package numeric

import (
	"encoding/binary"
	"math/big"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// The protocol's binary form is four 16-bit words (group count, weight of the
// first group, sign, scale) and then the groups of four digits.
const (
	wireHeader   = 8
	wirePositive = 0x0000
	wireNegative = 0x4000
	wireNaN      = 0xC000
	wirePosInf   = 0xD000
	wireNegInf   = 0xF000
	// wireInfScale is what PostgreSQL sends as the scale of an infinity.
	wireInfScale = 32
)

// AppendBinary writes the protocol's binary form.
func (n Numeric) AppendBinary(dst []byte) []byte {
	switch {
	case n.IsNaN():
		return appendWords(dst, 0, 0, wireNaN, 0)
	case n.big == markPosInf:
		return appendWords(dst, 0, 0, wirePosInf, wireInfScale)
	case n.big == markNegInf:
		return appendWords(dst, 0, 0, wireNegInf, wireInfScale)
	case n.IsZero():
		return appendWords(dst, 0, 0, wirePositive, n.scale)
	}
	var buf [48]byte
	whole := n.digits() - n.scale
	digits := n.appendDigits(appendZeros(buf[:0], -whole&3))
	digits = appendZeros(digits, -n.scale&3)
	for string(digits[len(digits)-groupDigits:]) == "0000" {
		digits = digits[:len(digits)-groupDigits]
	}
	sign := wirePositive
	if n.Sign() < 0 {
		sign = wireNegative
	}
	dst = appendWords(dst, len(digits)/groupDigits, (whole-1)>>2, sign, n.scale)
	for ; len(digits) > 0; digits = digits[groupDigits:] {
		dst = appendWords(dst, int(digitsValue(digits[:groupDigits])))
	}
	return dst
}

func appendWords(dst []byte, words ...int) []byte {
	for _, w := range words {
		dst = binary.BigEndian.AppendUint16(dst, uint16(w))
	}
	return dst
}

func digitsValue(digits []byte) (v uint64) {
	for _, d := range digits {
		v = v*10 + uint64(d-'0')
	}
	return v
}

// ParseBinary reads the protocol's binary form.
func ParseBinary(b []byte) (Numeric, error) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(b[2*i:])) }
	if len(b) < wireHeader || len(b) < wireHeader+2*word(0) {
		return Numeric{}, pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message")
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	switch {
	case len(b) > wireHeader+2*count:
		return Numeric{}, binaryError("length")
	case scale > MaxScale:
		return Numeric{}, binaryError("scale")
	case sign == wireNaN:
		return NaN(), nil
	case sign == wirePosInf:
		return Inf(1), nil
	case sign == wireNegInf:
		return Inf(-1), nil
	case sign != wirePositive && sign != wireNegative:
		return Numeric{}, binaryError("sign")
	}
	var m uint128
	var wide *big.Int
	for i := range count {
		group := word(wireHeader/2 + i)
		if group > 9999 {
			return Numeric{}, binaryError("digit")
		}
		if i < maxPow128/groupDigits {
			m, _ = m.mul64(10000)
			m, _ = m.add(uint128{0, uint64(group)})
			continue
		}
		if wide == nil {
			wide = m.toBig(false)
		}
		wide.Add(wide.Mul(wide, bigPow10(groupDigits)), big.NewInt(int64(group)))
	}
	stored := (count - 1 - weight) * groupDigits
	n := compose(m, false, stored)
	if wide != nil {
		n = adopt(wide, stored)
	}
	if sign == wireNegative {
		n = n.Neg()
	}
	return n.Trunc(scale), nil
}

func binaryError(what string) error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, what)
}
