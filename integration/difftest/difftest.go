// Package difftest compares pgsparkd with PostgreSQL, and with itself under
// other settings, on seeded random tables and queries.
//
// Queries are of two sorts: relational ones over the tables, and calls of each
// signature that the packs register. They are built so that SQL decides their
// answer: a LIMIT sorts by every column, a value that was chosen among equal
// ones (1.0 and 1.00) is put in one form, and floats are summed only where the
// sum is exact. A difference is shrunk by edits that keep it so.
//
// A run may instead make writes, on small tables with random constraints or triggers.
//
// This package is not API: it may change in any release.
package difftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/contrib"
	"github.com/pgsparkd/pgsparkd/extensions/core"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
)

const againstPostgres = "postgres"

// Comparisons names all that pgsparkd's answers can be compared with.
var Comparisons = []string{againstPostgres, "optimizer", "codegen", "threads", "batch", "spill", "parquet"}

// Config describes a run. The seed and a query's number decide the query and its tables.
type Config struct {
	PostgresURL string
	// SparkURL is that of a Spark that can read this machine's files, for the comparison "spark".
	SparkURL     string
	Seed         uint64
	First, Count int
	Comparisons  []string
	// Only, if set, is "relational", "calls", "writes", "triggers", "functions", or text that the signatures to call contain.
	Only string
	// Extensions makes the run call the functions of PostgreSQL's extensions, and no others.
	Extensions bool
	// Found is told of each difference and refusal, but for those that repeat one.
	Found func(Finding)
}

// Finding is a shrunk query on which a comparison failed.
type Finding struct {
	Comparison string
	Query      int
	SQL        string
	// Want is the answer of PostgreSQL, or else of the usual session.
	Want, Got string
	// Refused means that the answer was 0A000, which is no difference.
	Refused bool
}

func (f Finding) String() string {
	what := "differs"
	if f.Refused {
		what = "is refused"
	}
	return fmt.Sprintf("query %d %s (%s): %s\n  want %s\n  got  %s", f.Query, what, f.Comparison, f.SQL, f.Want, f.Got)
}

type runner struct {
	Config
	library *library
	round   *round
	report  *Report
	seen    map[string]bool
	stop    context.CancelCauseFunc

	// PostgreSQL is not asked the same twice running.
	lastAsked  string
	lastAnswer answer
}

// episodic are the kinds of run that make whole episodes, which only PostgreSQL can be compared with.
var episodic = []string{onlyWrites, onlyTriggers, onlyFunctions}

// Run makes the queries and compares their answers.
func Run(ctx context.Context, config Config) (*Report, error) {
	for _, name := range config.Comparisons {
		if !slices.Contains(Comparisons, name) && (name != onSpark || config.SparkURL == "") {
			return nil, fmt.Errorf("no comparison is named %q: there are %s", name, strings.Join(Comparisons, ", "))
		}
	}
	if slices.Contains(episodic, config.Only) {
		config.Comparisons = []string{againstPostgres}
	}
	r := &runner{
		Config: config, report: &Report{
			Sent: map[string]int{}, Tallies: map[string]*Tally{}, called: map[string]bool{}, known: map[string]int{},
		}, seen: map[string]bool{},
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	for _, name := range config.Comparisons {
		r.report.Tallies[name] = &Tally{}
	}
	if config.Extensions {
		r.Only = cmp.Or(r.Only, "calls")
		drop, err := r.useOwnDatabase(ctx)
		if err != nil {
			return nil, err
		}
		defer drop()
	}
	if err := r.loadLibrary(ctx); err != nil {
		return nil, err
	}
	for first, end := config.First, config.First+config.Count; first < end; first += roundSize - first%roundSize {
		if err := r.runRound(ctx, first, min(end, first+roundSize-first%roundSize)); err != nil {
			return r.report, err
		}
	}
	return r.report, nil
}

func (r *runner) loadLibrary(ctx context.Context) error {
	c := &connection{url: r.PostgresURL}
	defer c.close()
	names := c.ask(ctx, "SELECT DISTINCT proname FROM pg_proc")
	if names.state != "" {
		return fmt.Errorf("cannot list PostgreSQL's functions: %s", names.message)
	}
	packs := []extensions.Pack{core.Pack, postgres.Pack}
	if r.Extensions {
		packs = append(packs, contrib.Packs...)
	}
	r.library = newLibrary(packs, func(name string) bool {
		return slices.Contains(names.rows, "("+strconv.Quote(name)+")")
	})
	list := r.library.signatures
	if r.Extensions {
		list = slices.DeleteFunc(list, isOutsideExtensions)
	}
	if r.Only != "relational" && r.Only != "calls" && !slices.Contains(episodic, r.Only) {
		list = slices.DeleteFunc(list, func(s signature) bool { return !strings.Contains(s.String(), r.Only) })
	}
	if r.SparkURL != "" {
		list, r.library.beside = slices.DeleteFunc(list, staysLocal), oneRowOfAFile
	}
	if len(list) == 0 {
		return fmt.Errorf("no signature contains %q", r.Only)
	}
	newRandom(r.Seed, 1<<63).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	r.library.signatures, r.report.signatures, r.report.Untested = list, len(list), r.library.untested
	return nil
}

func (r *runner) runRound(ctx context.Context, first, end int) error {
	r.round, r.lastAsked = &round{}, ""
	defer r.round.close()
	if err := r.round.open(ctx, r.Config, first); err != nil {
		return err
	}
	if r.Only == onlyFunctions {
		return r.checkFunctions(ctx, first, end)
	}
	if r.Only == onlyTriggers {
		return r.checkTriggers(ctx, first, end)
	}
	if r.Only == onlyWrites {
		return r.checkWrites(ctx, first, end)
	}
	for number := first; number < end && ctx.Err() == nil; number++ {
		random, turn := newRandom(r.Seed, uint64(number)), number
		if r.Only == "" {
			turn /= 2
		}
		if r.Only == "relational" || r.Only == "" && number%2 == 0 {
			r.checkRelational(ctx, number, random)
		} else {
			r.checkCall(ctx, number, random, r.library.signatures[turn%len(r.library.signatures)])
		}
	}
	return context.Cause(ctx)
}
