package files

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// amended returns a Parquet file with its footer changed, to be as another program writes it.
func amended(data []byte, change func(*metadata.FileMetaData)) []byte {
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	footer := must(metadata.NewFileMetaData(data[start:end], nil))
	change(footer)
	encoded := must(footer.Serialize(context.Background()))
	return slices.Concat(data[:start], encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte("PAR1"))
}

// withPairs sets the keys and values of a Parquet file's metadata.
func withPairs(data []byte, pairs ...string) []byte {
	return amended(data, func(footer *metadata.FileMetaData) {
		var all metadata.KeyValueMetadata
		for pair := range slices.Chunk(pairs, 2) {
			must(0, all.Append(pair[0], pair[1]))
		}
		footer.FileMetaData.KeyValueMetadata = all
	})
}

func saved(t *testing.T, name string, data []byte) plan.Source {
	return sourceOf(save(t, filepath.Join(t.TempDir(), name), data))
}

func firstValue(t *testing.T, s plan.Source) vector.Ref {
	var v vector.Vector
	must(must(s.Open(t.Context())).Segments()[0].Column(t.Context(), 0)).Read(&v, 0, 1)
	return v.At(0)
}

func nullable(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func TestBoundsInAnotherOrderAreNotUsed(t *testing.T) {
	wide := testColumn{"c", &arrow.Decimal128Type{Precision: 30}, `["-1", "5", "900"]`}
	text := testColumn{"c", arrow.BinaryTypes.String, `["a", "z", "é"]`}
	number := ints("c", "[1, 5, 9]")
	writtenBy := func(name string) func(*metadata.FileMetaData) {
		return func(f *metadata.FileMetaData) { f.CreatedBy = &name }
	}
	noOrders := func(f *metadata.FileMetaData) { f.ColumnOrders = nil }
	for name, c := range map[string]struct {
		column testColumn
		change func(*metadata.FileMetaData)
		isUsed bool
	}{
		"decimals of Polars":        {wide, writtenBy("Polars"), false},
		"decimals of Spark":         {wide, writtenBy("parquet-mr version 1.13.1"), true},
		"text without an order":     {text, noOrders, false},
		"integers without an order": {number, noOrders, true},
	} {
		table := must(saved(t, "t.parquet", amended(encode([]testColumn{c.column}), c.change)).Open(t.Context()))
		if stats := table.Segments()[0].Stats(0); (stats.Min != nil) != c.isUsed {
			t.Errorf("%s: the statistics are %+v", name, stats)
		}
	}

	// The footer ends with its one order, a union whose field 1 is an empty struct. Field 3 is an order yet to come.
	data := encode([]testColumn{number})
	order := bytes.LastIndex(data, []byte{0x1c, 0, 0, 0})
	data[order] = 0x3c
	if stats := must(saved(t, "t.parquet", data).Open(t.Context())).Segments()[0].Stats(0); stats.Min != nil {
		t.Errorf("with an unknown order, the statistics are %+v", stats)
	}
}

// The values are those that Spark 4.1 reads from such files.
func TestSparksLegacyCalendar(t *testing.T) {
	const version, legacy, zone = "org.apache.spark.version", "org.apache.spark.legacyDateTime", "org.apache.spark.timeZone"
	dates := encode([]testColumn{{"d", arrow.FixedWidthTypes.Date32, "[-719164, -354280, -354221, -141428, -141427, 0]"}})
	const rebased = "0001-01-01|1000-01-01|1000-03-01|1582-10-04|1582-10-15|1970-01-01"
	wantRows(t, saved(t, "t.parquet", withPairs(dates, version, "3.5.0", legacy, "")), rebased)
	wantRows(t, saved(t, "t.parquet", withPairs(dates, version, "2.4.8")), rebased)
	wantRows(t, saved(t, "t.parquet", withPairs(dates, version, "3.5.0")),
		"0001-12-30 BC|1000-01-06|1000-03-06|1582-10-14|1582-10-15|1970-01-01")
	checkStats(t, must(saved(t, "t.parquet", withPairs(dates, legacy, "")).Open(t.Context())), 0)

	instants := encode([]testColumn{{"t", arrow.FixedWidthTypes.Timestamp_us,
		`["1000-01-06T08:00:00Z", "1850-01-01T08:00:00Z", "1950-01-01T08:00:00Z"]`}})
	for name, want := range map[string]string{
		"UTC":                 "1000-01-01 08:00:00+00|1850-01-01 08:00:00+00|1950-01-01 08:00:00+00",
		"GMT-09:00":           "1000-01-01 08:00:00+00|1850-01-01 08:00:00+00|1950-01-01 08:00:00+00",
		"America/Los_Angeles": "1000-01-01 07:52:58+00|1850-01-01 07:52:58+00|1950-01-01 08:00:00+00",
	} {
		s := saved(t, "t.parquet", withPairs(instants, version, "3.5.0", legacy, "", zone, name))
		wantRows(t, s, want)
		checkStats(t, must(s.Open(t.Context())), 0)
	}
}

func TestTheLastOfRepeatedKeysCounts(t *testing.T) {
	counts := arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64)
	const entries = `[{"key": "a", "value": 1}, {"key": "b", "value": 2}, {"key": "a", "value": 3}]`
	columns := []testColumn{{"l", arrow.ListOf(counts), "[[null, " + entries + "]]"}}
	for name, data := range map[string][]byte{"t.parquet": encode(columns), "t.arrow": encodeArrow(columns, true)} {
		list := firstValue(t, saved(t, name, data)).Array()
		if m := list.At(1).Array(); m.Len() != 2 || show(m.At(1).Field(0)) != "a" || show(m.At(1).Field(1)) != "3" {
			t.Errorf("%s: the map has %d entries, the last of which is %s", name, m.Len(), show(m.At(m.Len()-1)))
		}
	}
}

