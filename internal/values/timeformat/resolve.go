package timeformat

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Reading is what a template found in a text. Fields that it lacks are those
// of 0001-01-01 00:00 BC.
type Reading struct {
	// Date may lie outside the range of dates.
	Date datetime.Date
	Time datetime.Time
	// Offset is in seconds east of Greenwich.
	Offset    int
	HasOffset bool
	// Precision is the digits of a second that FF1 to FF6 ask for, or -1.
	Precision int32
}

// ParseDate reads a text as to_date does.
func (t *Template) ParseDate(s string) (datetime.Date, error) {
	got, err := t.parse(s, false)
	if err == nil && !got.Date.InRange() {
		err = pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, s)
	}
	return got.Date, err
}

// ParseTimestampTZ reads a text as to_timestamp does, by default in a zone.
func (t *Template) ParseTimestampTZ(s string, z *datetime.Zone) (datetime.TimestampTZ, error) {
	got, err := t.parse(s, false)
	if err != nil {
		return 0, err
	}
	if got.HasOffset {
		got.Time, z = got.Time-datetime.Time(got.Offset*datetime.MicrosPerSecond), nil
	}
	instant, err := got.Date.Instant(got.Time, z)
	return instant.Round(got.Precision), err
}

// ParseStrict reads a text by the SQL standard's rules, as jsonpath does: it
// must have the template's own separators, and nothing more or less.
func (t *Template) ParseStrict(s string) (Reading, error) {
	for _, it := range t.items {
		if it.field == separator && !strings.Contains("-./,':; ", it.text) {
			return Reading{}, badFormat(`invalid datetime format separator: "%s"`, it.text)
		}
	}
	return t.parse(s, true)
}

// Parts reports whether the template has fields of a date, of a time and of a zone.
func (t *Template) Parts() (hasDate, hasTime, hasZone bool) {
	for _, it := range t.items {
		switch f := it.field; {
		case f >= zoneName && f <= zoneMinute:
			hasZone = true
		case f == meridiem || f >= hour12 && f <= secondOfDay:
			hasTime = true
		case f > fixedFormat:
			hasDate = true
		}
	}
	return hasDate, hasTime, hasZone
}

func (t *Template) parse(s string, strict bool) (got Reading, err error) {
	r := reader{text: s, rest: s, fixed: strict, strict: strict, precision: -1}
	if err = r.read(t.items); err != nil {
		return got, err
	}
	hour, err := r.hour()
	if err != nil {
		return got, err
	}
	if got.Date, err = r.date(); err != nil {
		return got, err
	}
	if got.Time, err = r.time(hour); err != nil {
		return got, err
	}
	hours, minutes := r.values[zoneHour], r.values[zoneMinute]
	if uint(hours) > 15 || uint(minutes) > 59 {
		return got, pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, s)
	}
	got.Offset, got.HasOffset, got.Precision = r.zoneSign*(hours*60+minutes)*60, r.zoneSign != 0, r.precision
	return got, nil
}

func (r *reader) overflow() error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, r.text)
}

// or returns a field, or another value if it was not given.
func (r *reader) or(f field, otherwise int) int {
	if r.values[f] != 0 {
		return r.values[f]
	}
	return otherwise
}

func (r *reader) hour() (int, error) {
	h := r.or(hour24, r.values[secondOfDay]/3600)
	if !r.twelveHours {
		return h, nil
	}
	if h < 1 || h > 12 {
		return 0, badFormat(`hour "%d" is invalid for the 12-hour clock`, h).
			WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
	}
	return h%12 + 12*r.values[meridiem], nil
}

func (r *reader) time(h int) (datetime.Time, error) {
	total := r.values[secondOfDay]
	m, s := r.or(minute, total/60%60), r.or(second, total%60)
	micro := r.values[millisecond]*1000 + r.values[microsecond]
	if uint(h) > 23 || uint(m) > 59 || uint(s) > 59 || uint(micro) >= datetime.MicrosPerSecond {
		return 0, r.overflow()
	}
	return datetime.TimeOf(h, m, s, micro), nil
}

// year returns the astronomical year. A century counts only beside a year of at most two digits.
func (r *reader) year() int {
	y, c, sign := r.values[year], r.values[century], 1-2*r.values[era]
	switch c *= sign; {
	case y == 0 && c > 0:
		return (c-1)*100 + 1
	case y == 0 && c < 0:
		return c*100 + 1
	case c == 0 || r.yearDigits > 2:
		y *= sign
	case y%100 == 0:
		y = c * 100
	case c > 0:
		y = (c-1)*100 + y%100
	default:
		y = (c+1)*100 - y%100
	}
	if y < 0 {
		return y + 1
	}
	return y
}

func (r *reader) date() (datetime.Date, error) {
	const farYears = 1 << 31
	y, m, d := r.year(), 1, 1
	if y <= -farYears || y >= farYears {
		return 0, r.overflow()
	}
	whole := false // whether a day of the calendar has been named at once
	setDate := func(date datetime.Date) {
		y, m, d = date.Civil()
		whole = true
	}
	if n := r.values[julianDay]; n != 0 {
		setDate(datetime.Date(n - datetime.JulianEpochDays))
	}
	dayOfYear := r.values[yearDay]
	if week := r.values[yearWeek]; week != 0 && r.calendar == isoWeeks {
		const monday = 2
		offset := r.or(weekday, monday) - monday
		if offset < 0 {
			offset = 6
		}
		setDate(datetime.ISOWeekStart(y, week) + datetime.Date(offset))
	} else if week != 0 {
		dayOfYear = (week-1)*7 + 1
	}
	if week := r.values[monthWeek]; week != 0 {
		r.values[day] = (week-1)*7 + 1
	}
	m, d = r.or(month, m), r.or(day, d)
	if dayOfYear != 0 && (m <= 1 || d <= 1) {
		if y == 0 && r.values[era] == 0 {
			return 0, badFormat("cannot calculate day of year without year information")
		}
		if r.calendar == isoWeeks {
			setDate(datetime.ISOWeekStart(y, 1) + datetime.Date(dayOfYear-1))
		} else {
			m, d = fillFromYearDay(y, m, d, dayOfYear)
			whole = true
		}
	}
	// Without a year, a day may run over into the next month.
	whole = whole || r.values[month] != 0 && (r.values[year] != 0 || r.values[century] != 0)
	if m < 1 || m > 12 || d < 1 || d > 31 || whole && d > datetime.DaysInMonth(y, m) {
		return 0, r.overflow()
	}
	return datetime.DateOf(y, m, d), nil
}

// fillFromYearDay supplies the month and the day that are still at their defaults.
func fillFromYearDay(y, m, d, dayOfYear int) (month, day int) {
	month, day = 1, dayOfYear
	for ; month <= 12 && day > datetime.DaysInMonth(y, month); month++ {
		day -= datetime.DaysInMonth(y, month)
	}
	if m > 1 {
		month = m
	}
	if d > 1 {
		day = d
	}
	return month, day
}
