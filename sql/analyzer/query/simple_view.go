package query

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// SimpleView is a view whose rows each stand for one row of another relation, so that it can be written.
type SimpleView struct {
	// Analyzer is that of its text, which has the privileges on Base.
	*Analyzer
	View, Base *catalog.Object
	// Sources has for each of its columns the place of the one in Base that it shows as it is, or -1.
	Sources []int
	query   *pg.SelectStmt
}

// SimpleView returns why a view cannot be written, if it cannot.
func (a *Analyzer) SimpleView(view *catalog.Object) (_ *SimpleView, obstacle string, _ error) {
	if a.IsInside(view) {
		return nil, "", pgerr.New(pgerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`,
			view.Name)
	}
	n, err := a.ViewQuery(view)
	if err != nil {
		return nil, "", err
	}
	if obstacle := formObstacle(n.GetSelectStmt()); obstacle != "" {
		return nil, obstacle, nil
	}
	v := &SimpleView{View: view, query: n.GetSelectStmt()}
	if v.Analyzer, err = a.enter(view, view.Text(), a.Privileges.InView(view)); err != nil {
		return nil, "", err
	}
	if v.Base, err = v.FindRelation(syntax.NameParts(v.query.FromClause[0].GetRangeVar())); err != nil {
		return nil, "", err
	}
	if v.Base.Kind != catalog.Table && v.Base.Kind != catalog.View {
		return nil, "do not select from a single table or view", nil
	}
	base, err := a.Placeholders(v.Base)
	if err != nil {
		return nil, "", err
	}
	s, row, _, err := v.over(base)
	switch {
	case err != nil:
		return nil, "", err
	case len(s.level.aggregates)+len(s.level.windows) > 0 || slices.ContainsFunc(row, returnsSet):
		return nil, "return aggregate, window or set-returning functions", nil
	}
	for _, value := range row {
		v.Sources = append(v.Sources, slices.IndexFunc(base, func(c expr.Expr) bool { return expr.Equal(c, value) }))
	}
	return v, "", nil
}

func formObstacle(n *pg.SelectStmt) string {
	switch {
	case n.DistinctClause != nil:
		return "contain DISTINCT"
	case n.GroupClause != nil || n.HavingClause != nil:
		return "contain GROUP BY or HAVING"
	case n.Op != pg.SetOperation_SETOP_NONE:
		return "contain UNION, INTERSECT, or EXCEPT"
	case n.WithClause != nil:
		return "contain WITH"
	case n.LimitCount != nil || n.LimitOffset != nil:
		return "contain LIMIT or OFFSET"
	case len(n.FromClause) != 1 || n.FromClause[0].GetRangeVar() == nil:
		return "do not select from a single table or view"
	}
	return ""
}

// Over returns the view's row for one of Base, and the condition that it is in the view, which may be nil.
func (v *SimpleView) Over(base []expr.Expr) (row []expr.Expr, condition expr.Expr, err error) {
	_, row, condition, err = v.over(base)
	return row, condition, err
}

func (v *SimpleView) over(base []expr.Expr) (s *Scope, row []expr.Expr, condition expr.Expr, err error) {
	a, from := v.WithoutGuard(), v.query.FromClause[0].GetRangeVar()
	described, err := a.Resolver().Fields(v.Base)
	if err != nil {
		return nil, nil, nil, err
	}
	it := Item{Name: from.Relname, Schema: cmp.Or(from.Schemaname, v.Base.Schema), Stored: v.Base}
	for i, f := range described {
		it.Own = append(it.Own, Field{Name: f.Name, Value: base[i], AnyCase: v.Base.IsExternal()})
	}
	it.Own = append(it.Own, v.hiddenOfBase()...)
	if it.Fields, err = asBound(v.Base, it.Own, a.boundUses(catalog.Relations, syntax.NameParts(from))[0]); err != nil {
		return nil, nil, nil, err
	}
	s = NewScope(nil)
	source, err := a.aliased(s, plan.OneRow(), it, from.Alias)
	if err != nil {
		return nil, nil, nil, err
	}
	s.Items = source.Items
	fields, err := a.TargetList(s.In(selectList), v.query.TargetList)
	if err == nil {
		row, err = lists.Map(Values(fields), a.resolveUnknown)
	}
	if err == nil && v.query.WhereClause != nil {
		condition, err = a.Condition(s.In(Clause{Name: "WHERE"}), v.query.WhereClause, "WHERE")
	}
	return s, row, condition, err
}

// hiddenOfBase returns the hidden columns that the view may name. What only a scan knows fails if a write uses it.
func (v *SimpleView) hiddenOfBase() []Field {
	if v.Base.Kind != catalog.Table || v.Base.IsExternal() {
		return nil
	}
	unknown := func(name string, t *types.Type) Field {
		return HiddenField(name, kernel.Fail(t, pgerr.Unsupported("using a view's %s in a write to that view", name)))
	}
	oid := HiddenField("tableoid", &expr.Const{T: types.OID, Value: int64(v.Base.OID)})
	if v.Base.IsPartitioned() {
		oid = unknown("tableoid", types.OID)
	}
	return []Field{unknown("ctid", types.TID), oid}
}
