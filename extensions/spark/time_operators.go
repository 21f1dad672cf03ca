package spark

import (
	"cmp"
	"math"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func timeArithmetic(c ext.Call) (_ expr.Expr, err error) {
	if len(c.Args) == 1 {
		return nil, typing.Mismatch(c)
	}
	left, right := c.Args[0], c.Args[1]
	commutes := c.Name == "+" || c.Name == "*"
	if commutes && right.Type().Category == types.CategoryDateTime ||
		c.Name == "*" && right.Type() == types.Interval || c.Name == "+" && typing.IsText(right.Type()) {
		left, right = right, left
	}
	switch x, y := left.Type(), right.Type(); {
	case c.Name == "*" || c.Name == "/":
		if x == types.Interval && isNumeric([]expr.Expr{right}) {
			return scaleInterval(c, left, right)
		}
	case c.Name == "div":
		if _, ok := engine.Common(engine.TypeOf(left), engine.TypeOf(right)); ok && x == types.Interval && y == x {
			return c.Operator("/", typing.AmountOf(left), typing.AmountOf(right))
		}
	case c.Name == "%":
	case x == types.Interval && y == x:
		return engine.SumOfIntervals(c)
	case y == types.Interval:
		return move(c, left, right)
	case x == types.Date && y == types.Unknown && c.Name == "+":
		return expr.Null(types.TimestampTZ), nil
	case x == types.Date && (y == types.Int2 || y == types.Int4):
		return typing.Chain(right, engine.As(c, typing.Plain(types.Int4)), func(days expr.Expr) (expr.Expr, error) {
			return c.Operator(c.Name, left, days)
		})
	case c.Name == "-" && (x.Category == types.CategoryDateTime || y.Category == types.CategoryDateTime):
		return between(c)
	case y == types.Unknown && x.Category == types.CategoryDateTime:
		return move(c, left, expr.Null(types.Interval))
	}
	return nil, typing.Mismatch(c)
}

// move adds an interval to a moment, or subtracts it. A date stays one unless the interval has hours or less.
func move(c ext.Call, moment, interval expr.Expr) (expr.Expr, error) {
	span, hasSpan := engine.SpanOf(interval)
	instant, moved := engine.As(c, typing.Plain(types.TimestampTZ)), typing.By(c, c.Name, interval)
	switch t := moment.Type(); {
	case t == types.Date && (!hasSpan || span.Last <= grammar.Day):
		return typing.MoveDate(c, c.Name, moment, interval)
	case t == types.Date:
		return typing.Chain(moment, instant, moved)
	case typing.IsText(t) && (!hasSpan || !span.HasMonths()):
		return typing.Chain(moment, instant, moved, engine.As(c, typing.Plain(types.Text)))
	case t == types.Time && hasSpan && !span.HasMonths():
		sign := map[string]int{"+": 1, "-": -1}[c.Name]
		return moveTime.Call(t, moment, typing.AmountOf(interval), kernel.Int4(sign)), nil
	case typing.IsMoment(t):
		return moved(moment)
	}
	return nil, typing.Mismatch(c)
}

var moveTime = ext.Func3("time_add", func(t types.TimeValue, micros int64, sign int32) (types.TimeValue, error) {
	const day = datetime.MicrosPerDay
	if t += types.TimeValue(max(min(micros, day), -day) * int64(sign)); t < 0 || t >= day {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time out of range")
	}
	return t, nil
})

// between subtracts two moments, by what the session's clocks show.
func between(c ext.Call) (expr.Expr, error) {
	args, err := engine.Unify(c, c.Args, false)
	if err != nil {
		return nil, typing.Mismatch(c)
	}
	span := map[*types.Type]grammar.Span{
		types.Date: {First: grammar.Day, Last: grammar.Day}, types.Time: {First: grammar.Hour, Last: grammar.Second},
	}[args[0].Type()]
	if args[0].Type() != types.Time {
		if args, err = castAll(c, args, types.Timestamp); err != nil {
			return nil, err
		}
	}
	difference, err := c.Operator("-", args...)
	if err != nil {
		return nil, err
	}
	return engine.Interval(c, typing.AmountOf(difference), cmp.Or(span, grammar.DayToSecond))
}

var roundToInteger = typing.FloatToInteger(math.Round)

// scaleUnits is for an interval that has both months and days. It drops a fraction of a month.
var scaleUnits = ext.Func3("interval_mul",
	func(v types.IntervalValue, factor float64, divides bool) (types.IntervalValue, error) {
		scale := func(n int64) float64 {
			return map[bool]float64{true: float64(n) / factor, false: float64(n) * factor}[divides]
		}
		months, days := scale(int64(v.Months)), scale(int64(v.Days))
		micros := scale(v.Micros) + (days-math.Trunc(days))*datetime.MicrosPerDay
		if fits := max(math.Abs(months), math.Abs(days)) <= math.MaxInt32 && math.Abs(micros) < math.MaxInt64; !fits {
			return v, grammar.ErrIntervalOverflow
		}
		return types.IntervalValue{Months: int32(months), Days: int32(days), Micros: int64(math.Round(micros))}, nil
	})

func scaleInterval(c ext.Call, interval, factor expr.Expr) (_ expr.Expr, err error) {
	if !typing.IsNumber(factor.Type()) {
		if factor, err = engine.Cast(c, factor, typing.Plain(types.Float8)); err != nil {
			return nil, err
		}
	}
	if _, hasSpan := engine.SpanOf(interval); !hasSpan {
		factor, err = engine.Cast(c, factor, typing.Plain(types.Float8))
		return scaleUnits.Call(types.Interval, interval, factor, &expr.Const{T: types.Bool, Value: c.Name == "/"}), err
	}
	return engine.Scaled(c, interval, factor, func(amount, factor expr.Expr, _ grammar.Span) (expr.Expr, error) {
		rounded := func(e expr.Expr) (expr.Expr, error) { return c.Cast(e, types.Int8) }
		switch {
		case factor.Type().Kind == types.KindFloat:
			product, err := engine.Arithmetic(c, c.Name, amount, factor)
			return roundToInteger.Call(types.Int8, product), err
		case c.Name == "*":
			return typing.Chain(amount, typing.By(c, "*", factor), rounded)
		}
		quotient, err := engine.Quotient(c, amount, factor, typing.Digits{Precision: grammar.MostDigits})
		if err != nil {
			return nil, err
		}
		return rounded(quotient)
	})
}
