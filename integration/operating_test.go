package integration

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// eventually waits for what another connection or process is about to bring about.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func (p *process) awaitLog(t *testing.T, text string) string {
	t.Helper()
	eventually(t, text, func() bool { return strings.Contains(p.log.String(), text) })
	return p.log.String()
}

func (p *process) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + regexp.MustCompile(`http=(\S+)`).FindStringSubmatch(p.startUp)[1] + path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestVersionAndHealthCheck(t *testing.T) {
	if output, err := command(t, "--version").Output(); err != nil || !regexp.MustCompile(`^pgsparkd \S+ \(go`).Match(output) {
		t.Errorf("--version: %v %s", err, output)
	}
	p := launch(t)
	if output, err := command(t, "--health-check", "--listen", p.address).CombinedOutput(); err != nil {
		t.Errorf("a running server: %v %s", err, output)
	}
	_ = p.Process.Signal(syscall.SIGINT)
	if err := p.Wait(); err != nil || strings.Contains(p.startUp, "http=") {
		t.Errorf("%v\n%s", err, p.startUp)
	}
	if command(t, "--health-check", "--listen", p.address).Run() == nil {
		t.Error("a server that has stopped is healthy")
	}
}

func TestMetricsAndProfiles(t *testing.T) {
	p := launch(t, "--http", "127.0.0.1:0")
	conn := p.connect(t)
	wantText(t, conn, "SELECT 1 / 0", "22012")
	wantText(t, conn, "BEGIN", "")
	_, metrics := p.get(t, "/metrics")
	for _, want := range []string{
		`pgsparkd_errors_total{sqlstate="22012"} 1`, `pgsparkd_sessions{state="idle in transaction"} 1`, "pgsparkd_query_duration_seconds_count 2", "pgsparkd_sessions_total 1", "go_goroutines",
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("no %s in\n%s", want, metrics)
		}
	}
	for path, want := range map[string]string{"/healthz": "ok", "/debug/pprof/goroutine?debug=1": "wire.(*conn).serve"} {
		if status, body := p.get(t, path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
}

func TestSlowQueriesAreLoggedAsText(t *testing.T) {
	const slow = "SELECT pg_sleep(1.1) /* \"}\n{\"forged\": 1 */"
	p := launch(t, "--log-format", "json", "--slow-query", "1s")
	conn := p.connect(t)
	wantText(t, conn, "SELECT 'quick'", "quick")
	wantText(t, conn, slow, "")
	var entry struct {
		Message, Query, User string
		MS                   float64
	}
	log := p.awaitLog(t, "slow query")
	if err := json.Unmarshal([]byte(log), &entry); err != nil || entry.Query != slow || entry.User != "postgres" ||
		entry.MS < 1100 {
		t.Errorf("%v\n%s", err, log)
	}
}

func TestProgressIsShown(t *testing.T) {
	p := launch(t, "examples/shop")
	watcher := p.connect(t)
	p.connect(t).PgConn().Exec(t.Context(), "SELECT pg_sleep(600 + count(*)) FROM customers")
	eventually(t, "the scan's progress", func() bool {
		return textOf(t, watcher,
			"SELECT rows_scanned, rows_to_scan, elapsed > '0', usename FROM pgspark.queries WHERE pid <> pg_backend_pid()") == "8|8|t|postgres"
	})
}

func TestDrainLetsWorkFinish(t *testing.T) {
	p := launch(t, "--http", "127.0.0.1:0", "--drain-timeout", "1m")
	idle, writer := p.connect(t), p.connect(t)
	wantText(t, writer, "BEGIN; CREATE TABLE t AS SELECT 1 AS n", "")
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantEnded(t, idle, "57P01")
	if status, _ := p.get(t, "/healthz"); status != http.StatusServiceUnavailable {
		t.Errorf("the health check gave %d", status)
	}
	if _, err := pgx.Connect(t.Context(), p.url("")); err == nil {
		t.Error("a new client got in")
	}
	wantText(t, writer, "SELECT pg_sleep(0.3); COMMIT; SELECT n FROM t", "1")
	if err := p.Wait(); err != nil {
		t.Errorf("the server exited with %v", err)
	}
}

// wantEnded waits for the error with which the server ends a session.
func wantEnded(t *testing.T, conn *pgx.Conn, code string) {
	t.Helper()
	if err := conn.PgConn().WaitForNotification(t.Context()); describeError(err) != code {
		t.Errorf("the session ended with %v, not %s", err, code)
	}
}
