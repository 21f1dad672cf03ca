package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/partition"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// partitionOf gives a new table the columns of its parent, and returns the steps that make it a partition.
func partitionOf(a *query.Analyzer, table *catalog.Object, n *pg.CreateStmt) ([]step, error) {
	parent, err := a.FindRelation(syntax.NameParts(n.InhRelations[0].GetRangeVar()))
	if err != nil {
		return nil, err
	}
	if parent.Kind != catalog.Table {
		return nil, wrongKind(parent, catalog.Table)
	}
	if err := cmp.Or(a.Privileges.NeedOwner(parent), checkParent(parent, table)); err != nil {
		return nil, err
	}
	inheritColumns(parent, table)
	listed := map[string]bool{}
	for _, element := range n.TableElts {
		if column := element.GetColumnDef(); column != nil && listed[column.Colname] {
			return nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, column.Colname)
		}
		listed[element.GetColumnDef().GetColname()] = true
	}
	return []step{attaching(parent.OID, table.OID, n.Partbound, true)}, nil
}

func checkParent(parent, partition *catalog.Object) error {
	switch {
	case !parent.IsPartitioned():
		return invalidDefinition(`"%s" is not partitioned`, parent.Name)
	case parent.IsTemporary() != partition.IsTemporary():
		return pgerr.New(pgerr.WrongObjectType, "a table and its partitions must all be temporary, or all permanent")
	}
	return nil
}

// constrainInherited is addColumn for a column that a partition has from its parent.
func constrainInherited(table *catalog.Object, n *pg.ColumnDef) ([]columnConstraint, error) {
	i := table.ColumnNamed(n.Colname)
	if i < 0 {
		return nil, query.NoSuchColumn(table, n.Colname)
	}
	column := &table.Columns()[i]
	for _, node := range n.Constraints {
		switch kind := node.GetConstraint().Contype; kind {
		case pg.ConstrType_CONSTR_IDENTITY:
			return nil, neverSupported("identity columns are not supported on partitions")
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED:
			if column.Generated != (kind == pg.ConstrType_CONSTR_GENERATED) {
				return nil, pgerr.New(
					pgerr.InvalidColumnDefinition,
					`column "%s" must be generated if its parent's is, and only then`,
					column.Name,
				)
			}
			column.Default, column.Sequence = nil, 0
		}
	}
	return withConstraintsOf(nil, n)
}

func attachPartition(a *query.Analyzer, parent *catalog.Object, n *pg.PartitionCmd) (command.Command, error) {
	table, err := a.FindRelation(syntax.NameParts(n.Name))
	if err != nil {
		return nil, err
	}
	if table.Kind != catalog.Table || table.IsExternal() {
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table made with SQL`, table.Name)
	}
	if err := cmp.Or(checkParent(parent, table), a.Privileges.NeedOwner(table)); err != nil {
		return nil, err
	}
	hasTransitions := func(o *catalog.Object) bool {
		return o.Trigger().ForEachRow && o.Trigger().OldTable+o.Trigger().NewTable != ""
	}
	switch {
	case table.IsPartition():
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is already a partition`, table.Name)
	case slices.Contains(a.Catalog.Family(table), parent):
		return nil, pgerr.New(pgerr.DuplicateTable, "circular inheritance not allowed")
	case slices.ContainsFunc(a.Catalog.TriggersOf(table.OID), hasTransitions):
		return nil, errTransitionsOfPartition
	}
	return scriptOf(a, "", attaching(parent.OID, table.OID, n.Bound, false)), checkSameColumns(parent, table)
}

var errTransitionsOfPartition = neverSupported(
	"ROW triggers with transition tables are not supported on partitions or partitioned tables",
)

func mismatch(format string, args ...any) error {
	return pgerr.New(pgerr.DatatypeMismatch, format, args...)
}

func checkSameColumns(parent, table *catalog.Object) error {
	if i := slices.Index(table.PlacesIn(parent), -1); i >= 0 {
		return mismatch(
			`table "%s" contains column "%s" not found in parent "%s"`,
			table.Name,
			table.Columns()[i].Name,
			parent.Name,
		)
	}
	for i, place := range parent.PlacesIn(table) {
		model := parent.Columns()[i]
		if place < 0 {
			return mismatch(`child table is missing column "%s"`, model.Name)
		}
		switch c := table.Columns()[place]; {
		case !c.Type.Same(model.Type) || c.Type.Typmod != model.Type.Typmod:
			return mismatch(`child table "%s" has different type for column "%s"`, table.Name, c.Name)
		case cmp.Or(c.Collation, catalog.DefaultCollation) != cmp.Or(model.Collation, catalog.DefaultCollation):
			return pgerr.New(
				pgerr.CollationMismatch,
				`child table "%s" has different collation for column "%s"`,
				table.Name,
				c.Name,
			)
		case model.NotNull && !c.NotNull:
			return mismatch(`column "%s" in child table must be marked NOT NULL`, c.Name)
		case model.Generated != c.Generated:
			return mismatch(`column "%s" must be generated if its parent's is, and only then`, c.Name)
		}
	}
	for _, c := range parent.Constraints() {
		if c.Kind == catalog.Check && table.ConstraintNamed(c.Name) < 0 {
			return mismatch(`child table is missing constraint "%s"`, c.Name)
		}
	}
	return nil
}

