package jsonpath

import (
	"cmp"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/timeformat"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const invalidDatetimeArgument pgerr.Code = "22031"

// moment is a date, a time or a timestamp, with or without a zone.
type moment struct {
	hasDate, hasTime, hasZone bool

	date   datetime.Date
	time   datetime.Time
	offset int
}

// isoTemplates are tried in turn when .datetime() has no template.
var isoTemplates = func() []*timeformat.Template {
	templates := []*timeformat.Template{timeformat.Compile("yyyy-mm-dd")}
	for _, date := range []string{"", "yyyy-mm-dd ", `yyyy-mm-dd"T"`} {
		for _, end := range []string{".USTZH:TZM", ".USTZH", "TZH:TZM", "TZH", ".US", ""} {
			templates = append(templates, timeformat.Compile(date+"HH24:MI:SS"+end))
		}
	}
	return templates
}()

func toMoment(it item, template jsonb.Value) (item, error) {
	if !it.is(jsonb.KindString) {
		return it, wrongItem(invalidDatetimeArgument, "datetime", "a string")
	}
	if template != "" {
		return readMoment(it.Content(), timeformat.Compile(template.Content()))
	}
	for _, t := range isoTemplates {
		if found, err := readMoment(it.Content(), t); err == nil {
			return found, nil
		}
	}
	return it, pgerr.New(invalidDatetimeArgument, `datetime format is not recognized: "%s"`, it.Content()).
		WithHint("Use a datetime template argument to specify the input data format.")
}

func readMoment(text string, template *timeformat.Template) (item, error) {
	r, err := template.ParseStrict(text)
	if err != nil {
		return item{}, err
	}
	m := &moment{date: r.Date, time: r.Time.Round(r.Precision), offset: r.Offset}
	m.hasDate, m.hasTime, m.hasZone = template.Parts()
	var iso []byte
	switch {
	case !m.hasTime && !m.hasDate:
		err = pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is not dated and not timed")
	case !m.hasTime && m.hasZone:
		err = pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is zoned but not timed")
	case m.hasZone && !r.HasOffset:
		err = pgerr.New(pgerr.InvalidDatetimeFormat, `missing time zone in input string for type %s`, m.shortTypeName())
	case !m.hasDate && m.hasZone:
		iso = datetime.NewTimeTZ(m.time, m.offset).AppendJSON(nil)
	case !m.hasDate:
		iso = m.time.Append(nil, nil)
	case !m.date.InRange():
		err = pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	case !m.hasTime:
		iso = m.date.AppendJSON(nil)
	default:
		iso, err = m.timestampText()
	}
	return item{jsonb.NewString(string(iso)), m}, err
}

func (m moment) timestampText() ([]byte, error) {
	midnight, err := m.date.Timestamp()
	if err != nil {
		return nil, err
	}
	wall := midnight + datetime.Timestamp(m.time)
	if !m.hasZone {
		return wall.AppendJSON(nil), nil
	}
	zone, err := datetime.ZoneOfInterval(datetime.Interval{Micros: int64(m.offset) * datetime.MicrosPerSecond})
	if err != nil {
		return nil, err
	}
	instant, err := wall.InZone(zone)
	return instant.AppendJSON(nil, zone), err
}

func (m moment) shortTypeName() string {
	name := "time"
	switch {
	case !m.hasTime:
		return "date"
	case m.hasDate:
		name = "timestamp"
	}
	if m.hasZone {
		name += "tz"
	}
	return name
}

func (m moment) typeName() string {
	switch name := m.shortTypeName(); {
	case !m.hasTime:
		return name
	case m.hasZone:
		return name[:len(name)-len("tz")] + " with time zone"
	default:
		return name + " without time zone"
	}
}

// compareMoments orders two that both have a date, or both have none.
func compareMoments(a, b moment, set *datetime.Settings) (int, error) {
	switch {
	case a.hasZone && !b.hasZone:
		order, err := compareMoments(b, a, set)
		return -order, err
	case a.hasZone == b.hasZone:
	case set == nil:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage",
			a.shortTypeName(), b.shortTypeName()).WithHint("Use *_tz() function for time zone support.")
	case a.hasDate:
		a.offset = set.Zone.OffsetOfWall(a.date, a.time)
	default:
		a.offset = a.time.TimeTZ(set).Offset()
	}
	if !a.hasDate {
		return cmp.Compare(datetime.NewTimeTZ(a.time, a.offset), datetime.NewTimeTZ(b.time, b.offset)), nil
	}
	// Times and offsets cannot make up for more days than these.
	days := min(max(int64(a.date-b.date), -4), 4)
	micros := days*datetime.MicrosPerDay + int64(a.time-b.time) - int64(a.offset-b.offset)*datetime.MicrosPerSecond
	return cmp.Compare(micros, 0), nil
}
