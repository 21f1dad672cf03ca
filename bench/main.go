// Command bench runs TPC-H, TPC-DS or a suite of its own on pgsparkd and on DuckDB, checks that the
// answers agree, and prints the ratios of their times. Run it from its own folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const dataRoot = "data"

const (
	warm  = "warm"
	first = "first"
)

type options struct {
	suite, mode, binary, queries   string
	collation                      string
	policy                         bool
	baseline, dialect              string
	spark, sparkPython, catalog    string
	scale                          float64
	threads, runs                  int
	seed                           uint64
	soak, latency                  time.Duration
	timeout                        time.Duration
	postgres, routines, lakes      string
	growth                         bool
	dataOnly, files, stream        bool
	memory                         bool
	memoryLimit, protocol, figures string
	clients, cliffs                int
}

func main() {
	var o options
	flag.StringVar(&o.suite, "suite", "tpch",
		"tpch, tpcds, everyday, traffic, correlated, functions, vectors, programs or a JSON file")
	flag.Float64Var(&o.scale, "scale", 1, "scale factor")
	flag.IntVar(&o.threads, "threads", runtime.NumCPU(), "threads of each engine")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of each query")
	flag.StringVar(&o.queries, "queries", "", "the queries to run, such as 1,6,17-22 (default all)")
	flag.StringVar(&o.mode, "mode", warm,
		"warm: after one run, against DuckDB's in-memory tables\nfirst: both just started, on the same files")
	flag.StringVar(&o.binary, "server", "", "a pgsparkd binary (default: build ../cmd/pgsparkd)")
	flag.StringVar(&o.baseline, "baseline", "",
		"another pgsparkd binary, which is the peer of a warm run, or of stored tables in -writes")
	flag.StringVar(&o.dialect, "dialect", "",
		"run the queries as spark or trino, with the same server in PostgreSQL's dialect as the peer")
	flag.BoolVar(&o.policy, "policy", false, "run the queries under row security, with the same server without it as the peer")
	flag.StringVar(&o.collation, "collation", "",
		"sort 2 million names by a collation, beside the PostgreSQL with ICU at this `URL`")
	flag.Uint64Var(&o.seed, "vary", 0, "give TPC-H other constants, or -cliffs other queries, drawn from this `seed`")
	flag.DurationVar(&o.timeout, "timeout", time.Minute, "how long pgsparkd may take for one run")
	flag.BoolVar(&o.dataOnly, "data-only", false, "write the tables and queries under data/, and stop")
	flag.StringVar(&o.postgres, "writes", "", "measure writes, beside the PostgreSQL at this `URL`")
	flag.StringVar(&o.routines, "routines", "",
		"measure functions in PL/pgSQL, and an INSERT through row triggers, beside the PostgreSQL at this `URL`")
	flag.StringVar(&o.catalog, "catalog", "", "measure how fast tools list many tables, beside the PostgreSQL at this `URL`")
	flag.StringVar(&o.memoryLimit, "memory-limit", "",
		"limit both engines to this `size`, such as 256MB; DuckDB then reads the files in place")
	flag.IntVar(&o.clients, "clients", 0, "time so many clients that each run all the queries, at once")
	flag.StringVar(&o.protocol, "protocol", "",
		"measure short queries, large results and cancels, beside the PostgreSQL at this `URL`")
	flag.StringVar(&o.figures, "figures", "",
		"measure the main figures and draw ../docs/performance.svg, with Spark and the PostgreSQL at this `URL`")
	flag.StringVar(&o.spark, "spark", "",
		"run the suite on the Spark Connect server at this `URL`, through pgsparkd and straight")
	flag.BoolVar(&o.stream, "stream", false, "with -spark, measure the server's memory while it passes on large results")
	flag.StringVar(&o.sparkPython, "spark-python", "python3",
		"a Python that has pyspark, for -spark, -suite vectors or programs, and -figures")
	flag.BoolVar(&o.files, "files", false,
		"measure the first query on a CSV file of 1 GB, and on one partition of 10,000 files")
	flag.StringVar(&o.lakes, "lakes", "",
		"measure reading Iceberg, and writing Delta Lake beside the delta-rs of this `Python`")
	flag.BoolVar(&o.memory, "memory", false,
		"measure peak memory and the delay of a cancel on large values and many files, under -memory-limit (default 256MB)")
	flag.BoolVar(&o.growth, "growth", false, "time kinds of writes at one size and at ten times that")
	flag.DurationVar(&o.soak, "soak", 0,
		"run 200 clients that query, write, cancel, stall and vanish for this `long`, and look for leaks")
	flag.DurationVar(&o.latency, "latency", 0, "time SELECT 1 for this `long`, while -clients (default 4) fill the cores")
	flag.IntVar(&o.cliffs, "cliffs", 0,
		"time so many random queries on a million rows, and list those above 5 times DuckDB's time")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (o options) validate() error {
	switch {
	case (o.suite == vectors || o.suite == programs) && o.scale != 1:
		return errors.New("-scale is for the TPC's tables")
	case o.mode != warm && o.mode != first:
		return errors.New("-mode is warm or first")
	case o.scale <= 0 || o.threads < 1 || o.runs < 1:
		return errors.New("-scale, -threads and -runs must be above 0")
	case o.postgres != "" && o.suite != "tpch":
		return errors.New("-writes is for -suite tpch")
	case o.baseline+o.dialect != "" && (o.mode != warm || o.clients > 0):
		return errors.New("-baseline and -dialect are for a warm run with one client")
	case o.seed != 0 && o.suite != "tpch":
		return errors.New("-vary is for -suite tpch")
	}
	return nil
}

func run(ctx context.Context, o options) (err error) {
	if err := o.validate(); err != nil {
		return err
	}
	switch {
	case o.cliffs > 0:
		return reportCliffs(ctx, o)
	case o.memory:
		return reportMemory(ctx, o)
	case o.routines != "":
		return inScratchSchema(ctx, o, o.routines, (*writeRace).throughRoutines)
	case o.collation != "":
		return inScratchSchema(ctx, o, o.collation, (*writeRace).collatedSort)
	case o.catalog != "":
		return reportCatalog(ctx, o)
	case o.suite == vectors:
		return raceSpark(ctx, o)
	case o.suite == programs:
		return racePrograms(ctx, o)
	}
	w, err := prepare(ctx, o)
	if err != nil || o.dataOnly {
		return err
	}
	queries, dir := w.queries, w.dir
	if o.binary == "" {
		if o.binary, err = buildServer(ctx, dataRoot, "./cmd/pgsparkd"); err != nil {
			return err
		}
	}
	switch {
	case o.postgres != "":
		return reportWrites(ctx, o, dir, queries)
	case o.growth:
		return reportGrowth(ctx, o)
	case o.files:
		return reportFiles(ctx, o, dir, queries)
	case o.lakes != "":
		return reportLakes(ctx, o, dir, queries)
	case o.soak > 0:
		return reportSoak(ctx, o, dir, queries)
	case o.latency > 0:
		return reportLatency(ctx, o, dir, queries)
	case o.spark != "" && o.stream:
		return reportStreaming(ctx, o, dir)
	case o.spark != "":
		return reportCluster(ctx, o, dir, queries)
	case o.protocol != "":
		return reportProtocol(ctx, o, dir)
	case o.figures != "":
		return reportFigures(ctx, o)
	case o.dialect != "":
		return reportSession(ctx, o, w, o.dialect, "SET pgspark.dialect = "+quote(o.dialect))
	case o.policy:
		return reportSession(ctx, o, w, "policy", underPolicies)
	}
	_, err = runSuite(ctx, o)
	return err
}

// workload is the chosen queries of a suite, and the folder of their tables.
type workload struct {
	setup   wording
	queries []query
	dir     string
}

func prepare(ctx context.Context, o options) (w workload, err error) {
	s, err := loadSuite(ctx, o.suite, dataRoot)
	if err != nil {
		return w, err
	}
	w.setup, w.queries = s.Setup, s.queries()
	if o.seed != 0 {
		if err := vary(w.queries, o.seed); err != nil {
			return w, err
		}
	}
	if w.queries, err = choose(w.queries, o.queries); err != nil {
		return w, err
	}
	w.dir, err = writeTables(ctx, s.Tables, dataRoot, o.scale)
	return w, err
}

// choose picks the queries of a list of numbers and ranges.
func choose(all []query, list string) ([]query, error) {
	if list == "" {
		return all, nil
	}
	var chosen []query
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.Atoi(from)
		high, highErr := strconv.Atoi(to)
		if lowErr != nil || highErr != nil || low < 1 || high < low || high > len(all) {
			return nil, fmt.Errorf("-queries: %q is not a number or a range from 1 to %d", item, len(all))
		}
		chosen = append(chosen, all[low-1:high]...)
	}
	return chosen, nil
}
