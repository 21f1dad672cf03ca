package types

import (
	"encoding/binary"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/ranges"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// The range types, and the multirange type of each.
var (
	Int4Range, Int4Multirange = rangeTypes("int4", 3904, 4451, 6150, Int4, ranges.Int4)
	Int8Range, Int8Multirange = rangeTypes("int8", 3926, 4536, 6157, Int8, ranges.Int8)
	NumRange, NumMultirange   = rangeTypes("num", 3906, 4532, 6151, Numeric, ranges.Continuous)
	TSRange, TSMultirange     = rangeTypes("ts", 3908, 4533, 6152, Timestamp, ranges.Continuous)
	TSTZRange, TSTZMultirange = rangeTypes("tstz", 3910, 4534, 6153, TimestampTZ, ranges.Continuous)
	DateRange, DateMultirange = rangeTypes("date", 3912, 4535, 6155, Date, ranges.Dates)
)

func rangeTypes(prefix string, oid, multiOID, multiArrayOID uint32, subtype *Type, domain ranges.Domain) (single, multi *Type) {
	forms := rangeForms{subtype, domain}
	single = New(Type{OID: oid, ArrayOID: oid + 1, Name: prefix + "range", Kind: KindBytes, Size: -1, Category: CategoryRange,
		Subtype: subtype, Key: ranges.AppendKey, Codec: forms.codec(false, forms.parseBinary, forms.appendBinary)})
	multi = New(Type{OID: multiOID, ArrayOID: multiArrayOID, Name: prefix + "multirange", Kind: KindBytes, Size: -1,
		Category: CategoryRange,
		Key:      ranges.AppendKey, Codec: forms.codec(true, forms.parseBinaryList, forms.appendBinaryList)})
	return single, multi
}

type rangeForms struct {
	subtype *Type
	domain  ranges.Domain
}

func (f rangeForms) codec(
	multi bool, parseBinary func([]byte) (ranges.Set, error), appendBinary func([]byte, ranges.Set) []byte,
) *Codec[string] {
	return &Codec[string]{
		Parse: func(text string, s *Settings) (string, error) {
			set, err := f.domain.Parse(text, multi, func(bound string) (Value, error) {
				return f.subtype.Codec.ParseValue(bound, s)
			})
			return set.Encode(), err
		},
		Append: func(dst []byte, held string, s *Settings) []byte {
			return ranges.Decode(held).
				Append(dst, multi, func(bound Value) string { return string(f.subtype.Codec.AppendValue(nil, bound, s)) })
		},
		ParseBinary: func(data []byte) (string, error) {
			set, err := parseBinary(data)
			return set.Encode(), err
		},
		AppendBinary: func(dst []byte, held string) []byte { return appendBinary(dst, ranges.Decode(held)) },
	}
}

// The flags that start a range's binary form. Each of the upper bound is twice that of the lower.
const (
	rangeEmpty     = 1
	rangeInclusive = 2
	rangeUnbounded = 8
)

var errRangeLength = pgerr.New(pgerr.ProtocolViolation, "the binary form of a range has the wrong length")

func (f rangeForms) parseBinary(data []byte) (ranges.Set, error) {
	if len(data) == 0 {
		return nil, number.ErrBinaryShort
	}
	flags, r := data[0], binaryReader{data: data[1:], misfit: errRangeLength}
	if flags&rangeEmpty != 0 {
		return nil, r.finish()
	}
	var bounds [2]Value
	for i := range bounds {
		if flags&(rangeUnbounded<<i) == 0 {
			bounds[i] = r.sized(f.subtype)
		}
	}
	if err := r.finish(); err != nil {
		return nil, err
	}
	return f.domain.Range(bounds[0], bounds[1], flags&rangeInclusive != 0, flags&(rangeInclusive<<1) != 0)
}

func (f rangeForms) appendBinary(dst []byte, set ranges.Set) []byte {
	if len(set) == 0 {
		return append(dst, rangeEmpty)
	}
	flags := len(dst)
	dst = append(dst, 0)
	for i, cut := range []ranges.Cut{set.Lower(), set.Upper()} {
		if cut.IsEnd() {
			dst[flags] |= rangeUnbounded << i
			continue
		}
		if dst = appendSized(dst, cut.Value(), f.subtype); cut.IsAfter() == (i == 1) {
			dst[flags] |= rangeInclusive << i
		}
	}
	return dst
}

func (f rangeForms) parseBinaryList(data []byte) (ranges.Set, error) {
	r, spans := binaryReader{data: data, misfit: errRangeLength}, ranges.Set(nil)
	for count := r.int32(); count > 0; count-- {
		set, err := f.parseBinary(r.take(int(r.int32())))
		if err != nil {
			return nil, err
		}
		spans = append(spans, set...)
	}
	return ranges.Normalize(spans), r.finish()
}

func (f rangeForms) appendBinaryList(dst []byte, set ranges.Set) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(set)))
	for i := range set {
		one := f.appendBinary(nil, set[i:i+1])
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(one))), one...)
	}
	return dst
}
