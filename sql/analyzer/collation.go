package analyzer

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

const defaultCollation, cCollation = "default", "C"

// collationLetters has the collations that exist. All sort by code point, so they differ only in what is a letter.
var collationLetters = map[string]expr.Letters{
	defaultCollation: expr.AllLetters, "C.utf8": expr.AllLetters, "C.UTF-8": expr.AllLetters,
	cCollation: expr.ASCIILetters, "POSIX": expr.ASCIILetters, "ucs_basic": expr.ASCIILetters,
}

// collation is what PostgreSQL derives for an expression. It has no name if the type has no text.
type collation struct {
	name     string
	explicit bool
	// rival is another that has as good a claim.
	rival string
}

func (c collation) rank() int {
	switch {
	case c.explicit:
		return 3
	case c.name == "":
		return 0
	case c.name == defaultCollation:
		return 1
	}
	return 2
}

func (c collation) merge(other collation) collation {
	switch {
	case other.rank() > c.rank():
		return other
	case other.rank() == c.rank() && other.name != c.name:
		c.rival = other.name
	}
	return c
}

// implicit is the collation of a column that holds the expression.
func (c collation) implicit() collation {
	c.explicit = false
	return c
}

func typeCollation(t *types.Type) string {
	switch t = cmp.Or(t.Elem, t); {
	case t == types.Name:
		return cCollation
	case t == types.Unknown || t.Category == types.CategoryString:
		return defaultCollation
	}
	return ""
}

func (a *analyzer) collationOf(list ...expr.Expr) (merged collation) {
	for _, e := range list {
		c, known := a.collations[e]
		if own := typeCollation(e.Type()); !known && own != "" {
			c = cmp.Or(a.collationOf(textSources(e)...), collation{name: own})
		}
		merged = merged.merge(c)
	}
	return merged
}

func textSources(e expr.Expr) []expr.Expr {
	if subquery, ok := e.(*expr.Subquery); ok {
		return []expr.Expr{subquery.Relation.Columns()[0]}
	}
	return e.Children()
}

// setCollation gives one to a node that nothing else uses yet.
func (a *analyzer) setCollation(e expr.Expr, c collation) {
	if c.name != "" && typeCollation(e.Type()) != "" {
		a.collations[e] = c
	}
}

// withCollation returns a node that equals e and has the collation.
func (a *analyzer) withCollation(e expr.Expr, c collation) expr.Expr {
	if c.name == "" || typeCollation(e.Type()) == "" || a.collationOf(e) == c {
		return e
	}
	twin := e.WithChildren(e.Children())
	switch leaf := e.(type) {
	case *expr.Column:
		twin = new(*leaf)
	case *expr.Const:
		twin = new(*leaf)
	}
	a.setCollation(twin, c)
	return twin
}

// asColumn gives a value the collation of the stored column that it stands for.
func (a *analyzer) asColumn(c catalog.Column, value expr.Expr) expr.Expr {
	return a.withCollation(value, collation{name: cmp.Or(c.Collation, typeCollation(value.Type()))})
}

func (a *analyzer) collate(s *scope, n *pg.CollateClause) (expr.Expr, error) {
	e, err := a.expr(s, n.Arg)
	if err != nil {
		return nil, err
	}
	name, err := a.collationName(n, e.Type())
	return a.withCollation(e, collation{name: name, explicit: true}), err
}

func (a *analyzer) collationName(n *pg.CollateClause, t *types.Type) (string, error) {
	name, builtin, err := a.builtinName(names(n.Collname))
	switch {
	case err != nil:
		return "", err
	case typeCollation(t) == "":
		return "", pgerr.New(pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	case !builtin || collationLetters[name] == expr.NoLetters:
		return "", pgerr.New(pgerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, name)
	}
	return name, nil
}

// declaredCollation returns that of a new column, or "" for its type's.
func (a *analyzer) declaredCollation(n *pg.CollateClause, f types.Field) (string, error) {
	if n != nil {
		return a.collationName(n, f.Type)
	}
	if domain := a.Catalog.Object(catalog.OID(f.Domain) - 1); f.Domain != 0 && domain != nil {
		return domain.Columns[0].Collation, nil
	}
	return "", nil
}

// storedCollation returns what a column that is made from e records.
func (a *analyzer) storedCollation(e expr.Expr) (string, error) {
	if c := a.collationOf(e); c.name != typeCollation(e.Type()) {
		return c.name, c.check()
	}
	return "", nil
}

func (c collation) check() error {
	switch {
	case c.rival == "":
		return nil
	case c.explicit:
		return pgerr.New(pgerr.CollationMismatch, `collation mismatch between explicit collations "%s" and "%s"`, c.name, c.rival)
	}
	return pgerr.New(pgerr.IndeterminateCollation, `could not determine which of the collations "%s" and "%s" to use`, c.name, c.rival).
		WithHint("Use the COLLATE clause to set the collation explicitly.")
}

// collated returns the form of a function that has the letters of its arguments' collation.
func (a *analyzer) collated(fn *expr.Function, args ...expr.Expr) (*expr.Function, error) {
	if fn.Letters != expr.AllLetters {
		return fn, nil
	}
	c := a.collationOf(args...)
	if collationLetters[c.name] != expr.ASCIILetters {
		return fn, c.check()
	}
	if a.asciiForms[fn] == nil {
		a.asciiForms[fn] = new(*fn)
		a.asciiForms[fn].Letters, a.asciiForms[fn].Spark = expr.ASCIILetters, ""
	}
	return a.asciiForms[fn], c.check()
}
