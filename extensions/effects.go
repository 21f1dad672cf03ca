package extensions

import (
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// HasEffects says that a call of a scalar function changes something, as nextval does. Such a function is volatile.
// A query that calls it runs on one worker, calls it in the order of the rows, and stops calling it at the first error.
func (f *Function) HasEffects() *Function {
	batched := f.Definition.Scalar
	f.Definition.HasEffects = true
	f.Definition.Scalar = func(call *expr.Call, env expr.Env) expr.Kernel { return inRowOrder(call, batched(call, env)) }
	return f.Volatile()
}

// SeesEffects says that the result depends on the session, as that of a stable function does,
// and that a function with effects or a trigger may change it within a statement.
func (f *Function) SeesEffects() *Function {
	f.Definition.SeesEffects = true
	return f.Volatile()
}

// inRowOrder gives a kernel one row at a time. The rows after one that fails get its error.
func inRowOrder(call *expr.Call, kernel expr.Kernel) expr.Kernel {
	values := make([]*vector.Vector, len(call.Args))
	for i := range values {
		values[i] = &vector.Vector{}
	}
	var result vector.Vector
	return func(args []*vector.Vector, out *vector.Vector) {
		var failure error
		for row := range out.Len() {
			if out.IsNull(row) {
				continue
			}
			if failure == nil {
				for i, arg := range args {
					values[i].Slice(arg, row, row+1)
				}
				result.Reset(call.T, 1)
				kernel(values, &result)
				failure = result.Err(0)
			}
			if failure != nil {
				out.Mark(row, failure)
			} else {
				out.Keep(row, result.At(0))
			}
		}
	}
}
