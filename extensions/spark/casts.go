package spark

import (
	"cmp"
	"math"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// withoutLengths makes a string of CHAR(n) and VARCHAR(n), as a cast does.
func withoutLengths(f types.Field) types.Field {
	switch {
	case hasCollation(cmp.Or(f.Type.Elem, f.Type)):
	case typing.IsText(f.Type):
		return typing.Plain(types.Text)
	case f.Type.IsArray() && typing.IsText(f.Type.Elem):
		return typing.Plain(types.Text.Array())
	}
	return f
}

func typedLiteral(c ext.Call) (expr.Expr, error) {
	if name, _ := typing.Literal(c.Args[len(c.Args)-1]); name != "date" && !strings.HasPrefix(name, "time") {
		return nil, pgerr.Unsupported("a literal of the type %s", name)
	}
	return builders["cast"](c)
}

// isSpecialMoment finds the words that only a constant may be.
func isSpecialMoment(e expr.Expr) bool {
	s, _ := typing.Literal(e)
	return slices.Contains(strings.Fields("epoch now today tomorrow yesterday"), strings.ToLower(strings.TrimSpace(s)))
}

var tinyintType = types.Field{Type: types.Int2, Typmod: grammar.Tinyint}

var (
	truncateToInteger = typing.FloatToInteger(math.Trunc)
	floatToDecimal    = ext.Func1("decimal", func(f float64) (types.NumericValue, error) {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return types.NumericValue{}, ext.ErrNull
		}
		return javaformat.Shortest(f, 64), nil
	})
	secondsOf = ext.Func1("seconds", func(t types.TimestampTZValue) (types.NumericValue, error) {
		return numeric.New(int64(t)+datetime.UnixEpochMicros, datetime.MaxPrecision), nil
	})
	atSeconds = ext.Func1("timestamp", func(seconds types.NumericValue) (types.TimestampTZValue, error) {
		return fromExactSeconds(seconds.Trunc(datetime.MaxPrecision))
	})
	atFloatSeconds = ext.Func1("timestamp", func(seconds float64) (types.TimestampTZValue, error) {
		if math.IsNaN(seconds) || math.IsInf(seconds, 0) {
			return 0, javatime.ErrOutOfRange
		}
		return fromFloatSeconds(seconds)
	})
	secondsOfDay = ext.Func1("seconds", func(t types.TimeValue) (types.NumericValue, error) {
		return numeric.New(int64(t), datetime.MaxPrecision), nil
	})
	cutTime = ext.Func2("time", func(t types.TimeValue, digits int32) (types.TimeValue, error) {
		return t - t%types.TimeValue(kernel.PowersOfTen[datetime.MaxPrecision-digits]), nil
	})
)

