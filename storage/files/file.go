package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/tally"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/objectstore"
	"github.com/pgsparkd/pgsparkd/vector"
)

// file is one version of a file. It implements [extensions.File].
type file struct {
	library *Library
	store   objectstore.Store
	entry   objectstore.Entry
	lineage *lineage
	// appendable lets reads go on while the file grows.
	appendable bool
	// changed is set once a read has found another version.
	changed atomic.Bool
	// expires is when it is to be opened again, if it is not nil.
	expires atomic.Pointer[time.Time]

	opening  turn
	opened   atomic.Pointer[contents]
	warnings []*pgerr.Error
}

// lineage owns what is kept for a file. The versions of one that grows share it.
type lineage struct{ memo sync.Map }

// contents is what a format made of a file.
type contents struct {
	// serial tells these contents from all others, without keeping them alive as a pointer would.
	serial uint64
	// evidence is all that there is until the table decides, if its format does that.
	evidence any
	// fields have their whole names, however long.
	fields    []types.Field
	segments  []plan.Segment
	warnings  []*pgerr.Error
	rejecting extensions.RejectingTable
	// These are set by a format that renames fields, or reads several of its types as one of ours.
	storedNames, storedTypes []string
	// size is the bytes that the format holds for the file, if it says.
	size int64
	// err is a fault of the file itself, which reading it again would only repeat.
	err error
	// filled has, for the positions of the columns that were looked at, whether any value is not NULL.
	filled sync.Map
}

var lastSerial atomic.Uint64

func contentsOf(table plan.Table, warnings []*pgerr.Error) *contents {
	c := &contents{serial: lastSerial.Add(1), fields: table.Fields(), segments: table.Segments(), warnings: warnings}
	c.rejecting, _ = table.(extensions.RejectingTable)
	if typed, ok := table.(interface{ Stored() (_, _ []string) }); ok {
		c.storedNames, c.storedTypes = typed.Stored()
	}
	if sized, ok := table.(interface{ Size() int64 }); ok {
		c.size = sized.Size()
	}
	return c
}

// turn is a mutex that a cancelled statement stops waiting for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) give() { <-t }

func (l *Library) newFile(files objectstore.Store, entry objectstore.Entry) *file {
	return &file{library: l, store: files, entry: entry, lineage: &lineage{}, opening: newTurn()}
}

