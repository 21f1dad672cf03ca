package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// codec fills dst, and fails unless src holds just that many bytes.
type codec func(dst, src []byte) error

const uncompressed = 0

// codecs are by their numbers in the format.
var codecs = map[int64]codec{
	uncompressed: nil, 1: decodeSnappy, 2: decodeGzip, 4: decodeBrotli, 5: decodeHadoopLZ4, 6: decodeZstd, 7: decodeLZ4,
}

func checkSize(got, want int, err error) error {
	if err == nil && got != want {
		return errPageSize
	}
	return err
}

func decodeSnappy(dst, src []byte) error {
	n, err := s2.DecodedLen(src)
	if err = checkSize(n, len(dst), err); err == nil {
		_, err = s2.Decode(dst, src)
	}
	return err
}

func decodeGzip(dst, src []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return err
	}
	return readExactly(dst, r)
}

func decodeBrotli(dst, src []byte) error {
	return readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
}

// readExactly reads on to the end, which is where a checksum is checked.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return checkSize(int(more), 0, err)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	decoded, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	return checkSize(len(decoded), len(dst), err)
}

func decodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return checkSize(n, len(dst), err)
}

// decodeHadoopLZ4 reads blocks that each follow their two sizes. Some writers
// put one bare block under the same codec number.
func decodeHadoopLZ4(dst, src []byte) error {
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
			return checkSize(filled, len(dst), nil)
		}
	}
	return decodeLZ4(dst, src)
}
