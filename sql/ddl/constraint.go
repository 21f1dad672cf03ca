package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/dml"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/ddl/methods"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// columnConstraint is a constraint, with the column that it is written after, if any.
type columnConstraint struct {
	*pg.Constraint
	column string
	// isAdded means that the table is not new.
	isAdded bool
}

// constrain returns the step that adds a constraint, a default or an identity to a table or a domain.
// It does not check the rows.
func constrain(oid catalog.OID, n columnConstraint) step {
	return func(a *query.Analyzer) (command.Command, error) {
		if n.Contype == pg.ConstrType_CONSTR_IDENTITY {
			return addIdentity(a, a.Catalog.Object(oid), n)
		}
		add := func(o *catalog.Object) error { return addConstraint(a, o, n) }
		define, err := redefine(a, a.Catalog.Object(oid), add)
		return define, a.At(n.Location, err)
	}
}

// isOfColumnAlone reports that a constraint needs nothing of its table but its column.
func isOfColumnAlone(n columnConstraint) bool {
	return n.Contype == pg.ConstrType_CONSTR_NULL || n.Contype == pg.ConstrType_CONSTR_NOTNULL ||
		n.Contype == pg.ConstrType_CONSTR_DEFAULT
}

// constrainAll is constrain for several of those, so that a wide table is not copied for each column.
func constrainAll(oid catalog.OID, list *[]columnConstraint) step {
	return func(a *query.Analyzer) (command.Command, error) {
		return redefine(a, a.Catalog.Object(oid), func(o *catalog.Object) error {
			for _, n := range *list {
				if err := addConstraint(a, o, n); err != nil {
					return a.At(n.Location, err)
				}
			}
			return nil
		})
	}
}

func isKeyOrReference(n *pg.Constraint) bool {
	switch n.Contype {
	case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_FOREIGN:
		return true
	}
	return false
}

// checkKeepsKeys refuses a provider's table that SQL can write. Others may write it too, so no key of it would hold.
// A table that SQL cannot change at all is left to [query.CheckManaged].
func checkKeepsKeys(a *query.Analyzer, table *catalog.Object) error {
	if table.IsExternal() && a.CheckWritable(table) == nil {
		return pgerr.Unsupported("a key on the table %s, which comes from %s,", table.Name, table.Provider)
	}
	return nil
}

func columnIDs(o *catalog.Object, list []string) ([]int, error) {
	return lists.Map(list, func(name string) (int, error) {
		if i := o.ColumnNamed(name); i >= 0 {
			return o.Columns()[i].ID, nil
		}
		return 0, query.NoSuchColumn(o, name)
	})
}

func addConstraint(a *query.Analyzer, o *catalog.Object, n columnConstraint) (err error) {
	c := catalog.Constraint{
		Name:             n.Conname,
		NullsNotDistinct: n.NullsNotDistinct,
		Deferrable:       n.Deferrable,
		Deferred:         n.Initdeferred,
		NotValid:         n.SkipValidation && n.isAdded,
	}
	listed := syntax.Names(slices.Concat(n.Keys, n.FkAttrs))
	if n.column != "" {
		listed = []string{n.column}
	}
	if c.Columns, err = columnIDs(o, listed); err != nil {
		return err
	}
	if n.Indexname != "" {
		return neverSupported("cannot use an existing index in CREATE TABLE")
	}
	switch n.Contype {
	case pg.ConstrType_CONSTR_NULL:
		return nil
	case pg.ConstrType_CONSTR_NOTNULL:
		o.Columns()[o.ColumnNamed(n.column)].NotNull = true
		return nil
	case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED:
		return addDefault(a, o, &o.Columns()[o.ColumnNamed(n.column)], n.Constraint)
	case pg.ConstrType_CONSTR_CHECK:
		c.Kind, c.NoInherit = catalog.Check, n.IsNoInherit
		if n.IsNoInherit && o.Kind == catalog.Domain {
			return pgerr.New(pgerr.InvalidObjectDefinition, "check constraints for domains cannot be marked NO INHERIT")
		}
		if n.IsNoInherit && o.IsPartitioned() {
			return invalidForTable(`cannot add NO INHERIT constraint to partitioned table "%s"`, o.Name)
		}
		err = addCheck(a, o, &c, n.RawExpr)
		if i := o.ConstraintNamed(c.Name); i >= 0 && err == nil && !n.isAdded && o.Constraints()[i].Inherits != 0 {
			own := o.Constraints()[i]
			if own.Inherits = 0; isSameConstraint(a, o, own, c) { // a new partition repeats its parent's
				return nil
			}
		}
	case pg.ConstrType_CONSTR_PRIMARY:
		c.Kind = catalog.PrimaryKey
	case pg.ConstrType_CONSTR_UNIQUE:
		c.Kind = catalog.Unique
	case pg.ConstrType_CONSTR_FOREIGN:
		c.Kind = catalog.ForeignKey
		err = addForeignKey(a, o, &c, n.Constraint)
	default:
		return pgerr.Unsupported("an EXCLUDE constraint")
	}
	switch {
	case err != nil:
		return err
	case o.Kind == catalog.Domain && c.Kind != catalog.Check:
		return syntax.Error("%s constraints are not possible for domains", c.Kind)
	case c.IsKey():
		c.Included, err = columnIDs(o, syntax.Names(n.Including))
		options, badOption := methods.IndexMethods["btree"].Parameters.Check(n.Options)
		c.IndexOptions = options
		err = cmp.Or(err, checkKey(a, o, c), methods.CheckTablespace(n.Indexspace), badOption)
	}
	c.OID = a.Catalog.NewOID()
	c.Name = cmp.Or(c.Name, constraintName(a, o, c))
	if c.HasOwnIndex() && err == nil && a.Catalog.IsRelationName(o.Schema, c.Name) {
		return duplicateRelation(c.Name)
	}
	if o.ConstraintNamed(c.Name) >= 0 {
		return duplicateConstraint(o, c.Name)
	}
	o.AddConstraint(c)
	return err
}

