package grammar

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // a name in quotes
	stringToken
	binaryToken
	numberToken
	paramToken
	symbolToken
	// badToken has a message as its text. It ends the tokens, and is reported if the parser gets that far.
	badToken
)

type token struct {
	kind tokenKind
	// text is without quotes and escapes. Key is set for a word, in lower case, and for a symbol.
	text, key  string
	start, end int
	// partner is the position of the bracket that closes this one, or of the last token.
	partner int
}

// symbols has the longer first. A shift is read as several tokens, since nested types end in >> too.
var symbols = strings.Fields("<=> <= >= <> != == !> !< || |> -> => :: + - * / % = < > ( ) [ ] { } , . : ; & | ^ ~ ! ?")

// tokenize reads up to the end of a statement. The last token is an end or a bad one.
func (s *Syntax) tokenize(text string, at int) (tokens []token) {
	var open []int
	for {
		t := s.next(text, at)
		switch {
		case t.key == "(" || t.key == "[":
			open = append(open, len(tokens))
		case (t.key == ")" || t.key == "]") && len(open) > 0:
			opening := open[len(open)-1]
			tokens[opening].partner, open = len(tokens), open[:len(open)-1]
			if name := s.spelledName(tokens[max(opening-1, 0):], t.end); name != nil {
				tokens, at = append(tokens[:opening-1], name...), t.end
				continue
			}
		case t.key == ";" || t.key == ")":
			t.kind, t.key = endToken, ""
		}
		if tokens, at = append(tokens, t), t.end; t.kind == endToken || t.kind == badToken {
			for _, i := range open {
				tokens[i].partner = len(tokens) - 1
			}
			return tokens
		}
	}
}

// spelledName returns the tokens of the name in IDENTIFIER('a' || '.b'), which is given without its last bracket.
func (s *Syntax) spelledName(clause []token, end int) (name []token) {
	if !s.hive || len(clause) < 3 || clause[0].key != "identifier" || clause[1].key != "(" {
		return nil
	}
	var spelled strings.Builder
	for _, t := range clause[2:] {
		if t.kind == stringToken {
			spelled.WriteString(t.text)
		} else if t.key != "||" {
			return nil
		}
	}
	for t := s.next(spelled.String(), 0); t.kind != endToken; t = s.next(spelled.String(), t.end) {
		if isDot := len(name)%2 == 1; isDot != (t.key == ".") || !isDot && t.kind != wordToken && t.kind != quotedToken {
			return nil
		}
		part := token{kind: quotedToken, text: t.text, start: clause[0].start, end: end}
		if t.key == "." {
			part.kind, part.key = t.kind, t.key
		}
		name = append(name, part)
	}
	return name
}

func (s *Syntax) next(text string, at int) token {
	for {
		rest := strings.TrimLeftFunc(text[at:], unicode.IsSpace)
		at = len(text) - len(rest)
		length := s.commentLength(rest)
		if length == 0 {
			t := s.first(rest)
			t.start, t.end = at, at+t.end
			return t
		}
		if length < 0 {
			return token{kind: badToken, text: "unterminated /* comment", start: at, end: len(text)}
		}
		at += length
	}
}

