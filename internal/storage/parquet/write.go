package parquet

import (
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var compressions = map[string]compress.Compression{
	"": compress.Codecs.Snappy, "snappy": compress.Codecs.Snappy, "zstd": compress.Codecs.Zstd, "gzip": compress.Codecs.Gzip, "none": compress.Codecs.Uncompressed,
}

// Output says what [Write] writes.
type Output struct {
	Fields      []types.Field
	Compression string
	Settings    *types.Settings
	Budget      *memory.Budget
}

// writer holds the rows of a row group until it is full.
type writer struct {
	Output
	to       io.Writer
	file     *pqarrow.FileWriter
	schema   *arrow.Schema
	held     []*vector.Vector
	rows     int
	reserved int64
}

// Write writes the rows that are pushed as a file.
func Write(to io.Writer, output Output, rows func(push func(*vector.Batch) error) error) error {
	if _, known := compressions[output.Compression]; !known {
		return pgerr.New(pgerr.InvalidParameterValue, "COPY compression %q not recognized", output.Compression).WithHint("Give snappy, zstd, gzip or none.")
	}
	// The library would close what it writes to.
	w := &writer{Output: output, to: struct{ io.Writer }{to}}
	w.reset()
	defer w.reset()
	if err := rows(w.add); err != nil {
		return err
	}
	if err := w.flush(true); err != nil {
		return err
	}
	return w.file.Close()
}

func (w *writer) reset() {
	w.Budget.Release(w.reserved)
	w.held, w.rows, w.reserved = nil, 0, 0
	for _, f := range w.Fields {
		w.held = append(w.held, vector.New(f.Type, 0))
	}
}

func (w *writer) add(b *vector.Batch) error {
	// A row is here, in Arrow's form and in pages.
	const copies, largestGroup = 3, 32 << 20
	size := int64(0)
	for i, v := range w.held {
		v.Append(b.Columns[i])
		size += v.Size()
	}
	if more := copies*size - w.reserved; more > 0 {
		if err := w.Budget.Reserve(more); err != nil {
			return err
		}
		w.reserved += more
	}
	if w.rows += b.Len; w.rows+vector.BatchSize > pieceRows || size > largestGroup {
		return w.flush(false)
	}
	return nil
}

func (w *writer) flush(isLast bool) (err error) {
	if w.file == nil {
		if err := w.start(isLast); err != nil {
			return err
		}
	}
	if w.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, len(w.held))
	for i, v := range w.held {
		if columns[i], err = v.ToArrow(w.schema.Field(i).Type, w.Settings); err != nil {
			return pgerr.New(pgerr.DataException, "the column %q cannot be written: %s", w.Fields[i].Name, err).
				WithHint("Cast it, to numeric(38, 10) or to text for instance.")
		}
	}
	defer w.reset()
	return w.file.Write(array.NewRecord(w.schema, columns, int64(w.rows)))
}

func (w *writer) start(isWhole bool) (err error) {
	fields := make([]arrow.Field, len(w.Fields))
	for i, f := range w.Fields {
		if slices.ContainsFunc(w.Fields[:i], func(other types.Field) bool { return other.Name == f.Name }) {
			return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, f.Name)
		}
		fields[i] = storedField(f, w.held[i], isWhole)
	}
	if len(fields) == 0 {
		return pgerr.Unsupported("a Parquet file without columns")
	}
	w.schema = arrow.NewSchema(fields, nil)
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compressions[w.Compression]), parquet.WithCreatedBy("pgsparkd"), parquet.WithStoreDecimalAsInteger(true))
	w.file, err = pqarrow.NewFileWriter(w.schema, w.to, properties, pqarrow.DefaultWriterProps())
	return err
}

// storedField is like [vector.ArrowField], but an interval is text, as the common readers have none,
// and a numeric without a precision is a decimal whose scale suits the first values.
func storedField(f types.Field, first *vector.Vector, isWhole bool) arrow.Field {
	field := vector.ArrowField(f)
	switch t := f.Type; {
	case t == types.Interval:
		field.Type = arrow.BinaryTypes.String
	case t == types.Numeric && f.Typmod == types.NoTypmod:
		field.Type = decimalFor(first, isWhole)
	case t.Nesting == types.Map:
		entry := storedField(types.Field{Type: t.Elem}, first.Elements(), isWhole).Type.(*arrow.StructType)
		field.Type = arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type)
	case t.Kind == types.KindArray:
		field.Type = arrow.ListOf(storedField(types.Field{Type: t.Elem, Typmod: f.Typmod}, first.Elements(), isWhole).Type)
	case t.Kind == types.KindRecord:
		parts := make([]arrow.Field, len(t.Fields))
		for i, part := range t.Fields {
			parts[i] = storedField(part, first.Field(i), isWhole)
		}
		field.Type = arrow.StructOf(parts...)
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
