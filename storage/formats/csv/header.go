package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
)

// look is what a row seems to be, beside the rows below it.
type look uint8

const (
	// likeText is a row of text over text, which is a header unless another file shows otherwise.
	likeText look = iota
	likeHeader
	likeData
	// likeBoth has something of each, as Widget,2000 does over Gadget,15.
	likeBoth
)

func (s *sample) look(row int) look {
	l, below := s.lines[row], s.rowsBelow(row)
	names, values, gaps := 0, 0, 0
	var years []int
	for i, own := range l.families {
		value, theirs := l.values[i], familyIn(below, i)
		some := func(test func(line) bool) bool {
			return slices.ContainsFunc(below, func(l line) bool { return i < len(l.values) && test(l) })
		}
		switch {
		case own == spelling.None && isTyped(theirs) && (i > 0 || value != ""): // pandas leaves only its index unnamed
			gaps++
		case own == spelling.None:
		case isTyped(theirs) && own != theirs:
			names++
		case own == spelling.Other && !isDigits(value):
		case own == spelling.Truths && len(value) == 1 && theirs != own: // t and f are names too
		case yearOf(value) > 0 && theirs != spelling.None && !holdsYears(below, i):
			if some(func(l line) bool { return l.families[i] == own }) {
				years = append(years, yearOf(value))
			} else {
				names++
			}
		case theirs == spelling.None ||
			some(func(l line) bool { return l.families[i] == own && isTyped(own) || isDigits(l.values[i]) }):
			values++
		}
	}
	switch {
	case names > values, s.numbersColumns(row):
		return likeHeader
	case len(years) > 1 && isMonotonic(years) && len(years) > values:
		return likeHeader
	case len(years) == 1 && values == 0 && l.labelsYear(years[0], below):
		return likeHeader
	case names > 0, len(years) > 0 && values == 0, l.countsYears() && !all(below, line.countsYears):
		return likeBoth
	case values > 0:
		return likeData
	case gaps > 0:
		return likeBoth
	}
	return likeText
}

func isDigits(value string) bool { return value != "" && strings.Trim(value, "0123456789") == "" }

// yearOf returns 0 for what is not a likely year.
func yearOf(value string) int {
	if len(value) != len("2024") {
		return 0
	}
	if year, _ := strconv.Atoi(value); year >= 1800 && year <= 2100 {
		return year
	}
	return 0
}

func all(lines []line, test func(line) bool) bool {
	return !slices.ContainsFunc(lines, func(l line) bool { return !test(l) })
}

