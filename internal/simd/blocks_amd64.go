//go:build !noasm

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each function here does the first n elements, and returns n. Its slices are of one length.

// blockSize is the number of elements of which the assembly takes a multiple.
const blockSize = 32

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// inBlocks returns how many of the elements are for the assembly.
func inBlocks[T any](s []T) int {
	if !hasAVX2 {
		return 0
	}
	return len(s) &^ (blockSize - 1)
}

func address[T any](s []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(s))) }

func widenBlocks[T int32 | int64, U Unsigned](dst []T, src []U, base T) int {
	n := inBlocks(dst)
	if n == 0 {
		return 0
	}
	switch from, to := unsafe.Sizeof(src[0]), unsafe.Sizeof(base); {
	case from == 1 && to == 4:
		widen8To32AVX2(address(dst), address(src), n, int64(base))
	case from == 2 && to == 4:
		widen16To32AVX2(address(dst), address(src), n, int64(base))
	case from == 4 && to == 4:
		widen32To32AVX2(address(dst), address(src), n, int64(base))
	case to == 4:
		return 0
	case from == 1:
		widen8To64AVX2(address(dst), address(src), n, int64(base))
	case from == 2:
		widen16To64AVX2(address(dst), address(src), n, int64(base))
	case from == 4:
		widen32To64AVX2(address(dst), address(src), n, int64(base))
	default:
		widen64To64AVX2(address(dst), address(src), n, int64(base))
	}
	return n
}

func keepRangeBlocks[U Unsigned](keep []bool, src []U, from, width U) int {
	n := inBlocks(keep)
	// AVX2 compares only signed integers. With the top bit flipped, they order as unsigned ones do.
	top := ^(^U(0) >> 1)
	offset, limit := uint64(from^top), uint64(width^top)
	switch size := unsafe.Sizeof(from); {
	case n == 0:
	case size == 1:
		keepAtMost8AVX2(address(keep), address(src), n, offset, limit)
	case size == 2:
		keepAtMost16AVX2(address(keep), address(src), n, offset, limit)
	case size == 4:
		keepAtMost32AVX2(address(keep), address(src), n, offset, limit)
	default:
		keepAtMost64AVX2(address(keep), address(src), n, offset, limit)
	}
	return n
}

func andBlocks(dst, src []bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		andAVX2(&dst[0], &src[0], n)
	}
	return n
}

func andNotBlocks(dst, src []bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		andNotAVX2(&dst[0], &src[0], n)
	}
	return n
}

func orBlocks(dst, src []bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		orAVX2(&dst[0], &src[0], n)
	}
	return n
}

func countBlocks(flags []bool) (count, n int) {
	if n = inBlocks(flags); n > 0 {
		count = countAVX2(&flags[0], n)
	}
	return count, n
}

// setBits lists, for each byte, the positions of its set bits.
var setBits = func() (table [256][8]byte) {
	for mask := range table {
		positions := table[mask][:0]
		for bit := range byte(8) {
			if mask>>bit&1 != 0 {
				positions = append(positions, bit)
			}
		}
	}
	return table
}()

func indexesBlocks(dst []int32, flags []bool) (count, n int) {
	if n = inBlocks(flags); n > 0 {
		count = indexesAVX2(&dst[0], &flags[0], n, &setBits)
	}
	return count, n
}

func equalBlocks(dst []bool, a, b []int64, negate bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		equalAVX2(&dst[0], &a[0], &b[0], n, uint64(Bit(negate)))
	}
	return n
}

func lessBlocks(dst []bool, a, b []int64, negate bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		greaterAVX2(&dst[0], &b[0], &a[0], n, uint64(Bit(negate)))
	}
	return n
}

func magnitudeBlocks(values []int64) (bits uint64, n int) {
	if n = inBlocks(values); n > 0 {
		bits = magnitudeAVX2(&values[0], n)
	}
	return bits, n
}

func combineBlocks(dst, a, b []int64, aFactor, bFactor int64) (n int) {
	if bFactor != 1 && bFactor != -1 || aFactor == -1 {
		a, b, aFactor, bFactor = b, a, bFactor, aFactor
	}
	switch n = inBlocks(dst); {
	case n == 0:
	case aFactor == 1 && bFactor == 1:
		addAVX2(&dst[0], &a[0], &b[0], n)
	case aFactor == 1 && bFactor == -1:
		subtractAVX2(&dst[0], &a[0], &b[0], n)
	case bFactor == 1:
		scaleAndAddAVX2(&dst[0], &a[0], &b[0], n, aFactor)
	case bFactor == -1:
		scaleAndSubtractAVX2(&dst[0], &a[0], &b[0], n, aFactor)
	default:
		return 0 // one factor is nearly always 1 or -1, since two scales meet at the greater
	}
	return n
}

func multiplyBlocks(dst, a, b []int64) (n int) {
	if n = inBlocks(dst); n > 0 {
		multiplyAVX2(&dst[0], &a[0], &b[0], n)
	}
	return n
}

func sumBlocks(values []int64) (sum int64, n int) {
	if n = inBlocks(values); n > 0 {
		sum = sumAVX2(&values[0], n)
	}
	return sum, n
}

func floatsBlocks(op FloatOp, dst, a, b []float64) (faults uint64, n int) {
	if n = inBlocks(dst); n > 0 {
		faults = floatLoops[op](&dst[0], &a[0], &b[0], n)
	}
	return faults, n
}

var floatLoops = [...]func(dst, a, b *float64, n int) uint64{
	Add: addFloatsAVX2, Subtract: subtractFloatsAVX2, Times: multiplyFloatsAVX2, Divide: divideFloatsAVX2,
	SquareRoot: squareRootsAVX2,
}

func equalFloatsBlocks(dst []bool, a, b []float64, negate bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		equalFloatsAVX2(&dst[0], &a[0], &b[0], n, uint64(Bit(negate)))
	}
	return n
}

func lessFloatsBlocks(dst []bool, a, b []float64, negate bool) (n int) {
	if n = inBlocks(dst); n > 0 {
		lessFloatsAVX2(&dst[0], &a[0], &b[0], n, uint64(Bit(negate)))
	}
	return n
}

func mayContainBlocks(flags []bool, texts []string, probe *Probe) int {
	if !hasAVX2 || len(flags) == 0 {
		return 0
	}
	mayContainAVX2(&flags[0], &texts[0], len(flags), &probe.Offsets, &probe.Ignored, &probe.Values)
	return len(flags)
}

func charactersBlocks(counts []int64, texts []string) int {
	if !hasAVX2 || len(counts) == 0 {
		return 0
	}
	charactersAVX2(&counts[0], &texts[0], len(counts))
	return len(counts)
}
