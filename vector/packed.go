package vector

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Packed is a column at rest: immutable, safe to share, and for the common types
// free of pointers. Integers, fixed-point numerics and dictionary codes are
// narrowed to their range, and can be filtered without being widened.
type Packed struct {
	typ   *types.Type
	n     int
	nulls []bool

	narrow     *narrowInts
	sorted     bool // its integers never fall, and none is NULL
	scale      int
	dictionary *Vector

	text    string   // other strings, end to end
	offsets []uint32 // into text

	plain *Vector // anything else
}

// narrowInts holds each value's distance from the least, in one of the slices.
type narrowInts struct {
	least, greatest int64
	u8              []uint8
	u16             []uint16
	u32             []uint32
	u64             []uint64
}

// Pack copies v, which may be of any length. A dictionary is copied too.
func Pack(v *Vector) *Packed {
	p := &Packed{typ: v.typ, n: v.n}
	if slices.Contains(v.nulls, true) {
		p.nulls = slices.Clone(v.nulls)
	}
	switch kind := v.typ.Kind; {
	case kind == types.KindInt || kind == types.KindNumeric && v.hasFixed:
		p.narrow, p.scale = narrow(v.ints, p.nulls), max(v.scale, 0)
	case kind == types.KindBytes:
		p.packStrings(v)
	default:
		p.plain = v.Clone()
	}
	p.noteOrder()
	return p
}

func (p *Packed) noteOrder() {
	n := p.narrow
	p.sorted = n != nil && p.nulls == nil && slices.IsSorted(n.u8) && slices.IsSorted(n.u16) && slices.IsSorted(n.u32) && slices.IsSorted(n.u64)
}

func narrow[T int32 | int64](values []T, nulls []bool) *narrowInts {
	least, greatest, rest := int64(math.MaxInt64), int64(math.MinInt64), values
	for ; nulls == nil && len(rest) >= 4; rest = rest[4:] { // only one step in four waits for the one before
		least, greatest = min(least, int64(min(rest[0], rest[1], rest[2], rest[3]))), max(greatest, int64(max(rest[0], rest[1], rest[2], rest[3])))
	}
	for row, value := range rest {
		if nulls == nil || !nulls[row] {
			least, greatest = min(least, int64(value)), max(greatest, int64(value))
		}
	}
	if least > greatest {
		least, greatest = 0, 0
	}
	n := &narrowInts{least: least, greatest: greatest}
	switch spread := uint64(greatest - least); {
	case spread <= math.MaxUint8:
		n.u8 = distances[uint8](values, nulls, least)
	case spread <= math.MaxUint16:
		n.u16 = distances[uint16](values, nulls, least)
	case spread <= math.MaxUint32:
		n.u32 = distances[uint32](values, nulls, least)
	default:
		n.u64 = distances[uint64](values, nulls, least)
	}
	return n
}

func distances[U simd.Unsigned, T int32 | int64](values []T, nulls []bool, least int64) []U {
	out := make([]U, len(values))
	for row, value := range values {
		out[row] = U(int64(value) - least)
	}
	for row, null := range nulls {
		if null {
			out[row] = 0
		}
	}
	return out
}

// A dictionary pays when each entry serves at least this many rows.
const rowsPerEntry = 4

func (p *Packed) packStrings(v *Vector) {
	codes, dictionary := v.Dictionary()
	if dictionary == nil {
		codes, dictionary = findDictionary(v)
	}
	if dictionary != nil && dictionary.n > 0 && dictionary.n*rowsPerEntry <= v.n {
		p.narrow, p.dictionary = narrow(codes, p.nulls), New(v.typ, dictionary.n)
		for code, s := range dictionary.strings {
			p.dictionary.strings[code] = p.dictionary.keep(s)
		}
		p.dictionary.stable = true
		return
	}
	strings, total := v.Strings(), 0
	for row, s := range strings {
		if !v.IsNull(row) {
			total += len(s)
		}
	}
	if total > math.MaxUint32 {
		p.plain = v.Clone()
		return
	}
	text := make([]byte, 0, total)
	p.offsets = make([]uint32, v.n+1)
	for row, s := range strings {
		if !v.IsNull(row) {
			text = append(text, s...)
		}
		p.offsets[row+1] = uint32(len(text))
	}
	p.text = unsafe.String(unsafe.SliceData(text), len(text))
}

// findDictionary codes v's strings, and gives up early if they are mostly distinct.
func findDictionary(v *Vector) ([]int32, *Vector) {
	const trial = 512
	codes, seen, dictionary := make([]int32, v.n), map[string]int32{}, New(v.typ, 0)
	var lately [256]int32 // a guess by a string's length and ends, which for a few short ones saves hashing
	for row, s := range v.strings {
		if v.IsNull(row) {
			continue
		}
		guess := &lately[0]
		if s != "" {
			guess = &lately[byte(len(s))*17+s[0]*3+s[len(s)-1]]
		}
		if int(*guess) < dictionary.n && dictionary.strings[*guess] == s {
			codes[row] = *guess
			continue
		}
		code, ok := seen[s]
		if !ok {
			if dictionary.n > trial+row/rowsPerEntry {
				return nil, nil
			}
			code = int32(dictionary.Grow(1))
			seen[s], dictionary.strings[code] = code, s
		}
		codes[row], *guess = code, code
	}
	return codes, dictionary
}

// Len returns the number of rows.
func (p *Packed) Len() int { return p.n }

// HasNulls reports whether any row is NULL.
func (p *Packed) HasNulls() bool { return p.nulls != nil }

