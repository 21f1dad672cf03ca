package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// hidings are ways to show a role only the rows of region 1, as the relation t.
var hidings = map[string]string{
	"policy": `CREATE TABLE t AS TABLE raw; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (region = 1)`,
	"policy with a subquery": `CREATE TABLE t AS TABLE raw; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
		CREATE POLICY p ON t USING (EXISTS (SELECT FROM allowed WHERE allowed.region = t.region))`,
	"policy on partitions": `CREATE TABLE t (LIKE raw) PARTITION BY LIST (region); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
		CREATE TABLE t2 PARTITION OF t DEFAULT; INSERT INTO t TABLE raw;
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (region::text LIKE '1%')`,
	"policy on a file": `ALTER TABLE raw ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON raw USING (region = 1);
		GRANT SELECT ON raw TO reader; CREATE VIEW t WITH (security_invoker) AS TABLE raw`,
	"barrier": `CREATE VIEW t WITH (security_barrier) AS SELECT raw.* FROM raw JOIN allowed USING (region)`,
}

// The shown rows are harmless. The hidden ones make most of the probes fail, and differ between the two worlds.
func worldWith(t *testing.T, seed uint64, hiding string) (*pgx.Conn, *strings.Builder) {
	random, lines := rand.New(rand.NewPCG(seed, 0)), []string{"id,region,n,word"}
	for id := range 60 {
		lines = append(lines, fmt.Sprintf("%d,1,%d,w%d", id, 1+id%7, 1+id%5))
		for range random.IntN(int(seed * seed * 10)) {
			lines = append(lines,
				fmt.Sprintf("%d,2,%d,secret%d", random.IntN(90), random.IntN(3)*random.IntN(1<<29), random.IntN(9)))
		}
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "raw.csv"), []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := pgx.ParseConfig(launch(t, folder).url(""))
	if err != nil {
		t.Fatal(err)
	}
	notices := &strings.Builder{}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintln(notices, n.Message) }
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, conn, `CREATE ROLE reader; CREATE TABLE allowed AS SELECT 1 AS region; `+hiding+`;
		GRANT ALL ON t, allowed TO reader; SET ROLE reader; SET pgspark.threads = 1;
		CREATE FUNCTION pg_temp.tell(text) RETURNS bool COST 0.001 LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$;
		CREATE FUNCTION pg_temp.fuss(text) RETURNS bool IMMUTABLE LANGUAGE plpgsql
			AS $$ BEGIN IF $1 LIKE 's%' THEN RAISE '%', $1; END IF; RETURN true; END $$`, "")
	return conn, notices
}

func randomProbe(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	condition := func(of string) string {
		return strings.ReplaceAll(pick("100 / @n > 20", "@n * 100000 > 5", "substr(@word, 2)::int > 2", "@id < 30", "@n = 0",
			"@word = 'secret3'", "@word LIKE 'sec%'", "pg_temp.tell(@word)", "pg_temp.fuss(@word)", "@region = 2", "ln(@n) > 1",
			"@n IN (SELECT 6 / x.n FROM t x WHERE x.id = @id)", "100 / (@n - 3) > 0", "@word > 'w2'"), "@", of+".")
	}
	where := condition("a") + pick(" AND ", " OR ") + condition("a")
	return pick("", "", "EXPLAIN (ANALYZE, TIMING off, SUMMARY off) ") + pick(
		"SELECT a.id FROM t a WHERE "+where+" ORDER BY 1",
		"SELECT count(*), min(a.n), max(a.word), sum(100 / a.n) FROM t a WHERE "+where,
		"SELECT count(*) FROM t a JOIN t b ON 6 / a.n = 6 / b.n AND "+condition("b")+" WHERE "+condition("a"),
		"SELECT count(*) FROM generate_series(1, 9) g LEFT JOIN t a ON g = a.n AND "+where,
		"SELECT substr(a.word, 2)::int, count(*) FROM t a WHERE "+condition("a")+" GROUP BY 1 ORDER BY 1",
		"SELECT a.id FROM t a WHERE "+condition("a")+" ORDER BY 100 / a.n, 1 LIMIT 3",
		"SELECT count(*) FROM allowed WHERE EXISTS (SELECT FROM t a WHERE a.n > allowed.region AND ("+where+"))",
		"WITH u AS (UPDATE t a SET n = a.n WHERE "+where+" RETURNING a.id) SELECT count(*) FROM u")
}

var timesAndSizes = regexp.MustCompile(`[0-9.]+ ?(ms|kB|MB|bytes)|time=[0-9.]+`)

func TestHiddenRowsChangeNothingThatARoleSees(t *testing.T) {
	for name, hiding := range hidings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var conns [2]*pgx.Conn
			var notices [2]*strings.Builder
			for i := range conns {
				conns[i], notices[i] = worldWith(t, uint64(1+2*i), hiding)
			}
			random, answered := rand.New(rand.NewPCG(7, 0)), 0
			const probes = 250
			for range probes {
				sql, seen := randomProbe(random), [2]string{}
				for i, conn := range conns {
					notices[i].Reset()
					results, err := conn.PgConn().Exec(t.Context(), "BEGIN; "+sql).ReadAll()
					// How often a function sees a shown row depends on the order of joins, as in PostgreSQL.
					told := slices.Compact(slices.Sorted(strings.FieldsSeq(notices[i].String())))
					if seen[i] = fmt.Sprintln(told, err); err == nil {
						seen[i] += timesAndSizes.ReplaceAllString(fmt.Sprintf("%s", results[1].Rows), "")
						answered++
					}
					wantText(t, conn, "ROLLBACK", "")
				}
				if seen[0] != seen[1] || strings.Contains(seen[0], "secret") && !strings.Contains(sql, "secret") {
					t.Fatalf("%s\ngives %s\nand   %s", sql, seen[0], seen[1])
				}
			}
			if answered < probes {
				t.Errorf("only %d of twice %d probes ran", answered, probes)
			}
		})
	}
}
