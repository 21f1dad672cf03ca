// Package memtable holds the rows of tables made with SQL, in memory.
package memtable

import (
	"context"
	"runtime"
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// segmentRows is the size that a segment is filled to.
const segmentRows = 64 * vector.BatchSize

// Table is one immutable version of a table's rows.
type Table struct {
	fields   []types.Field
	segments []plan.Segment
}

// New returns a table without rows.
func New(fields []types.Field) *Table { return &Table{fields: fields} }

// Open implements [plan.Source].
func (t *Table) Open(context.Context) (plan.Table, error) { return t, nil }

// Fields implements [plan.Table].
func (t *Table) Fields() []types.Field { return t.fields }

// Segments implements [plan.Table].
func (t *Table) Segments() []plan.Segment { return t.segments }

// Append returns a table with the rows of t and then those of more. A small
// segment is merged into the one before it once it is half as large, so that
// rows inserted one by one are each copied only a logarithmic number of times.
func (t *Table) Append(more *Table) *Table {
	segments := slices.Clone(t.segments)
	for _, s := range more.segments {
		last := s.(*segment)
		for n := len(segments); n > 0 && segments[n-1].Rows() <= 2*last.rows && segments[n-1].Rows()+last.rows <= segmentRows; n-- {
			last, segments = t.merge(segments[n-1].(*segment), last), segments[:n-1]
		}
		segments = append(segments, last)
	}
	return &Table{t.fields, segments}
}

func (t *Table) merge(a, b *segment) *segment {
	merged := &segment{rows: a.rows + b.rows, charges: slices.Concat(a.charges, b.charges)}
	for i, field := range t.fields {
		column := vector.New(field.Type, 0)
		for _, s := range []*segment{a, b} {
			var part vector.Vector
			s.columns[i].Read(&part, 0, s.rows)
			column.Append(&part)
		}
		merged.columns = append(merged.columns, vector.Pack(column))
	}
	return merged
}

type segment struct {
	rows    int
	columns []*vector.Packed
	charges []*charge
}

// charge is part of the memory budget. Any snapshot may still read a dropped
// table, so it is given back when the last segment that holds it is collected.
type charge struct{ budget *memory.Budget }

func (s *segment) Rows() int { return s.rows }

func (s *segment) Stats(column int) plan.Stats {
	packed := s.columns[column]
	stats := plan.Stats{NoNulls: !packed.HasNulls()}
	if stats.Min, stats.Max = packed.Bounds(); packed.Dictionary() != nil {
		stats.Distinct = packed.Dictionary().Len()
	}
	return stats
}

func (s *segment) Column(_ context.Context, column int) (*vector.Packed, error) {
	return s.columns[column], nil
}

// Writer makes a table of batches.
type Writer struct {
	table   Table
	budget  *memory.Budget
	pending vector.Batch
}

// NewWriter returns a writer that charges what it keeps to the budget.
func NewWriter(fields []types.Field, budget *memory.Budget) *Writer {
	w := &Writer{table: Table{fields: fields}, budget: budget}
	for _, field := range fields {
		w.pending.Columns = append(w.pending.Columns, vector.New(field.Type, 0))
	}
	return w
}

// Write adds the rows of a batch, whose first columns are the table's.
func (w *Writer) Write(batch *vector.Batch) error {
	for i, column := range w.pending.Columns {
		column.Append(batch.Columns[i])
	}
	if w.pending.Len += batch.Len; w.pending.Len < segmentRows {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error {
	s, size := &segment{rows: w.pending.Len, charges: []*charge{{w.budget}}}, int64(0)
	for i, column := range w.pending.Columns {
		s.columns = append(s.columns, vector.Pack(column))
		size += s.columns[i].Size()
		column.Reset(column.Type(), 0)
	}
	if err := w.budget.Reserve(size); err != nil {
		return err
	}
	runtime.AddCleanup(s.charges[0], w.budget.Release, size)
	w.table.segments, w.pending.Len = append(w.table.segments, s), 0
	return nil
}

// Finish returns the table of all that was written.
func (w *Writer) Finish() (*Table, error) {
	if w.pending.Len == 0 {
		return &w.table, nil
	}
	return &w.table, w.flush()
}
