package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
)

// often runs a statement enough times for its plan to come from the cache.
const often = 4

func TestRepeatedQuerySeesWhatChanged(t *testing.T) {
	p := launch(t)
	conn, other := p.connect(t), p.connect(t)
	wantText(t, conn, `CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE s.t AS SELECT 100 AS n;
		CREATE FUNCTION f(n int) RETURNS int RETURN n + 1;
		CREATE FUNCTION down(n int) RETURNS int LANGUAGE sql AS 'SELECT CASE WHEN n = 0 THEN 0 ELSE 1 + down(n - 1) END'`, "")
	const query = "SELECT sum(f(n)), timestamptz '2020-01-01 12:00'::timestamp - '2020-01-01 12:00Z'::timestamptz::timestamp FROM t"
	for _, step := range []struct{ own, others, want string }{
		{"", "", "2|00:00:00"},
		{"", "INSERT INTO t VALUES (5)", "8|00:00:00"},
		{"BEGIN; INSERT INTO t VALUES (9)", "", "18|00:00:00"},
		{"ROLLBACK", "CREATE OR REPLACE FUNCTION f(n int) RETURNS int RETURN -n", "-6|00:00:00"},
		{"SET TIME ZONE 'Asia/Tokyo'", "", "-6|-09:00:00"},
		{"SET search_path = s, public", "", "-100|-09:00:00"},
		{"", "DROP TABLE s.t, t", "42P01"},
	} {
		wantText(t, conn, step.own+"; SELECT", "")
		wantText(t, other, step.others+"; SELECT", "")
		for range often {
			wantText(t, conn, query, step.want)
		}
	}
	for range often {
		wantText(t, conn, "SELECT down(3), timestamptz 'now' = now(), now() = (SELECT now())", "3|t|t")
		wantText(t, conn, "SELECT timestamptz 'now' = now()", "t")
		wantText(t, conn, "SELECT down(3)", "3")
	}
	seen := map[string]bool{}
	for range often {
		seen[textOf(t, conn, "SELECT now()")] = true
	}
	if len(seen) != often {
		t.Errorf("now() gave only %v", seen)
	}
}

func TestRepeatedQuerySeesChangedFiles(t *testing.T) {
	dir := t.TempDir()
	place := func(name string) {
		data, err := os.ReadFile(filepath.Join("..", "examples", "shop", "customers.parquet"))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	place("a.parquet")
	conn := launch(t, "people="+dir).connect(t)
	for _, want := range []string{"8", "16"} {
		for range often {
			wantText(t, conn, "SELECT count(*) FROM people", want)
		}
		place("b.parquet")
	}
}

func TestPreparedStatementTakesEachValue(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, `CREATE TABLE t AS SELECT n, 'row ' || n AS s FROM generate_series(1, 50) n;
		PREPARE one (int) AS SELECT s, $1 FROM t WHERE n = $1;
		PREPARE last (int, int[]) AS SELECT n FROM t WHERE n <> ALL ($2) ORDER BY n DESC LIMIT $1;
		PREPARE joined (int) AS SELECT count(*), sum($1) FROM t a LEFT JOIN (SELECT n + $1 AS n FROM t) b USING (n) WHERE b.n IS NULL OR $1 > 90;
		PREPARE framed (int) AS SELECT max(c) FROM (SELECT count(*) OVER (ORDER BY n ROWS $1 PRECEDING) c FROM t) w;
		PREPARE nested (int) AS SELECT (SELECT max(n) FROM t WHERE n < $1), 10 / ($1 - 3)`, "")
	for n := 1; n <= often+2; n++ {
		wantText(t, conn, fmt.Sprintf("EXECUTE one (%d)", n), fmt.Sprintf("row %d|%[1]d", n))
		wantText(t, conn, fmt.Sprintf("EXECUTE last (1, ARRAY[%d])", 49+n%2), fmt.Sprint(50-n%2))
		wantText(t, conn, fmt.Sprintf("EXECUTE joined (%d)", n), fmt.Sprintf("%d|%d", n, n*n))
		wantText(t, conn, fmt.Sprintf("EXECUTE framed (%d)", n), fmt.Sprint(n+1))
		wantText(t, conn, fmt.Sprintf("EXECUTE nested (%d)", n), []string{"|-5", "1|-10", "22012", "3|10", "4|5", "5|3"}[n-1])
	}
	wantText(t, conn, "EXECUTE one (NULL)", "")
	wantText(t, conn, "EXECUTE last (-1, '{}')", "2201W")
}

// Each statement comes with other integers each time, and often enough to be run by the plan of its pattern.
func TestStatementsThatDifferInTheirIntegers(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, `CREATE TEMP TABLE t (id int PRIMARY KEY, n int2 CHECK (n <> 77), s varchar(3), "c 1" numeric);
			CREATE TEMP SEQUENCE q`, "")
		for n := 1; n <= 3*often; n++ {
			wantText(t, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, -%[1]d, %[1]d, 1.5 * %[1]d) RETURNING *", n),
				fmt.Sprintf("%d|-%[1]d|%[1]d|%.1f", n, 1.5*float64(n)))
			wantText(t, conn, fmt.Sprintf(
				`UPDATE t SET n = n + -%d, s = 'a 1' WHERE id = %[1]d AND "c 1" > 1e-1 RETURNING n, s`, n),
				fmt.Sprintf("%d|a 1", -2*n))
			wantText(t, conn, fmt.Sprintf("SELECT count(*), max(n) FROM t WHERE id BETWEEN 1 AND %d", n), fmt.Sprint(n, "|-2"))
			wantText(t, conn, fmt.Sprintf("SELECT id, n FROM t WHERE id <= %d ORDER BY %d LIMIT 1", n, 1+n%2),
				[]string{"1|-2", fmt.Sprintf("%d|%d", n, -2*n)}[n%2])
			wantText(t, conn, fmt.Sprintf("DELETE FROM t WHERE id = %d AND 6 / (n - n) = 1", n+100), "")
			wantText(t, conn, "SELECT nextval('q')", fmt.Sprint(n))
			wantText(t, conn, "SELECT last_value FROM q", fmt.Sprint(n))
		}
		for values, want := range map[string]string{
			"(1, -1, 1": "23505", "(50, -99999, 1": "22003", "(50, -1, 1234": "22001", "(2147483648, -1, 1": "22003",
		} {
			wantText(t, conn, "INSERT INTO t VALUES "+values+", 1.5 * 1) RETURNING *", want)
		}
		wantText(t, conn, "BEGIN; ALTER TABLE t DROP s; SAVEPOINT s", "")
		wantText(t, conn, "INSERT INTO t VALUES (50, -1, 1, 1.5 * 1) RETURNING *", "42601")
		wantText(t, conn, "ROLLBACK", "")
		wantText(t, conn, "INSERT INTO t VALUES (50, -1, 1, 1.5 * 1) RETURNING *", "50|-1|1|1.5")
	})
}
