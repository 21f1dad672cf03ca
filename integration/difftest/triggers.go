package difftest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	onlyTriggers = "triggers"
	// dumpTriggered relies on both servers keeping the log in the order in which it was written.
	dumpTriggered = "SELECT * FROM a ORDER BY id; SELECT * FROM b ORDER BY id; SELECT * FROM log"
	// inWrittenOrder has PostgreSQL meet rows in that order too.
	inWrittenOrder = "SET enable_indexscan = off; SET enable_bitmapscan = off; SET enable_indexonlyscan = off; " +
		"SET enable_hashjoin = off; SET enable_mergejoin = off; SET synchronous_commit = off"
	dropTriggered = "DROP TABLE IF EXISTS a, b, log CASCADE; DROP FUNCTION IF EXISTS f0, f1, f2, f3, f4, f5"
)

// triggerMaker makes one case: the tables a and b, the view v of a, some triggers, and statements that fire them.
type triggerMaker struct {
	random
	// isLinked means that b refers to a. PostgreSQL checks that and acts on it row by row, among the AFTER triggers,
	// so a trigger of either then leaves the other alone.
	isLinked bool
	// firesAfterParent means that a has a trigger which would run between the actions for two of its rows.
	firesAfterParent bool
	hasGenerated     bool
}

// madeTrigger is what a function's body may rely on.
type madeTrigger struct {
	table, timing string
	events        []string
	forEachRow    bool
	transitions   []string
}

func (m *triggerMaker) setUp() []string {
	m.isLinked, m.hasGenerated = m.chance(35), m.chance(25)
	columns := "id int PRIMARY KEY, k int, n numeric(6, 1) DEFAULT 5" + m.oneOf("", "", " CHECK (n < 40)") + ", s text"
	if m.hasGenerated {
		columns += ", g int GENERATED ALWAYS AS (id + k) STORED"
	}
	link := ""
	if m.isLinked {
		action := among("CASCADE¦CASCADE¦SET NULL¦NO ACTION")
		link = ", FOREIGN KEY (k) REFERENCES a ON DELETE " + action(m.random) + " ON UPDATE " + action(m.random)
	}
	statements := []string{
		"CREATE TABLE a (" + columns + "); CREATE TABLE b (" + columns + link + "); CREATE TABLE log (what text)",
		"INSERT INTO a SELECT i, i % 3 + 1, i, 'a' || i FROM generate_series(1, 6) i",
		"INSERT INTO b SELECT i, i % 4 + 1, i, 'b' || i FROM generate_series(2, 7) i",
		"CREATE VIEW v AS SELECT id, k, n, s FROM a WHERE id <> 4",
	}
	for i := range m.between(1, 6) {
		statements = append(statements, m.trigger(i)...)
	}
	return statements
}

