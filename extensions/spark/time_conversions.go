package spark

import (
	"cmp"
	"math"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const defaultTimePattern = "yyyy-MM-dd HH:mm:ss"

func injectTimeConversions(x *ext.Extensions) {
	packkit.Define(x, "Writes a timestamp by a pattern.", "date_format('2030-08-09 10:11:12', 'd MMM HH:mm')", "9 Aug 10:11",
		ofMoments(ext.Func3("date_format", formatMoment), 0)...)
	packkit.Define(x, "Reads a date, by a pattern if there is one.", "to_date('9/8/2030', 'd/M/y')", "2030-08-09",
		momentReaders("to_date", types.Date, false)...)
	packkit.Define(x, "Reads a date, or gives NULL.", "try_to_date('soon')", "NULL",
		momentReaders("try_to_date", types.Date, true)...)
	packkit.Define(x, "Reads a timestamp, by a pattern if there is one. A number is seconds since 1970.",
		"to_timestamp('2030-08-09 10:11')", "2030-08-09 10:11:00+00",
		append(momentReaders("to_timestamp", types.TimestampTZ, false), ext.Func1("to_timestamp", fromFloatSeconds))...)
	packkit.Define(x, "Reads a timestamp, or gives NULL.", "try_to_timestamp('soon')", "NULL",
		append(momentReaders("try_to_timestamp", types.TimestampTZ, true),
			tryForms(ext.Func1("to_timestamp", fromFloatSeconds))...)...)

	packkit.Define(x, "A date from its year, month and day.", "make_date(2030, 8, 9)", "2030-08-09",
		ext.Func3("make_date", makeDate))
	packkit.Define(x, "A timestamp from its six fields, and an optional zone.", "make_timestamp(2030, 8, 9, 10, 11, 12.5)",
		"2030-08-09 10:11:12.5+00", timestampMakers()...)
	packkit.Define(x, "A timestamp from its fields, or NULL.", "try_make_timestamp(2030, 2, 30, 0, 0, 0)", "NULL",
		tryForms(timestampMakers()...)...)
	injectUnixTime(x)
	injectZoneShifts(x)
}

func injectUnixTime(x *ext.Extensions) {
	packkit.Define(x, "The date so many days after 1970-01-01.", "date_from_unix_date(31)", "1970-02-01",
		ext.Func1("date_from_unix_date", func(days int32) (types.DateValue, error) {
			return types.DateValue(-datetime.UnixEpochDays).AddDays(int64(days))
		}))
	for _, unit := range []struct {
		name   string
		micros int64
	}{{"seconds", datetime.MicrosPerSecond}, {"millis", 1000}, {"micros", 1}} {
		inMinute := strconv.FormatInt(datetime.MicrosPerMinute/unit.micros, 10)
		packkit.Define(x, "The whole "+unit.name+" since the start of 1970.",
			"unix_"+unit.name+"(TIMESTAMP '1970-01-01 00:01')",
			inMinute,
			ext.Func1("unix_"+unit.name, func(t types.TimestampTZValue) (int64, error) {
				return scalars.ToUnix(t, unit.micros)
			}))
		makers := packkit.Over(ext.Func1("timestamp_"+unit.name,
			func(n int64) (types.TimestampTZValue, error) {
				return scalars.FromUnix(n, unit.micros)
			}), 0, types.Int4, types.Int8)
		if unit.name == "seconds" {
			makers = append(makers, ext.Func1("timestamp_seconds", fromFloatSeconds),
				ext.Func1("timestamp_seconds", fromExactSeconds))
		}
		packkit.Define(x, "The instant so many "+unit.name+" after the start of 1970.", "timestamp_"+unit.name+"("+inMinute+")",
			"1970-01-01 00:01:00+00", makers...)
	}

	seconds := func(name string) []*ext.Function {
		return ofMoments(ext.Func3(name, func(c *ext.Context, value vector.Ref, pattern string) (int64, error) {
			t, err := readMoment(c, value, pattern, types.TimestampTZ, false)
			return (t + datetime.UnixEpochMicros) / datetime.MicrosPerSecond, err
		}).Defaults(defaultTimePattern), 0)
	}
	const summary = "The seconds since the start of 1970 of a timestamp, or of text read by a pattern."
	packkit.Define(x, summary, "to_unix_timestamp('1970-01-02', 'yyyy-MM-dd')", "86400", seconds("to_unix_timestamp")...)
	packkit.Define(x, summary, "unix_timestamp('1970-01-01 00:01:00')", "60", append(seconds("unix_timestamp"),
		ext.Func1("unix_timestamp", func(c *ext.Context) (int64, error) {
			return scalars.ToUnix(c.StatementTime(), datetime.MicrosPerSecond)
		}).Stable())...)
	packkit.Define(x, "Writes seconds since the start of 1970 by a pattern.", "from_unixtime(90)", "1970-01-01 00:01:30",
		ofTruncated(ext.Func3("from_unixtime", func(c *ext.Context, seconds int64, pattern string) (string, error) {
			t, err := scalars.FromUnix(seconds, datetime.MicrosPerSecond)
			if err != nil {
				return "", err
			}
			return writeMoment(c, javatime.At(t, c.Settings().Zone), pattern)
		}).Defaults(defaultTimePattern).Stable())...)
}

func injectZoneShifts(x *ext.Extensions) {
	shift := func(name string, by func(types.TimestampTZValue, *datetime.Zone) (int64, error)) []*ext.Function {
		return ofMoments(ext.Func3(name, func(c *ext.Context, value vector.Ref, zoneName string) (int64, error) {
			zone, err := ext.Prepare(c, zoneName, javatime.LookupZone)
			t, valueErr := instantOf(c, value)
			if err = cmp.Or(err, valueErr); err != nil {
				return 0, err
			}
			return by(t, zone)
		}).Signature(types.TimestampTZ, nil, types.Text), 0)
	}
	packkit.Define(x, "Moves a timestamp by a zone's offset, from what UTC's clocks show to what the zone's do.",
		"from_utc_timestamp('2030-01-01', 'Asia/Tokyo')", "2030-01-01 09:00:00+00",
		shift("from_utc_timestamp", func(t types.TimestampTZValue, zone *datetime.Zone) (int64, error) {
			return scalars.Held(javatime.At(t, zone), types.Timestamp)
		})...)
	packkit.Define(x, "Moves a timestamp by a zone's offset, from what the zone's clocks show to what UTC's do.",
		"to_utc_timestamp('2030-01-01 09:00', 'Asia/Tokyo')", "2030-01-01 00:00:00+00",
		shift("to_utc_timestamp", func(t types.TimestampTZValue, zone *datetime.Zone) (int64, error) {
			date, time := t.Split(datetime.UTC)
			return scalars.Held(javatime.Moment{Date: date, Time: time, Zone: zone}, types.TimestampTZ)
		})...)
	packkit.Define(x, "What a second zone's clocks show when those of the first, or of the session, show a timestamp.",
		"convert_timezone('UTC', 'Asia/Tokyo', '2030-01-01')", "2030-01-01 09:00:00",
		append(ofMoments(ext.Func4("convert_timezone", convertTimezone), 2),
			ofMoments(ext.Func3("convert_timezone",
				func(c *ext.Context, to string, value vector.Ref) (types.TimestampValue, error) {
					return convertTimezone(c, javatime.ZoneName(c.Settings().Zone), to, value)
				}), 1)...)...)
}

func convertTimezone(c *ext.Context, from, to string, value vector.Ref) (types.TimestampValue, error) {
	zones, err := ext.Prepare2(c, from, to, func(from, to string) ([2]*datetime.Zone, error) {
		source, err := javatime.LookupZone(from)
		target, targetErr := javatime.LookupZone(to)
		return [2]*datetime.Zone{source, target}, cmp.Or(err, targetErr)
	})
	m, valueErr := momentOf(c, value)
	if err = cmp.Or(err, valueErr); err != nil {
		return 0, err
	}
	instant, err := javatime.Moment{Date: m.Date, Time: m.Time, Zone: zones[0]}.Instant()
	if err != nil {
		return 0, err
	}
	return instant.Wall(zones[1])
}

func formatMoment(c *ext.Context, value vector.Ref, pattern string) (string, error) {
	m, err := momentOf(c, value)
	if err != nil {
		return "", err
	}
	return writeMoment(c, m, pattern)
}

func writeMoment(c *ext.Context, m javatime.Moment, pattern string) (string, error) {
	p, err := ext.Prepare(c, pattern, javatime.Spark)
	if err != nil {
		return "", err
	}
	out, err := p.Append(c.Buffer(), m)
	return c.Text(out), err
}

func momentReaders(name string, t *types.Type, try bool) []*ext.Function {
	cast := ext.Func2(name, func(c *ext.Context, value vector.Ref) (int64, error) {
		held, err := castMoment(c, value, t)
		if try {
			return packkit.NullOnError(held, err)
		}
		return held, err
	})
	byPattern := ext.Func3(name, func(c *ext.Context, value vector.Ref, pattern string) (int64, error) {
		return readMoment(c, value, pattern, t, try)
	})
	return append(ofMoments(cast.Signature(t, nil), 0), ofMoments(byPattern.Signature(t, nil, types.Text), 0)...)
}

func castMoment(c *ext.Context, value vector.Ref, t *types.Type) (int64, error) {
	if t == types.Date {
		d, err := dateOf(c, value)
		return int64(d), err
	}
	instant, err := instantOf(c, value)
	return int64(instant), err
}

// readMoment reads text by a pattern, and converts other values. Trying excuses the text, but not the pattern.
func readMoment(c *ext.Context, value vector.Ref, pattern string, t *types.Type, try bool) (held int64, err error) {
	if value.Type() != types.Text {
		return castMoment(c, value, t)
	}
	p, err := ext.Prepare(c, pattern, javatime.Spark)
	if err != nil {
		return 0, err
	} else if err := p.CheckReadable(); err != nil {
		return 0, err
	}
	m, err := p.Read(value.Bytes(), c.Settings().Zone)
	if err == nil {
		held, err = inSessionZone(c, m, t)
	}
	if try {
		return packkit.NullOnError(held, err)
	}
	return held, err
}

// inSessionZone returns a moment of any zone as a vector holds the type t.
func inSessionZone(c *ext.Context, m javatime.Moment, t *types.Type) (int64, error) {
	instant, err := m.Instant()
	if err != nil {
		return 0, err
	}
	return scalars.Held(javatime.At(instant, c.Settings().Zone), t)
}

// heldBySpark returns a date's days, or a timestamp's microseconds, since the start of 1970.
func heldBySpark(c *ext.Context, value vector.Ref) (int64, error) {
	if value.Type() == types.Date {
		d, err := dateOf(c, value)
		return int64(d) + datetime.UnixEpochDays, err
	}
	t, err := instantOf(c, value)
	return int64(t) + datetime.UnixEpochMicros, err
}

func fromFloatSeconds(seconds float64) (types.TimestampTZValue, error) {
	if math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		return 0, ext.ErrNull
	}
	return scalars.FromUnix(scalars.Long(seconds*datetime.MicrosPerSecond), 1)
}

