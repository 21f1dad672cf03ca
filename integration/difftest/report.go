package difftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Report is what a run counted.
type Report struct {
	// Tallies has one for each comparison.
	Tallies map[string]*Tally
	// Untested are the signatures that cannot be compared with PostgreSQL.
	Untested []string

	// Sent counts the queries of the comparison "spark" by how much of each went there.
	Sent map[string]int

	signatures int
	called     map[string]bool
	known      map[string]int // by reason
}

// Tally counts the queries of one comparison.
type Tally struct{ counts [outcomes]int }

// Queries is how many were compared.
func (t *Tally) Queries() (n int) {
	for _, count := range t.counts {
		n += count
	}
	return n
}

// Differences is how many had a wrong answer.
func (t *Tally) Differences() int {
	return t.counts[otherError] + t.counts[otherColumns] + t.counts[otherRows]
}

// RefusedPercent is the share that only the tested side refused as unsupported.
func (t *Tally) RefusedPercent() float64 { return t.percent(refused) }

// ErrorPercent is the share that had the same error on both sides, or one that SQL leaves open.
func (t *Tally) ErrorPercent() float64 { return t.percent(sameError) + t.percent(openError) }

func (t *Tally) percent(o outcome) float64 {
	return 100 * float64(t.counts[o]) / float64(max(t.Queries(), 1))
}

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%-10s %8s %12s %6s %8s %14s %11s %10s\n", "against", "queries", "differences", "known", "refused",
		"error on both", "open error", "timed out")
	for _, name := range append(slices.Clip(Comparisons), onSpark) {
		if t := r.Tallies[name]; t != nil {
			fmt.Fprintf(&text, "%-10s %8d %12d %6d %7.2f%% %13.2f%% %10.2f%% %10d\n",
				name, t.Queries(), t.Differences(), t.counts[known], t.percent(refused), t.percent(sameError),
				t.percent(openError), t.counts[tooSlow])
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(r.known)) {
		fmt.Fprintf(&text, "known, %d times: %s\n", r.known[reason], reason)
	}
	for _, share := range slices.Sorted(maps.Keys(r.Sent)) {
		fmt.Fprintf(&text, "%s: %d\n", share, r.Sent[share])
	}
	fmt.Fprintf(&text, "called %d of %d signatures; %d more cannot be compared", len(r.called), r.signatures, len(r.Untested))
	return text.String()
}
