package javatime

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func notA(what, text string) error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, `"%s" is not %s`, text, what)
}

// field reads a number into r.
func (s *scanner) field(r *reading, f field, fewest, most int) bool {
	n, ok := s.number(fewest, most)
	r.set(f, n)
	return ok
}

// isoDate reads a calendar, ordinal or week date, whose later parts may be missing.
func (s *scanner) isoDate(r *reading) bool {
	sign, _ := s.sign()
	ok := s.field(r, year, 1, 9)
	r.values[year] *= sign
	switch {
	case s.skipFolded("-W"):
		r.set(weekYear, r.values[year])
		return ok && s.field(r, week, 1, 2) && (!s.skip("-") || s.field(r, weekday, 1, 1))
	case !s.skip("-"):
		return ok
	case s.run() == 3:
		return ok && s.field(r, dayOfYear, 3, 3)
	}
	return ok && s.field(r, month, 1, 2) && (!s.skip("-") || s.field(r, day, 1, 2))
}

// ReadISODate reads a date of ISO 8601.
func ReadISODate(text string) (datetime.Date, error) {
	s, r := scanner(text), reading{}
	if !s.isoDate(&r) || s != "" {
		return 0, notA("an ISO 8601 date", text)
	}
	m, err := r.resolve(text, true)
	return m.Date, err
}

// ReadISO reads a timestamp of ISO 8601, rounded to microseconds. Its last part may have a fraction.
func ReadISO(text string, zone *datetime.Zone) (Moment, error) {
	s, r := scanner(text), reading{zone: zone}
	ok, nanos := strings.HasPrefix(text, "T") || s.isoDate(&r), 0
	if ok && s.skipFolded("T") {
		if s.field(&r, hour, 1, 2) {
			unit := 3600
			for f := minute; f <= second && ok && s.skip(":"); f++ {
				ok, unit = s.field(&r, f, 1, 2), unit/60
			}
			if ok && (s.skip(".") || s.skip(",")) {
				nanos, ok = s.nanos(9)
				nanos *= unit
			}
		}
		if ok && s != "" {
			r.zone, ok = s.offset("")
		}
	}
	if !ok || s != "" {
		return Moment{}, notA("an ISO 8601 timestamp", text)
	}
	m, err := r.resolve(text, true)
	m.Time += datetime.Time((nanos + 500) / 1000)
	return m, err
}

func trimControls(text string) scanner {
	return scanner(strings.TrimFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }))
}

func (s *scanner) sparkDate(r *reading) bool {
	sign, _ := s.sign()
	ok := s.field(r, year, 4, 7)
	r.values[year] *= sign
	return ok && (!s.skip("-") || s.field(r, month, 1, 2) && (!s.skip("-") || s.field(r, day, 1, 2)))
}

// ReadSparkDate reads a date as Spark's cast does, which ignores all that follows a space or a T.
func ReadSparkDate(text string) (datetime.Date, error) {
	s, r := trimControls(text), reading{}
	if !s.sparkDate(&r) || s != "" && (!r.has[day] || s[0] != ' ' && s[0] != 'T') {
		return 0, notA("a date", text)
	}
	m, err := r.resolve(text, true)
	return m.Date, err
}

// ReadSparkTimestamp reads a timestamp as Spark's cast does. A time alone is today's.
func ReadSparkTimestamp(text string, set *datetime.Settings) (Moment, error) {
	s, r := trimControls(text), reading{zone: set.Zone}
	timeOnly := s.skip("T") || s.run() <= 2 && strings.HasPrefix(string(s[s.run():]), ":")
	ok := timeOnly || s.sparkDate(&r)
	if ok && (timeOnly || r.has[day] && (s.skip(" ") || s.skip("T"))) {
		ok = s.field(&r, hour, 1, 2) &&
			(!s.skip(":") || s.field(&r, minute, 1, 2) && (!s.skip(":") || s.field(&r, second, 1, 2)))
		if ok && r.has[second] && s.skip(".") {
			r.values[fraction], _ = s.nanos(len(s))
		}
		if ok && r.has[second] && s != "" {
			zone, err := LookupZone(strings.TrimSpace(string(s)))
			r.zone, ok, s = zone, err == nil, ""
		}
	}
	if !ok || s != "" {
		return Moment{}, notA("a timestamp", text)
	}
	m, err := r.resolve(text, true)
	if timeOnly {
		m.Date = set.Now().Date(m.Zone)
	}
	return m, err
}
