package spark

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectHashes(x *ext.Extensions) {
	digest := func(name string, start func() hash.Hash) []*ext.Function {
		return textOrBinary(ext.Func2(name, func(c *ext.Context, data string) (string, error) {
			return hexDigest(c, start(), data), nil
		}).Infallible())
	}
	packkit.Define(x, "The MD5 digest, in hexadecimal.", "left(md5('a'), 8)", "0cc175b9", digest("md5", md5.New)...)
	packkit.Define(x, "The SHA-1 digest, in hexadecimal.", "left(sha1('a'), 8)", "86f7e437", digest("sha1", sha1.New)...).
		Alias("sha")
	sha2 := map[int32]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}
	packkit.Define(x, "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.", "left(sha2('a', 256), 8)", "ca978112",
		textOrBinary(ext.Func3("sha2", func(c *ext.Context, data string, size int32) (string, error) {
			if sha2[size] == nil {
				return "", ext.ErrNull
			}
			return hexDigest(c, sha2[size](), data), nil
		}).Infallible())...)
	packkit.Define(x, "The CRC-32 checksum.", "crc32('a')", "3904355907",
		textOrBinary(ext.Func1("crc32", func(data string) (int64, error) {
			return int64(crc32.ChecksumIEEE(scalars.Bytes(data))), nil
		}).Infallible())...)
	packkit.Define(x, "Spark's 32-bit Murmur3 hash of some values.", "hash(7)", "1079293707",
		hasher(sparkMurmur).function("hash", types.Int4))
	packkit.Define(x, "Spark's 64-bit xxHash of some values.", "xxhash64(1)", "-6698625589789238999",
		hasher(func(data []byte, seed int64) int64 {
			var d xxhash.Digest
			d.ResetWithSeed(uint64(seed))
			_, _ = d.Write(data) // which cannot fail
			return int64(d.Sum64())
		}).function("xxhash64", types.Int8))
}

func hexDigest(c *ext.Context, h hash.Hash, data string) string {
	h.Write(scalars.Bytes(data))
	return c.Text(hex.AppendEncode(c.Buffer(), h.Sum(nil)))
}

// sparkMurmur is Murmur3, but that it mixes each of the last bytes as a whole signed word.
func sparkMurmur(data []byte, seed int64) int64 {
	h := uint32(seed)
	mix := func(word uint32) {
		h = bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
	}
	rest := data
	for ; len(rest) >= 4; rest = rest[4:] {
		mix(binary.LittleEndian.Uint32(rest))
	}
	for _, b := range rest {
		mix(uint32(int8(b)))
	}
	h ^= uint32(len(data))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int64(int32(h ^ h>>16))
}

// hasher hashes bytes. Each value's hash is the seed of the next.
type hasher func(data []byte, seed int64) int64

func (h hasher) function(name string, result *types.Type) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, values ext.Rest) (int64, error) {
		const firstSeed = 42
		return h.all(c, values.Len(), values.At, firstSeed)
	}).Signature(result, types.Any).Stable()
}

func (h hasher) all(c *ext.Context, n int, at func(int) vector.Ref, seed int64) (_ int64, err error) {
	for i := 0; i < n && err == nil; i++ {
		if value := at(i); !value.IsNull() {
			seed, err = h.value(c, value, seed)
		}
	}
	return seed, err
}

func (h hasher) value(c *ext.Context, value vector.Ref, seed int64) (_ int64, err error) {
	t := value.Type()
	word, size := int64(0), max(4, t.Size)
	switch {
	case t.Nesting == types.Map:
		return 0, packkit.Invalid("a map has no hash, as its entries have no order")
	case t.Kind == types.KindArray:
		return h.all(c, value.Array().Len(), value.Array().At, seed)
	case t.Kind == types.KindRecord:
		return h.all(c, len(t.Fields), value.Field, seed)
	case t.Category == types.CategoryString || t == types.Bytea || t == types.Unknown:
		return h(scalars.Bytes(value.Bytes()), seed), nil
	case t == types.Bool:
		if value.Bool() {
			word = 1
		}
	case slices.Contains(scalars.Integers, t):
		word = value.Int()
	case t.Kind == types.KindFloat:
		word = javaFloatBits(value.Float(), t)
	case t == types.Date || t == types.Timestamp || t == types.TimestampTZ:
		word, err = heldBySpark(c, value)
	case t == types.Numeric && value.Numeric().IsFinite():
		var fits bool
		if word, _, fits = value.Numeric().Fixed(); !fits || max(word, -word) >= 1e18 {
			unscaled, _ := value.Numeric().Big()
			return h(twosComplement(unscaled), seed), nil
		}
		size = 8
	default:
		return 0, pgerr.Unsupported("Spark's hash of the type %s", t)
	}
	return h(binary.LittleEndian.AppendUint64(packkit.Scratch[[8]byte](c)[:0], uint64(word))[:size], seed), err
}

func javaFloatBits(f float64, t *types.Type) int64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		f = math.Float64frombits(0x7ff8 << 48)
	}
	if t == types.Float4 {
		return int64(math.Float32bits(float32(f)))
	}
	return int64(math.Float64bits(f))
}

func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	data := twosComplement(n.Not(n))
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}
