package files

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/parquet"
	parquetfile "github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// Some writers declare a map's key optional, which is fine until one is NULL.
func TestParquetMapWithOptionalKey(t *testing.T) {
	read := func(keyLevel int16) []error {
		optional, repetitions := parquet.Repetitions.Optional, parquet.Repetitions
		entry := must(schema.NewGroupNode("key_value", repetitions.Repeated,
			schema.FieldList{schema.NewInt32Node("key", optional, -1), schema.NewInt32Node("value", optional, -1)}, -1))
		m := must(schema.NewGroupNodeConverted("m", repetitions.Required, schema.FieldList{entry},
			schema.ConvertedTypes.Map, -1))
		var data bytes.Buffer
		w := parquetfile.NewParquetWriter(&data,
			must(schema.NewGroupNode("root", repetitions.Required, schema.FieldList{m}, -1)))
		group := w.AppendRowGroup()
		for _, level := range []int16{keyLevel, 2} {
			must(must(group.NextColumn()).(*parquetfile.Int32ColumnChunkWriter).WriteBatch([]int32{7}, []int16{level},
				[]int16{0}))
		}
		must(0, w.Close())
		return readAll(t, must(openBytes(t, "parquet", data.Bytes(), nil)))
	}
	if failures := read(2); failures != nil {
		t.Error(failures)
	}
	if failures := read(1); !strings.Contains(fmt.Sprint(failures), "a map's key is NULL") {
		t.Error(failures)
	}
}
