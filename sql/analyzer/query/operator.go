package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Equals is the name of the operator.
var Equals = []string{"="}

// operand is one side of a comparison: a value, or the fields of a row that is written out.
type operand struct {
	parts []expr.Expr
	isRow bool
}

func (a *Analyzer) operand(s *Scope, n *pg.Node) (operand, error) {
	if row := n.GetRowExpr(); row != nil {
		parts, err := a.Expanded(s, row.Args)
		return operand{parts, true}, err
	}
	e, err := a.Expr(s, n)
	return operand{parts: []expr.Expr{e}}, err
}

func (a *Analyzer) valueOf(o operand) (expr.Expr, error) {
	if !o.isRow {
		return o.parts[0], nil
	}
	parts, err := lists.Map(o.parts, a.resolveUnknown)
	return a.row(parts), err
}

// onceEach is [expr.Once] for all the parts of an operand.
func onceEach(o operand, build func(operand) (expr.Expr, error)) (expr.Expr, error) {
	named := operand{slices.Clone(o.parts), o.isRow}
	var from func(i int) (expr.Expr, error)
	from = func(i int) (expr.Expr, error) {
		if i == len(o.parts) {
			return build(named)
		}
		return expr.Once(o.parts[i], func(part expr.Expr) (expr.Expr, error) {
			named.parts[i] = withCollation(part, collationOf(o.parts[i]))
			return from(i + 1)
		})
	}
	return from(0)
}

func (a *Analyzer) operatorExpr(s *Scope, n *pg.A_Expr) (expr.Expr, error) {
	defer a.noteMember(n.Location)
	symbol := syntax.Names(n.Name)
	defer a.noteOperator(symbol, n.Location)
	if n.Lexpr == nil {
		arg, err := a.Expr(s, n.Rexpr)
		if err != nil {
			return nil, err
		}
		return a.Operator(symbol, arg)
	}
	link := n.Rexpr.GetSubLink()
	isRowAndSubquery := n.Lexpr.GetRowExpr() != nil && link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK
	if n.Kind == pg.A_Expr_Kind_AEXPR_OP && isRowAndSubquery {
		return a.compareWithSubquery(s, symbol, n.Lexpr, link)
	}
	nodes := []*pg.Node{n.Lexpr, n.Rexpr}
	if list := n.Rexpr.GetList(); list != nil {
		nodes = append(nodes[:1], list.Items...)
	}
	operands, err := lists.Map(nodes, func(n *pg.Node) (operand, error) { return a.operand(s, n) })
	if err != nil {
		return nil, err
	}
	left, right := operands[0], operands[1]
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return a.quantified(symbol, left, right.parts[0], n.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL)
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		same, err := a.notDistinct(left, right)
		return NegatedIf(n.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT, same), err
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return a.nullIf(left, right)
	case pg.A_Expr_Kind_AEXPR_IN:
		if err := a.comparedAlike(operands); err != nil {
			return nil, err
		}
		return onceEach(left, func(left operand) (expr.Expr, error) { return a.inList(symbol, left, operands[1:]) })
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return onceEach(left, func(left operand) (expr.Expr, error) {
			return a.between(n.Kind, left, right, operands[2])
		})
	}
	return a.binary(symbol, left, right)
}

// binary applies an operator, field by field if both sides are rows that are written out.
func (a *Analyzer) binary(symbol []string, left, right operand) (expr.Expr, error) {
	if left.isRow && right.isRow {
		return a.compareRows(symbol, left, right)
	}
	args, err := lists.Map([]operand{left, right}, a.valueOf)
	if err != nil {
		return nil, err
	}
	return a.Operator(symbol, args...)
}

func (a *Analyzer) pairwise(
	left, right operand, build func(l, r expr.Expr) (expr.Expr, error),
) (tests []expr.Expr, err error) {
	if len(left.parts) != len(right.parts) {
		return nil, syntax.Error("unequal number of entries in row expressions")
	}
	tests = make([]expr.Expr, len(left.parts))
	for i := range tests {
		if tests[i], err = build(left.parts[i], right.parts[i]); err != nil {
			return nil, err
		}
		if t := tests[i].Type(); t != types.Bool {
			return nil, pgerr.New(pgerr.DatatypeMismatch,
				"row comparison operator must yield type boolean, not type %s", t)
		}
	}
	return tests, nil
}

