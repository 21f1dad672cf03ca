package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// superset is a session with Superset's own API.
type superset struct {
	t       *testing.T
	address string
	client  http.Client
	header  http.Header
}

func startSuperset(t *testing.T, program string) *superset {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listener.Close() != nil {
		t.Fatal(err)
	}
	s := &superset{t: t, address: listener.Addr().String(), header: http.Header{"Content-Type": {"application/json"}}}
	s.client.Jar, _ = cookiejar.New(nil)
	t.Setenv("SUPERSET_HOME", t.TempDir())
	t.Setenv("SUPERSET_SECRET_KEY", "only for this test")
	t.Setenv("FLASK_APP", "superset")
	for _, step := range []string{"db upgrade", "fab create-admin --username admin --password admin --firstname a --lastname a --email a@example.com", "init"} {
		if output, err := exec.CommandContext(t.Context(), program, strings.Fields(step)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, output)
		}
	}
	host, port, _ := net.SplitHostPort(s.address)
	cmd := exec.CommandContext(t.Context(), program, "run", "-h", host, "-p", port)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.address); err == nil && conn.Close() == nil {
			break
		}
	}
	s.header.Set("Authorization", fmt.Sprint("Bearer ",
		s.call("POST", "security/login", `{"username": "admin", "password": "admin", "provider": "db"}`)["access_token"]))
	s.header.Set("X-CSRFToken", fmt.Sprint(s.call("GET", "security/csrf_token/", "")["result"]))
	return s
}

func (s *superset) call(method, path, body string) (answer map[string]any) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+"/api/v1/"+path,
		strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = s.header.Clone()
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	var text bytes.Buffer
	if err := json.NewDecoder(io.TeeReader(response.Body, &text)).Decode(&answer); err != nil || response.StatusCode >= 300 {
		s.t.Fatalf("%s: %s, %v\n%s", path, response.Status, err, &text)
	}
	return answer
}

// browse connects to a database, lists its tables, and fetches a chart's data by month.
func (s *superset) browse(name string, to target) string {
	env := map[string]string{}
	for _, variable := range to {
		key, value, _ := strings.Cut(variable, "=")
		env[key] = value
	}
	uri := os.Expand("postgresql://$PGUSER:$PGPASSWORD@$PGHOST:$PGPORT/$PGDATABASE", func(key string) string {
		return env[key]
	})
	database := s.call("POST", "database/", fmt.Sprintf(`{"database_name": %q, "sqlalchemy_uri": %q}`, name, uri))["id"]
	tables := s.call("GET", fmt.Sprintf("database/%v/tables/?q=(schema_name:public)", database), "")["result"]
	dataset := s.call("POST", "dataset/",
		fmt.Sprintf(`{"database": %v, "schema": "public", "table_name": "people"}`, database))["id"]
	chart := s.call("POST", "chart/data", fmt.Sprintf(`{"datasource": {"id": %v, "type": "table"}, "queries": [{
		"columns": [{"columnType": "BASE_AXIS", "sqlExpression": "joined", "label": "month", "timeGrain": "P1M"}],
		"filters": [{"col": "joined", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}],
		"metrics": ["count"], "orderby": [["count", true]]}]}`, dataset))["result"]
	s.call("DELETE", fmt.Sprint("dataset/", dataset), "") // on SQLite, no two can have one name
	return fmt.Sprintln(tables) + fmt.Sprintln(chart.([]any)[0].(map[string]any)["data"])
}

func TestSupersetChartsByMonth(t *testing.T) {
	program := os.Getenv("TEST_SUPERSET")
	if program == "" {
		t.Skip("this test is run on request: see docs/clients.md")
	}
	s := startSuperset(t, program)
	ours, theirs := twins(t)
	got := s.browse("ours", ours)
	wantSameLines(t, got, s.browse("theirs", theirs))
	if !strings.Contains(got, "value:shipments") ||
		!strings.Contains(got, "[map[count:1 month:1.7040672e+12] map[count:2 month:1.7067456e+12]]") {
		t.Errorf("the tables and the chart are:\n%s", got)
	}
}
