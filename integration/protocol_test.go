package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

func simple(sql string) *pgproto3.Query { return &pgproto3.Query{String: sql} }

func prepare(name, sql string, types ...uint32) *pgproto3.Parse {
	return &pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: types}
}

func bind(portal, statement string, arguments ...string) *pgproto3.Bind {
	m := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, argument := range arguments {
		m.Parameters = append(m.Parameters, []byte(argument))
	}
	return m
}

func fetch(portal string, rows uint32) *pgproto3.Execute {
	return &pgproto3.Execute{Portal: portal, MaxRows: rows}
}

func describe(kind byte, name string) *pgproto3.Describe {
	return &pgproto3.Describe{ObjectType: kind, Name: name}
}

var syncing, run = &pgproto3.Sync{}, fetch("", 0)

const conversationTables = `CREATE TEMP TABLE t (gone int, n int PRIMARY KEY, v varchar(5), d numeric(7, 2), at timestamp(3));
	ALTER TABLE t DROP gone; INSERT INTO t (n) VALUES (1), (2), (3); CREATE TEMP VIEW w AS SELECT v, n + 1 AS m FROM t`

var conversations = map[string]messages{
	"source columns and modifiers": {
		prepare("", "SELECT *, v::char(2), d + 1, coalesce(v, v), CASE WHEN true THEN d ELSE d END, (SELECT v FROM t) FROM t"),
		describe('S', ""),
		prepare("", "WITH c AS (TABLE t) SELECT * FROM c, w, (SELECT at FROM t) s"), describe('S', ""),
		prepare("", "SELECT v, n FROM t UNION SELECT v, n FROM t"), describe('S', ""),
		prepare("", "SELECT v, max(d), rank() OVER () FROM t GROUP BY v ORDER BY 1 LIMIT 1"), describe('S', ""),
		prepare("", "SELECT * FROM t a JOIN t b USING (v) FULL JOIN w USING (v)"), describe('S', ""),
		prepare("", "UPDATE t SET v = $1 WHERE d = $2 RETURNING d, n"), describe('S', ""),
		prepare("", "SELECT relname, relnatts FROM pg_class"), describe('S', ""), syncing,
	},
	"settings are reported": {
		simple("SET application_name = 'a'"), simple("SET application_name = 'a'"),
		simple("BEGIN; SET LOCAL DateStyle = German"),
		simple("SAVEPOINT s; SET TIME ZONE 5"),
		simple("ROLLBACK TO s"), simple("COMMIT"), simple("SELECT set_config('IntervalStyle', 'iso_8601', false)"),
		simple("SET TIME ZONE 'Asia/Tokyo'; TABLE absent"),
		simple("RESET IntervalStyle"), simple("SET default_transaction_read_only = on"),
		simple("RESET default_transaction_read_only"), simple("DISCARD ALL"),
	},
	"several portals": {
		simple("BEGIN"), prepare("s", "SELECT n + $1 FROM t ORDER BY n"), bind("a", "s", "10"), bind("b", "s", "20"),
		fetch("a", 1), fetch("b", 2), syncing,
		simple("INSERT INTO t (n) VALUES (4)"), fetch("a", 2), fetch("a", 1), fetch("a", 1), simple("FETCH 5 FROM b"),
		&pgproto3.Close{ObjectType: 'P', Name: "a"}, describe('P', "b"), syncing, simple("COMMIT"), fetch("b", 0), syncing,
	},
	"a cursor is a portal": {simple("BEGIN; DECLARE c CURSOR FOR SELECT n FROM t ORDER BY n"), describe('P', "c"),
		fetch("c", 2), syncing, simple("FETCH ALL c")},
	"a row limit on a write": {prepare("", "DELETE FROM t RETURNING 1"), bind("", ""), fetch("", 1), syncing,
		simple("SELECT count(*) FROM t")},
	"errors in a pipeline": {
		prepare("i", "INSERT INTO t (n) VALUES ($1)"), bind("", "i", "5"), run, syncing,
		bind("", "i", "6"), run, bind("", "i", "5"), run, bind("", "i", "7"), run, simple("DELETE FROM t"), syncing,
		bind("", "i", "x"), run, syncing, bind("", "i"), syncing, simple("SELECT n FROM t ORDER BY n"),
	},
	"a failed transaction": {
		prepare("s", "SELECT 1"), syncing, simple("BEGIN; TABLE absent"), bind("", "s"), syncing, prepare("", "SELECT 2"),
		syncing, describe('S', "s"), syncing,
		simple(""), prepare("", "COMMIT"), bind("", ""), run, syncing,
	},
	"empty queries": {
		simple(""), simple(" ;; "), simple("-- a\n/* b */"), simple("; SELECT 1;; SELECT;"),
		prepare("", "/* only */"), describe('S', ""), bind("", ""), describe('P', ""), run, syncing,
	},
	"stale statements": {
		prepare("all", "SELECT * FROM t WHERE n = 1"), prepare("one", "SELECT v FROM t WHERE n = 1"), syncing,
		simple("DROP VIEW w; ALTER TABLE t ADD more int"),
		bind("", "all"), run, syncing, bind("", "one"), run, syncing,
		simple("ALTER TABLE t ALTER v TYPE varchar(9)"), bind("", "one"), run, syncing, simple("DROP TABLE t"), bind("", "one"),
		run, syncing,
	},
	"names": {
		prepare("s", "SELECT 1"), prepare("s", "SELECT 2"), syncing, simple("EXECUTE s"), simple("DEALLOCATE s"), bind("", "s"),
		syncing,
		simple("PREPARE p (int) AS SELECT $1"), bind("a", "p", "1"), bind("a", "p", "2"), syncing, describe('P', "a"), syncing,
		&pgproto3.Close{ObjectType: 'S', Name: "absent"}, prepare("", "SELECT 1; SELECT 2"), syncing,
		prepare("", "SELECT 3"), syncing, simple("SELECT 4"), bind("", ""), syncing,
	},
	"parameters": {
		prepare("", "SELECT $1, $2, $3 + 1", 21, 0), describe('S', ""), syncing, prepare("", "SELECT $2::int"), syncing,
		prepare("", "SELECT $1", 705, 25), describe('S', ""), syncing,
		prepare("", "SELECT $1::int, 'a'"),
		&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 7}}, ResultFormatCodes: []int16{1, 0}},
		describe('P', ""), run,
		&pgproto3.Bind{Parameters: [][]byte{nil}}, run,
		&pgproto3.Bind{Parameters: [][]byte{nil}, ResultFormatCodes: []int16{1, 0, 1}}, syncing,
		prepare("", "SELECT $1::text"), bind("", "", "\xff"), syncing,
	},
	"what a failure leaves of the unnamed statement": {
		prepare("", "INSERT INTO t (n) VALUES (9)"), syncing, prepare("", "SELEC"), syncing, bind("", ""), run, syncing,
		prepare("", "SELECT 1"), syncing, prepare("", "TABLE absent"), syncing, describe('S', ""), syncing,
		prepare("", "SELECT 2"), syncing, prepare("", "SELECT 1; SELECT 2"), syncing, bind("", ""), syncing,
		prepare("", "SELECT 3"), syncing, prepare("named", "SELEC"), syncing, bind("", "named"), syncing, bind("", ""), run,
		syncing,
		simple("SELEC"), bind("", ""), syncing,
		prepare("", "SELECT 4"), syncing, simple(""), bind("", ""), syncing,
		prepare("", "SELECT $1::int"), bind("", "", "x"), syncing, run, syncing, bind("", "", "5"), run, syncing,
		prepare("", "SELECT 6"), syncing, simple("DEALLOCATE ALL"), bind("", ""), syncing,
		prepare("s", "SELECT 1"), prepare("s", "TABLE absent"), syncing, simple("SELECT count(*) FROM t"),
	},
	"what is left of the unnamed portal": {
		simple("BEGIN"), prepare("s", "SELECT $1::int"), bind("", "s", "1"), syncing, simple("SAVEPOINT a"), run, syncing,
		simple("ROLLBACK"),
		simple("BEGIN"), bind("", "s", "1"), syncing, simple(""), run, syncing,
		bind("", "s", "x"), syncing, run, syncing, describe('P', ""), syncing, simple("ROLLBACK"),
		simple("BEGIN"), bind("", "s", "1"), bind("", "absent"), syncing, run, syncing, describe('P', ""), syncing,
		simple("ROLLBACK"),
		bind("", "s", "1"), syncing, run, syncing,
	},
	"portals without rows run once": {
		prepare("", "INSERT INTO t (n) VALUES (9)"), bind("", ""), run, run, syncing,
		prepare("", "UPDATE t SET v = 'a' WHERE false"), bind("", ""), fetch("", 1), run, syncing,
		prepare("", "SET work_mem = '5MB'"), bind("", ""), run, run, syncing,
		prepare("", "CREATE TEMP TABLE u AS SELECT 1"), bind("", ""), run, run, syncing,
		prepare("", "COPY t TO STDOUT"), bind("", ""), fetch("", 1), run, syncing,
		prepare("", "BEGIN"), bind("", ""), run, run, syncing, prepare("", "ROLLBACK"), bind("", ""), run, run, syncing,
		simple("BEGIN"), prepare("", "COMMIT"), bind("", ""), run, run, syncing,
		simple("BEGIN"), prepare("", "SAVEPOINT a"), bind("", ""), run, run, syncing, simple("ROLLBACK"),
		simple("BEGIN"), prepare("", "DECLARE c CURSOR FOR TABLE t"), bind("", ""), run, run, syncing, simple("ROLLBACK"),
		simple("PREPARE p AS DELETE FROM t"), prepare("", "EXECUTE p"), bind("", ""), run, run, syncing,
		prepare("", ""), bind("", ""), run, run, syncing, simple("SELECT count(*) FROM t"),
	},
	"portals with rows run dry": {
		prepare("", "SELECT n FROM t ORDER BY n"), bind("", ""), run, run, fetch("", 1), syncing,
		prepare("", "INSERT INTO t (n) VALUES (8), (9) RETURNING n"), bind("", ""), run, run, syncing,
		prepare("", "UPDATE t SET v = 'a' RETURNING v"), bind("", ""), fetch("", 2), run, run, syncing,
		prepare("", "WITH d AS (DELETE FROM t WHERE n = 9 RETURNING n) TABLE d"), bind("", ""), run, run, syncing,
		prepare("", "SHOW work_mem"), bind("", ""), fetch("", 1), run, run, syncing,
		prepare("", "SELECT FROM t"), bind("", ""), fetch("", 1), run, run, syncing,
		simple("BEGIN; DECLARE c CURSOR FOR SELECT n FROM t ORDER BY n"), prepare("", "FETCH 2 c"), bind("", ""), run, run,
		syncing,
		prepare("", "SELECT 1"), bind("p", ""), fetch("p", 0), syncing, simple("FETCH p"),
	},
	"a portal that has failed": {
		simple("BEGIN"), prepare("s", "SELECT 1 / (n - 1) FROM t WHERE n = 1"), bind("p", "s"), syncing,
		simple("SAVEPOINT a"), fetch("p", 0), syncing, fetch("p", 0), syncing, describe('P', "p"), syncing,
		simple("ROLLBACK TO a"), fetch("p", 0), syncing,
		simple("ROLLBACK TO a"), bind("q", "s"), syncing, simple("ROLLBACK TO a"), fetch("q", 0), syncing,
	},
	"messages in a failed transaction": {
		prepare("s", "SELECT $1::int"), prepare("empty", ""), syncing, simple("BEGIN; TABLE absent"),
		bind("", "s", "x"), syncing, bind("", "s"), syncing, bind("", "empty"), syncing, prepare("s", "SELECT 1"), syncing,
		prepare("", "BEGIN"), syncing, prepare("", ""), describe('S', ""), syncing,
	},
	"commands that give rows": {
		prepare("", "SHOW work_mem"), describe('S', ""), bind("", ""), run, prepare("", "EXPLAIN SELECT $1::int"),
		describe('S', ""),
		prepare("", "CREATE TEMP TABLE u AS SELECT $1::int"), describe('S', ""), bind("", "", "1"), run, syncing,
		simple("BEGIN; DECLARE c BINARY CURSOR FOR TABLE u; FETCH c"),
	},
}

