package presto

import (
	"math/bits"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectBitwise(x *ext.Extensions) {
	logic := func(name string, f func(a, b int64) int64) *ext.Function {
		return ext.Func2(name, func(a, b int64) (int64, error) { return f(a, b), nil }).Infallible()
	}
	packkit.Define(x, "The bits that both have.", "bitwise_and(6, 3)", "2",
		logic("bitwise_and", func(a, b int64) int64 { return a & b }))
	packkit.Define(x, "The bits that either has.", "bitwise_or(6, 3)", "7",
		logic("bitwise_or", func(a, b int64) int64 { return a | b }))
	packkit.Define(x, "The bits that only one has.", "bitwise_xor(6, 3)", "5",
		logic("bitwise_xor", func(a, b int64) int64 { return a ^ b }))
	packkit.Define(x, "Inverts each bit.", "bitwise_not(5)", "-6",
		ext.Func1("bitwise_not", func(n int64) (int64, error) { return ^n, nil }).Infallible())
	packkit.Define(x, "Counts the ones of a signed integer of so many bits.", "bit_count(-1, 4)", "4",
		ext.Func2("bit_count", bitCount))
	packkit.Define(x, "Shifts left, within the type's width.", "bitwise_left_shift(5, 2)", "20",
		bitShift("bitwise_left_shift", func(n int64, by, _ uint32) int64 { return n << by })...)
	packkit.Define(x, "Shifts right, filling with zeros.", "bitwise_right_shift(-1, 28)", "15",
		bitShift("bitwise_right_shift", func(n int64, by, spare uint32) int64 {
			return int64(uint64(n) << spare >> spare >> by)
		})...)
	packkit.Define(x, "Shifts right, keeping the sign.", "bitwise_right_shift_arithmetic(-8, 2)", "-2",
		bitShift("bitwise_right_shift_arithmetic", func(n int64, by, _ uint32) int64 { return n >> by })...)
}

// bitShift makes a shift of each integer type. Spare counts the bits of an int64 that the type does not have.
func bitShift(name string, shift func(n int64, by, spare uint32) int64) []*ext.Function {
	return packkit.Over(ext.Func3(name, func(c *ext.Context, n int64, by int32) (int64, error) {
		spare := uint32(64 - 8*c.ResultType().Size)
		if by < 0 {
			by &= 63 // as Java reads it
		}
		return shift(n, uint32(by), spare) << spare >> spare, nil
	}).Infallible().Signature(nil, nil, types.Int4), 0, scalars.Integers...)
}

func bitCount(n, width int64) (int64, error) {
	if width < 2 || width > 64 {
		return 0, packkit.Invalid("bit_count takes from 2 to 64 bits, not %d", width)
	} else if high := n >> (width - 1); high != 0 && high != -1 {
		return 0, packkit.Invalid("%d does not fit in %d bits", n, width)
	}
	return int64(bits.OnesCount64(uint64(n) << (64 - width))), nil
}
