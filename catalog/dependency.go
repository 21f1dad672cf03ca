package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/types"
)

// loss is an object that is being dropped, or one column of it.
type loss struct {
	object *Object
	column int // 0 for the whole
}

func (l loss) describe() string {
	if l.column == 0 {
		return fmt.Sprintf("%s %s", l.object.Kind, l.object.Name)
	}
	return fmt.Sprintf("column %s of %s %s", l.object.Column(l.column).Name, l.object.Kind, l.object.Name)
}

// takesMembers reports that an extension's types and functions go with it. Those of other packs stay within reach.
func (l loss) takesMembers() bool { return l.object.Kind == Extension && l.object.Schema != "" }

func (l loss) inText(t *Text) bool {
	if t != nil && l.takesMembers() && slices.Contains(slices.Collect(maps.Values(t.FromPacks)), l.object.Name) {
		return true
	}
	isLost := func(c UsedColumn) bool { return c.ID == l.column }
	return t != nil && slices.ContainsFunc(t.Uses, func(u Use) bool {
		return u.OID == l.object.OID && (l.column == 0 || slices.ContainsFunc(u.Columns, isLost))
	})
}

func (l loss) inType(t TypeRef) bool {
	if l.takesMembers() {
		return t.Origin.Pack == l.object.Name || slices.ContainsFunc(t.Parts, func(p Param) bool { return l.inType(p.Type) })
	}
	return l.column == 0 && t.Uses(l.object)
}

func (l loss) inParamDefault(p Param) bool { return l.inText(p.Default) }

func (l loss) inDefault(c Column) bool {
	return l.inText(c.Default) || l.column == 0 && c.Sequence == l.object.OID
}

func (l loss) takesColumn(c Column) bool {
	hasCollation := l.object.Kind == CollationKind && c.Collation == CollationKey(l.object.OID)
	return hasCollation || l.inType(c.Type) || c.Generated && l.inText(c.Default)
}

func (l loss) inConstraint(table *Object, c Constraint) bool {
	isOwnColumn := table.OID == l.object.OID && slices.Contains(slices.Concat(c.Columns, c.Included), l.column)
	isOfParent := c.Parent == l.object.OID && (l.column == 0 || slices.Contains(c.ParentColumns, l.column))
	return l.inText(c.Check) || isOwnColumn || isOfParent
}

// takesAll reports that the user cannot remain at all.
func (l loss) takesAll(user *Object) bool {
	canLoseColumns := user.Kind == Table || user.Kind == Composite
	return l.inText(user.Text()) || user.Kind == Policy && l.inText(user.Policy().Check) ||
		l.inPartitionKey(user) ||
		l.object.Kind == Schema && user.Schema == l.object.Name ||
		!canLoseColumns && slices.ContainsFunc(user.Columns(), l.takesColumn) ||
		slices.ContainsFunc(user.routineTypes(), l.inType) ||
		slices.ContainsFunc(user.params(), l.inParamDefault)
}

func (l loss) affects(user *Object) bool {
	return l.takesAll(user) ||
		slices.ContainsFunc(user.Columns(), func(c Column) bool { return l.takesColumn(c) || l.inDefault(c) }) ||
		slices.ContainsFunc(user.Constraints(), func(c Constraint) bool { return l.inConstraint(user, c) })
}

// affectedBy returns the objects that a loss takes something from, oldest first.
func (c *Catalog) affectedBy(lost loss) []*Object {
	if lost.object.Kind == Schema || lost.object.Kind == Role || lost.object.OID < FirstUserOID {
		return c.All(lost.affects)
	}
	if lost.takesMembers() { // its types and operator classes are known by their pack, and not by its OID
		return c.All(lost.affects)
	}
	return c.usersOf(lost.object.OID, lost.affects)
}

// mentions returns the objects made with SQL that o may depend on, but for its schema and roles. A table's own
// constraints depend on it.
func (o *Object) mentions() []OID {
	oids := []OID{o.Owner, o.Inherits}
	var addType func(TypeRef)
	addType = func(t TypeRef) {
		if t.OID > FirstUserOID && t.OID < FirstPackOID {
			oids = append(oids, OID(t.OID-1))
		}
		for _, part := range t.Parts {
			addType(part.Type)
		}
	}
	for _, c := range o.Columns() {
		if c.Sequence != 0 {
			oids = append(oids, c.Sequence)
		}
		if c.Collation != "" {
			oids = append(oids, collationOID(c.Collation))
		}
		addType(c.Type)
	}
	for _, t := range o.routineTypes() {
		addType(t)
	}
	for _, c := range o.Constraints() {
		oids = append(oids, o.OID, c.Parent)
	}
	for _, t := range o.texts() {
		for _, use := range t.Uses {
			oids = append(oids, use.OID)
		}
	}
	slices.Sort(oids)
	return slices.DeleteFunc(slices.Compact(oids), func(oid OID) bool { return oid < FirstUserOID })
}

