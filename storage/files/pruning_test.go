package files_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsparkd/pgsparkd/server"
)

// queryMaker makes random queries of the table t, whose constants are mostly values that it has.
type queryMaker struct {
	*rand.Rand
	values map[string][]string
}

var prunedColumns = map[string]string{
	"id": "int8", "small": "int4", "scattered": "int8", "u32": "int8", "u64": "numeric", "f8": "float8", "f4": "float4",
	"price": "numeric", "day": "date", "moment": "timestamp", "words": "text", "label": "text", "long": "text",
	"(s).n": "int8", "((s).sub).x": "int8", "((s).sub).y": "text",
}

var prunedNames = slices.Sorted(maps.Keys(prunedColumns))

func (m *queryMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *queryMaker) constant(column string) string {
	value := m.pick(m.values[column]...)
	switch typ := prunedColumns[column]; {
	case m.IntN(5) > 0:
	case typ == "text":
		value = m.pick("", value+"x")
	case typ == "float8" || typ == "float4":
		value = m.pick("NaN", "0", "Infinity", "1e6")
	case typ != "date" && typ != "timestamp":
		return fmt.Sprintf("(%s + %s)", value, m.pick("1", "-1", "0.005"))
	}
	return fmt.Sprintf("'%s'::%s", value, prunedColumns[column])
}

func (m *queryMaker) condition(depth int) string {
	column := m.pick(prunedNames...)
	switch kind := m.IntN(12); {
	case kind < 3 && depth > 0:
		return fmt.Sprintf("(%s %s %s)", m.condition(depth-1), m.pick("AND", "AND", "OR"), m.condition(depth-1))
	case kind == 3:
		return column + m.pick(" IS NULL", " IS NOT NULL")
	case kind == 4:
		return fmt.Sprintf("%s IN (%s, %s, NULL)", column, m.constant(column), m.constant(column))
	case kind == 5:
		return fmt.Sprintf("%s BETWEEN SYMMETRIC %s AND %s", column, m.constant(column), m.constant(column))
	case kind == 6:
		like := m.pick("%год%", "%news/1%", "% %", "%1 %", "%7%ws%1", `%a\_b\%%`, "%a_b%", "05%", "news1%", "%00",
			"%%", "%1010%")
		return fmt.Sprintf("%s %s '%s'", m.pick("words", "label"), m.pick("LIKE", "NOT LIKE"), like)
	case kind == 8 && depth > 0:
		return "1000 / (id + 1) + id % 700 < " + m.pick("2", "300")
	case kind == 7:
		return fmt.Sprintf("%s IN (SELECT %s FROM t WHERE id %% %s = 7)", column, column, m.pick("9001", "500"))
	}
	return fmt.Sprintf("%s %s %s", column, m.pick("=", "=", "=", "<>", "<", "<=", ">", ">="), m.constant(column))
}

func (m *queryMaker) query() string {
	column, other := m.pick(prunedNames...), m.pick(append(slices.Clip(prunedNames), "(s).list", "(s).sub", "s")...)
	where := " WHERE " + m.condition(2)
	switch m.IntN(5) {
	case 0, 1: // without a second key, ties show whether the first rows of the table win
		order := column + m.pick("", " DESC") + m.pick("", " NULLS FIRST", " NULLS LAST") + m.pick("", ", scattered DESC")
		return fmt.Sprintf("SELECT id, %s FROM t%s ORDER BY %s LIMIT %s", other, m.pick("", where), order,
			m.pick("1", "7", "90 OFFSET 5"))
	case 2:
		calls := m.pick("min(%[1]s)", "max(%[1]s)", "min(%[1]s), max(%[1]s), count(*), count(id)", "count(%[1]s)")
		return fmt.Sprintf("SELECT "+calls+" FROM t%[2]s", column, m.pick("", "", where))
	}
	return fmt.Sprintf("SELECT count(*), sum(id), md5(string_agg(%s::text, ',' ORDER BY id)) FROM t%s", other, where)
}

