package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// wide has 300,000 rows of about 100 bytes, which is more than a limit of 32MB leaves an operator.
const wide = `CREATE VIEW wide AS SELECT n, n * 7919 % 100003 AS k, n % 3 AS few, md5(n::text) || md5(n::text) AS s,
	CASE WHEN n % 5 > 0 THEN n * 0.25 END AS d FROM generate_series(1::int8, 300000) n`

// The answers are PostgreSQL's.
var spillCases = map[string][2]string{
	"join": {
		`SELECT count(*), max(a.s || b.s), sum(a.d - b.k) FROM wide a JOIN wide b ON a.n = b.n + 7`,
		"299993|fffffe98d0963d27015c198262d97221fffffe98d0963d27015c198262d97221edc11ad645bab544e01f77d9d4e7cff3edc11ad645bab544e01f77d9d4e7cff3|-2999726116.75",
	},
	"full join": {
		`SELECT count(*), count(a.s), count(b.s), min(a.s || b.s) FROM wide a FULL JOIN wide b ON a.d = b.k`,
		"540000|419996|300000|000109e6bf54b3b20e8547b6026bc355000109e6bf54b3b20e8547b6026bc35515443ab638c4ec49569cf796ca46add715443ab638c4ec49569cf796ca46add7",
	},
	"join on one key": {
		`SELECT count(*), count(b.s), max(b.s) FROM generate_series(0, 3) a LEFT JOIN (SELECT s, n / 1000000 AS zero FROM wide) b ON a = zero`,
		"300003|300000|fffffe98d0963d27015c198262d97221fffffe98d0963d27015c198262d97221",
	},
	"anti join": {
		`SELECT count(*), sum(n) FROM wide a WHERE NOT EXISTS (SELECT FROM wide b WHERE b.s = a.s AND b.k < 90000)`,
		"30008|4501066990",
	},
	"group": {
		`SELECT count(*), sum(c), max(s), sum(total) FROM (SELECT s, count(*) c, sum(d) total FROM wide GROUP BY s) g`,
		"300000|300000|fffffe98d0963d27015c198262d97221fffffe98d0963d27015c198262d97221|9000000000.00",
	},
	"rollup": {
		`SELECT count(*), sum(c * c), count(s) FROM (SELECT s, count(*) c FROM wide GROUP BY ROLLUP (few, s)) g`,
		"300004|120000300000|300000",
	},
	"distinct in aggregates": {
		`SELECT few, count(DISTINCT s), sum(DISTINCT k) FROM wide GROUP BY few ORDER BY few`,
		"0|100000|5000121268\n1|100000|5000068779\n2|100000|5000045022",
	},
	"ordered aggregate": {
		`SELECT md5(string_agg(few::text, '' ORDER BY s)) FROM wide`,
		"55b22d171bb39d6fe254eb1fc8781ae1",
	},
	"sort": {
		`SELECT n, s FROM wide ORDER BY d DESC, s OFFSET 299998`,
		"2|c81e728d9d4c2f636f067f89cc14862cc81e728d9d4c2f636f067f89cc14862c\n1|c4ca4238a0b923820dcc509a6f75849bc4ca4238a0b923820dcc509a6f75849b",
	},
	"windows": {
		`SELECT sum(r * n), max(before) FROM (SELECT n, rank() OVER w r, lag(s) OVER w AS before FROM wide WINDOW w AS (PARTITION BY k ORDER BY s)) w`,
		"90030200933|ffc45759970da553b82b07a2cdaedef2ffc45759970da553b82b07a2cdaedef2",
	},
	"windows of large partitions": {
		`SELECT sum(r * n), sum(near), sum(far), sum(total), max(last) FROM (
		SELECT n, dense_rank() OVER w r, sum(d) OVER (w RANGE 3 PRECEDING) near, count(d) OVER (w GROUPS BETWEEN 9000 PRECEDING AND 1 FOLLOWING) far,
		sum(n) OVER w total, max(s) OVER (w RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS last
		FROM wide WINDOW w AS (PARTITION BY n < 9 ORDER BY k)) w`,
		"2250069399426330|107993543341.50|6189393382|6750016784575171|fffffe98d0963d27015c198262d97221fffffe98d0963d27015c198262d97221",
	},
	"NOT IN": {
		`SELECT count(*), sum(n) FROM wide WHERE s NOT IN (SELECT s FROM wide WHERE k < 90000)`,
		"30008|4501066990",
	},
	"IN of rows": {
		`SELECT count(m), count(*) FILTER (WHERE m) FROM (
		SELECT (s, d) IN (SELECT s, d FROM wide WHERE few > 0) m FROM wide WHERE n % 5 > 0 OR n < 50) w`,
		"240003|160000",
	},
	"recursion": {
		`WITH RECURSIVE r AS (SELECT s, few FROM wide UNION SELECT s, (few + 1) % 2 FROM r)
		SELECT count(*), sum(few) FROM r`,
		"700000|500000",
	},
	"states that grow": {
		`SELECT sum(length(a)), sum(cardinality(b)), max(md5(c)) FROM (
		SELECT string_agg(s, '') a, array_agg(n) b, string_agg(s, ',' ORDER BY k) c FROM wide GROUP BY n % 500) g`,
		"19200000|300000|fec1e6ed94d0c4e4e0e9984df111276c",
	},
	"percentiles": {
		`SELECT count(*), max(p), min(p) FROM (
		SELECT left(percentile_disc(0.3) WITHIN GROUP (ORDER BY s), 8) p FROM wide GROUP BY ROLLUP (n % 500)) g`,
		"501|59da64c4|41d89d37",
	},
	"shared CTE": {
		`WITH c AS MATERIALIZED (SELECT * FROM wide) SELECT (SELECT max(s) FROM c), (SELECT s FROM c OFFSET 200000 LIMIT 1)`,
		"fffffe98d0963d27015c198262d97221fffffe98d0963d27015c198262d97221|ee8f208b135d4940dbb80d0335e20a1fee8f208b135d4940dbb80d0335e20a1f",
	},
}

