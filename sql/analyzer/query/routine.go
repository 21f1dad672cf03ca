package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// userRoutines adds to some overloads the functions or operators of a name that were made with SQL.
// One whose parameters are those of an earlier overload is hidden by it.
func (a *Analyzer) userRoutines(
	class catalog.Class, name []string, overloads []*expr.Function,
) ([]*expr.Function, error) {
	objects, err := a.LookUp(class, name)
	for _, o := range objects {
		fn, err := a.routine(o)
		hasOthers := len(objects)+len(overloads) > 1
		if err != nil && hasOthers && a.bound == nil && a.takesAbsentType(o) {
			continue
		}
		if err != nil {
			return nil, err
		}
		overloads = withOverload(overloads, fn)
	}
	if class == catalog.Routines {
		overloads = a.withExtensionFunctions(name, overloads)
	}
	return overloads, err
}

// withOverload adds a function, unless an earlier one with the same parameters hides it.
func withOverload(overloads []*expr.Function, fn *expr.Function) []*expr.Function {
	hides := func(other *expr.Function) bool {
		return other.Variadic == fn.Variadic && slices.EqualFunc(other.Params, fn.Params, types.Same)
	}
	if slices.ContainsFunc(overloads, hides) {
		return overloads
	}
	return append(slices.Clip(overloads), fn)
}

// NoteRoutine records the use of an overload, if that was made with SQL.
func (a *Analyzer) NoteRoutine(name []string, fn *expr.Function) {
	if o := a.RoutineObjects[fn]; o != nil {
		a.note(o.Kind.Class(), name, o, nil)
	}
	a.notePack(a.Registry.PackOf(fn), name)
	if a.Recording != nil {
		a.Recording.lastChosen = fn
	}
}

// routine returns the overload for a stored function, aggregate or operator. Its body is left to [Analyzer.expand].
func (a *Analyzer) routine(o *catalog.Object) (*expr.Function, error) {
	signature := o.Signature()
	result, err := a.Resolver().Field(signature.Result)
	if err != nil {
		return nil, err
	}
	fn := &expr.Function{Name: o.Name, Result: result.Type, Variadic: signature.Variadic}
	fn.Strict = o.Kind == catalog.Function && o.Function().Strict
	for i, p := range signature.Params {
		isVariadic := signature.Variadic && i == len(signature.Params)-1
		if err := a.addParameter(fn, p, isVariadic); err != nil {
			return nil, err
		}
	}
	a.RoutineObjects[fn] = o
	return fn, nil
}

func (a *Analyzer) addParameter(fn *expr.Function, p catalog.Param, isVariadic bool) error {
	f, err := a.Resolver().Field(p.Type)
	if err != nil {
		return err
	}
	if isVariadic {
		f.Type = ElementOf(f.Type)
	}
	fn.Params = append(fn.Params, f.Type)
	fn.ParamNames = append(fn.ParamNames, p.Name)
	if p.Default == nil {
		return nil
	}
	value, err := a.StoredExpr(p.Default, nil, nil)
	if err == nil && isVariadic {
		value, err = a.variadicDefault(value, p.Type)
	}
	fn.Defaults = append(fn.Defaults, value)
	return err
}

// variadicDefault converts the default of a variadic parameter, which stands for the whole array, to the array's type.
func (a *Analyzer) variadicDefault(value expr.Expr, array catalog.TypeRef) (expr.Expr, error) {
	f, err := a.Resolver().Field(array)
	if err != nil || f.Type.IsPseudo() {
		return value, err
	}
	return a.Convert(value, f, extensions.Assignment)
}

