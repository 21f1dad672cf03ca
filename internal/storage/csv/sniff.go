package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
)

// layout is what the start of a file shows.
type layout struct {
	dialect
	// names has an empty one for a column that the header does not name.
	names []string
	// start is that of the first row of data.
	start int
	// hasUnits means that a row of them, below the header, is before start.
	hasUnits bool
}

// line is a row of the sample that is not empty.
type line struct {
	start, end int
	fields     []string // as they are written
	values     []string
	filled     int
	afterBlank bool
}

// sample is the first rows of a file, as one dialect sees them.
type sample struct {
	dialect
	lines []line
	// width is the commonest number of fields above one, or else one.
	width int
}

func newSample(d dialect, text string, atEnd bool) *sample {
	const mostBytes, mostLines, leastLines = 32 << 10, 200, 20
	r := &rows{dialect: &d}
	// The rows before a fault will do, and the fault is reported when all are read.
	if _, _ = r.split(text, mostBytes, atEnd); len(r.starts) < leastLines && len(text) > mostBytes {
		_, _ = r.split(text, len(text), atEnd)
	}
	s, weights, afterBlank := &sample{dialect: d, width: 1}, map[int]int{}, false
	for i, first := range r.starts[:min(len(r.starts), mostLines)] {
		last := len(r.bounds) - 1
		if i+1 < len(r.starts) {
			last = r.starts[i+1] - 1
		}
		l := line{start: int(r.bounds[first]), end: int(r.bounds[last]) - 1, afterBlank: afterBlank}
		for bound := first; bound < last; bound++ {
			l.fields, l.values = append(l.fields, r.at(bound)), append(l.values, d.valueOf(r.at(bound)))
			l.filled += min(len(l.values[len(l.values)-1]), 1)
		}
		if afterBlank = l.filled == 0; afterBlank {
			continue
		}
		n := len(l.fields)
		if s.lines, weights[n] = append(s.lines, l), weights[n]+n-1; weights[n] > weights[s.width] {
			s.width = n
		}
	}
	return s
}

var commaNumber = regexp.MustCompile(`^-?[\d.]+(,\d+)?$`)

// score is mostly the share of rows that have the usual width. It is 0 if the delimiter is just in the text of some.
func (s *sample) score(text string) float64 {
	first := slices.IndexFunc(s.lines, func(l line) bool { return len(l.fields) == s.width })
	if s.width == 1 {
		return 0
	}
	matching, typed, cells, allNumbers := 0, 0, 0, true
	for _, l := range s.lines[first:] {
		if allNumbers = allNumbers && commaNumber.MatchString(text[l.start:l.end]); len(l.fields) == s.width {
			matching++
		}
		for _, value := range l.values {
			if cells++; familyOf(value) != spelling.Other {
				typed++
			}
		}
	}
	if len(s.lines[0].fields) == 1 && (matching < 2 && !s.lines[first].afterBlank || 3*matching < 2*(len(s.lines)-first) || allNumbers) {
		return 0
	}
	return float64(matching)/float64(len(s.lines)) + 0.001*float64(typed)/float64(cells)
}

func familyOf(values ...string) spelling.Family {
	var seen spelling.Seen
	for _, value := range values {
		if value != "" {
			seen.Add(value)
		}
	}
	return seen.Family()
}

var separatorLine = regexp.MustCompile(`^"?[sS][eE][pP]=([ -~\t])"?[,;\t]*(\r\n|\r|\n)`)

// sniff is given the dialect's quoting, and what the options say.
func sniff(d dialect, text string, atEnd bool, options extensions.Options) layout {
	skipped, candidates := 0, []byte("\t;,|")
	if m := separatorLine.FindStringSubmatch(text); m != nil {
		skipped, candidates = len(m[0]), []byte(m[1])
	}
	if value, isSet := options["delimiter"]; isSet {
		delimiter, _ := character(value)
		candidates = []byte{delimiter}
	}
	var best *sample
	bestScore := 0.0
	for _, d.delimiter = range candidates {
		s := newSample(d, text[skipped:], atEnd)
		if score := s.score(text[skipped:]); score > bestScore || len(candidates) == 1 {
			best, bestScore = s, score
		}
	}
	if d.delimiter = 0; best == nil {
		best = newSample(d, text[skipped:], atEnd)
	}
	l := best.layout(text[skipped:], options)
	l.start += skipped
	return l
}

func (s *sample) layout(text string, options extensions.Options) layout {
	if len(s.lines) == 0 {
		return layout{dialect: s.dialect}
	}
	_, skips := options["skip"]
	_, isStated := options["header"]
	if !skips && (!isStated || isOn(options, "header")) {
		s.lines = s.lines[s.preamble():]
	}
	top := s.lines[0]
	l := layout{dialect: s.dialect, names: make([]string, len(top.fields)), start: top.start}
	l.width, l.leastWidth = len(top.fields), len(top.fields)
	hasHeader := isOn(options, "header") || !isStated && s.headerEvidence(0) >= 0
	if hasHeader {
		l.start = top.end + textfile.LineEnd(text[top.end:])
		for i, field := range top.fields {
			name, _ := s.unquote(field)
			if l.names[i] = strings.Clone(strings.TrimSpace(name)); l.names[i] != "" {
				l.leastWidth = i + 1
			}
		}
	}
	if l.hasUnits = hasHeader && !isStated && s.hasUnits(); l.hasUnits {
		l.start = s.lines[2].start
	}
	spaces, tight := 0, 0
	l.allQuoted = l.width > 1
	for row, each := range s.lines {
		for i, field := range each.fields {
			_, wasQuoted := s.unquote(field)
			switch l.allQuoted = l.allQuoted && (wasQuoted || field == "" && i >= l.leastWidth); {
			case i == 0 || field == "":
			case field[0] == ' ':
				spaces++
			case !wasQuoted && (row > 0 || !hasHeader || len(s.lines) <= 2):
				tight++
			}
		}
	}
	l.spaced = spaces > 0 && tight == 0
	return l
}

