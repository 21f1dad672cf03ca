package dml

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// insertion is the columns that INSERT, COPY or MERGE gives values for.
type insertion struct {
	*Target
	places []int
	// paths has, for each place, the way to the part of the column that is given, if it is not all of it.
	paths    [][]*pg.Node
	listed   bool
	override pg.OverridingKind
}

func (t *Target) newInsertion(listed []*pg.Node, override pg.OverridingKind) (*insertion, error) {
	in := &insertion{Target: t, listed: listed != nil, override: override}
	for i := 0; listed == nil && t.views == nil && i < len(t.Fields); i++ {
		in.places = append(in.places, i)
	}
	if listed == nil && t.views != nil {
		in.places = t.views[0].places
	}
	for _, node := range listed {
		place, err := t.column(node.GetResTarget())
		if err != nil {
			return nil, err
		}
		path := node.GetResTarget().Indirection
		if first := slices.Index(in.places, place); first >= 0 && (path == nil || in.paths[first] == nil) {
			if listed[first].GetResTarget().Name != node.GetResTarget().Name { // a view shows the column twice
				return nil, syntax.Error(`multiple assignments to same column "%s"`, t.Fields[place].Name)
			}
			return nil, t.AtNode(node, pgerr.New(pgerr.DuplicateColumn,
				`column "%s" specified more than once`, t.Fields[place].Name))
		}
		in.places, in.paths = append(in.places, place), append(in.paths, path)
	}
	return in, nil
}

// given converts values for the first places. Nil stands for DEFAULT.
func (in *insertion) given(row []expr.Expr) (_ []expr.Expr, err error) {
	switch {
	case len(row) > len(in.places):
		return nil, syntax.Error("INSERT has more expressions than target columns")
	case len(row) < len(in.places) && in.listed:
		return nil, syntax.Error("INSERT has more target columns than expressions")
	}
	for i := 0; i < len(row) && err == nil; i++ {
		if in.places[i] < 0 {
			_, err := in.viewColumn(in.views[0].View.Columns()[i].Name)
			return nil, err
		}
		switch c := in.columns[in.places[i]]; {
		case c.Identity != "" && in.override == pg.OverridingKind_OVERRIDING_USER_VALUE:
			row[i] = nil
		case row[i] != nil && (c.Generated || c.Identity == "a" && in.override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE):
			return nil, generatedAlways(c)
		}
		row[i], err = in.assignAt(row, i)
	}
	return row, err
}

// assignAt converts one of the given values. One that is a part is added to the column's earlier parts, if any.
func (in *insertion) assignAt(row []expr.Expr, i int) (_ expr.Expr, err error) {
	place, value := in.places[i], row[i]
	if in.paths == nil || in.paths[i] == nil {
		return in.Assign(value, place)
	}
	var whole expr.Expr = expr.Null(in.Fields[place].Type)
	for j, other := range in.places[:i] {
		if other == place {
			whole = row[j]
		}
	}
	s := query.NewScope(nil).In(query.Clause{Name: "a subscript"})
	if value, err = withPart(in.Analyzer, s, whole, in.Fields[place], in.paths[i], value); err != nil {
		return nil, err
	}
	if slices.Contains(in.places[i+1:], place) { // a domain holds only of the whole
		return value, nil
	}
	return in.Assign(value, place)
}

// whole returns a row of the table, with defaults for what was not given.
func (in *insertion) whole(given []expr.Expr) (row []expr.Expr, err error) {
	row = make([]expr.Expr, len(in.Fields))
	err = cmp.Or(in.checkGivenOnce(len(given)), in.need(catalog.Insert, in.places[:len(given)]...))
	for j, value := range given {
		row[in.places[j]] = value
	}
	for i := 0; i < len(row) && err == nil; i++ {
		if row[i] == nil {
			row[i], err = in.Assign(nil, i)
		}
	}
	return row, err
}

func (t *Target) insert(s *query.Scope, n *pg.InsertStmt) (*modification, error) {
	listed, err := t.spelledOut(s, n)
	if err != nil {
		return nil, err
	}
	in, err := t.newInsertion(listed, n.Override)
	if err != nil {
		return nil, err
	}
	input, given, err := in.source(s, n.SelectStmt.GetSelectStmt())
	if err != nil {
		return nil, err
	}
	row, err := in.whole(given)
	if err != nil {
		return nil, err
	}
	if n.OnConflictClause != nil {
		return t.upsert(s, n, input, row)
	}
	return t.finish("INSERT 0", adding(input, row), s, n.ReturningList)
}

func (in *insertion) source(s *query.Scope, selection *pg.SelectStmt) (plan.Node, []expr.Expr, error) {
	if selection == nil {
		return plan.OneRow(), nil, nil
	}
	hasLimit := selection.LimitCount != nil || selection.LimitOffset != nil
	if selection.ValuesLists != nil && selection.SortClause == nil && !hasLimit && selection.WithClause == nil {
		return in.valuesLists(s, selection.ValuesLists)
	}
	r, err := in.Query(s, selection)
	if err != nil {
		return nil, nil, err
	}
	row, err := in.given(query.Values(r.Fields))
	return r.Node, row, err
}

// valuesRow converts each value for its column directly, not through a common type.
func (in *insertion) valuesRow(s *query.Scope, items []*pg.Node) ([]expr.Expr, error) {
	parts, err := lists.Map(items, func(n *pg.Node) ([]expr.Expr, error) {
		if n.GetSetToDefault() != nil {
			return []expr.Expr{nil}, nil
		}
		return in.Expanded(s, []*pg.Node{n})
	})
	if err != nil {
		return nil, err
	}
	return in.given(slices.Concat(parts...))
}

func (in *insertion) valuesLists(s *query.Scope, written []*pg.Node) (plan.Node, []expr.Expr, error) {
	s.In(query.Clause{Name: "VALUES"})
	if len(written) == 1 {
		s.In(query.OneRowOfValues)
	}
	rows, err := lists.Map(written, func(list *pg.Node) ([]expr.Expr, error) {
		if len(list.GetList().Items) != len(written[0].GetList().Items) {
			return nil, syntax.Error("VALUES lists must all be the same length")
		}
		return in.valuesRow(s, list.GetList().Items)
	})
	if err != nil {
		return nil, nil, err
	}
	if len(rows) == 1 {
		q := &query.SelectQuery{Analyzer: in.Analyzer, Input: plan.OneRow()}
		row := q.ExpandSets(rows[0])
		return q.Input, row, nil
	}
	node := &plan.Values{Rows: rows}
	for _, e := range rows[0] {
		node.Out = append(node.Out, expr.NewColumn(e.Type(), ""))
	}
	return node, plan.AsExprs(node.Out), nil
}