func fromExactSeconds(seconds types.NumericValue) (types.TimestampTZValue, error) {
	if seconds.MinScale() > datetime.MaxPrecision {
		return 0, packkit.Invalid("%s seconds are not whole microseconds", seconds)
	}
	micros, err := microsOf(seconds)
	if err != nil {
		return 0, err
	}
	return scalars.FromUnix(micros, 1)
}

func microsOf(seconds types.NumericValue) (int64, error) {
	micros, err := seconds.Mul(numeric.FromInt64(datetime.MicrosPerSecond))
	if err != nil {
		return 0, err
	}
	return micros.Int64()
}

// makeDate has a year 0, which PostgreSQL does not.
func makeDate(year, month, day int32) (types.DateValue, error) {
	if year <= 0 {
		year = max(year, math.MinInt32+1) - 1
	}
	return datetime.MakeDate(int(year), int(month), int(day))
}

func makeTimestamp(
	year, month, day, hour, minute int32, seconds types.NumericValue, zone *datetime.Zone,
) (types.TimestampTZValue, error) {
	d, err := makeDate(year, month, day)
	micros, secondsErr := microsOf(seconds)
	if err = cmp.Or(err, secondsErr); err != nil {
		return 0, err
	} else if hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 || micros > datetime.MicrosPerMinute {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%s", hour, minute, seconds)
	}
	return javatime.Moment{Date: d, Time: datetime.TimeOf(int(hour), int(minute), 0, int(micros)), Zone: zone}.Instant()
}

