package query

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// A VOLATILE function sees what its statement has written so far, which a query in that statement's own plan does not.
// What a statement writes is known only once it is analyzed. So the first analysis takes it to write nothing, and
// notes where it has relied on that.

// snapshotUse is those notes.
type snapshotUse struct {
	// inlinedReads has the names of the tables that inlined VOLATILE functions read.
	inlinedReads []string
	// hasBatchedReads is set once a VOLATILE function with a query runs in batches.
	hasBatchedReads bool
	// hasUnknownWrites is set by a call that may write any table.
	hasUnknownWrites bool
	// maySetRole is set by a call of set_config that may choose another role.
	maySetRole bool
}

// noteRoleChange looks at a call of a pack's function.
func (a *Analyzer) noteRoleChange(call *expr.Call) {
	if call.Fn.Name != "set_config" || len(call.Args) == 0 {
		return
	}
	name := "role"
	if constant, ok := call.Args[0].(*expr.Const); ok {
		name, _ = constant.Value.(string)
	}
	a.maySetRole = a.maySetRole || strings.EqualFold(name, "role") || strings.EqualFold(name, "session_authorization")
}

// ChangesRole reports that a function cannot be analyzed with the statement, since it may run as another role.
func (a *Analyzer) ChangesRole() bool { return a.Changes != nil && a.Changes.Role }

// mayReadSnapshot reports that the plan of a VOLATILE function's body may be a part of the statement's.
func (a *Analyzer) mayReadSnapshot(body plan.Node) bool {
	return !plan.Any(body, func(n plan.Node) bool {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return false
		}
		a.inlinedReads = append(a.inlinedReads, scan.Name)
		return a.Changes != nil && (a.Changes.Unknown || slices.Contains(a.Changes.Tables, scan.Name))
	})
}

// BatchReads reports that a VOLATILE function's queries may see the statement's snapshot, and notes that they do.
func (a *Analyzer) BatchReads() bool {
	a.hasBatchedReads = true
	return a.Changes == nil
}

// NoteUnknownWrites says that the statement has a call which may write any table.
func (a *Analyzer) NoteUnknownWrites() { a.hasUnknownWrites = true }

// UseOnce keeps the statement's plan from being reused.
func (a *Analyzer) UseOnce() { a.isForOneRun = true }

// MissedChanges returns what a statement with some writes changes, if it must be analyzed again in view of that.
func (a *Analyzer) MissedChanges(writes []*catalog.WriteTarget) *command.Changes {
	changes := &command.Changes{Unknown: a.hasUnknownWrites, Role: a.maySetRole && len(a.RoutineObjects) > 0}
	for _, target := range writes {
		changes.Tables = append(changes.Tables, target.Table.Name)
	}
	isChanged := func(table string) bool { return changes.Unknown || slices.Contains(changes.Tables, table) }
	missesWrites := a.hasBatchedReads && (changes.Unknown || writes != nil)
	if changes.Role || missesWrites || slices.ContainsFunc(a.inlinedReads, isChanged) {
		return changes
	}
	return nil
}
