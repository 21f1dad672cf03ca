package integration

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/jackc/pgx/v5"

	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
)

const sparkToken = "a;secret"

// sparkCluster is a real Spark with two executors of one core each, which asks for a token.
type sparkCluster struct {
	address, dir string
	driver       *exec.Cmd
	client       *sparkconnect.Client
}

func unusedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func (c *sparkCluster) url() string { return "sc://" + c.address + "/;token=a%3Bsecret" }

func (c *sparkCluster) start(t *testing.T, arguments ...string) {
	t.Helper()
	home := outside(t, "TEST_SPARK_HOME")
	script, _ := filepath.Abs("../examples/spark/start")
	const quickStart = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	c.driver = exec.Command(script,
		append(arguments, "--driver-java-options", quickStart, "--conf", "spark.executor.extraJavaOptions="+quickStart,
			"--conf", "spark.sql.shuffle.partitions=2", "--conf",
			"spark.connect.execute.reattachable.senderMaxStreamDuration=1s",
			"--conf", "spark.connect.execute.manager.detachedTimeout=6s",
			"--conf", "spark.connect.execute.manager.maintenanceInterval=1s",
			"--conf", "spark.connect.authenticate.token="+sparkToken)...)
	log := &lockedBuffer{}
	_, port, _ := net.SplitHostPort(c.address)
	c.driver.Env = append(os.Environ(), "SPARK_HOME="+home, "PORT="+port, "SPARK_LOCAL_DIRS="+c.dir)
	c.driver.Dir, c.driver.Stderr, c.driver.SysProcAttr = c.dir, log, &syscall.SysProcAttr{Setpgid: true}
	if err := c.driver.Start(); err != nil {
		t.Fatal(err)
	}
	var err error
	if c.client, err = sparkconnect.New(c.url(), nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.kill)
	for deadline := time.Now().Add(5 * time.Minute); c.client.Ping(t.Context()) != nil; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("Spark did not start:\n%s", log)
		}
	}
}

// kill ends the driver and its executors, which are its process group.
func (c *sparkCluster) kill() {
	if c.driver.ProcessState == nil {
		_ = syscall.Kill(-c.driver.Process.Pid, syscall.SIGKILL)
		_ = c.driver.Wait()
		_ = c.client.Close()
	}
}

func (c *sparkCluster) killAnExecutor(t *testing.T) {
	t.Helper()
	children, err := exec.CommandContext(t.Context(), "pgrep", "-P", strconv.Itoa(c.driver.Process.Pid), "java").Output()
	if err != nil {
		t.Fatalf("the driver has no executors: %v", err)
	}
	pid, _ := strconv.Atoi(strings.Fields(string(children))[0])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

// run uses a session of its own, as another user of the cluster would.
func (c *sparkCluster) run(t *testing.T, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if _, err := c.client.Texts(t.Context(), sparkconnect.Query{SQL: sql}); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}

// slowView makes a view of the numbers 0 and 1, in two tasks that sleep. The function returns once one is under way.
func (c *sparkCluster) slowView(t *testing.T, name string, sleep time.Duration) (await func()) {
	t.Helper()
	signals := t.TempDir()
	c.run(t, fmt.Sprintf(`CREATE VIEW shop.%s AS SELECT id FROM range(0, 2, 1, 2) WHERE concat(
		reflect('org.apache.spark.util.Utils', 'createDirectory', '%s', string(id)),
		reflect('java.lang.Thread', 'sleep', id * 0 + %d)) <> ''`, name, signals, sleep.Milliseconds()))
	return func() {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			if begun, _ := os.ReadDir(signals); len(begun) >= 2 {
				return
			}
		}
		t.Fatal("Spark's two tasks did not start")
	}
}

// behindTLS returns the address of a proxy, and the file of its certificate.
func (c *sparkCluster) behindTLS(t *testing.T) (address, certificate string) {
	t.Helper()
	signed := httptest.NewTLSServer(nil)
	signed.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0",
		&tls.Config{Certificates: signed.TLS.Certificates, NextProtos: []string{"h2"}})
	if certificate = filepath.Join(t.TempDir(), "ca.pem"); err == nil {
		err = os.WriteFile(certificate,
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed.Certificate().Raw}), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	c.relay(t, listener, math.MaxInt64)
	return listener.Addr().String(), certificate
}

// relay joins clients to Spark, and drops each connection when Spark has sent so many bytes. It counts those.
func (c *sparkCluster) relay(t *testing.T, listener net.Listener, most int64) (dropped *atomic.Int64) {
	t.Cleanup(func() { _ = listener.Close() })
	dropped = &atomic.Int64{}
	pipe := func(to, from net.Conn, most int64) {
		if sent, _ := io.CopyN(to, from, most); sent == most {
			dropped.Add(1)
		}
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if spark, err := net.Dial("tcp", c.address); err == nil {
				go pipe(spark, client, math.MaxInt64)
				go pipe(client, spark, most)
			}
		}
	}()
	return dropped
}

