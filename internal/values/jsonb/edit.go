package jsonb

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var errDeleteFromScalar = pgerr.New(pgerr.InvalidParameterValue, "cannot delete from scalar")

// NewArray makes an array.
func NewArray(elements ...Value) Value {
	b := NewBuilder()
	b.Begin(KindArray)
	for _, element := range elements {
		b.Add(element)
	}
	b.End()
	return b.Finish()
}

func (b *Builder) addParts(v Value, from, to int) {
	for i := from; i < to; i++ {
		b.Add(v.part(i))
	}
}

// splice replaces a range of a container's parts.
func (v Value) splice(from, to int, parts ...Value) Value {
	b := NewBuilder()
	b.Begin(v.Kind())
	b.addParts(v, 0, from)
	for _, part := range parts {
		b.Add(part)
	}
	b.addParts(v, to, v.parts())
	b.End()
	return b.Finish()
}

// Concat is the || operator. It merges two objects, and otherwise joins arrays,
// taking any other value as an array of one.
func (v Value) Concat(other Value) Value {
	kind := KindArray
	if v.Kind() == KindObject && other.Kind() == KindObject {
		kind = KindObject
	}
	b := NewBuilder()
	b.Begin(kind)
	for _, side := range []Value{v, other} {
		if side.Kind() == kind {
			b.addParts(side, 0, side.parts())
		} else {
			b.Add(side)
		}
	}
	b.End()
	return b.Finish()
}

// Delete removes an object's members by key, or those strings from an array.
func (v Value) Delete(keys ...string) (Value, error) {
	if v.IsScalar() {
		return "", errDeleteFromScalar
	}
	b := NewBuilder()
	b.Begin(v.Kind())
	if v.Kind() == KindObject {
		for key, member := range v.Members() {
			if !slices.Contains(keys, key) {
				b.AddMember(key, member)
			}
		}
	} else {
		for element := range v.Elements() {
			if !slices.ContainsFunc(keys, element.isString) {
				b.Add(element)
			}
		}
	}
	b.End()
	return b.Finish(), nil
}

// DeleteIndex removes an array's element, counting from the end if i is negative.
func (v Value) DeleteIndex(i int) (Value, error) {
	switch {
	case v.IsScalar():
		return "", errDeleteFromScalar
	case v.Kind() == KindObject:
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot delete from object using integer index")
	}
	return Edit{Action: Remove}.applyAt(v, i), nil
}

// WithoutNulls removes the members that are null from every object.
func (v Value) WithoutNulls() Value {
	b := NewBuilder()
	b.addWithoutNulls(v)
	return b.Finish()
}

func (b *Builder) addWithoutNulls(v Value) {
	if v.IsScalar() {
		b.Add(v)
		return
	}
	b.Begin(v.Kind())
	if v.Kind() == KindObject {
		for key, member := range v.Members() {
			if member != Null {
				b.Key(key)
				b.addWithoutNulls(member)
			}
		}
	} else {
		for element := range v.Elements() {
			b.addWithoutNulls(element)
		}
	}
	b.End()
}

// Action is what an Edit does at the end of its path.
type Action uint8

// The actions. Those from Set on add what is not there.
const (
	Remove Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

// Edit is a change at a path. A path that leads nowhere changes nothing.
type Edit struct {
	Action Action
	// Path holds keys and indexes. A nil stands for NULL, which is an error
	// only if it is reached.
	Path  []*string
	Value Value
}

// Apply returns the changed value.
func (e Edit) Apply(v Value) (Value, error) {
	switch {
	case v.IsScalar() && e.Action == Remove:
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot delete path in scalar")
	case v.IsScalar():
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot set path in scalar")
	case len(e.Path) == 0 || v.Len() == 0 && e.Action < Set:
		return v, nil
	}
	return e.apply(v, 0)
}

func (e Edit) apply(v Value, level int) (Value, error) {
	if e.Path[level] == nil {
		return "", pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	step := *e.Path[level]
	i, isIndex := jsontext.PathIndex(step)
	if v.Kind() == KindArray && !isIndex {
		return "", pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`,
			level+1, step)
	}
	child, found := v.Step(step)
	if level+1 < len(e.Path) {
		if !found {
			return v, nil
		}
		changed, err := e.apply(child, level+1)
		if err != nil {
			return "", err
		}
		e = Edit{Action: Replace, Value: changed}
	}
	switch {
	case v.Kind() == KindArray:
		return e.applyAt(v, i), nil
	case v.IsScalar() || !found && e.Action < Set:
		return v, nil
	case e.Action == Remove:
		return v.Delete(step)
	case found && e.Action >= InsertBefore:
		return "", pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key").
			WithHint("Try using the function jsonb_set to replace key value.")
	}
	return v.splice(v.parts(), v.parts(), Value(step), e.Value), nil
}

func (e Edit) applyAt(array Value, i int) Value {
	n := array.Len()
	if i < 0 {
		i += n
	}
	switch outside := i < 0 || i >= n; {
	case outside && e.Action < Set:
		return array
	case outside || e.Action == InsertBefore:
		i = min(max(i, 0), n)
		return array.splice(i, i, e.Value)
	case e.Action == InsertAfter:
		return array.splice(i+1, i+1, e.Value)
	case e.Action == Remove:
		return array.splice(i, i+1)
	}
	return array.splice(i, i+1, e.Value)
}
