package query

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const mostArguments = 100

func (a *Analyzer) funcCall(s *Scope, n *pg.FuncCall) (expr.Expr, error) {
	before := a.builderCalls
	e, err := a.resolveCall(s, a.asPackFunction(n))
	if err != nil || a.builderCalls == before || !s.level.clause.isKey() || s.aliases.first {
		return e, err
	}
	if expr.IsVolatile(e) || expr.HasSubquery(e) || returnsSet(e) || s.level.calls(e) != 0 {
		return e, nil
	}
	// A builder may make its kernel anew each time. GROUP BY must still find two calls that are written alike equal.
	return s.firstLike(n, e), nil
}

func (a *Analyzer) resolveCall(s *Scope, n *pg.FuncCall) (expr.Expr, error) {
	args, err := a.callArguments(s, n)
	if err != nil {
		return nil, err
	}
	if len(args) > mostArguments && a.isPostgres() {
		return nil, pgerr.New(pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", mostArguments)
	}
	resolve := a.call
	if a.Dialect.Call != nil && len(n.Funcname) == 1 {
		resolve = a.dialectCall
	}
	call, err := resolve(s, n, args)
	if err == nil && call.Type() == types.AnyRecord && s.level.clause != fromFunction {
		if open, ok := call.(*expr.Call); ok && open.Fn.RunsStatements {
			return &expr.Call{T: PrintedRecord, Fn: open.Fn, Args: open.Args}, nil
		}
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"function returning record called in context that cannot accept type record")
	}
	return call, err
}

// call resolves a function whose arguments have been analyzed.
func (a *Analyzer) call(s *Scope, n *pg.FuncCall, args []expr.Expr) (expr.Expr, error) {
	order, err := a.sortItems(s, n.AggOrder)
	if err != nil {
		return nil, err
	}
	if n.AggWithinGroup {
		for _, key := range order {
			args = append(args, key.value)
		}
	}
	shape := coerce.CallShape{Types: coerce.TypesOf(args), Spread: n.FuncVariadic}
	if shape.Names, err = argumentNames(n.Args); err != nil {
		return nil, err
	}
	name := syntax.Names(n.Funcname)
	args = a.nestedArguments(name, shape, args)
	shape.Types = coerce.TypesOf(args)
	c, err := a.FindFunction(name, shape)
	isPlainUnary := len(args) == 1 && shape.Names == nil && !hasAggregateSyntax(n) && n.Over == nil
	if isPlainUnary && a.isPostgres() && (err != nil || c.Params[0] != shape.Types[0]) {
		if e, ok, err := a.callAsCastOrField(n, args[0], err == nil); ok {
			return e, err
		}
	}
	if err != nil {
		return nil, err
	}
	if c.Fn, err = a.byDomains(name, c, args); err != nil {
		return nil, err
	}
	if o := a.RoutineObjects[c.Fn]; o != nil && o.Kind == catalog.Procedure {
		return nil, pgerr.New(pgerr.WrongObjectType, "%s is a procedure", DescribeCall(name, shape)).
			WithHint("To call a procedure, use CALL.")
	}
	if err := a.checkPatternTrap(c.Fn, args); err != nil {
		return nil, err
	}
	a.noteCall(name, a.RoutineObjects[c.Fn], n.Location)
	a.noteMember(n.Location)
	args, result, err := a.arguments(c, args)
	if err != nil {
		return nil, err
	}
	call := &expr.Call{T: result, Fn: c.Fn, Args: args, Spread: shape.Spread}
	var built expr.Expr
	if c.Fn.Build != nil {
		if built, err = a.built(s, c.Fn, args); err != nil {
			return nil, err
		}
		if chosen, ok := built.(*expr.Call); ok && dependsOnClause(chosen.Fn) {
			call, built = new(*chosen), nil
		}
	}
	if call.Fn, err = a.collated(call.Fn, call.Args...); err != nil {
		return nil, err
	}
	if o := a.RoutineObjects[c.Fn]; o != nil && o.Aggregate() != nil && o.Aggregate().IsOrderedSet {
		return a.userOrderedSet(s, n, call)
	}
	if a.RoutineObjects[c.Fn] != nil {
		e, err := a.expand(call)
		expanded, isCall := e.(*expr.Call)
		if err != nil || !isCall || expanded.Fn.Scalar != nil {
			return e, cmp.Or(err, checkCallSyntax(n, call))
		}
		call, c.Fn = expanded, expanded.Fn
	}
	a.noteRoleChange(call)
	if err := checkCallSyntax(n, call); err != nil {
		return nil, err
	}
	resultType, written := call.T, *call
	if err := a.collateAggregate(call); err != nil {
		return nil, err
	}
	var out expr.Expr
	switch fn := call.Fn; {
	case n.Over != nil:
		out, err = a.windowCall(s, n, call)
	case fn.Aggregate != nil:
		out, err = a.aggregateCall(s, n, call, order)
	case fn.Set != nil && s.level.clause.allows&setKind == 0:
		return nil, setsNotAllowed(s.level.clause.Name)
	case built != nil:
		return a.compared(built)
	default:
		return a.checkResult(call, s.level.clause == fromFunction)
	}
	if err != nil {
		return nil, err
	}
	if call.T != resultType {
		out = kernel.Collate(out, resultType)
	}
	return withCollation(out, collationOf(&written)), nil
}

