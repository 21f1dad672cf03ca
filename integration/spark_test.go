package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/integration/difftest"
)

func TestWithoutSpark(t *testing.T) {
	wantText(t, launch(t).connect(t), "SET pgspark.engine = spark; SELECT 1", "55000")

	conn := launch(t, "--spark", "sc://"+unusedAddress(t), "examples/shop").connect(t)
	wantText(t, conn, "SET pgspark.spark_threshold = 0; SELECT count(*) FROM customers", "8")
	wantText(t, conn, "SELECT * FROM sales.missing", "42P01")
	wantText(t, conn, "SET pgspark.engine = spark; SELECT count(*) FROM customers", "HV00N")

	for _, url := range []string{"http://127.0.0.1:1", "sc://127.0.0.1:1/;token=hush;use_ssl=perhaps", "sc://127.0.0.1:1/;hush", "sc://127.0.0.1:1/?token=hush"} {
		output, err := command(t, "--spark", url).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "the URL of Spark") || strings.Contains(string(output), "hush") {
			t.Errorf("%s: %v\n%s", url, err, output)
		}
	}
}

// Spark is slow to start, so one serves all these. The last ones break it.
func TestOnSpark(t *testing.T) {
	c := &sparkCluster{address: unusedAddress(t), dir: t.TempDir()}
	c.start(t)
	c.run(t, "CREATE DATABASE shop", readFile(t, "testdata/spark/sales.sql"))
	idle := make(chan error, 1)
	go func() { idle <- c.readIdly(t.Context()) }()
	t.Run("meaning", c.testMeaning)
	t.Run("catalog", c.testCatalog)
	t.Run("files", c.testFiles)
	t.Run("layouts", c.testLayouts)
	t.Run("stored types", c.testStoredTypes)
	t.Run("lakes", c.testLakes)
	t.Run("dropped connections", c.testDroppedConnections)
	t.Run("security", c.testSecurity)
	if err := <-idle; err != nil {
		t.Errorf("an idle reader: %v", err)
	}
	t.Run("interrupts", c.testInterrupts)
	t.Run("long", func(t *testing.T) {
		if os.Getenv("TEST_SPARK_LONG") == "" {
			t.Skip("TEST_SPARK_LONG is not set: see docs/scaling.md")
		}
		t.Run("random queries", c.testRandomQueries)
		t.Run("lost executor", c.testLostExecutor)
		t.Run("lost server", c.testLostServer)
	})
}

var planStep = regexp.MustCompile(`(?m)^(?: *->  )?(\w.*?)  \(cost=`)

func stepsOf(plan string) string { return strings.Join(captured(planStep.String(), plan), ", ") }

// Each query has a comment with the steps of its plan. With the engine local, Spark only scans.
func (c *sparkCluster) testMeaning(t *testing.T) {
	p := launch(t, "--spark", c.url())
	conn := p.connect(t)
	wantText(t, conn, "SET pgspark.engine = local", "")
	wantText(t, conn, "CREATE SCHEMA here; CREATE TABLE here.sales AS SELECT * FROM shop.sales; SET search_path = here", "")
	onSpark := p.connect(t)
	wantText(t, onSpark, "SET search_path = shop", "")
	for _, block := range strings.Split(readFile(t, "testdata/spark/queries.sql"), "\n-- ")[1:] {
		steps, sql, _ := strings.Cut(block, "\n")
		want := textOf(t, conn, sql)
		if strings.HasPrefix(want, "42") && len(want) == len("42000") {
			t.Errorf("%s: %s", sql, want)
		}
		wantText(t, onSpark, sql, want)
		if plan := textOf(t, onSpark, "EXPLAIN "+sql); stepsOf(plan) != steps {
			t.Errorf("%s\nshould have the steps %s:\n%s", sql, steps, plan)
		}
	}
}

