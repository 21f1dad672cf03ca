package integration

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// The driver encodes each value by itself, so its text here checks our binary input, and its return our output.
func TestBinaryFormats(t *testing.T) {
	conn := launch(t).connect(t)
	span := pgtype.Range[int32]{Lower: 1, LowerType: pgtype.Inclusive, UpperType: pgtype.Unbounded, Valid: true}
	for _, c := range []struct {
		sqlType string
		value   any
		text    string
	}{
		{"bool", true, "true"},
		{"int2", int16(-7), "-7"},
		{"int8", int64(1) << 40, "1099511627776"},
		{"float4", float32(0.1), "0.1"},
		{"numeric", -12345.678, "-12345.678"},
		{"text", "naïve", "naïve"},
		{"bytea", []byte{0, 255}, `\x00ff`},
		{"date", time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC), "1999-12-31"},
		{"timestamp", time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), "2024-02-29 01:02:03.000004"},
		{"interval", pgtype.Interval{Months: 14, Days: -1, Microseconds: 5e5, Valid: true}, "1 year 2 mons -1 days +00:00:00.5"},
		{"int4[]", [][]int32{{1, 2}, {3, 4}}, "{{1,2},{3,4}}"},
		{"text[]", []*string{new("a b"), nil}, `{"a b",NULL}`},
		{"uuid", [16]byte{0: 0xab, 15: 1}, "ab000000-0000-0000-0000-000000000001"},
		{"oid", uint32(4294967295), "4294967295"},
		{"varbit", pgtype.Bits{Bytes: []byte{0xa0, 0x80}, Len: 9, Valid: true}, "101000001"},
		{"inet", netip.MustParsePrefix("2001:db8::1/64"), "2001:db8::1/64"},
		{"cidr", netip.MustParsePrefix("10.1.0.0/16"), "10.1.0.0/16"},
		{"macaddr", net.HardwareAddr{8, 0, 0x2b, 1, 2, 3}, "08:00:2b:01:02:03"},
		{"int4range", span, "[1,)"},
		{"int4multirange", pgtype.Multirange[pgtype.Range[int32]]{span}, "{[1,)}"},
	} {
		returned, text := reflect.New(reflect.TypeOf(c.value)), ""
		err := conn.QueryRow(t.Context(), "SELECT $1::"+c.sqlType+", $1::text", c.value).Scan(returned.Interface(), &text)
		if err != nil || text != c.text || !reflect.DeepEqual(returned.Elem().Interface(), c.value) {
			t.Errorf("%s: sent %v, got %v and %q, %v", c.sqlType, c.value, returned.Elem(), text, err)
		}
	}
}

func TestParameterTypesAreInferred(t *testing.T) {
	conn := launch(t, "examples/shop").connect(t)
	statement, err := conn.Prepare(t.Context(), "s",
		"SELECT name FROM customers WHERE born < $1 AND id = ANY ($2) AND $3 = ANY (tags) LIMIT $4")
	if err != nil {
		t.Fatal(err)
	}
	if want := []uint32{pgtype.DateOID, pgtype.Int4ArrayOID, pgtype.TextOID, pgtype.Int8OID}; !slices.Equal(statement.ParamOIDs, want) {
		t.Errorf("the parameters are %v, want %v", statement.ParamOIDs, want)
	}
	rows, _ := conn.Query(t.Context(), "s", time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC), []int32{1, 2, 4, 8}, "newsletter", 5)
	if names, err := pgx.CollectRows(rows, pgx.RowTo[string]); !slices.Equal(names, []string{"Amara", "Dolores"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestRowLimitSuspendsPortal(t *testing.T) {
	client := launch(t).connect(t).PgConn().Frontend()
	client.Send(&pgproto3.Parse{Query: "SELECT generate_series(1, 3)"})
	client.Send(&pgproto3.Bind{})
	client.Send(&pgproto3.Execute{MaxRows: 2})
	client.Send(&pgproto3.Execute{MaxRows: 2})
	client.Send(&pgproto3.Sync{})
	if err := client.Flush(); err != nil {
		t.Fatal(err)
	}
	var got []string
	for !slices.Contains(got, "ReadyForQuery") {
		switch message, err := client.Receive(); m := message.(type) {
		case nil:
			t.Fatal(err)
		case *pgproto3.DataRow:
			got = append(got, string(m.Values[0]))
		case *pgproto3.CommandComplete:
			got = append(got, string(m.CommandTag))
		default:
			got = append(got, reflect.TypeOf(m).Elem().Name())
		}
	}
	if want := []string{"ParseComplete", "BindComplete", "1", "2", "PortalSuspended", "3", "SELECT 1", "ReadyForQuery"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestErrorHasPositionAndUndoesItsBatch(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, "CREATE TABLE t (n int)", "")
	var batch pgx.Batch
	batch.Queue("INSERT INTO t VALUES ($1)", 1)
	batch.Queue("SELECT 1 / $1::int", 0)
	if err := conn.SendBatch(t.Context(), &batch).Close(); describeError(err) != "22012" {
		t.Errorf("the batch ended with %v", err)
	}
	wantText(t, conn, "SELECT count(*) FROM t", "0")

	_, err := conn.Exec(t.Context(), "SELECT 'é', nosuch FROM t")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "42703" || e.Position != 13 {
		t.Errorf("got %#v", err)
	}
}

func TestCancelStopsOnlyTheStatement(t *testing.T) {
	conn := launch(t).connect(t)
	running := conn.PgConn().
		Exec(t.Context(), "SELECT sum(a * b) FROM generate_series(1::int8, 1000000) a, generate_series(1, 1000000) b")
	ended := make(chan error)
	go func() { ended <- running.Close() }()
	// A request that comes before the statement starts is ignored, so ask until it ends.
	for {
		select {
		case err := <-ended:
			if describeError(err) != "57014" {
				t.Errorf("the statement ended with %v", err)
			}
			wantText(t, conn, "SELECT 1", "1")
			return
		case <-time.After(100 * time.Millisecond):
			if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// One batch of these rows would outlast the harness, and each row alone is quick.
func TestTimeoutIsHeardBetweenSlowSearches(t *testing.T) {
	conn := launch(t).connect(t)
	wantText(t, conn, "SELECT set_config('statement_timeout', '200ms', false)", "200ms")
	var searches []string
	for i := range 8 {
		searches = append(searches,
			fmt.Sprintf(`regexp_count(repeat(repeat('p', 60) || '01', 20) || i, '(p+)(p*)(\d)\3{%d}')`, i+1))
	}
	_, err := conn.Exec(t.Context(), "SELECT sum("+strings.Join(searches, " + ")+") FROM generate_series(1, 2000) i")
	if describeError(err) != "57014" {
		t.Errorf("the statement ended with %v", err)
	}
}
