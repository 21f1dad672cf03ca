package integration

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestErrorsShowOnlyKeysThatTheRoleMayRead(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, `CREATE ROLE clerk;
		CREATE TABLE people (id int, ssn text CHECK (ssn <> ''), n int UNIQUE, UNIQUE (id, ssn));
		CREATE TABLE visits (id int, ssn text, FOREIGN KEY (id, ssn) REFERENCES people (id, ssn));
		INSERT INTO people VALUES (1, 'SECRET', 1), (2, 'SECRET', 2); INSERT INTO visits VALUES (2, 'SECRET');
		GRANT SELECT (id, n), UPDATE (id, n), DELETE ON people TO clerk; GRANT UPDATE (id) ON visits TO clerk;
		SET ROLE clerk`, "")
	for sql, detail := range map[string]string{
		"UPDATE people SET id = 2 WHERE id = 1": "",
		"UPDATE people SET n = 2 WHERE id = 1":  "Key (n)=(2) already exists.",
		"DELETE FROM people WHERE id = 2":       `Key is still referenced from table "visits".`,
		"UPDATE visits SET id = 3":              `Key is not present in table "people".`,
	} {
		_, err := conn.Exec(t.Context(), sql)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code[:2] != "23" || failure.Detail != detail {
			t.Errorf("%s: %#v", sql, err)
		}
	}
	wantText(t, conn, "UPDATE people SET n = 7 WHERE id = 1 RETURNING n", "7") // the CHECK reads ssn, the role does not
}

func TestExplainHidesTheInsideOfASecurityDefiner(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, `CREATE ROLE guest; CREATE TABLE vault AS SELECT 4711 AS pin; CREATE SEQUENCE s; SELECT setval('s', 4711);
		CREATE FUNCTION one(guess int) RETURNS boolean SECURITY DEFINER BEGIN ATOMIC SELECT count(*) >= 0 FROM vault WHERE pin > guess; END;
		CREATE FUNCTION two(guess int) RETURNS boolean SECURITY DEFINER RETURN EXISTS (SELECT FROM vault WHERE pin > guess) OR true;
		CREATE FUNCTION three(guess int) RETURNS SETOF boolean SECURITY DEFINER BEGIN ATOMIC SELECT count(*) >= 0 FROM vault WHERE pin > guess; END;
		CREATE FUNCTION four(guess int) RETURNS boolean STABLE SECURITY DEFINER RETURN pg_sequence_last_value('s') + guess <> 0;
		SET ROLE guest`, "")
	wantText(t, conn, "SELECT pg_sequence_last_value('s')", "42501")
	for _, function := range []string{"one", "two", "three", "four"} {
		query := "SELECT " + function + "(n) FROM generate_series(1, 1) n"
		wantText(t, conn, query, "t")
		if plan := textOf(t, conn, "EXPLAIN (ANALYZE, VERBOSE) "+
			query); regexp.MustCompile(`vault|\b4711\b|Subquery|^\d{5}$`).MatchString(plan) {
			t.Errorf("%s shows:\n%s", function, plan)
		}
	}
}

func TestReadersQuoteFilesOnlyToRolesThatMayReadThem(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) {
		t.Helper()
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	const goodCSV, goodJSON = "id,ssn\n1,7\n", `{"id":1,"ssn":"a"}` + "\n"
	for _, name := range []string{"pay.csv", "typed.csv", "parts/k=A/a.csv", "parts/k=SECRET/a.csv"} {
		put(name, goodCSV)
	}
	put("events.jsonl", goodJSON)
	config := launch(t, dir).connect(t).Config()
	var told []*pgconn.PgError
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { told = append(told, (*pgconn.PgError)(n)) }
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	put("skipping.csv", goodCSV+"2,SECRET,extra\n3,4\n")
	wantText(t, conn, fmt.Sprintf(`CREATE ROLE clerk; CREATE ROLE auditor IN ROLE pg_read_all_data;
		ALTER TABLE skipping SET (on_error = 'skip'); ALTER TABLE typed SET (types = 'ssn integer');
		CREATE VIEW ids AS SELECT id FROM pay;
		CREATE VIEW by_path AS SELECT id FROM read_csv('%s');
		CREATE VIEW odd AS SELECT id FROM typed WHERE ssn > 0;
		CREATE FUNCTION most() RETURNS bigint SECURITY DEFINER RETURN (SELECT max(id) FROM pay);
		GRANT SELECT ON ids, by_path, odd TO clerk; GRANT SELECT (id) ON pay, events, parts, skipping TO clerk`,
		filepath.Join(dir, "pay.csv")), "")
	put("pay.csv", goodCSV+"2,SECRET,extra\n")
	put("typed.csv", goodCSV+"2,SECRET\n")
	put("parts/k=SECRET/a.csv", goodCSV+"2,3,extra\n")
	put("events.jsonl", goodJSON+`{"id":2,"ssn":SECRET}`+"\n")

	// hear returns the SQLSTATE of the first thing that a role is told, and all the words.
	hear := func(role, sql string) (code, words string) {
		wantText(t, conn, "SET ROLE "+role, "")
		told = nil
		_, err := conn.Exec(t.Context(), sql)
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			told = append(told, failure)
		}
		for _, e := range told {
			code, words = cmp.Or(code, e.Code), words+fmt.Sprintf("%#v", e)
		}
		return code, words
	}
	for _, sql := range []string{
		"SELECT id FROM pay", "SELECT NULL::pay", "PREPARE p AS SELECT * FROM pay", "COPY pay (id) TO STDOUT",
		"TABLE ids", "TABLE by_path", "TABLE odd", "SELECT most()",
		"SELECT id FROM events", "SELECT id FROM parts", "SELECT id FROM skipping",
	} {
		hear("auditor", sql) // so that a plan may be cached
		want, whole := hear("auditor", sql)
		code, words := hear("clerk", sql)
		if !strings.Contains(whole, "SECRET") && !strings.Contains(whole, ".csv") {
			t.Errorf("%s: the auditor is told %s", sql, whole)
		}
		if code != want || strings.Contains(words, "SECRET") || strings.Contains(words, dir) {
			t.Errorf("%s: the clerk is told %s, want only %s", sql, words, want)
		}
	}
	if _, words := hear("clerk", "SELECT attname FROM pg_attribute"); strings.Contains(words, dir) {
		t.Errorf("pg_attribute tells %s", words)
	}
	wantText(t, conn, "TABLE pgspark.rejected_lines", "42501")
}
