package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// place is a kind of position between two characters.
type place uint8

const (
	textStart place = iota + 1
	textEnd
	lineStart
	lineEnd
	wordStart
	wordEnd
	wordEdge
	notWordEdge
)

// constraint holds at a kind of place, or where a look ahead or behind succeeds.
type constraint struct {
	place     place
	look      *node
	direction scanKind
	negated   bool
}

func (m *matcher) holds(c *constraint, at int) bool {
	switch c.place {
	case 0:
		limit := len(m.text)
		if c.direction == backward {
			limit = 0
		}
		return m.reaches(c.look, c.direction, at, limit) != c.negated
	case textStart:
		return at == 0
	case textEnd:
		return at == len(m.text)
	case lineStart:
		return at == 0 || m.text[at-1] == '\n'
	case lineEnd:
		return at == len(m.text) || m.text[at] == '\n'
	default:
		before, _ := utf8.DecodeLastRuneInString(m.text[:at])
		after, _ := utf8.DecodeRuneInString(m.text[at:])
		ends, starts := isWordChar(before) && m.re.flags.knows(before), isWordChar(after) && m.re.flags.knows(after)
		if ends == starts {
			return c.place == notWordEdge
		}
		return c.place == wordEdge || c.place == wordStart && starts || c.place == wordEnd && ends
	}
}

// automaton runs a program deterministically, building states as the text asks for them.
type automaton struct {
	prog   *syntax.Prog
	start  *state
	states map[string]*state
}

// state is the set of instructions that are live at a position.
type state struct {
	// live holds instruction numbers, doubled. An odd one is a constraint that
	// has been tested at this position.
	live    []uint32
	accepts bool
	// pending is a constraint to test before going on; outcomes follow from it.
	pending   *constraint
	pendingAt int
	outcomes  [2]*state
	// inside is what the state settles to anywhere but at the ends of the text, if that is known.
	inside *state

	ascii [utf8.RuneSelf]*state
	wide  map[rune]*state
}

// maxCacheBytes is roughly how much a matcher's states may take before it starts afresh.
const maxCacheBytes = 4 << 20

func (m *matcher) automaton(n *node, kind scanKind) *automaton {
	if m.cacheBytes > maxCacheBytes {
		m.automata, m.cacheBytes = nil, 0
	}
	kinds := m.automata[n]
	if kinds == nil {
		if kinds = new([scanKinds]*automaton); m.automata == nil {
			m.automata = map[*node]*[scanKinds]*automaton{}
		}
		m.automata[n] = kinds
	}
	if kinds[kind] == nil {
		a := &automaton{prog: n.program(kind), states: map[string]*state{}}
		a.start = m.stateOf(a, nil, []uint32{uint32(a.prog.Start)})
		kinds[kind] = a
	}
	return kinds[kind]
}

