package spark

// In the dialect, a function's arguments and result follow Spark's rules for types too.

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collated"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func dialectCalls() map[string]typing.Builder {
	return map[string]typing.Builder{
		"if, nvl2": engine.Unifying(1),
		"nvl, ifnull, equal_null, array_union, array_intersect, array_except, arrays_overlap": engine.Unifying(0),
		"array_contains, array_position, array_remove, array_append, array_prepend":           engine.WithElement(1),

		"array_insert":       engine.WithElement(2),
		"nullif":             engine.NullIf(compare),
		"abs":                typing.Taking(1, 1, absolute),
		"pmod":               typing.Taking(2, 2, positiveRemainder),
		"round, bround":      typing.Taking(1, 2, rounded),
		"ceil, ceiling":      typing.Taking(1, 2, rounded),
		"floor":              typing.Taking(1, 2, rounded),
		"struct":             structOfColumns,
		"named_struct":       withModifiers,
		"map":                withModifiers,
		"stack":              withModifiers,
		"row count":          typing.Taking(1, 1, rowCount),
		"trim btrim":         trimming("btrim"),
		"trim ltrim":         trimming("ltrim"),
		"trim rtrim":         trimming("rtrim"),
		"trim, ltrim, rtrim": typing.Taking(1, 2, trimOfCharacters),
		":":                  typing.Taking(2, 2, atPath),
		"and, or": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			if slices.ContainsFunc(c.Args, func(e expr.Expr) bool { return e.Type() != types.Bool }) {
				return nil, typing.Mismatch(c)
			}
			return &expr.Logic{IsOr: c.Name == "or", Args: c.Args}, nil
		}),
		"sign, signum": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			if c.Args[0].Type() == types.Interval {
				c.Args[0] = typing.AmountOf(c.Args[0])
			}
			return apply(c)
		}),
		"map_concat": func(c ext.Call) (expr.Expr, error) {
			if len(c.Args) == 0 {
				return c.Apply("map")
			}
			return engine.Unifying(0)(c)
		},
		"coalesce": typing.Taking(1, typing.Many, func(c ext.Call) (expr.Expr, error) {
			args, err := engine.Unify(c, c.Args, false)
			return &expr.Coalesce{Args: args}, err
		}),
		"in": typing.Taking(2, typing.Many, func(c ext.Call) (expr.Expr, error) {
			args, err := unify(c, c.Args, true)
			if err != nil {
				return nil, err
			}
			return expr.Once(args[0], func(value expr.Expr) (expr.Expr, error) {
				tests, err := lists.Map(args[1:], func(e expr.Expr) (expr.Expr, error) {
					return compare(c, "=", value, e)
				})
				return expr.Or(tests...), err
			})
		}),
		"between": typing.Taking(3, 3, func(c ext.Call) (expr.Expr, error) {
			return engine.Once(c.Args, func(args []expr.Expr) (expr.Expr, error) {
				above, err := compare(c, ">=", args[0], args[1])
				below, belowErr := compare(c, "<=", args[0], args[2])
				return expr.And(above, below), cmp.Or(err, belowErr)
			})
		}),
		"explode, explode_outer, posexplode, posexplode_outer": typing.Taking(1, 1, exploded),
		"to_number, try_to_number":                             typing.Taking(2, 2, numberOfFormat),
		"hash, xxhash64":                                       hashOfValues,
		"width_bucket":                                         ofIntervalsAsNumbers,
		"current_database, current_schema": typing.Taking(0, 0, func(c ext.Call) (expr.Expr, error) {
			return c.SQL("CASE current_schema WHEN 'public' THEN 'default' ELSE current_schema::text END")
		}),
		"current_catalog": typing.Taking(0, 0, func(ext.Call) (expr.Expr, error) {
			return typing.Text("spark_catalog"),
				nil
		}),
		"current_timestamp":   as("now", apply),
		"to_json":             typing.Taking(1, 2, writeJSON),
		"from_json":           typing.Taking(2, 3, readJSON),
		"to_char, to_varchar": as("to_char", firstAs(types.Numeric)),
		"collation":           typing.Taking(1, 1, collationName),
		"collate":             typing.Taking(2, 2, collate),
		"as": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			return alias.Call(c.Args[0].Type(), c.Args...), nil
		}),
		"shiftleft, shiftright, shiftrightunsigned, bit_count, timestamp_millis": firstAs(types.Int4),
		"bit_get, getbit": func(c ext.Call) (expr.Expr, error) {
			e, err := firstAs(types.Int4)(c)
			if err != nil {
				return nil, err
			}
			return engine.Cast(c, e, tinyintType)
		},
		"nanvl": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			both, err := apply(c)
			if err != nil {
				return nil, err
			}
			if c.Args, err = castAll(c, c.Args, both.Type()); err != nil {
				return nil, err
			}
			return c.SQL("CASE WHEN $1 = 'NaN' THEN $2 ELSE $1 END", c.Args...) // which may leave out the second
		}),
		"atan2": typing.Taking(2, 2, func(c ext.Call) (_ expr.Expr, err error) {
			double, plusZero := engine.As(c, typing.Plain(types.Float8)), typing.By(c, "+", kernel.Int4(0))
			for i, arg := range c.Args { // adding 0 drops the sign of a zero
				c.Args[i], err = typing.Chain(arg, double, plusZero)
				if err != nil {
					return nil, err
				}
			}
			return apply(c)
		}),
		"version": func(c ext.Call) (expr.Expr, error) { return nil, pgerr.Unsupported("Spark's %s", c.Name) },
		"typeof": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			return typing.Text(typeName(engine.TypeOf(c.Args[0]))), nil
		}),
	}
}

