package typing

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collated"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var (
	numberOrder = []*types.Type{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8}
	momentOrder = []*types.Type{types.Date, types.Timestamp, types.TimestampTZ}
)

func later(order []*types.Type, a, b *types.Type) *types.Type {
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// Common returns the type in which two meet, or false.
func (g *Engine) Common(a, b types.Field) (_ types.Field, ok bool) {
	x, y := a.Type, b.Type
	switch {
	case x == types.Unknown:
		return b, true
	case y == types.Unknown || x == y && a.Typmod == b.Typmod:
		return a, true
	case IsNumber(x) && IsNumber(y):
		return g.commonNumber(a, b), true
	case collated.Of(y) != nil && collated.Of(x) == nil && IsText(x):
		return b, true
	case collated.Of(x) != nil && IsText(y):
		return a, collated.Of(y) == nil
	case IsText(x) && IsText(y):
		return Plain(types.Text), x.OID < types.FirstPackOID && y.OID < types.FirstPackOID
	case IsMoment(x) && IsMoment(y):
		return types.Field{Type: later(momentOrder, x, y), Typmod: widerPrecision(a, b)}, true
	case x == types.Interval && y == types.Interval:
		s, sOK := grammar.SpanOf(a.Typmod)
		t, tOK := grammar.SpanOf(b.Typmod)
		if !sOK || !tOK {
			return Plain(x), true
		}
		a.Typmod = grammar.Span{First: min(s.First, t.First), Last: max(s.Last, t.Last)}.Typmod()
		return a, s.HasMonths() == t.HasMonths()
	case IsText(y) && !IsText(x):
		return g.Common(b, a)
	case IsText(x) && g.WithText != nil && g.WithText(y) != nil:
		return Plain(g.WithText(y)), true
	case x == y && x.Kind != types.KindArray:
		return types.Field{Type: x, Typmod: widerPrecision(a, b)}, true
	}
	return g.commonNested(a, b)
}

func widerPrecision(a, b types.Field) int32 {
	if a.Typmod < 0 && a.Type != types.Date || b.Typmod < 0 && b.Type != types.Date {
		return types.NoTypmod
	}
	return max(a.Typmod, b.Typmod)
}

func (g *Engine) commonNumber(a, b types.Field) types.Field {
	t := later(numberOrder, a.Type, b.Type)
	x, xOK := g.DigitsOf(a)
	y, yOK := g.DigitsOf(b)
	switch {
	case t == types.Float4 && a.Type != b.Type && g.WidensReals:
		t = types.Float8
	case t == types.Numeric && xOK && yOK:
		return g.Result("common", x, y).Field()
	}
	return Plain(t)
}

// Elem returns the type of an array's elements.
func Elem(f types.Field) types.Field { return types.Field{Type: f.Type.Elem, Typmod: f.Typmod} }

func (g *Engine) commonNested(a, b types.Field) (_ types.Field, ok bool) {
	x, y := a.Type, b.Type
	switch {
	case x.IsArray() && y.IsArray():
		elem, ok := g.Common(Elem(a), Elem(b))
		if ok {
			elem.Type = types.ListOf(elem.Type)
		}
		return elem, ok
	case x.Nesting == types.Map && y.Nesting == types.Map:
		entry, ok := g.Common(Plain(x.Elem), Plain(y.Elem))
		if !ok {
			return a, false
		}
		return Plain(MapOf(entry.Type.Fields[0], entry.Type.Fields[1])), true
	case x.Kind != types.KindRecord || y.Kind != types.KindRecord || len(x.Fields) != len(y.Fields):
		return a, false
	}
	fields := make([]types.Field, len(x.Fields))
	for i, f := range x.Fields {
		if fields[i], ok = g.Common(f, y.Fields[i]); !ok {
			return a, false
		}
		fields[i].Name = f.Name
	}
	if x.Nesting == types.Struct {
		return Plain(types.StructOf(fields...)), true
	}
	return Plain(types.RecordOf(fields...)), true
}

// MapOf is [types.MapOf] with modifiers.
func MapOf(key, value types.Field) *types.Type {
	t := types.MapOf(key.Type, value.Type)
	t.Elem.Fields[0].Typmod, t.Elem.Fields[1].Typmod = key.Typmod, value.Typmod
	return t
}

// Unify is for [ext.Rules]. Types that the engine does not have meet as they do in PostgreSQL.
func (g *Engine) Unify(b ext.Caster, list []expr.Expr, comparing bool) (_ []expr.Expr, err error) {
	common, given := Plain(types.Unknown), make([]types.Field, len(list))
	for i, e := range list {
		var ok bool
		given[i] = g.TypeOf(e)
		if common, ok = g.Common(common, given[i]); !ok && e.Type() == types.Interval && common.Type == e.Type() {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "an interval of months cannot be matched with one of days")
		} else if !ok {
			return b.Unify(asLiterals(list)...)
		}
	}
	isExact := IsInteger(common.Type) || common.Type == types.Numeric
	if common.Type == types.Unknown {
		return b.Unify(list...)
	} else if comparing && slices.ContainsFunc(given, func(f types.Field) bool { return f.Type == types.Bpchar }) &&
		IsText(common.Type) {
		common.Type = types.Bpchar
	}
	unified := slices.Clone(list)
	for i, f := range given {
		switch {
		case comparing && (isExact && IsNumber(f.Type) || IsMoment(common.Type) && IsMoment(f.Type)):
			// PostgreSQL compares these as they are, and a scan can then skip by the column.
		case f.Type == types.Unknown,
			comparing && IsText(f.Type) && IsText(common.Type) && collated.Of(common.Type) == nil:
			unified[i], err = b.Cast(list[i], common.Type)
		case f.Type == common.Type && g.sameValues(f, common):
		default:
			unified[i], err = g.Cast(b, list[i], common)
		}
		if err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// sameValues reports that a value need not change for a wider modifier of its type.
func (g *Engine) sameValues(from, to types.Field) bool {
	if scalarOf(to.Type) != types.Numeric {
		return true
	}
	x, xOK := g.DigitsOf(types.Field{Type: types.Numeric, Typmod: from.Typmod})
	y, yOK := g.DigitsOf(types.Field{Type: types.Numeric, Typmod: to.Typmod})
	return !xOK || !yOK || x.Scale == y.Scale
}

// asLiterals lets the constant strings beside a type of PostgreSQL's own, such as an enum, take that type.
func asLiterals(list []expr.Expr) []expr.Expr {
	isForeign := func(e expr.Expr) bool {
		t := e.Type()
		return t.Category == types.CategoryEnum || t.OID >= types.FirstPackOID || t.Category == types.CategoryRange
	}
	if !slices.ContainsFunc(list, isForeign) {
		return list
	}
	list = slices.Clone(list)
	for i, e := range list {
		if s, ok := Literal(e); ok && e.Type() == types.Text {
			list[i] = &expr.Const{T: types.Unknown, Value: s}
		}
	}
	return list
}

// NotDistinct is the symbol of that comparison.
const NotDistinct = "is not distinct from"

// Compare is for [ext.Rules].
func (g *Engine) Compare(b ext.Caster, symbol string, left, right expr.Expr) (expr.Expr, error) {
	both, err := g.Unify(b, []expr.Expr{left, right}, true)
	if err != nil {
		return nil, err
	}
	if both[0].Type().Nesting == types.Map {
		return nil, pgerr.Unsupported("comparing maps")
	}
	if symbol != NotDistinct {
		return b.Operator(symbol, both...)
	}
	if both, err = b.Unify(both...); err != nil {
		return nil, err
	}
	return kernel.NotDistinct(both[0], both[1]), kernel.CheckComparable(both[0].Type())
}

// Unifying makes a builder that brings the arguments from a position on to one type, and then calls the function.
func (g *Engine) Unifying(first int) Builder {
	return func(c ext.Call) (expr.Expr, error) {
		if len(c.Args) <= first {
			return c.Apply(c.Name, c.Args...)
		}
		rest, err := g.Unify(c, c.Args[first:], false)
		if err != nil {
			return nil, err
		}
		return c.Apply(c.Name, slices.Concat(c.Args[:first], rest)...)
	}
}

// WithElement makes a builder for a function of an array and, at a position, a value of its elements' type.
func (g *Engine) WithElement(position int) Builder {
	return func(c ext.Call) (_ expr.Expr, err error) {
		if len(c.Args) <= position || !c.Args[0].Type().IsArray() {
			return c.Apply(c.Name, c.Args...)
		}
		elem, ok := g.Common(Elem(g.TypeOf(c.Args[0])), g.TypeOf(c.Args[position]))
		if !ok || IsText(c.Args[0].Type().Elem) != IsText(c.Args[position].Type()) || elem.Type == types.Unknown {
			return c.Apply(c.Name, c.Args...)
		}
		if c.Args[position], err = g.Cast(c, c.Args[position], elem); err != nil {
			return nil, err
		}
		if c.Args[0], err = g.Cast(c, c.Args[0], types.Field{Type: types.ListOf(elem.Type),
			Typmod: elem.Typmod}); err != nil {
			return nil, err
		}
		return c.Apply(c.Name, c.Args...)
	}
}
