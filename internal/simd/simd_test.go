package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// operands has an input and an output of each type. The loops use its first n
// elements, so a write past the end shows as a difference in the rest.
type operands struct {
	n           int
	flags, keep []bool
	a, b, out   []int64
	codes       []int32
	u8          []uint8
	u16         []uint16
	u32         []uint32
	u64         []uint64
	x, y        int64
	negate      bool
	result      int64
}

var edges = []int64{
	0, 1, -1, 2, 100, 127, 128, 255, 256, math.MaxInt16, 1 << 15, math.MaxUint16, math.MaxInt32, math.MinInt32,
	1 << 31, math.MaxUint32, 1 << 32, 1e18, -1e18, math.MaxInt64, math.MinInt64, math.MinInt64 + 1,
}

func newOperands(seed uint64, n int, density float64) *operands {
	r := rand.New(rand.NewPCG(seed, uint64(n)))
	// Few bits in use, so that one stray value shows in Magnitude.
	shift := r.UintN(4) * r.UintN(21)
	value := func() int64 {
		if r.IntN(2) == 0 {
			return edges[r.IntN(len(edges))] >> shift
		}
		return int64(r.Uint64()) >> shift
	}
	o := &operands{n: n, x: value(), y: value(), negate: r.IntN(2) == 0}
	for range n + 40 {
		o.flags, o.keep = append(o.flags, r.Float64() < density), append(o.keep, r.IntN(4) > 0)
		a := value()
		o.a, o.b = append(o.a, a), append(o.b, []int64{a, a + 1, a ^ 1<<32, value()}[r.IntN(4)])
		o.out, o.codes = append(o.out, value()), append(o.codes, int32(value()))
		u := []int64{o.x - 1, o.x, o.x + o.y, o.x + o.y + 1, value(), value()}[r.IntN(6)]
		o.u8, o.u16, o.u32, o.u64 = append(o.u8, uint8(u)), append(o.u16, uint16(u)), append(o.u32,
			uint32(u)), append(o.u64, uint64(u))
	}
	return o
}

type twins struct {
	name           string
	fast, portable func(*operands)
}

func pair[F any](name string, fast, portable F, call func(F, *operands)) twins {
	return twins{name, func(o *operands) { call(fast, o) }, func(o *operands) { call(portable, o) }}
}

// floats makes doubles of integers. With negate they are ordinary but for one, so that a single result out of range shows.
func (o *operands) floats(from []int64) (values []float64) {
	special := []float64{
		0, math.Copysign(0, -1), 1e-300, -1e-300, 1e300, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(), 1.5, -2,
	}
	for i, n := range from[:o.n] {
		if o.negate && i != int(uint64(o.x)%uint64(o.n)) {
			values = append(values, float64(uint16(n))+1)
		} else {
			values = append(values, special[uint64(n)%uint64(len(special))])
		}
	}
	return values
}

func floatTwins() []twins {
	compare := func(f func([]bool, []float64, []float64, bool), o *operands) {
		f(o.keep[:o.n], o.floats(o.a), o.floats(o.b), o.y%2 == 0)
	}
	list := []twins{
		pair("EqualFloats", EqualFloats, equalFloatsPortable, compare),
		pair("LessFloats", LessFloats, lessFloatsPortable, compare),
	}
	for op := range SquareRoot + 1 {
		list = append(list, pair(fmt.Sprint("Floats_", op), Floats, floatsPortable,
			func(f func(FloatOp, []float64, []float64, []float64) bool, o *operands) {
				results := make([]float64, o.n)
				o.result = int64(Bit(f(op, results, o.floats(o.a), o.floats(o.b))))
				for i, result := range results {
					if o.out[i] = int64(math.Float64bits(result)); math.IsNaN(result) {
						o.out[i] = -1
					}
				}
			}))
	}
	return list
}

func packedTwins[U Unsigned](source func(*operands) []U) []twins {
	name := fmt.Sprintf("%T", U(0))
	return []twins{
		pair("Widen32_"+name, Widen[int32, U], widenPortable[int32, U], func(f func([]int32, []U, int32), o *operands) {
			f(o.codes[:o.n], source(o), int32(o.x))
		}),
		pair("Widen64_"+name, Widen[int64, U], widenPortable[int64, U], func(f func([]int64, []U, int64), o *operands) {
			f(o.out[:o.n], source(o), o.x)
		}),
		pair("KeepRange_"+name, KeepRange[U], keepRangePortable[U], func(f func([]bool, []U, U, U), o *operands) {
			f(o.keep[:o.n], source(o), U(o.x), U(o.y))
		}),
	}
}

