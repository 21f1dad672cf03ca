// Command difftest makes long runs of the differential tester. It exits with 1 if it finds a difference.
//
//	TEST_POSTGRES_URL=postgres://... go run ./integration/difftest/cmd/difftest -count 100000
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"

	"github.com/pgsparkd/pgsparkd/integration/difftest"
)

func main() {
	config := difftest.Config{Found: func(f difftest.Finding) { fmt.Println(f) }}
	flag.StringVar(&config.PostgresURL, "postgres", os.Getenv("TEST_POSTGRES_URL"),
		"URL of a PostgreSQL 16 with the locale C.UTF-8, by default TEST_POSTGRES_URL")
	flag.StringVar(&config.SparkURL, "spark", "", "URL of a Spark Connect server on this machine, for -against spark")
	flag.Uint64Var(&config.Seed, "seed", rand.Uint64N(1e9), "decides the tables and queries; a fresh one by default")
	flag.IntVar(&config.First, "first", 0, "number of the first query")
	flag.IntVar(&config.Count, "count", 10000,
		"how many queries to make; a call with a row that fails is run both with it and without")
	flag.StringVar(&config.Only, "only", "",
		`"relational", "calls", "writes", "triggers", "functions", or text in the signatures to call`)
	flag.BoolVar(&config.Extensions, "extensions", false, "call the functions of PostgreSQL's extensions, and no others")
	against := flag.String("against", strings.Join(difftest.Comparisons, ","), "which comparisons to make")
	tables := flag.Bool("tables", false, "print the SQL that makes the tables of query -first, and stop")
	untested := flag.Bool("untested", false, "list the signatures that cannot be compared")
	cliffs := flag.Bool("cliffs", false, "write queries for the benchmark's -cliffs to time, which runs this command itself")
	flag.Parse()
	config.Comparisons = strings.Split(*against, ",")

	if *cliffs {
		difftest.HuntCliffs(config.Seed, config.First, config.Count, pipedTimer{})
		return
	}
	if *tables {
		fmt.Println(strings.Join(difftest.SetUp(config.Seed, config.First), ";\n") + ";")
		return
	}
	if config.PostgresURL == "" {
		fmt.Fprintln(os.Stderr, "difftest: set TEST_POSTGRES_URL or -postgres")
		os.Exit(2)
	}
	os.Exit(run(config, *untested))
}

func run(config difftest.Config, listUntested bool) (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Println("seed", config.Seed)
	report, err := difftest.Run(ctx, config)
	if report != nil {
		fmt.Println(report)
		if listUntested {
			fmt.Println(strings.Join(report.Untested, "\n"))
		}
		for _, tally := range report.Tallies {
			status = max(status, min(tally.Differences(), 1))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "difftest:", err)
		return 2
	}
	return status
}
