package ddl

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// signatureType reads a type of a signature, which in PostgreSQL has no modifier.
func signatureType(a *query.Analyzer, n *pg.TypeName) (catalog.TypeRef, error) {
	f, err := a.TypeName(n)
	if n.PctType {
		f, err = a.TypeOfColumn(syntax.Names(n.Names))
	}
	if err != nil {
		return catalog.TypeRef{}, err
	}
	if a.Dialect.Modifier == nil || f.Type != types.Numeric { // a dialect computes with the digits of a result
		f.Typmod = types.NoTypmod
	}
	return catalog.RefOf(f), nil
}

func addParams(a *query.Analyzer, routine *catalog.Object, params []*pg.Node) error {
	for _, node := range params {
		if err := addParam(a, routine, node.GetFunctionParameter()); err != nil {
			return err
		}
	}
	return nil
}

var modeLetters = map[pg.FunctionParameterMode]string{
	pg.FunctionParameterMode_FUNC_PARAM_OUT: "o", pg.FunctionParameterMode_FUNC_PARAM_INOUT: "b",
	pg.FunctionParameterMode_FUNC_PARAM_VARIADIC: "v", pg.FunctionParameterMode_FUNC_PARAM_TABLE: "t",
}

func addParam(a *query.Analyzer, routine *catalog.Object, n *pg.FunctionParameter) (err error) {
	r, p := routine.Signature(), catalog.Param{Name: n.Name}
	if p.Type, err = signatureType(a, n.ArgType); err != nil {
		return err
	}
	isVariadic := n.Mode == pg.FunctionParameterMode_FUNC_PARAM_VARIADIC
	isOutput := n.Mode == pg.FunctionParameterMode_FUNC_PARAM_OUT || n.Mode == pg.FunctionParameterMode_FUNC_PARAM_TABLE
	if function := routine.Function(); function != nil { // the grammar gives no other routine an output
		function.Modes += cmp.Or(modeLetters[n.Mode], "i")
		if isOutput || n.Mode == pg.FunctionParameterMode_FUNC_PARAM_INOUT {
			if p.Name != "" &&
				slices.ContainsFunc(function.Outputs, func(other catalog.Param) bool { return other.Name == p.Name }) {
				return query.InvalidFunction(`parameter name "%s" used more than once`, p.Name)
			}
			function.Outputs = append(function.Outputs, p)
		}
	}
	switch t, _ := a.Resolver().Field(p.Type); {
	case n.ArgType.Setof:
		return query.InvalidFunction("functions cannot accept set arguments")
	case isOutput && n.Defexpr != nil:
		return query.InvalidFunction("only input parameters can have default values")
	case isOutput && routine.Kind != catalog.Procedure:
		return nil
	case r.Variadic:
		return query.InvalidFunction("VARIADIC parameter must be the last input parameter")
	case isVariadic && query.ElementOf(t.Type) == nil:
		return query.InvalidFunction("VARIADIC parameter must be an array")
	case p.Name != "" && slices.ContainsFunc(r.Params, func(other catalog.Param) bool { return other.Name == p.Name }):
		return query.InvalidFunction(`parameter name "%s" used more than once`, p.Name)
	case n.Defexpr == nil && len(r.Params) > 0 && r.Params[len(r.Params)-1].Default != nil:
		return query.InvalidFunction("input parameters after one with a default value must also have defaults")
	case n.Defexpr != nil && t.Type.IsPseudo():
		p.Default, err = a.RecordExpr(n.Defexpr, func(a *query.Analyzer, value *pg.Node) error {
			_, err := a.OverColumns(value, "DEFAULT expressions", nil, nil)
			return err
		})
	case n.Defexpr != nil:
		p.Default, err = recordDefault(a, n.Defexpr, catalog.Column{Name: p.Name, Type: p.Type}, nil)
	}
	r.Params = append(r.Params, p)
	r.Variadic = isVariadic
	return err
}

