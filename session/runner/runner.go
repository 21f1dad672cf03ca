// Package runner takes one session's statements from a syntax tree to their effects and rows. It knows no protocol.
//
// [Runner.Prepare] analyzes a statement on the transaction's snapshot, and [Statement.Execute] locks what it changes,
// optimizes it and runs it. The runner is re-entrant: a foreign key's action, a step of a definition and a function that
// calls itself all come back to [Statement.Run] while the plan that led to them is still running.
//
// This package is not API: it may change in any release.
package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/session/discovery"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/session/syscat"
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/files"
)

// Database is what all runners share.
type Database struct {
	// Registry is replaced when a pack comes or goes. A statement takes it once.
	Registry     atomic.Pointer[registry.Registry]
	Defaults     *settings.Values
	Transactions *txn.Manager
	Providers    *discovery.Watcher
	// Files has all that SQL may read and write by path.
	Files    *files.Library
	Budget   *memory.Budget
	Threads  int
	HasSpark bool
	Sessions *syscat.Sessions
	Log      zerolog.Logger

	described   syscat.Cache
	tempSchemas atomic.Int64
	upgrade     upgrade
}

// Owner is the session that a runner works for.
type Owner interface {
	// Session lists the owner's prepared statements and cursors for the system catalogs.
	syscat.Session
	Notice(severity string, notice *pgerr.Error)
	Cursors
	// Perform carries out a function's command, which may be about prepared statements or cursors.
	Perform(*Statement) (Result, []types.Field, error)
	command.CursorEnv
	// OpenCursor opens one for a function, on a statement that it has prepared under a context of its own.
	OpenCursor(ctx context.Context, d *command.Declare, prepare func(context.Context) (*Statement, error)) error
}

// Runner has a session's settings and transaction. It runs one statement at a time, but for the cursors that are open.
type Runner struct {
	*Database
	owner    Owner
	Identity expr.Session
	// Progress is that of the running statement.
	Progress   *exec.Progress
	loggedIn   catalog.OID
	tempSchema string

	// mutex guards settings while a query, which may call set_config, is running.
	mutex    sync.Mutex
	settings settingsState
	initial  *settings.Values
	// atDefaultModes are the last settings under which a new transaction had no mode to change.
	atDefaultModes *settings.Values

	// block is nil between transactions.
	block *block
	epoch Epoch
	taken takenValues
	open  openWrites
	plans weak.Pointer[planCache]
	// registered are the functions that a program which embeds the server gave this session.
	registered []*expr.Function

	// frame is that of the innermost function that is running. StandIn, if it is set, is the role that it runs as.
	frame   *Frame
	standIn catalog.OID
	// cursorNames counts those that were made up.
	cursorNames int
}

// NewRunner starts a session of a role, with the settings that its client gave as names and values.
func (db *Database) NewRunner(
	owner Owner, role *catalog.Object, identity expr.Session, given [][2]string,
) (_ *Runner, err error) {
	r := &Runner{
		Database: db, owner: owner, Identity: identity, loggedIn: role.OID,
		tempSchema: fmt.Sprintf("pg_temp_%d", db.tempSchemas.Add(1)),
		taken:      takenValues{last: map[catalog.OID]int64{}, moved: map[catalog.OID]bool{}},
	}
	if r.initial, err = r.startingSettings(role, given); err != nil {
		return nil, err
	}
	r.settings = settingsState{r.initial, r.initial}
	return r, nil
}

// Close rolls back what is open, and drops the session's temporary tables.
func (r *Runner) Close() {
	defer r.Transactions.Locks.UnlockAllAdvisory(r.Identity.ProcessID)
	if r.block != nil {
		r.rollback()
	}
	r.recordSequences()
	store := r.Transactions.Store
	if newest := store.Newest(); newest.HasSchema(r.tempSchema) {
		if err := store.Commit(newest, []catalog.Change{r.dropTemporary}, func() {}); err != nil {
			r.Log.Error().Err(err).Msg("could not drop a session's temporary tables")
		}
	}
}

// Register adds functions that only this session sees. They replace those that it had under their names.
func (r *Runner) Register(functions []*expr.Function) {
	isReplaced := func(old *expr.Function) bool {
		return slices.ContainsFunc(functions, func(fn *expr.Function) bool { return fn.Name == old.Name })
	}
	r.registered = append(slices.DeleteFunc(slices.Clone(r.registered), isReplaced), functions...)
	r.discardPlans()
}

func (r *Runner) notify(severity string, notice *pgerr.Error) {
	if r.Settings().Wants(severity) {
		if r.frame != nil {
			notice = notice.Within(r.frame.Stack())
		}
		r.owner.Notice(severity, notice)
	}
}

// packs returns those that are on: the session's, and then the database's extensions.
func (r *Runner) packs(c *catalog.Catalog) []string {
	on := r.Settings().Packs
	for _, extension := range c.OfKind(catalog.Extension) {
		if !slices.Contains(on, extension.Name) && r.Registry.Load().CheckPacks([]string{extension.Name}) == nil {
			on = append(slices.Clip(on), extension.Name)
		}
	}
	return on
}

// syntax returns how the session's texts are read.
func (r *Runner) syntax(loaded *registry.Registry, c *catalog.Catalog) (parser.Syntax, error) {
	dialect, err := loaded.Dialect(r.Settings().Dialect)
	return parser.Syntax{Dialect: dialect, Hooks: loaded.ParserHooks(r.packs(c)), IsCatalog: syscat.IsCatalog}, err
}

// Guarded runs work in which a pack's code may panic. That fails the statement, and no more.
func Guarded(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case expr.Abort:
			err = cause.Err
		default:
			err = &exec.Panic{Cause: pgerr.New(pgerr.InternalError, "internal error: %v", cause), Stack: debug.Stack()}
		}
	}()
	return work()
}
