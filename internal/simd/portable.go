package simd

func widenPortable[T int32 | int64, U Unsigned](dst []T, src []U, base T) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = base + T(src[i])
	}
}

func keepRangePortable[U Unsigned](keep []bool, src []U, from, width U) {
	src = src[:len(keep)]
	for i := range keep {
		keep[i] = Bit(keep[i])&Bit(src[i]-from <= width) != 0
	}
}

func andPortable(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = Bit(dst[i])&Bit(src[i]) != 0
	}
}

func andNotPortable(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = Bit(dst[i])&^Bit(src[i]) != 0
	}
}

func orPortable(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = Bit(dst[i])|Bit(src[i]) != 0
	}
}

func countPortable(flags []bool) (count int) {
	for _, flag := range flags {
		count += Bit(flag)
	}
	return count
}

// indexesPortable numbers the flags from first.
func indexesPortable(dst []int32, flags []bool, first int32) (count int) {
	for i, flag := range flags {
		dst[count] = first + int32(i)
		count += Bit(flag)
	}
	return count
}

func equalPortable(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = (a[i] == b[i]) != negate
	}
}

func lessPortable(dst []bool, a, b []int64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = (a[i] < b[i]) != negate
	}
}

func magnitudePortable(values []int64) (bits uint64) {
	for _, value := range values {
		bits |= uint64(value ^ value>>63)
	}
	return bits
}

func combinePortable(dst, a, b []int64, aFactor, bFactor int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	switch {
	case aFactor == 1 && bFactor == 1:
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	case aFactor == 1 && bFactor == -1:
		for i := range dst {
			dst[i] = a[i] - b[i]
		}
	default:
		for i := range dst {
			dst[i] = a[i]*aFactor + b[i]*bFactor
		}
	}
}

func multiplyPortable(dst, a, b []int64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func sumPortable(values []int64) (sum int64) {
	for _, value := range values {
		sum += value
	}
	return sum
}
