package spark

import (
	"cmp"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var (
	variantAsJSON = ext.Func1("to_json", func(v string) (string, error) { return variantText(jsonb.Value(v)), nil })
	valueAsJSON   = ext.Func3("to_json", toJSON).Stable()
	jsonAsType    = ext.Func3("from_json", fromJSON).Stable()
)

// writeJSON is to_json with options, and with the dialect's types.
func writeJSON(c ext.Call) (expr.Expr, error) {
	options, err := optionsOf(c, c.Name, timeOptions+"ignorenullfields mode", c.Args[1:])
	switch value := typing.Unpacked(c.Args[0]); {
	case err != nil:
		return nil, err
	case value.Type() == types.JSONB:
		return variantAsJSON.Call(types.Text, value), nil
	case value.Type().Elem == nil && value.Type().Kind != types.KindRecord:
		return nil, typing.Mismatch(c)
	default:
		return valueAsJSON.Call(types.Text, value, options), nil
	}
}

// readJSON is from_json with options, and with the dialect's types.
func readJSON(c ext.Call) (expr.Expr, error) {
	options, err := optionsOf(c, c.Name, timeOptions+lenientOptions+"mode", c.Args[2:])
	to, schemaErr := schemaOf(c, c.Name, c.Args[1])
	document, castErr := engine.Cast(c, c.Args[0], typing.Plain(types.Text))
	switch err = cmp.Or(err, schemaErr, castErr); {
	case err != nil:
		return nil, err
	case to.Type.IsJSONB():
		return c.Apply("try_parse_json", document)
	case to.Type.Elem == nil && to.Type.Fields == nil || !isReadFromJSON(to):
		return nil, pgerr.Unsupported("from_json to the type %s", typeName(to))
	}
	return engine.Fit(c, jsonAsType.Call(to.Type, document, options), to.Typmod)
}

func isReadFromJSON(f types.Field) bool {
	t := f.Type
	if t.Elem != nil {
		return isReadFromJSON(typing.Elem(f)) && (t.Nesting != types.Map || t.Elem.Fields[0].Type == types.Text)
	}
	return t != types.Varchar && !hasCollation(t) && t != types.Bpchar &&
		!slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !isReadFromJSON(f) })
}
