package core

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var (
	integerTypes = []*types.Type{types.Int2, types.Int4, types.Int8}
	floatTypes   = []*types.Type{types.Float4, types.Float8}
)

// eachPair calls f with every two types of a family, and the start of their functions' names: int4, int48.
func eachPair(family []*types.Type, f func(prefix string, left, right *types.Type)) {
	for _, left := range family {
		for _, right := range family {
			prefix := left.Name
			if left != right {
				prefix += strings.TrimLeft(right.Name, "intfloa")
			}
			f(prefix, left, right)
		}
	}
}

func injectBaseTypes(x *ext.Extensions) {
	ordered := []*types.Type{
		types.Numeric, types.Date, types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ, types.Interval,
	}
	for _, t := range ordered {
		kernel.InjectComparisons(x, t.Name+"_", t, t)
	}
	for _, family := range [][]*types.Type{integerTypes, floatTypes, {types.Bool}, {types.Bpchar}, {types.Name}, {types.Text}} {
		eachPair(family, func(prefix string, left, right *types.Type) { kernel.InjectComparisons(x, prefix, left, right) })
		x.InjectType(family...)
	}
	kernel.InjectComparisons(x, "nametext", types.Name, types.Text)
	kernel.InjectComparisons(x, "textname", types.Text, types.Name)
	kernel.InjectComparisons(x, "array_", types.AnyArray, types.AnyArray)
	kernel.InjectComparisons(x, "record_", types.AnyRecord, types.AnyRecord)
	kernel.InjectComparisons(x, "anymap_", types.AnyMap, types.AnyMap)
	kernel.InjectComparisons(x, "enum_", types.AnyEnum, types.AnyEnum)
	x.InjectType(append(ordered, types.Varchar, types.Unknown, types.Void, types.RefCursor, types.Trigger)...)
	x.InjectType(types.AnyRecord, types.Any, types.AnyElement, types.AnyArray, types.AnyNonArray, types.AnyEnum, types.AnyRange,
		types.AnyCompatible, types.AnyCompatibleArray, types.AnyCompatibleNonArray)
	kernel.InjectMinMax(x, append(ordered, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Text,
		types.Bpchar, types.AnyArray, types.AnyEnum)...)

	injectMixedMoments(x, func(_ *ext.Context, d datetime.Date, t datetime.Timestamp) int { return d.CompareTimestamp(t) })
	injectMixedMoments(x, func(c *ext.Context, d datetime.Date, t datetime.TimestampTZ) int {
		return d.CompareTimestampTZ(t, c.Settings().Zone)
	})
	injectMixedMoments(x, func(c *ext.Context, t datetime.Timestamp, u datetime.TimestampTZ) int {
		return t.CompareTimestampTZ(u, c.Settings().Zone)
	})
}

// injectMixedMoments adds the comparisons of two types of moment, both ways round. Neither is converted, so none can overflow.
func injectMixedMoments[A, B any](x *ext.Extensions, compare func(*ext.Context, A, B) int) {
	for op := expr.OpEqual; op <= expr.OpGreaterOrEqual; op++ {
		holds := [3]bool{kernel.Holds(op, -1), kernel.Holds(op, 0), kernel.Holds(op, 1)}
		for _, f := range []*ext.Function{
			ext.Func3("", func(c *ext.Context, a A, b B) (bool, error) { return holds[1+compare(c, a, b)], nil }),
			ext.Func3("", func(c *ext.Context, b B, a A) (bool, error) { return holds[1-compare(c, a, b)], nil }),
		} {
			fn := f.Stable().Infallible().Doc("The operator " + op.Symbol() + ".").Definition
			fn.Name = fn.Params[0].Name + "_" + kernel.ComparisonSuffixes[op] + "_" + fn.Params[1].Name
			fn.Simplify = func(call *expr.Call) expr.Expr { return compareAsDates(op, call.Args[0], call.Args[1]) }
			x.InjectOperator(op.Symbol(), f)
		}
	}
}

// compareAsDates restates a comparison of a date with a constant midnight, such as date + interval gives,
// so that scans can use it.
func compareAsDates(op expr.Op, left, right expr.Expr) expr.Expr {
	if right.Type() == types.Date {
		op, left, right = kernel.Mirror(op), right, left
	}
	c, ok := right.(*expr.Const)
	if !ok || left.Type() != types.Date || c.T != types.Timestamp || !datetime.Timestamp(c.Value.(int64)).IsFinite() {
		return nil
	}
	date, clock := datetime.Timestamp(c.Value.(int64)).Split()
	if clock != 0 {
		return nil
	}
	return kernel.Compare(op, left, &expr.Const{T: types.Date, Value: int64(date)})
}
