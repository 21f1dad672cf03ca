package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// workshop is a folder outside the checkout, with a module cache of its own.
type workshop struct {
	dir string
	env []string
}

func (w workshop) run(t *testing.T, dir string, arguments ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), arguments[0], arguments[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), w.env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", arguments, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestInstalling(t *testing.T) {
	if os.Getenv("CI") == "" && os.Getenv("TEST_INSTALL") == "" {
		t.Skip("it builds the server three times: set TEST_INSTALL")
	}
	const modulePath, version = "github.com/pgsparkd/pgsparkd", "v0.999.0"
	w := workshop{dir: t.TempDir()}
	source, archive := filepath.Join(w.dir, "source"), filepath.Join(w.dir, "pgsparkd.tar.gz")
	w.env = []string{
		"GOPROXY=file://" + w.run(t, ".", "go", "env", "GOMODCACHE") + "/cache/download," +
			w.run(t, ".", "go", "env", "GOPROXY"),
		"GOMODCACHE=" + filepath.Join(w.dir, "modules"), "GOFLAGS=-trimpath -modcacherw -buildvcs=false", "GOSUMDB=off",
		"GOPRIVATE=" + modulePath, "GOBIN=" + w.dir,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + source + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + modulePath,
	}
	w.run(t, "..", "tar", "-czf", archive, "--exclude=./.git", "--exclude=./bench", "--exclude=./pgsparkd", ".")
	w.run(t, w.dir, "mkdir", source)
	w.run(t, source, "tar", "-xzf", archive)
	w.run(t, source, "sh", "-ec",
		"git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm source; git tag "+version)

	serve := func(t *testing.T, binary string, arguments ...string) *process {
		cmd := exec.CommandContext(t.Context(), filepath.Join(w.dir, binary),
			append(arguments, "--listen", "127.0.0.1:0", "source/examples/shop")...)
		cmd.Dir = w.dir
		return start(t, cmd)
	}
	readme, _ := os.ReadFile("../README.md")
	firstQuery := regexp.MustCompile(`psql .* -c "(.*)"`).FindSubmatch(readme)
	for _, way := range [][3]string{{"archive", source, "./cmd/pgsparkd"}, {"git URL", w.dir, modulePath +
		"/cmd/pgsparkd@" + version}} {
		t.Run(way[0], func(t *testing.T) {
			w.run(t, way[1], "go", "install", way[2])
			if answer := textOf(t, serve(t, "pgsparkd").connect(t), string(firstQuery[1])); strings.Count(answer, "vip}") != 8 {
				t.Errorf("the README's first query gave %s", answer)
			}
		})
	}
	if shown := w.run(t, w.dir, "./pgsparkd", "--version"); !strings.Contains(shown, version) {
		t.Errorf("--version gave %s", shown)
	}

	t.Run("a pack in its own module", func(t *testing.T) {
		own := filepath.Join(w.dir, "own")
		if err := os.CopyFS(own, os.DirFS("testdata/own_pack")); err != nil {
			t.Fatal(err)
		}
		w.run(t, own, "sh", "-ec", "go mod init example.com/greeter; go get "+modulePath+"@"+version+"; go install -mod=mod .")
		wantText(t, serve(t, "greeter", "--packs", "postgres,greetings").connect(t),
			"SELECT greet(name) FROM customers WHERE id = 5", "Hello, Emre")
	})
}
