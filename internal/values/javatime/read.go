package javatime

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// scanner is the text that is left to read.
type scanner string

func (s *scanner) skip(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*s), prefix)
	*s = scanner(rest)
	return ok
}

func (s *scanner) skipFolded(prefix string) bool {
	if len(*s) < len(prefix) || !strings.EqualFold(string((*s)[:len(prefix)]), prefix) ||
		len(prefix) == 1 && prefix[0] >= 0x80 && (*s)[0] != prefix[0] {
		return false
	}
	*s = (*s)[len(prefix):]
	return true
}

// run counts the digits that come next.
func (s scanner) run() int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

func (s *scanner) number(fewest, most int) (n int, ok bool) {
	count := min(s.run(), most, 18)
	if count < fewest {
		return 0, false
	}
	for _, c := range []byte((*s)[:count]) {
		n = n*10 + int(c-'0')
	}
	*s = (*s)[count:]
	return n, true
}

// nanos reads up to most digits of a fraction.
func (s *scanner) nanos(most int) (n int, ok bool) {
	count := min(s.run(), most)
	for i := range 9 {
		if n *= 10; i < count {
			n += int((*s)[i] - '0')
		}
	}
	*s = (*s)[count:]
	return n, count > 0
}

func (s *scanner) sign() (sign int, written bool) {
	if s.skip("-") {
		return -1, true
	}
	return 1, s.skip("+")
}

// offset reads Z, or hours with optional minutes and seconds. A layout says which colons there must be.
func (s *scanner) offset(layout string) (*datetime.Zone, bool) {
	sign, ok := s.sign()
	if !ok {
		return datetime.UTC, s.skipFolded("Z")
	}
	fewest := 2
	if layout != "" {
		fewest = strings.Count(layout, "H")
	}
	hours, ok := s.number(fewest, 2)
	seconds := hours * 3600
	for _, unit := range [...]int{60, 1} {
		rest := *s
		colon := rest.skip(":")
		n, found := rest.number(2, 2)
		if !found || n > 59 || layout != "" && colon != strings.Contains(layout, ":") {
			ok = ok && (unit == 1 || !strings.Contains(layout, "MM"))
			break
		}
		*s, seconds = rest, seconds+n*unit
	}
	return FixedZone(sign * seconds), ok && seconds <= largestOffset
}

// abbreviations are the zones that are read by their daylight names, besides the short names of zones.
var abbreviations = map[string]string{"EST": "America/New_York", "EDT": "America/New_York", "CDT": "America/Chicago",
	"MST": "America/Denver", "MDT": "America/Denver", "PDT": "America/Los_Angeles", "CEST": "Europe/Paris"}

func (s *scanner) zone(abbreviated bool) (*datetime.Zone, bool) {
	if *s != "" && !isLetter((*s)[0]) {
		return s.offset("")
	}
	n := 0
	for n < len(*s) && (isLetter((*s)[n]) || isDigit((*s)[n]) || strings.Contains("/_+-:", string((*s)[n:n+1]))) {
		n++
	}
	name := string((*s)[:n])
	if region, ok := abbreviations[name]; ok && abbreviated {
		name = region
	}
	zone, err := LookupZone(name)
	*s = (*s)[n:]
	return zone, err == nil
}

// reading is the fields that a text has given.
type reading struct {
	values [fieldCount]int
	has    [fieldCount]bool
	zone   *datetime.Zone
}

func (r *reading) set(f field, n int) { r.values[f], r.has[f] = n, true }

func (r *reading) or(f field, otherwise int) int {
	if r.has[f] {
		return r.values[f]
	}
	return otherwise
}

// CheckReadable refuses a pattern that Spark only writes by.
func (p *Pattern) CheckReadable() error {
	for _, e := range p.elements {
		if f := e.field; p.strict && (f == weekdayName || f == dayOfAlignedWeek || f == quarter || f == quarterName) {
			return pgerr.New(pgerr.InvalidDatetimeFormat,
				`the pattern "%s" cannot be read by: E, F, Q and q are only for writing`, p.source)
		}
	}
	return nil
}

// Read reads a moment, which is in the given zone unless the text has its own.
func (p *Pattern) Read(text string, zone *datetime.Zone) (Moment, error) {
	s, r := scanner(text), reading{zone: zone}
	if !p.read(&s, p.elements, &r) || s != "" {
		return Moment{}, pgerr.New(pgerr.InvalidDatetimeFormat, `"%s" does not match the date pattern "%s"`, text, p.source)
	}
	if !p.strict {
		r.values[fraction] -= r.values[fraction] % 1e6
	}
	return r.resolve(text, p.strict)
}

