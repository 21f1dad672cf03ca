package storage

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/storage/store"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// source is what is known of the files at some paths, as they are read with some options.
type source struct {
	*Library
	key     string
	paths   []string
	options extensions.Options

	// opening is held while current is replaced.
	opening turn
	current atomic.Pointer[table]

	mu    sync.Mutex
	files map[string]*file
}

func newSource(l *Library, key string, paths []string, options extensions.Options) *source {
	return &source{Library: l, key: key, paths: paths, options: options, opening: newTurn(), files: map[string]*file{}}
}

// open returns the same Table for as long as no file has changed.
func (s *source) open(ctx context.Context) (plan.Table, error) {
	if t := s.current.Load(); t != nil && t.isSameFile(ctx) {
		warn(ctx, t.whole.warnings...)
		return t.whole, nil
	}
	now, err := s.list(ctx)
	if err == nil {
		err = s.opening.take(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer s.opening.give()
	t := s.current.Load()
	if t == nil || t.outdated.Load() || t.format != now.format || !slices.Equal(t.entries, now.entries) {
		if now.format.Marker != "" {
			t, err = s.newLakeTable(ctx, now)
		} else {
			t, err = s.newTable(ctx, now)
		}
		if s.current.Store(t); err != nil {
			return nil, err
		}
	}
	if t.whole == nil {
		return partitioned{t}, nil
	}
	warn(ctx, t.whole.warnings...)
	return t.whole, nil
}

// isSameFile spares a table of one unchanged local file the checks of its path, which take longer than a short query.
func (t *table) isSameFile(ctx context.Context) bool {
	if len(t.paths) > 1 || t.entries[0].Path != t.paths[0] || store.IsURL(t.paths[0]) || t.outdated.Load() {
		return false
	}
	now, err := t.reach.StoreOf(t.paths[0]).Stat(ctx, t.paths[0])
	return err == nil && now == t.entries[0]
}

// fileOf returns a part's file, which is the same from one version of the table to the next unless it has changed.
func (s *source) fileOf(ctx context.Context, p *part) (f *file, err error) {
	s.mu.Lock()
	f = s.files[p.Path]
	s.mu.Unlock()
	switch isListed := p.entry != (store.Entry{}); {
	case f != nil && (f.entry == p.entry || !isListed && !f.changed.Load()): // a lake's files are never rewritten
		return f, nil
	case isListed:
		f = s.newFile(s.reach.StoreOf(p.Path), p.entry)
	default:
		if f, err = s.fileAt(ctx, p.Path); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[p.Path] = f
	return f, nil
}

// keepFiles forgets all other files, and their columns.
func (s *source) keepFiles(parts []*part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, gone := map[string]*file{}, map[*file]bool{}
	for _, p := range parts {
		if f := s.files[p.Path]; f != nil && (f.entry == p.entry || p.entry == store.Entry{}) {
			kept[p.Path] = f
		}
	}
	for path, f := range s.files {
		if kept[path] == nil {
			gone[f] = true
		}
	}
	s.files = kept
	s.Cache.forget(gone)
}

// isOpen reports whether a part's columns are known without reading anything.
func (s *source) isOpen(p *part) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files[p.Path] != nil && s.files[p.Path].opened.Load() != nil
}

// opened is a part's file, or why it cannot be read.
type opened struct {
	*part
	file *file
	*contents
	err error
}

// openParts opens several small files at once. A large one keeps the threads busy by itself.
func (t *table) openParts(ctx context.Context, parts []*part) []opened {
	const remoteAtOnce, largeFile = 16, 16 << 20
	var group errgroup.Group
	if group.SetLimit(max(t.Threads, 1)); store.IsURL(t.paths[0]) {
		group.SetLimit(remoteAtOnce)
	}
	results, large := make([]opened, len(parts)), newTurn()
	for i, p := range parts {
		open := func() error {
			r := &results[i]
			if r.part = p; p.Size > largeFile && !store.IsURL(p.Path) && large.take(ctx) == nil {
				defer large.give()
			}
			if r.file, r.err = t.fileOf(ctx, p); r.err == nil {
				r.contents, r.err = r.file.open(ctx, t.format, t.fileOptions)
			}
			return nil
		}
		if t.isOpen(p) {
			_ = open()
		} else {
			group.Go(open)
		}
	}
	_ = group.Wait()
	return results
}