// dependsOnClause reports that a builder has chosen an aggregate, a window function or a collated one,
// whose call must still be completed like one that was written out.
func dependsOnClause(fn *expr.Function) bool {
	return fn.Aggregate != nil || fn.Window != nil || fn.Letters != expr.NoLetters
}

func setsNotAllowed(place string) error {
	return pgerr.New(pgerr.FeatureNotSupported, "set-returning functions are not allowed in %s", place)
}

// built runs a function's builder.
func (a *Analyzer) built(s *Scope, fn *expr.Function, args []expr.Expr) (expr.Expr, error) {
	a.builderCalls++
	if a.Registry.DialectOf(fn).NestedLists && !a.nestsLists { // its lambdas are analyzed only now
		a.nestsLists = true
		defer func() { a.nestsLists = false }()
	}
	e, err := fn.Build(binder{a, a.Registry.PackOf(fn)}, args)
	if err == nil && isSetCall(e) && s.level.clause.allows&setKind == 0 {
		return nil, setsNotAllowed(s.level.clause.Name)
	}
	return e, err
}

func argumentNames(args []*pg.Node) (list []string, err error) {
	for _, arg := range args {
		switch named := arg.GetNamedArgExpr(); {
		case named == nil && list != nil:
			return nil, syntax.Error("positional argument cannot follow named argument")
		case named == nil:
		case slices.Contains(list, named.Name):
			return nil, syntax.Error(`argument name "%s" used more than once`, named.Name)
		default:
			list = append(list, named.Name)
		}
	}
	return list, nil
}

// callAsCastOrField reads f(x) as x::f or as (x).f. A function that takes x
// after a conversion gives way only to a cast that needs no function.
func (a *Analyzer) callAsCastOrField(n *pg.FuncCall, arg expr.Expr, hasFunction bool) (_ expr.Expr, ok bool, _ error) {
	name := syntax.Names(n.Funcname)
	last, builtin, _ := a.BuiltinName(name)
	canCast := func(to *types.Type) bool { return a.CanCast(arg.Type(), to, extensions.Explicit) }
	to, err := a.namedType(name)
	isUserScalar := err == nil && to.Type.OID+to.Domain > catalog.FirstUserOID && to.Type.Kind != types.KindRecord
	if isUserScalar && !hasFunction && canCast(to.Type) {
		e, err := a.Convert(arg, to, extensions.Explicit)
		return e, true, err
	}
	if t := a.Registry.Type(last); t != nil && a.Reaches(t.Pack, name, builtin) && !t.IsPseudo() && canCast(t) {
		cast, _ := a.Registry.Cast(arg.Type(), t)
		if (cast.Fn == nil || !hasFunction) && arg.Type().Kind != types.KindRecord {
			e, err := a.Coerce(arg, t, extensions.Explicit)
			return e, true, err
		}
	}
	if hasFunction || len(name) > 1 {
		return nil, false, nil
	}
	found := a.findField(arg, last, n.Location)
	return found, found != nil, nil
}

