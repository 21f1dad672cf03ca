package integration

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// onBoth runs a test on the server and, to prove what it expects, on PostgreSQL if there is one.
func onBoth(t *testing.T, test func(*testing.T, *pgx.Conn)) {
	t.Run("pgsparkd", func(t *testing.T) { test(t, launch(t).connect(t)) })
	if url := os.Getenv("TEST_POSTGRES_URL"); url != "" {
		t.Run("postgres", func(t *testing.T) {
			conn, err := pgx.Connect(t.Context(), url)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.Close(t.Context()) }()
			test(t, conn)
		})
	}
}

func copyOut(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	var data bytes.Buffer
	if _, err := conn.PgConn().CopyTo(t.Context(), &data, sql); err != nil {
		return describeError(err)
	}
	return data.String()
}

func TestCopyFrom(t *testing.T) {
	const (
		header = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		row    = "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x07\x00\x00\x00\x02hi"
	)
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, `CREATE TEMP TABLE c (n int UNIQUE CHECK (n < 100), s varchar(8) DEFAULT 'usual', twice int GENERATED ALWAYS AS (2 * n) STORED)`, "")
		for _, c := range [][3]string{
			{"FROM STDIN", "", ""},
			{"FROM STDIN", "1\ta\n2\t\\N\n\\N\t\n", "1|'a'\n2|NULL\n|''"},
			{"FROM STDIN", "1\ta\r\n2\tb", "1|'a'\n2|'b'"},
			{"FROM STDIN", "1\ta\r2\tb\r", "1|'a'\n2|'b'"},
			{"FROM STDIN", "1\t\\t\\101\\x41\\q\\\n\\\t\n2\t\\\\N\n", "1|'\tAAq\n\t'\n2|E'\\\\N'"},
			{"FROM STDIN", "1\ta\n\\.\nrubbish", "1|'a'"},
			{"FROM STDIN", "1\ta\\.\n2\tb\n", "1|'a'"},
			{"FROM STDIN", "1\ta\\.b\n", "22P04"},
			{"FROM STDIN", "1\ta\n2\tb\r\n", "22P04"},
			{"FROM STDIN", "1\ta\r\n2\tb\n", "22P04"},
			{"FROM STDIN", "1\n", "22P04"},
			{"FROM STDIN", "1\ta\tb\n", "22P04"},
			{"FROM STDIN", "1\ta\n\n", "22P02"},
			{"FROM STDIN", "1\t\xff\n", "22021"},
			{"FROM STDIN", "1\t\\xff\n", "22021"},
			{"FROM STDIN", "1\t\\0\n", "22021"},
			{"FROM STDIN", "1\tmuch too long\n", "22001"},
			{"FROM STDIN", "1\ta\n1\tb\n", "23505"},
			{"FROM STDIN", "100\ta\nx\tb\n", "23514"},
			{"(n) FROM STDIN", "1\n", "1|'usual'"},
			{"(s, n) FROM STDIN (DELIMITER '|', NULL 'nil', HEADER)", "x\nnil|1\n", "1|NULL"},
			{"FROM STDIN (DEFAULT '\\D')", "1\t\\D\n2\tb\n", "1|'usual'\n2|'b'"},
			{"FROM STDIN WHERE n > 1", "1\ta\n2\tb\n", "2|'b'"},
			{"FROM STDIN WHERE false", "1\ta\n", ""},
			{"FROM STDIN CSV HEADER", "n,s\n1,\n2,\"\"\n3,\"a,\"\"\nb\"\n4, \"x\"y\n", "1|NULL\n2|''\n3|'a,\"\nb'\n4|' xy'"},
			{"FROM STDIN CSV", "1,\"a\r\nb\"\r\n\\.\r\nx", "1|'a\r\nb'"},
			{"FROM STDIN CSV", "1,\"a\n", "22P04"},
			{"FROM STDIN (FORMAT csv, QUOTE '$', ESCAPE '!')", "1,$a!$,!!!b$\n2,$!!$\n", "1|'a$,!!b'\n2|'!'"},
			{"FROM STDIN (FORMAT csv, FORCE_NOT_NULL (s))", "1,\n", "1|''"},
			{"FROM STDIN (FORMAT csv, FORCE_NULL (s))", "1,\"\"\n", "1|NULL"},
			{"FROM STDIN (FORMAT csv, HEADER match)", "n,s\n1,a\n", "1|'a'"},
			{"FROM STDIN (FORMAT csv, HEADER match)", "s,n\n1,a\n", "22P04"},
			{"FROM STDIN (FORMAT csv, HEADER match)", "", "22P04"},
			{"FROM STDIN BINARY", header + row + "\xff\xff", "7|'hi'"},
			{"FROM STDIN BINARY", header + row, "7|'hi'"},
			{"FROM STDIN BINARY", header + row[:9], "22P04"},
			{"FROM STDIN BINARY", header + row + "\xff\xffx", "22P04"},
			{"FROM STDIN BINARY", header + "\x00\x03", "22P04"},
			{"FROM STDIN BINARY", header + row[:14] + "\xff\xff", "22021"},
			{"FROM STDIN BINARY", "1\ta\n", "22P04"},
			{"(twice) FROM STDIN", "", "42P10"},
			{"(n, n) FROM STDIN", "", "42701"},
			{"(z) FROM STDIN", "", "42703"},
			{"(n) FROM STDIN (FORMAT csv, FORCE_NULL (s))", "", "42P10"},
			{"FROM STDIN (FORMAT xml)", "", "22023"},
			{"FROM STDIN (QUOTE '$')", "", "0A000"},
			{"FROM STDIN (DELIMITER 'a')", "", "22023"},
			{"FROM STDIN (DELIMITER ',,')", "", "0A000"},
			{"FROM STDIN (DELIMITER ',', NULL 'a,b')", "", "0A000"},
			{"FROM STDIN (FORMAT binary, NULL '')", "", "42601"},
			{"FROM STDIN (HEADER, HEADER)", "", "42601"},
			{"FROM STDIN (COLOUR red)", "", "42601"},
		} {
			wantText(t, conn, "TRUNCATE c", "")
			_, err := conn.PgConn().CopyFrom(t.Context(), iotest.OneByteReader(strings.NewReader(c[1])), "COPY c "+c[0])
			got := textOf(t, conn, "SELECT n, quote_nullable(s) FROM c WHERE twice IS NOT DISTINCT FROM 2 * n ORDER BY n")
			if err != nil {
				got += describeError(err)
			}
			if got != c[2] {
				t.Errorf("COPY c %s of %q\n got: %q (%v)\nwant: %q", c[0], c[1], got, err, c[2])
			}
		}
	})
}

