package kernel

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Most arrays are short, and their lengths cannot be foreseen.
// These loops handle this many elements at once, whatever the length.
const few = 8

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func anyTrueLoop(args []*vector.Vector, out *vector.Vector) bool {
	elements, found := args[0].Elements(), out.Bools()
	if elements.Nulls() != nil {
		return false
	}
	flags := elements.Bools()
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
	for row := range found {
		if out.IsNull(row) {
			continue
		}
		if a := args[0].At(row).Array(); a.Len() < few && a.Offset()+few <= len(bytes) {
			found[row] = binary.LittleEndian.Uint64(bytes[a.Offset():])&(1<<(8*a.Len())-1) != 0
		} else {
			found[row] = a.Len() > 0 && slices.Contains(flags[a.Offset():][:a.Len()], true)
		}
	}
	return true
}

func subscriptLoop(call *expr.Call) extensions.Loop {
	var rows []int32
	var outside []bool
	return func(args []*vector.Vector, out *vector.Vector) bool {
		arrays, indexes := args[0], args[1]
		if len(args) != 2 || out.Marks() != nil || indexes.Nulls() != nil || arrays.Elements().Len() == 0 ||
			arrays.Elements().Marks() != nil ||
			call.T.Kind >= types.KindArray {
			return false
		}
		rows, outside = resized(rows, out.Len()), resized(outside, out.Len())
		for row, index := range indexes.Ints()[:len(rows)] {
			a := arrays.At(row).Array()
			if !a.IsPlain() {
				return false
			}
			inside := simd.Bit(uint64(index-1) < uint64(a.Len())) &^ simd.Bit(arrays.IsNull(row))
			rows[row], outside[row] = int32((a.Offset()+int(index)-1)&-inside), inside == 0
		}
		out.Gather(arrays.Elements(), rows)
		simd.Or(out.WritableNulls(), outside)
		return true
	}
}

// JoinLoop is the loop of a function that joins its arguments, which are arrays or elements, into one array.
// It takes integers without NULLs.
func JoinLoop(call *expr.Call) extensions.Loop {
	if call.T.Elem.Kind != types.KindInt {
		return nil
	}
	var offsets []int32
	return func(args []*vector.Vector, out *vector.Vector) bool {
		const mostElements = 1 << 18
		offsets = resized(offsets, out.Len()+1)
		clear(offsets)
		for _, arg := range args {
			if arg.Nulls() != nil || !addLengths(offsets[1:], arg) {
				return false
			}
		}
		for row := range out.Len() {
			if offsets[row+1] += offsets[row]; uint32(offsets[row+1]) > mostElements {
				return false
			}
		}
		elements := out.Elements()
		elements.Reset(call.T.Elem, int(offsets[out.Len()])+few)
		joinInts(elements.Ints(), args, out.Len())
		out.SetOffsets(offsets, elements)
		return true
	}
}

func addLengths(lengths []int32, arg *vector.Vector) bool {
	if arg.Type().Kind != types.KindArray {
		for row := range lengths {
			lengths[row]++
		}
		return true
	}
	for row := range lengths {
		a := arg.At(row).Array()
		if lengths[row] += int32(a.Len()); !a.IsPlain() {
			return false
		}
	}
	return arg.Elements().Nulls() == nil
}

func joinInts(into []int64, args []*vector.Vector, n int) {
	var from [2][]int64
	var isArray [2]bool
	for i, arg := range args {
		if from[i], isArray[i] = arg.Ints(), arg.Type().Kind == types.KindArray; isArray[i] {
			from[i] = arg.Elements().Ints()
		}
	}
	for row := range n {
		for i, values := range from {
			if !isArray[i] {
				into[0], into = values[row], into[1:]
				continue
			}
			a := args[i].At(row).Array()
			if start := a.Offset(); a.Len() <= few && start+few <= len(values) {
				to, of := into[:few], values[start:][:few]
				to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = of[0], of[1], of[2], of[3], of[4], of[5], of[6], of[7]
			} else if a.Len() > 0 {
				copy(into, values[start:][:a.Len()])
			}
			into = into[a.Len():]
		}
	}
}

// KeepLoop is the loop of a function that keeps the elements of an array whose flags, in another of its shape, are true.
func KeepLoop(*expr.Call) extensions.Loop {
	var elements, flags vector.Flattened
	var kept, offsets []int32
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if out.Marks() != nil || !elements.Of(args[0]) || !flags.Of(args[1]) || flags.Values.Nulls() != nil ||
			len(elements.Owners) != len(flags.Owners) ||
			elements.Values.Type().Kind >= types.KindBytes {
			return false
		}
		kept, offsets = simd.Indexes(resized(kept, len(flags.Owners))[:0], flags.Values.Bools()), resized(offsets, out.Len()+1)
		clear(offsets)
		for _, i := range kept {
			offsets[flags.Owners[i]+1]++
		}
		for row := range out.Len() {
			offsets[row+1] += offsets[row]
		}
		out.Elements().Gather(elements.Values, kept)
		out.SetOffsets(offsets, out.Elements())
		return true
	}
}
