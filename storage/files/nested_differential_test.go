package files_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	nestedCount = flag.Int("nested.count", 600, "how many expressions TestNestedColumnsAreJSONB compares")
	nestedSeed  = flag.Uint64("nested.seed", 1, "the seed of TestNestedColumnsAreJSONB")
)

// TestNestedColumnsAreJSONB asks the same of random nested columns here and of jsonb columns in PostgreSQL.
// Here they are a file of JSON, a folder of them, a Parquet file, and changed copies of the first and the last.
func TestNestedColumnsAreJSONB(t *testing.T) {
	const perRound = 200
	postgres := connectToPostgres(t)
	g := &generator{Rand: rand.New(rand.NewPCG(*nestedSeed, 0))}
	asked, failed, differences := 0, 0, 0
	for asked < *nestedCount {
		files, loads := g.tables(t)
		c := serve(t, files...)
		mustRun(t, postgres, "DISCARD TEMP")
		mustRun(t, postgres, loads)
		for _, conn := range []*pgconn.PgConn{c.conn, postgres} {
			mustRun(t, conn, copies)
		}
		for range min(perRound, *nestedCount-asked) {
			sql := g.query()
			got, want := answer(t, c.conn, sql), answer(t, postgres, sql)
			asked++
			if strings.HasPrefix(want, "error") {
				failed++
			}
			if got != want {
				differences++
				t.Errorf("expression %d: %s\n got: %.600s\nwant: %.600s", asked, sql, got, want)
			}
		}
		c.stop()
	}
	t.Logf("%d differences in %d expressions, of which %d are errors in PostgreSQL", differences, asked, failed)
	if failed > asked/3 {
		t.Error("too few expressions have values to compare")
	}
}

const copies = `
	CREATE TEMP TABLE file_copy AS SELECT * FROM file;
	CREATE TEMP TABLE parquet_copy AS SELECT * FROM parquet;
	INSERT INTO file_copy SELECT id + 100, b, a, a FROM parquet WHERE id < 3;
	INSERT INTO parquet_copy VALUES (100, '{"new": [1, {"k": null}]}', '7', '[]'), (101, NULL, 'null', '{"k": "x"}');
	UPDATE file_copy SET a = jsonb_set(a, '{0}', '{"set": 1.50}') WHERE id = 1;
	UPDATE parquet_copy SET b = b || '{"more": true}' WHERE id = 2`

func connectToPostgres(t *testing.T) *pgconn.PgConn {
	url := os.Getenv("TEST_POSTGRES_URL")
	if url == "" {
		need(t, "PostgreSQL", errors.New("TEST_POSTGRES_URL is not set"))
	}
	conn, err := pgconn.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func mustRun(t *testing.T, conn *pgconn.PgConn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql).ReadAll()
	check(t, err)
}

// answer returns a query's types and rows, or its SQLSTATE.
func answer(t *testing.T, conn *pgconn.PgConn, sql string) string {
	var text strings.Builder
	result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil)
	for _, f := range result.FieldDescriptions() {
		fmt.Fprintf(&text, "%d ", f.DataTypeOID)
	}
	for result.NextRow() {
		text.WriteString("; ")
		for _, value := range result.Values() {
			if value == nil {
				value = []byte("∅")
			}
			fmt.Fprintf(&text, "%s|", value)
		}
	}
	_, err := result.Close()
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + e.Code
	}
	check(t, err)
	return text.String()
}

// generator makes tables with the columns id, a, b and c, and queries of them. The columns a and b have one type.
type generator struct {
	*rand.Rand
	// structs are the columns that are structs, and documents some values that the tables have.
	structs, documents []string
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	jsonKeys = []string{"k", "id", "Name", "name", "at", "é", "a b", "0"}
	// scalars has values as Parquet shows them.
	scalars = map[arrow.DataType][]string{
		arrow.PrimitiveTypes.Int64:    {"0", "1", "-7", "9007199254740993"},
		arrow.PrimitiveTypes.Float64:  {"1.5", "-0.25", "1"},
		arrow.FixedWidthTypes.Boolean: {"true", "false"},
		arrow.FixedWidthTypes.Date32:  {`"2024-03-02"`, `"1999-12-31"`},
		arrow.BinaryTypes.String:      {`"x"`, `"k"`, `""`, `"1"`, `"é\n\"q\""`, `"NaN"`, `"2024-03-02T08:00:00Z"`},
	}
	// strays are what a file of JSON may have in the place of any part of a value.
	strays = []string{
		"1.50", "1e2", "12345678901234567890123", `"007"`, `"2024-03-02T08:00:00.000+02:00"`, "true", "[]", "{}", `[1, "a"]`,
	}
)

