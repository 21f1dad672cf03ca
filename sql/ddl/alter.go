package ddl

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// checkOwn refuses to rename or drop what SQL did not make.
func checkOwn(o *catalog.Object) error {
	if o.Kind == catalog.Database {
		return pgerr.Unsupported("renaming the database")
	}
	if o.IsBeyondSQL() {
		return pgerr.New(pgerr.WrongObjectType,
			`table "%s" is served from %s, so SQL cannot rename, move or drop it`, o.Name, o.Provider)
	}
	return nil
}

// findAltered finds what ALTER names. ALTER TABLE takes any relation, as in PostgreSQL.
func findAltered(
	a *query.Analyzer, t pg.ObjectType, relation *pg.RangeVar, object *pg.Node,
) (o *catalog.Object, err error) {
	switch {
	case t == pg.ObjectType_OBJECT_TABLE:
		o, err = a.FindRelation(syntax.NameParts(relation))
	case relation != nil:
		o, err = findObject(a, t, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: relation}})
	default:
		o, err = findObject(a, t, object)
	}
	if err != nil {
		return nil, err
	}
	return o, cmp.Or(a.Privileges.NeedOwner(o), checkOwn(o))
}

// renamedType returns the kind of object that RENAME is about, or is about a part of.
func renamedType(n *pg.RenameStmt) pg.ObjectType {
	switch n.RenameType {
	case pg.ObjectType_OBJECT_COLUMN, pg.ObjectType_OBJECT_ATTRIBUTE:
		return n.RelationType
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return pg.ObjectType_OBJECT_TABLE
	case pg.ObjectType_OBJECT_DOMCONSTRAINT:
		return pg.ObjectType_OBJECT_DOMAIN
	}
	return n.RenameType
}

func renamedKind(n *pg.RenameStmt) string { return objectKind(renamedType(n)) }

func rename(a *query.Analyzer, n *pg.RenameStmt) (command.Command, error) {
	if n.RenameType == pg.ObjectType_OBJECT_ROLE {
		return renameRole(a, n)
	}
	if n.RenameType == pg.ObjectType_OBJECT_TRIGGER || n.RenameType == pg.ObjectType_OBJECT_POLICY {
		return renamePartOfTable(a, n)
	}
	if n.RenameType == pg.ObjectType_OBJECT_INDEX || n.RenameType == pg.ObjectType_OBJECT_TABLE {
		if table := tableOfKey(a, n.Relation); table != nil {
			return renameKey(a, table, n)
		}
	}
	if define, err := renameOutside(a, n); define != nil || err != nil {
		return define, err
	}
	object := n.Object
	if n.RenameType == pg.ObjectType_OBJECT_SCHEMA {
		object = pg.MakeStrNode(n.Subname)
	}
	o, err := findAltered(a, renamedType(n), n.Relation, object)
	if err != nil {
		return unlessMissing(err, n.MissingOk)
	}
	if o.Kind == catalog.Schema {
		if err := cmp.Or(a.Privileges.NeedCreate(o), checkSchemaName(n.Newname)); err != nil {
			return nil, err
		}
		return &command.Define{Change: func(e *catalog.Editor) error { return e.RenameSchema(o, n.Newname) }}, nil
	}
	if n.Subname != "" && o.IsExternal() {
		return nil, pgerr.Unsupported("renaming a column of a lake table")
	}
	if n.Subname != "" {
		return renameInFamily(a, o, n)
	}
	return redefine(a, o, func(edited *catalog.Object) error {
		edited.Name = n.Newname
		return cmp.Or(a.Privileges.NeedCreate(edited), clash(a, edited))
	})
}

func renameColumn(o *catalog.Object, from, to string) error {
	i := o.ColumnNamed(from)
	switch {
	case i < 0:
		return query.NoSuchColumn(o, from)
	case o.ColumnSpelled(to) >= 0:
		return duplicateColumn(o, to)
	}
	o.Columns()[i].Name = to
	return nil
}

func duplicateColumn(o *catalog.Object, name string) error {
	return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, o.Name)
}

func renameConstraint(o *catalog.Object, from, to string) error {
	i := o.ConstraintNamed(from)
	switch {
	case i < 0:
		return pgerr.New(pgerr.UndefinedObject, `constraint "%s" for "%s" does not exist`, from, o.Name)
	case o.ConstraintNamed(to) >= 0:
		return duplicateConstraint(o, to)
	}
	o.Constraints()[i].Name = to
	return nil
}

func duplicateConstraint(o *catalog.Object, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for "%s" already exists`, name, o.Name)
}

// tableOfKey returns the table whose primary key or unique constraint has an index of some name, or nil.
func tableOfKey(a *query.Analyzer, index *pg.RangeVar) *catalog.Object {
	if _, err := a.FindRelation(syntax.NameParts(index)); !pgerr.Is(err, pgerr.UndefinedTable) {
		return nil
	}
	schemas := append([]string{a.TempSchema}, a.SearchPath...)
	if schema, _, _ := a.SplitName(syntax.NameParts(index)); schema != "" {
		schemas = []string{schema}
	}
	for _, schema := range schemas {
		if table := a.Catalog.TableWithKey(schema, index.Relname); table != nil {
			return table
		}
	}
	return nil
}

// renameKey renames a constraint by way of its index, which has the same name.
func renameKey(a *query.Analyzer, table *catalog.Object, n *pg.RenameStmt) (command.Command, error) {
	if err := cmp.Or(a.Privileges.NeedOwner(table), a.Privileges.NeedCreate(table)); err != nil {
		return nil, err
	}
	if a.Catalog.IsRelationName(table.Schema, n.Newname) {
		return nil, duplicateRelation(n.Newname)
	}
	return rename(a, &pg.RenameStmt{
		RenameType: pg.ObjectType_OBJECT_TABCONSTRAINT, Subname: n.Relation.Relname, Newname: n.Newname,
		Relation: &pg.RangeVar{Schemaname: table.Schema, Relname: table.Name},
	})
}

func setSchema(a *query.Analyzer, n *pg.AlterObjectSchemaStmt) (command.Command, error) {
	o, err := findAltered(a, n.ObjectType, n.Relation, n.Object)
	if err != nil {
		return unlessMissing(err, n.MissingOk)
	}
	if o.IsTemporary() || o.Schema == "" || strings.HasPrefix(n.Newschema, "pg_temp") {
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"cannot move this object, or any into or out of a temporary schema")
	}
	if err := a.Privileges.NeedSchema(n.Newschema, catalog.Create); err != nil {
		return nil, err
	}
	return &command.Define{Change: func(e *catalog.Editor) error { return e.Move(o.OID, n.Newschema) }}, nil
}
