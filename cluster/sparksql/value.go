package sparksql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const longestExpression = 256 << 10

// value is an expression of Spark, which needs no parentheses.
type value struct {
	sql string
	// fails means that it may raise an error.
	fails, isNull bool

	// bound is the largest magnitude of an integer or a numeric.
	bound float64
	// assumed means that the bound comes of a column's type alone, and is likely to be far too high.
	assumed bool
	// scale is that of the decimal which holds a numeric. If its values are shown with others, shown is the SQL of those.
	scale int
	shown string
}

func sqlOf(v value) string   { return v.sql }
func shownOf(v value) string { return v.shown }

func ifSet(condition, sql string) string {
	if condition == "" {
		return ""
	}
	return sql
}

// from returns a value that is computed from some others.
func from(args []value, format string, parts ...any) value {
	v := value{sql: fmt.Sprintf(format, parts...)}
	for _, arg := range args {
		v.fails, v.assumed = v.fails || arg.fails, v.assumed || arg.assumed
	}
	return v
}

func failingLast(conditions []value) []value {
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(conditions, func(a, b value) int { return cmp.Compare(rank[a.fails], rank[b.fails]) })
	return conditions
}

func (t *translator) values(list []expr.Expr) []value { return mapped(list, t.value) }

// value translates an expression over remote columns.
func (t *translator) value(e expr.Expr) (v value) {
	if t.refusal != nil {
		return v
	}
	switch e := e.(type) {
	case *expr.Const:
		return t.constant(e.T, e.Value)
	case *expr.Column:
		v, isRemote := t.remote[e.ID]
		if !isRemote {
			t.refuse("a subquery runs for each outer row")
		}
		return v
	case *expr.Call:
		v = t.call(e)
	case *expr.Logic:
		args := failingLast(t.values(e.Args))
		v = from(args, "(%s)", strings.Join(mapped(args, sqlOf), map[bool]string{false: " AND ", true: " OR "}[e.IsOr]))
	case *expr.Case:
		v = t.choose(e)
	case *expr.Coalesce:
		args, common := t.unify(e.Type(), t.values(e.Args))
		v, v.sql = common, "coalesce("+strings.Join(mapped(args, sqlOf), ", ")+")"
		v.shown = ifSet(args[0].shown, "coalesce("+
			strings.Join(mapped(args, func(a value) string { return "nvl2(" + a.sql + ", " + a.shown + ", NULL)" }), ", ")+")")
	case *expr.Let:
		list := &selection{translator: t}
		bound, column := t.value(e.Value), list.add(expr.NewColumn(e.Value.Type(), ""), value{})
		t.remote[column.ID] = bound
		v = t.value(expr.Substitute(e.Body, map[expr.ColumnID]expr.Expr{e.ID: column}))
	case *expr.Subquery:
		return t.refuse("a subquery is not one that Spark can join")
	default:
		return t.refuse("Spark has nothing like %s", expr.Format(e))
	}
	if len(v.sql)+len(v.shown) > longestExpression {
		return t.refuse("an expression is too large")
	}
	return v
}

func (t *translator) choose(e *expr.Case) value {
	var conditions, results []value
	for i, v := range t.values(e.Args) {
		if i%2 == 0 && i < len(e.Args)-1 {
			conditions = append(conditions, v)
		} else {
			results = append(results, v)
		}
	}
	if conditions == nil {
		return results[0]
	}
	results, v := t.unify(e.Type(), results)
	written := func(part func(value) string) string {
		var text strings.Builder
		for i, condition := range conditions {
			text.WriteString(" WHEN " + condition.sql + " THEN " + part(results[i]))
		}
		return "CASE" + text.String() + " ELSE " + part(results[len(conditions)]) + " END"
	}
	v.sql, v.shown, v.fails = written(sqlOf), ifSet(results[0].shown, written(shownOf)), v.fails || from(conditions, "").fails
	return v
}

// unify gives values one type of Spark's, and says what holds for any of them. Either all or none have a shown.
func (t *translator) unify(of *types.Type, list []value) (unified []value, common value) {
	common = from(list, "")
	for _, v := range list {
		common.bound, common.scale = max(common.bound, v.bound), max(common.scale, v.scale)
	}
	if of != types.Numeric {
		return list, common
	}
	varies := slices.ContainsFunc(list, func(v value) bool { return v.shown != "" || v.scale != common.scale && !v.isNull })
	return mapped(list, func(v value) value {
		if varies {
			v.shown = v.shownScale()
		}
		return t.rescaled(v, common.scale)
	}), t.fitted(common)
}

// equated returns the SQL by which Spark finds the same values equal.
func (t *translator) equated(of *types.Type, v value) string {
	switch {
	case of.Kind == types.KindFloat: // which makes -0 into 0, and keeps Parquet's statistics, which leave out NaN, from being used
		return "(" + v.sql + " + 0D)"
	case of != types.Numeric && TypeName(of) == "" || of == types.Interval || of.Elem != nil && of.Elem.Kind == types.KindFloat:
		t.refuse("Spark does not compare values of type %s as PostgreSQL does", of)
	}
	return v.sql
}

