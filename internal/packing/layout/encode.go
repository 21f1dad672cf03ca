package layout

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The forms of a packed column, as its encoding names them.
const (
	formPlain = iota
	formIntegers
	formDictionary
	formText
)

// AppendSlice writes a count and the elements as they lie in memory. All supported processors are little-endian.
func AppendSlice[T any](dst []byte, s []T) []byte {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
	return append(binary.AppendVarint(dst, int64(len(s))), bytes...)
}

// AppendEncoded appends the column for a temporary file.
// Segments of format 1 have the same bytes, which docs/storage.md describes, so [Decode] must go on reading them.
func (p *Column[V]) AppendEncoded(dst []byte, vectors Vectors[V]) []byte {
	dst = AppendSlice(binary.AppendVarint(dst, int64(p.Len)), p.Nulls)
	switch {
	case p.Plain != nil:
		return vectors.AppendEncoded(binary.AppendVarint(dst, formPlain), p.Plain)
	case p.Ints == nil:
		return AppendSlice(AppendSlice(binary.AppendVarint(dst, formText), p.Offsets),
			unsafe.Slice(unsafe.StringData(p.Text), len(p.Text)))
	case p.Dictionary != nil:
		dst = vectors.AppendEncoded(binary.AppendVarint(dst, formDictionary), p.Dictionary)
	default:
		dst = binary.AppendVarint(binary.AppendVarint(dst, formIntegers), int64(p.Scale))
	}
	n := p.Ints
	dst = binary.AppendVarint(binary.AppendVarint(dst, n.least), n.greatest)
	return AppendSlice(AppendSlice(AppendSlice(AppendSlice(dst, n.u8), n.u16), n.u32), n.u64)
}

// Decoder reads an encoded column, and keeps the first error.
type Decoder struct {
	data []byte
	Err  error
}

// ErrEncoding is the error of data that cannot be decoded.
var ErrEncoding = errors.New("a column is not encoded as its type says")

// Int reads a varint.
func (d *Decoder) Int() int64 {
	value, n := binary.Varint(d.data)
	if n <= 0 {
		d.Err, n = ErrEncoding, len(d.data)
	}
	d.data = d.data[n:]
	return value
}

// ReadSlice reads what [AppendSlice] wrote.
func ReadSlice[T any](d *Decoder) []T {
	n, size := d.Int(), int64(unsafe.Sizeof(*new(T)))
	if n < 0 || n > int64(len(d.data))/size {
		d.Err = ErrEncoding
	}
	if d.Err != nil || n == 0 {
		return nil
	}
	s := make([]T, n)
	d.data = d.data[copy(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), n*size), d.data):]
	return s
}

// Text reads a slice of bytes as a string.
func (d *Decoder) Text() string {
	bytes := ReadSlice[byte](d)
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// Decode reads what [Column.AppendEncoded] wrote for that type. The caller has made sure that it is undamaged.
func Decode[V any](t *types.Type, data []byte, vectors Vectors[V]) (*Column[V], error) {
	d := &Decoder{data: data}
	p := &Column[V]{Type: t, Len: int(d.Int()), Nulls: ReadSlice[bool](d)}
	form := d.Int()
	switch form {
	case formPlain:
		p.Plain = vectors.Decode(d, t)
	case formText:
		p.Offsets, p.Text = ReadSlice[uint32](d), d.Text()
	case formDictionary:
		p.Dictionary = vectors.Decode(d, t)
	default:
		p.Scale = int(d.Int())
	}
	if form == formIntegers || form == formDictionary {
		p.Ints = &Ints{d.Int(), d.Int(), ReadSlice[uint8](d), ReadSlice[uint16](d), ReadSlice[uint32](d), ReadSlice[uint64](d)}
	}
	if len(d.data) > 0 {
		return nil, ErrEncoding
	}
	p.NoteOrder()
	return p, d.Err
}
