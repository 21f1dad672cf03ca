package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pgsparkd/pgsparkd/server"
)

// inBothFormats serves a new working folder. Using is the clause that makes a table in its sub-folder t.
func inBothFormats(t *testing.T, test func(c *client, format, using string)) {
	for _, format := range []string{"delta", "iceberg"} {
		t.Run(format, func(t *testing.T) { test(serve(t), format, " USING "+format+" WITH (location = 't'") })
	}
}

func dataFiles(t *testing.T) int {
	t.Helper()
	found, err := filepath.Glob("t/*/pgsparkd-*.parquet")
	check(t, err)
	flat, err := filepath.Glob("t/pgsparkd-*.parquet")
	check(t, err)
	return len(found) + len(flat)
}

// another returns a second server of the working folder, for which t is writable.
func another(t *testing.T) *client {
	t.Helper()
	c := start(t, server.Config{Paths: []string{"."}})
	c.want("ALTER TABLE t SET (writable = true)", "")
	return c
}

const numbers = "SELECT string_agg(n::text, ' ' ORDER BY n) FROM t"

func TestLakeTransactionIsOneCommit(t *testing.T) {
	inBothFormats(t, func(c *client, format, using string) {
		other := start(c.T, server.Config{Paths: []string{"."}})
		c.want("BEGIN; CREATE TABLE t"+using+") AS SELECT 1 AS n; INSERT INTO t VALUES (2)", "", numbers, "1 2")
		other.want(numbers, "42P01…")
		c.want("ROLLBACK", "", numbers, "42P01…")
		if files := dataFiles(c.T); files != 0 {
			c.Errorf("%d files are left", files)
		}
		c.want("CREATE TABLE t (n int NOT NULL)"+using+")", "", "INSERT INTO t VALUES (1), (NULL)", "23502…",
			"BEGIN; INSERT INTO t VALUES (1), (2); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; UPDATE t SET n = 3 WHERE n = 2 RETURNING n", "3",
			"CREATE TEMP TABLE beside AS TABLE t; SAVEPOINT s", "", "CREATE TABLE lasting (n int)", "0A000…",
			"ROLLBACK TO s", "")
		other.want("SELECT count(*) FROM t", "0")
		c.want("COMMIT", "")
		other.want(numbers, "1 3", "DELETE FROM t", "42809…")
		if files := dataFiles(c.T); files != 1 {
			c.Errorf("there are %d files", files)
		}
		c.want("CREATE TABLE lasting (n int); CREATE TABLE u (n int) USING "+format+" WITH (location = 'u')", "0A000…",
			"CREATE TABLE lasting (n int)", "", "BEGIN; INSERT INTO lasting VALUES (1)", "", "DELETE FROM t", "0A000…",
			"ROLLBACK", "",
			"WITH gone AS (DELETE FROM t WHERE n = 1 RETURNING n) INSERT INTO t SELECT n + 10 FROM gone", "", numbers, "3 11",
			"WITH gone AS (DELETE FROM t WHERE n = 3) DELETE FROM t WHERE n = 11", "0A000…", numbers, "3 11")
		put(c.T, "_in.csv", "7\n")
		c.want("COPY t FROM '_in.csv' (FORMAT csv)", "", numbers, "3 7 11", "DROP TABLE t", "")
		other.want(numbers, "3 7 11")
		c.want("CREATE TABLE again (n int)"+using+")", "42P07…", "CREATE TABLE again ()"+using+")", "",
			"ALTER TABLE again RENAME TO renamed", "", "INSERT INTO renamed VALUES (8)", "", numbers, "3 7 8 11")
	})
}

func TestLakeTableOutlastsTheServer(t *testing.T) {
	dir := t.TempDir()
	config := server.Config{Paths: []string{dir}, DataDir: t.TempDir()}
	c := start(t, config)
	c.want("CREATE TABLE t USING iceberg WITH (location = '"+dir+"/t') AS SELECT 1 AS n", "")
	c.stop()
	start(t, config).want("INSERT INTO t VALUES (2)", "", numbers, "1 2", tables, "t")
}

