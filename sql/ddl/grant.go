package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func invalidGrant(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidGrantOperation, format, args...)
}

// grantKinds has the kind whose privileges each form of GRANT names.
var grantKinds = map[pg.ObjectType]catalog.Kind{
	pg.ObjectType_OBJECT_TABLE:     catalog.Table,
	pg.ObjectType_OBJECT_SEQUENCE:  catalog.Sequence,
	pg.ObjectType_OBJECT_SCHEMA:    catalog.Schema,
	pg.ObjectType_OBJECT_FUNCTION:  catalog.Function,
	pg.ObjectType_OBJECT_PROCEDURE: catalog.Function,
	pg.ObjectType_OBJECT_ROUTINE:   catalog.Function,
	pg.ObjectType_OBJECT_DATABASE:  catalog.Database,
	pg.ObjectType_OBJECT_TYPE:      catalog.Domain,
	pg.ObjectType_OBJECT_DOMAIN:    catalog.Domain,
}

// granting is a GRANT or a REVOKE of privileges, apart from its objects.
type granting struct {
	*pg.GrantStmt
	kind     catalog.Kind
	grantees []catalog.OID
	whole    catalog.Privileges
	columns  map[string]catalog.Privileges
	// isAll means that no privilege was named, so that it is no surprise if only some can be granted.
	isAll bool
}

func newGranting(a *query.Analyzer, n *pg.GrantStmt) (_ *granting, err error) {
	g := &granting{
		GrantStmt: n,
		kind:      grantKinds[n.Objtype],
		columns:   map[string]catalog.Privileges{},
		isAll:     n.Privileges == nil,
	}
	if g.kind == "" {
		return nil, pgerr.Unsupported("a privilege on a %s", objectKind(n.Objtype))
	}
	if n.Grantor != nil {
		if by, err := findRole(a, n.Grantor); err != nil || by.OID != a.Role {
			return nil, cmp.Or(err, error(pgerr.New(pgerr.FeatureNotSupported, "grantor must be current user")))
		}
	}
	for _, node := range n.Grantees {
		role := &catalog.Object{OID: catalog.Public}
		if node.GetRoleSpec().Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			if role, err = findRole(a, node.GetRoleSpec()); err != nil {
				return nil, err
			}
		} else if n.IsGrant && n.GrantOption {
			return nil, invalidGrant("grant options can only be granted to roles")
		}
		g.grantees = append(g.grantees, role.OID)
	}
	for _, node := range n.Privileges {
		if err := g.addPrivilege(node.GetAccessPriv()); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *granting) addPrivilege(n *pg.AccessPriv) error {
	privilege := catalog.PrivilegeNamed(n.PrivName)
	valid, _ := g.kind.Privileges()
	switch {
	case n.Cols != nil && (g.kind != catalog.Table || g.Targtype == pg.GrantTargetType_ACL_TARGET_DEFAULTS):
		return invalidGrant("column privileges are only valid for relations")
	case n.Cols != nil && n.PrivName == "":
		privilege, g.isAll = catalog.ColumnPrivileges, true
	case n.Cols != nil:
		valid = catalog.ColumnPrivileges
	case g.kind == catalog.Table && g.Targtype == pg.GrantTargetType_ACL_TARGET_OBJECT: // which may be a sequence
		valid |= catalog.Usage
	}
	switch {
	case privilege == 0:
		return syntax.Error(`unrecognized privilege type "%s"`, n.PrivName)
	case privilege&valid == 0:
		return invalidGrant("invalid privilege type %s for %s", strings.ToUpper(n.PrivName), g.kind)
	case n.Cols == nil:
		g.whole |= privilege
	}
	for _, name := range syntax.Names(n.Cols) {
		g.columns[name] |= privilege
	}
	return nil
}

// wanted returns the privileges that are named for a whole object of a kind.
func (g *granting) wanted(kind catalog.Kind) catalog.Privileges {
	all, _ := kind.Privileges()
	if g.Privileges == nil {
		return all
	}
	return g.whole & all
}

// edited returns a list with the privileges given to, or taken from, each grantee.
func (g *granting) edited(acl catalog.ACL, grantor catalog.OID, privileges catalog.Privileges) catalog.ACL {
	for _, grantee := range g.grantees {
		grant := catalog.Grant{Grantee: grantee, Grantor: grantor}
		if g.GrantOption {
			grant.Grantable = privileges
		}
		if g.IsGrant || !g.GrantOption {
			grant.Privileges = privileges
		}
		if g.IsGrant {
			acl = acl.With(grant)
		} else {
			acl = acl.Without(grant)
		}
	}
	return acl
}

