package difftest

import (
	"context"
	"fmt"
	"strings"
)

const (
	onlyWrites = "writes"
	// episodeSize is how many writes one pair of tables goes through.
	episodeSize  = 50
	dumpWritable = "SELECT 'parent', p::text FROM parent p UNION ALL SELECT 'child', c::text FROM child c"
)

// writable is a table whose values are few, so that keys often meet. Each has the columns id, k, n and s.
type writable struct {
	name    string
	columns map[string]source
	keys    []string
}

var writtenColumns = []string{"id", "k", "n", "s"}

func rarelyNull(s source) source {
	return func(r random) string {
		if r.chance(7) {
			return "NULL"
		}
		return s(r)
	}
}

func newWritables(r random) (tables []*writable, create []string) {
	action := among("NO ACTION¦RESTRICT¦CASCADE¦CASCADE¦SET NULL¦SET DEFAULT")
	for _, name := range []string{"parent", "child"} {
		t := &writable{name: name, keys: []string{"id"}, columns: map[string]source{
			"id": numbers(1, 14), "k": rarelyNull(numbers(1, 9)), "n": rarelyNull(among("1.0¦1.00¦2.55¦7¦30¦0.04¦-1¦400")),
			"s": rarelyNull(among("'a'¦'b'¦'A'¦''¦'ab'¦'é'¦'a '¦'abc'")),
		}}
		parts := []string{
			"id " + r.oneOf("int", "int8") + " PRIMARY KEY", "k int" + r.oneOf("", " DEFAULT 1", " DEFAULT 2 NOT NULL"),
			"n numeric" + r.oneOf("", "(4, 1)", " DEFAULT 5 CHECK (n >= 0)"),
			"s " + r.oneOf("text", "varchar(3)", "char(3)", "text DEFAULT 'd'"),
		}
		if r.chance(30) {
			parts = append(parts, "g numeric GENERATED ALWAYS AS (id + n) STORED")
		}
		if r.chance(50) {
			t.keys = append(t.keys, r.oneOf("k, s", "n, k", "s, n"))
			parts = append(parts, "UNIQUE "+r.oneOf("", "NULLS NOT DISTINCT ")+"("+t.keys[1]+")")
		}
		if r.chance(20) {
			parts = append(parts, "CHECK (id <> k)")
		}
		if name == "child" && r.chance(85) {
			parts = append(parts, "FOREIGN KEY (k) REFERENCES "+r.oneOf("parent", "parent", "parent", "child")+
				" ON DELETE "+action(r)+" ON UPDATE "+action(r))
		}
		tables, create = append(tables, t), append(create, "CREATE TABLE "+name+" ("+strings.Join(parts, ", ")+")")
	}
	return tables, append(create, "INSERT INTO parent SELECT i, i + 1, i, i FROM generate_series(1, 9) i")
}

// writeMaker makes one statement that changes the table t, perhaps from the rows of another, o.
type writeMaker struct {
	random
	*writable
	// manyRows means that it may fail in several ways,
	// and movesKeys that a key may be taken only until a later row has changed.
	manyRows, movesKeys bool
}

func (w *writeMaker) condition(alias string) string {
	column := pick(w.random, writtenColumns)
	return alias + "." + w.oneOf("id = "+w.number(1, 14), "id % 3 = "+w.number(0, 2), column+" IS NULL",
		column+w.oneOf(" = ", " < ", " >= ", " IS DISTINCT FROM ")+w.columns[column](w.random),
		"id "+w.oneOf("IN", "NOT IN")+" (SELECT k FROM "+w.oneOf("parent", "child")+")")
}

// assignments may read the row that is called other too.
func (w *writeMaker) assignments(other string) string {
	var list []string
	for _, i := range w.Perm(len(writtenColumns))[:w.between(1, 2)] {
		column := writtenColumns[i]
		value := w.oneOf(w.columns[column](w.random), other+"."+column, other+"."+column, "DEFAULT")
		if column == "s" && w.chance(30) {
			value = "t.s || " + other + ".s"
		} else if column != "s" && w.chance(40) {
			value = "t." + column +
				w.oneOf(" + 1", " - 1", " + "+other+".k", " + (SELECT count(*) FROM child c WHERE c.k = t.id)")
		}
		w.movesKeys = w.movesKeys || strings.Contains(strings.Join(w.keys, " "), column)
		list = append(list, column+" = "+value)
	}
	return "SET " + strings.Join(list, ", ")
}

func (w *writeMaker) rows(most int, defaults bool) string {
	row := func(r random) string {
		var values []string
		for i, column := range writtenColumns {
			if value := w.columns[column](r); !defaults {
				values = append(values, "("+value+")::"+[]string{"int", "int", "numeric", "text"}[i])
			} else if i > 0 && r.chance(10) {
				values = append(values, "DEFAULT")
			} else {
				values = append(values, value)
			}
		}
		return "(" + strings.Join(values, ", ") + ")"
	}
	return "VALUES " + repeated(row, 1, most, ", ")(w.random)
}

