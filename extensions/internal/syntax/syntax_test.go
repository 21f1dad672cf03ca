package syntax_test

import (
	"testing"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/syntax"
	"github.com/pgsparkd/pgsparkd/sql/parser"
)

func allHooks() []ext.ParserHook {
	return ext.Pack{Inject: func(x *ext.Extensions) {
		syntax.InjectCommon(x)
		syntax.InjectSpark(x)
		x.InjectParserHook(syntax.TriedLiterals)
		x.InjectParserHook(syntax.Subscripts)
	}}.Load().ParserHooks
}

func edited(sql string) (text string) {
	_, _ = parser.Parse(sql, append(allHooks(), func(q ext.Query) { text = q.Text() })...)
	return text
}

var postgresStatements = []string{
	"SELECT (a)[1], (b).c, x AND (d)[1], CASE WHEN (e).f THEN (g)[1] END FROM t ORDER BY (h)[2] FETCH FIRST (i)[1] ROWS ONLY",
	"SELECT '{1}'::numeric(3, 1)[], CAST(a AS varchar(5)[2]), a[1][2], x OPERATOR(pg_catalog.+) (b)[1]",
	"SELECT ARRAY(SELECT 1), ARRAY((SELECT 1, 2) UNION SELECT 3, 4), EXISTS (VALUES (1), (2)), position('a' IN f(b, c))",
	"SELECT map < a, b > c, row(a), 'array(1) try_cast(' FROM t AS struct(a, b), LATERAL view(1) v",
	"CREATE TABLE t (a int ARRAY, b text DEFAULT row(c), d numeric(2)[3])",
}

func TestHooksLeavePostgresAlone(t *testing.T) {
	for _, sql := range postgresStatements {
		if got := edited(sql); got != sql {
			t.Errorf("%s\nbecame %s", sql, got)
		}
	}
}

var rewrites = map[string]string{
	"SELECT s.f(g(x)[1])[2].a":                        "SELECT (s.f((g(x))[1]))[2].a",
	"SELECT array_agg(x) FILTER (WHERE y) OVER ()[1]": "SELECT (array_agg(x) FILTER (WHERE y) OVER ())[1]",
	"CREATE TABLE t (a ARRAY<DECIMAL(3, 1)>)":         "CREATE TABLE t (a DECIMAL(3, 1)[])",
	"SELECT x::MAP<INT, ARRAY<INT>>":                  "SELECT x::pgspark.map('INT', 'INT[]')",
	`SELECT CAST(x AS ROW("it's" INT, DATE))`:         "SELECT CAST(x AS pgspark.struct('it''s', 'INT', 'col2', 'DATE'))",
}

func TestRewrites(t *testing.T) {
	for sql, want := range rewrites {
		if got := edited(sql); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestMisplacedKeywordsAreSyntaxErrors(t *testing.T) {
	for _, sql := range []string{"SELECT struct(AS a)", "SELECT struct(,)", "SELECT try_cast(AS)", "SELECT struct(a, AS b AS c)", "SELECT lag(IGNORE NULLS)"} {
		if _, err := parser.Parse(sql, allHooks()...); err == nil {
			t.Errorf("%s was accepted", sql)
		}
	}
}

func TestCutShortTextIsASyntaxError(t *testing.T) {
	const sql = "SELECT (TRY_CAST(struct(array() AS a, arrays_zip(b)) AS STRUCT<a: MAP<INT, ARRAY(INT)>>), lag(x IGNORE NULLS)[1], " +
		"listagg(x) WITHIN GROUP (ORDER BY try(CAST('1' AS INT))), (SELECT 1 FROM t LATERAL VIEW OUTER explode(a) e AS x, y))"
	if _, err := parser.Parse(sql, allHooks()...); err != nil {
		t.Fatal(err)
	}
	for end := len("SELECT ("); end < len(sql); end++ {
		if _, err := parser.Parse(sql[:end], allHooks()...); err == nil {
			t.Errorf("%s was accepted", sql[:end])
		}
	}
}
