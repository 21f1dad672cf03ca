package core

import (
	"math"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/bitstring"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectBits(x *ext.Extensions) {
	bit, varbit, integer := types.Bit, types.Varbit, types.Int4
	x.InjectType(bit, varbit)
	kernel.InjectComparisons(x, "bit", bit, bit)
	kernel.InjectComparisons(x, "varbit", varbit, varbit)
	x.InjectRelabel(ext.Implicit, bit, varbit)
	x.InjectRelabel(ext.Implicit, varbit, bit)
	x.InjectCast(ext.Implicit,
		ext.Func3("bit", fitBit).Signature(bit, bit, integer, types.Bool),
		ext.Func3("varbit", fitVarbit).Signature(varbit, varbit, integer, types.Bool))
	x.InjectCast(ext.Explicit,
		ext.Func2("bit", bitsFromInt).Signature(bit, integer, integer).Infallible(),
		ext.Func2("bit", bitsFromInt).Infallible(),
		ext.Func1("int4", bitsToInt[int32](32, "integer")),
		ext.Func1("int8", bitsToInt[int64](64, "bigint")))

	x.InjectOperator("||", ext.Func2("bitcat", func(a, b string) (string, error) { return a + b, nil }).
		Signature(varbit, varbit, varbit).Doc("Joins two bit strings."))
	x.InjectOperator("&", ext.Func2("bitand", bitstring.And).Signature(bit, bit, bit).Doc("Bitwise AND."))
	x.InjectOperator("|", ext.Func2("bitor", bitstring.Or).Signature(bit, bit, bit).Doc("Bitwise OR."))
	x.InjectOperator("#", ext.Func2("bitxor", bitstring.Xor).Signature(bit, bit, bit).Doc("Bitwise exclusive OR."))
	x.InjectOperator("~",
		ext.Func1("bitnot", func(bits string) (string, error) { return bitstring.Xor(bits, strings.Repeat("1", len(bits))) }).
			Signature(bit, bit).Doc("Bitwise NOT."))
	x.InjectOperator("<<",
		ext.Func2("bitshiftleft", func(bits string, n int32) (string, error) { return bitstring.ShiftLeft(bits, int(n)), nil }).
			Signature(bit, bit, integer).Doc("Shifts left, and keeps the length."))
	x.InjectOperator(">>", ext.Func2("bitshiftright", func(bits string, n int32) (string, error) {
		return bitstring.ShiftLeft(bits, -int(n)), nil
	}).
		Signature(bit, bit, integer).Doc("Shifts right, and keeps the length."))

	length := ext.Func1("length", func(bits types.BitValue) (int32, error) { return int32(len(bits)), nil }).Infallible().
		Doc("The number of bits.")
	x.InjectFunction(
		length.Named("bit_length"), length.Example("length(B'101')", "3"),
		ext.Func1("octet_length", func(bits types.BitValue) (int32, error) { return int32(len(bits)+7) / 8, nil }).Infallible().
			Doc("The number of bytes that the bits fill."),
		ext.Func2("position", bitsPosition).Infallible().
			Doc("Where some bits first stand, or 0.").Example("position(B'01' IN B'1101')", "3"),
		ext.Func3("substring", bitsSubstring).
			Doc("Some bits from a position on.").Example("substring(B'11010' FROM 2 FOR 3)", "101"),
		ext.Func2("substring", func(bits types.BitValue, start int32) (types.BitValue, error) {
			return bitsFrom(bits, int(start)), nil
		}).
			Doc("The bits from a position on."),
		ext.Func4("overlay", bitsOverlay).
			Doc("Replaces some bits.").Example("overlay(B'0000' PLACING B'11' FROM 2 FOR 1)", "01100"),
		ext.Func3("overlay", func(bits, part types.BitValue, start int32) (types.BitValue, error) {
			return bitsOverlay(bits, part, start, int32(len(part)))
		}).Doc("Replaces as many bits as it puts in."),
	)
}

func fitBit(bits string, length int32, explicit bool) (string, error) {
	switch {
	case length <= 0 || len(bits) == int(length):
		return bits, nil
	case !explicit:
		return "", pgerr.New(pgerr.StringDataLengthMismatch, "bit string length %d does not match type bit(%d)",
			len(bits), length)
	}
	return bitstring.Resize(bits, int(length)), nil
}

func fitVarbit(bits string, length int32, explicit bool) (string, error) {
	switch {
	case length <= 0 || len(bits) <= int(length):
		return bits, nil
	case !explicit:
		return "", pgerr.New(pgerr.StringDataRightTruncation, "bit string too long for type bit varying(%d)", length)
	}
	return bits[:length], nil
}

func bitsFromInt(n int64, length int32) (types.BitValue, error) {
	return types.BitValue(bitstring.FromInt(n, max(int(length), 1))), nil
}

func bitsToInt[T int32 | int64](width int, name string) func(types.BitValue) (T, error) {
	return func(bits types.BitValue) (T, error) {
		if len(bits) > width {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", name)
		}
		n, err := strconv.ParseUint("0"+string(bits), 2, 64)
		return T(n), err
	}
}

func bitsPosition(bits, part types.BitValue) (int32, error) {
	if bits == "" {
		return 0, nil
	}
	return int32(strings.Index(string(bits), string(part)) + 1), nil
}

// bitsBefore and bitsFrom count positions from 1, and take any that lies outside.
func bitsBefore(bits types.BitValue, position int) types.BitValue {
	return bits[:min(max(position-1, 0), len(bits))]
}

func bitsFrom(bits types.BitValue, position int) types.BitValue {
	return bits[len(bitsBefore(bits, position)):]
}

var errNegativeBitCount = pgerr.New(pgerr.SubstringError, "negative substring length not allowed")

func bitsSubstring(bits types.BitValue, start, count int32) (types.BitValue, error) {
	if count < 0 {
		return "", errNegativeBitCount
	}
	return bitsFrom(bitsBefore(bits, int(start)+int(count)), int(start)), nil
}

func bitsOverlay(bits, part types.BitValue, start, count int32) (types.BitValue, error) {
	end := int(start) + int(count)
	switch {
	case start <= 0:
		return "", errNegativeBitCount
	case end > math.MaxInt32:
		return "", pgerr.New(pgerr.NumericValueOutOfRange, "integer out of range")
	}
	return bitsBefore(bits, int(start)) + part + bitsFrom(bits, end), nil
}
