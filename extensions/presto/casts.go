package presto

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var (
	roundToInteger = typing.FloatToInteger(math.Round)
	// roundMicros rounds halves up, where PostgreSQL rounds them away from the year 2000.
	roundMicros = ext.Func2("round", func(n int64, digits int32) (int64, error) {
		unit := kernel.PowersOfTen[datetime.MaxPrecision-digits]
		n += unit / 2
		return n - (n%unit+unit)%unit, nil
	})
	wallClock = ext.Func3("cast", func(c *ext.Context, value vector.Ref, zone string) (int64, error) {
		m, err := momentIn(c, value, zone)
		if err != nil {
			return 0, err
		}
		return scalars.Held(m, c.ResultType())
	}).Stable()
)

func castScalar(b ext.Caster, e expr.Expr, from, to types.Field) (_ expr.Expr, err error) {
	x, y := from.Type, to.Type
	isSimple := func(t *types.Type) bool { return typing.IsNumber(t) || t == types.Bool }
	switch {
	case y.Category == types.CategoryDateTime && (x.Category == y.Category || typing.IsText(x)):
		return castMoment(b, e, from, to)
	case x == types.Bpchar && y != x && typing.IsText(y):
		return b.Cast(kernel.Relabel(e, types.Text), y)
	case x == y || typing.IsText(x) && typing.IsText(y):
		return b.Cast(e, y)
	case x.Shape != nil:
		return engine.Cast(b, typing.Unpacked(e), to)
	case x == types.JSON && y.Elem == nil && y.Fields == nil && !y.IsJSONB():
		return scalarOfJSON.Call(y, e), nil
	case y == types.JSON && x.Elem == nil && x.Fields == nil && !x.IsJSONB():
		return scalarAsJSON.Call(y, e, kernel.Int4(int(from.Typmod))), nil
	case x == types.JSON || y == types.JSON:
		return b.Cast(e, y)
	case x.Elem != nil || x.Fields != nil || y.Elem != nil || y.Fields != nil || x == types.Bytea && typing.IsText(y):
		return nil, typing.CannotCast(x, y)
	case x == types.Inet && typing.IsText(y):
		return typing.Chain(e, typing.Calling(b, "host"), engine.As(b, to))
	case typing.IsText(y):
		return castToText(b, e, from, to)
	case typing.IsText(x) && readers[y.Kind] != nil && isSimple(y):
		return readers[y.Kind].Call(y, e), nil
	case typing.IsText(x) && y == types.Bytea:
		return kernel.Relabel(e, y), nil
	case x.Kind == types.KindFloat && typing.IsInteger(y):
		return roundToInteger.Call(y, e), nil
	case x.Kind == types.KindFloat && y == types.Numeric:
		return typing.FloatToDecimal.Call(y, e, kernel.Int4(8*int(x.Size))), nil
	case isSimple(x) && isSimple(y):
		return typing.BetweenNumbers(b, e, y)
	case isSimple(x) || isSimple(y) || x == types.Interval || y == types.Interval:
		return nil, typing.CannotCast(x, y)
	}
	return b.Cast(e, y)
}

var readers = map[types.Kind]*ext.Function{
	types.KindInt: ext.Func2("integer", func(c *ext.Context, s string) (int64, error) {
		return typing.ReadInteger(s, c.ResultType())
	}),
	types.KindFloat: ext.Func2("double", func(c *ext.Context, s string) (float64, error) {
		return typing.ReadFloat(s, c.ResultType())
	}),
	types.KindNumeric: ext.Func1("decimal", typing.ReadDecimal),
	types.KindBool: ext.Func1("boolean", func(s string) (bool, error) {
		switch strings.ToLower(s) {
		case "t", "true", "1":
			return true, nil
		case "f", "false", "0":
			return false, nil
		}
		return false, number.SyntaxError("boolean", s)
	}),
}

