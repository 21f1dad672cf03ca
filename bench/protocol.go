package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// protocolRace is pgsparkd and PostgreSQL, in that order.
type protocolRace struct {
	options
	sides [2]*server
	urls  [2]string
}

func reportProtocol(ctx context.Context, o options, dir string) error {
	ours, err := startServer(ctx, o.binary, dir, o.threads)
	if err != nil {
		return err
	}
	defer ours.stop()
	theirs, err := openPostgres(ctx, o.protocol)
	if err != nil {
		return err
	}
	defer theirs.close()
	r := &protocolRace{o, [2]*server{ours, theirs.server}, [2]string{ours.url, o.protocol}}
	if err := r.shortQueries(ctx); err != nil {
		return err
	}
	if err := theirs.load(ctx, ours, "lineitem", millionRows); err != nil {
		return err
	}
	if err := r.largeResult(ctx); err != nil {
		return err
	}
	return r.cancels(ctx)
}

func (r *protocolRace) shortQueries(ctx context.Context) error {
	const table = postgresSchema + ".accounts"
	for _, side := range r.sides {
		err := side.conn.Exec(ctx,
			"CREATE SCHEMA IF NOT EXISTS "+postgresSchema+"; CREATE TABLE "+table+` (id int PRIMARY KEY, balance int);
			INSERT INTO `+table+" SELECT n, n % 1000 FROM generate_series(1, 100000) n; ANALYZE "+table).Close()
		if err != nil {
			return err
		}
	}
	fmt.Printf("%-64s %9s %10s %6s\n", "pgbench -M prepared, each second", "pgsparkd", "PostgreSQL", "ratio")
	for _, sql := range []string{"SELECT :id::int + 1", "SELECT balance FROM " + table + " WHERE id = :id"} {
		for _, clients := range []int{1, 16} {
			var each [2][]time.Duration
			for turn := range 2 * r.runs {
				elapsed, err := pgbench(ctx, r.urls[turn%2], sql, clients)
				if err != nil {
					return err
				}
				each[turn%2] = append(each[turn%2], elapsed)
			}
			ours, theirs := 1/median(each[0]).Seconds(), 1/median(each[1]).Seconds()
			fmt.Printf("%2d x %-59s %9.0f %10.0f %6.2f\n", clients, sql, ours, theirs, ours/theirs)
		}
	}
	return nil
}

var pgbenchRate = regexp.MustCompile(`tps = ([0-9.]+)`)

// pgbench returns the time from one answer to the next, over all clients.
func pgbench(ctx context.Context, url, sql string, clients int) (time.Duration, error) {
	command := exec.CommandContext(ctx, "pgbench", "-n", "-M", "prepared", "-T", "2", "-c", strconv.Itoa(clients),
		"-f", "-", url)
	command.Stdin = strings.NewReader("\\set id random(1, 100000)\n" + sql + ";\n")
	output, err := command.CombinedOutput()
	found := pgbenchRate.FindSubmatch(output)
	if err != nil || found == nil {
		return 0, errors.Join(fmt.Errorf("pgbench: %s", output), err)
	}
	rate, err := strconv.ParseFloat(string(found[1]), 64)
	return time.Duration(float64(time.Second) / rate), err
}

const millionRows = "SELECT * FROM lineitem LIMIT 1000000"

// stream reads a result without keeping it, and returns its size.
func stream(ctx context.Context, conn *pgconn.PgConn, sql string) (rows, bytes int, err error) {
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	for ; result.NextRow(); rows++ {
		for _, value := range result.Values() {
			bytes += len(value)
		}
	}
	_, err = result.Close()
	return rows, bytes, err
}