func (c *sparkCluster) testCatalog(t *testing.T) {
	c.run(t, "CREATE DATABASE public",
		"CREATE TABLE public.odd (`a``b'; --` TINYINT, `Upper` CHAR(3), s STRUCT<x: INT>, m MAP<STRING, INT>, "+
			"d ARRAY<DECIMAL(4, 1)>, c STRING COLLATE UTF8_LCASE) USING parquet",
		"INSERT INTO public.odd VALUES (1, 'a', struct(NULL), map('k', 2), array(1.5), 'A')")
	p := launch(t, "--spark", c.url())
	conn := p.connect(t)
	wantText(t, conn, "SELECT string_agg(column_name || ' ' || udt_name, ', ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_schema = 'spark_public'",
		"a`b'; -- int2, Upper text, s jsonb, m jsonb, d _numeric, c text")
	wantText(t, conn, `SELECT *, c = 'a', "Upper" = 'a' FROM spark_public.odd`, `1|a  |{"x": null}|{"k": 2}|{1.5}|A|f|f`)
	wantText(t, conn, "DELETE FROM shop.sales", "42809")

	c.run(t, "CREATE TABLE shop.nested USING parquet AS SELECT "+
		"named_struct('a: b', t, 'ntz', CAST(t AS TIMESTAMP_NTZ), 'bytes', b, 'none', IF(false, struct(t), NULL), 'n', 1) AS s, "+
		"array(array(t, NULL)) AS a, map(CAST(t AS DATE), array(struct(b))) AS m, map(b, t) AS k "+
		"FROM (SELECT timestamp '2024-02-29 12:00:00.123456Z' AS t, X'00ff' AS b)")
	wantText(t, conn, "TABLE shop.nested", strings.Join([]string{
		`{"n": 1, "ntz": "2024-02-29 12:00:00.123456", "a: b": "2024-02-29 12:00:00.123456+00", "none": null, "bytes": "\\x00ff"}`,
		`[["2024-02-29 12:00:00.123456+00", null]]`,
		`{"2024-02-29": [{"b": "\\x00ff"}]}`,
		`{"\\x00ff": "2024-02-29 12:00:00.123456+00"}`,
	}, "|"))

	c.run(t, "CREATE TABLE shop.later USING parquet AS SELECT 1 AS n")
	wantText(t, conn, "SELECT sum(n) FROM shop.later", "1")
	c.run(t, "INSERT INTO shop.later VALUES (2)")
	wantText(t, conn, "SELECT sum(n) FROM shop.later", "3")
	c.run(t, "ALTER TABLE shop.later ADD COLUMN m INT")
	wantText(t, conn, "SELECT * FROM shop.later ORDER BY n", "40001")
	wantText(t, conn, "SELECT * FROM shop.later ORDER BY n", "1|\n2|")

	wantText(t, conn, "CREATE ROLE analyst; GRANT USAGE ON SCHEMA shop TO analyst; GRANT SELECT ON shop.later TO analyst; SET ROLE analyst", "")
	wantText(t, conn, "SELECT count(*) FROM shop.later", "2")
	wantText(t, conn, "SELECT count(*) FROM shop.sales", "42501")
	wantText(t, conn, "SELECT count(*) FROM spark_public.odd", "42501")
	wantText(t, conn, `RESET ROLE; ALTER TABLE shop.later ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON shop.later USING (n = 2);
		SET ROLE analyst; SELECT sum(n) FROM shop.later WHERE 1 / (n - 1) > 0`, "2") // the hidden row would divide by zero

	c.run(t, "CREATE VIEW shop.many AS SELECT id FROM range(1000000)")
	wantText(t, conn, "RESET ROLE; SET pgspark.engine = local; SELECT count(*), sum(id) FROM shop.many", "1000000|499999500000")
}

