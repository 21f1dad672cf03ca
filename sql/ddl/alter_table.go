package ddl

import (
	"cmp"
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func alterTable(a *query.Analyzer, n *pg.AlterTableStmt) (command.Command, error) {
	if first := n.Cmds[0].GetAlterTableCmd(); n.Objtype == pg.ObjectType_OBJECT_INDEX &&
		first.Subtype == pg.AlterTableType_AT_AttachPartition {
		return attachIndex(a, n.Relation, first.Def.GetPartitionCmd().Name)
	}
	table, err := a.FindRelation(syntax.NameParts(n.Relation))
	if mayBeIndex := n.Objtype == pg.ObjectType_OBJECT_INDEX || n.Objtype == pg.ObjectType_OBJECT_TABLE; mayBeIndex &&
		(err == nil && table.Kind == catalog.Index || err != nil && tableOfKey(a, n.Relation) != nil) {
		return alterIndex(a, n), nil
	}
	if n.Objtype == pg.ObjectType_OBJECT_TYPE {
		table, err = findKind(a, catalog.Composite, syntax.NameParts(n.Relation))
	} else if err == nil && n.Objtype != pg.ObjectType_OBJECT_TABLE {
		_, err = findAltered(a, n.Objtype, n.Relation, nil)
	}
	if err != nil {
		return unlessMissing(err, n.MissingOk)
	}
	// An edit that changes nothing locks the table before the first alteration looks at it.
	steps := []step{editing(table.OID, func(*query.Analyzer, *catalog.Object) error { return nil })}
	inPasses := slices.SortedStableFunc(slices.Values(n.Cmds), func(x, y *pg.Node) int {
		return passOf(x.GetAlterTableCmd()) - passOf(y.GetAlterTableCmd())
	})
	for _, cmd := range inPasses {
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) {
			table, cmd := a.Catalog.Object(table.OID), cmd.GetAlterTableCmd()
			if err := checkOwnChange(a, table, cmd); err != nil {
				return nil, err
			}
			return alterFamily(a, table, cmd, !n.Relation.Inh)
		})
	}
	return scriptOf(a, "", steps...), nil
}

// passOf orders the actions of one statement as PostgreSQL does, so that one may rely on another that is written later.
func passOf(n *pg.AlterTableCmd) int {
	const (
		drops = iota
		retypes
		columns
		parts
		references
		rest
	)
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_DropNotNull,
		pg.AlterTableType_AT_DropIdentity, pg.AlterTableType_AT_DropExpression:
		return drops
	case pg.AlterTableType_AT_AlterColumnType:
		return retypes
	case pg.AlterTableType_AT_AddColumn:
		return columns
	case pg.AlterTableType_AT_SetNotNull:
		return parts
	case pg.AlterTableType_AT_ColumnDefault:
		if n.Def == nil {
			return drops
		}
		return parts
	case pg.AlterTableType_AT_AddConstraint, pg.AlterTableType_AT_AddIdentity:
		if n.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN {
			return references
		}
		return parts
	}
	return rest
}

