package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// race runs queries on the two engines in turn, over the files in dir.
type race struct {
	options
	dir string

	duck   *duckDB
	server *server
	peak   int64 // bytes, over every server that was started
}

// timing is the median time of one query on each engine.
type timing struct{ server, duck time.Duration }

func (t timing) ratio() float64 { return t.server.Seconds() / t.duck.Seconds() }

func (r *race) measure(ctx context.Context, q query) (_ timing, rows int, _ error) {
	var serverTimes, duckTimes []time.Duration
	var answer []row
	runs := r.runs
	if r.mode == warm {
		runs++
	}
	for range runs {
		if r.mode == first {
			r.stop()
		}
		if err := r.start(ctx); err != nil {
			return timing{}, 0, err
		}
		var t timing
		var err error
		if answer, t, err = r.runBoth(ctx, q); err != nil {
			return timing{}, 0, err
		}
		serverTimes, duckTimes = append(serverTimes, t.server), append(duckTimes, t.duck)
	}
	warmUps := runs - r.runs
	return timing{median(serverTimes[warmUps:]), median(duckTimes[warmUps:])}, len(answer), r.check(ctx, q, answer)
}

func (r *race) check(ctx context.Context, q query, answer []row) error {
	reference, err := applyEdits(q.forDuckDB(), referenceEdits[queryID{r.suite, q.number}])
	if err != nil {
		return err
	}
	return r.unlimited(ctx, func() error { return check(ctx, r.duck, reference, answer) })
}

// unlimited lifts DuckDB's memory limit while it gives a reference.
func (r *race) unlimited(ctx context.Context, work func() error) error {
	if r.memoryLimit == "" {
		return work()
	}
	return errors.Join(r.duck.exec(ctx, "SET memory_limit = '8GB'"), work(), r.limitDuckDB(ctx))
}

func (r *race) limitDuckDB(ctx context.Context) error {
	return r.duck.exec(ctx, "SET memory_limit = "+quote(strings.Replace(r.memoryLimit, "B", "iB", 1))) // as pgsparkd reads it
}

func (r *race) runBoth(ctx context.Context, q query) (answer []row, t timing, err error) {
	limited, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if answer, t.server, err = r.server.run(limited, q.text); err != nil {
		// The server may be dead, or still busy with this query: the next one gets another.
		if r.server.conn.IsClosed() {
			r.stopServer()
		}
		return nil, t, err
	}
	if _, t.duck, err = r.duck.run(ctx, q.forDuckDB()); err != nil {
		return nil, t, fmt.Errorf("DuckDB: %w", err)
	}
	return answer, t, nil
}

// start starts whichever engine is not running.
func (r *race) start(ctx context.Context) (err error) {
	if r.server == nil {
		var flags []string
		if r.memoryLimit != "" {
			flags = []string{"--memory-limit", r.memoryLimit}
		}
		if r.server, err = startServer(ctx, r.binary, r.dir, r.threads, flags...); err != nil {
			return err
		}
		if r.suite == functions {
			if _, _, err := r.server.run(ctx, functionSuite.Setup.Pgsparkd); err != nil {
				return err
			}
		}
	}
	if r.duck != nil {
		return nil
	}
	if r.duck, err = openDuckDB(ctx, r.threads); err != nil {
		return err
	}
	if r.suite == functions {
		if err := r.duck.exec(ctx, functionSuite.Setup.DuckDB); err != nil {
			return err
		}
	}
	if r.memoryLimit != "" {
		spill := "SET temp_directory = " + quote(filepath.Join(dataRoot, "duckdb-spill"))
		if err := errors.Join(r.duck.exec(ctx, spill), r.limitDuckDB(ctx)); err != nil {
			return err
		}
	}
	if r.mode == first || r.memoryLimit != "" {
		return r.duck.attach(ctx, r.dir, "VIEW")
	}
	return r.duck.attach(ctx, r.dir, "TABLE")
}

func (r *race) stop() {
	r.stopServer()
	if r.duck != nil {
		r.duck.close()
		r.duck = nil
	}
}

func (r *race) stopServer() {
	if r.server != nil {
		r.peak = max(r.peak, r.server.stop())
		r.server = nil
	}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
