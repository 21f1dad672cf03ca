// Package syntax has the parser hooks that turn what users of other engines
// write into what PostgreSQL's grammar takes.
package syntax

import (
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

// query is a text whose brackets have been paired. Positions count tokens.
type query struct {
	ext.Query
	tokens []ext.Token
	// partner has, for each bracket, the position of the other of its pair, or -1.
	partner []int
}

func scan(text ext.Query) *query {
	q := &query{Query: text, tokens: text.Tokens()}
	q.partner = slices.Repeat([]int{-1}, len(q.tokens))
	var open []int
	for i, token := range q.tokens {
		switch last := len(open) - 1; {
		case token.Text == "(" || token.Text == "[":
			open = append(open, i)
		case (token.Text == ")" || token.Text == "]") && last >= 0:
			q.partner[i], q.partner[open[last]], open = open[last], i, open[:last]
		}
	}
	return q
}

// word returns a token in lower case, or "" past either end.
func (q *query) word(i int) string {
	if i < 0 || i >= len(q.tokens) {
		return ""
	}
	return strings.ToLower(q.tokens[i].Text)
}

func (q *query) is(i int, words ...string) bool {
	return i >= 0 && i < len(q.tokens) &&
		slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, q.tokens[i].Text) })
}

// isName reports whether a token is an identifier or a keyword.
func (q *query) isName(i int) bool {
	w := q.word(i)
	return w != "" && (w[0] == '"' || isNameByte(w[0]) && w[0] > '9' && !strings.HasSuffix(w, "'"))
}

func isNameByte(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// replace puts text in the place of the tokens from first to last.
func (q *query) replace(first, last int, text string) {
	q.Replace(q.tokens[first].Start, q.tokens[last].End, text)
}

func (q *query) insertBefore(i int, text string) {
	q.Replace(q.tokens[i].Start, q.tokens[i].Start, text)
}

func (q *query) insertAfter(i int, text string) { q.Replace(q.tokens[i].End, q.tokens[i].End, text) }

// call is a name, and the brackets after it.
type call struct{ name, open, close int }

// directly returns where a word stands between a call's brackets, and in no others.
func (q *query) directly(c call, word string) (positions []int) {
	for i := c.open + 1; i < c.close; i = max(i, q.partner[i]) + 1 {
		if q.is(i, word) {
			positions = append(positions, i)
		}
	}
	return positions
}

// onCalls makes a hook that edits the calls of some names.
func onCalls(edit func(*query, call), names ...string) ext.ParserHook {
	return func(text ext.Query) {
		if !mentions(text, names...) {
			return
		}
		q := scan(text)
		for i := range q.tokens {
			if q.is(i+1, "(") && q.partner[i+1] >= 0 && q.is(i, names...) {
				edit(q, call{i, i + 1, q.partner[i+1]})
			}
		}
	}
}

// mentions spares most queries the scan.
func mentions(text ext.Query, words ...string) bool {
	lower := strings.ToLower(text.Text())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

func quoteLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// unquoteName returns a name without its double quotes or backticks.
func unquoteName(s string) string {
	if quote := s[:1]; quote == `"` || quote == "`" {
		return strings.ReplaceAll(strings.TrimSuffix(s[1:], quote), quote+quote, quote)
	}
	return s
}
