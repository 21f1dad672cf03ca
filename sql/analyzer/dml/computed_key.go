package dml

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// IndexTerms returns an index's keys, and then what it includes, over a row of its table.
// Where is nil unless the index is partial.
func IndexTerms(
	a *query.Analyzer, n *pg.IndexStmt, table *catalog.Object, row []expr.Expr,
) (terms []expr.Expr, where expr.Expr, err error) {
	terms, err = lists.Map(slices.Concat(n.IndexParams, n.IndexIncludingParams), func(elem *pg.Node) (expr.Expr, error) {
		value := elem.GetIndexElem().Expr
		if value == nil {
			value = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(elem.GetIndexElem().Name)}, -1)
		}
		if collation := elem.GetIndexElem().Collation; collation != nil {
			value = &pg.Node{
				Node: &pg.Node_CollateClause{CollateClause: &pg.CollateClause{Arg: value, Collname: collation, Location: -1}},
			}
		}
		return a.OverColumns(value, "index expressions", table, row)
	})
	if n.WhereClause != nil && err == nil {
		if where, err = a.OverColumns(n.WhereClause, "index predicates", table, row); err == nil {
			where, err = a.Require(where, types.Bool, "WHERE")
		}
	}
	isMutable := func(e expr.Expr) bool { return IsMutable(a, e) }
	if err == nil && a.Recording != nil && slices.ContainsFunc(append(terms, where), isMutable) {
		err = pgerr.New(pgerr.InvalidObjectDefinition, "functions in an index must be marked IMMUTABLE")
	}
	return terms, where, err
}

// IsMutable reports that an expression which is being recorded may give one row different values at different times.
func IsMutable(a *query.Analyzer, e expr.Expr) bool {
	if e == nil {
		return false
	}
	// A function that is declared IMMUTABLE is taken at its word, but its body cannot be told from the rest by now.
	isVouchedFor := slices.ContainsFunc(a.Recording.Text.Uses, func(use catalog.Use) bool {
		o := a.Catalog.Object(use.OID)
		return o != nil && o.Function() != nil && o.Function().Volatility == "immutable"
	})
	isVolatile := func(e expr.Expr) bool {
		call, isCall := e.(*expr.Call)
		return isCall && call.Fn.Volatility == expr.Volatile || expr.Is[*expr.Subquery](e) && expr.IsVolatile(e)
	}
	return expr.Any(e, isVolatile) || !isVouchedFor && expr.Any(e, query.IsStableCall)
}

// ComputedKeys plans the values that some rows of its table have in a unique index which is partial or on expressions.
// Nil stands for all rows. It leaves out the values that cannot break the index.
// The last column has each row's position.
func ComputedKeys(a *query.Analyzer, index *catalog.Object, rows plan.Table) (plan.Node, error) {
	table := a.Catalog.Object(index.Owner)
	a.Tables[table] = rows
	r, err := a.ReadRelation(table)
	if err != nil {
		return nil, err
	}
	terms, where, err := keyTerms(a, index, query.Values(query.Visible(r.Fields)))
	if err != nil {
		return nil, err
	}
	position := query.WithPosition(r.Node)
	input := plan.Extend(plan.Where(r.Node, where))
	keys := input.Columns(terms)
	return plan.Select(input.Node(), append(keys, position)), nil
}

// storedTerms is [IndexTerms] for an index of the catalog, without what it includes.
func storedTerms(a *query.Analyzer, index *catalog.Object, row []expr.Expr) (terms []expr.Expr, where expr.Expr, _ error) {
	a = a.As(index.OwnedBy())
	a = a.Under(index.Text(), a.Privileges).WithoutGuard()
	statements, err := parser.Parse(index.Text().SQL)
	if err != nil {
		return nil, nil, err
	}
	n := statements[0].Node.GetIndexStmt()
	if terms, where, err = IndexTerms(a, n, a.Catalog.Object(index.Owner), row); err != nil {
		return nil, nil, err
	}
	return terms[:len(n.IndexParams)], where, nil
}

// keyTerms returns a row's key in a unique index, as it is compared, and the condition that it may break the index.
func keyTerms(a *query.Analyzer, index *catalog.Object, row []expr.Expr) (terms []expr.Expr, counts expr.Expr, _ error) {
	terms, where, err := storedTerms(a, index, row)
	if err != nil {
		return nil, nil, err
	}
	table := a.Catalog.Object(index.Owner)
	key := slices.IndexFunc(table.Constraints(), func(c catalog.Constraint) bool { return c.OID == index.OID })
	counts = expr.True
	for i, term := range terms {
		if err := kernel.CheckComparable(term.Type()); err != nil {
			return nil, nil, err
		}
		if terms[i] = a.Equated(term); key < 0 || !table.Constraints()[key].NullsNotDistinct {
			counts = expr.And(counts, kernel.Not(kernel.IsNull(term)))
		}
	}
	if where != nil { // the terms may fail on the other rows
		counts = &expr.Case{Args: []expr.Expr{where, counts, expr.False}}
	}
	return terms, counts, nil
}

// Repeated plans, for each sought value that [ComputedKeys] gives more than once, the least and the greatest of its
// positions.
func Repeated(values plan.Node, sought plan.Table) plan.Node {
	columns := values.Columns()
	keys, position := columns[:len(columns)-1], columns[len(columns)-1]
	scan := plan.ScanOf("keys", sought)
	matching := &plan.Join{Kind: plan.SemiJoin, Left: values, Right: scan}
	for i, key := range keys {
		matching.Condition = expr.And(matching.Condition, kernel.NotDistinct(key, scan.Out[i]))
	}
	least, greatest := expr.NewColumn(types.Int8, "min"), expr.NewColumn(types.Int8, "max")
	call := func(fn *expr.Function) *expr.Call {
		return &expr.Call{Fn: fn, T: types.Int8, Args: []expr.Expr{position}}
	}
	bounded := &plan.Aggregate{Input: matching, Keys: keys, Calls: []plan.AggregateCall{
		{Out: least, Call: call(kernel.MinOrMax("min", -1))},
		{Out: greatest, Call: call(kernel.MinOrMax("max", 1))},
	}}
	return plan.Select(plan.Where(bounded, kernel.Compare(expr.OpLess, least, greatest)), []*expr.Column{least, greatest})
}

// TermsOf returns a row's values in an index of the target or, if that is nil, in one of its keys.
func (t *Target) TermsOf(
	index *catalog.Object, key *catalog.Constraint, row []expr.Expr,
) (terms []expr.Expr, err error) {
	if index != nil {
		terms, _, err = storedTerms(t.Analyzer, index, row)
		return terms, err
	}
	for _, id := range key.Columns {
		terms = append(terms, row[t.Table.ColumnWith(id)])
	}
	return terms, nil
}
