package javatime

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Append writes a moment by the pattern.
func (p *Pattern) Append(dst []byte, m Moment) ([]byte, error) { return p.append(dst, p.elements, m) }

// HasZone reports whether the pattern has an offset or a zone.
func (p *Pattern) HasZone() bool {
	for _, e := range p.elements {
		if e.field == offset || e.field == zoneID || e.field == zoneAbbreviation {
			return true
		}
	}
	return false
}

func (p *Pattern) append(dst []byte, elements []element, m Moment) (_ []byte, err error) {
	y, mon, d := m.Date.Civil()
	h, minutes, seconds, micro := m.Time.Clock()
	for i := range elements {
		var n int
		e := &elements[i]
		switch e.field {
		case literal:
			dst = append(dst, e.text...)
			continue
		case year:
			n = y
		case yearOfEra:
			n = max(y, 1-y)
		case weekYear:
			n, _ = m.Date.ISOWeek()
		case century:
			n = max(y, -y) / 100
		case quarter:
			n = (mon + 2) / 3
		case month:
			n = mon
		case week:
			_, n = m.Date.ISOWeek()
		case dayOfYear:
			n = m.Date.YearDay()
		case day:
			n = d
		case weekday:
			n = m.Date.ISOWeekday()
		case dayOfAlignedWeek:
			n = (d-1)%7 + 1
		case hour:
			n = h
		case hourFrom1:
			n = (h+23)%24 + 1
		case halfDayHour:
			n = h % 12
		case halfDayHourFrom1:
			n = (h+11)%12 + 1
		case minute:
			n = minutes
		case second:
			n = seconds
		case fraction:
			dst = p.appendFraction(dst, micro, e.width)
			continue
		default:
			if dst, err = p.appendText(dst, e, m); err != nil {
				return nil, err
			}
			continue
		}
		switch {
		case e.firstYear != 0:
			n = max(n, -n) % 100
		case n < 0:
			dst, n = append(dst, '-'), -n
		case p.strict && n > 9999 && e.width == 4:
			dst = append(dst, '+')
		}
		if e.width == 2 && n < 100 {
			dst = append(dst, byte('0'+n/10), byte('0'+n%10))
		} else {
			dst = datetime.AppendPadded(dst, n, e.width)
		}
	}
	return dst, nil
}

func (p *Pattern) appendFraction(dst []byte, micro, width int) []byte {
	if !p.strict {
		micro -= micro % 1000 // Joda-Time counts milliseconds
	}
	end := len(dst) + width
	for dst = datetime.AppendPadded(dst, micro, 6); len(dst) < end; {
		dst = append(dst, '0')
	}
	return dst[:end]
}

var (
	shortEras, longEras         = []string{"BC", "AD"}, []string{"Before Christ", "Anno Domini"}
	meridiems                   = []string{"AM", "PM"}
	shortQuarters, longQuarters = []string{"Q1", "Q2", "Q3", "Q4"}, []string{
		"1st quarter", "2nd quarter", "3rd quarter", "4th quarter",
	}
	shortMonths, shortDays = abbreviated(datetime.MonthNames[:]), abbreviated(datetime.DayNames[:])
)

func abbreviated(names []string) (short []string) {
	for _, name := range names {
		short = append(short, name[:3])
	}
	return short
}

// names returns the words of a field.
func (p *Pattern) names(f field, long bool) []string {
	pick := func(short, full []string) []string {
		if long {
			return full
		}
		return short
	}
	switch f {
	case era:
		long = long && p.strict
		return pick(shortEras, longEras)
	case monthName:
		return pick(shortMonths, datetime.MonthNames[:])
	case weekdayName:
		return pick(shortDays, datetime.DayNames[:])
	case quarterName:
		return pick(shortQuarters, longQuarters)
	}
	return meridiems
}

func (p *Pattern) appendText(dst []byte, e *element, m Moment) ([]byte, error) {
	y, mon, _ := m.Date.Civil()
	var i int
	switch e.field {
	case optional:
		return p.append(dst, e.inner, m)
	case offset:
		if m.Offset() == 0 && e.zero != "" {
			return append(dst, e.zero...), nil
		}
		return appendOffset(dst, m.Offset(), e.text), nil
	case zoneID:
		return append(dst, ZoneName(m.Zone)...), nil
	case zoneAbbreviation:
		return appendZoneAbbreviation(dst, m, e.width >= 4)
	case era:
		i = min(max(y, 0), 1)
	case meridiem:
		i = int(m.Time / (12 * datetime.MicrosPerHour) % 2)
	case monthName:
		i = mon - 1
	case weekdayName:
		i = m.Date.Weekday()
	case quarterName:
		i = (mon - 1) / 3
	}
	return append(dst, p.names(e.field, e.width >= 4)[i]...), nil
}

func appendZoneAbbreviation(dst []byte, m Moment, long bool) ([]byte, error) {
	name, abbreviation := ZoneName(m.Zone), m.Zone.RuleAt(m.instantAt(m.Offset())).Abbrev
	switch {
	case !isLetter(name[0]):
		return append(dst, name...), nil
	case long && name == "UTC":
		return append(dst, "Coordinated Universal Time"...), nil
	case long || abbreviation == "" || !isLetter(abbreviation[0]):
		return nil, pgerr.Unsupported("Java's display name of the time zone %s", name)
	}
	return append(dst, abbreviation...), nil
}

// appendOffset writes by a layout such as +HH:MM:ss, in which the parts in lower case are left out when they are 0.
func appendOffset(dst []byte, seconds int, layout string) []byte {
	prefix, layout, _ := strings.Cut(layout, "+")
	dst = append(append(dst, prefix...), "+-"[min(max(-seconds, 0), 1)])
	seconds = max(seconds, -seconds)
	dst = datetime.AppendPadded(dst, seconds/3600, strings.Count(layout, "H"))
	part := func(n int) {
		if strings.Contains(layout, ":") {
			dst = append(dst, ':')
		}
		dst = datetime.AppendPadded(dst, n, 2)
	}
	if minutes := seconds / 60 % 60; minutes != 0 || strings.Contains(layout, "MM") {
		part(minutes)
	}
	if seconds%60 != 0 && strings.Contains(layout, "ss") {
		part(seconds % 60)
	}
	return dst
}
