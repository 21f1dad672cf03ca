package grammar

import (
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// maxDepth is the limit of PostgreSQL's dialect too.
const maxDepth = 1000

// parser never goes back. It stops at the first error by a panic, which [rescue] takes.
type parser struct {
	*Syntax
	text   string
	tokens []token
	at     int
	depth  int
	// tuples has the items of each (a, b), which is a struct or a row until its place shows it to be a list.
	tuples map[*pg.Node][]*pg.Node
	// bareTests has what [parser.falseForNull] was given, by what it returned.
	bareTests map[*pg.Node]*pg.Node
	// columns has the references that have been read, for PIVOT. Groupings has the present query's grouping_id().
	columns   []*pg.ColumnRef
	groupings []*pg.GroupingFunc
	// timeWindows is set once the present query has called Spark's window or session_window.
	timeWindows *pg.Node
	// wholeInput counts the calls that need more than one row, or that give more.
	wholeInput int
	// reshaped is the query of the last EXTEND, SET or DROP of a pipe, after which its table keeps its name.
	reshaped *pg.SelectStmt
	// given is set within the text of EXECUTE IMMEDIATE. In its arguments, all names are those of variables.
	given          *arguments
	namesVariables bool
}

func newParser(s *Syntax, text string, start int) *parser {
	return &parser{
		Syntax: s, text: text, tokens: s.tokenize(text, start),
		tuples: map[*pg.Node][]*pg.Node{}, bareTests: map[*pg.Node]*pg.Node{},
	}
}

type failure struct{ *pgerr.Error }

func rescue(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.Error
	default:
		panic(cause)
	}
}

func withoutPosition(err error) error {
	if err == nil {
		return nil
	}
	return pgerr.From(err).At(0)
}

func (p *parser) raise(at token, err *pgerr.Error) {
	panic(failure{err.At(utf8.RuneCountInString(p.text[:at.start]) + 1)})
}

func (p *parser) invalid(at token, format string, args ...any) {
	p.raise(at, pgerr.New(pgerr.SyntaxError, format, args...))
}

// fail reports that the next token cannot stand where it does.
func (p *parser) fail() {
	switch t := p.peek(); {
	case t.kind == badToken:
		p.invalid(t, "%s", t.text)
	case t.start == len(p.text):
		p.invalid(t, "syntax error at end of input")
	default:
		p.invalid(t, `syntax error at or near "%s"`, p.text[t.start:t.end])
	}
}

// refuse reports a construct of the dialect that this server lacks.
func (p *parser) refuse(construct string) { p.raise(p.peek(), pgerr.Unsupported("%s", construct)) }

// refuseAny refuses each of some phrases, if it comes next.
func (p *parser) refuseAny(phrases ...string) {
	for _, phrase := range phrases {
		if p.sees(phrase) {
			p.refuse(strings.ToUpper(strings.TrimSuffix(phrase, " (")))
		}
	}
}

// deeper counts a level of the tree. A function that calls it gives the levels back with defer p.backTo(p.depth).
func (p *parser) deeper() {
	if p.depth++; p.depth > maxDepth {
		p.raise(p.peek(), pgerr.New(pgerr.StatementTooComplex,
			"statement is nested deeper than the limit of %d levels", maxDepth).
			WithHint("Each operator, join or set operation in a chain counts as a level."))
	}
}

func (p *parser) backTo(depth int) { p.depth = depth }

func (p *parser) token(i int) token { return p.tokens[min(i, len(p.tokens)-1)] }
func (p *parser) peek() token       { return p.token(p.at) }
func (p *parser) ahead(n int) token { return p.token(p.at + n) }
func (p *parser) previous() token   { return p.token(max(p.at-1, 0)) }
func (p *parser) here() int32       { return int32(p.peek().start) }

func (p *parser) next() token {
	t := p.peek()
	if t.kind == endToken || t.kind == badToken {
		p.fail()
	}
	p.at++
	return t
}

// sees reports whether the words and symbols of a phrase, which has spaces between them, come next.
func (p *parser) sees(phrase string) bool {
	for i := 0; phrase != ""; i++ {
		var key string
		if key, phrase, _ = strings.Cut(phrase, " "); p.ahead(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) take(phrase string) bool {
	found := p.sees(phrase)
	if found {
		p.at += strings.Count(phrase, " ") + 1
	}
	return found
}

// takeAny returns the first of some phrases that comes next, or "".
func (p *parser) takeAny(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.take); i >= 0 {
		return phrases[i]
	}
	return ""
}

func (p *parser) expect(phrase string) {
	for key := range strings.SplitSeq(phrase, " ") {
		if !p.take(key) {
			p.fail()
		}
	}
}

func (p *parser) expectAny(phrases ...string) string {
	found := p.takeAny(phrases...)
	if found == "" {
		p.fail()
	}
	return found
}

func (p *parser) expectKind(kind tokenKind) token {
	if p.peek().kind != kind {
		p.fail()
	}
	return p.next()
}

func (p *parser) isName(t token) bool {
	return t.kind == quotedToken || t.kind == wordToken && !p.reserved[t.key]
}

// name returns one as it is written.
func (p *parser) name() string {
	if !p.isName(p.peek()) || p.peek().text == "" {
		p.fail()
	}
	if p.hive && p.sees("identifier (") {
		p.refuse("IDENTIFIER of anything but literals that spell a name")
	}
	return p.next().text
}

func (p *parser) lowerName() string { return strings.ToLower(p.name()) }

// path reads a name that may have dots, in lower case.
func (p *parser) path() []string {
	parts := []string{p.lowerName()}
	for p.take(".") {
		parts = append(parts, p.lowerName())
	}
	return parts
}

// list reads items between commas.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.take(",") {
		items = append(items, item())
	}
	return items
}

// bracketed reads a list in brackets, which must not be empty.
func bracketed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

func (p *parser) names() []*pg.Node { return stringNodes(bracketed(p, p.name)...) }

// skipBrackets passes over brackets and all that they hold.
func (p *parser) skipBrackets() {
	closing := p.peek().partner
	p.expect("(")
	p.at = closing
	p.expect(")")
}
