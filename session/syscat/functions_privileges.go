package syscat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// inquiry is what one of the has_..._privilege functions asks about.
type inquiry struct {
	name string
	// class finds the object. Without one, its privileges never change.
	class *types.Type
	valid catalog.Privileges
}

// The types by which an argument may name a role, another object, a column, and privileges.
var (
	nameOrOID    = []*types.Type{types.Name, types.OID}
	textOrOID    = []*types.Type{types.Text, types.OID}
	textOrNumber = []*types.Type{types.Text, types.Int2}
	onlyText     = []*types.Type{types.Text}
)

func injectPrivileges(x *ext.Extensions) {
	all := func(kind catalog.Kind) catalog.Privileges {
		privileges, _ := kind.Privileges()
		return privileges
	}
	for _, q := range []inquiry{
		{"table", types.RegClass, all(catalog.Table)}, {"column", types.RegClass, catalog.ColumnPrivileges}, {"any_column", types.RegClass, catalog.ColumnPrivileges},
		{"sequence", types.RegClass, all(catalog.Sequence)}, {"database", nil, all(catalog.Database)}, {"schema", types.RegNamespace, all(catalog.Schema)},
		{"tablespace", nil, catalog.Create}, {"function", types.RegProcedure, catalog.Execute}, {"language", nil, catalog.Usage}, {"type", types.RegType, catalog.Usage},
	} {
		if name := "has_" + q.name + "_privilege"; q.name == "column" {
			injectStable(x, inquirySummary, columnInquiries(name, q)...)
		} else {
			injectStable(x, inquirySummary, inquiries(name, textOrOID, q.ofObject)...)
		}
	}
	injectStable(x, inquirySummary, inquiries("pg_has_role", nameOrOID, hasRole)...)
	injectStable(x, "The privileges that a kind of object has until they are changed.",
		ext.Func3("acldefault", defaultACL).Signature(aclItem.Array(), types.Char, types.OID))
	injectStable(x, "The privileges in a list, one in a row.",
		ext.Set2("aclexplode", explodeACL).Signature(types.Any, aclItem.Array()).
			Column("grantor", types.OID).Column("grantee", types.OID).
			Column("privilege_type", types.Text).Column("is_grantable", types.Bool))
}

const inquirySummary = "Whether a role, or the current one, has any of some privileges."

// answerer says whether rights include any of some privileges on an object, which is a name or an OID.
type answerer func(s *Snapshot, rights catalog.Rights, object types.Value, privileges string) (bool, error)

// inquiries returns the overloads that ask about the current role, and those that take a role first.
func inquiries(name string, objects []*types.Type, answer answerer) []*ext.Function {
	own := ext.Func3(name, func(c *ext.Context, object types.Value, privileges string) (bool, error) {
		s := snapshotOf(c)
		return answer(s, s.rights(), object, privileges)
	})
	others := ext.Func4(name, func(c *ext.Context, role, object types.Value, privileges string) (bool, error) {
		s := snapshotOf(c)
		rights, err := s.rightsOfRole(role)
		if err != nil {
			return false, err
		}
		return answer(s, rights, object, privileges)
	})
	return append(overloaded(own, objects, onlyText), overloaded(others, nameOrOID, objects, onlyText)...)
}

// columnInquiries is [inquiries] with a column after the object.
func columnInquiries(name string, q inquiry) []*ext.Function {
	own := ext.Func4(name, func(c *ext.Context, table, column types.Value, privileges string) (bool, error) {
		s := snapshotOf(c)
		return q.answer(s, s.rights(), table, column, privileges)
	})
	others := ext.Func5(name, func(c *ext.Context, role, table, column types.Value, privileges string) (bool, error) {
		s := snapshotOf(c)
		rights, err := s.rightsOfRole(role)
		if err != nil {
			return false, err
		}
		return q.answer(s, rights, table, column, privileges)
	})
	return append(overloaded(own, textOrOID, textOrNumber, onlyText),
		overloaded(others, nameOrOID, textOrOID, textOrNumber, onlyText)...)
}

// rightsOfRole takes a name, which may be public, or an OID.
func (s *Snapshot) rightsOfRole(role types.Value) (catalog.Rights, error) {
	oid, err := s.roleOID(role)
	if err != nil && role != "public" {
		return catalog.Rights{}, err
	}
	return s.Catalog.Rights(oid), nil
}

func oidOf(value types.Value) catalog.OID { return catalog.OID(value.(int64)) }

