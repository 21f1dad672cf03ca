package syntax

import (
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// Type is a type as Presto or Spark writes it.
type Type struct {
	// Name is "array", "map" or "struct" if there are Parts, and otherwise the text of a plain type.
	Name  string
	Parts []Type
	// Field is the type's name in a struct.
	Field string
}

// deepestType bounds the quoting, which doubles at each level.
const deepestType = 16

type typeReader struct {
	text  string
	at    int
	depth int
}

// ParseSchema reads a type, or the fields of a struct without the brackets.
func ParseSchema(text string) (Type, bool) {
	r := typeReader{text: text}
	if t, ok := r.nested(); ok && r.peek() == 0 {
		return t, true
	}
	r = typeReader{text: "struct<" + text + ">"}
	t, ok := r.nested()
	return t, ok && r.peek() == 0
}

// peek passes over spaces, and returns the next byte, or 0.
func (r *typeReader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if r.text[r.at] > ' ' {
			return r.text[r.at]
		}
	}
	return 0
}

func (r *typeReader) take(c byte) bool {
	found := r.peek() == c
	if found {
		r.at++
	}
	return found
}

func (r *typeReader) name() string {
	quote, start := r.peek(), r.at
	if quote == '"' || quote == '`' {
		r.at += strings.IndexByte(r.text[start+1:], quote) + 2
		return unquoteName(r.text[start:r.at])
	}
	for r.at < len(r.text) && isNameByte(r.text[r.at]) {
		r.at++
	}
	return r.text[start:r.at]
}

func (r *typeReader) nested() (t Type, ok bool) {
	if t.Name = strings.ToLower(r.name()); t.Name == "row" {
		t.Name = "struct"
	}
	closing := map[byte]byte{'<': '>', '(': ')'}[r.peek()]
	if closing == 0 || t.Name != "array" && t.Name != "map" && t.Name != "struct" || r.depth == deepestType {
		return t, false
	}
	r.at++
	r.depth++
	for more := true; more; more = r.take(',') {
		part, ok := r.part(t.Name == "struct")
		if !ok {
			return t, false
		}
		t.Parts = append(t.Parts, part)
	}
	r.depth--
	return t, r.take(closing) && (t.Name == "struct" || len(t.Parts) == map[string]int{"array": 1, "map": 2}[t.Name])
}

func (r *typeReader) part(mayBeNamed bool) (t Type, ok bool) {
	field, start := "", *r
	if mayBeNamed {
		if field = r.name(); !r.take(':') && !isNameByte(r.peek()) {
			field, *r = "", start
		}
	}
	start = *r
	if t, ok = r.nested(); !ok && t.Parts == nil && r.depth == start.depth {
		*r = start
		t, ok = r.plain()
	}
	t.Field = field
	return t, ok
}

// plain reads words, and the numbers of a modifier.
func (r *typeReader) plain() (Type, bool) {
	start, inModifier := r.at, false
	for c := r.peek(); isNameByte(c) || c == '(' || inModifier && (c == ',' || c == ')'); c = r.peek() {
		inModifier = c == '(' || inModifier && c != ')'
		r.at++
	}
	name := strings.TrimSpace(r.text[start:r.at])
	return Type{Name: name}, name != ""
}

// String writes the type for PostgreSQL's grammar.
func (t Type) String() string {
	switch {
	case t.Parts == nil:
		return t.Name
	case t.Name == "array" && t.Parts[0].Parts == nil:
		return t.Parts[0].Name + "[]"
	}
	var arguments []string
	for i, part := range t.Parts {
		if t.Name == "struct" {
			arguments = append(arguments, quoteLiteral(FieldName(part.Field, i)))
		}
		arguments = append(arguments, quoteLiteral(part.String()))
	}
	return "pgspark." + strings.Replace(t.Name, "array", "list", 1) + "(" + strings.Join(arguments, ", ") + ")"
}

// NestedTypes allows ARRAY<T>, MAP<K, V> and STRUCT<a: T>, and ARRAY(T), MAP(K, V) and ROW(a T), in casts and definitions.
func NestedTypes(text ext.Query) {
	if !mentions(text, "array", "map", "struct", "row") {
		return
	}
	q := scan(text)
	inCast, done := map[int]bool{}, 0
	for i, token := range q.tokens {
		if q.is(i, "cast", "try_cast") && q.is(i+1, "(") {
			for _, as := range q.directly(call{i, i + 1, q.partner[i+1]}, "as") {
				inCast[as+1] = true
			}
		}
		if token.Start < done || !q.is(i, "array", "map", "struct", "row") {
			continue
		}
		if inCast[i] || q.is(i-1, "::") || q.is(0, "create", "alter") && q.definesType(i) {
			r := typeReader{text: q.Text(), at: token.Start}
			if t, ok := r.nested(); ok {
				q.Replace(token.Start, r.at, t.String())
				done = r.at
			}
		}
	}
}

// definesType reports whether a token follows the name of a column or a parameter, or RETURNS.
func (q *query) definesType(i int) bool {
	return q.is(i-1, "returns") || q.isName(i-1) && q.is(i-2, "(", ",", "column") && !q.is(i-1, beforeOperands...)
}
