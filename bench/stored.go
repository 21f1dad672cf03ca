package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func folderSize(path string) (size int64) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// startWithCopies starts a server with a data folder, and has its queries read stored copies of the files.
// It also returns how large the folder is with lineitem alone.
func (r *writeRace) startWithCopies(ctx context.Context, binary, name string) (_ *server, lineitem int64, _ error) {
	folder := filepath.Join(r.scratch, name)
	s, err := startServer(ctx, binary, r.dir, r.threads, "--data", folder)
	if err != nil {
		return nil, 0, err
	}
	err = s.conn.Exec(ctx,
		"CREATE SCHEMA copies; SET search_path = copies; CREATE TABLE lineitem AS TABLE public.lineitem").Close()
	lineitem = folderSize(folder)
	files, _ := filepath.Glob(filepath.Join(r.dir, "*.parquet"))
	for i := 0; i < len(files) && err == nil; i++ {
		table := strings.TrimSuffix(filepath.Base(files[i]), ".parquet")
		err = s.conn.Exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS TABLE public.%[1]s", table)).Close()
	}
	if err != nil {
		s.stop()
	}
	return s, lineitem, err
}

// storedTables runs each query in turn on stored copies of the tables, and on the files or the baseline's copies.
func (r *writeRace) storedTables(ctx context.Context, queries []query) error {
	stored, size, err := r.startWithCopies(ctx, r.binary, "stored")
	if err != nil {
		return err
	}
	defer stored.stop()
	file, err := os.Stat(filepath.Join(r.dir, "lineitem.parquet"))
	if err != nil {
		return err
	}
	fmt.Printf("lineitem: %d MB stored, %d MB in Parquet, ratio %.2f\n", size/1e6, file.Size()/1e6,
		float64(size)/float64(file.Size()))
	peer, peerName := r.ours, "files"
	if r.baseline == "" {
		err = peer.conn.Exec(ctx, "SET search_path = public").Close()
	} else if peer, _, err = r.startWithCopies(ctx, r.baseline, "baseline"); err == nil {
		peerName = "baseline"
		defer peer.stop()
	}
	if err != nil {
		return err
	}
	fmt.Printf("query    stored ms %10s   ratio\n", peerName)
	logSum := 0.0
	for _, q := range queries {
		times, err := r.timeOnBoth(ctx, q, [2]*server{stored, peer})
		if err != nil {
			return fmt.Errorf("query %d: %w", q.number, err)
		}
		logSum += math.Log(times[0] / times[1])
		fmt.Printf("%5d  %11.1f  %9.1f  %6.2f\n", q.number, 1e3*times[0], 1e3*times[1], times[0]/times[1])
	}
	fmt.Printf("geometric mean %.2f\n", math.Exp(logSum/float64(len(queries))))
	return nil
}

// timeOnBoth returns the medians in seconds, of all runs but the first.
func (r *writeRace) timeOnBoth(ctx context.Context, q query, servers [2]*server) (seconds [2]float64, _ error) {
	var times [2][]time.Duration
	var answers [2]string
	for turn := range 2 * (r.runs + 1) {
		rows, elapsed, err := servers[turn%2].run(ctx, q.text)
		if err != nil {
			return seconds, err
		}
		times[turn%2], answers[turn%2] = append(times[turn%2], elapsed), fmt.Sprint(rows)
	}
	if answers[0] != answers[1] {
		return seconds, errors.New("it has another answer on stored tables")
	}
	return [2]float64{median(times[0][1:]).Seconds(), median(times[1][1:]).Seconds()}, nil
}
