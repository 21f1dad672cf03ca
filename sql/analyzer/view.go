package analyzer

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func (a *analyzer) createView(n *pg.ViewStmt) (Command, error) {
	if n.Options != nil || n.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION {
		return nil, pgerr.Unsupported("a view with options")
	}
	a.Params = nil
	query, err := a.queryCommand(n.Query)
	if err != nil {
		return nil, err
	}
	usesTemporary := slices.ContainsFunc(a.uses, func(u catalog.Use) bool { return a.Catalog.Relation(u.Relation).Schema == a.TempSchema })
	view, err := a.newRelation(n.View, usesTemporary)
	if err != nil {
		return nil, err
	}
	view.View = &catalog.View{SQL: a.statement.Text, Packs: a.Packs, Uses: a.uses}
	if view.Columns, err = resultColumns(query.Fields, n.Aliases); err != nil {
		return nil, err
	}
	old := a.Catalog.Find(view.Name, view.Schema)
	if old == nil || !n.Replace {
		return &Define{Tag: "CREATE VIEW", Change: a.creating(view)}, nil
	}
	return &Define{Tag: "CREATE VIEW", Change: func(e *catalog.Editor) error {
		return e.Alter(old.OID, func(r *catalog.Relation) { r.View, r.Columns = view.View, view.Columns })
	}}, checkReplacement(old, view)
}

func checkReplacement(old, view *catalog.Relation) error {
	if old.View == nil {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a view`, old.Name)
	}
	if len(view.Columns) < len(old.Columns) {
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := view.Columns[i]; {
		case now.Name != was.Name:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		case !types.Same(now.Type, was.Type) || now.Typmod != was.Typmod:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`,
				was.Name, was.Type.Format(was.Typmod), now.Type.Format(now.Typmod))
		}
	}
	return nil
}

// expandView analyzes a view's query again, with the relations and packs that it was created with.
func (a *analyzer) expandView(view *catalog.Relation) (*relation, error) {
	const deepestNesting = 100
	if slices.Contains(a.viewPath, view.OID) {
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, view.Name)
	}
	if len(a.viewPath) == deepestNesting {
		return nil, pgerr.New(pgerr.StatementTooComplex, "views are nested more than %d deep", deepestNesting)
	}
	statements, err := parser.Parse(view.View.SQL)
	if err != nil {
		return nil, err
	}
	inner := *a
	inner.Packs, inner.Params, inner.replay, inner.viewPath = view.View.Packs, nil, view.View.Uses, append(slices.Clip(a.viewPath), view.OID)
	inner.nestsLists = nestsLists(a.Registry, inner.Packs)
	r, err := inner.subquery(nil, statements[0].Node.GetViewStmt().Query)
	if err != nil {
		return nil, pgerr.From(err).At(0)
	}
	for i, c := range view.Columns {
		if r.fields[i].name = c.Name; !types.Same(r.fields[i].value.Type(), c.Type) {
			return nil, pgerr.New(pgerr.DatatypeMismatch, `column "%s" of view "%s" was %s, but its files now make it %s`, c.Name, view.Name, c.Type, r.fields[i].value.Type())
		}
	}
	return r, nil
}
