package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// skipped turns an error into the notice that IF EXISTS or IF NOT EXISTS gives for it.
func skipped(cause error) *command.Define {
	e := pgerr.From(cause)
	return &command.Define{Notices: []*pgerr.Error{pgerr.New(e.Code, "%s, skipping", e.Message)}}
}

// newObject returns an object in the schema where its name puts it.
func newObject(a *query.Analyzer, kind catalog.Kind, parts []string, temporary bool) (*catalog.Object, error) {
	schema, name, err := a.SplitName(parts)
	switch {
	case err != nil:
		return nil, err
	case temporary && schema != "" && schema != a.TempSchema:
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	case temporary:
		schema = a.TempSchema
	case schema == "" && len(a.SearchPath) == 0:
		return nil, pgerr.New(pgerr.InvalidSchemaName, "no schema has been selected to create in")
	case schema == "":
		schema = a.SearchPath[0]
	}
	o := &catalog.Object{OID: a.Catalog.NewOID(), Kind: kind, Schema: schema, Name: name}
	o.Detail = catalog.NewDetail(kind)
	return o, a.Privileges.NeedCreate(o)
}

func newRelation(a *query.Analyzer, kind catalog.Kind, n *pg.RangeVar) (*catalog.Object, error) {
	o, err := newObject(a, kind, syntax.NameParts(n), n.Relpersistence == temp)
	if err != nil {
		return nil, err
	}
	if n.Relpersistence == unlogged && o.IsTemporary() {
		return nil, pgerr.New(pgerr.InvalidTableDefinition,
			"only temporary relations may be created in temporary schemas")
	}
	return o, nil
}

// create adds an object, unless it is allowed to exist and does.
func create(a *query.Analyzer, o *catalog.Object, ifNotExists bool) (*command.Define, error) {
	if err := a.Privileges.NeedCreate(o); err != nil {
		return nil, err
	}
	owner := cmp.Or(o.OwnerRole, a.Role)
	if table := a.Catalog.Object(o.Owner); table != nil {
		owner = table.OwnedBy()
	}
	if o.Kind != catalog.Cast { // a cast has no owner of its own: those of its types may drop it
		o.Access = a.Catalog.NewAccess(o, owner)
	}
	if err := clash(a, o); err != nil && ifNotExists {
		return skipped(err), nil
	} else if pgerr.Is(err, pgerr.DuplicateTable) {
		return nil, err
	}
	if err := cmp.Or(checkLasting(a, o), a.Privileges.NeedTypes(o, nil)); err != nil {
		return nil, err
	}
	var temporary *catalog.Object
	if o.Schema == a.TempSchema {
		temporary = &catalog.Object{OID: a.Catalog.NewOID(), Kind: catalog.Schema, Name: o.Schema}
	}
	return &command.Define{Change: func(e *catalog.Editor) error {
		if temporary != nil && !e.HasSchema(o.Schema) {
			if err := e.Create(temporary); err != nil {
				return err
			}
		}
		return e.Create(o)
	}}, nil
}

func duplicateRelation(name string) error {
	return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, name)
}

// clash also keeps a new name from that of a key's index. The catalog does not, since earlier releases allowed it.
func clash(a *query.Analyzer, o *catalog.Object) error {
	if o.Kind.Class() == catalog.Relations && a.Catalog.TableWithKey(o.Schema, o.Name) != nil {
		return duplicateRelation(o.Name)
	}
	return a.Catalog.Clash(o)
}

// checkLasting refuses an object that would outlive what it needs.
func checkLasting(a *query.Analyzer, o *catalog.Object) error {
	if a.Catalog.NeedsTemporary(o) && !o.IsTemporary() {
		return pgerr.New(pgerr.InvalidTableDefinition,
			`%s "%s" is permanent, and cannot use what is temporary`, o.Kind, o.Name)
	}
	return nil
}

// replace puts an edited copy in an object's place, but for its owner and grants.
// The object is locked first, so the copy misses no one's change.
func replace(a *query.Analyzer, edited *catalog.Object) (*command.Define, error) {
	if err := a.Privileges.NeedOwner(cmp.Or(a.Catalog.Object(edited.OID), edited)); err != nil {
		return nil, err
	}
	return &command.Define{Change: func(e *catalog.Editor) error {
		replacement := edited.Clone()
		if old := e.Object(edited.OID); old != nil {
			replacement.Access = old.Access
		}
		return e.Replace(replacement)
	}}, cmp.Or(checkLasting(a, edited), a.Privileges.NeedTypes(edited, a.Catalog.Object(edited.OID)))
}

// redefine is [replace] with a clone that has been edited.
func redefine(a *query.Analyzer, o *catalog.Object, edit func(*catalog.Object) error) (*command.Define, error) {
	if err := a.Privileges.NeedOwner(o); err != nil {
		return nil, err
	}
	edited := o.Clone()
	if err := edit(edited); err != nil {
		return nil, err
	}
	return replace(a, edited)
}

// editing returns the step that edits an object as the steps before have left it.
func editing(oid catalog.OID, edit func(*query.Analyzer, *catalog.Object) error) step {
	return func(a *query.Analyzer) (command.Command, error) {
		o := a.Catalog.Object(oid)
		if o == nil {
			return nil, pgerr.New(pgerr.UndefinedTable, "the relation was dropped meanwhile")
		}
		return redefine(a, o, func(o *catalog.Object) error { return edit(a, o) })
	}
}

func creating(o *catalog.Object) step {
	return func(a *query.Analyzer) (command.Command, error) { return create(a, o, false) }
}

// given returns the step of a command that has been analyzed already.
func given(c command.Command) step {
	return func(*query.Analyzer) (command.Command, error) { return c, nil }
}
