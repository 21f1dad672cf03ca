// Package csv reads delimited text as people save it. Opening a file reads all of it once, so
// that each column's type suits every row. Columns are then parsed as queries ask for them.
package csv

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Source is the format.
var Source = extensions.TableSource{
	Name: "csv", Extensions: textfile.Extensions(".csv", ".tsv", ".tab", ".psv", ".txt"), Options: optionChecks, Open: open,
}

const (
	// sampleBytes must hold the header and the first rows.
	sampleBytes = 1 << 20
	mostColumns = 16384
)

type table struct {
	*textfile.Text
	layout
	options  extensions.Options
	fields   []types.Field
	readings []spelling.Reading
	segments []plan.Segment
	// sawMisquoting is set if some rows could not be read by the rules of quoting.
	sawMisquoting atomic.Bool
}

func (t *table) Fields() []types.Field    { return t.fields }
func (t *table) Segments() []plan.Segment { return t.segments }

func open(ctx context.Context, file extensions.File, options extensions.Options) (plan.Table, error) {
	text, err := textfile.Open(ctx, file, options)
	if err != nil {
		return nil, err
	}
	if lines, _ := lineCount(options["skip"]); lines > 0 {
		if err := skipLines(ctx, text, lines); err != nil {
			return nil, err
		}
	}
	head, err := new(textfile.Buffer).Load(ctx, text, text.Start, min(text.Start+sampleBytes, text.End))
	if err != nil {
		return nil, err
	}
	var firstErr error
	for i, d := range quotings(options) {
		t := &table{Text: text, options: options, layout: sniff(d, head, text.Start+sampleBytes >= text.End, options)}
		if i > 0 && d.quote == 0 && t.delimiter != '\t' {
			break
		}
		if err = t.read(ctx, head); err == nil && t.hasUnits {
			file.Warn(pgerr.New(pgerr.Warning, "the row below the header holds units, and is left out").WithHint(`Set the option "header" to read it.`))
		}
		if err == nil {
			return t, nil
		}
		if firstErr == nil {
			firstErr = err
		}
		if !t.sawMisquoting.Load() || !pgerr.Is(err, pgerr.BadCopyFileFormat) {
			break
		}
	}
	return nil, firstErr
}

// quotings are tried in turn: the standard's, that of Spark and MySQL, and for tabs none at all.
func quotings(options extensions.Options) []dialect {
	d := dialect{quote: '"', null: options["null_value"]}
	quote, hasQuote := options["quote"]
	if hasQuote {
		d.quote, _ = character(quote)
	}
	if d.escape, _ = character(options["escape"]); d.escape != 0 {
		return []dialect{d}
	}
	d.escape = d.quote
	backslashed, unquoted := d, dialect{null: d.null}
	if backslashed.escape = '\\'; hasQuote {
		return []dialect{d, backslashed}
	}
	return []dialect{d, backslashed, unquoted}
}

func skipLines(ctx context.Context, text *textfile.Text, lines int) error {
	var buffer textfile.Buffer
	for lines > 0 && text.Start < text.End {
		head, err := buffer.Load(ctx, text, text.Start, min(text.Start+sampleBytes, text.End))
		if err != nil {
			return err
		}
		// A line that reaches the end of what was read may go on, and is read again.
		for first := true; lines > 0 && head != "" && (first || textfile.LineEnd(head) < len(head)); first = false {
			n := textfile.LineEnd(head)
			if head[n-1] == '\n' || head[n-1] == '\r' {
				lines--
			}
			text.Start, head = text.Start+int64(n), head[n:]
		}
	}
	return nil
}

func (t *table) read(ctx context.Context, head string) error {
	if err := textfile.Check(head[:t.start]); err != nil {
		return t.Located(ctx, t.Start, err)
	}
	switch {
	case t.width > mostColumns:
		return pgerr.New(pgerr.ProgramLimitExceeded, "it has more than %d columns", mostColumns)
	case t.width == 0:
		return t.checkEmpty(ctx)
	case isOn(t.options, "pad_rows"):
		t.leastWidth = 1
	}
	t.keepsEmptyRows = isOn(t.options, "keep_empty_rows")
	end, totals, err := t.readFoot(ctx)
	if err != nil {
		return err
	}
	if totals != nil && t.survey(ctx, totals.start) == nil && t.addsUp(ctx, totals) {
		t.File.Warn(pgerr.New(pgerr.Warning, "the last row holds the totals of the others, and is left out").WithHint(`Set the option "keep_totals" to read it.`))
		return nil
	}
	return t.survey(ctx, end)
}

