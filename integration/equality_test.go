package integration

import (
	"fmt"
	"strings"
	"testing"
)

// spellings has, for each type, two ways to write one value, and then another value.
// The first two are held differently where the type allows.
var spellings = map[string][3]string{
	"bool": {"t", "yes", "f"}, "int2": {"1", "01", "2"}, "int4": {"1", "01", "2"}, "int8": {"1", "01", "2"},
	"float4": {"0", "-0", "NaN"}, "float8": {"NaN", "-NaN", "0"}, "numeric": {"1", "1.0000000000000000000000000", "1.1"},
	"text": {"a", "a", "a "}, "varchar": {"a", "a", "a "}, "bpchar": {"a", "a  ", "b"}, "name": {"a", "a", "b"},
	"char":  {"a", "ab", "b"},
	"bytea": {"a", `\x61`, `\x6100`}, "bit": {"1", "1", "0"}, "varbit": {"1", "1", "10"},
	"uuid": {"ab000000000000000000000000000001", "AB000000000000000000000000000001", "ab000000000000000000000000000002"},
	"date": {"2020-01-01", "20200101", "infinity"}, "time": {"00:00", "allballs", "24:00"},
	"timetz":      {"01:00+1", "01:00+01", "00:00+0"},
	"timestamp":   {"2020-01-02", "2020-01-01 24:00", "infinity"},
	"timestamptz": {"2020-01-01 01:00+1", "2020-01-01 00:00Z", "infinity"},
	"interval":    {"1 mon", "720 hours", "31 days"}, "jsonb": {`{"a": [1.0], "b": 0}`, `{"b": -0, "a": [1]}`, `{"a": 1}`},
	"inet": {"::1", "0::1/128", "::1/64"}, "cidr": {"10/8", "10.0.0.0/8", "10/9"},
	"macaddr":   {"08002b010203", "08:00:2b:01:02:03", "08002b010204"},
	"macaddr8":  {"08002b010203", "08002bfffe010203", "08002b010204"},
	"int4range": {"[1,2]", "[1,3)", "empty"}, "int8range": {"[1,1)", "empty", "(,)"},
	"numrange":  {"[1,2.0)", "[1.00,2)", "[1,2]"},
	"daterange": {"[2020-01-01,)", "(2019-12-31,)", "(,)"}, "tsrange": {"(,)", "[,]", "(,infinity)"},
	"tstzrange":      {"(,)", "[,]", "empty"},
	"int4multirange": {"{[1,2),[2,3)}", "{[1,3)}", "{}"}, "int8multirange": {"{}", "{empty}", "{(,)}"},
	"nummultirange":  {"{[1,2.0)}", "{[1.0,2)}", "{}"},
	"datemultirange": {"{}", "{empty}", "{(,)}"}, "tsmultirange": {"{}", "{empty}", "{(,)}"},
	"tstzmultirange": {"{}", "{empty}", "{(,)}"},
	"oid":            {"-1", "4294967295", "1"}, "xid": {"1", "1", "2"}, "tid": {"(1,2)", "(01,2)", "(1,3)"},
	"money": {"1", "$1.00", "-1"}, "tsvector": {"a b", "b a a", "a:1 b"}, "tsquery": {"a & b", "a:A & b", "b & a"},
	"xid8":                     {"1", "1", "2"},
	"string_utf8_binary_rtrim": {"a", "a ", "A"}, "string_utf8_lcase": {"a", "A", "a "},
	"string_utf8_lcase_rtrim": {"a", "A ", "ä"}, "string_unicode": {"ä", "a\u0308", "Ä"},
	"string_unicode_rtrim": {"a", "a ", "A"}, "string_unicode_ci": {"a", "A", "ä"},
	"string_unicode_ci_rtrim": {"a", "A ", "ä"}, "string_unicode_ai": {"a", "ä", "A"},
	"string_unicode_ai_rtrim": {"a", "ä ", "A"}, "string_unicode_ci_ai": {"a", "Ä", "a "},
	"string_unicode_ci_ai_rtrim": {"a", "Ä ", "b"},
}

// wrappers put a value, written $, inside another. Maps get their entries in either order.
var wrappers = map[string][2]string{
	"plain":         {"$", "$"},
	"array":         {"ARRAY[$, NULL]", "ARRAY[$, NULL]"},
	"struct":        {"named_struct('a', $)", "named_struct('a', $)"},
	"map value":     {"map(1, $, 2, NULL)", "map(2, NULL, 1, $)"},
	"map key":       {"map($, 1)", "map($, 1)"},
	"array of maps": {"ARRAY[map('a', $, 'b', $)]", "ARRAY[map('b', $, 'a', $)]"},
	"map of maps":   {"map(0, map(1, $, 2, $))", "map(0, map(2, $, 1, $))"},
}

