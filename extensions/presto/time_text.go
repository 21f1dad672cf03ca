package presto

import (
	"cmp"
	"fmt"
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

// patternLanguage compiles one kind of date pattern.
type patternLanguage func(string) (*javatime.Pattern, error)

func injectTimeText(x *ext.Extensions) {
	const when = "(TIMESTAMP '2030-08-09 10:11:12', "
	packkit.Define(x, "Writes a timestamp by MySQL's specifiers.", "date_format"+when+"'%e %b %H:%i')", "9 Aug 10:11",
		patternLanguage(javatime.MySQL).writers("date_format")...)
	packkit.Define(x, "Writes a timestamp by a Joda-Time pattern.", "format_datetime"+when+"'d MMM HH:mm')", "9 Aug 10:11",
		patternLanguage(javatime.Joda).writers("format_datetime")...)
	packkit.Define(x, "Writes a timestamp by a Teradata pattern.", "to_char"+when+"'dd/mm hh24:mi')", "09/08 10:11",
		patternLanguage(javatime.Teradata).writers("to_char")...)
	packkit.Define(x, "Reads a timestamp by MySQL's specifiers.", "date_parse('9 Aug 2030', '%e %b %Y')", "2030-08-09 00:00:00",
		patternLanguage(javatime.MySQL).reader("date_parse", types.Timestamp))
	packkit.Define(x, "Reads a timestamp by a Teradata pattern.", "to_timestamp('2030/08/09 10', 'yyyy/mm/dd hh24')",
		"2030-08-09 10:00:00",
		patternLanguage(javatime.Teradata).reader("to_timestamp", types.Timestamp))
	packkit.Define(x, "Reads a date by a Teradata pattern.", "to_date('2030/08/09', 'yyyy/mm/dd')", "2030-08-09",
		patternLanguage(javatime.Teradata).reader("to_date", types.Date))
	packkit.Define(x, "Reads an instant by a Joda-Time pattern.", "parse_datetime('2030-08-09 +02', 'yyyy-MM-dd Z')",
		"2030-08-08 22:00:00+00",
		jodaReader())

	packkit.Define(x, "Writes a date or a timestamp in ISO 8601.", "to_iso8601(TIMESTAMP '2030-08-09 10:11:12.5')",
		"2030-08-09T10:11:12.500",
		isoWriters()...)
	packkit.Define(x, "Reads a calendar, ordinal or week date of ISO 8601.", "from_iso8601_date('2030-W01-1')",
		"2029-12-31", ext.Func1("from_iso8601_date", javatime.ReadISODate))
	packkit.Define(x, "Reads a timestamp of ISO 8601, to the millisecond.",
		"from_iso8601_timestamp('2030-08-09T10:00+02:00')", "2030-08-09 08:00:00+00",
		isoReader("from_iso8601_timestamp", datetime.Millisecond))
	packkit.Define(x, "Reads a timestamp of ISO 8601, to the microsecond.",
		"from_iso8601_timestamp_nanos('2030-08-09T10:00:00.000001Z')", "2030-08-09 10:00:00.000001+00",
		isoReader("from_iso8601_timestamp_nanos", datetime.Microsecond))
}

func (compile patternLanguage) writers(name string) []*ext.Function {
	return inOwnZone(ext.Func4(name, func(c *ext.Context, value vector.Ref, pattern, zone string) (string, error) {
		p, err := ext.Prepare(c, pattern, compile)
		m, valueErr := momentIn(c, value, zone)
		if err = cmp.Or(err, valueErr); err != nil {
			return "", err
		} else if value.Type() != types.TimestampTZ && p.HasZone() {
			return "", packkit.Invalid(`the pattern "%s" has a time zone, and the value has none`, pattern)
		}
		out, err := p.Append(c.Buffer(), m)
		return c.Text(out), err
	}), 0, datedTypes...)
}

func (compile patternLanguage) read(c *ext.Context, s, pattern string) (javatime.Moment, error) {
	p, err := ext.Prepare(c, pattern, compile)
	if err != nil {
		return javatime.Moment{}, err
	}
	return p.Read(s, c.Settings().Zone)
}

func (compile patternLanguage) reader(name string, t *types.Type) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, s, pattern string) (int64, error) {
		m, err := compile.read(c, s, pattern)
		if err != nil {
			return 0, err
		}
		return scalars.Held(m, t)
	}).Signature(t, types.Text, types.Text).Stable()
}

