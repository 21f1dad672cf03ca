package dml

// A trigger's function is called by an ordinary expression. Those that fire before a row, or instead of it, are stages
// of the write's own plan. For those that fire after it the write queues its rows, and the runner runs plans over that
// queue once the statement is through: see after_trigger.go.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// IsReplica reports that session_replication_role is replica.
func IsReplica(a *query.Analyzer) bool {
	role, _ := a.Env.Setting("session_replication_role")
	return role == "replica"
}

// Firings returns the enabled triggers for some events, by name. An update counts as one of the columns that are assigned.
func (t *Target) Firings(events catalog.TriggerEvent) (firings []catalog.Firing) {
	for _, o := range t.Catalog.TriggersOf(t.Table.OID) {
		d := o.Trigger()
		if d.ForEachRow && t.Table.IsPartitioned() { // its copies fire
			continue
		}
		for _, event := range catalog.TriggerEvents {
			hasColumns := event != catalog.OnUpdate || len(d.UpdateOf) == 0 || slices.ContainsFunc(d.UpdateOf, t.mayChange)
			if events&d.Events&event != 0 && hasColumns && d.IsEnabled(IsReplica(t.Analyzer)) {
				firings = append(firings, catalog.Firing{Object: o, Event: event})
			}
		}
	}
	return append(firings, t.rowFirings(events)...)
}

// mayChange reports that a column is assigned, or is generated from one that is or that a trigger might set.
func (t *Target) mayChange(id int) bool {
	c := t.Table.Column(id)
	if !c.Generated || t.assigned[id] {
		return t.assigned[id]
	}
	isAssigned := func(use catalog.Use) bool {
		return use.Class == catalog.OwnColumns &&
			slices.ContainsFunc(use.Columns, func(c catalog.UsedColumn) bool { return t.assigned[c.ID] })
	}
	return slices.ContainsFunc(c.Default.Uses, isAssigned) || t.hasRowTrigger(catalog.Before, catalog.OnUpdate)
}

func (t *Target) noteAssigned(place int) {
	if t.assigned == nil {
		t.assigned = map[int]bool{}
	}
	t.assigned[t.columns[place].ID] = true
}

// hasRowTrigger counts those that are disabled too.
func (t *Target) hasRowTrigger(timing catalog.TriggerTiming, event catalog.TriggerEvent) bool {
	return slices.ContainsFunc(t.Catalog.TriggersOf(t.Table.OID), func(o *catalog.Object) bool {
		return catalog.Firing{Object: o}.Is(timing, true) && o.Trigger().Events&event != 0
	})
}

// TriggerCondition analyzes WHEN, which knows the table's columns by the names in known.
func TriggerCondition(
	a *query.Analyzer, n *pg.Node, table *catalog.Object, known []catalog.Column, oldRow, newRow []expr.Expr,
) (expr.Expr, error) {
	if links := syntax.NodesOf[*pg.SubLink](n); links != nil {
		return nil, a.At(links[0].Location,
			pgerr.New(pgerr.FeatureNotSupported, "cannot use subquery in trigger WHEN condition"))
	}
	item := func(name string, row []expr.Expr) *query.Item {
		it := &query.Item{Name: name, Stored: table}
		for i, c := range table.Columns() {
			it.Own = append(it.Own, query.Field{Name: c.Name, Value: query.AsColumn(c, row[i])})
		}
		for _, c := range known {
			value := it.Own[table.ColumnWith(c.ID)].Value
			it.Fields = append(it.Fields, query.Field{Name: c.Name, Value: value, AnyCase: c.AnyCase})
		}
		return it
	}
	s := query.NewScope(nil).Seeing([]*query.Item{item("old", oldRow), item("new", newRow)})
	return a.Condition(s.In(query.Clause{Name: "trigger WHEN conditions"}), n, "WHEN")
}

// condition returns TRUE for a trigger without WHEN. A row that the event lacks is nil.
func (t *Target) condition(f catalog.Firing, oldRow, newRow []expr.Expr) (expr.Expr, error) {
	if !f.Trigger().HasCondition() {
		return expr.True, nil
	}
	n, err := query.ParseExpr(f.Text())
	if err != nil {
		return nil, err
	}
	var known []catalog.Column
	if use := f.Text().Use(catalog.OwnColumns, "", t.Table.OID); use != nil {
		for _, c := range use.Columns {
			known = append(known, catalog.Column{ID: c.ID, Name: c.Name})
		}
	}
	inner := t.Under(f.Text(), t.Privileges).WithoutGuard()
	return TriggerCondition(inner, n, t.Table, known, t.orNulls(oldRow), t.orNulls(newRow))
}

