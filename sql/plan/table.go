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
