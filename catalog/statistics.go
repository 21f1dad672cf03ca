package catalog

import "slices"

// StatisticsDetail has the text of CREATE STATISTICS. It is only shown.
type StatisticsDetail struct {
	StoredSQL
	// Target is that of SET STATISTICS, plus one.
	Target int
}

// Statistics returns nil for another kind.
func (o *Object) Statistics() *StatisticsDetail { return detailAs[*StatisticsDetail](o) }

func (d *StatisticsDetail) shallowCopy() Detail { return new(*d) }
func (d *StatisticsDetail) unshare()            {}

// Table returns the one that they are about.
func (d *StatisticsDetail) Table() OID {
	return d.Text.Uses[slices.IndexFunc(d.Text.Uses, func(u Use) bool { return u.Class == OwnColumns })].OID
}

// StatisticsOf returns those about a table.
func (c *Catalog) StatisticsOf(table OID) []*Object {
	return c.usersOf(table, func(o *Object) bool { return o.Kind == Statistics && o.Statistics().Table() == table })
}