// roleOID takes a name or an OID.
func (s *Snapshot) roleOID(role types.Value) (catalog.OID, error) {
	name, isNamed := role.(string)
	if !isNamed {
		return oidOf(role), nil
	}
	found, err := s.Catalog.FindRole(name)
	if err != nil {
		return catalog.Public, err
	}
	return found.OID, nil
}

func unrecognizedPrivilege(word string) error {
	return pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(word))
}

func hasRole(s *Snapshot, rights catalog.Rights, object types.Value, privileges string) (bool, error) {
	role, err := s.roleOID(object)
	has := false
	for word := range strings.SplitSeq(privileges, ",") {
		bare, option, _ := strings.Cut(strings.ToUpper(strings.TrimSpace(word)), " WITH ")
		test := map[string]func(catalog.OID) bool{"MEMBER": rights.IsMember, "USAGE": rights.ActsAs,
			"SET": rights.MayBecome}[bare]
		if test == nil || option != "" && option != "GRANT OPTION" && option != "ADMIN OPTION" {
			return false, cmp.Or(err, unrecognizedPrivilege(word))
		}
		has = has || either(option == "", test, rights.Administers)(role)
	}
	return has, err
}

func (q inquiry) ofObject(s *Snapshot, rights catalog.Rights, object types.Value, privileges string) (bool, error) {
	return q.answer(s, rights, object, nil, privileges)
}

// answer takes a column only if the inquiry is about one. It is NULL for an OID that nothing has.
func (q inquiry) answer(s *Snapshot, rights catalog.Rights, object, column types.Value, privileges string) (bool, error) {
	o, err := q.find(s, object)
	if err != nil {
		return false, err
	}
	var wanted, toGrant catalog.Privileges
	for word := range strings.SplitSeq(privileges, ",") {
		bare, withOption := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(word)), " WITH GRANT OPTION")
		if catalog.PrivilegeNamed(bare)&q.valid == 0 {
			return false, unrecognizedPrivilege(word)
		}
		*either(withOption, &toGrant, &wanted) |= catalog.PrivilegeNamed(bare)
	}
	var columns []catalog.UsedColumn
	switch {
	case o == nil:
		return false, ext.ErrNull
	case q.name == "sequence" && o.Kind != catalog.Sequence:
		return false, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, o.Name)
	case q.name == "any_column":
		columns = o.GrantedColumns()
	case q.name == "column":
		r := s.relation(int64(o.OID))
		i := slices.IndexFunc(r.attributes(), func(a attribute) bool { return column == a.Name || column == int64(a.ID) })
		if _, isNamed := column.(string); i < 0 {
			return false, either(isNamed, noSuchColumn(r, column), ext.ErrNull)
		}
		columns = append(columns, o.ColumnKey(r.attributes()[i].Name))
	}
	held, grantable := rights.On(o, columns...)
	return rights.Superuser || held&wanted|grantable&toGrant != 0, nil
}

// find returns the object whose grants count. For what is built in, that is one which is like it.
func (q inquiry) find(s *Snapshot, named types.Value) (_ *catalog.Object, err error) {
	open, closed := &catalog.Object{Kind: either(q.valid == catalog.Execute, catalog.Function,
		catalog.Domain)}, &catalog.Object{}
	var oid uint32
	switch name, isNamed := named.(string); {
	case q.name == "database":
		return s.Catalog.Object(catalog.TheDatabase), nil
	case q.class == nil:
		return either(named == "sql" || named == int64(languageOID("sql")), open, closed), nil
	case !isNamed:
		oid = uint32(named.(int64))
	case q.name == "schema":
		oid, err = s.schemaOID(name)
	default:
		oid, err = s.ObjectOID(q.class.Name, name)
	}
	switch id := int64(oid); {
	case err != nil || s.ObjectName(q.class.Name, oid) == "":
		return nil, err
	case q.class == types.RegClass:
		return cmp.Or(s.relation(id), &relation{}).Object, nil
	case q.name == "schema":
		return lookUp[catalog.Object](s, "pg_namespace", id), nil
	case q.name == "type" && s.typeOf(id) != nil:
		if o := s.parts()[1].objectOf(s.typeOf(id)); o != nil && o.Kind.Class() == catalog.Types {
			return o, nil
		}
	case q.name == "function":
		r := s.routine(id)
		return cmp.Or(r.object, either(r.builtin != nil && r.builtin.SuperuserOnly, closed, open)), nil
	}
	return open, nil
}

func noSuchColumn(r *relation, name any) error {
	return pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
}
