package typing

import (
	"slices"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// In both engines a decimal's digits belong to its type, and in PostgreSQL to each value. So the types are worked out
// here, from the expressions. Most arithmetic gives each value the right scale by itself, and needs no cast.

// Digits are a decimal's precision and scale.
type Digits struct{ Precision, Scale int }

// Whole returns the digits before the point.
func (d Digits) Whole() int { return d.Precision - d.Scale }

// Field returns the type.
func (d Digits) Field() types.Field {
	return types.Field{Type: types.Numeric, Typmod: numeric.Typmod(d.Precision, d.Scale)}
}

// Exact returns the digits that hold any result of an operation but a division.
func Exact(operation string, a, b Digits) Digits {
	scale := max(a.Scale, b.Scale)
	switch operation {
	case "*":
		return Digits{a.Precision + b.Precision, a.Scale + b.Scale}
	case "%":
		return Digits{min(a.Whole(), b.Whole()) + scale, scale}
	case "common":
		return Digits{max(a.Whole(), b.Whole()) + scale, scale}
	}
	return Digits{max(a.Whole(), b.Whole()) + scale + 1, scale}
}

// DigitsOf returns false for what is no exact number, and for a numeric of PostgreSQL's that has no modifier.
func (g *Engine) DigitsOf(f types.Field) (d Digits, ok bool) {
	switch {
	case f.Type == types.Numeric:
		d.Precision, d.Scale, ok = numeric.SplitTypmod(f.Typmod)
		return d, ok && d.Precision <= grammar.MostDigits && d.Scale >= 0 && d.Scale <= d.Precision
	case IsTinyint(f):
		return Digits{3, 0}, true
	}
	precision, ok := map[*types.Type]int{types.Int2: 5, types.Int4: 10, types.Int8: g.BigintDigits}[f.Type]
	return Digits{precision, 0}, ok
}

// IsTinyint tells one from a smallint.
func IsTinyint(f types.Field) bool { return f.Type == types.Int2 && f.Typmod == grammar.Tinyint }

// operand returns the digits with which a value of the type f goes into arithmetic.
func (g *Engine) operand(e expr.Expr, f types.Field) (Digits, bool) {
	if c, ok := e.(*expr.Const); ok && g.NarrowsLiterals && IsInteger(c.T) && c.Value != nil {
		n := c.Value.(int64)
		return Digits{len(strconv.FormatUint(uint64(max(n, -n)), 10)), 0}, true
	}
	return g.DigitsOf(f)
}

// TypeOf returns a value's type with its modifier.
func (g *Engine) TypeOf(e expr.Expr) types.Field {
	return types.Field{Type: e.Type(), Typmod: g.Modifier(e)}
}

// Modifier is for [ext.Rules]. That of an array is its elements'.
func (g *Engine) Modifier(e expr.Expr) int32 { return inference{Engine: g}.of(e) }

type inference struct {
	*Engine
	// bound has the modifiers of what Let and Map have named.
	bound map[expr.ColumnID]int32
}

func scalarOf(t *types.Type) *types.Type {
	for t.IsArray() {
		t = t.Elem
	}
	return t
}

func (in inference) with(id expr.ColumnID, value expr.Expr) inference {
	if in.bound == nil {
		in.bound = map[expr.ColumnID]int32{}
	}
	in.bound[id] = in.of(value)
	return in
}

func (in inference) of(e expr.Expr) int32 {
	if t := scalarOf(e.Type()); t.Modifier == nil && t != types.Int2 {
		return types.NoTypmod
	}
	switch e := e.(type) {
	case *expr.Const:
		if n, ok := e.Value.(types.NumericValue); ok && n.IsFinite() {
			digits, scale := n.Abs().Big()
			return numeric.Typmod(max(len(digits.String()), scale), scale)
		}
	case *expr.Column:
		if typmod, ok := in.bound[e.ID]; ok {
			return typmod
		}
		return e.Typmod
	case *expr.Let:
		return in.with(e.ID, e.Value).of(e.Body)
	case *expr.Map:
		return in.with(e.ID, e.Array).of(e.Body)
	case *expr.Coalesce:
		return in.widest(e.Type(), e.Args)
	case *expr.Case:
		var results []expr.Expr
		for pair := range slices.Chunk(e.Args, 2) {
			results = append(results, pair[len(pair)-1])
		}
		return in.widest(e.Type(), results)
	case *expr.Subquery:
		return e.Relation.Columns()[0].Typmod
	case *expr.Call:
		return in.ofCall(e)
	}
	return types.NoTypmod
}

// widest returns the modifier that holds those of some values that have the type t, or its elements'.
func (in inference) widest(t *types.Type, values []expr.Expr) int32 {
	widest, t := Plain(types.Unknown), scalarOf(t)
	for _, value := range values {
		f := types.Field{Type: scalarOf(value.Type()), Typmod: in.of(value)}
		if value.Type().Nesting == types.Map {
			f = value.Type().Elem.Fields[1]
			f.Type = scalarOf(f.Type)
		}
		if c, ok := value.(*expr.Const); f.Type == t && (!ok || c.Value != nil) {
			widest, _ = in.Common(widest, f)
		}
	}
	return widest.Typmod
}

var (
	numericOperations = map[string]string{"numeric_add": "+", "numeric_sub": "-", "numeric_mul": "*", "numeric_mod": "%"}
	// keepers give a value that fits their argument's modifier.
	keepers = []string{"abs", "numeric_uminus", "max", "min", "mode", "date_trunc", "date_add", "at_timezone",
		"with_timezone"}
)

func (in inference) ofCall(call *expr.Call) int32 {
	digits := func(e expr.Expr) (Digits, bool) {
		if cast, ok := e.(*expr.Call); ok && cast.Fn.Name == "numeric" && IsInteger(cast.Args[0].Type()) {
			e = cast.Args[0]
		}
		return in.operand(e, types.Field{Type: e.Type(), Typmod: in.of(e)})
	}
	record, field, isField := kernel.AsField(call)
	switch fn := call.Fn; {
	case fn.Op == expr.OpTypmod:
		return int32(call.Args[1].(*expr.Const).Value.(int64))
	case isField:
		return record.Type().Fields[field].Typmod
	case numericOperations[fn.Name] != "":
		a, aOK := digits(call.Args[0])
		if b, bOK := digits(call.Args[1]); aOK && bOK {
			return in.Result(numericOperations[fn.Name], a, b).Field().Typmod
		}
	case fn.Name == "numeric" && IsInteger(call.Args[0].Type()):
		d, _ := in.DigitsOf(types.Field{Type: call.Args[0].Type(), Typmod: in.of(call.Args[0])})
		return d.Field().Typmod
	case fn.Name == "sum" && call.T == types.Numeric:
		if d, ok := digits(call.Args[0]); ok {
			return in.Result("sum", d, d).Field().Typmod
		}
	case fn.Name == "sum" && call.T == types.Interval, fn.Op == expr.OpRelabel && call.T == call.Args[0].Type():
		return in.of(call.Args[0])
	case fn.Result == nil || fn.Result.IsPseudo() || slices.Contains(keepers, fn.Name):
		return in.widest(call.T, call.Args)
	}
	return types.NoTypmod
}

// Fit makes a value fit a modifier of its own type.
func (g *Engine) Fit(b ext.Caster, e expr.Expr, typmod int32) (expr.Expr, error) {
	switch {
	case typmod < 0:
		return e, nil
	case e.Type() == types.Int2:
		return kernel.Tinyint(e), nil
	case e.Type().IsArray():
		return expr.Transform(e, func(elem expr.Expr) (expr.Expr, error) { return g.Fit(b, elem, typmod) })
	}
	return b.Convert(e, types.Field{Type: e.Type(), Typmod: typmod})
}
