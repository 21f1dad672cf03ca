// Package simd holds the loops that profiles show to be worth vector
// instructions. Each function hands as many whole blocks as it can to generated
// assembly, if the processor has it, and the rest to its portable twin.
// The build tag noasm leaves only the twins.
//
// A result may be written over an argument, but must not overlap one otherwise.
package simd

//go:generate go run -C gen . -pkg simd -out ../avx2_amd64.s -stubs ../avx2_amd64.go

// Unsigned is the types in which packed columns hold integers.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// Bit is 1 for true, without a branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Widen sets each dst[i] to base + src[i].
func Widen[T int32 | int64, U Unsigned](dst []T, src []U, base T) {
	src = src[:len(dst)]
	n := widenBlocks(dst, src, base)
	widenPortable(dst[n:], src[n:], base)
}

// WidenRows sets each dst[i] to base + src[rows[i]]. It has no assembly: a
// gather checks no bounds, and reads past the end of a narrow src.
func WidenRows[T int32 | int64, U Unsigned](dst []T, src []U, rows []int32, base T) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = base + T(src[row])
	}
}

// KeepRange clears keep[i] unless from <= src[i] <= from+width.
func KeepRange[U Unsigned](keep []bool, src []U, from, width U) {
	src = src[:len(keep)]
	n := keepRangeBlocks(keep, src, from, width)
	keepRangePortable(keep[n:], src[n:], from, width)
}

// And clears dst[i] unless src[i] is set.
func And(dst, src []bool) {
	src = src[:len(dst)]
	n := andBlocks(dst, src)
	andPortable(dst[n:], src[n:])
}

// AndNot clears dst[i] where src[i] is set.
func AndNot(dst, src []bool) {
	src = src[:len(dst)]
	n := andNotBlocks(dst, src)
	andNotPortable(dst[n:], src[n:])
}

// Or sets dst[i] where src[i] is set.
func Or(dst, src []bool) {
	src = src[:len(dst)]
	n := orBlocks(dst, src)
	orPortable(dst[n:], src[n:])
}

// Count returns how many flags are set.
func Count(flags []bool) int {
	count, n := countBlocks(flags)
	return count + countPortable(flags[n:])
}

// Indexes returns the positions of the set flags. It writes them over dst,
// whose capacity must be at least that of flags.
func Indexes(dst []int32, flags []bool) []int32 {
	dst = dst[:len(flags)]
	count, n := indexesBlocks(dst, flags)
	return dst[:count+indexesPortable(dst[count:], flags[n:], int32(n))]
}

// Equal sets each dst[i] to a[i] == b[i], or to the opposite.
func Equal(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := equalBlocks(dst, a, b, negate)
	equalPortable(dst[n:], a[n:], b[n:], negate)
}

// Less sets each dst[i] to a[i] < b[i], or to the opposite.
func Less(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := lessBlocks(dst, a, b, negate)
	lessPortable(dst[n:], a[n:], b[n:], negate)
}

// Magnitude returns the OR of the values, with negative ones complemented.
func Magnitude(values []int64) uint64 {
	bits, n := magnitudeBlocks(values)
	return bits | magnitudePortable(values[n:])
}

// Combine sets each dst[i] to a[i]*aFactor + b[i]*bFactor.
func Combine(dst, a, b []int64, aFactor, bFactor int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := combineBlocks(dst, a, b, aFactor, bFactor)
	combinePortable(dst[n:], a[n:], b[n:], aFactor, bFactor)
}

// Multiply sets each dst[i] to a[i] * b[i].
func Multiply(dst, a, b []int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := multiplyBlocks(dst, a, b)
	multiplyPortable(dst[n:], a[n:], b[n:])
}

// Sum adds the values, and wraps on overflow.
func Sum(values []int64) int64 {
	sum, n := sumBlocks(values)
	return sum + sumPortable(values[n:])
}

// Fill sets every flag.
func Fill(flags []bool) {
	for filled := copy(flags, []bool{true}); filled < len(flags); filled *= 2 {
		copy(flags[filled:], flags[:filled])
	}
}
