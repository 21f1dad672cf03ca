package datetime

import (
	_ "embed" // for the lists of names
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has none

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// zoneNameList names the zones in time/tzdata, which can neither list them nor
// find them in another letter case.
//
//go:embed zone_names.txt
var zoneNameList string

// ZoneNames lists the zones of the IANA database.
func ZoneNames() []string { return strings.Fields(zoneNameList) }

var zoneLoaders = sync.OnceValue(func() map[string]func() *Zone {
	loaders := map[string]func() *Zone{}
	for _, name := range ZoneNames() {
		loaders[strings.ToLower(name)] = sync.OnceValue(func() *Zone { return readZone(name) })
	}
	loaders["utc"] = func() *Zone { return UTC }
	return loaders
})

func readZone(name string) *Zone {
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	z := &Zone{name: name}
	current := -1
	for t := time.Date(1, 1, 2, 0, 0, 0, 0, location); t.Year() <= cycleStartYear+401; {
		abbrev, offset := t.Zone()
		rule := Rule{Offset: offset, Abbrev: abbrev, IsDST: t.IsDST()}
		i := slices.Index(z.rules, rule)
		if i < 0 {
			i, z.rules = len(z.rules), append(z.rules, rule)
		}
		if current >= 0 && i != current {
			z.changes = append(z.changes, change{t.Unix() - unixEpochSeconds, i})
		}
		current = i
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // ZoneBounds ends a leap year a day early
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	z.buildIndex()
	return z
}

// findZone returns the zone of an IANA name or a POSIX rule, or nil.
func findZone(name string) *Zone {
	if load, ok := zoneLoaders()[strings.ToLower(name)]; ok {
		return load()
	}
	return posixZone(strings.ToUpper(name))
}

const maxPOSIXOffset = 168*3600 - 1

// LoadZone reads a TimeZone setting: an IANA name in any letter case, a POSIX
// rule, hours east of Greenwich, or INTERVAL '...'.
func LoadZone(setting string) (*Zone, error) {
	invalid := pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "TimeZone": "%s"`, setting)
	var seconds float64
	if len(setting) > 8 && strings.EqualFold(setting[:8], "interval") {
		v, err := ParseInterval(strings.Trim(setting[8:], " '"), &Settings{})
		if err != nil {
			return nil, err
		}
		if v.Months != 0 || v.Days != 0 {
			return nil, invalid.WithDetail("Cannot specify months or days in time zone interval.")
		}
		seconds = float64(v.Micros / MicrosPerSecond)
	} else if hours, err := strconv.ParseFloat(strings.TrimLeft(setting, " "), 64); err == nil {
		seconds = hours * 3600
	} else {
		z := findZone(setting)
		if z == nil || z.RuleAt(0).Offset%60 != 0 {
			return nil, invalid
		}
		return z, nil
	}
	if seconds >= -maxPOSIXOffset && seconds <= maxPOSIXOffset {
		east, west := "+", "-"
		if int(seconds) < 0 {
			east, west = west, east
		}
		size := string(appendOffset(nil, abs(int(seconds)), false)[1:])
		return fixedZone(fmt.Sprintf("<%s%s>%s%s", east, size, west, size), east+size, int(seconds)), nil
	}
	return nil, invalid.WithDetail("UTC timezone offset is out of range.")
}

const (
	posixName   = `(<[^>]*>|[^<\d,+-][^\d,+-]*)`
	posixOffset = `([+-]?\d+(?::\d+){0,2})`
	posixDay    = `,(J\d+|\d+|M\d+\.\d+\.\d+)(?:/` + posixOffset + `)?`
)

var posixSyntax = regexp.MustCompile(
	`^` + posixName + `?` + posixOffset + `(?:` + posixName + posixOffset + `?(?:` + posixDay + posixDay + `)?)?$`)

// posixZone reads a rule such as "CET-1CEST,M3.5.0,M10.5.0/3", in which
// offsets count west. It returns nil for anything else.
func posixZone(spec string) *Zone {
	const maxLength = 255
	if len(spec) > maxLength {
		return nil
	}
	m := posixSyntax.FindStringSubmatch(spec)
	if m == nil || strings.HasPrefix(m[3], ":") {
		return nil
	}
	standard, ok := posixSeconds(m[2], 0)
	if !ok {
		return nil
	}
	z := fixedZone(strings.Clone(spec), strings.Clone(strings.Trim(m[1], "<>")), -standard)
	if m[3] == "" {
		return z
	}
	if m[5] == "" {
		m[5], m[7] = "M3.2.0", "M11.1.0"
	}
	summer, okSummer := posixSeconds(m[4], standard-3600)
	startTime, okStart := posixSeconds(m[6], 2*3600)
	endTime, okEnd := posixSeconds(m[8], 2*3600)
	startDay, endDay := posixDayRule(m[5]), posixDayRule(m[7])
	if !okSummer || !okStart || !okEnd || startDay == nil || endDay == nil {
		return nil
	}
	z.rules = append(z.rules, Rule{Offset: -summer, Abbrev: strings.Clone(strings.Trim(m[3], "<>")), IsDST: true})
	z.perpetual = true
	for year := cycleStartYear - 1; year <= cycleStartYear+401; year++ {
		first := change{int64(startDay(year))*secondsPerDay + int64(startTime+standard), 1}
		second := change{int64(endDay(year))*secondsPerDay + int64(endTime+summer), 0}
		if second.at < first.at {
			first, second = second, first
		}
		z.changes = append(z.changes, first, second)
	}
	z.buildIndex()
	return z
}

func posixSeconds(s string, otherwise int) (seconds int, ok bool) {
	if s == "" {
		return otherwise, true
	}
	limits, scales := [...]int{167, 59, 60}, [...]int{3600, 60, 1}
	for i, part := range strings.Split(strings.TrimLeft(s, "+-"), ":") {
		n, err := strconv.Atoi(part)
		if err != nil || n > limits[i] {
			return 0, false
		}
		seconds += n * scales[i]
	}
	if s[0] == '-' {
		return -seconds, true
	}
	return seconds, true
}

// posixDayRule returns the day that a rule names in each year, or nil.
func posixDayRule(rule string) func(year int) Date {
	var month, week, day int
	if _, err := fmt.Sscanf(rule, "M%d.%d.%d", &month, &week, &day); err == nil {
		if month < 1 || month > 12 || week < 1 || week > 5 || day > 6 {
			return nil
		}
		return func(year int) Date {
			n := 1 + (day-DateOf(year, month, 1).Weekday()+7)%7 + (week-1)*7
			if n > DaysInMonth(year, month) {
				n -= 7
			}
			return DateOf(year, month, n)
		}
	}
	digits, skipsLeapDay := strings.CutPrefix(rule, "J")
	day, err := strconv.Atoi(digits)
	if err != nil || day > 365 || skipsLeapDay && day == 0 {
		return nil
	}
	return func(year int) Date {
		switch {
		case !skipsLeapDay:
			return DateOf(year, 1, day+1)
		case day < 60:
			return DateOf(year, 1, day)
		}
		return DateOf(year, 3, day-59)
	}
}