func TestLakeDefinitionsAreChecked(t *testing.T) {
	inBothFormats(t, func(c *client, format, using string) {
		c.want("CREATE TABLE t (n int) USING "+format, "42P16…location…",
			"CREATE TABLE t (n int) USING "+format+" WITH (location = '../elsewhere')", "42501…",
			"CREATE TABLE t (n int)"+using+", fillfactor = 5)", "22023…",
			"CREATE TABLE t (n int)"+using+", partition_by = 'm')", "42703…",
			"CREATE TABLE t (n int, m int)"+using+", partition_by = 'day(n')", "22023…",
			"CREATE TABLE t (n int, m int)"+using+", partition_by = 'day(n)')", "…day…",
			"CREATE TABLE t (n int PRIMARY KEY)"+using+")", "0A000…", "CREATE TABLE t (n int DEFAULT 1)"+using+")", "0A000…",
			"CREATE TABLE t (n numeric)"+using+")", "0A000…numeric…", "CREATE TABLE t (n jsonb)"+using+")", "0A000…jsonb…",
			`CREATE TABLE t (n int, "N" int)`+using+")", "42701…", "CREATE TEMP TABLE t (n int)"+using+")", "0A000…",
			"CREATE TABLE t (n int, day date, list int[], s varchar(3))"+using+", partition_by = 'day')", "",
			"INSERT INTO t (day) VALUES ('infinity')", "22000…", "INSERT INTO t (list) VALUES ('{{1}}')", "22000…",
			"ALTER TABLE t DROP n", "0A000…", "ALTER TABLE t ADD N text", "42701…",
			"ALTER TABLE t ADD m int NOT NULL", "0A000…",
			"ALTER TABLE t SET (location = 'u')", "0A000…", "SELECT count(*) FROM t", "0",
			"CREATE ROLE guest; GRANT CREATE ON SCHEMA public TO guest; ALTER TABLE t OWNER TO guest; SET ROLE guest", "",
			"CREATE TABLE u (n int) USING "+format+" WITH (location = 'u')", "42501…",
			"ALTER TABLE t SET (writable = true)", "42501…",
			"INSERT INTO t VALUES (1)", "", "RESET ROLE; ALTER TABLE t SET (writable = false)", "", "TRUNCATE t", "42809…")
	})
}

func TestLakeConflicts(t *testing.T) {
	inBothFormats(t, func(c *client, _, using string) {
		c.want("CREATE TABLE t"+using+", partition_by = 'k') AS SELECT n, n % 2 AS k FROM generate_series(1, 4) n", "")
		rival := another(c.T)
		for _, race := range [][3]string{
			{"INSERT INTO t VALUES (5, 1)", "DELETE FROM t WHERE n = 1", ""},
			{"DELETE FROM t WHERE k = 0 AND n = 2", "UPDATE t SET n = 7 WHERE k = 1 AND n = 5", ""},
			{"DELETE FROM t WHERE k = 1", "INSERT INTO t VALUES (9, 1)", "40001…"},
			{"UPDATE t SET n = 0 WHERE n = 4", "UPDATE t SET n = 6 WHERE n = 4", "40001…"},
			{"TRUNCATE t", "INSERT INTO t VALUES (8, 0)", "40001…"},
			{"INSERT INTO t VALUES (0, 0)", "ALTER TABLE t ADD s text", "40001…"},
			{"ALTER TABLE t ADD m int", "INSERT INTO t VALUES (10, 0)", ""},
		} {
			c.want("BEGIN; "+race[0], "")
			rival.want(race[1], "")
			c.want("COMMIT", race[2])
		}
		rival.want(numbers, "3 6 7 8 9 10", "SELECT count(m) FROM t", "0")
	})
}

// Each writer also adds to one row, trying again after a conflict.
func TestLakeWritersRace(t *testing.T) {
	inBothFormats(t, func(c *client, _, using string) {
		const writers, each = 3, 18
		c.want("CREATE TABLE t"+using+", partition_by = 'k') AS SELECT 0 AS n, 0 AS k", "")
		var running sync.WaitGroup
		for range writers {
			own := another(c.T)
			running.Go(func() {
				for range each {
					own.want("INSERT INTO t VALUES (1, 1)", "")
					for strings.HasPrefix(own.text("UPDATE t SET n = n + 1 WHERE k = 0"), "40001") {
					}
				}
			})
		}
		running.Wait()
		want := fmt.Sprintf("%d\n%[1]d", writers*each)
		c.want("SELECT sum(n) FROM t GROUP BY k", want, "VACUUM FULL t", "", "SELECT sum(n) FROM t GROUP BY k", want,
			"SELECT count(DISTINCT _file) FROM t", "2")
	})
}