// transcript has a line for each reply, without what the two servers may say differently.
func transcript(t *testing.T, conn *pgx.Conn, conversation messages) (lines string) {
	wantText(t, conn, conversationTables, "")
	client := conn.PgConn().Frontend()
	for _, m := range append(conversation, &pgproto3.Terminate{}) {
		client.Send(m)
	}
	if err := client.Flush(); err != nil {
		t.Fatal(err)
	}
	for request := 0; ; {
		reply, err := client.Receive()
		switch m := reply.(type) {
		case nil:
			t.Log("the replies ended with", err)
			return lines
		case *pgproto3.ErrorResponse:
			*m = pgproto3.ErrorResponse{Code: m.Code}
		case *pgproto3.RowDescription:
			for i := range m.Fields {
				m.Fields[i].TableOID = min(m.Fields[i].TableOID, 1)
			}
		case *pgproto3.ReadyForQuery:
			request++
		}
		line, _ := json.Marshal(reply)
		lines += fmt.Sprintln(request, string(line))
	}
}

func TestConversationsGoAsWithPostgres(t *testing.T) {
	server := launch(t)
	for name, conversation := range conversations {
		t.Run(name, func(t *testing.T) {
			want := transcript(t, realPostgres(t), conversation)
			if !strings.Contains(want, "ReadyForQuery") {
				t.Fatalf("PostgreSQL said only:\n%s", want)
			}
			wantSameLines(t, transcript(t, server.connect(t), conversation), want)
		})
	}
}