func (r *protocolRace) largeResult(ctx context.Context) error {
	var times [2][]time.Duration
	var sizes [2][2]int
	for turn := range 2 * r.runs {
		start := time.Now()
		rows, bytes, err := stream(ctx, r.sides[turn%2].conn, millionRows)
		if err != nil {
			return err
		}
		times[turn%2], sizes[turn%2] = append(times[turn%2], time.Since(start)), [2]int{rows, bytes}
	}
	if sizes[0] != sizes[1] {
		return fmt.Errorf("the rows and bytes differ: %v", sizes)
	}
	ours, theirs := median(times[0]).Seconds(), median(times[1]).Seconds()
	fmt.Printf("a million rows of lineitem: pgsparkd %.0f ms, PostgreSQL %.0f ms, %.1f times as fast\n", 1e3*ours,
		1e3*theirs, theirs/ours)
	for _, copies := range []int{1, 8} { // of the same cached rows, so that only the result grows
		if _, _, err := stream(ctx, r.sides[0].conn, strings.Repeat("("+millionRows+") UNION ALL ", copies-1)+"("+
			millionRows+")"); err != nil {
			return err
		}
		fmt.Printf("the server's peak after %d million rows: %d MB\n", copies, residentPeak(r.sides[0].process.Process.Pid)>>20)
	}
	return nil
}

// slowQueries each spend seconds in one operator.
var slowQueries = [][2]string{
	{"scan", "SELECT count(*) FROM lineitem WHERE md5(md5(md5(l_comment))) = ''"},
	{"function in FROM", "SELECT count(*) FROM generate_series(1, 1e11::int8)"},
	{
		"join, building", "SELECT count(*) FROM lineitem a FULL JOIN (TABLE lineitem UNION ALL TABLE lineitem) b ON a.l_comment = b.l_comment",
	},
	{
		"join, probing", "SELECT count(*) FROM lineitem a JOIN lineitem b ON a.l_linenumber = b.l_linenumber AND a.l_tax < b.l_tax",
	},
	{"nested loop", "SELECT count(*) FROM orders a, orders b WHERE a.o_totalprice + b.o_totalprice < 0"},
	{"aggregate", "SELECT count(*) FROM (SELECT DISTINCT l_comment, l_partkey, n FROM lineitem, generate_series(1, 3) n) d"},
	{"ordered aggregate", "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY l_comment) FROM lineitem"},
	{"sort", "SELECT l_orderkey FROM lineitem, generate_series(1, 2) n ORDER BY l_comment, l_tax::float8, n OFFSET 1e9"},
	{"window", "SELECT max(s) FROM (SELECT stddev(l_tax) OVER (ORDER BY l_comment ROWS 100 PRECEDING) s FROM lineitem) w"},
	{"recursion", "WITH RECURSIVE r(n) AS (SELECT 1::int8 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r"},
	{
		"subquery for each row",
		"SELECT max((SELECT o_orderkey FROM orders WHERE o_totalprice > l_extendedprice + 1e6 LIMIT 1)) FROM lineitem",
	},
}

func (r *protocolRace) cancels(ctx context.Context) error {
	fmt.Println("cancelled at several moments, the slowest in ms")
	for _, q := range slowQueries {
		var slowest time.Duration
		for _, after := range []int{100, 300, 600, 1000, 1500} {
			delay, err := cancelAfter(ctx, r.sides[0].conn, q[1], time.Duration(after)*time.Millisecond)
			if err != nil {
				return fmt.Errorf("%s: %w", q[0], err)
			}
			slowest = max(slowest, delay)
		}
		if slowest == 0 {
			fmt.Fprintln(os.Stderr, q[0], "ended before it was cancelled")
		}
		fmt.Printf("%-24s %6.1f\n", q[0], 1e3*slowest.Seconds())
	}
	return nil
}

// cancelAfter returns the time from the request to the error, or 0 if the query was done first.
func cancelAfter(ctx context.Context, conn *pgconn.PgConn, sql string, wait time.Duration) (time.Duration, error) {
	requested := make(chan time.Time, 1)
	timer := time.AfterFunc(wait, func() {
		requested <- time.Now()
		_ = conn.CancelRequest(ctx) // if it fails, so does the measurement
	})
	defer timer.Stop()
	err := conn.Exec(ctx, sql).Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "57014" {
		return time.Since(<-requested), nil
	}
	return 0, err
}