func alteration(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) (command.Command, error) {
	if n.Subtype == pg.AlterTableType_AT_ChangeOwner {
		return changeOwner(a, table, n.Newowner)
	}
	if triggerModes[n.Subtype] != "" && !table.IsExternal() {
		return setTriggerMode(a, table, n)
	}
	setsOptions := n.Subtype == pg.AlterTableType_AT_SetRelOptions || n.Subtype == pg.AlterTableType_AT_ResetRelOptions
	if table.IsExternal() && setsOptions {
		return alterFileOptions(a, table, n)
	}
	if table.IsExternal() && n.Subtype == pg.AlterTableType_AT_AddColumn {
		return addColumnOutside(a, table, n)
	}
	if setsOptions {
		return alterOptions(a, table, n)
	}
	if change := rowSecurityChanges[n.Subtype]; change != nil {
		return setRowSecurity(a, table, change)
	}
	if n.Subtype == pg.AlterTableType_AT_AddConstraint && isKeyOrReference(n.Def.GetConstraint()) {
		if err := checkKeepsKeys(a, table); err != nil {
			return nil, err
		}
	}
	if table.IsExternal() && a.CheckWritable(table) == nil {
		return nil, pgerr.Unsupported("any change of a lake table but ADD COLUMN, SET and row security")
	}
	if n.Subtype == pg.AlterTableType_AT_SetLogged || n.Subtype == pg.AlterTableType_AT_SetUnLogged {
		return setLogged(a, table, n.Subtype == pg.AlterTableType_AT_SetUnLogged)
	}
	isOfView := table.Kind == catalog.View && n.Subtype == pg.AlterTableType_AT_ColumnDefault
	if table.Kind == catalog.View && !isOfView {
		return nil, pgerr.New(pgerr.WrongObjectType,
			`this ALTER action cannot be performed on the view "%s"`, table.Name)
	}
	if table.Kind != catalog.Composite && !isOfView && (table.Kind != catalog.MaterializedView || !isOnlyShown(n)) {
		if err := query.CheckManaged(table); err != nil {
			return nil, err
		}
	}
	switch n.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		return alterAddColumn(a, table, n)
	case pg.AlterTableType_AT_AttachPartition:
		return attachPartition(a, table, n.Def.GetPartitionCmd())
	case pg.AlterTableType_AT_DetachPartition:
		return detachPartition(a, table, n.Def.GetPartitionCmd())
	case pg.AlterTableType_AT_AlterConstraint:
		return alterConstraint(a, table, n.Def.GetConstraint())
	case pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		return clusterOn(a, table, n.Name)
	case pg.AlterTableType_AT_SetTableSpace:
		return nil, methods.CheckTablespace(n.Name)
	case pg.AlterTableType_AT_SetAccessMethod:
		return nil, methods.CheckTableMethod(n.Name)
	case pg.AlterTableType_AT_DropOids:
		return nil, nil // no table has them
	case pg.AlterTableType_AT_AddConstraint:
		if n.Def.GetConstraint().Indexname != "" {
			return keyUsingIndex(a, table, n.Def.GetConstraint())
		}
		return constrainRows(a, table, columnConstraint{Constraint: n.Def.GetConstraint()}), nil
	case pg.AlterTableType_AT_ValidateConstraint:
		return validateConstraint(a, table, n.Name)
	case pg.AlterTableType_AT_ReplicaIdentity:
		return setReplicaIdentity(a, table, n.Def.GetReplicaIdentityStmt())
	case pg.AlterTableType_AT_DropConstraint:
		return dropConstraint(a, table, n.Name, n.MissingOk, n.Behavior)
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_AlterColumnType,
		pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull,
		pg.AlterTableType_AT_AddIdentity, pg.AlterTableType_AT_DropIdentity, pg.AlterTableType_AT_SetIdentity,
		pg.AlterTableType_AT_DropExpression, pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression,
		pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions:
		if i := table.ColumnNamed(n.Name); i >= 0 {
			return alterColumn(a, table, i, n)
		}
		missingOK := n.MissingOk && n.Subtype == pg.AlterTableType_AT_DropColumn
		return unlessMissing(query.NoSuchColumn(table, n.Name), missingOK)
	}
	return nil, pgerr.Unsupported("ALTER TABLE ... %s", cmp.Or(refusedAlterations[n.Subtype], "ENABLE RULE or DISABLE RULE"))
}

var refusedAlterations = map[pg.AlterTableType]string{
	pg.AlterTableType_AT_AddInherit:                "INHERIT",
	pg.AlterTableType_AT_DropInherit:               "NO INHERIT",
	pg.AlterTableType_AT_AddOf:                     "OF",
	pg.AlterTableType_AT_DropOf:                    "NOT OF",
	pg.AlterTableType_AT_GenericOptions:            "OPTIONS",
	pg.AlterTableType_AT_AlterColumnGenericOptions: "ALTER COLUMN ... OPTIONS",
	pg.AlterTableType_AT_DetachPartitionFinalize:   "DETACH PARTITION ... FINALIZE",
}

