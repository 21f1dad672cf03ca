package difftest

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	onlyFunctions = "functions"
	// calledTables has few values, so that look-ups find none, one or several rows.
	calledTables = `DROP TABLE IF EXISTS args, facts, trail CASCADE; DROP TYPE IF EXISTS duo CASCADE;
		CREATE TYPE duo AS (x int, y text); CREATE TABLE trail (what text, turn bigserial);
		CREATE TABLE args AS SELECT g AS id, nullif(g * 7 % 11 - 3, 6) AS i, nullif(g * 5 % 9 / 4.0, 1.5) AS n,
			(ARRAY['a', '12', '', NULL, 'b c', '-3', 'é'])[g % 7 + 1] AS s FROM generate_series(1, 14) g;
		CREATE TABLE facts (k int PRIMARY KEY, grp int, v numeric(5, 1), label text);
		INSERT INTO facts SELECT g, g % 3, nullif(g * 1.5, 6), 'f' || g FROM generate_series(0, 6) g`
	dumpCalled = "(SELECT what FROM trail ORDER BY turn) UNION ALL (SELECT f::text FROM facts f ORDER BY k)"
)

// functionMaker makes one case: some functions in PL/pgSQL, each of which may call those before it, and queries of them.
// Each has the parameters i, n and s, and the variables j, m, t, list, pair and rec.
type functionMaker struct {
	random
	// callable counts the functions so far that return an integer, and mayAct says that the body may have effects.
	callable int
	mayAct   bool
	result   string

	depth, labels int
	// loops has the labels of those around this place, and counters their variables.
	loops, counters []string
	isInHandler     bool
}

// value makes an expression with at most one part that can fail, so that the order of evaluation does not show.
func (m *functionMaker) value(kind string) string {
	if m.chance(12) {
		return m.risky(kind)
	}
	switch kind {
	case "int":
		return m.oneOf(m.integer(), m.integer()+m.oneOf(" + ", " - ")+m.integer(), "("+m.integer()+" * 3) % 7",
			"length(t)", "cardinality(list)", "coalesce("+m.integer()+", 2)", "list["+m.integer()+"]")
	case "numeric":
		return m.oneOf("n", "m", "m + n", "n * "+m.integer(), "round(n / 3, 2)", m.integer(), "2.25", "'1.55'", "NULL")
	}
	return m.oneOf("s", "t", "left(t || s, 9)", "'x'", "upper(s)", m.integer(), "pair.y", "m::text", "FOUND", "concat(pair)")
}

func (m *functionMaker) integer() string {
	return pick(m.random, append([]string{"i", "j", "i", "j", "pair.x", m.number(0, 4), m.number(0, 4)}, m.counters...))
}

func (m *functionMaker) risky(kind string) string {
	choices := []string{
		"12 / " + m.oneOf("i", "j"), "s::int", "(SELECT max(k) FROM facts WHERE k < " + m.integer() + ")",
		"(SELECT k FROM facts WHERE grp = " + m.integer() + " AND k > 2)", "count(*) FROM facts WHERE grp <= " + m.integer(),
	}
	if kind != "text" {
		choices = append(choices, "s", "n * 40")
	}
	for number := range m.callable {
		choices = append(choices, fmt.Sprintf("f%d(%s, n, t)", number, m.integer()), fmt.Sprintf("f%d(j, m, s)", number))
	}
	return pick(m.random, choices)
}

// plain is value for a place where no FROM may follow.
func (m *functionMaker) plain(kind string) string {
	for {
		if value := m.value(kind); !strings.HasPrefix(value, "count") {
			return value
		}
	}
}

func (m *functionMaker) condition() string {
	return m.oneOf(m.integer()+m.oneOf(" < ", " = ", " >= ")+m.integer(), m.integer()+" % 2 = 0", "n > 1", "s IS NULL", "FOUND",
		"NOT FOUND", "t < s", "j > 0 AND m < 3", "pair IS NULL", "j = ANY (list)", m.integer()+" IN (1, 3)",
		"EXISTS (SELECT FROM facts WHERE k = "+m.integer()+" + 3)")
}

func (m *functionMaker) statements() string {
	m.depth++
	defer func() { m.depth-- }()
	return repeated(func(random) string { return m.statement() }, 1, max(5-m.depth, 2), " ")(m.random)
}

func (m *functionMaker) statement() string {
	switch choice := m.IntN(100); {
	case choice < 28 || m.depth > 3:
		return m.assignment()
	case choice < 40:
		return m.branches()
	case choice < 53:
		return m.loop()
	case choice < 63:
		return m.block()
	case choice < 73:
		return m.lookUp()
	case choice < 85 || !m.mayAct:
		return "IF " + m.condition() + " THEN " + m.leaving() + " END IF;"
	}
	return m.effect()
}

