package integration

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// programsPage has a test of its own, since its statement needs a pack that its commands build.
const programsPage = "docs/programs.md"

func TestTheManualsFirstProgram(t *testing.T) {
	page := manual(t)[programsPage]
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	w := workshop{dir: t.TempDir()}
	w.run(t, w.dir, "ln", "-s", checkout, "pgsparkd")
	w.run(t, w.dir, "mkdir", "-m", "755", "packs", "greetings")
	p := launch(t, "--pack-dir", filepath.Join(w.dir, "packs"), "examples/shop")
	module := filepath.Join(w.dir, "greetings")
	w.run(t, module, "go", "mod", "init", "example.com/greetings")
	if err := os.WriteFile(filepath.Join(module, "main.go"), []byte(fenced("go", page)[0]), 0o600); err != nil {
		t.Fatal(err)
	}

	commands := strings.Split(strings.TrimSpace(fenced("sh", page)[0]), "\n")
	if len(commands) != 3 {
		t.Fatalf("the manual takes %d commands", len(commands))
	}
	for _, command := range commands[:2] {
		w.run(t, module, "sh", "-ec", "umask 022; CGO_ENABLED=0 "+command)
	}
	query := captured(`^psql .* -c "(.*)"$`, commands[2])[0]
	// A new session waits up to a second for the pack, which a busy machine may need longer to load.
	for deadline := time.Now().Add(20 * time.Second); !strings.Contains(p.log.String(), "loaded a pack") &&
		time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	wantText(t, p.connect(t), query, "Hello, Ada")

	t.Run("the example's own tests", func(t *testing.T) {
		w.run(t, module, "cp", "-R", filepath.Join(checkout, "examples/greetings")+"/.", ".")
		w.run(t, module, "go", "test", ".")
	})
}

func TestWorkersDieWithTheServer(t *testing.T) {
	interpreter := cmp.Or(os.Getenv("TEST_PYTHON"), "python3")
	if _, err := exec.LookPath(interpreter); runtime.GOOS != "linux" || err != nil && os.Getenv("CI") == "" {
		t.Skipf("it needs Linux and %s: name another with TEST_PYTHON", interpreter)
	}
	p := launch(t, "--packs", "postgres,python", "--python", interpreter)
	conn, started := p.connect(t), filepath.Join(t.TempDir(), "started")
	// The sum never lets another thread of Python run, so the worker cannot notice anything by itself.
	wantText(t, conn, fmt.Sprintf(`CREATE FUNCTION busy() RETURNS int LANGUAGE python AS $$
import itertools, os
os.symlink(str(os.getpid()), %q)
return sum(itertools.repeat(0))$$`, started), "")
	ended := make(chan string)
	go func() { ended <- textOf(t, conn, "SELECT busy()") }()

	await := func(what string, holds func() bool) {
		for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the worker has not %s", what)
			}
		}
	}
	var pid string
	await("started", func() bool {
		pid, _ = os.Readlink(started)
		return pid != ""
	})
	if err := p.Process.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-ended
	await("ended", func() bool {
		status, err := os.ReadFile("/proc/" + pid + "/status")
		return err != nil || strings.Contains(string(status), "(zombie)")
	})
}
