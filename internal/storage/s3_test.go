package storage_test

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"github.com/pgsparkd/pgsparkd/server"
)

const secretKey = "not-for-the-log"

// startSeaweed returns the address of a real object store that has the bucket "lake".
func startSeaweed(t *testing.T) (string, *minio.Client) {
	weed, err := exec.LookPath(cmp.Or(os.Getenv("TEST_WEED"), "weed"))
	need(t, "SeaweedFS, on the PATH or as TEST_WEED", err)
	t.Chdir(t.TempDir())
	put(t, "s3.json", `{"identities":[{"name":"test","credentials":[{"accessKey":"test","secretKey":"`+secretKey+`"}],"actions":["Admin","Read","Write","List"]}]}`)
	arguments := []string{"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=256", "-master.telemetry=false", "-volume.max=64", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"}
	var address string
	var listeners []net.Listener
	for _, port := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		check(t, err)
		listeners, address = append(listeners, listener), listener.Addr().String()
		arguments = append(arguments, fmt.Sprintf("-%s=%d", port, listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range listeners {
		check(t, listener.Close())
	}
	process := exec.CommandContext(t.Context(), weed, arguments...)
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	store, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("test", secretKey, ""), Region: "us-east-1"})
	check(t, err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		_ = store.MakeBucket(t.Context(), "lake", minio.MakeBucketOptions{})
		if _, err = store.PutObject(t.Context(), "lake", "_ready", strings.NewReader("x"), 1, minio.PutObjectOptions{}); err == nil || time.Now().After(deadline) {
			check(t, err)
			return address, store
		}
	}
}

// faultyProxy counts the bytes of objects that pass. While it is failing, it answers 503, or drops a connection before or in a body, for three requests in five.
type faultyProxy struct {
	failing           atomic.Bool
	requests, fetched atomic.Int64
}

func (p *faultyProxy) handler(to string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault := int64(-1)
		if p.failing.Load() {
			fault = p.requests.Add(1) % 5
		}
		switch fault {
		case 0:
			http.Error(w, "slow down", http.StatusServiceUnavailable)
			return
		case 2:
			panic(http.ErrAbortHandler)
		}
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
		proxy.ErrorLog, proxy.FlushInterval = log.New(io.Discard, "", 0), -1
		proxy.ModifyResponse = func(response *http.Response) error {
			if r.Header.Get("Range") != "" {
				p.fetched.Add(response.ContentLength)
			}
			if fault == 3 && r.Method == http.MethodGet {
				half := io.LimitReader(response.Body, response.ContentLength/2)
				response.Body = io.NopCloser(io.MultiReader(half, iotest.ErrReader(io.ErrUnexpectedEOF)))
			}
			return nil
		}
		proxy.ServeHTTP(w, r)
	})
}

func TestS3(t *testing.T) {
	address, store := startSeaweed(t)
	upload := func(key, content string) error {
		_, err := store.PutObject(t.Context(), "lake", key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
		return err
	}
	var uploads errgroup.Group
	uploads.SetLimit(8)
	files := map[string]string{
		"in/a b+é.csv.gz": gzipped("n\n1\n"), "out/secret.csv": "n\n2\n", "in/t/a.parquet": one(3),
		"in/" + logFile(0): commit(protocol(1), metadata(`[]`, `{}`, field("n", `"long"`)), add("a.parquet", "")),
	}
	for i := range 1100 { // more than a page of a listing
		files[fmt.Sprintf("in/parts/k=%d/%d.csv", i/10, i)] = fmt.Sprintf("n\n%d\n", i)
	}
	for key, content := range files {
		uploads.Go(func() error { return upload(key, content) })
	}
	check(t, uploads.Wait())

	proxy := &faultyProxy{}
	front := httptest.NewServer(proxy.handler(address))
	t.Cleanup(front.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	config := server.Config{Paths: []string{"s3://lake/in/"}, S3Endpoint: front.URL}
	c := start(t, config)
	c.want(tables, "a b+é parts t", `TABLE "a b+é"`, "1", "TABLE t", "3", "SELECT sum(n) FROM parts WHERE k = 99", "9945", "SELECT count(*) FROM read_csv('s3://lake/in/parts/k=10?/*.csv')", "100",
		"SELECT * FROM read_csv('s3://lake/in/../out/secret.csv')", "42501…", "SELECT * FROM read_csv('s3://lake/in/none.csv')", "58P01…",
		"COPY (SELECT i n, md5(i::text) a, md5(i || 'b') b FROM generate_series(1, 200000) i) TO 's3://lake/in/wide.parquet'", "")

	const sum = "SELECT sum(n) FROM wide"
	object, err := store.StatObject(t.Context(), "lake", "in/wide.parquet", minio.StatObjectOptions{})
	check(t, err)
	proxy.fetched.Store(0)
	if c.want(sum, "20000100000"); proxy.fetched.Load() > object.Size/8 {
		t.Errorf("the narrowest of three columns took %d of %d bytes", proxy.fetched.Load(), object.Size)
	}
	c.want("BEGIN; DECLARE before CURSOR FOR SELECT a FROM wide", "")
	check(t, upload("in/t/b.parquet", one(4)))
	start(t, config).want("COPY (SELECT i n, md5(i::text) a FROM generate_series(1, 200000) i) TO 's3://lake/in/wide.parquet'", "")
	c.want("FETCH ALL before", "40001…", "ROLLBACK", "")

	proxy.failing.Store(true)
	start(t, config).want(sum, "20000100000", "SELECT count(*) FROM wide WHERE a = md5(n::text)", "200000", "TABLE t", "3", "SELECT sum(n) FROM parts WHERE k = 109", "10945",
		"COPY t TO 's3://lake/in/copy.csv'", "", `TABLE "copy"`, "3")
	proxy.failing.Store(false)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-"+secretKey)
	if _, err := server.Embed(config); err == nil || !strings.Contains(err.Error(), "permission denied") || strings.Contains(err.Error(), secretKey) {
		t.Errorf("a wrong key gave %v", err)
	}
}
