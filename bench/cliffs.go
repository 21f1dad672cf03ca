package main

import (
	"bufio"
	"cmp"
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

// A cliff is a query that takes this many times as long as on DuckDB, and long enough to notice.
const cliffRatio, shortestCliff = 5, 50 * time.Millisecond

// standIns do about the work of the functions that the queries use most and DuckDB lacks.
const standIns = `
	CREATE MACRO trim_scale(n) AS n;
	CREATE MACRO justify_interval(v) AS normalized_interval(v);
	CREATE MACRO to_jsonb(value) AS to_json(value);
	CREATE MACRO to_char(day, template) AS strftime(day, '%Y-%m');
	CREATE MACRO every(b) AS bool_and(b);
	CREATE MACRO array_remove(list, item) AS list_filter(list, lambda x: x IS DISTINCT FROM item)`

// cliffHunt times the queries that the differential tester makes.
type cliffHunt struct {
	server *server
	duck   *duckDB
	// lastCliff has the times of the last query that was one.
	lastCliff      timing
	timed, skipped int
}

func reportCliffs(ctx context.Context, o options) (err error) {
	scratch, err := os.MkdirTemp("", "cliffs")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	tester, err := buildServer(ctx, scratch, "./integration/difftest/cmd/difftest")
	if err == nil && o.binary == "" {
		o.binary, err = buildServer(ctx, scratch, "./cmd/pgsparkd")
	}
	if err != nil {
		return err
	}
	var h cliffHunt
	if h.duck, err = openDuckDB(ctx, o.threads); err != nil {
		return err
	}
	defer h.duck.close()
	if err := h.duck.exec(ctx, standIns); err != nil {
		return err
	}
	if h.server, err = startServer(ctx, o.binary, scratch, o.threads, "--memory-limit", cmp.Or(o.memoryLimit, "4GB")); err != nil {
		return err
	}
	defer h.server.stop()
	err = h.serve(ctx,
		exec.CommandContext(ctx, tester, "-cliffs", "-seed", fmt.Sprint(o.seed), "-count", strconv.Itoa(o.cliffs)))
	fmt.Printf("%d queries timed, with those tried in shrinking; %d left out, which failed or were slow on DuckDB\n",
		h.timed, h.skipped)
	return err
}

// serve does what the tester asks, until it ends.
func (h *cliffHunt) serve(ctx context.Context, tester *exec.Cmd) error {
	tester.Stderr = os.Stderr
	answers, inErr := tester.StdinPipe()
	requests, outErr := tester.StdoutPipe()
	if err := cmp.Or(inErr, outErr, tester.Start()); err != nil {
		return err
	}
	lines := bufio.NewScanner(requests)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		var err error
		switch verb, sql, _ := strings.Cut(lines.Text(), " "); verb {
		case "run":
			err = cmp.Or(h.server.conn.Exec(ctx, sql).Close(), h.duck.exec(ctx, withDuckLists(sql)))
		case "time":
			_, err = fmt.Fprintln(answers, h.isCliff(ctx, sql))
		default:
			t := h.lastCliff
			fmt.Printf("%v against %v, %s\n", t.server.Round(time.Millisecond), t.duck.Round(time.Millisecond), sql)
		}
		if err != nil {
			_ = tester.Process.Kill()
			return err
		}
	}
	return cmp.Or(lines.Err(), tester.Wait())
}

var arrayLiteral = regexp.MustCompile(`'\{([^']*)\}'`)

func withDuckLists(sql string) string { return arrayLiteral.ReplaceAllString(sql, "'[$1]'") }

// isCliff has both engines compute all rows and send none. The server gets a second try, unless it timed out.
func (h *cliffHunt) isCliff(ctx context.Context, query string) bool {
	query = "SELECT * FROM (" + query + ") whole OFFSET 1000000000"
	duckCtx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_, duck, err := h.duck.run(duckCtx, withDuckLists(query))
	allowed := max(cliffRatio*duck, shortestCliff)
	best := 3 * allowed
	if err == nil {
		err = h.server.conn.Exec(ctx, fmt.Sprint("SET statement_timeout = ", best.Milliseconds())).Close()
	}
	for try := 0; try < 2 && err == nil && best > allowed; try++ {
		start := time.Now()
		_, _, err = h.server.run(ctx, query)
		best = min(best, time.Since(start))
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == queryCanceled {
			err = nil
			break
		}
	}
	if err != nil {
		h.skipped++
		return false
	}
	h.timed++
	if best > allowed {
		h.lastCliff = timing{best, duck}
	}
	return best > allowed
}
