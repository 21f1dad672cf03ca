// Package storage makes tables of files: it finds them, notices when they
// change, and keeps their decoded columns in a cache.
package storage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// source is the table in a file, a folder of parts or the files of a glob.
type source struct {
	location string
	cache    *Cache

	mu      sync.Mutex
	current *table
}

// Source returns the rows at a location. Nothing is read until it is opened.
func (c *Cache) Source(location string) plan.Source {
	return &source{location: location, cache: c, current: &table{}}
}

// String returns the location.
func (s *source) String() string { return s.location }

// Open returns the same Table for as long as no file has changed.
func (s *source) Open(ctx context.Context) (plan.Table, error) {
	paths, err := listParts(s.location)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known, gone := map[string]*file{}, map[*file]bool{}
	for _, f := range s.current.files {
		known[f.path], gone[f] = f, true
	}
	files := make([]*file, len(paths))
	for i, path := range paths {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if files[i] = known[path]; files[i] != nil && files[i].is(os.Stat(path)) {
			delete(gone, files[i])
		} else if files[i], err = openFile(path); err != nil {
			return nil, err
		}
	}
	if !slices.Equal(files, s.current.files) {
		changed, err := newTable(files, s.cache)
		if err != nil {
			return nil, err
		}
		s.current = changed
		s.cache.forget(gone)
	}
	return s.current, nil
}

type table struct {
	files    []*file
	fields   []types.Field
	segments []plan.Segment
}

func newTable(files []*file, cache *Cache) (*table, error) {
	t := &table{files: files, fields: files[0].Fields()}
	for _, f := range files {
		columns, problem := matchColumns(t.fields, f.Fields())
		if problem != "" {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "the columns of %q differ from those of %q: %s", f.path, files[0].path, problem)
		}
		for group := range f.Groups() {
			for piece := 0; piece*segmentRows < f.Rows(group); piece++ {
				t.segments = append(t.segments, &segment{cache, f, group, piece, columns})
			}
		}
	}
	return t, nil
}

// matchColumns finds each of a table's fields among a part's, or says why it cannot.
func matchColumns(want, got []types.Field) (columns []int, problem string) {
	columns = make([]int, len(want))
	for i, field := range want {
		if columns[i] = i; i >= len(got) || got[i].Name != field.Name {
			columns[i] = slices.IndexFunc(got, func(f types.Field) bool { return f.Name == field.Name })
		}
		if columns[i] < 0 {
			return nil, fmt.Sprintf("%q is missing", field.Name)
		}
		if found := got[columns[i]]; found != field {
			return nil, fmt.Sprintf("%q is %s, not %s", field.Name, found.Type.Format(found.Typmod), field.Type.Format(field.Typmod))
		}
	}
	if len(got) != len(want) {
		return nil, fmt.Sprintf("there are %d, not %d", len(got), len(want))
	}
	return columns, ""
}

func (t *table) Fields() []types.Field    { return t.fields }
func (t *table) Segments() []plan.Segment { return t.segments }

// segmentRows splits large row groups, so that workers share them and each piece is narrowed alone.
const segmentRows = 128 << 10

// segment is a piece of a row group.
type segment struct {
	cache        *Cache
	file         *file
	group, piece int
	columns      []int // the file's column for each of the table's
}

func (s *segment) Rows() int { return min(s.file.Rows(s.group)-s.piece*segmentRows, segmentRows) }

func (s *segment) Stats(column int) plan.Stats {
	stats := s.file.Stats(s.group, s.columns[column])
	stats.Distinct = min(stats.Distinct, s.Rows())
	return stats
}

func (s *segment) Column(ctx context.Context, column int) (*vector.Packed, error) {
	pieces, err := s.cache.chunk(ctx, chunkKey{s.file, s.group, s.columns[column]})
	if err != nil {
		return nil, err
	}
	return pieces[s.piece], nil
}

// Files implements [plan.FileTable].
func (t *table) Files() plan.FileSet {
	set := plan.FileSet{Format: "parquet", Plain: true}
	for _, f := range t.files {
		path, _ := filepath.Abs(f.path)
		set.Paths, set.Bytes = append(set.Paths, path), set.Bytes+f.identity.Size()
	}
	return set
}
