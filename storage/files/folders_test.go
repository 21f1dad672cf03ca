package files_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/storage/files"
	"github.com/pgsparkd/pgsparkd/storage/formats/parquet"
)

func one(n int) string { return files.Parquet("n", fmt.Sprintf("[%d]", n)) }

func TestWhatIsATable(t *testing.T) {
	c := serve(t, "Orders.PARQUET", one(1), "README.md", "x", ".hidden.csv", "a\n1", "_x.csv", "a\n1", "~$lock.csv", "x",
		"next.csv.tmp", "x", "book.xls", "x", "broken.parquet", "junk",
		"spark.parquet/part-0.snappy.parquet", one(2), "spark.parquet/_SUCCESS", "", "spark.parquet/.part-0.crc", "x",
		"spark.parquet/_temporary/0/a.parquet", one(9), "spark.parquet/README", "x", "spark.parquet/notes.txt", "x",
		"hive/more/000000_0", one(3), "docs/a.md", "x", "mixed/a.csv", "n\n1", "mixed/b.parquet", one(4), "ice/data/a.parquet",
		one(5), "ice/metadata/v1.metadata.json", "{}",
		"lakes/d/_delta_log/0.json", "{}", "lakes/d/a.parquet", one(6), "orc/a.orc", "x")
	c.want(tables, "broken hive ice lakes mixed orc orders spark", "TABLE orders", "1", "TABLE spark", "2", "TABLE hive", "3",
		"TABLE broken", `XX001: …broken.parquet": it is not a Parquet file…`, "TABLE ice",
		"XX001: …Iceberg metadata is damaged…",
		"TABLE orc", "0A000: …ORC…", "TABLE lakes", "42809: …read_delta",
		"TABLE mixed", "42809: …a.csv…b.parquet…", "ALTER TABLE mixed SET (format = 'parquet'); TABLE mixed", "4")

	start(t, server.Config{Paths: []string{"all=**/*.parquet", "Some=[sh]*/**/*0*",
		"spark.parquet/part-0.snappy.parquet"}}).want(
		"SELECT sum(n) FROM \"some\"", "5", `TABLE "part-0.snappy"`, "2", `TABLE "all"`, "42809: …read_iceberg")
	for paths, want := range map[string]string{
		"Orders.PARQUET orders=hive": `…Orders.PARQUET" and "…hive" would be tables of the same name…`,
		"missing":                    `could not read "…missing": no such file…`,
		"*.parquet":                  "…a glob needs a table name…", "t=http://localhost/a.csv": "a URL that starts with http:// is not supported",
	} {
		if _, err := server.Embed(server.Config{Paths: strings.Fields(paths)}); err == nil || !matches(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", paths, err, want)
		}
	}
}

func TestSchemasGrow(t *testing.T) {
	c := serve(t, "p/1.parquet", files.Parquet("a", "[1]", "b", "[10]"), "p/2.parquet", files.Parquet("c", `["x"]`, "A", "[2]"),
		"p/3.parquet", files.Parquet("a", "[]"),
		"c/1.csv", "zip,n,d,e\n99501,1,2024-01-02,\n", "c/2.csv", "n,zip,d,e\n2.5,01234,2024-01-02 03:04,7\n", "c/3.csv", "",
		"c/4.csv", "zip,n\n",
		"j/1.json", `{"o": {"x": 1}, "l": []}`, "j/2.json", `{"o": {"y": "b", "x": 1.5}, "l": [1]}`)
	c.want("TABLE p", "1|10|∅\n2|∅|x", "SELECT count(*) FROM p WHERE b IS NULL", "1",
		"TABLE c", "99501|1|2024-01-02 00:00:00|∅\n01234|2.5|2024-01-02 03:04:00|7",
		"SELECT sum(n), sum(e) FROM c WHERE n >= 1",
		"3.5|7",
		"TABLE j", `{"x": 1}|{}`+"\n"+`{"x": 1.5, "y": "b"}|{1}`,
		"SELECT sum(a) FROM read_parquet(ARRAY['p/1.parquet', 'p/[23]*'])", "3")
	put(t, "p/4.parquet", files.Parquet("b", `["x"]`))
	c.want("TABLE p", `42804: …the column "b" is bigint in "…1.parquet", but text in "…4.parquet"`, "SELECT sum(a) FROM p", "3")
}

