package files_test

import (
	"bytes"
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
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"github.com/pgsparkd/pgsparkd/server"
)

const secretKey = "not-for-the-log"

// startSeaweed returns the addresses of a real object store that has the bucket "lake", and of its Iceberg catalog.
func startSeaweed(t *testing.T) (address, catalog string, _ *minio.Client) {
	weed, err := exec.LookPath(cmp.Or(os.Getenv("TEST_WEED"), "weed"))
	need(t, "SeaweedFS, on the PATH or as TEST_WEED", err)
	t.Chdir(t.TempDir())
	put(t, "s3.json", `{"identities":[{"name":"test","credentials":[{"accessKey":"test","secretKey":"`+secretKey+
		`"}],"actions":["Admin","Read","Write","List"]}]}`)
	arguments := []string{"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=256",
		"-master.telemetry=false", "-volume.max=64", "-s3", "-s3.config=s3.json"}
	var listeners []net.Listener
	for _, port := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port.iceberg", "s3.port"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		check(t, err)
		listeners, catalog, address = append(listeners, listener), address, listener.Addr().String()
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
			return address, catalog, store
		}
	}
}

// faultyProxy stands before a store. While it is failing, it answers 503, or drops a connection before or in a body,
// for three requests in five.
type faultyProxy struct {
	failing  atomic.Bool
	requests atomic.Int64
	// ranges has the header of each request for a part of lineitem.
	ranges sync.Map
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
			if wanted := r.Header.Get("Range"); wanted != "" && strings.HasSuffix(r.URL.Path, "lineitem.parquet") {
				p.ranges.Store(wanted, true)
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
	address, catalog, store := startSeaweed(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Run("files", func(t *testing.T) { testFilesOnS3(t, address, store) })
	t.Run("lakes", func(t *testing.T) { testLakesOnS3(t, address, catalog) })
}

func testFilesOnS3(t *testing.T, address string, store *minio.Client) {
	upload := func(key, content string) error {
		_, err := store.PutObject(t.Context(), "lake", key, strings.NewReader(content), int64(len(content)),
			minio.PutObjectOptions{})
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
	config := server.Config{Paths: []string{"s3://lake/in/"}, S3Endpoint: front.URL}
	c := start(t, config)
	c.want(tables, "a b+é parts t", `TABLE "a b+é"`, "1", "TABLE t", "3", "SELECT sum(n) FROM parts WHERE k = 99", "9945",
		"SELECT count(*) FROM read_csv('s3://lake/in/parts/k=10?/*.csv')", "100",
		"SELECT * FROM read_csv('s3://lake/in/../out/secret.csv')", "42501…", "SELECT * FROM read_csv('s3://lake/in/none.csv')",
		"58P01…",
		"COPY (SELECT i n, md5(i::text) a, md5(i || 'b') b FROM generate_series(1, 200000) i) TO 's3://lake/in/wide.parquet'", "")

	const sum = "SELECT sum(n) FROM wide"
	c.want(sum, "20000100000")
	c.want("BEGIN; DECLARE before CURSOR FOR SELECT a FROM wide", "")
	check(t, upload("in/t/b.parquet", one(4)))
	start(t, config).want("COPY (SELECT i n, md5(i::text) a FROM generate_series(1, 200000) i) TO 's3://lake/in/wide.parquet'",
		"")
	c.want("FETCH ALL before", "40001…", "ROLLBACK", "")

	proxy.failing.Store(true)
	start(t, config).want(sum, "20000100000", "SELECT count(*) FROM wide WHERE a = md5(n::text)", "200000", "TABLE t", "3",
		"SELECT sum(n) FROM parts WHERE k = 109", "10945",
		"COPY t TO 's3://lake/in/copy.csv'", "", `TABLE "copy"`, "3")
	const large = "(SELECT i % 2 k, i, repeat(md5(i::text), 30) s FROM generate_series(1, 40000) i)" // two parts for each k
	c.want("COPY "+large+" TO 's3://lake/in/large' (FORMAT csv, PARTITION_BY (k))", "",
		"SELECT count(*) FROM large WHERE s = repeat(md5(i::text), 30) AND k = i % 2", "40000",
		"COPY "+large+" TO 's3://lake/in/large' (FORMAT csv, PARTITION_BY (k))", "58P02…",
		"COPY (VALUES (1, date '2024-01-01'), (2, 'infinity')) TO 's3://lake/in/failed' (FORMAT parquet, PARTITION_BY (column1))",
		"22000…",
		"SELECT * FROM read_parquet('s3://lake/in/failed')", "58P01…")
	proxy.failing.Store(false)
	checkQ6(t, config, proxy, upload)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-"+secretKey)
	if _, err := server.Embed(config); err == nil || !strings.Contains(err.Error(), "permission denied") ||
		strings.Contains(err.Error(), secretKey) {
		t.Errorf("a wrong key gave %v", err)
	}
}

// checkQ6 runs TPC-H's Q6 through faults, on the file that TEST_LINEITEM names or else on a small one.
func checkQ6(t *testing.T, config server.Config, proxy *faultyProxy, upload func(key, content string) error) {
	const q6 = `SELECT sum(l_extendedprice * l_discount) FROM lineitem
		WHERE l_shipdate >= date '1994-01-01' AND l_shipdate < date '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`
	path := os.Getenv("TEST_LINEITEM")
	if path == "" {
		path = "lineitem.parquet"
		start(t, server.Config{AllowedPaths: []string{"."}}).
			want(`COPY (SELECT i l_orderkey, i % 50 l_quantity, (i / 7.0)::numeric(15,2) l_extendedprice, md5(i::text) l_comment,
			(i % 11 / 100.0)::numeric(15,2) l_discount, i % 9 l_tax, date '1992-01-01' + i % 2500 l_shipdate FROM generate_series(1, 300000) i) TO 'lineitem.parquet'`, "")
	}
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, upload("tpch/lineitem.parquet", string(data)))
	answer := start(t, server.Config{Paths: []string{"lineitem=" + path}}).text(q6)
	proxy.failing.Store(true)
	config.Paths = []string{"s3://lake/tpch"}
	start(t, config).want(q6, answer)
	proxy.failing.Store(false)

	reader, err := file.NewParquetReader(bytes.NewReader(data))
	check(t, err)
	fetched := map[int64]int64{} // the longest range with each end, as a retry goes on within it
	proxy.ranges.Range(func(header, _ any) bool {
		var first, last int64
		_, err := fmt.Sscanf(header.(string), "bytes=%d-%d", &first, &last)
		check(t, err)
		fetched[last] = max(fetched[last], last+1-first)
		for _, group := range reader.MetaData().RowGroups {
			for _, column := range group.Columns {
				chunk := column.MetaData
				start := cmp.Or(chunk.GetDictionaryPageOffset(), chunk.DataPageOffset)
				if first < start+chunk.TotalCompressedSize && last >= start && !strings.Contains(q6, chunk.PathInSchema[0]) {
					t.Errorf("%s is in %s", header, chunk.PathInSchema[0])
				}
			}
		}
		return true
	})
	total := int64(0)
	for _, size := range fetched {
		total += size
	}
	if t.Logf("Q6 gave %s from %d of %d bytes", answer, total, len(data)); total == 0 || strings.Contains(answer, ":") {
		t.Error("it did not read the table")
	}
}
