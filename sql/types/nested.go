package types

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Nesting tells the types that PostgreSQL does not have, which clients see as jsonb.
type Nesting uint8

// A list and a map are held as arrays, a map's of its entries. A struct is held as a record.
const (
	NotNested Nesting = iota
	List
	Map
	Struct
)

// WireOID returns the type as a client is told it.
func (t *Type) WireOID() uint32 {
	if t.Nesting != NotNested {
		return JSONB.OID
	}
	return t.OID
}

// IsArray reports whether t is one of PostgreSQL's arrays, or a list.
func (t *Type) IsArray() bool { return t.Kind == KindArray && t.Nesting != Map }

// ListOf returns PostgreSQL's array of elem if it has one that clients can read, and otherwise a list.
func ListOf(elem *Type) *Type {
	if elem.Array() != nil && elem.OID != AnyRecord.OID && elem.Shape == nil {
		return elem.Array()
	}
	return nested(&Type{Name: "array(" + elem.String() + ")", Nesting: List, Kind: KindArray, Category: CategoryArray,
		Elem: elem})
}

// MapOf returns the type of maps. Its Elem is the struct of a key and a value.
func MapOf(key, value *Type) *Type {
	entry := StructOf(Field{Name: "key", Type: key, Typmod: NoTypmod}, Field{Name: "value", Type: value, Typmod: NoTypmod})
	return nested(&Type{Name: fmt.Sprintf("map(%s, %s)", key, value), Nesting: Map, Kind: KindArray, Category: CategoryUser,
		Elem: entry})
}

// StructOf returns the type of structs that have these fields.
func StructOf(fields ...Field) *Type {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Name + " " + f.Type.String()
	}
	return nested(&Type{Name: "row(" + strings.Join(parts, ", ") + ")", Nesting: Struct, Kind: KindRecord,
		Category: CategoryPseudo, Fields: fields})
}

func nested(t *Type) *Type {
	t.Size, t.Incomparable = -1, t.Elem != nil && t.Elem.Incomparable ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Incomparable })
	refused := pgerr.Unsupported("input of the type %s", t)
	text := func(dst []byte, value Value, s *Settings) []byte {
		if document, err := ToJSONB(value, t, s); err == nil { // which orders keys as jsonb does
			return JSONB.Codec.AppendValue(dst, string(document), s)
		}
		return appendJSON(dst, t, value, s)
	}
	t.Codec = &Codec[Value]{
		Parse: func(string, *Settings) (Value, error) { return nil, refused }, ParseBinary: func([]byte) (Value, error) {
			return nil, refused
		},
		Append: text, AppendBinary: func(dst []byte, value Value) []byte {
			return text(append(dst, 1), value, DefaultSettings())
		},
	}
	return t
}

func appendJSON(dst []byte, t *Type, value Value, s *Settings) []byte {
	textOf := func(t *Type, value Value) string { return string(t.Codec.AppendValue(nil, value, s)) }
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return fmt.Append(dst, value)
	case RecordValue:
		return appendJoined(dst, "{}", len(value), func(dst []byte, i int) []byte {
			return appendJSON(append(jsontext.AppendQuoted(dst, t.Fields[i].Name), ':'), t.Fields[i].Type, value[i], s)
		})
	case *ArrayValue:
		if t.Nesting != Map {
			return appendJSONLevel(dst, t.Elem, value.Dims, value.Elems, s)
		}
		return appendJoined(dst, "{}", len(value.Elems), func(dst []byte, i int) []byte {
			entry, keyType := value.Elems[i].(RecordValue), t.Elem.Fields[0].Type
			key := textOf(keyType, entry[0])
			if keyType == Bool {
				key = fmt.Sprint(entry[0])
			}
			return appendJSON(append(jsontext.AppendQuoted(dst, key), ':'), t.Elem.Fields[1].Type, entry[1], s)
		})
	}
	text := textOf(t, value)
	if t == JSON || t.IsJSONB() || t.Category == CategoryNumeric && strings.Trim(text, "0123456789+-.e") == "" {
		return append(dst, text...)
	}
	return jsontext.AppendQuoted(dst, text)
}

func appendJSONLevel(dst []byte, elem *Type, dims []Dim, elems []Value, s *Settings) []byte {
	if len(dims) <= 1 {
		return appendJoined(dst, "[]", len(elems), func(dst []byte, i int) []byte { return appendJSON(dst, elem, elems[i], s) })
	}
	size := len(elems) / int(dims[0].Len)
	return appendJoined(dst, "[]", int(dims[0].Len), func(dst []byte, i int) []byte {
		return appendJSONLevel(dst, elem, dims[1:], elems[i*size:][:size], s)
	})
}

func appendJoined(dst []byte, brackets string, n int, item func(dst []byte, i int) []byte) []byte {
	dst = append(dst, brackets[0])
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	return append(dst, brackets[1])
}
