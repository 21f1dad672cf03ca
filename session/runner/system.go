package runner

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/session/syscat"
	"github.com/pgsparkd/pgsparkd/session/txn/lock"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Snapshot implements [syscat.Env]. A statement of several steps gets a new one with each catalog.
func (e *env) Snapshot() *syscat.Snapshot {
	if s := e.system.Load(); s != nil && s.Catalog == e.catalog {
		return s
	}
	r := e.runner
	s := syscat.NewSnapshot(syscat.State{
		Context:       e.names(nil),
		Settings:      e.values,
		Initial:       r.initial,
		Transaction:   e.tx.Number,
		Locks:         &r.Transactions.Locks,
		Sessions:      r.Sessions,
		Own:           r.owner,
		Cache:         &r.described,
		RejectedLines: r.Files.RejectedLines(e.Context()),
	})
	e.system.Store(s)
	return s
}

// HasPack reports whether one is on for the statement.
func (e *env) HasPack(name string) bool { return slices.Contains(e.packs, name) }

// Role returns the one that the statement runs as.
func (e *env) Role() catalog.OID { return e.role() }

// Locker implements [syscat.Env].
func (e *env) Locker() (*lock.Owner, lock.Patience) { return e.tx.Locks(), e.locking().Patience }

// Warn implements [syscat.Env].
func (e *env) Warn(warning *pgerr.Error) { e.runner.notify("WARNING", warning) }

// ObjectName implements [types.Objects].
func (e *env) ObjectName(class string, oid uint32) string { return e.Snapshot().ObjectName(class, oid) }

// ObjectOID implements [types.Objects].
func (e *env) ObjectOID(class, name string) (uint32, error) {
	return e.Snapshot().ObjectOID(class, name)
}

// SearchConfig implements [textsearch.Catalog].
func (e *env) SearchConfig(oid uint32) *textsearch.Config { return e.Snapshot().SearchConfig(oid) }

// SearchDictionary implements [textsearch.Catalog].
func (e *env) SearchDictionary(oid uint32) *textsearch.Dictionary {
	return e.Snapshot().SearchDictionary(oid)
}
