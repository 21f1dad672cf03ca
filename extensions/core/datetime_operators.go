package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
)

func injectDateTimeOperators(x *ext.Extensions) {
	injectCommuting(x, "+", "date_pli", "integer_pl_date", "A date some days later.",
		func(d datetime.Date, days int32) (datetime.Date, error) { return d.AddDays(int64(days)) })
	injectCommuting(x, "+", "datetime_pl", "timedate_pl", "A time of day on a date.", datetime.Date.At)
	injectCommuting(x, "+", "datetimetz_pl", "timetzdate_pl", "A time of day on a date.", datetime.Date.AtTimeTZ)
	injectCommuting(x, "*", "interval_mul", "mul_d_interval", "A multiple of an interval.", datetime.Interval.Mul)

	injectShifts(x, "date", func(d datetime.Date, v datetime.Interval) (datetime.Timestamp, error) {
		midnight, err := d.Timestamp()
		if err != nil {
			return 0, err
		}
		return midnight.Add(v)
	})
	injectShifts(x, "timestamp", datetime.Timestamp.Add)
	injectShifts(x, "time", func(t datetime.Time, v datetime.Interval) (datetime.Time, error) { return t.Add(v), nil })
	injectShifts(x, "timetz", func(t datetime.TimeTZ, v datetime.Interval) (datetime.TimeTZ, error) { return t.Add(v), nil })

	const later, between = "An instant that much later, with days and months as on the session's clocks.", "The time between the two."
	x.InjectOperator("+",
		ext.Func2("interval_pl", datetime.Interval.Add).Doc("The sum of two intervals."),
		ext.Func3("timestamptz_pl_interval",
			func(c *ext.Context, t datetime.TimestampTZ, v datetime.Interval) (datetime.TimestampTZ, error) {
				return t.Add(v, c.Settings().Zone)
			}).LoopIn(shiftLoop(1)).Stable().Doc(later),
		ext.Func3("interval_pl_timestamptz",
			func(c *ext.Context, v datetime.Interval, t datetime.TimestampTZ) (datetime.TimestampTZ, error) {
				return t.Add(v, c.Settings().Zone)
			}).Stable().Doc(later),
	)
	x.InjectOperator("-",
		ext.Func1("interval_um", datetime.Interval.Neg).Doc("The opposite of an interval."),
		ext.Func2("interval_mi", datetime.Interval.Sub).Doc("The difference of two intervals."),
		ext.Func2("date_mii", func(d datetime.Date, days int32) (datetime.Date, error) { return d.AddDays(-int64(days)) }).
			Doc("A date some days earlier."),
		ext.Func2("date_mi", func(a, b datetime.Date) (int32, error) {
			days, err := a.Sub(b)
			return int32(days), err
		}).Loop(subtractDates).Doc("The days between two dates.").Example("date '2024-03-01' - date '2024-02-01'", "29"),
		ext.Func2("time_mi_time", func(a, b datetime.Time) (datetime.Interval, error) { return (a - b).Interval(), nil }).
			Infallible().Doc(between),
		ext.Func2("timestamp_mi", datetime.Timestamp.Sub).Loop(subtractTimestamps).Doc(between),
		ext.Func2("timestamptz_mi", datetime.TimestampTZ.Sub).Loop(subtractTimestamps).Doc(between),
		ext.Func3("timestamptz_mi_interval",
			func(c *ext.Context, t datetime.TimestampTZ, v datetime.Interval) (datetime.TimestampTZ, error) {
				return t.Add(v.Reversed(), c.Settings().Zone)
			}).LoopIn(shiftLoop(-1)).Stable().
			Doc("An instant that much earlier, with days and months as on the session's clocks."),
	)
	x.InjectOperator("/", ext.Func2("interval_div", datetime.Interval.Div).Doc("A fraction of an interval.").
		Example("interval '1 month' / 4", "7 days 12:00:00"))
}

// injectCommuting adds an operator for both orders of its arguments.
func injectCommuting[A, B, R any](x *ext.Extensions, symbol, name, swappedName, doc string, body func(A, B) (R, error)) {
	x.InjectOperator(symbol,
		ext.Func2(name, body).Doc(doc),
		ext.Func2(swappedName, func(b B, a A) (R, error) { return body(a, b) }).Doc(doc))
}

// injectShifts adds the operators that move a type's values by an interval.
func injectShifts[T, R any](x *ext.Extensions, typeName string, add func(T, datetime.Interval) (R, error)) {
	const later = "The time that much later."
	x.InjectOperator("+",
		ext.Func2(typeName+"_pl_interval", add).LoopIn(shiftLoop(1)).Doc(later),
		ext.Func2("interval_pl_"+typeName, func(v datetime.Interval, t T) (R, error) { return add(t, v) }).Doc(later))
	x.InjectOperator("-",
		ext.Func2(typeName+"_mi_interval", func(t T, v datetime.Interval) (R, error) { return add(t, v.Reversed()) }).
			LoopIn(shiftLoop(-1)).Doc("The time that much earlier."))
}
