package spark

import (
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func dialectTimes() map[string]typing.Builder {
	return map[string]typing.Builder{
		// The pack gives a timestamp without a zone for a date or a string, which in the dialect is another type.
		"date_trunc":                   func(c ext.Call) (_ expr.Expr, err error) { return withInstants(c, 1, true) },
		"timestampadd":                 func(c ext.Call) (_ expr.Expr, err error) { return withInstants(c, 2, false) },
		"window of time":               typing.Taking(2, 4, timeWindows),
		"make_ym_interval":             withSpan(grammar.YearToMonth),
		"make_dt_interval":             withSpan(grammar.DayToSecond),
		"extract, date_part, datepart": typing.Taking(2, 2, extract),
	}
}

func withInstants(c ext.Call, position int, always bool) (_ expr.Expr, err error) {
	if len(c.Args) > position && (always || c.Args[position].Type() != types.Timestamp) {
		if c.Args[position], err = engine.Cast(c, c.Args[position], typing.Plain(types.TimestampTZ)); err != nil {
			return nil, err
		}
	}
	return apply(c)
}

func extract(c ext.Call) (_ expr.Expr, err error) {
	field, _ := typing.Literal(c.Args[0])
	isSeconds := slices.Contains([]string{"second", "s", "sec", "seconds", "secs"}, strings.ToLower(field))
	if c.Args[1].Type() == types.Time {
		if c.Args[1], err = c.Operator("+", &expr.Const{T: types.Date, Value: int64(0)}, c.Args[1]); err != nil {
			return nil, err
		}
	}
	e, err := apply(c)
	switch {
	case err != nil:
		return nil, err
	case isSeconds:
		return engine.Cast(c, e, typing.Digits{Precision: 8, Scale: 6}.Field())
	case c.Args[1].Type() == types.Interval && field != "" && !strings.ContainsAny(field[:1], "yYdD"):
		return engine.Cast(c, e, tinyintType)
	case e.Type() == types.Numeric:
		return c.Cast(e, types.Int4)
	}
	return e, nil
}

func withSpan(span grammar.Span) typing.Builder {
	return func(c ext.Call) (expr.Expr, error) {
		e, err := apply(c)
		if err != nil {
			return nil, err
		}
		return engine.Fit(c, e, span.Typmod())
	}
}
