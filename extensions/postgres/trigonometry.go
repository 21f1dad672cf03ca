package postgres

import (
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/libm"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const radiansPerDegree = math.Pi / 180

// realFunction is a function of one float. Its example is name(at) = result.
type realFunction struct {
	name       string
	compute    func(float64) float64
	low, high  float64 // the ends of its domain
	summary    string
	at, result string
}

func injectTrigonometry(x *ext.Extensions) {
	const finite = math.MaxFloat64
	all := math.Inf(1)
	errDomain := pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
	for _, f := range []realFunction{
		{"sin", libm.Sin, -finite, finite, "The sine of radians.", "0", "0"},
		{"cos", libm.Cos, -finite, finite, "The cosine of radians.", "0", "1"},
		{"tan", libm.Tan, -finite, finite, "The tangent of radians.", "0", "0"},
		{"cot", func(x float64) float64 {
			return 1 / libm.Tan(x)
		}, -finite, finite, "The cotangent of radians.", "0", "Infinity"},
		{"asin", libm.Asin, -1, 1, "The inverse sine, in radians.", "1", "1.5707963267948966"},
		{"acos", libm.Acos, -1, 1, "The inverse cosine, in radians.", "1", "0"},
		{"atan", libm.Atan, -all, all, "The inverse tangent, in radians.", "1", "0.7853981633974483"},
		{"sind", sinDegrees, -finite, finite, "The sine of degrees.", "30", "0.5"},
		{"cosd", cosDegrees, -finite, finite, "The cosine of degrees.", "60", "0.5"},
		{"tand", tanDegrees, -finite, finite, "The tangent of degrees.", "45", "1"},
		{"cotd", cotDegrees, -finite, finite, "The cotangent of degrees.", "45", "1"},
		{"asind", asinDegrees, -1, 1, "The inverse sine, in degrees.", "0.5", "30"},
		{"acosd", acosDegrees, -1, 1, "The inverse cosine, in degrees.", "0.5", "60"},
		{"atand", func(x float64) float64 {
			return exactDegrees(libm.Atan(x))
		}, -all, all, "The inverse tangent, in degrees.", "1", "45"},
		{"sinh", libm.Sinh, -all, all, "The hyperbolic sine.", "0", "0"},
		{"cosh", libm.Cosh, -all, all, "The hyperbolic cosine.", "0", "1"},
		{"tanh", libm.Tanh, -all, all, "The hyperbolic tangent.", "100", "1"},
		{"asinh", libm.Asinh, -all, all, "The inverse hyperbolic sine.", "0", "0"},
		{"acosh", libm.Acosh, 1, all, "The inverse hyperbolic cosine.", "1", "0"},
		{"atanh", libm.Atanh, -1, 1, "The inverse hyperbolic tangent.", "1", "Infinity"},
		{"erf", libm.Erf, -all, all, "The error function.", "10", "1"},
		{"erfc", libm.Erfc, -all, all, "The complementary error function.", "0", "1"},
	} {
		fn := ext.Func1(f.name, func(x float64) (float64, error) {
			if x < f.low || x > f.high {
				return 0, errDomain
			}
			return f.compute(x), nil
		}).Doc(f.summary).Example(f.name+"("+f.at+")", f.result)
		if f.low == -all {
			fn.Infallible()
		}
		x.InjectFunction(fn)
	}
	x.InjectFunction(
		ext.Func0("pi", func() (float64, error) { return math.Pi, nil }).Infallible().
			Doc("The number π.").Example("pi()", "3.141592653589793"),
		ext.Func2("atan2", func(y, x float64) (float64, error) { return libm.Atan2(y, x), nil }).Infallible().
			Doc("The inverse tangent of y/x, in radians.").Example("atan2(0, -1)", "3.141592653589793"),
		ext.Func2("atan2d", func(y, x float64) (float64, error) { return exactDegrees(libm.Atan2(y, x)), nil }).Infallible().
			Doc("The inverse tangent of y/x, in degrees.").Example("atan2d(1, 0)", "90"),
		ext.Func1("degrees", func(x float64) (float64, error) { return checkConverted(x, x/radiansPerDegree) }).
			Doc("Converts radians to degrees.").Example("degrees(pi())", "180"),
		ext.Func1("radians", func(x float64) (float64, error) { return checkConverted(x, x*radiansPerDegree) }).
			Doc("Converts degrees to radians.").Example("radians(180)", "3.141592653589793"))
}

func checkConverted(from, to float64) (float64, error) {
	switch {
	case math.IsInf(to, 0) && !math.IsInf(from, 0):
		return 0, number.ErrFloatOverflow
	case to == 0 && from != 0:
		return 0, number.ErrFloatUnderflow
	}
	return to, nil
}

// The functions of degrees are exact at 30, 45 and 60: each is scaled by what
// the C library gives there, so that its rounding errors cancel.

func radiansOf(degrees float64) float64 { return degrees * radiansPerDegree }

var (
	sin30, versin60    = libm.Sin(radiansOf(30)), 1 - libm.Cos(radiansOf(60))
	asinHalf, acosHalf = libm.Asin(0.5), libm.Acos(0.5)
	tan45, cot45       = quadrantSin(45) / quadrantCos(45), quadrantCos(45) / quadrantSin(45)
)

func exactDegrees(radians float64) float64 { return radians / (math.Pi / 4) * 45 }

func sinUpTo30(x float64) float64 { return libm.Sin(radiansOf(x)) / sin30 / 2 }

func cosUpTo60(x float64) float64 { return 1 - (1-libm.Cos(radiansOf(x)))/versin60/2 }

func quadrantSin(x float64) float64 {
	if x <= 30 {
		return sinUpTo30(x)
	}
	return cosUpTo60(90 - x)
}

func quadrantCos(x float64) float64 {
	if x <= 60 {
		return cosUpTo60(x)
	}
	return sinUpTo30(90 - x)
}

// firstQuadrant reflects an angle into 0 to 90, and gives the signs of its sine and cosine.
func firstQuadrant(x float64) (reflected, sinSign, cosSign float64) {
	x, sinSign, cosSign = math.Mod(x, 360), 1, 1
	if x < 0 {
		x, sinSign = -x, -1
	}
	if x > 180 {
		x, sinSign = 360-x, -sinSign
	}
	if x > 90 {
		x, cosSign = 180-x, -1
	}
	return x, sinSign, cosSign
}

func sinDegrees(x float64) float64 {
	x, sign, _ := firstQuadrant(x)
	return sign * quadrantSin(x)
}

func cosDegrees(x float64) float64 {
	x, _, sign := firstQuadrant(x)
	return sign * quadrantCos(x)
}

// Adding 0 turns a negative zero into a plain one.
func tanDegrees(x float64) float64 {
	x, sinSign, cosSign := firstQuadrant(x)
	return sinSign*cosSign*(quadrantSin(x)/quadrantCos(x)/tan45) + 0
}

func cotDegrees(x float64) float64 {
	x, sinSign, cosSign := firstQuadrant(x)
	return sinSign*cosSign*(quadrantCos(x)/quadrantSin(x)/cot45) + 0
}

func asinDegrees(x float64) float64 {
	switch {
	case x < 0:
		return -asinDegrees(-x)
	case x <= 0.5:
		return libm.Asin(x) / asinHalf * 30
	}
	return 90 - acosDegrees(x)
}

func acosDegrees(x float64) float64 {
	if x <= 0.5 {
		return 90 - asinDegrees(x)
	}
	return libm.Acos(x) / acosHalf * 60
}
