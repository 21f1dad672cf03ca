package postgres

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"math/bits"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/bytea"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectBinaryStrings(x *ext.Extensions) {
	injectDigests(x)
	injectByteAccess(x)
	injectBinaryFormats(x)
	injectEncodings(x)
}

func injectDigests(x *ext.Extensions) {
	const md5Doc = "The MD5 digest, in hexadecimal."
	x.InjectFunction(
		ext.Func2("md5", md5Hex[string]).Infallible().Doc(md5Doc).Example("left(md5('abc'), 8)", "90015098"),
		ext.Func2("md5", md5Hex[types.ByteaValue]).Infallible().Doc(md5Doc),
	)
	for _, d := range []struct {
		size, start string
		hash        func() hash.Hash
	}{
		{"224", `\x2309`, sha256.New224}, {"256", `\xba78`, sha256.New}, {"384", `\xcb00`, sha512.New384}, {"512", `\xddaf`, sha512.New},
	} {
		x.InjectFunction(ext.Func2("sha"+d.size, func(c *ext.Context, data types.ByteaValue) (types.ByteaValue, error) {
			h := d.hash()
			h.Write([]byte(data))
			return types.ByteaValue(c.Text(h.Sum(c.Buffer()))), nil
		}).Infallible().Doc("The SHA-"+d.size+" digest.").Example("substr(sha"+d.size+"('abc'), 1, 2)", d.start))
	}
}

func md5Hex[S ~string](c *ext.Context, s S) (string, error) {
	sum := md5.Sum([]byte(s))
	return c.Text(hex.AppendEncode(c.Buffer(), sum[:])), nil
}

func injectByteAccess(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func2("get_byte", func(data types.ByteaValue, i int32) (int32, error) {
			if err := checkByteaIndex(int64(i), len(data)); err != nil {
				return 0, err
			}
			return int32(data[i]), nil
		}).Doc("A byte, counted from 0.").Example(`get_byte('\x0a0b', 1)`, "11"),
		ext.Func4("set_byte", func(c *ext.Context, data types.ByteaValue, i, value int32) (types.ByteaValue, error) {
			if err := checkByteaIndex(int64(i), len(data)); err != nil {
				return "", err
			}
			return withByte(c, data, int(i), byte(value)), nil
		}).Doc("A binary string with one byte changed.").Example(`set_byte('\x0a0b', 1, 255)`, `\x0aff`),
		ext.Func2("get_bit", func(data types.ByteaValue, i int64) (int32, error) {
			if err := checkByteaIndex(i, 8*len(data)); err != nil {
				return 0, err
			}
			return int32(data[i/8] >> (i % 8) & 1), nil
		}).Doc("A bit, counted from the lowest of the first byte.").Example(`get_bit('\x02'::bytea, 1)`, "1"),
		ext.Func4("set_bit", setByteaBit).
			Doc("A binary string with one bit changed.").Example(`set_bit('\x02'::bytea, 0, 1)`, `\x03`),
		ext.Func1("bit_count", func(data types.ByteaValue) (count int64, _ error) {
			for i := range len(data) {
				count += int64(bits.OnesCount8(data[i]))
			}
			return count, nil
		}).Infallible().Doc("The number of bits that are set.").Example(`bit_count('\x0f01'::bytea)`, "5"),
	)
}

func checkByteaIndex(i int64, length int) error {
	if i < 0 || i >= int64(length) {
		return pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, length-1)
	}
	return nil
}

func withByte(c *ext.Context, data types.ByteaValue, i int, b byte) types.ByteaValue {
	out := append(c.Buffer(), data...)
	out[i] = b
	return types.ByteaValue(c.Text(out))
}

