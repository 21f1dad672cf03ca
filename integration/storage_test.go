package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestASecondServerIsRefused(t *testing.T) {
	dir := t.TempDir()
	conn := launch(t, "--data", dir).connect(t)
	if output, err := command(t, "--data", dir).CombinedOutput(); err == nil ||
		!strings.Contains(string(output), "in use by another server") {
		t.Errorf("%v\n%s", err, output)
	}
	wantText(t, conn, "CREATE TABLE t AS SELECT 1", "")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// wantSample checks all that testdata/format1.sql makes. The rows are as PostgreSQL prints them.
func wantSample(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	if got, want := copyOut(t, conn, "COPY (SELECT * FROM every_type ORDER BY id) TO STDOUT"), readFile(t, "testdata/format1.txt"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	wantText(t, conn, "SELECT count(*), sum(n), count(DISTINCT kind), sum(length(s)), sum(added) FROM shop.wide",
		"2700|4051500|3|270000|18900")
	wantText(t, conn, "SELECT * FROM cheerful", "1|2")
	wantText(t, conn, "SELECT * FROM kinds", "3")
	wantText(t, conn, "INSERT INTO notes (about) VALUES (1) RETURNING id, mood", "3|ok")
	wantText(t, conn, "INSERT INTO notes (about) VALUES (9)", "23503")
	wantText(t, conn, "INSERT INTO every_type (id) VALUES (1)", "23505")
	wantText(t, conn, "INSERT INTO every_type (id, dom) VALUES (9, -1)", "23514")
}

func TestEverythingSurvivesARestartAndABackup(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, "--data", dir)
	conn := p.connect(t)
	wantText(t, conn, readFile(t, "testdata/format1.sql"), "")
	wantText(t, p.connect(t), "BEGIN; DELETE FROM shop.wide; CREATE TEMP TABLE fleeting AS SELECT 1", "")
	backup := textOf(t, conn, "SELECT pgspark.backup()")
	p.end(t, syscall.SIGKILL)
	wantSample(t, launch(t, "--data", dir).connect(t))
	wantSample(t, launch(t, "--data", backup).connect(t))
}

// The folder was made once, from format1.sql. It must never be made anew: users have folders like it.
func TestFormat1IsOpened(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	wantSample(t, launch(t, "--data", dir).connect(t))
}

// The folder was made once, from format1.sql and then format2.sql. It must never be made anew either.
func TestFormat2IsOpened(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format2")); err != nil {
		t.Fatal(err)
	}
	conn := launch(t, "--data", dir).connect(t)
	wantSample(t, conn)
	wantText(t, conn, format2Summary, format2Rows)
}

// These are PostgreSQL's, for testdata/format2.sql.
const (
	format2Summary = "SELECT count(*), md5(string_agg(forms::text, '' ORDER BY id)) FROM forms"
	format2Rows    = "2701|2dbfb3fa2972fe42867d60b3abad5edc"
)

func TestOtherProgramsReadTheSegments(t *testing.T) {
	python, dir := outside(t, "TEST_LAKE_PYTHON"), t.TempDir()
	conn := launch(t, "--data", dir).connect(t)
	wantText(t, conn, strings.Split(readFile(t, "testdata/format2.sql"), ";")[0], "")
	const summary = "SELECT count(*), sum(id), sum(price), min(day), max(f.at), max(kind), count(note), sum(ratio) FROM "
	const script = `
import sys, duckdb, pyarrow.parquet
for rows in duckdb.read_parquet(sys.argv[2]), pyarrow.parquet.read_table(sys.argv[2]):
    print(*duckdb.sql(sys.argv[1] + "rows f").fetchone(), sep="|")`
	files, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	got, err := exec.CommandContext(t.Context(), python, "-c", script, summary, files[0]).CombinedOutput()
	if want := textOf(t, conn, summary+"forms f") + "\n"; err != nil || string(got) != want+want {
		t.Errorf("%v\n%s\nwant twice: %s", err, got, want)
	}
}

func TestABackupThatIsCutOffHasNoName(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, "--data", dir)
	conn := p.connect(t)
	wantText(t, conn, readFile(t, "testdata/format2.sql"), "")
	go func() {
		_ = conn.PgConn().Exec(t.Context(), "SELECT pgspark.backup() FROM generate_series(1, 100000)").Close()
	}()
	backups := func(pattern string) []string {
		found, _ := filepath.Glob(filepath.Join(dir, "backups", pattern))
		return found
	}
	eventually(t, "a second backup to start", func() bool { return backups("2*") != nil && backups(".*") != nil })
	p.end(t, syscall.SIGKILL)
	wantText(t, launch(t, "--data", slices.Max(backups("2*"))).connect(t), format2Summary, format2Rows)
	launch(t, "--data", dir)
	if backups(".*") != nil {
		t.Errorf("%v are left", backups(".*"))
	}
}