func castMoment(b ext.Caster, e expr.Expr, from, to types.Field) (_ expr.Expr, err error) {
	x, y := from.Type, to.Type
	switch {
	case y == types.TimeTZ || x == types.TimeTZ || x == types.Time && y != x:
		if e, err = b.Cast(e, y); err != nil {
			return nil, pgerr.Unsupported("a cast from %s to %s", x, y)
		}
		return e, nil
	case typing.IsText(x) && y == types.TimestampTZ:
		zone := b.Folded(zoneOfText.Call(types.Text, e))
		return withDigits(b, atTimezone.Call(y, roundedTo(textToMoment.Call(y, e), to.Typmod), zone), to.Typmod)
	case typing.IsText(x):
		e = textToMoment.Call(y, e)
	case x == types.TimestampTZ && y != x:
		e, err = inZoneOf(e, func(zone expr.Expr) expr.Expr { return wallClock.Call(y, e, zone) })
	default:
		e, err = b.Cast(e, y)
	}
	if err != nil || x == types.Date || from.Typmod >= 0 && from.Typmod <= to.Typmod && !typing.IsText(x) {
		return e, err
	}
	return withDigits(b, roundedTo(e, to.Typmod), to.Typmod)
}

var wrapTime = ext.Func1("time", func(t types.TimeValue) (types.TimeValue, error) {
	return t % datetime.MicrosPerDay,
		nil
})

func roundedTo(e expr.Expr, digits int32) expr.Expr {
	if digits < 0 {
		return e
	}
	zone, rounded := ownZone(e), roundMicros.Call(e.Type(), e, kernel.Int4(int(digits)))
	if e.Type() == types.Time {
		return wrapTime.Call(types.Time, rounded)
	} else if zone != nil {
		return atTimezone.Call(e.Type(), rounded, zone)
	}
	return rounded
}

var momentText = regexp.MustCompile(
	`^\s*(?:([+-]?\d{4,7})-(\d\d?)-(\d\d?)(?: |$))?(?:(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d+))?)?)?\s*([A-Za-z+-].*?)?\s*$`)

const fractionPart, zonePart = 7, 8

var (
	textToMoment = ext.Func2("cast", func(c *ext.Context, s string) (int64, error) {
		t, parts := c.ResultType(), momentText.FindStringSubmatch(s)
		invalid := pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, t, s)
		if parts == nil || (parts[1] == "") != (t == types.Time) || t == types.Time && parts[4] == "" ||
			t == types.Date && parts[4]+parts[zonePart] != "" {
			return 0, invalid
		}
		var n [zonePart]int
		parts[fractionPart] = (parts[fractionPart] + "000000")[:datetime.MaxPrecision]
		for i := range n {
			n[i], _ = strconv.Atoi(parts[i]) // one that is missing is 0
		}
		zone, err := zoneNamed(c, parts[zonePart])
		if err != nil || n[4] > 23 || n[5] > 59 || n[6] > 59 {
			return 0, invalid
		}
		m := javatime.Moment{Time: datetime.TimeOf(n[4], n[5], n[6], n[fractionPart]), Zone: zone}
		if n[1] <= 0 { // PostgreSQL has no year 0
			n[1]--
		}
		if m.Date, err = datetime.MakeDate(n[1], n[2], n[3]); err != nil && t != types.Time {
			return 0, err
		}
		return scalars.Held(m, t)
	}).Stable()
	zoneOfText = ext.Func1("zone", func(s string) (string, error) {
		return append(momentText.FindStringSubmatch(s), make([]string, zonePart+1)...)[zonePart], nil
	})
)

// typedLiteral gives a time the precision and the zone that it is written with.
func typedLiteral(c ext.Call) (expr.Expr, error) {
	s, _ := typing.Literal(c.Args[0])
	name, _ := typing.Literal(c.Args[1])
	switch parts := momentText.FindStringSubmatch(s); {
	case name == "json":
		return c.Apply("json_parse", c.Args[0])
	case name == "char":
		name = fmt.Sprintf("char(%d)", max(utf8.RuneCountInString(s), 1))
	case strings.HasPrefix(name, "time") && parts != nil:
		if name += fmt.Sprintf("(%d)", len(parts[fractionPart])); parts[zonePart] != "" {
			name += " with time zone"
		}
	}
	c.Name, c.Args[1] = "cast", typing.Text(name)
	return builders["cast"](c)
}

