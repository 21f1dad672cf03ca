package textfile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	chunkBytes = 2 << 20
	// overlap is read past a chunk's nominal end, for the record that runs over it.
	overlap       = 64 << 10
	longestRecord = 64 << 20
	// workingFactor is about how much memory a byte of text takes while it is parsed.
	workingFactor = 3
)

// ErrShort is what a [Scanner] returns if its last record goes on past the text that it was given.
var ErrShort = errors.New("the record goes on")

// Scanner reads the records that start before limit, in text that starts with one. It returns where the next
// starts, which is at the start of a line if it can be, and a summary that does not point into the text.
// With a [Fault] it returns the end of the bad record if it knows it, and else its start.
// It passes over a line of NULs, which stands in for a record that was rejected.
type Scanner[T any] func(text string, limit int, atEnd bool) (next int, summary T, _ error)

// Span is a range of a text, with the hash of its bytes. It can be part of the key of what is made from them.
type Span struct {
	Start, End int64
	hash       uint64
}

// Extent is some whole records.
type Extent struct {
	Span
	Rejected []Rejection
}

// Chunk is what a [Scanner] found in some records.
type Chunk[T any] struct {
	Extent
	Summary T
}

// Buffer holds some of a text, until it is loaded again.
type Buffer struct{ data []byte }

// Load reads a range of a text.
func (b *Buffer) Load(ctx context.Context, t *Text, start, end int64) (string, error) {
	b.data = slices.Grow(b.data[:0], int(end-start))[:end-start]
	return unsafe.String(unsafe.SliceData(b.data), len(b.data)), t.ReadAt(ctx, b.data, start)
}

// Reserve charges the memory for parsing that many bytes.
func (t *Text) Reserve(bytes int64) (release func(), _ error) {
	return t.File.Reserve(workingFactor * bytes)
}

// Split scans all the records from start up to end, in parallel. Each worker guesses that its chunk starts with a line. The
// guess is wrong inside a quoted line break, which shows once the chunk before is known. That chunk is then scanned again.
//
// The key is comparable, and stands for the scanner's rules. What was scanned under it before, in this version of the file
// or in a shorter one, is not scanned again.
func Split[T any](ctx context.Context, t *Text, key any, start, end int64, newScanner func() Scanner[T]) ([]Chunk[T], error) {
	known := scanKey{key, start}
	chunks := recall[T](t.history, known, end)
	if len(chunks) > 0 {
		start = chunks[len(chunks)-1].End
	}
	s := &splitter[T]{Text: t, start: start, end: end}
	for _, chunk := range chunks {
		s.rejected += len(chunk.Rejected)
	}
	more, err := s.split(ctx, newScanner)
	if err != nil {
		return nil, err
	}
	chunks = append(chunks, more...)
	remember(t.history, known, chunks)
	return chunks, nil
}

func (s *splitter[T]) split(ctx context.Context, newScanner func() Scanner[T]) ([]Chunk[T], error) {
	start, end := s.start, s.end
	guesses := make([]Chunk[T], (max(end-start, 0)+chunkBytes-1)/chunkBytes)
	if len(guesses) > 1 {
		s.guessAll(ctx, guesses, newScanner)
	}
	var buffer Buffer
	chunks, scan := guesses[:0], newScanner()
	for i, chunk := range guesses {
		if start >= s.limit(i) { // a long record covers it
			continue
		}
		if chunk.Start != start || chunk.End == 0 {
			var err error
			if chunk, err = s.scanKnown(ctx, &buffer, scan, start, s.limit(i)); err != nil {
				return nil, err
			}
		}
		chunks, start = append(chunks, chunk), chunk.End
		if chunk.End < s.limit(i) { // the rest is a record that is still being written
			break
		}
		if s.rejected += len(chunk.Rejected); s.rejected > mostRejected {
			return nil, errTooManyRejected
		}
	}
	return chunks, nil
}

type splitter[T any] struct {
	*Text
	start, end int64
	rejected   int
}

func (s *splitter[T]) limit(chunk int) int64 { return min(s.start+int64(chunk+1)*chunkBytes, s.end) }

// guessAll leaves alone the chunks where it meets an error, and gives up if that is the first.
func (s *splitter[T]) guessAll(ctx context.Context, guesses []Chunk[T], newScanner func() Scanner[T]) {
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(s.File.Threads(), len(guesses)) {
		release, err := s.Reserve(chunkBytes)
		if err != nil {
			break
		}
		workers.Go(func() {
			defer release()
			defer func() { _ = recover() }() // scanning the chunk again repeats it, where it can be reported
			var buffer Buffer
			scan := newScanner()
			for i := int(next.Add(1) - 1); i < len(guesses); i = int(next.Add(1) - 1) {
				if guesses[i] = s.guess(ctx, &buffer, scan, i); guesses[i].End == 0 && (i == 0 || ctx.Err() != nil) {
					next.Store(int64(len(guesses)))
				}
			}
		})
	}
	workers.Wait()
}

