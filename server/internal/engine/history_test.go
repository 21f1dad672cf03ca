package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/session"
)

var (
	histories   = flag.Uint64("histories", 150, "how many random histories TestConstraintsHoldInAnyHistory plays")
	historySeed = flag.Uint64("history-seed", 1, "the seed of the first history")
)

const historySetup = `CREATE SCHEMA s; CREATE DOMAIN d AS int; CREATE SEQUENCE q;
	CREATE TABLE p (id int PRIMARY KEY, v d); CREATE TABLE c (id int, v d); CREATE TABLE s.g (id int, v int);
	INSERT INTO p VALUES (1, 1), (2, 2), (3, 3); INSERT INTO c VALUES (1, 1), (2, 2)`

// statements has templates, in which each {a|b} is one of its choices. Those that are listed twice come twice as often.
var statements = strings.Split(strings.NewReplacer(
	"TABLE?", "{p|c|c|s.g}", "COLUMN?", "{id|v}", "NUMBER?", "{0|1|2|3|4|NULL}", "VIEW?", "{v1|s.v2}",
	"ACTION?", "{NO ACTION|RESTRICT|CASCADE|SET NULL}", "WHEN?", "{|DEFERRABLE|DEFERRABLE INITIALLY DEFERRED}",
).Replace(`BEGIN
BEGIN
BEGIN ISOLATION LEVEL {REPEATABLE READ|SERIALIZABLE}; SELECT 1
COMMIT
COMMIT
COMMIT
ROLLBACK
SAVEPOINT x
ROLLBACK TO x
RELEASE x
SET CONSTRAINTS ALL {DEFERRED|IMMEDIATE}
INSERT INTO TABLE? VALUES (NUMBER?, NUMBER?)
INSERT INTO TABLE? VALUES (NUMBER?, NUMBER?) ON CONFLICT DO NOTHING
UPDATE TABLE? SET COLUMN? = NUMBER? WHERE COLUMN? = NUMBER?
DELETE FROM TABLE? WHERE COLUMN? = NUMBER?
DELETE FROM p WHERE id = {1|2}
TRUNCATE TABLE? {|CASCADE}
ALTER TABLE {c|s.g} ADD FOREIGN KEY (COLUMN?) REFERENCES {p|p|c} (id) ON DELETE ACTION? ON UPDATE ACTION? WHEN?
ALTER TABLE c ADD FOREIGN KEY (id) REFERENCES p WHEN?
ALTER TABLE TABLE? ADD UNIQUE (COLUMN?) WHEN?
CREATE UNIQUE INDEX ON TABLE? (COLUMN?)
ALTER TABLE TABLE? ADD CHECK (COLUMN? <> NUMBER?)
ALTER TABLE TABLE? ALTER COLUMN? {SET NOT NULL|DROP NOT NULL|TYPE bigint|TYPE d}
ALTER TABLE {p DROP CONSTRAINT p_pkey|c DROP CONSTRAINT c_id_fkey|c DROP CONSTRAINT c_id_key} {|CASCADE}
ALTER TABLE TABLE? {DROP v|DROP v CASCADE|ADD v d|RENAME v TO w|RENAME w TO v}
ALTER DOMAIN d {ADD CHECK (VALUE <> 0)|ADD CHECK (VALUE < 4)|SET NOT NULL|DROP NOT NULL}
CREATE TABLE {c|s.g|s.h} (id int {|REFERENCES p}, v d); INSERT INTO {c|s.g|s.h} VALUES (NUMBER?, NUMBER?)
CREATE OR REPLACE VIEW VIEW? AS SELECT id, v::{int|d} FROM {p|c|s.g|v1}
{DROP TABLE c|DROP TABLE s.g|DROP VIEW v1|DROP SCHEMA s|DROP DOMAIN d} {|CASCADE}
{CREATE SCHEMA s|CREATE DOMAIN d AS int}
SELECT nextval('q')
SELECT nextval('q')
ALTER SEQUENCE q {INCREMENT 2|MAXVALUE 9999}`), "\n")

var choice = regexp.MustCompile(`\{[^}]*\}`)

func randomStatement(r *rand.Rand) string {
	return choice.ReplaceAllStringFunc(statements[r.IntN(len(statements))], func(group string) string {
		choices := strings.Split(strings.Trim(group, "{}"), "|")
		return choices[r.IntN(len(choices))]
	})
}

// schedule is one random interleaving of three sessions.
type schedule struct {
	t      *testing.T
	engine *Engine
	actors []*actor
	log    []string
	// given has the values of the sequence. As in PostgreSQL, those that a transaction takes after
	// its own ALTER SEQUENCE may be rolled back with it, so altering has the sessions whose values do not count.
	given    map[string]bool
	altering map[*actor]bool
}

func (h *schedule) fail(format string, args ...any) {
	h.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(h.log, "\n"))
}

func (h *schedule) step(a *actor, sql string) {
	h.log = append(h.log, fmt.Sprintf("%d: %s", slices.Index(h.actors, a), sql))
	a.start(sql)
	rests(h.t, h.engine, h.actors, h.ended)
}

