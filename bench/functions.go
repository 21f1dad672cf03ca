package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
)

// functions is the suite of scalar functions, lambdas and aggregates over one table.
const functions = "functions"

var (
	//go:embed functions/events.sql
	eventsQuery string
	//go:embed functions/queries.json
	functionQueries []byte

	functionSuite = func() (s functionFile) {
		if err := json.Unmarshal(functionQueries, &s); err != nil {
			panic(err)
		}
		return s
	}()
)

type functionFile struct {
	Setup   wording
	Queries []wording
}

// wording is a statement for each engine. DuckDB's is left out where it is the same.
type wording struct{ Name, Pgsparkd, DuckDB string }

func (f functionFile) queries() (list []query) {
	for i, q := range f.Queries {
		list = append(list, query{number: i + 1, text: q.Pgsparkd, name: q.Name, duckText: q.DuckDB})
	}
	return list
}

func (q query) forDuckDB() string { return cmp.Or(q.duckText, q.text) }
