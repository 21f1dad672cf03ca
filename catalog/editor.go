package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Editor is a private copy of a catalog that a [Change] is working on.
type Editor struct {
	Catalog
	touched []OID
}

// NoSuchSchema is the error for a schema that does not exist.
func NoSuchSchema(name string) error {
	return pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name)
}

var errConcurrentDrop = pgerr.New(pgerr.SerializationFailure,
	"could not serialize access: an object was dropped concurrently")

func (e *Editor) put(o *Object) {
	e.objects = e.objects.Set(o.OID, o)
	e.names = e.names.with(o.key(), o.OID)
	e.kinds = e.kinds.with(o.Kind, o.OID)
	for _, name := range o.keyNames() {
		e.keys = e.keys.with(name, o.OID)
	}
	for _, oid := range o.mentions() {
		e.users = e.users.with(oid, o.OID)
	}
	if table := o.Table(); table != nil && table.OnCommit != "" {
		e.onCommit = e.onCommit.with(o.Schema, o.OID)
	}
	for _, name := range o.providers() {
		e.provided = e.provided.with(name, o.OID)
	}
	e.noteEdit(o)
}

func (e *Editor) remove(o *Object) {
	e.objects = e.objects.Delete(o.OID)
	e.names = e.names.without(o.key(), o.OID)
	e.kinds = e.kinds.without(o.Kind, o.OID)
	for _, name := range o.keyNames() {
		e.keys = e.keys.without(name, o.OID)
	}
	for _, oid := range o.mentions() {
		e.users = e.users.without(oid, o.OID)
	}
	if table := o.Table(); table != nil && table.OnCommit != "" {
		e.onCommit = e.onCommit.without(o.Schema, o.OID)
	}
	for _, name := range o.providers() {
		e.provided = e.provided.without(name, o.OID)
	}
	e.noteEdit(o)
}

func (e *Editor) noteEdit(o *Object) {
	e.edits = e.lastEdit.Add(1)
	e.Touch(o.OID)
}

// overwrite is Replace without its checks, for the middle of a cascade, when what the object needs may be gone already.
func (e *Editor) overwrite(edited *Object) {
	e.remove(e.Object(edited.OID))
	e.put(edited)
}

