// Package catalog holds what the database has as immutable snapshots, and declares where tables' rows may come from.
//
// A snapshot is a persistent map from OID to [Object]. A [Change] gives a new snapshot that shares all but the changed
// objects with the old, so its cost does not grow with the catalog. An object is never edited in place: two snapshots
// have the same pointer exactly if the object has not changed. Objects refer to each other by OID and to columns by ID,
// so a rename touches nothing else, and [Editor.Drop] finds what depends on an object by those references.
//
// This package is not API: it may change in any release.
package catalog

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/benbjohnson/immutable"
)

// The schemas that every catalog has.
const (
	SystemSchema      = "pg_catalog"
	InformationSchema = "information_schema"
	ProductSchema     = "pgspark"
	PublicSchema      = "public"
)

// IsSystemSchema reports whether a schema holds only what the server puts there.
func IsSystemSchema(name string) bool {
	return name == SystemSchema || name == InformationSchema || name == ProductSchema
}

// IsTemporary reports whether an object lasts only as long as a session.
func (o *Object) IsTemporary() bool {
	return strings.HasPrefix(o.Schema, "pg_temp_") || o.Kind == Schema && strings.HasPrefix(o.Name, "pg_temp_")
}

// FirstUserOID is above those that PostgreSQL gives to built-in objects.
const FirstUserOID = 16384

type key struct {
	class        Class
	schema, name string
}

func (o *Object) key() key {
	if o.Kind == Extension { // its schema is that of its members, and its name is the database's
		return key{o.Kind.Class(), "", o.Name}
	}
	return key{o.Kind.Class(), o.Schema, o.Name}
}

// SchemaOfPack returns the schema that CREATE EXTENSION has put a pack's members in, or else pg_catalog.
func (c *Catalog) SchemaOfPack(pack string) string {
	if o := c.Find(Extension.Class(), pack, ""); o != nil && o.Schema != "" {
		return o.Schema
	}
	return SystemSchema
}

// Catalog is one snapshot. It is safe to share: a [Change] works on a copy.
type Catalog struct {
	objects *immutable.SortedMap[OID, *Object]
	names   index[key]
	// keys has the tables by the names of their keys' indexes, which are no objects.
	keys index[key]
	// users has, for an object, those that mention it.
	users index[OID]
	// kinds has the objects of each.
	kinds index[Kind]
	// onCommit has, for a temporary schema, its tables that have ON COMMIT.
	onCommit index[string]
	// provided has, for a provider, the objects that it made and those that keep a name from it.
	provided index[string]
	// lastOID is shared by all snapshots, so that two transactions never take the same.
	lastOID *atomic.Uint32
	// edits is taken anew from lastEdit, which all snapshots share, by every change but one of rows.
	edits    uint64
	lastEdit *atomic.Uint64
}

// Change edits a catalog. A transaction applies its changes again to each newer
// snapshot, so a change checks for itself that it can be made.
type Change func(*Editor) error

// New returns the catalog of a new database.
func New() *Catalog {
	return Of([]*Object{{OID: PublicSchemaOID, Kind: Schema, Name: PublicSchema}}, 0)
}

// Of returns the catalog of objects that were stored.
func Of(objects []*Object, lastOID OID) *Catalog {
	e := &Editor{Catalog: Catalog{
		objects:  immutable.NewSortedMap[OID, *Object](byOID{}),
		names:    newIndex[key](),
		keys:     newIndex[key](),
		users:    newIndex[OID](),
		kinds:    newIndex[Kind](),
		onCommit: newIndex[string](),
		provided: newIndex[string](),
		lastOID:  &atomic.Uint32{},
		lastEdit: &atomic.Uint64{},
	}}
	e.lastOID.Store(uint32(max(lastOID, FirstUserOID)))
	for _, o := range objects {
		if o.OID == PublicSchemaOID && o.Grants == nil {
			o.Access = PublicSchemaAccess()
		}
		e.put(o)
	}
	for _, o := range builtIn() {
		if e.Object(o.OID) == nil {
			e.put(o)
		}
	}
	return &e.Catalog
}

// NewOID returns an OID that no object has had. The next two are free too, for a type and its arrays.
func (c *Catalog) NewOID() OID { return OID(c.lastOID.Add(3)) }

