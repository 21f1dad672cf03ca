package expr

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Interpreter evaluates expressions a row at a time, on boxed values. It folds
// constants, and it is the reference that tests hold the compiler to.
type Interpreter struct {
	Env Env
	// Row holds the value of each column.
	Row map[ColumnID]types.Value
	// Subquery returns the call that runs a subquery.
	Subquery func(*Subquery) *Call

	kernels map[Expr]boundKernel
}

// scratchVectors hold a call's result and arguments. They would be most of what a short query allocates.
var scratchVectors = sync.Pool{New: func() any { return new([]*vector.Vector) }}

type boundKernel struct {
	call   *Call
	kernel Kernel
}

// Eval returns the value of e for the current row.
func (in *Interpreter) Eval(e Expr) (types.Value, error) {
	switch e := e.(type) {
	case *Const:
		return e.Value, nil
	case *Column:
		value := in.Row[e.ID]
		if err, failed := value.(error); failed {
			return nil, err
		}
		return value, nil
	case *Call, *Subquery:
		return in.call(e)
	case *Logic:
		return in.logic(e)
	case *Case:
		return in.branch(e)
	case *Coalesce:
		for _, arg := range e.Args {
			if value, err := in.Eval(arg); value != nil || err != nil {
				return value, err
			}
		}
		return nil, nil
	case *Let:
		value, err := in.Eval(e.Value)
		if err != nil {
			value = err // raised only if the body uses it
		}
		return in.with(e.ID, value, e.Body)
	case *Map:
		return in.mapArray(e)
	}
	return nil, fmt.Errorf("cannot evaluate %T", e)
}

func (in *Interpreter) with(id ColumnID, value types.Value, body Expr) (types.Value, error) {
	if in.Row == nil {
		in.Row = map[ColumnID]types.Value{}
	}
	in.Row[id] = value
	return in.Eval(body)
}

func (in *Interpreter) call(e Expr) (types.Value, error) {
	scratch := scratchVectors.Get().(*[]*vector.Vector)
	defer scratchVectors.Put(scratch)
	for len(*scratch) <= len(e.Children()) {
		*scratch = append(*scratch, &vector.Vector{})
	}
	out, args := (*scratch)[0], (*scratch)[1:][:len(e.Children())]
	for i, arg := range e.Children() {
		value, err := in.Eval(arg)
		args[i].Reset(arg.Type(), 1)
		if args[i].Set(0, value); err != nil {
			if _, catches := AsOp(e, OpTry); !catches {
				return nil, err
			}
			args[i].Mark(0, err)
		}
	}
	bound, ok := in.kernels[e]
	if !ok {
		if bound.call, ok = e.(*Call); !ok {
			bound.call = in.Subquery(e.(*Subquery))
		}
		if bound.kernel = bound.call.Fn.Scalar(bound.call, in.Env); in.kernels == nil {
			in.kernels = map[Expr]boundKernel{}
		}
		in.kernels[e] = bound
	}
	bound.kernel.Apply(bound.call, args, out, 1)
	return out.At(0).Value(), out.Err(0)
}

func (in *Interpreter) logic(e *Logic) (types.Value, error) {
	var result types.Value = !e.IsOr
	var failure error
	for _, arg := range e.Args {
		value, err := in.Eval(arg)
		switch value {
		case e.IsOr:
			return value, nil
		case nil:
			result, failure = nil, cmp.Or(failure, err)
		}
	}
	return result, failure
}

func (in *Interpreter) branch(e *Case) (types.Value, error) {
	for i := 0; i+1 < len(e.Args); i += 2 {
		switch taken, err := in.Eval(e.Args[i]); {
		case err != nil:
			return nil, err
		case taken == true:
			return in.Eval(e.Args[i+1])
		}
	}
	return in.Eval(e.Args[len(e.Args)-1])
}

func (in *Interpreter) mapArray(e *Map) (types.Value, error) {
	value, err := in.Eval(e.Array)
	if value == nil {
		return nil, err
	}
	array := value.(*types.ArrayValue)
	mapped := &types.ArrayValue{Dims: array.Dims, Elems: make([]types.Value, len(array.Elems))}
	for i, elem := range array.Elems {
		if mapped.Elems[i], err = in.with(e.ID, elem, e.Body); err != nil {
			return nil, err
		}
	}
	return mapped, nil
}