func (t *Target) orNulls(row []expr.Expr) []expr.Expr {
	for i := len(row); i < len(t.Fields); i++ {
		row = append(row, expr.Null(t.Fields[i].Type))
	}
	return row
}

// record returns NULL for no row.
func (t *Target) record(row []expr.Expr) expr.Expr {
	if row == nil {
		return expr.Null(t.Table.RowType(t.Fields))
	}
	return kernel.MakeRecord(t.Table.RowType(t.Fields), row)
}

// rowsOf leaves out the row that an event does not have.
func rowsOf(event catalog.TriggerEvent, oldRow, newRow []expr.Expr) (_, _ []expr.Expr) {
	switch event {
	case catalog.OnInsert:
		return nil, newRow
	case catalog.OnDelete:
		return oldRow, nil
	}
	return oldRow, newRow
}

// call returns the row that a trigger's function gives, or NULL.
func (t *Target) call(f catalog.Firing, oldRow, newRow []expr.Expr, transitions map[string]plan.Table) (expr.Expr, error) {
	d := f.Trigger()
	switch d.Function {
	case catalog.SuppressRedundantUpdates:
		return t.unlessRedundant(f, oldRow, newRow), nil
	case catalog.UpdateVector, catalog.UpdateVectorByColumn:
		row, err := t.withSearchVector(f, newRow)
		if err != nil { // only once it fires
			row = kernel.Fail(t.record(nil).Type(), err)
		}
		return row, nil
	}
	described := extensions.Trigger{
		Name:        f.Name,
		When:        string(d.Timing),
		Level:       "STATEMENT",
		Operation:   f.Event.String(),
		Schema:      t.Table.Schema,
		Table:       t.Table.Name,
		TableOID:    uint32(t.Table.OID),
		Arguments:   d.Arguments,
		Transitions: transitions,
	}
	if d.ForEachRow {
		described.Level = "ROW"
	}
	return t.TriggerCall(t.Catalog.Object(d.Function), described, t.record(oldRow), t.record(newRow))
}

// unlessRedundant compares texts, since values that are equal may still differ, as 1.0 and 1.00 do.
func (t *Target) unlessRedundant(f catalog.Firing, oldRow, newRow []expr.Expr) expr.Expr {
	skipped := t.record(nil)
	if f.Event != catalog.OnUpdate || !f.Is(catalog.Before, true) {
		return kernel.Fail(skipped.Type(), pgerr.New(pgerr.TriggerProtocolViolated,
			"%s: must be called before an update, for each row", catalog.BuiltInTriggers[catalog.SuppressRedundantUpdates]))
	}
	var same []expr.Expr
	for i := range oldRow {
		if t.columns[i].Generated { // it follows from the others
			continue
		}
		same = append(same,
			kernel.NotDistinct(kernel.CastViaText(oldRow[i], types.Text), kernel.CastViaText(newRow[i], types.Text)))
		if kernel.CheckComparable(t.Fields[i].Type) == nil { // a float's text may be rounded
			same = append(same, kernel.NotDistinct(oldRow[i], newRow[i]))
		}
	}
	return &expr.Case{Args: []expr.Expr{expr.And(same...), skipped, t.record(newRow)}}
}

// pinned passes on a condition. It is volatile, so that no filter with it is moved to rows that the statement would
// not have changed, or ahead of an earlier trigger.
var pinned = &expr.Function{
	Name: "trigger", Result: types.Bool, Volatility: expr.Volatile,
	Scalar: func(*expr.Call, expr.Env) expr.Kernel {
		return func(args []*vector.Vector, out *vector.Vector) { copy(out.Bools(), args[0].Bools()) }
	},
}

// is returns the condition that a row of a change is of an event.
func (c change) is(event catalog.TriggerEvent) expr.Expr {
	switch {
	case c.events == event:
		return expr.True
	case event == catalog.OnInsert:
		return kernel.IsNull(c.position)
	case event == catalog.OnDelete:
		return kernel.Not(c.keeps)
	}
	return expr.And(c.keeps, kernel.Not(kernel.IsNull(c.position)))
}

