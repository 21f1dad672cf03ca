// Package parquet reads and writes Parquet files. Arrow's library parses the footer. Pages are
// decoded here, which keeps dictionary codes and covers the encodings that the library misreads.
//
// This package is not API: it may change in any release.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/metadata"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/storage/formats/arrowconv"
)

// Source is the format.
var Source = extensions.TableSource{
	Name: "parquet", Extensions: []string{".parquet", ".parq", ".pq"}, Open: open,
	Options: map[string]func(string) error{"binary_as_text": func(value string) error {
		_, err := number.ParseBool(value)
		return err
	}},
}

// Options for lake formats, which are on if they have any value.
const (
	// FieldIDs names fields by their IDs, and leaves out the columns that have none.
	FieldIDs = "field_ids"
	// NameMapping gives IDs to the fields of a file that has none. It is JSON, as Iceberg has it.
	NameMapping = "name_mapping"
	// Variants says that the table has variants, which its files need not mark.
	Variants = "variants"
)

// table is what a footer says about a file.
type table struct {
	*fileSchema
	file   extensions.File
	groups []rowGroup
	chunks chunkList
	// stats are by column, and then by row group. They are made when they are first asked for.
	stats []atomic.Pointer[[]plan.Stats]
	// share is how many bytes a worker may decode at a time. Disk, unless it is nil, takes pages that are larger.
	share int64
	disk  *memory.Disk
}

func open(ctx context.Context, file extensions.File, options extensions.Options) (plan.Table, error) {
	return OpenFields(ctx, file, options, nil)
}

// OpenFields is like Source's Open, but a column that is named in wanted, and is a struct, has only the fields listed there.
func OpenFields(
	ctx context.Context, file extensions.File, options extensions.Options, wanted map[string][]string,
) (_ plan.Table, err error) {
	defer recoverDamage(&err)
	footer, err := readFooter(file.Reader(ctx))
	if err != nil {
		return nil, err
	}
	f := &table{file: file, groups: make([]rowGroup, len(footer.RowGroups))}
	f.share, f.disk = arrowconv.ShareOf(file)
	if f.fileSchema, err = schemaOf(footer, options, wanted); err != nil {
		return nil, err
	}
	if err := f.checkGroups(footer); err != nil {
		return nil, err
	}
	for i, group := range footer.RowGroups {
		f.groups[i].rows = int(group.NumRows)
	}
	f.chunks = listChunks(footer, f.leaves)
	f.stats = make([]atomic.Pointer[[]plan.Stats], len(f.columns))
	f.cutWideGroups(ctx)
	return f, nil
}

// Size estimates the bytes that the table holds for itself, once queries have used some of its statistics.
func (f *table) Size() int64 {
	const perChunk = 64
	return int64(len(f.chunks.data) + perChunk*len(f.chunks.starts))
}

// checkGroups makes sure of the numbers of rows, as counting them reads no column. A column
// that disagrees fails by itself, if the footer's total and another column vouch for the group.
func (f *table) checkGroups(footer *metadata.FileMetaData) error {
	rows := int64(0)
	var doubt error
	for _, group := range footer.RowGroups {
		if group.NumRows < 0 || group.NumRows > math.MaxInt32 || len(group.Columns) != footer.Schema.NumColumns() {
			return damaged("a row group claims %d rows of %d columns", group.NumRows, len(group.Columns))
		}
		agreeing := 0
		for _, c := range f.columns {
			if chunk := group.Columns[c.leaf.index].MetaData; chunk != nil &&
				c.leaf.canHaveRows(chunk.NumValues, group.NumRows) {
				agreeing++
			} else {
				doubt = damaged("a row group claims %d rows, and its column %q does not", group.NumRows, c.Name)
			}
		}
		if agreeing == 0 && doubt != nil {
			return doubt
		}
		rows += group.NumRows
	}
	switch {
	case rows < footer.NumRows:
		return damaged("its row groups have %d rows where the footer says %d", rows, footer.NumRows)
	case rows > footer.NumRows:
		return doubt
	}
	return nil
}

// canHaveRows reports whether a chunk with some number of values can have some number of rows.
func (c *leaf) canHaveRows(values, rows int64) bool {
	return values == rows || values > rows && c.depth > 0
}

func (f *table) chunk(group, leaf int) chunk { return f.chunks.at(group*len(f.leaves) + leaf) }

func (f *table) wholeChunk(group int, c *leaf) (extent, error) {
	const beyondAnyBudget = 1 << 50
	chunk, rows := f.chunk(group, c.index), f.groups[group].rows
	_, knownCodec := codecs[chunk.codec]
	switch {
	case !chunk.isDescribed:
		return extent{}, damaged("the footer does not describe a column chunk")
	case c.fault != nil:
		return extent{}, c.fault
	case !c.canHaveRows(chunk.values, int64(rows)):
		return extent{}, damaged("a row group claims %d rows, and this column does not", rows)
	case chunk.isElsewhere:
		return extent{}, pgerr.Unsupported("a column that is kept in another file")
	case !knownCodec:
		return extent{}, pgerr.Unsupported("the compression %s", compress.Compression(chunk.codec))
	case chunk.values > math.MaxInt32:
		return extent{}, pgerr.New(pgerr.ProgramLimitExceeded, "a row group has more than %d values of one column",
			math.MaxInt32)
	}
	start, size := chunk.dataOffset, chunk.storedSize
	if offset := chunk.dictionaryOffset; offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	if min(start, size, chunk.values, chunk.size) < 0 || max(start, size) > f.file.Size() || chunk.size > beyondAnyBudget {
		return extent{}, damaged("a column chunk lies outside the file")
	}
	if f.understatesChunks {
		const largestDictionaryHeader = 100
		size += largestDictionaryHeader
	}
	return extent{
		pages:     byteRange{start, min(start+size, f.file.Size())},
		values:    int(chunk.values),
		size:      chunk.size,
		allowance: 8*chunk.size + 1<<20,
	}, nil
}

func damaged(format string, args ...any) error {
	return pgerr.New(pgerr.DataCorrupted, "the file is damaged: %s", fmt.Sprintf(format, args...))
}

// recoverDamage reports a panic as damage. The library panics on bad input, and
// the decoders here leave lengths that lie to Go's bounds checks.
func recoverDamage(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *pgerr.Error:
		*err = cause
	default:
		*err = damaged("%v", cause)
	}
}

var errPageSize = errors.New("a page is not of the size that it claims")

var errChecksum = damaged("a page does not have its checksum")