func TestFlushDeliversWithoutSync(t *testing.T) {
	client := launch(t).connect(t).PgConn().Frontend()
	client.Send(prepare("", "SELECT 1"))
	client.Send(&pgproto3.Flush{})
	if err := client.Flush(); err != nil {
		t.Fatal(err)
	}
	if reply, err := client.Receive(); fmt.Sprintf("%T", reply) != "*pgproto3.ParseComplete" {
		t.Errorf("got %#v, %v", reply, err)
	}
}

// samples has a value of each type that has a binary form.
var samples = map[string]string{
	"bool": "t", "int2": "-2", "int4": "-70000", "int8": "9007199254740993", "float4": "-Infinity", "float8": "1e-300",
	"numeric": "-12345.678900",
	"text":    "naïve", "varchar": "a", "bpchar": "a  ", "name": "n", "char": "c", "bytea": `\x00ff`,
	"uuid": "ab000000-0000-0000-0000-000000000001",
	"date": "0044-03-15 BC", "time": "24:00", "timetz": "01:02:03.5-07:30", "timestamp": "infinity",
	"timestamptz": "1999-12-31 23:59:59.999999+02", "interval": "-1 mon 2 days -3 s",
	"json": `{"a":  1}`, "jsonb": `{"b": [1.50], "a": null}`, "jsonpath": "$.a[*] ? (@ > 1)", "bit": "1", "varbit": "101000001",
	"inet": "2001:db8::1/64", "cidr": "10.1/16", "macaddr": "08:00:2b:01:02:03", "macaddr8": "08:00:2b:01:02:03:04:05",
	"int4range": "[1,5]", "int8range": "empty", "numrange": "(,1.50]", "daterange": "[2020-01-01,)", "tsrange": "(,)",
	"tstzrange":      "(2020-01-01,infinity]",
	"int4multirange": "{[1,2),[4,5)}", "int8multirange": "{}", "nummultirange": "{(1,2.5)}",
	"datemultirange": "{[2020-01-01,)}",
	"tsmultirange":   "{(,)}", "tstzmultirange": "{[2020-01-01,)}",
	"oid": "4294967295", "xid": "7", "xid8": "18446744073709551615",
	"tid": "(4294967295,7)", "pg_lsn": "16/B374D848", "int2vector": "1 2",
	"oidvector": "23 25",
	"regclass":  "pg_class", "regtype": "int4", "regproc": "0", "regprocedure": "0", "regnamespace": "pg_catalog",
	"regrole": "10",
	"regoper": "0", "regoperator": "0", "regcollation": `"C"`, "regconfig": "simple", "regdictionary": "simple",
	"money": "-1,234.56", "refcursor": "c", "tsvector": "b:1,3A é", "tsquery": "!a:*B <2> (b | c) & d",
}

