package main

import (
	"fmt"

	avo "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

func packedLoops() {
	move := func(ops ...operand.Op) { avo.VMOVDQU(ops[0], ops[1]) }
	widen(1, 4, avo.VPMOVZXBD)
	widen(2, 4, avo.VPMOVZXWD)
	widen(4, 4, move)
	widen(1, 8, avo.VPMOVZXBQ)
	widen(2, 8, avo.VPMOVZXWQ)
	widen(4, 8, avo.VPMOVZXDQ)
	widen(8, 8, move)
	for _, size := range []int{1, 2, 4, 8} {
		keepAtMost(size)
	}
}

func widen(from, to int, extend instruction) {
	function(fmt.Sprintf("widen%dTo%d", 8*from, 8*to), "(dst, src *byte, n int, base int64)")
	dst, src, base := slice("dst", to), slice("src", from), broadcast(argument("base"), to)
	forEachBlock(func() {
		for i := 0; i < blockSize; i += vectorBytes / to {
			v := avo.YMM()
			extend(src.at(i), v)
			avo.VMOVDQU(apply(adds[to], v, base), dst.at(i))
		}
	}, dst, src)
	finish()
}

// keepAtMost clears keep[i] where src[i]-offset > limit, as signed integers.
func keepAtMost(size int) {
	function(fmt.Sprintf("keepAtMost%d", 8*size), "(keep, src *byte, n int, offset, limit uint64)")
	keep, src, bytes := slice("keep", 1), slice("src", size), newNarrower(size)
	offset, limit := broadcast(argument("offset"), size), broadcast(argument("limit"), size)
	forEachBlock(func() {
		outside := bytes.narrow(func(i int) vector {
			return apply(greaters[size], apply(subtracts[size], src.load(i), offset), limit)
		})
		avo.VMOVDQU(apply(fixed(avo.VPANDN), outside, keep.at(0)), keep.at(0))
	}, keep, src)
	finish()
}

func flagLoops() {
	logic("and", fixed(avo.VPAND))
	logic("andNot", fixed(avo.VPANDN))
	logic("or", fixed(avo.VPOR))
	count()
	indexes()
}

func logic(name string, op instruction) {
	function(name, "(dst, src *bool, n int)")
	dst, src := slice("dst", 1), slice("src", 1)
	forEachBlock(func() { avo.VMOVDQU(apply(op, src.load(0), dst.at(0)), dst.at(0)) }, dst, src)
	finish()
}

func count() {
	function("count", "(flags *bool, n int) int")
	flags, zero, sums := slice("flags", 1), zeros(), zeros()
	forEachBlock(func() { avo.VPADDQ(apply(fixed(avo.VPSADBW), zero, flags.at(0)), sums, sums) }, flags)
	returnFolded(avo.VPADDQ, sums)
}

// indexes writes eight positions for each eight flags, and keeps as many as are
// set. With no branch on the flags, it takes the same time however dense they are.
func indexes() {
	function("indexes", "(dst *int32, flags *bool, n int, setBits *[256][8]byte) int")
	dst, flags, setBits := argument("dst"), slice("flags", 1), argument("setBits")
	count, first, eight := number(0), zeros(), broadcast(number(8), 4)
	forEachBlock(func() {
		v, mask := flags.load(0), avo.GP64()
		avo.VPSLLW(operand.U8(7), v, v)
		avo.VPMOVMSKB(v, mask.As32())
		for range blockSize / 8 {
			bits, positions := avo.GP64(), avo.YMM()
			avo.MOVBLZX(mask.As8(), bits.As32())
			avo.SHRL(operand.U8(8), mask.As32())
			avo.VPMOVZXBD(operand.Mem{Base: setBits, Index: bits, Scale: 8}, positions)
			avo.VMOVDQU(apply(avo.VPADDD, positions, first), operand.Mem{Base: dst, Index: count, Scale: 4})
			avo.VPADDD(eight, first, first)
			avo.POPCNTL(bits.As32(), bits.As32())
			avo.ADDQ(bits, count)
		}
	}, flags)
	avo.Store(count, avo.ReturnIndex(0))
	finish()
}

func integerLoops() {
	comparison("equal", "int64", func(a, b vector) vector { return apply(avo.VPCMPEQQ, a, b) })
	comparison("greater", "int64", func(a, b vector) vector { return apply(avo.VPCMPGTQ, a, b) })
	arithmetic("add", func(a, b vector) vector { return apply(avo.VPADDQ, a, b) })
	arithmetic("subtract", func(a, b vector) vector { return apply(avo.VPSUBQ, a, b) })
	arithmetic("multiply", func(a, b vector) vector { return product(a, b, highHalves(b)) })
	scaleAnd("Add", avo.VPADDQ)
	scaleAnd("Subtract", avo.VPSUBQ)
	reduction("sum", "int64", avo.VPADDQ, func(v, _ vector) vector { return v })
	reduction("magnitude", "uint64", fixed(avo.VPOR), func(v, zero vector) vector {
		return apply(fixed(avo.VPXOR), v, apply(avo.VPCMPGTQ, zero, v))
	})
}

func comparison(name, element string, compare func(a, b vector) vector) {
	function(name, "(dst *bool, a, b *"+element+", n int, negate uint64)")
	dst, a, b, bytes := slice("dst", 1), slice("a", 8), slice("b", 8), newNarrower(8)
	negate := broadcast(argument("negate"), 1)
	forEachBlock(func() {
		holds := bytes.narrow(func(i int) vector { return compare(a.load(i), b.load(i)) })
		avo.VPABSB(holds, holds)
		avo.VMOVDQU(apply(fixed(avo.VPXOR), holds, negate), dst.at(0))
	}, dst, a, b)
	finish()
}

func arithmetic(name string, compute func(a, b vector) vector) {
	function(name, "(dst, a, b *int64, n int)")
	elementwise(compute)
	finish()
}

func scaleAnd(name string, op instruction) {
	function("scaleAnd"+name, "(dst, a, b *int64, n int, aFactor int64)")
	factor := broadcast(argument("aFactor"), 8)
	high := highHalves(factor)
	elementwise(func(a, b vector) vector { return apply(op, product(a, factor, high), b) })
	finish()
}

func elementwise(compute func(a, b vector) vector) {
	dst, a, b := slice("dst", 8), slice("a", 8), slice("b", 8)
	forEachBlock(func() {
		for i := 0; i < blockSize; i += 4 {
			avo.VMOVDQU(compute(a.load(i), b.load(i)), dst.at(i))
		}
	}, dst, a, b)
}

func highHalves(v vector) vector { return apply(avo.VPSRLQ, v, operand.U8(32)) }

// product multiplies by halves, since AVX2 has no multiplication of 64 bits.
func product(a, b, bHigh vector) vector {
	cross := apply(avo.VPADDQ, apply(avo.VPMULUDQ, a, bHigh), apply(avo.VPMULUDQ, highHalves(a), b))
	return apply(avo.VPADDQ, apply(avo.VPMULUDQ, a, b), apply(avo.VPSLLQ, cross, operand.U8(32)))
}

// reduction combines a term of each value by op, in two totals that do not wait for each other.
func reduction(name, result string, op instruction, term func(v, zero vector) vector) {
	function(name, "(values *int64, n int) "+result)
	values, zero, totals := slice("values", 8), zeros(), []vector{zeros(), zeros()}
	forEachBlock(func() {
		for i := range blockSize / 4 {
			op(term(values.load(4*i), zero), totals[i%2], totals[i%2])
		}
	}, values)
	returnFolded(op, apply(op, totals[0], totals[1]))
}
