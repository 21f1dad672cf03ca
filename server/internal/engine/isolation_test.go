package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgsparkd/pgsparkd/storage/datadir"
)

var levels = []string{"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}

func TestTransfersKeepTheirTotal(t *testing.T) {
	const writers, transfers = 4, 40
	for _, level := range levels {
		t.Run(level, func(t *testing.T) {
			folder, err := datadir.OpenFolder(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			e := mustOpen(t, folder)
			reader := connect(t, e)
			reader.want(`CREATE TABLE bank0 (id int PRIMARY KEY, balance int, moves int); CREATE TABLE bank1 (id int PRIMARY KEY, balance int, moves int);
				INSERT INTO bank0 SELECT n, 100, 0 FROM generate_series(0, 4) n; INSERT INTO bank1 TABLE bank0;
				CREATE VIEW accounts AS TABLE bank0 UNION ALL TABLE bank1`, "")
			var running sync.WaitGroup
			var finished atomic.Int32
			for seed := range uint64(writers) {
				u, r := connect(t, e), rand.New(rand.NewPCG(seed, 1))
				running.Go(func() {
					defer finished.Add(1)
					for done := 0; done < transfers && !t.Failed(); {
						if transfer(u, level, r) {
							done++
						}
					}
				})
			}
			for finished.Load() < writers && !t.Failed() {
				reader.want("SELECT sum(balance), count(*), sum(moves) % 2 FROM accounts", "1000|10|0")
				reader.want("BEGIN ISOLATION LEVEL "+level, "")
				first, second := reader.text("SELECT sum(balance) FROM bank0"), reader.text(
					"SELECT 1000 - sum(balance) FROM bank1")
				if reader.want("COMMIT", ""); first != second && level != levels[0] {
					t.Errorf("one snapshot has %s and %s", first, second)
				}
			}
			running.Wait()
			reader.want("SELECT sum(balance), sum(moves) FROM accounts", fmt.Sprintf("1000|%d", 2*writers*transfers))
		})
	}
}

// transfer reports whether it committed.
func transfer(u *user, level string, r *rand.Rand) bool {
	move := func(amount int) string {
		return fmt.Sprintf("UPDATE bank%d SET balance = balance + %d, moves = moves + 1 WHERE id = %d", r.IntN(2), amount,
			r.IntN(5))
	}
	amount := r.IntN(50)
	for _, sql := range []string{"BEGIN ISOLATION LEVEL " + level, move(-amount), move(amount), "COMMIT"} {
		if state := u.text(sql); state != "" {
			if state != "40P01" && (state != "40001" || level == levels[0]) {
				u.t.Errorf("%s gave %s", sql, state)
			}
			u.want("ROLLBACK", "")
			return false
		}
	}
	return true
}

// Each step is a session's letter, a statement, and its outcome: one for all levels, or one for each.
func TestAnomalies(t *testing.T) {
	for name, steps := range map[string][][3]string{
		"dirty read": {{"a", "UPDATE x SET n = 2", ""}, {"b", "TABLE x", "1"}},
		"second read": {
			{"a", "TABLE x", "1"}, {"b", "UPDATE x SET n = 2; COMMIT", ""}, {"a", "TABLE x", "2,1,1"},
		},
		"lost update": {
			{"a", "TABLE x", "1"}, {"b", "UPDATE x SET n = n + 1; COMMIT", ""}, {"a", "UPDATE x SET n = n + 1 RETURNING n", "3,40001,40001"},
		},
		"write skew": {
			{"a", "UPDATE x SET n = 0 WHERE (TABLE y) = 1", ""}, {"b", "UPDATE y SET n = 0 WHERE (TABLE x) = 1", ""},
			{"a", "COMMIT", ""}, {"b", "COMMIT", ",,40001"},
		},
		"same key": {
			{"a", "TABLE y", "1"}, {"b", "INSERT INTO x VALUES (7); COMMIT", ""}, {"a", "INSERT INTO x VALUES (7)", "23505"},
		},
		"orphan": {
			{"a", "TABLE x", "1"}, {"b", "DELETE FROM x; COMMIT", ""}, {"a", "INSERT INTO child VALUES (1)", "23503,40001,40001"},
		},
		"uncommitted table": {{"a", "CREATE TABLE z (n int)", ""}, {"b", "TABLE z", "42P01"}},
	} {
		for i, level := range levels {
			t.Run(name+" at "+level, func(t *testing.T) {
				e := mustOpen(t, nil)
				users := map[string]*user{"a": connect(t, e), "b": connect(t, e)}
				users["a"].want("CREATE TABLE x (n int UNIQUE); INSERT INTO x VALUES (1); CREATE TABLE y AS TABLE x; CREATE TABLE child (n int REFERENCES x (n))", "")
				for _, u := range users {
					u.want("BEGIN ISOLATION LEVEL "+level, "")
				}
				for _, step := range steps {
					outcomes := strings.Split(step[2], ",")
					users[step[0]].want(step[1], outcomes[i%len(outcomes)])
				}
			})
		}
	}
}

func TestADeadlockFailsOneOfTheTwo(t *testing.T) {
	e := mustOpen(t, nil)
	a, b, outcome := connect(t, e), connect(t, e), make(chan string)
	a.want("CREATE TABLE x AS SELECT 1 n; CREATE TABLE y AS SELECT 1 n", "")
	a.want("BEGIN; UPDATE x SET n = n + 1", "")
	b.want("BEGIN; UPDATE y SET n = n + 1", "")
	go func() { outcome <- a.text("UPDATE y SET n = n + 1; COMMIT") }()
	if got := []string{b.text("UPDATE x SET n = n + 1; COMMIT"), <-outcome}; !slices.Contains(got, "") ||
		!slices.Contains(got, "40P01") {
		t.Errorf("the two ended with %q", got)
	}
	connect(t, e).want("SELECT * FROM x, y", "2|2")
}