func (m *functionMaker) assignment() string {
	return m.oneOf("j := "+m.value("int"), "j := "+m.value("int"), "i = "+m.value("int"), "m := "+m.value("numeric"),
		"t := "+m.value("text"), "t := left(concat(t, "+m.integer()+"), 12)", "list := list || "+m.integer(),
		"list["+m.number(1, 5)+"] := "+m.value("int"), "pair.x := "+m.value("int"), "pair.y := "+m.value("text"),
		"pair := "+m.oneOf("NULL", "(j, t)", "ROW(m)"), "list[2:3] := ARRAY[j, i]") + ";"
}

func (m *functionMaker) branches() string {
	otherwise := ""
	if m.chance(60) {
		otherwise = " ELSE " + m.statements()
	}
	switch m.IntN(4) {
	case 0:
		return "CASE " + m.integer() + " WHEN 0, 1, 2 THEN " + m.statements() + " WHEN " + m.integer() + " THEN NULL;" +
			otherwise + " END CASE;"
	case 1:
		otherwise = " ELSIF " + m.condition() + " THEN " + m.statements() + otherwise
	}
	return "IF " + m.condition() + " THEN " + m.statements() + otherwise + " END IF;"
}

// loop makes one that ends whatever its body does.
func (m *functionMaker) loop() string {
	m.labels++
	label, counter := fmt.Sprint("l", m.labels), fmt.Sprint("c", m.labels)
	head, first := "", ""
	switch choice := m.IntN(10); {
	case choice < 4:
		head = "FOR " + counter + " IN " +
			m.oneOf("1..least("+m.integer()+", 4)", "REVERSE 4..j % 4", "i % 3..5 BY 2", "1..3 BY j")
	case choice < 6:
		head, first = "WHILE "+counter+" < 4 AND ("+m.condition()+")", counter+" := "+counter+" + 1; "
	case choice == 6:
		first = counter + " := " + counter + " + 1; EXIT WHEN " + counter + " > coalesce(i % 4, 1); "
	case choice == 7 || !m.mayAct:
		head = "FOREACH " + counter + " IN ARRAY list[:4]"
	case choice == 8:
		head = "FOR " + counter + ", t IN SELECT k, label FROM facts WHERE grp = " + m.integer() + " ORDER BY k"
	default:
		head, first = "FOR rec IN EXECUTE 'SELECT * FROM facts WHERE k < $1 ORDER BY k DESC LIMIT 3' USING i", counter+
			" := rec.k; "
	}
	m.loops, m.counters = append(m.loops, label), append(m.counters, counter)
	body := m.statements()
	m.loops, m.counters = m.loops[:len(m.loops)-1], m.counters[:len(m.counters)-1]
	return "DECLARE " + counter + " int := 0; BEGIN <<" + label + ">> " + head + " LOOP " + first + body + " END LOOP; END;"
}

func (m *functionMaker) block() string {
	text := m.oneOf("", "", "DECLARE j int := "+m.value("int")+"; ", "DECLARE t varchar(2) NOT NULL := 'q'; ") + "BEGIN " +
		m.statements()
	wasInHandler := m.isInHandler
	m.isInHandler = true
	defer func() { m.isInHandler = wasInHandler }()
	handler := func(random) string {
		return "WHEN " + m.oneOf("OTHERS", "OTHERS", "division_by_zero", "data_exception", "raise_exception OR case_not_found",
			"no_data_found OR too_many_rows", "SQLSTATE '22P02'", "unique_violation") + " THEN " +
			m.oneOf("t := SQLSTATE; ", "GET STACKED DIAGNOSTICS t = RETURNED_SQLSTATE; ", "") + m.statements()
	}
	return text + " EXCEPTION " + repeated(handler, 1, 2, " ")(m.random) + " END;"
}

func (m *functionMaker) lookUp() string {
	from := " FROM facts WHERE " + m.oneOf("k = ", "k = ", "grp = ", "k > ") + m.integer()
	into := " INTO " + m.oneOf("", "", "STRICT ")
	return m.oneOf(
		"SELECT v, label"+into+"m, t"+from+" ORDER BY k;", "SELECT k, label"+into+"pair"+from+" ORDER BY k DESC;",
		"SELECT *"+into+"rec"+from+" ORDER BY k; j := rec.grp;", "SELECT count(*), sum(v)"+from+" INTO j, m;",
		"PERFORM 1"+from+"; GET DIAGNOSTICS j = ROW_COUNT;", "SELECT array_agg(k ORDER BY k)"+into+"list"+from+";",
		"SELECT 6 / k"+into+"j FROM facts WHERE k = "+m.integer()+";")
}

func (m *functionMaker) leaving() string {
	choices := []string{
		m.returning(), m.returning(), "RAISE 'at %', " + m.plain("text") + ";", "ASSERT " + m.condition() + ";",
		"RAISE " + m.oneOf("division_by_zero", "USING ERRCODE = 'unique_violation'", "SQLSTATE '22123'") + ";",
	}
	for _, label := range m.loops {
		choices = append(choices, "EXIT "+label+";", "CONTINUE "+label+";", "EXIT WHEN "+m.condition()+";", "CONTINUE;")
	}
	if m.isInHandler {
		choices = append(choices, "RAISE;")
	}
	return pick(m.random, choices)
}

