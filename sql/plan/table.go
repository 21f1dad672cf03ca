package plan

import (
	"context"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Source is where a table's rows are kept. It is safe for concurrent use.
type Source interface {
	// Open returns the table as it is now. Each statement calls it once.
	Open(ctx context.Context) (Table, error)
}

// Table is one version of a table's rows. It is safe for concurrent use.
type Table interface {
	Fields() []types.Field
	Segments() []Segment
}

// Segment is a run of a table's rows that is read column by column, such as a row group.
type Segment interface {
	Rows() int
	// Stats is cheap: it reads no data.
	Stats(column int) Stats
	Column(ctx context.Context, column int) (*vector.Packed, error)
}

// PartlyDeleted is a [Segment] whose table no longer has some of its rows.
type PartlyDeleted interface {
	// Deleted flags those rows, or is nil.
	Deleted() []bool
}

// Stats describes one column of a segment. The zero value knows nothing.
type Stats struct {
	// No value that is not NULL sorts before Min or after Max. Both are nil if that is not known.
	Min, Max types.Value
	// NoNulls is set if no value is NULL for certain.
	NoNulls bool
	// Distinct estimates the number of distinct values, or is 0.
	Distinct int
}

// FileTable is a [Table] that is read from files, which another engine may be able to read too.
type FileTable interface {
	Files() FileSet
}

// FileSet says where one version of a table is kept.
type FileSet struct {
	// Format is the name of the table source: parquet, csv, json, arrow, delta or a pack's.
	Format string
	// Paths are the absolute paths or the URLs of its files, and Bytes is their total size.
	Paths []string
	Bytes int64
	// Partitions are the columns whose values are not in the files. In a
	// Hive layout they are in the names of the folders below Root.
	Partitions []string
	Root       string
	// Options are those that the table was given.
	Options map[string]string
	// Plain means that, partitions apart, the table is just the rows of its files: each has
	// every column under the table's name and type for it, and no row is deleted.
	Plain bool
}
