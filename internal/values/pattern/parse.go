package pattern

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	maxRepeat  = 255
	maxNesting = 500
	maxSize    = 200_000
	// Assigning groups takes an automaton for each part, and maxTotalSize bounds them together.
	maxTotalSize = 10 * maxSize
)

// Why a pattern is invalid, in PostgreSQL's words.
const (
	badBackref    = "invalid backreference number"
	badBraces     = "braces {} not balanced"
	badBrackets   = "brackets [] not balanced"
	badClass      = "invalid character class"
	badCollating  = "invalid collating element"
	badCount      = "invalid repetition count(s)"
	badEscape     = `invalid escape \ sequence`
	badOption     = "invalid embedded option"
	badParens     = "parentheses () not balanced"
	badQuantifier = "quantifier operand invalid"
	badRange      = "invalid character range"
	tooComplex    = "regular expression is too complex"
)

// parser reads the three dialects. After a fault it has no more input, so
// that every loop ends without a check of its own.
type parser struct {
	rest  string
	flags Flags
	fault string

	groups      []*node // nil while a group is open
	constraints []constraint
	depth       int
	// parts counts the parentheses, back-references and non-greedy quantifiers.
	parts int
	// weight counts the items read so far, a large class as several.
	weight int
	inLook bool
}

func (p *parser) fail(fault string) {
	if p.rest = ""; p.fault == "" {
		p.fault = fault
	}
}

func (p *parser) has(flags Flags) bool { return p.flags&flags != 0 }
func (p *parser) isAdvanced() bool     { return !p.has(dialectFlags) }
func (p *parser) sees(s string) bool   { return strings.HasPrefix(p.rest, s) }
func (p *parser) seesDigit() bool      { return p.rest != "" && isDigit(rune(p.rest[0])) }

func (p *parser) eat(s string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, s)
	return found
}

func (p *parser) next() rune {
	r, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	return r
}