func (m *functionMaker) returning() string {
	switch m.result {
	case "int":
		return "RETURN " + m.value("int") + ";"
	case "duo":
		return "RETURN " + m.oneOf("pair", "(j, t::text)", "NULL") + ";"
	case "SETOF text":
		return "RETURN NEXT " + m.value("text") + "; RETURN QUERY SELECT label FROM facts WHERE k < j ORDER BY k;" +
			m.oneOf("", " RETURN;")
	}
	return "RETURN concat_ws('|', i, j, m, t, list, pair, FOUND);"
}

func (m *functionMaker) effect() string {
	return m.oneOf(
		"RAISE NOTICE '% % %', "+m.plain("int")+", t, pair;", "RAISE WARNING '%', list;",
		"INSERT INTO trail VALUES (concat("+m.plain("text")+", j));", "SELECT count(*) INTO j FROM trail;",
		"UPDATE facts SET v = v + 1 WHERE grp = "+m.integer()+"; GET DIAGNOSTICS j = ROW_COUNT;",
		"INSERT INTO facts VALUES (coalesce("+m.integer()+", 0) + 4, 1, m, t) RETURNING label INTO t;",
		"DELETE FROM facts WHERE k = "+m.integer()+
			";", "EXECUTE 'SELECT $1 || label FROM facts WHERE k = $2' INTO t USING s, j;",
		"DECLARE c CURSOR FOR SELECT k FROM facts WHERE k > i ORDER BY k; BEGIN OPEN c; MOVE c; FETCH c INTO j; CLOSE c; END;")
}

func (m *functionMaker) function(number int, result string) string {
	m.result, m.mayAct = result, m.chance(35)
	body := m.statements()
	if m.chance(70) { // so that one row's error does not end the whole case
		body = "BEGIN " + body + " EXCEPTION WHEN OTHERS OR assert_failure THEN t := SQLSTATE; END;"
	}
	return fmt.Sprintf(`CREATE FUNCTION f%d(i int, n numeric, s text) RETURNS %s LANGUAGE plpgsql%s AS $$
		DECLARE j int := %s; m numeric(4, 1) := 0.5; t text := 'q'; list int[] := '{1,3}'; pair duo; rec record;
		BEGIN %s %s END $$`, number, result, m.oneOf("", "", "", " STRICT"), m.oneOf("i", "1", "2"), body, m.returning())
}

func (m *functionMaker) statementsOfCase() (statements []string) {
	for m.callable < 2 && m.chance(35) {
		statements = append(statements, m.function(m.callable, "int"))
		m.callable++
	}
	result := m.oneOf("text", "text", "text", "text", "int", "duo", "SETOF text")
	call := fmt.Sprintf("f%d(i, n, s)", m.callable)
	query := m.oneOf("SELECT id, "+call+" FROM args", "SELECT id, "+call+" FROM args", "SELECT id, f.* FROM args, "+call+" f",
		"INSERT INTO trail SELECT "+call+"::text FROM args WHERE id % 2 = 0")
	return append(statements, m.function(m.callable, result), query, dumpCalled)
}

func (r *runner) checkFunctions(ctx context.Context, first, end int) error {
	theirs, ours := r.round.sessions[againstPostgres], r.round.usual
	for _, c := range []*connection{theirs, ours} {
		if err := c.execute(ctx, inWrittenOrder, calledTables); err != nil {
			return err
		}
	}
	for number := first; number < end; number++ {
		statements := (&functionMaker{random: newRandom(r.Seed, uint64(number))}).statementsOfCase()
		if err := r.compareBothWays(ctx, number, nil, statements); err != nil {
			return err
		}
	}
	return nil
}

// compareBothWays has some statements run with functions in batches, and without.
func (r *runner) compareBothWays(ctx context.Context, number int, setUp, statements []string) error {
	theirs, ours := r.round.sessions[againstPostgres], r.round.usual
	want := theirs.story(ctx, statements)
	result := sameRows
	for _, batches := range []string{"on", "off"} {
		if err := ours.execute(ctx, "SET pgspark.batch_functions = "+batches); err != nil {
			return err
		}
		got := ours.story(ctx, statements)
		if result = compareStories(want, got); result.isDifference() {
			sql := "batch_functions = " + batches + "\n" + strings.Join(slices.Concat(setUp, statements), ";\n") + ";"
			r.Found(Finding{Comparison: againstPostgres, Query: number, SQL: sql, Want: want.from(got), Got: got.from(want)})
			break
		}
	}
	r.report.Tallies[againstPostgres].counts[result]++
	return nil
}