// attaching returns the step that makes one table a partition of another.
func attaching(parentOID, oid catalog.OID, n *pg.PartitionBoundSpec, isNew bool) step {
	return func(a *query.Analyzer) (command.Command, error) {
		parent, table := a.Catalog.Object(parentOID), a.Catalog.Object(oid)
		bound, err := boundOf(a, parent, n)
		if err == nil {
			err = partition.CheckBound(a, parent, table, bound)
		}
		if err != nil {
			return nil, a.At(n.Location, err)
		}
		steps := []step{locking(parent), editing(oid, func(_ *query.Analyzer, o *catalog.Object) error {
			o.Inherits, o.Table().Bound = parentOID, bound
			return nil
		}), inheriting(oid, 0)}
		if !isNew {
			steps = append(steps, checkingBounds(a, table, `partition constraint of relation "%s" is violated by some row`)...)
		}
		if fallback := a.Catalog.DefaultPartition(parentOID); fallback != nil {
			const message = `updated partition constraint for default partition "%s" would be violated by some row`
			steps = append(steps, checkingBounds(a, fallback, message)...)
		}
		return scriptOf(a, "", steps...), nil
	}
}

// locking returns the step that keeps others from an object as if it were redefined.
func locking(o *catalog.Object) step {
	return func(*query.Analyzer) (command.Command, error) {
		return &command.Define{Locks: []*catalog.Object{o}}, nil
	}
}

func checkingBounds(a *query.Analyzer, table *catalog.Object, message string) (steps []step) {
	for _, leaf := range a.Catalog.Leaves(table) {
		violation := pgerr.New(pgerr.CheckViolation, message, leaf.Name).Violating(leaf.Schema, leaf.Name, "")
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) {
			return dml.CheckBelonging(a, a.Catalog.Object(leaf.OID), violation)
		})
	}
	return steps
}

// detachPartition leaves the table its constraints and indexes, but not the triggers that it has from its parent.
func detachPartition(a *query.Analyzer, parent *catalog.Object, n *pg.PartitionCmd) (command.Command, error) {
	table, err := a.FindRelation(syntax.NameParts(n.Name))
	switch {
	case !parent.IsPartitioned():
		return nil, invalidDefinition(`"%s" is not partitioned`, parent.Name)
	case err != nil:
		return nil, err
	case table.Inherits != parent.OID:
		return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`, table.Name,
			parent.Name)
	case n.Concurrent && a.Catalog.DefaultPartition(parent.OID) != nil:
		return nil, pgerr.New(
			pgerr.ObjectNotInPrerequisiteState,
			"cannot detach partitions concurrently when a default partition exists",
		)
	}
	steps := []step{locking(parent), func(*query.Analyzer) (command.Command, error) {
		return &command.Define{Change: func(e *catalog.Editor) error { return e.Detach(table.OID) }}, nil
	}}
	for _, key := range a.Catalog.Referrers(parent) {
		for _, leaf := range a.Catalog.Leaves(key.Child) {
			steps = append(steps, validating(leaf.OID))
		}
	}
	return scriptOf(a, "", steps...), nil
}

// attachIndex makes a partition's index the copy of its parent's. Either may be that of a key.
func attachIndex(a *query.Analyzer, parentName, name *pg.RangeVar) (command.Command, error) {
	model, err := findIndex(a, parentName)
	if err != nil {
		return nil, err
	}
	heir, err := findIndex(a, name)
	switch {
	case pgerr.Is(err, pgerr.WrongObjectType):
		return nil, invalidDefinition(`"%s" is not an index`, name.Relname)
	case err != nil:
		return nil, err
	case !model.table.IsPartitioned():
		return nil, invalidDefinition(`index "%s" is not partitioned`, parentName.Relname)
	case heir.inherits() == model.oid():
		return nil, nil
	case heir.table.Inherits != model.table.OID || heir.inherits() != 0 || model.heirIn(a.Catalog, heir.table) != nil:
		return nil, pgerr.New(
			pgerr.ObjectNotInPrerequisiteState,
			`cannot attach index "%s" as a partition of index "%s"`,
			name.Relname,
			parentName.Relname,
		)
	case !model.canBeCopiedBy(a, heir):
		return nil, invalidDefinition(`cannot attach index "%s" as a partition of index "%s"`, name.Relname, parentName.Relname)
	}
	return scriptOf(a, "", heir.linking(model.oid()), completing(model)), nil
}

// completing returns the step that marks an index valid once all partitions have valid copies, and then its own model.
func completing(x index) step {
	return func(a *query.Analyzer) (command.Command, error) {
		for _, partition := range a.Catalog.Heirs(x.table.OID) {
			if heir := x.heirIn(a.Catalog, partition); heir == nil || heir.isNotValid() {
				return nil, nil
			}
		}
		steps := []step{x.editing(func(_ *catalog.OID, notValid *bool) { *notValid = false })}
		if x.inherits() != 0 {
			all := indexesOf(a.Catalog, a.Catalog.Object(x.table.Inherits))
			steps = append(
				steps,
				completing(all[slices.IndexFunc(all, func(model index) bool { return model.oid() == x.inherits() })]),
			)
		}
		return scriptOf(a, "", steps...), nil
	}
}
