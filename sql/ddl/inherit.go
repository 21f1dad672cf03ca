package ddl

// Partitions are kept in step with their table in two ways. What is added to the table is copied by [inheriting], and
// a change of a column is made to each of them in turn. What is dropped takes its heirs along by itself.

import (
	"reflect"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func reboundTo(text *catalog.Text, from, to *catalog.Object) *catalog.Text {
	return text.Rebound(catalog.OwnColumns, to.OID, func(id int) int { return from.IDsIn(to, []int{id})[0] })
}

// constraintFor returns one of a table's as it would be in another, which has columns of the same names.
func constraintFor(c catalog.Constraint, from, to *catalog.Object) catalog.Constraint {
	c.Columns, c.Included, c.SetOnDelete = from.IDsIn(to, c.Columns), from.IDsIn(to, c.Included), from.IDsIn(to, c.SetOnDelete)
	c.Check, c.Comment = reboundTo(c.Check, from, to), ""
	return c
}

// inheritColumns appends those that a partition lacks. An identity stays the parent's own.
func inheritColumns(parent, table *catalog.Object) {
	first := len(table.Columns())
	for i, place := range parent.PlacesIn(table) {
		if c := parent.Columns()[i]; place < 0 {
			if c.Identity != "" {
				c.Identity, c.Sequence = "", 0
			}
			c.Comment, c.Tuning = "", catalog.Tuning{Storage: c.Tuning.Storage, Compression: c.Tuning.Compression}
			table.AddColumn(c)
		}
	}
	for i := first; i < len(table.Columns()); i++ {
		table.Columns()[i].Default = reboundTo(table.Columns()[i].Default, parent, table)
	}
}

// passingOn returns the step that has a table's partitions inherit what it has been given since an OID was the last.
func passingOn(oid, since catalog.OID) step {
	return func(a *query.Analyzer) (command.Command, error) {
		var steps []step
		for _, partition := range a.Catalog.Heirs(oid) {
			steps = append(steps, inheriting(partition.OID, since))
		}
		return scriptOf(a, "", steps...), nil
	}
}

// inheriting is [passingOn] for one partition. One that has the same constraint or index already keeps it as the copy.
func inheriting(oid, since catalog.OID) step {
	return func(a *query.Analyzer) (command.Command, error) {
		table := a.Catalog.Object(oid)
		parent, last := a.Catalog.Object(table.Inherits), a.Catalog.LastOID()
		var steps []step
		if first := len(table.Columns()); first < len(parent.Columns()) {
			steps = append(steps, editing(oid, func(_ *query.Analyzer, o *catalog.Object) error {
				inheritColumns(parent, o)
				return nil
			}), filling(oid, first))
		}
		for _, x := range indexesOf(a.Catalog, parent) {
			if x.oid() > since {
				steps = append(steps, inheritingIndex(oid, x))
			}
		}
		for _, c := range parent.Constraints() {
			if c.OID > since && (c.Kind == catalog.Check || c.Kind == catalog.ForeignKey) {
				steps = append(steps, inheritingConstraint(oid, c))
			}
		}
		for _, o := range a.Catalog.TriggersOf(parent.OID) {
			if o.OID > since && o.Trigger().ForEachRow {
				steps = append(steps, inheritingTrigger(oid, o))
			}
		}
		return scriptOf(a, "", append(steps, passingOn(oid, last))...), nil
	}
}

func inheritingIndex(oid catalog.OID, model index) step {
	return func(a *query.Analyzer) (command.Command, error) {
		for _, own := range indexesOf(a.Catalog, a.Catalog.Object(oid)) {
			if own.inherits() == 0 && !own.isNotValid() && model.canBeCopiedBy(a, own) {
				return own.linking(model.oid())(a)
			}
		}
		return model.copying(oid, model.oid())(a)
	}
}

func inheritingConstraint(oid catalog.OID, model catalog.Constraint) step {
	return func(a *query.Analyzer) (command.Command, error) {
		table := a.Catalog.Object(oid)
		c := constraintFor(model, a.Catalog.Object(table.Inherits), table)
		same := slices.IndexFunc(
			table.Constraints(),
			func(own catalog.Constraint) bool { return isSameConstraint(a, table, own, c) },
		)
		isTaken := table.ConstraintNamed(c.Name) >= 0
		switch c.OID, c.Inherits = a.Catalog.NewOID(), model.OID; {
		case same >= 0:
			return redefine(a, table, func(o *catalog.Object) error {
				o.Constraints()[same].Inherits = model.OID
				return nil
			})
		case isTaken && c.Kind == catalog.Check:
			return nil, mismatch(`child table "%s" has different definition for check constraint "%s"`, table.Name, c.Name)
		case isTaken:
			c.Name = constraintName(a, table, c)
		}
		steps := []step{editing(oid, func(_ *query.Analyzer, o *catalog.Object) error {
			o.AddConstraint(c)
			return nil
		})}
		if !c.NotValid {
			steps = append(steps, validating(oid))
		}
		return scriptOf(a, "", steps...), nil
	}
}

func isSameConstraint(a *query.Analyzer, table *catalog.Object, own, c catalog.Constraint) bool {
	if own.Kind != c.Kind || own.Inherits != 0 || own.NotValid && !c.NotValid {
		return false
	}
	if c.Kind == catalog.Check {
		d := stored.Deparser{Resolver: a.Resolver()}
		ownSQL, _ := d.Expression(own.Check, table)
		sql, _ := d.Expression(c.Check, table)
		return own.Name == c.Name && ownSQL == sql && !own.NoInherit
	}
	own.OID, own.Name, own.Comment, own.Inherits = c.OID, c.Name, "", c.Inherits
	return reflect.DeepEqual(own, c)
}

func inheritingTrigger(oid catalog.OID, model *catalog.Object) step {
	return func(a *query.Analyzer) (command.Command, error) {
		parent, table, o := a.Catalog.Object(model.Owner), a.Catalog.Object(oid), model.Clone()
		o.OID, o.Schema, o.Owner, o.Inherits, o.Comment = a.Catalog.NewOID(), table.Schema, oid, model.OID, ""
		d := o.Trigger()
		d.Text, d.UpdateOf, o.OwnerRole = reboundTo(d.Text, parent, table), parent.IDsIn(table, d.UpdateOf), table.OwnedBy()
		return &command.Define{Change: func(e *catalog.Editor) error { return e.Create(o) }}, nil
	}
}

// alterFamily is [alteration] for a table and, unless ONLY was said, its partitions.
func alterFamily(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd, isOnly bool) (command.Command, error) {
	since, partitions := a.Catalog.LastOID(), a.Catalog.Heirs(table.OID)
	own, err := alteration(a, table, n)
	if err != nil || !table.IsPartitioned() {
		return own, err
	}
	steps := []step{given(own)}
	switch adds := n.Subtype == pg.AlterTableType_AT_AddColumn || n.Subtype == pg.AlterTableType_AT_AddConstraint; {
	case isOnly && partitions != nil:
		return scriptOf(a, "", append(steps, leavingIncomplete(table.OID, since))...), checkOnly(table, partitions, n)
	case adds:
		steps = append(steps, passingOn(table.OID, since))
	case isOfEveryPartition(a, table, n):
		for _, partition := range partitions {
			steps = append(steps, func(a *query.Analyzer) (command.Command, error) {
				return alterFamily(a, a.Catalog.Object(partition.OID), n, false)
			})
		}
	}
	if n.Subtype == pg.AlterTableType_AT_DropColumn { // the partitions' columns may need the sequence of the table's
		slices.Reverse(steps)
	}
	return scriptOf(a, "", steps...), nil
}

// leavingIncomplete returns the step that marks a table's new indexes as lacking their copies.
func leavingIncomplete(oid, since catalog.OID) step {
	return func(a *query.Analyzer) (command.Command, error) {
		var steps []step
		for _, x := range indexesOf(a.Catalog, a.Catalog.Object(oid)) {
			if x.oid() > since && a.Catalog.Heirs(oid) != nil {
				steps = append(steps, x.editing(func(_ *catalog.OID, notValid *bool) { *notValid = true }))
			}
		}
		return scriptOf(a, "", steps...), nil
	}
}

func isOfEveryPartition(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) bool {
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_AlterColumnType,
		pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_DropExpression,
		pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetStatistics:
		return table.ColumnNamed(n.Name) >= 0
	case pg.AlterTableType_AT_ValidateConstraint:
		return true
	}
	trigger := a.Catalog.TriggerNamed(table.OID, n.Name)
	return triggerModes[n.Subtype] != "" && (trigger == nil || trigger.Trigger().ForEachRow)
}