// LastOID returns the highest that NewOID has given.
func (c *Catalog) LastOID() OID { return OID(c.lastOID.Load()) }

// Apply returns the catalog with the changes made, and the objects that they made, altered or dropped.
func (c *Catalog) Apply(changes ...Change) (_ *Catalog, touched []OID, _ error) {
	e := &Editor{Catalog: *c}
	for _, change := range changes {
		if err := change(e); err != nil {
			return nil, nil, err
		}
	}
	slices.Sort(e.touched)
	return &e.Catalog, slices.Compact(e.touched), nil
}

// HasSchema reports whether the schema exists.
func (c *Catalog) HasSchema(name string) bool {
	return IsSystemSchema(name) || c.Find(Schema.Class(), name, "") != nil
}

// Object returns the object that has the OID, or nil.
func (c *Catalog) Object(oid OID) *Object {
	o, _ := c.objects.Get(oid)
	return o
}

// Find returns the object of that name in the first of the schemas that has one, or nil. Some kinds are in the schema "".
func (c *Catalog) Find(class Class, name string, schemas ...string) *Object {
	for _, schema := range schemas {
		for oid := range c.names.get(key{class, schema, name}) {
			return c.Object(oid)
		}
	}
	return nil
}

// Overloads returns all the objects of that name in the schemas, in their order.
func (c *Catalog) Overloads(class Class, name string, schemas ...string) (found []*Object) {
	for _, schema := range schemas {
		for oid := range c.names.get(key{class, schema, name}) {
			found = append(found, c.Object(oid))
		}
	}
	return found
}

// All returns the objects that pass a test, oldest first.
func (c *Catalog) All(test func(*Object) bool) (found []*Object) {
	for objects := c.objects.Iterator(); !objects.Done(); {
		if _, o, _ := objects.Next(); test(o) {
			found = append(found, o)
		}
	}
	return found
}

// OfKind returns the objects of a kind, oldest first.
func (c *Catalog) OfKind(kind Kind) (found []*Object) {
	for oid := range c.kinds.get(kind) {
		found = append(found, c.Object(oid))
	}
	return found
}

// OfProvider returns the objects that a provider made, and those that are the rivals of its tables, oldest first.
func (c *Catalog) OfProvider(name string) (found []*Object) {
	for oid := range c.provided.get(name) {
		found = append(found, c.Object(oid))
	}
	return found
}

func (o *Object) providers() []string {
	return slices.DeleteFunc([]string{o.Provider, o.Rival().Provider}, func(name string) bool { return name == "" })
}

// WithCommitActions returns the tables of a temporary schema that are emptied or dropped by each commit.
func (c *Catalog) WithCommitActions(schema string) (found []*Object) {
	for oid := range c.onCommit.get(schema) {
		found = append(found, c.Object(oid))
	}
	return found
}

// usersOf returns those that pass a test, oldest first, among the objects that mention one.
func (c *Catalog) usersOf(oid OID, test func(*Object) bool) (found []*Object) {
	for user := range c.users.get(oid) {
		if o := c.Object(user); test(o) {
			found = append(found, o)
		}
	}
	return found
}

// OwnedBy returns a table's indexes, sequences, triggers and policies.
func (c *Catalog) OwnedBy(table OID) []*Object {
	return c.usersOf(table, func(o *Object) bool { return o.Owner == table })
}

// WithOwned returns an object, if it is there, and then what it owns.
func (c *Catalog) WithOwned(oid OID) []*Object {
	if c.Object(oid) == nil {
		return nil
	}
	return append([]*Object{c.Object(oid)}, c.OwnedBy(oid)...)
}

// Reference is a foreign key, with the table that has it.
type Reference struct {
	Child *Object
	Constraint
}

// ReferencesTo returns the foreign keys that refer to a table.
func (c *Catalog) ReferencesTo(parent *Object) (found []Reference) {
	for oid := range c.users.get(parent.OID) {
		child := c.Object(oid)
		for _, constraint := range child.Constraints() {
			if constraint.Parent == parent.OID {
				found = append(found, Reference{child, constraint})
			}
		}
	}
	return found
}
