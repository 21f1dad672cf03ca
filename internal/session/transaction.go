package session

import (
	"context"
	"slices"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/settings"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// transaction sees a committed catalog with its own changes applied. To commit, it applies them to the newest.
type transaction struct {
	explicit, failed bool
	// several means that a simple query of several statements is running, which counts as a block.
	several    bool
	hasQueried bool
	started    types.TimestampTZValue

	base, catalog *catalog.Catalog
	changes       []catalog.Change
	// savepoints starts with one for the transaction itself.
	savepoints []*savepoint
}

type savepoint struct {
	name     string
	changes  int
	settings settingsState
	portals  []*portal // those that were open
}

var errFailedTransaction = pgerr.New(pgerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// begin returns the transaction, which it starts if there is none.
func (s *Session) begin() *transaction {
	if s.tx == nil {
		committed := s.engine.committed.Load()
		s.tx = &transaction{started: datetime.FromTime(time.Now()), base: committed, catalog: committed}
		s.addSavepoint("")
		s.setModes(transactionModes(s.current(), "default_"))
	}
	return s.tx
}

var modeNames = [...]string{"transaction_isolation", "transaction_read_only"}

func transactionModes(values *settings.Values, prefix string) (modes [len(modeNames)]string) {
	for i, name := range modeNames {
		modes[i], _, _ = values.Get(prefix + name)
	}
	return modes
}

func (s *Session) setModes(modes [len(modeNames)]string) {
	for i, current := range transactionModes(s.current(), "") {
		if current != modes[i] {
			_ = s.set(modeNames[i], &modes[i], true) // it was a setting's value already
		}
	}
}

// refresh lets the next statement see what others have committed, if the isolation level allows.
func (s *Session) refresh() error {
	tx, committed := s.begin(), s.engine.committed.Load()
	if committed == tx.base || tx.failed || tx.hasQueried && s.current().KeepsSnapshot {
		return nil
	}
	return tx.rebase(committed)
}

func (tx *transaction) rebase(base *catalog.Catalog) (err error) {
	own := base
	if len(tx.changes) > 0 {
		if own, err = base.Apply(tx.changes...); err != nil {
			return err
		}
	}
	tx.base, tx.catalog = base, own
	return nil
}

func (s *Session) checkWritable(what string) error {
	if s.current().ReadOnly {
		return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", what)
	}
	return nil
}

func (s *Session) change(changes ...catalog.Change) error {
	changed, err := s.tx.catalog.Apply(changes...)
	if err == nil {
		s.tx.catalog, s.tx.changes = changed, append(s.tx.changes, changes...)
	}
	return err
}

func (s *Session) dropTemporary() []catalog.Change {
	return []catalog.Change{func(e *catalog.Editor) error {
		if !e.HasSchema(s.tempSchema) {
			return nil
		}
		return e.DropSchema(s.tempSchema, true)
	}}
}

func (s *Session) addSavepoint(name string) {
	point := &savepoint{name: name, changes: len(s.tx.changes), settings: s.settings}
	for _, p := range s.portals {
		point.portals = append(point.portals, p)
	}
	s.tx.savepoints = append(s.tx.savepoints, point)
}

func (s *Session) undo(to *savepoint) {
	s.closePortals(func(p *portal) bool { return !p.running && !slices.Contains(to.portals, p) })
	s.restore(to.settings)
	s.tx.changes, s.tx.failed = s.tx.changes[:to.changes], false
}

func (s *Session) rollback() {
	s.undo(s.tx.savepoints[0])
	s.tx = nil
}

func (s *Session) commit(ctx context.Context) (err error) {
	for _, p := range s.portals {
		if p.held && err == nil {
			err = p.during(ctx, p.cursor.readAll)
		}
	}
	if err == nil {
		err = s.engine.commit(s.tx.changes)
	}
	if err != nil {
		s.rollback()
		return err
	}
	s.closePortals(func(p *portal) bool { return !p.held })
	s.restore(settingsState{s.settings.lasting, s.settings.lasting})
	s.tx = nil
	return nil
}

func outsideBlock(what string) *pgerr.Error {
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

func (s *Session) control(ctx context.Context, t *analyzer.Transaction) (tag string, err error) {
	tx := s.tx
	switch {
	case t.Action == analyzer.Begin && tx.explicit:
		s.notify("WARNING", pgerr.New(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
		fallthrough
	case t.Action == analyzer.Begin:
		tx.explicit = true
		return t.Tag, s.assign(t.Modes, true)
	case !tx.explicit && (t.Chain || t.Savepoint != ""):
		return "", outsideBlock(t.Tag)
	case t.Savepoint != "":
		return t.Tag, s.controlSavepoint(t)
	case !tx.explicit:
		s.notify("WARNING", pgerr.New(pgerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	modes := transactionModes(s.current(), "")
	if tag = t.Tag; t.Action == analyzer.Commit && !tx.failed {
		err = s.commit(ctx)
	} else {
		s.rollback()
		tag = "ROLLBACK"
	}
	if t.Chain && err == nil {
		s.begin().explicit = true
		s.setModes(modes)
	}
	return tag, err
}

func (s *Session) controlSavepoint(t *analyzer.Transaction) error {
	if t.Action == analyzer.Savepoint {
		s.addSavepoint(t.Savepoint)
		return nil
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name != t.Savepoint {
			continue
		}
		if s.tx.savepoints = s.tx.savepoints[:i]; t.Action == analyzer.Release {
			return nil
		}
		s.tx.savepoints = append(s.tx.savepoints, point)
		s.undo(point)
		return s.tx.rebase(s.tx.base)
	}
	return pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, t.Savepoint)
}