// checkOnly refuses what would leave a table unlike its partitions.
func checkOnly(table *catalog.Object, partitions []*catalog.Object, n *pg.AlterTableCmd) error {
	constraint, notNull := n.Def.GetConstraint(), []string{n.Name}
	switch {
	case n.Subtype == pg.AlterTableType_AT_AddConstraint && constraint.Contype == pg.ConstrType_CONSTR_FOREIGN:
		return pgerr.New(pgerr.WrongObjectType, "cannot use ONLY for foreign key on partitioned table")
	case n.Subtype == pg.AlterTableType_AT_DropConstraint &&
		(table.ConstraintNamed(n.Name) < 0 || table.Constraints()[table.ConstraintNamed(n.Name)].Kind != catalog.Check):
		return nil
	case constraint.GetContype() == pg.ConstrType_CONSTR_PRIMARY:
		notNull = syntax.Names(constraint.Keys)
	case constraint.GetContype() == pg.ConstrType_CONSTR_CHECK, slices.Contains([]pg.AlterTableType{
		pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_AlterColumnType,
		pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_ValidateConstraint,
	}, n.Subtype):
		return errOnly
	case n.Subtype != pg.AlterTableType_AT_SetNotNull:
		return nil
	}
	for _, partition := range partitions {
		for _, name := range notNull {
			if i := partition.ColumnNamed(name); i >= 0 && !partition.Columns()[i].NotNull {
				return errOnly
			}
		}
	}
	return nil
}

