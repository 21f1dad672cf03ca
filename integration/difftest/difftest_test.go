package difftest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func postgresURL(t *testing.T) string {
	t.Helper()
	url := os.Getenv("TEST_POSTGRES_URL")
	if url == "" && os.Getenv("CI") != "" {
		t.Fatal("CI needs TEST_POSTGRES_URL")
	} else if url == "" {
		t.Skip("TEST_POSTGRES_URL does not name a PostgreSQL 16")
	}
	return url
}

func TestSeededRound(t *testing.T) {
	report, err := Run(t.Context(), Config{
		PostgresURL: postgresURL(t), Seed: 1, Count: 1000, Comparisons: Comparisons,
		Found: func(f Finding) { t.Log(f) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(report)
	for name, tally := range report.Tallies {
		if tally.Differences() > 0 || tally.Queries() < 450 {
			t.Errorf("against %s, %d of %d queries differ", name, tally.Differences(), tally.Queries())
		}
	}
	if tally := report.Tallies[againstPostgres]; tally.RefusedPercent() > 1 || tally.ErrorPercent() > 15 {
		t.Errorf("%.1f%% of queries are refused, and %.1f%% are errors", tally.RefusedPercent(), tally.ErrorPercent())
	}
}

// postgresWith returns a session of PostgreSQL that has the tables.
func postgresWith(t *testing.T, tables []*table, settings ...string) *connection {
	t.Helper()
	r := &round{tables: tables, sessions: map[string]*connection{}}
	t.Cleanup(r.close)
	for _, table := range tables {
		settings = append(settings, table.statements()...)
	}
	if err := r.openPostgres(t.Context(), postgresURL(t), "SET TimeZone = UTC", settings); err != nil {
		t.Fatal(err)
	}
	return r.sessions[againstPostgres]
}

// If an answer hung on the order of rows or on the plan, the tester would report what is no fault.
func TestQueriesHaveOneAnswer(t *testing.T) {
	tables, _ := roundData(2, 0)
	usual := postgresWith(t, tables)
	for _, table := range tables {
		slices.Reverse(table.rows)
	}
	other := postgresWith(t, tables, "SET enable_hashagg = off", "SET enable_hashjoin = off")
	const queries = 500
	withRows := 0
	for number := range uint64(queries) {
		query := newQuery(newRandom(2, number), tables)
		want, got := usual.ask(t.Context(), query.String()), other.ask(t.Context(), query.String())
		if got.state != stateTimedOut &&
			compare(want, got, leeway{ordered: query.order != nil, discards: true, manyErrors: true, eager: true}).isDifference() {
			t.Errorf("%s\n  gives %s\n  and   %s", query, want.describe(got), got.describe(want))
		}
		withRows += min(len(want.rows), 1)
	}
	if withRows < queries/2 {
		t.Errorf("only %d of %d queries have rows", withRows, queries)
	}
}

// The planted fault is an abs that leaves the sign alone.
func TestAFaultIsFoundAndShrunk(t *testing.T) {
	tables, _ := roundData(3, 0)
	c := postgresWith(t, tables)
	for number := range uint64(2000) {
		query := newQuery(newRandom(3, number), tables)
		differs := func() bool {
			text := query.String()
			return strings.Contains(text, "abs(") &&
				compare(c.ask(t.Context(), text), c.ask(t.Context(), strings.ReplaceAll(text, "abs(", "coalesce(")),
					leeway{}) == otherRows
		}
		if len(query.String()) < 600 || !differs() {
			continue
		}
		if shrink(query, differs); !differs() || len(query.String()) > 250 {
			t.Errorf("shrunk only to %s", query)
		}
		return
	}
	t.Error("no query shows the fault")
}

func TestCompare(t *testing.T) {
	rows := func(list ...string) answer { return answer{columns: "a:23", rows: list} }
	failure := func(state string) answer { return answer{state: state} }
	relational := leeway{discards: true, manyErrors: true}
	for name, c := range map[string]struct {
		want, got answer
		leeway    leeway
		outcome   outcome
	}{
		"open order":                 {rows("1", "2"), rows("2", "1"), relational, sameRows},
		"decided order":              {rows("1", "2"), rows("2", "1"), leeway{ordered: true}, otherRows},
		"duplicates":                 {rows("1", "1", "2"), rows("1", "2", "2"), relational, otherRows},
		"types":                      {rows(), answer{columns: "a:20"}, relational, otherColumns},
		"error of a discarded row":   {failure("22012"), rows(), relational, openError},
		"error of a consumed row":    {failure("22012"), rows(), leeway{}, otherError},
		"error only here":            {rows(), failure("22012"), relational, otherError},
		"either of two errors":       {failure("22012"), failure("22003"), relational, openError},
		"error in the query's text":  {failure("42803"), rows(), relational, otherError},
		"internal error":             {failure("22012"), failure("XX000"), relational, otherError},
		"refusal":                    {rows(), failure(stateRefused), relational, refused},
		"timeout of the tested side": {rows(), failure(stateTimedOut), relational, otherError},
	} {
		if got := compare(c.want, c.got, c.leeway); got != c.outcome {
			t.Errorf("%s: got outcome %d, want %d", name, got, c.outcome)
		}
	}
}

func TestExtensions(t *testing.T) {
	report, err := Run(t.Context(), Config{
		PostgresURL: postgresURL(t), Seed: 1, Count: 600, Comparisons: []string{againstPostgres}, Extensions: true,
		Found: func(f Finding) { t.Log(f) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if tally := report.Tallies[againstPostgres]; tally.Differences() > 0 || tally.Queries() < 600 {
		t.Error(report)
	}
}
