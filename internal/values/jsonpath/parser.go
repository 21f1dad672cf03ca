package jsonpath

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/internal/values/pattern"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// parser keeps its first error, and from then on sees the end of the input.
type parser struct {
	tokens []token
	err    error
	// filters and subscripts count those that are open, for @ and last.
	filters, subscripts int
}

// Parse reads the text form.
func Parse(text string) (*Path, error) {
	tokens, err := tokenize(strings.Clone(text))
	if err != nil {
		return nil, err
	}
	if len(tokens) == 1 {
		return nil, number.SyntaxError("jsonpath", text)
	}
	p := parser{tokens: tokens}
	path := &Path{strict: !p.accept("lax") && p.accept("strict")}
	path.start = p.binary(priorityOr)
	p.require(p.tokens[0].kind == tokenEnd)
	return path, p.err
}

func (p *parser) fail(err error) {
	if p.err == nil && err != nil {
		p.err, p.tokens = err, []token{{}}
	}
}

func (p *parser) require(ok bool) {
	if !ok {
		p.fail(syntaxError("syntax error", p.tokens[0].text))
	}
}

func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether a symbol or a keyword comes next.
func (p *parser) sees(text string) bool {
	t := p.tokens[0]
	return t.kind == tokenSymbol && t.text == text || t.kind == tokenWord && text[0] >= 'a' && strings.EqualFold(t.text, text)
}

