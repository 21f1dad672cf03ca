package grammar

// DESCRIBE and SHOW become PostgreSQL's queries of the catalogs.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	letters "github.com/pgsparkd/pgsparkd/internal/values/text"
)

func quoteLiteral(s string) string { return letters.QuoteLiteral(s) }

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteTable(table *pg.RangeVar) string {
	if table.Schemaname == "" {
		return quoteName(table.Relname)
	}
	return quoteName(table.Schemaname) + "." + quoteName(table.Relname)
}

func (p *parser) schema() string {
	path := p.path()
	if name := path[len(path)-1]; name != "default" || !p.hive {
		return name
	}
	return "public"
}

// schemaName is the expression that shows one.
func (p *parser) schemaName() string {
	if p.hive {
		return "coalesce(nullif(nspname::text, 'public'), 'default')"
	}
	return "nspname::text"
}

func (p *parser) pack() string { return map[bool]string{true: "'spark'", false: "'presto'"}[p.hive] }

func (p *parser) describe() string {
	p.next()
	if p.hive && p.take("function") {
		p.take("extended")
		return fmt.Sprintf(`SELECT unnest(ARRAY['Function: ' || name, 'Usage: ' || summary]) AS function_desc
			FROM (SELECT name, summary FROM pgspark.functions WHERE name = %s
			ORDER BY pack <> 'spark' LIMIT 1) f`, quoteLiteral(strings.ToLower(p.next().text)))
	}
	p.refuseAny("extended", "formatted", "query", "select", "with", "database", "schema", "namespace", "input", "output")
	p.take("table")
	columns := `attname::text AS "Column", %s AS "Type", '' AS "Extra", coalesce(%s, '') AS "Comment"`
	if p.hive {
		columns = "attname::text AS col_name, %s AS data_type, %s AS comment"
	}
	query := p.columnsOf(columns)
	if p.peek().kind != endToken && p.hive {
		p.refuse("DESCRIBE of a column or a partition")
	}
	return query
}

// columnsOf takes a select list with places for the type and the comment.
func (p *parser) columnsOf(columns string) string {
	typeName := "regexp_replace(format_type(atttypid, atttypmod), '^smallint(\\(8\\))?', " +
		"CASE WHEN atttypmod < 0 THEN 'smallint' ELSE 'tinyint' END)"
	for pair := range slices.Chunk(p.typeWords, 2) {
		typeName = fmt.Sprintf("pg_catalog.regexp_replace(%s, %s, %s)", typeName, quoteLiteral(pair[0]),
			quoteLiteral(pair[1]))
	}
	if strings.Contains(columns, "%s") {
		columns = fmt.Sprintf(columns, typeName, "col_description(attrelid, attnum)")
	}
	table := p.table()
	if p.hive && table.Schemaname == "" && p.takeAny("from", "in") != "" {
		table.Schemaname = p.schema()
	}
	return fmt.Sprintf(`SELECT %s FROM pg_catalog.pg_attribute WHERE attrelid = %s::regclass AND attnum > 0
		AND NOT attisdropped ORDER BY attnum`, columns, quoteLiteral(quoteTable(table)))
}

// show leaves SHOW of a setting to PostgreSQL.
func (p *parser) show() string {
	p.next()
	p.refuseAny("create", "partitions", "tblproperties", "stats", "table extended", "grants", "roles")
	p.take("system")
	switch what := p.takeAny("tables", "views", "columns", "schemas", "databases", "namespaces", "catalogs",
		"functions"); what {
	case "":
		return ""
	case "columns":
		if p.expectAny("from", "in"); p.hive {
			return p.columnsOf("attname::text AS col_name")
		}
		p.at--
		return p.describe()
	case "tables", "views":
		return p.showTables(what)
	case "catalogs":
		return `SELECT current_database()::text AS ` + map[bool]string{true: "catalog", false: `"Catalog"`}[p.hive]
	case "functions":
		columns := `name AS "Function", signature AS "Signature", kind AS "Function Type", summary AS "Description"`
		if p.hive {
			columns = "DISTINCT name AS function"
		}
		return fmt.Sprintf(`SELECT %s FROM pgspark.functions WHERE pack IN (%s, 'core', 'postgres') AND %s ORDER BY 1`,
			columns, p.pack(), p.matches("name"))
	}
	if p.takeAny("from", "in") != "" {
		p.name()
	}
	return fmt.Sprintf(`SELECT %s AS %s FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND %s ORDER BY 1`,
		p.schemaName(), map[bool]string{true: "namespace", false: `"Schema"`}[p.hive], p.matches(p.schemaName()))
}

func (p *parser) showTables(what string) string {
	schema, kinds, columns := "current_schema()", "'r', 'v', 'm', 'f', 'p'", `relname::text AS "Table"`
	if p.takeAny("from", "in") != "" {
		schema = quoteLiteral(p.schema())
	}
	name := "tableName"
	if what == "views" {
		kinds, name = "'v'", "viewName"
	}
	if p.hive {
		columns = fmt.Sprintf(`CASE WHEN relpersistence = 't' THEN '' ELSE %s END AS namespace,
			relname::text AS "%s", relpersistence = 't' AS "isTemporary"`, p.schemaName(), name)
	}
	return fmt.Sprintf(`SELECT %s FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN (%s) AND (nspname = %s OR n.oid = pg_my_temp_schema() AND relname !~ %s)
		AND %s ORDER BY relname`, columns, kinds, schema, quoteLiteral("^"+variablePrefix), p.matches("relname"))
}

// matches reads the pattern of a SHOW, if there is one, and returns its condition on a column.
func (p *parser) matches(column string) string {
	if !p.take("like") && p.peek().kind != stringToken {
		return "true"
	}
	pattern := p.next().text
	if p.hive {
		pattern = strings.NewReplacer(`\*`, ".*", `\|`, "|").Replace(regexp.QuoteMeta(pattern))
		return column + " ~* " + quoteLiteral("^("+pattern+")$")
	}
	escape := ""
	if p.take("escape") {
		escape = p.stringValue()
	}
	return column + " LIKE " + quoteLiteral(pattern) + " ESCAPE " + quoteLiteral(escape)
}
