package copyformat

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	// In text, each of these characters is a backslash and the letter at the same place.
	controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"
)

// Writer sends rows one at a time, as clients expect them.
type Writer struct {
	format   *Format
	settings *types.Settings
	send     func([]byte) error
	// special flags the bytes that call for quotes or for a backslash.
	special     [256]bool
	line, value []byte
}

// NewWriter starts the data with its header. The bytes given to send are valid during the call.
func (f *Format) NewWriter(settings *types.Settings, send func([]byte) error) (*Writer, error) {
	w, special := &Writer{format: f, settings: settings, send: send}, []byte(controls+`\`)
	if f.csv {
		special = []byte{'\r', '\n', f.quote}
	}
	for _, b := range append(special, f.delimiter) {
		w.special[b] = true
	}
	if f.Binary {
		w.line = append([]byte(binarySignature), make([]byte, 8)...) // no flags and no extension; it goes with the first row
	}
	if !f.header {
		return w, nil
	}
	for i, c := range f.columns {
		w.separate(i)
		w.addText([]byte(c.Name), false)
	}
	return w, w.endLine()
}

// Write sends a batch.
func (w *Writer) Write(b *vector.Batch) error {
	for row := range b.Len {
		if w.format.Binary {
			w.addBinaryRow(b, row)
		} else {
			w.addTextRow(b, row)
		}
		if err := w.endLine(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the data.
func (w *Writer) Close() error {
	if w.format.Binary {
		return w.send(append(w.line, 0xff, 0xff))
	}
	return nil
}

func (w *Writer) endLine() error {
	if !w.format.Binary {
		w.line = append(w.line, '\n')
	}
	line := w.line
	w.line = line[:0]
	return w.send(line)
}

func (w *Writer) separate(column int) {
	if column > 0 {
		w.line = append(w.line, w.format.delimiter)
	}
}

func (w *Writer) addBinaryRow(b *vector.Batch, row int) {
	w.line = binary.BigEndian.AppendUint16(w.line, uint16(len(b.Columns)))
	for _, column := range b.Columns {
		w.line = append(w.line, 0xff, 0xff, 0xff, 0xff)
		if start := len(w.line); !column.IsNull(row) {
			w.line = column.At(row).AppendBinary(w.line)
			binary.BigEndian.PutUint32(w.line[start-4:], uint32(len(w.line)-start))
		}
	}
}

func (w *Writer) addTextRow(b *vector.Batch, row int) {
	for i, column := range b.Columns {
		if w.separate(i); column.IsNull(row) {
			w.line = append(w.line, w.format.null...)
		} else {
			w.value = column.At(row).AppendText(w.value[:0], w.settings)
			w.addText(w.value, w.format.columns[i].forceQuote)
		}
	}
}

func (w *Writer) addText(value []byte, quoted bool) {
	f, plain := w.format, 0
	for plain < len(value) && !w.special[value[plain]] {
		plain++
	}
	quoted = quoted || f.csv && f.NeedsQuotes != nil && f.NeedsQuotes(value)
	if f.csv && (quoted || plain < len(value) || string(value) == f.null ||
		len(f.columns) == 1 && bytes.Equal(value, []byte(`\.`))) {
		w.line = append(w.line, f.quote)
		for _, b := range value {
			if b == f.quote || b == f.escape {
				w.line = append(w.line, f.escape)
			}
			w.line = append(w.line, b)
		}
		w.line = append(w.line, f.quote)
		return
	}
	w.line = append(w.line, value[:plain]...)
	for _, b := range value[plain:] {
		if w.special[b] {
			w.line = append(w.line, '\\')
			if i := strings.IndexByte(controls, b); i >= 0 {
				b = controlLetters[i]
			}
		}
		w.line = append(w.line, b)
	}
}
