package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// straight is Spark's own client, which sends queries as they are written.
type straight struct {
	process *exec.Cmd
	queries io.WriteCloser
	times   io.Reader
}

func startStraight(ctx context.Context, o options, dir string) (_ *straight, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	s := &straight{process: exec.CommandContext(ctx, o.sparkPython, append([]string{"on_cluster.py", o.spark}, files...)...)}
	s.process.Stderr = os.Stderr
	if s.queries, err = s.process.StdinPipe(); err == nil {
		s.times, err = s.process.StdoutPipe()
	}
	if err != nil {
		return nil, err
	}
	return s, s.process.Start()
}

func (s *straight) run(sql string) (took time.Duration, err error) {
	if err = json.NewEncoder(s.queries).Encode(sql); err == nil {
		_, err = fmt.Fscanln(s.times, &took)
	}
	return took, err
}

// reportCluster times queries through pgsparkd and straight on the same Spark, in turn.
func reportCluster(ctx context.Context, o options, dir string, queries []query) (err error) {
	s, err := startServer(ctx, o.binary, dir, o.threads, "--spark", o.spark)
	if err != nil {
		return err
	}
	defer s.stop()
	peer, err := startStraight(ctx, o, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.queries.Close(), peer.process.Wait()) }()
	fmt.Printf("%s, scale %g, on Spark, median of %d\nquery  pgsparkd ms   Spark ms   ratio\n", o.suite, o.scale, o.runs)
	var ours, theirs []time.Duration
	var ourTotal, theirTotal time.Duration
	for _, q := range queries {
		through, direct, err := raceOnCluster(ctx, s, peer, q.text, o.runs)
		if err != nil {
			return fmt.Errorf("query %d: %w", q.number, err)
		}
		fmt.Printf("%5d  %11d  %9d  %6.2f\n", q.number, through.Milliseconds(), direct.Milliseconds(),
			through.Seconds()/direct.Seconds())
		ours, theirs, ourTotal, theirTotal = append(ours, through), append(theirs, direct), ourTotal+through, theirTotal+direct
	}
	fmt.Printf("all %d give the local answer, with no local scan or join: ratio of totals %.2f, geometric mean %.2f\n",
		len(queries), ourTotal.Seconds()/theirTotal.Seconds(), meanRatio(ours, theirs))
	return nil
}

var localStep = regexp.MustCompile(`(Scan|Join).*\(cost=`)

func raceOnCluster(
	ctx context.Context, s *server, peer *straight, sql string, runs int,
) (through, direct time.Duration, err error) {
	answers := map[string][]row{}
	for _, engine := range []string{"local", "spark"} { // which also warms Spark up
		if _, _, err = s.run(ctx, "SET pgspark.engine = "+engine); err == nil {
			answers[engine], _, err = s.run(ctx, sql)
		}
		if err != nil {
			return 0, 0, err
		}
	}
	if !slices.EqualFunc(answers["local"], answers["spark"], slices.Equal) {
		return 0, 0, errors.New("the answer is not the local engine's")
	}
	plan, _, err := s.run(ctx, "EXPLAIN "+sql)
	if i := slices.IndexFunc(plan, func(line row) bool { return localStep.MatchString(line[0].text) }); i >= 0 {
		return 0, 0, fmt.Errorf("this was not sent: %s", plan[i][0].text)
	}
	_, warmUpErr := peer.run(sql)
	ours, theirs := make([]time.Duration, runs), make([]time.Duration, runs)
	for i := 0; i < runs && err == nil; i++ {
		if _, ours[i], err = s.run(ctx, sql); err == nil {
			theirs[i], err = peer.run(sql)
		}
	}
	return median(ours), median(theirs), errors.Join(err, warmUpErr)
}

// reportStreaming gives each size of result a new server, for its peak of memory.
func reportStreaming(ctx context.Context, o options, dir string) error {
	for _, rows := range []int{2_000_000, 20_000_000} {
		s, err := startServer(ctx, o.binary, dir, o.threads, "--spark", o.spark)
		if err != nil {
			return err
		}
		if _, _, err = s.run(ctx, "SET pgspark.engine = spark; SET pgspark.optimizer = off"); err != nil { // which would sample the files
			s.stop()
			return err
		}
		began := time.Now()
		tag, err := s.conn.CopyTo(ctx, io.Discard, fmt.Sprintf(
			"COPY (SELECT o_orderkey, o_orderdate, o_totalprice, n_name FROM orders, nation WHERE o_orderkey <= %d AND n_nationkey < 20) TO STDOUT", rows/5))
		if peak := s.stop(); err == nil {
			fmt.Printf("streamed %d rows in %.0f s, server peak %d MB\n", tag.RowsAffected(),
				time.Since(began).Seconds(), peak>>20)
		} else {
			return err
		}
	}
	return nil
}
