package sparksql

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func constantOf[T any](e expr.Expr) (v T, ok bool) {
	if c, isConst := e.(*expr.Const); isConst {
		v, ok = c.Value.(T)
	}
	return v, ok
}

// scalar translates a call of a scalar function.
func (t *translator) scalar(call *expr.Call, how translation) value {
	switch how := how.(type) {
	case template:
		return t.fill(call, how, t.values(call.Args))
	case arithmetic:
		return t.arithmetic(call, string(how))
	case signChange:
		v := t.value(call.Args[0])
		if v.sql = string(how) + "(" + v.sql + ")"; call.T.Kind == types.KindInt {
			v = inRange(v, call.T)
		}
		return v
	case rounding:
		return t.rounded(call, string(how))
	case likeOperator:
		return t.like(call, string(how))
	case timeShift:
		return t.shift(call, int64(how))
	case rule:
		return t.byRule(call, how)
	}
	return t.unknown(call)
}

func (t *translator) byRule(call *expr.Call, r rule) value {
	switch r {
	case trimScaleRule:
		v := t.value(call.Args[0])
		if v.scale > 0 {
			v.shown = "length(trim(TRAILING '0' FROM substring_index(CAST(" + v.sql + " AS STRING), '.', -1)))"
		}
		return v
	case castRule:
		return t.cast(call)
	case varcharRule:
		const lengthBias = 4
		typmod, _ := constantOf[int64](call.Args[1])
		if isExplicit, _ := constantOf[bool](call.Args[2]); isExplicit && typmod >= lengthBias {
			args := t.values(call.Args[:1])
			return from(args, "left(%s, %d)", args[0].sql, typmod-lengthBias)
		}
	case extremeRule:
		return t.extreme(call)
	case arrayRule:
		if args := t.values(call.Args); TypeName(call.T) != "" {
			return from(args, "CAST(array(%s) AS %s)", strings.Join(mapped(args, sqlOf), ", "), TypeName(call.T))
		}
	case subscriptRule:
		if args := t.values(call.Args); len(args) == 2 && TypeName(call.Args[0].Type()) != "" {
			v := from(args, "get(%s, greatest(%s, 0) - 1)", args[0].sql, args[1].sql)
			v.bound = largest(call.T)
			return v
		}
	case substringRule:
		return t.substring(call)
	case extractRule:
		return t.extract(call)
	case dateTruncRule:
		if unit, _ := constantOf[string](call.Args[0]); truncatedUnits.MatchString(unit) {
			args := t.values(call.Args[1:])
			return from(args, "CAST(date_trunc(%s, %s) AS %s)", quoted(unit), args[0].sql, TypeName(call.T))
		}
	}
	return t.unknown(call)
}

func (t *translator) extreme(call *expr.Call) value {
	args, v := t.unify(call.T, t.values(call.Args))
	if args[0].shown != "" || len(args) < 2 || call.T.Kind == types.KindFloat { // where the choice among equal values shows
		return t.unknown(call)
	}
	v.sql = call.Fn.Name + "(" +
		strings.Join(mapped(args, func(arg value) string { return t.ordered(call.T, arg) }), ", ") + ")"
	return v
}

var likeEscape = regexp.MustCompile(`(?s)\\.?`)

// like drops the backslashes that Spark takes for errors: those before an ordinary character.
func (t *translator) like(call *expr.Call, operator string) value {
	pattern, known := constantOf[string](call.Args[1])
	pattern = likeEscape.ReplaceAllStringFunc(pattern, func(escaped string) string {
		if known = known && len(escaped) > 1; strings.ContainsAny(escaped[1:], `%_\`) {
			return escaped
		}
		return escaped[1:]
	})
	if !known {
		return t.refuse("the pattern of LIKE is not a constant, or ends in its escape")
	}
	args := t.values(call.Args[:1])
	return from(args, "(%s %s %s)", args[0].sql, operator, quoted(pattern))
}

// substring counts the positions before the first, where Spark would count from the end.
func (t *translator) substring(call *expr.Call) value {
	args := t.values(call.Args)
	start, count := args[1].sql, ""
	if len(args) > 2 {
		n, known := constantOf[int64](call.Args[2])
		if !known || n < 0 {
			return t.refuse("the length of a substring could be negative")
		}
		count = fmt.Sprintf(", IF(%s < 1, %[1]s + %d - 1, %[2]d)", start, n)
	}
	return from(args, "substring(%s, IF(%s < 1, 1, %[2]s)%s)", args[0].sql, start, count)
}

var (
	truncatedUnits = regexp.MustCompile(`^(?i:year|quarter|month|week|day|hour|minute|second)$`)
	// PostgreSQL has no year 0.
	dateFields = map[string]string{
		"year": "(year(%[1]s) - IF(year(%[1]s) > 0, 0, 1))", "quarter": "quarter(%s)", "month": "month(%s)",
		"week": "weekofyear(%s)",
		"day":  "day(%s)", "dow": "(dayofweek(%s) - 1)", "isodow": "(weekday(%s) + 1)", "doy": "dayofyear(%s)",
	}
	clockFields = map[string]string{"hour": "hour(%s)", "minute": "minute(%s)"}
)

func (t *translator) extract(call *expr.Call) value {
	name, _ := constantOf[string](call.Args[0])
	of, format := call.Args[1].Type(), dateFields[strings.ToLower(name)]
	if format == "" && of != types.Date {
		format = clockFields[strings.ToLower(name)]
	}
	if format == "" || of != types.Date && of != types.Timestamp && of != types.TimestampTZ {
		return t.unknown(call)
	}
	args := t.values(call.Args[1:])
	v := from(args, "CAST(%s AS %s)", fmt.Sprintf(format, args[0].sql),
		map[*types.Type]string{types.Numeric: "DECIMAL(7, 0)", types.Float8: "DOUBLE"}[call.T])
	v.bound, v.assumed = 6e6, false
	return v
}

// shift moves a date by days, or a moment by a constant interval. Only a short step is sure to stay in the range of both sides.
func (t *translator) shift(call *expr.Call, sign int64) value {
	const longestDays = 100_000
	moment, step := call.Args[0], call.Args[1]
	if moment.Type().Category != types.CategoryDateTime {
		moment, step = step, moment
	}
	if args := t.values([]expr.Expr{moment, step}); call.T == types.Date && args[1].bound < longestDays {
		return from(args, "date_add(%s, %d * %s)", args[0].sql, sign, args[1].sql)
	}
	by, known := constantOf[types.IntervalValue](step)
	if !known || call.T != types.Timestamp && call.T != types.TimestampTZ ||
		max(math.Abs(float64(by.Months))*30, math.Abs(float64(by.Days)), math.Abs(float64(by.Micros))/86400e6) > longestDays {
		return t.unknown(call)
	}
	args := t.values([]expr.Expr{moment})
	return from(args, "(CAST(%s AS %s) + make_interval(0, %d, 0, %d, 0, 0, %dBD * 0.000001BD))",
		args[0].sql, TypeName(call.T), sign*int64(by.Months), sign*int64(by.Days), sign*by.Micros)
}
