package sparksql

import (
	"fmt"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// asQuotient reads e as factor * (dividend / divisor).
func (t *translator) asQuotient(e expr.Expr) (factor, dividend, divisor expr.Expr, ok bool) {
	is := func(e expr.Expr, operator arithmetic) (args []expr.Expr) {
		if call, ok := e.(*expr.Call); ok && call.T == types.Numeric && t.Functions.translation(call.Fn) == operator {
			args = call.Args
		}
		return args
	}
	if args := is(e, "/"); args != nil {
		return &expr.Const{T: types.Numeric, Value: numeric.FromInt64(1)}, args[0], args[1], true
	}
	factors := is(e, "*")
	for i, factor := range factors {
		if args := is(factors[1-i], "/"); args != nil {
			return factor, args[0], args[1], true
		}
	}
	return nil, nil, nil, false
}

// compareWithQuotient serves conditions such as x < 0.2 * avg(y). The scale of a quotient
// depends on its operands' values, so no decimal of Spark holds them all. But doubles
// decide nearly every comparison, and the rest are made on the quotient's digits as an integer.
func (t *translator) compareWithQuotient(op expr.Op, left, right expr.Expr) (_ value, ok bool) {
	if op == expr.OpNotDistinct {
		return value{}, false
	}
	if _, _, _, ok := t.asQuotient(left); ok {
		op, left, right = kernel.Mirror(op), right, left
	}
	factor, dividend, divisor, ok := t.asQuotient(right)
	if !ok {
		return value{}, false
	}
	args := t.values([]expr.Expr{left, factor, dividend, divisor})
	x, k, n, d := args[0], args[1], args[2], args[3]
	// With these, the scaled dividend has 38 digits or fewer, and Spark's division of it leaves room for the quotient's.
	const mostDivisorDigits, mostQuotientDigits, usualQuotientDigits = 16, 30, 21
	quotientDigits := max(usualQuotientDigits, n.digits()+2*d.scale)
	if n.shown+d.shown != "" || d.digits() > mostDivisorDigits || quotientDigits > mostQuotientDigits ||
		quotientDigits+k.digits()+x.scale >= mostDigits {
		return t.refuse("Spark rounds %s differently", expr.Format(right)), true
	}
	shifted := func(v value, places any, precision, scale int) string {
		return fmt.Sprintf("try_cast(IF(%s = 0, '0', concat(%[1]s, 'e', %v)) AS DECIMAL(%d, %d))", v.sql, places,
			precision, scale)
	}
	let := func(name, sql, body string) string {
		return "transform(array(" + sql + "), " + name + " -> " + body + ")[0]"
	}
	exact := let("_r", quotientScale(n, d),
		let("_m", shifted(n, fmt.Sprint("_r + ", d.scale), mostDigits, 0),
			let("_d", shifted(d, d.scale, mostDivisorDigits, 0),
				let("_q", "CAST((_m - _m % _d) / _d AS DECIMAL(30, 0)) + CAST(IF(abs(_m % _d) * 2 >= abs(_d), sign(_m) * sign(_d), 0) AS DECIMAL(1, 0))",
					fmt.Sprintf("coalesce(%s %s CAST(_q * %s AS DECIMAL(38, %d)), %s %[2]s 0)",
						shifted(x, fmt.Sprint("_r + ", k.scale), mostDigits, x.scale), op.Symbol(), shifted(k, k.scale,
							max(k.digits(), 1), 0), x.scale, x.sql)))))
	v := from(args, "%s", strings.NewReplacer(
		"$x", "double("+x.sql+")", "$y", fmt.Sprintf("(double(%s) * (double(%s) / double(%s)))", k.sql, n.sql, d.sql),
		"$op", op.Symbol(), "$exact", exact,
	).Replace("CASE WHEN abs($x - $y) <= 1e-9 * abs($y) THEN $exact ELSE $x $op $y END"))
	// An average of no rows has a NULL dividend, and so does not divide by its count.
	v.fails = v.fails || !isAverage(divisor) && (!expr.Is[*expr.Const](divisor) || d.bound == 0)
	return v, true
}

func isAverage(divisor expr.Expr) bool {
	call, ok := divisor.(*expr.Call)
	return ok && call.Fn == fromBigint
}

// quotientScale is PostgreSQL's choice, from the leading group of four digits of each operand.
func quotientScale(n, d value) string {
	leading := func(v value) (weight, group string) {
		digits := "trim(LEADING '-0' FROM replace(CAST(" + v.sql + " AS STRING), '.', ''))"
		exponent := fmt.Sprintf("(length(%s) - %d)", digits, v.scale+1)
		return "shiftright(" + exponent + ", 2)", "int(rpad(" + digits + ", (" + exponent + " & 3) + 1, '0'))"
	}
	nWeight, nGroup := leading(n)
	dWeight, dGroup := leading(d)
	return fmt.Sprintf("greatest(16 - 4 * (%s - %s - IF(%s <= %s, 1, 0)), %d)", nWeight, dWeight, nGroup, dGroup,
		max(n.scale, d.scale))
}
