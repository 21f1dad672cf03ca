package presto

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
)

func injectDistributions(x *ext.Extensions) {
	packkit.Define(x, "The normal distribution of a mean and a deviation, up to a value.", "normal_cdf(5, 2, 5)", "0.5",
		ext.Func3("normal_cdf", normalCDF))
	packkit.Define(x, "The value up to which a normal distribution has a probability.", "inverse_normal_cdf(5, 2, 0.5)", "5",
		ext.Func3("inverse_normal_cdf", inverseNormalCDF))
	packkit.Define(x, "The beta distribution of two shapes, up to a value.", "beta_cdf(2, 3, 1)", "1",
		ext.Func3("beta_cdf", ofBeta(mathext.RegIncBeta)))
	packkit.Define(x, "The value up to which a beta distribution has a probability.", "inverse_beta_cdf(2, 3, 0)", "0",
		ext.Func3("inverse_beta_cdf", ofBeta(mathext.InvRegIncBeta)))
	packkit.Define(x, "The lower end of the Wilson score interval, from successes, trials and a z-score.",
		"wilson_interval_lower(1, 2, 0)", "0.5",
		ext.Func3("wilson_interval_lower", wilsonBound(-1)))
	packkit.Define(x, "The upper end of the Wilson score interval, from successes, trials and a z-score.",
		"wilson_interval_upper(1, 2, 0)", "0.5",
		ext.Func3("wilson_interval_upper", wilsonBound(1)))
}

func normalCDF(mean, deviation, value float64) (float64, error) {
	if !(deviation > 0) {
		return 0, packkit.Invalid("the standard deviation must be above 0")
	}
	return (1 + math.Erf((value-mean)/(deviation*math.Sqrt2))) / 2, nil
}

func inverseNormalCDF(mean, deviation, p float64) (float64, error) {
	if deviation > 0 && p > 0 && p < 1 {
		return mean + deviation*math.Sqrt2*math.Erfinv(2*p-1), nil
	}
	return 0, packkit.Invalid("the standard deviation must be above 0, and the probability between 0 and 1")
}

func ofBeta(f func(a, b, x float64) float64) func(a, b, x float64) (float64, error) {
	return func(a, b, x float64) (float64, error) {
		if a > 0 && b > 0 && x >= 0 && x <= 1 {
			return f(a, b, x), nil
		}
		return 0, packkit.Invalid("the shapes of a beta distribution must be above 0, and the value from 0 to 1")
	}
}

func wilsonBound(side float64) func(successes, trials int64, z float64) (float64, error) {
	return func(successes, trials int64, z float64) (float64, error) {
		if successes < 0 || trials <= 0 || successes > trials || z < 0 || math.IsNaN(z) {
			return 0, packkit.Invalid(
				"a Wilson interval needs some trials, from 0 to that many successes, and a z-score that is not negative")
		}
		n := float64(trials)
		p := float64(successes) / n
		return (p + z*z/(2*n) + side*z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))) / (1 + z*z/n), nil
	}
}
