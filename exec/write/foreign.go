package write

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// checkParents looks up the foreign key of some new rows.
func (c checker) checkParents(key catalog.Constraint, rows catalog.KeyedTable) error {
	own := places(c.table(), key.Columns)
	search := catalog.KeySearch{
		Columns: places(c.Catalog().Object(key.Parent), key.ParentColumns), SoughtColumns: own, Sought: rows,
	}
	if c.KeepsSnapshot() {
		inSnapshot, err := c.inLeaves(key.Parent, search, c.matchInSnapshot)
		if err == nil {
			err = c.refuseOrphans(key, inSnapshot.Missing)
		}
		if err != nil {
			return err
		}
	}
	matches, err := c.inLeaves(key.Parent, search, c.matchAndKeep)
	if err != nil {
		return err
	}
	err = c.refuseOrphans(key, matches.Missing)
	if pgerr.Is(err, pgerr.ForeignKeyViolation) && c.KeepsSnapshot() {
		return ErrConcurrentUpdate
	}
	return err
}

// refuseOrphans is for rows that have no parent. Those with NULLs need none, and an action may have changed others since.
func (c checker) refuseOrphans(key catalog.Constraint, rows catalog.KeyedTable) error {
	if rows.IsEmpty() {
		return nil
	}
	table, own := c.table(), places(c.table(), key.Columns)
	violation := pgerr.New(pgerr.ForeignKeyViolation,
		`insert or update on table "%s" violates foreign key constraint "%s"`, table.Name, key.Name).
		Violating(table.Schema, table.Name, key.Name)
	refuse := func(value keyValue) error {
		switch nulls := value.nulls(); {
		case nulls == 0:
			return violation.WithDetail(`%s is not present in table "%s".`,
				c.describeKey(key.Columns, value), c.Catalog().Object(key.Parent).Name)
		case key.MatchFull && nulls < len(own):
			return violation.WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
		}
		return nil
	}
	if err := c.eachKey(rows, own, refuse); !pgerr.Is(err, pgerr.ForeignKeyViolation) {
		return err
	}
	now, err := c.open(c.oid)
	if err != nil {
		return err
	}
	search := catalog.KeySearch{Columns: own, SoughtColumns: own, Sought: rows, NullsMatch: true}
	still, err := now.Uncommitted().Match(c.Context(), search)
	if err != nil {
		return err
	}
	return c.eachKey(still.Found, own, refuse)
}

// parentKey gathers the values of a key that others refer to, as the statement deletes or changes them.
type parentKey struct {
	catalog.Reference
	columns []int
	// isToAncestor means that a row which goes to another partition is still there for the key.
	isToAncestor bool
	// Changed has the old key and then the new.
	deleted, changed catalog.TableBuilder
	// gone has the two, once they are finished.
	gone [2]catalog.KeyedTable
}

func (k *keyed) watchParentKeys(n *plan.Write) {
	if k.OnlyAdds {
		return
	}
	for _, reference := range k.Catalog().Referrers(k.Table) {
		columns := places(k.Table, reference.ParentColumns)
		if !hasOld(n, columns) || k.Ignores(reference.Constraint) {
			continue
		}
		fields := pick(k.table.Fields(), columns)
		k.parents = append(k.parents, &parentKey{
			Reference:    reference,
			columns:      columns,
			isToAncestor: reference.Parent != k.Table.OID,
			deleted:      k.NewScratch(fields),
			changed:      k.NewScratch(slices.Concat(fields, fields)),
		})
	}
}

// note gathers the keys that some rows take away.
func (p *parentKey) note(changes exec.Changes, rows []int32, moved []bool) error {
	old := pick(changes.Old, p.columns)
	var deleted, changed []int32
	for _, row := range rows {
		switch at := int(row); {
		case changes.Row.IsNull(at) || keyValue{old, at}.nulls() > 0:
		case !changes.Adds.Bools()[at] && (moved == nil || !moved[at] || !p.isToAncestor):
			deleted = append(deleted, row)
		case isChanged(changes, p.columns, at):
			changed = append(changed, row)
		}
	}
	if err := writeRows(p.deleted, old, deleted); err != nil || changed == nil {
		return err
	}
	return writeRows(p.changed, slices.Concat(old, pick(changes.New, p.columns)), changed)
}

