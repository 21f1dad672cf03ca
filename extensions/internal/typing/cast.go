package typing

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// CannotCast is the error of a cast that the engine does not have.
func CannotCast(from, to *types.Type) error {
	return pgerr.New(pgerr.CannotCoerce, "cannot cast type %s to %s", from, to)
}

// Cast is the engine's, and for [ext.Rules] its Convert.
func (g *Engine) Cast(b ext.Caster, e expr.Expr, to types.Field) (expr.Expr, error) {
	return g.cast(b, e, to, false)
}

// cast with trying makes NULL of each part that fails.
func (g *Engine) cast(b ext.Caster, e expr.Expr, to types.Field, trying bool) (converted expr.Expr, err error) {
	from := g.TypeOf(e)
	x, y := from.Type, to.Type
	part := func(e expr.Expr, from, to types.Field) (expr.Expr, error) {
		if c, ok := e.(*expr.Column); ok && c.Typmod < 0 {
			c.Typmod = from.Typmod
		}
		return g.cast(b, e, to, trying)
	}
	switch {
	case x == y && from.Typmod == to.Typmod:
		return e, nil
	case trying && x != types.Unknown && (!g.TriesParts || x.Elem == nil && x.Fields == nil || y.Elem == nil &&
		y.Fields == nil):
		return g.Tried([]expr.Expr{e}, func(args []expr.Expr) (expr.Expr, error) { return g.Cast(b, args[0], to) })
	case trying && x.Nesting == types.Map && y.Nesting == types.Map && !isAlike(x.Elem.Fields[0], y.Elem.Fields[0]):
		keyed := Plain(MapOf(y.Elem.Fields[0], x.Elem.Fields[1])) // a key cannot be NULL, so the whole map is
		e, err = g.Tried([]expr.Expr{e}, func(args []expr.Expr) (expr.Expr, error) { return g.Cast(b, args[0], keyed) })
		if err != nil {
			return nil, err
		}
		return g.cast(b, e, to, trying)
	case x == types.Unknown:
		converted, err = b.Cast(e, y)
	case x.IsArray() && y.IsArray() || x.Nesting == types.Map && y.Nesting == types.Map:
		mapped, err := expr.Transform(e, func(elem expr.Expr) (expr.Expr, error) { return part(elem, Elem(from), Elem(to)) })
		if err != nil {
			return nil, err
		}
		mapped.T = y
		return mapped, nil
	case x.Kind == types.KindRecord && y.Kind == types.KindRecord && len(x.Fields) == len(y.Fields):
		return expr.Once(e, func(row expr.Expr) (_ expr.Expr, err error) {
			parts := make([]expr.Expr, len(y.Fields))
			for i := 0; i < len(parts) && err == nil; i++ {
				parts[i], err = part(kernel.Field(row, i), x.Fields[i], y.Fields[i])
			}
			if err != nil {
				return nil, err
			}
			return &expr.Case{Args: []expr.Expr{kernel.IsNull(row), expr.Null(y), kernel.MakeRecord(y, parts)}}, nil
		})
	default:
		if converted, err = g.CastScalar(b, e, from, to); converted == nil && err == nil {
			converted, err = b.Cast(e, y)
		}
	}
	if err != nil {
		return nil, err
	}
	if converted == e && to.Typmod < 0 && from.Typmod >= 0 && y == types.Int2 { // no longer a tinyint
		return widened.Call(y, e), nil
	}
	if y == types.TimestampTZ && g.Modifier(converted) == to.Typmod {
		return converted, nil
	}
	return g.Fit(b, converted, to.Typmod)
}

func isAlike(a, b types.Field) bool { return a.Type == b.Type && a.Typmod == b.Typmod }

var widened = ext.Func1("smallint", func(n int16) (int16, error) { return n, nil }).Infallible()

// Written builds CAST or TRY_CAST, whose second argument is the text of the type.
func (g *Engine) Written(adjust func(types.Field) types.Field) Builder {
	return Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
		name, ok := Literal(c.Args[1])
		if !ok {
			return nil, Mismatch(c)
		}
		to, err := g.Syntax.ParseType(name)
		if err != nil {
			return nil, err
		}
		e, err := g.cast(c, c.Args[0], adjust(to), c.Name == "try_cast")
		if literal, ok := e.(*expr.Const); ok && err == nil && IsInteger(literal.T) && g.NarrowsLiterals {
			return kernel.Relabel(e, e.Type()), nil // which is no literal any more
		}
		return e, err
	})
}

// FloatToInteger makes the cast that rounds in some way first.
func FloatToInteger(round func(float64) float64) *ext.Function {
	return ext.Func2("integer", func(c *ext.Context, f float64) (int64, error) {
		limit := math.Ldexp(1, 8*int(c.ResultType().Size)-1)
		switch f = round(f); {
		case f >= -limit && f < limit:
			return int64(f), nil
		case f == limit && c.ResultType() == types.Int8: // as Java compares them
			return math.MaxInt64, nil
		}
		return 0, kernel.OutOfRange(c.ResultType())
	})
}

// Kernels of casts that both engines have.
var (
	FloatToReal    = ext.Func1("real", func(f float64) (float32, error) { return float32(f), nil }).Infallible()
	FloatToDecimal = ext.Func2("decimal", func(f float64, bits int32) (types.NumericValue, error) {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return types.NumericValue{}, pgerr.New(pgerr.NumericValueOutOfRange, "cannot cast %v to a decimal", f)
		}
		return javaformat.Shortest(f, int(bits)), nil
	})
)

// ReadInteger takes only a sign and decimal digits.
func ReadInteger(s string, t *types.Type) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 8*int(t.Size))
	if err != nil {
		return 0, number.SyntaxError(t.String(), s)
	}
	return n, nil
}

var (
	floatText   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?$|^[+-]?(Infinity|NaN)$`)
	decimalText = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

// ReadFloat reads as Java does.
func ReadFloat(s string, t *types.Type) (float64, error) {
	if s = Trimmed(s); !floatText.MatchString(s) {
		return 0, number.SyntaxError(t.String(), s)
	} else if strings.HasSuffix(s, "NaN") {
		return math.NaN(), nil
	}
	f, _ := strconv.ParseFloat(strings.TrimRight(s, "dDfF"), 8*int(t.Size)) // too large a number is an infinity
	return f, nil
}

// ReadDecimal reads as Java does.
func ReadDecimal(s string) (types.NumericValue, error) {
	if !decimalText.MatchString(s) {
		return types.NumericValue{}, number.SyntaxError("decimal", s)
	}
	return numeric.Parse(s)
}

// Trimmed drops spaces and control characters from both ends.
func Trimmed(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }

// BetweenNumbers has the casts of numbers and booleans that the engines agree on, and that are not PostgreSQL's.
func BetweenNumbers(b ext.Caster, e expr.Expr, to *types.Type) (_ expr.Expr, err error) {
	switch from := e.Type(); {
	case from == types.Float8 && to == types.Float4:
		return FloatToReal.Call(to, e), nil
	case from == types.Bool && IsNumber(to):
		if e, err = b.Cast(e, types.Int4); err != nil {
			return nil, err
		}
		return b.Cast(e, to)
	case IsNumber(from) && to == types.Bool:
		return b.Operator("<>", e, kernel.Int4(0))
	}
	return b.Cast(e, to)
}
