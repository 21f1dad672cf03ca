package postgres

import (
	"cmp"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

type regconfig int64

func (regconfig) SQLType() *types.Type { return types.RegConfig }

func (oid regconfig) find(c *ext.Context) (*textsearch.Config, error) {
	return textsearch.ConfigOf(c.Env, uint32(oid))
}

var currentConfig = ext.Func1("get_current_ts_config", defaultConfig).Stable().
	Doc("The configuration that default_text_search_config names.").Example("get_current_ts_config()", "english")

func defaultConfig(c *ext.Context) (regconfig, error) {
	name, err := c.Setting("default_text_search_config")
	if err != nil {
		return 0, err
	}
	return ext.Prepare(c, name, func(name string) (regconfig, error) {
		if config, err := textsearch.ConfigNamed(name); err == nil {
			return regconfig(config.OID), nil
		}
		oid, err := types.RegConfig.Codec.ParseValue(name, c.Settings())
		if err != nil {
			return 0, err
		}
		return regconfig(oid.(int64)), nil
	})
}

// withDefaultConfig adds to each function an overload without its first parameter, which is a configuration.
func withDefaultConfig(functions ...*ext.Function) []*ext.Function {
	for _, f := range functions {
		fn := f.Definition
		short := calling(fn.Name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return f.Call(fn.Result, slices.Concat([]expr.Expr{currentConfig.Call(types.RegConfig)}, args)...), nil
		}, fn.Result, fn.Params[1:]...)
		functions = append(functions, short)
	}
	return functions
}

func injectDocuments(x *ext.Extensions) {
	x.InjectFunction(currentConfig)
	type reader = func(*textsearch.Config, string) (*textsearch.Query, error)
	defineQuery := func(name, summary, text, result string, read reader) {
		f := ext.Func3(name, func(c *ext.Context, oid regconfig, written string) (tsquery, error) {
			config, err := oid.find(c)
			if err != nil {
				return "", err
			}
			return queryOf(read(config, written))
		})
		packkit.Define(x, summary, name+"('english', '"+text+"')", result, withDefaultConfig(f)...)
	}
	defineQuery("to_tsquery", "A query of words and operators.", "cats & !the", "'cat'", (*textsearch.Config).Query)
	defineQuery("plainto_tsquery", "A query for all the words.", "the fat cats", "'fat' & 'cat'",
		func(c *textsearch.Config, words string) (*textsearch.Query, error) {
			return c.Words(textsearch.And, words)
		})
	defineQuery("phraseto_tsquery", "A query for the words in their order.", "cats and rats", "'cat' <2> 'rat'",
		func(c *textsearch.Config, words string) (*textsearch.Query, error) {
			return c.Words(textsearch.FollowedBy, words)
		})
	defineQuery("websearch_to_tsquery", `A query as it is typed into a search box, with "phrases", or and -.`,
		"cats -rats", "'cat' & !'rat'", (*textsearch.Config).WebSearch)

	packkit.Define(x, "The lexemes of a text, or of the strings in a JSON document.",
		"to_tsvector('english', 'The cats are running')", "'cat':2 'run':4", withDefaultConfig(
			ext.Func3("to_tsvector", textToVector),
			ext.Func3("to_tsvector", stringsToVector[types.JSONValue]),
			ext.Func3("to_tsvector", stringsToVector[types.JSONBValue]))...)
	const partsDoc = `The lexemes of a document's parts of some kinds: "string", "numeric", "boolean", "key" or "all".`
	packkit.Define(x, partsDoc, `json_to_tsvector('{"cats": 1}', '"key"')`, "'cat':1",
		withDefaultConfig(ext.Func4("json_to_tsvector", partsToVector[types.JSONValue]))...)
	packkit.Define(x, partsDoc, `jsonb_to_tsvector('{"cats": 1}', '["numeric"]')`, "'1':1",
		withDefaultConfig(ext.Func4("jsonb_to_tsvector", partsToVector[types.JSONBValue]))...)
	packkit.Define(x, "An excerpt of a text, or of each string in a JSON document, with the query's words marked.",
		"ts_headline('The cats ran', to_tsquery('cat'))", "The <b>cats</b> ran", withDefaultConfig(slices.Concat(
			headlines(func(text string, mark rewording) (string, error) { return mark(text) }),
			headlines(markStrings[types.JSONValue]),
			headlines(markStrings[types.JSONBValue]))...)...)
}

