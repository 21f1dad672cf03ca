package files

import (
	"context"
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/storage/cache"
)

// statement is what is kept while one statement reads files.
type statement struct {
	warn func(*pgerr.Error)

	mu sync.Mutex
	// columns are those of remote tables that it has read, and begun the segments that it has read any of.
	columns map[*table][]int
	begun   map[*segment]bool
}

type statementKey struct{}

// ForStatement returns the context in which one statement reads files.
// Their warnings go to warn, which must be safe for concurrent use.
func ForStatement(ctx context.Context, warn func(*pgerr.Error)) context.Context {
	return context.WithValue(cache.ForStatement(ctx), statementKey{}, &statement{warn: warn})
}

func warn(ctx context.Context, warnings ...*pgerr.Error) {
	for _, warning := range warnings {
		if s, ok := ctx.Value(statementKey{}).(*statement); ok {
			s.warn(plan.RedactWarning(ctx, warning))
		}
	}
}

// readAhead fetches at once the columns of a remote segment that the statement
// has read in others, as a scan would wait for each of them in turn.
func (s *segment) readAhead(ctx context.Context, column int) {
	const mostAtOnce = 8
	st, ok := ctx.Value(statementKey{}).(*statement)
	if !ok {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.columns == nil {
		st.columns, st.begun = map[*table][]int{}, map[*segment]bool{}
	}
	known := st.columns[s.part.table]
	if !slices.Contains(known, column) {
		st.columns[s.part.table] = append(known, column)
	}
	if st.begun[s] {
		return
	}
	st.begun[s] = true
	for _, other := range known[:min(len(known), mostAtOnce)] {
		if other != column {
			go func() {
				// The scan meets any failure again, and reports it.
				defer func() { _ = recover() }()
				_, _ = s.read(ctx, other)
			}()
		}
	}
}

// isReadAhead reports whether readAhead has been called for the segment.
func (s *segment) isReadAhead(ctx context.Context) bool {
	st, ok := ctx.Value(statementKey{}).(*statement)
	if !ok {
		return false
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.begun[s]
}