func TestOtherPathsAndPacksLoseNothing(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, "--data", dir, "--packs", "postgres,presto", "examples/shop")
	wantText(t, p.connect(t),
		`CREATE VIEW named AS SELECT name FROM customers WHERE id = 5; CREATE VIEW hex AS SELECT to_base(255, 16);
		CREATE TABLE copied AS TABLE named`, "")
	p.end(t, syscall.SIGTERM)

	p = launch(t, "--data", dir, "--packs", "")
	conn := p.connect(t)
	wantText(t, conn, "TABLE named", "58P01")
	wantText(t, conn, "SELECT * FROM copied, hex", "Emre|ff")
	p.end(t, syscall.SIGTERM)

	wantText(t, launch(t, "--data", dir, "examples/shop").connect(t), "TABLE named", "Emre")
}

// The folder was made from format1-literals.sql, by a release that kept no values of literals, serving examples/shop.
func TestLiteralsOfFormat1AreBound(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1-literals")); err != nil {
		t.Fatal(err)
	}
	const elsewhere = "SET timezone = 'Asia/Tokyo'; SET datestyle = 'ISO, DMY'"
	p := launch(t, "--data", dir)
	conn := p.connect(t)
	wantText(t, conn, elsewhere, "")
	wantText(t, conn, "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "")
	wantText(t, conn, "SELECT *, f() FROM fixed", "2020-01-02|{blue}|sad|1")
	wantText(t, conn, "INSERT INTO t (n) VALUES (1) RETURNING day, at = now(), m", "2020-01-02|t|blue")
	wantText(t, conn, "INSERT INTO t (n, day) VALUES (1, '2020-01-03') RETURNING n", "1")
	wantText(t, conn, "INSERT INTO t (at) VALUES ('2019-12-31 20:00+00')", "23514")
	wantText(t, conn, "INSERT INTO t (r) VALUES ('2020-01-02 00:00+00') RETURNING m", "blue")
	wantText(t, conn, "SELECT at = now(), day = current_date, morning = current_date - 1 + time '09:00' FROM live", "t|t|t")
	wantText(t, conn, "SELECT pg_get_viewdef('live') LIKE '%now()%current_date%'", "t")
	wantText(t, conn, "ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'", "55000") // on_files waits for its files
	p.end(t, syscall.SIGKILL)

	conn = launch(t, "--data", dir, "examples/shop").connect(t)
	wantText(t, conn, elsewhere+"; ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'", "")
	wantText(t, conn, "SELECT * FROM on_files, fixed", "Emre|2020-01-02|fine|2020-01-02|{blue}|sad")
}

// The folder was made from format1-nested.sql, by a release that read the objects of JSON as structs.
func TestNestedColumnsOfFormat1AreOpened(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1-nested")); err != nil {
		t.Fatal(err)
	}
	const home, items = `{"n": 1, "page": "home"}`, `[{"q": 1}, {"q": 2}]`
	conn := launch(t, "--data", dir, "integration/testdata/format1-nested-files").connect(t)
	wantText(t, conn, "INSERT INTO copied SELECT id + 2, region, p, items FROM events; REFRESH MATERIALIZED VIEW kept", "")
	wantText(t, conn, `SELECT "Region", p, p.page, p ? 'n' FROM copied WHERE id = 3`, "north|"+home+"|home|t")
	wantText(t, conn, "SELECT * FROM kept WHERE id = 1", "1|"+home+"|"+items)
	wantText(t, conn, "SELECT region, p, items FROM whole WHERE id = 1", "north|"+home+"|"+items)
	wantText(t, conn, "SELECT * FROM parts WHERE id = 1", `1|north|home|{"q": 1}|2|2`)
	wantText(t, conn, "SELECT pages -> 0, copies -> 0, page FROM gathered, over_gathered", home+"|"+home+"|home")
	wantText(t, conn, "TABLE elements", "(1)|1\n(2)|2")
	wantText(t, conn, "SELECT (e).p.page FROM whole_rows", "home\ncart")
	wantText(t, conn, `ALTER TABLE copied ALTER items TYPE jsonb; INSERT INTO copied (items) VALUES ('{"new": 1}') RETURNING items`, `{"new": 1}`)
}
