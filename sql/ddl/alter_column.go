package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// alterColumn alters or drops the column at a position.
func alterColumn(a *query.Analyzer, table *catalog.Object, i int, n *pg.AlterTableCmd) (command.Command, error) {
	switch n.Subtype {
	case pg.AlterTableType_AT_DropColumn:
		id, cascade := table.Columns()[i].ID, n.Behavior == pg.DropBehavior_DROP_CASCADE
		drop := func(e *catalog.Editor) error { return e.DropColumn(table.OID, id, cascade) }
		return &command.Define{Change: drop}, checkShapeFree(a, table)
	case pg.AlterTableType_AT_AlterColumnType:
		return alterType(a, table, i, n.Def.GetColumnDef())
	case pg.AlterTableType_AT_AddIdentity:
		return constrainRows(a, table, columnConstraint{Constraint: n.Def.GetConstraint(), column: n.Name}), nil
	case pg.AlterTableType_AT_SetIdentity:
		return setIdentity(a, table, i, n.Def.GetList().GetItems())
	case pg.AlterTableType_AT_SetNotNull:
		notNull := &pg.Constraint{Contype: pg.ConstrType_CONSTR_NOTNULL}
		return constrainRows(a, table, columnConstraint{Constraint: notNull, column: n.Name}), nil
	}
	return redefine(a, table, func(o *catalog.Object) error {
		c := &o.Columns()[i]
		switch {
		case isOnlyShown(n):
			return tune(a, c, n)
		case n.Subtype == pg.AlterTableType_AT_DropExpression && c.Generated:
			c.Generated, c.Default = false, nil
			return nil
		case n.Subtype == pg.AlterTableType_AT_DropExpression && n.MissingOk:
			return nil
		case n.Subtype == pg.AlterTableType_AT_DropExpression:
			return pgerr.New(
				pgerr.ObjectNotInPrerequisiteState,
				`column "%s" of relation "%s" is not a stored generated column`,
				c.Name,
				o.Name,
			)
		case n.Subtype == pg.AlterTableType_AT_DropIdentity:
			return dropIdentity(o, c, n.MissingOk)
		case c.Identity != "" || c.Generated && n.Subtype == pg.AlterTableType_AT_ColumnDefault:
			return syntax.Error(`column "%s" of relation "%s" is an identity or a generated column`, c.Name, o.Name)
		case n.Subtype == pg.AlterTableType_AT_DropNotNull:
			return dropNotNull(o, c)
		}
		c.Sequence = 0
		return setDefault(a, c, n.Def)
	})
}

// setIdentity takes SET GENERATED, and the options of the column's sequence.
func setIdentity(a *query.Analyzer, table *catalog.Object, i int, options []*pg.Node) (command.Command, error) {
	column := table.Columns()[i]
	if column.Identity == "" {
		return nil, dropIdentity(table, &column, false)
	}
	var steps []step
	options = slices.DeleteFunc(slices.Clone(options), func(n *pg.Node) bool {
		if n.GetDefElem().Defname != "generated" {
			return false
		}
		steps = append(steps, editing(table.OID, func(_ *query.Analyzer, o *catalog.Object) error {
			o.Columns()[i].Identity = string(n.GetDefElem().Arg.GetInteger().GetIval())
			return nil
		}))
		return true
	})
	if len(options) > 0 {
		steps = append(
			steps,
			locking(a.Catalog.Object(column.Sequence)),
			editing(column.Sequence, func(a *query.Analyzer, o *catalog.Object) error {
				return sequenceOptions(a, o, catalog.TypeRef{}, options)
			}),
		)
	}
	return scriptOf(a, "", steps...), nil
}

func dropIdentity(table *catalog.Object, c *catalog.Column, missingOK bool) error {
	if c.Identity != "" {
		c.Identity, c.Sequence = "", 0
	} else if !missingOK {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`column "%s" of relation "%s" is not an identity column`, c.Name, table.Name)
	}
	return nil
}

func dropNotNull(table *catalog.Object, c *catalog.Column) error {
	if key := table.PrimaryKey(); key != nil && slices.Contains(key.Columns, c.ID) {
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" is in a primary key`, c.Name)
	}
	isIdentity := func(key catalog.Constraint) bool {
		return key.OID == table.Table().ReplicaKey && slices.Contains(key.Columns, c.ID)
	}
	if table.Kind == catalog.Table && slices.ContainsFunc(table.Constraints(), isIdentity) {
		return invalidForTable(`column "%s" is in index used as replica identity`, c.Name)
	}
	c.NotNull = false
	return nil
}