func castScalar(b ext.Caster, e expr.Expr, from, to types.Field) (_ expr.Expr, err error) {
	x, y := from.Type, to.Type
	isSimple := func(t *types.Type) bool { return typing.IsNumber(t) || t == types.Bool }
	switch {
	case hasCollation(x):
		return engine.Cast(b, kernel.Relabel(e, types.Text), to)
	case hasCollation(y):
		e, err = engine.Cast(b, e, typing.Plain(types.Text))
		if err != nil {
			return nil, err
		}
		return kernel.Relabel(e, y), nil
	case y == types.Time && to.Typmod >= 0:
		e, err = engine.Cast(b, e, typing.Plain(y))
		return cutTime.Call(y, e, kernel.Int4(int(to.Typmod))), err
	case x == types.Bpchar && y == types.Text: // the padding stays
		return kernel.Relabel(e, y), nil
	case x == y && x != types.Interval || typing.IsText(x) && typing.IsText(y) || typing.IsMoment(x) && typing.IsMoment(y):
		return b.Cast(e, y)
	case x.IsJSONB() && x.Shape == nil:
		return fromVariant(b, e, to, false)
	case y.IsJSONB():
		return toVariant(b, e)
	case typing.IsText(y) && (typing.IsInteger(x) || x == types.Numeric || x == types.Bool):
		return b.Cast(e, y)
	case typing.IsText(y):
		return b.Cast(valueAsText.Call(types.Text, typing.Unpacked(e), kernel.Int4(int(from.Typmod))), y)
	case typing.IsText(x) && typing.IsMoment(y) && isSpecialMoment(b.Folded(e)):
		word, _ := typing.Literal(b.Folded(e))
		return b.Cast(&expr.Const{T: types.Unknown, Value: word}, y)
	case typing.IsText(x):
		return fromText(b, e, to)
	case x == types.Interval || y == types.Interval:
		return castInterval(b, e, from, to)
	case x.Kind == types.KindFloat && typing.IsInteger(y):
		return truncateToInteger.Call(y, e), nil
	case x.Kind == types.KindFloat && y == types.Numeric:
		return floatToDecimal.Call(y, e), nil
	case x == types.Numeric && typing.IsInteger(y):
		return typing.Chain(e, typing.Calling(b, "trunc"), func(e expr.Expr) (expr.Expr, error) { return b.Cast(e, y) })
	case isSimple(x) && isSimple(y):
		return typing.BetweenNumbers(b, e, y)
	case x == types.TimestampTZ && typing.IsInteger(y):
		return typing.Chain(secondsOf.Call(types.Numeric, e), typing.Calling(b, "floor"), engine.As(b, to))
	case x == types.TimestampTZ && typing.IsNumber(y):
		return b.Cast(secondsOf.Call(types.Numeric, e), y)
	case x.Kind == types.KindFloat && y == types.TimestampTZ:
		return atFloatSeconds.Call(y, e), nil
	case typing.IsNumber(x) && y == types.TimestampTZ:
		e, err = b.Cast(e, types.Numeric)
		return atSeconds.Call(y, e), err
	case x.Shape != nil:
		return engine.Cast(b, typing.Unpacked(e), to)
	case x == types.Time && (typing.IsInteger(y) || y == types.Numeric):
		return engine.Cast(b, secondsOfDay.Call(types.Numeric, e), to)
	}
	return nil, typing.CannotCast(x, y)
}

var cutInterval = ext.Func2("interval", func(amount, size int64) (int64, error) { return amount - amount%size, nil })

// castInterval counts in the last field of the interval's type.
func castInterval(b ext.Caster, e expr.Expr, from, to types.Field) (expr.Expr, error) {
	source, hasSource := engine.SpanOf(e)
	target, hasTarget := grammar.SpanOf(to.Typmod)
	hasTarget = hasTarget && to.Type == types.Interval
	isExact := func(t *types.Type) bool { return typing.IsInteger(t) || t == types.Numeric }
	asInterval := func(amount expr.Expr) (expr.Expr, error) {
		if target.Last == grammar.Second { // which has a fraction
			return engine.Interval(b, amount, target)
		}
		return engine.Interval(b, cutInterval.Call(types.Int8, amount, typing.Bigint(target.Last.Size())), target)
	}
	switch {
	case hasSource && hasTarget && source.HasMonths() == target.HasMonths():
		return asInterval(typing.AmountOf(e))
	case from.Type == to.Type && (!hasSource || !hasTarget):
		return e, nil
	case hasSource && to.Type == types.Numeric && source.Last == grammar.Second:
		digits := typing.Digits{Precision: grammar.MostDigits, Scale: datetime.MaxPrecision}
		return engine.Quotient(b, typing.AmountOf(e), typing.Bigint(source.Last.Size()), digits)
	case hasSource && isExact(to.Type):
		return typing.Chain(typing.AmountOf(e), typing.By(b, "/", typing.Bigint(source.Last.Size())), engine.As(b, to))
	case hasTarget && isExact(from.Type):
		rounded := func(e expr.Expr) (expr.Expr, error) { return b.Cast(e, types.Int8) }
		times := typing.By(b, "*", typing.Bigint(target.Last.Size()))
		if target.HasMonths() {
			return typing.Chain(e, times, rounded, func(n expr.Expr) (expr.Expr, error) {
				return engine.Interval(b, n, target)
			})
		}
		return typing.Chain(e, times, rounded, asInterval)
	}
	return nil, typing.CannotCast(from.Type, to.Type)
}
