package syscat

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
)

const maskedPassword = "********"

func (s *Snapshot) rights() catalog.Rights { return s.Catalog.Rights(s.Role) }

// ownerName works for what is built in too, whose part has no catalog.
func (p *part) ownerName(o *catalog.Object) string {
	if o.OwnedBy() == catalog.FirstRole {
		return catalog.FirstRoleName
	}
	return p.Catalog.RoleName(o.OwnedBy())
}

// ownerOf takes nil for what is built in.
func ownerOf(o *catalog.Object) catalog.OID { return cmp.Or(o, &catalog.Object{}).OwnedBy() }

// madeUpOID is for the rows that stand for no object.
func madeUpOID(of ...any) uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, of...))>>2 | 1<<30 }

func roleRow(o *catalog.Object) row {
	r, until, settings := o.Role(), any(nil), when(len(o.SessionDefaults().Settings) > 0, o.SessionDefaults().Settings)
	if r.ValidUntil != nil {
		until = *r.ValidUntil
	}
	return row{
		"oid": o.OID, "rolname": o.Name, "rolsuper": r.Superuser, "rolinherit": r.Inherit, "rolcreaterole": r.CreateRole,
		"rolcreatedb": r.CreateDB, "rolcanlogin": r.Login,
		"rolreplication": r.Replication, "rolbypassrls": r.BypassRLS, "rolconnlimit": r.ConnectionLimit,
		"rolpassword": maskedPassword, "rolvaliduntil": until, "rolconfig": settings,
		"usesysid": o.OID, "usename": o.Name, "usesuper": r.Superuser, "usecreatedb": r.CreateDB, "userepl": r.Replication,
		"usebypassrls": r.BypassRLS,
		"passwd":       maskedPassword, "valuntil": until, "useconfig": settings,
	}
}

func roleRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Role) {
		add(roleRow(o))
	}
}

// verifierRows are those of pg_authid, which only superusers may read.
func verifierRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Role) {
		add(roleRow(o).with(row{"rolpassword": when(o.Role().Verifier != "", o.Role().Verifier)}))
	}
}

func userRows(isShadow bool) func(*Snapshot, adder) {
	return func(s *Snapshot, add adder) {
		for _, o := range s.Catalog.OfKind(catalog.Role) {
			if o.Role().Login {
				add(roleRow(o).with(row{"passwd": when(!isShadow || o.Role().Verifier != "", maskedPassword)}))
			}
		}
	}
}

func groupRows(s *Snapshot, add adder) {
	members := map[any][]catalog.OID{}
	memberRows(s, func(r row) { members[r["roleid"]] = append(members[r["roleid"]], r["member"].(catalog.OID)) })
	for _, o := range s.Catalog.OfKind(catalog.Role) {
		if !o.Role().Login {
			add(row{"groname": o.Name, "grosysid": o.OID, "grolist": members[o.OID]})
		}
	}
}

func memberRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Role) {
		for _, m := range o.Role().MemberOf {
			add(row{
				"oid": madeUpOID(o.OID, m.Role, m.Grantor), "roleid": m.Role, "member": o.OID, "grantor": m.Grantor,
				"admin_option": m.Admin, "inherit_option": m.Inherit, "set_option": m.Set,
				"grantee": o.Name, "role_name": s.Catalog.RoleName(m.Role), "is_grantable": yesOrNo(m.Admin),
			})
		}
	}
}

func applicableRoleRows(s *Snapshot, add adder) {
	memberRows(s, func(r row) {
		if s.rights().ActsAs(r["member"].(catalog.OID)) {
			add(r)
		}
	})
	if owner := s.Catalog.Object(catalog.TheDatabase).OwnedBy(); s.rights().ActsAs(owner) {
		add(row{"grantee": s.Catalog.RoleName(owner), "role_name": s.Catalog.RoleName(catalog.DatabaseOwnerRole),
			"is_grantable": "NO"})
	}
}

func enabledRoleRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Role) {
		if s.rights().ActsAs(o.OID) {
			add(row{"role_name": o.Name})
		}
	}
}

func (s *Snapshot) sharedObjects() []*catalog.Object {
	return slices.Concat(s.Catalog.OfKind(catalog.Database), s.Catalog.OfKind(catalog.Role))
}

func storedSettingRows(s *Snapshot, add adder) {
	for _, o := range s.sharedObjects() {
		if len(o.SessionDefaults().Settings) > 0 {
			add(row{either(o.Kind == catalog.Role, "setrole", "setdatabase"): o.OID, "setconfig": o.SessionDefaults().Settings})
		}
	}
}

func sharedClass(o *catalog.Object) string {
	return map[catalog.Kind]string{catalog.Role: "pg_authid", catalog.Database: "pg_database"}[o.Kind]
}

func sharedDescriptionRows(s *Snapshot, add adder) {
	for _, o := range s.sharedObjects() {
		if o.Comment != "" {
			add(row{"objoid": o.OID, "classoid": classOID(sharedClass(o)), "description": o.Comment})
		}
	}
}
