package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// reportClients times clients that each run all the queries, starting at different ones.
// Each answer is checked once, afterwards.
func reportClients(ctx context.Context, r *race, queries []query) (ratio float64, err error) {
	defer r.stop()
	if err := r.start(ctx); err != nil {
		return 0, err
	}
	r.duck.db.SetMaxOpenConns(r.clients)
	answers := make([][]row, len(queries))
	ours := func(client int) error {
		own, err := r.server.connect(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = own.conn.Close(ctx) }()
		for i := 0; i < len(queries) && err == nil; i++ {
			var answer []row
			at := (client + i) % len(queries)
			if answer, _, err = own.run(ctx, queries[at].text); at%r.clients == client {
				answers[at] = answer
			}
		}
		return err
	}
	theirs := func(client int) (err error) {
		for i := 0; i < len(queries) && err == nil; i++ {
			_, _, err = r.duck.run(ctx, queries[(client+i)%len(queries)].forDuckDB())
		}
		return err
	}
	var times [2][]time.Duration
	for side, work := range []func(int) error{ours, theirs} {
		if err := work(0); err != nil { // which warms it
			return 0, err
		}
		for range r.runs {
			var group errgroup.Group
			start := time.Now()
			for client := range r.clients {
				group.Go(func() error { return work(client) })
			}
			if err := group.Wait(); err != nil {
				return 0, err
			}
			times[side] = append(times[side], time.Since(start))
		}
	}
	for i, q := range queries {
		if err := r.check(ctx, q, answers[i]); err != nil {
			return 0, fmt.Errorf("query %d: %w", q.number, err)
		}
	}
	r.stop()
	t := timing{median(times[0]), median(times[1])}
	fmt.Printf("%s, scale %g, %d clients, %d threads, median of %d: pgsparkd %.1f s, DuckDB %.1f s, ratio %.2f, server peak %d MB\n",
		r.suite, r.scale, r.clients, r.threads, r.runs, t.server.Seconds(), t.duck.Seconds(), t.ratio(), r.peak>>20)
	return t.ratio(), nil
}
