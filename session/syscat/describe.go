package syscat

import (
	"fmt"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var relationNouns = map[byte]string{
	'r': "table", 'v': "view", 'm': "materialized view", 'i': "index", 'S': "sequence", 'c': "composite type",
}

// describeObject puts an address of pg_depend into words. It is NULL if nothing is there.
func describeObject(c *ext.Context, classID, id objectID, column int32) (string, error) {
	s := snapshotOf(c)
	class, oid := s.relation(int64(classID)), int64(id)
	if class == nil || !class.isBuiltIn() {
		return "", pgerr.New(pgerr.InvalidParameterValue, "unrecognized object class: %d", classID)
	}
	named := func(noun string, reference *types.Type) (string, error) {
		name := s.ObjectName(reference.Name, uint32(oid))
		return nullUnless(name != "", noun+" "+name)
	}
	switch class.Name {
	case "pg_class":
		return textOf(s.describeColumn(s.relation(oid), int(column)))
	case "pg_type":
		return named("type", types.RegType)
	case "pg_proc":
		return named("function", types.RegProcedure)
	case "pg_operator":
		return named("operator", types.RegOperator)
	case "pg_authid":
		return named("role", types.RegRole)
	case "pg_namespace":
		if o := lookUp[catalog.Object](s, class.Name, oid); o != nil {
			return "schema " + o.Name, nil
		}
	case "pg_rewrite":
		if view := lookUp[relation](s, class.Name, oid); view != nil {
			return fmt.Sprint("rule _RETURN on ", s.describeColumn(view, 0)), nil
		}
	case "pg_constraint":
		if c := lookUp[constraint](s, class.Name, oid); c != nil {
			return "constraint " + c.Name + either(c.owner.Kind == catalog.Domain, "",
				fmt.Sprint(" on ", s.describeColumn(s.relation(int64(c.owner.OID)), 0))), nil
		}
	case "pg_trigger":
		if o := lookUp[catalog.Object](s, class.Name, oid); o != nil {
			return fmt.Sprint("trigger ", o.Name, " on ", s.describeColumn(s.relation(int64(o.Owner)), 0)), nil
		}
	case "pg_attrdef":
		for _, r := range s.parts()[1].relations {
			if number := int(uint32(oid) - memberOID(r.Object, 0)); number <= r.LastColumn() &&
				r.attribute(number).hasDefault() {
				return fmt.Sprint("default value for ", s.describeColumn(r, number)), nil
			}
		}
	case "pg_policy":
		if o := s.Catalog.Object(catalog.OID(oid)); o != nil && o.Kind == catalog.Policy {
			return fmt.Sprint("policy ", o.Name, " on ", s.describeColumn(s.relation(int64(o.Owner)), 0)), nil
		}
	case "pg_collation":
		return named("collation", types.RegCollation)
	case "pg_ts_config":
		return named(string(catalog.SearchConfig), types.RegConfig)
	case "pg_ts_dict":
		return named(string(catalog.SearchDictionary), types.RegDictionary)
	default:
		return "", pgerr.Unsupported("describing an object of %s", class.Name)
	}
	return "", ext.ErrNull
}

// describeColumn describes the whole relation for the number 0.
func (s *Snapshot) describeColumn(r *relation, number int) any {
	if r == nil {
		return nil
	}
	column := r.attribute(number).Name
	return when(number == 0 || column != "",
		either(number == 0, "", "column "+column+" of ")+relationNouns[r.kind]+" "+s.relationName(r.Object))
}
