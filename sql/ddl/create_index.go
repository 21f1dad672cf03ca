package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// createIndex records an index. Only a unique one has an effect, which is that of a constraint.
func createIndex(a *query.Analyzer, n *pg.IndexStmt) (command.Command, error) {
	table, err := indexedTable(a, n)
	if err != nil {
		return nil, err
	}
	detail := &catalog.IndexDetail{Persistence: catalog.Persistence{Unlogged: table.IsUnlogged()}}
	index := &catalog.Object{
		OID:    a.Catalog.NewOID(),
		Kind:   catalog.Index,
		Schema: table.Schema,
		Owner:  table.OID,
		Detail: detail,
	}
	columns := indexColumnNames(a, n)
	detail.Text, err = a.RecordStatement(func(a *query.Analyzer) error {
		return describeIndex(a, detail, n, table, columns)
	})
	if err != nil {
		return nil, err
	}
	nameParts := append([]string{table.Name}, columns...)
	index.Name = cmp.Or(n.Idxname, freeRelationName(a, table.Schema, "idx", nameParts...))
	if clash(a, index) != nil {
		return create(a, index, n.IfNotExists)
	}
	inPartitions := passingOn(table.OID, index.OID-1)
	if !n.Relation.Inh {
		inPartitions = leavingIncomplete(table.OID, index.OID-1)
	}
	if !n.Unique {
		return scriptOf(a, "", creating(index), inPartitions), nil
	}
	key := catalog.Constraint{
		OID:              index.OID,
		Kind:             catalog.UniqueIndex,
		Name:             index.Name,
		NullsNotDistinct: n.NullsNotDistinct,
	}
	isComputed := func(n *pg.Node) bool { return isExpression(n) || equatesOtherwise(a, table, n.GetIndexElem()) }
	if n.WhereClause != nil || slices.ContainsFunc(n.IndexParams, isComputed) {
		key.Kind = catalog.ComputedKey
	} else if key.Columns, err = columnIDs(table, columns[:len(n.IndexParams)]); err != nil {
		return nil, err
	}
	addKey := editing(table.OID, func(a *query.Analyzer, o *catalog.Object) error {
		err := checkKey(a, o, key)
		o.AddConstraint(key)
		return err
	})
	return scriptOf(a, "", creating(index), addKey, validating(table.OID), inPartitions), nil
}

// equatesOtherwise reports that an index's COLLATE may take other values as equal than its column does.
func equatesOtherwise(a *query.Analyzer, table *catalog.Object, n *pg.IndexElem) bool {
	if n.Collation == nil {
		return false
	}
	own, _ := a.FindCollation(syntax.Names(n.Collation))
	return own.IsNondeterministic ||
		a.Catalog.Collation(table.Columns()[table.ColumnNamed(n.Name)].Collation).IsNondeterministic
}

// indexedTable finds the table or materialized view, and checks that it may have the index.
func indexedTable(a *query.Analyzer, n *pg.IndexStmt) (*catalog.Object, error) {
	table, err := a.FindRelation(syntax.NameParts(n.Relation))
	if err == nil {
		err = a.Privileges.NeedOwner(table)
	}
	if err == nil && n.Concurrent && table.IsPartitioned() {
		err = neverSupported("cannot create index on partitioned table concurrently")
	}
	if err == nil && n.Unique {
		err = checkKeepsKeys(a, table)
	}
	if err == nil && table.IsExternal() && a.CheckWritable(table) == nil {
		err = pgerr.Unsupported("an index on a lake table")
	}
	if err == nil && table.Kind != catalog.MaterializedView {
		err = query.CheckManaged(table)
	}
	return table, err
}

func isExpression(element *pg.Node) bool { return element.GetIndexElem().Expr != nil }

func indexColumnNames(a *query.Analyzer, n *pg.IndexStmt) (names []string) {
	for _, node := range slices.Concat(n.IndexParams, n.IndexIncludingParams) {
		element := node.GetIndexElem()
		derived, _ := a.ColumnName(element.Expr)
		stem := cmp.Or(element.Name, strings.Replace(derived, query.AnonymousColumn, "expr", 1))
		name := stem
		for n := 1; element.Expr != nil && slices.Contains(names, name); n++ {
			name = fmt.Sprint(stem, n)
		}
		names = append(names, name)
	}
	return names
}

// describeIndex analyzes what an index is on, and gives it its options and computed columns.
func describeIndex(
	a *query.Analyzer, index *catalog.IndexDetail, n *pg.IndexStmt, table *catalog.Object, names []string,
) error {
	row, err := a.Placeholders(table)
	if err != nil {
		return err
	}
	terms, _, err := dml.IndexTerms(a, n, table, row)
	if err != nil {
		return err
	}
	if index.StorageOptions, err = methods.CheckIndex(a, n, coerce.TypesOf(terms)); err != nil {
		return err
	}
	for i, element := range n.IndexParams {
		if isExpression(element) {
			if _, err := a.StoredCollation(terms[i]); err != nil {
				return err
			}
			computed := catalog.Column{ID: i + 1, Name: names[i], Type: query.RefOfType(terms[i].Type())}
			index.Columns = append(index.Columns, computed)
		}
	}
	return nil
}
