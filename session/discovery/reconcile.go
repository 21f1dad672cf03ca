package discovery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// reconciliation works out the changes that bring a catalog in step with one provider's listing.
type reconciliation struct {
	*catalog.Catalog
	provider string
	listing  *catalog.Listing

	changes  []catalog.Change
	problems []error
	// rivals has the listed tables whose names are taken, by the object that has the name.
	rivals map[catalog.OID]catalog.Rival
}

func reconcile(c *catalog.Catalog, provider string, listing *catalog.Listing) ([]catalog.Change, []error) {
	r := &reconciliation{Catalog: c, provider: provider, listing: listing, rivals: map[catalog.OID]catalog.Rival{}}
	for _, schema := range slices.Sorted(maps.Keys(listing.Schemas)) {
		r.addSchema(schema)
	}
	for _, o := range c.OfProvider(provider) {
		if o.Provider == provider {
			r.update(o)
		} else if _, isRival := r.rivals[o.OID]; !isRival {
			r.rivals[o.OID] = catalog.Rival{} // it was one
		}
	}
	for _, oid := range slices.Sorted(maps.Keys(r.rivals)) {
		if o := c.Object(oid); r.hasOtherRival(o) {
			r.alter(o, func(o *catalog.Object) { o.SetRival(r.rivals[oid]) })
		}
	}
	return r.changes, r.problems
}

func (r *reconciliation) hasOtherRival(o *catalog.Object) bool {
	return o.Rival() != r.rivals[o.OID] && cmp.Or(o.Rival().Provider, r.provider) == r.provider
}

func (r *reconciliation) addSchema(schema string) {
	tables := r.listing.Schemas[schema]
	switch {
	case r.HasSchema(schema):
	case schema != catalog.PublicSchema:
		r.create(&catalog.Object{Kind: catalog.Schema, Name: schema})
	case len(tables) > 0:
		r.problems = append(r.problems, pgerr.New(pgerr.InvalidSchemaName, "the schema public was dropped"))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		r.addTable(catalog.NewExternalTable(r.provider, schema, name, tables[name]))
	}
}

func (r *reconciliation) addTable(table *catalog.Object) {
	holder := cmp.Or(r.Find(catalog.Relations, table.Name, table.Schema), r.Find(catalog.Types, table.Name, table.Schema))
	switch {
	case holder == nil:
		r.create(table)
	case holder.Provider == catalog.LocatedProvider &&
		holder.Table().Options[catalog.LocationOption] == fmt.Sprint(table.Storage()):
		// SQL made it within a folder that is served.
	case holder.Provider != r.provider:
		rival := catalog.Rival{Provider: r.provider, Name: table.Name, Path: fmt.Sprint(table.Storage())}
		r.rivals[holder.OID] = rival
		r.problems = append(r.problems, rival.Error(holder))
	}
}

func (r *reconciliation) create(o *catalog.Object) {
	o.OID, o.Provider = r.NewOID(), r.provider
	o.Access = r.NewAccess(o, catalog.FirstRole)
	r.changes = append(r.changes, func(e *catalog.Editor) error { return e.Create(o) })
}

func (r *reconciliation) alter(o *catalog.Object, edit func(*catalog.Object)) {
	r.changes = append(r.changes, func(e *catalog.Editor) error { return e.Alter(o.OID, edit) })
}

// update follows a table or a schema that the catalog has already.
func (r *reconciliation) update(o *catalog.Object) {
	storage := r.listing.StorageOf(o)
	isGone := storage == nil && (o.Kind == catalog.Table || r.listing.Schemas[o.Name] == nil)
	drop := func(e *catalog.Editor) error { return e.Drop([]*catalog.Object{o}, false) }
	switch {
	case isGone && r.listing.Incomplete:
	case isGone && r.listing.Final && isBare(o) && r.allows(drop):
		r.changes = append(r.changes, drop)
	case o.Storage() != storage:
		r.alter(o, func(o *catalog.Object) { o.SetStorage(storage) })
	}
}

func (r *reconciliation) allows(change catalog.Change) bool {
	_, _, err := r.Apply(change)
	return err == nil
}

// isBare reports that nothing was said of an object with SQL.
func isBare(o *catalog.Object) bool {
	hasOptions := o.Kind == catalog.Table && (o.Table().Options != nil || o.RowSecurity().Enabled)
	hasGrants := o.Grants != nil || o.ColumnGrants != nil
	return o.Comment == "" && !hasOptions && !hasGrants && o.OwnedBy() == catalog.FirstRole
}