// setDefault drops the default if the value is nil.
func setDefault(a *query.Analyzer, c *catalog.Column, value *pg.Node) (err error) {
	c.Default = nil
	if value != nil {
		c.Default, err = recordDefault(a, value, *c, nil)
	}
	return err
}

// alterType reads the rows as they are before it changes the column, and stores them after.
func alterType(a *query.Analyzer, table *catalog.Object, i int, n *pg.ColumnDef) (command.Command, error) {
	if user := a.Catalog.UserOf(table, table.Columns()[i].ID); user != nil {
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			`cannot alter type of a column used by %s "%s"`, user.Kind, user.Name)
	}
	to, err := a.TypeName(n.TypeName)
	if err != nil {
		return nil, err
	}
	collation, err := a.DeclaredCollation(n.CollClause, to)
	if err != nil {
		return nil, err
	}
	before, err := dml.NewTarget(a, table)
	if err != nil {
		return nil, err
	}
	scan, own, _, err := before.Read()
	if err != nil {
		return nil, err
	}
	row := query.Values(own.Own)
	if n.RawDefault != nil {
		if row[i], err = a.OverColumns(n.RawDefault, "transform expressions", table, row); err != nil {
			return nil, err
		}
	}
	retype := editing(table.OID, func(a *query.Analyzer, o *catalog.Object) error {
		c := &o.Columns()[i]
		c.Type, c.Collation = catalog.RefOf(to), collation
		c.Tuning.Storage, c.Tuning.Compression = "", ""
		if o.HoldsRows() {
			o.SetStorage(nil)
		}
		return checkRetyped(a, o, c.ID)
	})
	convertRows := func(a *query.Analyzer) (command.Command, error) {
		t, err := dml.NewTarget(a, a.Catalog.Object(table.OID))
		if err == nil {
			_, err = t.Assign(nil, i) // its default must still suit it
		}
		if err == nil {
			row[i], err = t.Assign(row[i], i)
		}
		if err != nil || table.Kind != catalog.Table || table.IsPartitioned() {
			return nil, err
		}
		return t.Rewrite(scan, row)
	}
	steps := []step{typingLiterals(table.OID, i), retype, convertRows}
	for _, key := range a.Catalog.Referrers(table) { // whose rows may have lost their parents
		if slices.Contains(key.ParentColumns, table.Columns()[i].ID) {
			steps = slices.Insert(steps, 0, locking(key.Child))
			for _, leaf := range a.Catalog.Leaves(key.Child) {
				steps = append(steps, validating(leaf.OID))
			}
		}
	}
	return scriptOf(a, "", steps...), nil
}

// checkRetyped makes sure that a table's foreign keys, and the users of its row type, allow a column's new type.
func checkRetyped(a *query.Analyzer, table *catalog.Object, column int) error {
	for _, c := range table.Constraints() {
		if parent := a.Catalog.Object(c.Parent); parent != nil {
			if err := checkForeignTypes(a, table, parent, c); err != nil {
				return err
			}
		}
	}
	for _, key := range a.Catalog.Referrers(table) {
		if !slices.Contains(key.ParentColumns, column) {
			continue
		}
		if table.IsPartitioned() || table.IsPartition() {
			return pgerr.Unsupported("altering the type of a partitioned table's column that a foreign key refers to")
		}
		if err := checkForeignTypes(a, key.Child, table, key.Constraint); err != nil {
			return err
		}
	}
	return checkShapeFree(a, table)
}

// typingLiterals returns the step that fixes the types of the literals in a column's default, checks and indexes.
// They would otherwise be read as the column's new type, and could change their values.
func typingLiterals(oid catalog.OID, place int) step {
	return func(a *query.Analyzer) (command.Command, error) {
		table := a.Catalog.Object(oid)
		column := table.Columns()[place]
		var revised []*catalog.Object
		for _, o := range a.Catalog.WithOwned(oid) {
			texts := o.TextsWith(table, column.ID)
			if o == table && column.Default != nil && !column.Generated {
				texts = append(texts, column.Default)
			}
			edited := o
			for _, old := range texts {
				typed, err := stored.WithTypedLiterals(a.Context, o, old)
				if err != nil {
					return nil, err
				}
				edited = edited.WithText(old, typed)
			}
			if edited != o {
				revised = append(revised, edited)
			}
		}
		return &command.Define{Change: func(e *catalog.Editor) error {
			for _, edited := range revised {
				if err := e.Replace(edited); err != nil {
					return err
				}
			}
			return nil
		}}, nil
	}
}
