package publish

import (
	"io"

	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/sqljson"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// writeJSON writes an object a line. In a file named .json, which must be one document, they are within an array.
func writeJSON(o *Output, to io.Writer, rows Rows) error {
	var opening, between, after, closing string
	if extension, _ := splitName(o.Path); extension == ".json" && o.keys == nil {
		opening, between, closing = "[\n", ",\n", "\n]\n"
	} else {
		after = "\n"
	}
	keys := make([][]byte, len(o.written))
	for i, f := range o.written {
		keys[i] = append(jsontext.AppendQuoted([]byte{','}, f.Name), ':')
	}
	keys[0][0] = '{'
	line, separator := []byte(opening), ""
	err := rows(func(b *vector.Batch) error {
		for row := range b.Len {
			line = append(line, separator...)
			start := len(line)
			for i, column := range b.Columns {
				line = appendValue(append(line, keys[i]...), column.At(row), o.Settings)
			}
			joinLines(line[start:])
			line = append(append(line, '}'), after...)
			if _, err := to.Write(line); err != nil {
				return err
			}
			line, separator = line[:0], between
		}
		return nil
	})
	if err == nil && closing != "" {
		_, err = to.Write(append(line, closing...))
	}
	return err
}

// appendValue is like to_json, but writes NaN and the infinities as Python does.
// As strings they would spoil their column's type.
// A list, a map or a struct is written as the jsonb that clients see.
func appendValue(dst []byte, value vector.Ref, settings *types.Settings) []byte {
	t := value.Type()
	if !value.IsNull() && (t.Kind == types.KindFloat || t.Kind == types.KindNumeric || t.Nesting != types.NotNested) {
		return value.AppendText(dst, settings)
	}
	return sqljson.Append(dst, value, settings)
}

// joinLines replaces the line ends that a value of the type json keeps between its tokens. Strings have none.
func joinLines(text []byte) {
	for i, b := range text {
		if b == '\n' || b == '\r' {
			text[i] = ' '
		}
	}
}