// firstAs gives a type to a first argument that is NULL or a float, for a function of several overloads.
func firstAs(t *types.Type) typing.Builder {
	return typing.Taking(1, 2, func(c ext.Call) (_ expr.Expr, err error) {
		if own := c.Args[0].Type(); own == types.Unknown || own.Kind == types.KindFloat && t != types.Numeric {
			if c.Args[0], err = engine.Cast(c, c.Args[0], typing.Plain(t)); err != nil {
				return nil, err
			}
		}
		return apply(c)
	})
}

var checkCount = ext.Func1("limit", func(n ext.Nullable[int32]) (int32, error) {
	if !n.Valid {
		return 0, pgerr.New(pgerr.InvalidRowCountInLimitClause, "a number of rows must not be NULL")
	}
	return n.Value, nil
})

func rowCount(c ext.Call) (expr.Expr, error) {
	if c.Args[0].Type() != types.Int4 {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "a number of rows must be an integer, not %s", c.Args[0].Type())
	}
	return checkCount.Call(types.Int4, c.Args[0]), nil
}

// trimming takes the string, and then the characters.
func trimming(name string) typing.Builder {
	return typing.Taking(1, 2, func(c ext.Call) (_ expr.Expr, err error) {
		if c.Args[0].Type() != types.Bytea || len(c.Args) == 1 {
			if c.Args, err = castAll(c, c.Args, types.Text); err != nil {
				return nil, err
			}
		}
		return c.Call(name, c.Args...)
	})
}

func trimOfCharacters(c ext.Call) (expr.Expr, error) {
	slices.Reverse(c.Args)
	return trimming(map[string]string{"trim": "btrim", "ltrim": "ltrim", "rtrim": "rtrim"}[c.Name])(c)
}

func absolute(c ext.Call) (expr.Expr, error) {
	if span, ok := engine.SpanOf(c.Args[0]); ok {
		return typing.Chain(typing.AmountOf(c.Args[0]), typing.Calling(c, "abs"), func(n expr.Expr) (expr.Expr, error) {
			return engine.Interval(c, n, span)
		})
	}
	e, err := apply(c)
	if err != nil || e.Type() != types.Int2 {
		return e, err
	}
	return engine.Fit(c, e, engine.Modifier(c.Args[0]))
}

