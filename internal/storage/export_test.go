package storage

import (
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// Parquet returns a file whose columns are given as pairs of a name and a JSON array, of text if it has a quote and otherwise of integers.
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
