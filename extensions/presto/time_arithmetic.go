package presto

import (
	"cmp"
	"math"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectTimeArithmetic(x *ext.Extensions) {
	all := append([]*types.Type{types.Time}, datedTypes...)
	packkit.Define(x, "Adds so many of a unit.", "date_add('month', 1, DATE '2030-01-31')", "2030-02-28",
		inOwnZone(ext.Func5("date_add", dateAdd).Signature(nil, types.Text, types.Int8, nil, types.Text), 2, all...)...)
	packkit.Define(x, "The start of the unit that holds a value, in its type.", "date_trunc('month', DATE '2030-08-09')",
		"2030-08-01",
		inOwnZone(ext.Func4("date_trunc", dateTrunc).Signature(nil, types.Text, nil, types.Text), 1, all...)...)
	var differences []*ext.Function
	for _, t := range all {
		differences = append(differences,
			inOwnZone(ext.Func5("date_diff", dateDiff).Signature(types.Int8, types.Text, t, t, types.Text), 1, t)...)
	}
	packkit.Define(x, "Counts the whole units from one value to another.",
		"date_diff('day', DATE '2030-01-01', DATE '2030-02-01')", "31", differences...)

	instant := ext.Func1("from_unixtime", func(seconds float64) (types.TimestampTZValue, error) {
		return scalars.FromUnix(scalars.Long(math.Floor(seconds*1000+0.5)), 1000)
	})
	offsetName := ext.Func2("offset_name", func(hours, minutes int64) (string, error) {
		if max(hours, -hours, minutes, -minutes) > 14*60 || max(hours*60+minutes, -hours*60-minutes) > 14*60 {
			return "", packkit.Invalid("an offset from UTC must be within 14 hours")
		}
		return javatime.ZoneName(javatime.FixedZone(int(hours*3600 + minutes*60))), nil
	})
	inZone := func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		zone := args[1]
		if len(args) == 3 {
			zone = offsetName.Call(types.Text, args[1:]...)
		}
		return atTimezone.Call(types.TimestampTZ, instant.Call(types.TimestampTZ, args[0]), zone), nil
	}
	packkit.Define(x, "The instant so many seconds after the start of 1970, with an optional zone.", "from_unixtime(90)",
		"1970-01-01 00:01:30+00", instant,
		ext.Builder("from_unixtime", inZone).Signature(types.TimestampTZ, types.Float8, types.Text),
		ext.Builder("from_unixtime", inZone).Signature(types.TimestampTZ, types.Float8, types.Int8, types.Int8))
	packkit.Define(x, "The instant so many nanoseconds after the start of 1970, rounded to microseconds.",
		"from_unixtime_nanos(1500000000)", "1970-01-01 00:00:01.5+00",
		ext.Func1("from_unixtime_nanos", func(nanos types.NumericValue) (types.TimestampTZValue, error) {
			micros, err := nanos.Mul(numeric.New(1, 3))
			n, overflow := micros.Int64()
			if err != nil || overflow != nil {
				return 0, javatime.ErrOutOfRange
			}
			return scalars.FromUnix(n, 1)
		}))
	packkit.Define(x, "The seconds since the start of 1970.", "to_unixtime(TIMESTAMP '1970-01-01 00:01:30')", "90",
		ext.Func1("to_unixtime", func(t types.TimestampTZValue) (float64, error) {
			micros, err := scalars.ToUnix(t, 1)
			return float64(micros) / datetime.MicrosPerSecond, err
		}))
}

var timeUnits = map[string]datetime.Unit{"millisecond": datetime.Millisecond, "second": datetime.Second,
	"minute": datetime.Minute,
	"hour":   datetime.Hour, "day": datetime.Day, "week": datetime.Week, "month": datetime.Month, "quarter": datetime.Quarter,
	"year": datetime.Year}

// unitAndMoment reads the arguments that date_add, date_diff and date_trunc share.
func unitAndMoment(c *ext.Context, name string, value vector.Ref, zone string) (datetime.Unit, javatime.Moment, error) {
	unit, _ := ext.Prepare(c, name, func(name string) (*datetime.Unit, error) { // which cannot fail
		if unit, ok := timeUnits[strings.ToLower(name)]; ok {
			return &unit, nil
		}
		return nil, nil
	})
	if t := value.Type(); unit == nil || t == types.Date && *unit < datetime.Day || t == types.Time && *unit >= datetime.Day {
		return 0, javatime.Moment{}, packkit.Invalid(`"%s" is not a unit of the type %s`, name, t)
	}
	m, err := momentIn(c, value, zone)
	return *unit, m, err
}

func dateTrunc(c *ext.Context, name string, value vector.Ref, zone string) (int64, error) {
	unit, m, err := unitAndMoment(c, name, value, zone)
	if err != nil {
		return 0, err
	}
	return scalars.Held(m.Truncate(unit), value.Type())
}

func dateAdd(c *ext.Context, name string, n int64, value vector.Ref, zone string) (int64, error) {
	unit, m, err := unitAndMoment(c, name, value, zone)
	if err != nil {
		return 0, err
	}
	return scalars.AddUnits(m, value.Type(), unit, n)
}

func dateDiff(c *ext.Context, name string, start, end vector.Ref, zone string) (int64, error) {
	unit, from, err := unitAndMoment(c, name, start, zone)
	to, endErr := momentIn(c, end, zone)
	if err = cmp.Or(err, endErr); err != nil {
		return 0, err
	} else if unit < datetime.Day {
		return (end.Int()/1000 - start.Int()/1000) / (javatime.Micros(unit) / 1000), nil
	}
	sign := int64(1)
	if end.Int() < start.Int() {
		from, to, sign = to, from, -1
	}
	if unit <= datetime.Week {
		days := int64(to.Date - from.Date)
		if to.Time < from.Time {
			days--
		}
		return sign * days / (javatime.Micros(unit) / datetime.MicrosPerDay), nil
	}
	fromYear, fromMonth, _ := from.Date.Civil()
	toYear, toMonth, _ := to.Date.Civil()
	months := (toYear-fromYear)*12 + toMonth - fromMonth
	if reached := from.Date.AddMonths(months); reached > to.Date || reached == to.Date && from.Time > to.Time {
		months--
	}
	return sign * int64(months/javatime.Months(unit)), nil
}
