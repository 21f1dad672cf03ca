package copyformat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const (
	chunkBytes = 256 << 10
	longestRow = 256 << 20
)

// chunk is whole rows of the input, which one goroutine parses. Its buffers are used again once it has been pushed.
type chunk struct {
	data      []byte
	rows      []string // within data
	firstLine int
	batches   []*vector.Batch
	filled    int // batches
	parsed    chan error
}

func badFormat(format string, args ...any) error {
	return pgerr.New(pgerr.BadCopyFileFormat, format, args...)
}

// located says where in the data an error arose.
func (f *Format) located(err error, line int, column string) error {
	located := *pgerr.From(err)
	if located.Where = fmt.Sprintf("COPY %s, line %d", f.table, line); column != "" {
		located.Where += ", column " + column
	}
	return &located
}

// Read parses data on several threads, and pushes its rows in order. With
// HasDefault, the columns are followed by a flag for each, which asks for the default.
func (f *Format) Read(from io.Reader, settings *types.Settings, threads int, push func(*vector.Batch) error) error {
	var queue []*chunk
	defer func() {
		for _, c := range queue {
			<-c.parsed
		}
	}()
	s := newSplitter(f, from)
	var readErr error // reported after the errors of the rows before it
	for spare := (*chunk)(nil); ; {
		for ; readErr == nil && !s.ended && len(queue) <= 2*threads; spare = nil {
			c := cmp.Or(spare, &chunk{parsed: make(chan error, 1)})
			readErr, queue = s.fill(c), append(queue, c)
			go c.parse(f, settings)
		}
		if len(queue) == 0 {
			return readErr
		}
		spare, queue = queue[0], queue[1:]
		err := <-spare.parsed
		for _, b := range spare.batches[:spare.filled] {
			if err := push(b); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// fill gives a chunk the next rows.
func (s *splitter) fill(c *chunk) (err error) {
	c.data, c.rows, c.firstLine = append(c.data[:0], s.rest...), c.rows[:0], s.lines+1
	used := 0
	for len(c.rows) == 0 && !s.ended && err == nil {
		if len(c.data) > longestRow {
			return s.located(pgerr.New(pgerr.ProgramLimitExceeded,
				"a row of COPY data is longer than the limit of %d bytes", longestRow), s.lines+1, "")
		}
		// Doubling keeps the time to find the end of a long row linear.
		size := min(max(chunkBytes, 2*len(c.data)), longestRow+1)
		c.data = slices.Grow(c.data, size-len(c.data))
		n, readErr := io.ReadFull(s.from, c.data[len(c.data):size])
		last := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
		if readErr != nil && !last {
			return readErr
		}
		c.data = c.data[:len(c.data)+n]
		rest := unsafe.String(unsafe.SliceData(c.data), len(c.data))[used:]
		c.rows, rest, err = s.split(c.rows, rest, last)
		used, s.rest, s.lines, s.ended = len(c.data)-len(rest), rest, s.lines+len(c.rows), s.ended || last
	}
	if err != nil {
		return s.located(err, s.lines+1, "")
	}
	return nil
}

func (c *chunk) parse(f *Format, settings *types.Settings) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = pgerr.New(pgerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack())
		}
		c.parsed <- err
	}()
	p, rows := &parser{Format: f, settings: settings, line: c.firstLine}, c.rows
	if c.filled = 0; f.header && c.firstLine == 1 && (len(rows) > 0 || f.matchHeader) {
		err = p.checkHeader(append(rows, "")[0])
		rows, p.line = rows[min(1, len(rows)):], 2
	}
	for len(rows) > 0 && err == nil {
		if c.filled == len(c.batches) {
			c.batches = append(c.batches, &vector.Batch{})
		}
		n := min(len(rows), vector.BatchSize)
		err = p.parse(c.batches[c.filled], rows[:n])
		c.filled, rows = c.filled+1, rows[n:]
	}
}
