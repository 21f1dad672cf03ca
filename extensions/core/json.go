package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonpath"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/sqljson"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectJSON(x *ext.Extensions) {
	x.InjectType(types.JSON, types.JSONB, types.JSONPath)
	kernel.InjectComparisons(x, "jsonb_", types.JSONB, types.JSONB)
	injectJSONCasts(x)
	injectJSONAccessors(x, sqljson.JSON)
	injectJSONAccessors(x, sqljson.JSONB)
	injectJSONBTests(x)
	injectJSONBEdits(x)
	injectJSONConstructors(x, sqljson.JSON)
	injectJSONConstructors(x, sqljson.JSONB)
	x.InjectFunction(ext.Func3("is_json", isJSON).
		Doc("Whether text is JSON of a kind (any, object, array or scalar), and if asked, has unique keys.").
		Example(`'[1]' IS JSON ARRAY`, "t"))
}

func injectJSONCasts(x *ext.Extensions) {
	x.InjectCast(ext.Assignment,
		ext.Func1("jsonb", func(d types.JSONValue) (types.JSONBValue, error) { return sqljson.JSONB.FromText(string(d)) }),
		ext.Func2("json", func(c *ext.Context, d types.JSONBValue) (types.JSONValue, error) {
			return types.JSONValue(c.Text(jsonb.Value(d).Append(c.Buffer()))), nil
		}).Infallible())
	x.InjectCast(ext.Explicit,
		jsonbCast(types.Bool, jsonb.KindBool, func(v jsonb.Value) (bool, error) { return v == jsonb.True, nil }),
		jsonbCast(types.Numeric, jsonb.KindNumber, func(v jsonb.Value) (types.NumericValue, error) { return v.Number(), nil }),
		jsonbCast(types.Float4, jsonb.KindNumber, func(v jsonb.Value) (float32, error) { return v.Number().Float32() }),
		jsonbCast(types.Float8, jsonb.KindNumber, func(v jsonb.Value) (float64, error) { return v.Number().Float64() }))
	for _, t := range []*types.Type{types.Int2, types.Int4, types.Int8} {
		x.InjectCast(ext.Explicit,
			jsonbCast(t, jsonb.KindNumber, func(v jsonb.Value) (int64, error) { return v.Number().Int(8 * int(t.Size)) }))
	}
}

