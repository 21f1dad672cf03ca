package spark

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const csvOptions = timeOptions + "mode sep delimiter nullvalue"

func injectCSV(x *ext.Extensions) {
	packkit.Define(x, "Reads a line of CSV as the struct of a schema. What does not fit is NULL.",
		"from_csv('1;x', 'a INT, b STRING', map('sep', ';'))", `{"a": 1, "b": "x"}`,
		withOptions("from_csv", csvOptions, readingStruct(fromCSV, isPlainField), types.AnyRecord, types.Text, types.Text)...)
	packkit.Define(x, "A struct as a line of CSV.", "to_csv(named_struct('a', 1, 'b', 'x,y'))", `1,"x,y"`,
		withOptions("to_csv", csvOptions, giving(toCSV), types.Text, types.AnyRecord)...)
	packkit.Define(x, "The schema of a line of CSV.", "schema_of_csv('1,a')", "STRUCT<_c0: INT, _c1: STRING>",
		withOptions("schema_of_csv", "sep delimiter", giving(schemaOfCSV), types.Text, types.Text)...)
}

func (f *textFormat) separator() string {
	return cmp.Or(f.options.Get("sep"), f.options.Get("delimiter"), ",")
}

var (
	quotedField  = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"`)
	csvEscapes   = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	csvUnescapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// csvFields splits a line. A backslash escapes a quote, and a field with any other quote in it is taken as it stands.
func (f *textFormat) csvFields(line string) (fields []string) {
	for more := true; more; {
		var field string
		if m := quotedField.FindStringSubmatch(line); m != nil && strings.HasPrefix(line[len(m[0]):]+f.separator(),
			f.separator()) {
			field = csvUnescapes.Replace(m[1])
			_, line, more = strings.Cut(line[len(m[0]):], f.separator())
		} else {
			field, line, more = strings.Cut(line, f.separator())
		}
		fields = append(fields, field)
	}
	return fields
}

var fromCSV = ext.Func3("from_csv", func(c *ext.Context, line, options string) (types.Value, error) {
	f, columns := formatOf(c, options), c.ResultType().Fields
	fields, row := f.csvFields(line), make(types.RecordValue, len(columns))
	if i := slices.IndexFunc(columns, isCorruptRecord); i >= 0 && i <= len(fields) {
		fields = slices.Insert(fields, i, "")
	}
	f.misfit = len(fields) != len(row)
	for i, field := range fields[:min(len(fields), len(row))] {
		if field != "" && field != f.options.Get("nullvalue") {
			row[i] = f.readField(field, columns[i])
		}
	}
	return f.result(row, line)
}).Stable()

var toCSV = ext.Func3("to_csv", func(c *ext.Context, row vector.Ref, options string) (string, error) {
	f, fields := formatOf(c, options), make([]string, len(row.Type().Fields))
	for i, column := range row.Type().Fields {
		if fields[i] = f.options.Get("nullvalue"); row.Field(i).IsNull() {
			continue
		} else if column.Type == types.Bytea || column.Type.IsJSONB() {
			return "", pgerr.Unsupported("to_csv of the type %s", column.Type)
		}
		written, err := f.writeField(row.Field(i), column.Typmod)
		if err != nil {
			return "", err
		}
		fields[i] = typing.Trimmed(written)
		if fields[i] == "" || strings.ContainsAny(fields[i], "\"\r\n") || strings.Contains(fields[i], f.separator()) {
			fields[i] = `"` + csvEscapes.Replace(fields[i]) + `"`
		}
	}
	return strings.Join(fields, f.separator()), nil
}).Stable()

var schemaOfCSV = ext.Func3("schema_of_csv", func(c *ext.Context, line, options string) (string, error) {
	row := &schema{name: "STRUCT"}
	for i, field := range formatOf(c, options).csvFields(line) {
		guessed := schemaOfText(field)
		if _, err := strconv.ParseInt(field, 10, 32); err == nil {
			guessed.name = "INT"
		}
		row.parts = append(row.parts, namedSchema{"_c" + strconv.Itoa(i), guessed})
	}
	return row.write("STRING"), nil
})
