package ranges

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const spaces = " \t\n\r\v\f"

// scanner reads literals. Its methods report whether the text went on as they expect.
type scanner struct{ rest string }

// literal is a range whose bounds are still text, or nil.
type literal struct {
	bounds             [2]any
	hasLower, hasUpper bool
}

func (s *scanner) take(token string) bool {
	s.rest = strings.TrimLeft(s.rest, spaces)
	if len(s.rest) < len(token) || !strings.EqualFold(s.rest[:len(token)], token) {
		return false
	}
	s.rest = s.rest[len(token):]
	return true
}

// bound reads up to a comma or a closing bracket that is not quoted.
func (s *scanner) bound() any {
	var text []byte
	end, quoted := 0, false
	for ; end < len(s.rest) && (quoted || strings.IndexByte(",)]", s.rest[end]) < 0); end++ {
		switch c := s.rest[end]; {
		case end+1 < len(s.rest) && (c == '\\' || quoted && c == '"' && s.rest[end+1] == '"'):
			end++
			text = append(text, s.rest[end])
		case c == '"':
			quoted = !quoted
		default:
			text = append(text, c)
		}
	}
	if s.rest = s.rest[end:]; end == 0 {
		return nil
	}
	return string(text)
}

// appendRange adds the next range to list, unless it is the word "empty".
func (s *scanner) appendRange(list *[]literal) bool {
	if s.take("empty") {
		return true
	}
	var l literal
	if l.hasLower = s.take("["); !l.hasLower && !s.take("(") {
		return false
	}
	if l.bounds[0] = s.bound(); !s.take(",") {
		return false
	}
	l.bounds[1], l.hasUpper = s.bound(), s.take("]")
	*list = append(*list, l)
	return l.hasUpper || s.take(")")
}

func (s *scanner) appendMultirange(list *[]literal) bool {
	if !s.take("{") {
		return false
	}
	if s.take("}") {
		return true
	}
	for s.appendRange(list) {
		if !s.take(",") {
			return s.take("}")
		}
	}
	return false
}

// Parse reads a range or a multirange.
func (d Domain) Parse(text string, multi bool, parseValue func(string) (any, error)) (Set, error) {
	s, kind, scan := scanner{text}, "range", (*scanner).appendRange
	if multi {
		kind, scan = "multirange", (*scanner).appendMultirange
	}
	var list []literal
	if !scan(&s, &list) || strings.TrimLeft(s.rest, spaces) != "" {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, `malformed %s literal: "%s"`, kind, text)
	}
	var spans []Span
	for _, l := range list {
		for i, bound := range l.bounds {
			if bound != nil {
				var err error
				if l.bounds[i], err = parseValue(bound.(string)); err != nil {
					return nil, err
				}
			}
		}
		r, err := d.Range(l.bounds[0], l.bounds[1], l.hasLower, l.hasUpper)
		if err != nil {
			return nil, err
		}
		spans = append(spans, r...)
	}
	return Normalize(spans), nil
}

// Append appends the text of a range or a multirange.
func (s Set) Append(dst []byte, multi bool, format func(value any) string) []byte {
	bound := func(c Cut) string {
		if c.IsEnd() {
			return ""
		}
		// No value of a built-in subtype has a quote or a backslash to escape.
		text := format(c.Value())
		if strings.ContainsAny(text, " ,()[]") {
			return `"` + text + `"`
		}
		return text
	}
	texts := make([]string, len(s))
	for i, span := range s {
		opening, closing := "(", ")"
		if span.Lower.IsBefore() {
			opening = "["
		}
		if span.Upper.IsAfter() {
			closing = "]"
		}
		texts[i] = opening + bound(span.Lower) + "," + bound(span.Upper) + closing
	}
	switch {
	case multi:
		return append(dst, "{"+strings.Join(texts, ",")+"}"...)
	case len(s) == 0:
		return append(dst, "empty"...)
	}
	return append(dst, texts[0]...)
}
