package runner

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// openWrites is the statements that are changing tables, while their triggers and functions run others.
type openWrites struct {
	// running has the outermost first.
	running []*execution
	// inserts are the writes that functions' INSERTs have left open, and gathering is the innermost statement that has such.
	inserts   []*gatheredInsert
	gathering *gathering
	// shown grows with each change that an inner statement makes to the write of an outer one.
	shown int
}

// showWrites gives the transaction the rows that open writes have taken so far, for the tables that touches accepts.
// Nil accepts all.
func (r *Runner) showWrites(touches func(table catalog.OID) bool) error {
	for _, x := range r.open.running {
		for _, w := range x.writes {
			if !w.HidesRows() || touches != nil && !w.Changes(touches) {
				continue
			}
			if !w.CanShow() && touches != nil {
				return errBeingWritten(w.Table)
			}
			r.open.shown++
			if err := w.Show(); err != nil {
				return err
			}
		}
	}
	return r.endInserts(func(in *gatheredInsert) bool { return touches == nil || in.restsOn(touches) })
}

func errBeingWritten(table *catalog.Object) error {
	return pgerr.Unsupported("using the table %s in a function of the statement that writes it", table.Name)
}

// showWritesFor comes before a plan that writes or locks. Its keys may lead to tables that it does not name. And if it
// may have to run again, it must not take back rows that its own functions have had an outer write show.
func (x *execution) showWritesFor(q *command.Query) error {
	if !x.runner.open.hidesRows() {
		return nil
	}
	mayRunAgain := q.Locks != nil || slices.ContainsFunc(q.Writes, func(w *catalog.WriteTarget) bool {
		return w.Reading != nil || w.Arbiters != nil || w.AnyKey
	})
	if mayRunAgain && (len(q.Writes) > 1 || plan.RunsStatements(finished(q.Plan))) {
		return x.runner.showWrites(nil)
	}
	f, err := txn.FootprintOf(x.Catalog(), q)
	if err != nil {
		return err
	}
	return x.runner.showWrites(f.Covers)
}

func (o *openWrites) hidesRows() bool {
	return len(o.inserts) > 0 || o.anyWrite(statementWrite.HidesRows)
}

func (o *openWrites) anyWrite(test func(statementWrite) bool) bool {
	return slices.ContainsFunc(o.running, func(x *execution) bool { return slices.ContainsFunc(x.writes, test) })
}

// checkNotInUse follows a change of definitions. It must have left alone the tables that running statements write,
// and those whose deferred triggers have yet to fire.
func (r *Runner) checkNotInUse(before, after *catalog.Catalog) error {
	isChanged := func(table catalog.OID) bool {
		old, now := before.Object(table), after.Object(table)
		return old != nil && old != now && (!sameColumns(old, now) || old.Storage() != now.Storage())
	}
	for _, x := range r.open.running {
		for _, table := range x.tables() {
			if isChanged(table) {
				return pgerr.New(pgerr.ObjectInUse,
					`cannot change "%s" because it is being used by active queries in this session`,
					before.Object(table).Name)
			}
		}
	}
	for table := range r.block.TablesWithEvents {
		if isChanged(table) {
			return errPendingEvents(before.Object(table))
		}
	}
	return nil
}

// tables returns those that the statement writes, or is about to.
func (x *execution) tables() (tables []catalog.OID) {
	for _, w := range x.targets {
		tables = append(append(tables, w.Table.OID), w.Leaves...)
	}
	return tables
}

// sameColumns reports that rows which were made for a table still suit it.
func sameColumns(old, now *catalog.Object) bool {
	return now != nil && slices.EqualFunc(old.Columns(), now.Columns(), func(a, b catalog.Column) bool {
		return a.ID == b.ID && a.Type.Same(b.Type) && a.NotNull == b.NotNull
	}) && len(old.Constraints()) == len(now.Constraints())
}

func errPendingEvents(table *catalog.Object) error {
	return pgerr.New(pgerr.ObjectInUse, `cannot change "%s" because it has pending trigger events`, table.Name)
}
