package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// addResultColumns gives a relation the columns of a query's result.
func addResultColumns(a *query.Analyzer, o *catalog.Object, r *query.Relation, aliases []*pg.Node) error {
	if len(aliases) > len(r.Fields) {
		return syntax.Error("too many column names were specified")
	}
	for i, f := range a.DescribeWithDomains(r.Fields) {
		if i < len(aliases) {
			f.Name = aliases[i].GetString_().Sval
		}
		f.Type = a.ColumnType(o, f.Type)
		if o.Kind != catalog.Table {
			f.Domain, f.InArray = 0, false
		}
		if _, err := a.Resolver().Field(catalog.RefOf(f)); err != nil && f.Type.OID >= types.FirstPackOID {
			return pgerr.Unsupported("a column of the type %s", f.Type)
		}
		collation, err := a.StoredCollation(r.Fields[i].Value)
		if err := cmp.Or(err, addField(o, f, collation)); err != nil {
			return err
		}
		markAnyCase(o, i >= len(aliases) && a.IsAnyCase(r.Fields[i]))
	}
	return nil
}

// markAnyCase lets the last column answer to lower case, if the one that it is a copy of does.
func markAnyCase(o *catalog.Object, originalDoes bool) {
	c := &o.Columns()[len(o.Columns())-1]
	c.AnyCase = originalDoes && strings.ToLower(c.Name) != c.Name
}

// CreateTableAs analyzes CREATE TABLE AS, SELECT INTO and CREATE MATERIALIZED VIEW.
func CreateTableAs(a *query.Analyzer, n *pg.CreateTableAsStmt) (command.Command, error) {
	kind, tag := catalog.Table, "CREATE TABLE AS"
	if n.Objtype == pg.ObjectType_OBJECT_MATVIEW {
		kind, tag = catalog.MaterializedView, "CREATE MATERIALIZED VIEW"
	}
	if n.Query.GetSelectStmt() == nil {
		return nil, pgerr.Unsupported("a table made by EXECUTE")
	}
	// The types of parameters must be inferred now, before the script runs.
	if _, err := a.WithoutRunning().Subquery(nil, n.Query); err != nil {
		return nil, err
	}
	script := scriptOf(a, tag, func(a *query.Analyzer) (command.Command, error) { return createFromQuery(a, kind, n) })
	script.Counted = true
	return script, nil
}

func createFromQuery(a *query.Analyzer, kind catalog.Kind, n *pg.CreateTableAsStmt) (command.Command, error) {
	table, err := newTable(a, kind, n.Into)
	if err != nil {
		return nil, err
	}
	if err := clash(a, table); err != nil && n.IfNotExists {
		return skipped(err), nil
	}
	if n.Into.SkipData {
		a = a.WithoutRunning()
	}
	var r *query.Relation
	if view := table.MaterializedView(); view != nil {
		view.Text, r, err = recordQuery(a, n.Query)
		view.Unpopulated = n.Into.SkipData
	} else {
		r, err = a.Subquery(nil, n.Query)
	}
	if err == nil {
		err = addResultColumns(a, table, r, n.Into.ColNames)
	}
	making := creating(table)
	if table.IsExternal() {
		making = creatingOutside(table, n.Into.AccessMethod, n.Into.Options, nil)
	}
	if err != nil || n.Into.SkipData {
		return scriptOf(a, "", making), err
	}
	filling := func(a *query.Analyzer) (command.Command, error) { return fill(a, table.OID, r) }
	return scriptOf(a, "", making, filling), nil
}

// fill replaces a table's rows with those of a query, or for a materialized view with those of its own.
func fill(a *query.Analyzer, oid catalog.OID, r *query.Relation) (command.Command, error) {
	t, err := dml.NewTarget(a, a.Catalog.Object(oid))
	if err == nil && t.Table.Kind == catalog.MaterializedView {
		r, err = a.As(t.Table.OwnedBy()).ExpandView(t.Table)
	}
	if err != nil {
		return nil, err
	}
	row := query.Values(r.Fields)
	if len(row) != len(t.Fields) { // it has none, and has found a table at its location
		return nil, pgerr.Unsupported("a lake table without columns")
	}
	for i, f := range t.Fields {
		if query.IsAnnouncedAsJSONB(f.Type) || t.Table.IsExternal() {
			if row[i], err = a.AssignTo(row[i], f); err != nil {
				return nil, err
			}
		}
	}
	return t.Rewrite(r.Node, row)
}

func refresh(a *query.Analyzer, n *pg.RefreshMatViewStmt) (command.Command, error) {
	view, err := findKind(a, catalog.MaterializedView, syntax.NameParts(n.Relation))
	if err != nil {
		return nil, err
	}
	if n.Concurrent {
		if err := cmp.Or(a.Privileges.NeedOwner(view), checkConcurrentRefresh(view, n)); err != nil {
			return nil, err
		}
	}
	emptying := func(a *query.Analyzer) (command.Command, error) {
		return redefine(a, a.Catalog.Object(view.OID), func(o *catalog.Object) error {
			o.MaterializedView().Unpopulated = n.SkipData
			o.SetStorage(nil)
			return nil
		})
	}
	filling := func(a *query.Analyzer) (command.Command, error) {
		if n.SkipData {
			return nil, nil
		}
		return fill(a, view.OID, nil)
	}
	return scriptOf(a, "", emptying, filling), nil
}

// checkConcurrentRefresh asks what PostgreSQL asks. No refresh here keeps a reader waiting.
func checkConcurrentRefresh(view *catalog.Object, n *pg.RefreshMatViewStmt) error {
	switch {
	case view.IsUnpopulated():
		return pgerr.New(pgerr.FeatureNotSupported,
			"CONCURRENTLY cannot be used when the materialized view is not populated")
	case n.SkipData:
		return syntax.Error("CONCURRENTLY and WITH NO DATA options cannot be used together")
	case !slices.ContainsFunc(view.Constraints(), catalog.Constraint.IsKey):
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`cannot refresh materialized view "%s" concurrently`, view.Name).
			WithHint("Create a unique index with no WHERE clause on one or more columns of the materialized view.")
	}
	return nil
}
