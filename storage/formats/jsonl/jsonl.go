// Package jsonl reads JSON objects as rows: one a line, one after another, or in one array. Opening
// a file reads all of it once, so that its columns and their types suit every row.
//
// This package is not API: it may change in any release.
package jsonl

import (
	"context"
	"regexp"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Source is the format.
var Source = extensions.TableSource{
	Name: "json", Extensions: textfile.Extensions(".json", ".jsonl", ".ndjson"), Open: open,
	Options: textfile.Options(), Appendable: true,
}

type table struct {
	textfile.Rejections
	text     *textfile.Text
	row      *shape
	fields   []types.Field
	segments []plan.Segment
}

func (t *table) Fields() []types.Field    { return t.fields }
func (t *table) Segments() []plan.Segment { return t.segments }

type summary struct {
	rows int
	row  *shape
	// brackets counts those of the array around the rows that open, less those that close.
	brackets int
}

func open(ctx context.Context, file extensions.File, options extensions.Options) (plan.Table, error) {
	text, err := textfile.Open(ctx, file, options)
	if err != nil {
		return nil, err
	}
	// An escape that text cannot hold, such as \u0000, fails only its column. Where lines may be left out, its line is.
	survey := surveyor(jsontext.Validate)
	if textfile.SkipsErrors(options) {
		survey = jsontext.ValidateDecodable
	}
	chunks, err := textfile.Split(ctx, text, nil, text.Start, text.End, func() textfile.Scanner[summary] { return survey.scan })
	if err != nil {
		return nil, err
	}
	t, brackets := &table{text: text, row: &shape{}, Rejections: textfile.RejectionsOf(text, chunks)}, 0
	if warning := t.Warning(); warning != nil {
		file.Warn(warning)
	}
	for _, chunk := range chunks {
		t.row.merge(chunk.Summary.row, 0)
		if brackets += chunk.Summary.brackets; chunk.Summary.rows > 0 {
			t.segments = append(t.segments, &segment{t, &chunk.Extent, chunk.Summary.rows})
		}
	}
	switch {
	case brackets != 0:
		return nil, pgerr.New(pgerr.InvalidJSONText, "its array is not closed, so it may be cut short")
	case t.row.kinds&irregular != 0:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "its objects have more than %d different keys", mostColumns)
	}
	for _, column := range t.row.members {
		column.settle()
	}
	t.fields = t.row.fields()
	for i, f := range t.fields {
		t.fields[i].Type = types.DocumentOf(f.Type) // which keeps each value as the file has it
	}
	return t, nil
}

// surveyor sums up the records that it finds valid.
type surveyor func(record string) error

func (validate surveyor) scan(text string, limit int, atEnd bool) (next int, found summary, err error) {
	found.row = &shape{}
	next, found.brackets, err = eachRecord(text, limit, atEnd, func(at int, record string) error {
		object, err := validate.read(record)
		if err != nil {
			return &textfile.Fault{
				At: at, Err: pgerr.New(pgerr.From(err).Code, "starts an object that cannot be read: %s", err).
					WithDetail("%s", pgerr.From(err).Detail),
			}
		}
		found.rows++
		found.row.add(object, 0)
		return nil
	})
	return next, found, err
}

// nonFinite matches the numbers that Python writes and JSON lacks, and strings and keys, as which they do not count.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?:NaN|-?Infinity)(?:\s*:)?`)

func (validate surveyor) read(record string) (jsontext.Value, error) {
	if validate(record) == nil {
		return jsontext.Value(record), nil
	}
	record = withQuotedNonFinites(record)
	return jsontext.Value(record), validate(record)
}

func withQuotedNonFinites(record string) string {
	return nonFinite.ReplaceAllStringFunc(record, func(token string) string {
		if token[0] == '"' || strings.HasSuffix(token, ":") {
			return token
		}
		return `"` + token + `"`
	})
}

