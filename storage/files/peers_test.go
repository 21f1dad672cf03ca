package files_test

import (
	"cmp"
	"os"
	"os/exec"
	"testing"

	"github.com/pgsparkd/pgsparkd/server"
)

// need skips a test whose outside program is missing, except in CI.
func need(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("it needs %s: %v", what, err)
	}
	check(t, err)
}

// With TEST_SPARK set, Spark writes and reads too. With PARQUET_TEST_DATA, its files are compared as well.
func TestPeersFiles(t *testing.T) {
	python, dir := cmp.Or(os.Getenv("TEST_LAKE_PYTHON"), "python3"), t.TempDir()
	need(t, "a TEST_LAKE_PYTHON with numpy, pyarrow, duckdb, deltalake and psycopg2",
		exec.CommandContext(t.Context(), python, "-c", "import numpy, pyarrow.parquet, duckdb, deltalake, psycopg2").Run())
	allowed, more := []string{dir}, []string{}
	if public := os.Getenv("PARQUET_TEST_DATA"); public != "" {
		allowed, more = append(allowed, public), append(more, public)
	}
	if os.Getenv("TEST_SPARK") != "" {
		more = append(more, "spark")
	}
	url := "postgres://postgres@" + start(t, server.Config{AllowedPaths: allowed}).server.Addr().String() + "/postgres"
	script := exec.CommandContext(t.Context(), python, append([]string{"testdata/peers.py", url, dir}, more...)...)
	script.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1",
		"AWS_EC2_METADATA_DISABLED=true")
	output, err := script.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
}
