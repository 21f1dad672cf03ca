package parquet

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v17/parquet"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// values are physical values without NULLs. Booleans, integers and the bits of
// floats are in ints. The rest are in strings, which point into their pages.
type values struct {
	ints    []int64
	strings []string
	// checked is how many of the first strings are known to be valid text.
	checked int
	ends    []uint32 // for appendPlain
}

func (c *leaf) holdsStrings() bool {
	return c.physical == parquet.Types.ByteArray || c.physical == parquet.Types.FixedLenByteArray ||
		c.physical == parquet.Types.Int96
}

func (v *values) len() int { return len(v.ints) + len(v.strings) }

func (v *values) reset() { v.ints, v.strings, v.checked = v.ints[:0], v.strings[:0], 0 }

// slice returns a view of the values from one up to another.
func (v *values) slice(from, to int) values {
	if len(v.strings) == 0 {
		return values{ints: v.ints[from:to]}
	}
	return values{strings: v.strings[from:to], checked: max(min(v.checked, to)-from, 0)}
}

func (v *values) append(more values) {
	if v.checked == len(v.strings) {
		v.checked += more.checked
	}
	v.ints, v.strings = append(v.ints, more.ints...), append(v.strings, more.strings...)
}

// extend lengthens a slice by n items, and returns them to be filled in.
func extend[T any](s *[]T, n int) []T {
	*s = memory.Extend(*s, len(*s)+n)
	return (*s)[len(*s)-n:]
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// appendPlain may write to data. It relies on all the processors that the server runs on being little-endian.
func (v *values) appendPlain(c *leaf, data []byte, n int) {
	switch text := asString(data); {
	case c.physical == parquet.Types.Boolean:
		unpack(extend(&v.ints, n), data, 1)
	case c.physical == parquet.Types.ByteArray:
		v.ends = v.ends[:0]
		size := blankLengths(slices.Clip(data), 0, extend(&v.ends, n))
		if c.typ == types.Text && v.checked == len(v.strings) && simd.IsText(text[:size]) {
			v.checked += n
		}
		out, start := extend(&v.strings, n), uint32(0)
		for i, end := range v.ends {
			out[i] = text[start+lengthBytes : end]
			start = end
		}
	case c.holdsStrings():
		out := extend(&v.strings, n)
		for i := range out {
			out[i] = text[i*c.width : (i+1)*c.width]
		}
	case c.width == 4:
		out := extend(&v.ints, n)
		for i, value := range unsafe.Slice((*int32)(unsafe.Pointer(unsafe.StringData(text[:4*n]))), len(out)) {
			out[i] = int64(value)
		}
	default:
		copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(extend(&v.ints, n)))), 8*n), text[:8*n])
	}
}

// appendEntries looks codes up in a dictionary.
func (v *values) appendEntries(dictionary *values, codes []int32) {
	if len(dictionary.strings) > 0 {
		lookUp(extend(&v.strings, len(codes)), dictionary.strings, codes)
	} else {
		lookUp(extend(&v.ints, len(codes)), dictionary.ints, codes)
	}
}

func lookUp[T any](out, entries []T, codes []int32) {
	for i, code := range codes {
		out[i] = entries[code]
	}
}

type integer interface{ uint8 | int32 | int64 }

// unpack fills out with numbers of width bits, the lowest bit first.
func unpack[T integer](out []T, data []byte, width int) {
	_ = data[:(len(out)*width+7)/8]
	if codes, ok := any(out).([]int32); ok {
		n := simd.UnpackSome(codes, data, width)
		out, data = out[n:], data[n/8*width:]
	}
	mask, i, bit := uint64(1)<<width-1, 0, 0
	// Eight numbers take whole bytes, and if they are narrow two loads hold them.
	for at, w := 0, uint(width)&15; width <= 14 && i+8 <= len(out) &&
		at+16 <= len(data); i, at, bit = i+8, at+width, bit+8*width {
		eight := out[i : i+8 : i+8]
		low, high := binary.LittleEndian.Uint64(data[at:at+8]), binary.LittleEndian.Uint64(data[at+width/2:at+width/2+
			8])>>(4*w&4)
		eight[0], eight[1], eight[2], eight[3] = T(low&mask), T(low>>w&mask), T(low>>(2*w)&mask), T(low>>(3*w&63)&mask)
		eight[4], eight[5], eight[6], eight[7] = T(high&mask), T(high>>w&mask), T(high>>(2*w)&mask), T(high>>(3*w&63)&mask)
	}
	// One load holds a number of up to 57 bits, whatever bit it starts at.
	for last := 8 * (len(data) - 7); width <= 57 && i < len(out) && bit < last; i, bit = i+1, bit+width {
		out[i] = T(binary.LittleEndian.Uint64(data[bit>>3:bit>>3+8]) >> (bit & 7) & mask)
	}
	for ; i < len(out); i, bit = i+1, bit+width {
		var window [9]byte
		copy(window[:], data[bit>>3:])
		out[i] = T((binary.LittleEndian.Uint64(window[:])>>(bit&7) | uint64(window[8])<<(64-bit&7)) & mask)
	}
}

