package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/storage/arrowipc"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// deepestSchema counts groups, of which a list or a map takes two. It lets levels be bytes.
const deepestSchema = 128

var (
	errEncrypted = pgerr.Unsupported("encrypted Parquet")
	errNoFooter  = errors.Join(pgerr.New(pgerr.DataCorrupted, "it is not a Parquet file, or it is cut short"), extensions.ErrIncomplete)
)

func readFooter(r *io.SectionReader) (*metadata.FileMetaData, error) {
	const longestFooter = 256 << 20
	var tail [8]byte // the footer's length, and the magic number
	end := r.Size() - int64(len(tail))
	if end >= 0 {
		if _, err := r.ReadAt(tail[:], end); err != nil {
			return nil, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != "PAR1" || length > end:
		return nil, errNoFooter
	case length > longestFooter:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "its footer has more than %d MB", longestFooter>>20)
	}
	data := make([]byte, length)
	if _, err := r.ReadAt(data, end-length); err != nil {
		return nil, err
	}
	footer := &metadata.FileMetaData{}
	allocate(&footer.FileMetaData)
	if err := footer.Read(context.Background(), thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}, limitTo(data))); err != nil {
		return nil, damaged("%v", err)
	}
	if footer.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	return footer, readSchema(footer)
}

// allocate makes a value of a type that the library does not let us name.
func allocate[T any](p **T) { *p = new(T) }

func readSchema(footer *metadata.FileMetaData) error {
	elements := footer.FileMetaData.Schema
	var unread []int32 // the children of each group that is open
	for _, element := range elements {
		// The library panics on newer logical types. Their columns have their physical types, as the format intends.
		if element.LogicalType != nil && element.LogicalType.CountSetFieldsLogicalType() == 0 {
			element.LogicalType = nil
		}
		for len(unread) > 0 && unread[len(unread)-1] == 0 {
			unread = unread[:len(unread)-1]
		}
		if len(unread) > 0 {
			unread[len(unread)-1]--
		}
		switch unread = append(unread, element.GetNumChildren()); {
		case uint32(element.GetNumChildren()) >= uint32(len(elements)):
			return damaged("a group has more fields than the schema")
		case len(unread) > deepestSchema+2: // with the root and a leaf
			return pgerr.New(pgerr.ProgramLimitExceeded, "its schema has groups nested more than %d deep", deepestSchema)
		}
	}
	root, err := schema.FromParquet(elements)
	if err != nil {
		return damaged("%v", err)
	}
	footer.Schema = schema.NewSchema(root.(*schema.GroupNode))
	return nil
}

// findDurations gives their type to the columns that only Arrow's copy of the schema knows for durations.
func findDurations(footer *metadata.FileMetaData, columns []*node) {
	encoded := footer.KeyValueMetadata().FindValue("ARROW:schema")
	if encoded == nil || !slices.ContainsFunc(columns, func(n *node) bool { return n.Type == types.Int8 }) {
		return
	}
	message, _ := base64.StdEncoding.DecodeString(*encoded)
	original, err := arrowipc.ReadSchema(message)
	for i := 0; err == nil && original.NumFields() == len(columns) && i < len(columns); i++ {
		if duration, ok := original.Field(i).Type.(*arrow.DurationType); ok && columns[i].Type == types.Int8 {
			columns[i].Type, columns[i].leaf.conversion = types.Interval, conversion{types.Interval, toDurations(duration.Unit)}
		}
	}
}
