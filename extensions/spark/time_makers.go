package spark

import (
	"cmp"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectTimeMakers(x *ext.Extensions) {
	const fields = "(2030, 8, 9, 10, 11, 12)"
	renamed := func(name string, functions ...*ext.Function) (copies []*ext.Function) {
		for _, f := range functions {
			copies = append(copies, f.Named(name))
		}
		return copies
	}
	withTry := func(summary, name, args, result string, functions ...*ext.Function) {
		packkit.Define(x, summary+".", name+args, result, renamed(name, functions...)...)
		packkit.Define(x, summary+", or NULL.", "try_"+name+args, result, tryForms(renamed(name, functions...)...)...)
	}
	withTry("An instant from its six fields and an optional zone", "make_timestamp_ltz", fields, "2030-08-09 10:11:12+00",
		timestampMakers()...)
	withTry("A timestamp without a zone from its six fields", "make_timestamp_ntz", fields, "2030-08-09 10:11:12",
		ext.Func6("", func(year, month, day, hour, minute int32, seconds types.NumericValue) (types.TimestampValue, error) {
			t, err := makeTimestamp(year, month, day, hour, minute, seconds, datetime.UTC)
			return types.TimestampValue(t), err
		}), ext.Func2("", types.DateValue.At))
	withTry("An interval of years, months, weeks, days, hours, minutes and seconds", "make_interval", "(1, 2)",
		"1 year 2 mons",
		ext.Func7("", makeInterval).Defaults("0", "0", "0", "0", "0", "0", "0").
			Params("years", "months", "weeks", "days", "hours", "mins", "secs"))
	withTry("Reads a time of day, by a pattern if there is one", "to_time", "('10:11')", "10:11:00",
		ext.Func1("", readTime), ext.Func3("", func(c *ext.Context, s vector.Ref, pattern string) (int64, error) {
			return readMoment(c, s, pattern, types.Time, false)
		}).Signature(types.Time, types.Text, types.Text))
	packkit.Define(x, "Reads an instant, as to_timestamp does.", "to_timestamp_ltz('2030-08-09')",
		"2030-08-09 00:00:00+00",
		momentReaders("to_timestamp_ltz", types.TimestampTZ, false)...)
	packkit.Define(x, "Reads a timestamp without a zone.", "to_timestamp_ntz('2030-08-09 10:00:00+02')",
		"2030-08-09 10:00:00",
		append(ofMoments(ext.Func3("to_timestamp_ntz", readWallClock).Signature(types.Timestamp, nil, types.Text), 0),
			ofMoments(ext.Func2("to_timestamp_ntz", func(c *ext.Context, value vector.Ref) (int64, error) {
				return readWallClock(c, value, "")
			}).Signature(types.Timestamp, nil), 0)...)...)
	packkit.Define(x, "An interval of years and months.", "make_ym_interval(1, 2)", "1 year 2 mons",
		ext.Func2("make_ym_interval", func(years, months int32) (types.IntervalValue, error) {
			return grammar.YearToMonth.Value(12*int64(years) + int64(months))
		}).Defaults("0", "0"))
	packkit.Define(x, "An interval of days, hours, minutes and seconds.", "make_dt_interval(0, 25)", "1 day 01:00:00",
		ext.Func4("make_dt_interval",
			func(days, hours, minutes int32, seconds types.NumericValue) (types.IntervalValue, error) {
				v, err := makeInterval(0, 0, 0, days, hours, minutes, seconds)
				micros, overflow := typing.Amount(v)
				v, _ = grammar.DayToSecond.Value(micros) // which cannot fail
				return v, cmp.Or(err, overflow)
			}).Defaults("0", "0", "0", "0"))
	packkit.Define(x, "The start of the unit that holds a time of day.", "time_trunc('hour', TIME '10:11')", "10:00:00",
		ext.Func3("time_trunc", func(c *ext.Context, unit string, t types.TimeValue) (types.TimeValue, error) {
			size, err := clockUnit(c, unit)
			return t - t%size, err
		}))
	packkit.Define(x, "Counts the whole units from one time of day to another.",
		"time_diff('hour', TIME '10:11', TIME '12:00')", "1",
		ext.Func4("time_diff", func(c *ext.Context, unit string, start, end types.TimeValue) (int64, error) {
			size, err := clockUnit(c, unit)
			return int64((end - start) / size), err
		}))
	x.Macro("window_time", `($1)."end" - INTERVAL '1 microsecond'`, types.Any).Doc("The last instant of a window.").
		Example("window_time(named_struct('end', TIMESTAMP '2030-08-09'))", "2030-08-08 23:59:59.999999")
}

func clockUnit(c *ext.Context, name string) (types.TimeValue, error) {
	if unit, known := truncationUnit(c, name); known && unit <= datetime.Hour {
		return types.TimeValue(javatime.Micros(unit)), nil
	}
	return 1, packkit.Invalid(`"%s" is not a unit of a time of day`, name)
}

// readWallClock drops any zone that a text has.
func readWallClock(c *ext.Context, value vector.Ref, pattern string) (int64, error) {
	m, err := momentOf(c, value)
	if value.Type() == types.Text && pattern == "" {
		m, err = javatime.ReadSparkTimestamp(value.Bytes(), &c.Settings().Settings)
	} else if value.Type() == types.Text {
		var p *javatime.Pattern
		if p, err = ext.Prepare(c, pattern, javatime.Spark); err == nil {
			m, err = p.Read(value.Bytes(), datetime.UTC)
		}
	}
	if err != nil {
		return 0, err
	}
	return scalars.Held(m, types.Timestamp)
}

func makeInterval(years, months, weeks, days, hours, minutes int32, seconds types.NumericValue) (types.IntervalValue, error) {
	micros, err := microsOf(seconds)
	allMonths, allDays := 12*int64(years)+int64(months), 7*int64(weeks)+int64(days)
	if err != nil || int64(int32(allMonths)) != allMonths || int64(int32(allDays)) != allDays {
		return types.IntervalValue{}, grammar.ErrIntervalOverflow
	}
	clock := types.IntervalValue{Micros: int64(hours)*grammar.Hour.Size() + int64(minutes)*grammar.Minute.Size()}
	return clock.Add(types.IntervalValue{Months: int32(allMonths), Days: int32(allDays), Micros: micros})
}

var (
	timeWindow = types.StructOf(collections.Field("start", types.TimestampTZ), collections.Field("end", types.TimestampTZ))
	// windowsOf gives the windows that hold an instant. Its texts are their length, their step and their start.
	windowsOf = ext.Func4("window", func(t types.TimestampTZValue, length, step, start string) (types.Value, error) {
		var micros [3]int64
		for i, text := range []string{length, step, start} {
			_, months, n, err := grammar.ReadUnits(text)
			if micros[i] = n; err != nil || months != 0 {
				return nil, packkit.Invalid(`"%s" is not a length of time without months`, strings.TrimSpace(text))
			}
		}
		size, slide := micros[0], micros[1]
		if slide <= 0 || slide > size || max(micros[2], -micros[2]) >= slide ||
			collections.CheckLength(uint64(size/slide)) != nil {
			return nil, packkit.Invalid("a window's step must be positive, no longer than it, and longer than its start")
		}
		var windows []types.Value
		latest := int64(t) - ((int64(t)+datetime.UnixEpochMicros-micros[2])%slide+slide)%slide
		for from := latest; from+size > int64(t); from -= slide {
			windows = append(windows, types.RecordValue{from, from + size})
		}
		return types.NewArray(windows...), nil
	})
)

// timeWindows builds the list that the parser joins each row with, for a call of window.
func timeWindows(c ext.Call) (expr.Expr, error) {
	instant, err := engine.Cast(c, c.Args[0], typing.Plain(types.TimestampTZ))
	texts := slices.Clone(c.Args[1:])
	if slices.ContainsFunc(texts, func(e expr.Expr) bool { return e.Type() != types.Text }) {
		return nil, typing.Mismatch(c)
	}
	texts = append(texts, []expr.Expr{texts[0], typing.Text("0 seconds")}[len(texts)-1:]...)
	return windowsOf.Call(types.ListOf(timeWindow), append([]expr.Expr{instant}, texts...)...), err
}
