package spark

// The functions that tell the schema of a text.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectSchemas(x *ext.Extensions) {
	packkit.Define(x, "The schema of JSON text.", `schema_of_json('[{"a": 1}]')`, "ARRAY<STRUCT<a: BIGINT>>",
		withOptions("schema_of_json", lenientOptions+"primitivesasstring prefersdecimal", giving(schemaOfJSON),
			types.Text, types.Text)...)
	packkit.Define(x, "The schema of a variant.", `schema_of_variant(parse_json('[1]'))`, "ARRAY<BIGINT>",
		ext.Func1("schema_of_variant", func(v string) (string, error) {
			return schemaOfVariant(jsonb.Value(v)).write("VOID"), nil
		}).Signature(types.Text, types.JSONB))
	widen := func(all, other *namedSchema) error {
		all.schema = all.merge(other.schema, "VARIANT")
		return nil
	}
	packkit.Define(x, "The schema that holds all the variants.", `schema_of_variant_agg(parse_json('1'))`, "BIGINT",
		ext.Aggregate1("schema_of_variant_agg", func(all *namedSchema, v string) error {
			return widen(all, &namedSchema{schema: schemaOfVariant(jsonb.Value(v))})
		}, widen, func(_ *ext.Context, all *namedSchema) (string, error) { return all.write("VOID"), nil }).
			Signature(types.Text, types.JSONB))
}

// schema is a type that has been guessed. It is nil where there have only been NULLs.
type schema struct {
	name string
	// digits are set for the exact numbers.
	digits typing.Digits
	// parts has the fields, or the one type of the elements.
	parts []namedSchema
}

type namedSchema struct {
	field string
	*schema
}

func arraySchema(elem *schema) *schema {
	return &schema{name: "ARRAY", parts: []namedSchema{{"", elem}}}
}

func decimalSchema(n types.NumericValue) *schema {
	digits, scale := n.Abs().Big()
	d := typing.Digits{Precision: max(len(digits.String()), scale), Scale: scale}
	if d.Precision > grammar.MostDigits {
		return &schema{name: "DOUBLE"}
	}
	return &schema{name: "DECIMAL", digits: d}
}

// numberSchema takes a number with a point or an exponent for a double, unless it prefers decimals.
func numberSchema(text string, prefersDecimal bool) *schema {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return &schema{name: "BIGINT", digits: typing.Digits{Precision: engine.BigintDigits}}
	}
	if n, err := typing.ReadDecimal(text); err == nil && (prefersDecimal || !strings.ContainsAny(text, ".eE")) {
		return decimalSchema(n)
	}
	return &schema{name: "DOUBLE"}
}

// with returns the fields with one more, in the order of their names.
func (s *schema) with(part namedSchema, mixed string) *schema {
	i, found := slices.BinarySearchFunc(s.parts, part, func(a, b namedSchema) int {
		return strings.Compare(a.field,
			b.field)
	})
	if found {
		s.parts[i].schema = s.parts[i].merge(part.schema, mixed)
	} else {
		s.parts = slices.Insert(s.parts, i, part)
	}
	return s
}

// merge returns the type that holds two, which is the one named mixed if they have no other. It may change either.
func (s *schema) merge(other *schema, mixed string) *schema {
	isNumber := func(s *schema) bool { return s.name == "DOUBLE" || s.digits.Precision > 0 }
	switch {
	case s == nil || other == nil:
		return cmp.Or(s, other)
	case s.name == other.name && s.digits == other.digits:
		for _, part := range other.parts {
			s.with(part, mixed)
		}
		return s
	case !isNumber(s) || !isNumber(other):
		return &schema{name: mixed}
	}
	d := typing.Exact("common", s.digits, other.digits)
	if s.name == "DOUBLE" || other.name == "DOUBLE" || d.Precision > grammar.MostDigits {
		return &schema{name: "DOUBLE"}
	}
	return &schema{name: "DECIMAL", digits: d}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// write calls a type that is not known unknown.
func (s *schema) write(unknown string) string {
	switch {
	case s == nil:
		return unknown
	case s.name == "DECIMAL":
		return fmt.Sprintf("DECIMAL(%d,%d)", s.digits.Precision, s.digits.Scale)
	case s.name == "ARRAY":
		return "ARRAY<" + s.parts[0].write(unknown) + ">"
	case s.name != "STRUCT" && s.name != "OBJECT":
		return s.name
	}
	fields := make([]string, len(s.parts))
	for i, part := range s.parts {
		if fields[i] = part.field; !plainName.MatchString(part.field) {
			fields[i] = "`" + strings.ReplaceAll(part.field, "`", "``") + "`"
		}
		fields[i] += ": " + part.write(unknown)
	}
	return s.name + "<" + strings.Join(fields, ", ") + ">"
}

var (
	dateText   = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	momentText = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d`)
)

// schemaOfText is for a field of CSV or XML.
func schemaOfText(s string) *schema {
	switch _, notNumber := typing.ReadFloat(s, types.Float8); {
	case notNumber == nil:
		return numberSchema(s, false)
	case dateText.MatchString(s):
		return &schema{name: "DATE"}
	case momentText.MatchString(s):
		return &schema{name: "TIMESTAMP"}
	case strings.EqualFold(s, "true") || strings.EqualFold(s, "false"):
		return &schema{name: "BOOLEAN"}
	}
	return &schema{name: "STRING"}
}

var schemaOfJSON = ext.Func3("schema_of_json", func(c *ext.Context, document, options string) (string, error) {
	v, ok := readJSONText(formatOf(c, options).strictJSON(document))
	if !ok {
		return "", jsontext.ValidateDecodable(document)
	}
	return formatOf(c, options).jsonSchema(v).write("STRING"), nil
})

func (f *textFormat) jsonSchema(v jsontext.Value) (s *schema) {
	switch number, _ := scalars.IsJSONNumber(v); {
	case v == "null":
		return nil
	case v.IsArray():
		for elem := range v.Elements() {
			s = s.merge(f.jsonSchema(elem), "STRING")
		}
		return arraySchema(s)
	case v.IsObject():
		s = &schema{name: "STRUCT"}
		for key, member := range v.Members() {
			if part := f.jsonSchema(member); part == nil || part.name != "STRUCT" || part.parts != nil {
				s.with(namedSchema{key, part}, "STRING")
			}
		}
		return s
	case v.IsString() || f.isSet("primitivesasstring", "true"):
		return &schema{name: "STRING"}
	case number:
		return numberSchema(string(v), f.isSet("prefersdecimal", "true"))
	}
	return &schema{name: "BOOLEAN"}
}

func schemaOfVariant(v jsonb.Value) (s *schema) {
	switch v.Kind() {
	case jsonb.KindNull:
		return nil
	case jsonb.KindArray:
		for elem := range v.Elements() {
			s = s.merge(schemaOfVariant(elem), "VARIANT")
		}
		return arraySchema(s)
	case jsonb.KindObject:
		s = &schema{name: "OBJECT"}
		for key, member := range v.Members() {
			s.with(namedSchema{strings.Clone(key), schemaOfVariant(member)}, "VARIANT")
		}
		return s
	case jsonb.KindNumber:
		if v.Number().Scale() > 0 {
			return decimalSchema(v.Number().TrimScale())
		}
		return numberSchema(v.Number().String(), true)
	}
	return &schema{name: strings.ToUpper(v.TypeName())}
}
