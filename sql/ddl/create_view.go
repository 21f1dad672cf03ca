package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func recordQuery(a *query.Analyzer, n *pg.Node) (text *catalog.Text, r *query.Relation, err error) {
	text, err = a.RecordStatement(func(a *query.Analyzer) (err error) {
		r, err = a.Subquery(nil, n)
		return err
	})
	return text, r, err
}

func createView(a *query.Analyzer, n *pg.ViewStmt) (command.Command, error) {
	ifNotExists := len(n.Options) == 1 && n.Options[0].GetDefElem().Defname == extensions.IfNotExists
	if ifNotExists {
		n = &pg.ViewStmt{View: n.View, Aliases: n.Aliases, Query: n.Query, WithCheckOption: n.WithCheckOption}
	}
	options, err := viewOptions(n)
	if err != nil {
		return nil, err
	}
	if n.View.Relpersistence == unlogged {
		return nil, syntax.Error("views cannot be unlogged because they do not have storage")
	}
	text, r, err := recordQuery(a, n.Query)
	if err != nil {
		return nil, err
	}
	usesTemporary := a.Catalog.NeedsTemporary(&catalog.Object{Detail: &catalog.ViewDetail{
		StoredSQL: catalog.StoredSQL{Text: text},
	}})
	view, err := newObject(a, catalog.View, syntax.NameParts(n.View), n.View.Relpersistence == temp || usesTemporary)
	if err != nil {
		return nil, err
	}
	view.SetText(text)
	view.SetStorageOptions(options)
	if err := cmp.Or(addResultColumns(a, view, r, n.Aliases), checkCheckOption(a, view)); err != nil {
		return nil, err
	}
	old := a.Catalog.Find(catalog.Relations, view.Name, view.Schema)
	if old == nil || !n.Replace {
		return create(a, view, ifNotExists)
	}
	if old.Kind == catalog.View && a.Dialect.ReplacesViews && checkReplacement(old, view) != nil {
		again := func(a *query.Analyzer) (command.Command, error) { return createView(a, n) }
		return scriptOf(a, "", makingRoom(old), again), nil
	}
	return redefine(a, old, func(o *catalog.Object) error {
		if err := checkReplacement(old, view); err != nil {
			return err
		}
		o.SetText(text)
		o.SetStorageOptions(options)
		for _, added := range view.Columns()[len(old.Columns()):] {
			o.AddColumn(added)
		}
		return nil
	})
}

func checkReplacement(old, view *catalog.Object) error {
	if old.Kind != catalog.View {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a view`, old.Name)
	}
	if len(view.Columns()) < len(old.Columns()) {
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns() {
		switch now := view.Columns()[i]; {
		case now.Name != was.Name:
			return pgerr.New(pgerr.InvalidTableDefinition,
				`cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		case !now.Type.Same(was.Type) || now.Type.Typmod != was.Type.Typmod:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s"`, was.Name)
		}
	}
	return nil
}
