package integration

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "pgsparkd"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	// Servers inherit these. None may keep data in the user's own folders.
	for name, value := range map[string]string{
		"PGSPARKD_VALIDATE_PLANS": "1",
		"PGSPARKD_DATA":           "none",
		"GORACE":                  "halt_on_error=1",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var buildBinary = sync.OnceValue(func() error {
	race := fmt.Sprint("-race=", os.Getenv("TEST_RACE") != "")
	if output, err := exec.Command("go", "build", race, "-o", buildDir, "../cmd/pgsparkd").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

// command is the real binary, run from the repository's root on a free port.
func command(t *testing.T, arguments ...string) *exec.Cmd {
	t.Helper()
	if err := buildBinary(); err != nil {
		t.Fatal(err)
	}
	// A server that should have exited fails its test, and does not hang the run.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, filepath.Join(buildDir, "pgsparkd"),
		append([]string{"--listen", "127.0.0.1:0"}, arguments...)...)
	cmd.Dir = ".."
	return cmd
}

// process is a running binary.
type process struct {
	*exec.Cmd
	address string
	startUp string       // the log, up to the line that says how to connect
	log     lockedBuffer // the rest of it
}

type lockedBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func launch(t *testing.T, arguments ...string) *process {
	t.Helper()
	return start(t, command(t, arguments...))
}

var listening = regexp.MustCompile(`listen(?:=|":")([^"\s]+)`)

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd}
	log, err := p.StderrPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.Wait()
		if strings.Contains(p.log.String(), "DATA RACE") {
			t.Error(p.log.String())
		}
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		p.startUp += lines.Text() + "\n"
		if ready := listening.FindStringSubmatch(lines.Text()); ready != nil {
			p.address = ready[1]
			go func() { _, _ = io.Copy(&p.log, log) }()
			return p
		}
	}
	t.Fatalf("the server did not start:\n%s", p.startUp)
	return nil
}

func (p *process) url(password string) string {
	return "postgres://postgres:" + password + "@" + p.address + "/postgres"
}

func (p *process) connect(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.url(""))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

// textOf returns the text of each row, or the SQLSTATE of an error.
func textOf(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		return describeError(err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, string(bytes.Join(row, []byte("|"))))
	}
	return strings.Join(lines, "\n")
}

func describeError(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func wantText(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := textOf(t, conn, sql); got != want {
		t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}