var (
	unit    = regexp.MustCompile(`^[^\d\s][^\n]{0,11}$`)
	missing = regexp.MustCompile(`(?i)^(#.*|n/?a|null|none|nil|missing|unknown|\\N|\?+)$`)
)

// hasUnits reports whether the row below the header has nothing but short words over columns of numbers.
func (s *sample) hasUnits() bool {
	if len(s.lines) < 4 || s.width < 2 {
		return false
	}
	for i, value := range s.lines[1].values {
		if value != "" && (!unit.MatchString(value) || missing.MatchString(value) || familyOf(value) != spelling.Other || familyOf(s.below(1, i)...) != spelling.Numbers) {
			return false
		}
	}
	return true
}

// below returns a column's values after a row.
func (s *sample) below(row, column int) (values []string) {
	for _, l := range s.lines[row+1:] {
		if column < len(l.values) {
			values = append(values, l.values[column])
		}
	}
	return values
}

// preamble counts the lines above the header: titles, comments, details of an export and names of groups of columns.
func (s *sample) preamble() int {
	const longest = 50
	fullest := slices.MaxFunc(s.lines, func(a, b line) int { return a.filled - b.filled }).filled
	first := slices.IndexFunc(s.lines[:min(len(s.lines), longest)], func(l line) bool {
		if s.width == 1 {
			return !strings.HasPrefix(l.values[0], "# ") && !strings.HasPrefix(l.values[0], "```")
		}
		return len(l.fields) >= s.width && 2*l.filled > fullest || s.width > 2 && len(l.fields) == s.width-1 && l.filled == len(l.fields)
	})
	if first < 0 {
		return 0
	}
	for next := first + 1; next < min(len(s.lines), longest); next++ {
		isAbove := next == first+1 && namesGroups(s.lines[first]) || s.lines[next].afterBlank && s.areDetails(first, next)
		if isAbove && s.lines[next].filled >= fullest && s.isAllText(next) && s.headerEvidence(next) > 0 {
			return next
		}
	}
	// Over rows of text, only a title is safe to drop: a longer line may be a header with too few names.
	if first == 0 {
		return 0
	}
	above := s.lines[first-1]
	isTitle := above.filled == 1 || s.lines[first].afterBlank || strings.HasPrefix(above.values[0], "#")
	if evidence := s.headerEvidence(first); evidence < 0 || evidence == 0 && !isTitle {
		return 0
	}
	return first
}

// namesGroups knows the upper of two rows of names by its gaps or its repeats.
func namesGroups(l line) bool {
	values := l.values
	for len(values) > 0 && values[len(values)-1] == "" {
		values = values[:len(values)-1]
	}
	return len(values) > 2 && (slices.Contains(values[1:], "") || len(slices.Compact(slices.Clone(values))) < len(values))
}

// areDetails reports whether some lines, which are as wide as a narrow table, are a title or pairs of a label and a value.
func (s *sample) areDetails(from, to int) bool {
	if s.width == 1 {
		return to == 1 && s.isAllText(0)
	}
	return s.width <= 3 && !slices.ContainsFunc(s.lines[from:to], func(l line) bool { return l.filled > 2 || familyOf(l.values[0]) != spelling.Other }) &&
		!s.isAllText(from) && to-from <= 10
}

func (s *sample) isAllText(row int) bool {
	return !slices.ContainsFunc(s.lines[row].values, func(value string) bool { return familyOf(value) > spelling.Other })
}

// headerEvidence is above 0 if a row's types differ from those below it, below 0 if it is like them, and 0 if all are text.
func (s *sample) headerEvidence(row int) int {
	differ, agree, years := 0, 0, 0
	for i, value := range s.lines[row].values {
		if year, _ := strconv.Atoi(value); year > 1900 && year < 2100 && i > 0 {
			if before, _ := strconv.Atoi(s.lines[row].values[i-1]); year == before+1 || year == before+5 || year == before+10 {
				years++
			}
		}
		switch own, theirs := familyOf(value), familyOf(s.below(row, i)...); {
		case own == spelling.None:
		case theirs > spelling.Other && own != theirs:
			differ++
		case own > spelling.Other || isDigits(value):
			agree++
		}
	}
	switch {
	case differ >= agree:
		return differ
	case years > 0 && years+1 >= agree-1:
		return 1
	}
	return -1
}

func isDigits(value string) bool { return strings.Trim(value, "0123456789") == "" }

// distinctNames fills in the names that are missing, and numbers those that repeat.
func distinctNames(names []string) []string {
	names = slices.Clone(names)
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, name := range names {
		if name == "" {
			name = fmt.Sprint("column", i+1)
		}
		for names[i] = name; taken[names[i]]; {
			repeats[name]++
			names[i] = fmt.Sprint(name, "_", repeats[name]+1)
		}
		taken[names[i]] = true
	}
	return names
}
