package javaregex

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// translator rewrites Java's syntax in that of regexp2, which is .NET's.
type translator struct {
	rest    string
	unicode bool // named classes and case take in all of Unicode
	// flags are the letters that are on.
	flags  string
	groups int
	names  map[string]int
	depth  int
	fault  string
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	if size == 0 {
		t.fail("it ends too soon")
	}
	return r
}

// fail records the first fault, and ends the reading.
func (t *translator) fail(fault string) string {
	t.rest = ""
	if t.fault == "" {
		t.fault = fault
	}
	return ""
}

func (t *translator) until(end string) string {
	text, rest, found := strings.Cut(t.rest, end)
	t.rest = rest
	if !found {
		t.fail("it lacks a " + end)
	}
	return text
}

func (t *translator) on(flag string) bool { return strings.Contains(t.flags, flag) }

func (t *translator) descend() func() {
	const deepest = 200
	if t.depth++; t.depth > deepest {
		t.fail("it nests too deeply")
	}
	return func() { t.depth-- }
}

func quoted(r rune) string {
	if r < utf8.RuneSelf && !unicode.IsLetter(r) {
		return fmt.Sprintf(`\x%02x`, r)
	}
	return string(r)
}

var (
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})`)
	flagGroup  = regexp.MustCompile(`^\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])`)
	groupName  = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

// sequence translates up to a closing parenthesis, or the end.
func (t *translator) sequence() string {
	defer t.descend()()
	var out strings.Builder
	for t.skipLayout(); t.rest != "" && t.rest[0] != ')'; t.skipLayout() {
		atom := t.atom()
		t.skipLayout()
		if q := quantifier.FindString(t.rest); q != "" {
			t.rest = t.rest[len(q):]
			if atom += q; t.skip("+") {
				atom = "(?>" + atom + ")"
			} else if t.skip("?") {
				atom += "?"
			}
		}
		out.WriteString(atom)
	}
	return out.String()
}

func (t *translator) skipLayout() {
	for t.on("x") {
		t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r")
		if !t.skip("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

func (t *translator) lineEnds() string {
	if t.on("d") {
		return `\n`
	}
	return `\n\r\u0085\u2028\u2029`
}

func (t *translator) atom() string {
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		return t.class()
	case '\\':
		return t.escape()
	case '.':
		if t.on("s") {
			return `(?s:.)`
		}
		return "[^" + t.lineEnds() + "]"
	case '^':
		if t.on("m") {
			return `(?:\A|(?<=[` + t.lineEnds() + `])(?!\z|(?<=\r)\n))`
		}
		return `\A`
	case '$':
		return t.lineEnd(t.on("m"))
	case '|':
		return "|"
	case '*', '+', '?':
		return t.fail("a quantifier follows nothing")
	default:
		if r == '{' && !t.on("d") {
			return t.fail("a { starts no repetition")
		} else if r >= utf8.RuneSelf && t.on("i") && !t.unicode && !t.on("u") && !t.on("U") {
			return "(?-i:" + string(r) + ")"
		}
		return quoted(r)
	}
}

func (t *translator) lineEnd(ofAnyLine bool) string {
	end := `(?:\r\n|(?<!\r)\n|[\r\u0085\u2028\u2029])`
	if t.on("d") {
		end = `\n`
	}
	if ofAnyLine {
		return `(?=\z|` + end + `)`
	}
	return `(?=` + end + `?\z)`
}

func (t *translator) group() string {
	outer, open := t.flags, "("
	if m := flagGroup.FindStringSubmatch(t.rest); m != nil {
		t.rest = t.rest[len(m[0]):]
		t.flags = strings.Map(func(r rune) rune {
			if strings.ContainsRune(m[2], r) {
				return -1
			}
			return r
		}, t.flags+m[1])
		open = "(?-i" + m[3]
		if t.on("i") {
			open = "(?i" + m[3]
		}
		if m[3] == ")" {
			return open
		}
	} else if kind := t.lookaround(); kind != "" {
		open += kind
	} else {
		// Named groups lose their names, as .NET would number them after the others.
		if t.groups++; t.skip("?<") {
			name := t.until(">")
			if t.names[name] != 0 || !groupName.MatchString(name) {
				return t.fail("a group's name is repeated or not valid")
			}
			t.names[name] = t.groups
		}
	}
	body := t.sequence()
	t.flags = outer
	if !t.skip(")") {
		return t.fail("a group is not closed")
	}
	return open + body + ")"
}

func (t *translator) lookaround() string {
	for _, kind := range []string{"?=", "?!", "?<=", "?<!", "?>"} {
		if t.skip(kind) {
			return kind
		}
	}
	return ""
}

func (t *translator) escape() string {
	switch {
	case t.skip("Q"):
		var text string
		var out strings.Builder
		text, t.rest, _ = strings.Cut(t.rest, `\E`)
		for _, r := range text {
			out.WriteString(quoted(r))
		}
		return out.String()
	case t.skip("k<"):
		if n := t.names[t.until(">")]; n != 0 {
			return fmt.Sprintf(`(?:\%d)`, n)
		}
		return t.fail("it refers to a name that no group has")
	case t.skip("R"):
		return `(?:\r\n|[\n-\r\u0085\u2028\u2029])`
	case t.skip("Z"):
		return t.lineEnd(false)
	case t.rest != "" && strings.Contains("AzGbB", t.rest[:1]):
		return `\` + string(t.next())
	case t.rest != "" && t.rest[0] >= '1' && t.rest[0] <= '9':
		n := int(t.next() - '0')
		for t.rest != "" && t.rest[0]-'0' <= 9 && n*10+int(t.rest[0]-'0') <= t.groups {
			n = n*10 + int(t.next()-'0')
		}
		return fmt.Sprintf(`(?:\%d)`, n)
	}
	if set, negated := t.namedSet(); negated {
		return "[^" + set + "]"
	} else if set != "" {
		return "[" + set + "]"
	}
	return quoted(t.escapedRune())
}

func (t *translator) escapedRune() rune {
	number := func(digits string, base int) rune {
		n, err := strconv.ParseUint(digits, base, 31)
		if err != nil || n > unicode.MaxRune {
			t.fail("an escape has wrong digits")
		}
		return rune(n)
	}
	take := func(n int) (digits string) {
		for range n {
			digits += string(t.next())
		}
		return digits
	}
	r := t.next()
	switch i := strings.IndexRune("tnrfae", r); {
	case i >= 0:
		return rune("\t\n\r\f\a\x1b"[i])
	case r == 'x' && t.skip("{"):
		return number(t.until("}"), 16)
	case r == 'x':
		return number(take(2), 16)
	case r == 'u':
		r = number(take(4), 16)
		if r>>10 == 0xd800>>10 && t.skip(`\u`) {
			return 0x10000 + (r&0x3ff)<<10 + number(take(4), 16)&0x3ff
		}
	case r == '0':
		return number(take(min(3, len(t.rest)-len(strings.TrimLeft(t.rest, "01234567")))), 8)
	case r == 'c':
		return t.next() ^ 64
	case r < utf8.RuneSelf && unicode.IsLetter(r):
		t.fail(`\` + string(r) + " is no escape that is known here")
	}
	return r
}

// sets has each named set's members in ASCII, and in Unicode.
var sets = map[string][2]string{
	"d": {`0-9`, `\p{Nd}`}, "w": {`0-9A-Za-z_`, `\p{L}\p{M}\p{Nd}\p{Pc}`}, "s": {`\t-\r `, `\t-\r\u0085\p{Z}`},
	"h": {`\t\u180e\p{Zs}`, `\t\u180e\p{Zs}`}, "v": {`\n-\r\u0085\u2028\u2029`, `\n-\r\u0085\u2028\u2029`},
	"Digit": {`0-9`, `\p{Nd}`}, "Space": {`\t-\r `, `\t-\r\u0085\p{Z}`}, "Blank": {`\t `, `\t\p{Zs}`},
	"Lower": {`a-z`, `\p{Ll}`}, "Upper": {`A-Z`, `\p{Lu}`}, "Alpha": {`A-Za-z`, `\p{L}\p{Nl}`},
	"Alnum": {`0-9A-Za-z`, `\p{L}\p{Nl}\p{Nd}`},
	"Punct": {`!-/:-@\x5b-\x60{-~`, `\p{P}`}, "Graph": {`!-~`, `\p{L}\p{M}\p{N}\p{P}\p{S}`},
	"Print": {` -~`, `\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}`},
	"Cntrl": {`\x00-\x1f\x7f`, `\p{Cc}`}, "XDigit": {`0-9A-Fa-f`, `0-9A-Fa-f`}, "ASCII": {`\x00-\x7f`, `\x00-\x7f`},
}

var properties = map[string]string{"Alphabetic": "Alpha", "Letter": "L", "Lowercase": "Ll", "Uppercase": "Lu",
	"Punctuation": "P",
	"Whitespace":  "Space", "White_Space": "Space", "javaLowerCase": "Ll", "javaUpperCase": "Lu", "javaLetter": "L",
	"javaDigit": "Nd"}

// namedSet reads what follows a backslash, if it names a set, and returns its members as a class lists them.
func (t *translator) namedSet() (members string, negated bool) {
	if t.rest == "" || !strings.Contains("dwshvpDWSHVP", t.rest[:1]) {
		return "", false
	}
	letter := t.next()
	name, wide := string(unicode.ToLower(letter)), t.unicode && unicode.ToLower(letter) == 'p' || t.on("U")
	if name == "p" && t.skip("{") {
		name = t.until("}")
	} else if name == "p" {
		name = string(t.next())
	}
	for _, prefix := range []string{"Is", "script=", "sc=", "general_category=", "gc="} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name, wide = rest, true
		}
	}
	if other, ok := properties[name]; ok {
		name = other
	}
	set, ok := sets[name]
	switch negated = unicode.IsUpper(letter); {
	case ok && wide:
		return set[1], negated
	case ok:
		return set[0], negated
	case unicode.Categories[name] == nil && unicode.Scripts[name] == nil:
		return t.fail(name + " is no property that is known here"), false
	}
	return `\p{` + name + `}`, negated
}

// class translates what follows a [. Unions and intersections of classes become alternatives and lookaheads.
func (t *translator) class() string {
	defer t.descend()()
	negated := t.skip("^")
	var required string
	var members strings.Builder
	var others []string
	union := func() string {
		if members.Len() > 0 {
			others = append(others, "["+members.String()+"]")
		}
		joined := "(?>" + strings.Join(others, "|") + ")"
		members.Reset()
		others = nil
		return joined
	}
	for first := true; t.fault == "" && (first || !t.skip("]")); first = false {
		switch {
		case t.skip("["):
			others = append(others, t.class())
		case t.skip("&&"):
			required += "(?=" + union() + ")"
		default:
			if set, complement := t.classMember(); complement {
				others = append(others, "[^"+set+"]")
			} else {
				members.WriteString(set)
			}
		}
	}
	switch simple := others == nil && required == ""; {
	case simple && negated:
		return "[^" + members.String() + "]"
	case simple:
		return "[" + members.String() + "]"
	case negated:
		return "(?:(?!" + required + union() + ")(?s:.))"
	}
	return "(?:" + required + union() + ")"
}

func (t *translator) classMember() (members string, negated bool) {
	low := t.next()
	if low == '\\' {
		if strings.HasPrefix(t.rest, "Q") {
			return t.escape(), false
		}
		members, negated = t.namedSet()
		if members != "" {
			return members, negated
		}
		low = t.escapedRune()
	}
	if strings.HasPrefix(t.rest, "-]") || strings.HasPrefix(t.rest, "-[") || !t.skip("-") {
		return quoted(low), false
	}
	high := t.next()
	if high == '\\' {
		high = t.escapedRune()
	}
	return quoted(low) + "-" + quoted(high), false
}
