// Package pattern matches text as PostgreSQL does: LIKE, SIMILAR TO and its
// regular expressions. A compiled pattern is safe for concurrent use.
package pattern

import (
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var (
	errDanglingEscape = pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errLongEscape     = pgerr.New(pgerr.InvalidEscapeSequence, "invalid escape string").
				WithHint("Escape string must be empty or one character.")
)

// FewUnderscores keep the time of a match in step with its text. With more it is bounded, since nothing can cancel it.
const FewUnderscores, mostLikeSteps = 100, 1 << 27

// LikeMode says what a LIKE pattern compares.
type LikeMode uint8

// The modes of LIKE on text, of ILIKE, of ILIKE in the collation C, and of LIKE on bytea.
const (
	Characters LikeMode = iota
	IgnoreCase
	IgnoreASCIICase
	Bytes
)

func (mode LikeMode) fold(s string) string {
	switch mode {
	case IgnoreCase:
		return strings.ToLower(s)
	case IgnoreASCIICase:
		return ASCIIOnly.lower(s)
	}
	return s
}

// Like is a compiled LIKE pattern.
type Like struct {
	// segments are the stretches between percent signs. The first is tied to the
	// start of the text and the last to its end.
	segments []segment
	mode     LikeMode
	// literal says that the pattern has no underscore.
	literal bool
	// floating is the most underscores in a segment that has to be searched for.
	floating int
	// dangling says that the pattern ends in an escape. That is an error only
	// for a text that is matched as far as the escape.
	dangling bool
	// probe, if there is one, fits somewhere in every text that matches.
	probe *simd.Probe
}

// segment is some literal text, then pieces that each start with an underscore.
type segment struct {
	head   string
	pieces []string
}

// CompileLike compiles a pattern whose escape character is the backslash.
func CompileLike(pattern string, mode LikeMode) *Like {
	pattern = mode.fold(pattern)
	l := &Like{mode: mode, literal: true}
	parts := [][]byte{nil}
	endSegment := func() {
		s := segment{head: string(parts[0])}
		for _, piece := range parts[1:] {
			s.pieces, l.literal = append(s.pieces, string(piece)), false
		}
		l.segments, parts = append(l.segments, s), [][]byte{nil}
	}
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '%':
			endSegment()
		case c == '_':
			parts = append(parts, nil)
		case c == '\\' && i+1 == len(pattern):
			l.dangling, parts = true, append(parts, nil)
			endSegment()
		default:
			if c == '\\' {
				i++
			}
			parts[len(parts)-1] = append(parts[len(parts)-1], pattern[i])
		}
	}
	endSegment()
	for i := 1; i < len(l.segments)-1; i++ {
		l.floating = max(l.floating, len(l.segments[i].pieces))
	}
	return l
}

// WithProbe prepares the pattern for [Like.MatchAll], at a cost that only many texts repay.
func (l *Like) WithProbe() *Like {
	searched := l.segments
	switch {
	case l.mode == IgnoreCase:
	case l.mode == Characters && len(searched) > 2: // the ends are quicker to compare than to look for
		searched = searched[1 : len(searched)-1]
	default:
		return l
	}
	var words []string
	for _, s := range searched {
		words = append(append(words, s.head), s.pieces...)
	}
	l.probe = probeFor(words, l.mode == IgnoreCase)
	return l
}

// Match reports whether the whole of s fits the pattern.
func (l *Like) Match(s string) (bool, error) {
	if l.mode == IgnoreCase {
		var room [256]byte
		lower := text.AppendLower(room[:0], s)
		return l.matchFolded(unsafe.String(unsafe.SliceData(lower), len(lower)))
	}
	return l.matchFolded(l.mode.fold(s))
}

// MatchAll is Match for a batch, but for the texts that skip flags. The pattern must be one that cannot fail.
func (l *Like) MatchAll(matches []bool, texts []string, skip []bool) {
	if l.probe != nil {
		simd.MayContain(matches, texts, l.probe)
	} else {
		simd.Fill(matches)
	}
	if skip != nil {
		simd.AndNot(matches, skip)
	}
	for row, isCandidate := range matches {
		if isCandidate {
			matches[row], _ = l.Match(texts[row])
		}
	}
}

