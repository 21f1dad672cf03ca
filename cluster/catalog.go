package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
	"github.com/pgsparkd/pgsparkd/cluster/sparksql"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const builtInCatalog = "spark_catalog"

// listingLife spares Spark from being asked by every query of the system catalogs.
const listingLife = 5 * time.Second

// Name implements [catalog.Provider].
func (c *Cluster) Name() string { return catalog.SparkProvider }

// List implements [catalog.Provider]. It fails only if Spark does not answer.
func (c *Cluster) List(ctx context.Context) (*catalog.Listing, error) {
	if err := c.ping(ctx); err != nil {
		return nil, err
	}
	catalogs, err := c.catalogs(ctx)
	if err != nil {
		return nil, err
	}
	l := &lister{
		Cluster: c, Listing: &catalog.Listing{
			Schemas: map[string]map[string]catalog.Storage{}, Final: true, FreshFor: listingLife,
		}, found: map[string]*source{},
	}
	for _, name := range catalogs {
		l.below(ctx, []string{name})
	}
	if i := slices.IndexFunc(l.Problems, func(err error) bool {
		return ctx.Err() != nil || pgerr.Is(err, sparkconnect.Unreachable)
	}); i >= 0 {
		return nil, l.Problems[i]
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.sources = l.found
	return l.Listing, nil
}

// catalogs reads the settings, since SHOW CATALOGS has only those that were used.
func (c *Cluster) catalogs(ctx context.Context) ([]string, error) {
	settings, err := c.ask(ctx, "SET")
	names := []string{builtInCatalog}
	for _, row := range settings {
		if name, ok := strings.CutPrefix(row[0], "spark.sql.catalog."); ok && !strings.Contains(name, ".") &&
			name != builtInCatalog {
			names = append(names, name)
		}
	}
	return names, err
}

type lister struct {
	*Cluster
	*catalog.Listing
	found map[string]*source
}

func qualified(path ...string) string {
	quoted := make([]string, len(path))
	for i, name := range path {
		quoted[i] = sparksql.Identifier(name)
	}
	return strings.Join(quoted, ".")
}

func (l *lister) show(ctx context.Context, what string, path []string) [][]string {
	rows, err := l.ask(ctx, "SHOW "+what+" IN "+qualified(path...))
	if err != nil {
		l.Problems = append(l.Problems, fmt.Errorf("listing %s: %w", strings.Join(path, "."), err))
	}
	return rows
}

// below lists the namespaces in a catalog or in another namespace.
func (l *lister) below(ctx context.Context, parent []string) {
	const deepest = 4
	for _, row := range l.show(ctx, "NAMESPACES", parent) {
		path := append([]string{parent[0]}, splitName(row[0])...)
		if len(path) <= len(parent) {
			continue
		}
		if l.tables(ctx, path); path[0] != builtInCatalog && len(path) < deepest {
			l.below(ctx, path)
		}
	}
}

// splitName undoes the quoting of a.`b c`.
func splitName(name string) []string {
	parts, quoted := []string{""}, false
	for i := 0; i < len(name); i++ {
		switch {
		case quoted && strings.HasPrefix(name[i:], "``"):
			parts[len(parts)-1] += "`"
			i++
		case name[i] == '`':
			quoted = !quoted
		case name[i] == '.' && !quoted:
			parts = append(parts, "")
		default:
			parts[len(parts)-1] += name[i : i+1]
		}
	}
	return parts
}

// schemaName leaves out the built-in catalog, unless the name would then be one of this server's own.
func schemaName(path []string) string {
	name := strings.ToLower(strings.Join(path, "_"))
	short, isBuiltIn := strings.CutPrefix(name, builtInCatalog+"_")
	if isBuiltIn {
		name = short
	}
	if slices.Contains([]string{"public", "information_schema", "pgspark"}, name) || strings.HasPrefix(name, "pg_") {
		return "spark_" + name
	}
	return name
}

func (l *lister) tables(ctx context.Context, path []string) {
	schema := schemaName(path)
	if l.Schemas[schema] != nil {
		l.Problems = append(l.Problems, fmt.Errorf("%s would be a second schema named %s", strings.Join(path, "."), schema))
		return
	}
	l.Schemas[schema] = map[string]catalog.Storage{}
	for _, row := range l.show(ctx, "TABLES", path) {
		if isTemporary := row[2] == "true"; isTemporary {
			continue
		}
		name := qualified(append(slices.Clip(path), row[1])...)
		l.mutex.Lock()
		if l.found[name] = l.sources[name]; l.found[name] == nil {
			l.found[name] = &source{cluster: l.Cluster, name: name}
		}
		l.mutex.Unlock()
		l.Schemas[schema][row[1]] = catalog.SourceStorage{Source: l.found[name]}
	}
}

// source is a table or a view of Spark's.
type source struct {
	cluster *Cluster
	name    string

	mutex     sync.Mutex
	current   *table
	described time.Time
}

func (s *source) String() string { return s.name }

// Open remembers the columns for a time, since tools list those of every table, and for as long as Spark is down.
func (s *source) Open(ctx context.Context) (plan.Table, error) {
	const remembered = time.Minute
	s.mutex.Lock()
	known, age := s.current, time.Since(s.described)
	s.mutex.Unlock()
	if known != nil && (age < remembered || s.cluster.ping(ctx) != nil) {
		return known, nil
	}
	return s.describe(ctx)
}

// describe returns the same table for as long as the columns are the same.
func (s *source) describe(ctx context.Context) (*table, error) {
	rows, err := s.cluster.ask(ctx, "DESCRIBE QUERY SELECT * FROM "+s.name)
	if err != nil {
		return nil, err
	}
	t := &table{source: s, Table: sparksql.Table{Name: s.name, Columns: map[string]string{}}}
	for _, row := range rows {
		field, sql := sparksql.Column(row[0], row[1])
		if row[1] == "string" || row[1] == "array<string>" { // it may be a CHAR, and Spark pads what a bare one is compared with
			sql = "CAST(" + sql + " AS " + row[1] + ")"
		}
		t.fields, t.Columns[field.Name] = append(t.fields, field), sql
	}
	if err := t.describeNested(ctx); err != nil {
		return nil, err
	}
	t.description = fmt.Sprintf("%q %q", rows, t.Columns)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.described = time.Now(); s.current == nil || s.current.description != t.description {
		s.current = t
	}
	return s.current, nil
}

// describeNested finds the SQL for the columns that come as JSON.
func (t *table) describeNested(ctx context.Context) error {
	var names []string
	for _, field := range t.fields {
		if field.Type == types.JSONB {
			names = append(names, sparksql.Identifier(field.Name))
		}
	}
	if names == nil {
		return nil
	}
	query := sparkconnect.Query{SQL: "SELECT " + strings.Join(names, ", ") + " FROM " + t.Name}
	columns, err := t.source.cluster.client.Schema(ctx, query)
	for _, column := range columns {
		t.Columns[column.Name] = sparksql.AsJSON(column)
	}
	return err
}

// table is never scanned here: the strategy replaces each scan of one. It is its own segment, for the optimizer's estimates.
type table struct {
	sparksql.Table
	source      *source
	fields      []types.Field
	description string
}

const guessedRows = 1_000_000

func (t *table) Fields() []types.Field    { return t.fields }
func (t *table) Segments() []plan.Segment { return []plan.Segment{t} }
func (t *table) Rows() int                { return guessedRows }
func (t *table) Stats(int) plan.Stats     { return plan.Stats{} }

func (t *table) Column(context.Context, int) (*vector.Packed, error) {
	return nil, pgerr.New(pgerr.InternalError, "%s is on Spark", t.Name)
}

// refresh comes before each query, since a session of Spark would not see what others have written since its last.
func (t *table) refresh(ctx context.Context) error {
	if _, err := t.source.cluster.ask(ctx, "REFRESH TABLE "+t.Name); err != nil {
		return err
	}
	now, err := t.source.describe(ctx)
	if err == nil && now != t {
		return pgerr.New(pgerr.SerializationFailure, "the columns of %s have changed on Spark", t.Name).
			WithHint("Run the statement again.")
	}
	return err
}
