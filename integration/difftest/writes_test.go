package difftest

import "testing"

func TestSeededWrites(t *testing.T) {
	report, err := Run(t.Context(), Config{
		PostgresURL: postgresURL(t), Seed: 1, Count: 1500, Only: onlyWrites, Comparisons: []string{againstPostgres},
		Found: func(f Finding) { t.Error(f) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if tally := report.Tallies[againstPostgres]; tally.Queries() != 1500 || tally.ErrorPercent() > 50 ||
		tally.ErrorPercent() < 10 {
		t.Error(report)
	}
}

func TestSeededFunctions(t *testing.T) {
	report, err := Run(t.Context(), Config{
		PostgresURL: postgresURL(t), Seed: 1, Count: 300, Only: onlyFunctions, Found: func(f Finding) { t.Error(f) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if tally := report.Tallies[againstPostgres]; tally.Queries() != 300 || tally.ErrorPercent() > 30 {
		t.Error(report)
	}
}
