package spark

// What the functions for JSON, CSV and XML share: their options, their schemas and the text of a field.

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// timeOptions are known to all of them.
const timeOptions = "dateformat timestampformat timestampntzformat "

// optionsOf returns the options in any last argument, as a text that a kernel is given. Their names are in lower case.
func optionsOf(b ext.Caster, function, known string, given []expr.Expr) (expr.Expr, error) {
	options := url.Values{}
	if len(given) > 0 {
		literal, ok := b.Folded(typing.Unpacked(given[0])).(*expr.Const)
		if !ok || literal.T.Nesting != types.Map || literal.Value == nil {
			return nil, packkit.Invalid("the options of %s must be a constant map", function)
		}
		for _, entry := range literal.Value.(*types.ArrayValue).Elems {
			name, _ := entry.(types.RecordValue)[0].(string)
			value, isText := entry.(types.RecordValue)[1].(string)
			if !isText {
				return nil, packkit.Invalid("the options of %s must be strings", function)
			}
			isMode := strings.EqualFold(value, "permissive") || strings.EqualFold(value, "failfast")
			if name = strings.ToLower(name); !slices.Contains(strings.Fields(known), name) || name == "mode" && !isMode {
				return nil, pgerr.Unsupported("the option %s = %s of %s", name, value, function)
			}
			options.Set(name, value)
		}
	}
	return typing.Text(options.Encode()), nil
}

// withOptions makes a function and its overload with options. Build is given those as its last argument.
func withOptions(
	name, known string, build func(ext.Caster, []expr.Expr) (expr.Expr, error), result *types.Type, params ...*types.Type,
) []*ext.Function {
	f := ext.Builder(name, func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
		options, err := optionsOf(b.(ext.Caster), name, known, args[len(params):])
		if err != nil {
			return nil, err
		}
		return build(b.(ext.Caster), append(slices.Clone(args[:len(params)]), options))
	})
	return []*ext.Function{f.Named(name).Signature(result, params...), f.Signature(result, append(params, types.Any)...)}
}

// giving builds the call of a kernel that makes a text.
func giving(f *ext.Function) func(ext.Caster, []expr.Expr) (expr.Expr, error) {
	return func(_ ext.Caster, args []expr.Expr) (expr.Expr, error) { return f.Call(types.Text, args...), nil }
}

// schemaOf reads the argument that says what a text is read as.
func schemaOf(b ext.Caster, function string, arg expr.Expr) (types.Field, error) {
	schema, ok := typing.Literal(b.Folded(arg))
	switch {
	case !ok:
		return types.Field{}, packkit.Invalid("the schema of %s must be a constant string", function)
	case strings.HasPrefix(strings.TrimSpace(schema), "{"):
		return types.Field{}, pgerr.Unsupported("a schema that is written in JSON")
	}
	return grammar.Spark.ParseType(schema)
}

// readingStruct builds the call of a kernel that reads a text as the struct of a schema.
func readingStruct(f *ext.Function, isRead func(types.Field) bool) func(ext.Caster, []expr.Expr) (expr.Expr, error) {
	return func(b ext.Caster, args []expr.Expr) (expr.Expr, error) {
		to, err := schemaOf(b, f.Definition.Name, args[1])
		if err != nil {
			return nil, err
		}
		if to.Type.Kind != types.KindRecord || slices.ContainsFunc(to.Type.Fields,
			func(f types.Field) bool { return !isRead(f) }) {
			return nil, pgerr.Unsupported("%s to the type %s", f.Definition.Name, typeName(to))
		}
		return f.Call(to.Type, args[0], args[2]), nil
	}
}

func isPlainField(f types.Field) bool {
	t := f.Type
	return typing.IsNumber(t) || typing.IsMoment(t) || t == types.Text || t == types.Bool || t == types.Interval
}

// textFormat reads or writes one text.
type textFormat struct {
	*ext.Context
	options url.Values
	// misfit is set once a part has not been of its type.
	misfit bool
}

