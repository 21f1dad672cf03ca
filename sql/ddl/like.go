package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

// The bits of LIKE's INCLUDING.
const (
	likeComments = 1 << iota
	_
	likeConstraints
	likeDefaults
	likeGenerated
	likeIdentity
	likeIndexes
	likeStatistics
)

// likeness copies parts of a model to a new table, which has the model's columns from the position first on.
type likeness struct {
	table, model *catalog.Object
	first        int
	options      uint32
}

// like appends another relation's columns, and returns the steps that copy what else is asked for.
func like(a *query.Analyzer, table *catalog.Object, n *pg.TableLikeClause) ([]step, error) {
	model, err := findWithColumns(a, syntax.NameParts(n.Relation))
	if err == nil && model.Kind != catalog.Composite {
		err = a.Privileges.Need(model, catalog.Select)
	}
	if err != nil {
		return nil, err
	}
	l := likeness{table: table, model: model, first: len(table.Columns()), options: n.Options}
	if err := l.addColumns(a); err != nil {
		return nil, err
	}
	steps := l.copyColumnParts()
	l.copyChecks(a)
	for _, x := range indexesOf(a.Catalog, model) {
		if l.includes(likeIndexes) {
			steps = append(steps, x.copying(table.OID, 0))
		}
	}
	for _, o := range a.Catalog.StatisticsOf(model.OID) {
		if l.includes(likeStatistics) {
			steps = append(steps, l.copyingStatistics(o))
		}
	}
	return steps, nil
}

func (l likeness) includes(bit uint32) bool { return l.options&bit != 0 }

// columnID returns the ID of the copy of one of the model's columns.
func (l likeness) columnID(id int) int { return l.table.Columns()[l.first+l.model.ColumnWith(id)].ID }

func (l likeness) columnIDs(ids []int) []int {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = l.columnID(id)
	}
	return ids
}

func (l likeness) rebound(text *catalog.Text) *catalog.Text {
	return text.Rebound(catalog.OwnColumns, l.table.OID, l.columnID)
}

func (l likeness) addColumns(a *query.Analyzer) error {
	fields, err := a.Resolver().Fields(l.model)
	if err != nil {
		return err
	}
	for i, f := range fields {
		var original catalog.Column // which a provider's table does not have
		if i < len(l.model.Columns()) {
			original = l.model.Columns()[i]
		}
		f.Type = a.ColumnType(l.table, f.Type)
		if err := addField(l.table, f, original.Collation); err != nil {
			return err
		}
		markAnyCase(l.table, l.model.IsExternal() || original.AnyCase)
	}
	return nil
}

// copyColumnParts copies NOT NULL, defaults and comments. It returns the steps that make the identities' sequences.
func (l likeness) copyColumnParts() (steps []step) {
	for i, from := range l.model.Columns() {
		c := &l.table.Columns()[l.first+i]
		c.NotNull = from.NotNull
		hasPlainDefault := !from.Generated && from.Identity == ""
		switch {
		case from.Identity != "" && l.includes(likeIdentity):
			identity := &pg.Constraint{Contype: pg.ConstrType_CONSTR_IDENTITY, GeneratedWhen: from.Identity}
			steps = append(steps, constrain(l.table.OID, columnConstraint{Constraint: identity, column: c.Name}))
		case from.Generated && l.includes(likeGenerated), hasPlainDefault && l.includes(likeDefaults):
			c.Default, c.Generated, c.Sequence = l.rebound(from.Default), from.Generated, from.Sequence
		}
		if l.includes(likeComments) {
			c.Comment = from.Comment
		}
	}
	return steps
}

func (l likeness) copyChecks(a *query.Analyzer) {
	for _, c := range l.model.Constraints() {
		if c.Kind != catalog.Check || !l.includes(likeConstraints) {
			continue
		}
		c.OID = a.Catalog.NewOID()
		c.Check = l.rebound(c.Check)
		c.Columns, c.Inherits, c.NotValid = l.columnIDs(c.Columns), 0, false
		l.table.AddConstraint(c)
	}
}
