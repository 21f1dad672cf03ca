package spark

import (
	"cmp"
	"math"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/conditionals"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectConditionals(x *ext.Extensions) {
	value := types.AnyCompatible
	simple := func(name string, build func(args []expr.Expr) expr.Expr) *ext.Function {
		return ext.Builder(name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) { return build(args), nil })
	}
	conditionals.Inject(x)
	for _, name := range []string{"nvl", "ifnull"} {
		x.InjectFunction(simple(name, func(args []expr.Expr) expr.Expr { return &expr.Coalesce{Args: args} }).
			Signature(value, value, value).
			Doc("The first value, or the second if that is NULL.").Example(name+"(NULL, 2)", "2"))
	}
	x.InjectFunction(
		ext.Builder("nvl2", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return conditionals.If(b, []expr.Expr{kernel.IsNull(args[0]), args[2], args[1]})
		}).Signature(value, types.Any, value, value).
			Doc("The second value if the first is not NULL, and otherwise the third.").Example("nvl2(NULL, 1, 2)", "2"),
		simple("isnull", func(args []expr.Expr) expr.Expr { return kernel.IsNull(args[0]) }).
			Signature(types.Bool, value).Doc("Whether a value is NULL.").Example("isnull(NULL)", "t"),
		simple("isnotnull", func(args []expr.Expr) expr.Expr { return kernel.Not(kernel.IsNull(args[0])) }).
			Signature(types.Bool, value).Doc("Whether a value is not NULL.").Example("isnotnull(1)", "t"),
		simple("equal_null", func(args []expr.Expr) expr.Expr { return kernel.NotDistinct(args[0], args[1]) }).
			Signature(types.Bool, value, value).
			Doc("Whether two values are equal, or both NULL.").Example("equal_null(NULL, NULL)", "t"),
		withZero("zeroifnull", func(n, zero expr.Expr) expr.Expr { return &expr.Coalesce{Args: []expr.Expr{n, zero}} }).
			Doc("The number, or 0 for NULL.").Example("zeroifnull(NULL)", "0"),
		withZero("nullifzero", func(n, zero expr.Expr) expr.Expr {
			return &expr.Case{Args: []expr.Expr{kernel.Compare(expr.OpEqual, n, zero), expr.Null(n.Type()), n}}
		}).Doc("The number, or NULL for 0.").Example("nullifzero(0)", "NULL"),
		ext.Func2("nanvl", func(f float64, otherwise ext.Nullable[float64]) (ext.Nullable[float64], error) {
			if math.IsNaN(f) {
				return otherwise, nil
			}
			return ext.Nullable[float64]{Value: f, Valid: true}, nil
		}).Doc("The first number, or the second if that is NaN.").Example("nanvl('NaN', 2)", "2"),
		simple("raise_error", func(args []expr.Expr) expr.Expr { return raiseError.Call(types.Unknown, args...) }).
			Signature(types.Any, types.Text).
			Doc("Fails with a message.").Example("if(true, 1, raise_error('unreached'))", "1"),
		simple("assert_true", func(args []expr.Expr) expr.Expr {
			return &expr.Case{Args: []expr.Expr{args[0], expr.Null(types.Text), raiseError.Call(types.Text, args[1])}}
		}).Signature(types.Text, types.Bool, types.Text).Defaults("an assertion is not true").
			Doc("NULL if a condition is true, and otherwise an error.").Example("assert_true(1 < 2)", "NULL"),
		simple("typeof", func(args []expr.Expr) expr.Expr { return &expr.Const{T: types.Text, Value: describeValue(args[0])} }).
			Signature(types.Text, types.Any).Doc("The name of a value's type.").Example("typeof(array(1))", "array<int>"))
}

var raiseError = ext.Func1("raise_error", func(message ext.Nullable[string]) (string, error) {
	return "", pgerr.New(pgerr.RaiseException, "%s", message.Value)
})

func withZero(name string, build func(n, zero expr.Expr) expr.Expr) *ext.Function {
	return ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		both, err := b.Unify(args[0], kernel.Int4(0))
		if err != nil {
			return nil, err
		}
		return expr.Once(both[0], func(n expr.Expr) (expr.Expr, error) { return build(n, both[1]), nil })
	}).Signature(types.Any, types.Any)
}

var sparkTypeNames = map[*types.Type]string{
	types.Int4: "int", types.Float4: "float", types.Float8: "double", types.Numeric: "decimal", types.Bytea: "binary",
	types.Timestamp: "timestamp", types.TimestampTZ: "timestamp", types.Unknown: "void",
}

func describeValue(e expr.Expr) string {
	if literal, ok := e.(*expr.Const); ok && literal.T == types.Unknown && literal.Value != nil {
		return "string"
	}
	return describeType(e.Type(), conditionals.Typmod(e))
}

func describeType(t *types.Type, typmod int32) string {
	switch {
	case t.IsArray():
		return "array<" + describeType(t.Elem, types.NoTypmod) + ">"
	case t.Nesting == types.Map:
		return "map<" + describeType(t.Elem.Fields[0].Type, types.NoTypmod) + "," +
			describeType(t.Elem.Fields[1].Type, types.NoTypmod) + ">"
	case t.Kind == types.KindRecord:
		var fields []string
		for _, f := range t.Fields {
			fields = append(fields, f.Name+":"+describeType(f.Type, f.Typmod))
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case t.Category == types.CategoryString:
		return "string"
	case (t == types.Numeric || t == types.Interval) && typmod >= 0:
		return cmp.Or(sparkTypeNames[t], t.String()) + t.Modifier.Format(typmod)
	}
	return cmp.Or(sparkTypeNames[t], t.String())
}
