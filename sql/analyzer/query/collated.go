package query

// The engine sorts and compares text by code point. Where a collation says otherwise, the analyzer takes the operands
// to a type that compares as the collation does, and any result back again.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/collation"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Comparison has the types in which some values are sorted, and tested for equality. Nil stands for their own.
type Comparison struct{ Ordered, Equated *types.Type }

// ComparisonOf is for values of one type.
func (a *Analyzer) ComparisonOf(values ...expr.Expr) (how Comparison, _ error) {
	t := values[0].Type()
	if t.Kind == types.KindRecord {
		return a.comparisonOfRows(values)
	}
	if typeCollation(t) == "" || cmp.Or(t.Elem, t).OID >= types.FirstPackOID {
		return how, nil
	}
	derived := collationOf(values...)
	if derived == (expr.Collation{Name: defaultCollation}) {
		return how, nil
	}
	c := a.Catalog.Collation(derived.Name)
	if !c.IsByCodePoint() {
		how.Ordered = c.TypeFor(t)
	}
	if c.IsNondeterministic {
		how.Equated = how.Ordered
	}
	return how, a.checkDetermined(derived)
}

// comparisonOfKey is for what rows are sorted or grouped by, where two collations are a mismatch.
func (a *Analyzer) comparisonOfKey(e expr.Expr) (Comparison, error) {
	how, err := a.ComparisonOf(e)
	if pgerr.Is(err, pgerr.IndeterminateCollation) {
		err = pgerr.New(pgerr.CollationMismatch, "%s", pgerr.From(err).Message).WithHint("Add a COLLATE clause.")
	}
	return how, err
}

// comparisonOfRows knows the collations of a row that is written out, and of a named type's columns.
func (a *Analyzer) comparisonOfRows(rows []expr.Expr) (how Comparison, _ error) {
	t := rows[0].Type()
	ordered, equated := slices.Clone(t.Fields), slices.Clone(t.Fields)
	for i := range t.Fields {
		var fields []expr.Expr
		for _, row := range rows {
			if written, ok := kernel.AsRecord(row); ok {
				fields = append(fields, written[i])
			} else {
				fields = append(fields, a.fieldOf(row, i))
			}
		}
		own, err := a.ComparisonOf(fields...)
		if err != nil {
			return how, err
		}
		if own.Ordered != nil {
			ordered[i].Type = own.Ordered
			how.Ordered = types.RecordOf(ordered...)
		}
		if own.Equated != nil {
			equated[i].Type = own.Equated
			how.Equated = types.RecordOf(equated...)
		}
	}
	return how, nil
}

// Equated returns a value in the type in which it is tested for equality.
func (a *Analyzer) Equated(e expr.Expr) expr.Expr {
	how, _ := a.ComparisonOf(e) // the caller reports a mismatch
	return kernel.Collate(e, how.Equated)
}

func collateAll(list []expr.Expr, t *types.Type) []expr.Expr {
	list = slices.Clone(list)
	for i, e := range list {
		if typeCollation(e.Type()) != "" && e.Type() != types.Unknown {
			list[i] = kernel.Collate(e, t)
		}
	}
	return list
}

// compared has a comparison follow the collation of its operands, and leaves any other expression as it is.
func (a *Analyzer) compared(e expr.Expr) (expr.Expr, error) {
	op, left, right, isComparison := kernel.AsComparison(e)
	if !isComparison {
		return e, nil
	}
	how, err := a.ComparisonOf(left, right)
	t := how.Ordered
	if op == expr.OpEqual || op == expr.OpNotEqual {
		t = how.Equated
	}
	if t == nil {
		return e, err
	}
	return kernel.Compare(op, kernel.Collate(left, t), kernel.Collate(right, t)), err
}

// collateAggregate is for min, max and the ordered-set aggregates, which compare their arguments themselves.
func (a *Analyzer) collateAggregate(call *expr.Call) error {
	op := call.Fn.Op
	if op != expr.OpMin && op != expr.OpMax && !call.Fn.WithinGroup || len(call.Args) == 0 {
		return nil
	}
	call.Args = slices.Clone(call.Args)
	for i, arg := range slices.Backward(call.Args) {
		how, err := a.ComparisonOf(arg)
		if err != nil {
			return err
		}
		if how.Ordered == nil {
			continue
		}
		call.Args[i] = kernel.Collate(arg, how.Ordered)
		if direct := i - len(call.Args)/2; call.Fn.Variadic && direct >= 0 {
			call.Args[direct] = collateAll(call.Args[direct:direct+1], how.Ordered)[0]
		}
		switch {
		case call.T == arg.Type():
			call.T = how.Ordered
		case call.T.Elem == arg.Type():
			call.T = how.Ordered.Array()
		}
		if !call.Fn.WithinGroup {
			call.Fn = kernel.MinOrMax(call.Fn.Name, map[expr.Op]int{expr.OpMin: -1, expr.OpMax: 1}[op])
		}
	}
	return nil
}

// distinctRows keeps one of each set of rows that are equal.
func distinctRows(input plan.Node, columns []*expr.Column, equated []expr.Expr) plan.Node {
	if slices.Equal(plan.AsExprs(columns), equated) {
		return &plan.Aggregate{Input: input, Keys: columns}
	}
	keyed := plan.Extend(input)
	keys, sorted := keyed.Columns(equated), &plan.Sort{}
	for _, key := range keys {
		sorted.Keys = append(sorted.Keys, plan.SortKey{Column: key})
	}
	sorted.Input = keyed.Node()
	return plan.Select(&plan.Unique{Input: sorted, Keys: keys}, columns)
}

// equatedLike returns some columns in the types in which others, which stand for them, are tested for equality.
func (a *Analyzer) equatedLike(columns, models []*expr.Column) []expr.Expr {
	equated := plan.AsExprs(columns)
	for i, model := range models {
		if t := a.Equated(model).Type(); t != model.T {
			equated[i] = kernel.Collate(columns[i], t)
		}
	}
	return equated
}

var searchFunctions = []string{
	"strpos", "position", "replace", "split_part", "string_to_array", "string_to_table", "starts_with", "substring",
}

// checkSearchable refuses to look for a part of a text, where texts of different bytes may be equal.
func (a *Analyzer) checkSearchable(fn *expr.Function, args []expr.Expr) error {
	isPattern := strings.Contains(fn.Name, "like") || strings.Contains(fn.Name, "regex")
	if len(args) < 2 || typeCollation(args[1].Type()) == "" || !isPattern && !slices.Contains(searchFunctions, fn.Name) {
		return nil
	}
	if a.Catalog.Collation(collationOf(args...).Name).IsNondeterministic {
		return pgerr.New(pgerr.FeatureNotSupported, "nondeterministic collations are not supported for searches within a text")
	}
	return nil
}

// recasing returns upper, lower or initcap as ICU has it for a locale, where one letter may become two.
// It is nil for any other.
func recasing(name, locale string) *expr.Function {
	recase := collation.Recasing(name, locale)
	if recase == nil {
		return nil
	}
	return extensions.Func1(name, func(s string) (string, error) { return recase(s), nil }).Infallible().Definition
}