func TestDeltaWriterFeatures(t *testing.T) {
	const n = `{"name": "n", "type": "long", "nullable": true, "metadata": {%s}}`
	for _, table := range []struct{ features, configuration, metadata, insert, remove string }{
		{`"rowTracking"`, "", "", "0A000…rowTracking…", "0A000…"},
		{`"checkConstraints"`, `"delta.constraints.c": "n > 0"`, "", "0A000…checkConstraints…", "0A000…"},
		{`"generatedColumns"`, "", `"delta.generationExpression": "1"`, "0A000…generatedColumns…", "0A000…"},
		{`"invariants"`, "", `"delta.invariants": "{}"`, "0A000…invariants…", "0A000…"},
		{`"changeDataFeed"`, `"delta.enableChangeDataFeed": "true"`, "", "", "0A000…changeDataFeed…"},
		{`"appendOnly"`, `"delta.appendOnly": "true"`, "", "", "55000…appendOnly…"},
		{`"inCommitTimestamp", "checkConstraints"`, `"delta.enableInCommitTimestamps": "true"`, "", "", ""},
	} {
		first := `{"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": [` + table.features + `]}}`
		c := serve(t, "t/a.parquet", one(1),
			logFile(0), commit(first, metadata(`[]`, "{"+table.configuration+"}", fmt.Sprintf(n, table.metadata)),
				add("a.parquet", "")))
		c.want("ALTER TABLE t SET (writable)", "", "INSERT INTO t VALUES (2)", table.insert, "DELETE FROM t WHERE n = 1",
			table.remove)
	}
}

func TestDeltaCheckpointHasTheWholeState(t *testing.T) {
	c := serve(t, "t/a.parquet", one(0), logFile(0), commit(protocol(1), `{"txn": {"appId": "stream", "version": 7}}`,
		metadata(`[]`, `{"delta.checkpointInterval": "2"}`, field("n", `"long"`)), add("a.parquet", "")))
	c.want("ALTER TABLE t SET (writable)", "")
	for version := range 4 {
		c.want("UPDATE t SET n = n + 1", "")
		if version%2 == 1 {
			check(t, os.Remove(logFile(version-1)))
			check(t, os.Remove(logFile(version)))
		}
	}
	c.want(numbers, "4", "INSERT INTO t VALUES (5)", "", numbers, "4 5",
		"SELECT max((txn).version), count(remove), count(add) FROM read_parquet('t/_delta_log/00000000000000000004.checkpoint.parquet')", "7|4|1",
		"ALTER TABLE t SET (version = 4)", "", "DELETE FROM t", "0A000…")
}

// edit replaces a text in a file.
func edit(t *testing.T, path, old, next string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	if !strings.Contains(string(text), old) {
		t.Fatalf("%s lacks %s", path, old)
	}
	put(t, path, strings.Replace(string(text), old, next, 1))
}

func TestVacuumDeletesOnlyWhatIsOld(t *testing.T) {
	inBothFormats(t, func(c *client, format, using string) {
		c.want("CREATE TABLE t"+using+") AS SELECT 1 AS n", "", "INSERT INTO t VALUES (2)", "",
			"UPDATE t SET n = 3 WHERE n = 2", "", "VACUUM t", "")
		before := dataFiles(c.T)
		if format == "delta" {
			edit(c.T, logFile(0), `"configuration":{}`,
				`"configuration":{"delta.deletedFileRetentionDuration":"interval 0 hours"}`)
		} else {
			edit(c.T, "t/metadata/v3.metadata.json", `"properties":{}`,
				`"properties":{"history.expire.max-snapshot-age-ms":"0"}`)
		}
		c.want("VACUUM", "")
		unnamed := dataFiles(c.T)
		c.want("VACUUM t", "", numbers, "1 3", "INSERT INTO t VALUES (4)", "", numbers, "1 3 4")
		if after := dataFiles(c.T) - 1; before != 3 || unnamed != 3 || after != 2 {
			c.Errorf("there were %d files, then %d, then %d", before, unnamed, after)
		}
	})
}

func TestLakeTableNeedsAFolderOfItsOwn(t *testing.T) {
	inBothFormats(t, func(c *client, format, using string) {
		at := func(location string) string {
			return "CREATE TABLE made (n int) USING " + format + " WITH (location = '" + location + "')"
		}
		put(c.T, "plain/k=1/a.parquet", one(1))
		put(c.T, "t/pgsparkd-00000000-0000-0000-0000-000000000000.parquet", "left by a server that was killed")
		c.want(at("plain"), "58P02…k=1/a.parquet…", at("."), "58P02…", "CREATE TABLE t (n int)"+using+")", "",
			at("t/a/b"), "22023…within…", "SELECT n FROM plain", "1", "CREATE INDEX ON t (n)", "0A000…",
			"CREATE TABLE p (n int) USING parquet WITH (location = 'p')", "42704…parquet…")
	})
}

