package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// deepestSchema counts groups, of which a list or a map takes two. It lets levels be bytes.
const deepestSchema = 128

var (
	errEncrypted = pgerr.Unsupported("encrypted Parquet")
	errNoFooter  = errors.Join(pgerr.New(pgerr.DataCorrupted, "it is not a Parquet file, or it is cut short"),
		extensions.ErrCutShort)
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
	return footer, nil
}

// allocate makes a value of a type that the library does not let us name.
func allocate[T any](p **T) { *p = new(T) }

// readSchema builds the footer's tree of fields. It first takes out the annotations that the library would refuse.
func (d *describer) readSchema(footer *metadata.FileMetaData) error {
	elements := footer.FileMetaData.Schema
	d.hasNewType, d.faults = make([]bool, len(elements)), make([]error, len(elements))
	var unread []int32 // the children of each group that is open
	for i, element := range elements {
		// The library panics on newer logical types. Their columns have their physical types, as the format intends.
		if element.LogicalType != nil && element.LogicalType.CountSetFieldsLogicalType() == 0 {
			element.LogicalType, d.hasNewType[i] = nil, true
		}
		if element.GetNumChildren() == 0 && element.IsSetType() {
			d.faults[i] = checkLeaf(func() (*schema.PrimitiveNode, error) { return schema.PrimitiveNodeFromThrift(element) })
		}
		if d.faults[i] != nil {
			element.LogicalType, element.ConvertedType = nil, nil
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
	d.schema, d.places = footer.Schema, map[schema.Node]int{}
	d.number(root)
	return nil
}

// checkLeaf says why a leaf's annotation cannot be used, which fails only the queries that read it.
func checkLeaf(build func() (*schema.PrimitiveNode, error)) (err error) {
	const mostDigits = 1000
	defer recoverDamage(&err)
	leaf, err := build()
	if err != nil {
		return damaged("%v", err)
	}
	if decimal, ok := leaf.LogicalType().(*schema.DecimalLogicalType); ok && decimal.Precision() > mostDigits {
		return pgerr.Unsupported("a decimal of more than %d digits", mostDigits)
	}
	return nil
}

// number finds the place of each node in the footer's list, which has a group before its fields.
func (d *describer) number(n schema.Node) {
	d.places[n] = len(d.places)
	if group, ok := n.(*schema.GroupNode); ok {
		for i := range group.NumFields() {
			d.number(group.Field(i))
		}
	}
}
