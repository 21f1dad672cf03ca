package sparksql

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// mostRows is more than any table has. It bounds counts and sums.
const mostRows = 1e13

func (t *translator) aggregate(n *plan.Aggregate) *relation {
	if n.Sets != nil {
		return t.relation(withoutSets(n))
	}
	input := t.exact(n.Input, "an aggregate")
	r, list := newRelation(""), &selection{translator: t}
	var keys []string
	for _, key := range n.Keys {
		v := t.needed(input, key)
		keys = append(keys, t.equated(key.T, v))
		if key.T.Kind == types.KindFloat { // a group of -0 shows it
			v.sql = "first(" + v.sql + ")"
		} else if v.shown != "" {
			v.shown = "min(" + v.shown + ")"
		}
		r.columns[key.ID] = list.add(key, v)
	}
	for _, call := range n.Calls {
		if call.Order != nil {
			t.refuse("Spark has no ORDER BY in %s", call.Call.Fn.Name)
		}
		r.columns[call.Out.ID] = (&folding{selection: list, out: call.Out, distinct: call.Distinct}).translate(input,
			call.Call, call.Filter)
	}
	clause := "\nGROUP BY " + strings.Join(keys, ", ")
	if keys == nil {
		if clause, r.fewest, r.most = "", 1, 1; list.items == nil {
			list.named("rows", "count(1)")
		}
	}
	r.from, r.fails = subquery(list.String()+input.body()+clause), input.fails
	return r
}

// withoutSets repeats each row for each grouping set.
// The empty set gets one more, which no call counts, so that it is always a group.
func withoutSets(n *plan.Aggregate) plan.Node {
	set := expr.NewColumn(types.Int4, "set")
	constant := func(i int) expr.Expr { return &expr.Const{T: set.T, Value: int64(i)} }
	numbers, repeated, spare := &plan.Values{Out: []*expr.Column{set}}, &plan.Project{}, &plan.Values{}
	rows := &plan.Union{Branches: []plan.Node{repeated, spare}}
	add := func(e expr.Expr) *expr.Column {
		repeated.Exprs, repeated.Out = append(repeated.Exprs, e), append(repeated.Out, expr.NewColumn(e.Type(), ""))
		spare.Out, rows.Out = append(spare.Out, expr.NewColumn(e.Type(), "")), append(rows.Out, expr.NewColumn(e.Type(), ""))
		return rows.Out[len(rows.Out)-1]
	}
	grouped := &plan.Aggregate{Input: rows, Keys: []*expr.Column{add(set)}}
	for position, key := range n.Keys {
		var within []expr.Expr
		for i, keys := range n.Sets {
			if slices.Contains(keys, position) {
				within = append(within, kernel.Compare(expr.OpEqual, set, constant(i)))
			}
		}
		grouped.Keys = append(grouped.Keys, add(&expr.Case{Args: []expr.Expr{expr.Or(within...), key, expr.Null(key.T)}}))
	}
	results := plan.AsExprs(grouped.Keys[1:])
	for _, call := range n.Calls {
		counted := expr.Expr(expr.True)
		if call.Filter != nil {
			counted = call.Filter
		}
		call.Call = expr.MapChildren(call.Call, func(arg expr.Expr) expr.Expr {
			return add(&expr.Case{Args: []expr.Expr{counted, arg, expr.Null(arg.Type())}})
		}).(*expr.Call)
		call.Filter = add(counted)
		grouped.Calls, results = append(grouped.Calls, call), append(results, call.Out)
	}
	for i, keys := range n.Sets {
		if numbers.Rows = append(numbers.Rows, []expr.Expr{constant(i)}); len(keys) == 0 {
			nulls := mapped(spare.Out[1:], func(c *expr.Column) expr.Expr { return expr.Null(c.T) })
			spare.Rows = append(spare.Rows, append([]expr.Expr{constant(i)}, nulls...))
		}
	}
	repeated.Input = &plan.Join{Left: n.Input, Right: numbers}
	if n.SetNumber != nil {
		results = append(results, kernel.Relabel(grouped.Keys[0], n.SetNumber.T))
	}
	return &plan.Project{Input: grouped, Out: n.Columns(), Exprs: results}
}

// folding is one call of an aggregate, which may take several of Spark's.
type folding struct {
	*selection
	out      *expr.Column
	distinct bool
	// over is the window, if there is one.
	over string
}

func (f *folding) call(name string, args ...string) string {
	return name + "(" + strings.Join(args, ", ") + ")" + f.over
}

func (f *folding) ofDistinct(name, arg string) string {
	if f.distinct {
		arg = "DISTINCT " + arg
	}
	return f.call(name, arg)
}

