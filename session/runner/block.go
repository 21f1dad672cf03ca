package runner

import (
	"context"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// block is a transaction as SQL controls it.
type block struct {
	*txn.Transaction
	explicit, failed bool
	// several means that a simple query of several statements is running, which counts as a block.
	several bool
	// pipelined means that a statement has run in it already, which must not be committed yet.
	pipelined bool
	// savepoints starts with one for the transaction itself.
	savepoints []savepoint
}

type savepoint struct {
	name string
	txn.Savepoint
	settings settingsState
	epoch    Epoch
}

// Epoch grows with each transaction and savepoint of a session, so that a rollback can tell what came after one.
type Epoch int64

// Cursors are those of a runner's owner, which end with the transaction or the savepoint that they were opened in.
type Cursors interface {
	// HoldCursors reads the rest of those that outlive a commit, while it can still fail.
	HoldCursors(ctx context.Context) error
	// Committed closes the others.
	Committed()
	// RolledBack closes those that were opened in an epoch or later.
	RolledBack(since Epoch)
}

// ErrFailedTransaction is for any statement but one that ends a failed transaction.
var ErrFailedTransaction = pgerr.New(pgerr.InFailedSQLTransaction,
	"current transaction is aborted, commands ignored until end of transaction block")

// OutsideBlock is the error for what needs a transaction block.
func OutsideBlock(what string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

// InTransaction reports whether one is open, if only for the statement that is under way.
func (r *Runner) InTransaction() bool { return r.block != nil }

// InBlock reports whether the transaction outlasts the present statement.
func (r *Runner) InBlock() bool {
	return r.block != nil && (r.block.explicit || r.block.several || r.frame != nil)
}

// IsExplicit reports whether the transaction was started with BEGIN.
func (r *Runner) IsExplicit() bool { return r.block != nil && r.block.explicit }

// IsFailed reports that the transaction can only be rolled back.
func (r *Runner) IsFailed() bool { return r.block != nil && r.block.failed }

// SetSeveral says whether the next statement is one of several in a simple query.
func (r *Runner) SetSeveral(several bool) { r.begin().several = several }

// begin returns the transaction, which it starts if there is none.
func (r *Runner) begin() *block {
	if r.block != nil {
		return r.block
	}
	r.block = &block{Transaction: r.Transactions.Begin(r.Identity.ProcessID)}
	r.addSavepoint("")
	if before := r.Settings(); before != r.atDefaultModes {
		r.setModes(transactionModes(before, "default_"))
		if r.Settings() == before {
			r.atDefaultModes = before
		}
	}
	return r.block
}

var modeNames = [...]string{"transaction_isolation", "transaction_read_only"}

func transactionModes(values *settings.Values, prefix string) (modes [len(modeNames)]string) {
	for i, name := range modeNames {
		modes[i], _, _ = values.Get(prefix + name)
	}
	return modes
}

func (r *Runner) setModes(modes [len(modeNames)]string) {
	for i, current := range transactionModes(r.Settings(), "") {
		if current != modes[i] {
			_ = r.set(modeNames[i], &modes[i], true) // it was a setting's value already
		}
	}
}

// refresh lets the next statement see what others have committed, if the isolation level allows.
// A commit gives up its locks before it is synced, so one that has locks, or is about to write, must see those too.
func (r *Runner) refresh(writes bool) error {
	switch b := r.begin(); {
	case b.failed, b.HasQueried && r.Settings().KeepsSnapshot:
		return nil
	case writes, b.Locks().HoldsAny():
		return b.CatchUp()
	default:
		return b.Refresh()
	}
}

// Fail follows an error.
func (r *Runner) Fail() {
	switch b := r.block; {
	case b == nil:
	case b.explicit:
		b.failed = true
		b.ReleaseSince(b.savepoints[len(b.savepoints)-1].Savepoint)
	default:
		r.rollback()
	}
}

// Finish comes before the client is told that the session is ready. It commits a transaction that has no block.
func (r *Runner) Finish(ctx context.Context) (err error) {
	if r.block != nil && !r.block.explicit {
		err = r.commit(ctx)
	}
	r.recordSequences()
	r.BindOldTexts()
	return err
}

func (r *Runner) addSavepoint(name string) {
	r.block.savepoints = append(r.block.savepoints, r.newSavepoint(name))
}

func (r *Runner) newSavepoint(name string) savepoint {
	r.epoch++
	return savepoint{name, r.block.Savepoint(), r.settings, r.epoch}
}

// undo takes back what a savepoint covers outside the transaction itself.
func (r *Runner) undo(to savepoint) {
	r.owner.RolledBack(to.epoch)
	r.restore(to.settings)
}

func (r *Runner) rollback() {
	r.undo(r.block.savepoints[0])
	r.block.Rollback()
	r.block = nil
}

func (r *Runner) commit(ctx context.Context) error {
	err := r.block.CheckDeferred(ctx)
	if err == nil {
		err = r.owner.HoldCursors(ctx)
	}
	if err == nil {
		err = r.block.Commit(ctx, r.isSerializable(), append(r.onCommit(), r.taken.touchMoved()...))
	}
	if err != nil {
		r.rollback()
		return err
	}
	r.taken.forgetMoved()
	r.owner.Committed()
	r.restore(settingsState{r.settings.lasting, r.settings.lasting})
	r.block = nil
	return nil
}

func (r *Runner) dropTemporary(e *catalog.Editor) error {
	return e.Drop(e.Overloads(catalog.Schema.Class(), r.tempSchema, ""), true)
}

// onCommit returns what ON COMMIT asks for the session's temporary tables.
func (r *Runner) onCommit() (changes []catalog.Change) {
	c := r.block.Catalog()
	for _, table := range c.WithCommitActions(r.tempSchema) {
		if table.Table().OnCommit == "drop" {
			changes = append(changes, func(e *catalog.Editor) error { return e.Drop([]*catalog.Object{table}, true) })
		} else if table.Storage() != nil {
			changes = append(changes, func(e *catalog.Editor) error { return e.SetStorage(table.OID, nil) })
		}
	}
	return changes
}

// Control carries out BEGIN, COMMIT and their like.
func (r *Runner) Control(ctx context.Context, t *command.Transaction) (tag string, err error) {
	b := r.begin()
	switch {
	case t.Action == command.Begin:
		if b.explicit {
			r.notify("WARNING", pgerr.New(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
		}
		b.explicit = true
		return t.Tag, r.assign(t.Modes, true)
	case !b.explicit && (t.Chain || t.Savepoint != ""):
		return "", OutsideBlock(t.Tag)
	case t.Savepoint != "":
		return t.Tag, r.controlSavepoint(t)
	case !b.explicit:
		r.notify("WARNING", pgerr.New(pgerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	commits := t.Action == command.Commit && !b.failed
	if tag = t.Tag; !commits {
		tag = "ROLLBACK"
	}
	if err = r.end(ctx, commits, t.Chain); t.Chain && err == nil {
		r.block.explicit = true
	}
	return tag, err
}

// end commits or rolls back. With chain it starts another transaction with the same modes.
func (r *Runner) end(ctx context.Context, commits, chain bool) (err error) {
	modes := transactionModes(r.Settings(), "")
	if commits {
		err = r.commit(ctx)
	} else {
		r.rollback()
	}
	if chain && err == nil {
		r.begin()
		r.setModes(modes)
	}
	return err
}

func (r *Runner) controlSavepoint(t *command.Transaction) error {
	if t.Action == command.Savepoint {
		r.addSavepoint(t.Savepoint)
		return nil
	}
	b := r.block
	for i, point := range slices.Backward(b.savepoints) {
		switch {
		case point.name != t.Savepoint:
		case t.Action == command.Release:
			b.savepoints = b.savepoints[:i]
			return nil
		default:
			b.savepoints, b.failed = b.savepoints[:i+1], false
			r.undo(point)
			return b.RollbackTo(point.Savepoint)
		}
	}
	return pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, t.Savepoint)
}
