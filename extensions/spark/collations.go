package spark

// A call on strings with a collation is built as one on plain text, and its result is given the collation again.

import (
	"cmp"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/collated"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectCollations(x *ext.Extensions) {
	for _, t := range collated.Stored() {
		x.InjectType(t)
		x.InjectRelabel(ext.Implicit, t, types.Text)
		x.InjectRelabel(ext.Assignment, types.Text, t)
		for suffix, op := range map[string]expr.Op{ // for those who read such a column in another dialect
			"eq": expr.OpEqual, "ne": expr.OpNotEqual, "lt": expr.OpLess, "le": expr.OpLessOrEqual,
			"gt": expr.OpGreater, "ge": expr.OpGreaterOrEqual,
		} {
			x.InjectOperator(op.Symbol(), ext.Comparison("collated_"+suffix, op, t))
		}
	}
}

// explicit stands for COLLATE, whose collation beats those of columns.
var explicit = ext.Func1("collate", func(s string) (string, error) { return s, nil }).Infallible()

func collate(c ext.Call) (expr.Expr, error) {
	name, _ := typing.Literal(c.Folded(c.Args[1]))
	t, err := collated.Named(name)
	if err != nil {
		return nil, err
	} else if !typing.IsText(c.Args[0].Type()) && c.Args[0].Type() != types.Unknown {
		return nil, typing.Mismatch(c)
	}
	text, err := engine.Cast(c, c.Args[0], typing.Plain(types.Text))
	return explicit.Call(t, text), err
}

func collationName(c ext.Call) (expr.Expr, error) {
	name := "UTF8_BINARY"
	if own := collated.Of(c.Args[0].Type()); own != nil {
		name = own.Name
	}
	return typing.Text("SYSTEM.BUILTIN." + name), nil
}

// explicitType returns that of the COLLATE which a string is made from, or nil.
func explicitType(e expr.Expr) *types.Type {
	if !typing.IsText(e.Type()) {
		return nil
	} else if call, ok := e.(*expr.Call); ok && call.Fn == explicit.Definition {
		return call.T
	}
	for _, part := range e.Children() {
		if t := explicitType(part); t == e.Type() || t != nil && e.Type() == types.Text {
			return t
		}
	}
	return nil
}

// collationOf returns the type in which the strings among some values meet, or nil if none has a collation.
func collationOf(values []expr.Expr) (*types.Type, error) {
	var written, own []*types.Type
	for _, e := range values {
		if t := cmp.Or(e.Type().Elem, e.Type()); hasCollation(t) {
			own = append(own, t)
		}
	}
	if own == nil {
		return nil, nil
	}
	for _, e := range values {
		if t := explicitType(e); t == e.Type() {
			written = append(written, t)
		}
	}
	if written != nil {
		own = written
	}
	if own = slices.Compact(own); len(own) > 1 {
		return nil, pgerr.New(pgerr.IndeterminateCollation, "cannot choose between the collations of %s and %s",
			typeName(typing.Plain(own[0])), typeName(typing.Plain(own[1])))
	}
	return own[0], nil
}

// collatedAlike gives the strings among some values one collation, if any of them has one.
func collatedAlike(b ext.Caster, values []expr.Expr) ([]expr.Expr, error) {
	t, err := collationOf(values)
	if t == nil {
		return values, err
	}
	values = slices.Clone(values)
	for i := 0; i < len(values) && err == nil; i++ {
		if typing.IsText(values[i].Type()) {
			values[i], err = engine.Cast(b, values[i], typing.Plain(t))
		}
	}
	return values, err
}

// unify gives strings that are only to be compared as the keys of their collation, which need no operator of their own.
func unify(b ext.Caster, values []expr.Expr, comparing bool) ([]expr.Expr, error) {
	values, err := collatedAlike(b, values)
	if err == nil {
		values, err = engine.Unify(b, values, comparing)
	}
	for i := 0; i < len(values) && comparing && err == nil; i++ {
		if hasCollation(values[i].Type()) {
			values[i] = keyOfNested.Call(types.Bytea, values[i])
		}
	}
	return values, err
}

