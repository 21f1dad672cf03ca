package csv

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
)

// dialect says how a file's text is divided into fields. A character that is 0 is not used.
type dialect struct {
	delimiter byte
	quoting
	// A row has width fields, of which those from leastWidth on may be missing. With no width, any row will do.
	width, leastWidth int
	keepsEmptyRows    bool
	// spaced means that a space follows each delimiter, and allQuoted that "" is how the file writes NULL.
	spaced, allQuoted bool
	// nulls are the texts that the option "null_value" lists, each with a NUL after it.
	nulls string
	// isGrid is set for the cells of a sheet, of which only those that must stay text are quoted.
	isGrid bool
	// hasComments means that the file starts with some, so that a later one is no row even if it has the fields of one.
	hasComments bool
	// doubtsQuotes refuses a quoted field whose lines could each be a row.
	doubtsQuotes bool
}

func (d *dialect) isNull(text string) bool {
	for rest := d.nulls; rest != ""; {
		var null string
		if null, rest, _ = strings.Cut(rest, "\x00"); null == text {
			return true
		}
	}
	return false
}

// rows is some text, with the places of its fields.
type rows struct {
	*dialect
	text string
	// bounds has for each row its start, and for each of its fields the place after the character that ends it.
	bounds []uint32
}

func (r *rows) len() int { return len(r.bounds) / (r.width + 1) }

// at returns the field that starts at a bound, as it is written.
func (r *rows) at(bound int) string {
	start, end := r.bounds[bound], r.bounds[bound+1]
	if end <= start {
		return ""
	}
	return r.text[start : end-1]
}

// specials flags which of 64 bytes may be a delimiter, a quote or a line's end.
// It takes each of the first two in all bytes of a word.
func specials(block *[64]byte, delimiters, quotes uint64) (mask uint64) {
	const ones, highs, toByte = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	for i := 0; i < len(block); i += 8 {
		word := binary.LittleEndian.Uint64(block[i : i+8])
		found := (((word ^ delimiters) - ones) | ((word ^ quotes) - ones) | (word - ('\r'+1)*ones)) &^ word & highs
		mask = mask>>8 | found*toByte&(0xff<<56)
	}
	return mask
}

// split finds the rows that start before limit, and returns where the next does.
func (r *rows) split(text string, limit int, atEnd bool) (next int, err error) {
	r.text, r.bounds = text, r.bounds[:0]
	if limit <= 0 {
		return 0, nil
	}
	const ones = 0x0101010101010101
	data, delimiter := unsafe.Slice(unsafe.StringData(text), len(text)), r.delimiter
	// The row that is being read is in bounds alone, after those of r.bounds.
	bounds := append(r.bounds, 0)
	for base := 0; base < len(text); {
		var mask uint64
		if base+64 <= len(text) {
			mask = specials((*[64]byte)(data[base:]), uint64(delimiter)*ones, uint64(r.quote)*ones)
		} else {
			mask = 1<<(len(text)-base) - 1
		}
		following := base + 64
		for mask != 0 {
			i := base + bits.TrailingZeros64(mask)
			mask &= mask - 1
			c, after := text[i], i+1
			switch {
			case c == delimiter:
				bounds = append(bounds, uint32(after))
				continue
			case c == '\n' || c == '\r':
				if c == '\r' {
					if after+1 >= len(text) && !atEnd {
						return next, textfile.ErrShort
					}
					after = afterReturn(text, after)
				}
				if bounds, err = r.endRow(append(bounds, uint32(i+1)), len(r.bounds)); err != nil {
					return after, err
				}
				if r.bounds, next = bounds, after; next >= limit {
					return next, nil
				}
				bounds = append(bounds, uint32(next))
			case c == r.quote && c != 0 && isBlank(text[bounds[len(bounds)-1]:i]):
				if after, err = r.skipQuoted(i, atEnd); err != nil {
					return next, err
				}
			}
			mask, following = mask&^(1<<(after-base)-1), max(following, after)
		}
		base = following
	}
	if !atEnd {
		return next, textfile.ErrShort
	}
	if next < len(text) {
		if bounds, err = r.endRow(append(bounds, uint32(len(text)+1)), len(r.bounds)); err != nil {
			return len(text), err
		}
		r.bounds = bounds
	}
	return len(text), nil
}

// afterReturn returns the end of a line break that starts with CR. Python on Windows easily writes CR CR LF.
func afterReturn(text string, after int) int {
	switch rest := text[after:]; {
	case strings.HasPrefix(rest, "\n"):
		return after + 1
	case strings.HasPrefix(rest, "\r\n"):
		return after + 2
	}
	return after
}

// isBlank looks from the end, so that a field with many quotes in it takes no longer for each.
func isBlank(text string) bool { return strings.TrimRight(text, " ") == "" }

// skipQuoted returns the end of a field that starts with a quote.
func (r *rows) skipQuoted(start int, atEnd bool) (int, error) {
	text := r.text
	for i := start + 1; ; {
		found := strings.IndexByte(text[i:], r.quote)
		if found < 0 && !atEnd {
			return 0, textfile.ErrShort
		} else if found < 0 {
			return 0, quoteFault(start, "has a quote that is never closed")
		}
		if i += found + 1; r.escape != r.quote {
			if before := text[start+1 : i-1]; (len(before)-len(strings.TrimRight(before, string(r.escape))))%2 == 1 {
				continue
			}
		} else if i < len(text) && text[i] == r.quote {
			i++
			continue
		}
		for i < len(text) && text[i] == ' ' && r.delimiter != ' ' {
			i++
		}
		if i < len(text) && text[i] != r.delimiter && text[i] != '\n' && text[i] != '\r' {
			return 0, quoteFault(start, "has a quoted field with more after its closing quote")
		}
		if r.doubtsQuotes && r.joinsRows(start, i) {
			return 0, &textfile.Fault{At: start, Err: pgerr.New(pgerr.BadCopyFileFormat,
				`has a quote that joins lines which could each be a row: set the option "quote" to '' or '"'`)}
		}
		return i, nil
	}
}

