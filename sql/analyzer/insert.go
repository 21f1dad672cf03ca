package analyzer

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/kernel"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

func (a *analyzer) writableTable(n *pg.RangeVar) (*catalog.Relation, error) {
	table, err := a.findRelation(nameParts(n))
	switch {
	case err != nil:
	case table.View != nil:
		err = pgerr.Unsupported("writing to the view %s", table.Name)
	case table.Columns == nil:
		err = pgerr.New(pgerr.WrongObjectType, `table "%s" is read from files, and cannot be changed`, table.Name)
	}
	return table, a.at(n.Location, err)
}

func (a *analyzer) insert(n *pg.InsertStmt) (Command, error) {
	if n.OnConflictClause != nil {
		return nil, pgerr.Unsupported("ON CONFLICT")
	}
	s := newScope(nil)
	finish, err := a.with(s, n.WithClause)
	if err != nil {
		return nil, err
	}
	table, err := a.writableTable(n.Relation)
	if err != nil {
		return nil, err
	}
	places, err := a.insertColumns(table, n.Cols)
	if err != nil {
		return nil, err
	}
	input, given, err := a.insertedRows(s, n, table, places)
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(table.Columns))
	for i, column := range table.Columns {
		value := defaultOf(column)
		if j := slices.Index(places[:len(given)], i); j >= 0 {
			value = given[j]
		}
		if column.NotNull {
			violation := pgerr.New(pgerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, column.Name, table.Name)
			value = &expr.Coalesce{Args: []expr.Expr{value, kernel.Fail(column.Type, violation)}}
		}
		fields[i] = field{name: column.Name, value: value}
	}
	stored := a.project(input, fields)
	for i, c := range stored.columns() {
		a.typmods[c.ID] = table.Columns[i].Typmod
	}
	s.items = []*item{{name: cmp.Or(n.Relation.Alias.GetAliasname(), table.Name), fields: stored.fields}}
	returning, err := a.targetList(s.in(clause{name: "RETURNING"}), n.ReturningList)
	if err != nil {
		return nil, err
	}
	all, err := a.resolveUnknowns(a.project(stored.node, slices.Concat(stored.fields, returning)))
	if err != nil {
		return nil, err
	}
	insert := &Insert{Table: table, Plan: finish(all.node)}
	if n.ReturningList != nil {
		insert.Returning = a.describe(all.fields[len(fields):])
	}
	return insert, nil
}

func defaultOf(column catalog.Column) expr.Expr {
	if column.Default == nil {
		return expr.Null(column.Type)
	}
	return column.Default
}

// insertColumns returns the positions of the columns that are listed, or of all.
func (a *analyzer) insertColumns(table *catalog.Relation, listed []*pg.Node) (places []int, err error) {
	for i := range table.Columns {
		if listed == nil {
			places = append(places, i)
		}
	}
	for _, node := range listed {
		n := node.GetResTarget()
		place := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.Name == n.Name })
		switch {
		case place < 0:
			return nil, a.at(n.Location, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, n.Name, table.Name))
		case n.Indirection != nil:
			return nil, pgerr.Unsupported("inserting into a part of a column")
		case slices.Contains(places, place):
			return nil, a.at(n.Location, pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, n.Name))
		}
		places = append(places, place)
	}
	return places, nil
}

// insertedRows returns the input, and the values for the first places, converted for their columns.
func (a *analyzer) insertedRows(s *scope, n *pg.InsertStmt, table *catalog.Relation, places []int) (plan.Node, []expr.Expr, error) {
	assignRow := func(row []expr.Expr) (_ []expr.Expr, err error) {
		switch {
		case len(row) > len(places):
			return nil, syntaxError("INSERT has more expressions than target columns")
		case len(row) < len(places) && n.Cols != nil:
			return nil, syntaxError("INSERT has more target columns than expressions")
		}
		for i := 0; i < len(row) && err == nil; i++ {
			row[i], err = a.assign(row[i], table.Columns[places[i]])
		}
		return row, err
	}
	query := n.SelectStmt.GetSelectStmt()
	if query == nil {
		return plan.OneRow(), nil, nil
	}
	if query.ValuesLists == nil || query.SortClause != nil || query.LimitCount != nil || query.LimitOffset != nil || query.WithClause != nil {
		r, err := a.query(s, query)
		if err != nil {
			return nil, nil, err
		}
		row, err := assignRow(values(r.fields))
		return r.node, row, err
	}
	return a.insertedValues(s, query.ValuesLists, assignRow)
}

// insertedValues converts each value for its column directly, not through a common type. DEFAULT is nil until then.
func (a *analyzer) insertedValues(s *scope, lists []*pg.Node, assignRow func([]expr.Expr) ([]expr.Expr, error)) (plan.Node, []expr.Expr, error) {
	if s.in(clause{name: "VALUES"}); len(lists) == 1 {
		s.in(clause{"VALUES", setKind})
	}
	rows, err := each(lists, func(list *pg.Node) ([]expr.Expr, error) {
		if len(list.GetList().Items) != len(lists[0].GetList().Items) {
			return nil, syntaxError("VALUES lists must all be the same length")
		}
		parts, err := each(list.GetList().Items, func(n *pg.Node) ([]expr.Expr, error) {
			if n.GetSetToDefault() != nil {
				return []expr.Expr{nil}, nil
			}
			return a.expanded(s, []*pg.Node{n})
		})
		if err != nil {
			return nil, err
		}
		return assignRow(slices.Concat(parts...))
	})
	if err != nil {
		return nil, nil, err
	}
	if len(rows) == 1 {
		q := &selectQuery{analyzer: a, input: plan.OneRow()}
		row := q.expandSets(rows[0])
		return q.input, row, nil
	}
	node := &plan.Values{Rows: rows}
	for _, e := range rows[0] {
		node.Out = append(node.Out, expr.NewColumn(e.Type(), ""))
	}
	return node, plan.AsExprs(node.Out), nil
}

func (a *analyzer) assign(e expr.Expr, column catalog.Column) (expr.Expr, error) {
	if e == nil {
		return defaultOf(column), nil
	}
	if a.findCast(e.Type(), column.Type, extensions.Assignment) == nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch, `column "%s" is of type %s but expression is of type %s`, column.Name, column.Type, e.Type()).
			WithHint("You will need to rewrite or cast the expression.")
	}
	return a.convert(e, column.Field, extensions.Assignment)
}
