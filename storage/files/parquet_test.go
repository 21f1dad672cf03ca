package files

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var layouts = map[string][]parquet.WriterProperty{
	"dictionary": {parquet.WithCompression(compress.Codecs.Snappy)},
	"plain":      {parquet.WithDictionaryDefault(false), parquet.WithCompression(compress.Codecs.Gzip)},
	"version 2":  {parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithCompression(compress.Codecs.Zstd)},
	"tiny":       {parquet.WithMaxRowGroupLength(2), parquet.WithBatchSize(1), parquet.WithDictionaryPageSizeLimit(1)},
}

func TestTypes(t *testing.T) {
	number, fixed, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes.String
	point := arrow.StructOf(arrow.Field{Name: "x", Type: number.Int32, Nullable: true},
		arrow.Field{Name: "y", Type: arrow.ListOf(text), Nullable: true})
	for _, c := range []struct {
		typ                   arrow.DataType
		values, sqlType, want string
	}{
		{fixed.Boolean, `[true, null, false]`, "boolean", "t|NULL|f"},
		{number.Int8, `[-128, null, 127]`, "smallint", "-128|NULL|127"},
		{number.Uint16, `[65535]`, "integer", "65535"},
		{number.Int32, `[null, null, null]`, "integer", "NULL|NULL|NULL"},
		{number.Uint32, `[4294967295, 1]`, "bigint", "4294967295|1"},
		{number.Int64, `["-9223372036854775808", "9223372036854775807"]`, "bigint", "-9223372036854775808|9223372036854775807"},
		{number.Uint64, `[1, "18446744073709551615", null]`, "numeric", "1|18446744073709551615|NULL"},
		{number.Float32, `[0.1, null]`, "real", "0.1|NULL"},
		{number.Float64, `[0.1, "NaN", "-Inf"]`, "double precision", "0.1|NaN|-Infinity"},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["1.5", null, "-0.01"]`, "numeric(5,2)", "1.50|NULL|-0.01"},
		{&arrow.Decimal128Type{Precision: 38}, `["1", "-100000000000000000000"]`, "numeric(38,0)", "1|-100000000000000000000"},
		{text, `["é", "", null, "é"]`, "text", "é||NULL|é"},
		{text, `[null, null]`, "text", "NULL|NULL"},
		{arrow.BinaryTypes.Binary, `["AP8=", null]`, "bytea", `\x00ff|NULL`},
		{fixed.Date32, `["1969-12-31", null, "2024-02-29"]`, "date", "1969-12-31|NULL|2024-02-29"},
		{fixed.Time32ms, `["23:59:59.5"]`, "time without time zone", "23:59:59.5"},
		{fixed.Timestamp_ms, `["2024-01-02T03:04:05.006Z"]`, "timestamp with time zone", "2024-01-02 03:04:05.006+00"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `["1969-12-31T23:59:59.9999999"]`, "timestamp without time zone", "1969-12-31 23:59:59.999999"},
		{arrow.ListOf(text), `[["a", null, "a"], [], null, ["b c"]]`, "text[]", `{a,NULL,a}|{}|NULL|{"b c"}`},
		{arrow.ListOf(number.Int32), `[[], null]`, "integer[]", `{}|NULL`},
		{arrow.ListOf(arrow.ListOf(number.Int32)), `[[[1, null], [], null], [], null]`, "array(integer[])", `[[1, null], [], null]|[]|NULL`},
		{point, `[{"x": 1, "y": ["a"]}, null, {"x": null, "y": null}]`, "row(x integer, y text[])", `{"x": 1, "y": ["a"]}|NULL|{"x": null, "y": null}`},
		{arrow.ListOf(point), `[[null, {"x": 2, "y": []}], []]`, "array(row(x integer, y text[]))", `[null, {"x": 2, "y": []}]|[]`},
		{arrow.MapOf(text, point), `[[{"key": "k", "value": {"x": 3, "y": null}}], [], null]`, "map(text, row(x integer, y text[]))", `{"k": {"x": 3, "y": null}}|{}|NULL`},
	} {
		for layout, options := range layouts {
			t.Run(c.sqlType+" "+layout, func(t *testing.T) {
				s := sourceOf(save(t, filepath.Join(t.TempDir(), "t.parquet"),
					encode([]testColumn{{"c", c.typ, c.values}}, options...)))
				wantRows(t, s, c.want)
				table := must(s.Open(t.Context()))
				if field := table.Fields()[0]; field.Type.Format(field.Typmod) != c.sqlType {
					t.Errorf("the type is %s", field.Type.Format(field.Typmod))
				}
				checkStats(t, table, 0)
			})
		}
	}
}

// checkStats holds a column's statistics to its values.
func checkStats(t *testing.T, table plan.Table, column int) {
	t.Helper()
	for _, s := range table.Segments() {
		var v vector.Vector
		must(s.Column(t.Context(), column)).Read(&v, 0, s.Rows())
		stats := s.Stats(column)
		bounds := vector.Of(v.Type(), stats.Min, stats.Max)
		for row := range v.Len() {
			value := v.At(row)
			outside := stats.Min != nil && (vector.Compare(value, bounds.At(0)) < 0 || vector.Compare(value, bounds.At(1)) > 0)
			if value.IsNull() && stats.NoNulls || !value.IsNull() && outside {
				t.Fatalf("column %d has %s, against %+v", column, show(value), stats)
			}
		}
	}
}

func TestFooterGivesBounds(t *testing.T) {
	path := saveColumns(t, filepath.Join(t.TempDir(), "t.parquet"), ints("n", "[5, -3, 9]"),
		testColumn{"s", arrow.BinaryTypes.String, `["b", null, "é"]`})
	s := must(sourceOf(path).Open(t.Context())).Segments()[0]
	for column, want := range []plan.Stats{{Min: int64(-3), Max: int64(9), NoNulls: true}, {Min: "b", Max: "é"}} {
		got := s.Stats(column)
		if got.Distinct = 0; got != want {
			t.Errorf("column %d has %+v, want %+v", column, got, want)
		}
	}
}

func numbers(n int, value func(i int) int) (json, text string) {
	values := make([]string, n)
	for i := range values {
		values[i] = strconv.Itoa(value(i))
	}
	return "[" + strings.Join(values, ",") + "]", strings.Join(values, "|")
}

func TestLargeRowGroupIsSplit(t *testing.T) {
	const pieceRows = 128 << 10
	values, want := numbers(2*pieceRows+5, func(i int) int { return i * i % 1_000_003 })
	for _, pageBytes := range []int64{10_000, 300_000, 1 << 30} {
		s := sourceOf(save(t, filepath.Join(t.TempDir(), "t.parquet"),
			encode([]testColumn{ints("n", values)}, parquet.WithDataPageSize(pageBytes))))
		wantRows(t, s, want)
		if n := len(must(s.Open(t.Context())).Segments()); n != 3 {
			t.Errorf("there are %d segments", n)
		}
	}
}

func TestDeltaEncodedIntegers(t *testing.T) {
	values, want := numbers(1000, func(i int) int { return i*i*(1-i%3) + i%2<<40 })
	data := encode([]testColumn{ints("n", values)}, parquet.WithDictionaryDefault(false),
		parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked))
	wantRows(t, sourceOf(save(t, filepath.Join(t.TempDir(), "t.parquet"), data)), want)
}

func TestBadColumnLeavesOthersReadable(t *testing.T) {
	path := saveColumns(t, filepath.Join(t.TempDir(), "t.parquet"),
		testColumn{"nul", arrow.BinaryTypes.String, `["a\u0000"]`}, ints("n", "[7]"))
	table := must(sourceOf(path).Open(t.Context()))
	_, err := scan(t, table, 0)
	wantError(t, err, pgerr.CharacterNotInRepertoire, `column "nul"`)
	if got := must(scan(t, table, 1)); !slices.Equal(got, []string{"7"}) {
		t.Errorf("the last column is %v", got)
	}
}

// Damage to a value cannot be seen, but no damage may crash the reader or lose rows.
func TestDamagedFiles(t *testing.T) {
	values, _ := numbers(40, func(i int) int { return i % 7 })
	columns := []testColumn{
		ints("n", values),
		{"l", arrow.ListOf(arrow.BinaryTypes.String), "[" + strings.Repeat(`["a","b"],null,`, 19) + "[],[]]"},
	}
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "t.parquet")
	for _, layout := range []string{"dictionary", "plain", "version 2"} {
		clean, refused := encode(columns, layouts[layout]...), 0
		for at := range clean {
			data := slices.Clone(clean)
			data[at] ^= byte(1 + random.IntN(255))
			table, err := sourceOf(save(t, path, data)).Open(t.Context())
			for column := 0; err == nil && column < len(table.Fields()); column++ {
				for _, s := range table.Segments() {
					s.Stats(column)
				}
				var got []string
				if got, err = scan(t, table, column); err == nil && len(got) != 40 {
					t.Errorf("%s, byte %d: %d rows and no error", layout, at, len(got))
				}
			}
			if err != nil {
				refused++
			}
		}
		if refused < len(clean)/4 {
			t.Errorf("%s: only %d of %d faults were seen", layout, refused, len(clean))
		}
		_, err := read(t, sourceOf(save(t, path, clean[:len(clean)-1])))
		wantError(t, err, pgerr.DataCorrupted, "cut short")
	}
}

func TestDeepSchemaIsRefused(t *testing.T) {
	for depth, want := range map[int]pgerr.Code{64: "", 65: pgerr.ProgramLimitExceeded} {
		typ := arrow.PrimitiveTypes.Int32
		for range depth {
			typ = arrow.ListOf(typ)
		}
		nested := strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth)
		s := sourceOf(saveColumns(t, filepath.Join(t.TempDir(), "t.parquet"), testColumn{"c", typ, "[" + nested + "]"}))
		if _, err := read(t, s); want != "" {
			wantError(t, err, want, "more than 128 deep")
		} else {
			wantRows(t, s, nested)
		}
	}
}

// publicFile names a file of the data folder of github.com/apache/parquet-testing.
func publicFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("PARQUET_TEST_DATA")
	if dir == "" {
		t.Skip("PARQUET_TEST_DATA does not name the data folder of apache/parquet-testing")
	}
	return filepath.Join(dir, name)
}

func TestPublicFilesAreRead(t *testing.T) {
	paths := must(filepath.Glob(publicFile(t, "*.parquet")))
	if len(paths) == 0 {
		t.Fatal("PARQUET_TEST_DATA has no Parquet files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table, err := sourceOf(path).Open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for column := range table.Fields() {
				if _, err := scan(t, table, column); err == nil {
					checkStats(t, table, column)
				} else {
					t.Error(err)
				}
			}
		})
	}
}

// The values are DuckDB's, but for the INT96, which it wraps round: that one is the file's documented value.
func TestPublicFilesHaveTheirValues(t *testing.T) {
	for _, c := range []struct {
		file, column string
		row          int
		want         string
	}{
		{"byte_stream_split.zstd", "f64", 299, "-0.17858909208732915"},
		{"delta_binary_packed", "int_value", 199, "697406929"},
		{"delta_byte_array", "c_salutation", 999, "Mr."},
		{"delta_length_byte_array", "FRUIT", 999, "apple_banana_mango998001"},
		{"datapage_v2.snappy", "e", 4, "{1,2}"},
		{"datapage_v2_empty_datapage.snappy", "value", 0, "NULL"},
		{"hadoop_lz4_compressed_larger", "a", 9999, "85440778-460a-41ac-aa2e-ac3ee41696bf"},
		{"non_hadoop_lz4_compressed", "v11", 3, "7.7"},
		{"lz4_raw_compressed", "v11", 3, "7.7"},
		{"fixed_length_decimal", "value", 23, "24.00"},
		{"float16_nonzeros_and_nans", "x", 7, "2"},
		{"int96_from_spark", "a", 5, "290000-12-30 23:00:00"},
		{"rle_boolean_encoding", "datatype_boolean", 67, "t"},
		{"repeated_primitive_no_list", "String_list", 3, "{five,six,seven,eight}"},
		{"unknown-logical-type", "column with unknown type", 2, "\\x756e6b6e6f776e20737472696e672033"},
		{"old_list_structure", "a", 0, "[[1, 2], [3, 4]]"},
		{"map_no_value", "my_map_no_v", 0, "{1,2,3}"},
		{"list_columns", "utf8_list", 2, "{efg,NULL,hij,xyz}"},
	} {
		table := must(sourceOf(publicFile(t, c.file+".parquet")).Open(t.Context()))
		column := slices.IndexFunc(table.Fields(), func(f types.Field) bool { return f.Name == c.column })
		if got := must(scan(t, table, column))[c.row]; got != c.want {
			t.Errorf("%s: row %d of %s is %s, want %s", c.file, c.row, c.column, got, c.want)
		}
	}
}