func TestBinaryFormsArePostgres(t *testing.T) {
	theirs, ours := realPostgres(t), launch(t).connect(t)
	convert := func(conn *pgx.Conn, sql string, value []byte, from, to int16) []byte {
		result := conn.PgConn().ExecParams(t.Context(), sql, [][]byte{value}, nil, []int16{from}, []int16{to}).Read()
		if result.Err != nil && conn == theirs {
			t.Fatal(sql, result.Err)
		} else if result.Err != nil {
			return []byte(describeError(result.Err))
		}
		return result.Rows[0][0]
	}
	compare := func(sql string, value []byte, from, to int16) []byte {
		want := convert(theirs, sql, value, from, to)
		if got := convert(ours, sql, value, from, to); string(got) != string(want) {
			t.Errorf("%s of %q\n got: %q\nwant: %q", sql, value, got, want)
		}
		return want
	}
	const listed = `SELECT typname FROM pg_type WHERE typtype IN ('b', 'r', 'm') AND typname !~ '^_' AND typname NOT IN ('aclitem', 'pg_node_tree')`
	for _, name := range strings.Fields(textOf(t, ours, listed)) {
		text, known := samples[name]
		if !known {
			t.Errorf("there is no sample of %s", name)
		}
		value := `$1::"` + name + `"`
		binary := compare("SELECT "+value, []byte(text), 0, 1)
		compare("SELECT "+value, binary, 1, 0)
		compare("SELECT ROW("+value+", NULL::int)", binary, 1, 1)
		if !strings.HasSuffix(name, "vector") {
			compare("SELECT "+value+"[]", compare("SELECT ARRAY[[NULL, "+value+"], [$1, NULL]]", binary, 1, 1), 1, 0)
		}
	}
}