var errOnly = invalidForTable("this change must be made to the table's partitions too, so it cannot take ONLY")

// checkOwnChange refuses to change, on a partition, what it has from its table, and any column of a partition key.
func checkOwnChange(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) error {
	parent, column := a.Catalog.Object(table.Inherits), table.ColumnNamed(n.Name)
	switch n.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		isIdentity := func(c *pg.Node) bool { return c.GetConstraint().Contype == pg.ConstrType_CONSTR_IDENTITY }
		if parent != nil {
			return pgerr.New(pgerr.WrongObjectType, "cannot add column to a partition")
		}
		if a.Catalog.Heirs(table.OID) != nil && slices.ContainsFunc(n.Def.GetColumnDef().Constraints, isIdentity) {
			return invalidForTable("cannot recursively add identity column to table that has child tables")
		}
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_AlterColumnType, pg.AlterTableType_AT_DropExpression:
		if parent != nil && column >= 0 {
			return invalidForTable(`cannot change inherited column "%s"`, n.Name)
		}
		for _, o := range a.Catalog.Family(table) {
			if column >= 0 && o.IsPartitioned() && o.IsInPartitionKey(o.Columns()[o.ColumnNamed(n.Name)].ID) {
				return invalidForTable(`column "%s" is part of the partition key of relation "%s"`, n.Name, o.Name)
			}
		}
	case pg.AlterTableType_AT_DropNotNull:
		if parent != nil && column >= 0 && parent.Columns()[parent.ColumnNamed(n.Name)].NotNull {
			return invalidForTable(`column "%s" is marked NOT NULL in parent table`, n.Name)
		}
	case pg.AlterTableType_AT_DropConstraint:
		if i := table.ConstraintNamed(n.Name); i >= 0 && table.Constraints()[i].Inherits != 0 {
			return invalidForTable(`cannot drop inherited constraint "%s" of relation "%s"`, n.Name, table.Name)
		}
	}
	return nil
}

// renameInFamily renames a column or a check of a table, and of its partitions.
func renameInFamily(a *query.Analyzer, table *catalog.Object, n *pg.RenameStmt) (command.Command, error) {
	family, rename, isInherited := a.Catalog.Family(table), renameColumn, table.IsPartition()
	if i := table.ConstraintNamed(
		n.Subname,
	); n.RenameType != pg.ObjectType_OBJECT_COLUMN &&
		n.RenameType != pg.ObjectType_OBJECT_ATTRIBUTE {
		isCheck := i >= 0 && table.Constraints()[i].Kind == catalog.Check
		if rename, isInherited = renameConstraint, isCheck && table.Constraints()[i].Inherits != 0; !isCheck {
			family = family[:1]
		}
	}
	switch {
	case isInherited:
		return nil, invalidForTable(`cannot rename "%s", which is inherited`, n.Subname)
	case len(family) > 1 && !n.Relation.Inh:
		return nil, errOnly
	}
	var steps []step
	for _, o := range family {
		steps = append(
			steps,
			editing(o.OID, func(_ *query.Analyzer, o *catalog.Object) error { return rename(o, n.Subname, n.Newname) }),
		)
	}
	return scriptOf(a, "", steps...), nil
}
