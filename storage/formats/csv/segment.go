package csv

import (
	"context"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
	"github.com/pgsparkd/pgsparkd/vector"
)

// table is one file, as its table has decided to read it.
type table struct {
	*body
	fields []types.Field
	// columns has one for each of the fields.
	columns  []column
	segments []plan.Segment
}

// column is a place in a file's rows, and how its values are read.
type column struct {
	place int
	spelling.Reading
}

func (t *table) Fields() []types.Field    { return t.fields }
func (t *table) Segments() []plan.Segment { return t.segments }

// segment is a chunk of the text.
type segment struct {
	*table
	chunk *textfile.Chunk[summary]
}

func (s *segment) Rows() int            { return s.chunk.Summary.rows }
func (s *segment) Stats(int) plan.Stats { return plan.Stats{} }

func (s *segment) Column(ctx context.Context, i int) (*vector.Packed, error) {
	return s.cached(ctx, s.columns[i])
}

// Text implements [extensions.TextSegment].
func (s *segment) Text(ctx context.Context, i int) (*vector.Packed, error) {
	return s.cached(ctx, column{s.columns[i].place, spelling.Reading{Type: types.Text}})
}

// key has all that a column's values depend on, so it holds for any version of the file and any decision of the table.
type key struct {
	textfile.Span
	dialect
	column
}

func (s *segment) cached(ctx context.Context, c column) (*vector.Packed, error) {
	columns, err := s.text.File.Cached(ctx, key{s.chunk.Span, s.dialect, c}, func() (columns []*vector.Packed, err error) {
		err = s.parse(ctx, s.chunk, c, func(v *vector.Vector) { columns = append(columns, vector.Pack(v)) })
		return columns, err
	})
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// workspace is a chunk's rows, and a vector that is filled with one column after another.
type workspace struct {
	rows
	column vector.Vector
}

var workspaces textfile.Pool[workspace]

// parse passes a column to use, which must not keep it.
func (b *body) parse(ctx context.Context, chunk *textfile.Chunk[summary], c column, use func(*vector.Vector)) error {
	split := func(w *workspace, text string) error {
		w.dialect = &b.dialect
		_, err := w.split(text, len(text), true)
		return err
	}
	return workspaces.Use(ctx, b.text, &chunk.Extent, split, func(w *workspace) error {
		w.column.Reset(c.Type, chunk.Summary.rows)
		err := w.fill(c.place, &c.Reading)
		if err == nil {
			use(&w.column)
		}
		return err
	})
}

func (w *workspace) fill(column int, reading *spelling.Reading) error {
	if err := w.checkCells(column); err != nil {
		return err
	}
	v, stride := &w.column, w.width+1
	if reading.Type == types.Text {
		for row, texts := 0, v.Strings(); row < len(texts); row++ {
			var isNull bool
			if texts[row], isNull = w.textOf(w.at(row*stride + column)); isNull {
				v.SetNull(row)
			}
		}
		return nil
	}
	for row := range v.Len() {
		bound := row*stride + column
		if w.nulls == "" && reading.SetPlain(v, row, w.at(bound)) {
			continue
		}
		value := w.valueOf(w.at(bound))
		if w.isNullAs(reading.Type, value) {
			v.SetNull(row)
			continue
		}
		err := doubtAbout(reading, value)
		if err == nil && !reading.Set(v, row, value) {
			err = misfit(value, reading.Type)
		}
		if err != nil {
			return &textfile.Fault{At: int(w.bounds[bound]), Err: err}
		}
	}
	return nil
}

// isNullAs knows that JSON has a null of its own.
func (d *dialect) isNullAs(t *types.Type, value string) bool {
	isJSON := t == types.JSON || t == types.JSONB
	return d.isMissing(value) && (value != "null" || !isJSON || d.nulls != "")
}

func misfit(value string, t *types.Type) *pgerr.Error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "has %.80q, which is not a value of the type %s", value, t)
}

// doubtAbout returns an error for a value that shows why a column is in doubt.
func doubtAbout(reading *spelling.Reading, value string) *pgerr.Error {
	const hint = `Say which is meant, as in ALTER TABLE t SET (%s = '%s') or read_csv(path, %[1]s => '%[2]s'). ` +
		`The option "types" can keep the column as text.`
	if reading.Doubt == spelling.None || !reading.InDoubt(value) {
		return nil
	}
	if reading.Doubt == spelling.Dates {
		return pgerr.New(pgerr.InvalidDatetimeFormat,
			`has the ambiguous date %q: set the option "date_order" to 'dmy', 'mdy' or 'ymd'`, value).
			WithHint(hint, "date_order", "dmy")
	}
	return pgerr.New(pgerr.InvalidTextRepresentation,
		`has the ambiguous number %q: set the option "decimal_mark" to '.' or ','`, value).WithHint(hint, "decimal_mark", ",")
}
