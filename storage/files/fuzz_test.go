package files

import (
	"bytes"
	"context"
	stdcsv "encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/cache"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
	"github.com/pgsparkd/pgsparkd/vector"
)

// heldBytes is a store of one file.
type heldBytes struct {
	objectstore.Store
	data []byte
}

func (h heldBytes) ReadAt(_ context.Context, _ objectstore.Entry, p []byte, offset int64) error {
	copy(p, h.data[offset:])
	return nil
}

// openBytes calls a format itself, so that its panics are not recovered.
func openBytes(t *testing.T, format string, data []byte, options extensions.Options) (plan.Table, error) {
	l := &Library{Config: Config{Formats: Formats.Load().TableSources, Cache: cache.New(memory.NewBudget(32 << 20))}}
	source, file := l.format(format), l.newFile(heldBytes{data: data}, objectstore.Entry{Size: int64(len(data))})
	if source.Open != nil {
		return source.Open(t.Context(), file, options)
	}
	evidence, err := source.Inspect(t.Context(), file, options)
	if err != nil {
		return nil, err
	}
	decided, err := source.Decide(t.Context(), []any{evidence}, options)
	if err != nil {
		return nil, err
	}
	return decided[0].Table, decided[0].Err
}

// readAll reads and prints whatever can be read, and returns the errors of the rest.
func readAll(t *testing.T, table plan.Table) (failures []error) {
	const mostSegments = 20
	for _, s := range table.Segments()[:min(len(table.Segments()), mostSegments)] {
		for column := range table.Fields() {
			s.Stats(column)
			readIndexes(t, s, column, table.Fields()[column].Type)
			packed, err := s.Column(t.Context(), column)
			if err != nil {
				failures = append(failures, err)
				continue
			} else if packed.Len() != s.Rows() {
				t.Fatalf("column %d has %d of %d rows", column, packed.Len(), s.Rows())
			}
			var v vector.Vector
			packed.Read(&v, 0, min(s.Rows(), 1000))
			for row := range v.Len() {
				show(v.At(row))
			}
		}
	}
	return failures
}

// readIndexes asks what a scan may ask before it decodes a column.
func readIndexes(t *testing.T, s plan.Segment, column int, typ *types.Type) {
	indexed, ok := s.(plan.Indexed)
	if !ok {
		return
	}
	for _, page := range indexed.PageStats(t.Context(), column) {
		if page.Start < 0 || page.End > s.Rows() {
			t.Fatalf("column %d has a page from row %d to %d of %d", column, page.Start, page.End, s.Rows())
		}
	}
	if least := s.Stats(column).Min; least != nil {
		indexed.MayContain(t.Context(), column, vector.Of(typ, least))
	}
	row := s.Rows() / 2
	if part, first, err := indexed.ColumnPart(t.Context(), column, row, row+1); err == nil {
		var v vector.Vector
		part.Read(&v, row-first, row-first+1)
		show(v.At(0))
	}
}

var fuzzedColumns = []testColumn{
	ints("n", "[1, null, 3, 3, 3, -9]"), {"s", arrow.BinaryTypes.String, `["a", "a", null, "", "long enough", "a"]`},
	{"d", &arrow.Decimal128Type{Precision: 20, Scale: 2}, `["1.5", null, "-2", "0", "7", "7"]`},
	{"b", arrow.FixedWidthTypes.Boolean, "[true, false, null, true, true, true]"},
	{
		"m", arrow.MapOf(arrow.BinaryTypes.String, arrow.ListOf(arrow.PrimitiveTypes.Float64)),
		`[[{"key": "k", "value": [1, null]}], [], null, [], [], [{"key": "", "value": null}]]`,
	},
}

func FuzzParquet(f *testing.F) {
	for _, column := range fuzzedColumns {
		f.Add(encode([]testColumn{column}))
		for _, options := range layouts {
			f.Add(encode([]testColumn{column}, options...))
		}
	}
	for i, encoding := range map[int]parquet.Encoding{0: parquet.Encodings.DeltaBinaryPacked, 1: parquet.Encodings.DeltaByteArray} {
		f.Add(encode(fuzzedColumns[i:i+1], parquet.WithDictionaryDefault(false), parquet.WithEncoding(encoding)))
	}
	for _, name := range []string{"page_index", "bloom_filter"} { // by pyarrow and by DuckDB
		f.Add(must(os.ReadFile("testdata/" + name + ".parquet")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := openBytes(t, "parquet", data, nil); err == nil {
			readAll(t, table)
		}
	})
}

// FuzzParquetPages keeps the footer whole, so that all that it tries reaches the decoders.
func FuzzParquetPages(f *testing.F) {
	var files [][]byte
	for _, options := range [][]parquet.WriterProperty{
		nil, {parquet.WithDictionaryDefault(false)}, {parquet.WithDataPageVersion(parquet.DataPageV2)}, layouts["dictionary"],
		{parquet.WithDictionaryDefault(false), parquet.WithEncodingFor("n", parquet.Encodings.DeltaBinaryPacked), parquet.WithEncodingFor("s", parquet.Encodings.DeltaByteArray)},
	} {
		files = append(files, encode(fuzzedColumns, options...))
		for at := uint16(0); at < 600; at += 37 {
			f.Add(uint8(len(files)-1), at, []byte{0xff, 3})
		}
	}
	f.Fuzz(func(t *testing.T, file uint8, at uint16, patch []byte) {
		data := slices.Clone(files[int(file)%len(files)])
		pages := data[:len(data)-8-int(data[len(data)-8])-256*int(data[len(data)-7])]
		copy(pages[int(at)%len(pages):], patch)
		readAll(t, must(openBytes(t, "parquet", data, nil)))
	})
}

func encodeArrow(columns []testColumn, asFile bool, options ...ipc.Option) []byte {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range columns {
		values, _, err := array.FromJSON(arrowmemory.DefaultAllocator, c.typ, strings.NewReader(c.values))
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.typ, Nullable: true}), append(arrays,
			must(values, err))
	}
	var file appendOnly
	record := array.NewRecord(arrow.NewSchema(fields, nil), arrays, -1)
	var w interface {
		io.Closer
		Write(arrow.Record) error
	} = ipc.NewWriter(&file, append(options, ipc.WithSchema(record.Schema()))...)
	if asFile {
		w = must(ipc.NewFileWriter(&file, append(options, ipc.WithSchema(record.Schema()))...))
	}
	must(0, w.Write(record))
	must(0, w.Write(record))
	must(0, w.Close())
	return file.Bytes()
}

