package main

import (
	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// The predicates of VCMPPD. An unordered one holds if either operand is NaN.
const (
	equalOrdered        = 0
	unordered           = 3
	notEqualOrUnordered = 4
	ordered             = 7
	lessOrUnordered     = 9
)

func compare(predicate uint8, a, b vector) vector {
	result := avo.YMM()
	avo.VCMPPD(operand.U8(predicate), b, a, result)
	return result
}

func both(a, b vector) vector { return apply(fixed(avo.VPAND), a, b) }

func floatLoops() {
	comparison("equalFloats", "float64", func(a, b vector) vector {
		return apply(fixed(avo.VPOR), compare(equalOrdered, a, b), both(compare(unordered, a, a), compare(unordered, b, b)))
	})
	comparison("lessFloats", "float64", func(a, b vector) vector {
		return both(compare(lessOrUnordered, a, b), compare(ordered, a, a))
	})
	floatArithmetic("addFloats", avo.VADDPD, false)
	floatArithmetic("subtractFloats", avo.VSUBPD, false)
	floatArithmetic("multiplyFloats", avo.VMULPD, true)
	floatArithmetic("divideFloats", avo.VDIVPD, true)
	floatArithmetic("squareRoots", func(ops ...operand.Op) { avo.VSQRTPD(ops[1], ops[2]) }, false)
}

// floatArithmetic returns some bits if a result is out of range.
func floatArithmetic(name string, op instruction, underflows bool) {
	function(name, "(dst, a, b *float64, n int) uint64")
	zero, faults := zeros(), zeros()
	elementwise(func(a, b vector) vector {
		result := apply(op, a, b)
		avo.VPOR(apply(avo.VSUBPD, result, result), faults, faults) // which is NaN unless it is finite
		if underflows {
			operandsSet := both(compare(notEqualOrUnordered, a, zero), compare(notEqualOrUnordered, b, zero))
			avo.VPOR(both(compare(equalOrdered, result, zero), operandsSet), faults, faults)
		}
		return result
	})
	returnFolded(fixed(avo.VPOR), faults)
}