func (m *triggerMaker) trigger(number int) []string {
	t := madeTrigger{
		table: m.oneOf("a", "a", "a", "a", "b", "b", "v"), timing: m.oneOf("BEFORE", "AFTER"), forEachRow: m.chance(75),
	}
	for _, i := range m.Perm(3)[:m.between(1, 3)] {
		t.events = append(t.events, []string{"INSERT", "UPDATE", "DELETE"}[i])
	}
	if t.table == "v" && t.forEachRow {
		t.timing, t.events = "INSTEAD OF", []string{"INSERT", "UPDATE", "DELETE"}
	}
	m.firesAfterParent = m.firesAfterParent || t.table == "a" && t.timing == "AFTER" && t.forEachRow
	kind, events, clauses := "TRIGGER", strings.Join(t.events, " OR "), ""
	switch isAfter := t.timing == "AFTER" && t.table != "v"; {
	case isAfter && len(t.events) == 1 && m.chance(60):
		if t.events[0] != "INSERT" {
			t.transitions, clauses = append(t.transitions, "went"), " OLD TABLE went"
		}
		if t.events[0] != "DELETE" {
			t.transitions, clauses = append(t.transitions, "came"), clauses+" NEW TABLE came"
		}
		clauses = " REFERENCING" + clauses
	case isAfter && t.forEachRow && m.chance(25):
		kind, clauses = "CONSTRAINT TRIGGER", m.oneOf("", " DEFERRABLE", " INITIALLY DEFERRED", " INITIALLY DEFERRED")
	case t.timing != "INSTEAD OF" && m.chance(25):
		events = strings.Replace(events, "UPDATE", "UPDATE OF "+m.oneOf("n", "k, s", "id", "s"), 1)
	}
	if t.forEachRow {
		clauses += " FOR EACH ROW" + m.when(t)
	}
	name := fmt.Sprint(m.oneOf("x", "y", "z"), number)
	statements := []string{
		fmt.Sprintf("CREATE FUNCTION f%d() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s END $$", number, m.body(t)),
		fmt.Sprintf("CREATE %s %s %s %s ON %s%s EXECUTE FUNCTION f%d(%s)",
			kind, name, t.timing, events, t.table, clauses, number, m.oneOf("", "1", "'p', q")),
	}
	if t.table != "v" && m.chance(8) {
		mode := m.oneOf("DISABLE", "ENABLE REPLICA", "ENABLE ALWAYS")
		statements = append(statements, "ALTER TABLE "+t.table+" "+mode+" TRIGGER "+name)
	}
	return statements
}

func (m *triggerMaker) when(t madeTrigger) string {
	conditions := []string{"pg_trigger_depth() = 0"}
	hasOld, hasNew := !slices.Contains(t.events, "INSERT"), !slices.Contains(t.events, "DELETE")
	if hasOld {
		conditions = append(conditions, m.test("OLD."))
	}
	if hasNew {
		conditions = append(conditions, m.test("NEW."))
	}
	if hasOld && hasNew {
		conditions = append(conditions, "OLD.n IS DISTINCT FROM NEW.n", "OLD.s < NEW.s")
	}
	if t.timing == "INSTEAD OF" || m.chance(70) {
		return ""
	}
	return " WHEN (" + pick(m.random, conditions) + ")"
}

func (m *triggerMaker) test(row string) string {
	return row + m.oneOf("id = "+m.number(1, 9), "id % 2 = "+m.number(0, 1), "k = "+m.number(1, 4), "n > "+m.number(2, 9))
}

// body has no effects in some cases, so that it runs over batches.
func (m *triggerMaker) body(t madeTrigger) (body string) {
	isPure := m.chance(30)
	for range m.between(1, 3) {
		step := m.pureStep(t)
		if !isPure && m.chance(75) {
			step = m.effect(t)
		}
		if t.forEachRow && m.chance(30) {
			step = "IF " + m.test(m.oneOf("NEW.", "OLD.")) + " THEN " + step + " END IF;"
		}
		body += step + " "
	}
	if !t.forEachRow {
		return body + "RETURN NULL;"
	}
	return body + m.oneOf("RETURN coalesce(NEW, OLD);", "IF TG_OP = 'DELETE' THEN RETURN OLD; END IF; RETURN NEW;",
		"IF TG_OP = 'DELETE' THEN RETURN OLD; END IF; RETURN NEW;", "RETURN NEW;")
}

func (m *triggerMaker) pureStep(t madeTrigger) string {
	switch choice := m.IntN(10); {
	case !t.forEachRow:
		return "NULL;"
	case choice == 0:
		return "IF " + m.test("NEW.") + " AND NEW.k > 1 THEN RAISE EXCEPTION 'no'; END IF;"
	case choice <= 2:
		return "IF " + m.test(m.oneOf("NEW.", "OLD.")) + " THEN RETURN " + m.oneOf("NULL", "NULL", "OLD") + "; END IF;"
	}
	return "IF TG_OP <> 'DELETE' THEN NEW." +
		m.oneOf("n := NEW.n + 1.26", "n := coalesce(OLD.n, 1) * 2", "s := NEW.s || TG_NAME",
			"k := NEW.id % 3 + 1", "s := TG_OP || TG_NARGS", "n := 12 / (NEW.id - 8)", "s := pg_trigger_depth()") + "; END IF;"
}

