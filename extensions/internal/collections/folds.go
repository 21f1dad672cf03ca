package collections

import (
	"cmp"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Step is the lambda of a fold, over a state and an element.
type Step struct {
	// Start is the first state, in the state's type.
	Start  expr.Expr
	Params []*expr.Column
	Body   expr.Expr
}

// BindStep widens the type of the state until it holds what the lambda gives. The elements come from source.
func BindStep(b expr.Binder, start, source expr.Expr, elem *types.Type, f *expr.Lambda) (step Step, err error) {
	state := start.Type()
	if state == types.Unknown {
		if state = types.Text; expr.Equal(start, expr.Null(types.Unknown)) {
			state = elem
		}
	}
	const mostWidenings = 4
	for range mostWidenings {
		step.Params = []*expr.Column{expr.NewColumn(state, ""), expr.NewColumn(elem, "")}
		step.Params[0].Source, step.Params[1].Source = start, source
		if step.Body, err = f.Apply(step.Params[0], step.Params[1]); err != nil {
			return step, err
		}
		unified, err := b.Unify(step.Params[0], step.Body)
		if err != nil {
			return step, err
		}
		if step.Body = unified[1]; types.Same(state, step.Body.Type()) {
			step.Start, err = b.Cast(start, state)
			return step, err
		}
		state = step.Body.Type()
	}
	return step, pgerr.New(pgerr.DatatypeMismatch, "the lambda must give a state of the type that it is given")
}

// Reduce builds the fold of a list from a start, with a step and perhaps a last lambda.
func Reduce(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	step, err := BindStep(b, args[1], args[0], args[0].Type().Elem, args[2].(*expr.Lambda))
	if err != nil {
		return nil, err
	}
	return expr.Once(args[0], func(list expr.Expr) (expr.Expr, error) {
		result, err := ext.Closure("reduce", step.Start.Type(), []expr.Expr{list, step.Start}, step.Params, step.Body, fold)
		if err == nil && len(args) > 3 {
			result, err = expr.Once(result, func(state expr.Expr) (expr.Expr, error) {
				return args[3].(*expr.Lambda).Apply(state)
			})
		}
		if err != nil {
			return nil, err
		}
		return &expr.Case{Args: []expr.Expr{kernel.IsNull(list), expr.Null(result.Type()), result}}, nil
	})
}

func fold(step ext.Invoke, args []types.Value) (state types.Value, err error) {
	list, ok := args[0].(*types.ArrayValue)
	state = args[1]
	for i := 0; ok && i < len(list.Elems) && err == nil; i++ {
		state, err = step(state, list.Elems[i])
	}
	return state, err
}

// SortWith makes the array_sort that takes a comparator, which may give numbers up to that far from 0.
func SortWith(largest int64) *ext.Function {
	sort := func(compare ext.Invoke, args []types.Value) (_ types.Value, failure error) {
		list, ok := args[0].(*types.ArrayValue)
		if !ok {
			return nil, ext.ErrNull
		}
		slices.SortStableFunc(list.Elems, func(a, b types.Value) int {
			if failure != nil {
				return 0
			}
			result, err := compare(a, b)
			sign, ok := result.(int64)
			if failure = err; err == nil && (!ok || sign < -largest || sign > largest) {
				failure = packkit.Invalid("the comparator must give a number from %d to %d", -largest, largest)
			}
			return cmp.Compare(sign, 0)
		})
		return types.NewArray(list.Elems...), failure
	}
	return WithLambda("array_sort", List, func(_ expr.Binder, list expr.Expr, f *expr.Lambda) (expr.Expr, error) {
		params := []*expr.Column{expr.NewColumn(list.Type().Elem, ""), expr.NewColumn(list.Type().Elem, "")}
		params[0].Source, params[1].Source = list, list
		body, err := f.Apply(params[0], params[1])
		if err != nil {
			return nil, err
		}
		if t := body.Type(); t != types.Int2 && t != types.Int4 && t != types.Int8 {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "the comparator must give an integer, not %s", t)
		}
		return ext.Closure("array_sort", list.Type(), []expr.Expr{list}, params, body, sort)
	}).Doc("The elements in the order of a comparator.").Example("array_sort(ARRAY[1, 2], (x, y) -> y - x)", "{2,1}")
}