func positiveRemainder(c ext.Call) (expr.Expr, error) {
	plain, err := as("%", arithmetic)(c)
	if err != nil {
		return nil, err
	}
	if c.Args, err = castAll(c, c.Args, plain.Type()); err != nil {
		return nil, err
	}
	e, err := apply(c)
	if err != nil {
		return nil, err
	}
	return engine.Cast(c, e, engine.TypeOf(plain))
}

// rounded gives the result of round, ceil or floor its digits.
func rounded(c ext.Call) (_ expr.Expr, err error) {
	isDirected, scale := !strings.HasSuffix(c.Name, "round"), 0
	if len(c.Args) == 2 {
		literal, ok := c.Folded(c.Args[1]).(*expr.Const)
		if !ok || literal.Value == nil || literal.T != types.Int4 {
			return apply(c)
		}
		scale = int(max(min(literal.Value.(int64), 1000), -1000))
		if t := c.Args[0].Type(); isDirected && t != types.Numeric {
			d, isExact := engine.DigitsOf(engine.TypeOf(c.Args[0]))
			if !isExact {
				d = map[bool]typing.Digits{true: {Precision: 14, Scale: 7},
					false: {Precision: 30, Scale: 15}}[t == types.Float4]
			}
			if c.Args[0], err = engine.Cast(c, c.Args[0], d.Field()); err != nil {
				return nil, err
			}
		}
	}
	from := engine.TypeOf(c.Args[0])
	d, hasDigits := engine.DigitsOf(from)
	e, err := apply(c)
	switch {
	case err != nil || !hasDigits:
		return e, err
	case from.Type != types.Numeric && isDirected:
		return e, nil
	case from.Type != types.Numeric:
		return engine.Fit(c, e, from.Typmod)
	case isDirected && len(c.Args) == 1 && d.Scale == 0:
	case scale < 0:
		d = typing.Digits{Precision: max(d.Whole(), -scale) + 1}
	default:
		d = typing.Digits{Precision: d.Whole() + 1 + min(d.Scale, scale), Scale: min(d.Scale, scale)}
	}
	d.Precision = min(d.Precision, grammar.MostDigits)
	return engine.Fit(c, e, d.Field().Typmod)
}

// exploded gives the columns of explode the modifiers of what they come from.
func exploded(c ext.Call) (expr.Expr, error) {
	e, err := apply(c)
	if err != nil {
		return nil, err
	}
	from := engine.TypeOf(c.Args[0])
	sources := []types.Field{from}
	if from.Type.Nesting == types.Map {
		sources = from.Type.Elem.Fields
	}
	for i, source := range sources {
		fields := e.Type().Fields
		fields[len(fields)-len(sources)+i].Typmod = source.Typmod
	}
	return e, nil
}

// numberOfFormat gives the result of to_number the digits of its format.
func numberOfFormat(c ext.Call) (expr.Expr, error) {
	e, err := apply(c)
	format, _ := typing.Literal(c.Folded(c.Args[1]))
	digits := func(s string) int { return strings.Count(s, "0") + strings.Count(s, "9") }
	d := typing.Digits{Precision: digits(format)}
	if point := strings.IndexAny(format, ".dD"); point >= 0 {
		d.Scale = digits(format[point:])
	}
	if err != nil || d.Precision == 0 {
		return e, err
	}
	return engine.Fit(c, e, d.Field().Typmod)
}

// ofIntervalsAsNumbers passes an interval as Spark holds it: an integer of months, or a bigint of microseconds.
func ofIntervalsAsNumbers(c ext.Call) (_ expr.Expr, err error) {
	for i, arg := range c.Args {
		if span, ok := engine.SpanOf(arg); ok && err == nil {
			c.Args[i], err = c.Cast(typing.AmountOf(arg), map[bool]*types.Type{true: types.Int4,
				false: types.Int8}[span.HasMonths()])
		}
	}
	if err != nil {
		return nil, err
	}
	return apply(c)
}