func TestNestedDurations(t *testing.T) {
	shape := func(t arrow.DataType) arrow.DataType {
		return arrow.StructOf(nullable("n", arrow.PrimitiveTypes.Int64), nullable("waits", arrow.ListOf(t)))
	}
	var original bytes.Buffer
	schema := arrow.NewSchema([]arrow.Field{nullable("s", shape(arrow.FixedWidthTypes.Duration_ms))}, nil)
	must(0, ipc.NewWriter(&original, ipc.WithSchema(schema)).Close())
	data := encode([]testColumn{{"s", shape(arrow.PrimitiveTypes.Int64), `[{"n": 1500, "waits": [1500]}]`}})
	data = withPairs(data, "ARROW:schema", base64.StdEncoding.EncodeToString(original.Bytes()))
	wantRows(t, saved(t, "t.parquet", data), `{"n": 1500, "waits": ["00:00:01.5"]}`)
}

func TestArrowDecimalWithNegativeScale(t *testing.T) {
	data := encodeArrow([]testColumn{{"d", &arrow.Decimal128Type{Precision: 5, Scale: -2}, `["1200"]`}}, true)
	wantRows(t, saved(t, "t.arrow", data), "1200|1200")
}

func TestVariants(t *testing.T) {
	binaryType := arrow.BinaryTypes.Binary
	shredded := func(typed arrow.DataType, more ...arrow.Field) arrow.DataType {
		return arrow.StructOf(append(more, nullable("value", binaryType), nullable("typed_value", typed))...)
	}
	fields := arrow.StructOf(nullable("n", shredded(arrow.PrimitiveTypes.Int64)),
		nullable("l", shredded(arrow.ListOf(shredded(arrow.BinaryTypes.String)))))
	variant := shredded(fields, nullable("metadata", binaryType))
	quoted := func(data string) string { return `"` + base64.StdEncoding.EncodeToString([]byte(data)) + `"` }
	file := func(row string) plan.Source {
		const keys = "\x01\x02\x00\x01\x02ab"
		data := encode([]testColumn{{"v", variant, `[null, {"metadata": ` + quoted(keys) + ", " + row + "}]"}})
		return saved(t, "t.parquet",
			withPairs(data, "org.apache.spark.sql.parquet.row.metadata", `{"name":"v","type":"variant"}`))
	}
	for encoded, want := range map[string]string{
		"\x00":                                 "null",
		"\x04":                                 "true",
		"\x0c\xfe":                             "-2",
		"\x1c\x00\x00\x00\x00\x00\x00\xf8\x3f": "1.5",
		"\x20\x02\x6a\xff\xff\xff":             "-1.50",
		"\x2c\x01\x00\x00\x00":                 `"1970-01-02"`,
		"\x30\x01\x00\x00\x00\x00\x00\x00\x00": `"1970-01-01T00:00:00.000001+00:00"`,
		"\x40\x02\x00\x00\x00é":                `"é"`,
		"\x05\"":                               `"\""`,
		"\x03\x02\x00\x01\x03\x08\x0c\x07":     "[false, 7]",
		"\x02\x02\x00\x01\x01\x00\x04\x00\x03\x00\x00": `{"a": [], "b": null}`,
	} {
		wantRows(t, file(`"value": `+quoted(encoded)), "NULL|"+want)
	}
	for row, want := range map[string]string{
		`"value": null`:                     "null",
		`"typed_value": {"n": {}, "l": {}}`: "{}",
		`"typed_value": {"n": {"value": "AA=="}, "l": {"typed_value": [{"typed_value": "x"}, {"value": "BA=="}]}}`: `{"l": ["x", true], "n": null}`,
		`"typed_value": {"n": {"typed_value": 5}, "l": {}}, "value": ` +
			quoted("\x02\x01\x01\x00\x01\x04"): `{"b": true, "n": 5}`,
	} {
		wantRows(t, file(row), "NULL|"+want)
	}
	// The second has two elements at one offset at each level, and so would double forty times.
	for _, encoded := range []string{"\x03\x09", strings.Repeat("\x03\x02\x00\x00\x00", 40) + "\x00"} {
		_, err := read(t, file(`"value": `+quoted(encoded)))
		wantError(t, err, pgerr.DataCorrupted, `column "v"`)
	}
}

func TestBadColumnInFooterLeavesOthersReadable(t *testing.T) {
	data := encode([]testColumn{ints("n", "[7]"), {"bad", &arrow.Decimal128Type{Precision: 5}, `["1"]`}})
	for name, change := range map[string]func(*metadata.FileMetaData){
		"annotation": func(f *metadata.FileMetaData) { f.FileMetaData.Schema[2].LogicalType.DECIMAL.Precision = 30 },
		"count":      func(f *metadata.FileMetaData) { f.RowGroups[0].Columns[1].MetaData.NumValues = 2 },
	} {
		t.Run(name, func(t *testing.T) {
			s := saved(t, "t.parquet", amended(data, change))
			wantRows(t, s, "7")
			_, err := scan(t, must(s.Open(t.Context())), 1)
			wantError(t, err, pgerr.DataCorrupted, `column "bad"`)
		})
	}
}