func addDefault(a *query.Analyzer, o *catalog.Object, c *catalog.Column, n *pg.Constraint) (err error) {
	if c.Default != nil || c.Sequence != 0 {
		return syntax.Error(`multiple default values specified for column "%s" of table "%s"`, c.Name, o.Name)
	}
	generated := n.Contype == pg.ConstrType_CONSTR_GENERATED
	var visible *catalog.Object // only a generated column may use the others
	if generated {
		visible = o
	}
	if generated && o.IsInPartitionKey(c.ID) {
		return errGeneratedKey
	}
	c.Default, err = recordDefault(a, n.RawExpr, *c, visible)
	c.Generated = generated
	return err
}

func addCheck(a *query.Analyzer, o *catalog.Object, c *catalog.Constraint, n *pg.Node) (err error) {
	c.Check, err = a.RecordExpr(n, func(a *query.Analyzer, n *pg.Node) error {
		row, err := a.Placeholders(o)
		if err != nil {
			return err
		}
		e, err := a.OverColumns(n, "check constraints", o, row)
		if err == nil {
			_, err = a.Require(e, types.Bool, "CHECK")
		}
		return err
	})
	if err != nil {
		return err
	}
	c.Columns = nil
	for _, used := range c.Check.Uses[0].Columns { // the first use is of its own table
		c.Columns = append(c.Columns, used.ID)
	}
	return nil
}

// checkKey also makes the columns of a primary key NOT NULL.
func checkKey(a *query.Analyzer, o *catalog.Object, c catalog.Constraint) error {
	if c.Kind == catalog.PrimaryKey && o.PrimaryKey() != nil {
		return pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, o.Name)
	}
	for k, id := range c.Columns {
		column := o.Column(id)
		f, err := a.Resolver().Field(column.Type)
		switch {
		case err != nil:
			return err
		case kernel.CheckComparable(f.Type) != nil:
			return pgerr.New(pgerr.UndefinedObject, "data type %s has no equality, so it cannot be in a key", f.Type)
		case slices.Contains(c.Columns[:k], id):
			return pgerr.New(pgerr.DuplicateColumn, `column "%s" appears twice in %s constraint`, column.Name, c.Kind)
		}
		column.NotNull = column.NotNull || c.Kind == catalog.PrimaryKey
	}
	if c.Kind == catalog.ComputedKey {
		return checkCoversPartitionKey(o, plainColumns(a, c.OID))
	}
	return checkCoversPartitionKey(o, c.Columns)
}

// plainColumns returns the IDs of the columns among an index's keys.
func plainColumns(a *query.Analyzer, index catalog.OID) (ids []int) {
	shape := stored.Deparser{Resolver: a.Resolver()}.Index(a.Catalog.Object(index))
	for _, e := range shape.Elements[:shape.Keys] {
		ids = append(ids, e.Column)
	}
	return ids
}

