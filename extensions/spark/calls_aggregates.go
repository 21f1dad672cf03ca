package spark

import (
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func dialectAggregates() map[string]typing.Builder {
	return map[string]typing.Builder{
		"avg, mean, try_avg": typing.Taking(1, 1, mean),
		"sum, try_sum":       typing.Taking(1, 1, sum),
		"count":              countOfSeveral,
		"row_number, rank, dense_rank": func(c ext.Call) (expr.Expr, error) {
			e, err := c.Apply(c.Name) // any arguments repeat the order
			if err != nil {
				return nil, err
			}
			return kernel.Relabel(e, types.Int4), nil
		},
		"percent_rank": func(c ext.Call) (expr.Expr, error) { return c.Apply(c.Name) },
		"pivot value":  pivotValue,
		"bit_and, bit_or, bit_xor": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			e, err := apply(c)
			if err != nil {
				return nil, err
			}
			return engine.Fit(c, e, engine.Modifier(c.Args[0]))
		}),
		"lag, lead":            shift,
		"regr_avgx, regr_avgy": typing.Taking(2, 2, meanOfPairs),
	}
}

// ofAmounts aggregates the amounts of intervals.
func ofAmounts(c ext.Call, span grammar.Span, aggregate typing.Builder) (expr.Expr, error) {
	amount, err := c.Cast(typing.AmountOf(c.Args[0]), types.Numeric)
	if err != nil {
		return nil, err
	}
	c.Args = []expr.Expr{amount}
	result, err := aggregate(c)
	if err != nil {
		return nil, err
	}
	asInterval := func(args []expr.Expr) (expr.Expr, error) {
		whole, err := c.Cast(args[0], types.Int8)
		if err != nil {
			return nil, err
		}
		return engine.Interval(c, whole, span)
	}
	if strings.HasPrefix(c.Name, "try_") {
		return engine.Tried([]expr.Expr{result}, asInterval)
	}
	return asInterval([]expr.Expr{result})
}

func mean(c ext.Call) (expr.Expr, error) {
	const moreDigits = 4
	if span, ok := engine.SpanOf(c.Args[0]); ok {
		average, err := ofAmounts(c, typing.Widest(span), mean)
		if err != nil || c.Name != "try_avg" {
			return average, err
		}
		total, err := as("try_sum", sum)(c) // which must fit too
		return &expr.Case{Args: []expr.Expr{kernel.IsNull(total), expr.Null(types.Interval), average}}, err
	}
	e, err := engine.Mean(c, moreDigits)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return asDouble(c)
	case c.Name == "try_avg":
		return kernel.Try(e), nil
	}
	return e, nil
}

// meanOfPairs is the mean of one argument, in the rows where the other is not NULL.
func meanOfPairs(c ext.Call) (expr.Expr, error) {
	value, other := c.Args[0], c.Args[1]
	if c.Name == "regr_avgx" {
		value, other = other, value
	}
	if value.Type() != types.Numeric {
		return apply(c)
	}
	paired := &expr.Case{Args: []expr.Expr{kernel.IsNull(other), expr.Null(types.Numeric), value}}
	c.Name, c.Args = "avg", []expr.Expr{paired}
	return mean(c)
}

// asDouble reads an aggregate's strings as Spark does.
func asDouble(c ext.Call) (_ expr.Expr, err error) {
	if typing.IsText(c.Args[0].Type()) {
		if c.Args, err = castAll(c, c.Args, types.Float8); err != nil {
			return nil, err
		}
	}
	return apply(c)
}

func sum(c ext.Call) (_ expr.Expr, err error) {
	if span, ok := engine.SpanOf(c.Args[0]); ok {
		return ofAmounts(c, span, as("sum", apply))
	}
	if c.Args[0].Type() == types.Float4 {
		if c.Args, err = castAll(c, c.Args, types.Float8); err != nil {
			return nil, err
		}
	}
	e, err := asDouble(c)
	if d, ok := engine.DigitsOf(engine.TypeOf(c.Args[0])); err != nil || !ok || d.Precision <= grammar.MostDigits-10 {
		return e, err
	}
	if e, err = engine.Fit(c, e, engine.Modifier(e)); err == nil && c.Name == "try_sum" {
		return kernel.Try(e), nil
	}
	return e, err
}

// countOfSeveral counts the rows in which no argument is NULL.
func countOfSeveral(c ext.Call) (expr.Expr, error) {
	if len(c.Args) < 2 {
		return apply(c)
	}
	fields, nulls := make([]types.Field, len(c.Args)), make([]expr.Expr, len(c.Args))
	for i, arg := range c.Args {
		typed, err := collections.Typed(c, arg)
		if err != nil {
			return nil, err
		}
		c.Args[i], fields[i], nulls[i] = typed, typing.Plain(typed.Type()), kernel.IsNull(typed)
	}
	t := types.RecordOf(fields...)
	return c.Apply("count", &expr.Case{Args: []expr.Expr{expr.Or(nulls...), expr.Null(t), kernel.MakeRecord(t, c.Args)}})
}

// pivotValue takes whether a cell has rows, its aggregate, and all the aggregates of the PIVOT.
// An empty cell is NULL if they are all numbers or booleans, and otherwise has what its aggregate makes of no rows.
func pivotValue(c ext.Call) (expr.Expr, error) {
	isOther := func(e expr.Expr) bool { return !typing.IsNumber(e.Type()) && e.Type() != types.Bool }
	switch {
	case len(c.Args) < 3 || c.Args[0].Type() != types.Bool:
		return nil, typing.Mismatch(c)
	case slices.ContainsFunc(c.Args[2:], isOther):
		return c.Args[1], nil
	}
	return &expr.Case{Args: []expr.Expr{c.Args[0], c.Args[1], expr.Null(c.Args[1].Type())}}, nil
}

// shift gives the default of lag or lead the type of the value. A third argument that is a boolean may be IGNORE NULLS.
func shift(c ext.Call) (_ expr.Expr, err error) {
	if len(c.Args) > 2 && c.Args[0].Type() != types.Unknown && c.Args[2].Type() != types.Bool {
		if c.Args[2], err = engine.Cast(c, c.Args[2], engine.TypeOf(c.Args[0])); err != nil {
			return nil, err
		}
	}
	return apply(c)
}