func textToVector(c *ext.Context, oid regconfig, document string) (tsvector, error) {
	config, err := oid.find(c)
	if err != nil {
		return "", err
	}
	return vectorOf(config.Vector(document))
}

type jsonDocument interface {
	types.JSONValue | types.JSONBValue
}

func jsonTextOf[D jsonDocument](document D) (jsontext.Value, error) {
	if held, isBinary := any(document).(types.JSONBValue); isBinary {
		return jsontext.Of(string(jsonb.Value(held).Append(nil))), nil
	}
	return jsontext.Of(string(document)), jsontext.ValidateDecodable(string(document))
}

func stringsToVector[D jsonDocument](c *ext.Context, oid regconfig, document D) (tsvector, error) {
	return partsToVector(c, oid, document, types.JSONBValue(jsonb.NewString("string")))
}

func partsToVector[D jsonDocument](
	c *ext.Context, oid regconfig, document D, kinds types.JSONBValue,
) (tsvector, error) {
	config, missing := oid.find(c)
	wanted, invalid := kindsOfParts(jsonb.Value(kinds))
	text, err := jsonTextOf(document)
	if err = cmp.Or(invalid, err, missing); err != nil {
		return "", err
	}
	b := textsearch.VectorBuilder{Config: config}
	for token, isKey := range text.Tokens() {
		kind := kindOfToken(token, isKey)
		if kind != "" && (wanted[kind] || wanted["all"]) {
			words, _ := token.Text()
			b.AddApart(words)
		}
	}
	return vectorOf(b.Vector())
}

// kindOfToken returns "" for null and punctuation.
func kindOfToken(token jsontext.Value, isKey bool) string {
	switch {
	case isKey:
		return "key"
	case token.IsString():
		return "string"
	case token == "true" || token == "false":
		return "boolean"
	case strings.IndexByte("-0123456789", token[0]) >= 0:
		return "numeric"
	}
	return ""
}

func kindsOfParts(list jsonb.Value) (map[string]bool, error) {
	const hint = `Possible values are: "string", "numeric", "boolean", "key", and "all".`
	if list.IsScalar() {
		list = jsonb.NewArray(list)
	} else if list.Kind() != jsonb.KindArray {
		return nil, packkit.Invalid("wrong flag type, only arrays and scalars are allowed")
	}
	wanted := map[string]bool{}
	for flag := range list.Elements() {
		if flag.Kind() != jsonb.KindString {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "flag array element is not a string").WithHint(hint)
		}
		kind := strings.ToLower(flag.Content())
		if !slices.Contains([]string{"string", "numeric", "boolean", "key", "all"}, kind) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `wrong flag in flag array: "%s"`, kind).WithHint(hint)
		}
		wanted[kind] = true
	}
	return wanted, nil
}

type rewording func(text string) (string, error)

// headlines returns the overloads with and without options, for one type of document.
func headlines[D any](markAll func(D, rewording) (D, error)) []*ext.Function {
	headline := func(c *ext.Context, oid regconfig, document D, q tsquery, list string) (D, error) {
		config, err := oid.find(c)
		if err != nil {
			return document, err
		}
		return markAll(document, func(text string) (string, error) {
			options, err := ext.Prepare(c, list, textsearch.ParseHeadlineOptions)
			if err != nil {
				return "", err
			}
			return config.Headline(c.Context(), c.Reserve, text, q.prepared(c), options)
		})
	}
	return []*ext.Function{
		ext.Func4("ts_headline", func(c *ext.Context, oid regconfig, document D, q tsquery) (D, error) {
			return headline(c, oid, document, q, "")
		}),
		ext.Func5("ts_headline", headline),
	}
}

func markStrings[D jsonDocument](document D, mark rewording) (D, error) {
	text, err := jsonTextOf(document)
	if err != nil {
		return "", err
	}
	var marked []byte
	for token, isKey := range text.Tokens() {
		isFirst := marked == nil || strings.IndexByte("{[:", marked[len(marked)-1]) >= 0
		if !isFirst && token != "}" && token != "]" {
			marked = append(marked, ',')
		}
		if !token.IsString() {
			marked = append(marked, token...)
			continue
		}
		words, _ := token.Text()
		if !isKey {
			if words, err = mark(words); err != nil {
				return "", err
			}
		}
		marked = jsontext.AppendQuoted(marked, words)
		if isKey {
			marked = append(marked, ':')
		}
	}
	if _, isBinary := any(document).(types.JSONBValue); isBinary {
		held, err := jsonb.Parse(string(marked))
		return D(held), err
	}
	return D(marked), nil
}