func (s *splitter[T]) guess(ctx context.Context, buffer *Buffer, scan Scanner[T], chunk int) Chunk[T] {
	const linesTried = 8
	from, to := max(s.limit(chunk-1)-1, s.start), min(s.limit(chunk)+overlap, s.end)
	text, err := buffer.Load(ctx, s.Text, from, to)
	for try := 0; err == nil && try < linesTried && (chunk > 0 || try == 0); try++ {
		if chunk > 0 {
			skipped := LineEnd(text)
			from, text = from+int64(skipped), text[skipped:]
		}
		if next, summary, err := scanChecked(scan, text, int(s.limit(chunk)-from), to == s.end); err == nil {
			return Chunk[T]{Extent{Span: spanOf(from, text[:next])}, summary}
		}
	}
	return Chunk[T]{}
}

// LineEnd returns the length of the first line with its end, which is LF, CRLF or CR.
func LineEnd(text string) int {
	i := strings.IndexAny(text, "\r\n")
	if i < 0 {
		return len(text)
	} else if strings.HasPrefix(text[i:], "\r\n") {
		return i + 2
	}
	return i + 1
}

func spanOf(start int64, text string) Span {
	return Span{start, start + int64(len(text)), xxh3.HashString(text)}
}

// scanKnown scans a chunk whose start is certain, and reads on for as long as its last record does.
func (s *splitter[T]) scanKnown(ctx context.Context, buffer *Buffer, scan Scanner[T], start, limit int64) (Chunk[T], error) {
	for more := int64(overlap); ; more *= 4 {
		to := min(limit+more, s.end)
		release, err := s.Reserve(to - start)
		if err != nil {
			return Chunk[T]{}, err
		}
		var chunk Chunk[T]
		text, err := buffer.Load(ctx, s.Text, start, to)
		if err == nil {
			// To one who skips errors, a quote that is open for so long is a bad line like any other.
			atEnd := to == s.end || s.skipsErrors && more >= longestRecord
			chunk, err = s.scanLoaded(scan, text, start, int(limit-start), atEnd)
		}
		release()
		if !errors.Is(err, ErrShort) {
			return chunk, s.Located(ctx, start, err)
		}
		if more >= longestRecord {
			return chunk, s.Located(ctx, chunk.End, &Fault{0, pgerr.New(pgerr.ProgramLimitExceeded,
				"starts a record of more than %d MB, or has a quote that is never closed", longestRecord>>20)})
		}
	}
}

// scanLoaded scans text that was read from start on. With [ErrShort], the chunk ends where the long record starts.
func (s *splitter[T]) scanLoaded(scan Scanner[T], text string, start int64, limit int, atEnd bool) (chunk Chunk[T], _ error) {
	next, summary, err := scanChecked(scan, text, limit, atEnd)
	_, isFault := errors.AsType[*Fault](err)
	if isFault && atEnd && s.history.growing {
		// A record of several lines may have only its first ones so far.
		if whole, _, err := scan(text, limit, false); errors.Is(err, ErrShort) && whole < len(text) {
			return s.scanLoaded(scan, text[:whole], start, min(limit, whole), true)
		}
	}
	if isFault && s.skipsErrors {
		return scanRejecting(scan, text, start, limit, atEnd)
	}
	chunk.Span, chunk.Summary = spanOf(start, text[:next]), summary
	return chunk, err
}

// scanChecked puts a fault of the encoding before any other, which it may have caused.
func scanChecked[T any](scan Scanner[T], text string, limit int, atEnd bool) (next int, summary T, err error) {
	next, summary, err = scan(text, limit, atEnd)
	checked := text[:next]
	if fault, ok := errors.AsType[*Fault](err); ok {
		checked = text[:fault.At+LineEnd(text[fault.At:])]
		if len(checked) == len(text) && !atEnd {
			checked = text[:fault.At]
		}
	}
	if fault := Check(checked); fault != nil {
		return next, summary, fault
	}
	return next, summary, err
}

// Check returns a [Fault] for the first byte that text in SQL cannot hold.
func Check(text string) error {
	const hint = `Name the file's encoding, as in ALTER TABLE t SET (encoding = '%s') or read_csv(path, encoding => '%[1]s').`
	if at := strings.IndexByte(text, 0); at >= 0 {
		return &Fault{
			at, pgerr.New(pgerr.CharacterNotInRepertoire,
				`has a NUL byte, which text cannot hold; if the file is UTF-16, set the option "encoding"`).
				WithHint(hint, "utf-16le"),
		}
	}
	if utf8.ValidString(text) {
		return nil
	}
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return &Fault{
				at, pgerr.New(pgerr.CharacterNotInRepertoire,
					`has the byte 0x%02x, which is not valid UTF-8: set the option "encoding"`, text[at]).
					WithHint(hint, "windows-1252"),
			}
		}
	}
	return nil
}
