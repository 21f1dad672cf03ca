package pattern

import (
	"strings"
	"unicode"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Flags change how a regular expression is read. With none it is an advanced
// expression in which a newline is an ordinary character.
type Flags uint8

const (
	// FoldCase ignores letter case.
	FoldCase Flags = 1 << iota
	// NewlineStops keeps "." and negated brackets from matching a newline.
	NewlineStops
	// NewlineAnchors lets "^" and "$" match at each line.
	NewlineAnchors
	// Expanded ignores white space and comments in the pattern.
	Expanded
	// Literal takes the pattern as plain text.
	Literal
	// ASCIIOnly gives no other character a case or a class, as the collation C does.
	ASCIIOnly

	posixBasic
	posixExtended

	newlineFlags = NewlineStops | NewlineAnchors
	dialectFlags = Literal | posixBasic | posixExtended
)

// In adds ASCIIOnly for a collation that has it.
func (f Flags) In(asciiOnly bool) Flags {
	if asciiOnly {
		return f | ASCIIOnly
	}
	return f
}

// knows reports whether a character may have a case or a class.
func (f Flags) knows(r rune) bool { return r <= unicode.MaxASCII || f&ASCIIOnly == 0 }

func (f Flags) lower(s string) string {
	if f&ASCIIOnly == 0 {
		return strings.ToLower(s)
	}
	return strings.Map(func(r rune) rune {
		if isASCIILetter(r) {
			return r | 0x20
		}
		return r
	}, s)
}

// class returns nil if there is none of the name. PostgreSQL's cntrl is the same in every locale.
func (f Flags) class(name string) charSet {
	members := namedClasses[name]
	switch {
	case members == nil:
		return nil
	case f&ASCIIOnly == 0 || name == "cntrl":
		return members()
	}
	return append(members().negated(), [2]rune{unicode.MaxASCII + 1, unicode.MaxRune}).negated()
}

// with applies one option letter.
func (f Flags) with(letter rune) (_ Flags, known bool) {
	switch letter {
	case 'b':
		return f&^dialectFlags | posixBasic, true
	case 'e':
		return f&^dialectFlags | posixExtended, true
	case 'q':
		return f&^dialectFlags | Literal, true
	case 'c':
		return f &^ FoldCase, true
	case 'i':
		return f | FoldCase, true
	case 'm', 'n':
		return f | newlineFlags, true
	case 'p':
		return f&^newlineFlags | NewlineStops, true
	case 'w':
		return f&^newlineFlags | NewlineAnchors, true
	case 's':
		return f &^ newlineFlags, true
	case 't':
		return f &^ Expanded, true
	case 'x':
		return f | Expanded, true
	}
	return f, false
}

// ParseFlags reads the flags argument of the regexp functions; global is its "g".
func ParseFlags(letters string) (flags Flags, global bool, err error) {
	for _, letter := range letters {
		known := true
		switch letter {
		case 'g':
			global = true
		case 'e': // As an argument, though not as "(?e)", PostgreSQL takes it for "b".
			flags, _ = flags.with('b')
		default:
			flags, known = flags.with(letter)
		}
		if !known {
			return 0, false, pgerr.New(pgerr.InvalidParameterValue, `invalid regular expression option: "%c"`, letter)
		}
	}
	return flags, global, nil
}
