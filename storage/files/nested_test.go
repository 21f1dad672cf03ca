package files_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/presto"
	"github.com/pgsparkd/pgsparkd/extensions/spark"
	"github.com/pgsparkd/pgsparkd/server"
)

const events = `{"id": 1, "content": {"appCode": 7, "at": "2024-03-02T08:00:00Z", "user": {"n": 1.50}}, "items": [{"q": 2, "Sku": "x"}, {"q": 1}]}
{"id": 2, "content": {"zip": "N1"}, "items": []}
{"id": 3}
`

func nullable(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// parquetOf returns a file of rows that are given as Arrow's library reads them from JSON.
func parquetOf(t *testing.T, fields []arrow.Field, rows ...string) string {
	text := strings.NewReader("[" + strings.Join(rows, ",") + "]")
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), text, array.WithUseNumber())
	check(t, err)
	var file strings.Builder
	table := array.NewTableFromRecords(record.Schema(), []arrow.Record{record})
	check(t, pqarrow.WriteTable(table, &file, 1<<20, nil, pqarrow.DefaultWriterProps()))
	return file.String()
}

func serveNested(t *testing.T) *client {
	t.Chdir(t.TempDir())
	point := arrow.StructOf(nullable("appCode", arrow.PrimitiveTypes.Int32), nullable("raw", arrow.BinaryTypes.Binary))
	fields := []arrow.Field{
		nullable("id", arrow.PrimitiveTypes.Int64),
		nullable("s", point),
		nullable("m", arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32)),
		nullable("items", arrow.ListOf(point)),
	}
	put(t, "j.jsonl", events, "p.parquet", parquetOf(t, fields,
		`{"id": 1, "s": {"appCode": 7, "raw": "AP8="}, "m": [{"key": "k", "value": 5}], "items": [{"appCode": 1}, {"appCode": 2}]}`,
		`{"id": 2, "s": null, "m": [], "items": null}`,
	))
	return start(t, server.Config{Paths: []string{"."}, Packs: []extensions.Pack{presto.Pack, spark.Pack}})
}

func TestPartsOfNestedValuesKeepTheirTypes(t *testing.T) {
	serveNested(t).want(
		`SELECT content.appCode + 1, content."appCode", pg_typeof(content.at), content.user.n, content.user FROM j WHERE id = 1`,
		`8|7|timestamp with time zone|1.50|{"n": 1.50}`,
		"SELECT (content).* FROM j WHERE id = 2", "∅|∅|∅|N1",
		"SELECT x.content.zip, count(*) FROM (SELECT * FROM j) x GROUP BY content ORDER BY content", "N1|1\n∅|1\n∅|1",
		"SELECT i.q, sku, i, i ? 'Sku' FROM j, unnest(items) i", `2|x|{"q": 2, "Sku": "x"}|t`+"\n"+`1|∅|{"q": 1}|f`,
		"SELECT (unnest(items)).q FROM j", "2\n1",
		"SELECT cardinality(items), '{\"q\": 1}' = ANY (items) FROM j WHERE id = 1", "2|t",
		"SELECT (array_agg(content ORDER BY id))[1].appcode, (COALESCE(NULL, (array_agg(content ORDER BY id))[2])).zip FROM j", "7|N1",
		"SELECT content.missing FROM j", "42703…",

		"SELECT s.appCode + 1, m['k'] + 1, pg_typeof(m['k']), s['appCode'], pg_typeof(s) FROM p WHERE id = 1",
		"8|6|integer|7|jsonb",
		"SELECT s.appcode, count(*) FROM p GROUP BY s ORDER BY s", "7|1\n∅|1",
		"SELECT appcode, i ->> 'appCode' FROM p, unnest(items) i", "1|1\n2|2",
		"SELECT (u.s).appcode FROM (SELECT s FROM p UNION SELECT NULL) u ORDER BY 1", "7\n∅",
		`WITH RECURSIVE r AS (SELECT items AS v FROM p WHERE id = 1 UNION ALL SELECT v - 0 FROM r WHERE v <> '[]')
			SELECT jsonb_array_length(v) FROM r`, "2\n1\n0",
	)
}

