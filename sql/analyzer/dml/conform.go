package dml

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/partition"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// completed computes the row of a change, with its generated columns, beside the input's own.
func (t *Target) completed(c change) (change, error) {
	given := plan.Extend(c.input)
	c.row = plan.AsExprs(given.Columns(c.row))
	generated := plan.Extend(given.Node())
	for i, column := range t.columns {
		if !column.Generated {
			continue
		}
		var arms []expr.Expr
		for _, l := range t.leaves {
			if l.columns[l.places[i]].Default.SQL == column.Default.SQL {
				continue
			}
			own, err := l.generated(l.places[i], l.own(c.row))
			if err != nil {
				return c, err
			}
			arms = append(arms, partition.Is(c.leaf, l.Table.OID), own)
		}
		e, err := t.generated(i, c.row)
		if err != nil {
			return c, err
		}
		c.row[i] = generated.Column(caseOf(arms, e))
	}
	c.input = generated.Node()
	return c, nil
}

func (t *Target) generated(place int, row []expr.Expr) (expr.Expr, error) {
	e, err := t.StoredExpr(t.columns[place].Default, t.Table, row)
	if err != nil {
		return nil, err
	}
	return t.AssignTo(e, t.Fields[place])
}

func caseOf(arms []expr.Expr, otherwise expr.Expr) expr.Expr {
	if arms == nil {
		return otherwise
	}
	return &expr.Case{Args: append(arms, otherwise)}
}

// conforms returns a condition that is TRUE, or fails, for the row that a change stores. Its input may gain a column.
func (t *Target) conforms(c change) (change, expr.Expr, error) {
	policies, err := t.newRowChecks(c)
	if err != nil {
		return c, nil, err
	}
	c, constraints, err := t.constraintChecks(c)
	bounds, boundsErr := t.boundChecks(c)
	options, optionsErr := t.checkOptions(c.row)
	arms := slices.Concat(policies, constraints, bounds, options)
	return c, caseOf(arms, expr.True), cmp.Or(err, boundsErr, optionsErr)
}

// violation makes the error about the table that a row was to be stored in.
type violation func(table *catalog.Object) *pgerr.Error

// violations numbers the constraints of a target and of its leaves.
type violations []violation

func (v *violations) add(broken violation) expr.Expr {
	*v = append(*v, broken)
	return kernel.Int4(len(*v) - 1)
}

// constraintChecks returns the arm for NOT NULL and CHECK. It adds a column with the number of the first that is
// broken, so that the plan names the row, which the error shows, only once.
func (t *Target) constraintChecks(c change) (_ change, arm []expr.Expr, _ error) {
	var all violations
	none := expr.Null(types.Int4)
	arms, err := t.brokenConstraints(t, c.events == 0, c.row, &all)
	for i := 0; i < len(t.leaves) && err == nil; i++ {
		var own []expr.Expr
		l := t.leaves[i]
		if own, err = t.brokenConstraints(l.Target, c.events == 0, l.own(c.row), &all); own != nil {
			arms = append(arms, partition.Is(c.leaf, l.Table.OID), caseOf(own, none))
		}
	}
	if arms == nil || err != nil {
		return c, nil, err
	}
	input := plan.Extend(c.input)
	broken := input.Column(onlyWhere(c.keeps, caseOf(arms, none)))
	c.input = input.Node()
	tables := map[int64]*catalog.Object{}
	for _, table := range t.Catalog.Leaves(t.Table) { // a plan may be kept, and must not keep their rows
		tables[int64(table.OID)] = &catalog.Object{Schema: table.Schema, Name: table.Name}
	}
	leaf, shown := partition.OIDOf(t.Table.OID), c.row
	if t.Table.IsPartitioned() {
		leaf = c.leaf
	}
	if c.events == 0 {
		shown = nil
	}
	failure := t.failing(shown, func(n []int64) *pgerr.Error { return all[n[0]](tables[n[1]]) }, broken, leaf)
	return c, []expr.Expr{kernel.Not(kernel.IsNull(broken)), failure}, nil
}

// brokenConstraints returns arms that give a number: for the target's own, or for those that a leaf has besides.
func (t *Target) brokenConstraints(
	of *Target, isRewrite bool, row []expr.Expr, all *violations,
) (arms []expr.Expr, _ error) {
	for i, column := range of.columns {
		if !column.NotNull || of != t && t.columns[t.columnNamed(column.Name)].NotNull {
			continue
		}
		arms = append(arms, kernel.IsNull(row[i]), all.add(func(table *catalog.Object) *pgerr.Error {
			err := pgerr.New(pgerr.NotNullViolation,
				`null value in column "%s" of relation "%s" violates not-null constraint`, column.Name, table.Name)
			err.Schema, err.Table, err.Column = table.Schema, table.Name, column.Name
			return err
		}))
	}
	checks := slices.DeleteFunc(slices.Clone(of.Table.Constraints()), func(check catalog.Constraint) bool {
		isShared := of != t && t.Table.ConstraintNamed(check.Name) >= 0
		return check.Kind != catalog.Check || isShared || check.NotValid && isRewrite
	})
	slices.SortFunc(checks, func(a, b catalog.Constraint) int { return cmp.Compare(a.Name, b.Name) })
	message := `new row for relation "%s" violates check constraint "%s"`
	if isRewrite {
		message = `check constraint "%[2]s" of relation "%[1]s" is violated by some row`
	}
	for _, check := range checks {
		holds, err := t.StoredExpr(check.Check, of.Table, row)
		if err == nil {
			holds, err = t.Require(holds, types.Bool, "CHECK")
		}
		if err != nil {
			return nil, err
		}
		arms = append(arms, kernel.Not(holds), all.add(func(table *catalog.Object) *pgerr.Error {
			err := pgerr.New(pgerr.CheckViolation, message, table.Name, check.Name)
			return err.Violating(table.Schema, table.Name, check.Name)
		}))
	}
	return arms, nil
}
