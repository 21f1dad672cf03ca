package datetime

import "github.com/pgsparkd/pgsparkd/sql/pgerr"

// ParseDate reads any spelling of a date.
func ParseDate(s string, set *Settings) (Date, error) {
	if d, ok := scanISODate(s); ok && len(s) == isoDateLength {
		return d, nil
	}
	r := reader{set: set}
	if err := r.read(s, "date", maxDateText); err != nil {
		return 0, err
	}
	if r.infinity != 0 {
		return Date(r.infinity), nil
	}
	if d := r.date(); d.InRange() {
		return d, nil
	}
	return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, s)
}

// ParseTimestamp reads any spelling of a timestamp. It ignores a zone.
func ParseTimestamp(s string, set *Settings) (Timestamp, error) {
	if t, _, _, ok := scanISOTimestamp(s); ok {
		return t, nil
	}
	r := reader{set: set}
	if err := r.read(s, "timestamp", maxTimestampText); err != nil {
		return 0, err
	}
	return r.timestamp(s, 0)
}

// ParseTimestampTZ reads any spelling of a timestamp, by default in the session's zone.
func ParseTimestampTZ(s string, set *Settings) (TimestampTZ, error) {
	if t, offset, hasOffset, ok := scanISOTimestamp(s); ok {
		if !hasOffset {
			return t.InZone(set.Zone)
		}
		return TimestampTZ(int64(t) - int64(offset)*MicrosPerSecond), nil
	}
	r := reader{set: set}
	if err := r.read(s, "timestamp with time zone", maxTimestampText); err != nil {
		return 0, err
	}
	t, err := r.timestamp(s, r.offset)
	return TimestampTZ(t), err
}

// ParseTime reads any spelling of a time of day. It ignores a zone.
func ParseTime(s string, set *Settings) (Time, error) {
	if t, rest, ok := scanISOClock(s); ok && rest == "" {
		return t, nil
	}
	r := reader{set: set, timeOnly: true}
	err := r.read(s, "time", maxDateText)
	return r.time(), err
}

// ParseTimeTZ reads any spelling of a time of day, by default with today's
// offset in the session's zone.
func ParseTimeTZ(s string, set *Settings) (TimeTZ, error) {
	r := reader{set: set, timeOnly: true}
	err := r.read(s, "time with time zone", maxDateText)
	return NewTimeTZ(r.time(), r.offset), err
}

func (r *reader) timestamp(text string, offset int) (Timestamp, error) {
	if r.infinity != 0 {
		return Timestamp(r.infinity), nil
	}
	t, ok := wallClock(r.date(), r.time())
	if t -= Timestamp(offset) * MicrosPerSecond; !ok || !t.InRange() {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, text)
	}
	return t, nil
}

// The scanners below take the ISO spellings that files hold, at a fraction of
// the general reader's cost, and leave to it whatever else they meet.

const isoDateLength = len("2000-01-01")

// twoDigits returns the number at s[i:i+2], or one too large for any field.
func twoDigits(s string, i int) int {
	if tens, ones := s[i]-'0', s[i+1]-'0'; tens < 10 && ones < 10 {
		return int(tens*10 + ones)
	}
	return 1 << 16
}

func scanISODate(s string) (Date, bool) {
	if len(s) < isoDateLength || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	year, month, day := twoDigits(s, 0)*100+twoDigits(s, 2), twoDigits(s, 5), twoDigits(s, 8)
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) {
		return 0, false
	}
	return DateOf(year, month, day), true
}

func scanISOClock(s string) (t Time, rest string, ok bool) {
	if len(s) < 8 || s[2] != ':' || s[5] != ':' {
		return 0, "", false
	}
	hour, minute, second := twoDigits(s, 0), twoDigits(s, 3), twoDigits(s, 6)
	micro, i := 0, 8
	if at(s, i) == '.' {
		i++
		for scale := MicrosPerSecond / 10; scale > 0 && isDigit(at(s, i)); scale /= 10 {
			micro += int(s[i]-'0') * scale
			i++
		}
	}
	return TimeOf(hour, minute, second, micro), s[i:], hour < 24 && minute < 60 && second < 60
}

func scanISOTimestamp(s string) (t Timestamp, offset int, hasOffset, ok bool) {
	d, ok := scanISODate(s)
	if !ok || len(s) == isoDateLength {
		return Timestamp(d * MicrosPerDay), 0, false, ok
	}
	clock, rest, ok := scanISOClock(s[isoDateLength+1:])
	if c := s[isoDateLength]; !ok || c != ' ' && c != 'T' {
		return 0, 0, false, false
	}
	t = Timestamp(int64(d)*MicrosPerDay + int64(clock))
	if rest == "" || rest == "Z" {
		return t, 0, rest != "", true
	}
	if len(rest) != 3 && (len(rest) != 6 || rest[3] != ':') || rest[0] != '+' && rest[0] != '-' {
		return 0, 0, false, false
	}
	hour, minute := twoDigits(rest, 1), 0
	if len(rest) == 6 {
		minute = twoDigits(rest, 4)
	}
	if offset = hour*3600 + minute*60; rest[0] == '-' {
		offset = -offset
	}
	return t, offset, true, hour <= maxOffsetHours && minute < 60
}
