package pattern

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Most patterns that people write, such as ^https?://([^/]+)/ or (\d+)-(\d+), are straight: runs of characters, each
// of which ends where the next must begin. A text can match them in just one way, which one pass finds with its groups.

// run is one step of a straight pattern: from min to max of some characters, or else a mark or an anchor.
type run struct {
	chars    charSet
	ascii    [utf8.RuneSelf]bool
	min, max int
	// literal is all that the step matches, if it is set. Stop is the only byte that is not among the characters, or -1.
	literal string
	stop    int

	mark  int // the place in the groups that takes the position here, if above 0
	place place
}

// straighten returns the steps of a pattern, or nil if it is not straight.
func (re *Regexp) straighten() []run {
	const mostSteps, largest = 64, 2000
	if re.root.size > largest {
		return nil
	}
	steps, ok := re.appendRuns(nil, re.root)
	marks := 0 // a group under {0} has none
	for _, step := range steps {
		marks += min(step.mark, 1)
	}
	if !ok || re.root.greeds&shortest != 0 || len(steps) > mostSteps || marks != 2*re.groups {
		return nil
	}
	for i, step := range steps {
		if step.place == textStart && i > 0 {
			return nil
		}
		for _, next := range steps[i+1:] {
			if step.min != step.max && step.chars.meets(next.chars) {
				return nil
			} else if next.min > 0 {
				break
			}
		}
	}
	return steps
}

func (re *Regexp) appendRuns(steps []run, n *node) (_ []run, ok bool) {
	switch n.op {
	case opChars:
		step := newRun(n.chars, 1, 1)
		if last := len(steps) - 1; step.literal != "" && last >= 0 && steps[last].literal != "" {
			steps[last].literal += step.literal
			return steps, true
		}
		return append(steps, step), true
	case opRepeat:
		return append(steps, newRun(n.children[0].chars, n.min, n.max)), n.children[0].op == opChars
	case opConstraint:
		at := re.constraints[n.index].place
		return append(steps, run{place: at}), at == textStart || at == textEnd
	case opCapture:
		steps, ok = re.appendRuns(append(steps, run{mark: 2 * n.index}), n.children[0])
		return append(steps, run{mark: 2*n.index + 1}), ok
	}
	ok = n.op == opSequence
	for i := 0; i < len(n.children) && ok; i++ {
		steps, ok = re.appendRuns(steps, n.children[i])
	}
	return steps, ok
}

func newRun(chars charSet, least, most int) run {
	step := run{chars: chars, min: least, max: most, stop: -1}
	for r := range step.ascii {
		step.ascii[r] = chars.has(rune(r))
	}
	if len(chars) == 1 && chars[0][0] == chars[0][1] && least == 1 && most == 1 && utf8.ValidRune(chars[0][0]) {
		step.literal = string(chars[0][0])
	}
	switch others := chars.negated(); {
	case len(others) == 0:
		step.stop = 0xff // which UTF-8 never has
	case len(others) == 1 && others[0][0] == others[0][1] && others[0][0] <= unicode.MaxASCII:
		step.stop = int(others[0][0])
	}
	return step
}

func (s charSet) has(r rune) bool {
	i, _ := slices.BinarySearchFunc(s, r, func(chars [2]rune, r rune) int { return int(chars[1] - r) })
	return i < len(s) && s[i][0] <= r
}

func (s charSet) meets(other charSet) bool {
	return slices.ContainsFunc(s, func(a [2]rune) bool { return other.has(a[0]) }) ||
		slices.ContainsFunc(other, func(b [2]rune) bool { return s.has(b[0]) })
}

// take returns the end of the longest run from at on, and whether it is long enough.
func (r *run) take(text string, at int) (end int, ok bool) {
	if r.stop >= 0 && r.max == unbounded && r.min <= 1 {
		n := strings.IndexByte(text[at:], byte(r.stop))
		if n < 0 {
			n = len(text) - at
		}
		return at + n, n >= r.min
	}
	count := 0
	for ; at < len(text) && count != r.max; count++ {
		if c := text[at]; c < utf8.RuneSelf {
			if !r.ascii[c] {
				break
			}
			at++
		} else if wide, width := utf8.DecodeRuneInString(text[at:]); r.chars.has(wide) {
			at += width
		} else {
			break
		}
	}
	return at, count >= r.min
}

// straightAt returns how far it read, and sets the groups if that was a match.
func (m *matcher) straightAt(begin int) (at int, ok bool) {
	text, steps := m.text, m.re.straight
	at, ok = begin, true
	for i := 0; i < len(steps) && ok; i++ {
		switch step := &steps[i]; {
		case step.literal != "":
			if ok = strings.HasPrefix(text[at:], step.literal); ok {
				at += len(step.literal)
			}
		case step.mark > 0:
			m.groups[step.mark] = at
		case step.place != 0:
			ok = step.place == textStart && at == 0 || step.place == textEnd && at == len(text)
		default:
			at, ok = step.take(text, at)
		}
	}
	m.groups[0], m.groups[1] = begin, at
	return at, ok
}

// findStraight tries each start in turn. It gives up if that reads the text many times over, which the automata never do.
func (m *matcher) findStraight(from int) (found, decided bool) {
	first := m.re.firstRun
	for text := m.text; m.rereading > 0; {
		for first != nil && from < len(text) && text[from] < utf8.RuneSelf && !first.ascii[text[from]] {
			from++
		}
		end, ok := m.straightAt(from)
		if ok || m.re.anchored || from == len(text) {
			return ok, true
		}
		_, width := utf8.DecodeRuneInString(text[from:])
		m.rereading, from = m.rereading-(end-from), from+width
	}
	return false, false
}
