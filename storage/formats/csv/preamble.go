package csv

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
)

// isRemark knows the lines that start as only a comment does. One such as #12 or #id may be a row.
func isRemark(text string) bool {
	text = strings.TrimRight(text, "\r\n")
	return text == "#" || strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "#\t") || strings.HasPrefix(text, "##")
}

// sample returns the first rows after the comments at the top. Those may be many, and need not keep the rules of quoting.
func (h head) sample(d dialect, start int) *sample {
	from := func(start int) *sample {
		return newSample(d, quotings(h.options, d.delimiter), h.text, start, sampleLines, h.atEnd)
	}
	var comments []int
	end := start
	for end < len(h.text) && !h.placesTable() {
		text := h.text[end : end+textfile.LineEnd(h.text[end:])]
		if strings.HasPrefix(text, "#") || strings.HasPrefix(text, `"# `) || strings.HasPrefix(text, "```") {
			comments = append(comments, end)
		} else if strings.TrimSpace(text) != "" || comments == nil {
			break
		}
		end += len(text)
	}
	s := from(end)
	if len(comments) == 0 {
		return s
	}
	if len(s.lines) == 0 { // each line starts with #, so only what is surely a comment is one
		first := slices.IndexFunc(comments, func(at int) bool { return !isRemark(h.text[at:]) && h.text[at] == '#' })
		if first < 0 {
			return s
		}
		return from(comments[first])
	}
	// The last of them are the header and rows if they have the shape of those, and no other header follows.
	kept, hasHeader := end, s.look(0) == likeHeader && !isOff(h.options, "header")
	for _, at := range slices.Backward(comments) {
		above := newSample(d, quotings(h.options, d.delimiter), h.text, at, 1, h.atEnd).lines
		if hasHeader || len(above) == 0 || !s.mayFollow(above[0], kept == end) {
			break
		}
		kept = at
	}
	if kept < end {
		return from(kept)
	}
	s.hasComments = isRemark(h.text[comments[0]:end]) && !s.isGrid
	return s
}

// mayFollow reports whether a line that starts with # can be a part of the table below it.
func (s *sample) mayFollow(l line, isLast bool) bool {
	isProse := strings.Contains(l.text, string(s.delimiter)+" ") && !s.isSpaced(false)
	switch {
	case l.text[0] == '`' || len(l.fields) != s.usualWidth || 2*l.filled <= s.usualWidth || isProse:
		return false
	case isRemark(l.values[0]):
		return isLast && s.usualWidth > 1 && !s.lines[0].afterBlank && l.isAllText() && !strings.Contains(l.values[0], ":")
	}
	return true
}

// preamble counts the lines above the table: titles, details of an export and names of groups of columns.
// It leaves any line that can be the header or data. If a header is stated, it leaves more.
func (s *sample) preamble(isStated bool) int {
	const longest = 100
	top := s.lines[:min(len(s.lines), longest)]
	fullest := slices.MaxFunc(s.lines, func(a, b line) int { return a.filled - b.filled }).filled
	first := slices.IndexFunc(top, func(l line) bool { return len(l.fields) >= s.usualWidth && 2*l.filled > fullest })
	if first < 0 {
		return 0
	}
	for next := first + 1; next < len(top); next++ {
		isAbove := next == first+1 && !isStated && s.lines[first].namesGroups() ||
			s.lines[next].afterBlank && s.areDetails(first, next)
		if isAbove && s.lines[next].filled >= fullest && s.isPlainHeader(next) {
			return next
		}
	}
	for first > 0 && !s.isTitle(first-1, isStated) {
		first--
	}
	return first
}

// isTitle reports whether a line, which is narrower or emptier than the one below it, is no part of the table.
func (s *sample) isTitle(row int, isStated bool) bool {
	l, next := s.lines[row], s.lines[row+1]
	look := s.look(row + 1)
	if len(l.fields) < s.usualWidth {
		if len(next.fields) < s.usualWidth { // which is taken for the header
			return l.filled == 1 || next.afterBlank
		}
		// A longer line over rows of text may be a header with too few names.
		return !s.namesRows(row) &&
			(look == likeHeader || next.afterBlank || l.filled == 1 && look != likeData && !s.hasEmptyEnds(row+1))
	}
	if l.values[0] == "" && l.values[len(l.values)-1] != "" && !s.isGrid { // pandas does not name its index
		return false
	}
	switch {
	case look == likeData:
		return false
	case next.afterBlank && (l.filled == 1 || look == likeHeader):
		return true
	case l.filled > 1:
		return !isStated && s.isPlainHeader(row+1)
	case look == likeHeader:
		return l.values[len(l.values)-1] == "" && (!isStated || s.usualWidth > 2)
	}
	// Over nothing but text, one name for three columns or more is no header.
	margin := slices.Index(next.values, next.label())
	isFull := next.filled == len(withoutEmptyEnd(next.values))-margin
	return !isStated && l.values[margin] != "" && next.filled > 2 && isFull
}

// hasEmptyEnds reports whether each line from one on ends with a delimiter.
func (s *sample) hasEmptyEnds(from int) bool {
	return !slices.ContainsFunc(s.lines[from:], func(l line) bool { return l.values[len(l.values)-1] != "" })
}

// namesGroups knows the upper of two rows of names: a good part of its fields are gaps or repeats.
func (l line) namesGroups() bool {
	names := slices.Compact(slices.DeleteFunc(slices.Clone(l.values), func(name string) bool { return name == "" }))
	hasGapAtEnd := l.values[len(l.values)-1] == ""
	return 2*len(names) <= len(l.values) && len(names) > 1 || hasGapAtEnd && 3*len(names) <= 2*len(l.values)
}

// areDetails reports whether some lines, which are as wide as a narrow table, are a title or pairs of a label and a value.
func (s *sample) areDetails(from, to int) bool {
	const mostDetails = 10
	if s.usualWidth == 1 {
		return to == 1 && s.lines[0].isAllText()
	}
	details, below := s.lines[from:to], s.rowsBelow(to)
	isPair := func(l line) bool { return l.filled <= 2 && l.families[0] == spelling.Other }
	// They could be rows of the table unless one has a value that its column does not.
	isNoRow := func(l line) bool {
		return l.filled < s.usualWidth || isTyped(familyIn(below, 0)) || l.families[1] != familyIn(below, 1)
	}
	switch {
	case s.usualWidth > 3 || len(details) > mostDetails ||
		slices.ContainsFunc(details, func(l line) bool { return !isPair(l) }):
		return false
	case strings.HasSuffix(details[0].values[0], ":"):
		return true
	}
	return !details[0].isAllText() && slices.ContainsFunc(details, isNoRow)
}
