package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/vector"
)

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	for path := range strings.FieldsSeq(`d/Orders.PARQUET d/README.md d/notes.csv d/.hidden.parquet d/parts/a.parquet d/parts/_SUCCESS
		d/hive/year=2024/a.parquet d/delta/a.parquet d/delta/_delta_log/0.json d/ice/data/a.parquet d/ice/metadata/v1.metadata.json
		e/orders.parquet e/a=b.parquet`) {
		save(t, path, nil)
	}
	for _, c := range []struct{ arguments, want, skipped string }{
		{"d", "[{orders d/Orders.PARQUET} {parts d/parts}]", "Delta Hive Iceberg CSV"},
		{"d/Orders.PARQUET Sales=d/parts all=e/*.parquet", "[{orders d/Orders.PARQUET} {sales d/parts} {all e/*.parquet}]", ""},
		{"e/a=b.parquet", "[{a=b e/a=b.parquet}]", ""},
		{"d/Orders.PARQUET e", `would both be the table "orders"`, ""},
		{"d/notes.csv", "CSV is not supported", ""},
		{"d/README.md", "not a Parquet file", ""},
		{"d/delta", "Delta Lake is not supported", ""},
		{"t=d/hive", "Hive partitioning is not supported", ""},
		{"t=s3://bucket/key", "a URL is not supported", ""},
		{"missing", `could not read "missing"`, ""},
		{"t=e/*.pq", "there is no Parquet file", ""},
		{"t=d/**/*.parquet", "** in a glob", ""},
		{"e/*.parquet", "NAME=e/*.parquet", ""},
	} {
		var skipped []error
		found, err := Find(strings.Fields(c.arguments), func(reason error) { skipped = append(skipped, reason) })
		if got := strings.ReplaceAll(fmt.Sprint(found, err), " <nil>}", "}"); !strings.Contains(got, c.want) || len(skipped) != len(strings.Fields(c.skipped)) {
			t.Errorf("%s: got %s, skipping %v; want %s", c.arguments, got, skipped, c.want)
			continue
		}
		for i, format := range strings.Fields(c.skipped) {
			wantError(t, skipped[i], pgerr.FeatureNotSupported, format)
		}
	}
}

func TestPartsAreMatchedByName(t *testing.T) {
	dir := t.TempDir()
	s := newSource(dir)
	saveColumns(t, filepath.Join(dir, "1.parquet"), ints("a", "[1]"), ints("b", "[10]"))
	save(t, filepath.Join(dir, "_SUCCESS"), nil)
	wantRows(t, s, "1")
	saveColumns(t, filepath.Join(dir, "more", "000000_0"), ints("b", "[20]"), ints("a", "[2]"))
	saveColumns(t, filepath.Join(dir, "empty.parquet"), ints("a", "[]"), ints("b", "[]"))
	wantRows(t, s, "1|2")

	for problem, columns := range map[string][]testColumn{
		`"b" is missing`:          {ints("a", "[3]")},
		`"b" is text, not bigint`: {ints("a", "[3]"), {"b", arrow.BinaryTypes.String, `["x"]`}},
		"there are 3, not 2":      {ints("a", "[3]"), ints("b", "[3]"), ints("c", "[3]")},
	} {
		saveColumns(t, filepath.Join(dir, "3.parquet"), columns...)
		_, err := read(t, s)
		wantError(t, err, pgerr.DatatypeMismatch, problem)
	}
}

func TestChangedFileIsReadAnew(t *testing.T) {
	path, budget := filepath.Join(t.TempDir(), "t.parquet"), memory.NewBudget(1<<20)
	s := NewCache(budget).Source(saveColumns(t, path, ints("a", "[1]"), ints("b", "[1]")))
	wantRows(t, s, "1")
	before := must(s.Open(t.Context()))
	if must(s.Open(t.Context())) != before {
		t.Error("an unchanged file gave another table")
	}

	// Only the inode tells this file from the first.
	modified := must(os.Stat(path)).ModTime()
	other := saveColumns(t, path+".new", ints("a", "[2]"), ints("b", "[2]"))
	if err := errors.Join(os.Chtimes(other, modified, modified), os.Rename(other, path)); err != nil {
		t.Fatal(err)
	}
	if must(s.Open(t.Context())); budget.Used() != 0 {
		t.Errorf("the old version still holds %d bytes", budget.Used())
	}
	wantRows(t, s, "2")
	_, err := scan(t, before, 1)
	wantError(t, err, pgerr.SerializationFailure, "changed")

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	_, err = read(t, s)
	wantError(t, err, pgerr.UndefinedFile, path)
	saveColumns(t, path, ints("c", "[3, 4]"))
	wantRows(t, s, "3|4")
}

func TestCacheSharesColumnsAndGivesWay(t *testing.T) {
	const limit = 1 << 20
	values, want := numbers(5000, func(i int) int { return i })
	path, budget := saveColumns(t, filepath.Join(t.TempDir(), "t.parquet"), ints("n", values)), memory.NewBudget(limit)
	s := NewCache(budget).Source(path)
	first := must(s.Open(t.Context())).Segments()[0]

	var readers sync.WaitGroup
	var columns [8]*vector.Packed
	for i := range columns {
		readers.Go(func() { columns[i] = must(first.Column(t.Context(), 0)) })
	}
	readers.Wait()
	for _, column := range columns {
		if column != columns[0] || budget.Used() < column.Size() {
			t.Fatal("the column was decoded twice, or is not charged")
		}
	}

	if err := budget.Reserve(limit); err != nil {
		t.Fatalf("the cache did not give way: %v", err)
	}
	_, err := read(t, s)
	wantError(t, err, pgerr.OutOfMemory, `column "n"`)
	budget.Release(limit)
	wantRows(t, s, want)
}
