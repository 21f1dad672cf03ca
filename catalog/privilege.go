package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Privileges is a set. Its bits are part of the stored format.
type Privileges uint16

// The privileges, in the order in which PostgreSQL lists them.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect

	// ColumnPrivileges are those that can be granted on a column.
	ColumnPrivileges = Insert | Select | Update | References
)

// PrivilegeLetters has the letter of each privilege in an aclitem.
const PrivilegeLetters = "arwdDxtXUCTc"

// PrivilegeNames has the word in SQL for each privilege.
var PrivilegeNames = strings.Fields(
	"INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER EXECUTE USAGE CREATE TEMPORARY CONNECT")

// PrivilegeNamed returns 0 for a word that names none.
func PrivilegeNamed(word string) Privileges {
	if word = strings.ToUpper(word); word == "TEMP" {
		return Temporary
	}
	if i := slices.Index(PrivilegeNames, word); i >= 0 {
		return 1 << i
	}
	return 0
}

// Privileges returns all that an object of the kind has, and those of them that every role starts with.
func (k Kind) Privileges() (all, public Privileges) {
	switch k {
	case Table, View, MaterializedView:
		return Insert | Select | Update | Delete | Truncate | References | Trigger, 0
	case Sequence:
		return Select | Update | Usage, 0
	case Function, Procedure, Aggregate:
		return Execute, Execute
	case Composite, Enum, Domain:
		return Usage, Usage
	case Schema:
		return Usage | Create, 0
	case Database:
		return Create | Temporary | Connect, Temporary | Connect
	}
	return 0, 0
}

// Access says who owns an object and who may use it. Its zero value is that of a new object of the first role's.
type Access struct {
	OwnerRole OID
	// Grants is nil until it is changed.
	Grants       ACL
	ColumnGrants []ColumnACL
}

// ACL is an access control list. It is never changed in place.
type ACL []Grant

// Grant is what one role gave another. Grantable are the privileges that it may pass on.
type Grant struct {
	Grantee, Grantor OID
	Privileges       Privileges
	Grantable        Privileges
}

// ColumnACL adds to a relation's grants for one column, which is known by its ID alone or, in files, by its name.
type ColumnACL struct {
	Column UsedColumn
	Grants ACL
}

// OwnedBy returns the owner.
func (a Access) OwnedBy() OID { return cmp.Or(a.OwnerRole, FirstRole) }

// DefaultACL returns the grants of an object on which there has been no GRANT or REVOKE.
func DefaultACL(kind Kind, owner OID) ACL {
	all, public := kind.Privileges()
	return ACL{}.
		With(Grant{Grantee: Public, Grantor: owner, Privileges: public}).
		With(Grant{Grantee: owner, Grantor: owner, Privileges: all})
}

// superusersRelations are the system's relations that others may not read.
var superusersRelations = []string{"pg_authid", "pg_shadow", "rejected_lines"}

// ACL returns the grants that are in force on the whole object.
func (o *Object) ACL() ACL {
	switch {
	case o.Grants != nil:
		return o.Grants
	case o.Kind.Class() == Relations && IsSystemSchema(o.Schema) && !slices.Contains(superusersRelations, o.Name):
		return DefaultACL(o.Kind, FirstRole).With(Grant{Grantee: Public, Grantor: FirstRole, Privileges: Select})
	case o.Kind == Schema && IsSystemSchema(o.Name):
		return DefaultACL(o.Kind, FirstRole).With(Grant{Grantee: Public, Grantor: FirstRole, Privileges: Usage})
	}
	return DefaultACL(o.Kind, o.OwnedBy())
}

// ColumnKey returns what grants know a column by. It is zero for a column that a table made with SQL lacks.
func (o *Object) ColumnKey(name string) UsedColumn {
	if o.IsExternal() {
		return UsedColumn{Name: name}
	} else if i := o.ColumnNamed(name); i >= 0 {
		return UsedColumn{ID: o.Columns()[i].ID}
	}
	return UsedColumn{}
}

// ColumnACL returns the grants on one column alone.
func (o *Object) ColumnACL(column UsedColumn) ACL {
	if i := slices.IndexFunc(o.ColumnGrants, func(c ColumnACL) bool { return c.Column == column }); i >= 0 {
		return o.ColumnGrants[i].Grants
	}
	return nil
}

// SetColumnACL replaces the grants on one column.
func (o *Object) SetColumnACL(column UsedColumn, grants ACL) {
	o.ColumnGrants = slices.DeleteFunc(slices.Clone(o.ColumnGrants), func(c ColumnACL) bool { return c.Column == column })
	if len(grants) > 0 {
		o.ColumnGrants = append(o.ColumnGrants, ColumnACL{column, grants})
	}
}

