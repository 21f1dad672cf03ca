package arrowconv

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// recordRows is the size of a batch or a row group that is written.
const recordRows = 128 << 10

// Output describes rows that are to be written as Arrow's records, to an Arrow or a Parquet file.
type Output struct {
	Fields      []types.Field
	Compression string
	Budget      *memory.Budget
	// Sample chooses the scale of numerics that have none. It is set where several files must
	// have one schema, and is otherwise the first record.
	Sample *Sample
	// ForParquet has intervals and UUIDs written as text, as Spark cannot read a Parquet file that has either.
	ForParquet bool
}

// Sample is the first rows of an output.
type Sample struct {
	Columns []*vector.Vector
	// IsWhole means that no more rows follow.
	IsWhole bool
}

// RecordWriter is a writer of the library.
type RecordWriter interface {
	Write(arrow.Record) error
	Close() error
}

// recorder holds the rows of a record until it is full.
type recorder struct {
	Output
	start    func(*arrow.Schema) (RecordWriter, error)
	file     RecordWriter
	schema   *arrow.Schema
	held     []*vector.Vector
	rows     int
	reserved int64
}

// WriteRecords gives the rows that are pushed to the writer that start returns, and closes that.
func (o Output) WriteRecords(
	rows func(push func(*vector.Batch) error) error, start func(*arrow.Schema) (RecordWriter, error),
) error {
	r := &recorder{Output: o, start: start}
	r.reset()
	defer r.reset()
	if err := rows(r.add); err != nil {
		return err
	}
	if err := r.flush(true); err != nil {
		return err
	}
	return r.file.Close()
}

func (r *recorder) reset() {
	r.Budget.Release(r.reserved)
	r.held, r.rows, r.reserved = nil, 0, 0
	for _, f := range r.Fields {
		r.held = append(r.held, vector.New(f.Type, 0))
	}
}

func (r *recorder) add(b *vector.Batch) error {
	// A row is here, in Arrow's form and in the file's.
	const copies = 3
	largestRecord := min(32<<20, r.Budget.Limit()/(4*copies))
	size := int64(0)
	for i, v := range r.held {
		v.Append(b.Columns[i])
		size += v.Size()
	}
	if more := copies*size - r.reserved; more > 0 {
		if err := r.Budget.Reserve(more); err != nil {
			return err
		}
		r.reserved += more
	}
	r.rows += b.Len
	if r.rows+vector.BatchSize > recordRows || size > largestRecord {
		return r.flush(false)
	}
	return nil
}

func (r *recorder) flush(isLast bool) (err error) {
	defer r.reset()
	if r.file == nil {
		sample := r.Sample
		if sample == nil {
			sample = &Sample{r.held, isLast}
		}
		fields := make([]arrow.Field, len(r.Fields))
		for i, f := range r.Fields {
			f, first, err := vector.WithoutDocuments(f, sample.Columns[i])
			if err != nil {
				return err
			}
			fields[i] = r.storedField(f, first, sample.IsWhole)
		}
		r.schema = arrow.NewSchema(fields, nil)
		if r.file, err = r.start(r.schema); err != nil {
			return err
		}
	}
	if r.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, len(r.held))
	for i, v := range r.held {
		if _, v, err = vector.WithoutDocuments(r.Fields[i], v); err != nil {
			return err
		}
		if columns[i], err = v.ToArrow(r.schema.Field(i).Type, textSettings); err != nil {
			return unwritable(r.Fields[i], err)
		}
	}
	return r.file.Write(array.NewRecord(r.schema, columns, int64(r.rows)))
}

// unwritable leaves out the name of Arrow's type, which means nothing to someone who writes Parquet.
func unwritable(f types.Field, cause error) error {
	reason := cause.Error()
	if _, value, found := strings.Cut(reason, " cannot hold "); found && f.Type != types.Numeric {
		reason = "the format's " + f.Type.String() + " cannot hold " + value
	}
	err := pgerr.New(pgerr.DataException, "the column %q cannot be written: %s", f.Name, reason)
	if f.Type == types.Numeric {
		return err.WithHint("Cast it, to numeric(38, 10) or to text for instance.")
	}
	return err.WithHint("Cast it to text.")
}

// storedField is like [vector.ArrowField], but a numeric without a precision is a decimal whose
// scale suits the first values, and what is written as text says which type it is of.
func (o Output) storedField(f types.Field, first *vector.Vector, isWhole bool) arrow.Field {
	field := vector.ArrowField(f)
	switch t := f.Type; {
	case t == types.Interval && o.ForParquet:
		field.Type = arrow.BinaryTypes.String
	case t == types.UUID && !o.ForParquet:
		field.Type = &arrow.FixedSizeBinaryType{ByteWidth: 16}
		field.Metadata = arrow.NewMetadata([]string{"ARROW:extension:name", "ARROW:extension:metadata"},
			[]string{"arrow.uuid", ""})
	case t == types.Numeric && f.Typmod == types.NoTypmod:
		field.Type = decimalFor(first, isWhole)
	case t.Nesting == types.Map:
		key := o.storedField(t.Elem.Fields[0], first.Elements().Field(0), isWhole)
		value := o.storedField(t.Elem.Fields[1], first.Elements().Field(1), isWhole)
		field.Type = arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
	case t.Kind == types.KindArray:
		element := types.Field{Name: "element", Type: t.Elem, Typmod: f.Typmod}
		field.Type = arrow.ListOfField(o.storedField(element, first.Elements(), isWhole))
	case t.Kind == types.KindRecord:
		parts := make([]arrow.Field, len(t.Fields))
		for i, part := range t.Fields {
			parts[i] = o.storedField(part, first.Field(i), isWhole)
		}
		field.Type = arrow.StructOf(parts...)
	}
	if field.Type.ID() == arrow.STRING && slices.Contains(typesKeptAsText, f.Type) {
		field.Metadata = arrow.NewMetadata([]string{typeKey}, []string{f.Type.Name})
	}
	return field
}

// decimalFor gives text if no decimal holds the values. If their scales differ, it leaves room for longer ones to come.
func decimalFor(v *vector.Vector, isWhole bool) arrow.DataType {
	const digits, spareScale = decimal128.MaxPrecision, 4
	least, scale := int(digits), 0
	var largest numeric.Numeric
	for row := range v.Len() {
		if v.IsNull(row) {
			continue
		}
		n := v.At(row).Numeric()
		if least, scale = min(least, n.Scale()), max(scale, n.Scale()); !n.IsFinite() {
			return arrow.BinaryTypes.String
		} else if n.Abs().Cmp(largest) > 0 {
			largest = n.Abs()
		}
	}
	whole := len(largest.Trunc(0).String())
	if whole+scale > digits {
		return arrow.BinaryTypes.String
	}
	if !isWhole && least != scale {
		scale += min(spareScale, (digits-whole-scale)/2)
	}
	return &arrow.Decimal128Type{Precision: digits, Scale: int32(scale)}
}