func (h *schedule) ended(a *actor, outcome string) {
	const lengthOfState = 5
	if outcome != "" {
		h.log = append(h.log, fmt.Sprintf("%d:   => %s", slices.Index(h.actors, a), outcome))
	}
	switch {
	case strings.HasPrefix(outcome, "XX"):
		h.fail("an internal error")
	case strings.HasPrefix(a.sql, "ALTER SEQUENCE"):
		h.altering[a] = true
	case strings.Contains(a.sql, "nextval") && len(outcome) < lengthOfState && !h.altering[a]:
		if h.given[outcome] {
			h.fail("the sequence gave %s twice", outcome)
		}
		h.given[outcome] = true
	}
	if !a.session.(*session.Session).Runner().InTransaction() {
		h.altering[a] = false
	}
}

func (h *schedule) idle() []*actor {
	return slices.DeleteFunc(slices.Clone(h.actors), func(a *actor) bool { return a.done != nil })
}

func (h *schedule) play(r *rand.Rand) {
	const steps = 40
	for range steps {
		idle := h.idle()
		if len(idle) == 0 {
			h.fail("all sessions wait")
		}
		a, sql := idle[r.IntN(len(idle))], randomStatement(r)
		// Most of a failed transaction's statements would be wasted.
		if a.session.(*session.Session).Runner().IsFailed() {
			sql = []string{"ROLLBACK", "ROLLBACK TO x"}[r.IntN(2)]
		}
		h.step(a, sql)
	}
	for range h.actors {
		for _, a := range h.idle() {
			h.step(a, "COMMIT")
		}
	}
	if len(h.idle()) < len(h.actors) {
		h.fail("a session waits for ever")
	}
}

// violations returns queries that count the rows which break a table's constraints.
func violations(c *catalog.Catalog, table *catalog.Object) (queries []string) {
	name := func(o *catalog.Object) string { return o.Schema + "." + o.Name }
	column := func(o *catalog.Object, ids []int) string { return o.Columns()[o.ColumnWith(ids[0])].Name }
	count := func(condition string, args ...any) {
		queries = append(queries, fmt.Sprintf("SELECT count(*) FROM %s t WHERE ", name(table))+fmt.Sprintf(condition, args...))
	}
	// holder is the table itself, or the domain of one of its columns.
	check := func(holder *catalog.Object, value func(id int) string) {
		for _, field := range holder.Columns() {
			if field.NotNull {
				count("%s IS NULL", value(field.ID))
			}
		}
		for _, k := range holder.Constraints() {
			if k.Kind == catalog.Check {
				_, test, _ := strings.Cut(k.Check.SQL, " ")
				count("NOT (%s %s)", value(k.Columns[0]), test)
			}
		}
	}
	check(table, func(id int) string { return column(table, []int{id}) })
	for _, field := range table.Columns() {
		if field.Type.OID > catalog.FirstUserOID {
			check(c.Object(catalog.OID(field.Type.OID-1)), func(int) string { return field.Name })
		}
	}
	for _, k := range table.Constraints() {
		own := column(table, k.Columns)
		if k.IsKey() {
			count("(SELECT count(*) FROM %s o WHERE o.%s = t.%[2]s) > 1", name(table), own)
		} else if parent := c.Object(k.Parent); k.Kind == catalog.ForeignKey {
			count("t.%s IS NOT NULL AND NOT EXISTS (SELECT FROM %s o WHERE o.%s = t.%[1]s)", own, name(parent),
				column(parent, k.ParentColumns))
		}
	}
	return queries
}

func (h *schedule) verify() {
	c, u := h.engine.store.Lasting().Catalog, h.actors[0]
	for _, table := range c.OfKind(catalog.Table) {
		for _, query := range violations(c, table) {
			if got := u.text(query); got != "0" {
				h.fail("%s gives %s", query, got)
			}
		}
	}
	for _, view := range c.OfKind(catalog.View) {
		// A view may be replaced by one that reads itself, which PostgreSQL allows too.
		if got := u.text(fmt.Sprintf("SELECT FROM %s.%s LIMIT 0", view.Schema, view.Name)); got != "" && got != "42P17" {
			h.fail("the view %s gives %s", view.Name, got)
		}
	}
	for _, o := range c.All(func(o *catalog.Object) bool { return o.Schema != "" && !c.HasSchema(o.Schema) }) {
		h.fail("%s is in a schema that is gone", o.Name)
	}
}

func TestConstraintsHoldInAnyHistory(t *testing.T) {
	e := mustOpen(t, nil)
	actors := []*actor{{user: connect(t, e)}, {user: connect(t, e)}, {user: connect(t, e)}}
	for seed := *historySeed; seed < *historySeed+*histories; seed++ {
		h := &schedule{t: t, engine: e, actors: actors, given: map[string]bool{}, altering: map[*actor]bool{}}
		h.log = []string{fmt.Sprint("seed ", seed)}
		if _, err := actors[0].try("DROP SCHEMA IF EXISTS s, public CASCADE; CREATE SCHEMA public;" +
			historySetup); err != nil {
			h.fail("setting up: %v", err)
		}
		h.play(rand.New(rand.NewPCG(seed, 0)))
		h.verify()
	}
}
