package datetime

import "strconv"

// intervalFields is an interval in the units that it is written in. The
// fields below a day share one sign, as do years and months.
type intervalFields struct {
	years, months, days, hours, minutes, seconds, micros int
}

func (v Interval) fields() intervalFields {
	t := int(v.Micros)
	return intervalFields{
		years: int(v.Months / 12), months: int(v.Months % 12), days: int(v.Days),
		hours: t / MicrosPerHour, minutes: t / MicrosPerMinute % 60,
		seconds: t / MicrosPerSecond % 60, micros: t % MicrosPerSecond,
	}
}

// Append appends the text form in the session's IntervalStyle.
func (v Interval) Append(dst []byte, set *Settings) []byte {
	switch set.IntervalStyle {
	case intervalVerbose:
		return v.appendVerbose(dst)
	case intervalSQL:
		return v.appendSQL(dst)
	case intervalISO:
		return v.appendISO(dst)
	default:
		return v.appendPostgres(dst)
	}
}

func appendInt(dst []byte, n int) []byte { return strconv.AppendInt(dst, int64(n), 10) }

func appendQuantity(dst []byte, n int, unit string) []byte {
	dst = append(append(appendInt(dst, n), ' '), unit...)
	if n != 1 {
		dst = append(dst, 's')
	}
	return dst
}

func (f intervalFields) appendClock(dst []byte, hourWidth int) []byte {
	dst = append(AppendPadded(dst, abs(f.hours), hourWidth), ':')
	dst = append(append2(dst, abs(f.minutes)), ':')
	return appendFraction(append2(dst, abs(f.seconds)), abs(f.micros))
}

func (f intervalFields) appendSeconds(dst []byte) []byte {
	return appendFraction(appendInt(dst, abs(f.seconds)), abs(f.micros))
}

var intervalUnitNames = [...]string{"year", "mon", "day", "hour", "min"}

// appendPostgres writes a plus sign only on a field that follows a negative one.
func (v Interval) appendPostgres(dst []byte) []byte {
	f, start := v.fields(), len(dst)
	afterNegative := false
	for i, n := range [...]int{f.years, f.months, f.days} {
		if n == 0 {
			continue
		}
		if afterNegative && n > 0 {
			dst = append(dst, '+')
		}
		dst = append(appendQuantity(dst, n, intervalUnitNames[i]), ' ')
		afterNegative = n < 0
	}
	switch {
	case v.Micros == 0 && len(dst) > start:
		return dst[:len(dst)-1]
	case v.Micros < 0:
		dst = append(dst, '-')
	case afterNegative:
		dst = append(dst, '+')
	}
	return f.appendClock(dst, 2)
}

// appendVerbose writes the sign of the first field as "ago", and the other
// fields relative to it.
func (v Interval) appendVerbose(dst []byte) []byte {
	if v == (Interval{}) {
		return append(dst, "@ 0"...)
	}
	f, sign := v.fields(), 1
	if v.Months < 0 || v.Months == 0 && (v.Days < 0 || v.Days == 0 && v.Micros < 0) {
		sign = -1
	}
	dst = append(dst, '@')
	for i, n := range [...]int{f.years, f.months, f.days, f.hours, f.minutes} {
		if n != 0 {
			dst = appendQuantity(append(dst, ' '), n*sign, intervalUnitNames[i])
		}
	}
	if micros := int(v.Micros % MicrosPerMinute); micros != 0 {
		dst = append(dst, ' ')
		if micros*sign < 0 {
			dst = append(dst, '-')
		}
		dst = append(f.appendSeconds(dst), " sec"...)
		if abs(micros) != MicrosPerSecond {
			dst = append(dst, 's')
		}
	}
	if sign < 0 {
		dst = append(dst, " ago"...)
	}
	return dst
}

// appendSQL writes the standard's form where there is one: a single sign, and
// either years and months or days and time. Otherwise every part has its sign.
func (v Interval) appendSQL(dst []byte) []byte {
	if v == (Interval{}) {
		return append(dst, '0')
	}
	f := v.fields()
	yearMonth := func(dst []byte) []byte {
		return appendInt(append(appendInt(dst, abs(f.years)), '-'), abs(f.months))
	}
	negative := v.Months < 0 || v.Days < 0 || v.Micros < 0
	positive := v.Months > 0 || v.Days > 0 || v.Micros > 0
	if negative && positive || v.Months != 0 && (v.Days != 0 || v.Micros != 0) {
		sign := func(n int64) byte {
			if n < 0 {
				return '-'
			}
			return '+'
		}
		dst = yearMonth(append(dst, sign(int64(v.Months))))
		dst = appendInt(append(dst, ' ', sign(int64(v.Days))), abs(f.days))
		return f.appendClock(append(dst, ' ', sign(v.Micros)), 1)
	}
	if negative {
		dst = append(dst, '-')
	}
	if v.Months != 0 {
		return yearMonth(dst)
	}
	if v.Days != 0 {
		dst = append(appendInt(dst, abs(f.days)), ' ')
	}
	return f.appendClock(dst, 1)
}

func (v Interval) appendISO(dst []byte) []byte {
	if v == (Interval{}) {
		return append(dst, "PT0S"...)
	}
	f := v.fields()
	dst = append(dst, 'P')
	for i, n := range [...]int{f.years, f.months, f.days, f.hours, f.minutes} {
		if i == 3 && v.Micros != 0 {
			dst = append(dst, 'T')
		}
		if n != 0 {
			dst = append(appendInt(dst, n), "YMDHM"[i])
		}
	}
	if f.seconds != 0 || f.micros != 0 {
		if v.Micros < 0 {
			dst = append(dst, '-')
		}
		dst = append(f.appendSeconds(dst), 'S')
	}
	return dst
}
