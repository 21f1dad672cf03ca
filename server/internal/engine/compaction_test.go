package engine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func countSegments(t *testing.T, e *Engine, name string) int {
	t.Helper()
	c := e.store.Lasting().Catalog
	table, err := e.openTable(t.Context(), c, c.Find(catalog.Relations, name, catalog.PublicSchema))
	if err != nil {
		t.Fatal(err)
	}
	return len(table.Segments())
}

// Each of the three has read rows from segments that are merged before it ends.
func TestCompactionDisturbsNoTransaction(t *testing.T) {
	d := newDisk()
	e := mustOpen(t, d)
	loader, deleter, repeatable, altering := connect(t, e), connect(t, e), connect(t, e), connect(t, e)
	loader.want("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)", "")
	loader.want("CREATE TABLE u AS SELECT 0 id", "")
	deleter.want("BEGIN; DELETE FROM t WHERE id = 1", "")
	repeatable.want("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t", "3")
	for id := 4; id <= 40; id++ {
		loader.want(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", id), "")
	}
	eventually(t, "compaction", func() bool { return countSegments(t, e, "t") < 15 })
	repeatable.want("UPDATE t SET n = 5 WHERE id = 2; COMMIT", "")
	deleter.want("COMMIT", "")

	// The rows of u stay the same, so a snapshot may alter it even after they were merged.
	loader.want("BEGIN; LOCK u", "")
	for id := 1; id <= 7; id++ {
		loader.want(fmt.Sprintf("INSERT INTO u VALUES (%d)", id), "")
	}
	loader.want("COMMIT", "")
	altering.want("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM u", "8")
	eventually(t, "compaction", func() bool { return countSegments(t, e, "u") == 1 })
	altering.want("ALTER TABLE u ADD n int; DELETE FROM u WHERE id = 3; COMMIT", "")

	const state = "SELECT count(*), sum(id), sum(n), min(ctid), (SELECT sum(id) FROM u) FROM t"
	loader.want(state, "39|819|5|(0,3)|25")
	var killed *disk
	d.locked(func() { killed = d.after(false, false) })
	connect(t, mustOpen(t, killed)).want(state, "39|819|5|(0,3)|25")
}

func TestCompactionFreesDeletedRows(t *testing.T) {
	d := newDisk()
	u := connect(t, mustOpen(t, d))
	u.want("CREATE TABLE a AS "+manyRows, "")
	u.want("DELETE FROM a WHERE n > 10", "")
	eventually(t, "the file to go", func() bool { return len(segmentFiles(d)) == 0 })
	u.want("SELECT sum(n) FROM a", "55")
}

// Every writer keeps count of what it was told that it did, beside compaction and the others.
func TestManyWritersAddUp(t *testing.T) {
	const writers, turns, keys = 6, 120, 40
	d := newDisk()
	e := mustOpen(t, d)
	u := connect(t, e)
	u.want(`CREATE TABLE t (id int PRIMARY KEY, n int, pad text); CREATE TABLE gone (n int);
		CREATE TABLE child (t int REFERENCES t ON DELETE CASCADE)`, "")
	var running sync.WaitGroup
	added := make([]int, writers)
	for w := range writers {
		own, r := connect(t, e), rand.New(rand.NewPCG(uint64(w), 3))
		running.Go(func() {
			for range turns {
				low := r.IntN(keys)
				sql := strings.NewReplacer("LOW", fmt.Sprint(low), "HIGH", fmt.Sprint(low+r.IntN(4))).Replace([]string{
					"UPDATE t SET n = n + 1 WHERE id BETWEEN LOW AND HIGH RETURNING 1",
					"INSERT INTO t SELECT g, 1, repeat('x', 3000) FROM generate_series(LOW, HIGH) g ON CONFLICT DO NOTHING RETURNING 1",
					"INSERT INTO t SELECT g, 1 FROM generate_series(LOW, HIGH) g ON CONFLICT (id) DO UPDATE SET n = t.n + 1 RETURNING 1",
					"WITH d AS (DELETE FROM t WHERE id = LOW RETURNING n) INSERT INTO gone TABLE d",
					"INSERT INTO child SELECT id FROM t WHERE id = LOW FOR KEY SHARE",
				}[r.IntN(5)])
				rows, err := own.try(sql)
				if err != nil {
					t.Errorf("%s: %v", sql, err)
				}
				added[w] += strings.Count(rows, "1")
			}
		})
	}
	running.Wait()
	total := 0
	for _, n := range added {
		total += n
	}
	const state = `SELECT sum(n) + (SELECT sum(n) FROM gone), count(*) - count(DISTINCT id), count(*) - count(DISTINCT ctid),
		(SELECT count(*) FROM child WHERE t NOT IN (SELECT id FROM t)) FROM t`
	u.want(state, fmt.Sprint(total, "|0|0|0"))
	var killed *disk
	d.locked(func() { killed = d.after(false, false) })
	connect(t, mustOpen(t, killed)).want(state, fmt.Sprint(total, "|0|0|0"))
}

func format1Disk(t *testing.T) *disk {
	t.Helper()
	const folder = "../../../integration/testdata/format1"
	entries, err := os.ReadDir(folder)
	d := newDisk()
	for _, entry := range entries {
		var data []byte
		if data, err = os.ReadFile(filepath.Join(folder, entry.Name())); err != nil {
			break
		}
		d.names[entry.Name()] = &diskFile{d, entry.Name(), data, data}
	}
	if err != nil {
		t.Fatal(err)
	}
	d.synced = d.names
	return d.after(true, true)
}

// wantWhole checks what a migration has left: the old release's files untouched, or a folder of the new format.
func wantWhole(t *testing.T, left *disk) {
	t.Helper()
	if strings.HasPrefix(string(left.names["log"].data), "pgsparkd data, format 1") {
		for name, file := range format1Disk(t).names {
			if left.names[name] == nil || !slices.Equal(left.names[name].data, file.data) {
				t.Errorf("%s has changed", name)
			}
		}
	}
	e, err := openEngine(left)
	if err != nil {
		t.Fatal(err)
	}
	connect(t, e).want("SELECT count(*), sum(n), sum(length(s)), (SELECT count(*) FROM notes) FROM shop.wide",
		"2700|4051500|270000|2")
	_ = e.Close()
}

func TestAMigrationCanStopAtAnyStep(t *testing.T) {
	d := format1Disk(t)
	var crashes []*disk
	d.fault = func(string, string) error {
		crashes = append(crashes, d.crashes()...)
		return nil
	}
	mustOpen(t, d)
	eventually(t, "the old segments to be rewritten", func() bool {
		names, _ := d.List()
		return !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".segment") })
	})
	d.locked(func() { crashes, d.fault = append(crashes, d.crashes()...), nil })
	for _, left := range crashes {
		wantWhole(t, left)
	}
}

func TestAFailedMigrationLeavesFormat1(t *testing.T) {
	full, failing := format1Disk(t), format1Disk(t)
	full.capacity = full.used() + 1000
	failing.fault = func(operation, _ string) error {
		return map[string]error{"rename": syscall.EIO}[operation]
	}
	for code, d := range map[pgerr.Code]*disk{pgerr.DiskFull: full, pgerr.IOError: failing} {
		if _, err := openEngine(d); !pgerr.Is(err, code) || !strings.Contains(err.Error(), "format 2") || len(d.names) != 2 {
			t.Errorf("%v, and %d files are left", err, len(d.names))
		}
		wantWhole(t, d.after(true, true))
	}
}
