// Package simd holds the loops that profiles show to be worth vector
// instructions. Each function hands as many whole blocks as it can to generated
// assembly, if the processor has it, and the rest to its portable twin.
package simd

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
	for i := range dst {
		dst[i] = base + T(src[i])
	}
}

// WidenRows sets each dst[i] to base + src[rows[i]].
func WidenRows[T int32 | int64, U Unsigned](dst []T, src []U, rows []int32, base T) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = base + T(src[row])
	}
}

// KeepRange clears keep[i] unless from <= src[i] <= from+width.
func KeepRange[U Unsigned](keep []bool, src []U, from, width U) {
	src = src[:len(keep)]
	for i := range keep {
		keep[i] = Bit(keep[i])&Bit(src[i]-from <= width) != 0
	}
}

// AndNot clears dst[i] where src[i] is set.
func AndNot(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = Bit(dst[i])&^Bit(src[i]) != 0
	}
}

// Or sets dst[i] where src[i] is set.
func Or(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = Bit(dst[i])|Bit(src[i]) != 0
	}
}

// Equal sets each dst[i] to a[i] == b[i], or to the opposite.
func Equal(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = (a[i] == b[i]) != negate
	}
}

// Less sets each dst[i] to a[i] < b[i], or to the opposite.
func Less(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = (a[i] < b[i]) != negate
	}
}

// Magnitude returns the OR of the values, with negative ones complemented.
func Magnitude(values []int64) (bits uint64) {
	for _, value := range values {
		bits |= uint64(value ^ value>>63)
	}
	return bits
}

// Combine sets each dst[i] to a[i]*aFactor + b[i]*bFactor.
func Combine(dst, a, b []int64, aFactor, bFactor int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i]*aFactor + b[i]*bFactor
	}
}

// Multiply sets each dst[i] to a[i] * b[i].
func Multiply(dst, a, b []int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Sum adds the values, and wraps on overflow.
func Sum(values []int64) (sum int64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// Indexes returns the positions of the set flags. It writes them over dst,
// whose capacity must be at least that of flags.
func Indexes(dst []int32, flags []bool) []int32 {
	dst = dst[:len(flags)]
	n := 0
	for i, flag := range flags {
		dst[n] = int32(i)
		n += Bit(flag)
	}
	return dst[:n]
}