func TestHivePartitions(t *testing.T) {
	c := serve(t, "t/day=2024-01-02/month=01/city=A%2FB%20%C3%A9/zip=01234/a.parquet", one(1),
		"t/day=2024-11-30/month=11/city=__HIVE_DEFAULT_PARTITION__/zip=99501/a.parquet", one(2),
		"t/day=2024-12-01/month=12/city=a+b/zip=1/a.parquet", "damaged")
	old := time.Now().Add(-time.Hour)
	check(t, os.Chtimes("t/day=2024-12-01/month=12/city=a+b/zip=1/a.parquet", old, old))
	c.want(columns("t"), "n bigint, day date, month bigint, city text, zip text", "SELECT * FROM t WHERE month < 12",
		"1|2024-01-02|1|A/B é|01234\n2|2024-11-30|11|∅|99501",
		"SELECT n FROM t WHERE city IS NULL", "2",
		"SELECT n FROM t WHERE extract(day FROM day) IN (2, 3) OR upper(zip) = '99501'", "1\n2",
		"SELECT count(*) FROM t WHERE month = 5", "0",
		"SELECT (SELECT max(n) FROM t WHERE month = 1) FROM t WHERE month = 11", "1", "SELECT count(*) FROM t",
		"XX001: …city=a+b…", "SET pgspark.optimizer = off; SELECT count(*) FROM t", "XX001…",
		"SELECT day FROM read_parquet('t/day=2024-01-02/**/*.parquet')", "2024-01-02")
	start(t, server.Config{Paths: []string{"t"}}).want(tables, "t")
}

// counting is Parquet under another name, and notes the files that it opens.
func counting() (pack extensions.Pack, opened func() []string) {
	var mutex sync.Mutex
	var paths []string
	source := parquet.Source
	source.Open = func(ctx context.Context, file extensions.File, options extensions.Options) (plan.Table, error) {
		mutex.Lock()
		paths = append(paths, file.Path())
		mutex.Unlock()
		return parquet.Source.Open(ctx, file, options)
	}
	return extensions.Pack{Name: "counting", Inject: func(x *extensions.Extensions) { x.InjectTableSource(source) }},
		func() []string {
			mutex.Lock()
			defer mutex.Unlock()
			defer func() { paths = nil }()
			return paths
		}
}

func TestOnlyAPartitionsFilesAreOpened(t *testing.T) {
	t.Chdir(t.TempDir())
	content := one(1)
	put(t, "t/k=15/5.parquet", files.Parquet("n", "[1]", "rare", "[7]"), "t/k=17/5.parquet",
		files.Parquet("n", "[1]", "rarer", "[8]"))
	time.Sleep(20 * time.Millisecond) // so that neither is the newest
	for i := range 300 {
		if i != 155 && i != 175 {
			put(t, fmt.Sprintf("t/k=%d/%d.parquet", i/10, i%10), content)
		}
	}
	pack, opened := counting()
	c := start(t, server.Config{Paths: []string{"."}, Packs: []extensions.Pack{pack}})
	if c.want(columns("t"), "n bigint, k bigint"); len(opened()) > 5 {
		t.Error("more than a sample was opened at the start")
	}
	c.want("PREPARE q AS SELECT sum(n) FROM t WHERE k = $1; EXECUTE q(12); EXECUTE q(12); EXECUTE q(12)", "10")
	if paths := opened(); len(paths) != 10 ||
		slices.ContainsFunc(paths, func(path string) bool { return !strings.Contains(path, "/k=12/") }) {
		t.Errorf("opened %q", paths)
	}
	c.want("SELECT count(*) FROM t WHERE k = 15", "10", "SELECT sum(rare) FROM t WHERE k = 15", "7",
		"SELECT sum(rarer), count(*) FROM t", "8|300")

	for sql, want := range map[string]string{
		"SELECT * FROM t WHERE k = 1 LIMIT 1":                                    "1|∅|∅|1",
		"SELECT to_json(t) FROM t WHERE k = 1 LIMIT 1":                           `{"n":1,"rare":null,"rarer":null,"k":1}`,
		"CREATE TABLE c AS SELECT * FROM t; SELECT sum(rare), sum(rarer) FROM c": "7|8",
	} {
		start(t, server.Config{Paths: []string{"."}}).want(sql, want)
	}
}