// spelled returns an operator as the dialect writes it.
func (p *parser) spelled(operator string) string {
	if p.has(posixBasic) {
		return `\` + operator
	}
	return operator
}

func (p *parser) skipIgnored() {
	for {
		if p.has(Expanded) {
			p.rest = strings.TrimLeftFunc(p.rest, func(r rune) bool { return isSpace(r) && p.flags.knows(r) })
		}
		switch {
		case p.has(Expanded) && p.eat("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.isAdvanced() && p.eat("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		default:
			return
		}
	}
}

func (p *parser) parse() (*node, error) {
	p.readOptions()
	var root *node
	if p.has(Literal) {
		var items []*node
		for _, r := range p.rest {
			items = append(items, p.literal(r))
		}
		root = sequenceNode(items)
	} else if root = p.choice(); p.rest != "" {
		p.fail(badParens)
	}
	if p.limit(root); p.fault != "" {
		return nil, pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", p.fault)
	}
	return root, nil
}

func (p *parser) limit(n *node) {
	if n.size > maxSize || p.depth > maxNesting || !n.isPlain() && p.parts*n.size > maxTotalSize {
		p.fail(tooComplex)
	}
}

// readOptions reads what may start a pattern: "***=", "***:" and "(?flags)".
func (p *parser) readOptions() {
	switch {
	case p.has(Literal):
		if p.has(Expanded | newlineFlags) {
			p.fail("invalid argument to regex function")
		}
	case p.eat("***="):
		p.flags |= Literal
	case p.eat("***:"):
		p.flags &^= dialectFlags
	}
	if !p.isAdvanced() || len(p.rest) < 3 || !p.sees("(?") || !isASCIILetter(rune(p.rest[2])) {
		return
	}
	for p.eat("(?"); !p.eat(")"); {
		var known bool
		if p.flags, known = p.flags.with(p.next()); !known {
			p.fail(badOption)
			return
		}
	}
}

func (p *parser) choice() *node {
	branches := []*node{p.sequence()}
	for !p.has(posixBasic) && p.eat("|") {
		branches = append(branches, p.sequence())
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return newNode(opChoice, branches...).prefer(longest)
}

func (p *parser) sequence() *node {
	var items []*node
	for {
		p.skipIgnored()
		closes := p.sees(p.spelled(")")) && (p.depth > 0 || !p.has(posixExtended))
		if p.rest == "" || closes || !p.has(posixBasic) && p.sees("|") {
			return sequenceNode(items)
		}
		item := p.constraint(len(items) == 0)
		if item == nil {
			leads := len(items) == 0 || len(items) == 1 && items[0].op == opConstraint
			item = p.atom(leads)
			p.weight += len(item.chars) / 16
			item = p.quantified(item)
		}
		if items, p.weight = append(items, item), p.weight+1; p.weight > maxSize {
			p.fail(tooComplex)
		}
		p.limit(item)
	}
}

func (p *parser) constraintNode(c constraint) *node {
	p.constraints = append(p.constraints, c)
	n := &node{op: opConstraint, index: len(p.constraints) - 1, size: 3}
	if c.look != nil {
		n.size += c.look.size
	}
	return n
}

var constraintEscapes = map[byte]place{
	'A': textStart, 'Z': textEnd, 'm': wordStart, 'M': wordEnd, 'y': wordEdge, 'Y': notWordEdge,
}

// constraint reads something that matches no characters, or returns nil.
func (p *parser) constraint(first bool) *node {
	basic := p.has(posixBasic)
	start, end := textStart, textEnd
	if p.has(NewlineAnchors) {
		start, end = lineStart, lineEnd
	}
	var c constraint
	switch {
	case (first || !basic) && p.eat("^"):
		c.place = start
	case (!basic || p.rest == "$" || p.sees(`$\)`)) && p.eat("$"):
		c.place = end
	case p.eat("[[:<:]]"), basic && p.eat(`\<`):
		c.place = wordStart
	case p.eat("[[:>:]]"), basic && p.eat(`\>`):
		c.place = wordEnd
	case !p.isAdvanced():
		return nil
	case len(p.rest) > 1 && p.rest[0] == '\\' && constraintEscapes[p.rest[1]] != 0:
		c.place, p.rest = constraintEscapes[p.rest[1]], p.rest[2:]
	case p.sees("(?="), p.sees("(?!"), p.sees("(?<="), p.sees("(?<!"):
		if p.eat("(?"); p.eat("<") {
			c.direction = backward
		}
		c.negated = p.next() == '!'
		outer := p.inLook
		p.inLook = true
		c.look = p.parenthesized()
		p.inLook = outer
	default:
		return nil
	}
	return p.constraintNode(c)
}

// parenthesized reads through the parenthesis that closes the one just read.
func (p *parser) parenthesized() *node {
	p.parts++
	if p.depth++; p.depth > maxNesting {
		p.fail(tooComplex)
	}
	n := p.choice()
	if p.depth--; !p.eat(p.spelled(")")) {
		p.fail(badParens)
	}
	return n
}

// atom reads what a quantifier may follow. In a basic expression, a star that
// leads is an ordinary character.
func (p *parser) atom(leads bool) *node {
	switch {
	case p.has(posixBasic) && leads && p.eat("*"):
		return p.literal('*')
	case p.seesQuantifier():
		p.fail(badQuantifier)
		return sequenceNode(nil)
	case p.isAdvanced() && p.eat("(?:"):
		return p.parenthesized()
	case p.eat(p.spelled("(")):
		if p.inLook {
			return p.parenthesized()
		}
		p.groups = append(p.groups, nil)
		index := len(p.groups)
		n := newNode(opCapture, p.parenthesized())
		n.index, n.hasCapture, p.groups[index-1] = index, true, n
		return n
	case p.eat("["):
		return p.bracket()
	case p.eat("."):
		return p.allBut(nil)
	case p.eat(`\`):
		return p.escapedAtom()
	}
	return p.literal(p.next())
}

func (p *parser) cases(r rune) charSet {
	if p.has(FoldCase) && p.flags.knows(r) {
		return setOf(unicode.ToLower(r), unicode.ToUpper(r))
	}
	return setOf(r)
}

func (p *parser) literal(r rune) *node { return charsNode(p.cases(r)) }

func (p *parser) allBut(s charSet) *node {
	if p.has(NewlineStops) {
		s = append(s, setOf('\n')...)
	}
	return charsNode(s.negated())
}

func (p *parser) seesBound() bool {
	ahead := *p
	if !ahead.eat(p.spelled("{")) {
		return false
	}
	ahead.skipIgnored()
	return ahead.seesDigit() || p.has(posixBasic)
}

func (p *parser) seesQuantifier() bool {
	return p.sees("*") || !p.has(posixBasic) && (p.sees("+") || p.sees("?")) || p.seesBound()
}

func (p *parser) quantified(atom *node) *node {
	if p.skipIgnored(); !p.seesQuantifier() {
		return atom
	}
	lo, hi, g := 0, unbounded, longest
	switch {
	case p.eat("*"):
	case p.eat("+"):
		lo = 1
	case p.eat("?"):
		hi = 1
	default:
		lo, hi, g = p.bound()
	}
	if p.isAdvanced() && p.eat("?") && g != 0 {
		g = shortest
		p.parts++
	}
	return repeatNode(atom, lo, hi, g)
}

// bound reads {m}, {m,} or {m,n}. The first has no greed of its own.
func (p *parser) bound() (lo, hi int, g greed) {
	count := func() (n int) {
		for p.skipIgnored(); p.seesDigit() && n <= maxRepeat; p.skipIgnored() {
			n = n*10 + int(p.next()-'0')
		}
		return n
	}
	p.eat(p.spelled("{"))
	lo = count()
	if hi = lo; p.eat(",") {
		p.skipIgnored()
		if hi, g = unbounded, longest; p.seesDigit() {
			hi = count()
		}
	}
	if p.rest == "" {
		p.fail(badBraces)
	}
	if max(lo, hi) > maxRepeat || hi != unbounded && lo > hi || !p.eat(p.spelled("}")) {
		p.fail(badCount)
	}
	return lo, hi, g
}
