package main

import (
	"fmt"
	"strings"
)

type queryID struct {
	suite  string
	number int
}

// referenceEdits make DuckDB give PostgreSQL's answer. They apply to the check, never to a timed run.
var referenceEdits = map[queryID][]string{
	// DuckDB divides decimals as doubles, in which 0.575 falls just short and rounds to 0.57.
	{"tpcds", 78}: {"round(", "round(1e-12 + "},
}

// applyEdits replaces old by new for each pair of edits, all in one pass.
func applyEdits(text string, edits []string) (string, error) {
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			return "", fmt.Errorf("the text has no %q to replace", edits[i])
		}
	}
	return strings.NewReplacer(edits...).Replace(text), nil
}