// Clash returns the error for an object whose name is taken, or nil.
func (c *Catalog) Clash(o *Object) error {
	class := o.Kind.Class()
	taken := func(class Class) bool {
		return slices.ContainsFunc(c.Overloads(class, o.Name, o.key().schema), func(other *Object) bool {
			return isSameOverload(o, other)
		})
	}
	switch {
	case o.Kind == Schema && c.HasSchema(o.Name):
		return pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists`, o.Name)
	case class == Relations && taken(Relations),
		class == Relations && taken(Types) && c.Find(Types, o.Name, o.Schema).Kind == Composite:
		return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, o.Name)
	case class == Relations && taken(Types), class == Types && (taken(Types) || taken(Relations)):
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, o.Name)
	case (class == Routines || class == Operators) && taken(class):
		return pgerr.New(pgerr.DuplicateFunction, `%s "%s" already exists with same argument types`, o.Kind, o.Name)
	case o.Kind == Policy && taken(class):
		return pgerr.New(pgerr.DuplicateObject, `policy "%s" for table "%s" already exists`, o.Name, c.Object(o.Owner).Name)
	case o.IsPartOfTable() && taken(class):
		return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, o.Name, c.Object(o.Owner).Name)
	case taken(class):
		return pgerr.New(pgerr.DuplicateObject, `%s "%s" already exists`, o.Kind, o.Name)
	}
	return nil
}

// isSameOverload reports that nothing tells two objects of one name and class apart.
func isSameOverload(a, b *Object) bool {
	if a.Signature() == nil {
		return !a.IsPartOfTable() || a.Owner == b.Owner
	}
	return a.Signature().Takes(b.params()) && (a.Kind != Cast || a.Signature().Result.Same(b.Signature().Result))
}

// Create adds an object.
func (e *Editor) Create(o *Object) error {
	isGone := func(oid OID) bool { return oid >= FirstUserOID && oid != o.OID && e.Object(oid) == nil }
	switch {
	case reflect.TypeOf(o.Detail) != reflect.TypeOf(NewDetail(o.Kind)):
		return pgerr.New(pgerr.InternalError, `%s "%s" has a detail of the type %T`, o.Kind, o.Name, o.Detail)
	case o.Schema != "" && !e.HasSchema(o.Schema):
		return NoSuchSchema(o.Schema)
	case IsSystemSchema(o.Schema):
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, o.Schema, o.Name)
	case slices.ContainsFunc(o.needs(), isGone):
		return errConcurrentDrop
	}
	err := e.Clash(o)
	if err == nil {
		e.put(o)
	}
	return err
}

// Alter replaces an object with an edited clone.
func (e *Editor) Alter(oid OID, edit func(*Object)) error {
	old := e.Object(oid)
	if old == nil {
		return errConcurrentDrop
	}
	edited := old.Clone()
	edit(edited)
	return e.Replace(edited)
}

// Replace puts an object in the place of the one that has its OID.
func (e *Editor) Replace(edited *Object) error {
	old := e.Object(edited.OID)
	if old == nil {
		return errConcurrentDrop
	}
	e.remove(old)
	return e.Create(edited)
}

// Touch has an object stored again, as a sequence that has moved must be.
func (e *Editor) Touch(oid OID) { e.touched = append(e.touched, oid) }

// SetStorage gives a table other rows.
func (e *Editor) SetStorage(oid OID, storage Storage) error {
	if e.Object(oid) == nil {
		return errConcurrentDrop
	}
	edited := e.Object(oid).shallowCopy()
	edited.SetStorage(storage)
	e.objects = e.objects.Set(oid, edited)
	e.Touch(oid)
	return nil
}

// Adopt takes an object as another snapshot has it, without any check. Nil drops it.
// If only its rows differ, SetStorage is quicker.
func (e *Editor) Adopt(oid OID, o *Object) {
	if old := e.Object(oid); old != nil {
		e.remove(old)
	}
	if o != nil {
		e.put(o)
	}
}

// Move gives an object another schema, and takes along what it owns.
func (e *Editor) Move(oid OID, schema string) error {
	for _, o := range e.WithOwned(oid) {
		if err := e.Alter(o.OID, func(o *Object) { o.Schema = schema }); err != nil {
			return err
		}
	}
	return nil
}

// RenameSchema renames a schema, in each of its objects too.
func (e *Editor) RenameSchema(schema *Object, to string) error {
	err := e.Alter(schema.OID, func(o *Object) { o.Name = to })
	for _, o := range e.All(func(o *Object) bool { return o.Schema == schema.Name }) {
		if err == nil {
			err = e.Alter(o.OID, func(o *Object) { o.Schema = to })
		}
	}
	return err
}

// Drop removes objects and what they own. With cascade it also removes what depends on them.
func (e *Editor) Drop(objects []*Object, cascade bool) error {
	var dropped []*Object
	objects = slices.Clone(objects)
	for len(objects) > 0 {
		o := e.Object(objects[0].OID)
		objects = objects[1:]
		if o == nil {
			continue
		}
		e.remove(o)
		dropped = append(dropped, o)
		objects = append(append(objects, e.OwnedBy(o.OID)...), e.Heirs(o.OID)...)
	}
	for _, o := range dropped {
		if o.Kind == Index && e.Object(o.Owner) != nil {
			if err := e.DropConstraint(o.Owner, o.OID, cascade); err != nil {
				return err
			}
		}
		if err := cmp.Or(e.releasePartition(o, cascade), e.release(loss{object: o}, cascade)); err != nil {
			return err
		}
		if o.Kind == Schema {
			if err := e.forget(o); err != nil {
				return err
			}
		}
	}
	return nil
}

// DropColumn removes a column, with its table's own constraints and indexes on it.
func (e *Editor) DropColumn(table OID, id int, cascade bool) error {
	o := e.Object(table)
	if o == nil || o.ColumnWith(id) < 0 {
		return errConcurrentDrop
	}
	sequence := e.SequenceOf(o, id)
	err := e.Alter(table, func(o *Object) { o.removeColumn(id) })
	if err == nil {
		err = e.release(loss{o, id}, cascade)
	}
	if err == nil && sequence != nil {
		err = e.Drop([]*Object{sequence}, cascade)
	}
	return err
}

const cascadeHint = "Use DROP ... CASCADE to drop the dependent objects too."

// DropConstraint removes a constraint, and with cascade the foreign keys that it was the last key for.
func (e *Editor) DropConstraint(table, constraint OID, cascade bool) error {
	o := e.Object(table)
	if o == nil {
		return errConcurrentDrop
	}
	if key := o.PrimaryKey(); key != nil && key.OID == constraint {
		users := e.groupersByKey(table)
		if users != nil && !cascade {
			return pgerr.New(pgerr.DependentObjectsStillExist,
				"cannot drop constraint %s on table %s because other objects depend on it", key.Name, o.Name).
				WithDetail("%s %s depends on it", users[0].Kind, users[0].Name).
				WithHint(cascadeHint)
		}
		if err := e.Drop(users, true); err != nil {
			return err
		}
		o = e.Object(table)
	}
	references := e.ReferencesTo(o)
	edited := o.Clone()
	edited.removeConstraints(func(c Constraint) bool { return c.OID == constraint })
	e.overwrite(edited)
	err := e.dropHeirsOfConstraint(table, constraint, cascade)
	for _, key := range references {
		serves := func(c Constraint) bool {
			columns, needed := slices.Sorted(slices.Values(c.Columns)), slices.Sorted(slices.Values(key.ParentColumns))
			return c.IsKey() && slices.Equal(columns, needed)
		}
		if err != nil || key.OID == constraint || slices.ContainsFunc(e.Object(table).Constraints(), serves) {
			continue
		}
		if !cascade {
			return pgerr.New(pgerr.DependentObjectsStillExist,
				"cannot drop a key of table %s because the foreign key %s depends on it", o.Name, key.Name)
		}
		err = e.DropConstraint(key.Child.OID, key.OID, true)
	}
	return err
}

// release removes the objects, and the parts of objects, that cannot do without what was lost.
func (e *Editor) release(lost loss, cascade bool) error {
	for _, user := range e.affectedBy(lost) {
		if user = e.Object(user.OID); user == nil {
			continue
		}
		if !cascade && !lost.isOwnPart(user) {
			return pgerr.New(pgerr.DependentObjectsStillExist,
				"cannot drop %s because other objects depend on it", lost.describe()).
				WithDetail("%s %s depends on %s", user.Kind, user.Name, lost.describe()).
				WithHint(cascadeHint)
		}
		if err := e.dropParts(user, lost); err != nil {
			return err
		}
	}
	return nil
}

func (e *Editor) dropParts(user *Object, lost loss) error {
	if lost.takesAll(user) {
		return e.Drop([]*Object{user}, true)
	}
	edited := user.Clone()
	edited.removeConstraints(func(c Constraint) bool { return lost.inConstraint(user, c) })
	var columns []int
	for i, c := range user.Columns() {
		if lost.takesColumn(c) {
			columns = append(columns, c.ID)
		}
		if lost.inDefault(c) {
			edited.Columns()[i].Default, edited.Columns()[i].Sequence = nil, 0
		}
	}
	for _, id := range columns {
		edited.removeColumn(id)
	}
	e.overwrite(edited)
	for _, id := range columns {
		if err := e.release(loss{user, id}, true); err != nil {
			return err
		}
	}
	return nil
}
