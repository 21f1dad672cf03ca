// Package acl says which privileges each use of an object takes. The catalog holds the grants themselves.
//
// A privilege is checked as its name is resolved, before anything can be optimized away. A [Checker] is a value, and a
// nested text, such as a view or a function's body, is always given its own.
//
// This package is not API: it may change in any release.
package acl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Checker checks the privileges of one role in one text.
type Checker struct {
	catalog    *catalog.Catalog
	role       catalog.OID
	tempSchema string
	// viewOwner, inside a view, is the role that reads relations. Functions are still called as the current one.
	viewOwner catalog.OID
	// unchecked means that the plan will not run, as that of CREATE VIEW does not.
	unchecked bool
}

// NewChecker returns one for the current role. All roles share the rules for a session's temporary schema.
func NewChecker(c *catalog.Catalog, role catalog.OID, tempSchema string) Checker {
	return Checker{catalog: c, role: role, tempSchema: tempSchema}
}

// InView returns the checker for the query of a view.
func (c Checker) InView(view *catalog.Object) Checker {
	if c.viewOwner = view.OwnedBy(); view.IsOptionOn("security_invoker") {
		c.viewOwner = 0
	}
	return c
}

// Reader returns the role whose privileges on relations, and whose policies, hold.
func (c Checker) Reader() catalog.OID { return cmp.Or(c.viewOwner, c.role) }

// As returns the checker for what runs as a role, such as the body of a function. No view's rights reach into it.
func (c Checker) As(role catalog.OID) Checker {
	c.role, c.viewOwner = role, 0
	return c
}

// WithoutRunning returns the checker for a plan that will not run, and so needs no privileges on relations or functions.
func (c Checker) WithoutRunning() Checker {
	c.unchecked = true
	return c
}

// WillRun is false after [Checker.WithoutRunning].
func (c Checker) WillRun() bool { return !c.unchecked }

func Denied(format string, args ...any) error {
	return pgerr.New(pgerr.InsufficientPrivilege, format, args...)
}

func (c Checker) Rights() catalog.Rights { return c.catalog.Rights(c.role) }

func (c Checker) readerRights() catalog.Rights {
	return c.catalog.Rights(cmp.Or(c.viewOwner, c.role))
}

// Attributes returns those of the current role, which has none if it has been dropped.
func (c Checker) Attributes() catalog.RoleDetail {
	if role := c.catalog.Object(c.role); role != nil {
		return *role.Role()
	}
	return catalog.RoleDetail{}
}

// Need checks that one of some privileges is held on a relation, or on one of some of its columns.
func (c Checker) Need(o *catalog.Object, wanted catalog.Privileges, columns ...catalog.UsedColumn) error {
	if c.unchecked {
		return nil
	}
	return c.readerRights().Check(o, wanted, columns...)
}

// NeedColumns checks a privilege on each of some columns, or if there are none, on any.
func (c Checker) NeedColumns(o *catalog.Object, wanted catalog.Privileges, names ...string) error {
	err := c.Need(o, wanted, o.GrantedColumns()...)
	for i := 0; i < len(names) && err == nil && o.ColumnGrants != nil; i++ {
		err = c.Need(o, wanted, o.ColumnKey(names[i]))
	}
	return err
}

// NeedSuperuser holds even for a plan that will not run, since analysis itself may read the files that it names.
func (c Checker) NeedSuperuser(toDo string) error {
	if c.readerRights().Superuser {
		return nil
	}
	return Denied("must be superuser to %s", toDo)
}

// NeedSchema checks USAGE or CREATE. A schema that does not exist is left for the caller to report.
func (c Checker) NeedSchema(name string, wanted catalog.Privileges) error {
	if name == c.tempSchema && wanted == catalog.Create {
		return c.NeedDatabase(catalog.Temporary)
	}
	schema := c.catalog.Find(catalog.Schema.Class(), name, "")
	if schema == nil || name == c.tempSchema {
		return nil
	}
	if schema.IsTemporary() && !c.Rights().Superuser {
		return catalog.Denied(schema)
	}
	return c.Rights().Check(schema, wanted)
}

func (c Checker) NeedDatabase(wanted catalog.Privileges) error {
	return c.Rights().Check(c.catalog.Object(catalog.TheDatabase), wanted)
}

// NeedOwner checks that the current role may alter or drop an object.
func (c Checker) NeedOwner(o *catalog.Object) error {
	switch {
	case o.Kind == catalog.Role:
		return c.NeedRoleAdmin(o, "alter")
	case o.Kind == catalog.Cast && !c.ownsType(o.Signature().Params[0].Type) && !c.ownsType(o.Signature().Result):
		return Denied("must be owner of one of the types of the cast")
	case o.Kind == catalog.Cast:
		return nil
	}
	return c.Rights().CheckOwns(o)
}

func (c Checker) ownsType(t catalog.TypeRef) bool {
	o := c.catalog.Object(catalog.OID(t.OID - 1))
	return c.Rights().Superuser || t.OID > catalog.FirstUserOID && o != nil && c.Rights().Owns(o)
}

// NeedCreate checks that the current role may make an object.
func (c Checker) NeedCreate(o *catalog.Object) error {
	switch o.Kind {
	case catalog.Schema:
		return c.NeedDatabase(catalog.Create)
	case catalog.Extension:
		return c.NeedSuperuser("create an extension")
	case catalog.Cast:
		return c.NeedOwner(o)
	}
	return c.NeedSchema(o.Schema, catalog.Create)
}

func (c Checker) NeedRoleAdmin(role *catalog.Object, toDo string) error {
	if own := c.Attributes(); own.Superuser || own.CreateRole && !role.Role().Superuser && c.Rights().Administers(role.OID) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s role", toDo).
		WithDetail(`It takes a superuser or, unless "%s" is one, a role with CREATEROLE and the ADMIN option on it.`, role.Name)
}

// NeedLock checks the privileges that LOCK asks for, by its mode.
func (c Checker) NeedLock(table *catalog.Object, n *pg.LockStmt) error {
	const accessShare, rowExclusive = 1, 3
	if table.Kind != catalog.Table && table.Kind != catalog.View {
		return pgerr.New(pgerr.WrongObjectType, `cannot lock relation "%s"`, table.Name)
	}
	enough := catalog.Update | catalog.Delete | catalog.Truncate
	if n.Mode <= rowExclusive {
		enough |= catalog.Insert
	}
	if n.Mode == accessShare {
		enough |= catalog.Select
	}
	return c.Need(table, enough)
}

// NeedTypes checks USAGE on the types that an object has for its columns or its parameters, and did not have before.
func (c Checker) NeedTypes(o, before *catalog.Object) error {
	if c.Rights().Superuser || o.Kind == catalog.Index || o.Inherits != 0 {
		return nil
	}
	var used []catalog.TypeRef
	for _, column := range o.Columns() {
		if before == nil || before.ColumnWith(column.ID) < 0 || !before.Column(column.ID).Type.Same(column.Type) {
			used = append(used, column.Type)
		}
	}
	if before == nil && o.Signature() != nil {
		used = append(used, o.SignatureTypes()...)
	}
	for _, t := range used {
		named := c.catalog.Object(catalog.OID(t.OID - 1))
		if named != nil && named.Kind.Class() == catalog.Types && !c.Rights().Has(named, catalog.Usage) {
			return Denied("permission denied for type %s", named.Name)
		}
	}
	return nil
}