func TestFoldersChange(t *testing.T) {
	c := serve(t, "parts/1.parquet", one(1))
	put(t, "new.csv", "n\n5\n")
	c.want("TABLE new", "5")
	put(t, "listed/k=1/a.parquet", one(6))
	c.want(tables, "listed new parts")
	put(t, "viewed.jsonl", `{"n": 7}`)
	c.want("CREATE VIEW v AS TABLE viewed; TABLE v", "7")
	check(t, os.Remove("viewed.jsonl"))
	c.want("TABLE v", "58P01…", tables, "listed new parts")
	put(t, "viewed.csv", "n\n8", "new.jsonl", `{"n": 9}`)
	c.want("TABLE v", "8", "TABLE new", "42P07: …new.csv…new.jsonl…")
	check(t, os.Remove("new.csv"))
	c.want("TABLE new", "9")

	put(t, "parts/2.parquet", one(2)[:20])
	c.want("SELECT sum(n) FROM parts", "40001: …2.parquet…cut short",
		"SELECT sum(n) FROM read_parquet('parts', skip_incomplete => true)", "1")
	c.wantWarning(`"…2.parquet" is left out…`)
	old := time.Now().Add(-2 * time.Minute)
	check(t, os.Chtimes("parts/2.parquet", old, old))
	c.want("SELECT sum(n) FROM parts", "XX001: …2.parquet…")
	put(t, "parts/2.parquet", one(2))
	c.want("SELECT sum(n) FROM parts", "3")

	put(t, "parts/3.parquet", one(3))
	c.want("BEGIN; DECLARE before CURSOR FOR TABLE parts", "")
	put(t, "parts/3.parquet", files.Parquet("n", "[4, 5]"))
	c.want("FETCH ALL before", "40001: …3.parquet…changed…", "ROLLBACK; SELECT sum(n) FROM parts", "12")
}

func TestSQLReachesOnlyItsPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "served/a.csv", "n\n1", "served/parts/a.csv", "n\n1", "served-too/a.csv", "n\n2", "secret/a.csv", "n\n3",
		"allowed/a.csv", "n\n4", "some/a.csv", "n\n5", "some/b.txt", "n\n6", "secret/a.parquet", one(3),
		"served/lake/_delta_log/00000000000000000000.json",
		commit(protocol(1), metadata(`[]`, `{}`, field("n", `"long"`)), add("../../secret/a.parquet", "")))
	for link, target := range map[string]string{"served/out.csv": "../secret/a.csv", "served/door": "../secret", "served/parts/b.csv": "../../secret/a.csv", "served/in.csv": "../allowed/a.csv", "secret/back.csv": "../served/a.csv", "allowed/loop": "."} {
		check(t, os.Symlink(target, link))
	}
	c := start(t, server.Config{Paths: []string{"served", "some=some/*.csv"}, AllowedPaths: []string{"allowed"},
		DataDir: "served/data"})
	for _, path := range []string{
		"secret/a.csv", "secret/missing.csv", "served/../secret/a.csv", "served-too/a.csv", "served/out.csv", "served/door/a.csv",
		"served/door/new.csv", "served/door/*.csv", "*/a.csv", "some/b.txt", "some/*", "served/data/x.csv",
	} {
		c.want("SELECT * FROM read_csv('"+path+"')", "42501…", "COPY (SELECT 1) TO '"+path+"'", "42501…",
			"CREATE TABLE t (n text); COPY t FROM '"+path+"'", "42501…")
	}
	c.want(tables, "a in lake parts some", "TABLE parts", "42501: …b.csv…", "TABLE lake", "42501…",
		"SELECT * FROM read_csv('served/*.csv')", "42501…", "COPY (SELECT 1) TO 'secret/back.csv'", "42501…",
		"SELECT * FROM read_csv('served/in.csv') UNION ALL SELECT * FROM read_csv('secret/../some/a.csv')", "4\n5",
		"SELECT * FROM read_csv('allowed/b.csv')", "58P01…", "SELECT * FROM read_csv('allowed')", "58030: …loop…",
		"CREATE ROLE ann; CREATE VIEW shared AS SELECT * FROM read_csv('allowed/a.csv'); GRANT SELECT ON shared TO ann; GRANT CREATE ON SCHEMA public TO ann; SET ROLE ann; TABLE shared", "4",
		"SELECT * FROM read_csv('allowed/a.csv')", "42501: must be superuser…", "COPY (SELECT 1) TO 'allowed/c.csv'",
		"42501: must be superuser…",
		"CREATE VIEW mine AS SELECT * FROM read_csv('allowed/a.csv')", "42501: must be superuser…",
		"ALTER TABLE a SET (header = false)", "42501…")
}