func (a *Analyzer) compareRows(symbol []string, left, right operand) (expr.Expr, error) {
	fieldwise := func(symbol ...string) ([]expr.Expr, error) {
		return a.pairwise(left, right, func(l, r expr.Expr) (expr.Expr, error) { return a.Operator(symbol, l, r) })
	}
	tests, err := fieldwise(symbol...)
	last := symbol[len(symbol)-1]
	switch {
	case err != nil:
		return nil, err
	case len(tests) == 0:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "cannot compare rows of zero length")
	case last == "=" || len(tests) == 1:
		return expr.And(tests...), nil
	case last == "<>":
		return expr.Or(tests...), nil
	case !slices.Contains([]string{"<", "<=", ">", ">="}, last):
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"could not determine interpretation of row comparison operator %s", last)
	}
	// The first pair that is not equal decides, and gives NULL if it holds one.
	return onceEach(left, func(l operand) (expr.Expr, error) {
		return onceEach(right, func(r operand) (expr.Expr, error) {
			left, right = l, r
			tests, _ := fieldwise(symbol...)
			ties, err := fieldwise("=")
			var args []expr.Expr
			for i := 0; i < len(tests)-1 && err == nil; i++ {
				args = append(args, kernel.Not(kernel.IsTrue(ties[i])), tests[i])
			}
			return &expr.Case{Args: append(args, tests[len(tests)-1])}, err
		})
	})
}

func isNullLiteral(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && c.T == types.Unknown && c.Value == nil
}

func (a *Analyzer) notDistinct(left, right operand) (expr.Expr, error) {
	if left.isRow != right.isRow {
		sides, err := lists.Map([]operand{left, right}, a.valueOf)
		if err != nil {
			return nil, err
		}
		left, right = operand{parts: sides[:1]}, operand{parts: sides[1:]}
	}
	tests, err := a.pairwise(left, right, func(l, r expr.Expr) (expr.Expr, error) {
		switch {
		case isNullLiteral(r):
			return kernel.IsNull(l), nil
		case isNullLiteral(l):
			return kernel.IsNull(r), nil
		case a.Dialect.Compare != nil:
			return a.Dialect.Compare(a.plain(), "is not distinct from", l, r)
		}
		equal, err := a.Operator(Equals, l, r)
		if args, ok := expr.AsOp(equal, expr.OpEqual); ok && err == nil {
			return kernel.NotDistinct(args[0], args[1]), nil
		}
		return &expr.Coalesce{Args: []expr.Expr{equal, expr.And(kernel.IsNull(l), kernel.IsNull(r))}}, err
	})
	return expr.And(tests...), err
}

// nullIf gives its first argument in the type in which = takes it.
func (a *Analyzer) nullIf(left, right operand) (expr.Expr, error) {
	args, err := lists.Map([]operand{left, right}, a.valueOf)
	if err != nil {
		return nil, err
	}
	c, err := a.findOperator(Equals, coerce.TypesOf(args))
	if err != nil {
		return nil, err
	}
	if args, _, err = a.arguments(c, args); err != nil {
		return nil, err
	}
	return expr.Once(args[0], func(value expr.Expr) (expr.Expr, error) {
		equal, err := a.apply(c.Fn, types.Bool, []expr.Expr{value, args[1]})
		return &expr.Case{Args: []expr.Expr{equal, expr.Null(value.Type()), value}}, err
	})
}

