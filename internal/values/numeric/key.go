package numeric

import (
	"bytes"
	"encoding/binary"
)

// The key of a positive value is a tag that holds its decimal exponent, then
// its digits in left-aligned chunks, each with a last bit that says whether
// another follows. A negative value has the complement of that.
const (
	keyNegInf      = 0x00
	keyZero        = 0x80
	keyTiny        = 0x81 // a 32-bit exponent follows
	keyExponent    = 0xBE // plus an exponent within keyMaxExponent
	keyHuge        = 0xFB // a 32-bit exponent follows
	keyPosInf      = 0xFE
	keyNaN         = 0xFF
	keyMaxExponent = 60
	keyChunkDigits = 18
)

// AppendKey writes bytes that compare as the values do, whatever their scales.
// No key is a prefix of another.
func (n Numeric) AppendKey(dst []byte) []byte {
	switch {
	case n.IsZero():
		return append(dst, keyZero)
	case n.IsNaN():
		return append(dst, keyNaN)
	case n.big == markPosInf:
		return append(dst, keyPosInf)
	case n.big == markNegInf:
		return append(dst, keyNegInf)
	}
	flip := uint64(n.Sign() >> 1)
	count := n.digits()
	switch exponent := count - n.scale; {
	case exponent < -keyMaxExponent:
		dst = binary.BigEndian.AppendUint32(append(dst, keyTiny^byte(flip)), uint32(exponent)^uint32(flip))
	case exponent > keyMaxExponent:
		dst = binary.BigEndian.AppendUint32(append(dst, keyHuge^byte(flip)), uint32(exponent)^uint32(flip))
	default:
		dst = append(dst, byte(keyExponent+exponent)^byte(flip))
	}
	if count <= keyChunkDigits {
		return binary.BigEndian.AppendUint64(dst, n.magnitude().lo*pow10[keyChunkDigits-count].lo<<1^flip)
	}
	var buf [40]byte
	digits := bytes.TrimRight(n.appendDigits(buf[:0]), "0")
	for ; len(digits) > keyChunkDigits; digits = digits[keyChunkDigits:] {
		dst = binary.BigEndian.AppendUint64(dst, (digitsValue(digits[:keyChunkDigits])<<1|1)^flip)
	}
	return binary.BigEndian.AppendUint64(dst, digitsValue(digits)*pow10[keyChunkDigits-len(digits)].lo<<1^flip)
}
