package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
)

// TableDetail is that of a table made with SQL, or of a provider's, which has only Storage and Options.
type TableDetail struct {
	ColumnList
	ConstraintList
	Contents
	Clustering
	Persistence
	StorageParameters
	Rivalry
	RowSecurity  RowSecurity
	Partitioning Partitioning
	// Bound is set for a partition.
	Bound *Bound

	// ReplicaIdentity is pg_class's letter, or empty, and ReplicaKey the index that it names. Both are only shown.
	ReplicaIdentity string
	ReplicaKey      OID
	// OnCommit is "drop" or "delete rows", for a temporary table.
	OnCommit string
	// IgnoredKeys are the foreign keys, to or from the table, that DISABLE TRIGGER ALL has told its writes to ignore.
	IgnoredKeys []OID
	// Options are what ALTER TABLE ... SET has told a provider.
	Options map[string]string
}

// Table returns nil for another kind.
func (o *Object) Table() *TableDetail { return detailAs[*TableDetail](o) }

func (d *TableDetail) shallowCopy() Detail { return new(*d) }

func (d *TableDetail) unshare() {
	d.ColumnList.unshare()
	d.ConstraintList.unshare()
	d.StorageParameters.unshare()
	d.Partitioning.Key = slices.Clone(d.Partitioning.Key)
	d.Options, d.IgnoredKeys = maps.Clone(d.Options), slices.Clone(d.IgnoredKeys)
}

// NewExternalTable returns a provider's table, without an OID.
func NewExternalTable(provider, schema, name string, storage Storage) *Object {
	detail := &TableDetail{Contents: Contents{storage}}
	return &Object{Kind: Table, Schema: schema, Name: name, Provider: provider, Detail: detail}
}

// IndexDetail has the index's CREATE statement as its text, and as columns only those that it computes.
// Their IDs are their places in the index, from 1.
type IndexDetail struct {
	StoredSQL
	ColumnList
	Persistence
	StorageParameters
	Rivalry
	// NotValid means that some partitions of its table have no copy yet.
	NotValid bool
}

// Index returns nil for another kind.
func (o *Object) Index() *IndexDetail { return detailAs[*IndexDetail](o) }

func (d *IndexDetail) shallowCopy() Detail { return new(*d) }

func (d *IndexDetail) unshare() {
	d.ColumnList.unshare()
	d.StorageParameters.unshare()
}

// Contents is the part of a kind that has rows.
type Contents struct {
	// Storage is nil for a table that has never had rows, and for a provider's that is not served.
	Storage Storage
}

type hasContents interface{ contents() *Contents }

func (c *Contents) contents() *Contents { return c }

// Storage returns nil for a kind that has no rows.
func (o *Object) Storage() Storage {
	if d, ok := o.Detail.(hasContents); ok {
		return d.contents().Storage
	}
	return nil
}

// HoldsRows reports whether the kind has a storage.
func (o *Object) HoldsRows() bool {
	_, ok := o.Detail.(hasContents)
	return ok
}

// SetStorage gives a copy other rows. The kind must hold rows.
func (o *Object) SetStorage(storage Storage) { o.Detail.(hasContents).contents().Storage = storage }

// Clustering is the part of a kind whose rows CLUSTER can sort.
type Clustering struct {
	// ClusteredOn is the index or the key that it sorts by, unless it names another.
	ClusteredOn OID
}

func (c *Clustering) clustering() *Clustering { return c }

// Clustering returns nil for a kind that has none.
func (o *Object) Clustering() *Clustering {
	if d, ok := o.Detail.(interface{ clustering() *Clustering }); ok {
		return d.clustering()
	}
	return nil
}

// Persistence is only shown: every relation is as durable as any other.
type Persistence struct{ Unlogged bool }

func (p *Persistence) persistence() *Persistence { return p }

// SetUnlogged is for a copy. It does nothing for a kind that is never logged apart from its table.
func (o *Object) SetUnlogged(is bool) {
	if d, ok := o.Detail.(interface{ persistence() *Persistence }); ok {
		d.persistence().Unlogged = is
	}
}

// IsUnlogged reports that a relation was declared UNLOGGED, or belongs to a table that was.
func (o *Object) IsUnlogged() bool {
	d, ok := o.Detail.(interface{ persistence() *Persistence })
	return ok && d.persistence().Unlogged
}

// StorageParameters has those of WITH, as name=value. Only those of a view have an effect.
type StorageParameters struct{ StorageOptions []string }

func (p *StorageParameters) parameters() *StorageParameters { return p }
func (p *StorageParameters) unshare()                       { p.StorageOptions = slices.Clone(p.StorageOptions) }

// SetStorageOptions is for a copy. It is false for a kind that takes none.
func (o *Object) SetStorageOptions(options []string) bool {
	d, ok := o.Detail.(interface{ parameters() *StorageParameters })
	if ok {
		d.parameters().StorageOptions = options
	}
	return ok
}

// Option returns the value of one of [Object.StorageOptions], or "".
func (o *Object) Option(name string) string {
	for _, option := range o.StorageOptions() {
		if value, ok := strings.CutPrefix(option, name+"="); ok {
			return value
		}
	}
	return ""
}

// IsOptionOn is [Object.Option] for a boolean.
func (o *Object) IsOptionOn(name string) bool {
	on, _ := number.ParseBool(o.Option(name))
	return on
}

// StorageOptions returns nil for a kind that takes none.
func (o *Object) StorageOptions() []string {
	if d, ok := o.Detail.(interface{ parameters() *StorageParameters }); ok {
		return d.parameters().StorageOptions
	}
	return nil
}
