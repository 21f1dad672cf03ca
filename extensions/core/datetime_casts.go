package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
)

func injectDateTimeCasts(x *ext.Extensions) {
	x.InjectCast(ext.Implicit,
		ext.Func1("timestamp", datetime.Date.Timestamp).Loop(conversionLoop(datetime.Midnights)),
		inSessionZone("timestamptz", datetime.Date.InZone),
		inSessionZone("timestamptz", datetime.Timestamp.InZone).LoopIn(zonedLoop((*datetime.Zone).Instants)),
		momentCast("interval", datetime.Time.Interval),
		ext.Func2("timetz", func(c *ext.Context, t datetime.Time) (datetime.TimeTZ, error) {
			return t.TimeTZ(&c.Settings().Settings), nil
		}).Stable().Infallible(),

		precisionCast[datetime.Time]("time"),
		precisionCast[datetime.TimeTZ]("timetz"),
		precisionCast[datetime.Timestamp]("timestamp"),
		precisionCast[datetime.TimestampTZ]("timestamptz"),
		ext.Func2("interval", datetime.Interval.Fit),
	)
	x.InjectCast(ext.Assignment,
		momentCast("date", datetime.Timestamp.Date).Loop(conversionLoop(datetime.DatesOf)),
		momentCast("time", datetime.Interval.Time),
		momentCast("time", datetime.TimeTZ.Time),
		inSessionZone("timestamp", datetime.TimestampTZ.Wall).LoopIn(zonedLoop((*datetime.Zone).Walls)),
		inSessionZone("date", func(t datetime.TimestampTZ, z *datetime.Zone) (datetime.Date, error) { return t.Date(z), nil }).
			LoopIn(zonedLoop(datesInZone)).Infallible(),
		inSessionZone("time", timeOfDay).Infallible(),
		ext.Func1("time", func(t datetime.Timestamp) (datetime.Time, error) {
			return timeOfDay(datetime.TimestampTZ(t), nil)
		}).Infallible(),
		inSessionZone("timetz", func(t datetime.TimestampTZ, z *datetime.Zone) (datetime.TimeTZ, error) {
			if !t.IsFinite() {
				return 0, ext.ErrNull
			}
			return t.TimeTZ(z), nil
		}).Infallible(),
	)
}

func momentCast[A, R any](name string, convert func(A) R) *ext.Function {
	return ext.Func1(name, func(a A) (R, error) { return convert(a), nil }).Infallible()
}

func inSessionZone[A, R any](name string, convert func(A, *datetime.Zone) (R, error)) *ext.Function {
	return ext.Func2(name, func(c *ext.Context, a A) (R, error) { return convert(a, c.Settings().Zone) }).Stable()
}

func precisionCast[T interface{ Round(int32) T }](name string) *ext.Function {
	return ext.Func2(name, func(t T, precision int32) (T, error) { return t.Round(precision), nil }).Infallible()
}

func timeOfDay(t datetime.TimestampTZ, z *datetime.Zone) (datetime.Time, error) {
	if !t.IsFinite() {
		return 0, ext.ErrNull
	}
	_, clock := t.Split(z)
	return clock, nil
}
