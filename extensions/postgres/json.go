package postgres

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/sqljson"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectJSON(x *ext.Extensions) {
	injectJSONReaders(x, sqljson.JSON)
	injectJSONReaders(x, sqljson.JSONB)
	injectJSONSets(x, sqljson.JSON)
	injectJSONSets(x, sqljson.JSONB)
	injectJSONConversions(x)
	injectJSONEdits(x)
	injectJSONPath(x, false)
	injectJSONPath(x, true)
}

func injectJSONReaders[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	follow := func(d D, path ext.Rest) (V, error) {
		if path.IsNull() {
			return "", ext.ErrNull
		}
		return sqljson.Follow(f, d, path)
	}
	x.InjectFunction(
		ext.Func1(f.Name+"_typeof", func(d D) (string, error) { return f.Root(d).TypeName(), nil }).Infallible().
			Doc("The type of the outermost value.").Example(f.Name+"_typeof('-1.5')", "number"),
		ext.Func1(f.Name+"_array_length", func(d D) (int32, error) {
			switch v := f.Root(d); v.TypeName() {
			case "array":
				return int32(v.Len()), nil
			case "object":
				return 0, pgerr.New(pgerr.InvalidParameterValue, "cannot get array length of a non-array")
			}
			return 0, pgerr.New(pgerr.InvalidParameterValue, "cannot get array length of a scalar")
		}).Doc("The number of an array's elements.").Example(f.Name+"_array_length('[1, [2, 3]]')", "2"),
		ext.Func2(f.Name+"_extract_path", follow).Signature(f.Type, f.Type, types.Text).Params("from_json", "path_elems").
			Doc("The value at a path.").Example(f.Name+`_extract_path('{"a": ["x"]}', 'a', '0')`, `"x"`),
		ext.Func2(f.Name+"_extract_path_text", func(d D, path ext.Rest) (string, error) {
			return sqljson.AsText(follow(d, path))
		}).
			Signature(types.Text, f.Type, types.Text).Params("from_json", "path_elems").
			Doc("The value at a path, as text.").Example(f.Name+`_extract_path_text('{"a": ["x"]}', 'a', '0')`, "x"))
}

// openJSON returns a document's value for a function that takes only one type of them.
func openJSON[D sqljson.Document, V sqljson.Node[V]](f sqljson.Form[D, V], d D, function, wanted string) (V, error) {
	v, err := f.Open(d)
	if err == nil && v.TypeName() != wanted {
		err = pgerr.New(pgerr.InvalidParameterValue, "cannot call %s on a non-%s", function, wanted)
	}
	return v, err
}

func injectJSONSets[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	keys := f.Name + "_object_keys"
	x.InjectFunction(ext.Set1(keys, func(d D, emit func(string) error) error {
		return eachJSONMember(f, d, keys, func(key string, _ V) error { return emit(key) })
	}).Doc("A row for each key of an object.").Example(keys+`('{"a": 1, "b": 2}')`, "a\nb"))

	inject := func(suffix, summary string, t *types.Type, example string, convert func(V) (string, bool)) {
		each, elements := f.Name+"_each"+suffix, f.Name+"_array_elements"+suffix
		x.InjectFunction(
			ext.Set1(each, func(d D, emit func(types.RecordValue) error) error {
				return eachJSONMember(f, d, each, func(key string, member V) error {
					if value, ok := convert(member); ok {
						return emit(types.RecordValue{key, value})
					}
					return emit(types.RecordValue{key, nil})
				})
			}).Params("from_json").Column("key", types.Text).Column("value", t).
				Doc("A row for each member of an object"+summary).Example("value FROM "+each+`('{"a": "x"}')`, example),
			ext.Set1(elements, func(d D, emit func(ext.Nullable[string]) error) error {
				v, err := openJSON(f, d, elements, "array")
				if err != nil {
					return err
				}
				for element := range v.Elements() {
					value, ok := convert(element)
					if err := emit(ext.Nullable[string]{Value: value, Valid: ok}); err != nil {
						return err
					}
				}
				return nil
			}).Params("from_json").Column("value", t).
				Doc("A row for each element of an array"+summary).Example(elements+`('["x"]')`, example))
	}
	inject("", ".", f.Type, `"x"`, func(v V) (string, bool) { return string(v), true })
	inject("_text", ", as text.", types.Text, "x", V.Text)
}

