package spark

// The functions of arrays and maps keep the digits of decimals in the types of their results.

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func dialectCollections() map[string]typing.Builder {
	return map[string]typing.Builder{
		"map_from_arrays": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			return asMap(c, func() [2]int32 { return [2]int32{engine.Modifier(c.Args[0]), engine.Modifier(c.Args[1])} })
		}),
		"map_from_entries": typing.Taking(1, 1, func(c ext.Call) (expr.Expr, error) {
			return asMap(c, func() [2]int32 { return entryModifiers(c.Args[0]) })
		}),
		"transform_keys, transform_values": typing.Taking(2, 2, overEntries),
		"map_zip_with":                     typing.Taking(3, 3, zipMaps),
		"transform, filter, exists, forall": typing.Taking(2, 2, func(c ext.Call) (expr.Expr, error) {
			if value := c.Args[1]; !expr.Is[*expr.Lambda](value) {
				c.Args[1] = &expr.Lambda{Arity: 1, Apply: func(...expr.Expr) (expr.Expr, error) { return value, nil }}
			}
			return apply(c)
		}),
		"sequence": typing.Taking(2, 3, func(c ext.Call) (expr.Expr, error) {
			e, err := apply(c)
			isWider := func(e expr.Expr) bool { return !typing.IsTinyint(engine.TypeOf(e)) }
			if err != nil || slices.ContainsFunc(c.Args, isWider) {
				return e, err
			}
			return engine.Fit(c, e, tinyintType.Typmod)
		}),
		"array_join": typing.Taking(2, 3, func(c ext.Call) (_ expr.Expr, err error) {
			if c.Args[0], err = engine.Cast(c, c.Args[0], typing.Plain(types.Text.Array())); err != nil {
				return nil, err
			}
			return apply(c)
		}),
	}
}

// entryModifiers returns those of the keys and of the values of a map, or of an array of pairs.
func entryModifiers(e expr.Expr) [2]int32 {
	if entry := typing.Unpacked(e).Type().Elem; entry != nil && len(entry.Fields) == 2 {
		return [2]int32{entry.Fields[0].Typmod, entry.Fields[1].Typmod}
	}
	return [2]int32{types.NoTypmod, types.NoTypmod}
}

// asMap applies a function that makes a map, and then asks for the modifiers of its keys and of its values.
func asMap(c ext.Call, modifiers func() [2]int32) (expr.Expr, error) {
	e, err := apply(c)
	if err != nil || e.Type().Nesting != types.Map || modifiers() == entryModifiers(e) {
		return e, err
	}
	key, value := e.Type().Elem.Fields[0], e.Type().Elem.Fields[1]
	key.Typmod, value.Typmod = modifiers()[0], modifiers()[1]
	return engine.Cast(c, e, typing.Plain(typing.MapOf(key, value)))
}

// overEntries is for a function whose last argument is a lambda of a key, and of its value in each map.
func overEntries(c ext.Call) (expr.Expr, error) {
	last, made := len(c.Args)-1, entryModifiers(c.Args[0])
	lambda, ok := c.Args[last].(*expr.Lambda)
	if !ok || lambda.Arity != len(c.Args) {
		return apply(c)
	}
	given := []int32{made[0]}
	for _, m := range c.Args[:last] {
		given = append(given, entryModifiers(m)[1])
	}
	c.Args[last] = &expr.Lambda{Arity: lambda.Arity, Apply: func(params ...expr.Expr) (e expr.Expr, err error) {
		params = slices.Clone(params)
		for i := range params {
			if params[i], err = engine.Fit(c, params[i], given[i]); err != nil {
				return nil, err
			}
		}
		if e, err = lambda.Apply(params...); err == nil {
			made[map[bool]int{true: 0, false: 1}[c.Name == "transform_keys"]] = engine.Modifier(e)
		}
		return e, err
	}}
	return asMap(c, func() [2]int32 { return made })
}

func zipMaps(c ext.Call) (_ expr.Expr, err error) {
	key := typing.Plain(types.Unknown)
	for _, m := range c.Args[:2] {
		ok := m.Type().Nesting == types.Map
		if ok {
			key, ok = engine.Common(key, m.Type().Elem.Fields[0])
		}
		if !ok {
			return apply(c)
		}
	}
	for i, m := range c.Args[:2] {
		if c.Args[i], err = engine.Cast(c, m, typing.Plain(typing.MapOf(key, m.Type().Elem.Fields[1]))); err != nil {
			return nil, err
		}
	}
	return overEntries(c)
}