func jsonbCast[R any](to *types.Type, kind jsonb.Kind, convert func(jsonb.Value) (R, error)) *ext.Function {
	return ext.Func1(to.Name, func(d types.JSONBValue) (result R, err error) {
		v := jsonb.Value(d)
		if v.Kind() == kind {
			return convert(v)
		}
		name := v.TypeName()
		if v.Kind() == jsonb.KindNumber {
			name = "numeric"
		}
		return result, pgerr.New(pgerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", name, to)
	}).Signature(to, types.JSONB)
}

func injectJSONAccessors[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	injectJSONAccessor(x, f, "->", "_object_field", "An object's member", types.Text, func(d D, key string) (V, error) {
		v, err := f.Open(d)
		if err != nil {
			return v, err
		}
		return sqljson.OrNull(v.Field(key))
	})
	injectJSONAccessor(x, f, "->", "_array_element", "An array's element, counted from 0", types.Int4,
		func(d D, i int32) (V, error) {
			v, err := f.Open(d)
			switch {
			case err != nil:
				return v, err
			case f.Type == types.JSONB && jsonb.Value(v).IsScalar():
				// PostgreSQL stores a lone scalar as an array of one, and here it shows.
				return sqljson.OrNull(v, i == 0 || i == -1)
			}
			return sqljson.OrNull(v.Index(int(i)))
		})
	injectJSONAccessor(x, f, "#>", "_at_path", "The value at a path", types.Text.Array(),
		func(d D, path vector.Array) (V, error) {
			return sqljson.Follow(f, d, path)
		})
}

// injectJSONAccessor adds an operator that gives JSON, and its twin that gives text.
func injectJSONAccessor[D sqljson.Document, V sqljson.Node[V], A any](x *ext.Extensions, f sqljson.Form[D, V],
	symbol, name, summary string, argument *types.Type, find func(D, A) (V, error),
) {
	asJSON := ext.Func2(f.Name+name, find).Signature(f.Type, f.Type, argument).Doc(summary + ".")
	asText := ext.Func2(f.Name+name+"_text", func(d D, a A) (string, error) { return sqljson.AsText(find(d, a)) }).
		Signature(types.Text, f.Type, argument).Doc(summary + ", as text.")
	if f.Type == types.JSONB {
		asJSON, asText = asJSON.Infallible(), asText.Infallible()
	}
	if argument == types.Text || f.Type == types.JSONB {
		asJSON.Definition.Simplify, asText.Definition.Simplify = fieldWhileReading, fieldWhileReading
	}
	x.InjectOperator(symbol, asJSON)
	x.InjectOperator(symbol+">", asText)
}

func injectJSONBTests(x *ext.Extensions) {
	x.InjectOperator("@>", ext.Func2("jsonb_contains", func(a, b types.JSONBValue) (bool, error) {
		return jsonb.Value(a).Contains(jsonb.Value(b)), nil
	}).Infallible().Doc("Whether the first value contains the second.").Example(`'{"a": 1, "b": 2}'::jsonb @> '{"b": 2}'`, "t"))
	x.InjectOperator("<@", ext.Func2("jsonb_contained", func(a, b types.JSONBValue) (bool, error) {
		return jsonb.Value(b).Contains(jsonb.Value(a)), nil
	}).Infallible().Doc("Whether the second value contains the first."))
	x.InjectOperator("?", ext.Func2("jsonb_exists", func(d types.JSONBValue, key string) (bool, error) {
		return jsonb.Value(d).Has(key), nil
	}).Infallible().Doc("Whether text is a key or an element.").Example(`'["a"]'::jsonb ? 'a'`, "t"))
	x.InjectOperator("?|", jsonbHasKeys("jsonb_exists_any", true).Doc("Whether any of the texts is a key or an element."))
	x.InjectOperator("?&", jsonbHasKeys("jsonb_exists_all", false).Doc("Whether all of the texts are keys or elements."))
	x.InjectOperator("@?", jsonPathTest("jsonb_path_exists_opr", (*jsonpath.Path).Exists).
		Doc("Whether a path finds an item.").Example(`'[1, 5]'::jsonb @? '$[*] ? (@ > 2)'`, "t"))
	x.InjectOperator("@@", jsonPathTest("jsonb_path_match_opr", (*jsonpath.Path).Match).
		Doc("The result of a path that is a predicate.").Example(`'{"a": 1}'::jsonb @@ '$.a > 2'`, "f"))
}

// jsonbHasKeys stops at the first key whose presence is decisive.
func jsonbHasKeys(name string, decisive bool) *ext.Function {
	return ext.Func2(name, func(d types.JSONBValue, keys vector.Array) (bool, error) {
		for i := range keys.Len() {
			if key := keys.At(i); !key.IsNull() && jsonb.Value(d).Has(key.Bytes()) == decisive {
				return decisive, nil
			}
		}
		return !decisive, nil
	}).Signature(types.Bool, types.JSONB, types.Text.Array()).Infallible()
}

func jsonPathTest(name string, test func(*jsonpath.Path, jsonb.Value, jsonpath.Options) (bool, bool, error)) *ext.Function {
	return ext.Func3(name, func(c *ext.Context, d types.JSONBValue, text types.JSONPathValue) (ext.Nullable[bool], error) {
		var result ext.Nullable[bool]
		path, err := ext.Prepare(c, string(text), jsonpath.Parse)
		if err == nil {
			result.Value, result.Valid, err = test(path, jsonb.Value(d), jsonpath.Options{Silent: true, Context: c.Context()})
		}
		return result, err
	})
}

func injectJSONBEdits(x *ext.Extensions) {
	x.InjectOperator("||", ext.Func2("jsonb_concat", func(a, b types.JSONBValue) (types.JSONBValue, error) {
		return types.JSONBValue(jsonb.Value(a).Concat(jsonb.Value(b))), nil
	}).Infallible().Doc("Merges objects, or joins arrays.").Example(`'[1]'::jsonb || '2'`, "[1, 2]"))
	x.InjectOperator("-",
		ext.Func2("jsonb_delete", func(d types.JSONBValue, key string) (types.JSONBValue, error) {
			return sqljson.Result(jsonb.Value(d).Delete(key))
		}).Doc("Removes a key, or a string from an array.").Example(`'{"a": 1, "b": 2}'::jsonb - 'a'`, `{"b": 2}`),
		ext.Func2("jsonb_delete", func(d types.JSONBValue, i int32) (types.JSONBValue, error) {
			return sqljson.Result(jsonb.Value(d).DeleteIndex(int(i)))
		}).Doc("Removes an array's element."),
		ext.Func2("jsonb_delete_array", func(d types.JSONBValue, keys vector.Array) (types.JSONBValue, error) {
			if err := sqljson.CheckFlat(keys); err != nil {
				return "", err
			}
			return jsonbDeleteKeys(d, keys)
		}).Signature(types.JSONB, types.JSONB, types.Text.Array()).Doc("Removes keys, or strings from an array."))
	x.InjectFunction(ext.Func2("jsonb_delete", func(d types.JSONBValue, keys ext.Rest) (types.JSONBValue, error) {
		if keys.IsNull() {
			return "", ext.ErrNull
		}
		return jsonbDeleteKeys(d, keys)
	}).Signature(types.JSONB, types.JSONB, types.Text).Doc("Removes keys, or strings from an array."))
	x.InjectOperator("#-",
		ext.Func2("jsonb_delete_path", func(d types.JSONBValue, steps vector.Array) (types.JSONBValue, error) {
			return sqljson.Edit(d, jsonb.Remove, steps, "")
		}).Signature(types.JSONB, types.JSONB, types.Text.Array()).
			Doc("Removes the value at a path.").Example(`'{"a": [1, 2]}'::jsonb #- '{a,0}'`, `{"a": [2]}`))
}

func jsonbDeleteKeys(d types.JSONBValue, array sqljson.Texts) (types.JSONBValue, error) {
	var keys []string
	for i := range array.Len() {
		if key := array.At(i); !key.IsNull() {
			keys = append(keys, key.Bytes())
		}
	}
	return sqljson.Result(jsonb.Value(d).Delete(keys...))
}

func isJSON(text, kind string, unique bool) (bool, error) {
	valid := jsontext.Validate(text) == nil
	if !valid {
		return false, nil
	}
	v := jsontext.Of(text)
	matches := kind == "any" || kind == v.TypeName() || kind == "scalar" && !v.IsObject() && !v.IsArray()
	return matches && (!unique || jsontext.CheckEscapes(text) == nil && v.HasUniqueKeys()), nil
}