func (f *folding) column(t *types.Type, v value) *expr.Column {
	return f.add(&expr.Column{T: t, Name: f.out.Name}, v)
}

// translate returns the result, over the columns that it adds.
func (f *folding) translate(input *relation, call *expr.Call, filter *expr.Column) expr.Expr {
	args := call.Args
	if len(args) == 0 { // count(*)
		args = []expr.Expr{kernel.Int4(1)}
	}
	values := mapped(args, func(arg expr.Expr) value {
		if filter != nil {
			arg = &expr.Case{Args: []expr.Expr{filter, arg, expr.Null(arg.Type())}}
		}
		return f.needed(input, arg)
	})
	t, v := args[0].Type(), values[0]
	if f.distinct {
		v.sql = f.equated(t, v)
	}
	how := f.Functions.translation(call.Fn)
	sql, isTemplate := how.(template)
	switch {
	case how == countRule:
		return f.count(v)
	case how == extremeRule:
		v.sql, v.shown = f.call(call.Fn.Name, f.orderedAsIs(t, v)), ifSet(v.shown, f.call(call.Fn.Name+"_by", v.shown, v.sql))
		return f.column(t, v)
	case how == sumRule && t == types.Float8 && !f.distinct:
		input.fails = true
		return f.floatSum(v.sql)
	case how == averageRule && t == types.Float8 && !f.distinct:
		input.fails = true
		return expr.NewCall(floatMean, f.floatSum(v.sql), f.count(v))
	case how == sumRule && call.T == types.Int8:
		return f.column(call.T,
			value{sql: f.ofDistinct("sum", v.sql), bound: min(v.bound*mostRows, math.MaxInt64), assumed: v.assumed})
	case how == sumRule && call.T == types.Numeric:
		return f.exactSum(t, v)
	case how == averageRule && call.T == types.Numeric:
		return expr.NewCall(divide, f.exactSum(t, v), expr.NewCall(fromBigint, f.count(v)))
	case isTemplate && call.Fn.Strict && !f.distinct && len(call.Args) > 0:
		v = f.fill(call, sql+template(f.over), values)
		return f.column(call.T, v)
	}
	f.unknown(call)
	return expr.Null(call.T)
}

func (f *folding) count(v value) *expr.Column {
	return f.column(types.Int8, value{sql: f.ofDistinct("count", v.sql), bound: mostRows})
}

// floatSum fails where finite numbers overflow, and keeps the sign of a sum of -0.
func (f *folding) floatSum(x string) expr.Expr {
	sum := f.call("sum", x)
	return f.column(types.Float8,
		value{sql: fmt.Sprintf("CASE WHEN abs(%s) = %s AND %s < %[2]s THEN %[4]s WHEN %[5]s THEN -0D ELSE %[1]s END",
			sum, infinity, f.call("max", "abs("+x+")"), floatOverflow, f.call("every",
				x+" = 0 AND CAST("+x+" AS STRING) = '-0.0'"))})
}

func (f *folding) exactSum(t *types.Type, v value) expr.Expr {
	total := value{bound: v.bound * mostRows, scale: v.scale, assumed: v.assumed}
	if v.shown != "" && f.distinct {
		f.refuse("DISTINCT would choose among numerics of several scales")
	}
	switch {
	case t.Kind == types.KindInt && total.bound < math.MaxInt64:
		total.sql = "CAST(" + f.ofDistinct("sum", v.sql) + " AS DECIMAL(19, 0))"
	case t.Kind == types.KindInt:
		total.sql = f.ofDistinct("sum", "CAST("+v.sql+" AS DECIMAL(28, 0))")
	case total.digits() <= mostDigits || v.assumed || v.shown != "" || f.distinct:
		total = f.fitted(total)
		total.sql, total.shown = f.ofDistinct("sum", v.sql), ifSet(v.shown, f.call("max", "nvl2("+v.sql+", "+v.shown+", NULL)"))
	default: // the two halves of the digits are summed apart
		const split = "100000000000000000000BD"
		digits := "CAST(replace(CAST(" + v.sql + " AS STRING), '.', '') AS DECIMAL(38, 0))"
		low := "(" + digits + " % " + split + ")"
		half := func(sql string) expr.Expr {
			return f.column(types.Numeric, value{sql: f.call("sum", "CAST("+sql+" AS DECIMAL(28, 0))"), bound: 1e20 * mostRows})
		}
		return expr.NewCall(joinHalves, half("("+digits+" - "+low+") div "+split), half(low), kernel.Int4(v.scale))
	}
	return f.column(types.Numeric, total)
}
