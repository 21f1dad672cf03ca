package query

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Site is a call of a function, as the server's own languages see it.
type Site struct {
	*Analyzer
	Function *catalog.Object
	Result   types.Field
	// Declared has the types of all the parameters, in their order.
	Declared  []types.Field
	Arguments []*types.Type
	// IsConstant means that the arguments are the same for every row.
	IsConstant bool
	// Collation is the key of that which its parameters and variables take from the arguments.
	Collation string
}

// PrintedRecord is the result of a function that returns record, where nothing says which fields that has.
var PrintedRecord = types.New(types.Type{
	OID: types.AnyRecord.OID, Name: "record", Kind: types.KindBytes, Size: -1, Category: types.CategoryPseudo,
	Codec: types.Text.Codec, Incomparable: true,
})

// Volatilities has them by the words that declare them.
var Volatilities = map[string]expr.Volatility{"stable": expr.Stable, "volatile": expr.Volatile}

// Language returns a call of a function whose body a pack runs.
func (a *Analyzer) Language(o *catalog.Object, args []expr.Expr) (expr.Expr, error) {
	result, err := a.resultOf(o, o.Function().Result, args)
	if err != nil {
		return nil, err
	}
	if result.Type == types.Trigger {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	call, err := a.compile(o, args, result, nil)
	if err != nil {
		return nil, err
	}
	if outputs := o.Outputs(); len(outputs) == 1 && !o.Function().SetOf {
		a.outputNames[call] = outputs[0].Name
	}
	if o.Function().SetOf || catalog.IsOwnLanguage(o.Function().Language) {
		return call, nil
	}
	value, err := a.CheckFields(call)
	if err != nil {
		return nil, err
	}
	return a.Convert(value, result, extensions.Assignment)
}

// TriggerCall returns a call of a trigger's function for a row, which gives the row that the function returns.
func (a *Analyzer) TriggerCall(o *catalog.Object, t extensions.Trigger, old, new expr.Expr) (expr.Expr, error) {
	if o.Function().Language != "plpgsql" {
		return nil, pgerr.Unsupported("a trigger function in %s", o.Function().Language)
	}
	return a.compile(o, []expr.Expr{old, new}, types.Field{Type: new.Type(), Typmod: types.NoTypmod}, &t)
}

// CheckBody has a function's language look at it, for no call in particular.
func (a *Analyzer) CheckBody(o *catalog.Object) error {
	args, _ := a.TypedArguments(o.Signature())
	result, err := a.Resolver().Field(o.Function().Result)
	if err == nil && !catalog.IsOwnLanguage(o.Function().Language) {
		result, err = a.resultOf(o, o.Function().Result, args)
	}
	if err == nil {
		_, err = a.compile(o, args, result, nil)
	}
	return err
}

func (a *Analyzer) compile(
	o *catalog.Object, args []expr.Expr, result types.Field, trigger *extensions.Trigger,
) (*expr.Call, error) {
	r := o.Function()
	language, err := a.Registry.Language(r.Language)
	if err != nil {
		return nil, err
	}
	a.barriers.HasOutsiders = true
	site := &Site{Analyzer: a, Function: o, Result: result, Declared: a.declaredTypes(o, args), Arguments: coerce.TypesOf(args)}
	site.IsConstant = !slices.ContainsFunc(args, func(e expr.Expr) bool { return expr.Any(e, expr.Is[*expr.Column]) })
	site.Collation = collationOf(args...).Name
	// Two calls that are written alike must get one function, so that they are equal.
	key := fmt.Sprint(
		r.Language,
		o.OID,
		a.Role,
		a.Privileges.WillRun(),
		Fingerprint(shapesOf(args)...),
		site.IsConstant,
		site.Collation,
	)
	if known, ok := a.expansions[key]; ok && trigger == nil {
		return known.value.WithChildren(args).(*expr.Call), nil
	}
	source := extensions.Source{
		Name: o.Name, Body: o.Text().SQL, Result: result.Type, SetOf: r.SetOf, Strict: r.Strict, Trigger: trigger, Site: site,
	}
	for i, arg := range args {
		source.Params = append(source.Params, types.Field{Type: arg.Type(), Typmod: types.NoTypmod})
		if trigger == nil {
			source.Params[i].Name = r.Params[i].Name
		}
	}
	fn, err := language(source)
	if err != nil {
		return nil, err
	}
	if !catalog.IsOwnLanguage(r.Language) {
		fn.Definition.Volatility = Volatilities[r.Volatility]
	} else if a.ChangesRole() {
		fn.Definition.Volatility = expr.Volatile
	}
	call := fn.Call(result.Type, args...)
	a.expansions[key] = expansion{value: call}
	return call, nil
}

// declaredTypes leaves a polymorphic type as it is if the arguments do not settle it.
func (a *Analyzer) declaredTypes(o *catalog.Object, args []expr.Expr) (fields []types.Field) {
	declared, _ := a.TypedArguments(o.Signature())
	bound, _ := a.Rules.BindPolymorphic(coerce.TypesOf(declared), coerce.TypesOf(args[:len(declared)]))
	for _, p := range o.Declared() {
		f, _ := a.Resolver().Field(p.Type) // the overload could not have been made otherwise
		f.Name = p.Name
		if p.Argument >= 0 && f.Type != types.AnyRecord {
			f.Type = args[p.Argument].Type()
		} else if t, err := bound.Resolve(f.Type); err == nil && f.Type != types.AnyRecord {
			f.Type = t
		}
		fields = append(fields, f)
	}
	return fields
}

// Fingerprint returns a text that is the same for types that are, down to the names of their fields.
func Fingerprint(list ...*types.Type) (text string) {
	for _, t := range list {
		text += strconv.Itoa(int(t.OID)) + "("
		if t.Kind == types.KindArray {
			text += Fingerprint(t.Elem)
		}
		for _, f := range t.Fields {
			text += strconv.Quote(f.Name) + Fingerprint(f.Type)
		}
		text += ")"
	}
	return text
}