func TestIntegerSubscriptOfAList(t *testing.T) {
	c := serveNested(t)
	c.want(
		"SELECT items[1] FROM j", "0A000: …from 0…from 1…", "SELECT items[id] FROM p", "0A000…",
		"SELECT items[1:2] FROM p", "0A000…",
		"CREATE VIEW v AS SELECT items[1] FROM p", "0A000…",
		"SELECT items -> 0 -> 'q', items['0']['q'], presto.element_at(items, 2) FROM j WHERE id = 1", `2|2|{"q": 1}`,
		"SET pgspark.packs = 'postgres,presto'", "", "SELECT items[1] FROM p", "0A000…",
		"SELECT map_keys(m), transform(items, x -> x.appcode) FROM p WHERE id = 1", "{k}|{1,2}",
	)
	for _, packs := range []string{"presto,postgres", "spark,postgres"} {
		c.want(
			"SET pgspark.packs = '"+packs+"'; SELECT items[1].appcode, s IS NOT NULL FROM p WHERE id = 1", "1|t",
			"SELECT items[2], transform(items, x -> x.q), array_sort(items)[1].q, content ? 'zip' FROM j WHERE id = 1",
			`{"q": 1}|{2,1}|1|f`,
		)
	}
}

func TestCopyOfANestedColumnTakesAnyJSON(t *testing.T) {
	data := t.TempDir()
	serveNested(t).stop()
	config := server.Config{Paths: []string{"."}, DataDir: data}
	c := start(t, config)
	c.want(
		`CREATE TABLE c AS SELECT id, s, m FROM p; CREATE INDEX ON c USING gin (s);
			INSERT INTO c VALUES (3, '{"appCode": 9, "new": true}', '{"k": 1}'), (4, '{"appCode": "x"}', NULL);
			UPDATE c SET s.appcode = 10 WHERE id = 3`, "",
		"CREATE MATERIALIZED VIEW mv AS SELECT content FROM j; REFRESH MATERIALIZED VIEW mv", "",
	)
	c.stop()
	start(t, config).want(
		"SELECT s, s.appcode + 1, s.raw, m['k'] + 1 FROM c WHERE id IN (1, 3) ORDER BY id",
		`{"raw": "\\x00ff", "appCode": 7}|8|\x00ff|6`+"\n"+`{"new": true, "appCode": 10}|11|∅|2`,
		"SELECT s.appcode FROM c WHERE id = 4", "22P02…",
		"COPY (SELECT s FROM c WHERE id = 3) TO 'lossy.parquet'", `22P02: …no field for the key "new"`,
		"SELECT content, content.zip FROM mv WHERE content ? 'zip'", `{"zip": "N1"}|N1`,
		columns("c"), "id bigint, s jsonb, m jsonb",
	)
}

func TestFolderOfJSONReadsAsOneFile(t *testing.T) {
	lines := []string{
		`{"id": 1, "p": {"zip": 10001, "Key": 1, "v": 1}, "any": "2024-03-02T08:00:00Z", "tags": [1], "later": []}` + "\n",
		`{"id": 2, "p": {"zip": "N1", "v": [1]}, "any": {"k": 1}, "tags": ["a"], "later": [{"q": 1}]}` + "\n",
	}
	c := serve(t, "one.jsonl", strings.Join(lines, ""), "many/a.jsonl", lines[0], "many/b.jsonl", lines[1], "many/c.json", "[]",
		"cased/a.jsonl", `{"p": {"Key": 1}}`, "cased/b.jsonl", `{"p": {"key": 2}}`)
	for _, table := range []string{"one", "many"} {
		c.want(
			columns(table), "id bigint, p jsonb, any jsonb, tags text[], later jsonb",
			`SELECT p.zip, p.v, p -> 'zip', "any", tags, later FROM `+table+" ORDER BY id",
			`10001|1|10001|"2024-03-02T08:00:00Z"|{1}|[]`+"\n"+`N1|[1]|"N1"|{"k": 1}|{a}|[{"q": 1}]`,
		)
	}
	c.want("SELECT p, p.key FROM cased ORDER BY 2", `{"Key": 1}|1`+"\n"+`{"key": 2}|2`)
}

func TestJSONWithoutRowsOrWithBadValues(t *testing.T) {
	c := serve(t, "none.json", "[ ]\n", "blank.jsonl", "", "nul.jsonl",
		`{"id": 1, "s": "a\u0000", "o": {"s": "\ud800"}}`+"\n"+`{"id": 2}`)
	c.want(
		"SELECT count(*) FROM none", "0", "SELECT * FROM none", "", "SELECT count(*) FROM blank", "0",
		"SELECT sum(id) FROM nul", "3", "SELECT s FROM nul", `22P05: …"s"…`, "SELECT o FROM nul", `22P02: …"o"…`,
		"SELECT id, s FROM read_json('nul.jsonl', on_error => 'skip')", "42703…",
		"SELECT id FROM read_json('nul.jsonl', on_error => 'skip')", "2",
	)
}

