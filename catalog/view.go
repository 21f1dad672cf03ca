package catalog

// ViewDetail has the view's CREATE statement as its text.
type ViewDetail struct {
	StoredSQL
	ColumnList
	StorageParameters
	Rivalry
}

func (d *ViewDetail) shallowCopy() Detail { return new(*d) }

func (d *ViewDetail) unshare() {
	d.ColumnList.unshare()
	d.StorageParameters.unshare()
}

// MaterializedViewDetail has the view's CREATE statement as its text. Its constraints are those of unique indexes.
type MaterializedViewDetail struct {
	StoredSQL
	ColumnList
	ConstraintList
	Contents
	Clustering
	StorageParameters
	Rivalry
	// Unpopulated means that it was made or refreshed WITH NO DATA.
	Unpopulated bool
}

// MaterializedView returns nil for another kind.
func (o *Object) MaterializedView() *MaterializedViewDetail {
	return detailAs[*MaterializedViewDetail](o)
}

func (d *MaterializedViewDetail) shallowCopy() Detail { return new(*d) }

func (d *MaterializedViewDetail) unshare() {
	d.ColumnList.unshare()
	d.ConstraintList.unshare()
	d.StorageParameters.unshare()
}

// IsUnpopulated reports that the object is a materialized view which cannot be read yet.
func (o *Object) IsUnpopulated() bool {
	view := o.MaterializedView()
	return view != nil && view.Unpopulated
}
