package session

import (
	"context"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// constraintCheck looks at the tables as they are when it runs, so a rollback to a savepoint need not remove it.
type constraintCheck struct {
	table      catalog.OID
	constraint catalog.Constraint
	env        *env
	run        func() error
}

// deferrals is the checks that wait for a transaction's end.
type deferrals struct {
	waiting []constraintCheck
	// modes has what SET CONSTRAINTS said, by name, and under "" for all.
	modes map[string]bool
}

func (d *deferrals) defers(c catalog.Constraint) bool {
	deferred, said := d.modes[c.Name]
	if !said {
		deferred, said = d.modes[""]
	}
	return c.Deferrable && (deferred || !said && c.Deferred)
}

// check runs the checks that are due, or with all every one, and keeps the rest.
func (tx *transaction) check(ctx context.Context, checks []constraintCheck, all bool) error {
	for _, c := range checks {
		table := tx.catalog.Object(c.table)
		switch {
		case table == nil || !slices.ContainsFunc(table.Constraints, func(other catalog.Constraint) bool { return other.OID == c.constraint.OID }):
		case !all && tx.defers(c.constraint):
			tx.waiting = append(tx.waiting, c)
		default:
			c.env.ctx = ctx // that of its statement may have ended
			if err := c.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) setConstraints(ctx context.Context, c *analyzer.SetConstraints) error {
	tx := s.tx
	if !tx.explicit && !tx.several {
		s.notify("WARNING", outsideBlock("SET CONSTRAINTS"))
	}
	if tx.modes == nil || c.Names == nil {
		tx.modes = map[string]bool{}
	}
	if c.Names == nil {
		tx.modes[""] = c.Deferred
	}
	for _, name := range c.Names {
		named := func(deferrable bool) bool {
			return tx.catalog.All(func(o *catalog.Object) bool {
				return slices.ContainsFunc(o.Constraints, func(k catalog.Constraint) bool { return k.Name == name && k.Deferrable == deferrable })
			}) != nil
		}
		if tx.modes[name] = c.Deferred; c.Deferred && named(false) {
			return pgerr.New(pgerr.WrongObjectType, `constraint "%s" is not deferrable`, name)
		} else if !named(true) && !named(false) {
			return pgerr.New(pgerr.UndefinedObject, `constraint "%s" does not exist`, name)
		}
	}
	waiting := tx.waiting
	tx.waiting = nil
	err := tx.check(ctx, waiting, false)
	if err != nil { // a savepoint may yet bring the transaction back
		tx.waiting = waiting
	}
	return err
}
