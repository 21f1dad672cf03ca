package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"
)

// vectors is the race with Spark, over a type that a pack defines.
const vectors = "vectors"

const greatestVectors = "SELECT label, max(features) FROM points GROUP BY label"

// vectorResult is the times of an engine's runs, and the greatest vector of each label.
type vectorResult struct {
	Nanoseconds []time.Duration
	Greatest    map[string][]float64
}

func raceSpark(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "vectors")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := buildServer(ctx, dir, "./examples/linalg/cmd/linalgd")
	if err != nil {
		return err
	}
	fmt.Printf("%s, warm, %d threads, median of %d\npoints  pgsparkd ms  Spark ms  times faster\n", vectors, o.threads, o.runs)
	for _, points := range []int{1001, 100_000} {
		file := filepath.Join(dir, "raw.parquet")
		if err := writePoints(ctx, file, points); err != nil {
			return err
		}
		ours, err := vectorsOnServer(ctx, o, binary, file)
		if err != nil {
			return err
		}
		theirs, err := vectorsOnSpark(ctx, o, file)
		if err != nil {
			return err
		}
		if len(ours.Greatest) == 0 || !reflect.DeepEqual(ours.Greatest, theirs.Greatest) {
			return fmt.Errorf("the answers for %d points differ", points)
		}
		server, spark := median(ours.Nanoseconds[sparkWarmUps:]).Seconds(), median(theirs.Nanoseconds[sparkWarmUps:]).Seconds()
		fmt.Printf("%6d  %11.2f  %8.1f  %12.1f\n", points, 1e3*server, 1e3*spark, spark/server)
	}
	return nil
}

// sparkWarmUps are untimed runs, in which Spark fills its cache and compiles its code.
const sparkWarmUps = 10

func writePoints(ctx context.Context, file string, points int) error {
	duck, err := openDuckDB(ctx, 0)
	if err != nil {
		return err
	}
	defer duck.close()
	return duck.exec(ctx, fmt.Sprintf(`COPY (SELECT (i %% 10)::INTEGER AS label,
		list_transform(range(101), lambda k: (hash(i * 101 + k) %% 1000000)::DOUBLE / 1000) AS features FROM range(%d) t(i)) TO %s`, points, quote(file)))
}

func vectorsOnServer(ctx context.Context, o options, binary, file string) (r vectorResult, err error) {
	s, err := startServer(ctx, binary, file, o.threads)
	if err != nil {
		return r, err
	}
	defer s.stop()
	_, _, err = s.run(ctx, "CREATE TABLE points AS SELECT label, ROW(features)::dense_vector AS features FROM raw")
	var answer []row
	for len(r.Nanoseconds) < sparkWarmUps+o.runs && err == nil {
		var elapsed time.Duration
		answer, elapsed, err = s.run(ctx, greatestVectors)
		r.Nanoseconds = append(r.Nanoseconds, elapsed)
	}
	r.Greatest = map[string][]float64{}
	for i := 0; i < len(answer) && err == nil; i++ {
		var features []float64
		err = json.Unmarshal([]byte("["+strings.Trim(answer[i][1].text, `("{})`)+"]"), &features)
		r.Greatest[answer[i][0].text] = features
	}
	return r, err
}

func vectorsOnSpark(ctx context.Context, o options, file string) (r vectorResult, err error) {
	results, err := onSpark(ctx, o, []string{file}, []string{strings.Replace(greatestVectors, "points", "raw", 1)},
		sparkWarmUps+o.runs)
	if err != nil {
		return r, err
	}
	r = vectorResult{results[0].Nanoseconds, map[string][]float64{}}
	for _, row := range results[0].Rows {
		var features []float64
		err = errors.Join(err, json.Unmarshal(row[1], &features))
		r.Greatest[string(row[0])] = features
	}
	return r, err
}