// joinsRows reports whether a quoted field runs over several lines that each have the fields of a row.
func (r *rows) joinsRows(start, end int) bool {
	if !strings.ContainsAny(r.text[start:end], "\r\n") {
		return false
	}
	start = strings.LastIndexAny(r.text[:start], "\r\n") + 1
	for start < end {
		line := r.text[start : start+textfile.LineEnd(r.text[start:])]
		if strings.Count(line, string(r.delimiter))+1 != r.width {
			return false
		}
		start += len(line)
	}
	return true
}

// quoteHint marks the errors that other rules of quoting might avoid.
const quoteHint = `A quote in a quoted field must be doubled. Set the option "escape" if it is not, or "quote" to '' if the file quotes nothing.`

func quoteFault(at int, message string) error {
	return &textfile.Fault{At: at, Err: pgerr.New(pgerr.BadCopyFileFormat, "%s", message).WithHint(quoteHint)}
}

// endRow drops or fits the row whose bounds start at an index.
func (r *rows) endRow(bounds []uint32, row int) ([]uint32, error) {
	start, end, fields := bounds[row], bounds[len(bounds)-1]-1, len(bounds)-row-1
	switch {
	case r.width == 0:
	case start < end && r.text[start] == 0: // it was rejected
		return bounds[:row], nil
	case r.hasComments && isRemark(r.text[start:end]):
		return bounds[:row], nil
	case r.isEmpty(r.text[start:end]) && (!r.keepsEmptyRows && r.width > 1 || fields != r.width):
		return bounds[:row], nil
	case fields == r.width:
	case fields > r.width && r.isEmpty(r.text[bounds[row+r.width]:end]):
		return bounds[:row+r.width+1], nil
	case fields < r.width && fields >= r.leastWidth:
		for range r.width - fields {
			bounds = append(bounds, end+1)
		}
	case isRemark(r.text[start:end]), fields == 1 && r.text[start] == '#':
		return bounds[:row], nil
	default:
		if r.doubtsQuotes && strings.IndexByte(r.text[start:end], r.quote) >= 0 &&
			strings.Count(r.text[start:end], "\t")+1 == r.width {
			return bounds, quoteFault(int(start), "has quotes that join fields")
		}
		hint := `A field with the delimiter in it must be quoted. The options "delimiter", "skip" and "header" say where the table is, and "on_error" skips bad lines.`
		if fields < r.width {
			hint = `Set the option "pad_rows" to read the missing fields as NULL.`
		}
		return bounds, &textfile.Fault{At: int(start),
			Err: pgerr.New(pgerr.BadCopyFileFormat, "has %d fields where the table has %d", fields, r.width).
				WithDetail("It starts with %.80q.", strings.ToValidUTF8(r.text[start:end], "?")).WithHint("%s", hint)}
	}
	return bounds, nil
}

// isEmpty reports whether some fields have nothing but spaces. Unless it is how the file writes NULL, "" is something.
func (r *rows) isEmpty(fields string) bool {
	for i := 0; i < len(fields); i++ {
		switch c := fields[i]; {
		case c == r.delimiter || c == ' ' || c == '\t':
		case c == r.quote && r.allQuoted && i+1 < len(fields) && fields[i+1] == c && (i+2 == len(fields) || fields[i+2] != c):
			i++
		default:
			return false
		}
	}
	return true
}

// unquote returns what a field holds.
func (d *dialect) unquote(field string) (text string, wasQuoted bool) {
	if field == "" || field[0] != ' ' && field[0] != d.quote {
		return field, false
	}
	text = strings.TrimLeft(field, " ")
	if text == "" || text[0] != d.quote || d.quote == 0 {
		if d.spaced {
			return text, false
		}
		return field, false
	}
	text = text[1:strings.LastIndexByte(text, d.quote)]
	if strings.IndexByte(text, d.escape) < 0 {
		return text, true
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == d.escape && i+1 < len(text) && (text[i+1] == d.quote || text[i+1] == d.escape) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain), true
}

// textOf returns a field of a column of text.
func (d *dialect) textOf(field string) (text string, isNull bool) {
	text, wasQuoted := d.unquote(field)
	return text, (text == "" || d.nulls != "" && d.isNull(text)) && (!wasQuoted || d.allQuoted)
}

// valueOf returns a field of any other column.
func (d *dialect) valueOf(field string) string {
	if field != "" && (field[0] <= ' ' || field[0] == d.quote || field[len(field)-1] <= ' ' ||
		field[0]|field[len(field)-1] >= 0x80) {
		field, _ = d.unquote(field)
		field = strings.TrimSpace(field)
	}
	return field
}

// isMissing reports whether a value is NULL in any column but one of text.
func (d *dialect) isMissing(value string) bool {
	if d.nulls == "" {
		return value == "" || spelling.IsMissing(value)
	}
	return value == "" || d.isNull(value)
}
