package files

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/cache"
	"github.com/pgsparkd/pgsparkd/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testColumn has its values as a JSON array.
type testColumn struct {
	name   string
	typ    arrow.DataType
	values string
}

func ints(name, values string) testColumn {
	return testColumn{name, arrow.PrimitiveTypes.Int64, values}
}

func encode(columns []testColumn, options ...parquet.WriterProperty) []byte {
	var fields []arrow.Field
	var arrays [][]arrow.Array
	for _, c := range columns {
		values, _, err := array.FromJSON(arrowmemory.DefaultAllocator, c.typ, strings.NewReader(c.values),
			array.WithUseNumber())
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.typ, Nullable: true}), append(arrays,
			[]arrow.Array{must(values, err)})
	}
	var file bytes.Buffer
	rows := array.NewTableFromSlice(arrow.NewSchema(fields, nil), arrays)
	if err := pqarrow.WriteTable(rows, &file, 1<<20, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// save writes a file, and the folders that it is in.
func save(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func saveColumns(t *testing.T, path string, columns ...testColumn) string {
	t.Helper()
	return save(t, path, encode(columns))
}

func sourceOf(location string) plan.Source {
	return sourceWithin(memory.NewBudget(256<<20), location)
}

func sourceWithin(budget *memory.Budget, location string) plan.Source {
	library := must(NewLibrary(Config{Allowed: []string{location}, Formats: Formats.Load().TableSources,
		Cache: cache.New(budget), Threads: 2}))
	return must(library.Source([]string{location}, nil))
}

func show(value vector.Ref) string {
	if value.IsNull() {
		return "NULL"
	}
	return string(value.AppendText(nil, types.DefaultSettings()))
}

// scan returns the text of each value of a column.
func scan(t *testing.T, table plan.Table, column int) (values []string, err error) {
	t.Helper()
	for _, s := range table.Segments() {
		packed, err := s.Column(t.Context(), column)
		if err != nil {
			return nil, err
		}
		var v vector.Vector
		packed.Read(&v, 0, s.Rows())
		for row := range v.Len() {
			values = append(values, show(v.At(row)))
		}
	}
	return values, nil
}

// read opens a source, and returns its first column on one line.
func read(t *testing.T, s plan.Source) (string, error) {
	t.Helper()
	table, err := s.Open(t.Context())
	if err != nil {
		return "", err
	}
	values, err := scan(t, table, 0)
	return strings.Join(values, "|"), err
}

func wantRows(t *testing.T, s plan.Source, want string) {
	t.Helper()
	if got, err := read(t, s); got != want || err != nil {
		t.Errorf("got %.200s, %v; want %.200s", got, err, want)
	}
}

func wantError(t *testing.T, err error, code pgerr.Code, words string) {
	t.Helper()
	if err == nil || pgerr.From(err).Code != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v; want %s with %q", err, code, words)
	}
}
