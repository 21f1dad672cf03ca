package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// createStatistics checks and keeps the statement, so that a dump comes back as it went in. Estimates do not use it.
func createStatistics(a *query.Analyzer, n *pg.CreateStatsStmt) (command.Command, error) {
	if len(n.Relations) != 1 || n.Relations[0].GetRangeVar() == nil {
		return nil, neverSupported("only a single relation is allowed in CREATE STATISTICS")
	}
	table, err := a.FindRelation(syntax.NameParts(n.Relations[0].GetRangeVar()))
	if err == nil && table.Kind != catalog.MaterializedView && (table.Kind != catalog.Table || table.IsExternal()) {
		err = pgerr.New(pgerr.WrongObjectType, `cannot define statistics for relation "%s"`, table.Name)
	}
	if err != nil {
		return nil, err
	}
	if err := a.Privileges.NeedOwner(table); err != nil {
		return nil, err
	}
	text, err := a.RecordStatement(func(a *query.Analyzer) error { return checkStatistics(a, n, table) })
	if err != nil {
		return nil, err
	}
	name := syntax.Names(n.Defnames)
	if len(name) == 0 {
		name = []string{table.Schema, statisticsName(a, table, n.Exprs)}
	}
	o, err := newObject(a, catalog.Statistics, name, table.IsTemporary())
	if err != nil {
		return nil, err
	}
	o.SetText(text)
	return create(a, o, n.IfNotExists)
}

func statisticsName(a *query.Analyzer, table *catalog.Object, elements []*pg.Node) string {
	parts := []string{table.Name}
	for _, n := range elements {
		parts = append(parts, cmp.Or(n.GetStatsElem().Name, "expr"))
	}
	return freeName(parts, "stat", func(name string) bool {
		return a.Catalog.Find(catalog.Statistics.Class(), name, table.Schema) != nil
	})
}

func checkStatistics(a *query.Analyzer, n *pg.CreateStatsStmt, table *catalog.Object) error {
	const mostElements = 8
	if len(n.Exprs) > mostElements {
		return pgerr.New(pgerr.TooManyColumns, "cannot have more than %d columns in statistics", mostElements)
	}
	row, err := a.Placeholders(table)
	if err != nil {
		return err
	}
	var terms []expr.Expr
	for _, node := range n.Exprs {
		elem := node.GetStatsElem()
		if table.ColumnNamed(elem.Name) < 0 && slices.Contains(systemColumns, elem.Name) {
			return neverSupported("statistics creation on system columns is not supported")
		}
		column := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(elem.Name)}, -1)
		term, err := a.OverColumns(cmp.Or(elem.Expr, column), "statistics expressions", table, row)
		switch {
		case err != nil:
			return err
		case len(n.Exprs) > 1 && kernel.CheckComparable(term.Type()) != nil:
			return pgerr.New(pgerr.FeatureNotSupported,
				"type %s has no order, so it cannot be used in statistics", term.Type())
		case slices.ContainsFunc(terms, func(other expr.Expr) bool { return expr.Equal(term, other) }):
			return pgerr.New(pgerr.DuplicateColumn, "duplicate column or expression in statistics definition")
		}
		terms = append(terms, term)
	}
	for _, kind := range syntax.Names(n.StatTypes) {
		if !slices.Contains([]string{"ndistinct", "dependencies", "mcv"}, kind) {
			return syntax.Error(`unrecognized statistics kind "%s"`, kind)
		}
	}
	switch {
	case len(terms) > 1:
	case expr.Is[*expr.Column](terms[0]):
		return invalidDefinition("extended statistics require at least 2 columns")
	case n.StatTypes != nil:
		return neverSupported("when building statistics on a single expression, statistics kinds may not be specified")
	}
	return nil
}

func alterStatistics(a *query.Analyzer, n *pg.AlterStatsStmt) (command.Command, error) {
	o, err := findNamed(a, catalog.Statistics, syntax.Names(n.Defnames))
	if err != nil {
		return unlessMissing(err, n.MissingOk)
	}
	return redefine(a, o, func(o *catalog.Object) (err error) {
		o.Statistics().Target, err = statisticsTarget(n.Stxstattarget)
		return err
	})
}

func (l likeness) copyingStatistics(model *catalog.Object) step {
	return func(a *query.Analyzer) (command.Command, error) {
		statements, err := query.ParseStored(a.Registry, model.Text())
		if err != nil {
			return nil, err
		}
		name := statisticsName(a, l.table, statements[0].Node.GetCreateStatsStmt().Exprs)
		o, err := newObject(a, catalog.Statistics, []string{l.table.Schema, name}, false)
		if err != nil {
			return nil, err
		}
		if o.SetText(l.rebound(model.Text())); l.includes(likeComments) {
			o.Comment = model.Comment
		}
		return create(a, o, false)
	}
}
