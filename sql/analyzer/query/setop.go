package query

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func (a *Analyzer) valuesList(s *Scope, written []*pg.Node) (*Relation, error) {
	rows, err := lists.Map(written, func(n *pg.Node) ([]expr.Expr, error) {
		return a.Expanded(s.In(Clause{Name: "VALUES"}), n.GetList().Items)
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rows, func(row []expr.Expr) bool { return len(row) != len(rows[0]) }) {
		return nil, syntax.Error("VALUES lists must all be the same length")
	}
	fields, err := a.unifyColumns(rows, "VALUES")
	for i := range fields {
		if fields[i].Name = fmt.Sprintf("column%d", i+1); a.Dialect.ColumnName != nil {
			fields[i].Name = a.Dialect.ColumnName(nil, i)
		}
		fields[i].Value.(*expr.Column).Name = fields[i].Name
	}
	r := &Relation{Fields: fields}
	r.Node = &plan.Values{Out: r.Columns(), Rows: rows}
	return r, err
}

// unifyColumns converts each column of the rows, in place, to its common type, and returns new columns of those types.
func (a *Analyzer) unifyColumns(rows [][]expr.Expr, construct string) ([]Field, error) {
	fields, column := make([]Field, len(rows[0])), make([]expr.Expr, len(rows))
	for i := range fields {
		for r, row := range rows {
			column[r] = asNested(row[i])
		}
		if !a.isPostgres() && !slices.ContainsFunc(column, func(e expr.Expr) bool { return !a.isUntypedNull(e) }) {
			fields[i].Value = a.newColumn("", expr.Null(types.Unknown))
			continue
		}
		unified, err := a.unify(column, construct)
		if err != nil {
			return nil, err
		}
		for r, row := range rows {
			row[i] = unified[r]
		}
		c := expr.NewColumn(unified[0].Type(), "")
		a.setSource(c, &expr.Coalesce{Args: unified})
		fields[i].Value = c
		a.passDomain(c, unified...)
		setCollation(c, implicit(collationOf(unified...)))
	}
	return fields, nil
}

func (a *Analyzer) setOperation(s *Scope, n *pg.SelectStmt) (*Relation, error) {
	sides, err := lists.Map([]*pg.SelectStmt{n.Larg, n.Rarg}, func(side *pg.SelectStmt) (*Relation, error) {
		return a.Query(s, side)
	})
	if err != nil {
		return nil, err
	}
	union, err := a.union(sides, n)
	compares := n.Op != pg.SetOperation_SETOP_UNION || !n.All
	for i := 0; err == nil && compares && a.bound == nil && i < len(union.Fields); i++ {
		_, err = a.comparisonOfKey(union.Fields[i].Value)
	}
	if err != nil || n.Op == pg.SetOperation_SETOP_UNION && n.All {
		return union, err
	}
	node := union.Node.(*plan.Union)
	if n.Op == pg.SetOperation_SETOP_UNION {
		union.Node = distinctRows(node, node.Out, a.equatedLike(node.Out, node.Out))
		return union, nil
	}
	matched, err := a.matchRows(node, n)
	union.Node = &plan.Project{Input: matched, Out: node.Out, Exprs: plan.AsExprs(node.Branches[0].Columns())}
	return union, err
}

// union returns UNION ALL of two sides, after checking them for the set operation n.
func (a *Analyzer) union(sides []*Relation, n *pg.SelectStmt) (*Relation, error) {
	construct := strings.TrimPrefix(n.Op.String(), "SETOP_")
	if len(sides[0].Fields) != len(sides[1].Fields) {
		return nil, syntax.Error("each %s query must have the same number of columns", construct)
	}
	rows := [][]expr.Expr{Values(sides[0].Fields), Values(sides[1].Fields)}
	fields, err := a.unifyColumns(rows, construct)
	if err != nil {
		return nil, err
	}
	r, node := &Relation{Fields: fields}, &plan.Union{}
	for i, row := range rows {
		branch := slices.Clone(sides[i].Fields)
		for j := range branch {
			branch[j].Value = row[j]
		}
		node.Branches = append(node.Branches, a.Project(sides[i].Node, branch).Node)
	}
	r.Node, node.Out = node, r.Columns()
	for i, c := range node.Out {
		fields[i].Name, c.Name = sides[0].Fields[i].Name, sides[0].Fields[i].Name
		fields[i].AnyCase = sides[0].Fields[i].AnyCase
		if spelling := a.spellings[node.Branches[0].Columns()[i].ID]; spelling != "" {
			a.spellings[c.ID] = spelling
		}
		if err == nil && (n.Op != pg.SetOperation_SETOP_UNION || !n.All) {
			err = kernel.CheckComparable(c.T)
		}
	}
	return r, err
}

// matchRows plans INTERSECT as a semi join and EXCEPT as an anti join. With
// ALL, equal rows are numbered, so that each matches just one.
func (a *Analyzer) matchRows(union *plan.Union, n *pg.SelectStmt) (plan.Node, error) {
	left, right := union.Branches[0], union.Branches[1]
	keysOf := func(side plan.Node) []expr.Expr { return a.equatedLike(side.Columns(), union.Out) }
	if n.All {
		number, err := a.Builtin("row_number")
		if err != nil {
			return nil, err
		}
		numbered := func(side plan.Node) plan.Node {
			calls := []plan.WindowCall{{Out: expr.NewColumn(number.T, "copy"), Call: number}}
			keyed := plan.Extend(side)
			partition := keyed.Columns(keysOf(side))
			window := &plan.Window{Input: keyed.Node(), Partition: partition, Calls: calls}
			return plan.Select(window, append(slices.Clip(side.Columns()), calls[0].Out))
		}
		left, right = numbered(left), numbered(right)
	}
	join := &plan.Join{Kind: plan.SemiJoin, Left: left, Right: right}
	if n.Op == pg.SetOperation_SETOP_EXCEPT {
		join.Kind = plan.AntiJoin
	}
	others := keysOf(right)
	for i, key := range keysOf(left) {
		join.Condition = expr.And(join.Condition, kernel.NotDistinct(key, others[i]))
	}
	if n.All {
		return join, nil
	}
	if len(left.Columns()) == 0 {
		return &plan.Limit{Input: join, Count: kernel.Int4(1)}, nil
	}
	join.Left = distinctRows(left, left.Columns(), keysOf(left))
	return join, nil
}
