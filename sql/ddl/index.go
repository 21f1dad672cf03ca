package ddl

import (
	"cmp"
	"reflect"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// index is what users know as one: an object that CREATE INDEX made, a key of a table, or both if the first is unique.
type index struct {
	table, object *catalog.Object
	key           *catalog.Constraint
}

func indexesOf(c *catalog.Catalog, table *catalog.Object) (all []index) {
	for i, key := range table.Constraints() {
		if key.IsKey() || key.Kind == catalog.ComputedKey {
			all = append(all, index{table, c.Object(key.OID), &table.Constraints()[i]})
		}
	}
	for _, o := range c.OwnedBy(table.OID) {
		if o.Kind == catalog.Index && !slices.ContainsFunc(all, func(x index) bool { return x.object == o }) {
			all = append(all, index{table: table, object: o})
		}
	}
	return all
}

func findIndex(a *query.Analyzer, n *pg.RangeVar) (index, error) {
	table := tableOfKey(a, n)
	if table == nil {
		o, err := a.FindRelation(syntax.NameParts(n))
		if err != nil {
			return index{}, err
		}
		if o.Kind != catalog.Index {
			return index{}, pgerr.New(pgerr.WrongObjectType, `"%s" is not an index`, o.Name)
		}
		table = a.Catalog.Object(o.Owner)
	}
	x, err := indexNamed(a, table, n.Relname)
	return x, cmp.Or(err, a.Privileges.NeedOwner(table))
}

func indexNamed(a *query.Analyzer, table *catalog.Object, name string) (index, error) {
	for _, x := range indexesOf(a.Catalog, table) {
		if x.name() == name {
			return x, nil
		}
	}
	if a.Catalog.IsRelationName(table.Schema, name) {
		return index{}, pgerr.New(pgerr.WrongObjectType, `"%s" is not an index for table "%s"`, name, table.Name)
	}
	return index{}, pgerr.New(pgerr.UndefinedObject, `index "%s" for table "%s" does not exist`, name, table.Name)
}

func (x index) name() string {
	if x.object != nil {
		return x.object.Name
	}
	return x.key.Name
}

func (x index) oid() catalog.OID {
	if x.object != nil {
		return x.object.OID
	}
	return x.key.OID
}

func (x index) inherits() catalog.OID {
	if x.object != nil {
		return x.object.Inherits
	}
	return x.key.Inherits
}

func (x index) isNotValid() bool {
	return x.key != nil && x.key.NotValid || x.object != nil && x.object.Index().NotValid
}

// heirIn returns a partition's copy, or nil.
func (x index) heirIn(c *catalog.Catalog, partition *catalog.Object) *index {
	for _, other := range indexesOf(c, partition) {
		if other.inherits() == x.oid() {
			return &other
		}
	}
	return nil
}

// shape leaves out the IDs of columns, which differ among the tables of a family.
func (x index) shape(a *query.Analyzer) (shape stored.IndexShape) {
	if x.object != nil {
		shape = stored.Deparser{Resolver: a.Resolver()}.Index(x.object)
	} else {
		shape = stored.ShapeOfKey(x.table, *x.key)
	}
	for i := range shape.Elements {
		shape.Elements[i].Column = 0
	}
	return shape
}

// canBeCopiedBy reports that a partition's index does the same. That of a constraint must be a constraint's too.
func (x index) canBeCopiedBy(a *query.Analyzer, other index) bool {
	if (x.key == nil) != (other.key == nil) || x.object == nil && other.object != nil {
		return false
	}
	isAlike := x.key == nil || x.key.NullsNotDistinct == other.key.NullsNotDistinct && x.key.Deferrable == other.key.Deferrable
	return isAlike && reflect.DeepEqual(x.shape(a), other.shape(a))
}

// editing returns the step that edits what the object and the key both say.
func (x index) editing(edit func(inherits *catalog.OID, notValid *bool)) step {
	return func(*query.Analyzer) (command.Command, error) {
		return &command.Define{Change: func(e *catalog.Editor) (err error) {
			if x.object != nil {
				err = e.Alter(x.oid(), func(o *catalog.Object) { edit(&o.Inherits, &o.Index().NotValid) })
			}
			return cmp.Or(err, e.Alter(x.table.OID, func(o *catalog.Object) {
				for i, c := range o.Constraints() {
					if c.OID == x.oid() {
						edit(&o.Constraints()[i].Inherits, &o.Constraints()[i].NotValid)
					}
				}
			}))
		}}, nil
	}
}

func (x index) linking(model catalog.OID) step {
	return x.editing(func(inherits *catalog.OID, _ *bool) { *inherits = model })
}

// copying returns the step that gives another table, which has columns of the same names, an index like this one.
func (x index) copying(oid, inherits catalog.OID) step {
	return func(a *query.Analyzer) (command.Command, error) {
		table, copyOID := a.Catalog.Object(oid), a.Catalog.NewOID()
		var steps []step
		var name string
		if x.object != nil {
			o := x.object.Clone()
			parts := []string{table.Name}
			for i, e := range (stored.Deparser{Resolver: a.Resolver()}).Index(o).Elements {
				if e.Column != 0 {
					parts = append(parts, x.table.Column(e.Column).Name)
				} else {
					parts = append(parts, o.Column(i+1).Name)
				}
			}
			name = freeRelationName(a, table.Schema, "idx", parts...)
			o.OID, o.Schema, o.Name, o.Owner, o.Inherits, o.Comment = copyOID, table.Schema, name, oid, inherits, ""
			o.Index().Text, o.Index().NotValid = reboundTo(o.Text(), x.table, table), false
			steps = append(steps, creating(o))
		}
		if x.key == nil {
			return scriptOf(a, "", steps...), nil
		}
		addKey := editing(oid, func(a *query.Analyzer, o *catalog.Object) error {
			key := constraintFor(*x.key, x.table, o)
			key.OID, key.Inherits, key.NotValid, key.IndexComment = copyOID, inherits, false, ""
			key.Name = cmp.Or(name, constraintName(a, o, key))
			err := checkKey(a, o, key)
			o.AddConstraint(key)
			return err
		})
		return scriptOf(a, "", append(steps, addKey, validating(oid))...), nil
	}
}

// keyUsingIndex makes a constraint of a unique index, which goes.
func keyUsingIndex(a *query.Analyzer, table *catalog.Object, n *pg.Constraint) (command.Command, error) {
	x, err := indexNamed(a, table, n.Indexname)
	switch {
	case err != nil:
		return nil, err
	case table.IsPartitioned():
		return nil, neverSupported("ALTER TABLE / ADD CONSTRAINT USING INDEX is not supported on partitioned tables")
	case x.object == nil:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`index "%s" is already associated with a constraint`, x.name())
	case x.key == nil || x.key.Kind != catalog.UniqueIndex:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on plain columns of the whole table`, x.name())
	}
	define := &command.Define{Change: func(e *catalog.Editor) error { return e.Drop([]*catalog.Object{x.object}, false) }}
	added := proto.Clone(n).(*pg.Constraint)
	added.Indexname, added.Conname, added.NullsNotDistinct = "", cmp.Or(n.Conname, x.name()), x.key.NullsNotDistinct
	for i, e := range (stored.Deparser{Resolver: a.Resolver()}).Index(x.object).Elements {
		if name := pg.MakeStrNode(table.Column(e.Column).Name); i < len(x.key.Columns) {
			added.Keys = append(added.Keys, name)
		} else {
			added.Including = append(added.Including, name)
		}
	}
	if added.Conname != x.name() {
		define.Notices = append(define.Notices, pgerr.New(pgerr.SuccessfulCompletion,
			`ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, x.name(), added.Conname))
	}
	// The key comes first, for the sake of foreign keys that rest on the index, and so needs a free name until then.
	final := added.Conname
	added.Conname = freeName([]string{final}, "new", func(name string) bool {
		return table.ConstraintNamed(name) >= 0 || a.Catalog.IsRelationName(table.Schema, name)
	})
	return scriptOf(a, "", constrain(table.OID, columnConstraint{Constraint: added}), given(define),
		editing(table.OID, func(_ *query.Analyzer, o *catalog.Object) error {
			return renameConstraint(o, added.Conname, final)
		}),
		validating(table.OID)), nil
}

// reindex only checks what it names, since no index is kept that could go bad.
func reindex(a *query.Analyzer, n *pg.ReindexStmt) (command.Command, error) {
	switch n.Kind {
	case pg.ReindexObjectType_REINDEX_OBJECT_INDEX:
		_, err := findIndex(a, n.Relation)
		return nil, err
	case pg.ReindexObjectType_REINDEX_OBJECT_TABLE:
		table, err := a.FindRelation(syntax.NameParts(n.Relation))
		if err != nil {
			return nil, err
		}
		if !table.HoldsRows() {
			return nil, wrongKind(table, catalog.Table)
		}
		return nil, a.Privileges.NeedOwner(table)
	case pg.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		schema, err := findSchemaOrExtension(a, catalog.Schema, n.Name)
		if err != nil {
			return nil, err
		}
		return nil, a.Privileges.NeedOwner(schema)
	}
	return nil, a.Privileges.NeedOwner(a.Catalog.Object(catalog.TheDatabase))
}
