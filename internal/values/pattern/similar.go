package pattern

import (
	"strings"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// SimilarToRegexp translates a SIMILAR TO pattern. The part between two escaped
// double quotes becomes the only capturing group, for substring to return.
func SimilarToRegexp(pattern, escape string) (string, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return "", errLongEscape
	}
	// What comes before the group takes as little as it can.
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	var out strings.Builder
	out.WriteString("^(?:")
	var escaped bool
	var brackets bracketState
	for _, r := range pattern {
		switch {
		case escaped && r == '"' && brackets.depth == 0:
			if len(separators) == 0 {
				return "", pgerr.New(pgerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			out.WriteString(separators[0])
			separators, escaped = separators[1:], false
		case escaped:
			out.WriteString(`\` + string(r))
			escaped, brackets.members = false, true
		case string(r) == escape:
			escaped = true
		case r == '\\':
			out.WriteString(`\\`)
			brackets.members = true
		case brackets.depth > 0 || r == '[':
			out.WriteRune(r)
			brackets.advance(r)
		case r == '%':
			out.WriteString(".*")
		case r == '_':
			out.WriteByte('.')
		case r == '(':
			out.WriteString("(?:")
		case r == '.' || r == '^' || r == '$':
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + ")$", nil
}

// bracketState finds the end of a bracket expression, in which "]" is an
// ordinary character when it comes first.
type bracketState struct {
	depth            int
	negated, members bool
}

func (b *bracketState) advance(r rune) {
	switch {
	case b.depth == 0:
		*b = bracketState{depth: 1}
	case r == ']' && b.members:
		b.depth--
	case r == '^' && !b.negated && !b.members:
		b.negated = true
	case r == '[':
		b.depth++
		b.members = true
	default:
		b.members = true
	}
}