func grant(a *query.Analyzer, n *pg.GrantStmt) (command.Command, error) {
	g, err := newGranting(a, n)
	if err != nil {
		return nil, err
	}
	found, err := lists.Map(n.Objects, func(name *pg.Node) ([]*catalog.Object, error) {
		return grantedObjects(a, n, name)
	})
	if err != nil {
		return nil, err
	}
	var changed []*catalog.Object
	define := &command.Define{Change: func(e *catalog.Editor) (err error) {
		for i := 0; i < len(changed) && err == nil; i++ {
			err = e.Alter(changed[i].OID, func(o *catalog.Object) { o.Access = changed[i].Access })
		}
		return err
	}}
	for _, o := range slices.Concat(found...) {
		edited := o.Clone()
		if err := grantOn(a, edited, g, define); err != nil {
			return nil, err
		}
		// Altering an object locks out its writers, which a role that can grant nothing must not be able to do.
		if _, grantable := a.Privileges.Rights().On(o, o.GrantedColumns()...); grantable != 0 {
			changed = append(changed, edited)
		}
	}
	return define, nil
}

func grantedObjects(a *query.Analyzer, n *pg.GrantStmt, name *pg.Node) (_ []*catalog.Object, err error) {
	var o *catalog.Object
	switch kind := grantKinds[n.Objtype]; {
	case n.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
		if o, err = findObject(a, pg.ObjectType_OBJECT_SCHEMA, name); err == nil {
			isGranted := func(in *catalog.Object) bool {
				return in.Schema == o.Name && in.Kind.DefaultsKind() == kind && isOfForm(in, n.Objtype)
			}
			return a.Catalog.All(isGranted), a.Privileges.NeedSchema(o.Name, catalog.Usage)
		}
	case kind == catalog.Table:
		if o, err = a.FindRelation(syntax.NameParts(name.GetRangeVar())); err == nil && o.Kind == catalog.Index {
			err = wrongKind(o, kind)
		}
	case kind == catalog.Function:
		if o, err = findObject(a, pg.ObjectType_OBJECT_ROUTINE, name); err == nil && !isOfForm(o, n.Objtype) {
			err = wrongKind(o, strings.ToLower(objectKind(n.Objtype)))
		}
	default:
		o, err = findObject(a, n.Objtype, name)
	}
	if pgerr.Is(err, pgerr.DependentObjectsStillExist) || err == nil && catalog.IsSystemSchema(o.Schema) {
		return nil, pgerr.Unsupported("changing the privileges on what is built in")
	}
	return []*catalog.Object{o}, err
}

// isOfForm keeps procedures out of ON FUNCTION, and all else out of ON PROCEDURE.
func isOfForm(o *catalog.Object, form pg.ObjectType) bool {
	return form == pg.ObjectType_OBJECT_ROUTINE || (o.Kind == catalog.Procedure) == (form == pg.ObjectType_OBJECT_PROCEDURE)
}

// grantOn edits an object's access, as far as the current role may.
func grantOn(a *query.Analyzer, o *catalog.Object, g *granting, define *command.Define) (err error) {
	if g.whole&catalog.Usage != 0 && o.Kind.DefaultsKind() == catalog.Table {
		return invalidGrant("invalid privilege type USAGE for table")
	}
	rights, before := a.Privileges.Rights(), o.ACL()
	cascade := g.Behavior == pg.DropBehavior_DROP_CASCADE
	if wanted := g.wanted(o.Kind); wanted != 0 {
		grantor, allowed := rights.Grantor(o, o.ACL(), wanted)
		if allowed == 0 && !rights.Has(o, ^allowed) {
			return catalog.Denied(o)
		}
		g.warn(define, o, wanted, allowed)
		if o.Grants, err = g.edited(o.ACL(), grantor, allowed).Traced(o.OwnedBy(), nil, cascade); err != nil {
			return err
		}
		for _, c := range o.ColumnGrants {
			if !g.IsGrant { // what is revoked on a table is revoked on its columns too
				c.Grants, _ = g.edited(c.Grants, grantor, allowed).Traced(o.OwnedBy(), o.Grants, true)
				o.SetColumnACL(c.Column, c.Grants)
			}
		}
	}
	for name, wanted := range g.columns {
		column, err := grantedColumn(a, o, name)
		if err != nil {
			return err
		}
		grantor, allowed := rights.Grantor(o, slices.Concat(before, o.ColumnACL(column)), wanted)
		if allowed == 0 && !rights.Has(o, catalog.ColumnPrivileges, column) {
			return catalog.Denied(o)
		}
		g.warn(define, o, wanted, allowed)
		grants, err := g.edited(o.ColumnACL(column), grantor, allowed).Traced(o.OwnedBy(), o.ACL(), cascade)
		if err != nil {
			return err
		}
		o.SetColumnACL(column, grants)
	}
	return nil
}

