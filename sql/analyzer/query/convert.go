package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// conversion builds a cast.
type conversion func(expr.Expr) (expr.Expr, error)

func unchanged(e expr.Expr) (expr.Expr, error) { return e, nil }

// FindCast returns how to convert one type to another in a context, or nil.
func (a *Analyzer) FindCast(from, to *types.Type, context extensions.CastContext) conversion {
	if convert := a.documentCast(from, to, context); convert != nil {
		return convert
	}
	isSame := from == to || types.Same(from, to) && from.Kind != types.KindRecord
	if isSame || to == types.Any || to == types.AnyRecord && from.Kind == types.KindRecord {
		return unchanged
	}
	if from == types.Unknown {
		return func(e expr.Expr) (expr.Expr, error) {
			return a.typeLiteral(e, types.Field{Type: to, Typmod: types.NoTypmod})
		}
	}
	if convert := a.userCast(from, to, context); convert != nil {
		return convert
	}
	if cast, ok := a.injectedCast(from, to); ok {
		if cast.Context > context {
			return nil
		}
		return func(e expr.Expr) (expr.Expr, error) {
			if cast.Fn == nil {
				return kernel.Relabel(e, to), nil
			}
			converted, err := a.apply(cast.Fn, to, []expr.Expr{e})
			if err != nil || !anyField(to, hasDomain) {
				return converted, err
			}
			return a.CheckFields(converted)
		}
	}
	switch {
	case from.Nesting != types.NotNested && to == types.JSON && context == extensions.Explicit:
		return func(e expr.Expr) (expr.Expr, error) { return kernel.CastViaText(e, to), nil }
	case from.Kind == types.KindArray && isCatalogVector(to):
	case from.Kind == types.KindArray && to.Kind == types.KindArray && from.IsArray() == to.IsArray():
		if convert := a.FindCast(from.Elem, to.Elem, context); convert != nil {
			return func(e expr.Expr) (expr.Expr, error) { return mapElements(e, to, convert) }
		}
	case from.Kind == types.KindRecord && to.Kind == types.KindRecord:
		return a.findRowCast(from, to, context)
	case to.Category == types.CategoryString && context >= extensions.Assignment,
		from.Category == types.CategoryString && context == extensions.Explicit && !to.IsPseudo():
		return func(e expr.Expr) (expr.Expr, error) { return a.viaText(e, to) }
	}
	return nil
}

// isCatalogVector reports that a type is oidvector or int2vector, which no other array is cast to.
func isCatalogVector(t *types.Type) bool {
	return t.Kind == types.KindArray && t.Nesting == types.NotNested && t.OID != t.Elem.ArrayOID
}

// CanCast implements [coerce.Casts].
func (a *Analyzer) CanCast(from, to *types.Type, context extensions.CastContext) bool {
	return a.FindCast(from, to, context) != nil
}

// injectedCast finds a cast for just these types, or else one for all lists, maps or rows.
func (a *Analyzer) injectedCast(from, to *types.Type) (extensions.Cast, bool) {
	family := func(t *types.Type) *types.Type {
		switch {
		case t.IsArray():
			return types.AnyArray
		case t.Nesting == types.Map:
			return types.AnyMap
		case t.Kind == types.KindRecord:
			return types.AnyRecord
		}
		return t.Shapeless()
	}
	if cast, ok := a.Registry.Cast(from.Shapeless(), to.Shapeless()); ok {
		return cast, true
	}
	return a.Registry.PackCast(family(from), family(to), a.Packs)
}

func mapElements(array expr.Expr, to *types.Type, convert conversion) (expr.Expr, error) {
	elem := expr.NewColumn(array.Type().Elem, "")
	body, err := convert(elem)
	return &expr.Map{T: to, ID: elem.ID, Array: array, Body: body}, err
}

