package files

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/tally"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
	"github.com/pgsparkd/pgsparkd/vector"
)

// binding is a file's segments as those of a table.
type binding struct {
	part     *part
	file     *file
	serial   uint64 // of the file's contents
	columns  []boundColumn
	segments []plan.Segment
}

// boundColumn says where a column of the table is in a file.
type boundColumn struct {
	// place is -1 if all the rows have the same value: that of their partition, or else NULL.
	place int
	// isDefault means that the file lacks the column, and that the table has a value for that.
	isDefault bool
	// Unless the file has the table's type, the column is converted or is taken as it is written.
	convert converter
	asText  bool
	readAs  *types.Type // by a [jsonSegment]
	// identity tells what is derived from the file for this column from what is for any other.
	identity string
	// fault fails the queries that read the column.
	fault error
	plain plainColumn
}

// jsonSegment can read a column as any type that [widest] gives for it.
type jsonSegment interface {
	ColumnAs(ctx context.Context, column int, t *types.Type) (*vector.Packed, error)
	// ExceedsDouble speaks for the whole file.
	ExceedsDouble(column int) bool
}

func (c *contents) isJSON() bool {
	return !slices.ContainsFunc(c.segments, func(s plan.Segment) bool {
		_, ok := s.(jsonSegment)
		return !ok
	})
}

func (t *table) bind(ctx context.Context, f opened) (*binding, error) {
	if err := t.checkGrowth(ctx, f); err != nil {
		return nil, err
	}
	b := &binding{part: f.part, file: f.file, serial: f.serial}
	for column, place := range matchFields(t.stored, f.fields) {
		c, want := boundColumn{place: place}, t.stored[column].Type
		_, isPartition := f.Value(column)
		switch {
		case f.Faults[column] != nil:
			c.place, c.fault = -1, f.Faults[column]
		case isPartition || place < 0 || f.fields[place].Type == types.Unknown:
			c.place = -1
			c.isDefault = !isPartition && place < 0 && t.listing != nil
		case !t.showsAsItIs(column, f.fields[place]):
			c.convert, c.asText = conversions{t.listing}.of(f.fields[place].Type, want), want == types.Text && f.isText()
			if c.convert == nil && f.isJSON() {
				c.readAs = want
			} else if c.convert == nil && !c.asText {
				c.place = -1
				if f.hasValues(ctx, place) {
					c.fault = t.mismatch(column, f, place)
				}
			}
		}
		if field := t.fields[column]; c.place < 0 || c.convert != nil {
			c.identity = fmt.Sprintln(c.place, c.isDefault, want, field.Type, field.Typmod)
		}
		c.plain = t.plainColumn(f, column, place)
		b.columns = append(b.columns, c)
	}
	b.columns = append(b.columns, boundColumn{place: -1, identity: fileField.Name})
	b.shareWith(t.lastBound.Load())
	t.lastBound.Store(b)
	segments := make([]segment, len(f.segments))
	for i, inner := range f.segments {
		segments[i] = segment{binding: b, Segment: inner, number: i}
		b.segments = append(b.segments, &segments[i])
	}
	return b, b.markDeleted(ctx, segments)
}

func (t *table) showsAsItIs(column int, inFile types.Field) bool {
	want, shown := t.stored[column].Type, t.fields[column]
	return identical(inFile.Type, want) && identical(want, shown.Type) &&
		(want != types.Numeric || shown.Typmod == types.NoTypmod || shown.Typmod == inFile.Typmod)
}

// shareWith saves the memory of lists that another binding, which may be nil, has too.
func (b *binding) shareWith(other *binding) {
	isSame := func(a, b boundColumn) bool {
		isSimple := a.convert == nil && b.convert == nil && a.fault == nil && b.fault == nil
		return isSimple && a.place == b.place && a.asText == b.asText && a.readAs == b.readAs &&
			a.identity == b.identity && a.plain == b.plain
	}
	if other != nil && slices.EqualFunc(b.columns, other.columns, isSame) {
		b.columns = other.columns
	}
}

// valueOf returns the value that all the file's rows have in a column that is not in it.
func (b *binding) valueOf(column int) types.Value {
	if t := b.part.table; b.columns[column].isDefault {
		return t.listing.Defaults[t.stored[column].Name]
	}
	value, _ := b.part.Value(column)
	return value
}

// checkGrowth sees whether a file that was not in a table's sample has more than the table can show.
func (t *table) checkGrowth(ctx context.Context, f opened) error {
	if !t.sampled {
		return nil
	}
	if !f.wasSampled && len(f.fields) > 0 && slices.Max(matchFields(f.fields, t.stored)) < 0 {
		return unrelated(f.Path, t.origins[t.stored[0].Name])
	}
	for i, place := range matchFields(f.fields, t.stored) {
		if place < 0 { // this statement has no use for it, or all the files would have been opened
			t.outdated.Store(true)
			continue
		}
		known, field := t.stored[place], f.fields[i]
		both, ok := widest(known, field)
		isWider := !identical(settled(both.Type), known.Type) || both.Typmod != known.Typmod || !ok && !f.isText()
		if isWider && !slices.Contains(t.partitions, place) && !f.wasSampled && f.hasValues(ctx, i) {
			t.outdated.Store(true)
			return pgerr.New(pgerr.SerializationFailure, "the column %q was taken for %s, but is %s in %q", field.Name,
				known.Type, field.Type, f.Path).
				WithHint("Run the query again.")
		}
	}
	return nil
}