// commentLength is negative for a comment that is not closed. A hint is a comment too.
func (s *Syntax) commentLength(text string) int {
	if strings.HasPrefix(text, "--") {
		for i := range len(text) {
			if isContinued := s.hive && text[i] == '\n' && text[i-1] == '\\'; !isContinued && (text[i] == '\n' ||
				text[i] == '\r') {
				return i
			}
		}
		return len(text)
	}
	if !strings.HasPrefix(text, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		if text[i:i+2] == "/*" && s.hive && !strings.HasPrefix(text[i:], "/*+") {
			i, depth = i+1, depth+1
		} else if text[i:i+2] == "*/" {
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

var (
	hiveNumber     = regexp.MustCompile(`^(?i)(?:\d+[lsy]|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?:bd|d|f)?)`)
	standardNumber = regexp.MustCompile(
		`^(?i)(?:0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|(?:\d(?:_?\d)*(?:\.(?:\d(?:_?\d)*)?)?|\.\d(?:_?\d)*)(?:e[+-]?\d+)?)`)
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(text string) int {
	end := strings.IndexFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if end < 0 {
		return len(text)
	}
	return end
}

// first reads the token that a text starts with.
func (s *Syntax) first(text string) token {
	if text == "" {
		return token{}
	}
	c, second := text[0], (text[1:min(2, len(text))] + " ")[0]
	isQuote := func(c byte) bool { return c == '\'' || c == '"' && s.hive }
	switch {
	case isQuote(c):
		return quoted(stringToken, text, 0, s.hive)
	case c == '"' || c == '`' && s.hive:
		return quoted(quotedToken, text, 0, false)
	case c|0x20 == 'x' && isQuote(second):
		return quoted(binaryToken, text, 1, false)
	case c|0x20 == 'r' && isQuote(second) && s.hive:
		if length := strings.IndexByte(text[2:], second); length >= 0 {
			return token{kind: stringToken, text: text[2:][:length], end: length + 3}
		}
	case c|0x20 == 'u' && strings.HasPrefix(text[1:], "&'") && !s.hive:
		return withUnicodeEscapes(quoted(stringToken, text, 2, false), text)
	case c == '$' && isDigit(second):
		length := 1 + wordLength(text[1:])
		return token{kind: paramToken, text: text[1:length], end: length}
	case isDigit(c) || c == '.' && isDigit(second):
		pattern := standardNumber
		if s.hive {
			pattern = hiveNumber
		}
		number := pattern.FindString(text)
		if wordLength(text[len(number):]) == 0 {
			return token{kind: numberToken, text: strings.ToLower(strings.ReplaceAll(number, "_", "")), end: len(number)}
		}
		if !s.hive {
			return token{kind: badToken, text: "trailing junk after numeric literal", end: len(number)}
		}
	}
	if length := wordLength(text); length > 0 {
		return token{kind: wordToken, text: text[:length], key: strings.ToLower(text[:length]), end: length}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return token{kind: symbolToken, text: symbol, key: symbol, end: len(symbol)}
		}
	}
	_, length := utf8.DecodeRuneInString(text)
	return token{kind: badToken, text: `syntax error at or near "` + text[:length] + `"`, end: length}
}

// quoted reads what the quote at a place opens. The quote is doubled to stand for itself.
func quoted(kind tokenKind, text string, at int, hasEscapes bool) token {
	var value []byte
	for i, quote := at+1, text[at]; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && hasEscapes && i+1 < len(text):
			var length int
			value, length = appendEscaped(value, text[i+1:])
			i += length
		case c != quote:
			value = append(value, c)
		case i+1 < len(text) && text[i+1] == quote:
			value, i = append(value, c), i+1
		default:
			return token{kind: kind, text: string(value), end: i + 1}
		}
	}
	return token{kind: badToken, text: "unterminated quoted string", end: len(text)}
}

var (
	codeEscape = regexp.MustCompile(
		`^(?:u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[01][0-7]{2})`)
	letterEscapes = map[byte]string{
		'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
	}
)

// appendEscaped reads what follows a backslash.
func appendEscaped(value []byte, text string) (_ []byte, length int) {
	code := codeEscape.FindString(text)
	number := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32) // too large a one is no character
		return rune(n)
	}
	switch {
	case code == "" && letterEscapes[text[0]] != "":
		return append(value, letterEscapes[text[0]]...), 1
	case code == "":
		return append(value, text[0]), 1
	case isDigit(code[0]):
		return utf8.AppendRune(value, number(code, 8)), len(code)
	case strings.Contains(code, `\`):
		return utf8.AppendRune(value, utf16.DecodeRune(number(code[1:5], 16), number(code[7:], 16))), len(code)
	}
	return utf8.AppendRune(value, number(code[1:], 16)), len(code)
}

var ownEscape = regexp.MustCompile(`^(?i)\s*uescape\s*'([^\s'+[:xdigit:]])'`)

// withUnicodeEscapes also reads any UESCAPE that follows the token in the text.
func withUnicodeEscapes(t token, text string) token {
	mark, isValid := `\`, true
	if clause := ownEscape.FindStringSubmatch(text[t.end:]); clause != nil {
		mark, t.end = clause[1], t.end+len(clause[0])
	}
	escapes := regexp.MustCompile(regexp.QuoteMeta(mark) + `(?:` + regexp.QuoteMeta(mark) +
		`|\+[[:xdigit:]]{6}|[[:xdigit:]]{4})?`)
	t.text = escapes.ReplaceAllStringFunc(t.text, func(escape string) string {
		if escape == mark+mark {
			return mark
		}
		code, err := strconv.ParseInt(escape[len(mark):], 16, 32)
		isValid = isValid && err == nil && utf8.ValidRune(rune(code))
		return string(rune(code))
	})
	if !isValid {
		t.kind, t.text = badToken, "invalid Unicode escape"
	}
	return t
}
