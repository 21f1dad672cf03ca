// Package jsonb holds the values of the jsonb type in a binary form, in which a
// member or an element is found without reading the others.
//
// A value starts with its kind. A string or a number then has its text. An
// array has its elements, and an object its keys and values in turn, ordered by
// key; these parts are followed by the position at which each ends, and by
// their count. Every element is a whole value, so looking one up copies nothing.
package jsonb

import (
	"cmp"
	"iter"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
)

// Value is an encoded jsonb value. Equal values may differ in their bytes.
type Value string

// Kind is the type of a value. Kinds are in the order in which values sort.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota + 1
	KindString
	KindNumber
	KindBool
	KindArray
	KindObject
)

// The first byte of a container has, above its kind, the bytes that a position takes.
const kindBits = 4

// The values that are written as words.
const (
	Null  = Value(rune(KindNull))
	False = Value(rune(KindBool)) + "f"
	True  = Value(rune(KindBool)) + "t"
)

// TypeName is jsonb_typeof.
func (v Value) TypeName() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[v.Kind()-KindNull]
}

// NewString makes a string.
func NewString(s string) Value { return Value(rune(KindString)) + Value(s) }

// NewNumber makes a number from a finite one.
func NewNumber(n numeric.Numeric) Value {
	return Value(n.Append(append(make([]byte, 0, 32), byte(KindNumber))))
}

// NewBool makes true or false.
func NewBool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return Kind(v[0] & (1<<kindBits - 1)) }

// IsScalar reports whether v is neither an array nor an object.
func (v Value) IsScalar() bool { return v.Kind() < KindArray }

// Content returns the text of a string.
func (v Value) Content() string { return string(v[1:]) }

// Number returns the value of a number.
func (v Value) Number() numeric.Numeric {
	n, _ := numeric.Parse(v.Content()) // checked when it was stored
	return n
}

// trailer reads a container's trailing numbers, counting back from 1 for the last.
func (v Value) trailer(back int) int {
	width := int(v[0] >> kindBits)
	b := v[len(v)-back*width:]
	switch width {
	case 1:
		return int(b[0])
	case 2:
		return int(b[0]) | int(b[1])<<8
	}
	return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24
}

func (v Value) parts() int { return v.trailer(1) }

func (v Value) part(i int) Value {
	back, start := v.parts()-i+1, 1
	if i > 0 {
		start = v.trailer(back + 1)
	}
	return v[start:v.trailer(back)]
}

// Len counts the elements of an array or the members of an object.
func (v Value) Len() int {
	if v.Kind() == KindObject {
		return v.parts() / 2
	}
	return v.parts()
}

// Elements yields the elements of an array, or the values of an object.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		step := 1
		if v.Kind() == KindObject {
			step = 2
		}
		for i := step - 1; i < v.parts(); i += step {
			if !yield(v.part(i)) {
				return
			}
		}
	}
}

// Members yields the keys and values of an object, shorter keys first.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := 0; i < v.parts(); i += 2 {
			if !yield(string(v.part(i)), v.part(i+1)) {
				return
			}
		}
	}
}

func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

// Field returns an object's value for a key.
func (v Value) Field(key string) (Value, bool) {
	if v.Kind() != KindObject {
		return "", false
	}
	for low, high := 0, v.Len(); low < high; {
		middle := (low + high) / 2
		switch order := compareKeys(string(v.part(2*middle)), key); {
		case order == 0:
			return v.part(2*middle + 1), true
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return "", false
}

// Index returns an array's element, counting from the end if i is negative.
func (v Value) Index(i int) (Value, bool) {
	if v.Kind() != KindArray {
		return "", false
	}
	if i < 0 {
		i += v.parts()
	}
	if i < 0 || i >= v.parts() {
		return "", false
	}
	return v.part(i), true
}

// Step follows one element of a path: a key, or an index written as text.
func (v Value) Step(step string) (Value, bool) {
	if v.Kind() != KindArray {
		return v.Field(step)
	}
	if i, ok := jsontext.PathIndex(step); ok {
		return v.Index(i)
	}
	return "", false
}
