// Package parquet reads Parquet files a column chunk at a time. Arrow's library
// parses the footer and decompresses pages. The values are decoded here, which
// keeps dictionary codes and covers the encodings that the library misreads.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// File is what a footer says about a file. It is safe for concurrent use.
type File struct {
	footer  *metadata.FileMetaData
	size    int64
	columns []column
	stats   []func() []plan.Stats // by column, then by row group
}

// Open reads the footer of a file of that size.
func Open(r io.ReaderAt, size int64) (_ *File, err error) {
	defer recoverDamage(&err)
	footer, err := readFooter(r, size)
	if err != nil {
		return nil, err
	}
	f := &File{footer: footer, size: size, columns: describeColumns(footer.Schema)}
	for _, group := range footer.RowGroups {
		if group.NumRows < 0 || group.NumRows > math.MaxInt32 || len(group.Columns) != footer.Schema.NumColumns() {
			return nil, damaged("a row group claims %d rows of %d columns", group.NumRows, len(group.Columns))
		}
	}
	for i := range f.columns {
		f.stats = append(f.stats, sync.OnceValue(func() []plan.Stats { return f.readStats(&f.columns[i]) }))
	}
	return f, nil
}

func readFooter(r io.ReaderAt, size int64) (*metadata.FileMetaData, error) {
	var tail [8]byte // the footer's length, and the magic number
	if size >= int64(len(tail)) {
		if _, err := r.ReadAt(tail[:], size-int64(len(tail))); err != nil {
			return nil, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != "PAR1" || length > size-int64(len(tail)):
		return nil, pgerr.New(pgerr.DataCorrupted, "it is not a Parquet file, or it is cut short")
	}
	data := make([]byte, length)
	if _, err := r.ReadAt(data, size-int64(len(tail))-length); err != nil {
		return nil, err
	}
	data, err := dropUnknownAnnotations(data)
	if err != nil {
		return nil, damaged("%v", err)
	}
	footer, err := metadata.NewFileMetaData(data, nil)
	if err != nil {
		return nil, damaged("%v", err)
	}
	if footer.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	return footer, nil
}

// dropUnknownAnnotations removes logical types newer than the library, on which it
// panics. Their columns then have their physical types, as the format intends.
func dropUnknownAnnotations(footer []byte) ([]byte, error) {
	var raw metadata.FileMetaData
	allocate(&raw.FileMetaData)
	buffer := thrift.NewTMemoryBuffer()
	_, _ = buffer.Write(footer)
	// No list can have more items than the footer has bytes.
	limits := &thrift.TConfiguration{MaxMessageSize: int32(min(len(footer)+1, math.MaxInt32))}
	if err := raw.Read(context.Background(), thrift.NewTCompactProtocolConf(buffer, limits)); err != nil {
		return nil, err
	}
	changed := false
	for _, element := range raw.FileMetaData.Schema {
		if element.LogicalType != nil && element.LogicalType.CountSetFieldsLogicalType() == 0 {
			element.LogicalType, changed = nil, true
		}
	}
	if !changed {
		return footer, nil
	}
	return raw.Serialize(context.Background())
}

// allocate makes a value of a type that the library does not let us name.
func allocate[T any](p **T) { *p = new(T) }

// Fields returns the top-level columns.
func (f *File) Fields() []types.Field {
	fields := make([]types.Field, len(f.columns))
	for i, c := range f.columns {
		fields[i] = c.field
	}
	return fields
}

// Groups returns the number of row groups.
func (f *File) Groups() int { return len(f.footer.RowGroups) }

// Rows returns the number of rows in a row group.
func (f *File) Rows(group int) int { return int(f.footer.RowGroups[group].NumRows) }

// Stats returns what the footer knows of a column chunk.
func (f *File) Stats(group, column int) plan.Stats { return f.stats[column]()[group] }

// WorkingBytes estimates the memory that Read needs for a column chunk.
func (f *File) WorkingBytes(group, column int) int64 {
	const perValue, beyondAnyBudget = 24, 1 << 50
	c := &f.columns[column]
	if c.unsupported != nil {
		return 0
	}
	chunk := f.footer.RowGroups[group].Columns[c.leaf].MetaData
	if chunk == nil {
		return 0
	}
	sane := func(n int64) int64 { return min(max(n, 0), beyondAnyBudget) }
	return sane(chunk.TotalCompressedSize) + sane(chunk.TotalUncompressedSize) + perValue*sane(chunk.NumValues)
}

// Read decodes a column chunk from r, which holds the bytes that Open saw, into pieces of pieceRows rows.
func (f *File) Read(ctx context.Context, r io.ReaderAt, group, column, pieceRows int) (pieces []*vector.Packed, err error) {
	defer recoverDamage(&err)
	c := &f.columns[column]
	if c.unsupported != nil {
		return nil, c.unsupported
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if err := d.readChunk(ctx, f, r, group, c); err != nil {
		return nil, err
	}
	v, err := d.assemble(c)
	if err != nil {
		return nil, err
	}
	if v.Len() != f.Rows(group) {
		return nil, damaged("a row group has %d rows where the footer says %d", v.Len(), f.Rows(group))
	}
	var piece vector.Vector
	for start := 0; start < v.Len(); start += pieceRows {
		piece.Slice(v, start, min(start+pieceRows, v.Len()))
		pieces = append(pieces, vector.Pack(&piece))
	}
	return pieces, nil
}

var errEncrypted = pgerr.Unsupported("encrypted Parquet")

func damaged(format string, args ...any) error {
	return pgerr.New(pgerr.DataCorrupted, "the file is damaged: %s", fmt.Sprintf(format, args...))
}

// recoverDamage reports a panic as damage. The library panics on bad input, and
// the decoders here leave lengths that lie to Go's bounds checks.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%v", cause)
	}
}

var errPageSize = errors.New("a page is not of the size that it claims")
