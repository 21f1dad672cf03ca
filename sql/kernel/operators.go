package kernel

import (
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// ComparisonSuffixes end the names of PostgreSQL's comparison functions.
var ComparisonSuffixes = map[expr.Op]string{
	expr.OpEqual: "eq", expr.OpNotEqual: "ne", expr.OpLess: "lt", expr.OpLessOrEqual: "le", expr.OpGreater: "gt",
	expr.OpGreaterOrEqual: "ge",
}

// InjectComparisons adds the six comparisons of two types of one kind, in the
// order of [vector.Compare]. Their functions are named prefix+"eq" and so on.
func InjectComparisons(x *extensions.Extensions, prefix string, left, right *types.Type) {
	for op := expr.OpEqual; op <= expr.OpGreaterOrEqual; op++ {
		x.InjectOperator(op.Symbol(),
			extensions.Builder(prefix+ComparisonSuffixes[op], func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
				return Compare(op, args[0], args[1]), checkAlike(args[0].Type(), args[1].Type())
			}).Signature(types.Bool, left, right).Doc("The operator "+op.Symbol()+"."))
	}
}

func checkAlike(a, b *types.Type) error {
	if a.Kind == types.KindRecord && !types.SameFields(a, b) {
		return errDissimilarRows
	}
	return CheckComparable(a)
}

// InjectMinMax adds the aggregates min and max for the types.
func InjectMinMax(x *extensions.Extensions, list ...*types.Type) {
	for _, t := range list {
		x.InjectFunction(
			own(MinOrMax("min", -1)).Signature(t, t).Doc("The least value that is not NULL."),
			own(MinOrMax("max", 1)).Signature(t, t).Doc("The greatest value that is not NULL."))
	}
}

func own(fn *expr.Function) *extensions.Function { return &extensions.Function{Definition: fn} }
