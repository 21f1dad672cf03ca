package files_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgsparkd/pgsparkd/server"
)

func TestPathInPlaceOfTable(t *testing.T) {
	c := serve(t, "in/Sales.csv", "n,é\n1,a\n2,b\n", "in/parts/k=1/a.parquet", one(2))
	c.want(
		"SELECT 'é', sales.n FROM 'in/Sales.csv' WHERE n = 1", "é|1",
		"SELECT é, k FROM'in/*.csv' s JOIN 'in/parts' p USING (n)", "b|1",
		"SELECT count(*) FROM ('in/parts' CROSS JOIN 'in/Sales.csv'), 'in/Sales.csv' AS again(x)", "4",
		"CREATE VIEW v AS SELECT sum(n) FROM 'in/Sales.csv'; TABLE v", "3",
		"SELECT trim(BOTH 'x' FROM 'x.csv'), 'a.b' IS DISTINCT FROM 'a.b'", ".csv|f",
		"SELECT * FROM 'sales'", `42601: syntax error at or near "'sales'"`,
		"DELETE FROM 'in/Sales.csv'", `42601: syntax error at or near "'in/Sales.csv'"`,
		"SELECT * FROM 'in/Sales.csv' WHERE", "42601: syntax error at end of input",
		"SELECT * FROM 'in/none.csv'", "58P01…",
		"SELECT * FROM '../out.csv'", "42501…",
		"CREATE ROLE ann; SET ROLE ann; SELECT * FROM 'in/Sales.csv'", "42501: must be superuser…")
}

// startWeb returns the URL of a web server whose certificate is trusted.
func startWeb(t *testing.T, handler http.HandlerFunc) string {
	web := httptest.NewUnstartedServer(handler)
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	t.Cleanup(web.Close)
	trusted := filepath.Join(t.TempDir(), "trusted.pem")
	put(t, trusted, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})))
	t.Setenv("SSL_CERT_FILE", trusted)
	return web.URL
}

func TestWebPaths(t *testing.T) {
	var strays, version atomic.Int32
	other := startWeb(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	site := startWeb(t, func(w http.ResponseWriter, r *http.Request) {
		csv := []string{"n\n1\n", "n\n2\n"}[version.Load()]
		redirects := map[string]string{
			"in.csv": "ranges.csv?signature=1", "up.csv": "../private/a.csv", "away.csv": other + "/open/a.csv",
			"clear.csv": "http://" + r.Host + "/open/ranges.csv", "loop.csv": "loop.csv",
		}
		switch name := path.Base(r.URL.Path); {
		case !strings.HasPrefix(r.URL.Path, "/open/"):
			strays.Add(1)
		case redirects[name] != "":
			http.Redirect(w, r, redirects[name], http.StatusFound)
		case name == "ranges.csv":
			http.ServeContent(w, r, "", time.Unix(1e9+int64(version.Load()), 0), strings.NewReader(csv))
		case name == "undated.csv":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(csv))
		case name == "whole.csv.gz":
			_, _ = io.WriteString(w, gzipped(csv))
		case name == "p.parquet":
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(one(7)))
		default:
			http.NotFound(w, r)
		}
	})
	c := start(t, server.Config{Paths: []string{site + "/open/p.parquet?a=b"}, AllowedPaths: []string{site + "/open/"}})
	from := func(name string) string { return "SELECT * FROM '" + site + "/open/" + name + "'" }
	for _, want := range []string{"1", "2"} {
		for _, name := range []string{"ranges.csv", "ranges.csv?a=b/c", "undated.csv", "whole.csv.gz", "whole.csv.gz?a=b", "in.csv"} {
			c.want(from(name), want)
		}
		version.Store(1)
	}
	c.want("SELECT obj_description('p'::regclass)", "From "+site+"/open/p.parquet")
	c.want("TABLE p", "7", from("none.csv"), "58P01…", from("loop.csv"), "58030: …redirected…",
		from("%2e%2e/private/a.csv"), "42602…", from("..%2fprivate/a.csv"), "42602…",
		from("%252e%252e/private/a.csv"), "42602…",
		"SELECT * FROM read_delta('"+site+"/open/p.parquet')", "0A000…", "COPY p TO '"+site+"/open/a.csv'", "0A000…",
		"SELECT * FROM '"+site+"/open-too/a.csv'", "42501…", "SELECT * FROM '"+other+"/open/a.csv'", "42501…",
		"SELECT * FROM '"+strings.Replace(site, "//", "//ann:hidden@", 1)+"/open/a.csv'", "42602…")
	for _, name := range []string{"up.csv", "away.csv", "clear.csv", "../private/a.csv"} {
		c.want(from(name), "42501…")
	}
	if strays.Load() > 0 {
		t.Errorf("%d requests went outside the allowed path", strays.Load())
	}
	site = strings.Replace(site, "127.0.0.1", "localhost", 1) // a name that the certificate does not have
	start(t, server.Config{AllowedPaths: []string{site}}).want(from("ranges.csv"), "58030: …certificate…")
}