func TestOperatorsSpill(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	for name, c := range spillCases {
		t.Run(name, func(t *testing.T) {
			conn := launch(t, "--memory-limit", "32MB", "--temp-dir", temp).connect(t)
			wantText(t, conn, wide, "")
			wantText(t, conn, c[0], c[1])
			if plan := textOf(t, conn, "EXPLAIN ANALYZE "+c[0]); !strings.Contains(plan, "spilled=") {
				t.Errorf("it did not spill:\n%s", plan)
			}
		})
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left in the folder: %v, %v", left, err)
	}
}

func TestLargeQueriesQueue(t *testing.T) {
	t.Parallel()
	p := launch(t, "--memory-limit", "32MB")
	wantText(t, p.connect(t), wide, "")
	var group sync.WaitGroup
	for i := range 12 {
		conn, c := p.connect(t), spillCases[[]string{"join", "sort", "group"}[i%3]]
		group.Go(func() { wantText(t, conn, c[0], c[1]) })
	}
	group.Wait()
}

func TestSmallQueriesPassLargeOnes(t *testing.T) {
	t.Parallel()
	p := launch(t, "--memory-limit", "32MB")
	conn := p.connect(t)
	wantText(t, conn, "CREATE TABLE numbers AS SELECT n FROM generate_series(1, 300000) n", "")
	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const large, endless = 8, "SELECT sum(n + m) FROM numbers, LATERAL generate_series(n, 1000000000000) m"
	for range large {
		other := p.connect(t)
		group.Go(func() { _, _ = other.Exec(ctx, endless) })
	}
	started := "SELECT count(*) FROM pg_stat_activity WHERE query = '" + endless + "'"
	for textOf(t, conn, started) != strconv.Itoa(large) {
		time.Sleep(10 * time.Millisecond)
	}
	wantText(t, conn, "SET statement_timeout = '30s'", "")
	wantText(t, conn, "SELECT count(*) FROM numbers WHERE n % 7 = 0", "42857")
	wantText(t, conn, "SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE pid <> pg_backend_pid()", "8")
}