func TestCopyTo(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, `CREATE TEMP TABLE c (n int, s text); CREATE TEMP VIEW v AS TABLE c;
			INSERT INTO c VALUES (1, NULL), (2, ''), (3, E'a\t"b",\n\\'), (4, '\.')`, "")
		for sql, want := range map[string]string{
			"c TO STDOUT":            "1\t\\N\n2\t\n3\ta\\t\"b\",\\n\\\\\n4\t\\\\.\n",
			"c TO STDOUT CSV HEADER": "n,s\n1,\n2,\"\"\n3,\"a\t\"\"b\"\",\n\\\"\n4,\\.\n",
			"c (s) TO STDOUT (FORMAT csv, ESCAPE '\\', NULL '-')":      "-\n\n\"a\t\\\"b\\\",\n\\\\\"\n\"\\\\.\"\n",
			"(SELECT 1, NULL) TO STDOUT (FORMAT csv, FORCE_QUOTE *)":   "\"1\",\n",
			"(SELECT 'a|b' AS x) TO STDOUT (DELIMITER '|', HEADER on)": "x\na\\|b\n",
			"(SELECT 7, NULL) TO STDOUT BINARY":                        "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04\x00\x00\x00\x07\xff\xff\xff\xff\xff\xff",
			"(DELETE FROM c WHERE n = 9 RETURNING n) TO STDOUT":        "",
			"(DELETE FROM c) TO STDOUT":                                "0A000",
			"(SELECT 1 / (n - 3) FROM c) TO STDOUT":                    "22012",
			"c TO STDOUT (HEADER match)":                               "0A000",
			"v TO STDOUT":                                              "42809",
		} {
			if got := copyOut(t, conn, "COPY "+sql); got != want {
				t.Errorf("COPY %s\n got: %q\nwant: %q", sql, got, want)
			}
		}
	})
}

// The data is many chunks long, with rows that span lines, and one that is longer than a chunk.
func TestCopyRoundTrips(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, `CREATE TEMP TABLE a AS SELECT n, repeat(E'é"\n\\,\t', CASE n WHEN 777 THEN 200000 ELSE n % 7 END) s, nullif(n % 9, 0) / 7.0 d,
			date '2020-01-01' + n dt, n * interval '1 min' i, ARRAY[n, NULL] l, n % 2 = 0 b, n / 3::float8 f, to_jsonb(n) j FROM generate_series(1, 12000) n;
			CREATE TEMP TABLE b AS TABLE a`, "")
		for _, format := range []string{"text", "csv", "binary"} {
			wantText(t, conn, "TRUNCATE b", "")
			data := copyOut(t, conn, "COPY a TO STDOUT (FORMAT "+format+")")
			if tag, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY b FROM STDIN (FORMAT "+format+
				")"); tag.String() != "COPY 12000" {
				t.Fatal(format, tag, err)
			}
			if copyOut(t, conn, "COPY b TO STDOUT") != copyOut(t, conn, "COPY a TO STDOUT") {
				t.Errorf("%s changed the rows or their order", format)
			}
		}
	})
}

func TestFailedCopyStoresNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, "CREATE TEMP TABLE c (n int)", "")
		good := strings.Repeat("12345\n", 200_000)
		_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(good+"x\n"+good), "COPY c FROM STDIN")
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.HasPrefix(e.Where, "COPY c, line 200001, column n") {
			t.Errorf("bad data gave %#v", err)
		}
		_, err = conn.PgConn().CopyFrom(t.Context(),
			io.MultiReader(strings.NewReader(good), iotest.ErrReader(fmt.Errorf("no more"))), "COPY c FROM STDIN")
		if describeError(err) != "57014" {
			t.Errorf("the client's failure gave %v", err)
		}
		wantText(t, conn, "SELECT count(*) FROM c", "0")
	})
}

func TestCopyDoesNotReachTheServersFiles(t *testing.T) {
	conn, path := launch(t, "examples/shop").connect(t), t.TempDir()+"/rows"
	wantText(t, conn, "CREATE TABLE own (n int)", "")
	for end, want := range map[string]string{"TO '" + path + "'": "42501", "FROM '" + path +
		"'": "42501", "TO PROGRAM 'true'": "0A000"} {
		wantText(t, conn, "COPY own "+end, want)
	}
	wantText(t, conn, "COPY customers FROM STDIN", "42809")
	if got := copyOut(t, conn, "COPY customers (name) TO STDOUT"); !strings.HasPrefix(got, "Amara\nBjörn\n") {
		t.Errorf("a table of files gave %q", got)
	}
}
