package csv

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
	"github.com/pgsparkd/pgsparkd/storage/formats/textfile"
	"github.com/pgsparkd/pgsparkd/vector"
)

// foot is what the last lines of a file show.
type foot struct {
	// end is that of the rows, which is before any notes.
	end int64
	// totals are the values of a row that is labelled so. If they add up, the rows end at totalsStart.
	totals      []string
	totalsStart int64
}

var (
	// rowCount is how psql and its likes end a result.
	rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$|^\d+ rows? selected\.$`)
	// noteStart is how a note starts, and a value hardly does.
	noteStart = regexp.MustCompile(`(?i)^(#[ #]|[*†©]|\(?\d\) |` +
		`(data )?(sources?|notes?|quelle|fuente|generated|exported)\b.*:|(generated|exported|copyright) )`)
)

// isTotal reports whether a line has a label such as Total, and otherwise only numbers.
func (l line) isTotal() bool {
	labels := 0
	for i, family := range l.families {
		if family == spelling.Other && spelling.IsTotalLabel(l.values[i]) {
			labels++
		} else if family != spelling.Numbers && family != spelling.None {
			return false
		}
	}
	return labels == 1 && slices.Contains(l.families, spelling.Numbers)
}

// quotesMoreThan reports whether a line quotes a label such as Total where another has no quotes. That marks it as a value.
func (l line) quotesMoreThan(other line, quote byte) bool {
	i := slices.IndexFunc(l.values, spelling.IsTotalLabel)
	isQuoted := func(l line) bool { return i < len(l.fields) && strings.HasPrefix(l.fields[i], string(quote)) }
	return isQuoted(l) && !isQuoted(other) && !strings.ContainsAny(l.values[i], ",;")
}

// label returns the first value that is not empty.
func (l line) label() string {
	return l.values[slices.IndexFunc(l.values, func(value string) bool { return value != "" })]
}

// isNote reports whether a line below the table reads as a remark on it. One that is as wide as the table could be
// a row, so it must also stand apart.
func (l line) isNote(isAsWide bool) bool {
	const sentence = 5
	label := l.label()
	words := len(strings.Fields(label))
	switch {
	case rowCount.MatchString(label):
		return l.filled == 1
	case !isAsWide:
		return noteStart.MatchString(label) || l.afterBlank && words > 1 && familyOf(label) == spelling.Other
	case len(l.fields) == 1 || !l.afterBlank:
		return false
	}
	return l.filled == 1 && words >= sentence || noteStart.MatchString(label) && (l.filled == 1 || strings.Contains(label, ":"))
}

func readFoot(ctx context.Context, b *body, options extensions.Options) (f foot, _ error) {
	const longest = 8 << 10
	start := max(b.text.End-longest, b.start)
	text, err := new(textfile.Buffer).Load(ctx, b.text, start, b.text.End)
	if err != nil {
		return f, err
	}
	// The mark of DOS and the fence of a copied block of code are not rows, nor is a blank line after the only column.
	for _, mark := range []string{"\x1a", "\n```"} {
		if before, found := strings.CutSuffix(strings.TrimRight(text, " \r\n"), mark); found {
			text = before
		}
	}
	if b.width == 1 && !b.keepsEmptyRows {
		text = strings.TrimRight(text, "\r\n")
	}
	f.end = start + int64(len(text))
	first := lastLines(text, start == b.start)
	s := newSample(b.dialect, []quoting{b.quoting}, text, first, math.MaxInt, true)
	// The tail may start within a quoted field, and then its lines are not what they seem.
	isInQuotes := func(l line) bool { return b.quote != 0 && strings.Count(text[l.start:], string(b.quote))%2 == 1 }
	for i, l := range slices.Backward(s.lines) {
		isAsWide := len(l.fields) >= b.leastWidth
		if l.isTotal() && (i == 0 || !l.quotesMoreThan(s.lines[i-1], b.quote)) && start+int64(l.start) > b.start &&
			!isOn(options, "keep_totals") && !isInQuotes(l) {
			f.totals, f.totalsStart = l.values, start+int64(l.start)
			break
		}
		if l.isNote(isAsWide) && !isInQuotes(l) && (i > 0 || l.afterBlank || !isAsWide) {
			f.end = start + int64(len(strings.TrimRight(text[:l.start], "\r\n")))
		} else if isAsWide && (l.filled > 1 || !l.isAllText()) || b.width == 1 {
			break
		}
	}
	return f, nil
}

// lastLines returns the offset of the last few lines of a text.
func lastLines(text string, startsLine bool) int {
	const mostLines = 30
	at := len(text)
	for range mostLines {
		before := strings.LastIndexAny(strings.TrimRight(text[:at], "\r\n"), "\r\n")
		if before < 0 && startsLine {
			return 0
		} else if before < 0 {
			break
		}
		at = before + 1
	}
	return at
}

// addsUpTo reports whether a number of a row is the sum of its column. A label alone proves nothing.
func (b *body) addsUpTo(ctx context.Context, totals []string) bool {
	for place, value := range totals[:min(len(totals), b.width)] {
		if b.columns[place].Family() != spelling.Numbers || b.isMissing(value) {
			continue
		}
		for _, mark := range []byte{'.', ','} { // of which the table has not yet chosen one
			c, total := column{place, spelling.Reading{Type: types.Float8, Decimal: mark}}, vector.New(types.Float8, 1)
			if !c.Set(total, 0, value) {
				continue
			}
			const rounding = 0.00501
			if sum := b.sum(ctx, c); sum != 0 && math.Abs(sum-total.Floats()[0]) <= rounding+1e-9*math.Abs(sum) {
				return true
			}
		}
	}
	return false
}

// sum returns 0 if a value cannot be read.
func (b *body) sum(ctx context.Context, c column) (sum float64) {
	add := func(v *vector.Vector) {
		for row, n := range v.Floats() {
			if !v.IsNull(row) {
				sum += n
			}
		}
	}
	for i := range b.chunks {
		if b.parse(ctx, &b.chunks[i], c, add) != nil {
			return 0
		}
	}
	return sum
}