func (w *writeMaker) insert() string {
	w.manyRows = w.chance(60)
	rows := w.rows(1, true)
	if w.manyRows {
		rows = w.oneOf(w.rows(4, true), "SELECT id + "+w.number(0, 5)+", k, n, s FROM "+w.oneOf("parent", "child")+
			" o WHERE "+w.condition("o")+" ORDER BY id")
	}
	sql, conflict := "INSERT INTO "+w.name+" AS t (id, k, n, s) "+rows, " ON CONFLICT ("+pick(w.random, w.keys)+") DO "
	switch w.IntN(5) {
	case 0:
		return sql
	case 1:
		return sql + " ON CONFLICT DO NOTHING"
	case 2:
		return sql + conflict + "NOTHING"
	}
	return sql + conflict + "UPDATE " + w.assignments("excluded") + w.oneOf("", " WHERE "+w.condition(w.oneOf("t", "excluded")))
}

func (w *writeMaker) merge() string {
	from := w.oneOf("parent o", "child o", "("+w.rows(4, false)+") o (id, k, n, s)")
	sql := "MERGE INTO " + w.name + " t USING " + from + " ON t.id = o." + w.oneOf("id", "id", "k")
	for _, guard := range []string{" AND " + w.condition(w.oneOf("t", "o")), ""}[w.IntN(2):] {
		sql += " WHEN MATCHED" + guard + " THEN " +
			w.oneOf("DELETE", "DO NOTHING", "UPDATE "+w.assignments("o"), "UPDATE "+w.assignments("o"))
	}
	if w.chance(70) {
		sql += " WHEN NOT MATCHED" + w.oneOf("", " AND "+w.condition("o")) + " THEN INSERT " +
			w.oneOf("(id, k, n, s) VALUES (o.id, o.k, o.n, o.s)", "(id) VALUES (o.id)")
	}
	return sql
}

func (w *writeMaker) statement() (sql string) {
	// A row of t meets at most one of o, or else PostgreSQL would choose among them.
	joined := w.oneOf("parent", "child") + " o WHERE o.id = t." + w.oneOf("id", "k") + " AND " + w.condition("o")
	switch w.manyRows = true; w.IntN(12) {
	case 0, 1:
		sql = "UPDATE " + w.name + " t " + w.assignments("t") + " WHERE " + w.condition("t")
	case 2:
		sql = "UPDATE " + w.name + " t " + w.assignments("o") + " FROM " + joined
	case 3:
		sql = "DELETE FROM " + w.name + " t " + w.oneOf("WHERE "+w.condition("t"), "USING "+joined)
	case 4, 5:
		return w.merge()
	default:
		sql = w.insert()
	}
	return sql + w.oneOf("", " RETURNING t.*", " RETURNING t.id + 1, t.s")
}

// compareWrites leaves open what hangs on the order in which PostgreSQL happens to meet rows.
func (w *writeMaker) compareWrites(want, got answer) outcome {
	breaksRule := func(a answer) bool { return a.failsOnRow() || strings.HasPrefix(a.state, "23") }
	result := compare(want, got, leeway{})
	if result == otherError && w.manyRows &&
		(breaksRule(want) && breaksRule(got) || w.movesKeys && want.state == "23505" && got.state == "") {
		return openError
	}
	return result
}

// write leaves a transaction open. Its answer has the statement's rows, its tag, and then all that the tables hold.
func (c *connection) write(ctx context.Context, sql string) answer {
	c.ask(ctx, "BEGIN")
	a := c.ask(ctx, sql)
	if a.state != "" {
		return a
	}
	after := c.ask(ctx, dumpWritable)
	after.columns, after.rows = a.columns, append(append(a.rows, a.tag), after.rows...)
	return after
}

func (r *runner) checkWrites(ctx context.Context, first, end int) (err error) {
	for episode := first / episodeSize; episode*episodeSize < end && err == nil; episode++ {
		err = r.checkEpisode(ctx, episode, end)
	}
	return err
}

// checkEpisode runs from the start of an episode, as each write meets what those before it left.
func (r *runner) checkEpisode(ctx context.Context, episode, end int) error {
	random, theirs, ours := newRandom(r.Seed, uint64(episode)), r.round.sessions[againstPostgres], r.round.usual
	tables, create := newWritables(random)
	onBoth := func(statements ...string) error {
		if err := theirs.execute(ctx, statements...); err != nil {
			return err
		}
		return ours.execute(ctx, statements...)
	}
	err := onBoth(append([]string{"DROP TABLE IF EXISTS child, parent"}, create...)...)
	for number := episode * episodeSize; number < min(end, (episode+1)*episodeSize) && err == nil; number++ {
		w := &writeMaker{random: random, writable: pick(random, tables)}
		sql := w.statement()
		want, got := theirs.write(ctx, sql), ours.write(ctx, sql)
		result, finish := w.compareWrites(want, got), "ROLLBACK"
		if result == sameRows {
			finish = "COMMIT"
		}
		if err = onBoth(finish); number < r.First {
			continue
		}
		if r.report.Tallies[againstPostgres].counts[result]++; result.isDifference() || result == refused {
			story := fmt.Sprintf("%s\n  on %s\n  holding %s", sql, strings.Join(create[:2], "; "),
				strings.Join(theirs.ask(ctx, dumpWritable).rows, " "))
			r.Found(Finding{againstPostgres, number, story, want.describe(got), got.describe(want), result == refused})
		}
	}
	return err
}
