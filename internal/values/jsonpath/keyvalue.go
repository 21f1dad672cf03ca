package jsonpath

import (
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// origin is the value that the items at hand are parts of: the document, the
// variables, or an object that .keyvalue() made.
type origin struct {
	value jsonb.Value
	id    int
}

// idsPerOrigin keeps the ids of different origins' objects apart.
const idsPerOrigin = 10_000_000_000

func (e *evaluator) runFrom(base origin, n *node, v jsonb.Value, out sink) error {
	outer := e.base
	e.base = base
	err := e.run(n, item{Value: v}, out)
	e.base = outer
	return err
}

// keyValue yields {"id", "key", "value"} for each member. The id tells objects
// apart: it is the object's position in PostgreSQL's encoding of its origin.
func (e *evaluator) keyValue(n *node, it item, out sink) error {
	if !it.is(jsonb.KindObject) {
		return wrongItem(pgerr.SQLJSONObjectNotFound, n.name, "an object")
	}
	if _, measured := e.offsets[identity(e.base.value)]; !measured && it.Value != e.base.value {
		if e.offsets == nil {
			e.offsets = map[*byte]int{}
		}
		e.measure(e.base.value, 0)
	}
	id := intItem(e.base.id*idsPerOrigin + e.offsets[identity(it.Value)])
	for key, value := range it.Members() {
		b := jsonb.NewBuilder()
		b.Begin(jsonb.KindObject)
		b.AddMember("id", id.Value)
		b.AddMember("key", jsonb.NewString(key))
		b.AddMember("value", value)
		b.End()
		pair := origin{b.Finish(), e.origins}
		e.origins++
		if err := e.runFrom(pair, n.next, pair.value, out); err != nil {
			return err
		}
	}
	return nil
}

// identity tells equal values at different places of a document apart.
func identity(v jsonb.Value) *byte { return unsafe.StringData(string(v)) }

// measure records where PostgreSQL stores each container within v, given where
// v starts, and returns where it ends. Containers and numbers start at a whole
// word, and a container has a word for itself and for each key and element.
func (e *evaluator) measure(v jsonb.Value, at int) int {
	const word = 4
	aligned := (at + word - 1) &^ (word - 1)
	switch v.Kind() {
	case jsonb.KindString:
		return at + len(v.Content())
	case jsonb.KindNumber:
		return aligned + word + v.Number().StoredSize()
	case jsonb.KindNull, jsonb.KindBool:
		return at
	}
	e.offsets[identity(v)] = aligned
	at = aligned + word + word*v.Len()
	if v.Kind() == jsonb.KindObject {
		for key := range v.Members() {
			at += word + len(key)
		}
	}
	for element := range v.Elements() {
		at = e.measure(element, at)
	}
	return at
}