// holdsYears reports whether most of a column's values are likely years.
func holdsYears(lines []line, column int) bool {
	lead := 0
	for _, l := range lines {
		switch {
		case column >= len(l.values) || l.families[column] == spelling.None:
		case yearOf(l.values[column]) > 0:
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// countsYears reports whether a year stands beside the next or the one before.
func (l line) countsYears() bool {
	for i := 1; i < len(l.values); i++ {
		if left, right := yearOf(l.values[i-1]), yearOf(l.values[i]); left > 0 && (right == left+1 || right == left-1) {
			return true
		}
	}
	return false
}

// labelsYear tells state,2018 from Widget,2000: the year is recent and not round, and the line is unlike those
// below, in the size of its number or in the case of its first word.
func (l line) labelsYear(year int, below []line) bool {
	if year < 1950 || year > 2049 || year == 2000 {
		return false
	}
	column := slices.Index(l.values, strconv.Itoa(year))
	isOtherSize := func(row line) bool {
		return column >= len(row.values) || len(row.values[column]) != len("2024") || !isDigits(row.values[column])
	}
	isLower := func(row line) bool { return row.label() == strings.ToLower(row.label()) }
	return all(below, isOtherSize) || all(below, func(row line) bool { return isLower(row) != isLower(l) })
}

func isMonotonic(years []int) bool {
	if years[0] > years[1] {
		slices.Reverse(years)
	}
	return slices.IsSorted(years) && len(slices.Compact(slices.Clone(years))) == len(years)
}

// numbersColumns knows the header 0,1,2 that pandas gives columns without names: after an index, or over fractions.
func (s *sample) numbersColumns(row int) bool {
	names, hasIndex := s.lines[row].values, s.lines[row].values[0] == ""
	if hasIndex {
		names = names[1:]
	}
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	below := s.rowsBelow(row)
	if len(names) == 0 || len(below) == 0 {
		return false
	}
	if hasIndex {
		return below[0].values[0] == "0"
	}
	return len(names) > 1 && !slices.ContainsFunc(below[0].values, isDigits)
}

// isPlainHeader reports whether a row has a name of its own for each column, and a value of none.
func (s *sample) isPlainHeader(row int) bool {
	names := slices.Sorted(slices.Values(withoutEmptyEnd(s.lines[row].values)))
	areDistinct := len(slices.Compact(names)) == len(names)
	return areDistinct && s.lines[row].isAllText() && s.look(row) == likeHeader
}

// namesRows reports whether a line is a header as R writes it, over rows that start with one more field: a name of their own.
func (s *sample) namesRows(row int) bool {
	header, below := s.lines[row], s.lines[row+1:]
	if len(below) == 0 || header.filled < len(header.fields) || below[0].afterBlank || s.hasEmptyEnds(row+1) {
		return false
	}
	isQuoted := func(l line) bool { return strings.HasPrefix(l.text, string(s.quote)) }
	quoted := isQuoted(header) && isQuoted(below[0])
	names, maySplitNumbers := map[string]bool{}, s.delimiter == ','
	for _, l := range below {
		if len(l.fields) != len(header.fields)+1 || l.values[0] == "" || names[l.values[0]] {
			return false
		}
		names[l.values[0]] = true
		maySplitNumbers = maySplitNumbers && (isDigits(l.values[len(l.values)-1]) || strings.Contains(l.text, ", "))
	}
	// An empty last field may just follow a delimiter at the line's end. R writes NA.
	mayEndInDelimiter := !quoted && slices.ContainsFunc(below, func(l line) bool { return l.values[len(l.values)-1] == "" })
	if mayEndInDelimiter || s.look(row+1) == likeHeader {
		return false
	}
	// Without quotes, the line may be a title, or the field too many may come from a comma in a value.
	return quoted || len(header.fields) > 1 && len(below) > 1 && !maySplitNumbers && !strings.Contains(header.text, ", ")
}

// unit matches a unit of measure, a currency, anything in brackets, and a rule of dashes.
var unit = regexp.MustCompile(`^(\(\D.*\)|\[\D.*\]|-+|[%‰\p{Sc}]|°.?|(?i:usd|eur|gbp|jpy|cny|chf|cad|aud|inr)|` +
	`(?i:([pnuµμmcdhkg]?(m|g|s|l|v|a|w|wh|j|n|pa|hz|b|t|k|bar|mol|cal)|` +
	`sec|min|h|hr|hours|days|years|deg ?[cf]?|rad|ppm|ppb|rpm|db|lbs?|ft|mi|mph|psi|pcs)` +
	`(\^?-?[1-3²³])?([/*· ]|$))+)$`)

func (l line) mayBeUnits() bool {
	return !slices.ContainsFunc(l.values, func(value string) bool {
		return value != "" && (!unit.MatchString(value) || spelling.IsMissing(value))
	})
}

// hasUnits reports whether the second row has nothing but units, each over a column of numbers.
func (s *sample) hasUnits() bool {
	if len(s.lines) < 3 || !s.lines[1].mayBeUnits() {
		return false
	}
	below, units := s.rowsBelow(0), s.lines[1]
	if units.filled == len(units.values) &&
		!slices.ContainsFunc(units.values, func(value string) bool { return value != "-" }) {
		return false // a row of missing values
	}
	for i, value := range units.values {
		if strings.Trim(value, "-") != "" && familyIn(below, i) != spelling.Numbers {
			return false
		}
	}
	return true
}

// decideHeaders says of each part whether its first row is a header. The parts of one table are written alike, so one that
// shows which it is settles the others. But the pieces of a file that was split have only the one header between them.
func decideHeaders(parts []*part) error {
	find := func(wanted look) *part {
		if i := slices.IndexFunc(parts, func(p *part) bool { return p.look == wanted }); i >= 0 {
			return parts[i]
		}
		return nil
	}
	header, data, both := find(likeHeader), find(likeData), find(likeBoth)
	// Files that all start with the same row have it as their header, if it can be one.
	isRepeated := len(parts) > 1 &&
		!slices.ContainsFunc(parts, func(p *part) bool { return !slices.Equal(p.first, parts[0].first) })
	if isRepeated {
		header = cmp.Or(header, both, find(likeText))
	}
	if header == nil && data == nil {
		if both != nil {
			return headerDoubt("the first row of %q can be a header or data", both.text.File.Path())
		}
		for _, p := range parts[1:] {
			if p.look == likeText && len(p.first) == len(parts[0].first) && 2*p.namesShared(parts[0]) <= len(p.first) {
				return headerDoubt("%q and %q start with different rows, so they have no header, or share no column",
					parts[0].text.File.Path(), p.text.File.Path())
			}
		}
	}
	for _, p := range parts {
		switch {
		case header == nil:
			p.hasHeader = data == nil
		case p.look == likeHeader || 2*p.namesShared(header) > len(p.first) || p.look != likeData && data == nil:
			p.hasHeader = true
		case header == parts[0] && p.continues(header):
			p.names = header.first
		default:
			return headerDoubt("%q starts with a header, but %q does not", header.text.File.Path(), p.text.File.Path())
		}
		if p.hasHeader {
			p.names = p.first
		}
		if p.hasHeader && p.lacksFirstName {
			p.names = append([]string{""}, p.first...)
		}
	}
	return nil
}

func headerDoubt(format string, paths ...any) error {
	return pgerr.New(pgerr.BadCopyFileFormat, `%s: set the option "header"`, fmt.Sprintf(format, paths...)).
		WithHint("Say whether there is one, as in ALTER TABLE t SET (header = false) or read_csv(path, header => true).")
}

// namesShared counts the values of a first row that another has too.
func (l *layout) namesShared(other *part) (shared int) {
	theirs := map[string]bool{}
	for _, name := range other.first {
		theirs[strings.ToLower(name)] = true
	}
	for _, name := range l.first {
		if theirs[strings.ToLower(name)] {
			shared++
		}
	}
	return shared
}

// continues reports whether a part's first row could be one more of another's rows.
func (l *layout) continues(other *part) bool {
	if len(l.first) != len(other.first) || other.lacksFirstName {
		return false
	}
	for i, value := range l.first {
		if theirs := other.families[i]; isTyped(theirs) && !l.isMissing(value) && familyOf(value) != theirs {
			return false
		}
	}
	return true
}
