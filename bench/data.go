package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

var (
	//go:embed tables/events.sql
	eventsQuery string
	//go:embed tables/hits.sql
	hitsQuery string
)

// datasets has the statements with which DuckDB makes each set of tables.
var datasets = map[string][]string{
	"tpch":        {"CALL dbgen(sf = SCALE)"},
	"tpcds":       {"CALL dsdgen(sf = SCALE)"},
	"events":      {"CREATE TABLE events AS " + eventsQuery},
	"hits":        {"CREATE TABLE hits AS " + hitsQuery},
	"tpch-events": {"CALL dbgen(sf = SCALE)", "CREATE TABLE events AS " + eventsQuery},
}

// writeTables generates the Parquet files of a set of tables, unless they are there, and returns their folder.
func writeTables(ctx context.Context, dataset, root string, scale float64) (string, error) {
	script := strings.Join(datasets[dataset], ";\n")
	if scale != 1 && !strings.Contains(script, "SCALE") {
		return "", errors.New("-scale is for the TPC's tables")
	}
	dir := filepath.Join(root, fmt.Sprintf("%s-sf%g", dataset, scale))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	log.Printf("writing %s", dir)
	// The folder gets its name last, so that an interrupted run leaves no half of a suite.
	partial := dir + ".partial"
	if err := os.MkdirAll(partial, 0o750); err != nil {
		return "", err
	}
	duck, err := openDuckDB(ctx, 0)
	if err != nil {
		return "", err
	}
	defer duck.close()
	if err := duck.exec(ctx, strings.ReplaceAll(script, "SCALE", fmt.Sprint(scale))); err != nil {
		return "", err
	}
	tables, _, err := duck.run(ctx, "SHOW TABLES")
	if err != nil {
		return "", err
	}
	for _, table := range tables {
		name := table[0].text
		if err := duck.exec(ctx, fmt.Sprintf("COPY %s TO %s", name, quote(filepath.Join(partial, name+
			".parquet")))); err != nil {
			return "", err
		}
	}
	return dir, os.Rename(partial, dir)
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