func writeRows(to catalog.TableBuilder, columns []*vector.Vector, rows []int32) error {
	if rows == nil {
		return nil
	}
	b := &vector.Batch{Len: len(rows)}
	for _, column := range columns {
		picked := &vector.Vector{}
		picked.Gather(column, rows)
		b.Columns = append(b.Columns, picked)
	}
	return to.Write(b, nil)
}

func (p *parentKey) finish() error {
	var deletedErr, changedErr error
	p.gone[0], deletedErr = p.deleted.Finish()
	p.gone[1], changedErr = p.changed.Finish()
	return cmp.Or(deletedErr, changedErr)
}

const noAction, restrict, cascade, setNull = "a", "r", "c", "n"

// mayBeOverruled reports that a trigger can keep an action from a row. As in PostgreSQL, that row is then an orphan.
func mayBeOverruled(c *catalog.Catalog, child *catalog.Object, action string, isDeleted bool) bool {
	event := catalog.OnUpdate
	if action == cascade && isDeleted {
		event = catalog.OnDelete
	}
	return (action == cascade || action == setNull) &&
		slices.ContainsFunc(c.TriggersOf(child.OID), func(o *catalog.Object) bool {
			d := o.Trigger()
			return d.Timing == catalog.Before && d.ForEachRow && d.Events&event != 0 && d.IsEnabled(false)
		})
}

// enforce carries out the key's actions, and then makes sure that no row refers to a value that is gone.
func (p *parentKey) enforce(c checker) error {
	for i, action := range []string{p.OnDelete, p.OnUpdate} {
		gone, reference := p.gone[i], p.Reference
		if gone.IsEmpty() {
			continue
		}
		if action != noAction && action != restrict {
			if err := c.Cascade(reference, action, gone); err != nil {
				return err
			}
		}
		check := p.Constraint
		check.Deferrable = check.Deferrable && action == noAction
		c.Defer(p.Child.OID, check, func() error {
			defer c.Done(gone)
			err := c.checkChildren(reference, gone, action)
			if pgerr.Is(err, pgerr.ForeignKeyViolation) && mayBeOverruled(c.Catalog(), reference.Child, action, i == 0) {
				return nil
			}
			return err
		}, nil)
	}
	return nil
}

// checkChildren allows a value that another row has taken over, unless the action is RESTRICT.
func (c checker) checkChildren(key catalog.Reference, gone catalog.KeyedTable, action string) error {
	search := catalog.KeySearch{Sought: gone}
	for i := range key.Columns {
		search.SoughtColumns = append(search.SoughtColumns, i)
	}
	if action != restrict {
		search.Columns = places(c.table(), key.ParentColumns)
		parents, err := c.open(c.oid)
		if err != nil {
			return err
		}
		// Only the transaction's own row can have it: another's would be waiting for this one to end.
		takenOver, err := parents.Uncommitted().Match(c.Context(), search)
		if err != nil {
			return err
		}
		search.Sought = takenOver.Missing
	}
	search.Columns = places(c.Catalog().Object(key.Child.OID), key.Columns)
	children, err := c.inLeaves(key.Child.OID, search, c.matchAndKeep)
	if err != nil || children.Found.IsEmpty() {
		return err
	}
	if missed, err := c.actionMissedRows(key, search, action); err != nil || missed {
		return cmp.Or(err, error(ErrConcurrentUpdate))
	}
	return c.eachKey(children.Found, search.SoughtColumns, func(value keyValue) error {
		return pgerr.New(pgerr.ForeignKeyViolation,
			`update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`,
			c.table().Name, key.Name, key.Child.Name).
			Violating(key.Child.Schema, key.Child.Name, key.Name).
			WithDetail(`%s is still referenced from table "%s".`, c.describeKey(key.ParentColumns, value), key.Child.Name)
	})
}

// actionMissedRows reports that children are left only because they came after the transaction's snapshot.
func (c checker) actionMissedRows(key catalog.Reference, search catalog.KeySearch, action string) (bool, error) {
	if !c.KeepsSnapshot() || action == noAction || action == restrict {
		return false, nil
	}
	inSnapshot, err := c.inLeaves(key.Child.OID, search, c.matchInSnapshot)
	return err == nil && inSnapshot.Found.IsEmpty(), err
}