type appendOnly struct{ bytes.Buffer }

func (a *appendOnly) Seek(int64, int) (int64, error) { return int64(a.Len()), nil }

func TestArrowBatchOfNothing(t *testing.T) {
	nulls := func(rows int) error {
		var file bytes.Buffer
		record := array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.Null, Nullable: true}}, nil),
			[]arrow.Array{array.NewNull(rows)}, -1)
		must(0, ipc.NewWriter(&file, ipc.WithSchema(record.Schema())).Write(record))
		_, err := openBytes(t, "arrow", file.Bytes(), nil)
		return err
	}
	if err := nulls(1_000_000); err != nil {
		t.Error(err)
	}
	if err := nulls(1_000_000_000); err == nil || !strings.Contains(err.Error(), "claims 1000000000 values") {
		t.Error(err)
	}
}

func FuzzArrow(f *testing.F) {
	for _, column := range fuzzedColumns {
		f.Add(encodeArrow([]testColumn{column}, true))
		f.Add(encodeArrow([]testColumn{column}, false, ipc.WithLZ4()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := openBytes(t, "arrow", data, nil); err == nil {
			readAll(t, table)
		}
	})
}

// FuzzCSV holds that a guessed type suits every value, and that the fields are those that the standard library finds.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,\"x\"\"y\"\r\n2,\"line\nbreak\"\n", "Title\n\nn;d;t\n1.234,5;31.01.2024;2024-01-02T03:04:05.5+01:00\nTotal;;\n", "\uFEFFsep=|\na|b\n(1.5)|1e-7\n",
		"a\tb\n\"x\" y\t3/4/24 1:02 PM\n", "a, b,\n007, \"q\\\"\",\n,,\n", "x,y\n31 Jan 2024,t\n\"Feb 3, 2024\",f\n", "k,v\na,1\nb,2\nTotal,3", "\"\n\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := openBytes(t, "csv", data, nil); err == nil {
			for _, err := range readAll(t, table) {
				if !strings.Contains(err.Error(), "ambiguous") {
					t.Error(err)
				}
			}
		}
		records, err := stdcsv.NewReader(bytes.NewReader(data)).ReadAll()
		if _, isText := strings.CutPrefix(string(data), "a"); err != nil || !isText ||
			bytes.ContainsAny(data, "\r\x00\x1a `\t\uFFFD#*†©") || len(records[0]) < 2 || len(records[0]) > 1000 {
			return
		}
		table, err := openBytes(t, "csv", data, extensions.Options{"delimiter": ",", "escape": `"`, "header": "off",
			"types": "text", "keep_empty_rows": "on", "keep_totals": "on"})
		if err != nil {
			t.Fatal(err)
		}
		for column := range table.Fields() {
			var want []string
			for _, record := range records {
				want = append(want, strings.ReplaceAll(record[column], "NULL", ""))
			}
			if got := must(scan(t, table, column)); strings.ReplaceAll(fmt.Sprintf("%q", got), "NULL", "") != fmt.Sprintf("%q", want) {
				t.Errorf("column %d is %q, want %q", column, got, want)
			}
		}
	})
}

// TestRandomText holds that whatever opens can be read, with and without its bad lines.
func TestRandomText(t *testing.T) {
	pieces := map[string][]string{
		"csv": {
			",", ",", ",", ";", "\t", "\n", "\n", "\n", "\r\n", "\r", `"`, `""`, `\`, " ", "# ", "#", "a", "b", "1", "2.5",
			"2020", "-", "NA", "$",
			"%", "kg", "Total", "Source: x", "(2 rows)", "24/01/15", "\xff", "\x00", "```",
		},
		"json": {
			`{"a": 1}`, `{"a": "x"}`, `{"a":`, "{", "}", `"`, "\n", "\n", "\n", "\r", ",", "[", "]", " ", "x", "\xff", "\x00",
		},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 6000 {
		format := []string{"csv", "csv", "json"}[i%3]
		var data []byte
		for range random.IntN(30) {
			data = append(data, pieces[format][random.IntN(len(pieces[format]))]...)
		}
		for _, options := range []extensions.Options{nil, {"on_error": "skip"}} {
			table, err := openBytes(t, format, data, options)
			if err != nil {
				continue
			}
			for _, err := range readAll(t, table) {
				if !strings.Contains(err.Error(), "ambiguous") {
					t.Errorf("%q with %v: %v", data, options, err)
				}
			}
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a": 1, "b": {"c": [1.5, NaN, null]}, "d": "2024-01-02"}` + "\n" +
		`{"a": "x", "b": {"e": [[], [true]]}, "d": null}`))
	f.Add([]byte(`{"a": 0, NaN : "b"}`))
	f.Add([]byte(`[{"a": [1, {}]}, {"a": 1e400, "\u00e9": "\ud83d\ude00"},]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := openBytes(t, "json", data, nil); err == nil {
			readAll(t, table)
		}
	})
}
