package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func comment(a *query.Analyzer, n *pg.CommentStmt) (command.Command, error) {
	if n.Objtype == pg.ObjectType_OBJECT_EXTENSION && n.Object.GetString_().GetSval() == "plpgsql" {
		return nil, a.Privileges.NeedSuperuser("comment on plpgsql") // older dumps restate its comment, which is not kept
	}
	if n.Objtype == pg.ObjectType_OBJECT_INDEX {
		if x := keyIndex(a, n.Object); x != nil {
			return x.editKey(a, func(key *catalog.Constraint) { key.IndexComment = n.Comment })
		}
	}
	isOfDomain := n.Objtype == pg.ObjectType_OBJECT_DOMCONSTRAINT
	if n.Objtype != pg.ObjectType_OBJECT_COLUMN && n.Objtype != pg.ObjectType_OBJECT_TABCONSTRAINT && !isOfDomain {
		o, err := findObject(a, n.Objtype, n.Object)
		if err != nil {
			return nil, err
		}
		return redefine(a, o, func(o *catalog.Object) error {
			o.Comment = n.Comment
			return nil
		})
	}
	path := syntax.Names(n.Object.GetList().Items)
	if len(path) < 2 {
		return nil, syntax.Error("column name must be qualified")
	}
	table, err := findWithColumns(a, path[:len(path)-1])
	if isOfDomain {
		table, err = findKind(a, catalog.Domain, syntax.Names(n.Object.GetList().Items[0].GetTypeName().Names))
	}
	if err != nil {
		return nil, err
	}
	return redefine(a, table, func(o *catalog.Object) error {
		switch name := path[len(path)-1]; {
		case o.IsExternal():
			return pgerr.Unsupported("a comment on a part of a table that is read from files")
		case n.Objtype == pg.ObjectType_OBJECT_COLUMN && o.ColumnNamed(name) < 0:
			return query.NoSuchColumn(o, name)
		case n.Objtype == pg.ObjectType_OBJECT_COLUMN:
			o.Columns()[o.ColumnNamed(name)].Comment = n.Comment
		case o.ConstraintNamed(name) < 0:
			return pgerr.New(pgerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, o.Name)
		default:
			o.Constraints()[o.ConstraintNamed(name)].Comment = n.Comment
		}
		return nil
	})
}
