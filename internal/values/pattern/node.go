package pattern

import (
	"regexp/syntax"
	"slices"
	"sync"
)

type op uint8

const (
	opChars op = iota
	opConstraint
	opSequence
	opChoice
	opRepeat
	opCapture
	opBackref
)

// greed says whether a part of a pattern takes as much or as little as it can.
type greed uint8

const (
	longest greed = 1 << iota
	shortest
)

const unbounded = -1

// node is a part of a parsed regular expression.
type node struct {
	op       op
	children []*node
	chars    charSet
	// index is the number of a group, or the place of a constraint in its Regexp.
	index    int
	target   *node // the group that a back-reference repeats
	min, max int

	greed greed
	// greeds joins the greed of everything in the node.
	greeds                 greed
	hasCapture, hasBackref bool
	// size estimates the instructions of the node's automaton.
	size int

	// pieces divide a sequence where the groups in it need to know the boundary.
	pieces func() []piece
	// allButLast is a repetition with one round fewer.
	allButLast func() *node
	programs   [scanKinds]struct {
		once sync.Once
		prog *syntax.Prog
	}
}

// piece is a stretch of a sequence, and all that follows it.
type piece struct{ head, rest *node }

func newNode(op op, children ...*node) *node {
	n := &node{op: op, children: children, size: 1}
	for _, c := range children {
		if n.greed == 0 {
			n.greed = c.greed
		}
		n.greeds |= c.greeds
		n.hasCapture = n.hasCapture || c.hasCapture
		n.hasBackref = n.hasBackref || c.hasBackref
		n.size += c.size
	}
	return n
}

func (n *node) prefer(g greed) *node {
	if g != 0 {
		n.greed, n.greeds = g, n.greeds|g
	}
	return n
}

func (n *node) isPlain() bool { return !n.hasCapture && !n.hasBackref }

func charsNode(s charSet) *node { return &node{op: opChars, chars: s.merged(), size: 1} }

func sequenceNode(items []*node) *node {
	n := newNode(opSequence, items...)
	n.pieces = sync.OnceValue(func() []piece { return splitSequence(items) })
	return n
}

func repeatNode(body *node, lo, hi int, g greed) *node {
	if hi == 0 {
		return sequenceNode(nil)
	}
	n := newNode(opRepeat, body).prefer(g)
	n.min, n.max, n.size = lo, hi, (body.size+1)*max(lo, hi, 1)
	n.allButLast = sync.OnceValue(func() *node { return repeatNode(body, lo-1, max(hi-1, unbounded), g) })
	return n
}

// splitSequence keeps neighbours in one piece while they are plain and agree in greed.
func splitSequence(items []*node) (pieces []piece) {
	add := func(from, to int) {
		head := items[from]
		if to-from > 1 {
			head = sequenceNode(items[from:to])
		}
		pieces = append(pieces, piece{head, sequenceNode(items[to:])})
	}
	start, greeds := 0, greed(0)
	for i, item := range items {
		if greeds |= item.greeds; item.isPlain() && greeds != longest|shortest {
			continue
		}
		if start < i {
			add(start, i)
		}
		add(i, i+1)
		start, greeds = i+1, 0
	}
	if start < len(items) {
		add(start, len(items))
	}
	return pieces
}

// scanKind is the direction of a scan, and whether a match may start anywhere on its way.
type scanKind uint8

const (
	backward scanKind = 1 << iota
	floating

	forward scanKind = 0
)

const scanKinds = 4

// program returns the node's automaton. It accepts exactly what the node
// matches, except that a back-reference accepts whatever its group could.
func (n *node) program(kind scanKind) *syntax.Prog {
	p := &n.programs[kind]
	p.once.Do(func() {
		re := n.lower(kind&backward != 0, true)
		if kind&floating != 0 {
			skip := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
			re = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{skip, re}}
		}
		p.prog, _ = syntax.Compile(re.Simplify()) // It fails on nothing.
	})
	return p.prog
}

// lower translates to Go's syntax tree. Groups are dropped, which frees the
// capture instruction to stand for a constraint.
func (n *node) lower(reversed, constrained bool) *syntax.Regexp {
	re := &syntax.Regexp{Op: syntax.OpConcat}
	for _, c := range n.children {
		re.Sub = append(re.Sub, c.lower(reversed, constrained))
	}
	switch n.op {
	case opChars:
		re.Op = syntax.OpCharClass
		for _, r := range n.chars {
			re.Rune = append(re.Rune, r[0], r[1])
		}
	case opConstraint:
		if constrained {
			re.Op, re.Cap, re.Sub = syntax.OpCapture, n.index, []*syntax.Regexp{{Op: syntax.OpEmptyMatch}}
		}
	case opSequence, opCapture:
		if reversed {
			slices.Reverse(re.Sub)
		}
	case opChoice:
		re.Op = syntax.OpAlternate
	case opRepeat:
		re.Op, re.Min, re.Max = syntax.OpRepeat, n.min, n.max
	case opBackref:
		return n.target.lower(reversed, false)
	}
	return re
}
