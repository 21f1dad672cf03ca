package vector

import (
	"encoding/binary"
	"errors"
	"math"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The forms of a packed column, as its encoding names them.
const (
	formPlain = iota
	formIntegers
	formDictionary
	formText
)

// appendSlice writes a count and the elements as they lie in memory. All supported processors are little-endian.
func appendSlice[T any](dst []byte, s []T) []byte {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
	return append(binary.AppendVarint(dst, int64(len(s))), bytes...)
}

// AppendEncoded appends the column in the form in which it is stored. docs/storage.md describes it.
func (p *Packed) AppendEncoded(dst []byte) []byte {
	dst = appendSlice(binary.AppendVarint(dst, int64(p.n)), p.nulls)
	switch {
	case p.plain != nil:
		return p.plain.appendEncoded(binary.AppendVarint(dst, formPlain))
	case p.narrow == nil:
		return appendSlice(appendSlice(binary.AppendVarint(dst, formText), p.offsets), unsafe.Slice(unsafe.StringData(p.text), len(p.text)))
	case p.dictionary != nil:
		dst = p.dictionary.appendEncoded(binary.AppendVarint(dst, formDictionary))
	default:
		dst = binary.AppendVarint(binary.AppendVarint(dst, formIntegers), int64(p.scale))
	}
	n := p.narrow
	dst = binary.AppendVarint(binary.AppendVarint(dst, n.least), n.greatest)
	return appendSlice(appendSlice(appendSlice(appendSlice(dst, n.u8), n.u16), n.u32), n.u64)
}

func (v *Vector) appendEncoded(dst []byte) []byte {
	dst = appendSlice(binary.AppendVarint(dst, int64(v.n)), v.nulls)
	switch v.typ.Kind {
	case types.KindBool:
		return appendSlice(dst, v.bools)
	case types.KindInt:
		return appendSlice(dst, v.ints)
	case types.KindFloat:
		return appendSlice(dst, v.floats)
	case types.KindInterval:
		return appendSlice(dst, v.intervals)
	case types.KindRecord:
		for _, field := range v.fields {
			dst = field.appendEncoded(dst)
		}
		return dst
	}
	for row := range v.n {
		switch value := v.At(row); {
		case value.IsNull():
		case v.typ.Kind == types.KindBytes:
			dst = append(binary.AppendVarint(dst, int64(len(value.Bytes()))), value.Bytes()...)
		case v.typ.Kind == types.KindNumeric:
			dst = appendSlice(dst, value.Numeric().AppendBinary(nil))
		default:
			dst = appendSlice(binary.AppendVarint(dst, int64(value.Array().Offset())), value.Array().Dims())
		}
	}
	if v.typ.Kind == types.KindArray {
		dst = v.child.appendEncoded(dst)
	}
	return dst
}

// decoder reads an encoded column, and keeps the first error.
type decoder struct {
	data []byte
	err  error
}

var errEncoding = errors.New("a column is not encoded as its type says")

func (d *decoder) int() int64 {
	value, n := binary.Varint(d.data)
	if n <= 0 {
		d.err, n = errEncoding, len(d.data)
	}
	d.data = d.data[n:]
	return value
}

func readSlice[T any](d *decoder) []T {
	n, size := d.int(), int64(unsafe.Sizeof(*new(T)))
	if n < 0 || n > int64(len(d.data))/size {
		d.err = errEncoding
	}
	if d.err != nil || n == 0 {
		return nil
	}
	s := make([]T, n)
	d.data = d.data[copy(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), n*size), d.data):]
	return s
}

func (d *decoder) string() string {
	bytes := readSlice[byte](d)
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// DecodePacked reads what [Packed.AppendEncoded] wrote for that type. The caller has made sure that it is undamaged.
func DecodePacked(t *types.Type, data []byte) (*Packed, error) {
	d := &decoder{data: data}
	p := &Packed{typ: t, n: int(d.int()), nulls: readSlice[bool](d)}
	form := d.int()
	switch form {
	case formPlain:
		p.plain = d.vector(t)
	case formText:
		p.offsets, p.text = readSlice[uint32](d), d.string()
	case formDictionary:
		p.dictionary = d.vector(t)
	default:
		p.scale = int(d.int())
	}
	if form == formIntegers || form == formDictionary {
		p.narrow = &narrowInts{d.int(), d.int(), readSlice[uint8](d), readSlice[uint16](d), readSlice[uint32](d), readSlice[uint64](d)}
	}
	if len(d.data) > 0 {
		return nil, errEncoding
	}
	p.noteOrder()
	return p, d.err
}

func (d *decoder) vector(t *types.Type) *Vector {
	n := d.int()
	if n < 0 || n > math.MaxInt32 {
		d.err, n = errEncoding, 0
	}
	v := New(t, int(n))
	v.nulls, v.stable = readSlice[bool](d), true
	switch t.Kind {
	case types.KindBool:
		v.bools = readSlice[bool](d)
	case types.KindInt:
		v.ints = readSlice[int64](d)
	case types.KindFloat:
		v.floats = readSlice[float64](d)
	case types.KindInterval:
		v.intervals = readSlice[types.IntervalValue](d)
	case types.KindRecord:
		for i, field := range t.Fields {
			v.fields[i] = d.vector(field.Type)
		}
	default:
		d.eachValue(v)
	}
	return v
}

func (d *decoder) eachValue(v *Vector) {
	for row := 0; row < v.n && d.err == nil; row++ {
		switch {
		case v.IsNull(row):
		case v.typ.Kind == types.KindBytes:
			v.strings[row] = d.string()
			v.keptBytes += int64(len(v.strings[row]))
		case v.typ.Kind == types.KindNumeric:
			value, err := numeric.ParseBinary(readSlice[byte](d))
			d.err = errors.Join(d.err, err)
			v.SetNumeric(row, value)
		default:
			start, dims := int32(d.int()), readSlice[types.Dim](d)
			length := int32(min(len(dims), 1))
			for _, dim := range dims {
				length *= dim.Len
			}
			v.spans[row] = span{start, length}
			ArrayBuilder{v, row}.SetDims(dims)
		}
	}
	if v.typ.Kind == types.KindArray {
		v.child = d.vector(v.typ.Elem)
		v.ownChild = v.child
	}
}

// As returns the column under a type that holds its values in the same way, such as a later version of an enum.
func (p *Packed) As(t *types.Type) *Packed {
	if p.typ == t {
		return p
	}
	retyped := *p
	if retyped.typ = t; p.plain != nil {
		retyped.plain = p.plain.as(t)
	}
	return &retyped
}

func (v *Vector) as(t *types.Type) *Vector {
	view := &Vector{}
	if view.Relabel(v, t); t.Kind == types.KindArray {
		view.child = v.child.as(t.Elem)
	}
	for i, field := range t.Fields {
		view.fields[i] = v.fields[i].as(field.Type)
	}
	return view
}