func (c *sparkCluster) testDroppedConnections(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	dropped := c.relay(t, listener, 2<<20)
	c.run(t, "CREATE VIEW shop.noise AS SELECT id, xxhash64(id) AS hash FROM range(600000)")
	conn := launch(t, "--spark", "sc://"+listener.Addr().String()+"/;token=a%3Bsecret").connect(t)
	wantText(t, conn, "SET pgspark.engine = local; SELECT count(DISTINCT hash), sum(id) FROM shop.noise", "600000|179999700000")
	if dropped.Load() < 2 {
		t.Errorf("%d connections were dropped", dropped.Load())
	}
}

// readIdly rests after the first batch for longer than Spark keeps a query that it does not hear of.
func (c *sparkCluster) readIdly(ctx context.Context) error {
	const want = 2_000_000
	client, err := sparkconnect.New(c.url(), nil)
	if err != nil {
		return err
	}
	client.Heartbeat = time.Second
	rows, rest := int64(0), sync.OnceFunc(func() { time.Sleep(12 * time.Second) })
	query := sparkconnect.Query{SQL: fmt.Sprintf("SELECT xxhash64(id) FROM range(%d)", want)}
	err = client.Run(ctx, query, func(record arrow.Record) error {
		rest()
		rows += record.NumRows()
		return nil
	})
	if err == nil && rows != want {
		err = fmt.Errorf("there were %d rows", rows)
	}
	return errors.Join(err, client.Close())
}

func inBackground(t *testing.T, conn *pgx.Conn, sql string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- textOf(t, conn, sql) }()
	return answer
}

func wantAnswer(t *testing.T, answer <-chan string, want string) {
	t.Helper()
	if got := <-answer; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (c *sparkCluster) testSecurity(t *testing.T) {
	const sql = "SET pgspark.engine = spark; SELECT count(*) FROM customers"
	address, certificate := c.behindTLS(t)
	encrypted := "sc://" + address + "/;use_ssl=true;token=a%3Bsecret"
	wantText(t, launch(t, "--spark", encrypted, "examples/shop").connect(t), sql, "HV00N")
	wantText(t, launch(t, "--spark", "sc://"+c.address+"/;token=wrong", "examples/shop").connect(t), sql, "HV00N")
	t.Setenv("SSL_CERT_FILE", certificate)
	wantText(t, launch(t, "--spark", encrypted, "examples/shop").connect(t), sql, "8")
}

// Each slow query takes both cores for an hour, so the next one ends only if Spark's tasks have.
func (c *sparkCluster) testInterrupts(t *testing.T) {
	p := launch(t, "--spark", c.url())
	conn, lost := p.connect(t), p.connect(t)
	await := c.slowView(t, "cancelled", time.Hour)
	answer := inBackground(t, conn, "SELECT sum(id) FROM shop.cancelled")
	await()
	if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantAnswer(t, answer, "57014")

	await = c.slowView(t, "abandoned", time.Hour)
	socket := lost.PgConn().Conn()
	answer = inBackground(t, lost, "SELECT sum(id) FROM shop.abandoned")
	await()
	_ = socket.Close()
	<-answer

	wantText(t, conn, "SET statement_timeout = '3s'; SELECT sum(id) FROM shop.cancelled", "57014")
	wantText(t, conn, "SET statement_timeout = 0; SELECT count(*) FROM shop.sales", "6")
}

func (c *sparkCluster) testLostExecutor(t *testing.T) {
	await := c.slowView(t, "retried", 3*time.Second)
	answer := inBackground(t, launch(t, "--spark", c.url()).connect(t), "SELECT count(*), sum(id) FROM shop.retried")
	await()
	c.killAnExecutor(t)
	wantAnswer(t, answer, "2|1")
}

func (c *sparkCluster) testLostServer(t *testing.T) {
	conn, await := launch(t, "--spark", c.url(), "examples/shop").connect(t), c.slowView(t, "lost", time.Hour)
	answer := inBackground(t, conn, "SELECT sum(id) FROM shop.lost")
	await()
	c.kill()
	wantAnswer(t, answer, "HV00N")
	const sql = "SELECT count(*) FROM customers WHERE id > 2"
	wantText(t, conn, "SET pgspark.spark_threshold = 0", "")
	wantText(t, conn, sql, "6")
	wantText(t, conn, "SET pgspark.engine = spark", "")
	wantText(t, conn, sql, "HV00N")

	c.start(t, "--master", "local[1]")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for textOf(t, conn, sql) == "HV00N" && ctx.Err() == nil {
		time.Sleep(200 * time.Millisecond)
	}
	wantText(t, conn, sql, "6")
}