func (m *triggerMaker) effect(t madeTrigger) string {
	seen := m.oneOf("OLD, NEW", "OLD, NEW", "TG_ARGV[0], pg_trigger_depth(), NEW.id",
		"(SELECT count(*) || '/' || sum(n) FROM "+t.table+")", "(SELECT count(*) FROM log)")
	if t.transitions != nil && m.chance(70) {
		seen = "(SELECT string_agg(r::text, '' ORDER BY r.id) FROM " + pick(m.random, t.transitions) + " r)"
	}
	told := "concat_ws(' ', TG_NAME, TG_WHEN, TG_LEVEL, TG_OP, TG_TABLE_NAME, " + seen + ")"
	table, id := m.oneOf("a", "b"), "coalesce(NEW.id, OLD.id, 3)"+m.oneOf("", " + 1", " - 1", " + 10")
	if m.isLinked {
		table = strings.Replace(t.table, "v", "a", 1)
	}
	insert := "INSERT INTO " + table + " (id, k, s) VALUES (" + id + ", 1, TG_NAME)"
	switch choice := m.IntN(10); {
	case choice < 4:
		return "RAISE NOTICE '%', " + told + ";"
	case choice < 7:
		return "INSERT INTO log VALUES (" + told + ");"
	case choice == 7:
		return "IF pg_trigger_depth() < 3 THEN BEGIN INSERT INTO log VALUES ('try'); " + insert +
			"; EXCEPTION WHEN unique_violation OR raise_exception THEN INSERT INTO log VALUES (SQLSTATE); END; END IF;"
	}
	return "IF pg_trigger_depth() < " + m.number(2, 3) + " THEN " + m.oneOf(
		"UPDATE "+table+" SET n = n + 1 WHERE id = "+id, "UPDATE "+table+" SET s = TG_NAME WHERE id = "+id,
		"DELETE FROM "+table+" WHERE id = "+id, insert, insert+" ON CONFLICT DO NOTHING",
		insert+" ON CONFLICT (id) DO UPDATE SET n = "+table+".n + 2") + "; END IF;"
}

func (m *triggerMaker) rows() string {
	row := func(r random) string {
		return "(" + r.number(3, 14) + ", " + r.number(1, 3) + ", " + r.number(1, 30) + ", 'new')"
	}
	return "VALUES " + repeated(row, 1, 4, ", ")(m.random)
}

func (m *triggerMaker) statement(table string) string {
	one := "id = " + m.number(1, 8)
	where := m.oneOf(m.test(""), m.test(""), "true")
	if m.isLinked && m.firesAfterParent && table == "a" {
		where = one
	}
	set := m.oneOf("n = t.n + 1", "s = t.s || '!'", "k = 2", "n = t.n, s = 'u'")
	insert := "INSERT INTO " + table + " AS t (id, k, n, s) " + m.rows()
	returning := m.oneOf("", " RETURNING t.*")
	switch choice := m.IntN(12); {
	case choice < 2:
		return insert + returning
	case choice < 5:
		return "UPDATE " + table + " t SET " + set + " WHERE " + where + returning
	case choice < 7:
		return "DELETE FROM " + table + " t WHERE " + where + returning
	case choice == 7 || table == "v":
		return "UPDATE " + table + " t SET id = id + 20 WHERE " + one + returning
	case choice == 8:
		return insert + " ON CONFLICT DO NOTHING" + returning
	case choice == 9 || m.isLinked && table == "a":
		return insert + " ON CONFLICT (id) DO UPDATE SET " + m.oneOf(set, "s = excluded.s") +
			m.oneOf("", " WHERE t.k > 1") + returning
	}
	return "MERGE INTO " + table + " t USING (" + m.rows() + ") o (id, k, n, s) ON t.id = o.id " +
		m.oneOf("", "WHEN MATCHED AND o.k = 1 THEN DELETE ") + "WHEN MATCHED THEN UPDATE SET " + set +
		" WHEN NOT MATCHED THEN INSERT (id, k, n, s) VALUES (o.id, o.k, o.n, o.s)"
}

