// Package javatime reads and writes dates and times as the engines that run on
// Java do: their patterns, their names of zones and their forms of ISO 8601.
package javatime

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// ErrOutOfRange reports a date or time that is infinite, or that cannot be held.
var ErrOutOfRange = pgerr.New(pgerr.DatetimeFieldOverflow, "date or timestamp out of range")

// Moment is what the clocks of a zone show.
type Moment struct {
	Date datetime.Date
	Time datetime.Time
	Zone *datetime.Zone
	// offset tells apart the two instants of an hour that comes twice.
	offset    int
	hasOffset bool
}

// At returns what a zone's clocks show at a finite instant.
func At(t datetime.TimestampTZ, zone *datetime.Zone) Moment {
	date, time := t.Split(zone)
	return Moment{Date: date, Time: time, Zone: zone, offset: zone.RuleAt(t).Offset, hasOffset: true}
}

func (m Moment) micros() int64 { return int64(m.Date)*datetime.MicrosPerDay + int64(m.Time) }

// Offset returns the seconds east of Greenwich. Unlike PostgreSQL, Java takes a time that comes twice for the earlier.
func (m Moment) Offset() int {
	if m.hasOffset && m.Zone.RuleAt(m.instantAt(m.offset)).Offset == m.offset {
		return m.offset
	}
	if before := m.Zone.OffsetOfWall(m.Date-1, m.Time); m.Zone.RuleAt(m.instantAt(before)).Offset == before {
		return before
	}
	return m.Zone.OffsetOfWall(m.Date, m.Time)
}

func (m Moment) instantAt(offset int) datetime.TimestampTZ {
	return datetime.TimestampTZ(m.micros() - int64(offset)*datetime.MicrosPerSecond)
}

// Wall returns the moment without its zone.
func (m Moment) Wall() (datetime.Timestamp, error) { return m.Date.At(m.Time) }

// Instant returns when the moment is.
func (m Moment) Instant() (datetime.TimestampTZ, error) {
	if _, err := m.Wall(); err != nil {
		return 0, err
	}
	if t := m.instantAt(m.Offset()); t.InRange() {
		return t, nil
	}
	return 0, ErrOutOfRange
}

// Truncate returns the start of the unit that holds m.
func (m Moment) Truncate(unit datetime.Unit) Moment {
	if unit >= datetime.Day {
		return Moment{Date: m.Date.Truncate(unit), Zone: m.Zone}
	}
	m.Time -= m.Time % datetime.Time(Micros(unit))
	return m
}

// Micros returns the length of a unit up to a week.
func Micros(unit datetime.Unit) int64 {
	return [...]int64{1, 1000, datetime.MicrosPerSecond, datetime.MicrosPerMinute, datetime.MicrosPerHour,
		datetime.MicrosPerDay, 7 * datetime.MicrosPerDay}[unit-datetime.Microsecond]
}

// Months returns the length of a month, a quarter or a year.
func Months(unit datetime.Unit) int { return [...]int{1, 3, 12}[unit-datetime.Month] }

// LastDay returns the last day of the month that holds d.
func LastDay(d datetime.Date) datetime.Date {
	year, month, _ := d.Civil()
	return datetime.DateOf(year, month, datetime.DaysInMonth(year, month))
}

// shortZones are the three-letter names that Java takes for regions or offsets.
var shortZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns",
	"CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris",
	"IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
	"NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
	"EST": "-05:00", "MST": "-07:00", "HST": "-10:00", "Z": "UTC", "UT": "UTC",
}

var (
	offsetName = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d)(?::?(\d\d))?)?$`)
	regionName = regexp.MustCompile(`^(?:[A-Za-z]+/[\w/+-]+|[A-Za-z_-]+|[A-Z]{3}\d[A-Z]{3})$`)
)

// LookupZone reads the name of a region, or an offset, which counts east even after "UTC".
func LookupZone(name string) (*datetime.Zone, error) {
	if long, ok := shortZones[name]; ok {
		name = long
	}
	if parts := offsetName.FindStringSubmatch(name); parts != nil {
		var n [3]int
		for i := range n {
			n[i], _ = strconv.Atoi(parts[2+i]) // a missing part is 0
		}
		if seconds := n[0]*3600 + n[1]*60 + n[2]; n[1] < 60 && n[2] < 60 && seconds <= largestOffset {
			if parts[1] == "-" {
				seconds = -seconds
			}
			return FixedZone(seconds), nil
		}
	} else if regionName.MatchString(name) {
		if zone, err := datetime.LoadZone(name); err == nil {
			return zone, nil
		}
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

const largestOffset = 18 * 3600

// FixedZone returns the zone that lies so many seconds east of Greenwich.
func FixedZone(seconds int) *datetime.Zone {
	if seconds == 0 {
		return datetime.UTC
	}
	zone, _ := datetime.ZoneOfInterval(datetime.Interval{Micros: int64(seconds) * datetime.MicrosPerSecond}) // fails only past 68 years
	return zone
}

// ZoneName returns a name that LookupZone reads.
func ZoneName(zone *datetime.Zone) string {
	if name := zone.Name(); name != "" && !strings.HasPrefix(name, "<") {
		return name
	}
	return string(appendOffset(nil, zone.RuleAt(0).Offset, "+HH:MM"))
}