var (
	asText = ext.Func4("varchar", func(c *ext.Context, value vector.Ref, typmod int32, zone string) (string, error) {
		return textOf(c, value, typmod, zone)
	}).Stable()
	wholeText = ext.Func2("varchar", func(s string, length int32) (string, error) {
		if len(s) > int(length) {
			return "", pgerr.New(pgerr.StringDataRightTruncation, "%s cannot be represented as varchar(%d)", s, length)
		}
		return s, nil
	})
)

func castToText(b ext.Caster, e expr.Expr, from, to types.Field) (text expr.Expr, err error) {
	if t := from.Type; t.Kind == types.KindFloat || t.Category == types.CategoryDateTime || t == types.Interval {
		text, err = inZoneOf(e, func(zone expr.Expr) expr.Expr {
			return asText.Call(types.Text, e, kernel.Int4(int(from.Typmod)), zone)
		})
	} else {
		text, err = b.Cast(e, types.Text)
	}
	if err != nil {
		return nil, err
	} else if to.Typmod >= 0 {
		text = wholeText.Call(types.Text, text, kernel.Int4(int(to.Typmod-4)))
	}
	return b.Cast(text, to.Type)
}

func textOf(c *ext.Context, value vector.Ref, typmod int32, zone string) (string, error) {
	t := value.Type()
	switch {
	case t.Kind == types.KindFloat:
		return scientific(value.Float(), 8*int(t.Size)), nil
	case t == types.Interval:
		return intervalText(value.Interval(), typmod), nil
	case t.Category != types.CategoryDateTime:
		return string(value.AppendText(nil, c.Settings())), nil
	}
	m, err := momentIn(c, value, zone)
	year, month, day := m.Date.Civil()
	date := fmt.Sprintf("%s%04d-%02d-%02d", map[bool]string{true: "-"}[year < 0], max(year, -year), month, day)
	seconds, digits := int64(m.Time)/datetime.MicrosPerSecond, min(uint32(typmod), datetime.MaxPrecision)
	clock := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60) +
		strings.TrimSuffix(fmt.Sprintf(".%06d", m.Time%datetime.MicrosPerSecond)[:1+digits], ".")
	switch t {
	case types.Date:
		return date, err
	case types.Time:
		return clock, err
	case types.TimeTZ:
		minutes := m.Offset() / 60
		return fmt.Sprintf("%s%s%02d:%02d", clock, map[bool]string{true: "-", false: "+"}[minutes < 0],
			max(minutes, -minutes)/60, max(minutes, -minutes)%60), err
	case types.TimestampTZ:
		if err != nil {
			return "", err
		}
		clock += " " + javatime.ZoneName(m.Zone)
	}
	return date + " " + clock, err
}

func intervalText(v types.IntervalValue, typmod int32) string {
	n, sign := intervalMillis(v)+int64(v.Months), ""
	if n < 0 {
		n, sign = -n, "-"
	}
	if span, ok := grammar.SpanOf(typmod); ok && span.HasMonths() || v.Months != 0 {
		return fmt.Sprintf("%s%d-%d", sign, n/12, n%12)
	}
	return fmt.Sprintf("%s%d %02d:%02d:%02d.%03d", sign, n/86400000, n/3600000%24, n/60000%60, n/1000%60, n%1000)
}

var (
	scalarOfJSON = ext.Func2("from_json", func(c *ext.Context, document string) (types.Value, error) {
		return castFromJSON(jsontext.Of(document), c.ResultType(), c.Settings())
	})
	scalarAsJSON = ext.Func3("json", func(c *ext.Context, value vector.Ref, typmod int32) (string, error) {
		if t := value.Type(); t.Category == types.CategoryDateTime {
			s, err := textOf(c, value, typmod, "")
			return string(jsontext.AppendQuoted(nil, s)), err
		} else if t.Kind == types.KindFloat && !math.IsNaN(value.Float()) && !math.IsInf(value.Float(), 0) {
			return scalars.JavaValue(c, value).Text, nil
		}
		return string(appendAsJSON(nil, value, c.Settings())), nil
	}).Stable()
)
