package jsonpath

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenSymbol
	tokenWord
	tokenString
	tokenVariable
	tokenNumber
)

// token has its text with escapes decoded.
type token struct {
	kind tokenKind
	text string
}

const (
	symbols = `?%$.[]{}()|&!=<>@#,*:-+/`
	blanks  = " \t\n\r\f"
	// maxTokens bounds how deep parsing and evaluation recurse.
	maxTokens = 50000
)

var (
	numberPattern = regexp.MustCompile(`^(0[xX][[:xdigit:]](_?[[:xdigit:]])*|0[oO][0-7](_?[0-7])*|0[bB][01](_?[01])*|` +
		`((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][-+]?\d(_?\d)*)?)`)
	codePattern = regexp.MustCompile(`^\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]{1,6}\})`)

	errSurrogate = pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type jsonpath").
			WithDetail("Unicode low surrogate must follow a high surrogate.")
)

func syntaxError(problem, near string) error {
	if near == "" {
		return pgerr.New(pgerr.SyntaxError, "%s at end of jsonpath input", problem)
	}
	return pgerr.New(pgerr.SyntaxError, `%s at or near "%s" of jsonpath input`, problem, near)
}

// tokenize ends its result with a tokenEnd.
func tokenize(s string) ([]token, error) {
	var tokens []token
	for len(tokens) < maxTokens {
		if s = strings.TrimLeft(s, blanks); s == "" {
			return append(tokens, token{}), nil
		}
		if comment, ok := strings.CutPrefix(s, "/*"); ok {
			if _, s, ok = strings.Cut(comment, "*/"); !ok {
				return nil, syntaxError("unexpected end of comment", "")
			}
			continue
		}
		t, rest, err := cutToken(s)
		if err != nil {
			return nil, err
		}
		tokens, s = append(tokens, t), rest
	}
	return nil, pgerr.New(pgerr.StatementTooComplex, "a jsonpath may have at most %d tokens", maxTokens)
}

// plainLength counts the bytes at the start of s that have no special meaning.
func plainLength(s string) int {
	if i := strings.IndexAny(s, symbols+blanks+`\"`); i >= 0 {
		return i
	}
	return len(s)
}

func cutToken(s string) (t token, rest string, err error) {
	if number := numberPattern.FindString(s); number != "" {
		if rest = s[len(number):]; plainLength(rest) > 0 {
			return t, "", syntaxError("trailing junk after numeric literal", s[:len(number)+plainLength(rest)])
		}
		return token{tokenNumber, number}, rest, nil
	}
	switch pair := s[:min(2, len(s))]; {
	case s[0] == '"':
		return cutText(tokenString, s[1:])
	case pair == `$"`:
		return cutText(tokenVariable, s[2:])
	case s[0] == '$' && plainLength(s[1:]) > 0:
		end := 1 + plainLength(s[1:])
		return token{tokenVariable, s[1:end]}, s[end:], nil
	case pair == "<>":
		return token{tokenSymbol, "!="}, s[2:], nil
	case pair == "&&", pair == "||", pair == "**", pair == "<=", pair == ">=", pair == "==", pair == "!=":
		return token{tokenSymbol, pair}, s[2:], nil
	case strings.IndexByte(symbols, s[0]) >= 0:
		return token{tokenSymbol, s[:1]}, s[1:], nil
	}
	return cutText(tokenWord, s)
}

// cutText reads a word, or quoted text up to and past its closing quote.
func cutText(kind tokenKind, s string) (t token, rest string, err error) {
	var text []byte
	for {
		switch {
		case strings.HasPrefix(s, `\`):
			var r rune
			if r, s, err = cutEscape(s); err != nil {
				return t, "", err
			}
			text = utf8.AppendRune(text, r)
		case kind == tokenWord && plainLength(s[:min(1, len(s))]) == 0:
			return token{kind, string(text)}, s, nil
		case s == "":
			return t, "", syntaxError("unterminated quoted string", "")
		case s[0] == '"':
			return token{kind, string(text)}, s[1:], nil
		default:
			text, s = append(text, s[0]), s[1:]
		}
	}
}

func cutEscape(s string) (r rune, rest string, err error) {
	r, size := utf8.DecodeRuneInString(s[1:])
	switch k := strings.IndexRune("bfnrtv", r); {
	case size == 0:
		return 0, "", syntaxError("unexpected end after backslash", s)
	case k >= 0:
		return rune("\b\f\n\r\t\v"[k]), s[2:], nil
	case r != 'x' && r != 'u':
		return r, s[1+size:], nil
	}
	r, rest, ok := cutCode(s)
	switch {
	case !ok && s[1] == 'x':
		return 0, "", syntaxError("invalid hexadecimal character sequence", s[:2])
	case !ok:
		return 0, "", syntaxError("invalid Unicode escape sequence", s[:2])
	case r == 0:
		return 0, "", pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case r > utf8.MaxRune:
		return 0, "", pgerr.New(pgerr.SyntaxError, "invalid Unicode code point")
	case utf16.IsSurrogate(r):
		var low rune
		low, rest, _ = cutCode(rest)
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, "", errSurrogate
		}
	}
	return r, rest, nil
}

// cutCode reads an escape that gives a character by its number.
func cutCode(s string) (r rune, rest string, ok bool) {
	escape := codePattern.FindString(s)
	code, err := strconv.ParseInt(strings.Trim(escape, `\xu{}`), 16, 32)
	return rune(code), s[len(escape):], err == nil
}
