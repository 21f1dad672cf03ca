package datetime

import (
	"math"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var errDivisionByZero = pgerr.New(pgerr.DivisionByZero, "division by zero")

// newInterval checks the range of the fields; ok says that micros did not overflow.
func newInterval(months, days, micros int64, ok bool) (Interval, error) {
	if !ok || !fitsInt32(months) || !fitsInt32(days) {
		return Interval{}, errIntervalRange
	}
	return Interval{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

// Add adds field by field.
func (v Interval) Add(b Interval) (Interval, error) {
	micros, ok := addChecked(v.Micros, b.Micros)
	return newInterval(int64(v.Months)+int64(b.Months), int64(v.Days)+int64(b.Days), micros, ok)
}

// Sub subtracts field by field.
func (v Interval) Sub(b Interval) (Interval, error) {
	micros, ok := subChecked(v.Micros, b.Micros)
	return newInterval(int64(v.Months)-int64(b.Months), int64(v.Days)-int64(b.Days), micros, ok)
}

// Neg negates each field.
func (v Interval) Neg() (Interval, error) { return Interval{}.Sub(v) }

// Mul multiplies each field, and spills fractions into the smaller fields.
func (v Interval) Mul(factor float64) (Interval, error) {
	return scaled(float64(float64(v.Months)*factor), float64(float64(v.Days)*factor), float64(float64(v.Micros)*factor))
}

// Div divides each field, and spills fractions into the smaller fields.
func (v Interval) Div(divisor float64) (Interval, error) {
	if divisor == 0 {
		return Interval{}, errDivisionByZero
	}
	return scaled(float64(v.Months)/divisor, float64(v.Days)/divisor, float64(v.Micros)/divisor)
}

func floatFits(f float64, bits int) bool {
	limit := float64(uint64(1) << (bits - 1))
	return f >= -limit && f < limit
}

// scaled rounds at each step to six places, so that a third of a month is 10
// days and not just short of it. Its conversions keep the compiler from fusing
// operations, which would round differently.
func scaled(months, days, micros float64) (Interval, error) {
	if !floatFits(months, 32) || !floatFits(days, 32) {
		return Interval{}, errIntervalRange
	}
	round := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	spilledDays := round((months - math.Trunc(months)) * daysPerMonth)
	seconds := round((days - math.Trunc(days) + spilledDays - math.Trunc(spilledDays)) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	seconds -= carried * secondsPerDay
	micros = math.RoundToEven(micros + float64(seconds*MicrosPerSecond))
	return newInterval(int64(months), int64(days)+int64(spilledDays)+int64(carried), int64(micros), floatFits(micros, 64))
}

// carry moves whole units from small to large, and leaves the two with one sign.
func carry(large, small, unit int64) (int64, int64) {
	large, small = large+small/unit, small%unit
	switch {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	}
	return large, small
}

// JustifyHours turns each 24 hours into a day.
func (v Interval) JustifyHours() (Interval, error) {
	days, micros := carry(int64(v.Days), v.Micros, MicrosPerDay)
	return newInterval(int64(v.Months), days, micros, true)
}

// JustifyDays turns each 30 days into a month.
func (v Interval) JustifyDays() (Interval, error) {
	months, days := carry(int64(v.Months), int64(v.Days), daysPerMonth)
	return newInterval(months, days, v.Micros, true)
}

// Justify does both, and gives all fields one sign.
func (v Interval) Justify() (Interval, error) {
	days, micros := carry(int64(v.Months)*daysPerMonth+int64(v.Days), v.Micros, MicrosPerDay)
	return newInterval(days/daysPerMonth, days%daysPerMonth, micros, true)
}

// Reversed is Neg for an interval that is about to be added to a time. As in
// PostgreSQL, the smallest value of a field stays as it is.
func (v Interval) Reversed() Interval {
	return Interval{Months: -v.Months, Days: -v.Days, Micros: -v.Micros}
}
