package runner

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Frame is the session as a function that runs a row at a time has it. It serves one call after another.
type Frame struct {
	runner *Runner
	env    *env
	parent *Frame
	depth  int
	// Context returns what an error's context says of the function at this moment.
	Context func() string
	// Generation grows when what was analyzed or compiled in the frame may no longer hold.
	Generation int
	plans      *planCache
	rowMakers  map[*cachedPlan]*rowMaker

	// readsOnly is set unless the function is VOLATILE. It then keeps its caller's snapshot.
	readsOnly         bool
	isWithinDefiner   bool
	isTrigger         bool
	mayEndTransaction bool
	subtransactions   int
	failure           error
	outside           outside
}

// calls is what the functions that a statement of the client's leads to share.
type calls struct {
	kept    map[any]any
	failure error
}

// KeptForStatement returns a place for what functions that run a row at a time keep until the client's statement ends.
func KeptForStatement(caller expr.Env) map[any]any {
	c := caller.(*env).calls
	if c.kept == nil {
		c.kept = map[any]any{}
	}
	return c.kept
}

// Failure returns the place for the error of a function that may have changed something. Its statement fails with
// that even if nothing consumes the row, and calls no more such functions.
func Failure(caller expr.Env) *error { return caller.(*env).failure }

func (e *env) takeFailure() (err error) {
	if *e.failure != nil {
		err, *e.failure = *e.failure, nil
	}
	return err
}

// Warn sends the client a warning.
func Warn(caller expr.Env, warning *pgerr.Error) { caller.(*env).runner.notify("WARNING", warning) }

// NewFrame returns one that has not been entered.
func NewFrame(context func() string) *Frame { return &Frame{env: &env{}, Context: context} }

// Enter begins a call of a function by a role. If it succeeds, [Frame.Leave] must follow.
func (f *Frame) Enter(caller expr.Env, function *catalog.Object, role catalog.OID) error {
	const deepestCall = 2000
	from, detail := caller.(*env), function.Function()
	r := from.runner
	f.runner, f.parent, f.depth, f.isWithinDefiner = r, r.frame, 1, detail.SecurityDefiner
	if f.parent != nil {
		f.depth, f.isWithinDefiner = f.parent.depth+1, f.isWithinDefiner || f.parent.isWithinDefiner
	}
	if f.depth > deepestCall {
		return pgerr.New(pgerr.StatementTooComplex, "function calls are nested more than %d deep", deepestCall)
	}
	if detail.SecurityDefiner {
		role = function.OwnedBy()
	} else if role == from.role() { // the statement's own, which an earlier call may have changed
		role = r.role()
	}
	if err := f.changeSurroundings(function, role); err != nil {
		return err
	}
	r.frame, f.isTrigger = f, detail.Result.OID == types.Trigger.OID
	f.readsOnly, f.subtransactions = detail.Volatility != "volatile", 0
	f.mayEndTransaction = from.mayEndTransaction && f.outside.surroundings == nil
	e := f.env
	if e.ctx != from.ctx || e.lease != from.lease {
		e.view, f.plans = from.view, nil
		e.failure, e.mayEndTransaction = &f.failure, false
	}
	e.catalog = from.catalog
	f.Sync()
	return nil
}

// Leave ends the call.
func (f *Frame) Leave() {
	f.runner.frame = f.parent
	f.restoreSurroundings()
}

// Env is the same for all the frame's calls, and follows them.
func (f *Frame) Env() expr.Env { return f.env }

// Names returns what the function's expressions are analyzed in.
func (f *Frame) Names() command.Context {
	names := f.env.names(nil)
	names.IsForOneRow = true
	return names
}

// Sync follows anything that may have changed the settings, the definitions or the transaction.
func (f *Frame) Sync() {
	r, e := f.runner, f.env
	if r.block == nil { // a commit has failed
		return
	}
	tx := r.block.Transaction
	if !f.readsOnly {
		e.catalog = tx.Catalog()
	}
	if plans := r.cache(); plans != f.plans || tx != e.tx {
		f.plans = plans
		f.Generation++
		e.tx, e.values, e.types, e.standIn = tx, plans.settings, plans.settings.Types, r.standIn
		e.packs, e.registry = r.packs(e.catalog), plans.registry
		e.types.Now = func() types.TimestampTZValue { return tx.Started }
		e.types.Objects = e
	}
}

// TakeFailure returns that of a function which an expression has called, if one has failed.
func (f *Frame) TakeFailure() error { return f.env.takeFailure() }

// Refresh gives a VOLATILE function a new snapshot, for an expression that calls others.
func (f *Frame) Refresh() error {
	defer f.Sync()
	return f.refresh(nil, false)
}

func (f *Frame) refresh(touches func(catalog.OID) bool, writes bool) error {
	if f.readsOnly {
		return nil
	}
	if err := f.runner.showWrites(touches); err != nil {
		return err
	}
	return f.runner.refresh(writes)
}

// Remembered returns a place for what holds as long as the session's plans do.
func (f *Frame) Remembered() map[any]any {
	if f.plans.remembered == nil {
		f.plans.remembered = map[any]any{}
		f.plans.keep()
	}
	return f.plans.remembered
}

// Stack returns the context of this function and of those that have called it.
func (f *Frame) Stack() string {
	var lines []string
	for ; f != nil; f = f.parent {
		lines = append(lines, f.Context())
	}
	return strings.Join(lines, "\n")
}

// Callers is [Frame.Stack] without this function.
func (f *Frame) Callers() string { return f.parent.Stack() }

// Notify sends the client a message, if it wants those of the severity.
func (f *Frame) Notify(severity string, message *pgerr.Error) { f.runner.notify(severity, message) }

// Subtransaction is a part of a function that can be taken back. Nothing is noted until it is about to change something.
type Subtransaction struct {
	point   savepoint
	isNoted bool
}

// BeginSubtransaction must be followed by [Frame.EndSubtransaction].
func (f *Frame) BeginSubtransaction() { f.subtransactions++ }

// Note makes the present the point that a subtransaction goes back to, unless it has one.
func (f *Frame) Note(s *Subtransaction) error {
	if s.isNoted {
		return nil
	}
	if err := f.runner.showWrites(nil); err != nil {
		return err
	}
	s.point, s.isNoted = f.runner.newSavepoint(""), true
	return nil
}

// EndSubtransaction keeps what one has done, or takes it back.
func (f *Frame) EndSubtransaction(s *Subtransaction, keep bool) error {
	if f.subtransactions--; keep || !s.isNoted {
		return nil
	}
	defer f.Sync()
	f.runner.undo(s.point)
	return f.runner.block.RollbackTo(s.point.Savepoint)
}

// MayEndTransaction reports that the function is a procedure which may COMMIT.
func (f *Frame) MayEndTransaction() bool { return f.mayEndTransaction }

// EndTransaction commits or rolls back, and starts another.
func (f *Frame) EndTransaction(commits, chain bool) error {
	switch {
	case !f.mayEndTransaction:
		return pgerr.New(pgerr.InvalidTransactionTermination, "invalid transaction termination")
	case f.subtransactions > 0 && commits:
		return pgerr.New(pgerr.InvalidTransactionTermination, "cannot commit while a subtransaction is active")
	case f.subtransactions > 0:
		return pgerr.New(pgerr.InvalidTransactionTermination, "cannot roll back while a subtransaction is active")
	}
	if err := f.runner.showWrites(nil); err != nil {
		return err
	}
	if err := f.runner.end(f.env.ctx, commits, chain); err != nil {
		return err
	}
	f.runner.begin().pipelined = true
	f.Sync()
	return nil
}
