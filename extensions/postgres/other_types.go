package postgres

import (
	"crypto/rand"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/bitstring"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectOtherTypes(x *ext.Extensions) {
	x.InjectFunction(ext.Func0("gen_random_uuid", randomUUID).Volatile().
		Doc("A random UUID, of version 4.").Example("substr(gen_random_uuid()::text, 15, 1)", "4"))
	injectBitStrings(x)
	injectAddresses(x)
	injectRanges(x)
	injectSizes(x)
	injectHashes(x)
	injectMoney(x)
	injectTextSearch(x)
}

func randomUUID() (types.UUIDValue, error) {
	var uuid [16]byte
	_, err := rand.Read(uuid[:])
	uuid[6], uuid[8] = uuid[6]&0x0f|0x40, uuid[8]&0x3f|0x80
	return types.UUIDValue(uuid[:]), err
}

func injectBitStrings(x *ext.Extensions) {
	bit := types.Bit
	x.InjectFunction(
		ext.Func1("bit_count", func(bits types.BitValue) (int64, error) {
			return int64(strings.Count(string(bits), "1")), nil
		}).Infallible().
			Doc("The number of bits that are set.").Example("bit_count(B'1011')", "3"),
		ext.Func2("get_bit", bitStringAt).Doc("One bit, counted from 0 on the left.").Example("get_bit(B'1011', 1)", "0"),
		ext.Func3("set_bit", bitStringWith).
			Doc("Changes one bit, counted from 0 on the left.").Example("set_bit(B'1011', 1, 1)", "1111"),
		foldAggregate("bit_and", bitstring.And).Signature(bit, bit).Doc("The bitwise AND of the values."),
		foldAggregate("bit_or", bitstring.Or).Signature(bit, bit).Doc("The bitwise OR of the values."),
		foldAggregate("bit_xor", bitstring.Xor).Signature(bit, bit).Doc("The bitwise exclusive OR of the values."),
	)
}

func bitStringAt(bits types.BitValue, index int32) (int32, error) {
	if index < 0 || int(index) >= len(bits) {
		return 0, pgerr.New(pgerr.ArraySubscriptError, "bit index %d out of valid range (0..%d)", index, len(bits)-1)
	}
	return int32(bits[index] & 1), nil
}

func bitStringWith(bits types.BitValue, index, bit int32) (types.BitValue, error) {
	if _, err := bitStringAt(bits, index); err != nil {
		return "", err
	}
	if bit != 0 && bit != 1 {
		return "", pgerr.New(pgerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return bits[:index] + types.BitValue('0'+bit) + bits[index+1:], nil
}

// foldAggregate combines values two at a time, by an operation in which their order does not matter.
func foldAggregate(name string, combine func(a, b string) (string, error)) *ext.Function {
	type state = ext.Nullable[string]
	add := func(s *state, value string) (err error) {
		if s.Valid {
			value, err = combine(s.Value, value)
		}
		*s = state{Value: value, Valid: true}
		return err
	}
	merge := func(into, from *state) error {
		if !from.Valid {
			return nil
		}
		return add(into, from.Value)
	}
	return ext.Aggregate1(name, add, merge, func(_ *ext.Context, s *state) (state, error) { return *s, nil })
}
