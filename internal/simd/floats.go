package simd

import "math"

// FloatOp is an operation on doubles.
type FloatOp uint8

// The operations. SquareRoot is that of the first operand.
const (
	Add FloatOp = iota
	Subtract
	Times
	Divide
	SquareRoot
)

// OutOfRange reports whether a result is not finite, or is a product or a quotient that is too small to be held.
func (op FloatOp) OutOfRange(result, a, b float64) bool {
	return !(math.Abs(result) <= math.MaxFloat64) || result == 0 && (op == Times || op == Divide) && a != 0 && b != 0
}

// Floats sets each dst[i] to a[i] op b[i], and reports whether none is [FloatOp.OutOfRange].
func Floats(op FloatOp, dst, a, b []float64) (inRange bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	faults, n := floatsBlocks(op, dst, a, b)
	return floatsPortable(op, dst[n:], a[n:], b[n:]) && faults == 0
}

func floatsPortable(op FloatOp, dst, a, b []float64) (inRange bool) {
	a, b, inRange = a[:len(dst)], b[:len(dst)], true
	for i := range dst {
		x, y := a[i], b[i]
		switch op {
		case Add:
			dst[i] = x + y
		case Subtract:
			dst[i] = x - y
		case Times:
			dst[i] = x * y
		case Divide:
			dst[i] = x / y
		case SquareRoot:
			dst[i] = math.Sqrt(x)
		}
		inRange = inRange && !op.OutOfRange(dst[i], x, y)
	}
	return inRange
}

// EqualFloats is [Equal] for doubles, among which NaN equals itself.
func EqualFloats(dst []bool, a, b []float64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := equalFloatsBlocks(dst, a, b, negate)
	equalFloatsPortable(dst[n:], a[n:], b[n:], negate)
}

func equalFloatsPortable(dst []bool, a, b []float64, negate bool) {
	for i := range dst {
		dst[i] = (a[i] == b[i] || math.IsNaN(a[i]) && math.IsNaN(b[i])) != negate
	}
}

// LessFloats is [Less] for doubles, of which NaN is the greatest.
func LessFloats(dst []bool, a, b []float64, negate bool) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := lessFloatsBlocks(dst, a, b, negate)
	lessFloatsPortable(dst[n:], a[n:], b[n:], negate)
}

func lessFloatsPortable(dst []bool, a, b []float64, negate bool) {
	for i := range dst {
		dst[i] = (!(a[i] >= b[i]) && !math.IsNaN(a[i])) != negate
	}
}
