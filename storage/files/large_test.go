package files_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/pgsparkd/pgsparkd/server"
)

const largeRows = 3000

// largeText has 10 kB. Its values come again after 2,500 rows, and have parts that compress and parts that do not.
func largeText(row int) string {
	row %= 2500
	return fmt.Sprintf("%04d%x", row, rand.New(rand.NewPCG(uint64(row), 0)).Uint64()) +
		strings.Repeat(fmt.Sprintf("%09d,", row), 1000)
}

// largeRecord has more bytes in each of s and l than a server with 32 MB has for everything.
func largeRecord(textType arrow.DataType) arrow.Record {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		nullable("id", arrow.PrimitiveTypes.Int64),
		nullable("s", textType),
		nullable("l", arrow.ListOf(arrow.BinaryTypes.String)),
		nullable("r", arrow.StructOf(nullable("flag", arrow.FixedWidthTypes.Boolean),
			nullable("v", arrow.ListOf(arrow.PrimitiveTypes.Int32)))),
	}, nil))
	for row := range largeRows {
		b.Field(0).(*array.Int64Builder).Append(int64(row))
		if row%7 == 0 {
			b.Field(1).AppendNull()
		} else {
			b.Field(1).(interface{ Append(string) }).Append(largeText(row))
		}
		list := b.Field(2).(*array.ListBuilder)
		list.Append(row%11 != 0)
		for i := 0; i < row%3 && row%11 != 0; i++ {
			list.ValueBuilder().(*array.StringBuilder).Append(largeText(row + i))
		}
		record := b.Field(3).(*array.StructBuilder)
		record.Append(true)
		record.FieldBuilder(0).(*array.BooleanBuilder).Append(row%5 == 0)
		numbers := record.FieldBuilder(1).(*array.ListBuilder)
		numbers.Append(true)
		for i := range row % 600 {
			numbers.ValueBuilder().(*array.Int32Builder).Append(int32(row * i))
		}
	}
	return b.NewRecord()
}

// wantLarge compares each row of a table with the rule that made it.
func (c *client) wantLarge(table string) {
	c.Helper()
	const isText = "substr(%[1]s, 1, 4)::int = (%[2]s) %% 2500 AND right(%[1]s, 10000) = repeat(lpad(((%[2]s) %% 2500)::text, 9, '0') || ',', 1000)"
	c.want(
		"SELECT id, left(s, 4) FROM "+table+" WHERE id > 0 LIMIT 1", "1|0001",
		"SELECT count(*), count(s), bool_and("+fmt.Sprintf(isText, "s", "id")+"), bool_and(s IS NULL = (id % 7 = 0)) FROM "+
			table, "3000|2571|t|t",
		"SELECT id FROM "+table+" WHERE s LIKE '0123%'", "123\n2623",
		"SELECT count(l), bool_and(cardinality(l) = id % 3), bool_and("+fmt.Sprintf(isText, "l[2]", "id + 1")+") FROM "+
			table, "2727|t|t",
		"SELECT bool_and((r).flag = (id % 5 = 0)), bool_and(cardinality((r).v) = id % 600), bool_and((r).v[id % 600] = id * (id % 600 - 1)) FROM "+table, "t|t|t",
	)
}

func serveInLittleMemory(t *testing.T) *client {
	t.Chdir(t.TempDir())
	return start(t, server.Config{Paths: []string{"."}, MemoryLimit: 32 << 20})
}

func TestParquetChunksLargerThanMemory(t *testing.T) {
	c, record := serveInLittleMemory(t), largeRecord(arrow.BinaryTypes.String)
	plain, onePage := parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1<<30)
	for name, options := range map[string][]parquet.WriterProperty{
		"small_pages":      {plain, parquet.WithBatchSize(16), parquet.WithDataPageSize(100 << 10)},
		"one_page":         {plain, onePage, parquet.WithCompression(compress.Codecs.Snappy)},
		"version_2":        {plain, parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithCompression(compress.Codecs.Zstd)},
		"dictionary":       {parquet.WithDictionaryPageSizeLimit(1 << 30), parquet.WithCompression(compress.Codecs.Gzip)},
		"dictionary_first": {parquet.WithCompression(compress.Codecs.Snappy)},
		"lengths":          {plain, onePage, parquet.WithEncodingFor("s", parquet.Encodings.DeltaLengthByteArray)},
	} {
		var file strings.Builder
		rows := array.NewTableFromRecords(record.Schema(), []arrow.Record{record})
		check(t, pqarrow.WriteTable(rows, &file, largeRows, parquet.NewWriterProperties(options...),
			pqarrow.DefaultWriterProps()))
		put(t, name+".parquet", file.String())
		c.wantLarge(name)
	}
}

func TestArrowBatchesLargerThanMemory(t *testing.T) {
	c := serveInLittleMemory(t)
	for name, test := range map[string]struct {
		text    arrow.DataType
		options []ipc.Option
	}{
		"plain": {arrow.BinaryTypes.LargeString, nil},
		"lz4":   {arrow.BinaryTypes.String, []ipc.Option{ipc.WithLZ4()}},
		"views": {arrow.BinaryTypes.StringView, []ipc.Option{ipc.WithZstd()}},
	} {
		var file strings.Builder
		record := largeRecord(test.text)
		w := ipc.NewWriter(&file, append(test.options, ipc.WithSchema(record.Schema()))...)
		check(t, w.Write(record))
		check(t, w.Close())
		put(t, name+".arrows", file.String())
		c.wantLarge(name)
	}
}

func TestWideRowsAreWrittenAndReadBack(t *testing.T) {
	c := serveInLittleMemory(t)
	for _, name := range []string{"a.parquet", "b.csv", "c.jsonl", "d.arrow"} {
		c.want(
			"COPY (SELECT n, n || repeat('x', 100000) s FROM generate_series(1, 300) n) TO '"+name+"'", "",
			"SELECT count(*), bool_and(s = n || repeat('x', 100000)) FROM "+name[:1], "300|t",
		)
	}
}

// The files take more than the cache can keep beside a large sort, so the second query opens them again.
func TestStateOfManyFilesIsEvicted(t *testing.T) {
	c := serveInLittleMemory(t)
	for n := range 400 {
		put(t, fmt.Sprintf("t/%03d.parquet", n), one(n))
	}
	c.want(
		"SELECT count(*), sum(n) FROM t", "400|79800",
		"SELECT length(repeat('x', n)) FROM (VALUES (11000000), (12500000)) v(n)", "…",
		"SELECT count(*), sum(n) FROM t", "400|79800",
	)
}