// Size returns the bytes that p holds.
func (p *Packed) Size() int64 {
	size := int64(len(p.nulls) + len(p.text) + 4*len(p.offsets))
	if n := p.narrow; n != nil {
		size += int64(len(n.u8) + 2*len(n.u16) + 4*len(n.u32) + 8*len(n.u64))
	}
	for _, v := range []*Vector{p.dictionary, p.plain} {
		if v != nil {
			size += v.Size()
		}
	}
	return size
}

// Bounds returns the least and greatest value if p knows them, or nils.
func (p *Packed) Bounds() (least, greatest types.Value) {
	switch {
	case p.narrow == nil || p.dictionary != nil:
		return nil, nil
	case p.typ.Kind == types.KindNumeric:
		return numeric.New(p.narrow.least, p.scale), numeric.New(p.narrow.greatest, p.scale)
	}
	return p.narrow.least, p.narrow.greatest
}

// Dictionary returns the entries of a dictionary-coded column, or nil.
func (p *Packed) Dictionary() *Vector { return p.dictionary }

// Scale returns the scale of the integers that MaskRange compares, if p holds integers.
func (p *Packed) Scale() (scale int, ok bool) { return p.scale, p.narrow != nil }

// Read makes out the rows from start up to end. Whoever keeps its strings copies them, so that they do not pin all of p.
func (p *Packed) Read(out *Vector, start, end int) {
	if p.plain != nil {
		out.Slice(p.plain, start, end)
		return
	}
	out.Reset(p.typ, end-start)
	if p.nulls != nil {
		copy(out.WritableNulls(), p.nulls[start:end])
	}
	switch n := p.narrow; {
	case n == nil:
		offsets := p.offsets[start : end+1]
		for i := range out.strings {
			out.strings[i] = p.text[offsets[i]:offsets[i+1]]
		}
	case p.dictionary != nil:
		widen(out.SetDictionary(p.dictionary), n, start)
	default:
		widen(out.SetFixed(p.scale), n, start)
	}
}

func widen[T int32 | int64](dst []T, n *narrowInts, start int) {
	switch {
	case n.u8 != nil:
		simd.Widen(dst, n.u8[start:], T(n.least))
	case n.u16 != nil:
		simd.Widen(dst, n.u16[start:], T(n.least))
	case n.u32 != nil:
		simd.Widen(dst, n.u32[start:], T(n.least))
	default:
		simd.Widen(dst, n.u64[start:], T(n.least))
	}
}

// ReadRows makes out the given rows, which are counted from start.
func (p *Packed) ReadRows(out *Vector, start int, rows []int32) {
	if p.plain != nil {
		var rest Vector
		rest.Slice(p.plain, start, p.n)
		out.Gather(&rest, rows)
		return
	}
	out.Reset(p.typ, len(rows))
	if p.nulls != nil {
		out.nullBuffer = gather(out.nullBuffer, p.nulls[start:], rows)
		out.nulls = out.nullBuffer
	}
	switch n := p.narrow; {
	case n == nil:
		offsets := p.offsets[start:]
		for i, row := range rows {
			out.strings[i] = p.text[offsets[row]:offsets[row+1]]
		}
	case p.dictionary != nil:
		widenRows(out.SetDictionary(p.dictionary), n, start, rows)
	default:
		widenRows(out.SetFixed(p.scale), n, start, rows)
	}
}

func widenRows[T int32 | int64](dst []T, n *narrowInts, start int, rows []int32) {
	switch {
	case n.u8 != nil:
		simd.WidenRows(dst, n.u8[start:], rows, T(n.least))
	case n.u16 != nil:
		simd.WidenRows(dst, n.u16[start:], rows, T(n.least))
	case n.u32 != nil:
		simd.WidenRows(dst, n.u32[start:], rows, T(n.least))
	default:
		simd.WidenRows(dst, n.u64[start:], rows, T(n.least))
	}
}

// Within returns rows outside which MaskRange would clear every flag. They are few if the column is sorted.
func (p *Packed) Within(low, high int64) (start, end int) {
	if !p.sorted {
		return 0, p.n
	}
	start = sort.Search(p.n, func(row int) bool { return p.narrow.at(row) >= low })
	return start, max(start, sort.Search(p.n, func(row int) bool { return p.narrow.at(row) > high }))
}

func (n *narrowInts) at(row int) int64 {
	switch {
	case n.u8 != nil:
		return n.least + int64(n.u8[row])
	case n.u16 != nil:
		return n.least + int64(n.u16[row])
	case n.u32 != nil:
		return n.least + int64(n.u32[row])
	}
	return n.least + int64(n.u64[row])
}

// MaskRange clears the flag of each row from start on that is NULL or outside
// the closed range. It compares integers, coefficients or dictionary codes.
func (p *Packed) MaskRange(keep []bool, start int, low, high int64) {
	n := p.narrow
	low, high = max(low, n.least), min(high, n.greatest)
	from, width := uint64(low-n.least), uint64(high-low)
	switch {
	case low > high:
		clear(keep)
	case low == n.least && high == n.greatest:
	case n.u8 != nil:
		simd.KeepRange(keep, n.u8[start:], uint8(from), uint8(width))
	case n.u16 != nil:
		simd.KeepRange(keep, n.u16[start:], uint16(from), uint16(width))
	case n.u32 != nil:
		simd.KeepRange(keep, n.u32[start:], uint32(from), uint32(width))
	default:
		simd.KeepRange(keep, n.u64[start:], from, width)
	}
	if p.nulls != nil {
		simd.AndNot(keep, p.nulls[start:])
	}
}
