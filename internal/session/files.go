package session

import (
	"maps"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
)

// bindFiles gives the tables of files their sources. Such a table is stored by
// its name alone, so that its OID, its comment, its grants and the views on it last.
func (e *Engine) bindFiles() error {
	snapshot := e.store.Lasting()
	var changes []catalog.Change
	for _, o := range snapshot.All(func(o *catalog.Object) bool { return o.FromFiles }) {
		if o.Source = e.config.Tables[o.Name]; o.Source == nil && o.Comment == "" && o.OwnedBy() == catalog.FirstRole && o.Grants == nil && o.ColumnGrants == nil { // no session has seen the snapshot yet
			if _, _, err := snapshot.Apply(dropping(o)); err == nil {
				changes = append(changes, dropping(o))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.config.Tables)) {
		table := &catalog.Object{OID: snapshot.NewOID(), Kind: catalog.Table, Schema: catalog.PublicSchema, Name: name, FromFiles: true, Source: e.config.Tables[name]}
		table.Access = snapshot.NewAccess(table, catalog.FirstRole)
		switch old := snapshot.Find(catalog.Relations, name, table.Schema); {
		case old != nil && old.FromFiles:
		case snapshot.Clash(table) != nil || !snapshot.HasSchema(table.Schema):
			e.config.Log.Warn().Str("table", name).Msg("not served: something made with SQL has that name, or the schema public was dropped")
		default:
			changes = append(changes, func(e *catalog.Editor) error { return e.Create(table) })
		}
	}
	if changes == nil {
		return nil
	}
	return e.store.Commit(snapshot, changes, func() {})
}

func dropping(o *catalog.Object) catalog.Change {
	return func(e *catalog.Editor) error { return e.Drop([]*catalog.Object{o}, false) }
}
