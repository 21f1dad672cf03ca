package presto

import (
	"fmt"
	"math"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func operators() map[string]typing.Builder {
	return map[string]typing.Builder{
		"+, -":           typing.Taking(1, 2, arithmetic),
		"*, /, %":        typing.Taking(2, 2, arithmetic),
		"||":             typing.Taking(2, 2, concatenate),
		"[]":             typing.Taking(2, 2, subscript),
		"like":           typing.Taking(2, 3, like),
		"cast, try_cast": engine.Written(func(f types.Field) types.Field { return f }),
		"literal":        typing.Taking(2, 2, typedLiteral),
		"at time zone":   typing.Taking(2, 2, atTimeZone),
		".": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			name, _ := typing.Literal(c.Args[1])
			return nil, pgerr.New(pgerr.UndefinedColumn, `type %s has no field "%s"`, c.Args[0].Type(), name)
		}),
	}
}

func arithmetic(c ext.Call) (_ expr.Expr, err error) {
	last := len(c.Args) - 1
	for i, arg := range c.Args {
		if arg.Type() != types.Unknown {
			continue
		}
		other := c.Args[last-i].Type()
		if other.Category == types.CategoryDateTime {
			other = types.Interval
		} else if other == types.Unknown || other == types.Interval && c.Name != "+" && c.Name != "-" {
			other = types.Int4
		}
		if c.Args[i], err = c.Cast(arg, other); err != nil {
			return nil, err
		}
	}
	left, right := c.Args[0], c.Args[last]
	switch {
	case last == 0 && !typing.IsNumber(left.Type()) && left.Type() != types.Interval:
		return nil, typing.Mismatch(c)
	case last == 0 && c.Name == "+":
		return left, nil
	case last == 0:
		return engine.Negative(c, left)
	case typing.IsNumber(left.Type()) && typing.IsNumber(right.Type()):
		return engine.Arithmetic(c, c.Name, left, right)
	case c.Name == "+" && left.Type() == types.Interval || c.Name == "*" && right.Type() == types.Interval:
		left, right = right, left
	}
	return timeArithmetic(c, left, right)
}

var (
	truncateToInteger = typing.FloatToInteger(math.Trunc)
	// moveInZone has the name by which the functions around it find the zone.
	moveInZone = ext.Func4("date_add",
		func(c *ext.Context, t types.TimestampTZValue, v types.IntervalValue, zone string) (types.TimestampTZValue, error) {
			in, err := zoneNamed(c, zone)
			if err != nil {
				return 0, err
			}
			return t.Add(types.IntervalValue{Months: v.Months, Micros: intervalMillis(v) * 1000}, in)
		}).Stable()
)

func timeArithmetic(c ext.Call, left, right expr.Expr) (e expr.Expr, err error) {
	x, y, isSum := left.Type(), right.Type(), c.Name == "+" || c.Name == "-"
	switch {
	case x == types.Interval && typing.IsNumber(y) && (c.Name == "*" || c.Name == "/"):
		return engine.Scaled(c, left, right, func(amount, factor expr.Expr, span grammar.Span) (expr.Expr, error) {
			unit := typing.Bigint(map[bool]int64{true: 1, false: 1000}[span.HasMonths()])
			return typing.Chain(amount, typing.By(c, "/", unit), engine.As(c, typing.Plain(types.Float8)),
				typing.By(c, c.Name, factor), func(product expr.Expr) (expr.Expr, error) {
					return c.Operator("*", truncateToInteger.Call(types.Int8, product), unit)
				})
		})
	case isSum && x == types.Interval && y == x:
		return engine.SumOfIntervals(c)
	case isSum && x == types.Date && y == types.Interval:
		return typing.MoveDate(c, c.Name, left, right)
	case isSum && x.Category == types.CategoryDateTime && y == types.Interval:
		digits := engine.Modifier(left)
		if span, _ := engine.SpanOf(right); !span.HasMonths() && digits >= 0 {
			digits = max(digits, 3)
		}
		if x != types.TimestampTZ {
			e, err = c.Operator(c.Name, left, right)
		} else if e, err = right, nil; c.Name == "-" {
			e, err = c.Operator("-", right)
		}
		if err == nil && x == types.TimestampTZ {
			e, err = inZoneOf(left, func(zone expr.Expr) expr.Expr { return moveInZone.Call(x, left, e, zone) })
		}
		if err != nil {
			return nil, err
		}
		return withDigits(c, e, digits)
	case c.Name == "-" && x.Category == types.CategoryDateTime && y.Category == x.Category:
		both, err := engine.Unify(c, c.Args, false)
		if err == nil && both[0].Type() == types.Date {
			both, err = lists.Map(both, engine.As(c, typing.Plain(types.Timestamp)))
		}
		if err == nil {
			e, err = c.Operator("-", both...)
		}
		if err != nil {
			return nil, err
		}
		return engine.Interval(c, roundMicros.Call(types.Int8, typing.AmountOf(e), kernel.Int4(3)), grammar.DayToSecond)
	}
	return nil, typing.Mismatch(c)
}