func TestReadFunctions(t *testing.T) {
	c := serve(t, "a.csv", "Id,n\n1,2\n", "b.data", one(3))
	c.want(`SELECT id, "Id", read_csv.n FROM read_csv('a' || '.csv')`, "1|1|2",
		"SELECT x, p.n FROM read_csv('a.csv') t(x), pgspark.read_parquet('b.data') p", "1|3",
		"SELECT * FROM read_csv()", "42883…", "SELECT * FROM read_csv('a.csv', ';')", "42883…", "SELECT * FROM read_csv(NULL)",
		"22004…",
		"SELECT * FROM (VALUES ('a.csv')) v(p), read_csv(p)", "0A000…", "SELECT * FROM read_csv('a.csv') WITH ORDINALITY",
		"0A000…", "SELECT * FROM read_csv('*.tsv')", "58P01…",
		"CREATE FUNCTION read_json(text) RETURNS int RETURN 7; SELECT * FROM read_json('x')", "7")
}

func TestCopyToFiles(t *testing.T) {
	const every = `SELECT true b, 1::int2 s, 2 i, 3::int8 l, 1.5::real r, 'NaN'::float8 f, 1.25::numeric(5,2) d, 1e30 + 0.5 n, 'é"' t, '\x00'::bytea y, date '2024-01-02' dt, time '03:04:05' tm,
		timestamp '2024-01-02 03:04:05.5' ts, timestamptz '2024-01-02 03:04:05Z' tz, interval '1 day' v, ARRAY[1.5, NULL] a, NULL::text z`
	c := serve(t, "j.json", `{"o": {"x": [1], "y": [{"z": "a"}, null]}}`+"\n{}")
	c.want("COPY ("+every+") TO 'every.parquet'; SELECT 1", "1", "TABLE every", c.text(every),
		"COPY j TO 'nested' (FORMAT parquet, COMPRESSION zstd); SELECT * FROM read_parquet('nested')", c.text("TABLE j"),
		"COPY (SELECT i, i / 4.0 q FROM generate_series(1, 300000) i) TO 'many.parquet'", "",
		"SELECT count(*), sum(q) = 11250037500 FROM many", "300000|t",
		"COPY (SELECT 1 n WHERE false) TO 'nothing.parquet'", "", "SELECT count(n) FROM nothing", "0",
		"COPY (VALUES (1, 'a,b'), (2, ''), (3, NULL)) TO 'out.csv.gz'", "", "TABLE out", "1|a,b\n2|\n3|∅",
		"CREATE TABLE back (n int, s text); COPY back FROM 'out.csv.gz' (FORMAT csv, HEADER); TABLE back", "1|a,b\n2|\n3|∅",
		"COPY (SELECT 1 / (5000 - i) FROM generate_series(1, 5000) i) TO 'many.parquet'", "22012…", "SELECT count(*) FROM many",
		"300000",
		"COPY (SELECT 1 a, 2 a) TO 'x.parquet'", "42701…", "COPY (SELECT date 'infinity') TO 'x.parquet'", "22000…",
		"COPY j TO 'x.parquet' (HEADER)", "42601…", "COPY j TO 'j.json/x.csv'", "58030…",
		"COPY back TO 'plain.csv' (FORMAT csv, DELIMITER ';')", "")
	if data, _ := os.ReadFile("plain.csv"); string(data) != "1;a,b\n2;\"\"\n3;\n" {
		t.Errorf("COPY wrote %q", data)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 7 {
		t.Errorf("the folder has %v", entries)
	}
}
