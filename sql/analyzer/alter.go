package analyzer

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func objectKind(t pg.ObjectType) string {
	return strings.ReplaceAll(strings.TrimPrefix(t.String(), "OBJECT_"), "_", " ")
}

// findKind finds a relation that must be of the kind TABLE or VIEW.
func (a *analyzer) findKind(name []string, kind string) (*catalog.Relation, error) {
	r, err := a.findRelation(name)
	if err == nil && !strings.EqualFold(r.Kind(), kind) {
		return r, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, r.Name, strings.ToLower(kind))
	}
	return r, err
}

func (a *analyzer) drop(n *pg.DropStmt) (Command, error) {
	kind, cascade := objectKind(n.RemoveType), n.Behavior == pg.DropBehavior_DROP_CASCADE
	define := &Define{Tag: "DROP " + kind}
	var relations []*catalog.Relation
	var schemas []string
	for _, object := range n.Objects {
		var missing error
		switch name := object.GetString_().GetSval(); {
		case kind == "TABLE" || kind == "VIEW":
			r, err := a.findKind(names(object.GetList().Items), kind)
			if r == nil {
				missing = err
				break
			}
			if err != nil {
				return nil, err
			}
			relations = append(relations, r)
		case kind != "SCHEMA":
			return nil, pgerr.Unsupported("%s", define.Tag)
		case name == catalog.SystemSchema:
			return nil, pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop schema %s because it is required by the database system", name)
		case a.Catalog.HasSchema(name):
			schemas = append(schemas, name)
		default:
			missing = catalog.NoSuchSchema(name)
		}
		if missing != nil && !n.MissingOk {
			return nil, missing
		} else if missing != nil {
			define.Notices = append(define.Notices, skipping(missing))
		}
	}
	define.Change = func(e *catalog.Editor) error {
		for _, schema := range schemas {
			if err := e.DropSchema(schema, cascade); err != nil {
				return err
			}
		}
		return e.Drop(relations, cascade)
	}
	return define, nil
}

// alter edits a relation. ALTER TABLE takes views too, as in PostgreSQL.
func (a *analyzer) alter(kind string, name *pg.RangeVar, missingOK bool, plan func(*catalog.Relation) (func(*catalog.Relation), error)) (Command, error) {
	tag := "ALTER " + kind
	if kind != "TABLE" && kind != "VIEW" {
		return nil, pgerr.Unsupported("%s", tag)
	}
	r, err := a.findKind(nameParts(name), kind)
	switch {
	case r == nil && missingOK:
		return skipped(tag, err), nil
	case r == nil || err != nil && kind == "VIEW":
		return nil, err
	}
	edit, err := plan(r)
	return &Define{Tag: tag, Change: func(e *catalog.Editor) error { return e.Alter(r.OID, edit) }}, err
}

func (a *analyzer) rename(n *pg.RenameStmt) (Command, error) {
	switch n.RenameType {
	case pg.ObjectType_OBJECT_SCHEMA:
		if strings.HasPrefix(n.Newname, "pg_") || strings.HasPrefix(n.Subname, "pg_") {
			return nil, pgerr.New(pgerr.ReservedName, `the prefix "pg_" is reserved for system schemas`)
		}
		return &Define{Tag: "ALTER SCHEMA", Change: func(e *catalog.Editor) error { return e.RenameSchema(n.Subname, n.Newname) }}, nil
	case pg.ObjectType_OBJECT_COLUMN:
		return a.alter(objectKind(n.RelationType), n.Relation, n.MissingOk, func(r *catalog.Relation) (func(*catalog.Relation), error) {
			columns, err := renameColumn(r, n.Subname, n.Newname)
			return func(r *catalog.Relation) { r.Columns = columns }, err
		})
	}
	return a.alter(objectKind(n.RenameType), n.Relation, n.MissingOk, func(r *catalog.Relation) (func(*catalog.Relation), error) {
		return func(r *catalog.Relation) { r.Name = n.Newname }, a.exists(&catalog.Relation{Schema: r.Schema, Name: n.Newname})
	})
}

func renameColumn(r *catalog.Relation, from, to string) ([]catalog.Column, error) {
	named := func(name string) int {
		return slices.IndexFunc(r.Columns, func(c catalog.Column) bool { return c.Name == name })
	}
	switch {
	case r.Columns == nil:
		return nil, pgerr.Unsupported("renaming a column of a table that is read from files")
	case named(from) < 0:
		return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, from)
	case named(to) >= 0:
		return nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, to, r.Name)
	}
	columns := slices.Clone(r.Columns)
	columns[named(from)].Name = to
	return columns, nil
}

func (a *analyzer) setSchema(n *pg.AlterObjectSchemaStmt) (Command, error) {
	return a.alter(objectKind(n.ObjectType), n.Relation, n.MissingOk, func(r *catalog.Relation) (func(*catalog.Relation), error) {
		if r.Schema == a.TempSchema || strings.HasPrefix(n.Newschema, "pg_temp") {
			return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
		}
		return func(r *catalog.Relation) { r.Schema = n.Newschema }, nil
	})
}