func TestPruning(t *testing.T) {
	python, dir := cmp.Or(os.Getenv("TEST_LAKE_PYTHON"), "python3"), t.TempDir()
	need(t, "a TEST_LAKE_PYTHON with numpy, pyarrow and duckdb",
		exec.CommandContext(t.Context(), python, "-c", "import numpy, pyarrow.parquet, duckdb").Run())
	if output, err := exec.CommandContext(t.Context(), python, "testdata/indexed.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// forget has a file read anew, as indexes serve only columns that are not in the cache.
	changed := time.Now().Add(-time.Hour)
	forget := func(table string) {
		changed = changed.Add(time.Millisecond)
		if table != "own" { // a folder, whose files have no indexes
			check(t, os.Chtimes(filepath.Join(dir, table+".parquet"), changed, changed))
		}
	}
	for seed, file := range []struct {
		table              string
		queries, batchSize int
	}{{"paged", 150, 32}, {"plain", 100, 32}, {"bloom", 150, 32}, {"delta", 30, 2048}, {"long", 25, 512}, {"wide", 15, 512}, {"own", 80, 32}} {
		t.Run(file.table, func(t *testing.T) {
			c := start(t, server.Config{Paths: []string{dir}, AllowedPaths: []string{dir}})
			if file.table == "own" {
				const copying = "COPY (SELECT *, id / 2500 AS part FROM paged) TO '%s/own' (FORMAT parquet, PARTITION_BY (part))"
				c.want(fmt.Sprintf(copying, dir), "")
			}
			m := &queryMaker{Rand: rand.New(rand.NewPCG(1, uint64(seed))), values: map[string][]string{}}
			for _, column := range prunedNames {
				sample := fmt.Sprintf("SELECT %[1]s FROM %s WHERE id %% 197 = 0 AND %[1]s IS NOT NULL", column, file.table)
				m.values[column] = strings.Split(c.text(sample), "\n")
			}
			for range file.queries {
				query := m.query()
				pruned := fmt.Sprintf("SET pgspark.optimizer = on; SET pgspark.batch_size = %d; ", file.batchSize) +
					strings.ReplaceAll(query, "FROM t", "FROM "+file.table)
				whole := "SET pgspark.optimizer = off; RESET pgspark.batch_size; " +
					strings.ReplaceAll(query, "FROM t", "FROM (SELECT * FROM "+file.table+" OFFSET 0) t")
				forget(file.table)
				cold, want, warm := c.text(pruned), c.text(whole), c.text(pruned)
				if cold != want || warm != want || matches(want, "42…: …") || matches(want, "XX…: …") {
					t.Errorf("%s\ncold: %.300s\nwarm: %.300s\nwant: %.300s", pruned, cold, warm, want)
				}
			}
		})
	}

	t.Run("blocks of one large page", func(t *testing.T) {
		c := start(t, server.Config{Paths: []string{dir}})
		const query = "SELECT id, md5(long) FROM %s WHERE id IN (%s) ORDER BY id"
		for _, ids := range []string{"50000", "50000, 50001", "122879, 122880", "90000, 120000", "139999"} {
			c.want(fmt.Sprintf("SET pgspark.batch_size = 32; "+query, "wide", ids), c.text(fmt.Sprintf(query, "long", ids)))
		}
	})

	// These files fail where the text of row 4700 is decoded, so an answer shows that it was not.
	t.Run("skips", func(t *testing.T) {
		c := start(t, server.Config{Paths: []string{dir}})
		c.want("SET pgspark.batch_size = 32", "")
		for _, test := range [][3]string{
			{"poisoned_pages", "SELECT count(*) FROM t WHERE text < 'zz'", "22021: …"},
			{"poisoned_bloom", "SELECT count(*) FROM t WHERE text = 'm14'", "22021: …"},
			{"poisoned_pages", "SELECT text FROM t WHERE id = 100", "m2"},
			{"poisoned_pages", "SELECT text FROM t WHERE id % 100000 = 3100", "m2"},
			{"poisoned_pages", "SELECT text FROM t ORDER BY id % 5000, id LIMIT 2", "m0\nm0"},
			{"poisoned_pages", "SELECT id FROM t WHERE text LIKE '%2%' ORDER BY id DESC LIMIT 1", "19699"},
			{"poisoned_pages", "SELECT sum((s).n) FROM t", "199990000"},
			{"poisoned_pages", "EXPLAIN SELECT (s).n FROM (SELECT s FROM t ORDER BY id) t", "…Fields: s.n"},
			{"poisoned_pages", "SELECT count(DISTINCT s) FROM t WHERE (s).n > 0", "22021: …"},
			{"poisoned_bloom", "SELECT count(*) FROM t WHERE text IN ('m11', 'm3')", "0"},
			{"poisoned_bloom", "SELECT count(*) FROM t JOIN (VALUES ('m11'), ('m3')) v(key) ON text = key", "0"},
			{"poisoned_bloom", "SELECT min(text), count(text) FROM t", "m0|20000"},
		} {
			forget(test[0])
			c.want("SET pgspark.threads = 1; "+strings.ReplaceAll(test[1], "FROM t", "FROM "+test[0]), test[2])
		}
	})
}

// Polars gives this file's floats, 0 to 39 with a NaN for 3, bounds that leave out the first page.
func TestPolarsBoundsOfFloats(t *testing.T) {
	data, err := os.ReadFile("testdata/polars_nan.parquet")
	check(t, err)
	serve(t, "t.parquet", string(data)).want("SELECT count(*) FROM t WHERE f < 5", "4")
}

func TestSummariesAndTopsLeaveOutDeletedRows(t *testing.T) {
	serve(t).want(
		`CREATE TABLE t AS SELECT n, 'row ' || n AS name, date '2000-01-01' + n / 1000 AS day FROM generate_series(1, 500000) n;
		DELETE FROM t WHERE n < 140000 OR n > 499990 OR n % 2 = 0`, "",
		"SELECT min(n), max(n), count(*), count(name), max(day) FROM t", "140001|499989|179995|179995|2001-05-14",
		"SELECT max(n) FROM t WHERE name LIKE '%777%7'", "497777",
		"SELECT name FROM t ORDER BY n DESC LIMIT 2", "row 499989\nrow 499987",
		"SELECT name FROM t ORDER BY day DESC LIMIT 2", "row 499001\nrow 499003",
		"SELECT n FROM (SELECT n FROM t UNION ALL SELECT -n FROM t UNION ALL SELECT n FROM t) u ORDER BY 1 DESC LIMIT 3",
		"499989\n499989\n499987",
		// A row that the threshold dropped must not come back as one without a match.
		"SELECT a.n, b.n FROM t a LEFT JOIN t b ON a.n = b.n + 2 ORDER BY b.n DESC LIMIT 2", "140001|∅\n499989|499987",
		"SELECT count(*) FROM t JOIN (VALUES ('row 140001'), ('row 2'), (NULL)) v(name) USING (name)", "1",
		"SELECT count(*) FROM t JOIN (VALUES (date '2001-01-01'), (NULL)) v(day) USING (day)", "500",
		"SELECT n FROM t WHERE 1 / (n - 300001) < 5 ORDER BY n LIMIT 1", "22012: division by zero",
	)
}
