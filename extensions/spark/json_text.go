package spark

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectJSONText(x *ext.Extensions) {
	packkit.Define(x, "What a path finds in JSON text, as text.",
		`get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[*].b')`, "[1,2]",
		ext.Func3("get_json_object", getJSONObject).Infallible())
	packkit.Define(x, "Counts the elements of a JSON array, or gives NULL.", "json_array_length('[1, 2]')", "2",
		ext.Func1("json_array_length", func(document string) (int32, error) {
			if v, ok := readJSONText(document); ok && v.IsArray() {
				return int32(v.Len()), nil
			}
			return 0, ext.ErrNull
		}).Infallible())
	packkit.Define(x, "The keys of a JSON object, or NULL.", `json_object_keys('{"b": 1, "a": 2}')`, "{b,a}",
		ext.Func1("json_object_keys", func(document string) (keys []string, _ error) {
			v, ok := readJSONText(document)
			if !ok || !v.IsObject() {
				return nil, ext.ErrNull
			}
			for key := range v.Members() {
				keys = append(keys, key)
			}
			return keys, nil
		}).Infallible())
	packkit.Define(x, "A column of text for each of some keys of a JSON object.",
		`json_tuple('{"a": 1, "b": 2}', 'b', 'a')`, "2",
		packkit.Variadic(ext.Set2("json_tuple", jsonTuple), types.Any, types.Text, types.Text).Expands().
			Returns(func(args []expr.Expr) (*types.Type, error) {
				fields := make([]types.Field, len(args)-1)
				for i := range fields {
					fields[i] = types.Field{Name: "c" + strconv.Itoa(i), Type: types.Text, Typmod: types.NoTypmod}
				}
				return types.RecordOf(fields...), nil
			}))
}

var (
	// jsonToken finds the strings in either quotes, and the brackets outside them.
	jsonToken     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][{}]`)
	inOtherQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`)
)

// readJSONText takes what Spark does beside JSON: strings in single quotes, and anything after an object or an array.
func readJSONText(document string) (jsontext.Value, bool) {
	if v, ok := scalars.ReadJSON(document); ok {
		return v, true
	}
	var strict strings.Builder
	depth, from := 0, 0
	for _, place := range jsonToken.FindAllStringIndex(document, -1) {
		token := document[place[0]:place[1]]
		if token[0] == '\'' {
			token = `"` + inOtherQuotes.Replace(token[1:len(token)-1]) + `"`
		}
		strict.WriteString(document[from:place[0]] + token)
		from, depth = place[1], depth+strings.Count("[{", token)-strings.Count("]}", token)
		if depth <= 0 {
			break
		}
	}
	return scalars.ReadJSON(strict.String())
}

// lenientOptions let a document have more than JSON allows.
const lenientOptions = "allownumericleadingzeros allowunquotedfieldnames allowcomments "

var lenientToken = regexp.MustCompile(
	`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*|/\*(?s:.*?)\*/|([\pL\d_$]+)\s*:|(0+)\d[\d.eE+-]*|\d[\d.eE+-]*`)

// strictJSON rewrites what the options allow.
func (f *textFormat) strictJSON(document string) string {
	if len(f.options) == 0 {
		return document
	}
	return lenientToken.ReplaceAllStringFunc(document, func(token string) string {
		switch m := lenientToken.FindStringSubmatch(token); {
		case token[0] == '/' && f.isSet("allowcomments", "true"):
			return " "
		case m[1] != "" && f.isSet("allowunquotedfieldnames", "true"):
			return `"` + m[1] + `":`
		case f.isSet("allownumericleadingzeros", "true"):
			return token[len(m[2]):]
		}
		return token
	})
}

// jsonAsText returns a string's content, and the JSON of anything else.
func jsonAsText(v jsontext.Value) string {
	if v.IsString() {
		return jsontext.Unquote(string(v))
	}
	return string(scalars.AppendJSON(nil, v))
}