func (b *binding) markDeleted(ctx context.Context, segments []segment) error {
	if b.part.Deleted == nil {
		return nil
	}
	positions, err := b.part.Deleted(ctx)
	if err != nil {
		return objectstore.Failure(fmt.Sprintf("read which rows of %q are deleted", b.part.Path), err)
	}
	ends, total := make([]int64, len(segments)), int64(0)
	for i, s := range segments {
		total += int64(s.Rows())
		ends[i] = total
	}
	for position := range positions {
		if position < 0 || position >= total {
			return fileError(b.part.Path,
				pgerr.New(pgerr.DataCorrupted, "it has %d rows, but row %d is said to be deleted", total, position))
		}
		i := sort.Search(len(ends), func(i int) bool { return ends[i] > position })
		s := &segments[i]
		if s.deleted == nil {
			s.deleted = make([]bool, s.Rows())
		}
		if row := s.Rows() - int(ends[i]-position); !s.deleted[row] {
			s.deleted[row], s.deletedRows = true, s.deletedRows+1
		}
	}
	return nil
}

// segment is a file's segment, with the table's columns.
type segment struct {
	*binding
	plan.Segment
	number      int
	deleted     []bool
	deletedRows int
}

// DeletedRows implements [plan.PartlyDeleted].
func (s *segment) DeletedRows() int { return s.deletedRows }

// MaskDeleted implements [plan.PartlyDeleted].
func (s *segment) MaskDeleted(keep []bool, start int) {
	if s.deleted != nil {
		simd.AndNot(keep, s.deleted[start:])
	}
}

func (s *segment) Stats(column int) plan.Stats {
	c := s.columns[column]
	if c.place < 0 {
		value := s.valueOf(column)
		return plan.Stats{Min: value, Max: value, NoNulls: value != nil, AllNulls: value == nil && c.fault == nil}
	}
	stats := s.Segment.Stats(c.place)
	if !c.isAsStored() {
		return plan.Stats{NoNulls: stats.NoNulls, Distinct: stats.Distinct}
	}
	return stats
}

// derivedKey names a column that is made here, and not by the format.
type derivedKey struct {
	serial  uint64
	segment int
	column  string
}

func (s *segment) Column(ctx context.Context, column int) (*vector.Packed, error) {
	// A segment of text is fetched whole, whichever column is wanted.
	if _, isText := s.Segment.(extensions.TextSegment); !isText && objectstore.IsURL(s.file.Path()) {
		s.readAhead(ctx, column)
	}
	return s.read(ctx, column)
}

func (s *segment) read(ctx context.Context, column int) (packed *vector.Packed, err error) {
	s.noteRead(ctx)
	switch c := s.columns[column]; {
	case c.fault != nil:
		err = c.fault
	case c.readAs != nil:
		packed, err = s.Segment.(jsonSegment).ColumnAs(ctx, c.place, c.readAs)
	case c.asText:
		packed, err = s.Segment.(extensions.TextSegment).Text(ctx, c.place)
	case c.place >= 0 && c.convert == nil:
		packed, err = s.Segment.Column(ctx, c.place)
	default:
		value := s.valueOf(column)
		key := fileKey{s.file.lineage, derivedKey{s.serial, s.number, fmt.Sprintln(c.identity, value == nil, value)}}
		packed, err = s.file.library.Cache.Column(ctx, key, func() (*vector.Packed, error) { return s.derive(ctx, column) })
	}
	return packed, s.failure(ctx, column, err)
}

func (s *segment) noteRead(ctx context.Context) {
	if scan := tally.Of(ctx); scan != nil {
		scan.AddSegment(s.segments[s.number]) // since s may be a copy
	}
}

// failure says which column of which file could not be read, if err is set.
func (s *segment) failure(ctx context.Context, column int, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.file.changed.Load():
		s.part.table.outdated.Store(true)
	}
	return objectstore.Failure(fmt.Sprintf("read column %q of %q", s.part.table.field(column).Name, s.file.Path()), err)
}

func (s *segment) derive(ctx context.Context, column int) (*vector.Packed, error) {
	c, field := s.columns[column], s.part.table.field(column)
	var stored vector.Vector
	if c.place < 0 {
		stored.Repeat(vector.Of(field.Type, s.valueOf(column)).At(0), s.Rows())
		return vector.Pack(&stored), nil
	}
	packed, err := s.Segment.Column(ctx, c.place)
	if err != nil {
		return nil, err
	}
	packed.Read(&stored, 0, s.Rows())
	converted := vector.New(field.Type, s.Rows())
	_, scale, hasScale := numeric.SplitTypmod(field.Typmod)
	for row := 0; row < s.Rows() && err == nil; row++ {
		err = c.convert.set(converted, row, stored.At(row))
	}
	if err == nil && hasScale && field.Type == types.Numeric {
		converted, err = withScale(converted, scale)
	}
	if err != nil {
		return nil, err
	}
	return vector.Pack(converted), nil
}

// withScale gives the values of a lake's older files the digits that its column has now.
func withScale(v *vector.Vector, scale int) (*vector.Vector, error) {
	scaled := vector.New(types.Numeric, v.Len())
	for row := range v.Len() {
		if v.IsNull(row) {
			scaled.SetNull(row)
			continue
		}
		value, err := v.At(row).Numeric().Round(scale)
		if err != nil {
			return nil, err
		}
		scaled.SetNumeric(row, value)
	}
	return scaled, nil
}