func jodaReader() *ext.Function {
	joda := patternLanguage(javatime.Joda)
	instant := joda.reader("parse_datetime", types.TimestampTZ)
	zone := ext.Func3("parsed_zone", func(c *ext.Context, s, pattern string) (string, error) {
		m, err := joda.read(c, s, pattern)
		return javatime.ZoneName(m.Zone), err
	}).Stable()
	return ext.Builder("parse_datetime", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		read := instant.Call(types.TimestampTZ, args...)
		if pattern, ok := args[1].(*expr.Const); ok && !strings.ContainsAny(fmt.Sprint(pattern.Value), "zZ") {
			return read, nil
		}
		return atTimezone.Call(types.TimestampTZ, read, zone.Call(types.Text, args...)), nil
	}).Signature(types.TimestampTZ, types.Text, types.Text)
}

func isoReader(name string, precision datetime.Unit) *ext.Function {
	instant := ext.Func2(name, func(c *ext.Context, s string) (types.TimestampTZValue, error) {
		m, err := javatime.ReadISO(s, c.Settings().Zone)
		if err != nil {
			return 0, err
		} else if precision == datetime.Microsecond && !strings.Contains(s, ":") {
			return 0, pgerr.New(pgerr.InvalidDatetimeFormat, `"%s" lacks its hour and minute`, s)
		}
		return m.Truncate(precision).Instant()
	}).Stable()
	zone := ext.Func2("parsed_zone", func(c *ext.Context, s string) (string, error) {
		m, err := javatime.ReadISO(s, c.Settings().Zone)
		return javatime.ZoneName(m.Zone), err
	}).Stable()
	return ext.Builder(name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		return atTimezone.Call(types.TimestampTZ, instant.Call(types.TimestampTZ, args...), zone.Call(types.Text, args...)), nil
	}).Signature(types.TimestampTZ, types.Text)
}

// isoWriters write the decimals of a precision that values here do not have. They take Presto's default of three,
// but none for a constant of whole seconds, whose literal has none.
func isoWriters() []*ext.Function {
	usual, ofConstant := isoWriter(3), inOwnZone(isoWriter(0), 0, types.Timestamp)[0]
	ofOthers := inOwnZone(usual, 0, types.Timestamp)[0]
	return append(inOwnZone(usual, 0, types.Date, types.TimestampTZ),
		ext.Builder("to_iso8601", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			if expr.Is[*expr.Const](args[0]) {
				return ofConstant.Definition.Build(b, args)
			}
			return ofOthers.Definition.Build(b, args)
		}).Signature(types.Text, types.Timestamp))
}

func isoWriter(decimals int) *ext.Function {
	return ext.Func3("to_iso8601", func(c *ext.Context, value vector.Ref, zone string) (string, error) {
		m, err := momentIn(c, value, zone)
		switch {
		case err != nil:
			return "", err
		case value.Type() == types.Date:
			return c.Text(m.Date.AppendJSON(c.Buffer())), nil
		case value.Type() == types.Timestamp:
			return c.Text(scalars.AppendISO(c.Buffer(), m, decimals)), nil
		}
		return c.Text(append(scalars.AppendISO(c.Buffer(), m, decimals), isoOffset(m)...)), nil
	})
}

func isoOffset(m javatime.Moment) string {
	if m.Offset() == 0 {
		return "Z"
	}
	return javatime.ZoneName(javatime.FixedZone(m.Offset()))
}
