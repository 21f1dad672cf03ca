package spark

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectJSONValues(x *ext.Extensions) {
	var writers []*ext.Function
	for _, t := range []*types.Type{types.AnyArray, types.AnyMap, types.AnyRecord} {
		writers = append(writers, ext.Func2("to_json", func(c *ext.Context, value vector.Ref) (string, error) {
			return toJSON(c, value, postgresTimestamps)
		}).Signature(types.Text, t).Stable())
	}
	packkit.Define(x, "An array, a map or a struct as JSON text, without the fields that are NULL.", "to_json(array(1, 2))",
		"[1,2]", writers...)
	packkit.Define(x, "Reads JSON text as the array, map or struct of a schema. What does not fit is NULL.",
		"from_json('[1, 2]', 'ARRAY<INT>')", "{1,2}",
		ext.Func3("from_json", func(c *ext.Context, document, _ string) (types.Value, error) {
			return fromJSON(c, document, "")
		}).Stable().Returns(schemaType))
}

// postgresTimestamps are the options outside the dialect, where a timestamp without a zone stands for Spark's with one.
var postgresTimestamps = url.Values{patternOptions[types.Timestamp]: {usualPatterns[types.TimestampTZ]}}.Encode()

func toJSON(c *ext.Context, value vector.Ref, options string) (string, error) {
	out, err := formatOf(c, options).appendJSON(c.Buffer(), value, types.NoTypmod)
	return c.Text(out), err
}

// jsonKey writes the key of a map, as Spark holds it: a time is a number, and a struct a list of its fields.
func (f *textFormat) jsonKey(key vector.Ref) string {
	switch t := key.Type(); {
	case !key.IsNull() && t == types.Date:
		return strconv.FormatInt(key.Value().(int64)+datetime.UnixEpochMicros/datetime.MicrosPerDay, 10)
	case !key.IsNull() && typing.IsMoment(t):
		return strconv.FormatInt(key.Value().(int64)+datetime.UnixEpochMicros, 10)
	case key.IsNull() || t.Kind != types.KindRecord:
		return scalars.JavaValue(f.Context, key).Text
	}
	fields := make([]string, len(key.Type().Fields))
	for i := range fields {
		fields[i] = f.jsonKey(key.Field(i))
	}
	return "[" + strings.Join(fields, ",") + "]"
}

func (f *textFormat) appendJSON(dst []byte, value vector.Ref, typmod int32) (_ []byte, err error) {
	c := f.Context
	switch t := value.Type(); {
	case value.IsNull():
		return append(dst, "null"...), nil
	case t.Kind == types.KindRecord:
		dst = append(dst, '{')
		for i, field := range t.Fields {
			if (!value.Field(i).IsNull() || f.isSet("ignorenullfields", "false")) && err == nil {
				dst = append(jsontext.AppendQuoted(scalars.JSONComma(dst), field.Name), ':')
				dst, err = f.appendJSON(dst, value.Field(i), field.Typmod)
			}
		}
		return append(dst, '}'), err
	case t.Nesting == types.Map:
		dst = append(dst, '{')
		for i := 0; i < value.Array().Len() && err == nil; i++ {
			entry := value.Array().At(i)
			dst = append(jsontext.AppendQuoted(scalars.JSONComma(dst), f.jsonKey(entry.Field(0))), ':')
			dst, err = f.appendJSON(dst, entry.Field(1), t.Elem.Fields[1].Typmod)
		}
		return append(dst, '}'), err
	case t.Kind == types.KindArray:
		if len(value.Array().Dims()) > 1 {
			return nil, pgerr.Unsupported("spark.to_json of an array of several dimensions")
		}
		dst = append(dst, '[')
		for i := 0; i < value.Array().Len() && err == nil; i++ {
			dst, err = f.appendJSON(scalars.JSONComma(dst), value.Array().At(i), typmod)
		}
		return append(dst, ']'), err
	case typing.IsMoment(t) || t == types.Interval:
		written, err := f.writeField(value, typmod)
		return jsontext.AppendQuoted(dst, written), err
	case t == types.JSONB:
		return append(dst, variantText(jsonb.Value(value.Bytes()))...), nil
	case t == types.Bytea:
		return jsontext.AppendQuoted(dst, base64.StdEncoding.EncodeToString([]byte(value.Bytes()))), nil
	case t == types.Bool || t.Category == types.CategoryNumeric:
		if written := scalars.JavaValue(c, value).Text; !strings.ContainsAny(written, "NI") { // NaN and Infinity are strings
			return append(dst, written...), nil
		}
	}
	return jsontext.AppendQuoted(dst, scalars.JavaValue(c, value).Text), nil
}

func schemaType(args []expr.Expr) (*types.Type, error) {
	schema, ok := args[1].(*expr.Const)
	if !ok {
		return nil, packkit.Invalid("the schema of from_json must be a literal")
	}
	if parsed, ok := syntax.ParseSchema(fmt.Sprint(schema.Value)); ok && parsed.Parts != nil &&
		(parsed.Name != "struct" || parsed.Parts[0].Field != "") {
		field, err := schemaField(parsed)
		return field.Type, err
	}
	return nil, packkit.Invalid(`"%v" is not the schema of an array, a map or a struct`, schema.Value)
}

