package spark

import (
	"slices"
	"strconv"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/grammar"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// engine has Spark's rules for types, and builders the calls that mean more in its dialect than the pack's function
// does.
var (
	engine = &typing.Engine{Syntax: &grammar.Spark, BigintDigits: 20, NarrowsLiterals: true, WidensReals: true,
		TriesParts: true}
	builders map[string]typing.Builder
)

func init() { // they lead back to the engine
	engine.Result, engine.WithText, engine.CastScalar = decimalResult, withText, castScalar
	builders = typing.ByName(operators(), dialectCalls(), dialectAggregates(), dialectPercentiles(), dialectTimes(),
		dialectCollections(), orderingCalls())
}

func injectParser(x *ext.Extensions) {
	x.InjectParser(ext.Parser{Name: "spark", Parse: grammar.Spark.Parse, Rules: ext.Rules{
		IgnoresCase: true, SortsByOutputs: true, LateralAliases: true, StarArguments: true, ReplacesViews: true,
		ColumnName: columnName, Compare: compare, Unify: unify, Convert: engine.Cast,
		Modifier: engine.Modifier, SortKey: sortKey, MultipliesSets: true, KeysFirst: true,
		DropsTemporary: true, ReplacesOverloads: true, InfersResults: true,
		Variable: grammar.Variable, Shown: withoutCollations,
		Coerces: coercesInDialect,
		Call: func(c ext.Call) (expr.Expr, error) {
			engine.TypeLambdas(c)
			for i, arg := range c.Args {
				if arg.Type() == types.Bpchar { // whose padding counts
					c.Args[i] = kernel.Relabel(arg, types.Text)
				}
			}
			if slices.ContainsFunc(c.Args, isCollated) {
				return collatedCall(c)
			}
			return plainCall(c)
		},
	}})
}

// coercesInDialect lets the parts of arrays, maps and structs convert too.
func coercesInDialect(from, to *types.Type) bool {
	partCoerces := func(a, b types.Field) bool {
		return a.Type == b.Type || a.Type == types.Unknown || coercesInDialect(a.Type, b.Type)
	}
	switch {
	case from.Elem != nil && to.Elem != nil:
		return from.IsArray() == to.IsArray() && partCoerces(typing.Plain(from.Elem), typing.Plain(to.Elem))
	case from.Fields != nil && to.Fields != nil:
		return slices.EqualFunc(from.Fields, to.Fields, partCoerces)
	}
	return coerces(from, to) && to.Kind != types.KindInterval || from == types.Bytea && to == types.Text
}

func plainCall(c ext.Call) (expr.Expr, error) {
	if build := builders[c.Name]; build != nil {
		return build(c)
	}
	return apply(c)
}

func columnName(tree any, position int) string {
	switch {
	case tree == nil:
		return "col" + strconv.Itoa(position+1)
	case grammar.IsNamed(tree):
		return ""
	}
	return grammar.Describe(tree)
}

// decimalResult gives up decimals, down to six, for the digits before the point.
func decimalResult(operation string, a, b typing.Digits) typing.Digits {
	const fewestDecimals, most = 6, grammar.MostDigits
	d, kept := typing.Exact(operation, a, b), fewestDecimals
	switch operation {
	case "sum":
		return typing.Digits{Precision: min(a.Precision+10, most), Scale: a.Scale}
	case "*":
		d.Precision++
	case "/":
		d.Scale = max(fewestDecimals, a.Scale+b.Precision+1)
		d.Precision = a.Whole() + b.Scale + d.Scale
	case "common":
		kept = 0
	}
	if d.Precision > most {
		return typing.Digits{Precision: most, Scale: max(most-d.Whole(), min(d.Scale, kept))}
	}
	return d
}

// withText gives the type that a string is read as beside another.
func withText(other *types.Type) *types.Type {
	switch {
	case typing.IsInteger(other):
		return types.Int8
	case typing.IsNumber(other):
		return types.Float8
	case other == types.Bool || other == types.Bytea || other.Category == types.CategoryDateTime:
		return other
	}
	return nil
}
