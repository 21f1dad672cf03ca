package main

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// cellKind says how a reference value is compared. The server's values are all text.
type cellKind uint8

const (
	null cellKind = iota
	text
	exact   // integers and decimals: equal as numbers
	moment  // a date or a timestamp, which DuckDB's driver does not tell apart at midnight
	inexact // doubles, which DuckDB gives where PostgreSQL divides numerics: equal within the tolerance
)

const tolerance, midnight = 1e-9, " 00:00:00"

type cell struct {
	kind cellKind
	text string
}

type row []cell

func (c cell) String() string {
	if c.kind == null {
		return "NULL"
	}
	return strconv.Quote(c.text)
}

func (c cell) matches(got cell) bool {
	switch {
	case c.kind == null || got.kind == null:
		return c.kind == got.kind
	case c.text == got.text || c.kind == moment && c.text == strings.TrimSuffix(got.text, midnight):
		return true
	case c.kind == exact:
		a, okA := new(big.Rat).SetString(c.text)
		b, okB := new(big.Rat).SetString(got.text)
		return okA && okB && a.Cmp(b) == 0
	case c.kind == inexact:
		a, errA := strconv.ParseFloat(c.text, 64)
		b, errB := strconv.ParseFloat(got.text, 64)
		return errA == nil && errB == nil && math.Abs(a-b) <= tolerance*min(math.Abs(a), math.Abs(b))+tolerance*tolerance
	}
	return false
}

func (r row) matches(got row) bool { return slices.EqualFunc(r, got, cell.matches) }

// check returns an error unless got is an answer that the query allows.
func check(ctx context.Context, duck *duckDB, sql string, got []row) error {
	want, _, err := duck.run(ctx, sql)
	switch {
	case err != nil:
		return fmt.Errorf("DuckDB: %w", err)
	case len(got) != len(want):
		return fmt.Errorf("wrong answer: %d rows, want %d", len(got), len(want))
	case slices.EqualFunc(want, got, row.matches):
		return nil
	}
	// Rows that tie under ORDER BY may come in any order, and LIMIT may keep any of them.
	// The ties are the stretches that turn round when all columns break them the other way.
	rising, _, err := duck.run(ctx, breakTies(sql, len(want[0]), "ASC"))
	if err != nil {
		return fmt.Errorf("DuckDB: %w", err)
	}
	falling, _, err := duck.run(ctx, breakTies(sql, len(want[0]), "DESC"))
	if err != nil {
		return fmt.Errorf("DuckDB: %w", err)
	}
	var ties []row
	for i, r := range got {
		if len(ties) == 0 {
			ties = slices.Clone(rising[i : i+mirroredLength(rising[i:], falling[i:])])
		}
		found := slices.IndexFunc(ties, func(tie row) bool { return tie.matches(r) })
		if found < 0 {
			return fmt.Errorf("wrong answer: row %d is %v, want %v", i+1, r, want[i])
		}
		ties = slices.Delete(ties, found, found+1)
	}
	return nil
}

// mirroredLength returns the length of the shortest start of a that is the start of b backwards.
func mirroredLength(a, b []row) int {
	for n := 1; n <= len(a); n++ {
		i := 0
		for i < n && a[i].matches(b[n-1-i]) {
			i++
		}
		if i == n {
			return n
		}
	}
	return 1
}

var (
	finalLimit = regexp.MustCompile(`(?i)\s+LIMIT\s+\d+\s*$`)
	orderBy    = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)
)

// breakTies drops a query's LIMIT, and orders by every column after its own keys.
func breakTies(sql string, columns int, direction string) string {
	sql = finalLimit.ReplaceAllString(sql, "")
	separator := "\nORDER BY "
	for _, at := range orderBy.FindAllStringIndex(sql, -1) {
		if before := sql[:at[0]]; strings.Count(before, "(") == strings.Count(before, ")") {
			separator = ", "
		}
	}
	keys := make([]string, columns)
	for i := range keys {
		keys[i] = fmt.Sprintf("%d %s", i+1, direction)
	}
	return sql + separator + strings.Join(keys, ", ")
}