func TestLakeIsolation(t *testing.T) {
	inBothFormats(t, func(c *client, _, using string) {
		c.want("CREATE TABLE t"+using+", partition_by = 'k') AS SELECT 1 AS n, 1 AS k", "")
		rival, reader := another(c.T), start(c.T, server.Config{Paths: []string{"."}})
		for _, session := range []*client{c, reader} {
			session.want("BEGIN ISOLATION LEVEL REPEATABLE READ", "", numbers, "1")
		}
		rival.want("UPDATE t SET n = 2", "")
		reader.want(numbers, "1", "COMMIT", "", numbers, "2")
		c.want(numbers, "1", "UPDATE t SET n = 9", "", "COMMIT", "40001…", "BEGIN", "", numbers, "2")
		rival.want("UPDATE t SET n = 3", "")
		c.want(numbers, "3", "COMMIT", "")
		for level, outcome := range map[string]string{"REPEATABLE READ": "", "SERIALIZABLE": "40001…"} {
			c.want("BEGIN ISOLATION LEVEL "+level, "", "SELECT count(*) > 0 FROM t", "t")
			rival.want("INSERT INTO t VALUES (4, 2)", "")
			c.want("INSERT INTO t VALUES (5, 3)", "", "COMMIT", outcome)
		}
		c.want(numbers, "3 4 4 5")
	})
}

// reading returns the lines of a plan that say what was read, but for the bytes.
func (c *client) reading(sql string) string {
	return strings.Join(regexp.MustCompile(`(?:\w+s|Row Groups|Cache): (?:read|hits)=.*`).FindAllString(
		regexp.MustCompile(`Bytes: read=[1-9].*`).ReplaceAllString(c.text("EXPLAIN ANALYZE "+sql), ""), -1), "; ")
}

func TestExplainSaysWhatWasRead(t *testing.T) {
	inBothFormats(t, func(c *client, format, using string) {
		c.want("CREATE TABLE t"+using+", partition_by = 'k') AS SELECT n, n % 3 AS k FROM generate_series(1, 9) n", "",
			"INSERT INTO t VALUES (10, 1), (11, 2)", "", "INSERT INTO t VALUES (12, 7)", "")
		want := "Partitions: read=1 skipped=3; Files: read=2 skipped=4; "
		if format == "iceberg" {
			want = "Manifests: read=2 skipped=1; Partitions: read=1 skipped=2; Files: read=2 skipped=3; "
		}
		first, again := c.reading("SELECT sum(n) FROM t WHERE k = 1"), c.reading("SELECT sum(n) FROM t WHERE k = 1")
		if want += "Row Groups: read=2 skipped=0; "; !strings.HasPrefix(first, want+"Cache: hits=0 misses=") ||
			!strings.HasPrefix(again, want+"Bytes: read=0 ") || !strings.HasSuffix(again, "misses=0") {
			c.Errorf("at first: %s\nand again: %s", first, again)
		}
		c.want("COPY (SELECT 1 AS n) TO 'p/a.parquet'", "", "COPY (SELECT 5 AS n) TO 'p/b.parquet'", "")
		if got := c.reading("SELECT n FROM p WHERE n > 3"); !strings.HasPrefix(got,
			"Files: read=2 skipped=0; Row Groups: read=1 skipped=1") {
			c.Error(got)
		}
	})
}

func TestSizesAreThoseOfTheFiles(t *testing.T) {
	inBothFormats(t, func(c *client, _, using string) {
		c.want("CREATE TABLE t"+using+") AS SELECT 1 AS n", "", "UPDATE t SET n = 2", "", "INSERT INTO t VALUES (3)", "",
			"COPY t TO 'p/a.csv'", "", "SELECT pg_table_size('p')", "6")
		total := int64(0)
		for path := range strings.SplitSeq(c.text("SELECT _file FROM t"), "\n") {
			file, err := os.Stat(path)
			check(c.T, err)
			total += file.Size()
		}
		c.want("SELECT pg_table_size('t')", fmt.Sprint(total), "TRUNCATE t", "", "SELECT pg_table_size('t')", "0")
	})
}

func TestLakeTableIsMadeOfNestedJSON(t *testing.T) {
	inBothFormats(t, func(c *client, _, using string) {
		put(c.T, "events.jsonl", `{"a": {"b": [1, 2], "c": "x"}, "l": [{"k": 1}]}`+"\n"+`{"a": {"c": "y"}}`+"\n")
		c.want("CREATE TABLE t"+using+") AS TABLE events", "", "SELECT (a).c, (a).b, l FROM t",
			`x|{1,2}|[{"k": 1}]`+"\ny|∅|∅",
			"SELECT is_insertable_into FROM information_schema.tables WHERE table_schema = 'public' ORDER BY table_name",
			"NO\nYES")
	})
}