func timestampMakers() []*ext.Function {
	at := func(d types.DateValue, t types.TimeValue, zone *datetime.Zone) (types.TimestampTZValue, error) {
		return javatime.Moment{Date: d, Time: t, Zone: zone}.Instant()
	}
	return []*ext.Function{
		ext.Func7("make_timestamp",
			func(c *ext.Context, year, month, day, hour, minute int32, seconds types.NumericValue) (types.TimestampTZValue, error) {
				return makeTimestamp(year, month, day, hour, minute, seconds, c.Settings().Zone)
			}).Stable(),
		ext.Func8("make_timestamp",
			func(c *ext.Context, year, month, day, hour, minute int32, seconds types.NumericValue, name string) (types.TimestampTZValue, error) {
				zone, err := ext.Prepare(c, name, javatime.LookupZone)
				if err != nil {
					return 0, err
				}
				return makeTimestamp(year, month, day, hour, minute, seconds, zone)
			}),
		ext.Func3("make_timestamp", func(c *ext.Context, d types.DateValue, t types.TimeValue) (types.TimestampTZValue, error) {
			return at(d, t, c.Settings().Zone)
		}).Defaults("00:00").Stable(),
		ext.Func4("make_timestamp",
			func(c *ext.Context, d types.DateValue, t types.TimeValue, name string) (types.TimestampTZValue, error) {
				zone, err := ext.Prepare(c, name, javatime.LookupZone)
				if err != nil {
					return 0, err
				}
				return at(d, t, zone)
			}),
	}
}
