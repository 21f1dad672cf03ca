package csv

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/storage/formats/spelling"
)

// part is a file while its table decides. Its fields are settled from the top down.
type part struct {
	*evidence
	*layout
	hasHeader bool
	// names has an empty one for a column that no header names. It is nil if there is no header.
	names  []string
	body   *body
	result *extensions.Decided
}

// Decide chooses the delimiter, the header, the quoting and the columns' types, each once for all the files of a table.
func Decide(ctx context.Context, inspected []any, options extensions.Options) ([]extensions.Decided, error) {
	results := make([]extensions.Decided, len(inspected))
	var undecided []*part
	for i, each := range inspected {
		if e := each.(*evidence); len(e.layouts) > 0 {
			undecided = append(undecided, &part{evidence: e, result: &results[i]})
		} else {
			results[i].Table = &table{body: &body{}}
		}
	}
	// Files that rule out the delimiter of the others come from another writer, and decide the rest among themselves.
	for len(undecided) > 0 {
		var parts []*part
		parts, undecided = decideDelimiter(undecided)
		if !slices.ContainsFunc(parts, func(p *part) bool { return !p.mayBeOneColumn }) {
			return nil, pgerr.New(pgerr.BadCopyFileFormat,
				`the first line of %q can be a title or the header of its only column: set the option "skip" or "delimiter"`,
				parts[0].text.File.Path()).WithHint("Give skip => 1 for a title, or delimiter => '' for one column.")
		}
		if err := decideHeaders(parts); err != nil {
			return nil, err
		}
		decideQuoting(ctx, parts, quotings(options, parts[0].delimiter))
		if err := decideColumns(slices.DeleteFunc(parts, (*part).fails), options); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// decideDelimiter gives the parts that allow the likeliest delimiter their layouts under it, and returns the others apart.
func decideDelimiter(parts []*part) (allowing, others []*part) {
	support := map[byte]float64{}
	for _, p := range parts {
		for delimiter, l := range p.layouts {
			const allowed = 1000 // which outweighs any score
			support[delimiter] += allowed + l.score
		}
	}
	var best byte
	for best = range parts[0].layouts { // one that was stated need not be among the usual
		break
	}
	for _, delimiter := range slices.Backward(delimiters) {
		if support[delimiter] >= support[best] {
			best = delimiter
		}
	}
	for _, p := range parts {
		if p.layout = p.layouts[best]; p.layout != nil {
			allowing = append(allowing, p)
		} else {
			others = append(others, p)
		}
	}
	return allowing, others
}

// decideQuoting reads the parts' rows in the first quoting that none of them rules out.
// If there is no such quoting, each keeps the one that suits it.
func decideQuoting(ctx context.Context, parts []*part, quotings []quoting) {
	needed := 0
	for _, p := range parts {
		p.body = p.survey(ctx, quotings[0])
		for i := 1; i < len(quotings) && p.body.isMisquoted(); i++ {
			if other := p.survey(ctx, quotings[i]); other.faults() < p.body.faults() {
				p.body, needed = other, max(needed, i)
			}
		}
	}
	for _, p := range parts {
		if p.body.err == nil && p.body.quoting != quotings[needed] {
			if other := p.survey(ctx, quotings[needed]); other.faults() <= p.body.faults() {
				p.body = other
			}
		}
	}
}

// fails passes on why a part's rows could not be read, if they could not.
func (p *part) fails() bool {
	p.result.Err = p.body.err
	return p.body.err != nil
}

// columnKey tells which columns of several files are one. A file may have names that differ only in case.
type columnKey struct {
	lowerName string
	repeat    int
}

func keysOf(names []string) (keys []columnKey) {
	repeats := map[string]int{}
	for _, name := range names {
		name = strings.ToLower(name)
		keys = append(keys, columnKey{name, repeats[name]})
		repeats[name]++
	}
	return keys
}

// decideColumns gives each column the type, the decimal mark and the order of dates that suit its values in all the parts.
func decideColumns(parts []*part, options extensions.Options) error {
	if len(parts) == 0 {
		return nil
	}
	seen := map[columnKey]spelling.Seen{}
	for _, p := range parts {
		for place, key := range keysOf(p.columnNames()) {
			seen[key] |= p.body.columns[place]
		}
	}
	habits := statedHabits(options)
	habits.Delimiter = parts[0].delimiter
	if parts[0].isGrid {
		habits.Decimal = '.'
	}
	for _, column := range seen {
		habits.Show(column)
	}
	stated, _ := statedTypes(options["types"])
	for name := range stated {
		if _, found := seen[columnKey{lowerName: name}]; !found && name != "" {
			return pgerr.New(pgerr.UndefinedColumn, `it has no column %q, which the option "types" names`, name)
		}
	}
	for _, p := range parts {
		t, names := &table{body: p.body}, p.columnNames()
		keys := keysOf(names)
		places, err := p.keptPlaces(func(place int) bool { return seen[keys[place]]&^spelling.Blank == 0 })
		for _, place := range places {
			c := column{place, seen[keys[place]].Reading(habits)}
			if stated := statedType(stated, names[place]); stated != nil {
				c.Type = stated
			}
			t.columns = append(t.columns, c)
			t.fields = append(t.fields, types.Field{Name: names[place], Type: c.Type, Typmod: types.NoTypmod})
		}
		for i := range t.chunks {
			if t.chunks[i].Summary.rows > 0 {
				t.segments = append(t.segments, &segment{t, &t.chunks[i]})
			}
		}
		*p.result = extensions.Decided{Table: t, Warnings: p.warnings(), Err: err}
	}
	return nil
}

func (p *part) warnings() (warnings []*pgerr.Error) {
	if p.hasHeader && p.hasUnits {
		warnings = append(warnings, pgerr.New(pgerr.Warning, "the row below the header holds units, and is left out").
			WithHint(`Set the option "header" to read it.`))
	}
	if p.body.hasTotals {
		warnings = append(warnings, pgerr.New(pgerr.Warning, "the last row holds the totals of the others, and is left out").
			WithHint(`Set the option "keep_totals" to read it.`))
	}
	if rejected := p.body.Warning(); rejected != nil {
		warnings = append(warnings, rejected)
	}
	return warnings
}

// rowWidth is the number of fields in a part's rows.
func (p *part) rowWidth() int { return max(len(p.names), len(p.first)) }

// statedNames returns those of the option "columns", after an empty one for each column of a sheet's margin.
func (p *part) statedNames() []string {
	list, isSet := p.options["columns"]
	if !isSet {
		return nil
	}
	margin := 0
	for p.isGrid && margin < len(p.first) && p.first[margin] == "" && p.families[margin] == spelling.None {
		margin++
	}
	return append(make([]string, margin), strings.Split(list, ",")...)
}

// columnNames has one for each field of a row. It fills in those that are missing, and numbers those that repeat.
func (p *part) columnNames() []string {
	names := make([]string, p.rowWidth())
	if stated := p.statedNames(); stated != nil {
		copy(names, stated)
	} else {
		copy(names, p.names)
	}
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, name := range names {
		if name = strings.TrimSpace(name); name == "" {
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

// keptPlaces returns the fields that are columns. A delimiter at the end of each line makes none, nor does a sheet's margin.
func (p *part) keptPlaces(isEmpty func(place int) bool) (places []int, _ error) {
	isVoid := func(place int) bool { return (p.names == nil || p.names[place] == "") && isEmpty(place) }
	width := p.rowWidth()
	for width > 1 && isVoid(width-1) && (p.names != nil || width == p.rowWidth()) {
		width--
	}
	stated := p.statedNames()
	if stated != nil && (len(stated) < width || len(stated) > p.rowWidth()) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `it has %d columns, and the option "columns" names %d`, width,
			len(stated))
	}
	for place := range max(width, len(stated)) {
		if !p.isGrid || !isVoid(place) || stated != nil && stated[place] != "" {
			places = append(places, place)
		}
	}
	return places, nil
}
