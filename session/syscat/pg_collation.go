package syscat

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// collations returns those that are listed, those made with SQL, and any other that a column has.
func (s *Snapshot) collations() []catalog.Collation {
	all := catalog.ListedCollations()
	for _, o := range s.Catalog.OfKind(catalog.CollationKind) {
		all = append(all, s.Catalog.Collation(catalog.CollationKey(o.OID)))
	}
	for _, o := range s.parts()[1].objects {
		for _, c := range o.Columns() {
			if c.Collation != "" &&
				!slices.ContainsFunc(all, func(known catalog.Collation) bool { return known.Key == c.Collation }) {
				all = append(all, s.Catalog.Collation(c.Collation))
			}
		}
	}
	return all
}

func (s *Snapshot) collation(oid catalog.OID) (_ catalog.Collation, exists bool) {
	for _, c := range s.collations() {
		if c.OID == oid {
			return c, true
		}
	}
	return catalog.Collation{}, false
}

func (s *Snapshot) isCollationVisible(c catalog.Collation) bool {
	return c.Schema == catalog.SystemSchema || len(s.deparser().Name(s.Catalog.Object(c.OID))) == 1
}

func collationRows(s *Snapshot, add adder) {
	const utf8 = 6
	for _, c := range s.collations() {
		owner, isOfLibc := catalog.FirstRole, c.Provider == "c"
		if o := s.Catalog.Object(c.OID); o != nil {
			owner = o.OwnedBy()
		}
		add(row{
			"oid":                 c.OID,
			"collname":            c.Name,
			"collnamespace":       s.parts()[1].namespace(c.Schema),
			"collowner":           owner,
			"collprovider":        c.Provider,
			"collisdeterministic": !c.IsNondeterministic,
			"collencoding":        either(isOfLibc && c.Name != c.Locale || isOfLibc && !c.HasASCIILetters(), utf8, -1),
			"collcollate": when(
				isOfLibc,
				c.Locale,
			),
			"collctype":     when(isOfLibc, c.Locale),
			"colliculocale": when(c.Provider == "i", c.Locale),
			"pad_attribute": "NO PAD",
		}.with(s.named("collation", c.Schema, c.Name)))
	}
}

func injectCollations(x *ext.Extensions) {
	nameOf := ext.Func2("pg_collation_for", func(c *ext.Context, key string) (string, error) {
		s := snapshotOf(c)
		collation := s.Catalog.Collation(key)
		return nullUnless(
			key != "",
			either(s.isCollationVisible(collation), text.QuoteIdent(collation.Name),
				qualified(collation.Schema, collation.Name)),
		)
	}).Stable()
	x.InjectFunction(ext.Builder("pg_collation_for", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
		key, err := query.CollationFor(args[0])
		return nameOf.Call(types.Text, &expr.Const{T: types.Text, Value: key}), err
	}).Signature(types.Text, types.Any).Doc("The name of an expression's collation."))
}