func (p *parser) accept(text string) bool {
	found := p.sees(text)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(text string) { p.require(p.accept(text)) }

func (p *parser) quoted() jsonb.Value {
	p.require(p.tokens[0].kind == tokenString)
	return jsonb.NewString(p.take().text)
}

// operand reads what binds at least as tightly as a priority, and checks that
// it is a predicate exactly where one is wanted.
func (p *parser) operand(priority int, predicate bool) *node {
	n := p.binary(priority)
	p.require(n.isPredicate() == predicate)
	return n
}

var infixOperators = []node{
	{op: opOr, name: "||"}, {op: opAnd, name: "&&"},
	{op: opCompare, name: "=="}, {op: opCompare, name: "!="}, {op: opCompare, name: "<"},
	{op: opCompare, name: "<="}, {op: opCompare, name: ">"}, {op: opCompare, name: ">="},
	{op: opStartsWith, name: "starts"}, {op: opLikeRegex, name: "like_regex"},
	{op: opArithmetic, name: "+"}, {op: opArithmetic, name: "-"},
	{op: opArithmetic, name: "*"}, {op: opArithmetic, name: "/"}, {op: opArithmetic, name: "%"},
}

func (p *parser) binary(loosest int) *node {
	left := p.prefixed()
	for {
		i := slices.IndexFunc(infixOperators, func(n node) bool { return p.sees(n.name) })
		if i < 0 {
			return left
		}
		n := infixOperators[i]
		priority := n.priority()
		if n.op == opLikeRegex {
			priority = priorityCompare
		}
		if priority < loosest {
			return left
		}
		logical := priority < priorityCompare
		p.require(left.isPredicate() == logical)
		p.take()
		switch n.op {
		case opStartsWith:
			p.expect("with")
			p.require(p.tokens[0].kind == tokenString || p.tokens[0].kind == tokenVariable)
			n.name, n.right = "starts with", p.primary()
		case opLikeRegex:
			p.regexp(&n)
		default:
			n.right = p.operand(priority+1, logical)
		}
		n.left, left = left, &n
	}
}

func (p *parser) regexp(n *node) {
	n.value = p.quoted()
	given := ""
	if p.accept("flag") {
		given = p.quoted().Content()
	}
	const known = "ismxq"
	if unknown := strings.TrimLeft(given, known); unknown != "" {
		p.fail(pgerr.New(pgerr.SyntaxError, "invalid input syntax for type jsonpath").
			WithDetail(`Unrecognized flag character "%.1s" in LIKE_REGEX predicate.`, unknown))
	}
	flags := pattern.NewlineStops
	for i, flag := range []pattern.Flags{pattern.FoldCase, pattern.NewlineStops, pattern.NewlineAnchors, pattern.Expanded, pattern.Literal} {
		if strings.IndexByte(given, known[i]) >= 0 {
			n.flags += known[i : i+1]
			flags ^= flag
		}
	}
	if flags&pattern.Literal != 0 {
		flags &= pattern.Literal | pattern.FoldCase
	} else if flags&pattern.Expanded != 0 {
		p.fail(pgerr.New(pgerr.FeatureNotSupported, `XQuery "x" flag (expanded regular expressions) is not implemented`))
	}
	var err error
	n.regexp, err = pattern.Compile(n.value.Content(), flags)
	p.fail(err)
}

func (p *parser) prefixed() *node {
	switch {
	case p.sees("+") || p.sees("-"):
		n := &node{op: opSign, name: p.take().text, left: p.operand(prioritySign, false)}
		if x := n.left; x.op == opLiteral && x.value.Kind() == jsonb.KindNumber && x.next == nil {
			if n.name == "-" {
				x.value = jsonb.NewNumber(x.value.Number().Neg())
			}
			return x
		}
		return n
	case p.accept("!"):
		if p.sees("exists") {
			return &node{op: opNot, name: "!", left: p.prefixed()}
		}
		return &node{op: opNot, name: "!", left: p.bracketed(true)}
	case p.accept("exists"):
		return &node{op: opExists, name: "exists ", left: p.bracketed(false)}
	case !p.accept("("):
		return p.accessors(p.primary())
	}
	n := p.binary(priorityOr)
	p.expect(")")
	if n.isPredicate() && p.accept("is") {
		p.expect("unknown")
		return &node{op: opIsUnknown, left: n}
	}
	return p.accessors(n)
}

func (p *parser) bracketed(predicate bool) *node {
	p.expect("(")
	n := p.operand(priorityOr, predicate)
	p.expect(")")
	return n
}

var literalWords = map[string]jsonb.Value{"null": jsonb.Null, "true": jsonb.True, "false": jsonb.False}

func (p *parser) primary() *node {
	switch t := p.tokens[0]; {
	case t.kind == tokenString:
		return &node{value: p.quoted()}
	case t.kind == tokenVariable:
		return &node{op: opVariable, name: p.take().text}
	case t.kind == tokenNumber:
		n, err := numeric.Parse(p.take().text)
		p.fail(err)
		return &node{value: jsonb.NewNumber(n)}
	case t.kind == tokenWord && literalWords[t.text] != "":
		return &node{value: literalWords[p.take().text]}
	case p.accept("@"):
		if p.filters == 0 {
			p.fail(pgerr.New(pgerr.SyntaxError, "@ is not allowed in root expressions"))
		}
		return &node{op: opCurrent, name: "@"}
	case p.accept("last"):
		if p.subscripts == 0 {
			p.fail(pgerr.New(pgerr.SyntaxError, "LAST is allowed only in array subscripts"))
		}
		return &node{op: opLast, name: "last"}
	}
	p.expect("$")
	return &node{op: opRoot, name: "$"}
}

// accessors reads the steps that follow first, and adds them to its chain.
func (p *parser) accessors(first *node) *node {
	for last := first; ; last = last.next {
		switch {
		case last.next != nil:
		case p.accept("."):
			last.next = p.member()
		case p.accept("["):
			last.next = p.index()
		case p.accept("?"):
			p.filters++
			last.next = &node{op: opFilter, name: "?", left: p.bracketed(true)}
			p.filters--
		default:
			return first
		}
	}
}

var methodNames = []string{"type", "size", "double", "ceiling", "floor", "abs", "keyvalue", "datetime"}

func (p *parser) member() *node {
	switch {
	case p.accept("*"):
		return &node{op: opAnyKey, name: ".*"}
	case p.accept("**"):
		return p.descent()
	}
	p.require(p.tokens[0].kind == tokenWord || p.tokens[0].kind == tokenString)
	t := p.take()
	n := &node{op: opMethod, name: strings.ToLower(t.text)}
	if t.kind != tokenWord || !slices.Contains(methodNames, n.name) || !p.accept("(") {
		return &node{op: opKey, name: t.text}
	}
	if n.name == "datetime" && !p.sees(")") {
		n.value = p.quoted()
	}
	p.expect(")")
	return n
}

func (p *parser) descent() *node {
	if !p.accept("{") {
		return &node{op: opDescend, maxDepth: lastLevel}
	}
	n := &node{op: opDescend, minDepth: p.level()}
	if n.maxDepth = n.minDepth; p.accept("to") {
		n.maxDepth = p.level()
	}
	p.expect("}")
	return n
}

func (p *parser) level() int {
	if p.accept("last") {
		return lastLevel
	}
	t := p.tokens[0]
	_, base := number.CutBase(t.text)
	p.require(t.kind == tokenNumber && (base != 10 || !strings.ContainsAny(t.text, ".eE")))
	level, err := number.ParseInt(p.take().text, 32)
	p.fail(err)
	return int(level)
}

func (p *parser) index() *node {
	defer p.expect("]")
	if p.accept("*") {
		return &node{op: opAnyIndex, name: "[*]"}
	}
	n := &node{op: opIndex}
	p.subscripts++
	for more := true; more; more = p.accept(",") {
		s := subscript{from: p.operand(priorityOr, false)}
		if p.accept("to") {
			s.to = p.operand(priorityOr, false)
		}
		n.subscripts = append(n.subscripts, s)
	}
	p.subscripts--
	return n
}
