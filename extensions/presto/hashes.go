package presto

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-spooky"
	"github.com/twmb/murmur3"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectHashes(x *ext.Extensions) {
	digest := func(name, summary string, size int, sum func(dst, data []byte) []byte) {
		packkit.Define(x, summary, "length("+name+"(to_utf8('a')))", strconv.Itoa(size),
			ext.Func2(name, func(c *ext.Context, data types.ByteaValue) (types.ByteaValue, error) {
				return types.ByteaValue(c.Text(sum(c.Buffer(), scalars.Bytes(string(data))))), nil
			}).Infallible())
	}
	for _, algorithm := range []struct {
		name  string
		start func() hash.Hash
	}{{"md5", md5.New}, {"sha1", sha1.New}, {"sha256", sha256.New}, {"sha512", sha512.New}} {
		name, size := algorithm.name, algorithm.start().Size()
		digest(name, "The "+strings.ToUpper(name)+" digest, as bytes.", size, func(dst, data []byte) []byte {
			return sumOf(algorithm.start(), dst, data)
		})
		packkit.Define(x, "The HMAC of some bytes and a key, with "+strings.ToUpper(name)+".",
			"length(hmac_"+name+"(to_utf8('a'), to_utf8('key')))", strconv.Itoa(size),
			ext.Func3("hmac_"+name, func(c *ext.Context, data, key types.ByteaValue) (types.ByteaValue, error) {
				if key == "" {
					return "", packkit.Invalid("the key of hmac_%s must not be empty", name)
				}
				return types.ByteaValue(c.Text(sumOf(hmac.New(algorithm.start, []byte(key)), c.Buffer(),
					scalars.Bytes(string(data))))), nil
			}))
	}
	digest("xxhash64", "The 64-bit xxHash, as bytes.", 8, func(dst, data []byte) []byte {
		return binary.BigEndian.AppendUint64(dst, xxhash.Sum64(data))
	})
	digest("murmur3", "The 128-bit MurmurHash3, as bytes.", 16, func(dst, data []byte) []byte {
		first, second := murmur3.Sum128(data)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, first), second)
	})
	digest("spooky_hash_v2_32", "The 32-bit SpookyHash V2, as bytes.", 4, func(dst, data []byte) []byte {
		return binary.BigEndian.AppendUint32(dst, spooky.Hash32(data))
	})
	digest("spooky_hash_v2_64", "The 64-bit SpookyHash V2, as bytes.", 8, func(dst, data []byte) []byte {
		return binary.BigEndian.AppendUint64(dst, spooky.Hash64(data))
	})
	packkit.Define(x, "The CRC-32 checksum.", "crc32(to_utf8('a'))", "3904355907",
		ext.Func1("crc32", func(data types.ByteaValue) (int64, error) {
			return int64(crc32.ChecksumIEEE(scalars.Bytes(string(data)))), nil
		}).Infallible())
}

func sumOf(h hash.Hash, dst, data []byte) []byte {
	h.Write(data)
	return h.Sum(dst)
}
