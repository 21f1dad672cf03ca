package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// options are those of CREATE AGGREGATE or CREATE OPERATOR.
type options map[string]*pg.DefElem

// name returns the function that one of some options names, or nil.
func (o options) name(keys ...string) []string {
	for _, key := range keys {
		if o[key] != nil && o[key].Arg.GetTypeName() != nil {
			return syntax.Names(o[key].Arg.GetTypeName().Names)
		} else if o[key] != nil {
			return []string{syntax.OptionText(o[key])}
		}
	}
	return nil
}

// typeName returns the type that an option names, perhaps in a string, or nil.
func (o options) typeName(key string) *pg.TypeName {
	if o[key] == nil || o[key].Arg.GetTypeName() != nil {
		return o[key].GetArg().GetTypeName()
	}
	return &pg.TypeName{Names: syntax.StringNodes(o.name(key)), Typemod: types.NoTypmod, Location: o[key].Location}
}

var knownOptions = map[catalog.Kind][]string{
	catalog.Aggregate: {
		"sfunc", "stype", "initcond", "finalfunc", "finalfunc_modify", "combinefunc", "parallel", "sspace", "sortop",
		"finalfunc_extra", "basetype", "sfunc1", "stype1", "initcond1",
		"msfunc", "minvfunc", "mstype", "msspace", "minitcond", "mfinalfunc", "mfinalfunc_extra", "mfinalfunc_modify",
	},
	catalog.Operator: {
		"leftarg", "rightarg", "function", "procedure", "commutator", "negator", "restrict", "join", "hashes", "merges",
	},
}

// createFromOptions is CREATE AGGREGATE, CREATE OPERATOR and the others that share their syntax.
func createFromOptions(a *query.Analyzer, n *pg.DefineStmt) (command.Command, error) {
	switch n.Kind {
	case pg.ObjectType_OBJECT_COLLATION:
		return createCollation(a, n)
	case pg.ObjectType_OBJECT_TSCONFIGURATION:
		return createSearchConfig(a, n)
	case pg.ObjectType_OBJECT_TSDICTIONARY:
		return createSearchDictionary(a, n)
	}
	kind := catalog.Aggregate
	if n.Kind == pg.ObjectType_OBJECT_OPERATOR {
		kind = catalog.Operator
	} else if n.Kind != pg.ObjectType_OBJECT_AGGREGATE {
		return nil, pgerr.Unsupported("this form of CREATE %s", objectKind(n.Kind))
	}
	given := options{}
	for _, node := range n.Definition {
		option := node.GetDefElem()
		if !slices.Contains(knownOptions[kind], option.Defname) {
			return nil, pgerr.Unsupported("the option %s of an %s", option.Defname, kind)
		}
		given[strings.TrimSuffix(option.Defname, "1")] = option // as old aggregates spell some
	}
	o, err := newObject(a, kind, syntax.Names(n.Defnames), false)
	if err != nil {
		return nil, err
	}
	if given.name("sfunc", "function", "procedure") == nil {
		return nil, query.InvalidFunction("the function of an %s must be specified", kind)
	}
	bindings, err := a.Record("", func(a *query.Analyzer) error {
		if kind == catalog.Operator {
			return describeOperator(a, o, given)
		}
		return describeAggregate(a, o, n, given)
	})
	if err != nil {
		return nil, err
	}
	o.SetText(bindings)
	if old := sameOverload(a, o); old != nil && n.Replace {
		if err := checkRoutineReplacement(old, o); err != nil {
			return nil, err
		}
		if !isSameForm(old.Aggregate(), o.Aggregate()) {
			return nil, pgerr.New(pgerr.WrongObjectType, "cannot change routine kind")
		}
		o.OID = old.OID
		return replace(a, o)
	}
	return create(a, o, false)
}

// isSameForm reports that calls of one aggregate suit another, or that they are no aggregates.
func isSameForm(a, b *catalog.AggregateDetail) bool {
	return a == nil || a.IsOrderedSet == b.IsOrderedSet && a.DirectParams == b.DirectParams
}

