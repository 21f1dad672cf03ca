package syscat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// injectProperties adds what tools ask about one object, to show it or to write its definition.
func injectProperties(x *ext.Extensions) {
	injectStable(x, "The names of a list of types.",
		ext.Func2("oidvectortypes", func(c *ext.Context, oids *types.ArrayValue) (string, error) {
			s := snapshotOf(c)
			return join(oids.Elems, ", ", func(oid types.Value) string { return s.typeName(oidOf(oid)) }), nil
		}).Signature(types.Text, oidVector))
	injectStable(x, "A parameter's default.",
		ofObjectWith[objectID]("pg_get_function_arg_default", "pg_proc",
			func(s *Snapshot, r *routine, number int32) (string, error) {
				if i := int(number) - 1; i >= 0 && i < len(r.params) && r.params[i].initial != nil {
					return s.parameterDefault(r.params[i]), nil
				}
				return "", ext.ErrNull
			}))
	injectStable(x, "The last value that a sequence gave.", ext.Func2("pg_sequence_last_value", lastValue))
	injectStable(x, "The changes that a relation takes, as bits.",
		ext.Func3("pg_relation_is_updatable", func(c *ext.Context, id relationID, byTriggers bool) (bits int32, _ error) {
			s := snapshotOf(c)
			r := s.relation(int64(id))
			for event, bit := range map[catalog.TriggerEvent]int32{catalog.OnUpdate: 4, catalog.OnInsert: 8, catalog.OnDelete: 16} {
				if s.changesTaken(r)&event != 0 || byTriggers && r != nil && s.isWrittenByTrigger(r, event) {
					bits |= bit
				}
			}
			return bits, nil
		}))
	injectStable(x, "Whether a column can be changed.",
		ext.Func4("pg_column_is_updatable", func(c *ext.Context, id relationID, column int16, _ bool) (bool, error) {
			return snapshotOf(c).isColumnWritable(snapshotOf(c).relation(int64(id)), int(column)), nil
		}))
	injectStable(x, "A relation's relfilenode.",
		ofObject[relationID]("pg_relation_filenode", "pg_class", func(_ *Snapshot, r *relation) (objectID, error) {
			return nullUnless(r.is("rmiS"), objectID(r.OID))
		}))
	injectStable(x, "Whether an index method can order, be unique, or take several or included columns.",
		ext.Func2("pg_indexam_has_property", methodHasProperty))
	injectStable(x, "How an index's column is ordered. It is NULL for other properties.",
		ext.Func4("pg_index_column_has_property", indexColumnHasProperty))
}

func lastValue(c *ext.Context, id relationID) (int64, error) {
	s := snapshotOf(c)
	r := s.relation(int64(id))
	if r == nil || !r.is("S") {
		return 0, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, s.ObjectName(types.RegClass.Name, uint32(id)))
	}
	if err := s.rights().Check(r.Object, catalog.Select|catalog.Usage); err != nil {
		return 0, err
	}
	state := r.Sequence().Counter.State()
	return nullUnless(state.Called, state.Last)
}

var methodAbilities = map[string][]string{
	"can_order": {"btree"}, "can_unique": {"btree"}, "can_multi_col": {"btree", "gist", "gin", "brin"},
	"can_include": {"btree", "gist", "spgist"},
	"can_exclude": {"btree", "hash", "gist", "spgist"},
}

func methodHasProperty(method objectID, property string) (bool, error) {
	able, known := methodAbilities[strings.ToLower(property)]
	for name, oid := range indexMethods {
		if known && method == objectID(oid) {
			return slices.Contains(able, name), nil
		}
	}
	return false, ext.ErrNull
}

func indexColumnHasProperty(c *ext.Context, index relationID, column int32, property string) (bool, error) {
	r := snapshotOf(c).relation(int64(index))
	if r == nil || column < 1 || int(column) > r.shape.Keys {
		return false, ext.ErrNull
	}
	e := r.shape.Elements[column-1]
	has, known := map[string]bool{
		"asc": !e.Descending, "desc": e.Descending, "nulls_first": e.NullsFirst, "nulls_last": !e.NullsFirst, "orderable": true,
	}[strings.ToLower(property)]
	return nullUnless(known, has && r.shape.Method == "btree")
}

// injectAbsentFeatures adds the inquiries whose answer follows from the server's having no such thing.
func injectAbsentFeatures(x *ext.Extensions) {
	injectStable(x, "NULL: the server has no such thing.",
		constant("pg_last_wal_receive_lsn", nil, lsnType),
		constant("pg_last_wal_replay_lsn", nil, lsnType),
		constant("pg_last_xact_replay_timestamp", nil, types.TimestampTZ),
		constant("pg_current_logfile", nil, types.Text),
		constant("pg_current_logfile", nil, types.Text, types.Text),
		constant("pg_get_replica_identity_index", nil, types.RegClass, types.RegClass),
		constant("pg_get_statisticsobjdef_expressions", nil, types.Text.Array(), types.OID),
		constant("pg_relation_filepath", nil, types.Text, types.RegClass),
		constant("pg_collation_actual_version", nil, types.Text, types.OID),
		constant("pg_database_collation_actual_version", nil, types.Text, types.OID))
	isActive := func(c *ext.Context, id relationID) (bool, error) {
		s := snapshotOf(c)
		table := s.Catalog.Object(catalog.OID(id))
		return table != nil && s.Catalog.IsUnderPolicies(s.Role, table), nil
	}
	injectStable(x, "Whether a table's policies hold for the current role.", ext.Func2("row_security_active", isActive),
		ext.Func2("row_security_active", func(c *ext.Context, name string) (bool, error) {
			table, err := query.LookupRelation(snapshotOf(c).Context, name)
			if err != nil {
				return false, err
			}
			return isActive(c, relationID(table.OID))
		}))
	injectStable(x, "False: the setting jit has no effect.", constant("pg_jit_available", false, types.Bool))
	// A function that calls it must run a row at a time, to be counted.
	x.InjectFunction(ext.Func1("pg_trigger_depth", func(c *ext.Context) (int32, error) {
		return int32(c.Env.(Env).TriggerDepth()), nil
	}).HasEffects().Doc("How many triggers the call is within."))
	injectStable(x, "Does nothing: each statement sees the present statistics.",
		constant("pg_stat_clear_snapshot", "", types.Void))
	injectStable(x, "No rows: no session can listen.",
		ext.Set1("pg_listening_channels", noRows[*ext.Context]).Column("pg_listening_channels", types.Text))
}
