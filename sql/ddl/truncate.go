package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func truncate(a *query.Analyzer, n *pg.TruncateStmt) (command.Command, error) {
	tables, err := lists.Map(n.Relations, func(n *pg.Node) (*catalog.Object, error) {
		t, err := dml.FindTarget(a, n.GetRangeVar())
		if err != nil {
			return nil, err
		}
		if t.Table.Kind == catalog.View {
			return nil, wrongKind(t.Table, catalog.Table)
		}
		if t.Table.IsPartitioned() && !n.GetRangeVar().Inh {
			return nil, pgerr.New(pgerr.WrongObjectType, "cannot truncate only a partitioned table")
		}
		return t.Table, nil
	})
	var steps []step
	tables = withoutRepeats(tables)
	var partitions []*catalog.Object   // which need no privilege of their own
	for i := 0; i < len(tables); i++ { // which CASCADE adds to
		if err := a.Privileges.Need(tables[i], catalog.Truncate); err != nil && !slices.Contains(partitions, tables[i]) {
			return nil, err
		}
		for _, partition := range a.Catalog.Heirs(tables[i].OID) {
			if !slices.Contains(tables, partition) {
				tables, partitions = append(tables, partition), append(partitions, partition)
			}
		}
		for _, key := range a.Catalog.Referrers(tables[i]) {
			isListed := func(o *catalog.Object) bool { return slices.Contains(tables, o) }
			if isListed(key.Child) || slices.ContainsFunc(a.Catalog.Ancestors(key.Child), isListed) {
				continue
			}
			if n.Behavior != pg.DropBehavior_DROP_CASCADE {
				return nil, pgerr.New(pgerr.FeatureNotSupported,
					"cannot truncate a table referenced in a foreign key constraint").
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, key.Child.Name)
			}
			tables = append(tables, key.Child)
		}
		table := tables[i].OID
		if tables[i].IsExternal() {
			steps = append(steps, alteringOutside(table, emptied)...)
			continue
		}
		steps = append(steps, func(*query.Analyzer) (command.Command, error) {
			return &command.Define{Change: func(e *catalog.Editor) error { return e.SetStorage(table, nil) }}, nil
		})
		for _, sequence := range a.Catalog.OwnedBy(table) {
			if sequence.Kind == catalog.Sequence && n.RestartSeqs {
				steps = append(steps, editing(sequence.OID, restartSequence))
			}
		}
	}
	firing := func(timing catalog.TriggerTiming) (steps []step) {
		for _, table := range tables {
			for _, f := range (&dml.Target{Analyzer: a, Table: table}).Firings(catalog.OnTruncate) {
				if f.Is(timing, false) {
					steps = append(steps, func(*query.Analyzer) (command.Command, error) {
						return &command.Fire{Firing: f}, nil
					})
				}
			}
		}
		return steps
	}
	return scriptOf(a, "", slices.Concat(lockingAll(tables), firing(catalog.Before), steps, firing(catalog.After))...), err
}

// lockingAll comes before any trigger, since a statement that has had to wait for a lock may start again.
func lockingAll(tables []*catalog.Object) []step {
	locks := &command.Query{}
	for _, table := range tables {
		locks.Locks = append(locks.Locks, command.LockedTable{Table: table, Mode: command.KeepOutAll})
	}
	return []step{func(*query.Analyzer) (command.Command, error) { return locks, nil }}
}

func restartSequence(a *query.Analyzer, o *catalog.Object) error {
	return sequenceOptions(a, o, catalog.TypeRef{}, []*pg.Node{pg.MakeSimpleDefElemNode("restart", nil, -1)})
}

func withoutRepeats(tables []*catalog.Object) (distinct []*catalog.Object) {
	for _, table := range tables {
		if !slices.Contains(distinct, table) {
			distinct = append(distinct, table)
		}
	}
	return distinct
}