func TestNestedColumnsAreWrittenAndReadBack(t *testing.T) {
	serveNested(t).want(
		"COPY j TO 'j2.json'; COPY p TO 'p2.jsonl'; COPY j TO 'j3.parquet'; COPY j TO 'parts' (FORMAT parquet, PARTITION_BY (id))", "",
		"SELECT count(*) FROM (TABLE j INTERSECT TABLE j2) same", "3",
		"SELECT count(*) FROM (TABLE p INTERSECT TABLE p2) same", "2",
		"SELECT content.at, content.user.n, items FROM j3 WHERE id = 1",
		`2024-03-02 08:00:00+00|1.50|[{"q": 2, "Sku": "x"}, {"q": 1, "Sku": null}]`,
		"SELECT content.zip FROM parts WHERE id = 2", "N1",
		"COPY (SELECT * FROM j WHERE false) TO 'empty.json'; SELECT count(*) FROM read_json('empty.json')", "0",
	)
}

func TestCopiesOfAFilesColumnAnswerToLowerCase(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "caps.csv", "Region,Total\nnorth,1\nsouth,2\n")
	config := server.Config{Paths: []string{"."}, DataDir: t.TempDir()}
	c := start(t, config)
	c.want(`CREATE TABLE named AS SELECT region FROM caps; CREATE TABLE starred AS SELECT * FROM caps;
		CREATE VIEW v AS SELECT * FROM starred; CREATE MATERIALIZED VIEW mv AS SELECT * FROM v;
		CREATE VIEW over_mv AS SELECT region FROM mv; CREATE TABLE chained AS SELECT * FROM over_mv;
		CREATE TABLE grouped AS SELECT region, sum(total) FROM caps GROUP BY ROLLUP (region) ORDER BY region;
		CREATE TABLE joined AS WITH w AS (SELECT * FROM caps) SELECT * FROM w FULL JOIN named USING (region);
		CREATE TABLE united AS SELECT DISTINCT region FROM caps UNION SELECT 'west';
		CREATE TABLE alike (LIKE starred); INSERT INTO alike (region, total) SELECT region, total FROM caps;
		CREATE TABLE quoted AS SELECT region AS "Area", region, upper(region) AS region FROM caps`, "")
	c.stop()
	c = start(t, config)
	for _, name := range strings.Fields("named starred v mv over_mv chained grouped joined united alike") {
		c.want(`SELECT min(region), min("Region") FROM (SELECT * FROM `+name+") x", "north|north")
	}
	c.want(
		columns("named"), "Region text",
		"SELECT area FROM quoted", "42703…", `SELECT "Region", region FROM quoted LIMIT 1`, "north|NORTH",
		`ALTER TABLE starred ADD PRIMARY KEY (region), ADD CHECK (total > 0); CREATE INDEX ON starred (lower(region));
			INSERT INTO starred VALUES ('north', 5) ON CONFLICT (region) DO UPDATE SET total = excluded.total + starred.total;
			UPDATE starred SET total = total + 1 WHERE region = 'north' RETURNING total`, "7",
		"COPY starred (region) TO 'out.txt'; COPY caps (region) TO 'out.txt'", "",
		"CREATE VIEW lower_case AS SELECT region FROM named; ALTER TABLE named RENAME region TO area; SELECT min(region) FROM lower_case", "north",
		`CREATE TABLE own ("Region" text); SELECT region FROM own`, "42703…",
	)
}

func TestJSONNumbersStayDistinct(t *testing.T) {
	const long, short = `{"n": 1234567890123456789, "l": [9007199254740993], "f": 0.30000000000000004}`, `{"n": 1e0, "l": [1e0], "f": 1e-7}`
	c := serve(t, "one.jsonl", long+"\n"+short, "two/a.jsonl", long, "two/b.jsonl", short, "nan.jsonl", long+`{"n": NaN}`)
	for _, table := range []string{"one", "two"} {
		c.want("TABLE "+table, "1234567890123456789|{9007199254740993}|0.30000000000000004\n1|{1}|1e-07")
	}
	c.want("SELECT n FROM nan", "1234567890123456789\nNaN")
}
