package datetime

import (
	"math"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// MakeDate builds a date from its fields. A negative year is BC.
func MakeDate(year, month, day int) (Date, error) {
	astronomical := year
	if year < 0 {
		astronomical++
	}
	if year == 0 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(astronomical, month) {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", astronomical,
			month, day)
	}
	if d := DateOf(astronomical, month, day); d.InRange() {
		return d, nil
	}
	return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", astronomical, month, day)
}

// MakeTime builds a time of day from its fields.
func MakeTime(hour, minute int, seconds float64) (Time, error) {
	if micros := math.RoundToEven(seconds * MicrosPerSecond); micros >= 0 && micros <= MicrosPerMinute {
		if second, micro := int(micros)/MicrosPerSecond, int(micros)%MicrosPerSecond; validClock(hour, minute, second, micro) {
			return TimeOf(hour, minute, second, micro), nil
		}
	}
	return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, seconds)
}

// MakeTimestamp builds a timestamp from its fields. A negative year is BC.
func MakeTimestamp(year, month, day, hour, minute int, seconds float64) (Timestamp, error) {
	d, err := MakeDate(year, month, day)
	if err != nil {
		return 0, err
	}
	t, err := MakeTime(hour, minute, seconds)
	if err != nil {
		return 0, err
	}
	return d.At(t)
}

// MakeInterval builds an interval from fields that each fit in 32 bits.
func MakeInterval(years, months, weeks, days, hours, minutes int64, seconds float64) (Interval, error) {
	fine := math.RoundToEven(seconds * MicrosPerSecond)
	micros, ok := mulAddChecked(hours*60+minutes, MicrosPerMinute, int64(fine))
	return newInterval(years*12+months, weeks*7+days, micros, ok && floatFits(fine, 64))
}

// FromUnixSeconds converts seconds since 1970-01-01 00:00 UTC.
func FromUnixSeconds(seconds float64) (TimestampTZ, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return Infinity, nil
	case math.IsInf(seconds, -1):
		return NegInfinity, nil
	}
	micros := math.RoundToEven((seconds - unixEpochSeconds) * MicrosPerSecond)
	if t := TimestampTZ(micros); floatFits(micros, 64) && t.InRange() {
		return t, nil
	}
	return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `timestamp out of range: "%g"`, seconds)
}

// LookupZoneOrOffset is LookupZone, except that it reads "+03" as east of
// Greenwich, as in a timestamp's text.
func LookupZoneOrOffset(name string) (*Zone, error) {
	if isDigit(at(name, 0)) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid input syntax for type numeric time zone: "%s"`, name).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	}
	switch offset, f := parseOffset(name); f {
	case noFault:
		return fixedZone("", "", offset), nil
	case offsetOverflow:
		return nil, pgerr.New(pgerr.InvalidParameterValue, `numeric time zone "%s" out of range`, name)
	default:
		return LookupZone(name)
	}
}