func jsonTuple(document ext.Nullable[string], keys ext.Rest, emit func(types.RecordValue) error) error {
	row := make(types.RecordValue, keys.Len())
	if object, ok := readJSONText(document.Value); document.Valid && ok && object.IsObject() {
		for key, value := range object.Members() {
			for i := range row {
				if value != "null" && !keys.At(i).IsNull() && keys.At(i).Bytes() == key {
					row[i] = jsonAsText(value)
				}
			}
		}
	}
	return emit(row)
}

// jsonStep goes to a key, to an index, or to every element.
type jsonStep struct {
	key            string
	index          int
	inArray, every bool
}

type jsonPath struct {
	steps []jsonStep
	valid bool
}

var jsonStepSyntax = regexp.MustCompile(`^(?:\[(\*|\d{1,9})\]|\.([^.\[]+)|\['([^'?]+)'\])`)

func compileJSONPath(path string) (p jsonPath, _ error) {
	for path, p.valid = strings.CutPrefix(path, "$"); p.valid && path != ""; {
		m := jsonStepSyntax.FindStringSubmatch(path)
		if p.valid = m != nil && m[2]+m[3] != "*"; p.valid {
			index, _ := strconv.Atoi(m[1]) // 0 for a step that is no index
			p.steps, path = append(p.steps,
				jsonStep{key: m[2] + m[3], index: index, inArray: m[1] != "", every: m[1] == "*"}), path[len(m[0]):]
		}
	}
	return p, nil
}

func getJSONObject(c *ext.Context, document, path string) (string, error) {
	p, _ := ext.Prepare(c, path, compileJSONPath) // which cannot fail
	v, ok := readJSONText(document)
	if !ok || !p.valid {
		return "", ext.ErrNull
	}
	out, found := appendFound(c.Buffer(), v, p.steps, asText)
	if !found {
		return "", ext.ErrNull
	}
	return c.Text(out), nil
}

// jsonStyle is how what a path finds is written.
type jsonStyle uint8

const (
	asText      jsonStyle = iota // a string without its quotes
	asJSON                       // and a single match of [*] in brackets
	asFlattened                  // an array as its elements
)

func appendFound(dst []byte, v jsontext.Value, steps []jsonStep, style jsonStyle) (_ []byte, found bool) {
	switch {
	case len(steps) == 0 && style == asText && v.IsString():
		return append(dst, jsontext.Unquote(string(v))...), true
	case len(steps) == 0 && style == asFlattened && v.IsArray():
		dst, count := appendEachFound(dst, v, nil, style)
		return dst, count > 0
	case len(steps) == 0:
		return scalars.AppendJSON(scalars.JSONComma(dst), v), true
	case !steps[0].inArray && v.IsObject():
		for key, value := range v.Members() {
			if key == steps[0].key && value != "null" {
				if dst, found = appendFound(dst, value, steps[1:], style); found {
					break
				}
			}
		}
		return dst, found
	case !steps[0].inArray || !v.IsArray():
		return dst, false
	case steps[0].every:
		return appendAllFound(dst, v, steps[1:], style)
	}
	if len(steps) > 1 && steps[1].every {
		style = asJSON
	}
	if elem, ok := v.Index(steps[0].index); ok {
		return appendFound(dst, elem, steps[1:], style)
	}
	return dst, false
}

func appendEachFound(dst []byte, array jsontext.Value, steps []jsonStep, style jsonStyle) (_ []byte, count int) {
	for elem := range array.Elements() {
		var found bool
		if dst, found = appendFound(dst, elem, steps, style); found {
			count++
		}
	}
	return dst, count
}

// appendAllFound writes what the steps after a [*] find.
func appendAllFound(dst []byte, array jsontext.Value, steps []jsonStep, style jsonStyle) ([]byte, bool) {
	bracketed, start := style == asJSON, len(dst)
	if len(steps) > 0 && steps[0].every {
		steps, style, bracketed = steps[1:], asFlattened, true
	}
	dst = append(scalars.JSONComma(dst), '[')
	opening := len(dst) - 1
	dst, count := appendEachFound(dst, array, steps, max(style, asJSON))
	switch {
	case bracketed || count > 1:
		return append(dst, ']'), count > 0
	case count == 1:
		return slices.Delete(dst, opening, opening+1), true
	}
	return dst[:start], false
}
