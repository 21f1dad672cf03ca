package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// psql runs the command that the server's start-up line gives.
func psql(t *testing.T, p *process, arguments ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("psql"); err != nil && os.Getenv("CI") == "" {
		t.Skip("psql is not installed")
	}
	advice := strings.Fields(regexp.MustCompile(`psql .* -U postgres`).FindString(p.startUp))
	if len(advice) == 0 {
		t.Fatalf("the log does not say how to connect:\n%s", p.startUp)
	}
	output, err := exec.CommandContext(t.Context(), advice[0],
		append(append(advice[1:], "-X", "-A", "-w"), arguments...)...).CombinedOutput()
	return string(output), err
}

func TestQuickStartWithPsql(t *testing.T) {
	output, err := psql(t, launch(t, "examples/shop"), "-c",
		"SELECT name, age(born), array_cat(tags, ARRAY['vip']) FROM customers")
	want := strings.ReplaceAll(regexp.QuoteMeta(`name|age|array_cat
Amara|AGE|{newsletter,early,vip}
Björn|AGE|{wholesale,vip}
Chen|AGE|{vip}
Dolores|AGE|{newsletter,vip}
Emre|AGE|{vip}
Farah||{wholesale,early,vip}
Grace|AGE|{gift,vip}
Hiro|AGE|{newsletter,gift,vip}
(8 rows)
`), "AGE", `\d+ years( \d+ mons?)?( \d+ days?)?`)
	if err != nil || !regexp.MustCompile("^"+want+"$").MatchString(output) {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestPacksAreSwitchedForOneConnection(t *testing.T) {
	const (
		arrayCat = `SELECT array_cat('{1,2}'::int[], '{}')`
		age      = `SELECT age(timestamp '2001-04-10', timestamp '1957-06-13')`
	)
	p := launch(t, "--packs", "")
	first, second := p.connect(t), p.connect(t)
	wantText(t, first, arrayCat, "42883")
	wantText(t, first, age, "42883")
	wantText(t, first, `SELECT array_length(ARRAY[1] || 2, 1)`, "2")

	wantText(t, first, `SET pgspark.packs = 'postgres'`, "")
	wantText(t, first, arrayCat, "{1,2}")
	wantText(t, first, age, "43 years 9 mons 27 days")
	wantText(t, second, arrayCat, "42883")

	third, err := pgx.Connect(t.Context(), p.url("")+"?options=-c%20pgspark.packs%3Dpresto")
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, third, `SELECT to_base(255, 16)`, "ff")
	if output, _ := psql(t, p, "-c", "SELECT to_base(255, 16)"); !regexp.MustCompile(`HINT: .*presto`).MatchString(output) {
		t.Errorf("no hint names the pack:\n%s", output)
	}
}

func TestChangedFilesAreReadAnew(t *testing.T) {
	dir := t.TempDir()
	put := func(table, path string) {
		t.Helper()
		data, err := os.ReadFile("../examples/shop/" + table + ".parquet")
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, path), data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "parts"), 0o750); err != nil {
		t.Fatal(err)
	}
	put("customers", "Things.parquet")
	put("orders", "parts/1.parquet")
	conn := launch(t, dir).connect(t)

	// The driver keeps this statement prepared, so its plan must not outlive the files.
	count := func(want int) {
		t.Helper()
		var got int
		if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM parts WHERE id <= $1", 10).Scan(&got); err != nil ||
			got != want {
			t.Errorf("counted %d, %v; want %d", got, err, want)
		}
	}
	count(10)
	put("orders", "parts/2.parquet")
	count(20)

	wantText(t, conn, "SELECT name FROM things WHERE id = 5", "Emre")
	put("products", "Things.parquet")
	wantText(t, conn, "SELECT name, price FROM things WHERE id = 5", "Kettle|49.90")
	if err := os.Remove(filepath.Join(dir, "Things.parquet")); err != nil {
		t.Fatal(err)
	}
	wantText(t, conn, "SELECT count(*) FROM things", "58P01")
	count(20)
}

func TestPasswordIsRequiredOnceSet(t *testing.T) {
	t.Setenv("PGSPARKD_PASSWORD", "right")
	p := launch(t)
	for password, want := range map[string]string{"right": "<nil>", "wrong": "28P01"} {
		if _, err := pgx.Connect(t.Context(), p.url(password)); describeError(err) != want {
			t.Errorf("the %s password gave %v", password, err)
		}
	}
	t.Setenv("PGPASSWORD", "right")
	if output, err := psql(t, p, "-tc", "SELECT current_user"); output != "postgres\n" {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestStartUpRefusals(t *testing.T) {
	for arguments, want := range map[string]string{
		"--listen :0":                        "needs a password",
		"--listen " + launch(t).address:      "choose another port",
		"--require-tls":                      "--tls-cert",
		"--tls-cert go.mod --tls-key go.mod": "cannot use the certificate",
		"--stall-timeout 10":                 "such as 500ms",
		"--packs nosuch":                     "nosuch",
		"--spark cluster":                    "give sc://HOST:PORT",
		"missing.parquet":                    "missing.parquet",
	} {
		server := command(t, strings.Fields(arguments)...)
		if output, err := server.CombinedOutput(); server.ProcessState.ExitCode() <= 0 ||
			!strings.Contains(string(output), want) {
			t.Errorf("%s: %v\n%s", arguments, err, output)
		}
	}
}

func TestShutdownTellsClients(t *testing.T) {
	p := launch(t, "--drain-timeout", "200ms")
	if !strings.Contains(p.startUp, "lasts until exit") {
		t.Errorf("a server with --data none gave no warning:\n%s", p.startUp)
	}
	running := p.connect(t).PgConn().Exec(t.Context(), "SELECT pg_sleep(600)")
	watcher := p.connect(t)
	eventually(t, "it to run", func() bool { return textOf(t, watcher, "SELECT count(*) FROM pgspark.queries") == "2" })
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if _, err := running.ReadAll(); describeError(err) != "57P01" {
		t.Errorf("the running statement ended with %v", err)
	}
	if err := p.Wait(); err != nil {
		t.Errorf("the server exited with %v", err)
	}
}

func TestMemoryLimitFailsOnlyTheQuery(t *testing.T) {
	conn := launch(t, "--memory-limit", "32MB", "examples/shop").connect(t)
	wantText(t, conn, "SELECT length(string_agg(md5(n::text), '')) FROM generate_series(1, 5000000) n", "53200")
	wantText(t, conn, "SELECT count(DISTINCT customer_id) FROM orders", "8")
}
