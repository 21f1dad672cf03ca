package files

import (
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/metadata"
)

// Parquet returns a file whose columns are given as pairs of a name and a JSON array,
// of text if it has a quote and otherwise of integers.
func Parquet(pairs ...string) string { return string(encode(columnsOf(pairs))) }

// Arrow is like Parquet, but each row is there twice.
func Arrow(asFile bool, pairs ...string) string { return string(encodeArrow(columnsOf(pairs), asFile)) }

func columnsOf(pairs []string) (columns []testColumn) {
	for i := 0; i < len(pairs); i += 2 {
		column := ints(pairs[i], pairs[i+1])
		if strings.Contains(column.values, `"`) {
			column.typ = arrow.BinaryTypes.String
		}
		columns = append(columns, column)
	}
	return columns
}

// WithFieldID gives the first column of a Parquet file an ID.
func WithFieldID(file string, id int32) string {
	return string(amended([]byte(file), func(f *metadata.FileMetaData) { f.FileMetaData.Schema[1].FieldID = &id }))
}

// UnmarkedVariant returns a Parquet file whose column v is the variant true, as Spark 4.0 lays it out.
func UnmarkedVariant() string {
	parts := arrow.StructOf(nullable("value", arrow.BinaryTypes.Binary), nullable("metadata", arrow.BinaryTypes.Binary))
	return string(encode([]testColumn{{"v", parts, `[{"value": "BA==", "metadata": "AQAA"}]`}}))
}

// CheckpointWithNUL returns that of a Delta table with the column n and the file a.parquet.
func CheckpointWithNUL() string {
	text := arrow.BinaryTypes.String
	add := arrow.StructOf(nullable("path", text), nullable("stats_parsed", arrow.StructOf(nullable("least", text))))
	table := arrow.StructOf(nullable("format", arrow.StructOf(nullable("provider", text))), nullable("schemaString", text))
	const schema = `"{\"type\": \"struct\", \"fields\": [{\"name\": \"n\", \"type\": \"long\"}]}"`
	return string(encode([]testColumn{
		{"add", add, `[{"path": "a.parquet", "stats_parsed": {"least": "a\u0000"}}, null, null]`},
		{"metaData", table, `[null, {"format": {"provider": "parquet"}, "schemaString": ` + schema + `}, null]`},
		{
			"protocol", arrow.StructOf(nullable("minReaderVersion", arrow.PrimitiveTypes.Int32)),
			`[null, null, {"minReaderVersion": 1}]`,
		},
	}))
}