// Tiers returns the overloads that a name may mean, in the order in which they are tried.
func (a *Analyzer) Tiers(qualified []string) ([][]*expr.Function, error) {
	schema, name, err := a.SplitName(qualified)
	switch {
	case err != nil:
		return nil, err
	case schema == "":
		tiers, own := a.Registry.Tiers(name, a.tieredPacks())
		tiers[own], err = a.userRoutines(catalog.Routines, qualified, tiers[own])
		if err != nil {
			return nil, err
		}
		return a.afterRegistered(name, tiers)
	case schema == catalog.SystemSchema:
		overloads := a.Registry.Functions(name, registry.CorePack, registry.PostgresPack)
		return [][]*expr.Function{a.withExtensionFunctions(qualified, overloads)}, nil
	case schema == catalog.InformationSchema:
		return [][]*expr.Function{a.Registry.Functions(schema+"."+name, registry.CorePack)}, nil
	case a.Registry.HasPack(schema):
		return a.schemaAndPack(qualified, a.Registry.Functions(name, schema))
	case !a.Catalog.HasSchema(schema) && a.bound == nil:
		return nil, catalog.NoSuchSchema(schema)
	}
	overloads, err := a.userRoutines(catalog.Routines, qualified, nil)
	return [][]*expr.Function{overloads}, err
}

// schemaAndPack serves a qualifier that is a pack's name. A schema of that name comes first, as it would in PostgreSQL.
func (a *Analyzer) schemaAndPack(qualified []string, inPack []*expr.Function) ([][]*expr.Function, error) {
	inSchema, err := a.userRoutines(catalog.Routines, qualified, nil)
	if pgerr.Is(err, pgerr.InsufficientPrivilege) && inPack != nil {
		err = nil
	}
	return [][]*expr.Function{inSchema, inPack}, err
}

// afterRegistered puts the session's own functions first. A stored text is every session's, so it cannot call them.
func (a *Analyzer) afterRegistered(name string, tiers [][]*expr.Function) ([][]*expr.Function, error) {
	own := slices.DeleteFunc(slices.Clone(a.Registered), func(fn *expr.Function) bool { return fn.Name != name })
	switch {
	case len(own) == 0 || a.bound != nil:
		return tiers, nil
	case a.Recording != nil:
		return nil, pgerr.Unsupported("storing a call of %s, which only this session has,", name)
	}
	a.barriers.HasOutsiders = true
	return slices.Insert(tiers, 0, own), nil
}

// EarlierPack returns the first pack before postgres that has a function, or "".
func (a *Analyzer) EarlierPack(name string) string {
	for _, pack := range a.Packs {
		if pack == registry.PostgresPack {
			break
		}
		if a.Registry.Functions(name, pack) != nil {
			return pack
		}
	}
	return ""
}

// asPackFunction lets an earlier pack have TRIM(x), which the grammar has given to pg_catalog.
func (a *Analyzer) asPackFunction(n *pg.FuncCall) *pg.FuncCall {
	trims := map[string]string{"btrim": "trim", "ltrim": "ltrim", "rtrim": "rtrim"}
	name := trims[syntax.Names(n.Funcname)[len(n.Funcname)-1]]
	if n.Funcformat != pg.CoercionForm_COERCE_SQL_SYNTAX || len(n.Args) != 1 || a.EarlierPack(name) == "" {
		return n
	}
	return &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(name)}, Args: n.Args, Location: n.Location}
}

