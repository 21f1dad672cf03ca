package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// reportFiles measures the first query on a large CSV file, and a filter on one partition of many files.
func reportFiles(ctx context.Context, o options, dir string, queries []query) error {
	csv, err := writeCSV(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Println("query  pgsparkd ms  DuckDB ms   ratio  server peak MB")
	for _, q := range []query{queries[0], queries[5]} {
		if err := raceFirst(ctx, o, fmt.Sprint("CSV Q", q.number), "lineitem="+
			csv, fmt.Sprintf("read_csv(%s)", quote(csv)), q.text); err != nil {
			return err
		}
	}
	parts, err := writePartitions(ctx)
	if err != nil {
		return err
	}
	return raceFirst(ctx, o, "1 of 100 partitions", "lineitem="+parts,
		fmt.Sprintf("read_parquet(%s)", quote(parts+"/*/*/*.parquet")), "SELECT count(*), sum(n) FROM lineitem WHERE k = 42")
}

// writeOnce has DuckDB make a file or a folder, unless it is there.
func writeOnce(ctx context.Context, path, query, options string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	duck, err := openDuckDB(ctx, 0)
	if err != nil {
		return err
	}
	defer duck.close()
	if err := errors.Join(os.RemoveAll(path+
		".partial"), duck.exec(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", query, quote(path+".partial"), options))); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

// writeCSV repeats some of the line items of scale 1, which makes 1 GB.
func writeCSV(ctx context.Context, dir string) (string, error) {
	path, items := filepath.Join(dataRoot, filepath.Base(dir)+"-lineitem.csv"), quote(filepath.Join(dir, "lineitem.parquet"))
	return path, writeOnce(ctx, path, fmt.Sprintf("FROM %s UNION ALL FROM %[1]s WHERE l_orderkey %% 3 = 0", items),
		"FORMAT csv")
}

// writePartitions makes 10,000 files.
func writePartitions(ctx context.Context) (string, error) {
	path := filepath.Join(dataRoot, "partitions")
	return path, writeOnce(ctx, path, "SELECT i // 10000 k, i // 100 % 100 part, i n FROM range(1000000) r(i)",
		"FORMAT parquet, PARTITION_BY (k, part)")
}

// raceFirst counts the server's start too, as it begins to read its files then.
func raceFirst(ctx context.Context, o options, name, served, call, sql string) error {
	var serverTimes, duckTimes []time.Duration
	var flags []string
	if o.memoryLimit != "" {
		flags = []string{"--memory-limit", o.memoryLimit}
	}
	peak := int64(0)
	for run := range o.runs {
		began := time.Now()
		s, err := startServer(ctx, o.binary, served, o.threads, flags...)
		if err != nil {
			return err
		}
		answer, _, err := s.run(ctx, sql)
		if serverTimes, peak = append(serverTimes, time.Since(began)), max(peak, s.stop()); err != nil {
			return err
		}
		duck, err := openDuckDB(ctx, o.threads)
		if err != nil {
			return err
		}
		direct := strings.Replace(sql, "lineitem", call, 1)
		_, took, err := duck.run(ctx, direct)
		if duckTimes = append(duckTimes, took); err == nil && run == 0 {
			err = check(ctx, duck, direct, answer)
		}
		if duck.close(); err != nil {
			return err
		}
	}
	t := timing{median(serverTimes), median(duckTimes)}
	fmt.Printf("%s  %.0f  %.0f  %.2f  %d\n", name, 1e3*t.server.Seconds(), 1e3*t.duck.Seconds(), t.ratio(), peak>>20)
	return nil
}
