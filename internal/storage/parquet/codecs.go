package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/pierrec/lz4/v4"
)

const lz4Raw compress.Compression = 7

// The library takes its codecs from one table for the whole process.
func init() {
	c := compress.Codecs
	for _, id := range []compress.Compression{c.Snappy, c.Gzip, c.Brotli, c.Zstd} {
		if codec, err := compress.GetCodec(id); err == nil {
			compress.RegisterCodec(id, checkedCodec{codec, codec.Decode})
		}
	}
	compress.RegisterCodec(lz4Raw, checkedCodec{decode: decodeLZ4})
	compress.RegisterCodec(c.Lz4, checkedCodec{decode: decodeHadoopLZ4})
}

// checkedCodec accepts an empty page and refuses a short one. For data pages
// of version 2 the library does the opposite.
type checkedCodec struct {
	compress.Codec
	decode func(dst, src []byte) []byte
}

func (c checkedCodec) Decode(dst, src []byte) []byte {
	if len(src) == 0 && len(dst) == 0 {
		return dst
	}
	decoded := c.decode(dst, src)
	if len(dst) > 0 && len(decoded) != len(dst) {
		panic(errPageSize)
	}
	return decoded
}

func decodeLZ4(dst, src []byte) []byte {
	n, err := lz4.UncompressBlock(src, dst)
	if err != nil {
		panic(err)
	}
	return dst[:n]
}

// decodeHadoopLZ4 reads blocks that each follow their two sizes. Some writers
// put one bare block under the same codec number.
func decodeHadoopLZ4(dst, src []byte) []byte {
	filled := 0
	for rest := src; len(rest) >= 8; {
		decoded, encoded := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if encoded > len(rest)-8 {
			break
		}
		if n, err := lz4.UncompressBlock(rest[8:8+encoded], dst[filled:]); err != nil || n != decoded {
			break
		}
		if filled, rest = filled+decoded, rest[8+encoded:]; len(rest) == 0 {
			return dst[:filled]
		}
	}
	return decodeLZ4(dst, src)
}