func TestCursorsRestOnDisk(t *testing.T) {
	t.Parallel()
	p := launch(t, "--memory-limit", "32MB")
	conn := p.connect(t)
	wantText(t, conn, wide, "")
	wantText(t, conn, "DECLARE large SCROLL CURSOR WITH HOLD FOR SELECT n, d, s || s FROM wide", "")
	const some = "SELECT n FROM (SELECT * FROM wide LIMIT 20000) w ORDER BY s, n"
	for i := range 30 {
		wantText(t, conn, fmt.Sprintf("DECLARE held%d CURSOR WITH HOLD FOR SELECT n, s FROM wide LIMIT 20000", i), "")
	}
	// The queries of these are suspended, with their rows sorted in memory.
	wantText(t, conn, "BEGIN", "")
	for i := range 12 {
		wantText(t, conn, fmt.Sprintf("DECLARE open%d CURSOR FOR %s", i, some), "")
		wantText(t, conn, fmt.Sprintf("FETCH open%d", i), "5329")
	}
	wantText(t, p.connect(t), spillCases["join"][0], spillCases["join"][1])
	wantText(t, conn, "FETCH LAST FROM open11", "12673")
	wantText(t, conn, "COMMIT", "")
	for _, step := range [][2]string{
		{"FETCH LAST FROM large", "300000|"},
		{"FETCH ABSOLUTE 2049 FROM large", "2049|512.25|"},
		{"FETCH PRIOR FROM large", "2048|512.00|"},
		{"FETCH ABSOLUTE 20000 FROM held29", "20000|"},
		{"FETCH FIRST FROM held29", "1|c4ca4238"},
	} {
		if got := textOf(t, conn, step[0]); !strings.HasPrefix(got, step[1]) {
			t.Errorf("%s gave %s", step[0], got)
		}
	}
}

func TestCursorsCountAgainstTempLimit(t *testing.T) {
	t.Parallel()
	p := launch(t, "--memory-limit", "32MB", "--temp-limit", "8MB")
	const cursor = " SCROLL CURSOR WITH HOLD FOR SELECT md5(n::text) FROM generate_series(1, 150000) n"
	conn, other := p.connect(t), p.connect(t)
	wantText(t, conn, "DECLARE a"+cursor, "")
	wantText(t, other, "DECLARE b"+cursor, "53100")
	wantText(t, conn, "CLOSE a", "")
	wantText(t, other, "DECLARE b"+cursor, "")
	if err := other.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	for textOf(t, conn, "SELECT count(*) FROM pg_stat_activity") != "1" {
		time.Sleep(10 * time.Millisecond)
	}
	wantText(t, conn, "DECLARE a"+cursor, "")
	// Without SCROLL, the rows that have been passed do not pile up.
	wantText(t, conn, "BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT md5(n::text) FROM generate_series(1, 500000) n", "")
	wantText(t, conn, "FETCH ABSOLUTE 500000 FROM c", "c9077732a294f90a75acea3ce5f2a4e8")
}

func TestWhatCannotSpillIsRefused(t *testing.T) {
	t.Parallel()
	conn := launch(t, "--memory-limit", "32MB").connect(t)
	for _, sql := range []string{
		"SELECT cardinality(array_agg(n)) FROM generate_series(1, 50000000) n",
		"SELECT length(string_agg(repeat('x', 1000) || n, '')) FROM generate_series(1, 900000) n",
		"SELECT length(repeat('x', 900000000))",
		"SELECT cardinality(array_fill(1, ARRAY[50000000]))",
		"WITH RECURSIVE r(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r) SELECT count(s) FROM r",
	} {
		wantText(t, conn, sql, "53200")
	}
	wantText(t, conn, "SELECT length(string_agg(n::text, '')), max(repeat('x', 100) || n) < 'y' FROM generate_series(1, 500000) n", "2888895|t")
}

func TestTempLimit(t *testing.T) {
	t.Parallel()
	conn := launch(t, "--memory-limit", "32MB", "--temp-limit", "8MB").connect(t)
	wantText(t, conn, wide, "")
	wantText(t, conn, spillCases["sort"][0], "53100")
	// The space of a query that has ended is free again.
	wantText(t, conn, "SET pgspark.operator_memory = '1MB'", "")
	for range 5 {
		wantText(t, conn, "SELECT count(*) FROM (SELECT DISTINCT s FROM wide WHERE n <= 50000) d", "50000")
	}
}

func TestTempDirMustExist(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	if output, err := command(t, "--temp-dir", missing).CombinedOutput(); err == nil ||
		!strings.Contains(string(output), missing) {
		t.Errorf("%v\n%s", err, output)
	}
}
