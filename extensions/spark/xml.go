package spark

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/antchfx/xmlquery"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// An attribute is the field of its name after attributeMark, and the text beside attributes is the field textField.
const attributeMark, textField = "_", "_VALUE"

func injectXML(x *ext.Extensions) {
	const options = timeOptions + "mode"
	packkit.Define(x, "Reads an element of XML as the struct of a schema. What does not fit is NULL.",
		"from_xml('<p><a>1</a></p>', 'a INT')", `{"a": 1}`,
		withOptions("from_xml", options, readingStruct(fromXML, isReadFromXML), types.AnyRecord, types.Text, types.Text)...)
	packkit.Define(x, "A struct as an element of XML.", "to_xml(named_struct('_a', 1))", `<ROW a="1"/>`,
		withOptions("to_xml", options+" rowtag indent", giving(toXML), types.Text, types.AnyRecord)...)
	packkit.Define(x, "The schema of an element of XML.", "schema_of_xml('<p><a>1</a></p>')", "STRUCT<a: BIGINT>",
		withOptions("schema_of_xml", "excludeattribute", giving(schemaOfXML), types.Text, types.Text)...)
}

// parseXML returns a document and its element.
func parseXML(text string) (document, root *xmlquery.Node, _ error) {
	document, err := xmlquery.Parse(strings.NewReader(text))
	if err != nil {
		return nil, nil, packkit.Invalid("invalid XML: %v", err)
	}
	const deepest = 1000
	level := childrenOf(document)
	if len(level) != 1 {
		return nil, nil, packkit.Invalid("invalid XML: a document has one element")
	}
	root = level[0]
	for depth := 0; level != nil; depth++ {
		if depth == deepest {
			return nil, nil, pgerr.New(pgerr.ProgramLimitExceeded, "XML is nested deeper than %d levels", deepest)
		}
		level = childrenOf(level...)
	}
	return document, root, nil
}

func childrenOf(parents ...*xmlquery.Node) (elements []*xmlquery.Node) {
	for _, parent := range parents {
		for n := parent.FirstChild; n != nil; n = n.NextSibling {
			if n.Type == xmlquery.ElementNode {
				elements = append(elements, n)
			}
		}
	}
	return elements
}

// ownText leaves out that of the element's children.
func ownText(element *xmlquery.Node) string {
	var text strings.Builder
	for n := element.FirstChild; n != nil; n = n.NextSibling {
		if n.Type == xmlquery.TextNode || n.Type == xmlquery.CharDataNode {
			text.WriteString(n.Data)
		}
	}
	return strings.TrimSpace(text.String())
}

func isReadFromXML(f types.Field) bool {
	if f.Type.IsArray() {
		return !f.Type.Elem.IsArray() && isReadFromXML(typing.Elem(f))
	}
	isOther := func(f types.Field) bool { return !isReadFromXML(f) }
	return isPlainField(f) || f.Type.Kind == types.KindRecord && !slices.ContainsFunc(f.Type.Fields, isOther)
}

var fromXML = ext.Func3("from_xml", func(c *ext.Context, text, options string) (types.Value, error) {
	f := formatOf(c, options)
	_, root, err := parseXML(text)
	if f.misfit = err != nil; f.misfit {
		return f.result(nil, text)
	}
	return f.result(f.xmlValue(root, typing.Plain(c.ResultType())), text)
}).Stable()

func (f *textFormat) xmlValue(element *xmlquery.Node, to types.Field) types.Value {
	text, children := ownText(element), childrenOf(element)
	switch {
	case to.Type == types.Text && children != nil:
		return strings.TrimSpace(element.OutputXML(false))
	case to.Type != types.Text && to.Type.Kind != types.KindRecord && text == "":
		return nil
	case to.Type.Kind != types.KindRecord:
		return f.readField(text, to)
	}
	row := make(types.RecordValue, len(to.Type.Fields))
	for i, field := range to.Type.Fields {
		var values []types.Value
		part := field
		if field.Type.IsArray() {
			part = typing.Elem(field)
		}
		if name, ok := strings.CutPrefix(field.Name, attributeMark); ok && element.HasAttr(name) {
			values = append(values, f.readField(element.SelectAttr(name), part))
		} else if field.Name == textField && text != "" {
			values = append(values, f.readField(text, part))
		}
		for _, child := range children {
			if child.Data == field.Name {
				values = append(values, f.xmlValue(child, part))
			}
		}
		if values != nil && field.Type.IsArray() {
			row[i] = types.NewArray(values...)
		} else if values != nil {
			row[i] = values[len(values)-1]
		}
	}
	return row
}

