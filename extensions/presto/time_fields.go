package presto

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var (
	datedTypes = []*types.Type{types.Date, types.Timestamp, types.TimestampTZ}
	clockTypes = []*types.Type{types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ}
)

func injectTimeFields(x *ext.Extensions) {
	field := func(name, summary, result string, list []*types.Type, read func(javatime.Moment) int64, ofInterval func(types.IntervalValue) int64) packkit.Overloads {
		overloads := inOwnZone(ext.Func3(name, func(c *ext.Context, value vector.Ref, zone string) (int64, error) {
			m, err := momentIn(c, value, zone)
			return read(m), err
		}), 0, list...)
		if ofInterval != nil {
			overloads = append(overloads,
				ext.Func1(name, func(v types.IntervalValue) (int64, error) { return ofInterval(v), nil }).Infallible())
		}
		return packkit.Define(x, summary, name+"(TIMESTAMP '2030-08-09 10:11:12.013')", result, overloads...)
	}
	calendar := func(name, summary, result string, unit datetime.Unit, ofInterval func(types.IntervalValue) int64) packkit.Overloads {
		return field(name, summary, result, datedTypes, func(m javatime.Moment) int64 {
			return int64(m.Date.Calendar(unit))
		}, ofInterval)
	}
	clock := func(name, result string, unit datetime.Unit, count int64) {
		length := javatime.Micros(unit)
		field(name, "The "+name+" of a time or an interval.", result, clockTypes, func(m javatime.Moment) int64 {
			return int64(m.Time) / length % count
		},
			func(v types.IntervalValue) int64 { return intervalMillis(v) / (length / 1000) % count })
	}
	field("year", "The year of a date, or the years of an interval.", "2030", datedTypes, func(m javatime.Moment) int64 {
		year, _, _ := m.Date.Civil()
		return int64(year)
	}, func(v types.IntervalValue) int64 { return int64(v.Months / 12) })
	calendar("quarter", "The quarter of the year.", "3", datetime.Quarter, nil)
	calendar("month", "The month of a date or an interval.", "8", datetime.Month, func(v types.IntervalValue) int64 {
		return int64(v.Months % 12)
	})
	calendar("week", "The ISO week of the year.", "32", datetime.Week, nil).Alias("week_of_year")
	calendar("year_of_week", "The year of the ISO week.", "2030", datetime.ISOYear, nil).Alias("yow")
	calendar("day", "The day of the month, or the days of an interval.", "9", datetime.Day, func(v types.IntervalValue) int64 {
		return intervalMillis(v) / (datetime.MicrosPerDay / 1000)
	}).Alias("day_of_month")
	calendar("day_of_week", "The day of the week, from 1 for Monday.", "5", datetime.ISODayOfWeek, nil).Alias("dow")
	calendar("day_of_year", "The day of the year.", "221", datetime.DayOfYear, nil).Alias("doy")
	clock("hour", "10", datetime.Hour, 24)
	clock("minute", "11", datetime.Minute, 60)
	clock("second", "12", datetime.Second, 60)
	clock("millisecond", "13", datetime.Millisecond, 1000)
	zoned := []*types.Type{types.TimeTZ, types.TimestampTZ}
	field("timezone_hour", "The hours of a value's offset from UTC.", "0", zoned, func(m javatime.Moment) int64 {
		return int64(m.Offset() / 3600)
	}, nil)
	field("timezone_minute", "The minutes of a value's offset from UTC.", "0", zoned, func(m javatime.Moment) int64 {
		return int64(m.Offset() / 60 % 60)
	}, nil)

	dateOf := func(name string, pick func(types.DateValue) types.DateValue) []*ext.Function {
		return inOwnZone(ext.Func3(name, func(c *ext.Context, value vector.Ref, zone string) (types.DateValue, error) {
			m, err := momentIn(c, value, zone)
			return pick(m.Date), err
		}), 0, datedTypes...)
	}
	packkit.Define(x, "The date of a timestamp or a text.", "date(TIMESTAMP '2030-08-09 10:00')", "2030-08-09",
		append(dateOf("date", func(d types.DateValue) types.DateValue { return d }),
			ext.Func2("date", func(c *ext.Context, s string) (types.DateValue, error) {
				m, err := patternLanguage(javatime.Joda).read(c, strings.TrimSpace(s), "yyyy-MM-dd")
				return m.Date, err
			}))...)
	packkit.Define(x, "The last day of the month.", "last_day_of_month(DATE '2030-02-09')", "2030-02-28",
		dateOf("last_day_of_month", javatime.LastDay)...)
	packkit.Define(x, "The milliseconds of an interval without months.", "to_milliseconds(INTERVAL '2' SECOND)", "2000",
		ext.Func1("to_milliseconds", func(v types.IntervalValue) (int64, error) {
			if v.Months != 0 {
				return 0, packkit.Invalid("an interval of months has no length in milliseconds")
			}
			return intervalMillis(v), nil
		}))
}

func intervalMillis(v types.IntervalValue) int64 {
	return int64(v.Days)*(datetime.MicrosPerDay/1000) + v.Micros/1000
}
