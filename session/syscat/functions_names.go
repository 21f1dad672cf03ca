package syscat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const noSuchObjects = "NULL: the server has no objects of this kind."

func injectNames(x *ext.Extensions) {
	for _, t := range []*types.Type{
		types.RegClass, types.RegType, types.RegProc, types.RegProcedure, types.RegNamespace,
		types.RegRole, types.RegOper, types.RegOperator, types.RegCollation,
	} {
		injectStable(x, "The OID of what has a name, or NULL.", ext.Func2("to_"+t.Name, findOID).Signature(t, types.Text))
	}
	injectStable(x, "Whether the search path finds an object by its name alone.",
		ofObject[objectID]("pg_table_is_visible", "pg_class", func(s *Snapshot, r *relation) (bool, error) {
			return s.relationIsVisible(r.Schema, r.Name), nil
		}),
		ofObject[objectID]("pg_type_is_visible", "pg_type", func(s *Snapshot, t *typeEntry) (bool, error) {
			return s.typeIsVisible(t.schema, t.name), nil
		}),
		ofObject[objectID]("pg_function_is_visible", "pg_proc", func(s *Snapshot, r *routine) (bool, error) {
			return s.routineIsVisible(r), nil
		}),
		ext.Func2("pg_collation_is_visible", func(c *ext.Context, id objectID) (bool, error) {
			collation, exists := snapshotOf(c).collation(catalog.OID(id))
			return nullUnless(exists, exists && snapshotOf(c).isCollationVisible(collation))
		}),
		ext.Func2("pg_operator_is_visible", func(c *ext.Context, id objectID) (bool, error) {
			s := snapshotOf(c)
			o := s.Catalog.Object(catalog.OID(id))
			return o == nil || slices.Contains(s.path(), o.Schema), nil
		}),
		ext.Func2("pg_ts_config_is_visible", searchObjectIsVisible(types.RegConfig)),
		ext.Func2("pg_ts_dict_is_visible", searchObjectIsVisible(types.RegDictionary)),
		ofStatistics("pg_statistics_obj_is_visible", func(s *Snapshot, o *catalog.Object) (bool, error) {
			return len(s.deparser().Name(o)) == 1, nil
		}),
		constant("pg_opclass_is_visible", true, types.Bool, types.OID),
		constant("pg_opfamily_is_visible", true, types.Bool, types.OID))
	injectStable(x, noSuchObjects, constant("pg_conversion_is_visible", nil, types.Bool, types.OID))
	for _, kind := range []string{"parser", "template"} {
		injectStable(x, "True: they are all in pg_catalog.", constant("pg_ts_"+kind+"_is_visible", true, types.Bool, types.OID))
	}
	injectStable(x, "A role's name.", ext.Func2("pg_get_userbyid", func(c *ext.Context, id objectID) (identifier, error) {
		name := snapshotOf(c).Catalog.RoleName(catalog.OID(id))
		return identifier(cmp.Or(name, fmt.Sprintf("unknown (OID=%d)", id))), nil
	}))
}

func findOID(c *ext.Context, name string) (int64, error) {
	oid, err := snapshotOf(c).ObjectOID(c.ResultType().Name, name)
	if err != nil && pgerr.From(err).Code == pgerr.SyntaxError {
		return 0, err
	}
	return nullUnless(err == nil, int64(oid))
}

func injectComments(x *ext.Extensions) {
	comment := func(c *ext.Context, id objectID, class identifier) (string, error) {
		return textOf(snapshotOf(c).comment(address{class: string(class), oid: catalog.OID(id)}))
	}
	injectStable(x, "The comment on an object, which is in the named table of pg_catalog.",
		ext.Func2("obj_description", func(c *ext.Context, id objectID) (string, error) { return comment(c, id, "") }),
		ext.Func3("obj_description", comment))
	injectStable(x, "The comment on a column.",
		ext.Func3("col_description", func(c *ext.Context, id objectID, column int32) (string, error) {
			return textOf(snapshotOf(c).comment(address{"pg_class", catalog.OID(id), int(column)}))
		}))
	injectStable(x, "An object of pg_depend, in words.", ext.Func4("pg_describe_object", describeObject))
	injectStable(x, "The comment on a role or the database.", ext.Func3("shobj_description", sharedComment))
	injectStable(x, "The sequence of a serial or an identity column.", ext.Func3("pg_get_serial_sequence", serialSequence))
}

func sharedComment(c *ext.Context, id objectID, class identifier) (string, error) {
	o := snapshotOf(c).Catalog.Object(catalog.OID(id))
	if o == nil || o.Comment == "" || sharedClass(o) != string(class) {
		return "", ext.ErrNull
	}
	return o.Comment, nil
}

func serialSequence(c *ext.Context, table, column string) (string, error) {
	s := snapshotOf(c)
	oid, err := s.relationOID(table)
	r := s.relation(int64(oid))
	if err != nil || r == nil {
		return "", cmp.Or(err, ext.ErrNull)
	}
	i := slices.IndexFunc(r.attributes(), func(a attribute) bool { return a.Name == column })
	if i < 0 {
		return "", noSuchColumn(r, column)
	}
	if sequence := s.Catalog.SequenceOf(r.Object, r.attributes()[i].ID); sequence != nil {
		return qualified(sequence.Schema, sequence.Name), nil
	}
	return "", ext.ErrNull
}
