package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

var missingCodes = []pgerr.Code{
	pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.UndefinedFunction, pgerr.UndefinedColumn,
	pgerr.InvalidSchemaName,
}

// unlessMissing applies IF EXISTS.
func unlessMissing(err error, missingOK bool) (command.Command, error) {
	if missingOK && slices.Contains(missingCodes, pgerr.From(err).Code) {
		return skipped(err), nil
	}
	return nil, err
}

func wrongKind(o *catalog.Object, kind any) error {
	return pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, o.Name, kind)
}

// findKind finds a relation or a type that must be of one kind.
func findKind(a *query.Analyzer, kind catalog.Kind, name []string) (o *catalog.Object, err error) {
	if kind.Class() == catalog.Types {
		o, err = findType(a, name)
	} else if o, err = a.FindRelation(name); err != nil && kind == catalog.Index {
		err = pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, strings.Join(name, "."))
	}
	if err == nil && o.Kind != kind {
		return nil, wrongKind(o, kind)
	}
	return o, err
}

func findType(a *query.Analyzer, name []string) (*catalog.Object, error) {
	found, err := a.LookUp(catalog.Types, name)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return found[0], nil
	}
	if relations, _ := a.LookUp(catalog.Relations, name); relations != nil {
		owner := relations[0]
		return nil, pgerr.New(pgerr.DependentObjectsStillExist, "the type %s belongs to a %s", owner.Name, owner.Kind)
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `type "%s" does not exist`, strings.Join(name, "."))
}

// findObject finds what DROP, ALTER or COMMENT names.
func findObject(a *query.Analyzer, t pg.ObjectType, n *pg.Node) (*catalog.Object, error) {
	name := slices.Concat(syntax.Names(n.GetList().GetItems()), syntax.Names(n.GetTypeName().GetNames()))
	if n.GetRangeVar() != nil {
		name = syntax.NameParts(n.GetRangeVar())
	}
	switch kind := catalog.Kind(strings.ToLower(objectKind(t))); kind {
	case catalog.Table, catalog.View, catalog.MaterializedView, catalog.Sequence, catalog.Index, catalog.Domain:
		return findKind(a, kind, name)
	case "type":
		return findType(a, name)
	case catalog.Function, catalog.Procedure, catalog.Aggregate, catalog.Operator, "routine":
		return findRoutine(a, kind, n.GetObjectWithArgs())
	case catalog.CollationKind:
		return findCollation(a, name)
	case catalog.SearchConfig, catalog.SearchDictionary:
		return findSearchObject(a, kind, name)
	case catalog.Statistics:
		return findNamed(a, kind, name)
	case catalog.OperatorClass:
		if name[0] != "hash" {
			return nil, errClassOfIndex
		}
		return findNamed(a, kind, name[1:])
	case catalog.Policy:
		return findPolicy(a, name)
	case catalog.TriggerKind:
		return findTrigger(a, name)
	case catalog.Cast:
		return findCastObject(a, n.GetList().Items)
	case catalog.Role:
		return a.Catalog.FindRole(n.GetString_().GetSval())
	case catalog.Database: // there is one, which answers to any name
		return a.Catalog.Object(catalog.TheDatabase), nil
	case catalog.Schema, catalog.Extension:
		return findSchemaOrExtension(a, kind, n.GetString_().GetSval())
	}
	return nil, pgerr.Unsupported("an object of the kind %s", objectKind(t))
}

func findSchemaOrExtension(a *query.Analyzer, kind catalog.Kind, name string) (*catalog.Object, error) {
	switch o := a.Catalog.Find(kind.Class(), name, ""); {
	case o != nil:
		return o, nil
	case kind == catalog.Extension:
		return nil, pgerr.New(pgerr.UndefinedObject, `extension "%s" does not exist`, name)
	case catalog.IsSystemSchema(name):
		return nil, pgerr.New(pgerr.DependentObjectsStillExist,
			"the schema %s is required by the database system", name)
	}
	return nil, catalog.NoSuchSchema(name)
}

// findNamed finds an object of a kind that has its names to itself.
func findNamed(a *query.Analyzer, kind catalog.Kind, name []string) (*catalog.Object, error) {
	found, err := a.LookUp(kind.Class(), name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, kind, strings.Join(name, "."))
	}
	return found[0], nil
}

// findWithColumns finds a relation or a composite type.
func findWithColumns(a *query.Analyzer, name []string) (*catalog.Object, error) {
	o, err := a.FindRelation(name)
	if composite, _ := findKind(a, catalog.Composite, name); err != nil && composite != nil {
		return composite, nil
	}
	return o, err
}
