package query

// A literal's value can depend on the session: on TimeZone, DateStyle and IntervalStyle, on the clock, and on the names
// that enum labels and objects have at the moment. So a stored text keeps the values that such literals had when it was
// made, and they are never read from the text again.

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// literalSite is where a string was written. It may get its type far from there, as a column's default does.
type literalSite struct {
	location int32
	// stored is the text that it is in, if that is in the catalog.
	stored *catalog.Text
	// notes is set if its value is to be kept.
	notes *Recording
	// prepared is set if it is in the text of a prepared statement.
	prepared *datetime.Settings
}

func (a *Analyzer) stringLiteral(text string, location int32) (expr.Expr, error) {
	site := literalSite{location: location, stored: a.bound, notes: a.notes()}
	if a.Params != nil && a.bound == nil && len(a.expanding) == 0 {
		site.prepared = a.Params.Literals
	}
	literal := &expr.Const{T: types.Unknown, Value: text}
	a.literalSites[literal] = site
	if a.bound == nil {
		return literal, nil
	}
	if bound := a.bound.LiteralsAt(location); len(bound) > 0 && bound[0].Typed {
		return a.asBoundType(literal, bound[0])
	}
	return literal, nil
}

// literalValue reads a string as a type, or gives the value that it was bound to.
func (a *Analyzer) literalValue(literal *expr.Const, to types.Field) (types.Value, error) {
	site, t := a.literalSites[literal], to.Type
	settings := *a.Env.Settings()
	if site.prepared != nil {
		settings.Settings = *site.prepared
	}
	if site.stored != nil && dependsOnSession(t) {
		for _, bound := range site.stored.LiteralsAt(site.location) {
			if bound.Type.Same(RefOfType(t)) {
				return DecodeLiteral(bound.Value, t)
			}
		}
		// No value was bound for this type, as when a file's column has changed its type since.
		// The default settings make all sessions still read the same value.
		settings.Settings = a.DefaultSettings().Settings
		settings.Now = a.Env.Settings().Now
	}
	if site.notes != nil {
		site.notes.watchClock(&settings, site.location, t)
	}
	value, err := a.parseLiteral(literal.Value.(string), to, &settings)
	if err == nil && site.notes != nil && site.location >= 0 {
		site.notes.addLiteral(site.location, t, value)
		if oid, _ := value.(int64); t == types.RegConfig || t == types.RegDictionary {
			if o := a.Catalog.Object(catalog.OID(oid)); o != nil && oid >= catalog.FirstUserOID {
				site.notes.useOf(o.Kind.Class(), o.Name, o)
			}
		}
	}
	return value, err
}

func (a *Analyzer) parseLiteral(text string, to types.Field, settings *types.Settings) (types.Value, error) {
	t := to.Type
	switch {
	case t == types.RegClass:
		return a.relationLiteral(text, settings)
	case to.Typmod >= 0 && t.Elem == nil && t.Modifier.ParseLiteral != nil:
		return t.Modifier.ParseLiteral(text, to.Typmod, settings)
	}
	return t.Codec.ParseValue(text, settings)
}

// withBoundType gives a stored text that is just a literal the type that it was first read as.
func (a *Analyzer) withBoundType(e expr.Expr, text *catalog.Text) (expr.Expr, error) {
	if e.Type() != types.Unknown || len(text.Literals) == 0 {
		return e, nil
	}
	return a.asBoundType(e, text.Literals[0])
}

func (a *Analyzer) asBoundType(e expr.Expr, bound catalog.Literal) (expr.Expr, error) {
	f, err := a.Resolver().Field(bound.Type)
	if err != nil {
		return nil, err
	}
	return a.typeLiteral(e, f)
}

func (n *Recording) watchClock(settings *types.Settings, location int32, t *types.Type) {
	now := settings.Now
	settings.Now = func() types.TimestampTZValue {
		if n.Live == nil {
			n.Live = map[int32]*types.Type{}
		}
		n.Live[location-n.start] = t
		return now()
	}
}

func (n *Recording) addLiteral(location int32, t *types.Type, value types.Value) {
	isShownWithCast := t == types.Text && n.isExpression
	if !dependsOnSession(t) && !n.TypesLiterals && !isShownWithCast || namesBuiltIn(t, value) {
		return
	}
	encoded := EncodeLiteral(value, t)
	if _, err := DecodeLiteral(encoded, t); err == nil { // a pack's type may not read what it prints
		n.Text.AddLiteral(catalog.Literal{At: location - n.start, Type: RefOfType(t), Value: encoded})
	}
}

// DecodeLiteral reads the value of a [catalog.Literal].
func DecodeLiteral(encoded string, t *types.Type) (types.Value, error) {
	return storedType(t).Codec.ParseValue(encoded, types.DefaultSettings())
}

// storedType returns a type with the same values as t, whose text outlasts the renaming of an enum's labels.
func storedType(t *types.Type) *types.Type {
	switch {
	case t.Category == types.CategoryEnum:
		return types.Int8
	case t.Kind == types.KindArray && dependsOnSession(t.Elem):
		return storedType(t.Elem).Array()
	case t.Kind == types.KindRecord:
		fields := slices.Clone(t.Fields)
		for i, f := range fields {
			fields[i].Type = storedType(f.Type)
		}
		return types.RecordOf(fields...)
	}
	return t
}

func dependsOnSession(t *types.Type) bool {
	switch {
	case t.Nesting != types.NotNested:
		return false
	case t.Kind == types.KindArray:
		return dependsOnSession(t.Elem)
	case t.Kind == types.KindRecord:
		return slices.ContainsFunc(t.Fields, func(f types.Field) bool { return dependsOnSession(f.Type) })
	case t.Category == types.CategoryRange: // a multirange does not say what it is of
		return t.Subtype == nil || dependsOnSession(t.Subtype)
	}
	isTemporal := t.Category == types.CategoryDateTime || t.Category == types.CategoryTimespan
	return isTemporal || t.Category == types.CategoryEnum || t.NamesObjects() || t.OID >= types.FirstPackOID
}

// namesBuiltIn reports that a regproc or its like is of something that SQL did not make.
// That keeps its name for ever, but may have another OID in another release.
func namesBuiltIn(t *types.Type, value types.Value) bool {
	switch value := value.(type) {
	case *types.ArrayValue:
		return slices.ContainsFunc(value.Elems, func(elem types.Value) bool { return namesBuiltIn(t.Elem, elem) })
	case int64:
		hasFixedOID := t == types.RegConfig || t == types.RegDictionary
		return t.NamesObjects() && !hasFixedOID && (value < catalog.FirstUserOID || value >= catalog.FirstPackOID)
	}
	return false
}

// RefOfType returns the reference to a type without a modifier.
func RefOfType(t *types.Type) catalog.TypeRef {
	return catalog.RefOf(types.Field{Type: t, Typmod: types.NoTypmod})
}

// EncodeLiteral gives the value of a [catalog.Literal].
func EncodeLiteral(value types.Value, t *types.Type) string {
	return string(storedType(t).Codec.AppendValue(nil, value, types.DefaultSettings()))
}
