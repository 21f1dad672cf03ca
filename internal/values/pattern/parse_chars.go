package pattern

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapedAtom reads what follows a backslash outside brackets.
func (p *parser) escapedAtom() *node {
	if index := p.backrefNumber(); index > 0 {
		if p.inLook || index > len(p.groups) || p.groups[index-1] == nil {
			p.fail(badBackref)
			return sequenceNode(nil)
		}
		p.parts++
		group := p.groups[index-1]
		return &node{op: opBackref, index: index, target: group, hasBackref: true, size: group.size}
	}
	r, class := p.escape()
	if class != nil {
		return charsNode(class)
	}
	return p.literal(r)
}

// backrefNumber reads a group's number, or returns 0. Several digits that name
// no group are left to be read as an octal character.
func (p *parser) backrefNumber() int {
	if !p.seesDigit() || p.sees("0") || p.has(posixExtended) {
		return 0
	}
	after := strings.TrimLeftFunc(p.rest, isDigit)
	digits := p.rest[:len(p.rest)-len(after)]
	if len(digits) == 1 || p.has(posixBasic) {
		return int(p.next() - '0')
	}
	index, err := strconv.Atoi(digits)
	if err != nil || index > len(p.groups) {
		return 0
	}
	p.rest = after
	return index
}

var (
	charEscapes = map[rune]rune{
		'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v',
	}
	classEscapes = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
)

// escape reads the character or the class that follows a backslash.
func (p *parser) escape() (rune, charSet) {
	if p.rest == "" {
		p.fail(badEscape)
	}
	if p.isAdvanced() && p.seesDigit() {
		if p.rest[0] > '3' {
			return p.code(8, 1, 2), nil
		}
		return p.code(8, 1, 3), nil
	}
	r := p.next()
	switch {
	case !p.isAdvanced() || !isASCIILetter(r):
		return r, nil
	case charEscapes[r] != 0:
		return charEscapes[r], nil
	case classEscapes[r] != "":
		return 0, p.flags.class(classEscapes[r])
	case classEscapes[unicode.ToLower(r)] != "":
		return 0, p.flags.class(classEscapes[unicode.ToLower(r)]).negated()
	case r == 'c' && p.rest != "":
		return p.next() & 0x1f, nil
	case r == 'u':
		return p.code(16, 4, 4), nil
	case r == 'U':
		return p.code(16, 8, 8), nil
	case r == 'x':
		return p.code(16, 1, 255), nil
	}
	p.fail(badEscape)
	return 0, nil
}

// code reads a character's number.
func (p *parser) code(base, minDigits, maxDigits int) rune {
	n := 0
	for ; n < min(maxDigits, len(p.rest)); n++ {
		if _, err := strconv.ParseUint(p.rest[n:n+1], base, 8); err != nil {
			break
		}
	}
	r, err := strconv.ParseInt(p.rest[:n], base, 32)
	if p.rest = p.rest[n:]; err != nil || n < minDigits || r == 1<<31-1 {
		p.fail(badEscape)
	}
	return rune(r)
}

// bracket reads through the "]" that closes the "[" just read.
func (p *parser) bracket() *node {
	negated := p.eat("^")
	var set charSet
	seesRange := func() bool { return p.sees("-") && !p.sees("-]") }
	for first := true; first || !p.eat("]"); first = false {
		if p.rest == "" {
			p.fail(badBrackets)
			break
		}
		if !first && seesRange() {
			p.fail(badRange)
		}
		lo, class := p.bracketMember()
		switch {
		case class != nil:
			if set, p.weight = append(set, class...).merged(), p.weight+len(class)/16; p.weight > maxSize {
				p.fail(tooComplex)
			}
		case seesRange():
			p.eat("-")
			set = append(set, p.rangeFrom(lo)...)
		default:
			set = append(set, p.cases(lo)...)
		}
	}
	if negated {
		return p.allBut(set)
	}
	return charsNode(set)
}

func (p *parser) rangeFrom(lo rune) charSet {
	if p.rest == "" {
		p.fail(badBrackets)
	}
	hi, class := p.bracketMember()
	switch {
	case class != nil || hi < lo:
		p.fail(badRange)
		return nil
	case p.has(FoldCase):
		return p.flags.withOtherCases(lo, hi)
	}
	return charSet{{lo, hi}}
}

func (p *parser) bracketMember() (rune, charSet) {
	switch {
	case p.eat("[."):
		return p.namedChar(".]"), nil
	case p.eat("[="):
		return 0, p.cases(p.namedChar("=]"))
	case p.eat("[:"):
		name := p.nameUntil(":]")
		if p.has(FoldCase) && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if class := p.flags.class(name); class != nil {
			return 0, class
		}
		p.fail(badClass)
	case p.isAdvanced() && p.eat(`\`):
		if p.backrefNumber() > 0 {
			p.fail(badEscape)
		}
		return p.escape()
	}
	return p.next(), nil
}

func (p *parser) nameUntil(closer string) string {
	name, rest, found := strings.Cut(p.rest, closer)
	if p.rest = rest; !found {
		p.fail(badBrackets)
	}
	return name
}

func (p *parser) namedChar(closer string) rune {
	name := p.nameUntil(closer)
	if r, width := utf8.DecodeRuneInString(name); width > 0 && width == len(name) {
		return r
	}
	r, known := charNames[name]
	if !known {
		p.fail(badCollating)
	}
	return r
}