// alterConstraint says anew when a foreign key is checked.
func alterConstraint(a *query.Analyzer, table *catalog.Object, n *pg.Constraint) (command.Command, error) {
	i := table.ConstraintNamed(n.Conname)
	switch {
	case i < 0:
		return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, n.Conname, table.Name)
	case table.Constraints()[i].Kind != catalog.ForeignKey:
		return nil, pgerr.New(
			pgerr.WrongObjectType,
			`constraint "%s" of relation "%s" is not a foreign key constraint`,
			n.Conname,
			table.Name,
		)
	case table.Constraints()[i].Inherits != 0:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot alter constraint "%s", which is inherited`, n.Conname)
	}
	var steps []step
	altered := []catalog.OID{table.Constraints()[i].OID}
	for _, o := range a.Catalog.Family(table) {
		for i, c := range o.Constraints() {
			if c.OID != altered[0] && !slices.Contains(altered, c.Inherits) {
				continue
			}
			altered, steps = append(altered, c.OID), append(steps,
				editing(o.OID, func(_ *query.Analyzer, o *catalog.Object) error {
					o.Constraints()[i].Deferrable, o.Constraints()[i].Deferred = n.Deferrable, n.Initdeferred
					return nil
				}))
		}
	}
	return scriptOf(a, "", steps...), nil
}

// validateConstraint checks the rows, unless that was done when the constraint was added.
func validateConstraint(a *query.Analyzer, table *catalog.Object, name string) (command.Command, error) {
	i := table.ConstraintNamed(name)
	switch {
	case i < 0:
		return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, table.Name)
	case table.Constraints()[i].IsKey():
		return nil, pgerr.New(pgerr.WrongObjectType,
			`constraint "%s" of relation "%s" is not a foreign key or check constraint`, name, table.Name)
	case !table.Constraints()[i].NotValid:
		return nil, nil
	}
	return scriptOf(a, "", editing(table.OID, func(_ *query.Analyzer, o *catalog.Object) error {
		o.Constraints()[i].NotValid = false
		return nil
	}), validating(table.OID)), nil
}

// checkShapeFree refuses to change the columns of a row type whose values may be stored.
func checkShapeFree(a *query.Analyzer, o *catalog.Object) error {
	users := a.Catalog.All(func(user *catalog.Object) bool {
		return slices.ContainsFunc(user.Columns(), func(c catalog.Column) bool { return c.Type.Uses(o) })
	})
	if users == nil {
		return nil
	}
	return pgerr.New(pgerr.FeatureNotSupported,
		`cannot alter "%s" because %s "%s" has a column of its row type`, o.Name, users[0].Kind, users[0].Name)
}

func alterAddColumn(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) (command.Command, error) {
	def := n.Def.GetColumnDef()
	if table.ColumnNamed(def.Colname) >= 0 {
		err := duplicateColumn(table, def.Colname)
		if n.MissingOk {
			return skipped(err), nil
		}
		return nil, err
	}
	edited := table.Clone()
	constraints, err := addColumn(a, edited, def)
	if err != nil {
		return nil, err
	}
	steps := []step{func(a *query.Analyzer) (command.Command, error) { return replace(a, edited) }}
	for _, c := range constraints {
		steps = append(steps, constrain(table.OID, c))
	}
	// A bare column of a built-in type is NULL in the rows that there are, so they need not be stored anew.
	place := len(table.Columns())
	if constraints != nil || edited.Columns()[place].Type.OID > catalog.FirstUserOID {
		steps = append(steps, filling(table.OID, place))
	}
	return scriptOf(a, "", steps...), checkShapeFree(a, table)
}

// filling returns the step that gives a new column its default in the rows that there are.
func filling(oid catalog.OID, place int) step {
	return rewriting(oid, func(t *dml.Target, row []expr.Expr) (err error) {
		row[place], err = t.Assign(nil, place)
		return err
	})
}

// rewriting returns the step that edits a table's rows and stores them anew, which checks all its constraints.
func rewriting(oid catalog.OID, edit func(t *dml.Target, row []expr.Expr) error) step {
	return func(a *query.Analyzer) (command.Command, error) {
		t, err := dml.NewTarget(a, a.Catalog.Object(oid))
		if err != nil {
			return nil, err
		}
		if t.Table.Storage() == nil { // it has no rows, and the lock keeps others from adding some
			return &command.Query{Locks: []command.LockedTable{{Table: t.Table, Mode: command.KeepOutAll}}}, nil
		}
		scan, own, _, err := t.Read()
		if err != nil {
			return nil, err
		}
		row := query.Values(own.Own)
		if err := edit(t, row); err != nil {
			return nil, err
		}
		return t.Rewrite(scan, row)
	}
}

// validating returns the step that checks a table's rows against its constraints.
func validating(oid catalog.OID) step {
	return rewriting(oid, func(*dml.Target, []expr.Expr) error { return nil })
}

// constrainRows adds a constraint to a table that may have rows.
func constrainRows(a *query.Analyzer, table *catalog.Object, n columnConstraint) command.Command {
	if n.isAdded = true; n.SkipValidation {
		return scriptOf(a, "", constrain(table.OID, n))
	}
	return scriptOf(a, "", constrain(table.OID, n), validating(table.OID))
}

func dropConstraint(
	a *query.Analyzer, o *catalog.Object, name string, missingOK bool, behavior pg.DropBehavior,
) (command.Command, error) {
	i := o.ConstraintNamed(name)
	isOfIndex := i >= 0 && a.Catalog.Object(o.Constraints()[i].OID) != nil
	if i < 0 || isOfIndex {
		missing := pgerr.New(pgerr.UndefinedObject, `constraint "%s" of "%s" does not exist`, name, o.Name)
		return unlessMissing(missing, missingOK)
	}
	return &command.Define{Change: func(e *catalog.Editor) error {
		return e.DropConstraint(o.OID, o.Constraints()[i].OID, behavior == pg.DropBehavior_DROP_CASCADE)
	}}, nil
}

func alterFileOptions(a *query.Analyzer, table *catalog.Object, n *pg.AlterTableCmd) (command.Command, error) {
	return redefine(a, table, func(o *catalog.Object) error {
		options := map[string]string{}
		maps.Copy(options, o.Table().Options)
		for _, node := range n.Def.GetList().GetItems() {
			option := node.GetDefElem()
			if err := checkMaySet(a, option.Defname); err != nil {
				return err
			}
			if o.Provider == catalog.LocatedProvider &&
				(option.Defname == catalog.LocationOption || option.Defname == "format") {
				return pgerr.Unsupported(`changing the %s of a table`, option.Defname)
			}
			options[option.Defname] = optionValue(option)
			if n.Subtype == pg.AlterTableType_AT_ResetRelOptions {
				delete(options, option.Defname)
			}
		}
		o.Table().Options = options
		if len(options) == 0 {
			o.Table().Options = nil
		}
		if n.Subtype == pg.AlterTableType_AT_ResetRelOptions {
			return nil
		}
		if storage, ok := o.Storage().(catalog.ConfigurableStorage); ok {
			return storage.CheckOptions(a.Env.Context(), options)
		}
		return pgerr.New(pgerr.WrongObjectType, `table "%s" has no files now, so it takes no options`, o.Name)
	})
}
