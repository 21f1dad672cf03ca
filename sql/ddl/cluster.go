package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// clusterOn takes "" for none.
func clusterOn(a *query.Analyzer, table *catalog.Object, name string) (command.Command, error) {
	if table.IsPartitioned() {
		return nil, neverSupported("cannot mark index clustered in partitioned table")
	}
	return redefine(a, table, func(o *catalog.Object) error {
		if o.Clustering().ClusteredOn = 0; name == "" {
			return nil
		}
		x, err := clusteringIndex(a, table, name)
		if err == nil {
			o.Clustering().ClusteredOn = x.oid()
		}
		return err
	})
}

// clusteringIndex takes "" for the one that the table was last clustered on.
func clusteringIndex(a *query.Analyzer, table *catalog.Object, name string) (index, error) {
	for _, x := range indexesOf(a.Catalog, table) {
		if name == "" && x.oid() == table.Clustering().ClusteredOn {
			return x, nil
		}
	}
	if name == "" {
		return index{}, pgerr.New(pgerr.UndefinedObject,
			`there is no previously clustered index for table "%s"`, table.Name)
	}
	x, err := indexNamed(a, table, name)
	if err != nil {
		return x, err
	}
	shape := x.shape(a)
	if shape.Predicate != "" || x.isNotValid() || shape.Method != "btree" && shape.Method != "gist" {
		return x, neverSupported("cannot cluster on an index that is partial, invalid or without an order")
	}
	return x, nil
}

var clusterOptions = methods.Parameters{"verbose": methods.IsBoolean}

// cluster stores rows anew in the order of an index, so that scans can skip more segments.
func cluster(a *query.Analyzer, n *pg.ClusterStmt) (command.Command, error) {
	if _, err := clusterOptions.Check(n.Params); err != nil {
		return nil, syntax.Error("%s", pgerr.From(err).Message)
	}
	if n.Relation == nil {
		return clusterAll(a), nil
	}
	table, err := a.FindRelation(syntax.NameParts(n.Relation))
	if err == nil && table.Kind != catalog.MaterializedView {
		err = query.CheckManaged(table)
	}
	if err != nil {
		return nil, err
	}
	if err := a.Privileges.NeedOwner(table); err != nil {
		return nil, err
	}
	x, err := clusteringIndex(a, table, n.Indexname)
	if err != nil {
		return nil, err
	}
	steps := sortingBy(a, x)
	if !table.IsPartitioned() {
		marking := func(a *query.Analyzer) (command.Command, error) { return clusterOn(a, table, x.name()) }
		steps = slices.Insert(steps, 0, marking)
	}
	return scriptOf(a, "", steps...), nil
}

func clusterAll(a *query.Analyzer) command.Command {
	var steps []step
	for _, table := range a.Catalog.All((*catalog.Object).HoldsRows) {
		if table.IsTemporary() && table.Schema != a.TempSchema || !a.Privileges.Rights().Owns(table) {
			continue
		}
		if x, err := clusteringIndex(a, table, ""); err == nil {
			steps = append(steps, sortingBy(a, x)...)
		}
	}
	return scriptOf(a, "", steps...)
}

// sortingBy returns the steps for an index's table, or for its partitions. A GiST index has no order here.
func sortingBy(a *query.Analyzer, x index) (steps []step) {
	for _, partition := range a.Catalog.Heirs(x.table.OID) {
		if heir := x.heirIn(a.Catalog, partition); heir != nil {
			steps = append(steps, sortingBy(a, *heir)...)
		}
	}
	shape := x.shape(a)
	if x.table.IsPartitioned() || shape.Method != "btree" {
		return steps
	}
	return []step{locking(x.table), func(a *query.Analyzer) (command.Command, error) {
		t, err := dml.NewTarget(a, a.Catalog.Object(x.table.OID))
		if err != nil || t.Table.Storage() == nil {
			return nil, err
		}
		scan, own, _, err := t.Read()
		if err != nil {
			return nil, err
		}
		row := query.Values(own.Own)
		terms, err := t.TermsOf(x.object, x.key, row)
		if err != nil {
			return nil, err
		}
		keyed, sorted := plan.Extend(scan), &plan.Sort{}
		for i, term := range terms {
			how, _ := a.ComparisonOf(term)
			key := plan.SortKey{Column: keyed.Column(kernel.Collate(term, how.Ordered))}
			key.Descending, key.NullsFirst = shape.Elements[i].Descending, shape.Elements[i].NullsFirst
			sorted.Keys = append(sorted.Keys, key)
		}
		sorted.Input = keyed.Node()
		return t.Rewrite(sorted, row)
	}}
}
