package copyformat

import (
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// parser turns rows into values.
type parser struct {
	*Format
	settings *types.Settings
	line     int
	fields   []field
}

type field struct {
	text              string
	isNull, isDefault bool
}

// parse fills a batch. After an error, it has the rows before.
func (p *parser) parse(b *vector.Batch, rows []string) error {
	setters := p.prepare(b, len(rows))
	for row, text := range rows {
		if column, err := p.parseRow(b, setters, row, text); err != nil {
			for i, whole := range b.Columns {
				b.Columns[i] = &vector.Vector{}
				b.Columns[i].Slice(whole, 0, row)
			}
			b.Len = row
			return p.located(err, p.line, column)
		}
		p.line++
	}
	return nil
}

type setter func(row int, text string) error

func (p *parser) prepare(b *vector.Batch, n int) (setters []setter) {
	b.Len = n
	reset := func(i int, t *types.Type) *vector.Vector {
		if i == len(b.Columns) {
			b.Columns = append(b.Columns, &vector.Vector{})
		}
		b.Columns[i].Reset(t, n)
		return b.Columns[i]
	}
	for i, c := range p.columns {
		setters = append(setters, p.setter(reset(i, c.Type), c.Field))
	}
	for i := 0; p.HasDefault && i < len(p.columns); i++ {
		clear(reset(len(p.columns)+i, types.Bool).Bools())
	}
	return setters
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func decoder[T any](p *parser, codec *types.Codec[T]) func(string, *types.Settings) (T, error) {
	if p.Binary {
		return func(data string, _ *types.Settings) (T, error) { return codec.ParseBinary(bytesOf(data)) }
	}
	return codec.Parse
}

func into[T any](p *parser, values []T, codec *types.Codec[T]) setter {
	decode := decoder(p, codec)
	return func(row int, text string) (err error) {
		values[row], err = decode(text, p.settings)
		return err
	}
}

// setter returns the way into a vector, which for the common kinds boxes nothing.
func (p *parser) setter(v *vector.Vector, f types.Field) setter {
	switch codec := f.Type.Codec.(type) {
	case *types.Codec[int64]:
		return into(p, v.Ints(), codec)
	case *types.Codec[float64]:
		return into(p, v.Floats(), codec)
	case *types.Codec[string]:
		return into(p, v.Strings(), codec)
	case *types.Codec[types.NumericValue]:
		decode := decoder(p, codec)
		return func(row int, text string) error {
			value, err := decode(text, p.settings)
			v.SetNumeric(row, value)
			return err
		}
	}
	return func(row int, text string) (err error) {
		var value types.Value
		switch modifier := f.Type.Modifier; {
		case p.Binary:
			value, err = f.Type.Codec.ParseBinaryValue(bytesOf(text))
		case f.Typmod >= 0 && f.Type.Elem == nil && modifier != nil && modifier.ParseLiteral != nil:
			value, err = modifier.ParseLiteral(text, f.Typmod, p.settings)
		default:
			value, err = f.Type.Codec.ParseValue(text, p.settings)
		}
		if err == nil {
			v.Set(row, value)
		}
		return err
	}
}

// parseRow returns, with an error in a value, the name of its column.
func (p *parser) parseRow(b *vector.Batch, setters []setter, row int, text string) (column string, err error) {
	if err := p.splitFields(text); err != nil {
		return "", err
	}
	if len(p.fields) > len(p.columns) && (len(p.columns) > 0 || text != "") {
		return "", badFormat("extra data after last expected column")
	}
	for i, set := range setters {
		if i == len(p.fields) {
			return "", badFormat(`missing data for column "%s"`, p.columns[i].Name)
		}
		switch f, c := &p.fields[i], &p.columns[i]; {
		case f.isDefault:
			b.Columns[len(p.columns)+i].Bools()[row] = true
			b.Columns[i].SetNull(row)
		case f.isNull && !c.forceNotNull, !f.isNull && c.forceNull && f.text == p.null:
			b.Columns[i].SetNull(row)
		default:
			if err := set(row, f.text); err != nil {
				return c.Name, err
			}
		}
	}
	return "", nil
}

func (p *parser) checkHeader(line string) error {
	if !p.matchHeader {
		return nil
	}
	err := p.splitFields(line)
	if err == nil && len(p.fields) != len(p.columns) {
		err = badFormat("wrong number of fields in header line: got %d, expected %d", len(p.fields), len(p.columns))
	}
	for i := 0; i < len(p.columns) && err == nil; i++ {
		if f, name := p.fields[i], p.columns[i].Name; f.isNull || f.text != name {
			err = badFormat(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, f.text, name)
		}
	}
	if err != nil {
		return p.located(err, 1, "")
	}
	return nil
}

func checkText(text string) (err error) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		_, err = types.DecodeText(bytesOf(text))
	}
	return err
}