// fileWithin checks a path that SQL or a lake's log names, and returns the file that is there now.
func (l *Library) fileWithin(ctx context.Context, reach *objectstore.Reach, path string) (*file, error) {
	path, err := objectstore.Normalize(path)
	if err != nil {
		return nil, err
	}
	if !reach.Reaches(path) {
		return nil, objectstore.Refusal(path)
	}
	files := reach.StoreOf(path)
	entry, err := files.Stat(ctx, path)
	if err == nil && entry.Folder {
		err = pgerr.New(pgerr.WrongObjectType, "it is a folder")
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	return l.newFile(files, entry), nil
}

func (f *file) Path() string              { return f.entry.Path }
func (f *file) Size() int64               { return f.entry.Size }
func (f *file) Threads() int              { return max(f.library.Threads, 1) }
func (f *file) Warn(warning *pgerr.Error) { f.warnings = append(f.warnings, about(f.Path(), warning)) }

func about(path string, warning *pgerr.Error) *pgerr.Error {
	named := *warning
	named.Message = fmt.Sprintf("in %q, %s", path, warning.Message)
	return &named
}

func (f *file) Reader(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(fileReader{ctx, f}, 0, f.Size())
}

type fileReader struct {
	ctx  context.Context
	file *file
}

func (r fileReader) ReadAt(p []byte, offset int64) (int, error) {
	tally.Of(r.ctx).AddBytes(len(p))
	err := r.file.store.ReadAt(r.ctx, r.file.entry, p, offset)
	if err == nil || r.file.appendable && errors.Is(err, objectstore.ErrExtended) {
		return len(p), nil
	}
	if errors.Is(err, objectstore.ErrChanged) {
		r.file.changed.Store(true)
	}
	return 0, objectstore.Described(err)
}

// growingFile implements [extensions.GrowingFile].
type growingFile struct{ *file }

func (f growingFile) Memo() *sync.Map            { return &f.lineage.memo }
func (f growingFile) Age() time.Duration         { return f.entry.Age() }
func (f growingFile) Expire(after time.Duration) { f.expires.Store(new(time.Now().Add(after))) }

func (f growingFile) HasGrown(ctx context.Context) bool {
	now, err := f.store.Stat(ctx, f.Path())
	return err == nil && now.MayExtend(f.entry) && now.Size > f.Size()
}

func isPast(deadline *time.Time) bool { return deadline != nil && time.Now().After(*deadline) }

func (f *file) Cached(ctx context.Context, key any, load func() ([]*vector.Packed, error)) ([]*vector.Packed, error) {
	return f.library.Cache.Get(ctx, fileKey{f.lineage, key}, load)
}

func (f *file) Reserve(bytes int64) (release func(), err error) {
	budget := f.library.Cache.Budget()
	if err := budget.Reserve(bytes); err != nil {
		return nil, err
	}
	return func() { budget.Release(bytes) }, nil
}

// Budget lets a format of the server's own choose how much to decode at a time.
func (f *file) Budget() *memory.Budget { return f.library.Cache.Budget() }

func (f *file) Spool(stream io.Reader) (*io.SectionReader, error) {
	spool := f.Budget().Disk.NewFile()
	if _, err := io.CopyBuffer(spool, struct{ io.Reader }{stream}, make([]byte, 1<<20)); err != nil {
		spool.Close()
		return nil, err
	}
	runtime.AddCleanup(f, (*memory.TempFile).Close, spool)
	return io.NewSectionReader(spool, 0, spool.Size()), nil
}

// open has the format read the file, unless it has.
func (f *file) open(ctx context.Context, format *extensions.TableSource, options extensions.Options) (*contents, error) {
	if err := f.opening.take(ctx); err != nil {
		return nil, err
	}
	defer f.opening.give()
	if c := f.opened.Load(); c != nil {
		return c, c.err
	}
	f.warnings = nil
	c, err := f.read(ctx, format, options)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		c = &contents{err: fileError(f.Path(), err)}
	}
	for _, sign := range []error{extensions.ErrIncomplete, extensions.ErrCutShort} {
		if errors.Is(err, sign) {
			c.err = errors.Join(c.err, sign)
		}
	}
	if c.err == nil || isLasting(c.err) {
		f.opened.Store(c)
	}
	return c, c.err
}

func isLasting(err error) bool {
	code := pgerr.From(err).Code
	return code[:2] == pgerr.DataException[:2] || code == pgerr.DataCorrupted || code == pgerr.FeatureNotSupported ||
		code == pgerr.ProgramLimitExceeded
}

func (f *file) read(ctx context.Context, format *extensions.TableSource, options extensions.Options) (_ *contents, err error) {
	defer recoverReader(format, &err)
	var given extensions.File = f
	if f.appendable {
		given = growingFile{f}
	}
	if format.Inspect != nil {
		evidence, err := format.Inspect(ctx, given, options)
		return &contents{evidence: evidence}, err
	}
	table, err := format.Open(ctx, given, options)
	if err != nil {
		return nil, err
	}
	return contentsOf(table, f.warnings), nil
}

// recoverReader, when deferred, makes an error of a format's panic.
func recoverReader(format *extensions.TableSource, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the reader of %s failed: %v", format.Name, cause)
	}
}

// isText reports whether any column can be had as text.
func (c *contents) isText() bool {
	return !slices.ContainsFunc(c.segments, func(s plan.Segment) bool {
		_, ok := s.(extensions.TextSegment)
		return !ok
	})
}

func fileError(path string, cause error) error {
	return objectstore.Failure(fmt.Sprintf("read %q", path), cause)
}

// fileKey names what the cache keeps for a file.
type fileKey struct {
	file *lineage
	key  any
}
