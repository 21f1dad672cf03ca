package integration

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// series joins a format for 1 to count. In it, %[1]d is the number and %[2]d the one before.
func series(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i+1, i)
	}
	return strings.Join(parts, separator)
}

func nested(depth int, before, core, after string) string {
	return strings.Repeat(before, depth) + core + strings.Repeat(after, depth)
}

// Each refusal must name its limit. With -v, the test shows how long each took.
func TestInputPastALimitIsRefused(t *testing.T) {
	p := launch(t, "--memory-limit", "256MB")
	conn := p.connect(t)
	wantText(t, conn, `CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v0 AS TABLE t; CREATE VIEW w0 AS TABLE t; CREATE FUNCTION f0(x int) RETURNS int RETURN x + x;
		CREATE FUNCTION endless(n int) RETURNS int LANGUAGE sql AS 'SELECT endless(n + 1)'; SET check_function_bodies = off;`+
		series(10, "CREATE VIEW v%[1]d AS TABLE v%[2]d UNION ALL TABLE v%[2]d;", "")+
		series(100, "CREATE VIEW w%[1]d AS TABLE w%[2]d;", "")+
		series(40, "CREATE FUNCTION f%[1]d(x int) RETURNS int LANGUAGE sql AS 'SELECT f%[2]d(f%[2]d(x))';", ""), "")
	for _, c := range []struct{ name, sql, code, names string }{
		{"query size", "SELECT '" + strings.Repeat("x", 17<<20) + "'", "54000", "limit of 16777216 bytes"},
		{"tokens", "SELECT 1 IN (1" + strings.Repeat(",1", 2_000_000) + ")", "53200", "parsing"},
		{"operators", "SELECT " + strings.Repeat("1+", 100_000) + "1", "54001", "1000 levels"},
		{"brackets", "SELECT " + nested(20_000, "(", "1", ")"), "54001", "1000 levels"},
		{"joins", "SELECT FROM t t0 " + series(900, "LEFT JOIN t t%[1]d ON t%[1]d.a = t%[2]d.a", " "), "54001", "256 items"},
		{"sort keys", "SELECT FROM t ORDER BY " + series(5000, "a + %[1]d", ","), "54011", "1664"},
		{"views in views", "TABLE w100", "54001", "100 deep"},
		{"views that double", "SELECT FROM v10 a, v10 b, v10 c", "54001", "5000 relations"},
		{"functions that double", "SELECT f40(a) FROM t", "54001", "500000 operations"},
		{"rows that double", nested(40, "SELECT ROW(r, r) FROM (", "SELECT 1", ") s (r)"), "54011", "100000 fields"},
		{"recursion", "SELECT endless(1)", "54001", "2000 deep"},
		{"JSON", "SELECT (repeat('[', 100000) || repeat(']', 100000))::jsonb", "54001", "10000"},
		{"value size", "SELECT repeat('x', 2000000000)", "54000", "too large"},
		{"value that does not fit", "SELECT repeat('x', 1000000000)", "53200", "--memory-limit"},
		{"replacement", "SELECT replace(repeat('x', 100000), 'x', repeat('y', 9000))", "53200", "--memory-limit"},
		{"replacement by pattern", "SELECT regexp_replace(repeat('x', 100000), 'x', repeat('y', 9000), 'g')", "53200", "--memory-limit"},
		{"padding", "SELECT format('%900000000s', 'x')", "53200", "--memory-limit"},
		{"padding past the size", "SELECT format('%*s', n, 'x') FROM (VALUES (1), (2000000000), (1)) v(n)", "54000", "too large"},
		{"replacement past the size", "SELECT replace(repeat('x', n), 'x', repeat('y', 20000)) FROM (VALUES (1), (100000), (1)) v(n)", "54000", "too large"},
		{"array size", "SELECT array_fill(1, ARRAY[200000000])", "54000", "134217727"},
		{"numeric power", "SELECT 10::numeric ^ 1000000", "22003", "overflows"},
		{"numeric literal", "SELECT repeat('9', 5000000)::numeric", "22003", "overflows"},
		{"regular expression size", "SELECT 'a' ~ '(((a{255}){255}){255}){255}'", "2201B", "too complex"},
		{"regular expression time", `SELECT repeat('a', 201) || 'b' ~ '^(a*)(a*)(a*)(a*)(a*)\1\2\3\4\5b'`, "54000", "too long"},
		{"Java regular expression time", "SELECT presto.regexp_like(repeat('a', 60), '^(a+)+b')", "54000", "searched one value"},
		{"LIKE", "SELECT repeat('a', 200000) LIKE '%' || repeat('_a', 30000) || 'b%'", "54000", "LIKE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := conn.PgConn().Exec(t.Context(), c.sql).ReadAll()
			if got, ok := errors.AsType[*pgconn.PgError](err); !ok || got.Code != c.code ||
				!strings.Contains(got.Message+got.Detail+got.Hint, c.names) {
				t.Errorf("got %#v", err)
			}
			wantText(t, conn, "SELECT 1", "1")
		})
	}
	t.Run("message size", func(t *testing.T) {
		if err := conn.PgConn().ExecParams(t.Context(), "SELECT length($1::text)", [][]byte{make([]byte, 40<<20)}, nil, nil, nil).Read().Err; describeError(err) != "54000" {
			t.Error(err)
		}
		wantText(t, conn, "SELECT 1", "1")
	})
}