func (p *Pattern) read(s *scanner, elements []element, r *reading) bool {
	for i := range elements {
		e, ok := &elements[i], true
		switch e.field {
		case literal:
			ok = s.skipFolded(e.text)
		case optional:
			if rest, tried := *s, *r; p.read(&rest, e.inner, &tried) {
				*s, *r = rest, tried
			}
		case fraction:
			r.values[fraction], ok = s.nanos(e.most)
		case offset:
			r.zone, ok = p.readOffset(s, e)
		case zoneID, zoneAbbreviation:
			r.zone, ok = s.zone(e.field == zoneAbbreviation)
		case era, meridiem, monthName, weekdayName, quarterName:
			ok = p.readName(s, e, r)
		default:
			ok = p.readNumber(s, elements[i:], r)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (p *Pattern) readOffset(s *scanner, e *element) (*datetime.Zone, bool) {
	if !p.strict {
		return s.offset("")
	}
	if e.zero == "GMT" && !s.skip("GMT") {
		return nil, false
	}
	if rest := *s; !rest.skip("+") && !rest.skip("-") {
		return datetime.UTC, e.zero == "GMT" || e.zero == "Z" && s.skipFolded("Z")
	}
	return s.offset(e.text)
}

func (p *Pattern) readName(s *scanner, e *element, r *reading) bool {
	for _, long := range [...]bool{true, false} {
		if p.strict && long != (e.width >= 4) {
			continue
		}
		for i, name := range p.names(e.field, long) {
			if !s.skipFolded(name) {
				continue
			}
			switch e.field {
			case monthName:
				r.set(month, i+1)
			case weekdayName:
				r.set(weekday, (i+6)%7+1)
			default:
				r.set(e.field, i)
			}
			return true
		}
	}
	return false
}

// readNumber reads the first of the elements.
func (p *Pattern) readNumber(s *scanner, elements []element, r *reading) bool {
	e, sign, signed := &elements[0], 1, false
	if (e.field == year || e.field == weekYear) && e.fewest != e.most {
		sign, signed = s.sign()
	}
	most := e.most
	if p.strict && e.fewest != e.most {
		// A number of free width leaves their digits to those that follow it directly.
		left := s.run()
		for _, next := range elements[1:] {
			if next.field >= fraction || next.fewest != next.most && next.width < 2 {
				break
			}
			left -= next.width
		}
		most = min(most, max(left, e.fewest))
	}
	before := len(*s)
	n, ok := s.number(e.fewest, most)
	count := before - len(*s)
	if p.strict && e.field == year && e.width >= 4 && count > e.width && !signed {
		return false
	}
	if e.firstYear != 0 && count == 2 && !signed {
		n = e.firstYear + (n-e.firstYear%100+100)%100
	}
	r.set(e.field, sign*n)
	return ok
}

var fieldRanges = [...]struct {
	field       field
	least, most int
}{
	{year, -4712, 294276}, {weekYear, -4712, 294276}, {yearOfEra, 1, 294276}, {month, 1, 12}, {week, 1, 53}, {weekday, 1, 7},
	{day, 1, 31}, {dayOfYear, 1, 366}, {hour, 0, 23}, {hourFrom1, 1, 24}, {halfDayHour, 0, 11}, {halfDayHourFrom1, 1, 12},
	{minute, 0, 59}, {second, 0, 59},
}

func (r *reading) resolve(text string, strict bool) (Moment, error) {
	ok := true
	for _, bounds := range fieldRanges {
		n := r.or(bounds.field, bounds.least)
		ok = ok && n >= bounds.least && n <= bounds.most
	}
	m := Moment{Zone: r.zone}
	if ok {
		m.Date, ok = r.date(strict)
	}
	h := r.or(halfDayHour, r.or(halfDayHourFrom1, 0)%12) + 12*r.or(meridiem, 0)
	if r.has[hour] || r.has[hourFrom1] {
		h = r.or(hour, r.values[hourFrom1]%24)
		ok = ok && (!strict || r.or(meridiem, h/12) == h/12)
	}
	if !ok {
		return m, pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	}
	m.Time = datetime.TimeOf(h, r.values[minute], r.values[second], r.values[fraction]/1000)
	return m, nil
}

func (r *reading) date(strict bool) (d datetime.Date, ok bool) {
	y := 1970
	if !strict && (r.has[month] || r.has[day] || r.has[dayOfYear] || r.has[week] || r.has[weekday]) {
		y = 2000 // as Joda-Time has it, so that February 29 can be read
	}
	if y = r.or(year, r.or(yearOfEra, r.or(weekYear, y))); r.or(era, 1) == 0 {
		y = 1 - y
	}
	switch {
	case r.has[dayOfYear]:
		d = datetime.DateOf(y, 1, r.values[dayOfYear])
		inYear, inMonth, onDay := d.Civil()
		ok = inYear == y && r.or(month, inMonth) == inMonth && r.or(day, onDay) == onDay
	case (r.has[week] || r.has[weekYear]) && !r.has[month]:
		d = datetime.ISOWeekStart(r.or(weekYear, y), r.or(week, 1))
		_, found := d.ISOWeek()
		if ok = found == r.or(week, 1); !r.has[weekYear] {
			d += datetime.Date(datetime.DateOf(y, 1, 1).ISOWeekday() - 1)
		}
	default:
		d = datetime.DateOf(y, r.or(month, 1), r.or(day, 1))
		ok = r.or(day, 1) <= datetime.DaysInMonth(y, r.or(month, 1))
	}
	if r.has[weekday] {
		d += datetime.Date(r.values[weekday] - d.ISOWeekday())
	}
	return d, ok
}
