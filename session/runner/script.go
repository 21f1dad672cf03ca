package runner

import (
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// scriptRun is one attempt at a statement of several steps.
type scriptRun struct {
	*env
	// tag is that of the last step that stored rows.
	tag string
	// defined keeps the notices back, since the attempt may not be the last.
	defined []*command.Define
}

func (e *env) script(script *command.Script) (Result, error) {
	switch inBlock := e.runner.InBlock(); {
	case script.NeedsBlock && !inBlock:
		return Result{}, OutsideBlock(script.Tag)
	case script.RefusesBlock && inBlock:
		return Result{}, pgerr.New(pgerr.ActiveSQLTransaction, "this form of %s cannot run inside a transaction block",
			script.Tag)
	case script.RefusesBlock && e.runner.block.pipelined:
		return Result{}, inPipeline(script.Tag)
	}
	var run *scriptRun
	err := e.tx.Restartable(e.locking(), func() error {
		run = &scriptRun{env: e}
		return run.steps(script)
	})
	for _, d := range run.defined {
		for _, notice := range d.Notices {
			e.runner.notify("NOTICE", notice)
		}
		for _, warning := range d.Warnings {
			e.runner.notify("WARNING", warning)
		}
	}
	if script.Counted && run.tag != "" {
		return Result{Tag: run.tag}, err
	}
	return Result{Tag: script.Tag}, err
}

func inPipeline(what string) error {
	return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot be executed within a pipeline", what)
}

// standsAlone reports that a command must be the first of its transaction.
func standsAlone(cmd command.Command) bool {
	switch c := cmd.(type) {
	case *command.Script:
		return c.RefusesBlock
	case *command.Discard:
		return c.What == "ALL"
	}
	return false
}

func (r *scriptRun) steps(script *command.Script) error {
	for _, step := range script.Steps {
		r.catalog = r.tx.Catalog()
		cmd, err := step(r.names(nil))
		if err != nil {
			return err
		}
		f, err := txn.FootprintOf(r.catalog, cmd)
		if err != nil {
			return err
		}
		if err := r.claim(cmd, f); err != nil {
			return err
		}
		if err := r.carryOut(cmd); err != nil {
			return err
		}
	}
	return nil
}

// claim leaves a transaction that only locks tables free to take its snapshot later.
func (r *scriptRun) claim(cmd command.Command, f txn.Footprint) error {
	locking, hasQueried := r.locking(), r.tx.HasQueried
	if q, isQuery := cmd.(*command.Query); isQuery && q.Writes == nil {
		locking.NoWait = q.NoWait
		defer func() { r.tx.HasQueried = hasQueried }()
	}
	return r.tx.Claim(locking, f)
}

func (r *scriptRun) carryOut(cmd command.Command) error {
	switch c := cmd.(type) {
	case *command.Script:
		return r.steps(c)
	case *command.Fire:
		return r.seeing(r.catalog).fireStatement(c.Firing, nil)
	case *command.Query:
		if c.Writes == nil && c.Plan != nil {
			return r.seeing(r.catalog).Run(c.Plan, discard)
		}
		if c.Writes != nil { // else it only locks
			done, err := r.query(c, &execution{env: r.seeing(r.catalog)})
			r.tag = done.Tag
			return err
		}
	case *command.Define:
		r.defined = append(r.defined, c)
		for table, action := range c.Outside {
			if err := r.tx.AtCommit(table, action); err != nil {
				return err
			}
		}
		if c.Change == nil {
			return nil
		}
		before := r.tx.Catalog()
		if err := r.tx.Change(c.Change); err != nil {
			return err
		}
		return r.runner.checkNotInUse(before, r.tx.Catalog())
	}
	return nil
}
