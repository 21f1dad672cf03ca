package integration

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/examples/linalg"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/python"
	"github.com/pgsparkd/pgsparkd/server"
)

// readAll returns the files that match patterns in the repository, by their paths.
func readAll(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob("../" + pattern)
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[strings.TrimPrefix(path, "../")] = string(text)
		}
	}
	return files
}

func manual(t *testing.T) map[string]string { return readAll(t, "README.md", "docs/*.md") }

// captured returns what the pattern's one group matches, each time.
func captured(pattern, text string) (list []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		list = append(list, match[1])
	}
	return list
}

func fenced(language, page string) []string { return captured("(?s)```"+language+"\n(.*?)```", page) }

// A page's SQL runs in one session on examples/shop. Lines that start with "--> " are the rows of a block's last statement.
func TestSQLInTheManualRuns(t *testing.T) {
	interpreter := cmp.Or(os.Getenv("TEST_PYTHON"), "python3")
	for name, page := range manual(t) {
		blocks := slices.Concat(captured(`(?m)^    psql .* -c "(.*)"$`, page), fenced("sql", page))
		if blocks == nil || name == programsPage {
			continue
		}
		t.Run(name, func(t *testing.T) {
			srv, err := server.Start(server.Config{
				Listen: "127.0.0.1:0", Paths: []string{"../examples/shop"}, DataDir: t.TempDir(),
				DefaultPacks: "postgres,python",
				Packs:        slices.Concat(builtInPacks[1:], []extensions.Pack{linalg.Pack, python.With(interpreter)}),
			})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = srv.Shutdown(context.Background()) }()
			conn := (&process{address: srv.Addr().String()}).connect(t)
			for _, block := range blocks {
				if strings.Contains(block, "LANGUAGE python") && os.Getenv("CI") == "" &&
					exec.CommandContext(t.Context(), interpreter, "-c", "import pyarrow").Run() != nil {
					t.Skipf("%s cannot import pyarrow: name another with TEST_PYTHON", interpreter)
				}
				if rows := captured(`(?m)^--> (.*)$`, block); rows != nil {
					wantText(t, conn, block, strings.Join(rows, "\n"))
				} else if _, err := conn.Exec(t.Context(), block); err != nil {
					t.Errorf("%s\n%v", block, err)
				}
			}
		})
	}
}

func TestGoInTheManualIsTestedCode(t *testing.T) {
	unindent := regexp.MustCompile(`(?m)^[\t ]+`)
	tested := ""
	for _, source := range readAll(t, "server/*_test.go", "examples/*/*.go", "examples/*/cmd/*/*.go") {
		tested += unindent.ReplaceAllString(source, "")
	}
	for name, page := range manual(t) {
		for _, block := range fenced("go", page) {
			if !strings.Contains(tested, unindent.ReplaceAllString(block, "")) {
				t.Errorf("%s has code that is neither in examples/ nor in the tests of server/:\n%s", name, block)
			}
		}
	}
}
