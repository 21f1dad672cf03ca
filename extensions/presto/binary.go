package presto

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectBinary(x *ext.Extensions) {
	str, bin := types.Text, types.Bytea
	packkit.Define(x, "The UTF-8 bytes of text.", "to_utf8('ñ')", `\xc3b1`,
		ext.Func1("to_utf8", func(s string) (types.ByteaValue, error) { return types.ByteaValue(s), nil }).Infallible())
	packkit.Define(x, "Reads UTF-8, with a replacement for what is not valid.", "from_utf8(from_hex('61ff'), '?')", "a?",
		ext.Func3("from_utf8", fromUTF8).Signature(str, bin, str).Defaults("\uFFFD"),
		ext.Func3("from_utf8", func(c *ext.Context, data types.ByteaValue, code int64) (string, error) {
			replacement, err := characterOf(c, code)
			if err != nil {
				return "", err
			}
			return fromUTF8(c, string(data), replacement)
		}))
	x.InjectFunction(ext.Func2("reverse", func(c *ext.Context, data types.ByteaValue) (types.ByteaValue, error) {
		reversed := append(c.Buffer(), data...)
		slices.Reverse(reversed)
		return types.ByteaValue(c.Text(reversed)), nil
	}).Infallible().Doc("A binary string backwards."))

	injectCoding(x, "hex", "3F3E", func(dst, data []byte) []byte { return fmt.Appendf(dst, "%X", data) }, hex.AppendDecode)
	injectCoding(x, "base64", "Pz4=", base64.StdEncoding.AppendEncode, optionallyPadded(base64.StdEncoding))
	injectCoding(x, "base64url", "Pz4=", base64.URLEncoding.AppendEncode, optionallyPadded(base64.URLEncoding))
	injectCoding(x, "base32", "H47A====", base32.StdEncoding.AppendEncode, func(dst, coded []byte) ([]byte, error) {
		if coded = bytes.TrimRight(coded, "="); slices.Contains([]int{1, 3, 6}, len(coded)%8) {
			return nil, io.ErrUnexpectedEOF
		}
		return base32.StdEncoding.WithPadding(base32.NoPadding).AppendDecode(dst, coded)
	})

	injectFixed(x, "big_endian_32", 4, `\x00000002`, func(n int32) uint64 { return uint64(n) }, func(n uint64) int32 {
		return int32(n)
	})
	injectFixed(x, "big_endian_64", 8, `\x0000000000000002`, func(n int64) uint64 {
		return uint64(n)
	}, func(n uint64) int64 { return int64(n) })
	injectFixed(x, "ieee754_32", 4, `\x40000000`, func(f float32) uint64 {
		if math.IsNaN(float64(f)) {
			return 0x7fc00000
		}
		return uint64(math.Float32bits(f))
	}, func(n uint64) float32 { return math.Float32frombits(uint32(n)) })
	injectFixed(x, "ieee754_64", 8, `\x4000000000000000`, func(f float64) uint64 {
		if math.IsNaN(f) {
			return 0x7ff8 << 48
		}
		return math.Float64bits(f)
	}, math.Float64frombits)
}

func fromUTF8(c *ext.Context, data, replacement string) (string, error) {
	if text.Length(replacement) > 1 {
		return "", packkit.Invalid("the replacement of from_utf8 must be one character, or none")
	}
	return scalars.ValidText(c, data, replacement)
}

func optionallyPadded(padded *base64.Encoding) func(dst, coded []byte) ([]byte, error) {
	bare := padded.WithPadding(base64.NoPadding)
	return func(dst, coded []byte) ([]byte, error) {
		if i := bytes.IndexAny(coded, "\r\n"); i >= 0 {
			return nil, base64.CorruptInputError(i)
		} else if len(coded)%4 == 0 {
			return padded.AppendDecode(dst, coded)
		}
		return bare.AppendDecode(dst, coded)
	}
}

// injectCoding adds the two functions of a way to write bytes as text. The example is "?>" in it.
func injectCoding(
	x *ext.Extensions, name, example string, encode func(dst, data []byte) []byte, decode func(dst, coded []byte) ([]byte, error),
) {
	packkit.Define(x, "Writes bytes in "+name+".", "to_"+name+"(to_utf8('?>'))", example,
		ext.Func2("to_"+name, func(c *ext.Context, data types.ByteaValue) (string, error) {
			if err := text.CheckSize(c, 2*len(data)); err != nil {
				return "", err
			}
			return c.Text(encode(c.Buffer(), scalars.Bytes(string(data)))), nil
		}))
	packkit.Define(x, "Reads bytes from "+name+".", "from_"+name+"('"+example+"')", `\x3f3e`,
		packkit.Over(ext.Func2("from_"+name, func(c *ext.Context, coded string) (types.ByteaValue, error) {
			data, err := decode(c.Buffer(), scalars.Bytes(coded))
			if err != nil {
				return "", packkit.Invalid("the text is not %s: %s", name, err)
			}
			return types.ByteaValue(c.Text(data)), nil
		}), 0, types.Text, types.Bytea)...)
}

// injectFixed adds the two functions of a number's form in so many bytes. The example is 2 in it.
func injectFixed[T any](
	x *ext.Extensions, name string, size int, example string, toBits func(T) uint64, fromBits func(uint64) T,
) {
	packkit.Define(x, "The bytes of a number, the most significant first.", "to_"+name+"(2)", example,
		ext.Func2("to_"+name, func(c *ext.Context, n T) (types.ByteaValue, error) {
			return types.ByteaValue(c.Text(binary.BigEndian.AppendUint64(c.Buffer(), toBits(n)))[8-size:]), nil
		}).Infallible())
	packkit.Define(x, "The number in some bytes, the most significant first.", "from_"+name+"(to_"+name+"(2))", "2",
		ext.Func1("from_"+name, func(data types.ByteaValue) (n T, _ error) {
			if len(data) != size {
				return n, packkit.Invalid("from_%s takes %d bytes, not %d", name, size, len(data))
			}
			var wide [8]byte
			copy(wide[8-size:], data)
			return fromBits(binary.BigEndian.Uint64(wide[:])), nil
		}))
}
