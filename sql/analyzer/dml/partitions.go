package dml

// A write to a partitioned table is one plan, over that table's columns. It works out each row's leaf, and what only
// some leaves have, such as a check or a trigger, is conditional on that.

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/partition"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// leaf is a partition that has rows. Places has the position there of each of the target's columns.
type leaf struct {
	*Target
	places []int
}

// own arranges a row of the target as one of the leaf.
func (l *leaf) own(row []expr.Expr) []expr.Expr {
	if row == nil {
		return nil
	}
	arranged := make([]expr.Expr, len(row))
	for i, place := range l.places {
		arranged[place] = row[i]
	}
	return arranged
}

func (t *Target) findLeaves() error {
	if !t.Table.IsPartitioned() || t.leaves != nil {
		return nil
	}
	for _, table := range t.Catalog.Leaves(t.Table) {
		own, err := NewTarget(t.Analyzer, table)
		if err != nil {
			return err
		}
		t.leaves = append(t.leaves, &leaf{own, t.Table.PlacesIn(table)})
	}
	return nil
}

// ownerOf returns the table that has a trigger, as a leaf even if it is the target.
func (t *Target) ownerOf(f catalog.Firing) (*leaf, error) {
	if f.Owner == t.Table.OID {
		return &leaf{t, t.Table.PlacesIn(t.Table)}, nil
	}
	if err := t.findLeaves(); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.leaves, func(l *leaf) bool { return l.Table.OID == f.Owner }); i >= 0 {
		return t.leaves[i], nil
	}
	return nil, pgerr.New(
		pgerr.ObjectInUse,
		`a partition of "%s" was detached while it had pending trigger events`,
		t.Table.Name,
	)
}

// mayMove reports that an update may take a row to another partition.
func (t *Target) mayMove() bool {
	for _, table := range t.Catalog.Family(t.Table) {
		for id := range t.assigned {
			if table.IsPartitioned() && table.IsInPartitionKey(t.Table.IDsIn(table, []int{id})[0]) {
				return true
			}
		}
	}
	return slices.ContainsFunc(t.leaves, func(l *leaf) bool { return l.hasRowTrigger(catalog.Before, catalog.OnUpdate) })
}

// rowFirings returns those of the leaves: first for where a row is, and then for where it goes.
func (t *Target) rowFirings(events catalog.TriggerEvent) []catalog.Firing {
	var before, leaving, arriving []catalog.Firing
	moves := events&catalog.OnUpdate != 0 && t.mayMove()
	for _, l := range t.leaves {
		for id := range t.assigned {
			l.noteAssigned(l.places[t.Table.ColumnWith(id)])
		}
		for _, f := range l.Firings(catalog.OnInsert | catalog.OnUpdate | catalog.OnDelete) {
			switch moved := (catalog.Firing{Object: f.Object, Event: f.Event, OnMove: true}); {
			case !f.Trigger().ForEachRow:
				continue
			case moves && f.Event == catalog.OnDelete:
				leaving = append(leaving, moved)
			case moves && f.Event == catalog.OnInsert:
				arriving = append(arriving, moved)
			}
			if events&f.Event&catalog.OnInsert != 0 {
				arriving = append(arriving, f)
			} else if events&f.Event != 0 {
				before = append(before, f)
			}
		}
	}
	return slices.Concat(before, leaving, arriving)
}

// routed gives a change its leaf, if it needs one and has none yet.
func (t *Target) routed(c change) (_ change, err error) {
	if t.Table.IsPartitioned() && c.leaf == nil && c.keeps != expr.False {
		given := plan.Extend(c.input) // a default such as nextval must be computed once
		c.row = plan.AsExprs(given.Columns(c.row))
		c.input, c.leaf, err = partition.Route(t.Analyzer, t.Table, given.Node(), c.row, c.keeps)
	}
	return c, err
}

func (t *Target) isMoved(c change) expr.Expr {
	if c.leaf == nil || c.old == nil {
		return expr.False
	}
	return kernel.IsTrue(kernel.Compare(expr.OpNotEqual, t.source, c.leaf))
}

// concerns returns the condition that a row of a change is of a row trigger's event, and in its table.
func (t *Target) concerns(f catalog.Firing, c change) expr.Expr {
	is, where := c.is(f.Event), t.source
	switch {
	case !t.Table.IsPartitioned():
		return is
	case f.OnMove:
		is = t.isMoved(c)
	case f.Event == catalog.OnUpdate && f.Is(catalog.After, true):
		is = expr.And(is, kernel.Not(t.isMoved(c)))
	}
	if f.Event == catalog.OnInsert {
		where = c.leaf
	}
	return expr.And(is, partition.Is(where, f.Owner))
}

// stayingInLeaf follows the BEFORE INSERT triggers of the leaves, which must not have changed where a row belongs.
func (t *Target) stayingInLeaf(c change, firings []catalog.Firing) (change, error) {
	input, leaf, err := partition.Route(t.Analyzer, t.Table, c.input, c.row, c.keeps)
	if err != nil {
		return c, err
	}
	refusal := pgerr.New(pgerr.FeatureNotSupported,
		"moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported")
	if slices.ContainsFunc(firings, func(f catalog.Firing) bool { return f.Event == catalog.OnInsert && f.Inherits == 0 }) {
		refusal = pgerr.New(pgerr.CheckViolation, `new row for a partition of "%s" violates partition constraint`, t.Table.Name)
	}
	checked := plan.Extend(input)
	c.leaf = checked.Column(
		caseOf([]expr.Expr{kernel.Compare(expr.OpNotEqual, leaf, c.leaf), kernel.Fail(types.OID, refusal)}, leaf),
	)
	c.input = checked.Node()
	return c, nil
}

// boundChecks returns arms by which a row fails if it is outside a target that is a partition, or if an upsert moves it.
func (t *Target) boundChecks(c change) (arms []expr.Expr, _ error) {
	if c.fired != 0 && t.isMoved(c) != expr.False {
		refusal := pgerr.New(pgerr.FeatureNotSupported, "invalid ON UPDATE specification").
			WithDetail("The result tuple would appear in a different partition than the original tuple.")
		arms = append(arms, t.isMoved(c), kernel.Fail(types.Bool, refusal))
	}
	if !t.Table.IsPartition() || c.events == 0 {
		return arms, nil
	}
	belongs, err := partition.Belongs(t.Analyzer, t.Table, c.row)
	if err != nil {
		return nil, err
	}
	violation := pgerr.New(pgerr.CheckViolation, `new row for relation "%s" violates partition constraint`, t.Table.Name).
		Violating(t.Table.Schema, t.Table.Name, "")
	return append(arms, kernel.Not(belongs), t.rejecting(c.row, violation)), nil
}

// CheckBelonging plans a query that fails with a violation if a leaf has a row outside its bounds.
func CheckBelonging(a *query.Analyzer, table *catalog.Object, violation error) (*command.Query, error) {
	r, err := a.ReadRelation(table)
	if err != nil {
		return nil, err
	}
	belongs, err := partition.Belongs(a, table, query.Values(query.Visible(r.Fields)))
	if err != nil {
		return nil, err
	}
	strays := plan.Where(r.Node, caseOf([]expr.Expr{belongs, expr.False}, kernel.Fail(types.Bool, violation)))
	locks := []command.LockedTable{{Table: table, Mode: command.KeepOutAll}}
	return &command.Query{Plan: plan.Select(strays, nil), Locks: locks}, nil
}