// FindFunction chooses an overload, from the first tier that has one for the call.
func (a *Analyzer) FindFunction(qualified []string, call coerce.CallShape) (coerce.Candidate, error) {
	if err := a.checkPack("function", qualified); err != nil {
		return coerce.Candidate{}, err
	}
	tiers, err := a.Tiers(qualified)
	if err != nil {
		return coerce.Candidate{}, err
	}
	for _, tier := range tiers {
		switch found := a.Rules.Choose(tier, call); {
		case len(found) == 1:
			a.NoteRoutine(qualified, found[0].Fn)
			found[0].Fn, err = a.Permitted(found[0].Fn)
			return found[0], err
		case len(found) > 1:
			return coerce.Candidate{}, pgerr.New(pgerr.AmbiguousFunction,
				"function %s is not unique", DescribeCall(qualified, call)).
				WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
		}
	}
	return coerce.Candidate{}, a.noSuchFunction(qualified, call, len(slices.Concat(tiers...)) > 0)
}

// noSuchFunction hints at a pack that is off or, if nothing has the name, at a misspelling.
func (a *Analyzer) noSuchFunction(qualified []string, call coerce.CallShape, hasOverloads bool) error {
	name := qualified[len(qualified)-1]
	missing := pgerr.New(pgerr.UndefinedFunction, "function %s does not exist", DescribeCall(qualified, call))
	for _, pack := range a.Registry.PacksWith(name) {
		isOff := pack != registry.CorePack && !slices.Contains(a.Packs, pack)
		if isOff && len(a.Rules.Choose(a.Registry.Functions(name, pack), call)) > 0 {
			if a.Registry.IsRelocatable(pack) {
				return missing.WithHint(createExtensionHint, pack)
			}
			return missing.WithHint("It is in the pack %s, which is off. Run SET pgspark.packs = '%s', or call %s.%s.",
				pack, strings.Join(append(slices.Clone(a.Packs), pack), ","), pack, name)
		}
	}
	if pack := a.absentPack(); pack != "" && !hasOverloads {
		return missing.WithHint("It may be in the pack %s, which is on but which the server no longer has.", pack)
	}
	if similar := a.Registry.Similar(name, a.Packs); similar != "" && !hasOverloads {
		return missing.WithHint("Perhaps you meant %s.", similar)
	}
	return missing.WithHint(
		"No function matches the given name and argument types. You might need to add explicit type casts.")
}

// DescribeCall prints a call with its arguments' types, for an error.
func DescribeCall(name []string, call coerce.CallShape) string {
	args := make([]string, len(call.Types))
	firstNamed := len(args) - len(call.Names)
	for i, t := range call.Types {
		args[i] = t.String()
		if i >= firstNamed {
			args[i] = call.Names[i-firstNamed] + " => " + args[i]
		}
	}
	return strings.Join(name, ".") + "(" + strings.Join(args, ", ") + ")"
}

func hasAggregateSyntax(n *pg.FuncCall) bool {
	return n.AggStar || n.AggDistinct || n.AggOrder != nil || n.AggFilter != nil
}