func (g *generator) anyType(depth int) arrow.DataType {
	if depth > 0 && g.IntN(2) == 0 {
		return pick(g, g.containerType(depth), arrow.DataType(arrow.ListOf(g.anyType(depth-1))))
	}
	return pick[arrow.DataType](g, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64,
		arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Date32, arrow.BinaryTypes.String)
}

// containerType returns a type that is announced as jsonb.
func (g *generator) containerType(depth int) arrow.DataType {
	var fields []arrow.Field
	for _, i := range g.Perm(len(jsonKeys))[:1+g.IntN(4)] {
		fields = append(fields, nullable(jsonKeys[i], g.anyType(depth-1)))
	}
	object := arrow.StructOf(fields...)
	return pick[arrow.DataType](g, object, object, arrow.ListOf(object), arrow.MapOf(arrow.BinaryTypes.String, fields[0].Type))
}

// sample is one value in three forms.
type sample struct {
	// file may lack keys and have strays. Parquet is what a Parquet file has, and arrow is that as Arrow's library reads it.
	file, parquet, arrow string
}

// value makes a sample. One that is full has no NULL and no empty list.
func (g *generator) value(t arrow.DataType, isFull bool) sample {
	if !isFull && g.IntN(6) == 0 {
		return sample{"null", "null", "null"}
	}
	var file, parquet, forArrow []string
	addMember := func(key string, t arrow.DataType) sample {
		v := g.value(t, isFull)
		parquet = append(parquet, fmt.Sprintf("%q: %s", key, v.parquet))
		if g.IntN(5) > 0 {
			file = append(file, fmt.Sprintf("%q: %s", key, pick(g, v.file, v.file, v.file, v.file, pick(g, strays...))))
		}
		return v
	}
	size := g.IntN(3)
	if isFull {
		size++
	}
	joined := func(brackets string, parts []string) string {
		return brackets[:1] + strings.Join(parts, ", ") + brackets[1:]
	}
	switch t := t.(type) {
	case *arrow.StructType:
		for _, f := range t.Fields() {
			forArrow = append(forArrow, fmt.Sprintf("%q: %s", f.Name, addMember(f.Name, f.Type).arrow))
		}
		return sample{joined("{}", file), joined("{}", parquet), joined("{}", forArrow)}
	case *arrow.MapType:
		for _, i := range g.Perm(len(jsonKeys))[:size] {
			forArrow = append(forArrow,
				fmt.Sprintf(`{"key": %q, "value": %s}`, jsonKeys[i], addMember(jsonKeys[i], t.ItemType()).arrow))
		}
		return sample{joined("{}", file), joined("{}", parquet), joined("[]", forArrow)}
	case *arrow.ListType:
		for range size {
			v := g.value(t.Elem(), isFull)
			file, parquet, forArrow = append(file, v.file), append(parquet, v.parquet), append(forArrow, v.arrow)
		}
		return sample{joined("[]", file), joined("[]", parquet), joined("[]", forArrow)}
	}
	text := pick(g, scalars[t]...)
	return sample{text, text, text}
}

