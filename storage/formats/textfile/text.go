// Package textfile gives the text formats a file as UTF-8 that can be read at any place, in chunks of whole records.
//
// This package is not API: it may change in any release.
package textfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Extensions returns each extension as it is, and as that of a compressed file.
func Extensions(plain ...string) (all []string) {
	for _, extension := range plain {
		all = append(all, extension, extension+".gz", extension+".zst", extension+".zstd")
	}
	return all
}

var postgresNames = regexp.MustCompile(`^win(\d+)$`)

// findEncoding returns nil for UTF-8, which is checked and not decoded.
func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, err := htmlindex.Get(postgresNames.ReplaceAllString(strings.ReplaceAll(strings.ToLower(name), "latin-", "latin"),
		"windows-$1"))
	if err != nil || found == encoding.Replacement {
		return nil, errors.New("give a name such as utf-8, windows-1252, iso-8859-2, shift_jis or utf-16le")
	} else if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

// Options returns the checks of the options that every text format has.
func Options() map[string]func(string) error {
	return map[string]func(string) error{
		"encoding": func(name string) error {
			_, err := findEncoding(name)
			return err
		},
		onError: checkOnError,
	}
}

// Text is a file's text, from Start up to End. It is safe for concurrent use.
type Text struct {
	File       extensions.File
	Start, End int64
	encoding   encoding.Encoding
	// Text that is not the file's own bytes is decoded again for each read if it is short, and is spooled if it is not.
	decoded bool
	spool   *io.SectionReader

	// skipsErrors leaves out the records that cannot be read.
	skipsErrors bool
	history     *history
}

const byteOrderMark = "\uFEFF"

// Open reads a file through, if it is compressed or in another encoding.
func Open(ctx context.Context, file extensions.File, options extensions.Options) (_ *Text, err error) {
	t := &Text{File: file, End: file.Size(), skipsErrors: SkipsErrors(options), history: &history{}}
	if t.encoding, err = findEncoding(options["encoding"]); err != nil {
		return nil, err
	}
	head := make([]byte, min(t.End, 4))
	if err := t.ReadAt(ctx, head, 0); err != nil {
		return nil, err
	}
	if t.decoded = t.encoding != nil || isGzip(head) || isZstd(head) || isUTF16(head); t.decoded {
		if head, err = t.decodeAll(ctx); err != nil {
			return nil, err
		}
	}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		t.Start = int64(len(byteOrderMark))
	}
	if growing, ok := file.(extensions.GrowingFile); ok {
		err = t.follow(ctx, growing)
	}
	return t, err
}

// Spooled returns text in UTF-8 that was made from a file, such as the cells of a sheet.
func Spooled(file extensions.File, text io.Reader, options extensions.Options) (*Text, error) {
	spool, err := file.Spool(text)
	if err != nil {
		return nil, err
	}
	return &Text{File: file, End: spool.Size(), spool: spool, skipsErrors: SkipsErrors(options), history: &history{}}, nil
}

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }
func isZstd(head []byte) bool { return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) }

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// Decompressed passes a file's bytes to read, after gzip or zstd if they start as one of those does.
func Decompressed(ctx context.Context, file extensions.File, read func(io.Reader) error) (err error) {
	const largestRead, largestWindow = 4 << 20, 128 << 20
	r := bufio.NewReaderSize(file.Reader(ctx), int(min(file.Size(), largestRead)))
	switch head, err := r.Peek(4); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case isGzip(head):
		inner, err := gzip.NewReader(r)
		if err != nil {
			return damage(err)
		}
		return read(inner)
	case isZstd(head):
		inner, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return err
		}
		defer inner.Close()
		return read(inner)
	}
	return read(r)
}

func (t *Text) decode(ctx context.Context, read func(io.Reader) error) error {
	return Decompressed(ctx, t.File, func(r io.Reader) error {
		buffered := bufio.NewReader(r)
		head, err := buffered.Peek(2)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return damage(err)
		case t.encoding != nil:
			r = transform.NewReader(buffered, unicode.BOMOverride(t.encoding.NewDecoder()))
		case isUTF16(head):
			r = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
		default:
			r = buffered
		}
		return read(checkedReader{ctx, r})
	})
}

// checkedReader can be cancelled while a few bytes give very many, and says what the errors of decompression mean.
type checkedReader struct {
	ctx context.Context
	io.Reader
}

func (r checkedReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damage(err)
	}
	return n, err
}

func damage(err error) error {
	if _, isOurs := errors.AsType[*pgerr.Error](err); isOurs {
		return err
	} else if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.Join(pgerr.New(pgerr.DataCorrupted, "it is cut short"), extensions.ErrCutShort)
	}
	return pgerr.New(pgerr.DataCorrupted, "the file is damaged: %v", err)
}

// decodeAll finds the length of the text, and returns its start.
func (t *Text) decodeAll(ctx context.Context) (head []byte, err error) {
	err = t.decode(ctx, func(r io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(r, chunkBytes))
		if t.End = int64(len(head)); err != nil || t.End < chunkBytes {
			return err
		}
		if t.spool, err = t.File.Spool(io.MultiReader(bytes.NewReader(head), r)); err == nil {
			t.End = t.spool.Size()
		}
		return err
	})
	return head, err
}

// ReadAt fills p from a range within the text.
func (t *Text) ReadAt(ctx context.Context, p []byte, offset int64) (err error) {
	switch {
	case len(p) == 0:
	case t.spool != nil:
		_, err = t.spool.ReadAt(p, offset)
	case t.decoded:
		err = t.decode(ctx, func(r io.Reader) error {
			_, err := io.CopyN(io.Discard, r, offset)
			if err == nil {
				_, err = io.ReadFull(r, p)
			}
			return err
		})
	default:
		_, err = t.File.Reader(ctx).ReadAt(p, offset)
	}
	return err
}

// Fault is an error at a place, which is counted from the start of the text that was being read.
type Fault struct {
	At  int
	Err *pgerr.Error
}

func (f *Fault) Error() string { return f.Err.Message }

// Located names the line of a [Fault], in text that was read from an offset on. It passes other errors through.
func (t *Text) Located(ctx context.Context, offset int64, err error) error {
	fault, isFault := errors.AsType[*Fault](err)
	if !isFault {
		return err
	}
	line, err := (&lineCounter{text: t}).lineAt(ctx, offset+int64(fault.At))
	if err != nil {
		return err
	}
	located := *fault.Err
	located.Message = fmt.Sprintf("line %d %s", line, located.Message)
	return &located
}

// lineCounter numbers the lines at offsets that do not decrease.
type lineCounter struct {
	text *Text
	// block is the text from the offset counted on, as far as it has been read.
	block          string
	buffer         Buffer
	counted        int64
	feeds, returns int64
}

func (c *lineCounter) lineAt(ctx context.Context, offset int64) (_ int64, err error) {
	for c.counted < offset {
		if c.block == "" {
			if c.block, err = c.buffer.Load(ctx, c.text, c.counted, min(c.counted+
				chunkBytes, max(c.text.End, offset))); err != nil {
				return 0, err
			}
		}
		part := c.block[:min(int64(len(c.block)), offset-c.counted)]
		c.feeds += int64(strings.Count(part, "\n"))
		c.returns += int64(strings.Count(part, "\r"))
		c.block, c.counted = c.block[len(part):], c.counted+int64(len(part))
	}
	return 1 + max(c.feeds, c.returns), nil
}
