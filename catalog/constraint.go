package catalog

import "slices"

// ConstraintKind is what a constraint asks.
type ConstraintKind string

// UniqueIndex is the effect of the index that has the constraint's OID.
// ComputedKey is that of a unique index which is partial or on expressions.
const (
	Check       ConstraintKind = "check"
	PrimaryKey  ConstraintKind = "primary key"
	Unique      ConstraintKind = "unique"
	UniqueIndex ConstraintKind = "unique index"
	ComputedKey ConstraintKind = "computed key"
	ForeignKey  ConstraintKind = "foreign key"
)

// Constraint is a condition on a table's rows or a domain's values. Columns are named by ID.
type Constraint struct {
	OID     OID
	Kind    ConstraintKind
	Name    string
	Columns []int
	Check   *Text
	Comment string

	// Included are the columns of a key's INCLUDE, and NoInherit is a check's. Both are only shown.
	Included  []int
	NoInherit bool
	// IndexOptions and IndexComment are those of a key's index, and are only shown too.
	IndexOptions []string
	IndexComment string

	// NotValid means that the rows which were there before it have not been checked.
	// For a key it means that some partitions have no copy yet.
	NotValid bool
	// Inherits is the constraint of a partitioned table that this is a copy of.
	Inherits OID

	NullsNotDistinct bool
	// A Deferrable constraint can be checked at commit. A Deferred one is, unless SET CONSTRAINTS says otherwise.
	Deferrable, Deferred bool

	Parent        OID
	ParentColumns []int
	MatchFull     bool
	// The actions are pg_constraint's letters: a, r, c, n or d.
	OnUpdate, OnDelete string
	// SetOnDelete, if there are any, are the only columns that ON DELETE sets.
	SetOnDelete []int
}

// IsKey reports whether the constraint makes its columns unique.
func (c Constraint) IsKey() bool {
	return c.Kind == PrimaryKey || c.Kind == Unique || c.Kind == UniqueIndex
}

// Cascades reports whether a foreign key changes its own table's rows when their parent is deleted or updated.
func (c Constraint) Cascades() bool {
	changesRows := func(action string) bool { return action == "c" || action == "n" || action == "d" }
	return changesRows(c.OnDelete) || changesRows(c.OnUpdate)
}

// ConstraintList is the part of a kind that has constraints.
type ConstraintList struct{ Constraints []Constraint }

type hasConstraints interface{ constraintList() *ConstraintList }

func (l *ConstraintList) constraintList() *ConstraintList { return l }
func (l *ConstraintList) unshare()                        { l.Constraints = slices.Clone(l.Constraints) }

// Constraints returns nil for a kind that has none.
func (o *Object) Constraints() []Constraint {
	if d, ok := o.Detail.(hasConstraints); ok {
		return d.constraintList().Constraints
	}
	return nil
}

// AddConstraint appends one. The kind must have constraints.
func (o *Object) AddConstraint(c Constraint) {
	list := o.Detail.(hasConstraints).constraintList()
	list.Constraints = append(list.Constraints, c)
}

// WithoutUnvalidated returns a copy that has only the constraints which hold of all its rows.
func (o *Object) WithoutUnvalidated() *Object {
	if !slices.ContainsFunc(o.Constraints(), func(c Constraint) bool { return c.NotValid }) {
		return o
	}
	o = o.Clone()
	o.removeConstraints(func(c Constraint) bool { return c.NotValid })
	return o
}

func (o *Object) removeConstraints(which func(Constraint) bool) {
	if d, ok := o.Detail.(hasConstraints); ok {
		list := d.constraintList()
		list.Constraints = slices.DeleteFunc(list.Constraints, which)
	}
}

// PrimaryKey returns a table's, or nil.
func (o *Object) PrimaryKey() *Constraint {
	for i, c := range o.Constraints() {
		if c.Kind == PrimaryKey {
			return &o.Constraints()[i]
		}
	}
	return nil
}

// ConstraintNamed returns the position of a constraint, or -1.
func (o *Object) ConstraintNamed(name string) int {
	return slices.IndexFunc(o.Constraints(), func(c Constraint) bool { return c.Name == name })
}

// HasOwnIndex reports that clients see an index of the constraint's name, which is no object.
func (c Constraint) HasOwnIndex() bool { return c.Kind == PrimaryKey || c.Kind == Unique }

func (o *Object) keyNames() (names []key) {
	for _, c := range o.Constraints() {
		if c.HasOwnIndex() {
			names = append(names, key{Relations, o.Schema, c.Name})
		}
	}
	return names
}

// TableWithKey returns the table whose primary key or unique constraint has a name, or nil.
func (c *Catalog) TableWithKey(schema, name string) *Object {
	for oid := range c.keys.get(key{Relations, schema, name}) {
		return c.Object(oid)
	}
	return nil
}

// IsRelationName reports that a relation, or the index of a key, has a name.
func (c *Catalog) IsRelationName(schema, name string) bool {
	return c.Find(Relations, name, schema) != nil || c.TableWithKey(schema, name) != nil
}
