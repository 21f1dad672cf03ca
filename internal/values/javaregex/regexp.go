// Package javaregex matches regular expressions in Java's syntax.
package javaregex

import (
	"context"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// A search backtracks and cannot be cancelled, so it is given a time that grows with its text.
const baseSearchTime, searchTimePerByte = 250 * time.Millisecond, time.Microsecond

// Regexp is a compiled pattern. It keeps its buffers, so each worker needs its own.
type Regexp struct {
	// literal is the pattern, if it matches only itself. Otherwise engine is set.
	literal string
	engine  *regexp2.Regexp
	groups  int
	names   map[string]int

	runes []rune
	// offsets has the byte at which each rune starts, and then the length.
	offsets []int
}

// Java compiles a pattern as java.util.regex does.
func Java(pattern string) (*Regexp, error) { return compile(pattern, translator{}) }

// Joni compiles a pattern as Trino does: case and classes such as \p{Alpha} know Unicode, and only \n ends a line.
func Joni(pattern string) (*Regexp, error) {
	return compile(pattern, translator{unicode: true, flags: "d"})
}

func compile(pattern string, t translator) (*Regexp, error) {
	if pattern != "" && !strings.ContainsAny(pattern, `\.[]{}()*+?^$|`) {
		return &Regexp{literal: pattern}, nil
	}
	t.rest, t.names = pattern, map[string]int{}
	translated := t.sequence()
	if t.rest != "" {
		t.fail("a ) closes no group")
	}
	engine, err := regexp2.Compile(translated, regexp2.None)
	if err != nil {
		t.fail("a range, a repetition or a back reference is wrong")
	}
	if t.fault != "" {
		return nil, pgerr.New(pgerr.InvalidRegularExpression, `invalid regular expression "%s": %s`, pattern, t.fault)
	}
	return &Regexp{engine: engine, groups: t.groups, names: t.names}, nil
}

// Groups counts the capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// CheckGroup refuses the number of a group that the pattern does not have.
func (re *Regexp) CheckGroup(n int64) error {
	if n < 0 || n > int64(re.groups) {
		return pgerr.New(pgerr.InvalidParameterValue, "the pattern has %d groups, so there is no group %d", re.groups, n)
	}
	return nil
}

// Match is valid until the next one is found.
type Match struct {
	// Start and End count bytes.
	Start, End int
	subject    string
	offsets    []int
	found      *regexp2.Match
}

// Group returns what a group matched, or the whole match for 0.
func (m Match) Group(n int) (text string, ok bool) {
	if n == 0 {
		return m.subject[m.Start:m.End], true
	}
	group := m.found.GroupByNumber(n)
	if len(group.Captures) == 0 {
		return "", false
	}
	return m.subject[m.offsets[group.Index]:m.offsets[group.Index+group.Length]], true
}

// All yields the matches from a byte of s on. An error is the last that it yields.
func (re *Regexp) All(ctx context.Context, s string, from int) iter.Seq2[Match, error] {
	return func(yield func(Match, error) bool) {
		if re.engine != nil {
			re.search(ctx, s, from, yield)
			return
		}
		for at := from; ; {
			i := strings.Index(s[at:], re.literal)
			if at += i + len(re.literal); i < 0 || !yield(Match{Start: at - len(re.literal), End: at, subject: s}, nil) {
				return
			}
		}
	}
}

func (re *Regexp) search(ctx context.Context, s string, from int, yield func(Match, error) bool) {
	re.runes, re.offsets = re.runes[:0], re.offsets[:0]
	for i, r := range s {
		re.runes, re.offsets = append(re.runes, r), append(re.offsets, i)
	}
	re.offsets = append(re.offsets, len(s))
	re.engine.MatchTimeout = baseSearchTime + time.Duration(len(s))*searchTimePerByte
	for at := utf8.RuneCountInString(s[:from]); at <= len(re.runes); {
		found, err := re.engine.FindRunesMatchStartingAt(re.runes, at)
		if err != nil { // the time is the clock's, and a busy server may have left this worker waiting
			found, err = re.engine.FindRunesMatchStartingAt(re.runes, at)
		}
		switch {
		case ctx.Err() != nil:
			yield(Match{}, context.Cause(ctx))
			return
		case err != nil:
			yield(Match{}, pgerr.New(pgerr.ProgramLimitExceeded, "a regular expression searched one value for more than %s",
				re.engine.MatchTimeout))
			return
		case found == nil ||
			!yield(Match{re.offsets[found.Index], re.offsets[found.Index+found.Length], s, re.offsets, found}, nil):
			return
		}
		at = found.Index + max(found.Length, 1)
	}
}

// AppendReplaced appends s with each match replaced. The replacement refers to groups as $1 or ${name}.
func (re *Regexp) AppendReplaced(ctx context.Context, room text.Room, dst []byte, s, replacement string) ([]byte, error) {
	end := 0
	for m, err := range re.All(ctx, s, 0) {
		if err != nil {
			return nil, err
		}
		if dst, err = re.expand(room, append(dst, s[end:m.Start]...), replacement, m); err != nil {
			return nil, err
		}
		end = m.End
	}
	return append(dst, s[end:]...), nil
}

func (re *Regexp) expand(room text.Room, dst []byte, replacement string, m Match) (_ []byte, err error) {
	for rest := replacement; ; {
		i := strings.IndexAny(rest, `\$`)
		if i < 0 {
			return text.AppendAll(room, dst, rest)
		}
		var part string
		before, escaped := rest[:i], rest[i] == '\\'
		if rest = rest[i+1:]; escaped && rest != "" {
			part, rest = rest[:1], rest[1:]
		} else {
			var group int
			if group, rest = re.cutGroup(rest); group < 0 {
				return nil, pgerr.New(pgerr.InvalidParameterValue,
					`the replacement "%s" ends in a backslash, or has a $ that names no group`, replacement)
			}
			part, _ = m.Group(group)
		}
		if dst, err = text.AppendAll(room, dst, before, part); err != nil {
			return nil, err
		}
	}
}

// cutGroup reads what follows a $, and returns -1 if it is no group.
func (re *Regexp) cutGroup(s string) (group int, rest string) {
	if name, rest, ok := strings.Cut(s, "}"); ok && s[0] == '{' && re.names[name[1:]] != 0 {
		return re.names[name[1:]], rest
	}
	group = -1
	for s != "" && s[0]-'0' <= 9 && max(group, 0)*10+int(s[0]-'0') <= re.groups {
		group, s = max(group, 0)*10+int(s[0]-'0'), s[1:]
	}
	return group, s
}
