package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func alterOwner(a *query.Analyzer, n *pg.AlterOwnerStmt) (command.Command, error) {
	if n.ObjectType == pg.ObjectType_OBJECT_LANGUAGE && catalog.IsOwnLanguage(n.Object.GetString_().GetSval()) {
		if role, err := findRole(a, n.Newowner); err != nil || role.OID == catalog.FirstRole { // as older dumps restate
			return nil, err
		}
	}
	o, err := findObject(a, n.ObjectType, n.Object)
	if err != nil {
		return nil, err
	}
	return changeOwner(a, o, n.Newowner)
}

func needToBecome(a *query.Analyzer, role *catalog.Object) error {
	if a.Privileges.Rights().MayBecome(role.OID) {
		return nil
	}
	return acl.Denied(`must be able to SET ROLE "%s"`, role.Name)
}

// changeOwner requires that the current role may become the new owner, and that this could have made the object.
func changeOwner(a *query.Analyzer, o *catalog.Object, to *pg.RoleSpec) (command.Command, error) {
	role, err := findRole(a, to)
	switch {
	case err != nil || role.OID == o.OwnedBy():
		return nil, err
	case o.Kind == catalog.Index:
		warning := pgerr.New(pgerr.WrongObjectType, `cannot change owner of index "%s"`, o.Name)
		return &command.Define{Warnings: []*pgerr.Error{warning}}, nil
	case o.Owner != 0:
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			`cannot change owner of sequence "%s", which belongs to a table`, o.Name)
	case o.Kind == catalog.Database && role.OID == catalog.DatabaseOwnerRole:
		return nil, pgerr.New(pgerr.FeatureNotSupported, `role "%s" cannot own the database`, role.Name)
	case a.Privileges.Rights().Superuser:
	case o.Kind == catalog.Database && !a.Privileges.Attributes().CreateDB:
		err = acl.Denied("permission denied to change owner of database")
	case o.Kind == catalog.Schema:
		err = a.Privileges.NeedDatabase(catalog.Create)
	default:
		err = a.Privileges.As(role.OID).NeedSchema(o.Schema, catalog.Create)
	}
	if err := cmp.Or(a.Privileges.NeedOwner(o), needToBecome(a, role), err); err != nil {
		return nil, err
	}
	return &command.Define{Change: func(e *catalog.Editor) error { return e.SetOwner(o.OID, role.OID) }}, nil
}

// formerOwners finds the roles of DROP OWNED or REASSIGN OWNED.
func formerOwners(a *query.Analyzer, list []*pg.Node) ([]catalog.OID, error) {
	return lists.Map(list, func(n *pg.Node) (catalog.OID, error) {
		switch role, err := findRole(a, n.GetRoleSpec()); {
		case err != nil:
			return 0, err
		case !a.Privileges.Rights().ActsAs(role.OID):
			return 0, acl.Denied(`permission denied to drop or reassign the objects of role "%s"`, role.Name)
		case role.OID < catalog.FirstUserOID:
			return 0, pgerr.New(pgerr.DependentObjectsStillExist,
				"the objects of role %s are required by the database system", role.Name)
		default:
			return role.OID, nil
		}
	})
}

func ownedBy(a *query.Analyzer, roles []catalog.OID) []*catalog.Object {
	return a.Catalog.All(func(o *catalog.Object) bool { return o.Owner == 0 && slices.Contains(roles, o.OwnerRole) })
}

func reassignOwned(a *query.Analyzer, n *pg.ReassignOwnedStmt) (command.Command, error) {
	roles, err := formerOwners(a, n.Roles)
	if err != nil {
		return nil, err
	}
	heir, err := findRole(a, n.Newrole)
	if err != nil || !a.Privileges.Rights().ActsAs(heir.OID) {
		return nil, cmp.Or(err, acl.Denied("permission denied to reassign objects"))
	}
	var steps []step
	for _, o := range ownedBy(a, roles) {
		steps = append(steps, func(a *query.Analyzer) (command.Command, error) { return changeOwner(a, o, n.Newrole) })
	}
	return scriptOf(a, "", steps...), nil
}

// dropOwned leaves the database and the tables of files, which SQL cannot drop.
func dropOwned(a *query.Analyzer, n *pg.DropOwnedStmt) (command.Command, error) {
	roles, err := formerOwners(a, n.Roles)
	owned := slices.DeleteFunc(ownedBy(a, roles), func(o *catalog.Object) bool {
		return o.Kind == catalog.Database || o.IsBeyondSQL()
	})
	return &command.Define{Change: func(e *catalog.Editor) error {
		err := e.Drop(owned, n.Behavior == pg.DropBehavior_DROP_CASCADE)
		for i := 0; i < len(roles) && err == nil; i++ {
			err = e.RevokeAll(roles[i])
		}
		return err
	}}, err
}
