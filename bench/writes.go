package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const lineitemColumns = `l_orderkey int8, l_partkey int8, l_suppkey int8, l_linenumber int8, l_quantity numeric(15, 2),
	l_extendedprice numeric(15, 2), l_discount numeric(15, 2), l_tax numeric(15, 2), l_returnflag text, l_linestatus text,
	l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text`

// writeRace is pgsparkd with a data folder, and PostgreSQL. Each works in the schema bench_writes.
type writeRace struct {
	options
	dir, scratch string
	ours         *server
	conns        [2]*pgconn.PgConn
}

func reportWrites(ctx context.Context, o options, dir string, queries []query) (err error) {
	r := &writeRace{options: o, dir: dir}
	if r.scratch, err = os.MkdirTemp(dataRoot, "writes"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.scratch) }()
	if r.conns[1], err = pgconn.Connect(ctx, o.postgres); err != nil {
		return err
	}
	if err := r.conns[1].Exec(ctx, "CREATE SCHEMA bench_writes").Close(); err != nil {
		return err
	}
	defer func() { _ = r.conns[1].Exec(context.Background(), "DROP SCHEMA bench_writes CASCADE").Close() }()
	if on, err := firstRow(ctx, r.conns[1], "SELECT current_setting('fsync'), current_setting('synchronous_commit')"); on != "on|on" {
		return errors.Join(errors.New("PostgreSQL must have fsync and synchronous_commit on"), err)
	}
	if r.ours, err = startServer(ctx, o.binary, dir, o.threads, "--data", filepath.Join(r.scratch, "data")); err != nil {
		return err
	}
	defer r.ours.stop()
	r.conns[0] = r.ours.conn
	if err := errors.Join(r.ours.conn.Exec(ctx, "CREATE SCHEMA bench_writes").Close(), r.onBoth(ctx, "SET search_path = bench_writes")); err != nil {
		return err
	}
	fmt.Printf("writes, scale %g, %d threads, median of %d\n%-36s %11s %11s %6s\n", o.scale, o.threads, o.runs, "",
		"pgsparkd ms", "PostgreSQL", "ratio")
	for _, rows := range []int{100_000, 1_000_000} {
		if err := r.commits(ctx, rows); err != nil {
			return err
		}
	}
	for _, work := range []func(context.Context) error{
		r.copyLineitem,
		func(ctx context.Context) error { return r.transfers(ctx, 1) },
		func(ctx context.Context) error { return r.transfers(ctx, 10) },
		r.loaders,
	} {
		if err := work(ctx); err != nil {
			return err
		}
	}
	return r.storedTables(ctx, queries)
}

func firstRow(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	var values []string
	for _, value := range result.Rows[0] {
		values = append(values, string(value))
	}
	return strings.Join(values, "|"), nil
}

func (r *writeRace) onBoth(ctx context.Context, sql string) error {
	return errors.Join(r.conns[0].Exec(ctx, sql).Close(), r.conns[1].Exec(ctx, sql).Close())
}

// inTurn times work on the two servers in turn, each time after reset. Then the query check must give the same on both.
func (r *writeRace) inTurn(ctx context.Context, title, reset, check string, work raceWork) error {
	ours, theirs, err := r.timeBoth(ctx, title, reset, check, work)
	if err == nil {
		fmt.Printf("%-36s %11.0f %11.0f %6.2f\n", title, 1e3*ours, 1e3*theirs, ours/theirs)
	}
	return err
}

type raceWork func(conn *pgconn.PgConn, run int) error

// timeBoth returns the median seconds of each server.
func (r *writeRace) timeBoth(ctx context.Context, title, reset, check string, work raceWork) (ours, theirs float64, _ error) {
	var times [2][]time.Duration
	for run := range r.runs {
		for side, conn := range r.conns {
			if err := conn.Exec(ctx, reset).Close(); err != nil {
				return 0, 0, err
			}
			start := time.Now()
			if err := work(conn, run); err != nil {
				return 0, 0, fmt.Errorf("%s: %w", title, err)
			}
			times[side] = append(times[side], time.Since(start))
		}
	}
	got, ourErr := firstRow(ctx, r.conns[0], check)
	want, theirErr := firstRow(ctx, r.conns[1], check)
	if err := errors.Join(ourErr, theirErr); err != nil || got != want {
		return 0, 0, errors.Join(fmt.Errorf("%s left %s, and in PostgreSQL %s", title, got, want), err)
	}
	return median(times[0]).Seconds(), median(times[1]).Seconds(), nil
}

// commits starts with the even keys. It inserts odd ones and updates even ones, in random order.
func (r *writeRace) commits(ctx context.Context, rows int) error {
	const count = 1000
	err := r.onBoth(ctx,
		fmt.Sprintf(`DROP TABLE IF EXISTS accounts; CREATE TABLE accounts (id int8 PRIMARY KEY, balance int, note text);
		INSERT INTO accounts SELECT 2 * n, 0, 'account ' || n FROM generate_series(0, %d - 1) n; ANALYZE accounts`, rows))
	keys := rand.New(rand.NewPCG(1, 1)).Perm(rows)
	for odd, sql := range []string{"UPDATE accounts SET balance = balance + 1 WHERE id = $1", "INSERT INTO accounts VALUES ($1, 1, 'new')"} {
		if err != nil {
			break
		}
		title := fmt.Sprintf("%d commits of %s, %d rows", count, sql[:6], rows)
		err = r.inTurn(ctx, title, "DEALLOCATE ALL", "SELECT count(*), sum(id * balance) FROM accounts",
			func(conn *pgconn.PgConn, run int) error {
				_, err := conn.Prepare(ctx, "one", sql, nil)
				for i := run * count; i < (run+1)*count && err == nil; i++ {
					_, err = conn.ExecPrepared(ctx, "one", [][]byte{[]byte(strconv.Itoa(2*keys[i%rows] + odd))}, nil,
						nil).Close()
				}
				return err
			})
	}
	return err
}

func (r *writeRace) copyLineitem(ctx context.Context) error {
	file, err := os.Create(filepath.Join(r.scratch, "lineitem.csv"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewWriter(file)
	if _, err := r.ours.conn.CopyTo(ctx, buffered, "COPY public.lineitem TO STDOUT CSV"); errors.Join(err, buffered.Flush(), file.Sync()) != nil {
		return errors.Join(errors.New("cannot write lineitem as CSV"), err)
	}
	const check = "SELECT count(*), sum(l_orderkey), sum(l_extendedprice), max(l_shipdate), sum(length(l_comment)) FROM loaded"
	err = r.inTurn(ctx, "COPY of lineitem", "DROP TABLE IF EXISTS loaded; CREATE TABLE loaded ("+lineitemColumns+")", check,
		func(conn *pgconn.PgConn, _ int) error {
			_, err := conn.CopyFrom(ctx, io.NewSectionReader(file, 0, math.MaxInt64), "COPY loaded FROM STDIN CSV")
			return err
		})
	return errors.Join(err, r.onBoth(ctx, "DROP TABLE loaded"))
}
