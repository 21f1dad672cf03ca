package files_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pgsparkd/pgsparkd/server"
)

// mockCatalog has the namespace "a b" with a level below it. It gives one table to a page, and all are the folder t.
type mockCatalog struct {
	*httptest.Server
	sync.Mutex
	tables []string
	// token is the one that is good now, and grants counts those that OAuth2 has given.
	token  string
	grants int
}

func newMockCatalog(t *testing.T) *mockCatalog {
	serve(t).want("CREATE TABLE t USING iceberg WITH (location = 't') AS SELECT 7 AS n", "")
	metadata, err := os.ReadFile("t/metadata/v1.metadata.json")
	check(t, err)
	m, routes := &mockCatalog{tables: []string{"one", "two", "three"}}, http.NewServeMux()
	answer := func(route string, content func(r *http.Request) any) {
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(content(r)) })
	}
	type object = map[string]any
	answer("GET /api/v1/config", func(r *http.Request) any {
		return object{"overrides": object{"prefix": r.FormValue("warehouse")}}
	})
	answer("GET /api/v1/wh/namespaces", func(r *http.Request) any {
		return object{"namespaces": map[string][][]string{"": {{"a b"}}, "a b": {{"a b", "C"}}}[r.FormValue("parent")]}
	})
	answer("GET /api/v1/wh/namespaces/{levels}/tables", func(r *http.Request) any {
		page, _ := strconv.Atoi(r.FormValue("pageToken"))
		if r.PathValue("levels") != "a b\x1fC" || page == len(m.tables) {
			return object{"identifiers": []any{}, "next-page-token": nil}
		}
		return object{"identifiers": []object{{"name": m.tables[page]}}, "next-page-token": fmt.Sprint(page + 1)}
	})
	answer("GET /api/v1/wh/namespaces/{levels}/tables/{name}", func(r *http.Request) any {
		if !slices.Contains(m.tables, r.PathValue("name")) {
			return nil
		}
		return object{"metadata": json.RawMessage(metadata)}
	})
	answer("POST /api/v1/wh/tables/rename", func(r *http.Request) any {
		var names struct{ Source, Destination struct{ Name string } }
		_ = json.NewDecoder(r.Body).Decode(&names)
		m.tables[slices.Index(m.tables, names.Source.Name)] = names.Destination.Name
		return nil
	})
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Lock()
		defer m.Unlock()
		switch shown := r.Header.Get("Authorization"); {
		case r.URL.Path == "/api/v1/oauth/tokens" && r.FormValue("client_id") == "me" &&
			r.FormValue("client_secret") == secretKey:
			m.grants++
			m.token = fmt.Sprint("granted-", m.grants)
			_ = json.NewEncoder(w).Encode(object{"access_token": m.token, "expires_in": 3600})
		case shown == "Bearer "+m.token || isSigned(r):
			routes.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(object{"error": object{"message": "no entry for " + shown}})
		}
	}))
	t.Cleanup(m.Close)
	return m
}

var signature = regexp.MustCompile(`Credential=id/(\d+/eu-west-1/glue/aws4_request), ?SignedHeaders=([^,]+), ?Signature=(\w+)`)

// isSigned checks a request as AWS describes for services other than S3.
func isSigned(r *http.Request) bool {
	m := signature.FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil {
		return false
	}
	r.Header.Set("Host", r.Host)
	query := strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20")
	canonical := r.Method + "\n" + (&url.URL{Path: r.URL.EscapedPath()}).EscapedPath() + "\n" + query + "\n"
	for name := range strings.SplitSeq(m[2], ";") {
		canonical += name + ":" + r.Header.Get(name) + "\n"
	}
	canonical += "\n" + m[2] + "\n" + r.Header.Get("X-Amz-Content-Sha256")
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), m[1], sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + secretKey)
	for _, part := range append(strings.Split(m[1], "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == m[3]
}

func (m *mockCatalog) attach(t *testing.T, options string) *client {
	t.Helper()
	c := start(t, server.Config{AllowedPaths: []string{"."},
		Attach: []string{"ice=" + m.URL + "/api?warehouse=wh" + options}})
	c.want(`SET search_path = "ice_a b_c"`, "", "TABLE three", "7")
	return c
}

func (m *mockCatalog) accept(token string) {
	m.Lock()
	defer m.Unlock()
	m.token = token
}

func TestCatalogWithAToken(t *testing.T) {
	m := newMockCatalog(t)
	m.accept(secretKey)
	put(t, "_token", secretKey+"\r\n")
	t.Setenv("PGSPARKD_ATTACH_ICE_TOKEN_FILE", "_token")
	c := m.attach(t, "")
	const listed = "SELECT string_agg(table_name, ' ' ORDER BY table_name) FROM information_schema.tables WHERE table_schema LIKE 'ice%'"
	c.want(listed, "one three two", "BEGIN; ALTER TABLE one RENAME TO never; ROLLBACK", "", "TABLE one", "7",
		"CREATE ROLE guest; GRANT USAGE ON SCHEMA \"ice_a b_c\" TO guest; GRANT SELECT ON two TO guest", "",
		"ALTER TABLE two RENAME TO four", "", "SET ROLE guest; TABLE four", "7", "TABLE one", "42501…", "RESET ROLE", "")
	m.attach(t, "").want(listed, "four one three")
	start(t, server.Config{Attach: []string{"ice=" + m.URL + "/api?warehouse=wh"}}).want(`TABLE "ice_a b_c".one`,
		"42501…outside the paths…")
	m.accept("another")
	c.want("TABLE one", "28000: the catalog ice answered 401: no entry for Bearer ***")
	m.Close()
	c.want("TABLE one", "08001…", "SELECT 1", "1")
}

func TestCatalogWithOAuth2(t *testing.T) {
	m := newMockCatalog(t)
	t.Setenv("PGSPARKD_ATTACH_ICE_CREDENTIAL", "me:"+secretKey)
	c := m.attach(t, "")
	m.accept("the last has expired")
	c.want("TABLE one", "7", "TABLE two", "7")
	m.Lock()
	defer m.Unlock()
	if m.grants != 2 {
		t.Errorf("%d tokens were granted", m.grants)
	}
}

func TestCatalogWithSignatures(t *testing.T) {
	m := newMockCatalog(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	m.attach(t, "&sigv4=glue&region=eu-west-1").want("ALTER TABLE one RENAME TO five", "", "TABLE five", "7")
}
