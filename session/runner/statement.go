package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/scope"
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/utility"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/files"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Statement is an analyzed statement, with the values of its parameters. It is executed at most once.
type Statement struct {
	*env
	// Command is nil if the statement is empty.
	Command command.Command
	// Epoch is that in which it was made.
	Epoch Epoch

	parsed    parser.Statement
	params    *command.Params
	warnings  *warnings
	isClaimed bool
}

// Result is what a statement gives.
type Result struct {
	Tag string
	// Counted means that the tag ends with the number of rows.
	Counted bool
	// Rows is nil if it gives none. A query that changes nothing runs only when this is called.
	Rows func(push func(*vector.Batch) error) error
}

// Start returns a statement whose command is analyzed already. It obeys ctx for as long as it runs.
func (r *Runner) Start(ctx context.Context, cmd command.Command) *Statement {
	s := &Statement{Command: cmd, warnings: &warnings{}}
	s.env = r.newEnv(files.ForStatement(r.newScope(ctx), s.warnings.add))
	s.Epoch = r.epoch
	return s
}

func (r *Runner) newScope(ctx context.Context) context.Context {
	if !r.Settings().KeepsSnapshot {
		return scope.WithVersions(scope.New(ctx), nil, false)
	}
	return scope.WithVersions(scope.New(ctx), &r.begin().Versions, r.isSerializable())
}

func (r *Runner) isSerializable() bool {
	return transactionModes(r.Settings(), "")[0] == "serializable"
}

// Prepare analyzes a statement of the client's.
func (r *Runner) Prepare(ctx context.Context, parsed parser.Statement, params *command.Params) (*Statement, error) {
	return r.prepare(parsed, params, func() (*Statement, error) {
		if err := r.refresh(utility.ChangesRows(parsed)); err != nil {
			return nil, err
		}
		if r.block.failed && parsed.Node != nil && !utility.EndsTransaction(parsed) {
			return nil, ErrFailedTransaction
		}
		return r.Start(ctx, nil), nil
	})
}

// prepare analyzes a statement on the snapshot that start gives it. If that may have needed tables which the
// providers have gained or lost since they were last listed, it has them listed and analyzes it again.
func (r *Runner) prepare(
	parsed parser.Statement, params *command.Params, start func() (*Statement, error),
) (*Statement, error) {
	s, err := prepareOnce(parsed, params, start)
	if s == nil {
		return nil, err
	}
	// A definition is analyzed only when it runs, so what it needs is not known yet.
	_, isDefinition := s.Command.(*command.Script)
	if missed := s.missed.Load(); missed || isDefinition || s.system.Load() != nil {
		edits := r.Transactions.Store.Lasting().Edits()
		r.Providers.Refresh(s.ctx, missed)
		if r.Transactions.Store.Lasting().Edits() != edits || missed && s.tx.IsBehind() {
			return prepareOnce(parsed, params, start)
		}
	}
	return s, err
}

func prepareOnce(parsed parser.Statement, params *command.Params, start func() (*Statement, error)) (*Statement, error) {
	s, err := start()
	if err != nil {
		return nil, err
	}
	s.parsed, s.params = parsed, params
	if parsed.Node == nil {
		return s, nil
	}
	if query := s.cachedQuery(parsed, params); query != nil {
		s.Command = query
		return s, nil
	}
	return s, s.analyze()
}

func (s *Statement) analyze() (err error) {
	s.Command, err = analyzer.Analyze(s.names(s.params), s.parsed)
	return err
}

// Fields returns the columns of the statement's result, or nil if it has none or only the session knows them.
func (s *Statement) Fields() (fields []types.Field, err error) {
	switch c := s.Command.(type) {
	case *command.Query:
		fields = c.Fields
	case *command.Call:
		fields = c.Fields
	case *command.Explain:
		fields = []types.Field{{Name: "QUERY PLAN", Type: planType(c), Typmod: types.NoTypmod}}
	case *command.Show:
		fields, _, err = s.runner.show(c.Name)
	}
	return fields, err
}

// Evaluate computes expressions that use no row.
func (s *Statement) Evaluate(list []expr.Expr) (values []types.Value, err error) {
	values = make([]types.Value, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		values[i], err = (&expr.Interpreter{Env: s.env}).Eval(list[i])
	}
	return values, err
}

