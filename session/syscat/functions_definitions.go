package syscat

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectDefinitions(x *ext.Extensions) {
	expression := func(c *ext.Context, tree string, _ objectID, pretty bool) (string, error) {
		return textOf(snapshotOf(c).spell(tree, pretty))
	}
	injectStable(x, "The SQL of an expression in a catalog.",
		ext.Func3("pg_get_expr", func(c *ext.Context, tree string, table objectID) (string, error) {
			return expression(c, tree, table, false)
		}).Signature(types.Text, nodeTree, types.OID),
		ext.Func4("pg_get_expr", expression).Signature(types.Text, nodeTree, types.OID, types.Bool))
	injectStable(x, "A constraint's definition.",
		mayBePretty("pg_get_constraintdef", "pg_constraint", func(s *Snapshot, c *constraint, pretty bool) (string, error) {
			return s.constraintDefinition(c, pretty), nil
		})...)
	injectStable(x, "An index's definition, or one of its columns.",
		ext.Func2("pg_get_indexdef", func(c *ext.Context, id objectID) (string, error) { return spellIndex(c, id, 0, false) }),
		ext.Func4("pg_get_indexdef", spellIndex))
	injectViewDefinitions(x)
	injectPartitions(x)
	injectRoutineDefinitions(x)
	injectStable(x, "A trigger's definition.",
		mayBePretty("pg_get_triggerdef", "pg_trigger", (*Snapshot).triggerDefinition)...)
	injectStable(x, "The definition of extended statistics.",
		ofStatistics("pg_get_statisticsobjdef", statisticsDefinition))
	injectStable(x, "What extended statistics are on.",
		ofStatistics("pg_get_statisticsobjdef_columns", statisticsColumns))
	injectStable(x, "False: the server publishes no changes.",
		ofObject[relationID]("pg_relation_is_publishable", "pg_class", func(*Snapshot, *relation) (bool, error) {
			return false, nil
		}))
	injectStable(x, "Empty: every table is in the default place.",
		constant("pg_tablespace_location", "", types.Text, types.OID))
}

// mayBePretty makes a function of an OID, without and with the flag that asks for fewer parentheses.
func mayBePretty[T any](name, class string, spell func(s *Snapshot, object *T, pretty bool) (string, error)) []*ext.Function {
	return []*ext.Function{
		ofObject[objectID](name, class, func(s *Snapshot, object *T) (string, error) { return spell(s, object, false) }),
		ofObjectWith[objectID](name, class, spell),
	}
}

func spellIndex(c *ext.Context, id objectID, column int32, pretty bool) (string, error) {
	s := snapshotOf(c)
	r := s.relation(int64(id))
	if r == nil || r.table == nil {
		return "", ext.ErrNull
	}
	return s.indexDefinition(r, int(column), pretty), nil
}

func injectViewDefinitions(x *ext.Extensions) {
	const name = "pg_get_viewdef"
	byOID := func(c *ext.Context, id objectID) (string, error) {
		s := snapshotOf(c)
		return textOf(s.viewDefinition(s.relation(int64(id))))
	}
	byName := func(c *ext.Context, view string) (string, error) {
		oid, err := snapshotOf(c).relationOID(view)
		if err != nil {
			return "", err
		}
		return byOID(c, objectID(oid))
	}
	injectStable(x, "A view's query.",
		ext.Func2(name, byOID),
		ext.Func3(name, func(c *ext.Context, id objectID, _ bool) (string, error) { return byOID(c, id) }),
		ext.Func3(name, func(c *ext.Context, id objectID, _ int32) (string, error) { return byOID(c, id) }),
		ext.Func2(name, byName),
		ext.Func3(name, func(c *ext.Context, view string, _ bool) (string, error) { return byName(c, view) }))
	injectStable(x, "The rule behind a view.",
		mayBePretty("pg_get_ruledef", "pg_rewrite", func(s *Snapshot, r *relation, _ bool) (string, error) {
			query, err := textOf(s.viewDefinition(r))
			return "CREATE RULE \"_RETURN\" AS\n    ON SELECT TO " + s.relationName(r.Object) + " DO INSTEAD " + query, err
		})...)
}

func injectRoutineDefinitions(x *ext.Extensions) {
	inject := func(name, summary string, spell func(*Snapshot, *routine) (string, error)) {
		injectStable(x, summary, ofObject[objectID](name, "pg_proc", spell))
	}
	inject("pg_get_functiondef", "A function's definition.",
		func(s *Snapshot, r *routine) (string, error) {
			return nullUnless(r.kind != 'a', s.routineDefinition(r))
		})
	inject("pg_get_function_arguments", "A function's parameters, with their defaults.",
		func(s *Snapshot, r *routine) (string, error) { return s.parameters(r, false, true), nil })
	inject("pg_get_function_identity_arguments", "A function's parameters.",
		func(s *Snapshot, r *routine) (string, error) { return s.parameters(r, false, false), nil })
	inject("pg_get_function_result", "What a function returns.",
		func(s *Snapshot, r *routine) (string, error) { return nullUnless(r.kind != 'p', s.result(r)) })
	inject("pg_get_function_sqlbody", "A function's body, if it is not a string.",
		func(s *Snapshot, r *routine) (string, error) { return textOf(s.sqlBody(r)) })
}