// expand gives a call of a stored routine its meaning. Any other call is left as it is.
func (a *Analyzer) expand(call *expr.Call) (expr.Expr, error) {
	o := a.RoutineObjects[call.Fn]
	if o == nil {
		return call, nil
	}
	if o.Kind != catalog.Operator && a.Privileges.WillRun() && !a.Privileges.Rights().Has(o, catalog.Execute) {
		return nil, catalog.Denied(o)
	}
	r, args := o.Signature(), slices.Clone(call.Args)
	if last := len(r.Params) - 1; r.Variadic && !call.Spread && !args[last].Type().IsArray() {
		args = append(args[:last:last], kernel.MakeArray(types.ListOf(args[last].Type()), args[last:]))
	}
	for i, p := range r.Params {
		if f, err := a.Resolver().Field(p.Type); err == nil && f.Domain != 0 {
			if args[i], err = a.Convert(args[i], f, extensions.Implicit); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case o.Kind == catalog.Operator:
		return a.delegate(o, o.Operator().Calls, args...)
	case o.Kind == catalog.Aggregate:
		return a.userAggregate(o, args)
	case o.Function().Language != "sql" || o.Kind == catalog.Procedure:
		return a.Language(o, args)
	}
	return a.inline(o, args)
}

// delegate calls a function that an operator, a cast or an aggregate is bound to.
func (a *Analyzer) delegate(o *catalog.Object, name []string, args ...expr.Expr) (expr.Expr, error) {
	inner, err := a.enter(o, o.Text(), a.Privileges)
	if err != nil {
		return nil, err
	}
	scope := NewScope(nil).In(Clause{Name: "an " + string(o.Kind)})
	return inner.call(scope, &pg.FuncCall{Funcname: syntax.StringNodes(name)}, args)
}

// ResultOf returns the type of a function's result for some arguments.
func (a *Analyzer) ResultOf(o *catalog.Object, args []expr.Expr) (types.Field, error) {
	return a.resultOf(o, o.Signature().Result, args)
}

// resultOf returns the type that a routine's result or state has for some arguments. Several outputs make a record.
func (a *Analyzer) resultOf(o *catalog.Object, ref catalog.TypeRef, args []expr.Expr) (types.Field, error) {
	declared, _ := a.TypedArguments(o.Signature())
	bound, _ := a.Rules.BindPolymorphic(coerce.TypesOf(declared), coerce.TypesOf(args))
	resolve := func(p catalog.Param) (types.Field, error) {
		f, err := a.Resolver().Field(p.Type)
		f.Name = p.Name
		if err == nil {
			f.Type, err = bound.Resolve(f.Type)
		}
		return f, err
	}
	if len(o.Outputs()) == 0 || len(o.Outputs()) == 1 && o.Kind != catalog.Procedure {
		return resolve(catalog.Param{Type: ref})
	}
	fields, err := lists.Map(o.Outputs(), resolve)
	for i := range fields {
		fields[i].Name = cmp.Or(fields[i].Name, fmt.Sprint("column", i+1))
	}
	return types.Field{Type: types.RecordOf(fields...), Typmod: types.NoTypmod}, err
}

// ElementOf returns the type of a variadic parameter's arguments, or nil.
func ElementOf(array *types.Type) *types.Type {
	switch array {
	case types.AnyArray:
		return types.AnyElement
	case types.AnyCompatibleArray:
		return types.AnyCompatible
	}
	return array.Elem
}

// InvalidFunction is the error for a routine's definition.
func InvalidFunction(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidFunctionDefinition, format, args...)
}

// TypedArguments returns a column for each parameter. It returns false if their types depend on the call.
func (a *Analyzer) TypedArguments(r *catalog.Signature) ([]expr.Expr, bool) {
	args, err := lists.Map(r.Params, func(p catalog.Param) (expr.Expr, error) {
		f, err := a.Resolver().Field(p.Type)
		return expr.NewColumn(f.Type, p.Name), err
	})
	return args, err == nil && !slices.ContainsFunc(coerce.TypesOf(args), (*types.Type).IsPseudo)
}

// IsStableCall reports that an expression is a call whose result depends on the session or the statement.
func IsStableCall(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	if ok && kernel.IsCastViaText(call) {
		return dependsOnSession(call.T) || dependsOnSession(call.Args[0].Type())
	}
	return ok && call.Fn.Volatility == expr.Stable
}

// byDomains chooses among the overloads that differ from a chosen one only in domains, which resolution does not see.
// An argument's own domain suits best, and then the type under it.
func (a *Analyzer) byDomains(name []string, c coerce.Candidate, args []expr.Expr) (*expr.Function, error) {
	chosen := a.RoutineObjects[c.Fn]
	if chosen == nil || c.Places != nil {
		return c.Fn, nil
	}
	fit := func(o *catalog.Object) (sum int) {
		for i, p := range o.Signature().Params[:min(len(args), len(o.Signature().Params))] {
			switch f, _ := a.Resolver().Field(p.Type); f.Domain {
			case a.domainOf(args[i]).oid:
				sum += 2
			case 0:
				sum++
			}
		}
		return sum
	}
	best := c.Fn
	others, _ := a.LookUp(catalog.Routines, name)
	for _, o := range others {
		if o == chosen || fit(o) <= fit(a.RoutineObjects[best]) {
			continue
		}
		if fn, err := a.routine(o); err == nil && len(withOverload([]*expr.Function{c.Fn}, fn)) == 1 {
			best = fn
		}
	}
	if best == c.Fn {
		return best, nil
	}
	a.NoteRoutine(name, best)
	return a.Permitted(best)
}

// noteOperator records where an operator that was made with SQL is used, if that is what has just been chosen.
func (a *Analyzer) noteOperator(symbol []string, location int32) {
	if r := a.Recording; r != nil && a.RoutineObjects[r.lastChosen] != nil &&
		a.RoutineObjects[r.lastChosen].Kind == catalog.Operator {
		use := &r.Text.Uses[r.useOf(catalog.Operators, strings.Join(symbol, "."), a.RoutineObjects[r.lastChosen])]
		use.Calls = append(slices.Clip(use.Calls), location-r.start)
	}
}
