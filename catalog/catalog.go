// Package catalog holds schemas, tables and views as immutable snapshots, and
// the registry of what packs inject.
//
// This package is not API: it may change in any release.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The schemas that every catalog starts with.
const (
	SystemSchema = "pg_catalog"
	PublicSchema = "public"
)

// OID identifies a relation through renames.
type OID uint32

// PostgreSQL gives the OIDs below this to built-in objects.
const firstUserOID = 16384

var oidsGiven atomic.Uint32

// NewOID returns an OID that no object has. The next two are free too, for a type and its arrays.
func NewOID() OID { return OID(firstUserOID + 3*(oidsGiven.Add(1)-1)) }

// Relation is a table or a view. It is never changed once it is in a catalog.
type Relation struct {
	OID          OID
	Schema, Name string
	// Columns is nil for a table of files, whose columns are whatever they have now.
	Columns []Column
	Source  plan.Source
	View    *View
}

// Column is a column of a relation made with SQL.
type Column struct {
	types.Field
	Default expr.Expr
	NotNull bool
}

// View is a query with what its names meant when it was created.
type View struct {
	// SQL is the CREATE VIEW statement.
	SQL   string
	Packs []string
	// Uses has an entry for each relation that the query names, in the order in which it does.
	Uses []Use
}

// Use binds a name in a view to a relation and to the names that its columns had.
type Use struct {
	Relation OID
	Columns  []string
}

// RowType returns the type of the relation's rows, which have these fields now.
func (r *Relation) RowType(fields []types.Field) *types.Type {
	return types.Composite(r.Name, uint32(r.OID)+1, fields...)
}

// Kind returns "table" or "view".
func (r *Relation) Kind() string {
	if r.View != nil {
		return "view"
	}
	return "table"
}

type qualifiedName struct{ schema, name string }

// Catalog is one snapshot. It is safe to share: a [Change] works on a copy.
type Catalog struct {
	schemas   map[string]bool
	relations map[OID]*Relation
	names     map[qualifiedName]OID
}

// Change edits a catalog. A transaction applies its changes again to each newer
// snapshot, so a change checks for itself that it can be made.
type Change func(*Editor) error

// New returns a catalog without relations.
func New() *Catalog {
	return &Catalog{map[string]bool{SystemSchema: true, PublicSchema: true}, map[OID]*Relation{}, map[qualifiedName]OID{}}
}

// Apply returns the catalog with the changes made.
func (c *Catalog) Apply(changes ...Change) (*Catalog, error) {
	e := &Editor{Catalog{maps.Clone(c.schemas), maps.Clone(c.relations), maps.Clone(c.names)}}
	for _, change := range changes {
		if err := change(e); err != nil {
			return nil, err
		}
	}
	return &e.Catalog, nil
}

// HasSchema reports whether the schema exists.
func (c *Catalog) HasSchema(name string) bool { return c.schemas[name] }

// Relation returns the relation that has the OID, or nil.
func (c *Catalog) Relation(oid OID) *Relation { return c.relations[oid] }

// Find returns the relation of that name in the first of the schemas that has one, or nil.
func (c *Catalog) Find(name string, schemas ...string) *Relation {
	for _, schema := range schemas {
		if oid, ok := c.names[qualifiedName{schema, name}]; ok {
			return c.relations[oid]
		}
	}
	return nil
}

// Relations returns those that pass a test, oldest first.
func (c *Catalog) Relations(test func(*Relation) bool) (found []*Relation) {
	for _, r := range c.relations {
		if test(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *Relation) int { return cmp.Compare(a.OID, b.OID) })
	return found
}

// Editor is a private copy of a catalog that a [Change] is working on.
type Editor struct{ Catalog }

// NoSuchSchema is the error for a schema that does not exist.
func NoSuchSchema(name string) error {
	return pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name)
}

var errConcurrentDrop = pgerr.New(pgerr.SerializationFailure, "could not serialize access: a relation was dropped concurrently")

// CreateSchema adds a schema.
func (e *Editor) CreateSchema(name string) error {
	if e.schemas[name] {
		return pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists`, name)
	}
	e.schemas[name] = true
	return nil
}

// RenameSchema moves a schema's relations to a new name.
func (e *Editor) RenameSchema(from, to string) error {
	if err := e.CreateSchema(to); err != nil {
		return err
	}
	for _, r := range e.Relations(func(r *Relation) bool { return r.Schema == from }) {
		if err := e.Alter(r.OID, func(r *Relation) { r.Schema = to }); err != nil {
			return err
		}
	}
	return e.DropSchema(from, false)
}

// DropSchema removes a schema, and with cascade what is in it.
func (e *Editor) DropSchema(name string, cascade bool) error {
	contents := e.Relations(func(r *Relation) bool { return r.Schema == name })
	switch {
	case !e.schemas[name]:
		return NoSuchSchema(name)
	case contents != nil && !cascade:
		return stillNeeded("schema", name, contents[0])
	}
	delete(e.schemas, name)
	return e.Drop(contents, true)
}

// Create adds a relation.
func (e *Editor) Create(r *Relation) error {
	switch {
	case !e.schemas[r.Schema]:
		return NoSuchSchema(r.Schema)
	case r.Schema == SystemSchema:
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, r.Schema, r.Name)
	case e.Find(r.Name, r.Schema) != nil:
		return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, r.Name)
	case r.View != nil && slices.ContainsFunc(r.View.Uses, func(u Use) bool { return u.Relation != r.OID && e.relations[u.Relation] == nil }):
		return errConcurrentDrop
	}
	e.relations[r.OID], e.names[qualifiedName{r.Schema, r.Name}] = r, r.OID
	return nil
}

// Alter replaces a relation with an edited copy.
func (e *Editor) Alter(oid OID, edit func(*Relation)) error {
	old := e.relations[oid]
	if old == nil {
		return errConcurrentDrop
	}
	edited := *old
	edit(&edited)
	e.remove(old)
	return e.Create(&edited)
}

func (e *Editor) remove(r *Relation) {
	delete(e.relations, r.OID)
	delete(e.names, qualifiedName{r.Schema, r.Name})
}

// Drop removes relations, and with cascade the views that use them.
func (e *Editor) Drop(relations []*Relation, cascade bool) error {
	for _, r := range relations {
		if current := e.relations[r.OID]; current != nil {
			e.remove(current)
		}
	}
	for _, dropped := range relations {
		users := e.Relations(func(r *Relation) bool {
			return r.View != nil && slices.ContainsFunc(r.View.Uses, func(u Use) bool { return u.Relation == dropped.OID })
		})
		if users != nil && !cascade {
			return stillNeeded(dropped.Kind(), dropped.Name, users[0])
		}
		if err := e.Drop(users, true); err != nil {
			return err
		}
	}
	return nil
}

func stillNeeded(kind, name string, user *Relation) error {
	return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s %s because other objects depend on it", kind, name).
		WithDetail("%s %s depends on %s %s", user.Kind(), user.Name, kind, name).
		WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
}
