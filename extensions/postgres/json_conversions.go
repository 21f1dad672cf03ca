package postgres

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/sqljson"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectJSONConversions(x *ext.Extensions) {
	injectToJSON(x, sqljson.JSON)
	injectToJSON(x, sqljson.JSONB)
	injectJSONRecords(x, sqljson.JSON)
	injectJSONRecords(x, sqljson.JSONB)
	x.InjectFunction(
		ext.Func3("array_to_json", nestedToJSON).Signature(types.JSON, types.AnyArray, types.Bool).Defaults("false").
			Stable().Infallible().
			Doc("An array as JSON, if asked with a line for each element.").
			Example("array_to_json('{{1,2},{3,4}}'::int[])", "[[1,2],[3,4]]"),
		ext.Func3("row_to_json", nestedToJSON).Signature(types.JSON, types.AnyRecord, types.Bool).Defaults("false").
			Stable().Infallible().
			Doc("A row as an object, if asked with a line for each field.").
			Example("row_to_json(ROW(1, 'a'))", `{"f1":1,"f2":"a"}`))
}

func nestedToJSON(c *ext.Context, value vector.Ref, lines bool) (types.JSONValue, error) {
	separator := ","
	if lines {
		separator = ",\n "
	}
	return types.JSONValue(c.Text(sqljson.AppendSeparated(c.Buffer(), value, separator, c.Settings()))), nil
}

func injectToJSON[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	// object takes every stride'th element of keys, and likewise of values from first on.
	object := func(c *ext.Context, keys, values vector.Array, first, stride int) (D, error) {
		text := append(c.Buffer(), '{')
		for i := 0; i < keys.Len(); i += stride {
			if keys.At(i).IsNull() {
				return "", pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
			} else if i > 0 {
				text = append(text, ", "...)
			}
			text = append(jsontext.AppendQuoted(text, keys.At(i).Bytes()), " : "...)
			text = sqljson.Append(text, values.At(first+i), c.Settings())
		}
		return f.FromText(c.Text(append(text, '}')))
	}
	texts := types.Text.Array()
	x.InjectFunction(
		ext.Func2("to_"+f.Name, func(c *ext.Context, value vector.Ref) (D, error) {
			return f.FromText(c.Text(sqljson.Append(c.Buffer(), value, c.Settings())))
		}).Signature(f.Type, types.AnyElement).Stable().
			Doc("Any value as JSON.").Example("to_"+f.Name+"(timestamp '2024-02-29 12:00')", `"2024-02-29T12:00:00"`),
		ext.Func2(f.Name+"_object", func(c *ext.Context, pairs vector.Array) (D, error) {
			switch dims := pairs.Dims(); {
			case len(dims) > 2:
				return "", sqljson.ErrDimensions
			case len(dims) == 2 && dims[1].Len != 2:
				return "", pgerr.New(pgerr.ArraySubscriptError, "array must have two columns")
			case pairs.Len()%2 != 0:
				return "", pgerr.New(pgerr.ArraySubscriptError, "array must have even number of elements")
			}
			return object(c, pairs, pairs, 1, 2)
		}).Signature(f.Type, texts).
			Doc("An object from an array of keys and values in turn.").
			Example(f.Name+"_object('{a,1}')", sqljson.Pick(f, `{"a" : "1"}`, `{"a": "1"}`)),
		ext.Func3(f.Name+"_object", func(c *ext.Context, keys, values vector.Array) (D, error) {
			switch {
			case len(keys.Dims()) > 1 || len(keys.Dims()) != len(values.Dims()):
				return "", sqljson.ErrDimensions
			case keys.Len() != values.Len():
				return "", pgerr.New(pgerr.ArraySubscriptError, "mismatched array dimensions")
			}
			return object(c, keys, values, 0, 1)
		}).Signature(f.Type, texts, texts).Doc("An object from an array of keys and one of values."))
}

