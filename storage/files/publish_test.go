package files_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/xuri/excelize/v2"
)

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("%s has %q, %v; want %q", path, got, err, want)
	}
}

// wantTree takes the files and the empty folders below a folder.
func wantTree(t *testing.T, root string, want ...string) {
	t.Helper()
	var got []string
	check(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if inside, _ := os.ReadDir(path); len(inside) == 0 && path != root {
			got = append(got, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s has %q, want %q", root, got, want)
	}
}

func TestNameChoosesTheFormat(t *testing.T) {
	const rows = `(VALUES (1, 'NA', 1.5::float8, E'{\n"a": 1}'::json), (2, E'a\tb', 'NaN', NULL)) v(n, s, f, j)`
	const first, second = `{"n":1,"s":"NA","f":1.5,"j":{ "a": 1}}`, `{"n":2,"s":"a\tb","f":NaN,"j":null}`
	c := serve(t)
	c.want("CREATE TABLE v AS SELECT * FROM "+rows, "")
	for statement, want := range map[string]string{
		"v TO 'x.json'":                                 "[\n" + first + ",\n" + second + "\n]\n",
		"v TO 'x.NDJSON'":                               first + "\n" + second + "\n",
		"v TO 'x.out' (FORMAT json)":                    first + "\n" + second + "\n",
		"(TABLE v LIMIT 0) TO 'x.json'":                 "[\n\n]\n",
		"v (n, s) TO 'x.tsv'":                           "n\ts\n1\t\"NA\"\n2\t\"a\tb\"\n",
		"v (n, s) TO 'x.psv' (HEADER false)":            "1|\"NA\"\n2|a\tb\n",
		"v (n, s) TO 'x.csv' (FORMAT csv)":              "1,\"NA\"\n2,a\tb\n",
		"v (n, s) TO 'x.txt'":                           "1\tNA\n2\ta\\tb\n",
		"v (n, s) TO 'new/folders/x.xml' (FORMAT text)": "1\tNA\n2\ta\\tb\n",
	} {
		c.want("COPY "+statement, "")
		wantFile(t, strings.Split(statement, "'")[1], want)
	}
	c.want("COPY v TO 'y.orc'", "0A000…", "COPY v TO 'y.csv.bz2'", "0A000…", "COPY v TO 'y.parquet.gz'", "0A000…",
		"COPY v TO 'y.json' (DELIMITER ';')", "42601…", "COPY v TO 'y.arrow' (COMPRESSION snappy)", "22023…",
		"COPY v TO 'y' (FORMAT xml)", "22023…", "COPY (SELECT 1 a, 2 a) TO 'y.json'", "42701…",
		"COPY v FROM 'y.xlsx'", "0A000…",
		"COPY (SELECT 1 / (n - 2) FROM v) TO 'new/failed/y.csv'", "22012…")
	wantTree(t, "new", "folders/x.xml")
}

func TestTypesSurviveParquetAndArrow(t *testing.T) {
	const every = `SELECT true b, 1::int2 s, 2 i, 3::int8 l, 1.5::real r, 'NaN'::float8 f, 1.25::numeric(5,2) d, 'NaN'::numeric n,
		'NA' t, '\x00'::bytea y, date '0044-03-15 BC' dt, time '03:04:05.000006' tm, timetz '03:04+02' tmz, timestamp '2024-01-02 03:04:05.5' ts,
		timestamptz '2024-01-02 03:04:05Z' tz, interval '-1 mon 2 days -0.000003 s' v, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid u,
		'{"b":  1}'::json j, '{"b": [1]}'::jsonb jb, inet '10.0.0.1/8' ip, B'101'::varbit bits, ARRAY[interval '1 day', NULL] vs,
		ARRAY['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid] us, ARRAY[time '01:02'] tms`
	c := serve(t)
	c.want("CREATE TABLE every AS "+every+"; INSERT INTO every DEFAULT VALUES", "")
	for i, target := range []string{"parquet'", "arrow'", "arrows'", "feather' (COMPRESSION zstd)", "ipc' (COMPRESSION lz4)"} {
		name := fmt.Sprint("t", i)
		c.want("SET intervalstyle = sql_standard; COPY every TO '"+name+"."+target+"; RESET intervalstyle", "")
		c.want("TABLE "+name, c.text("TABLE every"), columns(name), c.text(columns("every")),
			"SELECT count(*) FROM "+name+" WHERE v < '0' AND u > '00000000-0000-0000-0000-000000000000'", "1")
	}
	reader, err := file.OpenParquetFile("t0.parquet", false)
	check(t, err)
	defer func() { check(t, reader.Close()) }()
	schema := reader.MetaData().Schema
	if logical := schema.Column(schema.ColumnIndexByName("tm")).LogicalType().String(); !strings.Contains(logical, "isAdjustedToUTC=false") {
		t.Errorf("a time is written as %s", logical)
	}
}

func TestCopyToClientInOtherFormats(t *testing.T) {
	const rows = "(SELECT i, 'NA' s FROM generate_series(1, 50000) i)"
	c := serve(t)
	for name, format := range map[string]string{"p.parquet": "parquet", "a.arrow": "arrow", "j.jsonl": "json", "c.tsv": "tsv"} {
		var data bytes.Buffer
		tag, err := c.conn.CopyTo(t.Context(), &data, "COPY "+rows+" TO STDOUT (FORMAT "+format+")")
		check(t, err)
		put(t, name, data.String())
		c.want("SELECT sum(i), max(s), count(*) FROM '"+name+"'", fmt.Sprint("1250025000|NA|", tag.RowsAffected()))
	}
}

func TestWorkbookKeepsValues(t *testing.T) {
	c := serve(t)
	c.want(`COPY (SELECT '=1+1' "=formula", '007' code, 1.50 d, 9007199254740993 big, 'NaN'::float8 f, true b, NULL z,
		date '2024-02-29' dt, date '1899-01-01' old, timestamp '2024-01-02 06:00' ts, time '00:00:00.000001' fine) TO 'x.xlsx'`, "",
		"COPY (SELECT repeat('😀', 16384) s) TO 'x.xlsx'", `54000: the column "s"…`)
	book, err := excelize.OpenFile("x.xlsx")
	check(t, err)
	var cells []string
	for column := 'A'; column <= 'K'; column++ {
		cell := string(column) + "2"
		value, _ := book.GetCellValue("Sheet1", cell, excelize.Options{RawCellValue: true})
		if kind, _ := book.GetCellType("Sheet1", cell); kind == excelize.CellTypeInlineString {
			value = "'" + value
		}
		cells = append(cells, value)
	}
	if got := strings.Join(cells, " "); got != "'=1+1 '007 1.50 '9007199254740993 'NaN 1  45351 '1899-01-01 45293.25 '00:00:00.000001" {
		t.Errorf("the cells are %s", got)
	}
}

func TestWorkbookReadsBack(t *testing.T) {
	c := serve(t)
	for _, rows := range []string{
		`VALUES ('NA', 1), (NULL, NULL), ('', 2), (E'<a>\x01\r\n_x0041_x0042_ ', 3), ('Total', 6), (NULL, NULL)`,
		`VALUES (NULL), ('1,234'), (NULL)`,
		`SELECT '# a' "# of", 'TRUE' "2024", 0.1::float8 + 0.7::float8 f, timestamp '9999-12-31 23:59:59.999' ts, time '01:02' tm`,
	} {
		c.want("COPY ("+rows+") TO 'x.xlsx'", "", "SELECT to_json(x) FROM x", c.text("SELECT to_json(x) FROM ("+rows+") x"))
	}
}

func TestReplacedFileKeepsItsMode(t *testing.T) {
	c := serve(t, "x.csv", "old")
	for _, mode := range []fs.FileMode{0o600, 0o666} {
		check(t, os.Chmod("x.csv", mode))
		c.want("COPY (SELECT 1 n) TO 'x.csv'", "")
		if info, err := os.Stat("x.csv"); err != nil || info.Mode() != mode {
			t.Errorf("the mode %v became %v, %v", mode, info.Mode(), err)
		}
	}
}

func TestPartitionBy(t *testing.T) {
	c := serve(t)
	c.want(`CREATE TABLE v AS SELECT n, k "Key", n = 1 b, date '2024-01-01' d, ARRAY[n] l
		FROM unnest(ARRAY['../é =%', NULL, 'NULL', '__HIVE_DEFAULT_PARTITION__', 'a.tmp', '', 'a.tmp']) WITH ORDINALITY u(k, n)`, "")
	check(t, os.Mkdir("parquet", 0o750))
	for _, format := range []string{"parquet", "csv", "json", "arrow"} {
		c.want("COPY v TO '"+format+"' (FORMAT "+format+", PARTITION_BY (d, key, b))", "",
			`SELECT n, "Key", b, d FROM "`+format+`" ORDER BY n`, c.text(`SELECT n, "Key", b, d FROM v ORDER BY n`))
	}
	c.want("COPY (SELECT n, key FROM parquet) TO 'deep/keys.csv' (PARTITION_BY key)", "")
	wantTree(t, "deep/keys.csv", "Key=/part-0.csv", "Key=%2E.%2Fé %3D%25/part-0.csv", "Key=%4EULL/part-0.csv",
		"Key=%5F_HIVE_DEFAULT_PARTITION__/part-0.csv", "Key=__HIVE_DEFAULT_PARTITION__/part-0.csv", "Key=a%2Etmp/part-0.csv",
		"_key.Key.text.type")
	wantFile(t, "deep/keys.csv/Key=a%2Etmp/part-0.csv", "n\n5\n7\n")

	refused := func(options string) string { return "COPY v TO 'deep/no' (" + options + ")" }
	c.want("COPY v TO 'parquet' (FORMAT parquet, PARTITION_BY (n))", "58P02: …not empty",
		refused("PARTITION_BY (n)"), "0A000…", refused("FORMAT csv, PARTITION_BY (x)"), "42703…",
		refused("FORMAT csv, PARTITION_BY (n, n)"), "42701…", refused("FORMAT csv, PARTITION_BY (l)"), "0A000…",
		"COPY v (n) TO 'deep/no' (FORMAT csv, PARTITION_BY (n))", "22023…",
		"COPY v TO STDOUT (FORMAT csv, PARTITION_BY (n))", "0A000…",
		"COPY (SELECT 1 a, 2 a, 3 b) TO 'deep/no' (FORMAT csv, PARTITION_BY (a))", "42702…",
		"COPY v TO '../no' (FORMAT csv, PARTITION_BY (n))", "42501…",
		"COPY (VALUES (1, date '2024-01-01'), (2, 'infinity')) TO 'deep/no' (FORMAT parquet, PARTITION_BY (column1))", "22000…")
	if entries, _ := os.ReadDir("deep"); len(entries) != 1 {
		t.Errorf("failures left %v", entries)
	}
}

// The rows are more than are held at once, and the partitions would by themselves give q different scales.
func TestPartitionsKeepOrderAndShareASchema(t *testing.T) {
	c := serve(t)
	c.want(`COPY (SELECT i % 3 k, i, repeat(md5(i::text), 8) s, trim_scale(i % 3 / 4.0) q FROM generate_series(1, 100000) i ORDER BY i DESC)
		TO 't' (FORMAT parquet, PARTITION_BY (k))`, "",
		"SELECT count(*), sum(q) = 25000, bool_and(k = i % 3 AND s = repeat(md5(i::text), 8)) FROM t", "100000|t|t",
		columns("t"), "i integer, s text, q numeric(38,6), k integer",
		"SELECT count(*) FROM (SELECT i - lag(i) OVER () step FROM 't/k=1/part-0.parquet') s WHERE step <> -3", "0")
}

func TestPartitionKeysKeepTheirTypes(t *testing.T) {
	c := serve(t)
	c.want(`CREATE TABLE v AS SELECT 'x' s, '01' "month", '12' "a.b=", 1.5::numeric(5,2) n, 5::int2 i, 0.1::float8 f,
		NULL::date d, timestamptz '2024-01-02 03:04Z' at, interval '1 day' span, '\x00'::bytea y`, "")
	for _, format := range []string{"parquet", "csv"} {
		c.want("COPY v TO '"+format+"' (FORMAT "+format+`, PARTITION_BY (month, "a.b=", n, i, f, d, at, span, y))`, "",
			"TABLE "+format, c.text("TABLE v"), columns(format), c.text(columns("v")),
			"SELECT * FROM '"+format+"/**/*."+format+"'", c.text("TABLE v"),
			"SELECT * FROM '"+format+"/month=01'", c.text("TABLE v"))
	}
	c.want("COPY (SELECT 1 a, 1.5::numeric(5,2) n) TO 'grown' (FORMAT csv, PARTITION_BY (n))", "")
	put(t, "grown/n=1.555/a.csv", "a\n2\n")
	c.want("TABLE grown", "1|1.50\n2|1.555", columns("grown"), "a bigint, n numeric")
}

func TestValueThatTheFormatLacks(t *testing.T) {
	serve(t).want("COPY (SELECT time '24:00' t) TO 'x.parquet'",
		`22000: the column "t" cannot be written: the format's time without time zone cannot hold the value 24:00:00`)
}

func TestNoRowsOfJSONReadBack(t *testing.T) {
	serve(t, "j/1.jsonl", `{"n": 1}`).want(
		"COPY (SELECT 2 n LIMIT 0) TO 'j/0.jsonl'; COPY (SELECT 2 n LIMIT 0) TO 'j/2.jsonl.gz'", "",
		"TABLE j", "1", "SELECT count(*) FROM 'j/0.jsonl'", "0")
}
