package postgres

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
)

func injectDateTimeConstructors(x *ext.Extensions) {
	fields := []string{"year", "month", "mday", "hour", "min", "sec", "timezone"}
	const onDateDoc = "A time of day on a date."
	x.InjectFunction(
		ext.Func3("make_date", func(year, month, day int32) (datetime.Date, error) {
			return datetime.MakeDate(int(year), int(month), int(day))
		}).Params("year", "month", "day").
			Doc("A date from its fields. A negative year is BC.").Example("make_date(2024, 2, 29)", "2024-02-29"),
		ext.Func3("make_time", func(hour, minute int32, seconds float64) (datetime.Time, error) {
			return datetime.MakeTime(int(hour), int(minute), seconds)
		}).Params(fields[3:6]...).Doc("A time of day from its fields.").Example("make_time(13, 45, 56.5)", "13:45:56.5"),
		ext.Func6("make_timestamp", makeTimestamp).Params(fields[:6]...).
			Doc("A timestamp from its fields.").Example("make_timestamp(2024, 2, 29, 13, 45, 0)", "2024-02-29 13:45:00"),
		ext.Func7("make_timestamptz",
			func(c *ext.Context, year, month, day, hour, minute int32, seconds float64) (datetime.TimestampTZ, error) {
				wall, err := makeTimestamp(year, month, day, hour, minute, seconds)
				if err != nil {
					return 0, err
				}
				return wall.InZone(c.Settings().Zone)
			}).Params(fields[:6]...).Stable().Doc("An instant from its fields on the session's clocks."),
		ext.Func8("make_timestamptz", makeTimestampInZone).Params(fields...).
			Doc("An instant from its fields on a zone's clocks.").
			Example("make_timestamptz(2024, 7, 1, 14, 0, 0, 'Europe/Paris')", "2024-07-01 12:00:00+00"),
		ext.Func7("make_interval",
			func(years, months, weeks, days, hours, minutes int32, seconds float64) (datetime.Interval, error) {
				return datetime.MakeInterval(int64(years), int64(months), int64(weeks), int64(days), int64(hours),
					int64(minutes), seconds)
			}).Params("years", "months", "weeks", "days", "hours", "mins", "secs").Defaults("0", "0", "0", "0", "0", "0", "0").
			Doc("An interval from its fields.").Example("make_interval(weeks => 1, mins => 90)", "7 days 01:30:00"),
		ext.Func1("to_timestamp", datetime.FromUnixSeconds).
			Doc("The instant some seconds after the start of 1970 in UTC.").
			Example("to_timestamp(86400.5)", "1970-01-02 00:00:00.5+00"),

		ext.Func2("timestamp", datetime.Date.At).
			Doc(onDateDoc).Example(`"timestamp"(date '2024-02-29', time '13:45')`, "2024-02-29 13:45:00"),
		ext.Func2("timestamptz", datetime.Date.AtTimeTZ).Doc(onDateDoc).
			Example("timestamptz(date '2024-02-29', timetz '13:45+01')", "2024-02-29 12:45:00+00"),
		ext.Func3("timestamptz", func(c *ext.Context, d datetime.Date, t datetime.Time) (datetime.TimestampTZ, error) {
			wall, err := d.At(t)
			if err != nil {
				return 0, err
			}
			return wall.InZone(c.Settings().Zone)
		}).Stable().Doc(onDateDoc),
	)
}

func makeTimestamp(year, month, day, hour, minute int32, seconds float64) (datetime.Timestamp, error) {
	return datetime.MakeTimestamp(int(year), int(month), int(day), int(hour), int(minute), seconds)
}

func makeTimestampInZone(
	c *ext.Context, year, month, day, hour, minute int32, seconds float64, zone string,
) (datetime.TimestampTZ, error) {
	wall, err := makeTimestamp(year, month, day, hour, minute, seconds)
	if err != nil {
		return 0, err
	}
	z, err := ext.Prepare(c, zone, datetime.LookupZoneOrOffset)
	if err != nil {
		return 0, err
	}
	return wall.InZone(z)
}
