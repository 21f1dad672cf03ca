package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

func (f *frame) lookup(n *plan.Lookup, want request, to sink) error {
	x, err := f.indexFor(n)
	if err != nil || x.Len == 0 {
		return err
	}
	if len(n.Keys) == 0 {
		return f.emit(x.columns(want.columns), to)
	}
	rows, err := f.find(x, n)
	if err != nil || len(rows) == 0 {
		return err
	}
	return f.emitRows(x.columns(want.columns), rows, to)
}

func (f *frame) indexFor(n *plan.Lookup) (*index, error) {
	return shared(f, n, n.Input, func(f *frame) (*index, error) {
		return f.buildIndex(n.Input, request{columns: n.Input.Columns()}, n.Keys)
	})
}

// find returns the rows that have the outer row's key.
func (f *frame) find(x *index, n *plan.Lookup) ([]int32, error) {
	key := make([]*vector.Vector, len(n.Values))
	for i, e := range n.Values {
		value, err := f.constant(e)
		if err != nil || value.IsNull() {
			return nil, err
		}
		key[i], _ = value.Row()
	}
	return x.rowsOf(x.table.Find(&keys.Prober{}, key, 1)[0]), nil
}

// findsNothing reports that a plan has no rows for the outer row, where a look into an index or at a table's size can tell.
// An error is left for the run to meet.
func (f *frame) findsNothing(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return !slices.ContainsFunc(n.Table.Segments(), func(s plan.Segment) bool { return s.Rows() > 0 })
	case *plan.Lookup:
		x, err := f.indexFor(n)
		if err != nil || len(n.Keys) == 0 {
			return err == nil && x.Len == 0
		}
		rows, err := f.find(x, n)
		return err == nil && len(rows) == 0
	case *plan.Filter, *plan.Project, *plan.Generate, *plan.Sort, *plan.Window, *plan.Limit, *plan.Unique:
		return f.findsNothing(n.Inputs()[0])
	case *plan.Aggregate:
		return len(n.Keys) > 0 && n.Sets == nil && f.findsNothing(n.Input)
	case *plan.Join:
		needsRight := !n.Lateral && (n.Kind == plan.InnerJoin || n.Kind == plan.SemiJoin)
		return n.Kind != plan.FullJoin && f.findsNothing(n.Left) || needsRight && f.findsNothing(n.Right)
	}
	return false
}