// withStrings returns a type in which each string that passes a test is of another type.
func withStrings(t *types.Type, test func(*types.Type) bool, to *types.Type) *types.Type {
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		fields[i].Type = withStrings(f.Type, test, to)
	}
	switch {
	case test(t):
		return to
	case t.Elem != nil:
		if elem := withStrings(t.Elem, test, to); elem != t.Elem && t.Nesting == types.Map {
			return typing.MapOf(elem.Fields[0], elem.Fields[1])
		} else if elem != t.Elem {
			return types.ListOf(elem)
		}
	case !slices.EqualFunc(fields, t.Fields, func(a, b types.Field) bool { return a.Type == b.Type }):
		return types.StructOf(fields...)
	}
	return t
}

func hasCollation(t *types.Type) bool { return collated.Of(t) != nil }

// withoutCollations converts a value for a client, or for a function, that knows only text.
func withoutCollations(b ext.Caster, e expr.Expr) (expr.Expr, error) {
	value := typing.Unpacked(e)
	if plain := withStrings(value.Type(), hasCollation, types.Text); plain != value.Type() {
		return engine.Cast(b, value, typing.Plain(plain))
	}
	return e, nil
}

func isCollated(e expr.Expr) bool { return withStrings(e.Type(), hasCollation, types.Text) != e.Type() }

var (
	// typeKeepers take strings of several collations, or say themselves what their result has.
	typeKeepers = strings.Fields(`cast try_cast collate collation typeof struct named_struct as map stack max_by min_by
		count . [] element_at try_element_at`)
	// caseless have a regular expression as their second argument.
	caseless = strings.Fields(`rlike regexp regexp_like regexp_count regexp_extract regexp_extract_all regexp_instr
		regexp_replace regexp_substr split`)
	unaware = strings.Fields("hash xxhash64 approx_count_distinct")
)

// collatedCall builds a call that has a collation somewhere in its arguments.
func collatedCall(c ext.Call) (_ expr.Expr, err error) {
	if slices.Contains(typeKeepers, c.Name) {
		return plainCall(c)
	} else if slices.Contains(unaware, c.Name) {
		return nil, pgerr.Unsupported("%s of a string with a collation", c.Name)
	}
	if c.Args, err = collatedAlike(c, c.Args); err != nil {
		return nil, err
	}
	t, _ := collationOf(c.Args) // they are alike now
	if t == nil {
		return plainCall(c)
	}
	e, err := searchingCall(c, collated.Of(t))
	if err != nil || e.Type().Kind == types.KindRecord {
		return e, err
	}
	isPlain := func(t *types.Type) bool { return t == types.Text }
	return engine.Cast(c, e, types.Field{Type: withStrings(e.Type(), isPlain, t), Typmod: engine.Modifier(e)})
}

// searchingCall heeds the collation in the functions that look for one string in another.
func searchingCall(c ext.Call, by *collated.Collation) (_ expr.Expr, err error) {
	search, isSearch := searches[c.Name]
	isPattern := slices.Contains(caseless, c.Name) || strings.HasPrefix(c.Name, "like")
	switch {
	case isPattern && by.Locale != "" || isSearch && (by.IgnoresAccents || cmp.Or(by.Locale, "und") != "und"),
		(isSearch || isPattern) && by.IsTrim, c.Name == "str_to_map":
		return nil, pgerr.Unsupported("%s under the collation %s", c.Name, by.Name)
	case c.Name == "listagg" || c.Name == "string_agg":
		return joinCollected(c)
	case isPattern && strings.HasPrefix(c.Name, "like"):
		c.Name = "i" + c.Name
	case isPattern && len(c.Args) > 1:
		c.Args[1], err = c.Operator("||", typing.Text("(?iu)"), kernel.Relabel(c.Args[1], types.Text))
	case isSearch && len(c.Args) >= search.least && len(c.Args) <= len(search.params):
		return search.build(c, by)
	}
	if err != nil {
		return nil, err
	}
	return plainCall(c)
}

// joinCollected is listagg by way of a list, whose DISTINCT sees the collation.
func joinCollected(c ext.Call) (expr.Expr, error) {
	list, err := c.Apply("collect_list", c.Args[0])
	if err != nil {
		return nil, err
	}
	args, err := lists.Map([]expr.Expr{list, append(c.Args, typing.Text(""))[1]},
		func(e expr.Expr) (expr.Expr, error) { return withoutCollations(c, e) })
	if err != nil {
		return nil, err
	}
	return c.SQL("CASE WHEN cardinality($1) > 0 THEN array_to_string($1, coalesce($2, '')) END", args...)
}
