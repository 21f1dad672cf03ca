package csv

import (
	"context"
	"math"
	"regexp"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/internal/storage/textfile"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// lastRow is one that looks like the totals that a spreadsheet has below its data.
type lastRow struct {
	start  int64
	values []string
}

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totaal|totale|suma):?$`)

// readFoot returns where the rows end, which is before the fence of a copied block of code or the mark of DOS.
func (t *table) readFoot(ctx context.Context) (end int64, totals *lastRow, _ error) {
	const longest = 16 << 10
	start := max(t.End-longest, t.Start+int64(t.start))
	text, err := new(textfile.Buffer).Load(ctx, t.Text, start, t.End)
	if err != nil {
		return 0, nil, err
	}
	for _, mark := range []string{"\x1a", "\n```"} {
		if before, found := strings.CutSuffix(strings.TrimRight(text, " \r\n"), mark); found {
			text = before
		}
	}
	end, text = start+int64(len(text)), strings.TrimRight(text, " \r\n"+string(t.delimiter))
	first := strings.LastIndexAny(text, "\r\n") + 1
	lines := newSample(dialect{delimiter: t.delimiter, quote: t.quote, escape: t.escape}, text[first:], true).lines
	if first == 0 || len(lines) == 0 || isOn(t.options, "keep_totals") {
		return end, nil, nil
	}
	labels := 0
	for _, value := range lines[0].values {
		if totalLabel.MatchString(value) {
			labels++
		} else if family := familyOf(value); family != spelling.Numbers && family != spelling.None {
			return end, nil, nil
		}
	}
	if labels != 1 {
		return end, nil, nil
	}
	return end, &lastRow{start + int64(first), lines[0].values}, nil
}

// addsUp reports whether a number of the last row is the sum of its column. A name alone proves nothing.
func (t *table) addsUp(ctx context.Context, totals *lastRow) bool {
	for column, value := range totals.values[:min(len(totals.values), len(t.fields))] {
		reading := t.readings[column]
		if reading.Type.Category != types.CategoryNumeric || value == "" {
			continue
		}
		total := vector.New(types.Float8, 1)
		if reading.Type = types.Float8; !reading.Set(total, 0, value) {
			continue
		}
		sum := 0.0
		for _, s := range t.segments {
			if s.(*segment).parse(ctx, column, reading, func(v *vector.Vector) {
				for row, n := range v.Floats() {
					if !v.IsNull(row) {
						sum += n
					}
				}
			}) != nil {
				return false
			}
		}
		const rounding = 0.00501
		if sum != 0 && math.Abs(sum-total.Floats()[0]) <= rounding+1e-9*math.Abs(sum) {
			return true
		}
	}
	return false
}
