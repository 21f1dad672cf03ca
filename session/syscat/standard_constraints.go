package syscat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
)

// notNullChecks visits the NOT NULL columns, which information_schema lists as checks.
func (s *Snapshot) notNullChecks(shown func(*catalog.Object) bool, visit func(name row, table *relation, column string)) {
	for _, r := range s.standardRelations("r") {
		for _, c := range r.Columns() {
			if c.NotNull && shown(r.Object) {
				visit(s.named("constraint", r.Schema,
					fmt.Sprintf("%d_%d_%d_not_null", s.parts()[1].namespace(r.Schema), r.OID, c.ID)), r, c.Name)
			}
		}
	}
}

// constraintOn names a constraint and a table.
func (s *Snapshot) constraintOn(c *constraint, table *catalog.Object) row {
	return s.named("constraint", c.owner.Schema, c.Name).with(s.named("table", table.Schema, table.Name))
}

func (s *Snapshot) tableConstraints(shown func(*catalog.Object) bool) []*constraint {
	return slices.DeleteFunc(s.constraints(), func(c *constraint) bool {
		return c.owner.Kind != catalog.Table || c.Kind == catalog.ConstraintTrigger || !shown(c.owner)
	})
}

func anyTable(*catalog.Object) bool { return true }

func tableConstraintRows(s *Snapshot, add adder) {
	immediate := row{"is_deferrable": "NO", "initially_deferred": "NO", "enforced": "YES"}
	for _, c := range s.tableConstraints(s.showsConstraints) {
		add(s.constraintOn(c, c.owner).with(immediate).
			with(row{"is_deferrable": yesOrNo(c.Deferrable), "initially_deferred": yesOrNo(c.Deferred)}).
			with(row{"constraint_type": strings.ToUpper(string(c.Kind)),
				"nulls_distinct": when(c.Kind == catalog.Unique, yesOrNo(!c.NullsNotDistinct))}))
	}
	s.notNullChecks(s.showsConstraints, func(name row, table *relation, _ string) {
		add(name.with(s.named("table", table.Schema, table.Name)).with(immediate).with(row{"constraint_type": "CHECK"}))
	})
}

func checkRows(s *Snapshot, add adder) {
	for _, c := range s.constraints() {
		if c.Kind == catalog.Check && s.rights().Owns(c.owner) {
			add(s.constraintOn(c, c.owner).with(row{"check_clause": "(" + s.expression(c.Check, c.owner, false) + ")"}))
		}
	}
	s.notNullChecks(s.rights().Owns, func(name row, _ *relation, column string) {
		add(name.with(row{"check_clause": column + " IS NOT NULL"}))
	})
}

func keyColumnRows(s *Snapshot, add adder) {
	for _, c := range s.tableConstraints(anyTable) {
		for i, id := range either(c.Kind == catalog.Check, nil, c.Columns) {
			name := c.owner.Column(id).Name
			if !s.showsColumn(c.owner, name) {
				continue
			}
			cells := s.constraintOn(c, c.owner).with(row{"column_name": name, "ordinal_position": i + 1})
			if c.Kind == catalog.ForeignKey {
				cells["position_in_unique_constraint"] = slices.Index(c.referencedKey(s.Catalog).Columns,
					c.ParentColumns[i]) + 1
			}
			add(cells)
		}
	}
}

func referenceRows(s *Snapshot, add adder) {
	for _, c := range s.tableConstraints(s.showsConstraints) {
		if c.Kind != catalog.ForeignKey {
			continue
		}
		cells := s.constraintOn(c, c.owner).with(row{
			"match_option": either(c.MatchFull, "FULL", "NONE"), "update_rule": referentialActions[c.OnUpdate],
			"delete_rule": referentialActions[c.OnDelete],
		})
		if key := c.referencedKey(s.Catalog); key.Kind != catalog.UniqueIndex {
			cells.with(s.named("unique_constraint", s.Catalog.Object(c.Parent).Schema, key.Name))
		}
		add(cells)
	}
}

// constraintUsageRows lists what constraints read. For a foreign key that is the other table.
func constraintUsageRows(byColumn bool) func(*Snapshot, adder) {
	return func(s *Snapshot, add adder) {
		for _, c := range s.tableConstraints(anyTable) {
			table, columns := c.owner, c.Columns
			if c.Kind == catalog.ForeignKey {
				table, columns = s.Catalog.Object(c.Parent), c.ParentColumns
			}
			if !s.rights().Owns(table) {
				continue
			}
			if !byColumn && c.Kind != catalog.Check {
				add(s.constraintOn(c, table))
			}
			for _, id := range either(byColumn, columns, nil) {
				add(s.constraintOn(c, table).with(row{"column_name": table.Column(id).Name}))
			}
		}
	}
}