// inZoneOf builds a call that is given the zone of a value.
func inZoneOf(value expr.Expr, build func(zone expr.Expr) expr.Expr) (expr.Expr, error) {
	zone, err := zoneOf(value)
	if err != nil {
		return nil, err
	}
	return build(zone), nil
}

// withDigits gives a time its precision. The zone of a timestamp stays outermost, where it can be found.
func withDigits(b ext.Caster, e expr.Expr, digits int32) (expr.Expr, error) {
	zone := ownZone(e)
	fitted, err := engine.Fit(b, e, digits)
	if zone == nil || err != nil {
		return fitted, err
	}
	return atTimezone.Call(types.TimestampTZ, fitted, zone), nil
}

var offsetName = ext.Func1("zone", func(v types.IntervalValue) (string, error) {
	minutes, sign := intervalMillis(v)/60000, '+'
	if minutes < 0 {
		minutes, sign = -minutes, '-'
	}
	return fmt.Sprintf("%c%02d:%02d", sign, minutes/60, minutes%60), nil
})

func atTimeZone(c ext.Call) (expr.Expr, error) {
	value, zone := c.Args[0], c.Args[1]
	if value.Type() != types.Timestamp && value.Type() != types.TimestampTZ {
		return nil, pgerr.Unsupported("AT TIME ZONE of the type %s", value.Type())
	}
	if zone.Type() == types.Interval {
		zone = offsetName.Call(types.Text, zone)
	}
	instant, err := engine.Cast(c, value, types.Field{Type: types.TimestampTZ, Typmod: engine.Modifier(value)})
	if err != nil {
		return nil, err
	}
	return c.Apply("at_timezone", instant, zone)
}

func concatenate(c ext.Call) (expr.Expr, error) {
	x, y := c.Args[0].Type(), c.Args[1].Type()
	isText := func(t *types.Type) bool { return typing.IsText(t) || t == types.Unknown }
	switch {
	case isText(x) && isText(y) && x != types.Bpchar && y != types.Bpchar:
		both, err := lists.Map(c.Args, engine.As(c, typing.Plain(types.Text)))
		if err != nil {
			return nil, err
		}
		return c.Operator("||", both...)
	}
	c.Name = "concat"
	return builders[c.Name](c)
}

var (
	fromOne = ext.Func2("subscript", func(a vector.Array, i int64) (vector.Ref, error) {
		if i < 1 || i > int64(a.Len()) {
			return vector.Ref{}, pgerr.New(pgerr.ArraySubscriptError, "subscript %d is outside an array of %d elements", i,
				a.Len()).
				WithHint("element_at gives NULL past the end.")
		}
		return a.At(int(i - 1)), nil
	}).Signature(collections.Element, collections.List, types.Int8)
	presentKey = ext.Func3("subscript", func(c *ext.Context, entries vector.Array, key vector.Ref) (vector.Ref, error) {
		for i := range entries.Len() {
			if vector.Compare(entries.At(i).Field(0), key) == 0 {
				return entries.At(i).Field(1), nil
			}
		}
		return vector.Ref{}, packkit.Invalid("the map has no key %s", key.AppendText(nil, c.Settings()))
	})
	mapSubscript = collections.ByKey("subscript", func(m, key expr.Expr) expr.Expr {
		return presentKey.Call(collections.ValueType(m), m, key)
	})
)

func subscript(c ext.Call) (expr.Expr, error) {
	value, index := typing.Unpacked(c.Args[0]), c.Args[1]
	switch t := value.Type(); {
	case t.Nesting == types.Map:
		return mapSubscript.Definition.Build(c, []expr.Expr{value, index})
	case t.IsArray() && (typing.IsInteger(index.Type()) || index.Type() == types.Unknown):
		index, err := c.Cast(index, types.Int8)
		return fromOne.Call(t.Elem, value, index), err
	case t.Kind == types.KindRecord:
		if literal, ok := index.(*expr.Const); ok {
			if i, _ := literal.Value.(int64); i >= 1 && i <= int64(len(t.Fields)) {
				return kernel.Field(value, int(i-1)), nil
			}
		}
	}
	return nil, pgerr.New(pgerr.DatatypeMismatch, "cannot subscript type %s with this %s", value.Type(), index.Type())
}

var likePattern = ext.Func2("like_escape", func(pattern, escape string) (string, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return "", pgerr.New(pgerr.InvalidEscapeSequence, "the escape of LIKE must be one character")
	}
	return typing.LikePattern(pattern, escape)
})

func like(c ext.Call) (_ expr.Expr, err error) {
	args := append(c.Args, typing.Text(""))[:3]
	for i, arg := range args {
		if !typing.IsText(arg.Type()) && arg.Type() != types.Unknown {
			return nil, typing.Mismatch(c)
		} else if arg.Type() == types.Bpchar && i == 0 {
			continue
		}
		if args[i], err = c.Cast(arg, types.Text); err != nil {
			return nil, err
		}
	}
	return c.Operator("~~", args[0], likePattern.Call(types.Text, args[1], args[2]))
}
