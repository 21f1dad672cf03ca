package spark

import (
	"cmp"
	"math"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectXPath(x *ext.Extensions) {
	const example = "('<a><b>1</b><b>2</b></a>', "
	packkit.Define(x, "The texts and attributes that an XPath finds, and NULL for each element.",
		"xpath"+example+"'a/b/text()')", "{1,2}", ext.Func3("xpath", xpathValues).
			Signature(types.Text.Array(), types.Text, types.Text))
	packkit.Define(x, "The text of what an XPath finds first.", "xpath_string"+example+"'a/b')", "1",
		ext.Func3("xpath_string", func(c *ext.Context, document, path string) (string, error) {
			found, err := evaluateXPath(c, document, "string", path)
			text, _ := found.(string)
			return text, err
		}))
	packkit.Define(x, "Whether an XPath finds something, or is true.", "xpath_boolean"+example+"'a/c')", "f",
		ext.Func3("xpath_boolean", func(c *ext.Context, document, path string) (bool, error) {
			found, err := evaluateXPath(c, document, "boolean", path)
			return found == true, err
		}))
	for _, f := range []struct {
		name   string
		result *types.Type
	}{
		{"short", types.Int2}, {"int", types.Int4}, {"long", types.Int8},
		{"float", types.Float4}, {"double", types.Float8}, {"number", types.Float8},
	} {
		packkit.Define(x, "The number that an XPath gives.", "xpath_"+f.name+example+"'sum(a/b)')", "3",
			ext.Func3("xpath_"+f.name, xpathNumber).Signature(f.result, types.Text, types.Text))
	}
}

// evaluateXPath applies one of XPath's conversions, or none, to a path. An empty document or path gives NULL.
func evaluateXPath(c *ext.Context, text, conversion, path string) (found any, err error) {
	if text == "" || path == "" {
		return nil, ext.ErrNull
	}
	defer func() {
		if cause := recover(); cause != nil { // by which the library reports an argument of the wrong type
			err = packkit.Invalid(`invalid XPath "%s": %v`, path, cause)
		}
	}()
	if conversion != "" {
		path = conversion + "(" + path + ")"
	}
	compiled, err := ext.Prepare(c, path, xpath.Compile)
	if err != nil {
		return nil, packkit.Invalid(`invalid XPath "%s": %v`, path, err)
	}
	document, _, err := parseXML(text)
	if err != nil {
		return nil, err
	}
	return compiled.Evaluate(xmlquery.CreateXPathNavigator(document)), nil
}

func xpathValues(c *ext.Context, document, path string) (types.Value, error) {
	found, err := evaluateXPath(c, document, "", path)
	nodes, ok := found.(*xpath.NodeIterator)
	if !ok {
		return nil, cmp.Or(err, packkit.Invalid(`the XPath "%s" gives no nodes`, path))
	}
	var values []types.Value
	for nodes.MoveNext() {
		if values = append(values, nil); nodes.Current().NodeType() != xpath.ElementNode {
			values[len(values)-1] = nodes.Current().Value()
		}
	}
	return types.NewArray(values...), nil
}

// xpathNumber narrows as Java does.
func xpathNumber(c *ext.Context, document, path string) (types.Value, error) {
	found, err := evaluateXPath(c, document, "number", path)
	f, _ := found.(float64)
	narrow := int32(max(min(scalars.Long(f), math.MaxInt32), math.MinInt32))
	return map[*types.Type]types.Value{
		types.Int2: int64(int16(narrow)), types.Int4: int64(narrow), types.Int8: scalars.Long(f),
		types.Float4: float64(float32(f)), types.Float8: f,
	}[c.ResultType()], err
}