var unscaledBytes = ext.Func1("unscaled", func(n types.NumericValue) ([]byte, error) {
	unscaled, _ := n.Big()
	return twosComplement(new(big.Int).Set(unscaled)), nil
})

// hashOfValues hashes a decimal as bytes if its type is too long for a bigint, whatever its value.
func hashOfValues(c ext.Call) (expr.Expr, error) {
	const bigintHolds = 18
	for i, arg := range c.Args {
		if d, ok := engine.DigitsOf(engine.TypeOf(arg)); ok && arg.Type() == types.Numeric && d.Precision > bigintHolds {
			c.Args[i] = unscaledBytes.Call(types.Bytea, arg)
		}
	}
	return ofIntervalsAsNumbers(c)
}

// alias marks a field of struct(*, x AS name). It is never run.
var alias = ext.Func2("as", func(value vector.Ref, _ string) (vector.Ref, error) { return value, nil })

// structOfColumns is struct(*).
func structOfColumns(c ext.Call) (expr.Expr, error) {
	var args []expr.Expr
	for i, arg := range c.Args {
		name := "col" + strconv.Itoa(i+1)
		if column, ok := arg.(*expr.Column); ok {
			name = column.Name
		} else if call, ok := arg.(*expr.Call); ok && call.Fn == alias.Definition {
			name, _ = typing.Literal(call.Args[1])
			arg = call.Args[0]
		} else if record, field, ok := kernel.AsField(arg); ok {
			name = record.Type().Fields[field].Name
		}
		args = append(args, typing.Text(name), arg)
	}
	if args == nil {
		return kernel.MakeRecord(types.StructOf(), nil), nil
	}
	c.Name, c.Args = "named_struct", args
	return withModifiers(c)
}

// withModifiers gives the parts of a new struct, map or stack the modifiers of the values that they are made of.
func withModifiers(c ext.Call) (expr.Expr, error) {
	for i := 0; i < len(c.Args) && (i == 0 || c.Name == "named_struct"); i += 2 {
		if c.Name != "map" { // the number of rows, or the name of a field
			c.Args[i] = c.Folded(c.Args[i])
		}
	}
	e, err := apply(c)
	if err != nil || len(c.Args) < 2 {
		return e, err
	}
	fields, values := e.Type().Fields, c.Args
	switch c.Name {
	case "named_struct":
		for i := range fields {
			fields[i].Typmod = engine.Modifier(values[2*i+1])
		}
		return e, nil
	case "map":
		fields = e.Type().Elem.Fields
	case "stack":
		values = values[1:]
	}
	for i := range fields {
		common := typing.Plain(types.Unknown)
		for j := i; j < len(values); j += len(fields) {
			common, _ = engine.Common(common, engine.TypeOf(values[j]))
		}
		fields[i].Typmod = common.Typmod
	}
	return e, nil
}

// typeName writes a type as Spark does.
func typeName(f types.Field) string {
	span, hasSpan := grammar.SpanOf(f.Typmod)
	switch t := f.Type; {
	case t.IsArray():
		return "array<" + typeName(typing.Elem(f)) + ">"
	case t.Nesting == types.Map:
		return "map<" + typeName(t.Elem.Fields[0]) + "," + typeName(t.Elem.Fields[1]) + ">"
	case t.Kind == types.KindRecord:
		var fields []string
		for _, field := range t.Fields {
			fields = append(fields, field.Name+":"+typeName(field))
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case hasCollation(t):
		return "string collate " + collated.Of(t).Name
	case typing.IsTinyint(f):
		return "tinyint"
	case t == types.Timestamp:
		return "timestamp_ntz"
	case t == types.Time:
		return "time(" + strconv.Itoa(int(min(uint32(f.Typmod), 6))) + ")"
	case t == types.Interval && hasSpan:
		return "interval " + span.String()
	case t.Shape != nil:
		return typeName(typing.Plain(t.Shape))
	case t.IsJSONB():
		return "variant"
	}
	return describeType(f.Type, f.Typmod)
}