func (a *Analyzer) findRowCast(from, to *types.Type, context extensions.CastContext) conversion {
	if from.Category == types.CategoryComposite && to.Category == types.CategoryComposite && from.OID != to.OID {
		return nil
	}
	needsChecks := from.OID != to.OID && (to.Check != nil || slices.ContainsFunc(to.Fields, isConstrained))
	if types.SameFields(from, to) && !needsChecks {
		return func(e expr.Expr) (expr.Expr, error) {
			if from.OID != to.OID {
				a.noteFields(to, syntax.Anywhere, a.placesAsFirstSeen(to)...)
			}
			return kernel.Relabel(e, to), nil
		}
	}
	// A literal in ROW(...) was taken for text, but is read as the type of the field that it is cast to.
	literal := func(i int) expr.Expr {
		written := a.writtenRows[from]
		if written != nil && written[i].Type() == types.Unknown && expr.Is[*expr.Const](written[i]) {
			return written[i]
		}
		return nil
	}
	places := a.placesAsFirstSeen(to)
	if len(from.Fields) != len(places) {
		return nil
	}
	for i, f := range from.Fields {
		if literal(i) == nil && a.FindCast(f.Type, to.Fields[places[i]].Type, context) == nil {
			return nil
		}
	}
	return func(e expr.Expr) (expr.Expr, error) {
		return expr.Once(e, func(row expr.Expr) (_ expr.Expr, err error) {
			a.noteFields(to, syntax.Anywhere, places...)
			given := Values(a.FieldsOf(row))
			parts, _ := lists.Map(to.Fields, func(f types.Field) (expr.Expr, error) { return expr.Null(f.Type), nil })
			for i := 0; i < len(given) && err == nil; i++ {
				parts[places[i]], err = a.Convert(cmp.Or(literal(i), given[i]), to.Fields[places[i]], context)
			}
			made := kernel.Vetted(kernel.MakeRecord(to, parts))
			return &expr.Case{Args: []expr.Expr{kernel.IsNull(row), expr.Null(to), made}}, err
		})
	}
}

// typeLiteral gives a type to a literal, a NULL or a parameter that has none yet.
func (a *Analyzer) typeLiteral(e expr.Expr, to types.Field) (expr.Expr, error) {
	typed, err := a.readLiteral(e, to)
	if c := collationOf(e); err == nil && c != (expr.Collation{Name: defaultCollation}) {
		typed = withCollation(typed, c)
	}
	return typed, err
}

func (a *Analyzer) readLiteral(e expr.Expr, to types.Field) (expr.Expr, error) {
	t := to.Type
	switch e := e.(type) {
	case *expr.Const:
		_, ok := e.Value.(string)
		switch {
		case !ok && t == types.AnyRecord:
			return expr.Null(types.RecordOf()), nil
		case !ok:
			return expr.Null(t), nil
		case t.IsPseudo():
			return nil, pgerr.New(pgerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
		}
		value, err := a.literalValue(e, to)
		var typed expr.Expr = &expr.Const{T: t, Value: value}
		if err == nil {
			typed, err = a.CheckFields(typed)
		}
		if site, known := a.literalSites[e]; known && site.stored == nil {
			err = a.At(site.location, err)
		}
		return typed, err
	case *expr.Column:
		if a.literals[e.ID] != nil {
			return a.typeLiteral(a.literals[e.ID], to)
		}
	case *expr.Param:
		slot := &a.Params.Types[e.Number-1]
		if *slot != nil && !types.Same(*slot, t) {
			return nil, pgerr.New(pgerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Number).
				WithDetail("%s versus %s", *slot, t)
		}
		*slot = t
		return &expr.Param{T: t, Number: e.Number}, nil
	}
	return a.viaText(e, t)
}

// Convert casts e to a type and fits it to the modifier.
func (a *Analyzer) Convert(
	e expr.Expr, to types.Field, context extensions.CastContext,
) (converted expr.Expr, err error) {
	convert := a.FindCast(e.Type(), to.Type, context)
	cast, _ := a.injectedCast(e.Type(), to.Type)
	// A cast such as that from integer to bit(n) takes the modifier itself.
	takesModifier := cast.Fn != nil && cast.From != cast.To && cast.Fn.Build == nil && len(cast.Fn.Params) > 1
	switch {
	case convert == nil:
		return nil, pgerr.New(pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type(), to.Type)
	case e.Type() == types.Unknown && to.Type != types.Any:
		converted, err = a.typeLiteral(e, to)
	case takesModifier:
		return a.apply(cast.Fn, to.Type, []expr.Expr{e, kernel.Int4(int(to.Typmod))})
	default:
		converted, err = convert(e)
	}
	if err == nil && to.Typmod >= 0 {
		converted, err = a.fit(converted, to.Typmod, context)
	}
	switch {
	case err != nil || to.Domain == 0:
		return converted, err
	case to.InArray:
		check := func(elem expr.Expr) (expr.Expr, error) { return a.checkDomain(elem, to.Domain) }
		return mapElements(converted, to.Type, check)
	}
	return a.checkDomain(converted, to.Domain)
}

func (a *Analyzer) fit(e expr.Expr, typmod int32, context extensions.CastContext) (expr.Expr, error) {
	t := e.Type()
	if t.Kind == types.KindArray {
		return mapElements(e, t, func(elem expr.Expr) (expr.Expr, error) { return a.fit(elem, typmod, context) })
	}
	if t == types.Int2 {
		return kernel.Tinyint(e), nil
	}
	cast, ok := a.Registry.Cast(t, t)
	if !ok {
		return nil, pgerr.Unsupported("a modifier for the type %s", t)
	}
	args := []expr.Expr{e, kernel.Int4(int(typmod)), &expr.Const{T: types.Bool, Value: context == extensions.Explicit}}
	return a.apply(cast.Fn, t, args[:len(cast.Fn.Params)])
}

// Coerce is [Analyzer.Convert] without a modifier.
func (a *Analyzer) Coerce(e expr.Expr, to *types.Type, context extensions.CastContext) (expr.Expr, error) {
	return a.Convert(e, types.Field{Type: to, Typmod: types.NoTypmod}, context)
}

// Require converts the argument of a construct that takes one type.
func (a *Analyzer) Require(e expr.Expr, to *types.Type, construct string) (expr.Expr, error) {
	if to == types.Bool && a.Dialect.Coerces != nil && a.Dialect.Coerces(e.Type(), to) {
		return a.asArgument(e, to)
	}
	if a.FindCast(e.Type(), to, extensions.Assignment) == nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch,
			"argument of %s must be type %s, not type %s", construct, to, e.Type())
	}
	return a.Coerce(e, to, extensions.Assignment)
}

