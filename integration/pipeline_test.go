package integration

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func wantCode(t *testing.T, what string, err error, want string) {
	t.Helper()
	code := ""
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = failure.Code
	}
	if code != want || want == "" && err != nil {
		t.Errorf("%s: %v, want %q", what, err, want)
	}
}

func TestVacuumComesFirstInAPipeline(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, "CREATE TABLE t (a int)", "")
	for statements, code := range map[string]string{
		"INSERT INTO t VALUES (1); VACUUM t": "25001",
		"SELECT 1; DISCARD ALL":              "25001",
		"VACUUM t; VACUUM t; SELECT 1":       "",
	} {
		batch := &pgconn.Batch{}
		for sql := range strings.SplitSeq(statements, ";") {
			batch.ExecParams(sql, nil, nil, nil, nil)
		}
		wantCode(t, statements, conn.PgConn().ExecBatch(t.Context(), batch).Close(), code)
	}
}

func TestParsedStatementsKeepTheirLiterals(t *testing.T) {
	conn := launch(t).connect(t)
	instants := map[string]string{"Asia/Tokyo": "2019-12-31 15:00:00+00", "UTC": "2020-01-01 00:00:00+00"}
	wantText(t, conn, "BEGIN", "")
	for zone := range instants {
		wantText(t, conn, "SET timezone = '"+zone+"'", "")
		if _, err := conn.PgConn().Prepare(t.Context(), zone, "SELECT '2020-01-01'::timestamptz", nil); err != nil {
			t.Fatal(err)
		}
	}
	wantText(t, conn, "SET timezone = 'UTC'", "")
	for zone, want := range instants {
		for range 3 { // the last from the cache of plans
			result := conn.PgConn().ExecPrepared(t.Context(), zone, nil, nil, nil).Read()
			if result.Err != nil || string(result.Rows[0][0]) != want {
				t.Errorf("%s: %q, %v", zone, result.Rows, result.Err)
			}
		}
	}
}

func TestParametersAndCopyCheckDomainsInsideRows(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, "CREATE DOMAIN d AS int CHECK (VALUE > 0); CREATE TYPE c AS (a d); CREATE TABLE t (y c[])", "")
	for value, code := range map[string]string{"{(-1)}": "23514", "{(1)}": ""} {
		for _, sql := range []string{"INSERT INTO t VALUES ($1)", "SELECT $1::c[]", "SELECT $1::c[]", "SELECT $1::c[]"} {
			wantCode(t, sql, conn.PgConn().ExecParams(t.Context(), sql, [][]byte{[]byte(value)}, nil, nil, nil).Read().
				Err, code)
		}
		_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(value+"\n"), "COPY t FROM STDIN")
		wantCode(t, "COPY", err, code)
	}
}
