package presto

// In the dialect, a function's arguments and result follow Trino's rules for types too.

import (
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func dialectCalls() map[string]typing.Builder {
	itself := typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) { return c.Args[0], nil })
	return map[string]typing.Builder{
		"greatest, least, array_union, array_intersect, array_except, arrays_overlap, map_concat": engine.Unifying(0),

		"if":                                     engine.Unifying(1),
		"contains, array_position, array_remove": searching,
		"max, max_by":                            greatestNumber,
		"corr, covar_pop, covar_samp, regr_slope, regr_intercept": ofReals,
		"nullif":                                engine.NullIf(compare),
		"row count":                             itself,
		"trim btrim, trim ltrim, trim rtrim":    typing.Taking(1, 2, trim),
		"extract":                               typing.Taking(2, 2, extract),
		"avg":                                   typing.Taking(1, 1, mean),
		"round, truncate, floor, ceil, ceiling": typing.Taking(1, 2, rounded),
		"now, from_unixtime, from_iso8601_timestamp, date_parse, parse_datetime": func(c ext.Call) (expr.Expr, error) {
			e, err := apply(c)
			if err != nil {
				return nil, err
			}
			return withDigits(c, e, 3)
		},
		"lag, lead":    shift,
		"map, map_agg": mapWithModifiers,
		"length, upper, lower, substr, substring": withPadding,
		"to_iso8601": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			if c.Args[0].Type() != types.Timestamp {
				return apply(c)
			}
			return typing.Chain(c.Args[0], engine.As(c, typing.Plain(types.Text)),
				typing.Calling(c, "replace", typing.Text(" "), typing.Text("T")))
		}),
		"concat": func(c ext.Call) (expr.Expr, error) {
			isText := func(e expr.Expr) bool { return typing.IsText(e.Type()) }
			isOther := func(e expr.Expr) bool { return !isText(e) && e.Type() != types.Unknown && e.Type().Elem == nil }
			if slices.ContainsFunc(c.Args, isText) && slices.ContainsFunc(c.Args, isOther) {
				return nil, typing.Mismatch(c) // which PostgreSQL's would take
			}
			if len(c.Args) == 2 && c.Args[0].Type().IsArray() != c.Args[1].Type().IsArray() {
				return withElement(c)
			}
			if len(c.Args) > 0 && c.Args[0].Type().IsArray() {
				return engine.Unifying(0)(c)
			}
			return withPadding(c)
		},
		"sign": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			e, err := apply(c)
			if err != nil || e.Type() != types.Numeric {
				return e, err
			}
			return engine.Fit(c, e, typing.Digits{Precision: 1}.Field().Typmod)
		}),
		"mod": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			c.Name = "%"
			return arithmetic(c)
		}),
		"abs": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			e, err := apply(c)
			if err != nil || e.Type() != types.Int2 {
				return e, err
			}
			return engine.Fit(c, e, engine.Modifier(c.Args[0]))
		}),
		"typeof": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			f := engine.TypeOf(c.Args[0])
			span, hasSpan := engine.SpanOf(c.Args[0])
			switch s, isLiteral := typing.Literal(c.Args[0]); {
			case isLiteral && f.Type == types.Text:
				return typing.Text(describeValue(&expr.Const{T: types.Unknown, Value: s})), nil
			case typing.IsTinyint(f):
				return typing.Text("tinyint"), nil
			case hasSpan:
				return typing.Text("interval " + span.String()), nil
			}
			return typing.Text(describeType(f.Type, f.Typmod)), nil
		}),
	}
}

// withPadding calls a function of strings for which the spaces that fill a char count. Its result is a char too.
func withPadding(c ext.Call) (expr.Expr, error) {
	isPadded := false
	for i, arg := range c.Args {
		if arg.Type() == types.Bpchar {
			c.Args[i], isPadded = kernel.Relabel(arg, types.Text), true
		}
	}
	e, err := apply(c)
	if err != nil || !isPadded || e.Type() != types.Text {
		return e, err
	}
	return kernel.Relabel(e, types.Bpchar), nil
}

// shift brings the value of lag or lead, and its default, to one type. A third argument that is a boolean may be
// IGNORE NULLS.
func shift(c ext.Call) (expr.Expr, error) {
	if len(c.Args) > 2 && c.Args[2].Type() != types.Bool {
		both, err := engine.Unify(c, []expr.Expr{c.Args[0], c.Args[2]}, false)
		if err != nil {
			return nil, err
		}
		c.Args[0], c.Args[2] = both[0], both[1]
	}
	return apply(c)
}

// mapWithModifiers gives the keys and the values of a new map those of its two arguments.
func mapWithModifiers(c ext.Call) (expr.Expr, error) {
	e, err := apply(c)
	if err == nil && len(c.Args) == 2 && e.Type().Nesting == types.Map {
		for i, arg := range c.Args {
			e.Type().Elem.Fields[i].Typmod = engine.Modifier(arg)
		}
	}
	return e, err
}

// withElement joins an array and an element, which gives NULL if the element is.
func withElement(c ext.Call) (expr.Expr, error) {
	return engine.Once(c.Args, func(args []expr.Expr) (expr.Expr, error) {
		lists := slices.Clone(args)
		for i, arg := range args {
			if !arg.Type().IsArray() && arg.Type() != types.Unknown {
				lists[i] = kernel.MakeArray(types.ListOf(arg.Type()), args[i:i+1])
			}
		}
		c.Args = lists
		joined, err := engine.Unifying(0)(c)
		if err != nil {
			return nil, err
		}
		hasNull := expr.Or(kernel.IsNull(args[0]), kernel.IsNull(args[1]))
		return &expr.Case{Args: []expr.Expr{hasNull, expr.Null(joined.Type()), joined}}, nil
	})
}

func trim(c ext.Call) (expr.Expr, error) {
	return c.Apply(strings.TrimPrefix(strings.TrimPrefix(c.Name, "trim "), "b"), c.Args...)
}

var extractFields = strings.Fields(`year quarter month week day day_of_month day_of_week dow day_of_year doy
	year_of_week yow hour minute second timezone_hour timezone_minute`)

func extract(c ext.Call) (expr.Expr, error) {
	field, _ := typing.Literal(c.Args[0])
	if field = strings.ToLower(field); !slices.Contains(extractFields, field) {
		return nil, packkit.Invalid(`Trino has no field "%s"`, field)
	}
	return c.Apply(field, c.Args[1])
}

func mean(c ext.Call) (expr.Expr, error) {
	e, err := engine.Mean(c, 0)
	if e != nil || err != nil {
		return e, err
	}
	if e, err = apply(c); err != nil || c.Args[0].Type() != types.Float4 {
		return e, err
	}
	return engine.Cast(c, e, typing.Plain(types.Float4))
}

// rounded gives the result its digits. With a second argument it keeps its scale.
func rounded(c ext.Call) (expr.Expr, error) {
	from := engine.TypeOf(c.Args[0])
	d, hasDigits := engine.DigitsOf(from)
	e, err := apply(c)
	switch {
	case err != nil || !hasDigits || e.Type() != from.Type:
		return e, err
	case from.Type != types.Numeric:
		return engine.Fit(c, e, from.Typmod)
	case len(c.Args) == 1 && c.Name == "truncate":
		d = typing.Digits{Precision: max(d.Whole(), 1)}
	case len(c.Args) == 1:
		d = typing.Digits{Precision: d.Whole() + min(d.Scale, 1)}
	case c.Name == "round":
		d.Precision = min(d.Precision+1, grammar.MostDigits)
	}
	return engine.Fit(c, e, d.Field().Typmod)
}
