package presto

// PostgreSQL's NaN is the greatest number, and equals itself. Trino's does neither.

import (
	"math"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func isFloat(e expr.Expr) bool { return e.Type().Kind == types.KindFloat }

// greatestNumber builds max or max_by as the least of the negatives, among which NaN still comes last.
func greatestNumber(c ext.Call) (expr.Expr, error) {
	key := map[string]int{"max": 0, "max_by": 1}[c.Name]
	if len(c.Args) <= key || !isFloat(c.Args[key]) {
		return apply(c)
	}
	negative, err := c.Operator("-", c.Args[key])
	switch {
	case err != nil:
		return nil, err
	case len(c.Args) > 1:
		return c.Apply("min_by", slices.Concat([]expr.Expr{c.Args[0], negative}, c.Args[key+1:])...)
	}
	least, err := c.Apply("min", negative)
	if err != nil {
		return nil, err
	}
	return c.Operator("-", least)
}

// searching builds a function of an array and a value. Of floats it looks for NaN as if the array had none.
func searching(c ext.Call) (expr.Expr, error) {
	e, err := engine.WithElement(1)(c)
	call, isCall := e.(*expr.Call)
	if err != nil || !isCall || len(call.Args) != 2 || !isFloat(call.Args[1]) || isNeverNaN(call.Args[1]) {
		return e, err
	}
	return expr.Once(call.Args[0], func(array expr.Expr) (expr.Expr, error) {
		return expr.Once(call.Args[1], func(value expr.Expr) (expr.Expr, error) {
			search := func(array expr.Expr) expr.Expr { return call.WithChildren([]expr.Expr{array, value}) }
			notFound := array
			if c.Name != "array_remove" {
				numbers, err := c.Call("array_remove", array, value)
				if err != nil {
					return nil, err
				}
				notFound = search(numbers)
			}
			isNaN := kernel.Compare(expr.OpEqual, value, &expr.Const{T: value.Type(), Value: math.NaN()})
			return &expr.Case{Args: []expr.Expr{isNaN, notFound, search(array)}}, nil
		})
	})
}

// ofReals builds a statistic that Trino has for reals too, which it prefers unless an argument is a double.
func ofReals(c ext.Call) (e expr.Expr, err error) {
	if slices.ContainsFunc(c.Args, func(e expr.Expr) bool { return e.Type() == types.Float8 || !typing.IsNumber(e.Type()) }) {
		return apply(c)
	}
	toReal := engine.As(c, typing.Plain(types.Float4))
	if c.Args, err = lists.Map(c.Args, toReal); err != nil {
		return nil, err
	}
	if e, err = apply(c); err != nil {
		return nil, err
	}
	return toReal(e)
}
