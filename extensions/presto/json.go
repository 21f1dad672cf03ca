package presto

import (
	"cmp"
	"regexp"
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
	define := func(summary, example, result string, functions ...*ext.Function) {
		var overloads []*ext.Function
		for _, f := range functions {
			overloads = append(overloads, packkit.Over(f, 0, types.Text, types.JSON)...)
		}
		packkit.Define(x, summary, example, result, overloads...)
	}
	packkit.Define(x, "Reads text as JSON, with the keys in order.", `json_parse('{"b": 1, "a": 2}')`, `{"a":2,"b":1}`,
		ext.Func2("json_parse", jsonParse))
	packkit.Define(x, "Writes JSON as text.", "json_format(JSON '[1, 2]')", "[1,2]",
		ext.Builder("json_format", jsonFormat).Signature(types.Text, types.JSON))
	define("The JSON at a path.", `json_extract('{"a": [1, 2]}', '$.a')`, "[1,2]",
		ext.Func3("json_extract", func(c *ext.Context, document, path string) (types.JSONValue, error) {
			v, err := jsonAt(c, document, path)
			if err != nil {
				return "", err
			}
			return types.JSONValue(c.Text(scalars.AppendJSON(c.Buffer(), v))), nil
		}))
	define("The string, number or boolean at a path, as text.", `json_extract_scalar('{"a": ["x"]}', '$.a[0]')`, "x",
		ext.Func3("json_extract_scalar", jsonExtractScalar))
	define("Counts the members or elements at a path.", `json_size('{"a": [1, 2]}', '$.a')`, "2",
		ext.Func3("json_size", jsonSize))
	define("Counts the elements of a JSON array.", "json_array_length('[1, 2]')", "2",
		ext.Func1("json_array_length", func(document string) (int64, error) {
			if v, ok := scalars.ReadJSON(document); ok && v.IsArray() {
				return int64(v.Len()), nil
			}
			return 0, ext.ErrNull
		}).Infallible())
	define("An element of a JSON array, counted from 0, or from the end if negative.", "json_array_get('[4, 5]', -1)", "5",
		ext.Func3("json_array_get", jsonArrayGet).Infallible())
	define("Whether JSON is neither an array nor an object.", "is_json_scalar('1')", "t",
		ext.Func1("is_json_scalar", func(document string) (bool, error) {
			if err := jsontext.Validate(document); err != nil {
				return false, err
			}
			return !jsontext.Of(document).IsArray() && !jsontext.Of(document).IsObject(), nil
		}))
	define("Whether a JSON array has a value.", "json_array_contains('[4, 5]', 5)", "t",
		jsonContains(func(v jsontext.Value, s string) bool { return v.IsString() && jsontext.Unquote(string(v)) == s }),
		jsonContains(func(v jsontext.Value, b bool) bool { return string(v) == strconv.FormatBool(b) }),
		jsonContains(func(v jsontext.Value, n int64) bool { return string(v) == strconv.FormatInt(n, 10) }),
		jsonContains(func(v jsontext.Value, n int32) bool { return string(v) == strconv.Itoa(int(n)) }),
		jsonContains(func(v jsontext.Value, wanted float64) bool {
			f, err := strconv.ParseFloat(string(v), 64)
			_, whole := scalars.IsJSONNumber(v)
			return err == nil && !whole && f == wanted
		}))
}

func jsonParse(c *ext.Context, document string) (types.JSONValue, error) {
	if err := jsontext.ValidateDecodable(document); err != nil {
		return "", err
	}
	return types.JSONValue(c.Text(scalars.AppendSortedJSON(c.Buffer(), jsontext.Of(document)))), nil
}

var sortedJSONText = ext.Func2("json_format", jsonParse)

// jsonFormat puts a literal in order, as Presto does when it reads one. Other JSON is written as it is.
func jsonFormat(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	if expr.Is[*expr.Const](args[0]) {
		return sortedJSONText.Call(types.Text, args[0]), nil
	}
	return b.Cast(args[0], types.Text)
}

func jsonArrayGet(c *ext.Context, document string, index int64) (types.JSONValue, error) {
	if array, ok := scalars.ReadJSON(document); ok && array.IsArray() {
		if v, ok := array.Index(int(index)); ok && v != "null" {
			return types.JSONValue(c.Text(scalars.AppendJSON(c.Buffer(), v))), nil
		}
	}
	return "", ext.ErrNull
}

func jsonContains[T any](is func(jsontext.Value, T) bool) *ext.Function {
	return ext.Func2("json_array_contains", func(document string, wanted T) (bool, error) {
		array, ok := scalars.ReadJSON(document)
		if !ok || !array.IsArray() {
			return false, ext.ErrNull
		}
		for elem := range array.Elements() {
			if is(elem, wanted) {
				return true, nil
			}
		}
		return false, nil
	}).Infallible()
}

var jsonStepSyntax = regexp.MustCompile(`^(?:\.([\pL\p{Nd}_:]+)|\[([\pL\p{Nd}_:]+)\]|\["((?:[^"\\]|\\["\\])*)"\])`)

// jsonSteps are keys, each of which an array takes for an index.
type jsonSteps []string

func compileJSONPath(path string) (steps jsonSteps, _ error) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" {
		m := jsonStepSyntax.FindStringSubmatch(rest)
		if ok = m != nil; ok {
			steps, rest = append(steps, m[1]+m[2]+strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(m[3])), rest[len(m[0]):]
		}
	}
	if !ok {
		return nil, packkit.Invalid(`"%s" is not a JSON path`, path)
	}
	return steps, nil
}

func jsonAt(c *ext.Context, document, path string) (jsontext.Value, error) {
	steps, err := ext.Prepare(c, path, compileJSONPath)
	if err != nil {
		return "", err
	}
	v, ok := scalars.ReadJSON(document)
	for i := 0; ok && i < len(steps); i++ {
		if v.IsArray() && !strings.HasPrefix(steps[i], "-") {
			v, ok = v.Step(steps[i])
		} else {
			v, ok = scalars.FirstField(v, steps[i])
		}
	}
	if !ok {
		return "", ext.ErrNull
	}
	return v, nil
}

func jsonExtractScalar(c *ext.Context, document, path string) (string, error) {
	v, err := jsonAt(c, document, path)
	if err == nil && !v.IsArray() && !v.IsObject() {
		if s, ok := v.Text(); ok {
			return s, nil
		}
	}
	return "", cmp.Or(err, ext.ErrNull)
}

func jsonSize(c *ext.Context, document, path string) (size int64, err error) {
	v, err := jsonAt(c, document, path)
	switch {
	case err != nil:
	case v.IsArray():
		size = int64(v.Len())
	case v.IsObject():
		for range v.Members() {
			size++
		}
	}
	return size, err
}
