package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// assign divides text[begin:end], which n's automaton accepts, among the groups
// in n. Earlier parts choose first, each by its greed. It fails only where a
// back-reference does not hold.
func (m *matcher) assign(n *node, begin, end int) bool {
	switch {
	case n.isPlain():
		return true
	case n.op == opBackref:
		return m.repeatsGroup(n.index, 1, 1, begin, end)
	case n.op == opCapture:
		if !m.assign(n.children[0], begin, end) {
			return false
		}
		m.groups[2*n.index], m.groups[2*n.index+1] = begin, end
		return true
	case n.op == opChoice:
		return slices.ContainsFunc(n.children, func(branch *node) bool {
			return m.spans(branch, begin, end) && m.assign(branch, begin, end)
		})
	case n.op == opSequence:
		return m.assignPieces(n.pieces(), begin, end)
	}
	switch body := n.children[0]; {
	case body.op == opBackref:
		return m.repeatsGroup(body.index, n.min, n.max, begin, end)
	case n.min == 1 && n.max == 1:
		return m.assign(body, begin, end)
	case n.min > 0 && !n.hasBackref:
		// Only the last round's groups are kept.
		return m.eachEnd(n.allButLast(), n.greed, begin, end, func(middle int) bool {
			return m.spans(body, middle, end) && m.assign(body, middle, end)
		})
	}
	return m.assignRounds(n, begin, end)
}

// eachEnd tries the ends of n's matches from begin, best first, until one serves.
func (m *matcher) eachEnd(n *node, g greed, begin, limit int, serves func(end int) bool) (served bool) {
	base := len(m.ends)
	m.scan(n, forward, begin, limit, func(at int) bool {
		m.ends = append(m.ends, at)
		return true
	})
	top := len(m.ends)
	if g != shortest {
		slices.Reverse(m.ends[base:])
	}
	for i := base; i < top && !served && m.steps > 0; i++ {
		served = serves(m.ends[i])
	}
	m.ends = m.ends[:base]
	return served
}

func (m *matcher) assignPieces(pieces []piece, begin, end int) bool {
	head, rest := pieces[0].head, pieces[0].rest
	if len(pieces) == 1 {
		return m.assign(head, begin, end)
	}
	return m.eachEnd(head, head.greed, begin, end, func(middle int) bool {
		if !m.spans(rest, middle, end) || !m.assign(head, begin, middle) {
			return false
		}
		if m.assignPieces(pieces[1:], middle, end) {
			return true
		}
		m.forget(head)
		return false
	})
}

// forget unsets the groups in n.
func (m *matcher) forget(n *node) {
	if m.steps--; !n.hasCapture {
		return
	}
	if n.op == opCapture {
		m.groups[2*n.index], m.groups[2*n.index+1] = -1, -1
	}
	for _, c := range n.children {
		m.forget(c)
	}
}

// assignRounds cuts a stretch into rounds of a repetition. The body's own
// greed, not the quantifier's, decides how long each round is.
func (m *matcher) assignRounds(n *node, begin, end int) bool {
	body, fewest := n.children[0], max(n.min, 1)
	if n.min == 0 && begin == end && body.greed == shortest {
		return true
	}
	// Round k runs from cuts[k-1] to cuts[k]; the last is the one being tried.
	cuts := []int{begin, m.end(body, body.greed, begin, begin, end)}
	for len(cuts) > 1 && m.steps > 0 {
		k := len(cuts) - 1
		switch at := cuts[k]; {
		case at < 0:
			k--
		case at < end:
			// An empty round serves only to reach the fewest.
			useful := at > cuts[k-1] || k < fewest && fewest-k >= utf8.RuneCountInString(m.text[at:end])
			if useful && k != n.max {
				cuts = append(cuts, m.end(body, body.greed, at, at, end))
				continue
			}
		case k >= fewest:
			if k = m.firstFailedRound(body, cuts); k == 0 {
				return true
			}
		}
		if cuts = cuts[:k+1]; k == 0 {
			break
		}
		if body.greed == shortest {
			cuts[k] = m.end(body, shortest, cuts[k-1], cuts[k]+1, end)
		} else {
			cuts[k] = m.end(body, longest, cuts[k-1], cuts[k-1], cuts[k]-1)
		}
	}
	m.forget(body)
	return n.min == 0 && begin == end
}

// firstFailedRound assigns the rounds in turn. It returns 0 if all hold.
func (m *matcher) firstFailedRound(body *node, cuts []int) int {
	first := 1
	if !body.hasBackref {
		first = len(cuts) - 1
	}
	for k := first; k < len(cuts); k++ {
		if m.forget(body); !m.assign(body, cuts[k-1], cuts[k]) {
			return k
		}
	}
	return 0
}

// repeatsGroup reports whether a stretch is lo to hi copies of a group's text.
func (m *matcher) repeatsGroup(index, lo, hi, begin, end int) bool {
	if m.groups[2*index] < 0 {
		return false
	}
	group, text := m.text[m.groups[2*index]:m.groups[2*index+1]], m.text[begin:end]
	if m.steps -= len(text) / 8; m.re.flags&FoldCase != 0 {
		group, text = m.re.flags.lower(group), m.re.flags.lower(text)
	}
	if group == "" {
		return text == ""
	}
	copies := len(text) / len(group)
	return len(text)%len(group) == 0 && copies >= lo && (hi == unbounded || copies <= hi) &&
		strings.Count(text, group) == copies
}