func eachJSONMember[D sqljson.Document, V sqljson.Node[V]](
	f sqljson.Form[D, V], d D, function string, visit func(string, V) error,
) error {
	v, err := openJSON(f, d, function, "object")
	if err != nil {
		return err
	}
	for key, member := range v.Members() {
		if err := visit(key, member); err != nil {
			return err
		}
	}
	return nil
}

func injectJSONEdits(x *ext.Extensions) {
	const withoutNulls = "Removes the members that are null from every object."
	j, path := types.JSONB, types.Text.Array()
	x.InjectFunction(
		ext.Func4("jsonb_set", jsonbSet).Signature(j, j, path, j, types.Bool).
			Params("jsonb_in", "path", "replacement", "create_if_missing").Defaults("true").
			Doc("Replaces or adds the value at a path.").Example(`jsonb_set('{"a": [1]}', '{a,0}', '2')`, `{"a": [2]}`),
		ext.Func5("jsonb_set_lax", jsonbSetLax).Signature(j, j, path, j, types.Bool, types.Text).
			Params("jsonb_in", "path", "replacement", "create_if_missing", "null_value_treatment").
			Defaults("true", "use_json_null").
			Doc("jsonb_set, with a choice of what a NULL replacement does.").
			Example(`jsonb_set_lax('{"a": 1}', '{a}', NULL)`, `{"a": null}`),
		ext.Func4("jsonb_insert",
			func(d types.JSONBValue, path vector.Array, value types.JSONBValue, after bool) (types.JSONBValue, error) {
				if after {
					return sqljson.Edit(d, jsonb.InsertAfter, path, value)
				}
				return sqljson.Edit(d, jsonb.InsertBefore, path, value)
			}).Signature(j, j, path, j, types.Bool).Params("jsonb_in", "path", "replacement", "insert_after").Defaults("false").
			Doc("Inserts a value at a path.").Example(`jsonb_insert('[1, 3]', '{1}', '2')`, "[1, 2, 3]"),
		ext.Func2("json_strip_nulls", func(c *ext.Context, d types.JSONValue) (types.JSONValue, error) {
			v, err := sqljson.JSON.Open(d)
			if err != nil {
				return "", err
			}
			return types.JSONValue(c.Text(v.AppendWithoutNulls(c.Buffer()))), nil
		}).Doc(withoutNulls).Example(`json_strip_nulls('{"a": null, "b": [null]}')`, `{"b":[null]}`),
		ext.Func1("jsonb_strip_nulls", func(d types.JSONBValue) (types.JSONBValue, error) {
			return types.JSONBValue(jsonb.Value(d).WithoutNulls()), nil
		}).Infallible().Doc(withoutNulls).Example(`jsonb_strip_nulls('{"a": null, "b": [null]}')`, `{"b": [null]}`),
		ext.Func2("jsonb_pretty", func(c *ext.Context, d types.JSONBValue) (string, error) {
			if err := text.CheckSize(c, len(d)+jsonb.Value(d).Indentation(0)); err != nil {
				return "", err
			}
			return c.Text(jsonb.Value(d).AppendPretty(c.Buffer())), nil
		}).Doc("Indented text.").Example("jsonb_pretty('[1]')", "[\n    1\n]"))
}

func jsonbSet(d types.JSONBValue, path vector.Array, value types.JSONBValue, create bool) (types.JSONBValue, error) {
	if create {
		return sqljson.Edit(d, jsonb.Set, path, value)
	}
	return sqljson.Edit(d, jsonb.Replace, path, value)
}

func jsonbSetLax(
	d types.JSONBValue, path vector.Array, value ext.Nullable[types.JSONBValue], create bool, onNull ext.Nullable[string],
) (types.JSONBValue, error) {
	switch {
	case !onNull.Valid:
	case value.Valid:
		return jsonbSet(d, path, value.Value, create)
	case onNull.Value == "use_json_null":
		return jsonbSet(d, path, types.JSONBValue(jsonb.Null), create)
	case onNull.Value == "delete_key":
		return sqljson.Edit(d, jsonb.Remove, path, "")
	case onNull.Value == "return_target":
		return d, nil
	case onNull.Value == "raise_exception":
		return "", pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return "", pgerr.New(pgerr.InvalidParameterValue,
		`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}