var plainTypeSyntax = regexp.MustCompile(`^(\w+)(?:\((\d{1,2})(?:,(\d{1,2}))?\))?$`)

func schemaField(written syntax.Type) (types.Field, error) {
	field := types.Field{Name: written.Field, Typmod: types.NoTypmod}
	parts := make([]types.Field, len(written.Parts))
	for i, part := range written.Parts {
		var err error
		if parts[i], err = schemaField(part); err != nil {
			return field, err
		}
	}
	switch m := plainTypeSyntax.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(written.Name, " ", ""))); {
	case written.Name == "array" && len(parts) == 1:
		field.Type = types.ListOf(parts[0].Type)
	case written.Name == "map" && len(parts) == 2 && parts[0].Type == types.Text:
		field.Type = types.MapOf(types.Text, parts[1].Type)
	case written.Name == "struct":
		field.Type = types.StructOf(parts...)
	case m == nil || typeNames[m[1]] == nil:
		return field, packkit.Invalid("from_json cannot read the type %s", written.Name)
	default:
		if field.Type = typeNames[m[1]]; field.Type == types.Numeric {
			precision, _ := strconv.Atoi(cmp.Or(m[2], "10")) // the syntax allows only digits
			scale, _ := strconv.Atoi(cmp.Or(m[3], "0"))
			field.Typmod = numeric.Typmod(precision, scale)
		}
	}
	return field, nil
}

func fromJSON(c *ext.Context, document, options string) (types.Value, error) {
	f, t := formatOf(c, options), c.ResultType()
	if strings.TrimSpace(document) == "" {
		return nil, ext.ErrNull
	}
	v, ok := readJSONText(f.strictJSON(document))
	if f.misfit = !ok; f.misfit {
		return f.result(nil, document)
	}
	if v.IsObject() && t.IsArray() && t.Elem.Kind == types.KindRecord {
		v = "[" + v + "]"
	}
	value, _ := f.jsonValue(v, typing.Plain(t))
	return f.result(value, document)
}

// jsonValue reads v as a type. Only a struct survives a part that does not fit.
func (f *textFormat) jsonValue(v jsontext.Value, to types.Field) (_ types.Value, fits bool) {
	var elems []types.Value
	switch t := to.Type; {
	case v == "null" && t != types.JSONB:
		return nil, true
	case t.Kind == types.KindRecord && v.IsObject():
		record := make(types.RecordValue, len(t.Fields))
		for key, member := range v.Members() {
			if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == key }); i >= 0 {
				record[i], _ = f.jsonValue(member, t.Fields[i])
			}
		}
		return record, true
	case t.Nesting == types.Map && v.IsObject():
		places := map[string]int{}
		for key, member := range v.Members() {
			value, fits := f.jsonValue(member, t.Elem.Fields[1])
			if !fits {
				return nil, false
			} else if _, repeated := places[key]; !repeated {
				places[key], elems = len(elems), append(elems, nil)
			}
			elems[places[key]] = types.RecordValue{key, value}
		}
	case t.IsArray() && v.IsArray():
		for elem := range v.Elements() {
			value, fits := f.jsonValue(elem, typing.Elem(to))
			if elems = append(elems, value); !fits {
				return nil, false
			}
		}
	default:
		value := f.jsonScalar(v, to)
		f.misfit = f.misfit || value == nil
		return value, value != nil
	}
	return types.NewArray(elems...), true
}

// jsonScalar returns nil for what does not fit.
func (f *textFormat) jsonScalar(v jsontext.Value, to types.Field) types.Value {
	number, whole := scalars.IsJSONNumber(v)
	s, _ := v.Text()
	switch t := to.Type; {
	case t == types.Text:
		return jsonAsText(v)
	case t == types.JSONB:
		variant, err := jsonb.Parse(string(v))
		return f.fitting(string(variant), err)
	case t == types.Bytea && v.IsString():
		data, err := base64.StdEncoding.DecodeString(s)
		return f.fitting(string(data), err)
	case t == types.TimestampTZ && whole:
		seconds, _ := strconv.ParseInt(s, 10, 64) // too large a number is out of range below
		instant, err := scalars.FromUnix(seconds, datetime.MicrosPerSecond)
		return f.fitting(int64(instant), err)
	case typing.IsTinyint(to) && whole && !strings.HasPrefix(s, "-"): // which Spark reads up to 255
		n, err := strconv.ParseUint(s, 10, 8)
		return f.fitting(int64(int8(n)), err)
	case t == types.Numeric,
		t == types.Bool && !v.IsString(),
		t.Kind == types.KindFloat && (number || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, s)),
		typing.IsInteger(t) && whole,
		(typing.IsMoment(t) || t == types.Interval) && v.IsString():
		return f.readField(s, to)
	}
	return nil
}