// transaction has statements on the view only if it has a trigger to carry them out.
func (m *triggerMaker) transaction(setUp []string) (statements []string) {
	tables := []string{"a", "a", "b"}
	if strings.Contains(strings.Join(setUp, ""), "INSTEAD OF") {
		tables = append(tables, "v", "v")
	}
	if m.chance(5) {
		statements = append(statements, m.oneOf("SET LOCAL session_replication_role = replica", "SET CONSTRAINTS ALL DEFERRED"))
	}
	for range m.between(1, 3) {
		statements = append(statements, m.statement(pick(m.random, tables)))
	}
	return append(statements, "SET CONSTRAINTS ALL IMMEDIATE", dumpTriggered)
}

// story runs statements in a transaction that is rolled back. Its rows are all that the server said, in order.
func (c *connection) story(ctx context.Context, statements []string) (told answer) {
	c.ask(ctx, "BEGIN")
	defer c.ask(ctx, "ROLLBACK")
	for _, sql := range statements {
		c.notices = nil
		a := c.ask(ctx, sql)
		// Keys are checked some rows later than in PostgreSQL, so more triggers may have spoken by then.
		if !isKeyError(a) {
			told.rows = append(told.rows, c.notices...)
		}
		if told.state, told.message = a.state, a.message; a.state != "" {
			break
		}
		told.rows = append(append(told.rows, a.rows...), a.tag)
	}
	return told
}

func isKeyError(a answer) bool { return a.state == "23505" || a.state == "23503" || a.state == "21000" }

func compareStories(want, got answer) outcome {
	switch {
	case want.state == stateTimedOut:
		return tooSlow
	case want.state != got.state && want.state != "" && got.state != "" && (want.state == "23503" || got.state == "23503"):
		return openError // a foreign key is checked before the statement's AFTER triggers, and not among them
	case want.state != got.state && isKeyError(want) && isKeyError(got):
		return openError
	case want.state != got.state:
		return otherError
	case !slices.Equal(want.rows, got.rows):
		return otherRows
	case want.state != "":
		return sameError
	}
	return sameRows
}

// checkTriggers has each case run with functions in batches, and without.
func (r *runner) checkTriggers(ctx context.Context, first, end int) error {
	theirs, ours := r.round.sessions[againstPostgres], r.round.usual
	if err := theirs.execute(ctx, inWrittenOrder); err != nil {
		return err
	}
	for number := first; number < end; number++ {
		m := &triggerMaker{random: newRandom(r.Seed, uint64(number))}
		setUp := m.setUp()
		script := dropTriggered + "; " + strings.Join(setUp, "; ")
		unsynced := strings.ReplaceAll(script, "CREATE TABLE", "CREATE TEMP TABLE")
		if err := errors.Join(theirs.execute(ctx, unsynced), ours.execute(ctx, script)); err != nil {
			return fmt.Errorf("case %d: %w", number, err)
		}
		if err := r.compareBothWays(ctx, number, setUp, m.transaction(setUp)); err != nil {
			return err
		}
	}
	return nil
}

// from shows a story from where it parts with another.
func (a answer) from(other answer) string {
	same := 0
	for same < min(len(a.rows), len(other.rows)) && a.rows[same] == other.rows[same] {
		same++
	}
	return fmt.Sprintf("after %d lines: %.400s %s %s", same, strings.Join(a.rows[same:], " | "), a.state, a.message)
}
