package query

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const defaultCollation, cCollation = catalog.DefaultCollation, "C"

// claimOf ranks collations as PostgreSQL does: an explicit one beats a column's, and that beats the default.
func claimOf(c expr.Collation) int {
	switch {
	case c.Explicit:
		return 3
	case c.Name == "":
		return 0
	case c.Name == defaultCollation:
		return 1
	}
	return 2
}

// stronger merges two collations. If neither gives way, the other is kept as a rival, which is an error if it matters.
func stronger(c, other expr.Collation) expr.Collation {
	switch {
	case claimOf(other) > claimOf(c):
		return other
	case claimOf(other) == claimOf(c) && other.Name != c.Name:
		c.Rival = other.Name
	}
	return c
}

// implicit is the collation of a column that holds the expression.
func implicit(c expr.Collation) expr.Collation {
	c.Explicit = false
	return c
}

func typeCollation(t *types.Type) string {
	t = cmp.Or(t.Elem, t)
	switch {
	case t == types.Name:
		return cCollation
	case t == types.Unknown || t.Category == types.CategoryString:
		return defaultCollation
	}
	return ""
}

func collationOf(list ...expr.Expr) (merged expr.Collation) {
	for _, e := range list {
		if place := collationPlace(e); place != nil && *place != nil {
			merged = stronger(merged, **place)
		} else if own := typeCollation(e.Type()); own != "" {
			merged = stronger(merged, cmp.Or(collationOf(textSources(e)...), expr.Collation{Name: own}))
		}
	}
	return merged
}

// collationPlace returns nil for a kind of node that has no collation of its own.
func collationPlace(e expr.Expr) **expr.Collation {
	switch e := e.(type) {
	case *expr.Column:
		return &e.Collation
	case *expr.Const:
		return &e.Collation
	case *expr.Call:
		return &e.Collation
	}
	return nil
}

func textSources(e expr.Expr) []expr.Expr {
	if subquery, ok := e.(*expr.Subquery); ok {
		return []expr.Expr{subquery.Relation.Columns()[0]}
	}
	return e.Children()
}

// setCollation gives one to a node that nothing else uses yet.
func setCollation(e expr.Expr, c expr.Collation) {
	if c.Name != "" && typeCollation(e.Type()) != "" {
		*collationPlace(e) = &c
	}
}

// withCollation returns a node that equals e and has the collation.
func withCollation(e expr.Expr, c expr.Collation) expr.Expr {
	if c.Name == "" || typeCollation(e.Type()) == "" || collationOf(e) == c {
		return e
	}
	var twin expr.Expr
	switch e := e.(type) {
	case *expr.Column:
		twin = new(*e)
	case *expr.Const:
		twin = new(*e)
	case *expr.Call:
		twin = new(*e)
	default:
		if e.Type() == types.Unknown { // a parameter, which must still get its type
			return e
		}
		twin = kernel.Relabel(e, e.Type())
	}
	setCollation(twin, c)
	return twin
}

// AsColumn gives a value the collation of the stored column that it stands for.
func AsColumn(c catalog.Column, value expr.Expr) expr.Expr {
	return withCollation(value, expr.Collation{Name: cmp.Or(c.Collation, typeCollation(value.Type()))})
}

func (a *Analyzer) collate(s *Scope, n *pg.CollateClause) (expr.Expr, error) {
	e, err := a.Expr(s, n.Arg)
	if err != nil {
		return nil, err
	}
	name, err := a.CollationName(n, e.Type())
	return withCollation(e, expr.Collation{Name: name, Explicit: true}), err
}

