package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const triggeredTables = `CREATE TEMP TABLE t (id int, n int); CREATE TEMP TABLE log (what text);
	CREATE FUNCTION pg_temp.f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF TG_LEVEL = 'STATEMENT' THEN INSERT INTO log SELECT sum(n) FROM came; END IF;
		IF NEW.id = 2 THEN RETURN NULL; END IF;
		NEW.n := (SELECT count(*) FROM t);
		RETURN NEW;
	END $$;
	CREATE TRIGGER x BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pg_temp.f();
	CREATE TRIGGER y AFTER INSERT ON t REFERENCING NEW TABLE came EXECUTE FUNCTION pg_temp.f()`

func TestCopyFiresTriggers(t *testing.T) {
	onBoth(t, func(t *testing.T, conn *pgx.Conn) {
		wantText(t, conn, triggeredTables, "")
		tag, err := conn.PgConn().
			CopyFrom(t.Context(), strings.NewReader("1\n2\n3\n4\n5\n"), "COPY t (id) FROM STDIN WHERE id <> 4")
		if err != nil || tag.RowsAffected() != 3 {
			t.Errorf("%v, %v", tag, err)
		}
		wantText(t, conn, "SELECT id, n, (TABLE log) FROM t ORDER BY id", "1|0|3\n3|1|3\n5|2|3")
	})
}

func TestTriggersSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, "--data", dir)
	wantText(t, p.connect(t), strings.NewReplacer("TEMP ", "", "pg_temp.", "").Replace(triggeredTables)+`;
		CREATE TRIGGER z BEFORE UPDATE OF id ON t FOR EACH ROW WHEN (NEW.n > 0) EXECUTE FUNCTION f();
		ALTER TABLE t RENAME id TO key; ALTER TABLE t RENAME key TO id`, "")
	p.end(t, syscall.SIGKILL)
	conn := launch(t, "--data", dir).connect(t)
	wantText(t, conn, "INSERT INTO t VALUES (1), (2), (3) RETURNING *", "1|0\n3|1")
	wantText(t, conn, "UPDATE t SET id = id + 10 RETURNING *, (TABLE log)", "11|0|1\n13|2|1")
}