func (a *Analyzer) between(kind pg.A_Expr_Kind, value, low, high operand) (expr.Expr, error) {
	negate := kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN || kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	within := func(low, high operand) (expr.Expr, error) {
		above, err := a.binary([]string{">="}, value, low)
		if err != nil {
			return nil, err
		}
		below, err := a.binary([]string{"<="}, value, high)
		return expr.And(above, below), err
	}
	if kind == pg.A_Expr_Kind_AEXPR_BETWEEN || kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN {
		test, err := within(low, high)
		return NegatedIf(negate, test), err
	}
	return onceEach(low, func(low operand) (expr.Expr, error) {
		return onceEach(high, func(high operand) (expr.Expr, error) {
			ascending, err := within(low, high)
			if err != nil {
				return nil, err
			}
			descending, err := within(high, low)
			return NegatedIf(negate, expr.Or(ascending, descending)), err
		})
	})
}

// inList plans IN. The items that use no column are compared as one array, if they have a common type.
// The rest are compared one by one.
func (a *Analyzer) inList(symbol []string, left operand, list []operand) (expr.Expr, error) {
	negate := symbol[0] == "<>"
	var constants, tests []expr.Expr
	isConstant := func(o operand) bool {
		return !o.isRow && !expr.Any(o.parts[0], expr.Is[*expr.Column])
	}
	for _, o := range list {
		if isConstant(o) {
			constants = append(constants, o.parts[0])
		}
	}
	if len(constants) > 1 && !left.isRow {
		given := append(coerce.TypesOf(left.parts), coerce.TypesOf(constants)...)
		common, clash := a.Rules.CommonType(given)
		misfits := func(t *types.Type) bool { return !a.Rules.CoercesTo(t, common) }
		hasArray := clash == nil && common.Array() != nil && common.Kind != types.KindRecord
		// A dialect may have its own idea of which floats are equal.
		hasArray = hasArray && (a.Dialect.Compare == nil || common.Kind != types.KindFloat)
		if hasArray && !slices.ContainsFunc(given, misfits) {
			elems, err := lists.Map(constants, func(e expr.Expr) (expr.Expr, error) {
				return a.Coerce(e, common, extensions.Implicit)
			})
			if err != nil {
				return nil, err
			}
			test, err := a.quantified(Equals, left, kernel.MakeArray(common.Array(), elems), false)
			if err != nil {
				return nil, err
			}
			tests = append(tests, test)
			list = slices.DeleteFunc(list, isConstant)
		}
	}
	rest, err := lists.Map(list, func(o operand) (expr.Expr, error) { return a.binary(Equals, left, o) })
	return NegatedIf(negate, expr.Or(append(tests, rest...)...)), err
}

// quantified builds x op ANY (array) or x op ALL (array).
func (a *Analyzer) quantified(symbol []string, left operand, array expr.Expr, all bool) (expr.Expr, error) {
	value, err := a.valueOf(left)
	if err != nil {
		return nil, err
	}
	array = withOpenLists(array)
	elemType := array.Type()
	if elemType != types.Unknown {
		if elemType = elemType.Elem; elemType == nil {
			return nil, pgerr.New(pgerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
		}
	}
	c, err := a.findOperator(symbol, []*types.Type{value.Type(), elemType})
	if err != nil {
		return nil, err
	}
	args, result, err := a.arguments(c, []expr.Expr{value, expr.Null(elemType)})
	if err != nil {
		return nil, err
	}
	if result != types.Bool {
		return nil, pgerr.New(pgerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	arrayType, err := coerce.ArrayOf(args[1].Type())
	if err == nil {
		array, err = a.Coerce(array, arrayType, extensions.Implicit)
	}
	if err == nil {
		c.Fn, err = a.collated(c.Fn, args[0], array)
	}
	if err != nil {
		return nil, err
	}
	collation := collationOf(args[0], array)
	return expr.Once(args[0], func(value expr.Expr) (expr.Expr, error) {
		tests, err := mapElements(array, types.Bool.Array(), func(elem expr.Expr) (expr.Expr, error) {
			elem = withCollation(elem, collation)
			test, err := a.apply(c.Fn, result, []expr.Expr{value, elem})
			return NegatedIf(all, test), err
		})
		return NegatedIf(all, kernel.AnyTrue(tests)), err
	})
}
