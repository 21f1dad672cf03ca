package ddl

import (
	"cmp"
	"context"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func drop(a *query.Analyzer, n *pg.DropStmt) (command.Command, error) {
	if n.Concurrent && (len(n.Objects) > 1 || n.Behavior == pg.DropBehavior_DROP_CASCADE) {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY takes one index, and no CASCADE")
	}
	define := &command.Define{Outside: map[*catalog.Object]func(context.Context) error{}}
	var objects []*catalog.Object
	for _, name := range n.Objects {
		o, err := findObject(a, n.RemoveType, name)
		if err != nil && n.RemoveType == pg.ObjectType_OBJECT_INDEX {
			if x := keyIndex(a, name); x != nil {
				return nil, pgerr.New(pgerr.DependentObjectsStillExist,
					"cannot drop index %s because a constraint on table %s requires it", x.name(), x.table.Name)
			}
		}
		if err == nil && n.Concurrent && a.Catalog.Object(o.Owner).IsPartitioned() && !o.IsTemporary() {
			return nil, neverSupported("cannot drop a partitioned index concurrently")
		}
		if err == nil {
			objects = append(objects, o)
			if err = needToDrop(a, o); isMovable(o) {
				define.Outside[o] = o.Storage().(catalog.MovableStorage).Drop()
			} else {
				err = cmp.Or(err, checkOwn(o), checkNotCopy(a, o))
			}
		}
		if err != nil {
			skip, err := unlessMissing(err, n.MissingOk)
			if err != nil {
				return nil, err
			}
			define.Notices = append(define.Notices, skip.(*command.Define).Notices...)
		}
	}
	cascade := n.Behavior == pg.DropBehavior_DROP_CASCADE
	objects = withTemporaryUsers(a, objects, define)
	define.Change = func(e *catalog.Editor) error { return e.Drop(objects, cascade) }
	return define, nil
}

// needToDrop lets the owner of a schema drop what others made in it.
func needToDrop(a *query.Analyzer, o *catalog.Object) error {
	schema := a.Catalog.Find(catalog.Schema.Class(), o.Schema, "")
	if schema != nil && !o.IsPartOfTable() && a.Privileges.Rights().Owns(schema) {
		return nil
	}
	return a.Privileges.NeedOwner(o)
}

// checkNotCopy refuses an index or a trigger that a partition has from its table.
func checkNotCopy(a *query.Analyzer, o *catalog.Object) error {
	if o.Inherits == 0 || o.Kind == catalog.Table {
		return nil
	}
	parent := a.Catalog.Object(a.Catalog.Object(o.Owner).Inherits)
	return pgerr.New(
		pgerr.DependentObjectsStillExist,
		"cannot drop %s %s because the table %s requires it",
		o.Kind,
		o.Name,
		parent.Name,
	)
}
