package presto

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collections"
	"github.com/pgsparkd/pgsparkd/extensions/internal/conditionals"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectConditionals(x *ext.Extensions) {
	conditionals.Inject(x)
	x.InjectFunction(
		ext.Builder("if", conditionals.If).Signature(types.AnyCompatible, types.Bool, types.AnyCompatible).
			Doc("The value if the condition is true, or NULL."),
		ext.Builder("try", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			if args[0].Type() == types.Unknown {
				return args[0], nil
			}
			return kernel.Try(args[0]), nil
		}).Signature(types.Any, types.Any).Doc("The value, or NULL where computing it fails.").Example("try(1 / 0)", "NULL"),
		strictExtreme("greatest", greatestFirst).
			Doc("The greatest value, or NULL if one is NULL.").Example("greatest(1, NULL)", "NULL"),
		strictExtreme("least", vector.Compare).Doc("The least value, or NULL if one is NULL.").Example("least(2, 1)", "1"),
		ext.Builder("typeof", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return &expr.Const{T: types.Text, Value: describeValue(args[0])}, nil
		}).Signature(types.Text, types.Any).Doc("The name of a value's type.").Example("typeof(ARRAY[1])", "array(integer)"))
}

func strictExtreme(name string, compare func(a, b vector.Ref) int) *ext.Function {
	return ext.Func1(name, func(args ext.Rest) (best vector.Ref, _ error) {
		if collections.AnyNull(args) {
			return best, nil
		}
		for i := range args.Len() {
			if i == 0 || compare(args.At(i), best) < 0 {
				best = args.At(i)
			}
		}
		return best, nil
	}).Signature(types.AnyCompatible, types.AnyCompatible).Infallible()
}

// describeValue gives a literal the length or the precision that it is written with.
func describeValue(e expr.Expr) string {
	if call, ok := e.(*expr.Call); ok && call.Fn.Op == expr.OpTypmod && call.T == types.Interval {
		e = call.Args[0]
	}
	if literal, ok := e.(*expr.Const); ok {
		switch value := literal.Value.(type) {
		case types.IntervalValue:
			if value.Months != 0 {
				return "interval year to month"
			}
			return "interval day to second"
		case string:
			if literal.T == types.Unknown {
				return fmt.Sprintf("varchar(%d)", utf8.RuneCountInString(value))
			}
		case int64:
			if literal.T == types.Timestamp {
				const places = 6
				return fmt.Sprintf("timestamp(%d)",
					len(strings.TrimRight(fmt.Sprintf("%0*d", places, (value%1e6+1e6)%1e6), "0")))
			}
		}
	}
	return describeType(e.Type(), conditionals.Typmod(e))
}

var prestoTypeNames = map[*types.Type]string{
	types.Text: "varchar", types.Varchar: "varchar", types.Float8: "double", types.Numeric: "decimal", types.Bytea: "varbinary",
	types.Timestamp: "timestamp(6)", types.TimestampTZ: "timestamp(6) with time zone", types.Time: "time(6)",
	types.TimeTZ: "time(6) with time zone", types.JSONB: "json", types.Inet: "ipaddress",
}

func describeType(t *types.Type, typmod int32) string {
	var parts []string
	switch {
	case t.IsArray():
		return "array(" + describeType(t.Elem, typmod) + ")"
	case t.Nesting == types.Map:
		key, value := t.Elem.Fields[0], t.Elem.Fields[1]
		return "map(" + describeType(key.Type, key.Typmod) + ", " + describeType(value.Type, value.Typmod) + ")"
	case t.Kind == types.KindRecord:
		for _, f := range t.Fields {
			if parts = append(parts, describeType(f.Type, f.Typmod)); t.OID != types.AnyRecord.OID {
				parts[len(parts)-1] = f.Name + " " + parts[len(parts)-1]
			}
		}
		return "row(" + strings.Join(parts, ", ") + ")"
	}
	name := cmp.Or(prestoTypeNames[t], t.String())
	if typmod < 0 || t.Modifier == nil {
		return name
	}
	before, after, _ := strings.Cut(name, "(6)")
	return before + t.Modifier.Format(typmod) + after
}
