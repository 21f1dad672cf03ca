// Command makeshop writes the invented tables of examples/shop. From the
// repository's root: go run ./examples/makeshop examples/shop
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
)

var (
	integer = arrow.PrimitiveTypes.Int32
	text    = arrow.BinaryTypes.String
)

type column struct {
	name string
	typ  arrow.DataType
}

type table struct {
	name    string
	columns []column
	rows    [][]any
}

var customers = table{
	"customers",
	[]column{
		{"id", integer}, {"name", text}, {"city", text}, {"born", arrow.FixedWidthTypes.Date32}, {"tags", arrow.ListOf(text)},
	},
	[][]any{
		{1, "Amara", "Lagos", "1988-03-14", []string{"newsletter", "early"}},
		{2, "Björn", "Malmö", "1975-11-02", []string{"wholesale"}},
		{3, "Chen", "Taipei", "1994-07-23", []string{}},
		{4, "Dolores", "Valencia", "1957-06-13", []string{"newsletter"}},
		{5, "Emre", "İzmir", "2001-04-10", nil},
		{6, "Farah", "Lagos", nil, []string{"wholesale", "early"}},
		{7, "Grace", "Leeds", "1969-12-31", []string{"gift"}},
		{8, "Hiro", "Osaka", "1996-02-29", []string{"newsletter", "gift"}},
	},
}

var products = table{
	"products",
	[]column{{"id", integer}, {"name", text}, {"category", text}, {"price", &arrow.Decimal128Type{Precision: 8, Scale: 2}}},
	[][]any{
		{1, "Green tea", "tea", "6.50"},
		{2, "Smoked black tea", "tea", "8.25"},
		{3, "Espresso beans", "coffee", "14.00"},
		{4, "Filter roast", "coffee", "11.75"},
		{5, "Kettle", "equipment", "49.90"},
		{6, "Hand grinder", "equipment", "72.00"},
	},
}

func orders() table {
	t := table{name: "orders", columns: []column{
		{"id", integer}, {"customer_id", integer}, {"product_id", integer}, {"quantity", integer},
		{"placed", arrow.FixedWidthTypes.Timestamp_us},
	}}
	random := rand.New(rand.NewPCG(1, 1))
	placed := time.Date(2024, 1, 1, 9, 0, 0, 0, time.UTC)
	for id := 1; id <= 200; id++ {
		placed = placed.Add(time.Duration(random.IntN(5000)) * time.Minute)
		t.rows = append(t.rows,
			[]any{id, 1 + random.IntN(len(customers.rows)), 1 + random.IntN(len(products.rows)), 1 + random.IntN(4), placed})
	}
	return t
}

func (t table) write(dir string) error {
	fields := make([]arrow.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.typ, Nullable: true}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, row := range t.rows {
		for i, value := range row {
			// Arrow's builders read every type from JSON.
			encoded, err := json.Marshal([]any{value})
			if err != nil {
				return err
			}
			if err := builder.Field(i).UnmarshalJSON(encoded); err != nil {
				return fmt.Errorf("%s.%s: %w", t.name, fields[i].Name, err)
			}
		}
	}
	var file bytes.Buffer
	rows := array.NewTableFromRecords(builder.Schema(), []arrow.Record{builder.NewRecord()})
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	if err := pqarrow.WriteTable(rows, &file, rows.NumRows(), properties, pqarrow.DefaultWriterProps()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, t.name+".parquet"), file.Bytes(), 0o644)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: makeshop DIR")
	}
	for _, t := range []table{customers, products, orders()} {
		if err := t.write(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
}
