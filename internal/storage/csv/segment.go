package csv

import (
	"context"

	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// segment is a chunk of the text.
type segment struct {
	*table
	from, to int64
	rows     int
}

func (s *segment) Rows() int            { return s.rows }
func (s *segment) Stats(int) plan.Stats { return plan.Stats{} }

func (s *segment) Column(ctx context.Context, column int) (*vector.Packed, error) {
	return s.cached(ctx, column, s.readings[column])
}

// Text implements [extensions.TextSegment].
func (s *segment) Text(ctx context.Context, column int) (*vector.Packed, error) {
	return s.cached(ctx, column, spelling.Reading{Type: types.Text})
}

type key struct {
	from   int64
	column int
	as     *types.Type
}

func (s *segment) cached(ctx context.Context, column int, reading spelling.Reading) (*vector.Packed, error) {
	columns, err := s.File.Cached(ctx, key{s.from, column, reading.Type}, func() (columns []*vector.Packed, err error) {
		err = s.parse(ctx, column, reading, func(v *vector.Vector) { columns = append(columns, vector.Pack(v)) })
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
func (s *segment) parse(ctx context.Context, column int, reading spelling.Reading, use func(*vector.Vector)) error {
	split := func(w *workspace, text string) error {
		w.dialect = &s.dialect
		_, err := w.split(text, len(text), true)
		return err
	}
	return workspaces.Use(ctx, s.table.Text, s.from, s.to, split, func(w *workspace) error {
		w.column.Reset(reading.Type, s.rows)
		err := w.fill(column, &reading)
		if err == nil {
			use(&w.column)
		}
		return err
	})
}

func (w *workspace) fill(column int, reading *spelling.Reading) error {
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
		if w.null == "" && reading.SetPlain(v, row, w.at(bound)) {
			continue
		}
		if value := w.valueOf(w.at(bound)); value == "" {
			v.SetNull(row)
		} else if err := doubtAbout(reading, value); err != nil || !reading.Set(v, row, value) {
			if err == nil {
				err = pgerr.New(pgerr.InvalidTextRepresentation, "has %.80q, which is not a value of the type %s", value, reading.Type)
			}
			return &textfile.Fault{At: int(w.bounds[bound]), Err: err}
		}
	}
	return nil
}

// doubtAbout returns an error for a value that shows why a column is in doubt.
func doubtAbout(reading *spelling.Reading, value string) *pgerr.Error {
	const hint = `Say which is meant, as in ALTER TABLE t SET (%s = '%s') or read_csv(path, %[1]s => '%[2]s').`
	if reading.Doubt == spelling.None || !reading.InDoubt(value) {
		return nil
	}
	if reading.Doubt == spelling.Dates {
		return pgerr.New(pgerr.InvalidDatetimeFormat, `has the ambiguous date %q: set the option "date_order" to 'dmy' or 'mdy'`, value).WithHint(hint, "date_order", "dmy")
	}
	return pgerr.New(pgerr.InvalidTextRepresentation, `has the ambiguous number %q: set the option "decimal_mark" to '.' or ','`, value).WithHint(hint, "decimal_mark", ",")
}