func (acl ACL) index(of Grant) int {
	return slices.IndexFunc(acl, func(g Grant) bool { return g.Grantee == of.Grantee && g.Grantor == of.Grantor })
}

// With returns the list with a grant added.
func (acl ACL) With(added Grant) ACL {
	acl = append(ACL{}, acl...)
	if i := acl.index(added); i >= 0 {
		acl[i].Privileges, acl[i].Grantable = acl[i].Privileges|added.Privileges, acl[i].Grantable|added.Grantable
	} else if added.Privileges != 0 {
		acl = append(acl, added)
	}
	return acl
}

// Without returns the list with some privileges, and some rights to pass them on, taken from a grant.
func (acl ACL) Without(taken Grant) ACL {
	acl = append(ACL{}, acl...)
	if i := acl.index(taken); i >= 0 {
		acl[i].Privileges &^= taken.Privileges
		acl[i].Grantable &^= taken.Privileges | taken.Grantable
	}
	return slices.DeleteFunc(acl, func(g Grant) bool { return g.Privileges == 0 })
}

// Traced drops each grant whose grantor's right to give it does not lead back to the owner or to the grants above.
// If there is any such, it fails unless cascade is set.
func (acl ACL) Traced(owner OID, above ACL, cascade bool) (ACL, error) {
	mayGrant := map[OID]Privileges{owner: ^Privileges(0)}
	for grew, all := true, slices.Concat(above, acl); grew; {
		grew = false
		for _, g := range all {
			if more := g.Grantable & mayGrant[g.Grantor] &^ mayGrant[g.Grantee]; more != 0 {
				mayGrant[g.Grantee], grew = mayGrant[g.Grantee]|more, true
			}
		}
	}
	for _, g := range acl {
		g.Privileges, g.Grantable = g.Privileges&^mayGrant[g.Grantor], 0
		if g.Privileges != 0 && !cascade {
			return nil, pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").
				WithHint("Use CASCADE to revoke them too.")
		}
		acl = acl.Without(g)
	}
	return acl, nil
}

// handedOver returns the list with one role in the place of another.
func (acl ACL) handedOver(from, to OID) ACL {
	if acl == nil {
		return nil
	}
	moved := ACL{}
	for _, g := range acl {
		for _, role := range []*OID{&g.Grantee, &g.Grantor} {
			if *role == from {
				*role = to
			}
		}
		moved = moved.With(g)
	}
	return moved
}

// SetOwner gives an object, with its indexes and sequences, to a role, which takes the old owner's place in the grants.
func (e *Editor) SetOwner(oid, role OID) error {
	for _, o := range e.WithOwned(oid) {
		if err := e.Alter(o.OID, func(o *Object) {
			for _, c := range o.ColumnGrants {
				o.SetColumnACL(c.Column, c.Grants.handedOver(o.OwnedBy(), role))
			}
			o.Grants, o.OwnerRole = o.Grants.handedOver(o.OwnedBy(), role), role
		}); err != nil {
			return err
		}
	}
	return nil
}

// DefaultsKind returns the kind whose default grants apply to this one.
func (k Kind) DefaultsKind() Kind {
	switch k {
	case View, MaterializedView:
		return Table
	case Procedure, Aggregate:
		return Function
	case Composite, Enum:
		return Domain
	}
	return k
}

// NewAccess returns the access to an object that a role is making.
func (c *Catalog) NewAccess(o *Object, owner OID) Access {
	role, schema := c.Object(owner), c.Find(Schema.Class(), o.Schema, "")
	if role == nil {
		return Access{OwnerRole: owner}
	}
	usual := DefaultACL(o.Kind, owner)
	everywhere, here := usual, ACL(nil)
	for _, d := range role.Role().Defaults {
		if d.Kind == o.Kind.DefaultsKind() && d.Schema == 0 {
			everywhere = d.Grants
		} else if d.Kind == o.Kind.DefaultsKind() && schema != nil && d.Schema == schema.OID {
			here = d.Grants
		}
	}
	for _, g := range here {
		everywhere = everywhere.With(g)
	}
	if slices.Equal(everywhere, usual) {
		return Access{OwnerRole: owner}
	}
	return Access{OwnerRole: owner, Grants: everywhere.Sorted()}
}

// Sorted returns the list in the order of its grantees, as default grants are.
func (acl ACL) Sorted() ACL {
	acl = append(ACL{}, acl...)
	slices.SortFunc(acl, func(a, b Grant) int { return cmp.Compare(a.Grantee, b.Grantee) })
	return acl
}