// tables returns pairs of a path and its content, and the SQL that gives PostgreSQL the same tables.
func (g *generator) tables(t *testing.T) (files []string, sql string) {
	const rows = 12
	first := g.containerType(3)
	columns := []arrow.Field{nullable("a", first), nullable("b", first), nullable("c", g.containerType(2))}
	g.structs, g.documents = nil, nil
	var lines, arrowRows, fileRows, parquetRows []string
	for id := range rows {
		line, fileRow, parquetRow := fmt.Sprintf(`{"id": %d`, id), fmt.Sprint("(", id), fmt.Sprint("(", id)
		arrowRow := line
		var v sample
		for _, c := range columns {
			if c.Name != "b" || g.IntN(3) > 0 { // b is often the same as a
				v = g.value(c.Type, id == 0)
			}
			line += fmt.Sprintf(", %q: %s", c.Name, v.file)
			fileRow += ", " + literal(v.file)
			parquetRow += ", " + literal(v.parquet)
			arrowRow += fmt.Sprintf(", %q: %s", c.Name, v.arrow)
			g.documents = append(g.documents, v.file, v.parquet)
		}
		lines, arrowRows = append(lines, line+"}\n"), append(arrowRows, arrowRow+"}")
		fileRows, parquetRows = append(fileRows, fileRow+")"), append(parquetRows, parquetRow+")")
	}
	for _, c := range columns {
		if c.Type.ID() == arrow.STRUCT {
			g.structs = append(g.structs, c.Name)
		}
	}
	columns = append([]arrow.Field{nullable("id", arrow.PrimitiveTypes.Int64)}, columns...)
	files = []string{"file.jsonl", strings.Join(lines, ""), "parquet.parquet", parquetOf(t, columns, arrowRows...)}
	for i := 0; i < rows; i += 2 {
		files = append(files, fmt.Sprintf("folder/%d.jsonl", i), lines[i]+lines[i+1])
	}
	for name, values := range map[string][]string{"file": fileRows, "folder": fileRows, "parquet": parquetRows} {
		sql += fmt.Sprintf("CREATE TEMP TABLE %s (id bigint, a jsonb, b jsonb, c jsonb);", name)
		sql += fmt.Sprintf("INSERT INTO %s VALUES %s;", name, strings.Join(values, ", "))
	}
	return files, sql
}

func literal(document string) string {
	if document == "null" {
		return "NULL"
	}
	return "'" + document + "'"
}

// In a form, $j is an expression of jsonb, $b one of boolean, $c a column, $s one that is a struct,
// $l a literal, $k a key, $p a path, $i an integer, $o an operator of comparison and $t a table.
var (
	jsonbForms = []string{
		"$c", "$c", "$c", "($j -> $k)", "($j -> $i)", "($j #> $p)", "($j || $j)", "($j || $l)", "($l || $j)",
		"$s[$k]", "$s[$k][$i]", "$s[$k][$k]", "COALESCE($j, $j)", "COALESCE($j, $l)", "NULLIF($j, $j)", "NULLIF($j, $l)",
		"GREATEST($j, $j)", "LEAST($j, $l)", "CASE WHEN $b THEN $j ELSE $j END", "CASE WHEN $b THEN $j ELSE $l END",
		"CASE $j WHEN $j THEN $j END", "jsonb_strip_nulls($j)", "to_jsonb($j)", "$j::jsonb",
		"$j::json::jsonb", "jsonb_build_object('v', $j)", "jsonb_build_array($j, $j)", "jsonb_path_query_array($j, '$.*')",
		"(ARRAY[$j, $j])[2]", "to_jsonb(t)", "(SELECT $c FROM $t ORDER BY 1, id LIMIT 1 OFFSET 2)",
	}
	booleanForms = []string{
		"($j IS NULL)", "($j IS NOT NULL)", "($j ? $k)", "($j ?| $p)", "($j ?& $p)", "($j @> $j)", "($j @> $l)", "($j <@ $l)",
		"($j $o $j)", "($j $o $l)", "($c $o $c)", "($j IS DISTINCT FROM $j)", "($j IS NOT DISTINCT FROM $l)",
		"($j IN ($l, $l))",
		"($j IN ($j, $l))", "($j BETWEEN $j AND $l)", "($j = ANY (ARRAY[$j, $l]))", "($j IN (SELECT $c FROM $t))",
		"($j @? '$.k')", "(($j, id) $o ($j, 3))", "($j IS JSON OBJECT)",
	}
	// What can fail is only here, at the top of an expression: SQL does not say which parts of one are evaluated.
	otherForms = []string{
		"$j - $k", "$j - $i", "$j #- $p", "jsonb_set($j, $p, $j)", "jsonb_insert($j, $p, $l)",
		"$j ->> $k", "$j ->> $i", "$j #>> $p", "$j::text", "$j::json", "jsonb_typeof($j)", "jsonb_pretty($j)", "pg_typeof($j)",
		"concat($j, 'x')", "$j || 'x'::text", "ARRAY[$j, $j]", "ROW($j, 1)", "row_to_json(t)", "to_json($j)",
		"jsonb_array_length($c)",
		"json_build_object('v', $j)", "lag($j) OVER (ORDER BY id)", "lag($c, 1, $l) OVER (ORDER BY id)",
		"rank() OVER (ORDER BY $j)",
		"count(*) OVER (PARTITION BY $j)", "ARRAY(SELECT $c FROM $t ORDER BY id)", "num_nulls($j, $j)", "json_array($j, $j)",
	}
	// Equal values may be spelled differently, as 1.5 and 1.50 are, so these show no value that stands for several.
	queryForms = []string{
		"SELECT id, $c AS v FROM $t t ORDER BY v DESC, id", "SELECT id FROM $t t ORDER BY $j, id",
		"SELECT min(id), count(*) FROM $t t GROUP BY $j ORDER BY 1", "SELECT count(*) FROM (SELECT DISTINCT $j FROM $t t) d",
		"SELECT count($j), count(DISTINCT $j) FROM $t t",
		"SELECT jsonb_agg($j ORDER BY id), array_agg($j ORDER BY $j, id) FROM $t t",
		"SELECT json_agg($j ORDER BY id), jsonb_object_agg(id, $j) FROM $t t",
		"SELECT DISTINCT ON (a) id FROM $t t ORDER BY a, id",
		"SELECT id, $j FROM $t t UNION ALL SELECT id + 1000, $j FROM $t t ORDER BY 2, 1",
		"SELECT id, $c FROM $t t UNION ALL SELECT -1, $l ORDER BY 1",
		"SELECT count(*) FROM (SELECT $j FROM $t t UNION SELECT $j FROM $t t) u",
		"SELECT count(*) FROM (SELECT $c FROM $t INTERSECT SELECT $c FROM $t) u",
		"SELECT count(*) FROM (SELECT $c FROM $t EXCEPT ALL SELECT $c FROM $t) u",
		"SELECT x.id, y.id FROM $t x JOIN $t y ON x.$c = y.$c ORDER BY 1, 2",
		"SELECT x.id, y.id FROM $t x JOIN $t y USING ($c) ORDER BY 1, 2",
		"SELECT id, v FROM $t t, jsonb_path_query($j, '$.**') WITH ORDINALITY q(v, n) ORDER BY id, n",
		"SELECT id, e.* FROM $t t, jsonb_each($s) e ORDER BY 1, 2", "SELECT id FROM $t t WHERE $b ORDER BY id",
		"WITH w AS (SELECT id, $j AS a, b, c FROM $t t) SELECT id, a || $l, a ? $k, a IS NULL FROM w ORDER BY id",
	}
)