// stateOf returns the state that has live, and all that the entries lead to without reading.
func (m *matcher) stateOf(a *automaton, live, entries []uint32) *state {
	seen := make([]bool, len(a.prog.Inst))
	for _, l := range live {
		seen[l/2] = true
	}
	for len(entries) > 0 {
		pc := entries[len(entries)-1]
		if entries = entries[:len(entries)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.prog.Inst[pc]; {
		case inst.Op == syntax.InstAlt:
			entries = append(entries, inst.Out, inst.Arg)
		case inst.Op == syntax.InstNop, inst.Op == syntax.InstCapture && inst.Arg%2 == 1:
			entries = append(entries, inst.Out)
		case inst.Op != syntax.InstFail:
			live = append(live, pc*2)
		}
	}
	slices.Sort(live)
	m.steps -= 100 + 10*len(live) + len(seen)/64
	key, _ := binary.Append(nil, binary.LittleEndian, live) // Only a type without a fixed size fails.
	if s := a.states[string(key)]; s != nil {
		return s
	}
	s := &state{live: live}
	for i, l := range live {
		inst := &a.prog.Inst[l/2]
		s.accepts = s.accepts || inst.Op == syntax.InstMatch
		if inst.Op == syntax.InstCapture && l%2 == 0 {
			s.pending, s.pendingAt = &m.re.constraints[inst.Arg/2], i
		}
	}
	if m.cacheBytes += 1200 + 2*len(key); m.cacheBytes > 2*maxCacheBytes {
		// One scan has filled the cache: let go of the states behind it.
		clear(a.states)
		a.start = &state{live: a.start.live, accepts: a.start.accepts, pending: a.start.pending, pendingAt: a.start.pendingAt}
		m.cacheBytes = maxCacheBytes + 1
	}
	a.states[string(key)] = s
	return s
}

// settle tests the state's constraints at a position.
func (m *matcher) settle(a *automaton, s *state, at int) *state {
	unsettled, general := s, at > 0 && at < len(m.text)
	for s.pending != nil {
		general = general && (s.pending.place == textStart || s.pending.place == textEnd)
		outcome := 0
		if m.steps -= 2; m.holds(s.pending, at) {
			outcome = 1
		}
		if s.outcomes[outcome] == nil {
			live := slices.Clone(s.live)
			live[s.pendingAt]++
			passed := []uint32{a.prog.Inst[live[s.pendingAt]/2].Out}
			s.outcomes[outcome] = m.stateOf(a, live, passed[:outcome])
		}
		s = s.outcomes[outcome]
	}
	if general {
		unsettled.inside = s
	}
	return s
}

func (m *matcher) transition(a *automaton, s *state, r rune) *state {
	if next := s.wide[r]; next != nil {
		return next
	}
	var entries []uint32
	for _, l := range s.live {
		if inst := &a.prog.Inst[l/2]; inst.Op >= syntax.InstRune && inst.MatchRune(r) {
			entries = append(entries, inst.Out)
		}
	}
	next := m.stateOf(a, nil, entries)
	if r < utf8.RuneSelf {
		s.ascii[r] = next
		return next
	}
	if m.cacheBytes += 32; s.wide == nil {
		s.wide = map[rune]*state{}
	}
	s.wide[r] = next
	return next
}

// scan reads the text from one position towards another, and calls accept
// wherever what it has read matches n, until accept returns false.
func (m *matcher) scan(n *node, kind scanKind, at, limit int, accept func(at int) bool) {
	a := m.automaton(n, kind)
	m.steps -= 10
	for s := a.start; len(s.live) > 0 && m.steps > 0; m.steps-- {
		if kind&backward == 0 {
			s, at = m.hurry(s, at, limit)
		}
		if s.pending != nil {
			s = m.settle(a, s, at)
		}
		if s.accepts && !accept(at) || at == limit {
			return
		}
		var r rune
		var width int
		if kind&backward == 0 {
			if r, width = rune(m.text[at]), 1; r >= utf8.RuneSelf {
				r, width = utf8.DecodeRuneInString(m.text[at:limit])
			}
			at += width
		} else {
			if r, width = rune(m.text[at-1]), 1; r >= utf8.RuneSelf {
				r, width = utf8.DecodeLastRuneInString(m.text[limit:at])
			}
			at -= width
		}
		if r < utf8.RuneSelf && s.ascii[r] != nil {
			s = s.ascii[r]
		} else {
			s = m.transition(a, s, r)
		}
	}
}

// hurry moves forward over ASCII for as long as there is nothing to test, report or build.
func (m *matcher) hurry(s *state, from, limit int) (_ *state, at int) {
	text := m.text[:limit]
	for at = from; at < len(text) && text[at] < utf8.RuneSelf; at++ {
		settled := s
		if s.pending != nil {
			if settled = s.inside; settled == nil || at == 0 {
				break
			}
		}
		next := settled.ascii[text[at]]
		if settled.accepts || next == nil || len(next.live) == 0 {
			break
		}
		s = next
	}
	m.steps -= at - from
	return s, at
}

// reaches reports whether a scan accepts anywhere.
func (m *matcher) reaches(n *node, kind scanKind, at, limit int) (found bool) {
	m.scan(n, kind, at, limit, func(int) bool {
		found = true
		return false
	})
	return found
}

// end returns the last or, for the shortest, the first end in [lo, hi] of a
// match of n from begin. It returns -1 if there is none.
func (m *matcher) end(n *node, g greed, begin, lo, hi int) int {
	end := -1
	if lo > hi {
		return end
	}
	for hi < len(m.text) && hi > begin && !utf8.RuneStart(m.text[hi]) {
		hi--
	}
	m.scan(n, forward, begin, hi, func(at int) bool {
		if at >= lo {
			end = at
		}
		return end < 0 || g != shortest
	})
	return end
}

func (m *matcher) spans(n *node, begin, end int) bool {
	return m.end(n, longest, begin, end, end) == end
}
