package pattern

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Most patterns that people write, such as ^https?://([^/]+)/ or (\d+)-(\d+), are straight: runs of characters, each
// of which ends where the next must begin. A text can match them in just one way, which one pass finds with its groups.
// A pattern with a few choices, such as (?:www\.)? or (jpg|png), is spelled out as several straight ways.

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

// never is a byte that UTF-8 does not have.
const never = 0xff

// straighten returns the steps of each way through a pattern, or nil if one is not straight.
func (re *Regexp) straighten() [][]run {
	const largest = 2000
	if re.root.size > largest || re.root.greeds&shortest != 0 {
		return nil
	}
	ways := re.extend([][]run{nil}, re.root)
	if len(ways) > 1 && !hasFlatGroups(re.root) {
		return nil
	}
	for _, steps := range ways {
		if !re.isStraight(steps) {
			return nil
		}
	}
	return ways
}

// hasFlatGroups reports that each group stands by itself in the outermost sequence. Of equally long matches,
// PostgreSQL then takes the one whose first differing bound of a group is the later.
func hasFlatGroups(root *node) bool {
	isNested := func(n *node) bool { return n.hasCapture && (n.op != opCapture || n.children[0].hasCapture) }
	return !root.hasCapture || root.op == opSequence && !slices.ContainsFunc(root.children, isNested)
}

func (re *Regexp) isStraight(steps []run) bool {
	const mostSteps = 64
	if len(steps) > mostSteps {
		return false
	}
	marks := 0 // a group under {0} has none
	for i, step := range steps {
		marks += min(step.mark, 1)
		if step.place == textStart && i > 0 {
			return false
		}
		for _, next := range steps[i+1:] {
			if step.min != step.max && step.chars.meets(next.chars) {
				return false
			} else if next.min > 0 {
				break
			}
		}
	}
	return marks == 2*re.groups
}

// extend adds the steps of n to each of some ways. It returns nil if n has none, or too many ways.
func (re *Regexp) extend(ways [][]run, n *node) [][]run {
	switch {
	case n.op == opChars:
		return withStep(ways, newRun(n.chars, 1, 1))
	case n.op == opRepeat && n.children[0].op == opChars:
		return withStep(ways, newRun(n.children[0].chars, n.min, n.max))
	case n.op == opRepeat && n.min == 0 && n.max == 1:
		return re.fork(ways, n.children[0], sequenceNode(nil))
	case n.op == opChoice:
		return re.fork(ways, n.children...)
	case n.op == opConstraint:
		if at := re.constraints[n.index].place; at == textStart || at == textEnd {
			return withStep(ways, run{place: at})
		}
	case n.op == opCapture:
		ways = re.extend(withStep(ways, run{mark: 2 * n.index}), n.children[0])
		return withStep(ways, run{mark: 2*n.index + 1})
	case n.op == opSequence:
		for i := 0; i < len(n.children) && ways != nil; i++ {
			ways = re.extend(ways, n.children[i])
		}
		return ways
	}
	return nil
}

func (re *Regexp) fork(ways [][]run, branches ...*node) (forked [][]run) {
	const mostWays = 8
	for _, branch := range branches {
		var copies [][]run
		for _, steps := range ways {
			copies = append(copies, slices.Clone(steps))
		}
		copies = re.extend(copies, branch)
		if copies == nil || len(forked)+len(copies) > mostWays {
			return nil
		}
		forked = append(forked, copies...)
	}
	return forked
}

func withStep(ways [][]run, step run) [][]run {
	for i, steps := range ways {
		if last := len(steps) - 1; step.literal != "" && last >= 0 && steps[last].literal != "" {
			steps[last].literal += step.literal
		} else {
			ways[i] = append(ways[i], step)
		}
	}
	return ways
}

// startsOf flags the bytes that a match may start with.
func startsOf(ways [][]run) *[256]bool {
	var starts [256]bool
	for _, steps := range ways {
		first := slices.IndexFunc(steps, func(step run) bool { return step.mark == 0 })
		for c := range starts {
			starts[c] = starts[c] || first < 0 || steps[first].min == 0 || c >= utf8.RuneSelf || steps[first].ascii[c]
		}
	}
	return &starts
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
		step.stop = never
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
		n := -1
		if r.stop != never {
			n = strings.IndexByte(text[at:], byte(r.stop))
		}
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

// follow takes the steps from a position on. It returns how far it read, and sets the groups if that was a match.
func follow(steps []run, text string, begin int, groups []int) (at int, ok bool) {
	at, ok = begin, true
	for i := 0; i < len(steps) && ok; i++ {
		switch step := &steps[i]; {
		case step.literal != "":
			ok = at < len(text) && text[at] == step.literal[0] &&
				(len(step.literal) == 1 || strings.HasPrefix(text[at:], step.literal))
			if ok {
				at += len(step.literal)
			}
		case step.mark > 0:
			groups[step.mark] = at
		case step.place != 0:
			ok = step.place == textStart && at == 0 || step.place == textEnd && at == len(text)
		default:
			at, ok = step.take(text, at)
		}
	}
	groups[0], groups[1] = begin, at
	return at, ok
}

// straightAt sets the groups to the best match that starts at a position, if there is one.
func (m *matcher) straightAt(begin int) (found bool) {
	for _, steps := range m.re.straight {
		end, ok := follow(steps, m.text, begin, m.tried)
		if ok && (!found || slices.Compare(m.tried, m.groups) > 0) {
			m.groups, m.tried, found = m.tried, m.groups, true
		} else {
			m.rereading -= end - begin
		}
	}
	return found
}

// findStraight tries each start in turn. It gives up if that reads the text many times over, which the automata never do.
func (m *matcher) findStraight(from int) (found, decided bool) {
	re, s := m.re, m.text
	if re.anchored {
		return from == 0 && m.straightAt(0), true
	}
	for m.rereading > 0 {
		if re.prefix != "" {
			skipped := strings.Index(s[from:], re.prefix)
			if skipped < 0 {
				return false, true
			}
			from += skipped
		}
		for from < len(s) && !re.starts[s[from]] {
			from++
		}
		if found := m.straightAt(from); found || from == len(s) {
			return found, true
		}
		_, width := utf8.DecodeRuneInString(s[from:])
		from += width
	}
	return false, false
}
