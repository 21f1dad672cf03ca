package postgres

import (
	"fmt"
	"time"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectDateTime(x *ext.Extensions) {
	injectAge(x)
	injectTruncation(x)
	injectZonedArithmetic(x)
	injectTimeSeries(x)
	injectDateTimeConstructors(x)
	injectTimeFormatting(x)

	const finiteDoc = "Whether a value is neither infinity."
	x.InjectFunction(
		ext.Func1("justify_days", datetime.Interval.JustifyDays).
			Doc("An interval with each 30 days as a month.").Example("justify_days('35 days')", "1 mon 5 days"),
		ext.Func1("justify_hours", datetime.Interval.JustifyHours).
			Doc("An interval with each 24 hours as a day.").Example("justify_hours('27 hours')", "1 day 03:00:00"),
		ext.Func1("justify_interval", datetime.Interval.Justify).
			Doc("An interval with its days and hours justified, and one sign.").
			Example("justify_interval('1 mon -2 hours')", "29 days 22:00:00"),
		isFiniteMoment[datetime.Date]().Doc(finiteDoc).Example("isfinite(date 'infinity')", "f"),
		isFiniteMoment[datetime.Timestamp]().Doc(finiteDoc),
		isFiniteMoment[datetime.TimestampTZ]().Doc(finiteDoc),
		ext.Func1("isfinite", func(datetime.Interval) (bool, error) { return true, nil }).Infallible().
			Doc("True, as no interval is infinite."),
		ext.Func1("timeofday", timeOfDayText).Volatile().Infallible().
			Doc("The time at this very moment, as text.").Example("timeofday()::timestamptz >= now()", "t"),
	)
}

func isFiniteMoment[T interface{ IsFinite() bool }]() *ext.Function {
	return ext.Func1("isfinite", func(t T) (bool, error) { return t.IsFinite(), nil }).Infallible()
}

func timeOfDayText(c *ext.Context) (string, error) {
	now := time.Now()
	rule := c.Settings().Zone.RuleAt(datetime.FromTime(now))
	return fmt.Sprint(now.In(time.FixedZone("", rule.Offset)).Format("Mon Jan 02 15:04:05.000000 2006 "), rule.Abbrev), nil
}

func injectAge(x *ext.Extensions) {
	const doc = "The time from the second argument to the first, in years, months, days and the rest."
	x.InjectFunction(
		ext.Func2("age", datetime.Timestamp.Age).Doc(doc).
			Example("age(timestamp '2024-03-01', timestamp '1990-06-15')", "33 years 8 mons 16 days"),
		ext.Func3("age", func(c *ext.Context, a, b datetime.TimestampTZ) (datetime.Interval, error) {
			return a.Age(b, c.Settings().Zone)
		}).
			Stable().Doc(doc),
	)
	for _, t := range []*types.Type{types.Timestamp, types.TimestampTZ} {
		x.InjectFunction(ext.Builder("age", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			today, err := b.Call("now")
			for _, to := range []*types.Type{types.Date, t} {
				if err == nil {
					today, err = b.Cast(today, to)
				}
			}
			if err != nil {
				return nil, err
			}
			return b.Call("age", today, args[0])
		}).Signature(types.Interval, t).Stable().Doc("The age at the start of today."))
	}
}

func truncationField(c *ext.Context, name string) datetime.Field {
	f, _ := ext.Prepare(c, name, func(name string) (datetime.Field, error) { return datetime.LookupField(name), nil })
	return f
}

// truncationLoop is that of date_trunc for a constant unit, on timestamps with or without a zone.
func truncationLoop(call *expr.Call, env expr.Env) ext.Loop {
	unit, _ := call.Args[0].(*expr.Const)
	if unit == nil || unit.Value == nil {
		return nil
	}
	field := datetime.LookupField(unit.Value.(string))
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if call.T == types.TimestampTZ {
			return env.Settings().Zone.TruncateAll(out.Ints(), args[1].Ints(), field)
		}
		return datetime.TruncateAll(out.Ints(), args[1].Ints(), field)
	}
}

func binLoop(args []*vector.Vector, out *vector.Vector) bool {
	stride, origin := args[0], args[2]
	return stride.IsConstant() && origin.IsConstant() && out.Len() > 0 &&
		datetime.BinAll(out.Ints(), args[1].Ints(), stride.Intervals()[0], origin.Ints()[0])
}

