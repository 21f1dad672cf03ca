package spark

import (
	"cmp"
	"math"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectTimeArithmetic(x *ext.Extensions) {
	moved := func(name string, move func(types.DateValue, int) types.DateValue) []*ext.Function {
		return ofMoments(ext.Func3(name, func(c *ext.Context, value vector.Ref, n int32) (types.DateValue, error) {
			d, err := dateOf(c, value)
			if d = move(d, int(n)); err == nil && !d.InRange() {
				err = javatime.ErrOutOfRange
			}
			return d, err
		}), 0)
	}
	packkit.Define(x, "The date so many days later.", "date_add('2030-01-31', 1)", "2030-02-01",
		moved("date_add", func(d types.DateValue, n int) types.DateValue { return d + types.DateValue(n) })...).Alias("dateadd")
	packkit.Define(x, "The date so many days earlier.", "date_sub('2030-02-01', 1)", "2030-01-31",
		moved("date_sub", func(d types.DateValue, n int) types.DateValue { return d - types.DateValue(n) })...)
	packkit.Define(x, "The date so many months later, within a shorter month.", "add_months('2030-01-31', 1)", "2030-02-28",
		moved("add_months", types.DateValue.AddMonths)...)
	packkit.Define(x, "The last day of the month.", "last_day('2030-02-09')", "2030-02-28",
		ofMoments(ext.Func2("last_day", func(c *ext.Context, value vector.Ref) (types.DateValue, error) {
			d, err := dateOf(c, value)
			return javatime.LastDay(d), err
		}), 0)...)
	packkit.Define(x, "The first later date that is a given day of the week.", "next_day('2030-08-09', 'Mon')",
		"2030-08-12", ofMoments(ext.Func3("next_day", nextDay), 0)...)
	packkit.Define(x, "The days from the second date to the first.", "datediff('2030-02-01', '2030-01-01')", "31",
		ofTwoMoments(ext.Func3("datediff", func(c *ext.Context, end, start vector.Ref) (int32, error) {
			to, err := dateOf(c, end)
			from, startErr := dateOf(c, start)
			return int32(to - from), cmp.Or(err, startErr)
		}), 0)).Alias("date_diff")
	packkit.Define(x, "The months from the second timestamp to the first, with 31 days to a month, by default to 8 decimals.", "months_between('2030-03-15', '2030-01-15')", "2",
		ofTwoMoments(ext.Func4("months_between", monthsBetween).Defaults("true"), 0))
	packkit.Define(x, "The first day of a date's year, quarter, month or week, or NULL for another unit.",
		"trunc(DATE '2030-08-09', 'MM')", "2030-08-01",
		ofMoments(ext.Func3("trunc", func(c *ext.Context, value vector.Ref, name string) (types.DateValue, error) {
			unit, known := truncationUnit(c, name)
			if !known || unit < datetime.Week {
				return 0, ext.ErrNull
			}
			d, err := dateOf(c, value)
			return d.Truncate(unit), err
		}), 0)...)
	add := ext.Func4("timestampadd", timestampAdd).Stable()
	packkit.Define(x, "Adds so many of a unit to a timestamp.", "timestampadd('hour', 2, TIMESTAMP '2030-08-09 10:00')",
		"2030-08-09 12:00:00", append(
			packkit.Over(add.Signature(types.Timestamp, types.Text, types.Int8, nil), 2, types.Text, types.Date,
				types.Timestamp),
			add.Named("timestampadd").Signature(types.TimestampTZ, types.Text, types.Int8, types.TimestampTZ))...).
		Alias("dateadd", "date_add")
	packkit.Define(x, "Counts the whole units from one timestamp to another.",
		"timestampdiff('day', '2030-01-01', '2030-02-01')", "31",
		ofTwoMoments(ext.Func4("timestampdiff", timestampDiff), 1)).Alias("datediff", "date_diff")
	truncate := ext.Func3("date_trunc", dateTrunc).Stable()
	packkit.Define(x, "The start of the unit that holds a timestamp, or NULL for an unknown unit.",
		"date_trunc('hour', TIMESTAMP '2030-08-09 10:11')", "2030-08-09 10:00:00", append(
			packkit.Over(truncate.Signature(types.Timestamp, types.Text, nil), 1, types.Text, types.Date, types.Timestamp),
			truncate.Named("date_trunc").Signature(types.TimestampTZ, types.Text, types.TimestampTZ))...)
}

// ofTwoMoments lets two parameters in a row each take any of momentTypes.
func ofTwoMoments(f *ext.Function, first int) *ext.Function {
	fn := f.Stable().Definition
	fn.Params[first], fn.Params[first+1] = types.Any, types.Any
	fn.ResultOf = func(args []expr.Expr) (*types.Type, error) {
		for _, arg := range args[first:][:2] {
			if t := arg.Type(); !slices.Contains(momentTypes, t) && t.Category != types.CategoryString && t != types.Unknown {
				return nil, pgerr.New(pgerr.DatatypeMismatch, "%s takes dates and timestamps, not the type %s", fn.Name, t)
			}
		}
		return fn.Result, nil
	}
	return f
}

func nextDay(c *ext.Context, value vector.Ref, name string) (types.DateValue, error) {
	d, err := dateOf(c, value)
	for weekday, full := range datetime.DayNames {
		if strings.EqualFold(name, full) || strings.EqualFold(name, full[:2]) || strings.EqualFold(name, full[:3]) {
			return d + types.DateValue((weekday-d.Weekday()+6)%7+1), err
		}
	}
	return 0, packkit.Invalid(`"%s" is not a day of the week`, name)
}

func monthsBetween(c *ext.Context, end, start vector.Ref, rounded bool) (float64, error) {
	to, err := momentOf(c, end)
	from, startErr := momentOf(c, start)
	if err = cmp.Or(err, startErr); err != nil {
		return 0, err
	}
	toYear, toMonth, toDay := to.Date.Civil()
	fromYear, fromMonth, fromDay := from.Date.Civil()
	months := float64((toYear-fromYear)*12 + toMonth - fromMonth)
	if toDay == fromDay || to.Date == javatime.LastDay(to.Date) && from.Date == javatime.LastDay(from.Date) {
		return months, nil
	}
	const secondsPerDay = 86400
	months += float64((toDay-fromDay)*secondsPerDay+
		int(to.Time/datetime.MicrosPerSecond-from.Time/datetime.MicrosPerSecond)) / (31 * secondsPerDay)
	if rounded {
		months = math.Floor(months*1e8+0.5) / 1e8
	}
	return months, nil
}

var truncationUnits = map[string]datetime.Unit{"year": datetime.Year, "yyyy": datetime.Year, "yy": datetime.Year,
	"quarter": datetime.Quarter,
	"month":   datetime.Month, "mon": datetime.Month, "mm": datetime.Month, "week": datetime.Week, "day": datetime.Day,
	"dd":   datetime.Day,
	"hour": datetime.Hour, "minute": datetime.Minute, "second": datetime.Second, "millisecond": datetime.Millisecond,
	"microsecond": datetime.Microsecond}

func truncationUnit(c *ext.Context, name string) (datetime.Unit, bool) {
	unit, err := ext.Prepare(c, name, func(name string) (datetime.Unit, error) {
		if unit, ok := truncationUnits[strings.ToLower(name)]; ok {
			return unit, nil
		}
		return 0, ext.ErrNull
	})
	return unit, err == nil
}

func dateTrunc(c *ext.Context, name string, value vector.Ref) (int64, error) {
	unit, known := truncationUnit(c, name)
	if !known {
		return 0, ext.ErrNull
	}
	m, err := momentOf(c, value)
	if err != nil {
		return 0, err
	}
	return scalars.Held(m.Truncate(unit), c.ResultType())
}

func unitAndMoment(c *ext.Context, name string, value vector.Ref) (datetime.Unit, javatime.Moment, error) {
	unit, known := truncationUnit(c, name)
	if strings.EqualFold(name, "dayofyear") {
		unit = datetime.Day
	} else if !known {
		return 0, javatime.Moment{}, packkit.Invalid(`"%s" is not a unit of time`, name)
	}
	m, err := momentOf(c, value)
	return unit, m, err
}

func timestampAdd(c *ext.Context, name string, n int64, value vector.Ref) (int64, error) {
	unit, m, err := unitAndMoment(c, name, value)
	if err != nil {
		return 0, err
	}
	return scalars.AddUnits(m, c.ResultType(), unit, n)
}

// timestampDiff counts on the clock, and takes a month for whole only once its day and time come round.
func timestampDiff(c *ext.Context, name string, start, end vector.Ref) (int64, error) {
	unit, from, err := unitAndMoment(c, name, start)
	to, endErr := momentOf(c, end)
	if err = cmp.Or(err, endErr); err != nil {
		return 0, err
	}
	days, micros := int64(to.Date-from.Date), int64(to.Time-from.Time)
	switch {
	case max(days, -days) >= math.MaxInt64/datetime.MicrosPerDay:
		return 0, javatime.ErrOutOfRange
	case unit <= datetime.Week:
		return (days*datetime.MicrosPerDay + micros) / javatime.Micros(unit), nil
	case days > 0 && micros < 0:
		to.Date--
	case days < 0 && micros > 0:
		to.Date++
	}
	packed := func(d types.DateValue) int {
		year, month, day := d.Civil()
		return (year*12+month)*32 + day
	}
	return int64((packed(to.Date) - packed(from.Date)) / 32 / javatime.Months(unit)), nil
}
