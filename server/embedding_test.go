package server_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/rs/zerolog"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/extensions/presto"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// embed starts a server with the config's packs on, after postgres.
func embed(t *testing.T, config server.Config) *server.Server {
	t.Helper()
	config.DefaultPacks = "postgres"
	for _, pack := range config.Packs {
		config.DefaultPacks += "," + pack.Name
	}
	config.Packs = append(config.Packs, postgres.Pack, presto.Pack)
	s, err := server.Embed(config)
	must(t, err)
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	return s
}

func open(t *testing.T, s *server.Server) *server.Session {
	t.Helper()
	session, err := s.Open(nil)
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

// textOf returns a query's rows, or its error's code and message.
func textOf(t *testing.T, s *server.Session, sql string, arguments ...any) string {
	var lines []string
	for record, err := range s.Query(t.Context(), sql, arguments...) {
		if err != nil {
			e := pgerr.From(err)
			return strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", e.Code, e.Message, e.Detail))
		}
		for row := range int(record.NumRows()) {
			var values []string
			for _, column := range record.Columns() {
				values = append(values, column.ValueStr(row))
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return strings.Join(lines, " ")
}

// want takes pairs of a statement and its text. Text that ends in "..." is only the start.
func want(t *testing.T, s *server.Session, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := textOf(t, s, pairs[i])
		if start, open := strings.CutSuffix(pairs[i+1], "..."); got != start && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s\n got: %s\nwant: %s", pairs[i], got, pairs[i+1])
		}
	}
}

func TestResultsAsArrow(t *testing.T) {
	s := open(t, embed(t, server.Config{}))
	for _, c := range []struct {
		sql, arrow, text string
		t                *types.Type
	}{
		{"true", "bool", "true", types.Bool},
		{"-2::int2", "int16", "-2", types.Int2},
		{"1.5::real", "float32", "1.5", types.Float4},
		{"'é'::text", "utf8", "é", types.Text},
		{`'\x00ff'::bytea`, "binary", "AP8=", types.Bytea},
		{"1.50", "utf8", "1.50", types.Numeric},
		{"(-12.5)::numeric(5,2)", "decimal(5, 2)", "-12.5", types.Numeric},
		{"1e30::numeric(38,2)", "decimal(38, 2)", "1" + strings.Repeat("0", 30), types.Numeric},
		{"date '1969-12-31'", "date32", "1969-12-31", types.Date},
		{"timestamptz '2020-01-02 03:04:05+01'", "timestamp[us, tz=UTC]", "2020-01-02 02:04:05Z", types.TimestampTZ},
		{"interval '1 month 2 days 3 microseconds'", "month_day_nano_interval", `{"months":1,"days":2,"nanoseconds":3000}`, types.Interval},
		{"ARRAY[1, NULL]", "list<item: int32, nullable>", "[1,null]", types.Int4.Array()},
		{"presto.map(ARRAY['a'], ARRAY[1])", "map<utf8, int32, items_nullable>", `[{"key":"a","value":1}]`, types.MapOf(types.Text, types.Int4)},
		{"ROW(1)", "struct<f1: int32>", `{"f1":1}`, types.RecordOf(types.Field{Name: "f1", Type: types.Int4})},
	} {
		want(t, s, "SELECT "+c.sql, c.text)
		for record, err := range s.Query(t.Context(), "SELECT "+c.sql) {
			must(t, err)
			column := record.Column(0)
			v, err := vector.FromArrow(c.t, column, types.DefaultSettings())
			must(t, err)
			again, err := v.ToArrow(column.DataType(), types.DefaultSettings())
			must(t, err)
			if fmt.Sprint(column.DataType()) != c.arrow || again.ValueStr(0) != c.text {
				t.Errorf("%s is a %s, and comes back as %s", c.sql, column.DataType(), again)
			}
		}
	}
	want(t, s, "SELECT 'infinity'::date", "22000: Arrow's date32 cannot hold the value infinity",
		"SELECT '{{1},{2}}'::int[]", "22000...")

	var schema *arrow.Schema
	for record, err := range s.Query(t.Context(), "SELECT 1 AS n WHERE false") {
		must(t, err)
		schema = record.Schema()
	}
	if schema == nil || schema.Field(0).Name != "n" {
		t.Errorf("a result without rows has the schema %v", schema)
	}
}

func TestEmbeddedSession(t *testing.T) {
	s := open(t, embed(t, server.Config{}))
	got := textOf(t, s,
		"SELECT $1::int + 1, $2::text, $3::text IS NULL, length($4::bytea), extract(year FROM $5::timestamptz)", 1, "", nil,
		[]byte{0, 1}, time.Unix(0, 0))
	if got != "2||true|2|1970" {
		t.Errorf("arguments gave %s", got)
	}
	for range s.Query(t.Context(), "SELECT generate_series(1, 1e15::int8)") {
		want(t, s, "SELECT 1", "55006...")
		break
	}
	must(t, s.Exec(t.Context(), "CREATE TABLE t (n int); INSERT INTO t VALUES (1)"))
	want(t, s, "BEGIN", "", "INSERT INTO t VALUES (2) RETURNING n", "2", "SELECT 1 / 0", "22012...", "SELECT 1", "25P02...",
		"ROLLBACK", "", "TABLE t", "1")
	s.Close()
	want(t, s, "SELECT 1", "08003...")
}

func TestRegistrationIntoOneSession(t *testing.T) {
	var log bytes.Buffer
	srv := embed(t, server.Config{Log: zerolog.New(&log)})
	s, other := open(t, srv), open(t, srv)
	must(t, s.Register("upper", func(string) string { return "first" }))
	want(t, s, "SELECT upper('a'), pg_catalog.upper('a')", "first|A", "CREATE VIEW v AS SELECT upper('a')", "0A000...")
	want(t, other, "SELECT upper('a')", "A", "CREATE VIEW v AS SELECT upper('a')", "")
	must(t, s.Register("upper", func(int32) string { return "second" }))
	want(t, s, "SELECT upper(1), upper('a'::text)", "second|A", "TABLE v", "A")

	calls := int64(0)
	must(t, s.InjectFunction(ext.Func0("tick", func() (int64, error) { calls++; return calls, nil }).Volatile()))
	want(t, s, "SELECT count(DISTINCT tick()), bool_or(tick() = tick()) FROM generate_series(1, 3)", "3|false")
	for _, line := range []string{`"name":"tick","source":"session 1073741825","signature":"tick() -> bigint","volatility":"volatile"`, `"pack":"postgres","functions":`} {
		if !strings.Contains(log.String(), line) {
			t.Errorf("the log lacks %s", line)
		}
	}
	if strings.Contains(log.String(), `"name":"age"`) {
		t.Error("the log lists the built-in functions")
	}
}