func grantedColumn(a *query.Analyzer, o *catalog.Object, name string) (catalog.UsedColumn, error) {
	fields, err := a.Resolver().Fields(o)
	i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
	if i < 0 && o.IsExternal() {
		i = slices.IndexFunc(fields, func(f types.Field) bool { return strings.ToLower(f.Name) == name })
	}
	if i < 0 {
		return catalog.UsedColumn{}, cmp.Or(err, query.NoSuchColumn(o, name))
	}
	return o.ColumnKey(fields[i].Name), nil
}

func (g *granting) warn(define *command.Define, o *catalog.Object, wanted, allowed catalog.Privileges) {
	switch {
	case allowed == wanted || allowed != 0 && g.isAll:
	case g.IsGrant:
		warning := pgerr.New(pgerr.PrivilegeNotGranted, `not all privileges were granted for "%s"`, o.Name)
		define.Warnings = append(define.Warnings, warning)
	default:
		warning := pgerr.New(pgerr.PrivilegeNotRevoked, `not all privileges could be revoked for "%s"`, o.Name)
		define.Warnings = append(define.Warnings, warning)
	}
}

func alterDefaultPrivileges(a *query.Analyzer, n *pg.AlterDefaultPrivilegesStmt) (command.Command, error) {
	given, err := roleOptions(n.Options)
	if err != nil {
		return nil, err
	}
	g, err := newGranting(a, n.Action)
	if err != nil {
		return nil, err
	}
	owners, err := lists.Map(given["roles"].GetArg().GetList().GetItems(), func(n *pg.Node) (catalog.OID, error) {
		role, err := findRole(a, n.GetRoleSpec())
		if err != nil || !a.Privileges.Rights().ActsAs(role.OID) {
			return 0, cmp.Or(err, acl.Denied("permission denied to change default privileges"))
		}
		return role.OID, nil
	})
	if err != nil {
		return nil, err
	}
	schemas, err := lists.Map(given["schemas"].GetArg().GetList().GetItems(), func(n *pg.Node) (catalog.OID, error) {
		schema, err := findObject(a, pg.ObjectType_OBJECT_SCHEMA, n)
		if err != nil || g.kind == catalog.Schema {
			return 0, cmp.Or(err, invalidGrant("cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS"))
		}
		return schema.OID, nil
	})
	if len(owners) == 0 {
		owners = []catalog.OID{a.Role}
	}
	if len(schemas) == 0 {
		schemas = []catalog.OID{0}
	}
	return &command.Define{Change: func(e *catalog.Editor) (err error) {
		for i := 0; i < len(owners) && err == nil; i++ {
			err = e.AlterRole(owners[i], func(r *catalog.RoleDetail) {
				for _, schema := range schemas {
					g.editDefaults(r, owners[i], schema)
				}
			})
		}
		return err
	}}, err
}

// editDefaults keeps only the lists that make a difference.
func (g *granting) editDefaults(r *catalog.RoleDetail, owner, schema catalog.OID) {
	edited := catalog.DefaultGrants{Schema: schema, Kind: g.kind}
	if schema == 0 {
		edited.Grants = catalog.DefaultACL(g.kind, owner)
	}
	isSame := func(d catalog.DefaultGrants) bool { return d.Schema == schema && d.Kind == g.kind }
	if i := slices.IndexFunc(r.Defaults, isSame); i >= 0 {
		edited = r.Defaults[i]
		r.Defaults = slices.Delete(r.Defaults, i, i+1)
	}
	edited.Grants = g.edited(edited.Grants, owner, g.wanted(g.kind)).Sorted()
	if !edited.IsUsual(owner) {
		r.Defaults = append(r.Defaults, edited)
	}
}
