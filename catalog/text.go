package catalog

import (
	"cmp"
	"slices"
)

// Text is SQL with what its names and literals meant when it was written.
type Text struct {
	SQL string
	// Dialect is empty for PostgreSQL's.
	Dialect string
	Packs   []string
	// FromPacks has the pack of each function, operator and type that it takes from one, by the name.
	FromPacks map[string]string
	Uses      []Use
	// Literals has, in the order of the text, those whose values depend on who reads them and when.
	Literals []Literal
	// Bound is false in a text from a release that kept no Literals and no uses of fields, until they are worked out.
	Bound bool
}

// StoredSQL is the part of a kind that is defined by a text.
type StoredSQL struct{ Text *Text }

type hasText interface{ storedSQL() *StoredSQL }

func (s *StoredSQL) storedSQL() *StoredSQL { return s }

// Text returns nil for a kind that has none.
func (o *Object) Text() *Text {
	if d, ok := o.Detail.(hasText); ok {
		return d.storedSQL().Text
	}
	return nil
}

// SetText is for a copy of a kind that has a text.
func (o *Object) SetText(text *Text) { o.Detail.(hasText).storedSQL().Text = text }

// textPlaces returns where an object may have texts: its own, its defaults and its checks.
func (o *Object) textPlaces() (places []**Text) {
	if d, ok := o.Detail.(hasText); ok {
		places = append(places, &d.storedSQL().Text)
	}
	if o.Kind == Policy {
		places = append(places, &o.Policy().Check)
	}
	columns, constraints, params := o.Columns(), o.Constraints(), o.params()
	for i := range columns {
		places = append(places, &columns[i].Default)
	}
	for i := range constraints {
		places = append(places, &constraints[i].Check)
	}
	for i, key := 0, o.Partitioning().Key; i < len(key); i++ {
		places = append(places, &key[i].Text)
	}
	for i := range params {
		places = append(places, &params[i].Default)
	}
	return places
}

func (o *Object) texts() (texts []*Text) {
	for _, place := range o.textPlaces() {
		if *place != nil {
			texts = append(texts, *place)
		}
	}
	return texts
}

// Use binds a name, as it was written, to an object.
type Use struct {
	Class Class
	Name  string
	OID   OID
	// Columns are those of a relation that the text needs, by the names that they had. Those of files have no ID.
	Columns []UsedColumn
	// Namesakes are the relation's other columns whose names occur in the text, where they meant something else.
	Namesakes []string
	// Calls are the offsets at which the name means this function, and not another of that name.
	// In a policy they are those at which a name means one of its table's columns.
	Calls []int32
}

// The classes of uses that are not of an object by its name.
const (
	// OwnColumns is a check's or a generated column's use of its own table.
	OwnColumns Class = "own"
	// Fields is of some fields of a row type. The name is the offset of the place that names them.
	Fields Class = "fields"
	// Written is of a column of the table that a statement changes. The name is the offset of the place that names it.
	Written Class = "written"
	// GroupingKey is of a table's primary key, which lets a query group by it alone.
	GroupingKey Class = "key"
)

// Use returns one of the text's uses, or nil.
func (t *Text) Use(class Class, name string, oid OID) *Use {
	for i, use := range t.Uses {
		if use.Class == class && use.Name == name && use.OID == oid {
			return &t.Uses[i]
		}
	}
	return nil
}

// Used returns the column as a text knows it.
func (c Column) Used() UsedColumn { return UsedColumn{c.ID, c.Name} }

// UsedColumn is a column that a text needs.
type UsedColumn struct {
	ID   int
	Name string
}

// Literal is the value of a quoted string. One string may have been read as several types.
type Literal struct {
	// At is the string's offset in bytes: in a statement, or for an expression in "SELECT " and that expression.
	At   int32
	Type TypeRef
	// Value is its text under the default settings, with an enum's rank for its label and an OID for an object's name.
	Value string
	// Typed means that it keeps this type whatever stands beside it, because a column's type has been altered since.
	Typed bool
}

func (t *Text) findLiterals(at int32) (start, end int) {
	start, _ = slices.BinarySearchFunc(t.Literals, at, func(l Literal, at int32) int { return cmp.Compare(l.At, at) })
	end = start
	for end < len(t.Literals) && t.Literals[end].At == at {
		end++
	}
	return start, end
}

// LiteralsAt returns the values of the string at an offset.
func (t *Text) LiteralsAt(at int32) []Literal {
	start, end := t.findLiterals(at)
	return t.Literals[start:end]
}

// AddLiteral is for a text that is not yet in a catalog.
func (t *Text) AddLiteral(l Literal) {
	start, end := t.findLiterals(l.At)
	if !slices.ContainsFunc(t.Literals[start:end], func(other Literal) bool { return other.Type.Same(l.Type) }) {
		t.Literals = slices.Insert(t.Literals, end, l)
	}
}

// UnboundTexts returns an object's. A body that was given as a string is read at each call, and is not among them.
func (o *Object) UnboundTexts() []*Text {
	function := o.Function()
	return slices.DeleteFunc(o.texts(), func(t *Text) bool {
		return t.Bound || function != nil && function.BindsLate && t == function.Text
	})
}

// WithText returns a copy of an object that has one text in the place of another.
func (o *Object) WithText(old, text *Text) *Object {
	edited := o.Clone()
	for _, place := range edited.textPlaces() {
		if *place == old {
			*place = text
		}
	}
	return edited
}

// Rebound returns the text with its uses of a class bound to another object, whose columns have other IDs.
func (t *Text) Rebound(class Class, to OID, id func(int) int) *Text {
	if t == nil {
		return nil
	}
	rebound := *t
	rebound.Uses = slices.Clone(t.Uses)
	for i, use := range rebound.Uses {
		if use.Class == class {
			rebound.Uses[i].OID, rebound.Uses[i].Columns = to, nil
			for _, c := range use.Columns {
				rebound.Uses[i].Columns = append(rebound.Uses[i].Columns, UsedColumn{id(c.ID), c.Name})
			}
		}
	}
	return &rebound
}