// routineOptions returns the body, if it is given as a string.
func routineOptions(a *query.Analyzer, o *catalog.Object, options []*pg.Node) (body *string, err error) {
	r := o.Function()
	for _, node := range options {
		option := node.GetDefElem()
		if o.Kind == catalog.Procedure && !slices.Contains([]string{"as", "language", "security", "set"}, option.Defname) {
			return nil, query.InvalidFunction("invalid attribute in procedure definition")
		}
		switch option.Defname {
		case "set":
			r.Settings, err = withStoredSetting(a, r.Settings, option.Arg.GetVariableSetStmt())
		case "as":
			if len(option.Arg.GetList().Items) > 1 {
				return nil, query.InvalidFunction("only one AS item is needed")
			}
			body = &syntax.Names(option.Arg.GetList().Items)[0]
		case "language":
			r.Language = strings.ToLower(syntax.OptionText(option))
		case "volatility":
			r.Volatility = syntax.OptionText(option)
		case "strict":
			r.Strict = option.Arg.GetBoolean().GetBoolval()
		case "security":
			r.SecurityDefiner = option.Arg.GetBoolean().GetBoolval()
		case "leakproof":
			r.Leakproof = option.Arg.GetBoolean().GetBoolval()
			if r.Leakproof {
				err = a.Privileges.NeedSuperuser("define a leakproof function")
			}
		case "parallel", "cost", "rows":
			err = setPlannerHint(r, option)
		default:
			err = pgerr.Unsupported("a function with the option %s", strings.ToUpper(option.Defname))
		}
		if err != nil {
			return nil, err
		}
	}
	isSet := func(n *pg.Node) bool { return n.GetDefElem().Defname == "set" }
	err = syntax.CheckNotRepeated(slices.DeleteFunc(slices.Clone(options), isSet))
	_, languageErr := a.Registry.Language(r.Language)
	isUntrusted := !catalog.IsOwnLanguage(r.Language) && r.Language != "" && !pgerr.Is(languageErr, pgerr.UndefinedObject)
	if body != nil && isUntrusted {
		err = cmp.Or(err, a.Privileges.NeedSuperuser("write a function in "+r.Language))
	}
	return body, err
}

var parallelModes = []string{"safe", "restricted", "unsafe"}

