package core

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectOtherTypes(x *ext.Extensions) {
	x.InjectType(types.UUID)
	kernel.InjectComparisons(x, "uuid_", types.UUID, types.UUID)
	injectOID(x)
	injectChar(x)
	injectBits(x)
	injectAddresses(x)
	injectMACs(x)
	injectRanges(x)
}

func injectOID(x *ext.Extensions) {
	x.InjectType(types.OID)
	kernel.InjectComparisons(x, "oid", types.OID, types.OID)
	kernel.InjectMinMax(x, types.OID)
	x.InjectCast(ext.Implicit,
		ext.Func1("oid", func(n int16) (types.OIDValue, error) { return types.OIDValue(uint32(n)), nil }).Infallible(),
		ext.Func1("oid", func(n int32) (types.OIDValue, error) { return types.OIDValue(uint32(n)), nil }).Infallible(),
		ext.Func1("oid", func(n int64) (types.OIDValue, error) {
			if n < 0 || n > math.MaxUint32 {
				return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
			}
			return types.OIDValue(n), nil
		}))
	x.InjectCast(ext.Assignment,
		ext.Func1("int4", func(oid types.OIDValue) (int32, error) { return int32(oid), nil }).Infallible())
	x.InjectRelabel(ext.Assignment, types.OID, types.Int8)
}

func injectChar(x *ext.Extensions) {
	x.InjectType(types.Char)
	kernel.InjectComparisons(x, "char", types.Char, types.Char)
	codec := types.Char.Codec.(*types.Codec[int64])
	for _, t := range []*types.Type{types.Text, types.Varchar, types.Bpchar} {
		context := ext.Assignment
		x.InjectCast(context, ext.Func1("char", func(text string) (int64, error) { return codec.Parse(text, nil) }).
			Signature(types.Char, t).Infallible())
		if t == types.Text {
			context = ext.Implicit
		}
		x.InjectCast(context, ext.Func2(t.Name, func(c *ext.Context, char int64) (string, error) {
			return c.Text(codec.Append(c.Buffer(), char, nil)), nil
		}).Signature(t, types.Char).Infallible())
	}
	x.InjectCast(ext.Explicit,
		ext.Func1("int4", func(char types.CharValue) (int32, error) { return int32(int8(char)), nil }).Infallible(),
		ext.Func1("char", func(n int32) (types.CharValue, error) {
			if n != int32(int8(n)) {
				return 0, pgerr.New(pgerr.NumericValueOutOfRange, `"char" out of range`)
			}
			return types.CharValue(byte(n)), nil
		}))
}