// Execute carries out the statement, but for making the rows of a query that changes nothing. The client serves COPY.
func (s *Statement) Execute(client CopyClient) (Result, error) {
	if err := s.claimAsDescribed(); err != nil {
		return Result{}, err
	}
	r := s.runner
	if !standsAlone(s.Command) {
		r.begin().pipelined = true
	}
	switch c := s.Command.(type) {
	case *command.Query:
		return s.query(c, &execution{env: s.env})
	case *command.Copy:
		if c.From {
			return s.copyFrom(c, client)
		}
		return s.copyTo(c, client)
	case *command.Explain:
		return s.explain(c)
	case *command.Script:
		return s.script(c)
	case *command.Call:
		return s.call(c)
	case *command.Set:
		r.warnOutsideBlock(c.Local, "SET LOCAL or SET TRANSACTION")
		return Result{Tag: c.Tag}, r.assign(c.Assignments, c.Local)
	case *command.SetConstraints:
		r.warnOutsideBlock(true, "SET CONSTRAINTS")
		return Result{Tag: "SET CONSTRAINTS"}, s.tx.SetConstraints(s.ctx, c)
	case *command.Show:
		_, rows, err := r.show(c.Name)
		return textResult("SHOW", rows), err
	case *command.Discard:
		return Result{Tag: "DISCARD " + c.What}, r.discard(c.What)
	}
	return Result{}, fmt.Errorf("cannot execute a %T", s.Command)
}

func (r *Runner) warnOutsideBlock(needsOne bool, what string) {
	if needsOne && !r.InBlock() {
		r.notify("WARNING", OutsideBlock(what))
	}
}

// ErrStale makes JDBC and asyncpg prepare the statement again.
var ErrStale = &pgerr.Error{
	Code: pgerr.FeatureNotSupported, Message: "cached plan must not change result type", Routine: "RevalidateCachedQuery",
}

// SameResult reports that a client which was told of some columns can read the others in their place.
func SameResult(a, b []types.Field) bool {
	return slices.EqualFunc(a, b, func(a, b types.Field) bool { return types.Same(a.Type, b.Type) && a.Typmod == b.Typmod })
}

// claimAsDescribed is for a statement whose columns the client may know already.
func (s *Statement) claimAsDescribed() error {
	described, isQuery := s.Command.(*command.Query)
	if err := s.Claim(); err != nil || !isQuery {
		return err
	}
	if !SameResult(described.Fields, s.Command.(*command.Query).Fields) {
		return ErrStale
	}
	return nil
}

// Claim locks what the command changes, and analyzes it again if that is no longer as it saw it. So its columns may
// change. Execute does it, unless it has just been done.
func (s *Statement) Claim() error {
	if s.isClaimed {
		return nil
	}
	s.isClaimed = true
	f, err := txn.FootprintOf(s.catalog, s.Command)
	if err != nil || len(f) == 0 {
		return err
	}
	return s.tx.Restartable(s.locking(), func() (err error) {
		if s.catalog != s.tx.Catalog() {
			s.catalog = s.tx.Catalog()
			if err := s.analyze(); err != nil {
				return err
			}
			if f, err = txn.FootprintOf(s.catalog, s.Command); err != nil {
				return err
			}
		}
		return s.tx.Claim(s.locking(), f)
	})
}

// CheckDiscard comes before the session does its own part of DISCARD.
func (r *Runner) CheckDiscard(c *command.Discard) error {
	if c.What == "ALL" && r.InBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	if c.What == "ALL" && r.begin().pipelined {
		return inPipeline("DISCARD ALL")
	}
	return nil
}

func (r *Runner) discard(what string) error {
	r.discardPlans()
	if what == "ALL" || what == "SEQUENCES" {
		clear(r.taken.last)
	}
	if what == "ALL" {
		r.Transactions.Locks.UnlockAllAdvisory(r.Identity.ProcessID)
		r.resetAll()
		r.restore(settingsState{r.settings.current.WithRolesOf(r.initial), r.settings.lasting.WithRolesOf(r.initial)})
	}
	if slices.Contains([]string{"ALL", "TEMP"}, what) {
		return r.block.Change(r.dropTemporary)
	}
	return nil
}

func textResult(tag string, rows [][]string) Result {
	b := &vector.Batch{Len: len(rows)}
	for row, texts := range rows {
		for i, text := range texts {
			if row == 0 {
				b.Columns = append(b.Columns, vector.New(types.Text, len(rows)))
			}
			b.Columns[i].Set(row, text)
		}
	}
	return Result{Tag: tag, Rows: func(push func(*vector.Batch) error) error { return push(b) }}
}