// unpackFromHighBits reads the levels of the earliest writers.
func unpackFromHighBits(out, data []byte, width int) {
	clear(out)
	for bit := range len(out) * width {
		out[bit/width] = out[bit/width]<<1 | data[bit>>3]>>(7-bit&7)&1
	}
}

var errEncoding = errors.New("a page's values are not validly encoded")

func readUvarint(data *[]byte) uint64 {
	n, size := binary.Uvarint(*data)
	if size <= 0 {
		panic(errEncoding)
	}
	*data = (*data)[size:]
	return n
}

func readZigzag(data *[]byte) int64 {
	n := readUvarint(data)
	return int64(n>>1) ^ -int64(n&1)
}

// decodeHybrid fills out from runs that are each one repeated number or some bit-packed ones.
func decodeHybrid[T integer](out []T, data []byte, width int) {
	if width > 32 {
		panic(errEncoding)
	}
	for len(out) > 0 {
		header := readUvarint(&data)
		count := int(min(header>>1, uint64(len(out))))
		if header&1 == 1 {
			size := count * width
			count = min(8*count, len(out))
			unpack(out[:count], data, width)
			data = data[min(size, len(data)):]
		} else {
			var repeated [4]byte
			data = data[copy(repeated[:], data[:(width+7)/8]):]
			value := T(binary.LittleEndian.Uint32(repeated[:]))
			if value == 0 {
				clear(out[:count])
				out = out[count:]
				continue
			}
			const short = 16
			for i := range out[:min(count, short)] {
				out[i] = value
			}
			for filled := short; filled < count; filled *= 2 {
				copy(out[filled:count], out[:filled])
			}
		}
		out = out[count:]
	}
}

// cutPrefixed splits off as many bytes as the first four say.
func cutPrefixed(data []byte) (section, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end:end], data[end:]
}

// decodeDeltas fills out from DELTA_BINARY_PACKED, and returns the bytes that follow.
// Sums wrap round, so those of 32-bit integers are right in their low halves.
func decodeDeltas(out []int64, data []byte) []byte {
	blockSize, miniblocks, count := int(readUvarint(&data)), int(readUvarint(&data)), readUvarint(&data)
	if miniblocks <= 0 || blockSize < miniblocks || count != uint64(len(out)) {
		panic(errEncoding)
	}
	value, miniblockSize := readZigzag(&data), blockSize/miniblocks
	out[0], out = value, out[1:]
	for len(out) > 0 {
		leastDelta := readZigzag(&data)
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for ; len(widths) > 0 && len(out) > 0; widths = widths[1:] {
			width, deltas := int(widths[0]), out[:min(miniblockSize, len(out))]
			if width > 64 {
				panic(errEncoding)
			}
			unpack(deltas, data, width)
			for i, delta := range deltas {
				value += leastDelta + delta
				deltas[i] = value
			}
			out, data = out[len(deltas):], data[min(miniblockSize*width/8, len(data)):]
		}
	}
	return data
}

func (v *values) appendDeltas(c *leaf, data []byte, n int) {
	out := extend(&v.ints, n)
	decodeDeltas(out, data)
	if c.width == 4 {
		for i, wide := range out {
			out[i] = int64(int32(wide))
		}
	}
}

func (v *values) appendDeltaLengths(data []byte, n int) {
	lengths, out := make([]int64, n), extend(&v.strings, n)
	text := asString(decodeDeltas(lengths, data))
	for i, length := range lengths {
		out[i], text = text[:int32(length)], text[int32(length):]
	}
}

// appendDeltaStrings reads strings that each share a prefix with the one before.
func (v *values) appendDeltaStrings(data []byte, n int) {
	prefixes, previous := make([]int64, n), ""
	v.appendDeltaLengths(decodeDeltas(prefixes, data), n)
	out := v.strings[len(v.strings)-n:]
	for i, prefix := range prefixes {
		previous = previous[:int32(prefix)] + out[i]
		out[i] = previous
	}
}

// joinStreams turns BYTE_STREAM_SPLIT into PLAIN.
func joinStreams(data []byte, n, width int) []byte {
	if len(data) != n*width {
		panic(errEncoding)
	}
	plain := make([]byte, len(data))
	for stream := range width {
		for i, b := range data[stream*n : (stream+1)*n] {
			plain[i*width+stream] = b
		}
	}
	return plain
}
