package parquet

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// fileSchema says how to read a file's columns. It never changes, and all the files that it suits share it.
type fileSchema struct {
	columns []*node
	fields  []types.Field
	// leaves are in the order of their chunks. One that is in no column is nil.
	leaves                   []*leaf
	storedNames, storedTypes []string
	// understatesChunks is for early writers, which left the header of the dictionary page out of a chunk's size.
	understatesChunks bool
}

// sharedSchemas has a weak pointer to each schema in use, by the hash of all that it was made from.
var sharedSchemas sync.Map

// schemaOf takes the fields of structs that are wanted, as [OpenFields] does.
func schemaOf(footer *metadata.FileMetaData, options extensions.Options, wanted map[string][]string) (*fileSchema, error) {
	d := &describer{byID: options[FieldIDs] != "", hasVariants: options[Variants] != "", calendar: calendarOf(footer)}
	d.binaryAsText, _ = number.ParseBool(options["binary_as_text"])
	spark := footer.KeyValueMetadata().FindValue(sparkSchemaKey)
	if spark != nil && strings.Contains(*spark, `ype":"variant"`) {
		d.hasVariants = true // as the type, elementType or valueType of something
	}
	if err := d.readSchema(footer); err != nil {
		return nil, err
	}
	d.originals = originalLeaves(footer)
	var err error
	if d.mapping, err = mappingFor(footer, options[NameMapping]); err != nil {
		return nil, err
	}
	key, err := d.hash(footer, options[NameMapping], wanted)
	if err != nil {
		return nil, damaged("%v", err)
	}
	if known, ok := sharedSchemas.Load(key); ok {
		if s := known.(weak.Pointer[fileSchema]).Value(); s != nil {
			return s, nil
		}
	}
	s, err := d.describe(footer, wanted)
	if err != nil {
		return nil, err
	}
	pointer := weak.Make(s)
	sharedSchemas.Store(key, pointer)
	runtime.AddCleanup(s, func(key [sha256.Size]byte) { sharedSchemas.CompareAndDelete(key, pointer) }, key)
	return s, nil
}

// hash covers all that describe looks at.
func (d *describer) hash(
	footer *metadata.FileMetaData, mapping string, wanted map[string][]string,
) ([sha256.Size]byte, error) {
	essence := &metadata.FileMetaData{}
	allocate(&essence.FileMetaData)
	essence.FileMetaData.Schema = footer.FileMetaData.Schema
	essence.CreatedBy = footer.CreatedBy
	h := sha256.New()
	if _, err := essence.WriteTo(h, nil); err != nil {
		return [sha256.Size]byte{}, err
	}
	_, _ = fmt.Fprintf(h, "%v %v %v %#v %v %v %q", d.byID, d.binaryAsText, d.hasVariants, d.calendar, d.hasNewType,
		d.faults, wanted)
	_, _ = fmt.Fprintf(h, "%q", mapping)
	for _, order := range footer.ColumnOrders {
		_, _ = fmt.Fprint(h, order.IsSetTYPE_ORDER())
	}
	for _, original := range d.originals {
		_, _ = fmt.Fprintf(h, "%q %q %q", original.Type, original.Metadata.Keys(), original.Metadata.Values())
	}
	return [sha256.Size]byte(h.Sum(nil)), nil
}

func (d *describer) describe(footer *metadata.FileMetaData, wanted map[string][]string) (*fileSchema, error) {
	by := footer.GetCreatedBy()
	s := &fileSchema{
		columns: d.fields(footer.Schema.Root(), list{}, 0),
		leaves:  make([]*leaf, footer.Schema.NumColumns()),
		understatesChunks: by == "parquet-mr" ||
			strings.HasPrefix(by, "parquet-mr version 1.2.") || strings.HasPrefix(by, "parquet-mr version 1.0."),
	}
	if d.byID && s.columns != nil {
		// Writers add columns of their own, such as _change_type.
		s.columns = slices.DeleteFunc(s.columns, func(c *node) bool { return c.Name == "-1" })
		if len(s.columns) == 0 && d.mapping == nil {
			return nil, pgerr.New(pgerr.DataCorrupted, "its table finds columns by their IDs, and it has none")
		}
	}
	for _, column := range s.columns {
		if names, ok := wanted[column.Name]; ok {
			column.keepFields(names)
		}
		storedType := ""
		for _, c := range column.leaves() {
			c.trustsNewBounds, c.trustsOldBounds = trustsBounds(footer, c)
			s.leaves[c.index] = c
			storedType += c.storedType()
		}
		s.fields = append(s.fields, column.Field)
		s.storedTypes = append(s.storedTypes, storedType)
		s.storedNames = append(s.storedNames, footer.Schema.ColumnRoot(column.leaf.index).Name())
	}
	return s, nil
}

// storedType is the same for the kinds of instant, among which Spark chooses for each file.
func (c *leaf) storedType() string {
	instant, isTimestamp := c.logical.(*schema.TimestampLogicalType)
	if c.physical == parquet.Types.Int96 ||
		isTimestamp && instant.IsAdjustedToUTC() && instant.TimeUnit() != schema.TimeUnitNanos {
		return "instant\n"
	}
	return fmt.Sprintln(c.physical, c.width, c.logical)
}

// Fields implements [plan.Table].
func (s *fileSchema) Fields() []types.Field { return slices.Clip(s.fields) }

// Stored gives the name of each field, even if it is known by its ID, and how the file holds it. Files may differ in
// that and have the same fields, as with integers of 8 and of 16 bits. Another engine would read all as the first.
func (s *fileSchema) Stored() (names, types []string) { return s.storedNames, s.storedTypes }