func addForeignKey(a *query.Analyzer, o *catalog.Object, c *catalog.Constraint, n *pg.Constraint) error {
	parent, err := a.FindRelation(syntax.NameParts(n.Pktable))
	if err != nil {
		return err
	}
	c.Parent, c.MatchFull = parent.OID, n.FkMatchtype == "f"
	c.OnUpdate, c.OnDelete = n.FkUpdAction, n.FkDelAction
	if err := cmp.Or(checkKeepsKeys(a, parent), query.CheckManaged(parent)); err != nil {
		return err
	}
	if c.ParentColumns, err = columnIDs(parent, syntax.Names(n.PkAttrs)); err != nil {
		return err
	}
	key := slices.IndexFunc(parent.Constraints(), func(key catalog.Constraint) bool {
		isImplied := n.PkAttrs == nil && key.Kind == catalog.PrimaryKey
		isListed := key.IsKey() && dml.SameSet(key.Columns, c.ParentColumns)
		return !key.Deferrable && !key.NotValid && (isImplied || isListed)
	})
	if n.FkDelSetCols != nil {
		if c.SetOnDelete, err = columnIDs(o, syntax.Names(n.FkDelSetCols)); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(c.SetOnDelete, func(id int) bool { return !slices.Contains(c.Columns, id) }):
		return pgerr.New(pgerr.InvalidColumnReference, "a column that ON DELETE sets must be part of the foreign key")
	case c.NotValid && o.IsPartitioned():
		return pgerr.New(pgerr.WrongObjectType, `cannot add NOT VALID foreign key on partitioned table "%s"`, o.Name)
	case key < 0 && n.PkAttrs == nil:
		return pgerr.New(pgerr.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
	case key < 0:
		return pgerr.New(pgerr.InvalidForeignKey,
			`there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	case o.IsTemporary() != parent.IsTemporary():
		return pgerr.New(pgerr.InvalidTableDefinition, "a foreign key cannot join a temporary table and a permanent one")
	case parent.IsUnlogged() && !o.IsUnlogged():
		return pgerr.New(pgerr.InvalidTableDefinition,
			"constraints on permanent tables may reference only permanent tables")
	case n.PkAttrs == nil:
		c.ParentColumns = parent.Constraints()[key].Columns
	}
	if len(c.Columns) != len(c.ParentColumns) {
		return pgerr.New(pgerr.InvalidForeignKey,
			"number of referencing and referenced columns for foreign key disagree")
	}
	denial := a.Privileges.NeedColumns(parent, catalog.References, dml.ColumnNames(parent, c.ParentColumns)...)
	return cmp.Or(denial, checkForeignTypes(a, o, parent, *c))
}

func checkForeignTypes(a *query.Analyzer, child, parent *catalog.Object, c catalog.Constraint) error {
	for k, id := range c.Columns {
		ends := []catalog.TypeRef{child.Column(id).Type, parent.Column(c.ParentColumns[k]).Type}
		fields, err := lists.Map(ends, a.Resolver().Field)
		if err != nil {
			return err
		}
		from, to := fields[0].Type, fields[1].Type
		own, other := a.Catalog.Collation(child.Column(id).
			Collation), a.Catalog.Collation(parent.Column(c.ParentColumns[k]).Collation)
		switch {
		case (own.IsNondeterministic || other.IsNondeterministic) && own.CollationDetail != other.CollationDetail:
			return pgerr.Unsupported("a foreign key between different collations, of which one is nondeterministic,")
		case dml.HoldsAlike(from, to):
		case a.Rules.CoercesTo(from, to):
			return pgerr.Unsupported("a foreign key from %s to %s", from, to)
		default:
			return pgerr.New(pgerr.DatatypeMismatch,
				"foreign key constraint cannot be implemented: the types %s and %s are incompatible", from, to)
		}
	}
	return nil
}

var constraintSuffixes = map[catalog.ConstraintKind]string{
	catalog.Check:      "check",
	catalog.PrimaryKey: "pkey",
	catalog.Unique:     "key",
	catalog.ForeignKey: "fkey",
}

// constraintName makes up a name as PostgreSQL does.
func constraintName(a *query.Analyzer, o *catalog.Object, c catalog.Constraint) string {
	parts := []string{o.Name}
	isCheckOfSeveral := c.Kind == catalog.Check && len(c.Columns) != 1
	if c.Kind != catalog.PrimaryKey && o.Kind != catalog.Domain && !isCheckOfSeveral {
		for _, id := range slices.Concat(c.Columns, c.Included) {
			parts = append(parts, o.Column(id).Name)
		}
	}
	return freeName(parts, constraintSuffixes[c.Kind], func(name string) bool {
		return o.ConstraintNamed(name) >= 0 || c.HasOwnIndex() && a.Catalog.IsRelationName(o.Schema, name)
	})
}

// freeName joins parts and a suffix, which it numbers until the name is not taken. Parts that are too long are cut.
func freeName(parts []string, suffix string, taken func(string) bool) string {
	const longestName = 63
	stem, ending := strings.Join(parts, "_"), "_"+suffix
	for n := 1; ; n++ {
		cut := strings.ToValidUTF8(stem[:min(len(stem), longestName-len(ending))], "")
		if name := cut + ending; !taken(name) {
			return name
		}
		ending = fmt.Sprint("_", suffix, n)
	}
}

func freeRelationName(a *query.Analyzer, schema, suffix string, parts ...string) string {
	taken := func(name string) bool { return a.Catalog.IsRelationName(schema, name) }
	return freeName(parts, suffix, taken)
}
