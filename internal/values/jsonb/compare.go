package jsonb

import "encoding/binary"

// AppendKey writes bytes that compare as the values do. No key is a prefix of another.
func (v Value) AppendKey(dst []byte) []byte {
	// At the top level alone, an empty array sorts before everything.
	if v.Kind() == KindArray && v.Len() == 0 {
		return append(dst, 0)
	}
	return v.appendKey(dst)
}

func (v Value) appendKey(dst []byte) []byte {
	dst = append(dst, byte(v.Kind()))
	switch v.Kind() {
	case KindString, KindBool:
		dst = append(append(dst, v.Content()...), 0)
	case KindNumber:
		dst = v.Number().AppendKey(dst)
	case KindArray:
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Len()))
		for element := range v.Elements() {
			dst = element.appendKey(dst)
		}
	case KindObject:
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Len()))
		for key, member := range v.Members() {
			dst = member.appendKey(append(append(dst, key...), 0))
		}
	}
	return dst
}

// Contains is the @> operator.
func (v Value) Contains(part Value) bool {
	// At the top level alone, an array contains its scalars.
	if v.Kind() == KindArray && part.IsScalar() {
		return v.anyContains(part)
	}
	return v.contains(part)
}

func (v Value) contains(part Value) bool {
	if v.Kind() != part.Kind() {
		return false
	}
	switch v.Kind() {
	case KindObject:
		for key, wanted := range part.Members() {
			if member, ok := v.Field(key); !ok || !member.contains(wanted) {
				return false
			}
		}
		return true
	case KindArray:
		for wanted := range part.Elements() {
			if !v.anyContains(wanted) {
				return false
			}
		}
		return true
	case KindNumber:
		return v == part || v.Number().Cmp(part.Number()) == 0
	}
	return v == part
}

func (v Value) anyContains(part Value) bool {
	for element := range v.Elements() {
		if element.contains(part) {
			return true
		}
	}
	return false
}

// Has is the ? operator: whether s is a key of v, an element of it, or v itself.
func (v Value) Has(s string) bool {
	if v.Kind() != KindArray {
		_, ok := v.Field(s)
		return ok || v.isString(s)
	}
	for element := range v.Elements() {
		if element.isString(s) {
			return true
		}
	}
	return false
}

func (v Value) isString(s string) bool { return v.Kind() == KindString && v.Content() == s }