func (c *sparkCluster) testFiles(t *testing.T) {
	dir := t.TempDir()
	c.run(t, fmt.Sprintf("CREATE TABLE shop.parts USING parquet PARTITIONED BY (year, code) LOCATION '%s/parts' AS "+
		"SELECT id, timestamp '2024-02-29 12:00:00Z' AS at, int(2020 + id %% 2) AS year, IF(id < 3, '007', 'a b') AS code FROM range(0, 6, 1, 1)", dir))
	if err := os.WriteFile(filepath.Join(dir, "notes.csv"), []byte("id,note\n1,first\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	conn := launch(t, "--spark", c.url(), dir).connect(t)
	const sql = "SELECT code, sum(id), min(at), max(note) FROM parts LEFT JOIN notes USING (id) WHERE year = 2021 GROUP BY code ORDER BY code"
	for _, step := range []struct {
		set    string
		isSent bool
	}{{"pgspark.engine = auto", false}, {"pgspark.spark_threshold = 0", true}, {"pgspark.engine = local", false}, {"pgspark.engine = spark", true}} {
		wantText(t, conn, "SET "+step.set+"; "+sql, "007|1|2024-02-29 12:00:00|first\na b|8|2024-02-29 12:00:00|")
		if plan := textOf(t, conn, "EXPLAIN "+sql); (stepsOf(plan) == "Spark") != step.isSent {
			t.Errorf("with %s:\n%s", step.set, plan)
		}
	}
}

// Spark reads all of a table's files as the types of the first.
func (c *sparkCluster) testStoredTypes(t *testing.T) {
	dir := t.TempDir()
	tables := map[string][2]string{"mixed": {"1Y", "300S"}, "alike": {"1S", "300S"}}
	for table, values := range tables {
		for i, value := range values {
			c.run(t, fmt.Sprintf("INSERT OVERWRITE DIRECTORY '%s/%s/part=%d' USING parquet SELECT %s AS n", dir, table,
				i, value))
		}
	}
	conn := launch(t, "--spark", c.url(), dir).connect(t)
	for table, values := range tables {
		sql := "SELECT sum(n) FROM " + table
		wantText(t, conn, "SET pgspark.engine = spark; "+sql, "301")
		if plan := textOf(t, conn, "EXPLAIN "+sql); strings.Contains(stepsOf(plan), "Spark") != (table == "alike") {
			t.Errorf("%s:\n%s", values, plan)
		}
	}
}

// Each table is copies of one file, whose id is 7. Spark would read some of these layouts by other rules.
func (c *sparkCluster) testLayouts(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	c.run(t, "INSERT OVERWRITE DIRECTORY '"+source+"' USING parquet SELECT 7L AS id, 1 AS `a\nb`, 2 AS `a\n  b`")
	written, _ := filepath.Glob(filepath.Join(source, "*.parquet"))
	file := readFile(t, written[0])
	log := func(k string) string {
		return fmt.Sprintf(`{"protocol": {"minReaderVersion": 1}}
{"metaData": {"format": {"provider": "parquet"}, "schemaString": %q, "partitionColumns": ["k"]}}
{"add": {"path": "k=a/1.parquet", "size": %d, "partitionValues": {"k": %q}}}`,
			`{"type": "struct", "fields": [{"name": "id", "type": "long"}, {"name": "k", "type": "string"}]}`, len(file), k)
	}
	for path, contents := range map[string]string{
		"accented/k=Z%C3%BCrich/1.parquet": file, "patterned/k=[a]%20*/1.parquet": file, "uneven/k=a/1.parquet": file, "uneven/1.parquet": file,
		"lake/k=a/1.parquet": file, "lake/k=a/unlisted.parquet": file, "lake/_delta_log/00000000000000000000.json": log("a"),
		"moved/k=a/1.parquet": file, "moved/_delta_log/00000000000000000000.json": log("b"),
	} {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(contents), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	conn := launch(t, "--spark", c.url(), dir).connect(t)
	wantText(t, conn, "SET pgspark.engine = spark; SELECT \"a\nb\" FROM patterned LIMIT 1", "1")
	for _, table := range []struct {
		name, rows string
		isSent     bool
	}{{"accented", "7|Zürich", false}, {"patterned", "7|[a] *", true}, {"uneven", "7|a\n7|", false}, {"lake", "7|a", true}, {"moved", "7|b", false}} {
		sql := "SELECT id, k FROM " + table.name + " ORDER BY k"
		wantText(t, conn, sql, table.rows)
		if plan := textOf(t, conn, "EXPLAIN "+sql); (stepsOf(plan) == "Spark") != table.isSent {
			t.Errorf("%s:\n%s", table.name, plan)
		}
	}
}

// Spark writes timestamps as INT96, and this server adds a file of another kind. It finds Iceberg's columns by name.
func (c *sparkCluster) testLakes(t *testing.T) {
	dir := t.TempDir()
	c.run(t, "INSERT OVERWRITE DIRECTORY '"+dir+"/d' USING parquet SELECT timestamp '2024-02-29 12:00:00.123456Z' AS at")
	written, _ := filepath.Glob(dir + "/d/*.parquet")
	log := fmt.Sprintf(`{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
{"metaData": {"format": {"provider": "parquet"}, "schemaString": %q}}
{"add": {"path": %q, "size": %d}}`, `{"type": "struct", "fields": [{"name": "at", "type": "timestamp"}]}`,
		filepath.Base(written[0]), len(readFile(t, written[0])))
	first := dir + "/d/_delta_log/00000000000000000000.json"
	if err := errors.Join(os.Mkdir(filepath.Dir(first), 0o700), os.WriteFile(first, []byte(log), 0o600)); err != nil {
		t.Fatal(err)
	}
	conn := launch(t, "--spark", c.url(), dir, "--allow-path", dir).connect(t)
	for _, sql := range []string{
		"SET timezone = 'Asia/Tokyo'; ALTER TABLE d SET (writable)", "INSERT INTO d VALUES ('1500-01-01 00:00+00')",
		"CREATE TABLE i USING iceberg WITH (location = '" + dir + "/i', partition_by = 'k, bucket(2, n)') AS " +
			"SELECT n, n % 2 AS k, (n / 4.0)::numeric(5, 2) AS d, ARRAY[n] AS list FROM generate_series(1, 6) n",
		"DELETE FROM i WHERE n = 3", "ALTER TABLE i ADD late int; INSERT INTO i VALUES (7, 1, 0, NULL, 9)",
		"SET pgspark.engine = spark",
	} {
		wantText(t, conn, sql, "")
	}
	for _, query := range [][3]string{
		{"SELECT min(at), max(at) FROM d", "1500-01-01 09:18:59+09:18:59|2024-02-29 21:00:00.123456+09", "Spark"},
		{"SELECT k, sum(n), sum(d) FROM i GROUP BY k ORDER BY k", "0|12|3.00\n1|13|1.50", "Spark"},
		{"SELECT sum(late) FROM i", "9", "Project, Aggregate, Scan on i"},
	} {
		wantText(t, conn, query[0], query[1])
		if plan := textOf(t, conn, "EXPLAIN "+query[0]); stepsOf(plan) != query[2] {
			t.Errorf("%s:\n%s", query[0], plan)
		}
	}
}

func (c *sparkCluster) testRandomQueries(t *testing.T) {
	report, err := difftest.Run(t.Context(), difftest.Config{
		PostgresURL: outside(t, "TEST_POSTGRES_URL"), SparkURL: c.url(), Seed: 1, Count: 25, Only: "relational",
		Comparisons: []string{"spark"},
		Found:       func(f difftest.Finding) { t.Error(f) },
	})
	if err != nil || report.Sent["sent whole"] == 0 {
		t.Errorf("%v\n%v", err, report)
	}
}