// agreements are asked of a table whose rows 1 and 2 are equal, and whose row 3 is not.
var agreements = map[string]string{
	"SELECT count(*) FROM v a, v b WHERE (a.x = b.x) IS TRUE":                         "5",
	"SELECT count(*) FROM v a, v b WHERE (a.x <= b.x AND a.x >= b.x) IS TRUE":         "5",
	"SELECT count(*) FROM v a, v b WHERE a.x < b.x":                                   "2",
	"SELECT count(*) FROM v a JOIN v b ON a.x = b.x":                                  "5",
	"SELECT count(*) FROM v a JOIN v b ON a.x IS NOT DISTINCT FROM b.x":               "5",
	"SELECT sum(id) FROM v WHERE x IN (SELECT x FROM v WHERE id = 1)":                 "3",
	"SELECT sum(id) FROM v WHERE x NOT IN (SELECT x FROM v WHERE id = 1)":             "3",
	"SELECT sum(id) FROM v GROUP BY x":                                                "3\n3",
	"SELECT sum(id) FROM v GROUP BY ROW(x, 1)":                                        "3\n3",
	"SELECT count(DISTINCT x) FROM v":                                                 "2",
	"SELECT count(*) FROM (SELECT DISTINCT ON (x) id FROM v) s":                       "2",
	"SELECT count(*) FROM (SELECT x FROM v EXCEPT SELECT x FROM v WHERE id = 1) s":    "1",
	"SELECT sum(id) OVER (PARTITION BY x) FROM v":                                     "3\n3\n3",
	"SELECT max(r) FROM (SELECT dense_rank() OVER (ORDER BY x) AS r FROM v) s":        "2",
	"SELECT bool_and(p <= x) FROM (SELECT x, lag(x) OVER (ORDER BY x) AS p FROM v) s": "t",
	"ALTER TABLE v ADD UNIQUE (x)":                                                    "23505",
	"BEGIN; DELETE FROM v WHERE id = 2; ALTER TABLE v ADD UNIQUE (x); ROLLBACK":       "",
}

func TestANestedValueBesideALiteralIsJSON(t *testing.T) {
	conn := launch(t, "--packs", "postgres,spark").connect(t)
	wantText(t, conn, `SELECT map('a', 1) = '{"a": 1}', named_struct('a', 1) <> '{"a": 1}', map('a', 1) = map('a', 1::int8)`, "t|f|t")
}

func TestHashingEqualityAndOrderAgree(t *testing.T) {
	// Spark comes first so that maps and structs compare by their parts, and not as jsonb.
	conn := launch(t, "--packs", "spark,postgres").connect(t)
	// Left out are those that have no equality, and those that only the catalogs use.
	const listed = `SELECT typname FROM pg_type WHERE typtype IN ('b', 'r', 'm')
		AND typname !~ '^(_|reg)|vector$' AND typname NOT IN ('aclitem', 'pg_node_tree', 'json', 'jsonpath', 'pg_lsn', 'refcursor')`
	for _, name := range strings.Fields(textOf(t, conn, listed)) {
		texts, known := spellings[name]
		if !known {
			t.Errorf("there are no spellings of %s", name)
			continue
		}
		for kind, wrapper := range wrappers {
			t.Run(name+" "+kind, func(t *testing.T) {
				var values [3]string
				for i, text := range texts {
					values[i] = strings.ReplaceAll(wrapper[i%2], "$", fmt.Sprintf(`'%s'::"%s"`, text, name))
				}
				wantText(t, conn, fmt.Sprintf("DROP TABLE IF EXISTS v; CREATE TABLE v (id, x) AS VALUES (1, %s), (3, %s), (2, %s)",
					values[0], values[2], values[1]), "")
				for sql, want := range agreements {
					wantText(t, conn, sql, want)
				}
				wantText(t, conn, fmt.Sprintf("SELECT sum(id) FROM v WHERE x = %s", values[0]), "3")
				wantText(t, conn, fmt.Sprintf("SELECT sum(id) FROM v WHERE x IN (%s, %s)", values[1], values[2]), "6")
			})
		}
	}
}