// ordered returns the SQL by which Spark puts values in the same order.
func (t *translator) ordered(of *types.Type, v value) string {
	if of.Kind == types.KindArray {
		t.refuse("Spark sorts the NULLs in arrays first")
	}
	return t.equated(of, v)
}

// orderedAsIs is for a choice among values, which either of two equal ones will do for.
func (t *translator) orderedAsIs(of *types.Type, v value) string {
	t.ordered(of, v)
	return v.sql
}

func (t *translator) call(call *expr.Call) value {
	how := t.Functions.translation(call.Fn)
	switch op := call.Fn.Op; {
	case op.Symbol() != "":
		return t.compare(op, call.Args[0], call.Args[1])
	case op == expr.OpIn:
		return t.in(call.Args[0], call.Args[1].(*expr.Const))
	case op == expr.OpNot:
		args := t.values(call.Args)
		return from(args, "(NOT %s)", args[0].sql)
	case op == expr.OpIsNull:
		args := t.values(call.Args)
		return from(args, "(%s IS NULL)", args[0].sql)
	case op == expr.OpRelabel:
		return t.relabel(call.Args[0], call.T)
	case call.Spread || call.Fn.Volatility == expr.Stable && !t.InUTC && how != castRule:
	case len(call.Args) > 0 &&
		!slices.ContainsFunc(call.Args, func(arg expr.Expr) bool { return !expr.Is[*expr.Const](arg) }) && !call.Fn.Infallible:
		return t.refuse("Spark would compute %s even if no row needs it", expr.Format(call))
	default:
		return t.scalar(call, how)
	}
	return t.unknown(call)
}

func (t *translator) unknown(call *expr.Call) value {
	params := mapped(call.Args, func(arg expr.Expr) string { return arg.Type().String() })
	return t.refuse("Spark has nothing with the meaning of %s(%s)", call.Fn.Name, strings.Join(params, ", "))
}

func (t *translator) relabel(e expr.Expr, to *types.Type) value {
	v, of := t.value(e), e.Type()
	switch {
	case TypeName(to) == "" || TypeName(of) == "" || of.Category != to.Category ||
		of.Category == types.CategoryDateTime && of != to:
		return t.refuse("Spark has no cast like that from %s to %s", of, to)
	case TypeName(of) != TypeName(to):
		v.sql = "CAST(" + v.sql + " AS " + TypeName(to) + ")"
	}
	return v
}

func (t *translator) compare(op expr.Op, left, right expr.Expr) value {
	if v, ok := t.compareWithQuotient(op, left, right); ok {
		return v
	}
	args := t.alike(left.Type(), t.values([]expr.Expr{left, right}))
	operand, symbol := t.ordered, op.Symbol()
	if op == expr.OpEqual || op == expr.OpNotEqual || op == expr.OpNotDistinct {
		operand = t.equated
	}
	return from(args, "(%s %s %s)", operand(left.Type(), args[0]), symbol, operand(right.Type(), args[1]))
}

// alike gives numerics one scale, since Spark may round to compare those of two.
func (t *translator) alike(of *types.Type, list []value) []value {
	if of != types.Numeric {
		return list
	}
	scale := slices.Max(mapped(list, func(v value) int { return v.scale }))
	return mapped(list, func(v value) value { return t.rescaled(v, scale) })
}

func (t *translator) in(e expr.Expr, list *expr.Const) value {
	constants := mapped(list.Value.(*types.ArrayValue).Elems, func(c types.Value) value { return t.constant(list.T.Elem, c) })
	args := t.alike(e.Type(), append([]value{t.value(e)}, constants...))
	others := mapped(args[1:], func(v value) string { return t.equated(list.T.Elem, v) })
	return from(args, "(%s IN (%s))", t.equated(e.Type(), args[0]), strings.Join(others, ", "))
}

// placeholder matches quoted text too, in order to pass over it.
var placeholder = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|\$\d+`)

func (t *translator) fill(call *expr.Call, sql template, args []value) value {
	for i, arg := range call.Args {
		if of := arg.Type(); of == types.Interval || of != types.Numeric && TypeName(of) == "" || args[i].shown != "" {
			return t.unknown(call)
		}
	}
	if TypeName(call.T) == "" {
		return t.unknown(call)
	}
	v := from(args, "CAST(%s AS %s)", placeholder.ReplaceAllStringFunc(string(sql), func(match string) string {
		if match[0] != '$' {
			return match
		}
		if n, _ := strconv.Atoi(match[1:]); n >= 1 && n <= len(args) {
			return args[n-1].sql
		}
		return t.refuse("%s has no argument %s", call.Fn.Name, match).sql
	}), TypeName(call.T))
	v.fails, v.bound, v.assumed = v.fails || !call.Fn.Infallible, largest(call.T), true
	return v
}