// isOwnPart reports that the user loses only a constraint or an index of the same table, which goes without CASCADE.
// A trigger goes so only with the table that its FROM names.
func (l loss) isOwnPart(user *Object) bool {
	if user.Kind == Policy {
		return l.column == 0 && user.Owner == l.object.OID
	}
	if user.Kind == Statistics {
		return user.Statistics().Table() == l.object.OID
	}
	if user.Kind == TriggerKind {
		return l.column == 0 && user.Trigger().From == l.object.OID
	}
	return user.Owner == l.object.OID ||
		user.OID == l.object.OID && !slices.ContainsFunc(user.Columns(), l.takesColumn)
}

// UserOf returns something that needs a column, or nil. Foreign keys, and the table's own parts, do not count.
func (c *Catalog) UserOf(table *Object, column int) *Object {
	lost := loss{table, column}
	for _, user := range c.affectedBy(lost) {
		if !lost.isOwnPart(user) && (user.Kind != Table || user.OID == table.OID || lost.inTextsOf(user)) {
			return user
		}
	}
	return nil
}

func (l loss) inTextsOf(o *Object) bool { return slices.ContainsFunc(o.texts(), l.inText) }

// TextsWith returns those of an object's texts that need a column of a table.
func (o *Object) TextsWith(table *Object, column int) []*Text {
	return slices.DeleteFunc(o.texts(), func(t *Text) bool { return !loss{table, column}.inText(t) })
}

// groupersByKey returns the views and functions that group by a table's primary key alone.
func (c *Catalog) groupersByKey(table OID) []*Object {
	return c.usersOf(table, func(o *Object) bool { return o.Text() != nil && o.Text().Use(GroupingKey, "", table) != nil })
}

// needs returns the objects that o names in its texts, keys and types.
func (o *Object) needs() (oids []OID) {
	for _, c := range o.Columns() {
		oids = append(oids, c.Sequence, collationOID(c.Collation))
		if c.Type.OID > FirstUserOID && c.Type.OID < FirstPackOID {
			oids = append(oids, OID(c.Type.OID-1))
		}
	}
	for _, c := range o.Constraints() {
		oids = append(oids, c.Parent)
	}
	for _, t := range o.texts() {
		for _, use := range t.Uses {
			oids = append(oids, use.OID)
		}
	}
	return append(append(oids, o.Inherits), o.roles()...)
}

// FirstPackOID starts the OIDs of types that packs make, which lie above those of the catalog's objects.
const FirstPackOID = types.FirstPackOID

// NeedsTemporary reports whether an object uses one that lasts only as long as a session.
func (c *Catalog) NeedsTemporary(o *Object) bool {
	return slices.ContainsFunc(o.needs(), func(oid OID) bool {
		needed := c.Object(oid)
		return needed != nil && needed.IsTemporary()
	})
}

// UnboundMentionOf returns an object with a text that is not yet bound and has some words in it, or nil.
func (c *Catalog) UnboundMentionOf(words string) *Object {
	mentions := func(t *Text) bool { return strings.Contains(t.SQL, strings.ReplaceAll(words, "'", "''")) }
	for _, o := range c.All(func(o *Object) bool { return slices.ContainsFunc(o.UnboundTexts(), mentions) }) {
		return o
	}
	return nil
}

// Around returns the objects with their schemas, what they name, and all the types that any of these is made of.
func (c *Catalog) Around(objects []*Object) (found []*Object) {
	seen := map[*Object]bool{nil: true}
	var add func(o *Object)
	var addType func(t TypeRef)
	addType = func(t TypeRef) {
		add(c.Object(OID(t.OID - 1)))
		for _, part := range t.Parts {
			addType(part.Type)
		}
	}
	add = func(o *Object) {
		if seen[o] {
			return
		}
		seen[o], found = true, append(found, o)
		add(c.Find(Schema.Class(), o.Schema, ""))
		for _, column := range o.Columns() {
			addType(column.Type)
		}
		for _, t := range o.SignatureTypes() {
			addType(t)
		}
	}
	for _, o := range objects {
		add(o)
		for _, oid := range o.needs() {
			add(c.Object(oid))
		}
	}
	return found
}
