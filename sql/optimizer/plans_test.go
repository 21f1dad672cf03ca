package optimizer_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/server"
)

var rewrite = flag.Bool("rewrite", false, "write the plans in testdata anew")

const tables = `
	CREATE TABLE regions AS SELECT id, 'r' || id AS name FROM generate_series(1, 10) id;
	CREATE TABLE customers AS SELECT id, 'c' || id AS name, id % 10 + 1 AS region FROM generate_series(1, 2000) id;
	CREATE TABLE orders AS SELECT id, id % 2000 + 1 AS customer, id % 499 AS total FROM generate_series(1, 20000) id`

// A file of testdata is named for the file of its rule.
// It has queries of one line, each with its plan below it and then an empty line.
func TestPlans(t *testing.T) {
	s, err := server.Embed(server.Config{})
	check(t, err)
	defer func() { check(t, s.Shutdown(context.Background())) }()
	session, err := s.Open(nil)
	check(t, err)
	defer session.Close()
	check(t, session.Exec(t.Context(), tables))

	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no plans")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			check(t, err)
			blocks := strings.Split(strings.TrimSpace(string(text)), "\n\n")
			for i, block := range blocks {
				sql, want, _ := strings.Cut(block, "\n")
				got := explain(t, session, sql)
				if got != want && !*rewrite {
					t.Errorf("%s\ngot:\n%s\nwant:\n%s", sql, got, want)
				}
				blocks[i] = sql + "\n" + got
			}
			if *rewrite {
				check(t, os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600))
			}
		})
	}
}

var estimate, columnID = regexp.MustCompile(`  \(cost=.*?\)`), regexp.MustCompile(`#\d+`)

// explain leaves out the estimates, and numbers the columns that have no names from 1.
func explain(t *testing.T, session *server.Session, sql string) string {
	var lines, seen []string
	for record, err := range session.Query(t.Context(), "EXPLAIN "+sql) {
		check(t, err)
		for row := range int(record.NumRows()) {
			lines = append(lines, estimate.ReplaceAllString(record.Column(0).ValueStr(row), ""))
		}
	}
	return columnID.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(id string) string {
		if !slices.Contains(seen, id) {
			seen = append(seen, id)
		}
		return "#" + strconv.Itoa(slices.Index(seen, id)+1)
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