// fires returns the condition that a row trigger fires for a row of a change.
func (t *Target) fires(f catalog.Firing, c change) (expr.Expr, error) {
	oldRow, newRow := rowsOf(f.Event, c.old, c.row)
	l, err := t.ownerOf(f)
	if err != nil {
		return nil, err
	}
	condition, err := l.condition(f, l.own(oldRow), l.own(newRow))
	if err != nil {
		return nil, err
	}
	return &expr.Case{Args: []expr.Expr{t.concerns(f, c), kernel.IsTrue(condition), expr.False}}, nil
}

// beforeRow passes the rows of a change through the triggers that may edit or skip them.
func (t *Target) beforeRow(c change, firings []catalog.Firing) (_ change, err error) {
	firings = slices.DeleteFunc(slices.Clone(firings), func(f catalog.Firing) bool {
		return !f.Is(catalog.Before, true) && !f.Is(catalog.InsteadOf, true) || c.fired&f.Event != 0 || c.fired != 0 && f.OnMove
	})
	if len(firings) == 0 {
		return t.routed(c)
	}
	// What the rows pass through first is known only once the calls are.
	entry := &plan.Project{Input: c.input, Out: c.input.Columns(), Exprs: plan.AsExprs(c.input.Columns())}
	given := plan.Extend(entry)
	c.row = plan.AsExprs(given.Columns(c.row))
	c.input = given.Node()
	hasEffects := false
	for _, f := range firings {
		if f.OnMove || f.Event == catalog.OnInsert {
			if c, err = t.routed(c); err != nil {
				return c, err
			}
		}
		var result expr.Expr
		if c, result, err = t.throughTrigger(f, c); err != nil {
			return c, err
		}
		hasEffects = hasEffects || expr.RunsStatements(result)
	}
	lock := &plan.Lock{Input: entry.Input, Stepwise: hasEffects}
	if t.reading != nil {
		locked := plan.LockedTable{Table: t.reading, Row: c.position.(*expr.Column), Strength: plan.ForNoKeyUpdate}
		if c.events == catalog.OnDelete {
			locked.Strength = plan.ForUpdate
		}
		lock.Tables, lock.Ahead = []plan.LockedTable{locked}, hasEffects && !c.isStepwise
	}
	if hasEffects || lock.Tables != nil {
		entry.Input = lock
	}
	if c.isStepwise = c.isStepwise || hasEffects; c.leaf != nil {
		return t.stayingInLeaf(c, firings)
	}
	return t.routed(c)
}

// throughTrigger adds the stage of one trigger. It also returns what that computes.
func (t *Target) throughTrigger(f catalog.Firing, c change) (_ change, result expr.Expr, _ error) {
	fires, err := t.fires(f, c)
	if err != nil {
		return c, nil, err
	}
	oldRow, newRow := rowsOf(f.Event, c.old, slices.Clone(c.row))
	for i := range newRow {
		if t.columns[i].Generated { // it is computed after the last trigger
			newRow[i] = expr.Null(t.Fields[i].Type)
		}
	}
	l, err := t.ownerOf(f)
	if err != nil {
		return c, nil, err
	}
	called, err := l.call(f, l.own(oldRow), l.own(newRow), nil)
	if err != nil {
		return c, nil, err
	}
	stage := plan.Extend(c.input)
	if f.Event == catalog.OnDelete {
		result = &expr.Case{Args: []expr.Expr{fires, kernel.Not(kernel.IsNull(called)), expr.True}}
		goesOn := stage.Column(result)
		c.input = plan.Where(stage.Node(), expr.NewCall(pinned, goesOn))
		return c, result, nil
	}
	result = &expr.Case{Args: []expr.Expr{fires, called, l.record(l.own(c.row))}}
	returned := stage.Column(result)
	fields := plan.Extend(plan.Where(stage.Node(), expr.NewCall(pinned, kernel.Not(kernel.IsNull(returned)))))
	c.row = make([]expr.Expr, len(t.Fields))
	for i, field := range t.Fields {
		column := fields.Column(kernel.Field(returned, l.places[i]))
		column.Typmod, c.row[i] = field.Typmod, column
	}
	c.input = fields.Node()
	return c, result, nil
}

// checkInsteadOf refuses to write to a view that has no trigger to do it.
func (t *Target) checkInsteadOf(events catalog.TriggerEvent) error {
	if t.Table.Kind != catalog.View || t.hasRowTrigger(catalog.InsteadOf, events) {
		return nil
	}
	return pgerr.New(pgerr.WrongObjectType, `cannot copy to view "%s"`, t.Table.Name).
		WithHint("Give it an INSTEAD OF %s trigger.", events)
}