func TestLongListsAreAnswered(t *testing.T) {
	conn := launch(t, "--memory-limit", "256MB").connect(t)
	wantText(t, conn, "SELECT count(*) FROM generate_series(1, 10) n WHERE n IN ("+series(50_000, "%[1]d", ",")+")", "10")
	wantText(t, conn, "SELECT sum(a - b) FROM (VALUES "+series(20_000, "(%d, %d)", ",")+") v (a, b)", "20000")
	wantText(t, conn, "CREATE TABLE t AS SELECT 1 AS a; SELECT count(*) FROM t t0 "+
		series(200, "JOIN t t%[1]d ON t%[1]d.a = t%[2]d.a", " "), "1")
}

func TestPlanningObeysTheStatementTimeout(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, "SET statement_timeout = '100ms'", "")
	wantText(t, conn, "EXPLAIN SELECT ARRAY["+series(30_000, "sum(n + %[1]d)", ",")+"] FROM generate_series(1, 2) n", "57014")
}

func TestConnectionsAreLimited(t *testing.T) {
	p := launch(t, "--max-connections", "2")
	wantText(t, p.connect(t), "CREATE USER ann", "")
	ann := p.as(t, "ann", "")
	p.wantLogin(t, "ann", "", "", "53300")
	_ = ann.Close(t.Context())
	eventually(t, "the place to be free", func() bool { _, err := p.logIn(t, "ann", "", ""); return err == nil })
	for range 3 {
		p.connect(t)
	}
	p.wantLogin(t, "postgres", "", "", "53300")
}

func TestSilentClientsKeepNobodyOut(t *testing.T) {
	p := launch(t, "--max-connections", "1", "--login-timeout", "2s")
	silent, err := net.Dial("tcp", p.address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	wantText(t, p.connect(t), "SELECT 1", "1")
	if farewell, _ := io.ReadAll(silent); !strings.Contains(string(farewell), "authentication due to timeout") {
		t.Errorf("got %q", farewell)
	}
}

func TestWaitingIsLimited(t *testing.T) {
	p := launch(t, "--idle-transaction-timeout", "300ms", "--stall-timeout", "500ms")
	patient, holder := p.connect(t), p.connect(t)
	wantText(t, patient, "CREATE TABLE t AS SELECT 0 AS n", "")

	wantText(t, holder, "BEGIN; UPDATE t SET n = 1", "")
	wantText(t, patient, "UPDATE t SET n = n + 10 RETURNING n", "10")
	wantEnded(t, holder, "25P03")

	for i, stalled := range []string{"SELECT repeat('x', 1000) FROM generate_series(1, 10000000)", "COPY t FROM STDIN"} {
		holder = p.connect(t)
		wantText(t, holder, "SET idle_in_transaction_session_timeout = 0; BEGIN; UPDATE t SET n = 1", "")
		wantText(t, patient, "SET LOCAL lock_timeout = '50ms'; UPDATE t SET n = 2", "55P03")
		holder.PgConn().Exec(t.Context(), stalled)
		wantText(t, patient, "UPDATE t SET n = n + 10 RETURNING n", fmt.Sprint(20+10*i))
	}
	p.awaitLog(t, "client has stalled")

	wantText(t, patient, "SELECT pg_sleep(0.8); SET idle_session_timeout = '100ms'", "")
	wantEnded(t, patient, "57P05")
}
