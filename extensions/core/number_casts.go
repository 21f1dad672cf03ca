package core

import (
	"math"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectNumberCasts(x *ext.Extensions) {
	eachPair(integerTypes, func(_ string, from, to *types.Type) {
		if from.Size < to.Size {
			x.InjectRelabel(ext.Implicit, from, to)
		} else if from != to {
			x.InjectCast(ext.Assignment, kernel.NarrowInteger(from, to))
		}
	})
	for _, t := range integerTypes {
		x.InjectCast(ext.Implicit, kernel.IntegerToNumeric(t),
			ext.Func1("float4", func(n int64) (float32, error) { return float32(n), nil }).Signature(types.Float4, t).
				Infallible(),
			kernel.IntegerToFloat(t))
		x.InjectCast(ext.Assignment, floatToInteger(types.Float4, t), floatToInteger(types.Float8, t),
			ext.Func1(t.Name, func(n numeric.Numeric) (int64, error) { return n.Int(8 * int(t.Size)) }).
				Loop(kernel.NumericToIntegerLoop).Signature(t, types.Numeric))
	}
	x.InjectRelabel(ext.Implicit, types.Float4, types.Float8)
	x.InjectCast(ext.Implicit,
		ext.Func1("float4", numeric.Numeric.Float32),
		ext.Func1("float8", numeric.Numeric.Float64).Loop(kernel.NumericToFloatLoop),
		ext.Func2("numeric", numeric.Numeric.ApplyTypmod).Loop(kernel.TypmodLoop))
	x.InjectCast(ext.Assignment,
		ext.Func1("float4", func(f float64) (float32, error) {
			_, err := checkedFloat(float64(float32(f)), f, 0, f == 0)
			return float32(f), err
		}),
		ext.Func1("numeric", func(f float32) (numeric.Numeric, error) { return numeric.FromFloat32(f), nil }).Infallible(),
		ext.Func1("numeric", func(f float64) (numeric.Numeric, error) { return numeric.FromFloat64(f), nil }).
			Loop(kernel.FloatToNumericLoop).Infallible())
	x.InjectCast(ext.Explicit,
		ext.Func1("bool", func(n int32) (bool, error) { return n != 0, nil }).Infallible(),
		ext.Func1("int4", func(b bool) (int32, error) { return int32(simd.Bit(b)), nil }).Infallible())
	for _, t := range []*types.Type{types.Text, types.Varchar, types.Bpchar} {
		x.InjectCast(ext.Assignment, ext.Func1(t.Name, func(b bool) (string, error) { return strconv.FormatBool(b), nil }).
			Signature(t, types.Bool).Infallible())
	}
}

func floatToInteger(from, to *types.Type) *ext.Function {
	limit := math.Ldexp(1, 8*int(to.Size)-1)
	return ext.Func1(to.Name, func(f float64) (int64, error) {
		if f = math.RoundToEven(f); f >= -limit && f < limit {
			return int64(f), nil
		}
		return 0, kernel.OutOfRange(to)
	}).Loop(func(args []*vector.Vector, out *vector.Vector) bool {
		results := out.Ints()
		for row, f := range args[0].Floats() {
			if !(math.Abs(f) < limit-1) && !out.IsNull(row) {
				return false
			}
			results[row] = int64(math.RoundToEven(f))
		}
		return true
	}).Signature(to, from)
}