func (l *Like) matchFolded(s string) (bool, error) {
	if l.literal {
		return l.matchLiterals(s), nil
	}
	if l.floating > FewUnderscores && len(s)*l.floating > mostLikeSteps {
		return false, pgerr.New(pgerr.ProgramLimitExceeded,
			"the text's length times the underscores between two percent signs of a LIKE pattern is above the limit of %d",
			mostLikeSteps)
	}
	matched := l.matchSegments(s)
	if matched && l.dangling {
		return false, errDanglingEscape
	}
	return matched, nil
}

func (l *Like) matchLiterals(s string) bool {
	last := len(l.segments) - 1
	prefix, suffix := l.segments[0].head, l.segments[last].head
	if last == 0 {
		return s == prefix
	}
	if len(s) < len(prefix)+len(suffix) || !strings.HasPrefix(s, prefix) || !strings.HasSuffix(s, suffix) {
		return false
	}
	s = s[len(prefix) : len(s)-len(suffix)]
	for i := 1; i < last; i++ {
		word := l.segments[i].head
		at := strings.Index(s, word)
		if at < 0 {
			return false
		}
		s = s[at+len(word):]
	}
	return true
}

func (l *Like) matchSegments(s string) bool {
	last := len(l.segments) - 1
	s, ok := l.cutPrefix(s, &l.segments[0])
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = l.cutSuffix(s, &l.segments[last])
	for i := 1; ok && i < last; i++ {
		s, ok = l.cutThrough(s, &l.segments[i])
	}
	return ok
}

func (l *Like) firstWidth(s string) int {
	if l.mode == Bytes {
		return 1
	}
	_, width := utf8.DecodeRuneInString(s)
	return width
}

func (l *Like) cutPrefix(s string, seg *segment) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, seg.head)
	for _, piece := range seg.pieces {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutPrefix(s[l.firstWidth(s):], piece)
	}
	return s, ok
}

func (l *Like) cutSuffix(s string, seg *segment) (rest string, ok bool) {
	for i := len(seg.pieces) - 1; i >= 0; i-- {
		if s, ok = strings.CutSuffix(s, seg.pieces[i]); !ok || s == "" {
			return "", false
		}
		width := 1
		if l.mode != Bytes {
			_, width = utf8.DecodeLastRuneInString(s)
		}
		s = s[:len(s)-width]
	}
	return strings.CutSuffix(s, seg.head)
}

// cutThrough returns what follows the first place where seg fits. An earlier
// place is never worse than a later one, so there is no backtracking.
func (l *Like) cutThrough(s string, seg *segment) (rest string, ok bool) {
	for {
		at := strings.Index(s, seg.head)
		if at < 0 {
			return "", false
		}
		s = s[at:]
		if rest, ok = l.cutPrefix(s, seg); ok || s == "" {
			return rest, ok
		}
		s = s[l.firstWidth(s):]
	}
}

// LikeEscape rewrites a pattern that has another escape character, or none,
// into one that uses the backslash.
func LikeEscape(pattern, escape string, mode LikeMode) (string, error) {
	switch {
	case escape == "":
		return strings.ReplaceAll(pattern, `\`, `\\`), nil
	case len(escape) > 1 && (mode == Bytes || utf8.RuneCountInString(escape) > 1):
		return "", errLongEscape
	case escape == `\`:
		return pattern, nil
	}
	var out []byte
	for escaped := false; pattern != ""; {
		if !escaped && strings.HasPrefix(pattern, escape) {
			out, pattern, escaped = append(out, '\\'), pattern[len(escape):], true
			continue
		}
		if pattern[0] == '\\' && !escaped {
			out = append(out, '\\')
		}
		out, pattern, escaped = append(out, pattern[0]), pattern[1:], false
	}
	return string(out), nil
}