// setPlannerHint keeps an option that changes no result, and that this planner has no use for.
func setPlannerHint(r *catalog.FunctionDetail, option *pg.DefElem) error {
	value := syntax.OptionText(option)
	amount, _ := strconv.ParseFloat(value, 64)
	switch {
	case option.Defname == "parallel":
		if !slices.Contains(parallelModes, value) {
			return syntax.Error(`parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`)
		}
		r.Parallel = value
	case !methods.NumberBetween(math.SmallestNonzeroFloat64, math.MaxFloat32)(value):
		return pgerr.New(pgerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(option.Defname))
	case option.Defname == "rows" && !r.SetOf:
		return pgerr.New(pgerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
	case option.Defname == "rows":
		r.Rows = amount
	default:
		r.Cost = amount
	}
	return nil
}

func setResult(a *query.Analyzer, o *catalog.Object, n *pg.TypeName) (err error) {
	r, outputs := o.Function(), catalog.TypeRef{OID: types.AnyRecord.OID, Typmod: types.NoTypmod}
	if len(r.Outputs) == 1 && o.Kind != catalog.Procedure {
		outputs = r.Outputs[0].Type
	}
	r.Result = outputs
	switch {
	case o.Kind == catalog.Procedure && r.Outputs == nil:
		r.Result.OID = types.Void.OID
	case n == nil && r.Outputs == nil:
		return query.InvalidFunction("function result type must be specified")
	case n != nil:
		r.SetOf = n.Setof
		r.Result, err = signatureType(a, n)
		if err == nil && r.Outputs != nil && !r.Result.Same(outputs) {
			return query.InvalidFunction("function result type must be that of its OUT parameters")
		}
	}
	results := append(slices.Clone(r.Outputs), catalog.Param{Type: r.Result})
	if err == nil && anyPolymorphic(a, results) && !anyPolymorphic(a, r.Params) {
		return query.InvalidFunction(
			"cannot determine result data type: a polymorphic result needs a polymorphic argument")
	}
	return err
}

func anyPolymorphic(a *query.Analyzer, params []catalog.Param) bool {
	return slices.ContainsFunc(params, func(p catalog.Param) bool {
		t := a.Registry.TypeOf(p.Type.OID)
		return t != nil && coerce.IsPolymorphic(t)
	})
}

func routineKind(n *pg.CreateFunctionStmt) catalog.Kind {
	if n.IsProcedure {
		return catalog.Procedure
	}
	return catalog.Function
}

func createFunction(a *query.Analyzer, n *pg.CreateFunctionStmt) (command.Command, error) {
	o, err := newObject(a, routineKind(n), syntax.Names(n.Funcname), false)
	if err != nil {
		return nil, err
	}
	r := o.Function()
	r.Volatility, r.SetOf = "volatile", n.ReturnType.GetSetof()
	body, err := routineOptions(a, o, n.Options)
	if err == nil {
		err = addParams(a, o, n.Parameters)
	}
	if err == nil && n.ReturnType == nil && a.Dialect.InfersResults {
		err = inferResult(a, o, n.SqlBody.GetList() != nil)
	} else if err == nil {
		err = setResult(a, o, n.ReturnType)
	}
	switch {
	case err != nil:
		return nil, err
	case (body == nil) == (n.SqlBody == nil):
		return nil, query.InvalidFunction("a function must have exactly one body")
	case body != nil && r.Language == "":
		return nil, query.InvalidFunction("no language specified")
	case body == nil && (cmp.Or(r.Language, "sql") != "sql" || anyPolymorphic(a, r.Params)):
		return nil, query.InvalidFunction(
			"a function with an unquoted body must be in SQL, and cannot have polymorphic arguments")
	case body == nil:
		r.Language, r.Text = "sql", &catalog.Text{SQL: a.Statement.Text, Dialect: a.Dialect.Name}
	default:
		r.BindsLate, r.Text = true, &catalog.Text{SQL: *body}
	}
	if n.Replace && a.Dialect.ReplacesOverloads {
		if old := replacedOverloads(a, o); len(old) > 0 {
			again := func(a *query.Analyzer) (command.Command, error) { return createFunction(a, n) }
			return scriptOf(a, "", makingRoom(old...), again), nil
		}
	}
	return defineFunction(a, o, n.Replace)
}

// defineFunction stores a function first, so that it can call itself, and then checks it and records what it uses.
func defineFunction(a *query.Analyzer, o *catalog.Object, orReplace bool) (command.Command, error) {
	store := creating(o)
	if old := sameOverload(a, o); old != nil && orReplace {
		if err := checkRoutineReplacement(old, o); err != nil {
			return nil, err
		}
		o.OID, o.Comment = old.OID, old.Comment
		store = func(a *query.Analyzer) (command.Command, error) { return replace(a, o) }
	}
	bind := editing(o.OID, func(a *query.Analyzer, o *catalog.Object) error {
		text, err := a.Record(o.Text().SQL, func(a *query.Analyzer) error { return checkBody(a, o) })
		if err == nil && !o.Function().BindsLate {
			o.SetText(text)
		}
		return err
	})
	warnIfHidden := func(a *query.Analyzer) (command.Command, error) {
		pack := a.EarlierPack(o.Name)
		if pack == "" {
			return nil, nil
		}
		warning := pgerr.New(pgerr.Warning,
			"function %s is hidden by that of the pack %s, unless its schema is written", o.Name, pack)
		return &command.Define{Warnings: []*pgerr.Error{warning}}, nil
	}
	return scriptOf(a, "", store, bind, warnIfHidden), nil
}

// sameOverload returns the routine that has the name and the parameters' types of a new one, or nil.
func sameOverload(a *query.Analyzer, o *catalog.Object) *catalog.Object {
	for _, old := range a.Catalog.Overloads(o.Kind.Class(), o.Name, o.Schema) {
		if old.Signature().Takes(o.Signature().Params) {
			return old
		}
	}
	return nil
}

// sameResult is for two routines of one kind.
func sameResult(old, o *catalog.Object) bool {
	if !old.Signature().Result.Same(o.Signature().Result) {
		return false
	}
	was, now := old.Function(), o.Function()
	if was == nil {
		return true
	}
	sameOutput := func(a, b catalog.Param) bool { return a.Type.Same(b.Type) && a.Name == b.Name }
	return was.SetOf == now.SetOf && (len(was.Outputs) <= 1 || slices.EqualFunc(was.Outputs, now.Outputs, sameOutput))
}

func checkRoutineReplacement(old, o *catalog.Object) error {
	was, now := old.Signature(), o.Signature()
	switch {
	case old.Kind != o.Kind:
		return pgerr.New(pgerr.WrongObjectType, "cannot change routine kind")
	case !sameResult(old, o):
		return query.InvalidFunction("cannot change return type of existing function")
	}
	for i, p := range was.Params {
		if p.Name != "" && p.Name != now.Params[i].Name {
			return query.InvalidFunction(`cannot change name of input parameter "%s"`, p.Name)
		}
		if p.Default != nil && now.Params[i].Default == nil {
			return query.InvalidFunction("cannot remove parameter defaults from existing function")
		}
	}
	return nil
}

func alterFunction(a *query.Analyzer, n *pg.AlterFunctionStmt) (command.Command, error) {
	o, err := findRoutine(a, catalog.Kind(strings.ToLower(objectKind(n.Objtype))), n.Func)
	if err == nil && o.Kind == catalog.Aggregate {
		err = wrongKind(o, catalog.Function)
	}
	if err != nil {
		return nil, err
	}
	return redefine(a, o, func(o *catalog.Object) error {
		_, err := routineOptions(a, o, n.Actions)
		return err
	})
}
