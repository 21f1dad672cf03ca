package types

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// DocumentOf returns the type of documents that have the shape of a list, a map or a struct.
// Any other type it returns as it is.
//
// A document is jsonb: it has jsonb's OID, bytes and operators, and can hold any JSON. Its Shape only says
// which types its parts are read as, by s.field, by unnest and by the functions that take lists and maps.
func DocumentOf(shape *Type) *Type {
	if shape.Nesting == NotNested {
		return shape
	}
	t := *JSONB
	t.Shape = shape
	return New(t)
}

// IsJSONB reports whether t is jsonb, with or without a shape.
func (t *Type) IsJSONB() bool { return t.OID == JSONB.OID }

// Shapeless returns jsonb for a document, jsonb[] for an array of them, and otherwise t.
func (t *Type) Shapeless() *Type {
	switch t.OID {
	case JSONB.OID:
		return JSONB
	case JSONB.ArrayOID:
		return JSONB.Array()
	}
	return t
}

// Unpacked returns t with each document in it replaced by its shape.
func (t *Type) Unpacked() *Type {
	switch {
	case !t.hasDocuments():
		return t
	case t.Shape != nil:
		return t.Shape.Unpacked()
	case t.Nesting == Map:
		return MapOf(t.Elem.Fields[0].Type.Unpacked(), t.Elem.Fields[1].Type.Unpacked())
	case t.Kind == KindArray:
		return ListOf(t.Elem.Unpacked())
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		fields[i].Type = f.Type.Unpacked()
	}
	return StructOf(fields...)
}

func (t *Type) hasDocuments() bool {
	return t.Shape != nil || t.Elem != nil && t.Elem.hasDocuments() ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.hasDocuments() })
}

// Unpack converts a value of t to one of [Type.Unpacked].
func (t *Type) Unpack(value Value) (_ Value, err error) {
	switch value := value.(type) {
	case string:
		if t.Shape != nil {
			return FromJSONB(JSONBValue(value), t.Unpacked())
		}
	case RecordValue:
		record := make(RecordValue, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			record[i], err = t.Fields[i].Type.Unpack(value[i])
		}
		return record, err
	case *ArrayValue:
		array := &ArrayValue{Dims: value.Dims, Elems: make([]Value, len(value.Elems))}
		for i := 0; i < len(value.Elems) && err == nil; i++ {
			array.Elems[i], err = t.Elem.Unpack(value.Elems[i])
		}
		return array, err
	}
	return value, nil
}

// ToJSONB returns a list, a map or a struct as clients see it. Of the settings, only the time zone shows in it.
func ToJSONB(value Value, t *Type, s *Settings) (JSONBValue, error) {
	plain := *documentSettings
	plain.Zone, plain.Objects = s.Zone, s.Objects
	document, err := jsonb.Parse(string(appendJSON(nil, t, value, &plain)))
	return JSONBValue(document), err
}

var documentSettings = DefaultSettings()

// FromJSONB reads a document as a value of t. It fails rather than leave out a key for which t has no field.
func FromJSONB(document JSONBValue, t *Type) (Value, error) {
	switch v := jsonb.Value(document); {
	case v == jsonb.Null:
		return nil, nil
	case t.IsJSONB():
		return string(v), nil
	case t.IsArray() && v.Kind() == jsonb.KindArray:
		return listFromJSONB(v, t)
	case t.Nesting == Map && v.Kind() == jsonb.KindObject:
		return mapFromJSONB(v, t)
	case t.Kind == KindRecord && v.Kind() == jsonb.KindObject:
		return structFromJSONB(v, t)
	case t.Kind == KindArray || t.Kind == KindRecord:
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, "a JSON %s is not a value of the type %s", v.TypeName(), t).
			WithHint(castHint)
	default:
		return t.Codec.ParseValue(textFor(v, t), documentSettings)
	}
}

// ScalarFromJSONB is [FromJSONB] without boxing, for a document that is not null and a type whose codec is of T.
func ScalarFromJSONB[T any](document JSONBValue, t *Type) (T, error) {
	return t.Codec.(*Codec[T]).Parse(textFor(jsonb.Value(document), t), documentSettings)
}

// textFor returns what a type that is not nested reads of a value. A number keeps its spelling.
func textFor(v jsonb.Value, t *Type) string {
	if t != JSON && (v.Kind() == jsonb.KindString || v.Kind() == jsonb.KindNumber) {
		return v.Content()
	}
	return string(v.Append(nil))
}

const castHint = "Cast the value to jsonb, and reach its parts with ->."

func listFromJSONB(v jsonb.Value, t *Type) (Value, error) {
	elems := make([]Value, 0, v.Len())
	for element := range v.Elements() {
		elem, err := FromJSONB(JSONBValue(element), t.Elem)
		if err != nil {
			return nil, err
		}
		elems = append(elems, elem)
	}
	return NewArray(elems...), nil
}

func mapFromJSONB(v jsonb.Value, t *Type) (Value, error) {
	keyType, valueType := t.Elem.Fields[0].Type, t.Elem.Fields[1].Type
	entries := make([]Value, 0, v.Len())
	for name, member := range v.Members() {
		key, err := keyFromText(name, keyType)
		if err != nil {
			return nil, err
		}
		value, err := FromJSONB(JSONBValue(member), valueType)
		if err != nil {
			return nil, err
		}
		entries = append(entries, RecordValue{key, value})
	}
	return NewArray(entries...), nil
}

func keyFromText(text string, t *Type) (Value, error) {
	if t.Nesting == NotNested {
		return t.Codec.ParseValue(text, documentSettings)
	}
	document, err := jsonb.Parse(text)
	if err != nil {
		return nil, err
	}
	return FromJSONB(JSONBValue(document), t)
}

func structFromJSONB(v jsonb.Value, t *Type) (_ Value, err error) {
	record := make(RecordValue, len(t.Fields))
	for key, member := range v.Members() {
		i := fieldForKey(t.Fields, key)
		if i < 0 || record[i] != nil {
			return nil, pgerr.New(pgerr.InvalidTextRepresentation, "the type %s has no field for the key %q", t, key).
				WithHint(castHint)
		}
		if record[i], err = FromJSONB(JSONBValue(member), t.Fields[i].Type); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// fieldForKey prefers the very name to one in another case, as the files of a table are matched.
func fieldForKey(fields []Field, key string) int {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == key }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, key) })
}
