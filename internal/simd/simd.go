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