func (g *generator) query() string {
	if g.IntN(3) == 0 {
		return g.expand(pick(g, queryForms...), 1)
	}
	form := pick(g, pick(g, jsonbForms, booleanForms, otherForms)...)
	return g.expand("SELECT id, "+form+" FROM $t t ORDER BY id", g.IntN(3))
}

func (g *generator) expand(form string, depth int) string {
	before, after, found := strings.Cut(form, "$")
	if !found {
		return form
	}
	return before + cmp.Or(g.part(after[0], depth), "$"+after[:1]) + g.expand(after[1:], depth)
}

// part returns "" for a letter that stands for nothing, as in a JSON path.
func (g *generator) part(letter byte, depth int) string {
	switch letter {
	case 'j':
		if depth > 0 {
			return g.expand(pick(g, jsonbForms...), depth-1)
		}
		return g.part('c', 0)
	case 'b':
		return g.expand(pick(g, booleanForms...), max(depth-1, 0))
	case 'c':
		return pick(g, "a", "b", "c")
	case 's': // a subscript of a map keeps its type, and an integer one of a list is refused
		return pick(g, append(g.structs, "(c::jsonb)")...)
	case 'l':
		return "'" + pick(g, pick(g, g.documents...), pick(g, strays...), `{"k": 1}`) + "'"
	case 'k':
		return "'" + pick(g, jsonKeys...) + "'"
	case 'p':
		steps := []string{pick(g, jsonKeys...), pick(g, jsonKeys...)}[:1+g.IntN(2)]
		return "'{" + strings.Join(steps, ",") + "}'"
	case 'i':
		return pick(g, "0", "1", "-1")
	case 'o':
		return pick(g, "=", "<>", "<", ">=")
	case 't':
		return pick(g, "file", "folder", "parquet", "parquet", "file_copy", "parquet_copy")
	}
	return ""
}
