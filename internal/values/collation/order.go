package collation

import (
	"bytes"
	"slices"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// Order is safe for concurrent use.
type Order struct {
	workers    sync.Pool
	breaksTies bool
	// onlyCase means that case counts and accents do not. The library would count both.
	onlyCase bool
	alphabet func() *alphabet
}

type worker struct {
	*collate.Collator
	buffer collate.Buffer
}

// key is valid until the next call. It has the weights of each level in turn, with two zeros between the levels.
func (w *worker) key(s string) []byte {
	w.buffer.Reset()
	return w.KeyFromString(&w.buffer, s)
}

// New returns the order of a known locale. If it breaks ties, only texts with the same bytes are equal.
func New(locale string, breaksTies bool) *Order {
	tag, _ := parse(locale)
	o := &Order{breaksTies: breaksTies}
	if base, _ := tag.Base(); base.String() == "nb" || base.String() == "no" { // the library finds their table only as nn
		tag, _ = language.Compose(tag, language.MustParseBase("nn"))
	}
	if o.onlyCase = tag.TypeForKey("ks") == "level1" && tag.TypeForKey("kc") == "true"; o.onlyCase {
		tag, _ = tag.SetTypeForKey("kc", "")
	}
	o.workers.New = func() any { return &worker{Collator: collate.New(tag)} }
	o.alphabet = sync.OnceValue(func() *alphabet { return newAlphabet(o.workers.New().(*worker)) })
	return o
}

// AppendKey appends bytes that compare as the text does, and that are never a prefix of another text's.
func (o *Order) AppendKey(dst []byte, s string) []byte {
	alphabet := o.alphabet()
	dst, isDone := alphabet.appendKey(dst, s)
	if !isDone {
		w := o.workers.Get().(*worker)
		dst = alphabet.codes.appendKey(dst, w.key(s))
		o.workers.Put(w)
	}
	if dst = append(dst, 0, 0); o.onlyCase {
		dst = appendCases(dst, s)
	}
	if o.breaksTies {
		dst = append(append(dst, s...), 0)
	}
	return dst
}

func appendCases(dst []byte, s string) []byte {
	for _, r := range s {
		switch {
		case unicode.IsUpper(r):
			dst = append(dst, 2)
		case !unicode.IsMark(r):
			dst = append(dst, 1)
		}
	}
	return append(dst, 0)
}

// latinEnd follows the letters of the languages of Europe that are written in Latin script.
const latinEnd = 0x180

// alphabet has the weights of those characters, which give a text's key several times as fast as the whole algorithm.
type alphabet struct {
	codes   codes
	letters [latinEnd]letter
	// levels counts those that the collation has.
	levels int
	// joins has the pairs whose key is not that of one after the other, such as a Czech ch, or digits in numeric order.
	joins [latinEnd][latinEnd]bool
}

type letter struct {
	// weights are padded, since to copy all of them is faster than to copy some.
	weights [3][weightBytes]byte
	lengths [3]uint8
	isKnown bool
}

// A letter with more weights than this takes the whole algorithm.
const weightBytes = 4

func newAlphabet(w *worker) *alphabet {
	a := &alphabet{codes: newCodes(w)}
	agrees := func(s string) bool {
		key, isDone := a.appendKey(nil, s)
		return isDone && bytes.Equal(key, a.codes.appendKey(nil, w.key(s)))
	}
	for r := rune(' '); r < latinEnd; r++ {
		l := &a.letters[r]
		for level, weights := range levelsOf(w.key(string(r))) {
			l.lengths[level] = uint8(copy(l.weights[level][:], a.codes.appendLevel(nil, level, weights)))
			a.levels = level + 1
		}
		l.isKnown = true
	}
	for r := rune(' '); r < latinEnd; r++ {
		a.letters[r].isKnown = agrees(string(r)) && agrees("q"+string(r)+"qq") // which fails where accents count backwards
	}
	for first := rune(' '); first < latinEnd; first++ {
		for second := rune(' '); second < latinEnd; second++ {
			a.joins[first][second] = !agrees(string([]rune{first, second}))
		}
	}
	return a
}

// appendKey leaves dst as it is for a text that needs the whole algorithm.
func (a *alphabet) appendKey(dst []byte, s string) (_ []byte, isDone bool) {
	// Each level is written in a room of its own, in one pass, and then they are moved together.
	start, room := len(dst), weightBytes*len(s)+1
	key := slices.Grow(dst, 3*room)[:start+3*room]
	first, second, third := start, start+room, start+2*room
	last := rune(0)
	for _, r := range s {
		if r >= latinEnd || !a.letters[r].isKnown || a.joins[last][r] {
			return dst, false
		}
		l := &a.letters[r]
		*(*[weightBytes]byte)(key[first:]) = l.weights[0]
		*(*[weightBytes]byte)(key[second:]) = l.weights[1]
		*(*[weightBytes]byte)(key[third:]) = l.weights[2]
		first, second, third = first+int(l.lengths[0]), second+int(l.lengths[1]), third+int(l.lengths[2])
		last = r
	}
	dst = key[:first]
	if a.levels > 1 {
		dst = append(append(dst, 0), key[start+room:second]...)
	}
	if a.levels > 2 {
		dst = append(append(dst, 0), key[start+2*room:third]...)
	}
	return dst, true
}
