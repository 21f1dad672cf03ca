package pattern

import "github.com/pgsparkd/pgsparkd/sql/pgerr"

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

	posixBasic
	posixExtended

	newlineFlags = NewlineStops | NewlineAnchors
	dialectFlags = Literal | posixBasic | posixExtended
)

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