func allTwins() []twins {
	logic := func(f func(dst, src []bool), o *operands) { f(o.keep[:o.n], o.flags) }
	compare := func(f func([]bool, []int64, []int64, bool), o *operands) { f(o.keep[:o.n], o.a, o.b, o.negate) }
	list := []twins{
		pair("And", And, andPortable, logic),
		pair("AndNot", AndNot, andNotPortable, logic),
		pair("Or", Or, orPortable, logic),
		pair("Equal", Equal, equalPortable, compare),
		pair("Less", Less, lessPortable, compare),
		pair("Count", Count, countPortable, func(f func([]bool) int, o *operands) { o.result = int64(f(o.flags[:o.n])) }),
		pair("Sum", Sum, sumPortable, func(f func([]int64) int64, o *operands) { o.result = f(o.a[:o.n]) }),
		pair("Magnitude", Magnitude, magnitudePortable, func(f func([]int64) uint64, o *operands) {
			o.result = int64(f(o.a[:o.n]))
		}),
		pair("Multiply", Multiply, multiplyPortable, func(f func(dst, a, b []int64), o *operands) { f(o.out[:o.n], o.a, o.b) }),
		pair("MultiplyInPlace", Multiply, multiplyPortable, func(f func(dst, a, b []int64), o *operands) {
			f(o.a[:o.n], o.a, o.b)
		}),
	}
	list = append(list, floatTwins()...)
	factors := []int64{1, -1, 100, -1e18}
	for _, x := range factors {
		for _, y := range factors {
			list = append(list, pair(fmt.Sprintf("Combine_%d_%d", x, y), Combine, combinePortable,
				func(f func(dst, a, b []int64, x, y int64), o *operands) { f(o.out[:o.n], o.a, o.b, x, y) }))
		}
	}
	return slices.Concat(list,
		packedTwins(func(o *operands) []uint8 { return o.u8 }), packedTwins(func(o *operands) []uint16 { return o.u16 }),
		packedTwins(func(o *operands) []uint32 { return o.u32 }), packedTwins(func(o *operands) []uint64 { return o.u64 }))
}

// forEachInput covers every length up to several blocks, whole batches, and flags from none to all.
func forEachInput(check func(seed uint64, n int, density float64)) {
	lengths := []int{2047, 2048, 2049, 10000}
	for n := range 140 {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		for seed, density := range []float64{0, 0.02, 0.5, 0.98, 1} {
			check(uint64(seed), n, density)
		}
	}
}

func TestEachLoopAgreesWithItsTwin(t *testing.T) {
	for _, loop := range allTwins() {
		t.Run(loop.name, func(t *testing.T) {
			forEachInput(func(seed uint64, n int, density float64) {
				got, want := newOperands(seed, n, density), newOperands(seed, n, density)
				loop.fast(got)
				loop.portable(want)
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("they differ on %d elements of seed %d", n, seed)
				}
			})
		})
	}
}

// Indexes is apart since it leaves anything between its result and the length of the flags.
func TestIndexes(t *testing.T) {
	forEachInput(func(seed uint64, n int, density float64) {
		o := newOperands(seed, n, density)
		var want []int32
		for i, flag := range o.flags[:n] {
			if flag {
				want = append(want, int32(i))
			}
		}
		beyond := slices.Clone(o.codes[n:])
		if got := Indexes(o.codes[:0], o.flags[:n]); !slices.Equal(got, want) || !slices.Equal(o.codes[n:], beyond) {
			t.Fatalf("on %d flags of seed %d: got %v, want %v and no write beyond", n, seed, got, want)
		}
	})
}

func benchmark(b *testing.B, loop twins, density float64) {
	o := newOperands(1, 2048, density)
	for _, version := range []twins{{name: "fast", fast: loop.fast}, {name: "portable", fast: loop.portable}} {
		b.Run(loop.name+"/"+version.name, func(b *testing.B) {
			for b.Loop() {
				version.fast(o)
			}
		})
	}
}

func BenchmarkBatch(b *testing.B) {
	for _, loop := range allTwins() {
		benchmark(b, loop, 0.5)
	}
	for _, density := range []float64{0.001, 0.02, 0.5, 0.98} {
		benchmark(b, twins{
			fmt.Sprint("Indexes_", density),
			func(o *operands) { Indexes(o.codes, o.flags[:o.n]) },
			func(o *operands) { indexesPortable(o.codes, o.flags[:o.n], 0) },
		}, density)
	}
}