func injectTruncation(x *ext.Extensions) {
	const truncDoc, binDoc = "The start of the unit, such as a month, that holds a time.", "The start of the stride, counted from an origin, that holds a time."
	x.InjectFunction(
		ext.Func3("date_trunc", func(c *ext.Context, unit string, t datetime.Timestamp) (datetime.Timestamp, error) {
			return t.Truncate(truncationField(c, unit))
		}).LoopIn(truncationLoop).Doc(truncDoc).
			Example("date_trunc('month', timestamp '2024-02-29 13:45')", "2024-02-01 00:00:00"),
		ext.Func3("date_trunc", func(c *ext.Context, unit string, t datetime.TimestampTZ) (datetime.TimestampTZ, error) {
			return t.Truncate(truncationField(c, unit), c.Settings().Zone)
		}).LoopIn(truncationLoop).Stable().Doc(truncDoc),
		ext.Func4("date_trunc",
			func(c *ext.Context, unit string, t datetime.TimestampTZ, zone string) (datetime.TimestampTZ, error) {
				z, err := ext.Prepare(c, zone, datetime.LookupZone)
				if err != nil && t.IsFinite() {
					return 0, err
				}
				return t.Truncate(truncationField(c, unit), z)
			}).Doc("The start of the unit that holds an instant, on a zone's clocks."),
		ext.Func3("date_trunc", func(c *ext.Context, unit string, v datetime.Interval) (datetime.Interval, error) {
			return v.Truncate(truncationField(c, unit))
		}).Doc("An interval without the fields below a unit."),
		ext.Func3("date_bin", binMoment[datetime.Timestamp]).Loop(binLoop).Doc(binDoc).
			Example("date_bin('15 minutes', timestamp '2024-02-29 13:50', timestamp '2000-01-01')", "2024-02-29 13:45:00"),
		ext.Func3("date_bin", binMoment[datetime.TimestampTZ]).Loop(binLoop).Doc(binDoc),
	)
}

func binMoment[T ~int64](stride datetime.Interval, t, origin T) (T, error) {
	start, err := datetime.Timestamp(t).Bin(stride, datetime.Timestamp(origin))
	return T(start), err
}

func injectZonedArithmetic(x *ext.Extensions) {
	for _, f := range []struct {
		name, way, result string
		step              func(datetime.Interval) datetime.Interval
	}{
		{"date_add", "later", "2024-03-31 11:00:00+00", func(v datetime.Interval) datetime.Interval { return v }},
		{"date_subtract", "earlier", "2024-03-29 12:00:00+00", datetime.Interval.Reversed},
	} {
		x.InjectFunction(
			ext.Func3(f.name, func(c *ext.Context, t datetime.TimestampTZ, v datetime.Interval) (datetime.TimestampTZ, error) {
				return t.Add(f.step(v), c.Settings().Zone)
			}).Stable().Doc("An instant that much "+f.way+", on the session's clocks."),
			ext.Func4(f.name, func(c *ext.Context, t datetime.TimestampTZ, v datetime.Interval, zone string) (datetime.TimestampTZ, error) {
				z, err := ext.Prepare(c, zone, datetime.LookupZone)
				if err != nil {
					return 0, err
				}
				return t.Add(f.step(v), z)
			}).Doc("An instant that much "+f.way+", on a zone's clocks.").
				Example(f.name+"(timestamptz '2024-03-30 12:00+00', '1 day', 'Europe/Paris')", f.result))
	}
}

func injectTimeSeries(x *ext.Extensions) {
	const doc = "The times from a start to a stop, a step apart."
	type instant = datetime.TimestampTZ
	x.InjectFunction(
		ext.Set3("generate_series",
			func(start, stop datetime.Timestamp, step datetime.Interval, emit func(datetime.Timestamp) error) error {
				return timeSeries(start, stop, step, nil, emit)
			}).Doc(doc).Example("generate_series(timestamp '2024-01-31', '2024-03-01', '1 month')",
			"2024-01-31 00:00:00\n2024-02-29 00:00:00"),
		ext.Set4("generate_series",
			func(c *ext.Context, start, stop instant, step datetime.Interval, emit func(instant) error) error {
				return timeSeries(start, stop, step, c.Settings().Zone, emit)
			}).Stable().Doc(doc),
		ext.Set4("generate_series",
			func(start, stop instant, step datetime.Interval, zone string, emit func(instant) error) error {
				z, err := datetime.LookupZone(zone)
				if err != nil {
					return err
				}
				return timeSeries(start, stop, step, z, emit)
			}).Doc("The instants from a start to a stop, a step apart on a zone's clocks."),
	)
}

func timeSeries[T ~int64](t, stop T, step datetime.Interval, z *datetime.Zone, emit func(T) error) error {
	direction := step.Compare(datetime.Interval{})
	if direction == 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "step size cannot equal zero")
	}
	for direction > 0 && t <= stop || direction < 0 && t >= stop {
		next, err := datetime.TimestampTZ(t).Add(step, z)
		if err == nil {
			err = emit(t)
		}
		if err != nil {
			return err
		}
		t = T(next)
	}
	return nil
}
