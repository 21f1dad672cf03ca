package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/sqljson"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// jsonRules are the clauses of JSON_OBJECT, JSON_ARRAY and their aggregates.
// Each combination has a function, named by the suffix.
type jsonRules struct {
	suffix, summary   string
	unique, dropNulls bool
}

var jsonRuleSets = []jsonRules{
	{summary: "."},
	{suffix: "_strict", summary: ", leaving out NULLs.", dropNulls: true},
	{suffix: "_unique", summary: "; a repeated key is an error.", unique: true},
	{suffix: "_unique_strict", summary: ", leaving out NULLs; a repeated key is an error.", unique: true, dropNulls: true},
}

func injectJSONConstructors[D sqljson.Document, V sqljson.Node[V]](x *ext.Extensions, f sqljson.Form[D, V]) {
	x.InjectFunction(
		ext.Func0(f.Name+"_build_object", func() (D, error) { return f.FromText("{}") }).Doc("An empty object."),
		ext.Func0(f.Name+"_build_array", func() (D, error) { return f.FromText("[]") }).Doc("An empty array."))
	for _, rules := range jsonRuleSets {
		c := jsonConstructor[D, V]{f, rules}
		build := ext.Func2(f.Name+"_build_object"+c.suffix, c.buildObject).Stable().
			Doc("An object of keys and values in turn" + c.summary)
		name := f.Name + "_object_agg" + c.suffix
		x.InjectFunction(build,
			ext.Aggregate3(name, c.addRow, nil, c.finishObject).Signature(f.Type, types.Any, types.Any).Stable().
				Doc("An object with a member for each row"+c.summary).
				Example(name+"(k, n) FROM (VALUES ('a', 1), ('b', 2)) v(k, n)",
					sqljson.Pick(f, `{ "a" : 1, "b" : 2 }`, `{"a": 1, "b": 2}`)))
		if c.unique {
			continue
		}
		buildArray := ext.Func2(f.Name+"_build_array"+c.suffix, c.buildArray).Stable().
			Doc("An array of the arguments" + c.summary)
		name = f.Name + "_agg" + c.suffix
		x.InjectFunction(buildArray,
			ext.Aggregate2(name, c.addElement, nil, c.finishArray).Signature(f.Type, types.AnyElement).Stable().
				Doc("An array with an element for each row"+c.summary).
				Example(name+"(n) FROM (VALUES (1), (2)) v(n)", "[1, 2]"))
		if !c.dropNulls {
			build.Example(f.Name+"_build_object('a', 1)", sqljson.Pick(f, `{"a" : 1}`, `{"a": 1}`))
			buildArray.Example(f.Name+"_build_array(1, 'a', NULL)", `[1, "a", null]`)
		}
	}
}

// jsonConstructor writes both forms as text first.
type jsonConstructor[D sqljson.Document, V sqljson.Node[V]] struct {
	sqljson.Form[D, V]
	jsonRules
}

// jsonParts is an array or an object that lacks its closing bracket.
type jsonParts struct {
	text  []byte
	count int
	keys  map[string]bool
}

func (p *jsonParts) separate() {
	if p.count++; p.count > 1 {
		p.text = append(p.text, ", "...)
	}
}

func (j jsonConstructor[D, V]) addMember(p *jsonParts, key, value vector.Ref, s *types.Settings) error {
	if key.IsNull() {
		return sqljson.Pick(j.Form, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key"),
			pgerr.New(pgerr.InvalidParameterValue, "key must not be null"))
	}
	if j.dropNulls && value.IsNull() && !j.unique {
		return nil // before the key's type is looked at
	}
	var buffer [64]byte
	quoted, err := sqljson.AppendKey(buffer[:0], key, s)
	if err != nil {
		return err
	}
	if j.unique {
		if p.keys[string(quoted)] {
			return pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value: %s", string(quoted))
		} else if p.keys == nil {
			p.keys = map[string]bool{}
		}
		p.keys[string(quoted)] = true
	}
	if !j.dropNulls || !value.IsNull() {
		p.separate()
		p.text = sqljson.Append(append(append(p.text, quoted...), " : "...), value, s)
	}
	return p.checkSize()
}

func (p *jsonParts) checkSize() error {
	if len(p.text) > longestAggregate {
		return errAggregateTooLong
	}
	return nil
}

func (j jsonConstructor[D, V]) buildObject(c *ext.Context, args ext.Rest) (D, error) {
	switch {
	case args.IsNull():
		return "", ext.ErrNull
	case args.Len()%2 != 0:
		return "", pgerr.New(pgerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", j.Name)
	}
	p := jsonParts{text: append(c.Buffer(), '{')}
	for i := 0; i < args.Len(); i += 2 {
		if err := j.addMember(&p, args.At(i), args.At(i+1), c.Settings()); err != nil {
			return "", err
		}
	}
	return j.FromText(c.Text(append(p.text, '}')))
}

func (j jsonConstructor[D, V]) buildArray(c *ext.Context, args ext.Rest) (D, error) {
	if args.IsNull() {
		return "", ext.ErrNull
	}
	p := jsonParts{text: append(c.Buffer(), '[')}
	for i := range args.Len() {
		if value := args.At(i); !j.dropNulls || !value.IsNull() {
			p.separate()
			p.text = sqljson.Append(p.text, value, c.Settings())
		}
	}
	return j.FromText(c.Text(append(p.text, ']')))
}

func (j jsonConstructor[D, V]) addRow(p *jsonParts, c *ext.Context, key, value ext.Nullable[vector.Ref]) error {
	if p.text == nil {
		p.text = []byte("{ ")
	}
	return j.addMember(p, key.Value, value.Value, c.Settings())
}

func (j jsonConstructor[D, V]) addElement(p *jsonParts, c *ext.Context, value ext.Nullable[vector.Ref]) error {
	if p.text == nil {
		p.text = []byte("[")
	}
	if j.dropNulls && !value.Valid {
		return nil
	}
	if p.separate(); p.count > 1 && value.Valid && sqljson.IsNested(value.Value.Type()) {
		p.text = append(p.text, "\n "...)
	}
	p.text = sqljson.Append(p.text, value.Value, c.Settings())
	return p.checkSize()
}

func (j jsonConstructor[D, V]) finish(p *jsonParts, closing string) (D, error) {
	if p.text == nil {
		return "", ext.ErrNull
	}
	return j.FromText(string(p.text) + closing)
}

func (j jsonConstructor[D, V]) finishObject(_ *ext.Context, p *jsonParts) (D, error) {
	return j.finish(p, " }")
}

func (j jsonConstructor[D, V]) finishArray(_ *ext.Context, p *jsonParts) (D, error) {
	return j.finish(p, "]")
}