// exactly finds a function as operators and aggregates name one: by its parameters' types, without casts.
// It also returns the type of the result.
func exactly(a *query.Analyzer, name []string, params []catalog.Param) (catalog.TypeRef, *expr.Function, error) {
	fields, err := lists.Map(params, func(p catalog.Param) (types.Field, error) { return a.Resolver().Field(p.Type) })
	if err != nil {
		return catalog.TypeRef{}, nil, err
	}
	shape := coerce.CallShape{}
	for _, f := range fields {
		shape.Types = append(shape.Types, f.Type)
	}
	tiers, err := a.Tiers(name)
	overloads := slices.Concat(tiers...)
	takesThem := func(fn *expr.Function) bool { return slices.EqualFunc(fn.Params, shape.Types, types.Same) }
	if i := slices.IndexFunc(overloads, takesThem); i >= 0 {
		a.NoteRoutine(name, overloads[i])
		return query.RefOfType(overloads[i].Result), overloads[i], nil
	}
	if err != nil {
		return catalog.TypeRef{}, nil, err
	}
	c, err := a.FindFunction(name, shape)
	if err != nil {
		return catalog.TypeRef{}, nil, err
	}
	bound, _ := a.Rules.BindPolymorphic(c.Params, shape.Types)
	result, err := bound.Resolve(c.Fn.Result)
	needsCast := func(param *types.Type) bool {
		return !param.IsPseudo() && !slices.ContainsFunc(shape.Types, func(given *types.Type) bool {
			return dml.HoldsAlike(param, given) && param.Size == given.Size
		})
	}
	if err != nil || slices.ContainsFunc(c.Params, needsCast) {
		call := query.DescribeCall(name, shape)
		return catalog.TypeRef{}, nil, pgerr.New(pgerr.UndefinedFunction, "function %s does not exist", call)
	}
	return query.RefOfType(result), c.Fn, nil
}

func describeOperator(a *query.Analyzer, o *catalog.Object, given options) (err error) {
	r := o.Operator()
	r.Calls = given.name("function", "procedure")
	if given["rightarg"] == nil {
		return query.InvalidFunction("operator right argument type must be specified")
	}
	for _, side := range []string{"leftarg", "rightarg"} {
		if given[side] != nil && err == nil {
			err = addParam(a, o, &pg.FunctionParameter{ArgType: given[side].Arg.GetTypeName()})
		}
	}
	if err == nil {
		r.Result, _, err = executable(a, r.Calls, r.Params)
	}
	if err != nil {
		return err
	}
	return checkOperatorHints(a, r, given)
}

// executable is [exactly] for a function that the current role must be allowed to call.
func executable(a *query.Analyzer, name []string, params []catalog.Param) (catalog.TypeRef, *expr.Function, error) {
	result, fn, err := exactly(a, name, params)
	if err != nil {
		return result, nil, err
	}
	if o := a.RoutineObjects[fn]; o != nil {
		return result, fn, a.Privileges.Rights().Check(o, catalog.Execute)
	}
	_, err = a.Permitted(fn)
	return result, fn, err
}

// estimators are the functions that RESTRICT and JOIN can name. This planner has no use for them.
var estimators = map[string][]string{
	"restrict": strings.Fields(`eqsel neqsel scalarltsel scalarlesel scalargtsel scalargesel matchingsel
areasel positionsel contsel likesel nlikesel iclikesel icnlikesel regexeqsel regexnesel icregexeqsel icregexnesel
prefixsel arraycontsel networksel rangesel multirangesel tsmatchsel`),
	"join": strings.Fields(`eqjoinsel neqjoinsel scalarltjoinsel scalarlejoinsel scalargtjoinsel scalargejoinsel
matchingjoinsel areajoinsel positionjoinsel contjoinsel likejoinsel nlikejoinsel iclikejoinsel icnlikejoinsel
regexeqjoinsel regexnejoinsel icregexeqjoinsel icregexnejoinsel prefixjoinsel arraycontjoinsel networkjoinsel
tsmatchjoinsel`),
}

// checkOperatorHints checks the options that only tell a planner about an operator.
func checkOperatorHints(a *query.Analyzer, r *catalog.OperatorDetail, given options) error {
	for _, option := range []string{"restrict", "join"} {
		if given[option] == nil {
			continue
		}
		name, builtin, err := a.BuiltinName(given.name(option))
		if err != nil {
			return err
		}
		if !builtin || !slices.Contains(estimators[option], name) {
			return pgerr.New(pgerr.UndefinedFunction, "estimator function %s does not exist", name)
		}
	}
	isBoolean := r.Result.Same(query.RefOfType(types.Bool))
	for _, option := range []string{"commutator", "negator", "restrict", "join", "merges", "hashes"} {
		switch {
		case given[option] == nil || given.isOff(option):
		case len(r.Params) != 2 && option != "negator" && option != "restrict":
			return query.InvalidFunction("only binary operators can have the option %s", option)
		case !isBoolean && option != "commutator":
			return query.InvalidFunction("only boolean operators can have the option %s", option)
		}
	}
	return nil
}

func (o options) isOff(key string) bool {
	on, err := number.ParseBool(strings.Join(o.name(key), "."))
	return err == nil && !on
}

// choice returns the value of an option that takes one of some words, or "" if it is not given.
func (o options) choice(key string, words ...string) (string, error) {
	word := strings.Join(o.name(key), ".")
	if o[key] != nil && !slices.Contains(words, word) {
		return "", syntax.Error(`parameter "%s" must be one of %s`, key, strings.ToUpper(strings.Join(words, ", ")))
	}
	return word, nil
}
