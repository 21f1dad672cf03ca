package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// keyIndex returns the index of a primary key or a unique constraint that a list of names means, or nil.
func keyIndex(a *query.Analyzer, name *pg.Node) *index {
	parts := append([]string{""}, syntax.Names(name.GetList().GetItems())...)
	n := &pg.RangeVar{Schemaname: parts[len(parts)-2], Relname: parts[len(parts)-1]}
	table := tableOfKey(a, n)
	if table == nil {
		return nil
	}
	return &index{table: table, key: &table.Constraints()[table.ConstraintNamed(n.Relname)]}
}

func (x index) editKey(a *query.Analyzer, edit func(*catalog.Constraint)) (command.Command, error) {
	return redefine(a, x.table, func(o *catalog.Object) error {
		edit(&o.Constraints()[o.ConstraintNamed(x.key.Name)])
		return nil
	})
}

// alterIndex is ALTER INDEX, or ALTER TABLE of an index.
func alterIndex(a *query.Analyzer, n *pg.AlterTableStmt) command.Command {
	var steps []step
	for _, cmd := range n.Cmds {
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) {
			x, err := findIndex(a, n.Relation)
			if err != nil {
				return nil, err
			}
			return x.alter(a, cmd.GetAlterTableCmd())
		})
	}
	return scriptOf(a, "", steps...)
}

func (x index) alter(a *query.Analyzer, n *pg.AlterTableCmd) (command.Command, error) {
	switch n.Subtype {
	case pg.AlterTableType_AT_ChangeOwner:
		owned := &catalog.Object{Kind: catalog.Index, Name: x.name(), Access: x.table.Access}
		return changeOwner(a, owned, n.Newowner)
	case pg.AlterTableType_AT_SetTableSpace:
		return nil, methods.CheckTablespace(n.Name)
	case pg.AlterTableType_AT_SetStatistics:
		return x.setStatistics(a, n)
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		if !x.table.IsPartitioned() {
			return x.setOptions(a, n)
		}
	}
	return nil, pgerr.New(pgerr.WrongObjectType, `this ALTER action cannot be performed on the index "%s"`, x.name())
}

func (x index) setOptions(a *query.Analyzer, n *pg.AlterTableCmd) (command.Command, error) {
	check := methods.IndexMethods[x.shape(a).Method].Parameters.Check
	if x.object == nil {
		options, err := editedOptions(x.key.IndexOptions, n, check)
		if err != nil {
			return nil, err
		}
		return x.editKey(a, func(key *catalog.Constraint) { key.IndexOptions = options })
	}
	return redefine(a, x.object, func(o *catalog.Object) (err error) {
		o.Index().StorageOptions, err = editedOptions(o.StorageOptions(), n, check)
		return err
	})
}

func (x index) setStatistics(a *query.Analyzer, n *pg.AlterTableCmd) (command.Command, error) {
	number := int(n.Num)
	if x.object != nil && x.object.ColumnNamed(n.Name) >= 0 {
		number = x.object.Columns()[x.object.ColumnNamed(n.Name)].ID
	}
	switch {
	case number > len(x.shape(a).Elements):
		return nil, pgerr.New(pgerr.UndefinedColumn,
			`column number %d of relation "%s" does not exist`, number, x.name())
	case x.object == nil || x.object.ColumnWith(number) < 0:
		return nil, neverSupported("cannot alter statistics on a column of an index that is not an expression")
	}
	return redefine(a, x.object, func(o *catalog.Object) error { return tune(a, o.Column(number), n) })
}
