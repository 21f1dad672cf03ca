package grammar

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

func (p *parser) insert(with *pg.WithClause) *pg.Node {
	overwrites := p.hive && p.take("overwrite")
	if p.refuseAny("directory", "local directory"); !overwrites {
		p.expect("into")
	}
	p.take("table")
	n := &pg.InsertStmt{WithClause: with, Relation: p.table(), Override: pg.OverridingKind_OVERRIDING_NOT_SET}
	fixed := p.partitionValues()
	p.refuseAny("if not exists", "replace where")
	switch {
	case p.hive && p.take("by name"):
		n.Cols = []*pg.Node{pg.MakeResTargetNodeWithName(ext.NamedColumns, nowhere)}
	case p.sees("(") && !p.opensQuery(p.at):
		n.Cols = bracketed(p, p.assignedColumn)
	case p.hive: // where no column may be left without a value
		n.Cols = []*pg.Node{pg.MakeResTargetNodeWithName(ext.OtherColumns, nowhere)}
	}
	q := p.query()
	if fixed != nil && q.ValuesLists == nil {
		q = selectOf(append([]*pg.Node{star()}, fixed...), derived(q, nil))
	}
	for _, values := range q.ValuesLists {
		row := values.GetList()
		for i, value := range row.Items {
			row.Items[i] = orDefault(value)
		}
		for _, key := range fixed {
			row.Items = append(row.Items, key.GetResTarget().Val)
		}
	}
	overwritten := &pg.DeleteStmt{Relation: n.Relation}
	for _, key := range fixed {
		name, value := key.GetResTarget().Name, key.GetResTarget().Val
		n.Cols = append(n.Cols, pg.MakeResTargetNodeWithName(name, nowhere))
		overwritten.WhereClause = and(overwritten.WhereClause, notDistinct(nowhere, column(nowhere, name), value))
	}
	if n.SelectStmt = queryNode(q); overwrites {
		emptying := &pg.Node{Node: &pg.Node_DeleteStmt{DeleteStmt: overwritten}}
		n.WithClause = withOneMore(with, "overwritten rows", emptying)
	}
	return &pg.Node{Node: &pg.Node_InsertStmt{InsertStmt: n}}
}

// partitionValues returns the columns to which PARTITION gives a value, as a select list. The query gives the others.
func (p *parser) partitionValues() (fixed []*pg.Node) {
	if !p.hive || !p.take("partition") {
		return nil
	}
	bracketed(p, func() bool {
		if name := p.lowerName(); p.take("=") {
			value := p.value()
			if literal := value.GetTypeCast().GetArg(); literal != nil && p.previous().kind == stringToken {
				value = literal // which is read as the column's type
			}
			fixed = append(fixed, target(value, name))
		}
		return true
	})
	return fixed
}

// withOneMore adds a statement to a WITH clause, which may be nil.
func withOneMore(with *pg.WithClause, name string, statement *pg.Node) *pg.WithClause {
	cte := &pg.CommonTableExpr{
		Ctename: name, Ctequery: statement, Ctematerialized: pg.CTEMaterialize_CTEMaterializeDefault, Location: nowhere,
	}
	ctes := append(with.GetCtes(), &pg.Node{Node: &pg.Node_CommonTableExpr{CommonTableExpr: cte}})
	return &pg.WithClause{Recursive: with.GetRecursive(), Ctes: ctes, Location: nowhere}
}