// eachRecord visits the objects that start before limit, and returns where it stopped.
func eachRecord(text string, limit int, atEnd bool, visit func(at int, record string) error) (next, brackets int, _ error) {
	for next < len(text) {
		rest := text[next:]
		startsLine := next > 0 && (text[next-1] == '\n' || text[next-1] == '\r' && rest[0] != '\n')
		if next >= limit && (startsLine || rest[0] == '{') {
			return next, brackets, nil
		}
		length := 1
		switch c := rest[0]; {
		case c == '{':
			if length = objectLength(rest); length < 0 && !atEnd {
				return next, 0, textfile.ErrShort
			} else if length < 0 {
				return next, 0, &textfile.Fault{
					At: next, Err: pgerr.New(pgerr.InvalidJSONText, "starts an object that is never closed"),
				}
			} else if err := visit(next, rest[:length]); err != nil {
				// An object that was cut short runs into the one on the next line.
				own, _, _ := strings.Cut(rest[:length], "\n{")
				return next + len(own), 0, err
			}
		case c == '[' || c == ']':
			brackets += int('\\') - int(c)
		case c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == ',' || c == 0:
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "```"):
			length = textfile.LineEnd(rest)
		default:
			return next, 0, &textfile.Fault{
				At: next, Err: pgerr.New(pgerr.InvalidJSONText, "has %.20q where an object should start",
					strings.TrimSpace(rest[:textfile.LineEnd(rest)])),
			}
		}
		next += length
	}
	if !atEnd {
		return next, 0, textfile.ErrShort
	}
	return next, brackets, nil
}

var isStructural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true}

// objectLength returns -1 if the object does not end. It ends one early at a line break that cannot be valid:
// within a string, or before an object where no value belongs.
func objectLength(text string) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !isStructural[c]:
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString && c == '\n':
			return i
		case inString:
		case c == '\n' && strings.HasPrefix(text[i+1:], "{") && !expectsValue(text[:i]):
			return i
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func expectsValue(before string) bool {
	before = strings.TrimRight(before, " \t\r\n")
	return strings.ContainsAny(before[len(before)-1:], "[,:")
}

// segment is a chunk of the text.
type segment struct {
	*table
	records *textfile.Extent
	rows    int
}

func (s *segment) Rows() int            { return s.rows }
func (s *segment) Stats(int) plan.Stats { return plan.Stats{} }

func (s *segment) Column(ctx context.Context, column int) (*vector.Packed, error) {
	if t := s.fields[column].Type; t.Shape != nil {
		return s.ColumnAs(ctx, column, t)
	}
	return s.cached(ctx, column, s.row.members[column])
}

// ColumnAs reads a column as a type that holds the values of other files too.
func (s *segment) ColumnAs(ctx context.Context, column int, t *types.Type) (*vector.Packed, error) {
	return s.cached(ctx, column, readerOf(t))
}

// ExceedsDouble reports whether a column, or its lists, have anywhere in the file a number that a double would round.
func (s *segment) ExceedsDouble(column int) bool {
	values := s.row.members[column]
	if values.element != nil {
		values = values.element
	}
	return values.exceedsDouble
}

// Text implements [extensions.TextSegment].
func (s *segment) Text(ctx context.Context, column int) (*vector.Packed, error) {
	return s.ColumnAs(ctx, column, types.Text)
}

type key struct {
	records textfile.Span
	column  string
	as      spelling.Reading
}

// cell is a member of the object of a row.
type cell struct {
	row   int
	value jsontext.Value
}

// workspaces hold a chunk's cells by column.
var workspaces textfile.Pool[[][]cell]

func (s *segment) split(columns *[][]cell, text string) error {
	*columns = append(*columns, make([][]cell, max(len(s.row.members)-len(*columns), 0))...)
	for i := range *columns {
		(*columns)[i] = (*columns)[i][:0]
	}
	row := 0
	_, _, err := eachRecord(text, len(text), true, func(_ int, record string) error {
		guess := 0
		for name, value := range jsontext.Value(record).Members() {
			column := s.row.find(name, guess)
			(*columns)[column], guess = append((*columns)[column], cell{row, value}), column+1
		}
		row++
		return nil
	})
	return err
}

func (s *segment) cached(ctx context.Context, column int, as *shape) (*vector.Packed, error) {
	packed, err := s.text.File.Cached(ctx, key{s.records.Span, s.row.members[column].name, as.Reading},
		func() (packed []*vector.Packed, err error) {
			err = workspaces.Use(ctx, s.text, s.records, s.split, func(columns *[][]cell) error {
				v, cells := vector.New(as.Type, s.rows), (*columns)[column]
				for row := range s.rows {
					value := jsontext.Value("null")
					for ; len(cells) > 0 && cells[0].row == row; cells = cells[1:] { // the last of a repeated key counts
						value = cells[0].value
					}
					if err := as.set(v, row, value); err != nil {
						return err
					}
				}
				packed = append(packed, vector.Pack(v))
				return nil
			})
			return packed, err
		})
	if err != nil {
		return nil, err
	}
	return packed[0], nil
}