// splitFields stops soon after the last column, as any more is an error.
func (p *parser) splitFields(row string) error {
	if p.fields = p.fields[:0]; p.Binary {
		for row != "" {
			size := int32At(row)
			p.fields, row = append(p.fields, field{text: row[4:][:max(size, 0)], isNull: size < 0}), row[4+max(size, 0):]
		}
		return nil
	}
	err, delimiter, special := checkText(row), p.delimiter, byte('\\')
	if p.csv {
		special = p.quote
	}
	for err == nil && len(p.fields) <= len(p.columns) {
		end := 0
		for end < len(row) && row[end] != delimiter && row[end] != special {
			end++
		}
		text := row[:end]
		switch {
		case end == len(row) || row[end] == delimiter:
		case p.csv:
			text, end, err = p.unquote(row)
		default:
			text, end, err = p.unescape(row)
		}
		raw := row[:end]
		if p.fields = append(p.fields, field{text, raw == p.null, p.HasDefault && raw == p.defaultMark}); end == len(row) {
			break
		}
		row = row[end+1:]
	}
	return err
}

// unquote reads the first field of a row of CSV.
func (p *parser) unquote(row string) (text string, end int, err error) {
	if n := strings.IndexByte(row[1:], p.quote); row[0] == p.quote && n >= 0 {
		if text, end = row[1:1+n], n+2; (end == len(row) || row[end] == p.delimiter) && strings.IndexByte(text, p.escape) < 0 {
			return text, end, nil
		}
	}
	var value []byte
	quoted := false
	for end = 0; end < len(row) && (quoted || row[end] != p.delimiter); end++ {
		switch b := row[end]; {
		case quoted && b == p.escape && end+1 < len(row) && (row[end+1] == p.quote || row[end+1] == p.escape):
			end++
			value = append(value, row[end])
		case b == p.quote:
			quoted = !quoted
		default:
			value = append(value, b)
		}
	}
	if quoted {
		err = badFormat("unterminated CSV quoted field")
	}
	return string(value), end, err
}

// unescape reads the first field of a row of text.
func (p *parser) unescape(row string) (text string, end int, err error) {
	if rest, ok := strings.CutPrefix(row, p.null); ok && !strings.HasSuffix(p.null, `\`) &&
		(rest == "" || rest[0] == p.delimiter) {
		return p.null, len(p.null), nil
	}
	var value []byte
	digits := func(base, most int) (b byte) {
		for ; most > 0 && end < len(row) && number.DigitValue(row[end]) < base; most, end = most-1, end+1 {
			b = b*byte(base) + byte(number.DigitValue(row[end]))
		}
		return b
	}
	for end < len(row) && row[end] != p.delimiter {
		b := row[end]
		switch end++; {
		case b != '\\':
		case end == len(row):
			continue
		case number.DigitValue(row[end]) < 8:
			b = digits(8, 3)
		case row[end] == 'x' && end+1 < len(row) && number.DigitValue(row[end+1]) < 16:
			end++
			b = digits(16, 2)
		default:
			b, end = row[end], end+1
			if i := strings.IndexByte(controlLetters, b); i >= 0 {
				b = controls[i]
			}
		}
		value = append(value, b)
	}
	text = string(value)
	return text, end, checkText(text)
}