// checkEmpty says why no row was found, unless there is none.
func (t *table) checkEmpty(ctx context.Context) error {
	t.width, t.leastWidth, t.names = 1, 1, []string{""}
	if err := t.survey(ctx, t.End); err != nil {
		return err
	} else if len(t.segments) > 0 && t.End-t.Start > sampleBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "it has no whole row in its first %d MB", sampleBytes>>20)
	}
	t.fields, t.segments = nil, nil
	return nil
}

// summary is what a first reading finds in a chunk.
type summary struct {
	rows    int
	columns []spelling.Seen
}

// survey reads all the rows up to end, and settles the columns.
func (t *table) survey(ctx context.Context, end int64) error {
	chunks, err := textfile.Split(ctx, t.Text, t.Start+int64(t.start), end, func() textfile.Scanner[summary] {
		r := &rows{dialect: &t.dialect}
		return func(text string, limit int, atEnd bool) (next int, found summary, err error) {
			if next, err = r.split(text, limit, atEnd); err == nil {
				found = r.summarize()
			} else if r.misquoted && !errors.Is(err, textfile.ErrShort) {
				t.sawMisquoting.Store(true)
			}
			return next, found, err
		}
	})
	if err != nil {
		return err
	}
	columns := make([]spelling.Seen, t.width)
	t.segments = nil
	for _, chunk := range chunks {
		for i, seen := range chunk.Summary.columns {
			columns[i] |= seen
		}
		if chunk.Summary.rows > 0 {
			t.segments = append(t.segments, &segment{t, chunk.Start, chunk.End, chunk.Summary.rows})
		}
	}
	return t.settle(columns)
}

func (r *rows) summarize() summary {
	// So few rows stay in the processor's cache while each column is looked at.
	const rowsAtOnce = 128
	s, stride := summary{r.len(), make([]spelling.Seen, r.width)}, r.width+1
	for first := 0; first < len(r.bounds); first += rowsAtOnce * stride {
		end := min(first+rowsAtOnce*stride, len(r.bounds))
		for column, seen := range s.columns {
			for bound := first + column; bound < end && seen&spelling.Text == 0; bound += stride {
				field := r.at(bound)
				if plain := spelling.Plain(field); plain != 0 && r.null == "" {
					seen |= plain
				} else if value := r.valueOf(field); value != "" {
					seen.Add(value)
				} else if _, isNull := r.textOf(field); !isNull {
					seen |= spelling.Blank
				}
			}
			s.columns[column] = seen
		}
	}
	return s
}

func (t *table) settle(columns []spelling.Seen) error {
	habits := spelling.Habits{Delimiter: t.delimiter, Order: spelling.Order(strings.ToLower(t.options["date_order"]))}
	if decimal := t.options["decimal_mark"]; decimal != "" {
		habits.Decimal = decimal[0]
	}
	for _, seen := range columns {
		habits.Show(seen)
	}
	// A delimiter at the end of each line makes no column.
	names := slices.Clone(t.names)
	for len(names) > 1 && names[len(names)-1] == "" && columns[len(names)-1].Family() == spelling.None && (names[0]+names[1] != "" || len(names) == len(t.names)) {
		names = names[:len(names)-1]
	}
	if list, isSet := t.options["columns"]; isSet {
		given := strings.Split(list, ",")
		if len(given) < len(names) || len(given) > t.width {
			return pgerr.New(pgerr.InvalidParameterValue, `it has %d columns, and the option "columns" names %d`, len(names), len(given))
		}
		names = names[:0]
		for _, name := range given {
			names = append(names, strings.TrimSpace(name))
		}
	}
	stated, _ := statedTypes(t.options["types"])
	t.fields, t.readings = nil, nil
	for i, name := range distinctNames(names) {
		reading := columns[i].Reading(habits)
		for _, key := range []string{"", strings.ToLower(name)} {
			if stated[key] != nil {
				reading.Type = stated[key]
			}
		}
		delete(stated, strings.ToLower(name))
		t.fields, t.readings = append(t.fields, types.Field{Name: name, Type: reading.Type, Typmod: types.NoTypmod}), append(t.readings, reading)
	}
	for name := range stated {
		if name != "" {
			return pgerr.New(pgerr.UndefinedColumn, `it has no column %q, which the option "types" names`, name)
		}
	}
	return nil
}