// checkCallSyntax refuses what is written around a call but does not suit its function.
func checkCallSyntax(n *pg.FuncCall, call *expr.Call) error {
	fn := call.Fn
	wrong := func(format string) error { return pgerr.New(pgerr.WrongObjectType, format, fn.Name) }
	switch {
	case call.Spread && call.Args[len(call.Args)-1].Type().Kind != types.KindArray:
		return pgerr.New(pgerr.DatatypeMismatch, "VARIADIC argument must be an array")
	case fn.Window != nil && fn.Aggregate == nil && n.Over == nil:
		return wrong("window function %s requires an OVER clause")
	case fn.WithinGroup && !n.AggWithinGroup:
		return wrong("WITHIN GROUP is required for ordered-set aggregate %s")
	case fn.WithinGroup && n.Over != nil:
		return pgerr.New(pgerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", fn.Name)
	case n.AggWithinGroup && !fn.WithinGroup:
		return wrong("%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
	case fn.Aggregate != nil && len(call.Args) == 0 && !n.AggStar:
		return wrong("%s(*) must be used to call a parameterless aggregate function")
	case fn.Aggregate != nil || fn.Window != nil:
		return nil
	case n.Over != nil:
		return wrong("OVER specified, but %s is not a window function nor an aggregate function")
	case hasAggregateSyntax(n):
		return wrong("*, DISTINCT, ORDER BY or FILTER specified, but %s is not an aggregate function")
	}
	return nil
}

// apply calls a scalar function on arguments of its parameters' types.
func (a *Analyzer) apply(fn *expr.Function, result *types.Type, args []expr.Expr) (expr.Expr, error) {
	if fn.Build != nil {
		built, err := fn.Build(binder{a, a.Registry.PackOf(fn)}, args)
		if err != nil {
			return nil, err
		}
		return a.compared(built)
	}
	if a.RoutineObjects[fn] != nil {
		return a.expand(&expr.Call{T: result, Fn: fn, Args: args})
	}
	for len(args) < len(fn.Params) && !fn.Variadic {
		args = append(args, &expr.Const{T: types.Int4, Value: int64(types.NoTypmod)})
	}
	return &expr.Call{T: result, Fn: fn, Args: args}, nil
}

// Builtin resolves a function of pg_catalog for a construct of the grammar.
func (a *Analyzer) Builtin(name string, args ...expr.Expr) (*expr.Call, error) {
	return a.bind([]string{catalog.SystemSchema, name}, args)
}

func (a *Analyzer) bind(name []string, args []expr.Expr) (*expr.Call, error) {
	c, err := a.FindFunction(name, coerce.CallShape{Types: coerce.TypesOf(args)})
	if err != nil {
		return nil, err
	}
	args, result, err := a.arguments(c, args)
	return &expr.Call{T: result, Fn: c.Fn, Args: args}, err
}

func (a *Analyzer) findOperator(qualified []string, args []*types.Type) (c coerce.Candidate, err error) {
	symbol, builtin, err := a.BuiltinName(qualified)
	if err != nil && a.bound == nil {
		return c, err
	}
	if err := a.checkPack("operator", qualified); err != nil {
		return c, err
	}
	overloads := slices.DeleteFunc(slices.Clone(a.Registry.Operators(symbol)), func(fn *expr.Function) bool {
		return !a.Reaches(a.Registry.PackOf(fn), qualified, builtin)
	})
	if overloads, err = a.userRoutines(catalog.Operators, qualified, overloads); err != nil {
		return c, err
	}
	defer func() { a.NoteRoutine(qualified, c.Fn) }()
	args, _ = lists.Map(args, func(t *types.Type) (*types.Type, error) { return t.Shapeless(), nil })
	// A literal beside a typed operand is first taken for that type.
	exact := args
	if i := slices.Index(args, types.Unknown); i >= 0 && len(args) == 2 {
		exact = []*types.Type{args[1-i], args[1-i]}
	}
	isExact := func(param, arg *types.Type) bool {
		isSameUserType := param.OID > catalog.FirstUserOID && param.OID == arg.OID
		isRangeOfBoth := param == types.AnyRange && arg.Subtype != nil && exact[0] == exact[len(exact)-1]
		return param == arg || isSameUserType || isRangeOfBoth
	}
	for _, fn := range overloads {
		if slices.EqualFunc(fn.Params, exact, isExact) {
			return coerce.Candidate{Fn: fn, Params: fn.Params}, nil
		}
	}
	found := settleNested(a.Rules.Choose(overloads, coerce.CallShape{Types: args}), args)
	if len(found) == 1 {
		return found[0], nil
	}
	written := symbol + " " + args[len(args)-1].String()
	if len(args) == 2 {
		written = args[0].String() + " " + written
	}
	if len(found) > 1 {
		return coerce.Candidate{}, pgerr.New(pgerr.AmbiguousFunction, "operator is not unique: %s", written).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
	}
	return coerce.Candidate{}, pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", written).
		WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}

// Operator resolves and applies an operator to one or two operands.
func (a *Analyzer) Operator(symbol []string, args ...expr.Expr) (expr.Expr, error) {
	if a.Dialect.Compare != nil && isComparison(symbol) {
		return a.Dialect.Compare(a.plain(), symbol[0], args[0], args[1])
	}
	c, args, err := a.findNestedOperator(symbol, args)
	if err != nil {
		return nil, err
	}
	args, result, err := a.arguments(c, args)
	if err == nil {
		c.Fn, err = a.collated(c.Fn, args...)
	}
	if err != nil {
		return nil, err
	}
	e, err := a.apply(c.Fn, result, args)
	if call, isCall := e.(*expr.Call); isCall && err == nil && result.Kind == types.KindRecord {
		return a.checkResult(call, false)
	}
	return e, err
}

// binder implements [expr.Binder]. A pack's builder means PostgreSQL's functions,
// whatever packs are on, unless it names a pack as in "presto.f".
type binder struct {
	a *Analyzer
	// pack is that of the builder, if it has one.
	pack string
}

func (b binder) Call(name string, args ...expr.Expr) (expr.Expr, error) {
	qualified := strings.Split(name, ".")
	if len(qualified) == 1 {
		qualified = []string{catalog.SystemSchema, name}
	}
	call, err := b.a.bind(qualified, args)
	if err != nil {
		return nil, err
	}
	return b.a.apply(call.Fn, call.T, call.Args)
}

func (b binder) Operator(symbol string, args ...expr.Expr) (expr.Expr, error) {
	return b.a.Operator([]string{symbol}, args...)
}

func (b binder) Cast(e expr.Expr, to *types.Type) (expr.Expr, error) {
	return b.a.Coerce(e, to, extensions.Explicit)
}

func (b binder) Unify(list ...expr.Expr) ([]expr.Expr, error) { return b.a.unify(list, "argument") }

// arguments puts a call's arguments in the order of the parameters, with the defaults, and converts them.
func (a *Analyzer) arguments(c coerce.Candidate, given []expr.Expr) (args []expr.Expr, result *types.Type, err error) {
	args, params := slices.Clone(given), c.Params
	if declared := len(c.Fn.Params); c.Places != nil || len(given) < declared {
		args, params = make([]expr.Expr, declared), c.Fn.Params
		for i, literal := range c.Fn.Defaults {
			value, ok := literal.(expr.Expr)
			if !ok {
				value = &expr.Const{T: types.Unknown, Value: literal}
			}
			args[declared-len(c.Fn.Defaults)+i] = value
		}
		for i, arg := range given {
			if c.Places != nil {
				i = c.Places[i]
			}
			args[i] = arg
		}
		if last := declared - 1; c.Fn.Variadic && !slices.Contains(given, args[last]) && args[last].Type().IsArray() {
			params = append(params[:last:last], args[last].Type()) // the default is the whole array
		}
	}
	bound, _ := a.Rules.BindPolymorphic(params, coerce.TypesOf(args))
	for i, param := range params {
		if param, err = bound.Resolve(param); err == nil {
			args[i], err = a.asArgument(args[i], param)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if c.Fn.ResultOf != nil {
		result, err = c.Fn.ResultOf(args)
	} else if result, err = bound.Resolve(c.Fn.Result); c.Fn.Build != nil {
		err = nil // what a builder builds has its own type
	}
	return args, result, err
}
