package syscat

import (
	"math"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

func injectSizes(x *ext.Extensions) {
	size := func(s *Snapshot, r *relation) (int64, error) { return r.size(s.Env.Context()), nil }
	injectStable(x, "The bytes that a table's rows take where they are kept.",
		ofObject[relationID]("pg_relation_size", "pg_class", size),
		ofObjectWith[relationID]("pg_relation_size", "pg_class", func(s *Snapshot, r *relation, _ string) (int64, error) {
			return size(s, r)
		}),
		ofObject[relationID]("pg_table_size", "pg_class", size),
		ofObject[relationID]("pg_total_relation_size", "pg_class", size))
	injectStable(x, "Zero: no index is stored.",
		ofObject[relationID]("pg_indexes_size", "pg_class", func(*Snapshot, *relation) (int64, error) { return 0, nil }))
	for _, name := range []string{"pg_database_size", "pg_tablespace_size"} {
		injectStable(x, "The sum of the tables' sizes.", overloaded(ext.Func2(name, totalSize), nameOrOID)...)
	}
	for _, counter := range []string{
		"numscans", "tuples_returned", "tuples_fetched", "tuples_inserted", "tuples_updated", "tuples_deleted",
		"dead_tuples", "blocks_fetched", "blocks_hit",
	} {
		injectStable(x, "NULL: this is not counted.", constant("pg_stat_get_"+counter, nil, types.Int8, types.OID))
	}
	for _, work := range []string{"vacuum", "autovacuum", "analyze", "autoanalyze"} {
		injectStable(x, "NULL: tables need no such work.",
			constant("pg_stat_get_last_"+work+"_time", nil, types.TimestampTZ, types.OID))
	}
	injectStable(x, "The number of a table's rows.",
		ofObject[objectID]("pg_stat_get_live_tuples", "pg_class", func(_ *Snapshot, r *relation) (int64, error) {
			return r.rowCount(), nil
		}))
}

func totalSize(c *ext.Context, _ vector.Ref) (sum int64, _ error) {
	for _, r := range snapshotOf(c).relations("rm") {
		sum += r.size(snapshotOf(c).Env.Context())
	}
	return sum, nil
}

var encodings = map[int32]identifier{0: "SQL_ASCII", utf8Encoding: "UTF8"}

func injectServer(x *ext.Extensions) {
	injectStable(x, "False: the server is no standby.", constant("pg_is_in_recovery", false, types.Bool))
	started := func(c *ext.Context) (types.TimestampTZValue, error) {
		return datetime.FromTime(snapshotOf(c).Sessions.started), nil
	}
	injectStable(x, "When the server started.", ext.Func1("pg_postmaster_start_time", started),
		ext.Func1("pg_conf_load_time", started))
	injectStable(x, "The transaction's number. Numbers grow for as long as the server runs.",
		ext.Func1("txid_current", func(c *ext.Context) (int64, error) { return snapshotOf(c).Transaction(), nil }))
	injectStable(x, "How many numbers a transaction is before this one.",
		ext.Func2("age", func(c *ext.Context, xid int64) (int32, error) {
			const firstNormal = 3
			return either(xid < firstNormal, math.MaxInt32, int32(snapshotOf(c).Transaction()-xid)), nil
		}).Signature(types.Int4, xidType))
	injectStable(x, "The schema of the session's temporary tables, or 0.",
		ext.Func1("pg_my_temp_schema", func(c *ext.Context) (objectID, error) {
			s := snapshotOf(c)
			return objectID(s.parts()[1].namespace(s.TempSchema)), nil
		}))
	injectStable(x, "Whether a schema holds another session's temporary tables.",
		ext.Func2("pg_is_other_temp_schema", func(c *ext.Context, id objectID) (bool, error) {
			s := snapshotOf(c)
			o := s.Catalog.Object(catalog.OID(id))
			return o != nil && o.Kind == catalog.Schema && o.IsTemporary() && o.Name != s.TempSchema, nil
		}))
	injectStable(x, "The name of one of the server's encodings.",
		ext.Func1("pg_encoding_to_char", func(number int32) (identifier, error) { return encodings[number], nil }))
	injectStable(x, "The number of one of the server's encodings, or -1.", ext.Func1("pg_char_to_encoding", encodingNumber))
	injectStable(x, "The text of the running statement, up to 1,023 bytes.", ownActivity("current_query", "query", types.Text))
	injectStable(x, "The client's address.", ownActivity("inet_client_addr", "client_addr", types.Inet))
	injectStable(x, "The client's port.", ownActivity("inet_client_port", "client_port", types.Int4))
	injectStable(x, "The address that the client reached.", ownActivity("inet_server_addr", "server_addr", types.Inet))
	injectStable(x, "The port that the client reached.", ownActivity("inet_server_port", "server_port", types.Int4))
	injectStable(x, "The server's encoding.", constant("getdatabaseencoding", string(encodings[utf8Encoding]), types.Name))
	x.InjectFunction(
		ext.Func2("pg_blocking_pids", blockingProcesses).Volatile().Doc("The sessions whose locks a session waits for."),
		ext.Func2("pg_cancel_backend", signal(backend.Connection.Cancel)).Volatile().Doc("Stops a session's statement."),
		ext.Func2("pg_terminate_backend", signal(backend.Connection.Terminate)).Volatile().Doc("Ends a session."))
}

func encodingNumber(written identifier) (int32, error) {
	for number, name := range encodings {
		if strings.EqualFold(string(name), strings.ReplaceAll(string(written), "-", "")) {
			return number, nil
		}
	}
	return -1, nil
}

// ownActivity makes a function that gives a cell of the session's own row of activity.
func ownActivity(name, column string, result *types.Type) *ext.Function {
	return ext.Func1(name, func(c *ext.Context) (types.Value, error) {
		if a, found := snapshotOf(c).Sessions.open.Load(c.Session().ProcessID); found {
			return valueOf(a.(*Activity).row()[column], result), nil
		}
		return nil, ext.ErrNull
	}).Signature(result)
}
