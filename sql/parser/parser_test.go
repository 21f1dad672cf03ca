package parser

import (
	"slices"
	"strings"
	"testing"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func TestEachStatementHasItsOwnText(t *testing.T) {
	for sql, want := range map[string][]string{
		"":                           nil,
		" ; -- nothing\n;":           nil,
		"SELECT 1":                   {"SELECT 1"},
		"SELECT 'é;' ;\n SELECT 2\n": {"SELECT 'é;'", "SELECT 2"},
		";;SELECT '\uFFFD';;":        {"SELECT '\uFFFD'"},
	} {
		statements, err := Parse(sql)
		var got []string
		for _, s := range statements {
			got = append(got, s.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", sql, got, err, want)
		}
	}
}

func TestPositionCountsCharactersOfTheWholeQuery(t *testing.T) {
	for _, sql := range []string{"SELECT 'ee'; SELECT x", "SELECT 'é€'; SELECT x"} {
		statements, err := Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		second := statements[1]
		location := second.Node.GetSelectStmt().TargetList[0].GetResTarget().Location
		if got, unknown := second.Position(location), second.Position(-1); got != 21 || unknown != 0 {
			t.Errorf("%s: got %d and %d, want 21 and 0", sql, got, unknown)
		}
	}
}

// errorCases holds the codes and positions that PostgreSQL 16 gives.
var errorCases = []struct {
	sql      string
	code     pgerr.Code
	position int
}{
	{`SELECT 'é€' FROM FROM`, "42601", 18},
	{`SELECT 'frame start`, "42601", 8},
	{`SELECT 1 LIMIT 1, 2`, "42601", 10},
	{`SELECT E'\u12'`, "22025", 10},
	{`SELECT U&'\12'`, "42601", 11},
	{`SELECT E'\xff'`, "22021", 0},
	{`SELECT E'\0'`, "22021", 0},
	{`SELECT 1::float(0)`, "22023", 17},
	{`SELECT 1::float(54)`, "22023", 17},
	{`SELECT UNIQUE (SELECT 1)`, "0A000", 8},
	{`SELECT sum(1) OVER (ROWS UNBOUNDED FOLLOWING)`, "42P20", 26},
	{`SELECT sum(1) OVER (ROWS 1 FOLLOWING)`, "42P20", 26},
	{`SELECT sum(1) OVER (ROWS BETWEEN 1 PRECEDING AND UNBOUNDED PRECEDING)`, "42P20", 50},
	{`SELECT JSON_OBJECT(RETURNING bytea FORMAT JSON ENCODING x)`, "22023", 0},
	{`SET CATALOG 'x'`, "0A000", 13},
	{`CREATE ROLE public`, "42939", 13},
	{`CREATE ROLE current_user`, "42939", 13},
	{`CREATE ROLE r UNENCRYPTED PASSWORD 'x'`, "0A000", 15},
	{`CREATE SCHEMA IF NOT EXISTS s CREATE TABLE t ()`, "0A000", 31},
	{`CREATE TABLE t (a int REFERENCES u MATCH PARTIAL)`, "0A000", 36},
	{`CREATE TABLE t (a int REFERENCES u ON UPDATE SET NULL (a))`, "0A000", 36},
	{`CREATE TABLE t (a int, CHECK (a > 0) DEFERRABLE)`, "0A000", 0},
	{`CREATE TABLE t (a int, PRIMARY KEY (a) NOT VALID)`, "0A000", 0},
	{`CREATE TABLE t (a int) PARTITION BY x (a)`, "22023", 0},
	{`CREATE TABLE t PARTITION OF u FOR VALUES WITH (modulus 1, modulus 2)`, "42710", 59},
	{`CREATE EXTENSION e FROM x`, "0A000", 20},
	{`CREATE ASSERTION a CHECK (true)`, "0A000", 0},
	{`CREATE AGGREGATE a (OUT int) (sfunc = f)`, "0A000", 21},
	{`CREATE RECURSIVE VIEW v (a) AS SELECT 1 WITH CHECK OPTION`, "0A000", 41},
	{`ALTER INDEX i ALTER 0 SET STATISTICS 1`, "22023", 21},
	{"SELECT '\xff'", "22021", 0},
	{"SELECT 1\x00 + 1", "22021", 0},
}

func TestErrors(t *testing.T) {
	for _, c := range errorCases {
		// The padding takes the query through the depth guard too.
		for _, padding := range []int{0, maxDepth} {
			_, err := Parse(c.sql + strings.Repeat(" ", padding))
			if err == nil {
				t.Fatalf("%s: no error", c.sql)
			}
			if got := pgerr.From(err); got.Code != c.code || got.Position != c.position {
				t.Errorf("%s: got %s at %d (%v), want %s at %d", c.sql, got.Code, got.Position, got, c.code, c.position)
			}
		}
	}
}

func TestLongQueryIsRefused(t *testing.T) {
	_, err := Parse("SELECT 1" + strings.Repeat(" ", MaxQueryBytes))
	if err == nil || pgerr.From(err).Code != pgerr.ProgramLimitExceeded {
		t.Errorf("got %v, want 54000", err)
	}
}

// pattern is a query with two parts that repeat.
type pattern struct{ start, before, middle, after string }

func (p pattern) repeat(n int) string {
	return p.start + strings.Repeat(p.before, n) + p.middle + strings.Repeat(p.after, n)
}

var deepPatterns = []pattern{
	{"SELECT 1", "+1", "", ""},
	{"SELECT 1", "::int", "", ""},
	{"SELECT 1", " IS NULL", "", ""},
	{"SELECT a", " || t.or", "", ""},
	{"SELECT a", " || t./**/and", "", ""},
	{"SELECT a", ` COLLATE "C"`, "", ""},
	{"SELECT a", " AT TIME ZONE 'UTC'", "", ""},
	{"SELECT a", " BETWEEN 1 AND 2 IS TRUE", "", ""},
	{"SELECT ", "NOT ", "a", ""},
	{"SELECT ", "f(1, ", "1", ")"},
	{"SELECT ", "ARRAY[", "1", "]"},
	{"SELECT ", "(SELECT 1 end, ", "1", ")"},
	{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
	{"SELECT 1, 2", " UNION ALL SELECT 1, 2", "", ""},
	{"SELECT 1", " UNION SELECT 1 case, 2 end", "", ""},
	{"SELECT 1 FROM t", " JOIN t ON a AND b", "", ""},
}

var flatPatterns = []pattern{
	{"SELECT 1 IN (0", ", -1", ")", ""},
	{"VALUES (0, 'a')", ", (1::int, NULL)", "", ""},
	{"SELECT a", " AND b BETWEEN 1 AND 2", "", ""},
	{"SELECT a", " OR (b = 1)", "", ""},
	{"SELECT CASE", " WHEN a = 1 THEN 2", " END", ""},
	{"", "SELECT 1 UNION SELECT 2;", "", ""},
}

func TestDeepQueriesAreRefused(t *testing.T) {
	for _, p := range deepPatterns {
		if _, err := Parse(p.repeat(100)); err != nil {
			t.Errorf("%v, 100 times: %v", p, err)
		}
		if _, err := Parse(p.repeat(maxDepth + 1)); err == nil || pgerr.From(err).Code != pgerr.StatementTooComplex {
			t.Errorf("%v: got %v, want 54001", p, err)
		}
	}
}

func TestLongListsAreNotDeep(t *testing.T) {
	for _, p := range flatPatterns {
		if _, err := Parse(p.repeat(3 * maxDepth)); err != nil {
			t.Errorf("%v: %v", p, err)
		}
	}
}

// FuzzParse holds the real depth of a tree to the guard's estimate, and every
// error to a SQLSTATE that blames the query.
func FuzzParse(f *testing.F) {
	for _, p := range slices.Concat(deepPatterns, flatPatterns) {
		f.Add(p.start, p.before, p.middle, p.after)
	}
	for _, c := range errorCases {
		f.Add(c.sql, "", "", "")
	}
	f.Fuzz(func(t *testing.T, start, before, middle, after string) {
		sql := pattern{start, before, middle, after}.repeat(40)
		statements, err := Parse(sql)
		if err != nil {
			if pgerr.From(err).Code == pgerr.InternalError {
				t.Fatalf("%q: %v", sql, err)
			}
			return
		}
		scan, err := pg_query.Scan(sql)
		if err != nil {
			t.Fatal(err)
		}
		estimate := estimateDepth(scan.Tokens)
		for _, s := range statements {
			if depth := treeDepth(s.Node.ProtoReflect()); depth > 6*estimate+12 {
				t.Fatalf("%q: depth %d, estimated at %d", sql, depth, estimate)
			}
		}
	})
}

func treeDepth(m protoreflect.Message) int {
	deepest := 0
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				deepest = max(deepest, treeDepth(v.List().Get(i).Message()))
			}
		default:
			deepest = max(deepest, treeDepth(v.Message()))
		}
		return true
	})
	return deepest + 1
}