func formatOf(c *ext.Context, options string) *textFormat {
	parsed, _ := ext.Prepare(c, options, url.ParseQuery) // which optionsOf has encoded
	return &textFormat{Context: c, options: parsed}
}

func (f *textFormat) isSet(option, value string) bool {
	return strings.EqualFold(f.options.Get(option), value)
}

// result returns what was read. A struct that could not be has only NULLs.
func (f *textFormat) result(value types.Value, text string) (types.Value, error) {
	if f.misfit && f.isSet("mode", "failfast") {
		return nil, packkit.Invalid("a record does not fit its schema: %.100s", text)
	}
	t := f.ResultType()
	if value == nil && t.Kind == types.KindRecord {
		value = make(types.RecordValue, len(t.Fields))
	}
	for i, field := range t.Fields {
		if f.misfit && isCorruptRecord(field) {
			value.(types.RecordValue)[i] = text
		}
	}
	return value, nil
}

// isCorruptRecord finds the field that is given the whole of a text which does not fit.
func isCorruptRecord(f types.Field) bool { return f.Name == "_corrupt_record" && f.Type == types.Text }

// fitting returns a value, or NULL if there was an error.
func (f *textFormat) fitting(value types.Value, err error) types.Value {
	if err != nil {
		f.misfit = true
		return nil
	}
	return value
}

var patternOptions = map[*types.Type]string{
	types.Date: "dateformat", types.TimestampTZ: "timestampformat", types.Timestamp: "timestampntzformat",
}

func (f *textFormat) readMoment(s string, t *types.Type) (int64, error) {
	m, err := javatime.ReadSparkTimestamp(s, &f.Settings().Settings)
	if pattern := f.options.Get(patternOptions[t]); pattern != "" {
		var p *javatime.Pattern
		if p, err = ext.Prepare(f.Context, pattern, javatime.Spark); err == nil {
			m, err = p.Read(s, f.Settings().Zone)
		}
	}
	if err != nil {
		return 0, err
	}
	return inSessionZone(f.Context, m, t)
}

// readField reads what [isPlainField] allows.
func (f *textFormat) readField(s string, to types.Field) types.Value {
	switch t := to.Type; {
	case t == types.Text:
		return s
	case t == types.Bool && (strings.EqualFold(s, "true") || strings.EqualFold(s, "false")):
		return strings.EqualFold(s, "true")
	case typing.IsTinyint(to):
		return f.fitting(strconv.ParseInt(s, 10, 8))
	case typing.IsInteger(t):
		return f.fitting(typing.ReadInteger(s, t))
	case t.Kind == types.KindFloat:
		return f.fitting(typing.ReadFloat(cmp.Or(map[string]string{"Inf": "Infinity", "-Inf": "-Infinity"}[s], s), t))
	case t == types.Numeric:
		n, err := typing.ReadDecimal(strings.ReplaceAll(s, ",", ""))
		if err == nil {
			n, err = n.ApplyTypmod(to.Typmod)
		}
		return f.fitting(n, err)
	case typing.IsMoment(t):
		return f.fitting(f.readMoment(s, t))
	case t == types.Interval:
		return f.fitting(readInterval(s, to.Typmod))
	}
	f.misfit = true
	return nil
}

var usualPatterns = map[*types.Type]string{
	types.TimestampTZ: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", types.Timestamp: "yyyy-MM-dd'T'HH:mm:ss.SSS",
}

// writeField is a cast to a string, but for the patterns of times.
func (f *textFormat) writeField(value vector.Ref, typmod int32) (string, error) {
	pattern := cmp.Or(f.options.Get(patternOptions[value.Type()]), usualPatterns[value.Type()])
	if pattern == "" {
		written, err := appendText(f.Context, nil, value, typmod)
		return string(written), err
	}
	p, err := ext.Prepare(f.Context, pattern, javatime.Spark)
	m, valueErr := momentOf(f.Context, value)
	if err = cmp.Or(err, valueErr); err != nil {
		return "", err
	}
	written, err := p.Append(nil, m)
	return string(written), err
}