// CollationName checks a COLLATE clause for a type, and returns the key of the collation.
func (a *Analyzer) CollationName(n *pg.CollateClause, t *types.Type) (string, error) {
	if typeCollation(t) == "" {
		return "", pgerr.New(pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	c, err := a.FindCollation(syntax.Names(n.Collname))
	return c.Key, err
}

// FindCollation looks among those made with SQL before the built-in ones, of which not all are listed.
func (a *Analyzer) FindCollation(parts []string) (catalog.Collation, error) {
	name, mayBeBuiltIn, err := a.BuiltinName(parts)
	builtIn, exists := catalog.BuiltInCollation(name)
	made, lookUpErr := a.LookUp(catalog.CollationKind.Class(), parts)
	switch {
	case err != nil || lookUpErr != nil:
		return catalog.Collation{}, cmp.Or(err, lookUpErr)
	case made != nil:
		a.note(catalog.CollationKind.Class(), parts, made[0], nil)
		return a.Catalog.Collation(catalog.CollationKey(made[0].OID)), nil
	case mayBeBuiltIn && exists:
		return builtIn, nil
	}
	return builtIn, pgerr.New(pgerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`,
		strings.Join(parts, "."))
}

// DeclaredCollation returns that of a new column, or "" for its type's.
func (a *Analyzer) DeclaredCollation(n *pg.CollateClause, f types.Field) (string, error) {
	if n != nil {
		return a.CollationName(n, f.Type)
	}
	if domain := a.Catalog.Object(catalog.OID(f.Domain) - 1); f.Domain != 0 && domain != nil {
		return domain.Columns()[0].Collation, nil
	}
	return "", nil
}

// StoredCollation returns what a column that is made from e records.
func (a *Analyzer) StoredCollation(e expr.Expr) (string, error) {
	if c := collationOf(e); c.Name != typeCollation(e.Type()) {
		return c.Name, a.checkDetermined(c)
	}
	return "", nil
}

func (a *Analyzer) checkDetermined(c expr.Collation) error {
	if c.Rival == "" {
		return nil
	}
	c.Name, c.Rival = a.Catalog.Collation(c.Name).Name, a.Catalog.Collation(c.Rival).Name
	if c.Explicit {
		return pgerr.New(pgerr.CollationMismatch,
			`collation mismatch between explicit collations "%s" and "%s"`, c.Name, c.Rival)
	}
	return pgerr.New(pgerr.IndeterminateCollation,
		`could not determine which of the collations "%s" and "%s" to use`, c.Name, c.Rival).
		WithHint("Use the COLLATE clause to set the collation explicitly.")
}

// checkExplicit refuses arguments with different COLLATE clauses, whether or not their function minds.
func (a *Analyzer) checkExplicit(args []expr.Expr) error {
	var merged expr.Collation
	for _, arg := range args {
		if place := collationPlace(arg); place != nil && *place != nil && (*place).Explicit {
			merged = stronger(merged, **place)
		}
	}
	return a.checkDetermined(merged)
}

// asOfDomain gives the result of a cast the collation that its domain declares, unless it has an explicit one.
func (a *Analyzer) asOfDomain(e expr.Expr, to types.Field) expr.Expr {
	if name, _ := a.DeclaredCollation(nil, to); name != "" && !collationOf(e).Explicit {
		return withCollation(e, expr.Collation{Name: name})
	}
	return e
}

// collated returns the form of a function that counts as letters what its arguments' collation does.
func (a *Analyzer) collated(fn *expr.Function, args ...expr.Expr) (*expr.Function, error) {
	if err := cmp.Or(a.checkExplicit(args), a.checkSearchable(fn, args)); err != nil || fn.Letters != expr.AllLetters {
		return fn, err
	}
	c := collationOf(args...)
	if by := a.Catalog.Collation(c.Name); by.Provider == "i" && len(args) == 1 {
		key := recasingKey{fn.Name, by.Locale}
		if a.recasings[key] == nil {
			a.recasings[key] = cmp.Or(recasing(fn.Name, by.Locale), fn)
		}
		return a.recasings[key], a.checkDetermined(c)
	}
	if !a.Catalog.Collation(c.Name).HasASCIILetters() {
		return fn, a.checkDetermined(c)
	}
	if a.asciiForms[fn] == nil {
		ascii := *fn
		ascii.Letters = expr.ASCIILetters
		ascii.Origin, ascii.Spark = nil, "" // it means something else
		a.asciiForms[fn] = &ascii
	}
	return a.asciiForms[fn], a.checkDetermined(c)
}

type recasingKey struct{ function, locale string }

// CollationFor returns the key of an expression's collation, which is empty if it has none for certain.
func CollationFor(e expr.Expr) (string, error) {
	if typeCollation(e.Type()) == "" {
		return "", pgerr.New(pgerr.DatatypeMismatch, "collations are not supported by type %s", e.Type())
	}
	if c := collationOf(e); c.Rival == "" && (e.Type() != types.Unknown || c.Explicit) {
		return c.Name, nil
	}
	return "", nil
}

// fieldOf gives a field the collation that its row's type declares.
func (a *Analyzer) fieldOf(row expr.Expr, i int) expr.Expr {
	field := kernel.Field(row, i)
	if o := a.Catalog.Object(catalog.OID(row.Type().OID - 1)); o != nil && i < len(o.Columns()) &&
		o.Columns()[i].Collation != "" {
		return AsColumn(o.Columns()[i], field)
	}
	return field
}