func setByteaBit(c *ext.Context, data types.ByteaValue, i int64, bit int32) (types.ByteaValue, error) {
	if err := checkByteaIndex(i, 8*len(data)); err != nil {
		return "", err
	}
	if bit != 0 && bit != 1 {
		return "", pgerr.New(pgerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return withByte(c, data, int(i/8), data[i/8]&^(1<<(i%8))|byte(bit)<<(i%8)), nil
}

type binaryFormat struct {
	encode func(dst []byte, data string) []byte
	decode func(dst []byte, s string) ([]byte, error)
}

func lookupBinaryFormat(name string) (binaryFormat, error) {
	switch strings.ToLower(name) {
	case "hex":
		return binaryFormat{bytea.EncodeHex, bytea.DecodeHex}, nil
	case "base64":
		return binaryFormat{bytea.EncodeBase64, bytea.DecodeBase64}, nil
	case "escape":
		return binaryFormat{bytea.EncodeEscape, bytea.DecodeEscape}, nil
	}
	return binaryFormat{}, pgerr.New(pgerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name)
}

func injectBinaryFormats(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func3("encode", func(c *ext.Context, data types.ByteaValue, name string) (string, error) {
			format, err := lookupBinaryFormat(name)
			if err != nil {
				return "", err
			}
			out := format.encode(c.Buffer(), string(data))
			return c.Text(out), text.CheckSize(c, len(out))
		}).Doc("A binary string as text, in the format hex, base64 or escape.").Example("encode('abc', 'base64')", "YWJj"),
		ext.Func3("decode", func(c *ext.Context, s, name string) (types.ByteaValue, error) {
			format, err := lookupBinaryFormat(name)
			if err != nil {
				return "", err
			}
			out, err := format.decode(c.Buffer(), s)
			return types.ByteaValue(c.Text(out)), err
		}).Doc("A binary string from text in the format hex, base64 or escape.").
			Example("decode('YWJj', 'base64')", `\x616263`),
	)
}

func injectEncodings(x *ext.Extensions) {
	x.InjectFunction(
		ext.Func3("convert_from", decodeCharacters).Signature(types.Text, types.Bytea, types.Name).
			Doc("The text that a binary string holds in an encoding.").Example(`convert_from('\xe9', 'LATIN1')`, "é"),
		ext.Func3("convert_to", encodeCharacters).Signature(types.Bytea, types.Text, types.Name).
			Doc("A text in an encoding.").Example("convert_to('é', 'UTF8')", `\xc3a9`),
		ext.Func4("convert", convertCharacters).Signature(types.Bytea, types.Bytea, types.Name, types.Name).
			Doc("Encoded text in another encoding.").Example(`convert('\xe9', 'LATIN1', 'UTF8')`, `\xc3a9`),
		ext.Func3("length", func(c *ext.Context, data, name string) (int32, error) {
			encoding, err := ext.Prepare(c, name, text.LookupEncoding)
			if err != nil {
				return 0, err
			}
			n, err := encoding.Length(data)
			return int32(n), err
		}).Signature(types.Int4, types.Bytea, types.Name).
			Doc("The number of characters that a binary string holds in an encoding.").
			Example(`length('\xc3a9'::bytea, 'UTF8')`, "1"),
		ext.Func0("pg_client_encoding", func() (string, error) { return "UTF8", nil }).Signature(types.Name).Infallible().
			Doc("The client's encoding, which is always UTF8.").Example("pg_client_encoding()", "UTF8"),
	)
}

func convertCharacters(c *ext.Context, data, fromName, toName string) (string, error) {
	from, err := ext.Prepare(c, fromName, text.LookupEncoding)
	if err != nil {
		return "", err
	}
	to, err := ext.Prepare(c, toName, text.LookupEncoding)
	if err != nil {
		return "", err
	}
	out, err := from.AppendConverted(c.Buffer(), data, to)
	return c.Text(out), err
}

func decodeCharacters(c *ext.Context, data, name string) (string, error) {
	encoding, err := ext.Prepare(c, name, text.LookupEncoding)
	if err != nil {
		return "", err
	}
	out, err := encoding.AppendDecoded(c.Buffer(), data)
	return c.Text(out), err
}

func encodeCharacters(c *ext.Context, s, name string) (string, error) {
	encoding, err := ext.Prepare(c, name, text.LookupEncoding)
	if err != nil {
		return "", err
	}
	out, err := encoding.AppendEncoded(c.Buffer(), s)
	return c.Text(out), err
}