// Each binary form is sent cut to every length, and with a byte too many.
func TestBinaryParametersOfTheWrongLength(t *testing.T) {
	theirs, ours := realPostgres(t), launch(t).connect(t)
	literals := map[string]string{"pair": "(1,x)", "mood": "calm", "int4[]": "{{1,NULL},{3,4}}", "text[]": "{a}",
		"pair[]": `{"(1,x)"}`}
	for name, text := range samples {
		literals[`"`+name+`"`] = text
	}
	for _, conn := range []*pgx.Conn{theirs, ours} {
		wantText(t, conn, "CREATE TYPE pg_temp.pair AS (n int, s text); CREATE TYPE pg_temp.mood AS ENUM ('calm')", "")
	}
	outcomes := func(conn *pgx.Conn, name string) (list []string) {
		sql := "SELECT $1::" + name
		whole := conn.PgConn().ExecParams(t.Context(), sql, [][]byte{[]byte(literals[name])}, nil, nil, []int16{1}).Read()
		if whole.Err != nil {
			t.Fatal(name, whole.Err)
		}
		longer := append(whole.Rows[0][0], 0)
		for length := range len(longer) + 1 {
			result := conn.PgConn().ExecParams(t.Context(), sql, [][]byte{longer[:length]}, nil, []int16{1}, nil).Read()
			list = append(list, fmt.Sprintf("%d bytes: %s %s", length, result.Rows, describeError(result.Err)))
		}
		return list
	}
	for name := range literals {
		t.Run(name, func(t *testing.T) {
			wantSameLines(t, strings.Join(outcomes(ours, name), "\n"), strings.Join(outcomes(theirs, name), "\n"))
		})
	}
}