// jsonRecords makes rows of a call's result type from documents of one form.
type jsonRecords[D sqljson.Document, V sqljson.Node[V]] struct{ sqljson.Form[D, V] }

func injectJSONRecords[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	r, noBase := jsonRecords[D, V]{f}, ext.Nullable[types.Value]{}
	x.InjectFunction(
		ext.Func2(f.Name+"_to_record", func(c *ext.Context, d D) (types.Value, error) {
			return r.one(c, noBase, ext.Nullable[D]{Value: d, Valid: true})
		}).Signature(types.AnyRecord, f.Type).Stable().Doc("An object as a row of the listed columns.").
			Example("a FROM "+f.Name+`_to_record('{"a": [1, 2]}') t(a int[])`, "{1,2}"),
		ext.Set2(f.Name+"_to_recordset", func(c *ext.Context, d D, emit func(types.Value) error) error {
			return r.many(c, noBase, d, emit)
		}).
			Signature(types.AnyRecord, f.Type).Stable().Doc("An array of objects as rows of the listed columns.").
			Example("a FROM "+f.Name+`_to_recordset('[{"a": 1}, {"a": 2}]') t(a int)`, "1\n2"))
	one := ext.Func3(f.Name+"_populate_record", r.one).Signature(types.AnyElement, types.AnyElement, f.Type)
	many := ext.Set3(f.Name+"_populate_recordset", r.many).Signature(types.AnyElement, types.AnyElement, f.Type)
	if f.Type == types.JSON {
		// These have a third parameter, which has no effect.
		one = ext.Func4("json_populate_record",
			func(c *ext.Context, base ext.Nullable[types.Value], d ext.Nullable[D], _ ext.Nullable[bool]) (types.Value, error) {
				return r.one(c, base, d)
			})
		many = ext.Set4("json_populate_recordset",
			func(c *ext.Context, base ext.Nullable[types.Value], d D, _ ext.Nullable[bool], emit func(types.Value) error) error {
				return r.many(c, base, d, emit)
			})
		for _, fn := range []*ext.Function{one, many} {
			fn.Signature(types.AnyElement, types.AnyElement, f.Type, types.Bool).
				Params("base", "from_json", "use_json_as_text").Defaults("false")
		}
	}
	x.InjectFunction(
		one.Stable().Doc("A row, with the fields that an object names replaced.").
			Example(f.Name+`_populate_record(ROW(1, 2), '{"f2": 5}')`, "(1,5)"),
		many.Stable().Doc("A row for each object of an array, with the fields that it names replaced.").
			Example(f.Name+`_populate_recordset(ROW(1, 2), '[{"f2": 5}]')`, "(1,5)"))
}

var errJSONBase = pgerr.New(pgerr.DatatypeMismatch, "the first argument must be a row type")

func (r jsonRecords[D, V]) open(c *ext.Context, d D) (jsontext.Value, error) {
	if c.ResultType().Kind != types.KindRecord {
		return "", errJSONBase
	}
	return sqljson.JSON.Open(types.JSONValue(r.ToText(d)))
}

func (r jsonRecords[D, V]) one(c *ext.Context, base ext.Nullable[types.Value], d ext.Nullable[D]) (types.Value, error) {
	if !d.Valid {
		return base.Value, nil
	}
	v, err := r.open(c, d.Value)
	if err != nil {
		return nil, err
	}
	fields, _ := base.Value.(types.RecordValue)
	return sqljson.Populate(v, c.ResultType(), fields, c.Settings())
}

func (r jsonRecords[D, V]) many(c *ext.Context, base ext.Nullable[types.Value], d D, emit func(types.Value) error) error {
	v, err := r.open(c, d)
	if err != nil {
		return err
	}
	if !v.IsArray() {
		return pgerr.New(pgerr.InvalidParameterValue, "the argument must be an array of objects")
	}
	fields, _ := base.Value.(types.RecordValue)
	for element := range v.Elements() {
		row, err := sqljson.Populate(element, c.ResultType(), fields, c.Settings())
		if err == nil {
			err = emit(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
