package jsontext

import (
	"iter"
	"strconv"
	"strings"
)

// Value is a valid document, or a part of one, without space around it.
type Value string

// Of trims a valid document.
func Of(document string) Value {
	end := len(document)
	for document[end-1] <= ' ' {
		end--
	}
	return Value(document[skipSpace(document, 0):end])
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v[0] == '"' }

// TypeName is json_typeof.
func (v Value) TypeName() string {
	switch v[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

// Text is what ->> gives: a string's content, or the JSON of anything else.
// There is none for null.
func (v Value) Text() (text string, ok bool) {
	if v.IsString() {
		return Unquote(string(v)), true
	}
	return string(v), v[0] != 'n'
}

func stringEnd(s string, i int) int {
	for i = skipPlain(s, i+1); s[i] != '"'; {
		i = skipPlain(s, i+2)
	}
	return i + 1
}

func bareEnd(s string, i int) int {
	for i < len(s) && s[i] > ' ' && s[i] != ',' && s[i]|0x20 != '}' {
		i++
	}
	return i
}

// structural flags the quotes and brackets.
var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

func valueEnd(s string, i int) int {
	if s[i] == '"' {
		return stringEnd(s, i)
	}
	// Square and curly brackets differ in one bit.
	if s[i]|0x20 != '{' {
		return bareEnd(s, i)
	}
	for depth := 0; ; i++ {
		for !structural[s[i]] {
			i++
		}
		switch s[i] | 0x20 {
		case '"':
			for i = skipPlain(s, i+1); s[i] != '"'; {
				i = skipPlain(s, i+2)
			}
		case '{':
			depth++
		default:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}

// nextItem passes over the separator after position i, if there is one.
func nextItem(s string, i int) int {
	if i = skipSpace(s, i); s[i] == ',' || s[i] == ':' {
		return skipSpace(s, i+1)
	}
	return i
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		s := string(v)
		for i := skipSpace(s, 1); s[i] != ']'; {
			end := valueEnd(s, i)
			if !yield(v[i:end]) {
				return
			}
			i = nextItem(s, end)
		}
	}
}

// Members yields the decoded keys of an object, with their values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		s := string(v)
		for i := skipSpace(s, 1); s[i] != '}'; {
			keyEnd := stringEnd(s, i)
			start := nextItem(s, keyEnd)
			end := valueEnd(s, start)
			if !yield(Unquote(s[i:keyEnd]), v[start:end]) {
				return
			}
			i = nextItem(s, end)
		}
	}
}

// Tokens yields brackets and scalars, and with each whether it is a key.
func (v Value) Tokens() iter.Seq2[Value, bool] {
	return func(yield func(Value, bool) bool) {
		s := string(v)
		for i := 0; i < len(s); {
			end := i + 1
			if c := s[i] | 0x20; c != '{' && c != '}' {
				end = valueEnd(s, i)
			}
			next := skipSpace(s, end)
			if !yield(v[i:end], next < len(s) && s[next] == ':') || next == len(s) {
				return
			}
			i = nextItem(s, next)
		}
	}
}

// Len counts the elements of an array.
func (v Value) Len() int {
	n := 0
	for range v.Elements() {
		n++
	}
	return n
}

// Field returns the last value that an object has for a key.
func (v Value) Field(key string) (field Value, ok bool) {
	if !v.IsObject() {
		return "", false
	}
	s := string(v)
	for i := skipSpace(s, 1); s[i] != '}'; {
		keyEnd := skipPlain(s, i+1) + 1
		name := s[i+1 : keyEnd-1]
		if s[keyEnd-1] != '"' {
			keyEnd = stringEnd(s, i)
			name = Unquote(s[i:keyEnd])
		}
		start := nextItem(s, keyEnd)
		end := valueEnd(s, start)
		if name == key {
			field, ok = v[start:end], true
		}
		i = nextItem(s, end)
	}
	return field, ok
}

// Index returns an array's element, counting from the end if i is negative.
func (v Value) Index(i int) (Value, bool) {
	if !v.IsArray() {
		return "", false
	}
	if i < 0 {
		i += v.Len()
	}
	for element := range v.Elements() {
		if i == 0 {
			return element, true
		}
		i--
	}
	return "", false
}

// Step follows one element of a path: a key, or an index written as text.
func (v Value) Step(step string) (Value, bool) {
	if !v.IsArray() {
		return v.Field(step)
	}
	if i, ok := PathIndex(step); ok {
		return v.Index(i)
	}
	return "", false
}

// PathIndex reads an element of a path as an index.
func PathIndex(step string) (int, bool) {
	i, err := strconv.ParseInt(strings.TrimLeft(step, " \t\n\v\f\r"), 10, 32)
	return int(i), err == nil
}

// AppendWithoutNulls writes v with no spaces and no members that are null.
func (v Value) AppendWithoutNulls(dst []byte) []byte {
	var key Value
	first := true
	for token, isKey := range v.Tokens() {
		switch {
		case isKey:
			key = token
			continue
		case key != "" && token == "null":
			key = ""
			continue
		case !first && token != "]" && token != "}":
			dst = append(dst, ',')
		}
		if key != "" {
			dst, key = append(AppendQuoted(dst, Unquote(string(key))), ':'), ""
		}
		if token.IsString() {
			dst = AppendQuoted(dst, Unquote(string(token)))
		} else {
			dst = append(dst, token...)
		}
		first = token == "[" || token == "{"
	}
	return dst
}

// HasUniqueKeys reports whether no object within v repeats a key.
func (v Value) HasUniqueKeys() bool {
	type member struct {
		object int
		key    string
	}
	seen := map[member]bool{}
	var open []int
	objects := 0
	for token, isKey := range v.Tokens() {
		switch {
		case token == "{":
			objects++
			open = append(open, objects)
		case token == "}":
			open = open[:len(open)-1]
		case isKey:
			m := member{open[len(open)-1], Unquote(string(token))}
			if seen[m] {
				return false
			}
			seen[m] = true
		}
	}
	return true
}