func TestStartUpParameters(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		for _, c := range []struct{ name, value, show, want string }{
			{"replication", "false", "work_mem", "4MB"},
			{"replication", "OFF", "work_mem", "4MB"},
			{"replication", "0", "work_mem", "4MB"},
			{"replication", "perhaps", "", "22023"},
			{"replication", "", "", "22023"},
			{"nosuch", "1", "", "42704"},
			{"my.own", "1", "my.own", "1"},
			{"WORK_MEM", "5MB", "work_mem", "5MB"},
			{"work_mem", "much", "", "22023"},
			{"server_version", "1", "", "55P02"},
			{"client_encoding", "'utf-8'", "client_encoding", "UTF8"},
			{"client_encoding", "unicode", "work_mem", "4MB"},
			{"datestyle", "iso, dmy", "datestyle", "ISO, DMY"},
			{"application_name", "é", "application_name", `\xc3\xa9`},
			{"options", "", "work_mem", "4MB"},
			{"options", "-cwork_mem=5MB  --work-mem=6MB", "work_mem", "6MB"},
			{"options", `-c search_path=a,\ b\,c`, "search_path", "a, b,c"},
			{"options", "-c work_mem", "", "42601"},
			{"options", "-c", "", "42601"},
			{"options", "work_mem=5MB", "", "42601"},
			{"options", "-c replication=false", "", "42704"},
		} {
			config := conn.Config()
			config.RuntimeParams = map[string]string{c.name: c.value}
			other, err := pgx.ConnectConfig(t.Context(), config)
			got := describeError(err)
			if err == nil {
				got = textOf(t, other, "SHOW "+c.show)
				_ = other.Close(t.Context())
			}
			if got != c.want {
				t.Errorf("%s=%s gave %s, want %s", c.name, c.value, got, c.want)
			}
		}
	})
}

func TestSessionsAreSeenAndStopped(t *testing.T) {
	const sleep = "SELECT pg_sleep(600)"
	server := launch(t)
	watcher := server.connect(t)
	await := func(sql, want string) {
		t.Helper()
		for textOf(t, watcher, sql) != want && !watcher.IsClosed() { // the server's time limit closes it
			time.Sleep(10 * time.Millisecond)
		}
		wantText(t, watcher, sql, want)
	}
	for function, want := range map[string]string{"pg_cancel_backend": "57014", "pg_terminate_backend": "57P01", "": ""} {
		conn := server.connect(t)
		wantText(t, conn, "SET application_name = 'sleeper'; BEGIN", "")
		itsRow := fmt.Sprint(" FROM pg_stat_activity WHERE pid = ", conn.PgConn().PID())
		await("SELECT application_name, state"+itsRow, "sleeper|idle in transaction")
		running := conn.PgConn().Exec(t.Context(), sleep)
		await("SELECT state, query"+itsRow, "active|"+sleep)
		if function != "" {
			wantText(t, watcher, "SELECT "+function+"(pid)"+itsRow, "t")
			if err := running.Close(); describeError(err) != want {
				t.Errorf("after %s the statement ended with %v", function, err)
			}
		}
		if err := conn.PgConn().Conn().Close(); err != nil && function == "" {
			t.Fatal(err)
		}
		await("SELECT count(*)"+itsRow, "0")
	}
}
