package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"
)

const (
	soakClients, soakAccounts, soakBalance = 200, 100, 1000
	soakStall                              = 20 * time.Second
)

// soak is many clients that behave well and badly, against one server.
type soak struct {
	server  *server
	monitor string
	queries []query
	answers [][]row
	// transfers counts the commits that were acknowledged, each of which added a row to the journal.
	transfers atomic.Int64

	mutex sync.Mutex
	done  map[string]int
}

// deed is one thing that a client does. It may leave the connection closed.
type deed struct {
	name   string
	weight int
	do     func(*soak, context.Context, *pgconn.PgConn) error
}

var deeds = []deed{
	{"small queries", 60, (*soak).smallQuery}, {"balance checks", 15, (*soak).checkBalance},
	{"transfers", 12, (*soak).transfer}, {"temporary tables", 3, (*soak).useTemporary},
	{"cancels", 3, (*soak).cancel}, {"dropped sockets", 4, (*soak).drop}, {"stalled readers", 1, (*soak).stall},
	{"TPC-H queries", 1, (*soak).analyze},
}

func reportSoak(ctx context.Context, o options, dir string, queries []query) (err error) {
	s := &soak{queries: queries, done: map[string]int{}}
	data, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(data)) }()
	if s.monitor, err = freeAddress(ctx); err != nil {
		return err
	}
	if s.server, err = startServer(ctx, o.binary, dir, o.threads, "--data", data, "--http", s.monitor, "--stall-timeout", soakStall.String(), "--slow-query", "0"); err != nil {
		return err
	}
	defer func() {
		s.server.stop()
		if err != nil {
			fmt.Print(s.server.process.Stderr)
		}
	}()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	before, err := s.resources(ctx)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	for range soakClients {
		group.Go(func() error { return s.client(running, time.Now().Add(o.soak)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := errors.Join(expect(ctx, s.server.conn, "SELECT count(*) FROM journal", fmt.Sprint(s.transfers.Load())), s.checkBalance(ctx, s.server.conn)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.done)) {
		fmt.Printf("%8d %s\n", s.done[name], name)
	}
	if err := expect(ctx, s.server.conn, "TRUNCATE journal", ""); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // for the sessions to end
	after, err := s.resources(ctx)
	fmt.Printf("%d clients for %s, no wrong answer\nbefore: %s\nafter:  %s\n", soakClients, o.soak, before, after)
	if err == nil && (after.goroutines > before.goroutines || after.descriptors > before.descriptors ||
		after.heap > before.heap*1.1+8<<20) {
		return errors.New("the server holds more than it did")
	}
	return err
}

// prepare notes what each query gives when it runs alone, which also fills the cache.
func (s *soak) prepare(ctx context.Context) error {
	for _, q := range s.queries {
		answer, _, err := s.server.run(ctx, q.text)
		s.answers = append(s.answers, answer)
		if err != nil {
			return err
		}
	}
	return expect(ctx, s.server.conn,
		fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE TABLE journal (amount int);
		INSERT INTO accounts SELECT n, %d FROM generate_series(1, %d) n`, soakBalance, soakAccounts), "")
}

func (s *soak) client(ctx context.Context, until time.Time) (err error) {
	const meanPause = 500 * time.Millisecond
	var choices []deed
	for _, d := range deeds {
		choices = append(choices, slices.Repeat([]deed{d}, d.weight)...)
	}
	var conn *pgconn.PgConn
	for time.Now().Before(until) {
		if conn == nil || conn.IsClosed() {
			if conn, err = pgconn.Connect(ctx, s.server.url); err != nil {
				return err
			}
		}
		time.Sleep(rand.N(2 * meanPause))
		d := choices[rand.N(len(choices))]
		if err := d.do(s, ctx, conn); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		s.mutex.Lock()
		s.done[d.name]++
		s.mutex.Unlock()
	}
	return conn.Close(ctx)
}

// expect checks the first value of the last result, which is "" if there is none.
func expect(ctx context.Context, conn *pgconn.PgConn, sql, want string) error {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return fmt.Errorf("%s: %w", sql, err)
	}
	got := ""
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		got = string(rows[0][0])
	}
	if got != want {
		return fmt.Errorf("%s gave %q, not %q", sql, got, want)
	}
	return nil
}

func (*soak) smallQuery(ctx context.Context, conn *pgconn.PgConn) error {
	n := 1 + rand.N(10_000)
	result := conn.ExecParams(ctx, "SELECT sum(n) FROM generate_series(1, $1::int) n", [][]byte{[]byte(strconv.Itoa(n))},
		nil, nil, nil).Read()
	if result.Err == nil && string(result.Rows[0][0]) != strconv.Itoa(n*(n+1)/2) {
		return fmt.Errorf("the sum up to %d is not %s", n, result.Rows[0][0])
	}
	return result.Err
}

func (*soak) checkBalance(ctx context.Context, conn *pgconn.PgConn) error {
	return expect(ctx, conn, "SELECT sum(balance) FROM accounts", strconv.Itoa(soakAccounts*soakBalance))
}

func changeBalance(amount int) string {
	return fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d;", amount, 1+rand.N(soakAccounts))
}

func (s *soak) transfer(ctx context.Context, conn *pgconn.PgConn) error {
	amount := rand.N(100)
	s.transfers.Add(1)
	return expect(ctx, conn, fmt.Sprintf("BEGIN; %s %s INSERT INTO journal VALUES (%d); COMMIT", changeBalance(-amount),
		changeBalance(amount), amount), "")
}

func (*soak) useTemporary(ctx context.Context, conn *pgconn.PgConn) error {
	return expect(ctx, conn,
		"DROP TABLE IF EXISTS scratch; CREATE TEMP TABLE scratch AS SELECT n FROM generate_series(1, 5000) n; SELECT count(DISTINCT n) FROM scratch", "5000")
}

const (
	endlessQuery = "SELECT count(*) FROM generate_series(1, 1e15::int8) n WHERE n % 7 = 9"
	longResult   = "SELECT n, repeat('x', 1000) FROM generate_series(1, 1000000) n"
)

// cancel asks again until the query ends, since a request that overtakes its query does nothing.
// Those are answered before the next query is sent.
func (*soak) cancel(ctx context.Context, conn *pgconn.PgConn) error {
	ended := make(chan error)
	go func() { ended <- expect(ctx, conn, endlessQuery, "") }()
	for {
		select {
		case err := <-ended:
			if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "57014" {
				return nil
			}
			return fmt.Errorf("it was not cancelled: %w", err)
		case <-time.After(10*time.Millisecond + rand.N(50*time.Millisecond)):
			if err := conn.CancelRequest(ctx); err != nil {
				return errors.Join(err, <-ended)
			}
		}
	}
}

// abandon sends a query, reads nothing for a while, and closes the socket without a word.
func abandon(conn *pgconn.PgConn, sql string, after time.Duration) error {
	raw, err := conn.Hijack()
	if err != nil {
		return err
	}
	raw.Frontend.Send(&pgproto3.Query{String: sql})
	err = raw.Frontend.Flush()
	time.Sleep(after)
	return errors.Join(err, raw.Conn.Close())
}

func (*soak) drop(_ context.Context, conn *pgconn.PgConn) error {
	halfDone := []string{
		endlessQuery, longResult, "BEGIN;" + changeBalance(1), "COPY journal FROM STDIN",
		"BEGIN; DECLARE c CURSOR FOR " + longResult + "; FETCH 10 FROM c",
	}
	return abandon(conn, halfDone[rand.N(len(halfDone))], rand.N(50*time.Millisecond))
}

// stall outlasts the server's patience half of the time.
func (*soak) stall(_ context.Context, conn *pgconn.PgConn) error {
	return abandon(conn, longResult, rand.N(2*soakStall))
}

func (s *soak) analyze(ctx context.Context, conn *pgconn.PgConn) error {
	i := rand.N(len(s.queries))
	answer, _, err := (&server{conn: conn}).run(ctx, s.queries[i].text)
	if err == nil && !slices.EqualFunc(answer, s.answers[i], slices.Equal) {
		return fmt.Errorf("query %d gave another answer than it did alone", s.queries[i].number)
	}
	return err
}

// resources are what the server holds after a collection.
type resources struct{ goroutines, descriptors, heap, reserved float64 }

func (r resources) String() string {
	return fmt.Sprintf("%g goroutines, %g descriptors, %.1f MB of heap, %.1f MB reserved", r.goroutines, r.descriptors,
		r.heap/(1<<20), r.reserved/(1<<20))
}

func (s *soak) resources(ctx context.Context) (r resources, err error) {
	var page []byte
	// What a collection finds may be freed only by the next.
	for _, path := range []string{"/debug/pprof/heap?gc=1", "/debug/pprof/heap?gc=1", "/debug/pprof/heap?gc=1", "/metrics"} {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.monitor+path, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return r, err
		}
		if page, err = io.ReadAll(response.Body); errors.Join(err, response.Body.Close()) != nil {
			return r, err
		}
	}
	for name, to := range map[string]*float64{
		"go_goroutines": &r.goroutines, "process_open_fds": &r.descriptors, "go_memstats_heap_alloc_bytes": &r.heap, "pgsparkd_memory_reserved_bytes": &r.reserved,
	} {
		_, figure, _ := strings.Cut("\n"+string(page), "\n"+name+" ")
		if _, err := fmt.Sscan(figure, to); err != nil {
			return r, fmt.Errorf("the metric %s: %w", name, err)
		}
	}
	return r, nil
}
