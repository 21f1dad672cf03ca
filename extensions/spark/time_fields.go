package spark

import (
	"fmt"
	"slices"
	"strconv"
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

// momentTypes are what Spark takes for a date or a timestamp.
var momentTypes = []*types.Type{types.Text, types.Date, types.Timestamp, types.TimestampTZ}

func ofMoments(f *ext.Function, param int) []*ext.Function {
	return packkit.Over(f.Stable(), param, momentTypes...)
}

// momentOf reads one of momentTypes as a timestamp in the session's zone.
func momentOf(c *ext.Context, value vector.Ref) (javatime.Moment, error) {
	settings := c.Settings()
	if value.Type().Kind != types.KindBytes {
		return scalars.MomentOf(value, settings.Zone)
	}
	m, err := javatime.ReadSparkTimestamp(value.Bytes(), &settings.Settings)
	if err != nil || m.Zone == settings.Zone {
		return m, err
	}
	instant, err := m.Instant()
	return javatime.At(instant, settings.Zone), err
}

func dateOf(c *ext.Context, value vector.Ref) (types.DateValue, error) {
	if value.Type().Kind == types.KindBytes {
		return javatime.ReadSparkDate(value.Bytes())
	}
	m, err := scalars.MomentOf(value, c.Settings().Zone)
	return m.Date, err
}

func instantOf(c *ext.Context, value vector.Ref) (types.TimestampTZValue, error) {
	m, err := momentOf(c, value)
	if err != nil {
		return 0, err
	}
	return m.Instant()
}

// calendarField is a field of a date, with the names that date_part has for it.
type calendarField struct {
	read  func(types.DateValue) int
	names string
}

func ofUnit(unit datetime.Unit) func(types.DateValue) int {
	return func(d types.DateValue) int { return d.Calendar(unit) }
}

var calendarFields = map[string]calendarField{
	"year":       {func(d types.DateValue) int { year, _, _ := d.Civil(); return year }, "year y years yr yrs"},
	"yearofweek": {ofUnit(datetime.ISOYear), "yearofweek"},
	"quarter":    {ofUnit(datetime.Quarter), "quarter qtr"},
	"month":      {ofUnit(datetime.Month), "month mon mons months"},
	"weekofyear": {ofUnit(datetime.Week), "week w weeks"},
	"day":        {ofUnit(datetime.Day), "day d days"},
	"dayofweek":  {func(d types.DateValue) int { return d.Weekday() + 1 }, "dayofweek dow"},
	"isodow":     {types.DateValue.ISOWeekday, "dayofweek_iso dow_iso"},
	"dayofyear":  {types.DateValue.YearDay, "doy"},
}

func injectTimeFields(x *ext.Extensions) {
	const example = "('2030-08-09 10:11:12')"
	calendar := func(name, summary, result string, read func(types.DateValue) int) packkit.Overloads {
		if read == nil {
			read = calendarFields[name].read
		}
		return packkit.Define(x, summary, name+example, result,
			ofMoments(ext.Func2(name, func(c *ext.Context, value vector.Ref) (int32, error) {
				d, err := dateOf(c, value)
				return int32(read(d)), err
			}), 0)...)
	}
	calendar("year", "The year.", "2030", nil)
	calendar("quarter", "The quarter of the year.", "3", nil)
	calendar("month", "The month.", "8", nil)
	calendar("weekofyear", "The ISO week of the year.", "32", nil)
	calendar("day", "The day of the month.", "9", nil).Alias("dayofmonth")
	calendar("dayofweek", "The day of the week, from 1 for Sunday.", "6", nil)
	calendar("weekday", "The day of the week, from 0 for Monday.", "4", func(d types.DateValue) int {
		return d.ISOWeekday() - 1
	})
	calendar("dayofyear", "The day of the year.", "221", nil)
	calendar("unix_date", "The days since 1970-01-01.", "22135", func(d types.DateValue) int {
		return int(d) + datetime.UnixEpochDays
	})

	named := func(name, summary, result string, nameOf func(types.DateValue) string) {
		packkit.Define(x, summary, name+example, result,
			ofMoments(ext.Func2(name, func(c *ext.Context, value vector.Ref) (string, error) {
				d, err := dateOf(c, value)
				return nameOf(d)[:3], err
			}), 0)...)
	}
	named("dayname", "The day of the week, in three letters.", "Fri", func(d types.DateValue) string {
		return datetime.DayNames[d.Weekday()]
	})
	named("monthname", "The month, in three letters.", "Aug", func(d types.DateValue) string {
		return datetime.MonthNames[d.Calendar(datetime.Month)-1]
	})

	for i, name := range []string{"hour", "minute", "second"} {
		length := javatime.Micros(datetime.Hour - datetime.Unit(i))
		packkit.Define(x, "The "+name+" of a time.", name+example, strconv.Itoa(10+i),
			packkit.Over(ext.Func2(name, func(c *ext.Context, value vector.Ref) (int32, error) {
				m, err := momentOf(c, value)
				return int32(int64(m.Time) / length % 60), err
			}).Stable(), 0, append([]*types.Type{types.Time}, momentTypes...)...)...)
	}

	parts := func(name string) []*ext.Function {
		return packkit.Over(ext.Builder(name, datePart).Signature(types.Any, types.Text, nil), 1,
			append([]*types.Type{types.Interval}, momentTypes...)...)
	}
	packkit.Define(x, "A field of a date, a timestamp or an interval, by its name.", "date_part('dow', DATE '2030-08-09')",
		"6", parts("date_part")...).Alias("datepart")
	packkit.Define(x, "A field by its name, as in date_part. The form with FROM is PostgreSQL's.",
		"spark.extract('dow', DATE '2030-08-09')", "6", parts("extract")...)
}

var (
	exactSecond = ext.Func2("date_part", func(c *ext.Context, value vector.Ref) (types.NumericValue, error) {
		m, err := momentOf(c, value)
		return numeric.New(int64(m.Time%datetime.MicrosPerMinute), datetime.MaxPrecision), err
	}).Stable()
	namedField = ext.Func3("date_part", func(c *ext.Context, key string, value vector.Ref) (int32, error) {
		d, err := dateOf(c, value)
		return int32(calendarFields[key].read(d)), err
	}).Stable()
)

func datePart(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	literal, ok := args[0].(*expr.Const)
	if !ok {
		return nil, packkit.Invalid("the field of date_part must be a literal")
	} else if literal.Value == nil {
		return expr.Null(types.Float8), nil
	}
	name, value := strings.ToLower(fmt.Sprint(literal.Value)), args[1]
	among := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	ofInterval := func(field string) (expr.Expr, error) {
		justified, err := b.Call("justify_hours", value)
		if err != nil {
			return nil, err
		}
		return b.Call("extract", &expr.Const{T: types.Text, Value: field}, justified)
	}
	for _, clock := range []string{"hour h hours hr hrs", "minute m min mins minutes", "second s sec seconds secs"} {
		switch field, _, _ := strings.Cut(clock, " "); {
		case !among(clock):
		case value.Type() == types.Interval:
			return ofInterval(field)
		case field != "second":
			return b.Call("spark."+field, value)
		default:
			return exactSecond.Call(types.Numeric, value), nil
		}
	}
	for key, field := range calendarFields {
		if among(field.names) && value.Type() != types.Interval {
			return namedField.Call(types.Int4, &expr.Const{T: types.Text, Value: key}, value), nil
		} else if among(field.names) && (key == "year" || key == "month" || key == "day") {
			return ofInterval(key)
		}
	}
	return nil, packkit.Invalid(`Spark has no field "%s" in the type %s`, name, value.Type())
}