// resolveUnknown makes text of a literal that nothing gave a type.
func (a *Analyzer) resolveUnknown(e expr.Expr) (expr.Expr, error) {
	if e.Type() != types.Unknown {
		return e, nil
	}
	return a.Coerce(e, types.Text, extensions.Implicit)
}

// unify converts a list to its common type.
func (a *Analyzer) unify(list []expr.Expr, construct string) ([]expr.Expr, error) {
	if a.Dialect.Unify != nil {
		return a.Dialect.Unify(a.plain(), list, false)
	}
	common, clash := a.Rules.CommonType(a.withCommonDocument(coerce.TypesOf(list)))
	if clash != nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, clash)
	}
	return lists.Map(list, func(e expr.Expr) (expr.Expr, error) {
		if !a.Rules.CoercesTo(e.Type(), common) {
			return nil, pgerr.New(pgerr.CannotCoerce, "%s could not convert type %s to %s", construct, e.Type(), common)
		}
		return a.Coerce(e, common, extensions.Implicit)
	})
}

// relationLiteral reads a regclass, on which a stored text depends as on any relation that it names.
func (a *Analyzer) relationLiteral(text string, settings *types.Settings) (types.Value, error) {
	if strings.Trim(text, "0123456789") == "" || text == "-" {
		return types.RegClass.Codec.ParseValue(text, settings)
	}
	parts, err := parser.SplitName(text)
	if err != nil {
		return nil, err
	}
	o, err := a.FindRelation(parts)
	if err != nil { // the type knows the indexes of keys too
		return types.RegClass.Codec.ParseValue(text, settings)
	}
	a.note(catalog.Relations, parts, o, nil)
	return int64(o.OID), nil
}

// userCast returns a cast made with SQL, if there is one for the types and the context.
func (a *Analyzer) userCast(from, to *types.Type, context extensions.CastContext) conversion {
	if a.Catalog.OfKind(catalog.Cast) == nil {
		return nil
	}
	name := CastName(catalog.RefOf(types.Field{Type: from}), catalog.RefOf(types.Field{Type: to}))
	o := a.Catalog.Find(catalog.Casts, name, "")
	if o == nil || o.Cast().Context > context {
		return nil
	}
	if a.bound != nil && a.bound.Use(catalog.Casts, "", o.OID) == nil { // the cast is newer than the text
		return nil
	}
	return func(e expr.Expr) (expr.Expr, error) {
		a.note(catalog.Casts, nil, o, nil)
		if len(o.Cast().Calls) == 0 {
			return a.viaText(e, to)
		}
		return a.delegate(o, o.Cast().Calls, e)
	}
}

// AssignTo converts a value that is to be stored in a column.
func (a *Analyzer) AssignTo(e expr.Expr, to types.Field) (expr.Expr, error) {
	if a.FindCast(e.Type(), to.Type, extensions.Assignment) == nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch,
			`column "%s" is of type %s but expression is of type %s`, to.Name, to.Type, e.Type()).
			WithHint("You will need to rewrite or cast the expression.")
	}
	switch isText := to.Type.Category == types.CategoryString; {
	case a.Dialect.Convert == nil || to.Domain != 0:
	case !isText:
		return a.Dialect.Convert(a.plain(), e, to)
	case e.Type().Category != types.CategoryString && e.Type() != types.Unknown: // its length is still checked as here
		text, err := a.Dialect.Convert(a.plain(), e, types.Field{Type: types.Text, Typmod: types.NoTypmod})
		if err != nil {
			return nil, err
		}
		e = text
	}
	return a.Convert(e, to, extensions.Assignment)
}

// CastName is what the catalog finds a cast by.
func CastName(from, to catalog.TypeRef) string {
	return fmt.Sprint(from.OID, from.Array, " to ", to.OID, to.Array)
}
