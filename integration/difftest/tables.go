package difftest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// tableColumn is a column that every table has.
type tableColumn struct {
	name, sqlType string
	kind          *kind
	// stored is its type in Parquet. What Parquet has no type for is stored as text.
	stored arrow.DataType
	values source
}

var (
	cents     = sequence(numbers(-3, 30), among(".00¦.50¦.25¦.99¦.07"))
	shortText = among("¦a¦a¦b¦A¦ab¦abc¦a b¦ a¦b%¦é¦日本¦10¦9¦a text too long to be inline¦a text too long to be inlined")
	someDates = sequence(among("1969¦1999¦2000¦2024"), among("-01-01¦-01-31¦-02-28¦-03-01¦-12-31"))

	tableColumns = []tableColumn{
		{"id", "int4", intKind, arrow.PrimitiveTypes.Int32, nil},
		{"k", "int4", intKind, arrow.PrimitiveTypes.Int32, numbers(0, 5)},
		{"i", "int4", intKind, arrow.PrimitiveTypes.Int32, either(numbers(-3, 8), numbers(-300, 300))},
		{"h", "int2", intKind, arrow.PrimitiveTypes.Int16, numbers(-2, 3)},
		{"w", "int4", bigKind, arrow.PrimitiveTypes.Int32, either(numbers(-1, 4), edgeInt4)},
		{"l", "int8", bigKind, arrow.PrimitiveTypes.Int64, either(numbers(-1, 4), numbers(0, 70000), edgeInt8)},
		{
			"m", "numeric(12,2)", numericKind, &arrow.Decimal128Type{Precision: 12, Scale: 2},
			either(cents, cents, among("0.00¦1.00¦9999999999.99¦-9999999999.99")),
		},
		{
			"n", "numeric", numericKind, arrow.BinaryTypes.String,
			either(cents, among("0¦0.0¦1¦1.0¦1.000¦2¦-1¦0.001¦1e-20¦9223372036854775807¦1e25¦NaN")),
		},
		{
			"f", "float8", floatKind, arrow.PrimitiveTypes.Float64,
			either(cents, among("0¦-0¦1¦2¦0.1¦1e15¦NaN¦Infinity¦-Infinity")),
		},
		{"s", "text", textKind, arrow.BinaryTypes.String, either(shortText, shortText, repeated(among("a¦b¦c¦é"), 1, 8, ""))},
		{"v", "varchar(5)", textKind, arrow.BinaryTypes.String, among("a¦b¦ab¦B¦¦a ")},
		{"b", "bool", boolKind, arrow.FixedWidthTypes.Boolean, among("true¦false")},
		{"d", "date", dateKind, arrow.FixedWidthTypes.Date32, someDates},
		{
			"ts", "timestamp", timestampKind, &arrow.TimestampType{Unit: arrow.Microsecond},
			sequence(someDates, among(" 00:00:00¦ 12:30:00¦ 23:59:59.999999")),
		},
		{
			"iv", "interval", intervalKind, arrow.BinaryTypes.String,
			among("0¦1 day¦24 hours¦1 mon¦30 days¦-1 day¦1 mon -1 day¦90 minutes¦0.5 sec"),
		},
		{
			"a", "int4[]", arrayKind, arrow.ListOf(arrow.PrimitiveTypes.Int32),
			enclosed("{", repeated(among("0¦1¦2¦3¦NULL"), 0, 3, ","), "}"),
		},
	}
)

type table struct {
	name string
	size int
	// A table has either rows, in which nil is NULL, or a query that makes them.
	rows  [][]*string
	query string
}

// newTables returns tables in order of size. One spans several batches, and the last is enough for several workers.
func newTables(r random) []*table {
	sizes := []int{r.between(0, 2), r.between(4, 7), r.between(8, 14), r.between(20, 50), r.between(4100, 6500)}
	tables := make([]*table, len(sizes))
	for i, size := range sizes {
		tables[i] = newTable(r, "t"+strconv.Itoa(i), size)
	}
	return append(tables, copiesOf(tables[len(tables)-1], "t5", 30))
}

// copiesOf moves some columns in each copy, so that they have many distinct values.
func copiesOf(t *table, name string, copies int) *table {
	moved := map[string]string{
		"id": fmt.Sprintf("id + copy * %d", t.size), "l": "l / 2 + copy * id", "s": "s || copy % 7", "d": "d + copy",
	}
	columns := eachColumn(func(c tableColumn) string { return cmp.Or(moved[c.name], c.name) + " AS " + c.name })
	return &table{
		name: name, size: copies * t.size,
		query: fmt.Sprintf("SELECT %s FROM (SELECT n::int AS copy FROM generate_series(0, %d) s(n)) copies, %s", columns,
			copies-1, t.name),
	}
}

func newTable(r random, name string, size int) *table {
	t := &table{name: name, size: size, rows: make([][]*string, size)}
	for i := range t.rows {
		t.rows[i] = append(t.rows[i], new(strconv.Itoa(i+1)))
	}
	for c, column := range tableColumns[1:] {
		// Long runs make batches that are constant, all NULL, or outside a filter's range.
		nulls, run := pick(r, []int{0, 0, 10, 20, 40}), pick(r, []int{1, 1, 1, 1, 1 + size/20, 1 + size/2})
		for i := range t.rows {
			var value *string
			if i%run != 0 {
				value = t.rows[i-1][c+1]
			} else if !r.chance(nulls) {
				value = new(column.values(r))
			}
			t.rows[i] = append(t.rows[i], value)
		}
	}
	return t
}

func literal(value *string) string {
	if value == nil {
		return "NULL"
	}
	return quote(*value)
}

func eachColumn(format func(tableColumn) string) string {
	var texts []string
	for _, c := range tableColumns {
		texts = append(texts, format(c))
	}
	return strings.Join(texts, ", ")
}

// statements make and fill the table.
func (t *table) statements() []string {
	list := []string{fmt.Sprintf("CREATE TABLE %s (%s)", t.name,
		eachColumn(func(c tableColumn) string { return c.name + " " + c.sqlType }))}
	if t.query != "" {
		return append(list, "INSERT INTO "+t.name+" "+t.query)
	}
	for chunk := range slices.Chunk(t.rows, 1500) {
		var rows []string
		for _, row := range chunk {
			var cells []string
			for _, value := range row {
				cells = append(cells, literal(value))
			}
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
		list = append(list, fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, strings.Join(rows, ", ")))
	}
	return list
}

// reference names the table in FROM. It shrinks to a smaller table, and then to
// a list of values, so that the query can be run anywhere.
func (t *table) reference(alias string, all []*table) *node {
	n := sql(t.name, " ", alias)
	for _, smaller := range all[:slices.Index(all, t)] {
		n.alternatives = append(n.alternatives, func() *node { return smaller.reference(alias, all) })
	}
	if t.size > 0 && t.size <= 50 {
		n.alternatives = append(n.alternatives, func() *node { return t.inline(alias) })
	}
	return n
}

func (t *table) inline(alias string) *node {
	var names, rows []*node
	for _, c := range tableColumns {
		names = append(names, optional(c.name))
	}
	for _, row := range t.rows {
		var cells []*node
		for i, value := range row {
			cells = append(cells, sql(literal(value), "::", tableColumns[i].sqlType).needing(names[i].needs...))
		}
		rows = append(rows, optional("(", commas(cells), ")"))
	}
	return sql("(VALUES ", commas(rows), ") ", alias, "(", commas(names), ")")
}
