package server_test

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/python"
	"github.com/pgsparkd/pgsparkd/server"
)

// withPython opens a session whose interpreter has the module,
// and makes functions in the language from pairs of a head and a body.
func withPython(t *testing.T, module, language string, pairs ...string) *server.Session {
	t.Helper()
	interpreter := cmp.Or(os.Getenv("TEST_PYTHON"), "python3")
	if err := exec.CommandContext(t.Context(), interpreter, "-c", "import "+module).Run(); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s cannot import %s: name another with TEST_PYTHON", interpreter, module)
	}
	s := open(t, embed(t, server.Config{Packs: []ext.Pack{python.With(interpreter)}}))
	for i := 0; i < len(pairs); i += 2 {
		must(t, s.Exec(t.Context(), "CREATE FUNCTION "+pairs[i]+" LANGUAGE "+language+" AS $$"+pairs[i+1]+"$$"))
	}
	return s
}

func TestPythonByRow(t *testing.T) {
	s := withPython(t, "json", "python",
		"plus(a int, int) RETURNS int8 STRICT", " return a + args[1] ",
		"shown(b bool, f float8, n numeric, y bytea, d date, a int[], t text) RETURNS text", "return repr(args)",
		"same(v anyelement) RETURNS anyelement", "return v",
		"indented() RETURNS text", "\n    print(end='')\n    return '''a\n    b'''\n",
		"counted(n int) RETURNS TABLE (i int, word text)", "for i in range(n):\n  yield {'i': i, 'word': 'w' * i}",
		"endless() RETURNS SETOF int", "while True: yield 1",
		"inverse(n int) RETURNS float8", "x = 1\nreturn x / n",
		"nul() RETURNS text", "return chr(0)",
		"ragged() RETURNS int[]", "return [[1], [2, 3]]",
	)
	want(t, s,
		"SELECT sum(plus(n, 1)), plus(1, NULL) FROM generate_series(1, 5000) n", "12507500|(null)",
		`SELECT shown(true, 'NaN', 1.50, '\x01', '2020-01-02', '{{1},{NULL}}', NULL)`,
		`(True, nan, Decimal('1.50'), b'\x01', '2020-01-02', [[1], [None]], None)`,
		`SELECT same('{{1,2},{3,NULL}}'::int[])::text, same(ROW(1, 'é'::text))::text, same('\x00'::bytea)::text, same('-inf'::float8), same(false)`, `{{1,2},{3,NULL}}|(1,é)|\x00|-Inf|false`,
		"SELECT same(presto.map(ARRAY['a'], ARRAY[1]))", `[{"key":"a","value":1}]`,
		"SELECT indented()", "a\n    b",
		"SELECT * FROM counted(2)", "0| 1|w",
		"SELECT endless() LIMIT 2", "1 1",
		"SELECT presto.try(inverse(n)) FROM (VALUES (2), (0)) v(n)", "0.5 (null)",
		"SELECT nul()", "22021...", "SELECT ragged()", "2202E...",
		"CREATE FUNCTION broken() RETURNS int LANGUAGE python AS 'return ('", "42P13: function broken: SyntaxError...",
	)
	got := textOf(t, s, "SELECT inverse(0)")
	if !strings.HasPrefix(got, "38000: function inverse: ZeroDivisionError") ||
		!strings.Contains(got, "line 2, in body\n    return x / n") {
		t.Errorf("the exception came back as %s", got)
	}
}

func TestPythonFaultsCostOneStatement(t *testing.T) {
	s := withPython(t, "json", "python", "one() RETURNS int", "return 1", "crash() RETURNS int", "import os; os._exit(3)",
		"hang() RETURNS int", "while True: pass")
	want(t, s,
		"SELECT presto.try(crash())", "58000: a process of the pack python ended: exit status 3", "SELECT one()", "1",
		"SET statement_timeout = 500", "", "SELECT hang()", "57014...", "RESET statement_timeout", "", "SELECT one()", "1",
	)
}

func TestPythonByBatch(t *testing.T) {
	s := withPython(t, "pyarrow", "python_arrow",
		"plus(a int, b int) RETURNS int8", "import pyarrow.compute as pc\nreturn pc.add(a, b)",
		"batch_size(a int) RETURNS int", "return [len(a)] * len(a)",
		"pieces(s text) RETURNS text[] STRICT", "return [v.split() for v in s.to_pylist()]",
		"short(a int) RETURNS int", "return []",
		"half(a int) RETURNS int", "return [0.5] * len(a)",
	)
	want(t, s,
		"SELECT sum(plus(n, 1)), max(batch_size(n)) > 1000, plus(1, NULL) FROM generate_series(1, 5000) n",
		"12507500|true|(null)",
		"SELECT pieces(s) FROM (VALUES ('a b'), (NULL), ('c')) v(s)", `["a","b"] (null) ["c"]`,
		"SELECT short(1)", "58000: function short: ValueError: the result has 0 rows...",
		"SELECT half(1)", "58000: function half: ArrowInvalid...",
	)
}

func TestPythonMustBeAskedForAtStart(t *testing.T) {
	const create = "CREATE FUNCTION f() RETURNS int LANGUAGE python AS 'return 1'"
	off, err := server.Embed(server.Config{Packs: []ext.Pack{python.Pack}})
	must(t, err)
	want(t, open(t, off), create, "42501...", "SET pgspark.packs = python", "42501...", "CREATE EXTENSION python", "42501...")
	absent := embed(t, server.Config{Packs: []ext.Pack{python.With(t.TempDir() + "/absent")}})
	want(t, open(t, absent), create, "58000: could not start a process of the pack python...")
}
