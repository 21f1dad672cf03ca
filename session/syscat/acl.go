package syscat

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// eachPrivilege gives the place of each privilege in the lists of letters and names, and whether it may be passed on.
func eachPrivilege(g catalog.Grant) iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		for i := range len(catalog.PrivilegeLetters) {
			if g.Privileges>>i&1 != 0 && !yield(i, g.Grantable>>i&1 != 0) {
				return
			}
		}
	}
}

var plainRoleName = regexp.MustCompile(`^\w*$`)

func aclName(c *catalog.Catalog, role catalog.OID) string {
	name := c.RoleName(role)
	return either(plainRoleName.MatchString(name), name, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
}

// aclCell returns a list as aclitems, or nothing for one that was never changed.
func aclCell(c *catalog.Catalog, acl catalog.ACL) any {
	items := []string{}
	for _, g := range acl {
		item := aclName(c, g.Grantee) + "="
		for i, grantable := range eachPrivilege(g) {
			item += catalog.PrivilegeLetters[i:i+1] + either(grantable, "*", "")
		}
		items = append(items, item+"/"+aclName(c, g.Grantor))
	}
	return when(acl != nil, items)
}

func defaultACL(c *ext.Context, kind int64, role objectID) ([]string, error) {
	letters, known := map[int64][2]string{
		'r': {"", "arwdDxt"}, 's': {"", "rwU"}, 'c': {}, 'd': {"Tc", "CTc"}, 'f': {"X", "X"}, 'l': {"U", "U"}, 'L': {"", "rw"},
		'n': {"", "UC"}, 'p': {"", "sA"}, 't': {"", "C"}, 'F': {"", "U"}, 'S': {"", "U"}, 'T': {"U", "U"},
	}[kind]
	if !known {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", kind)
	}
	var items []string
	owner := aclName(snapshotOf(c).Catalog, catalog.OID(role))
	for i, grantee := range []string{"", owner} {
		if letters[i] != "" {
			items = append(items, grantee+"="+letters[i]+"/"+owner)
		}
	}
	return items, nil
}

var aclItemParts = regexp.MustCompile(`^((?:"[^"]*")+|[^=]*)=([^/]*)/?(.*)$`)

func explodeACL(c *ext.Context, items *types.ArrayValue, emit func(types.RecordValue) error) error {
	role := func(written string) int64 {
		if strings.HasPrefix(written, `"`) {
			written = strings.ReplaceAll(strings.TrimSuffix(written[1:], `"`), `""`, `"`)
		}
		oid, _ := snapshotOf(c).roleOID(written)
		return int64(oid)
	}
	for _, item := range items.Elems {
		written, _ := item.(string)
		parts := append(aclItemParts.FindStringSubmatch(written), "", "", "", "")
		for at, letter := range parts[2] {
			if i := strings.IndexRune(catalog.PrivilegeLetters+"sA", letter); i >= 0 {
				name := slices.Concat(catalog.PrivilegeNames, []string{"SET", "ALTER SYSTEM"})[i]
				isGrantable := strings.HasPrefix(parts[2][at+1:], "*")
				if err := emit(types.RecordValue{role(parts[3]), role(parts[1]), name, isGrantable}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func defaultGrantRows(s *Snapshot, add adder) {
	letters := map[catalog.Kind]byte{
		catalog.Table: 'r', catalog.Sequence: 'S', catalog.Function: 'f', catalog.Schema: 'n', catalog.Domain: 'T',
	}
	for _, role := range s.Catalog.OfKind(catalog.Role) {
		for _, d := range role.Role().Defaults {
			add(row{"oid": madeUpOID(role.OID, d.Schema, d.Kind), "defaclrole": role.OID, "defaclnamespace": d.Schema,
				"defaclobjtype": letters[d.Kind], "defaclacl": aclCell(s.Catalog, d.Grants)})
		}
	}
}

// initialGrantRows tells pg_dump which grants every database starts with.
func initialGrantRows(s *Snapshot, add adder) {
	if s.Catalog.Object(catalog.PublicSchemaOID) != nil {
		add(row{"objoid": catalog.PublicSchemaOID, "classoid": classOID("pg_namespace"), "privtype": 'i',
			"initprivs": aclCell(s.Catalog, catalog.PublicSchemaAccess().Grants)})
	}
}

// grantRows adds the privileges in a list that concern the current role.
func (s *Snapshot) grantRows(r *relation, acl catalog.ACL, only catalog.Privileges, withPublic bool, add adder) {
	for _, g := range acl {
		if !s.rights().ActsAs(g.Grantor) && !either(g.Grantee == catalog.Public, withPublic, s.rights().ActsAs(g.Grantee)) {
			continue
		}
		g.Privileges &= only
		for i, grantable := range eachPrivilege(g) {
			add(s.named("table", r.Schema, r.Name).with(row{
				"grantor":        s.Catalog.RoleName(g.Grantor),
				"grantee":        either(g.Grantee == catalog.Public, "PUBLIC", s.Catalog.RoleName(g.Grantee)),
				"privilege_type": catalog.PrivilegeNames[i],
				"is_grantable":   yesOrNo(grantable || s.Catalog.Rights(g.Grantee).Owns(r.Object)),
				"with_hierarchy": yesOrNo(1<<i == catalog.Select),
			}))
		}
	}
}

func tablePrivilegeRows(withPublic bool) func(*Snapshot, adder) {
	return func(s *Snapshot, add adder) {
		for _, r := range s.relations("rv") {
			s.grantRows(r, r.ACL(), ^catalog.Privileges(0), withPublic, add)
		}
	}
}

func columnPrivilegeRows(s *Snapshot, add adder) {
	for _, r := range s.relations("rv") {
		for _, a := range r.attributes() {
			acl := r.ACL()
			for _, g := range r.ColumnACL(r.ColumnKey(a.Name)) {
				acl = acl.With(g)
			}
			s.grantRows(r, acl, catalog.ColumnPrivileges, true, func(cells row) { add(cells.with(row{"column_name": a.Name})) })
		}
	}
}

// shows reports whether information_schema lists an object, or one of some columns, to the current role.
func (s *Snapshot) shows(o *catalog.Object, columns ...catalog.UsedColumn) bool {
	return s.rights().Owns(o) || s.rights().Has(o, ^catalog.Privileges(0), columns...)
}

// showsColumn reports whether information_schema lists a column for the current role.
func (s *Snapshot) showsColumn(o *catalog.Object, name string) bool {
	return s.rights().Owns(o) || s.rights().Has(o, catalog.ColumnPrivileges, o.ColumnKey(name))
}

// showsConstraints is likewise for a table's constraints, for which SELECT is not enough.
func (s *Snapshot) showsConstraints(o *catalog.Object) bool {
	return s.rights().Owns(o) || s.rights().Has(o, ^catalog.Select, o.GrantedColumns()...)
}

// ownsType reports whether the current role owns a type, or with base the one that a domain is over.
func (s *Snapshot) ownsType(oid catalog.OID, base bool) bool {
	t := s.typeOf(int64(oid))
	switch {
	case t == nil:
		return s.rights().Superuser
	case base && t.kind == 'd':
		return s.ownsType(t.value.typeOID, false)
	}
	return s.rights().ActsAs(ownerOf(t.object))
}
