package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// reportLatency times SELECT 1 while other clients keep every core busy with the suite.
func reportLatency(ctx context.Context, o options, dir string, queries []query) error {
	const usualClients, pause = 4, 5 * time.Millisecond
	s, err := startServer(ctx, o.binary, dir, o.threads)
	if err != nil {
		return err
	}
	defer s.stop()
	for _, q := range queries {
		if _, _, err := s.run(ctx, q.text); err != nil {
			return err
		}
	}
	var load errgroup.Group
	clients, until := cmp.Or(o.clients, usualClients), time.Now().Add(o.latency)
	for client := range clients {
		load.Go(func() error {
			own, err := s.connect(ctx)
			for i := client * len(queries) / clients; err == nil && time.Now().Before(until); i++ {
				_, _, err = own.run(ctx, queries[i%len(queries)].text)
			}
			return err
		})
	}
	var times []time.Duration
	for err == nil && time.Now().Before(until) {
		time.Sleep(pause)
		var took time.Duration
		_, took, err = s.run(ctx, "SELECT 1")
		times = append(times, took)
	}
	if err := errors.Join(err, load.Wait()); err != nil {
		return err
	}
	slices.Sort(times)
	at := func(percent int) float64 { return times[(len(times)-1)*percent/100].Seconds() * 1e3 }
	fmt.Printf("SELECT 1 beside %d clients of %s, %d threads, %d runs: median %.1f ms, p99 %.1f ms, longest %.1f ms\n",
		clients, o.suite, o.threads, len(times), at(50), at(99), at(100))
	return nil
}
