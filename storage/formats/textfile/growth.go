package textfile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
)

// A file that is appended to is a new version each time. Each version takes over the scans of the one before, once the
// hashes of their chunks show that those bytes are the same, and scans only the rest.
const (
	// restTime is how long after its last write a file that has been seen to grow is taken to be at rest.
	restTime = 5 * time.Second
	// watchTime is how long a fresh file whose last line has no end is watched, to see whether it grows.
	watchTime = 200 * time.Millisecond
	// smallFile is the size up to which all the hashes are checked even while the file grows.
	smallFile = 8 << 20
)

// history is what is known of one version of a text, for the next to start from.
type history struct {
	size int64
	// growing means that it is being appended to, and endsLine that its last byte is the end of a line.
	growing, endsLine bool

	mu    sync.Mutex
	scans map[scanKey]scanned
}

type historyKey struct{}

type scanKey struct {
	rules any
	start int64
}

// scanned is a result of [Split].
type scanned struct {
	spans  []Span
	chunks any // a []Chunk[T]
}

// recall returns the known chunks that a scan up to end can keep.
func recall[T any](h *history, key scanKey, end int64) []Chunk[T] {
	h.mu.Lock()
	defer h.mu.Unlock()
	chunks, _ := h.scans[key].chunks.([]Chunk[T])
	if last := len(chunks) - 1; last >= 0 && chunks[last].End != end { // its last line may have gone on since
		chunks = chunks[:last]
	}
	return slices.DeleteFunc(slices.Clone(chunks), func(c Chunk[T]) bool { return c.End > end })
}

func remember[T any](h *history, key scanKey, chunks []Chunk[T]) {
	s := scanned{chunks: chunks}
	for _, chunk := range chunks {
		s.spans = append(s.spans, chunk.Span)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scans == nil {
		h.scans = map[scanKey]scanned{}
	}
	h.scans[key] = s
}

// follow takes over what is known of the version before.
// If the file is being appended to, the text ends at its last whole line.
func (t *Text) follow(ctx context.Context, file extensions.GrowingFile) error {
	h, age := t.history, max(file.Age(), 0)
	h.size = t.End
	lineEnd := t.End
	if age < restTime {
		var err error
		if lineEnd, err = t.lastLineEnd(ctx); err != nil {
			return err
		}
	}
	h.endsLine = lineEnd == t.End
	if known, ok := file.Memo().Load(historyKey{}); ok {
		earlier := known.(*history)
		seemsAppended := h.size > earlier.size && age < restTime
		isSame, err := t.inherit(ctx, earlier, seemsAppended && earlier.growing && h.size > smallFile)
		if err != nil {
			return err
		}
		// One who leaves the last line of a file at rest without an end is editing it, and will do so again.
		h.growing = seemsAppended && isSame && (earlier.growing || earlier.endsLine)
	}
	if !h.growing && !h.endsLine && age < restTime {
		select {
		case <-time.After(watchTime - age):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		h.growing = file.HasGrown(ctx)
	}
	if h.growing {
		t.End = lineEnd
		file.Expire(restTime - age)
	}
	file.Memo().Store(historyKey{}, h)
	return nil
}

// inherit keeps the earlier scans if the text that they cover is the same. A quick check looks only at their first
// and last chunks. It is for a file that was found to be growing, which is checked in full when it comes to rest.
func (t *Text) inherit(ctx context.Context, earlier *history, quick bool) (isSame bool, _ error) {
	earlier.mu.Lock()
	scans := maps.Clone(earlier.scans)
	earlier.mu.Unlock()
	release, err := t.File.Reserve(chunkBytes)
	if err != nil {
		return false, err
	}
	defer release()
	var buffer Buffer
	for _, scan := range scans {
		for i, span := range scan.spans {
			if quick && i > 0 && i < len(scan.spans)-1 {
				continue
			}
			if span.End > t.End {
				return false, nil
			}
			if _, err := buffer.loadSame(ctx, t, span); errors.Is(err, objectstore.ErrChanged) {
				return false, nil
			} else if err != nil {
				return false, err
			}
		}
	}
	t.history.scans = scans
	return true, nil
}

// loadSame reads a span again, and fails if its bytes are others now.
func (b *Buffer) loadSame(ctx context.Context, t *Text, span Span) (string, error) {
	text, err := b.Load(ctx, t, span.Start, span.End)
	if err == nil && spanOf(span.Start, text) != span {
		return "", objectstore.ErrChanged
	}
	return text, err
}

// lastLineEnd returns the offset after the last line break, or Start if there is none.
func (t *Text) lastLineEnd(ctx context.Context) (int64, error) {
	var buffer Buffer
	for end := t.End; end > t.Start; end -= overlap {
		start := max(end-overlap, t.Start)
		text, err := buffer.Load(ctx, t, start, end)
		if err != nil {
			return 0, err
		}
		if i := max(strings.LastIndexByte(text, '\n'), strings.LastIndexByte(text, '\r')); i >= 0 {
			return start + int64(i) + 1, nil
		}
	}
	return t.Start, nil
}