var toXML = ext.Func3("to_xml", func(c *ext.Context, row vector.Ref, options string) (string, error) {
	f := formatOf(c, options)
	name, indent := cmp.Or(f.options.Get("rowtag"), "ROW"), "\n"
	if !elementName.MatchString(name) {
		return "", packkit.Invalid(`"%s" is not a name in XML`, name)
	} else if f.xmlIndent() == "" {
		indent = ""
	}
	written, err := f.xmlElement(name, row, types.NoTypmod, indent)
	if indent == "" {
		return written + "\n", err
	}
	return strings.TrimSpace(written), err
}).Stable()

var (
	textEscapes      = strings.NewReplacer("&", "&amp;", "<", "&lt;")
	attributeEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;")
	elementName      = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)
)

func (f *textFormat) xmlIndent() string {
	if f.options.Has("indent") {
		return f.options.Get("indent")
	}
	return "    "
}

// xmlElement writes a value after an indent, which starts with the end of a line. An array is one for each element.
func (f *textFormat) xmlElement(name string, value vector.Ref, typmod int32, indent string) (_ string, err error) {
	var attributes, content strings.Builder
	closing := "</" + name + ">"
	add := func(key string, part vector.Ref, typmod int32) {
		var written string
		switch attribute, isAttribute := strings.CutPrefix(key, attributeMark); {
		case err != nil || part.IsNull():
		case !elementName.MatchString(key):
			err = packkit.Invalid(`"%s" is not a name in XML`, key)
		case key == textField:
			written, err = f.writeField(part, typmod)
			content.WriteString(textEscapes.Replace(written))
		case isAttribute:
			written, err = f.writeField(part, typmod)
			attributes.WriteString(" " + attribute + `="` + attributeEscapes.Replace(written) + `"`)
		default:
			written, err = f.xmlElement(key, part, typmod, indent+f.xmlIndent())
			content.WriteString(written)
			closing = indent + "</" + name + ">"
		}
	}
	switch t := value.Type(); {
	case t.IsArray() && !t.Elem.IsArray():
		for i := 0; i < value.Array().Len() && err == nil; i++ {
			if elem := value.Array().At(i); !elem.IsNull() {
				var written string
				written, err = f.xmlElement(name, elem, typmod, indent)
				content.WriteString(written)
			}
		}
		return content.String(), err
	case t.Nesting == types.Map && t.Elem.Fields[0].Type == types.Text:
		for i := range value.Array().Len() {
			add(value.Array().At(i).Field(0).Bytes(), value.Array().At(i).Field(1), t.Elem.Fields[1].Typmod)
		}
	case t.Kind == types.KindRecord:
		for i, field := range t.Fields {
			add(field.Name, value.Field(i), field.Typmod)
		}
	case isPlainField(typing.Plain(t)):
		add(textField, value, typmod)
		return indent + "<" + name + ">" + content.String() + closing, err
	default:
		return "", pgerr.Unsupported("to_xml of the type %s", t)
	}
	if content.Len() == 0 {
		return indent + "<" + name + attributes.String() + "/>", err
	}
	return indent + "<" + name + attributes.String() + ">" + content.String() + closing, err
}

var schemaOfXML = ext.Func3("schema_of_xml", func(c *ext.Context, text, options string) (string, error) {
	_, root, err := parseXML(text)
	if err != nil {
		return "", err
	}
	return formatOf(c, options).xmlSchema(root, true).write("STRING"), nil
})

func (f *textFormat) xmlSchema(element *xmlquery.Node, isRow bool) *schema {
	row, seen := &schema{name: "STRUCT"}, map[string]int{}
	for _, attribute := range element.Attr {
		if !f.isSet("excludeattribute", "true") {
			row.with(namedSchema{attributeMark + attribute.Name.Local, schemaOfText(attribute.Value)}, "STRING")
		}
	}
	for _, child := range childrenOf(element) {
		seen[child.Data]++
		row.with(namedSchema{child.Data, f.xmlSchema(child, false)}, "STRING")
	}
	for i, part := range row.parts {
		if seen[part.field] > 1 {
			row.parts[i].schema = arraySchema(part.schema)
		}
	}
	switch text := ownText(element); {
	case text == "" && row.parts == nil && !isRow:
		return nil
	case text == "":
		return row
	case row.parts == nil && !isRow:
		return schemaOfText(text)
	default:
		return row.with(namedSchema{textField, schemaOfText(text)}, "STRING")
	}
}
