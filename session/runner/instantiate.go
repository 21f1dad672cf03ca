package runner

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/optimizer"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// renewal puts into a cached plan the versions of stored tables that a statement sees.
type renewal struct {
	*command.Query
	cached *command.Query
	// tables has what takes the place of each of the cached plan's.
	tables map[plan.Table]plan.Table
}

// instantiate returns a cached plan for this statement, or nil if its tables have changed too much for it.
func (e *env) instantiate(entry *cachedPlan, values []types.Value) *command.Query {
	cached := entry.query
	r := renewal{cached: cached, Query: &command.Query{Plan: cached.Plan, Fields: cached.Fields, Tag: cached.Tag}}
	r.Identities = cached.Identities
	r.Tables = make(map[*catalog.Object]plan.Table, len(cached.Tables))
	for stored, table := range cached.Tables {
		e.noteRead(stored)
		now, isGood := e.reopen(stored, table, entry.rows[stored])
		if !isGood {
			return nil
		}
		if !sameTable(now, table) {
			if entry.resolved != nil { // a check may look at the table
				return nil
			}
			r.replace(table, now)
		}
		r.Tables[e.catalog.Object(stored.OID)] = now
	}
	for _, target := range cached.Writes {
		r.Writes = append(r.Writes, r.renewTarget(target, e.catalog.Object(target.Table.OID)))
	}
	if entry.isTemplate || r.tables != nil || r.Writes != nil {
		r.Plan = optimizer.Instantiate(e, cached.Plan, values, r.renew)
	}
	r.Plan = optimized{r.Plan, entry.resolved}
	return r.Query
}

// reopen is no good if a provider has another version of the table, or if a stored one is of quite another size.
func (e *env) reopen(stored *catalog.Object, table plan.Table, rows int) (_ plan.Table, isGood bool) {
	const few = 100
	current := e.catalog.Object(stored.OID)
	keyed, isKeyed := table.(catalog.KeyedTable)
	switch {
	case current == nil:
		return nil, false
	case isKeyed && current == stored:
		return table, true
	case isKeyed:
		now := keyed.In(current.Storage())
		return now, max(rowsOf(now), rows) <= 2*min(rowsOf(now), rows)+few
	}
	now, err := e.resolver().Open(current)
	return now, err == nil && sameTable(now, table)
}

func (r *renewal) replace(old, now plan.Table) {
	if r.tables == nil {
		r.tables = map[plan.Table]plan.Table{}
	}
	r.tables[old] = now
}

// renewTarget gives each run a reading of its own, since it may change that.
func (r *renewal) renewTarget(cached *catalog.WriteTarget, table *catalog.Object) *catalog.WriteTarget {
	target := *cached
	target.Table = table
	if old := cached.Reading; old != nil {
		rows := r.Tables[table].(catalog.KeyedTable)
		target.Reading = &catalog.Reading{KeyedTable: rows, Object: table, SeesNewRows: old.SeesNewRows}
		r.replace(old, target.Reading)
	}
	return &target
}

func (r *renewal) renew(node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		if keyed, isKeyed := n.Table.(catalog.KeyedTable); isKeyed && r.tables[keyed] != nil {
			n.Table = r.tables[keyed]
		}
	case *plan.Lock: // of ON CONFLICT, or before triggers
		n.Tables = slices.Clone(n.Tables)
		for i, locked := range n.Tables {
			n.Tables[i].Table = r.tables[locked.Table]
		}
	case *plan.Write:
		n.Target = r.Writes[slices.Index(r.cached.Writes, n.Target.(*catalog.WriteTarget))]
	}
}

func unwrapped(table plan.Table) plan.Table {
	if reading, ok := table.(*catalog.Reading); ok {
		return reading.KeyedTable
	}
	return table
}

func rowsOf(table plan.Table) (rows int) {
	for _, segment := range table.Segments() {
		rows += segment.Rows()
		if partly, ok := segment.(plan.PartlyDeleted); ok {
			rows -= partly.DeletedRows()
		}
	}
	return rows
}
