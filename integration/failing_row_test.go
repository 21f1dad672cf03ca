package integration

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestAFailingRowIsShownOnlyToWhoMayReadIt(t *testing.T) {
	conn := launch(t, "--data", "none").connect(t)
	wantText(t, conn, `
		CREATE ROLE reader; CREATE ROLE writer; CREATE TABLE team (id int PRIMARY KEY);
		CREATE TABLE pay (amount int CHECK (amount > 0),
			team int NOT NULL REFERENCES team ON DELETE SET NULL, note text);
		CREATE VIEW small AS SELECT * FROM pay WHERE amount < 10 WITH CHECK OPTION;
		INSERT INTO team VALUES (1); INSERT INTO pay VALUES (5, 1, 'secret');
		GRANT ALL ON pay TO reader; GRANT UPDATE ON pay, small TO writer; GRANT ALL ON team TO writer`, "")
	const policy = "ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON pay USING (true);"
	for sql, want := range map[string]string{
		"SET ROLE reader; UPDATE pay SET amount = 0":          "Failing row contains (0, 1, secret).",
		"UPDATE small SET amount = 10, note = NULL":           "Failing row contains (10, 1, null).",
		"DELETE FROM team":                                    "Failing row contains (5, null, secret).",
		"SET ROLE writer; UPDATE pay SET amount = 0":          "",
		"SET ROLE writer; UPDATE small SET amount = 10":       "",
		"SET ROLE writer; DELETE FROM team":                   "",
		policy + "SET ROLE reader; UPDATE pay SET amount = 0": "",
	} {
		_, err := conn.Exec(t.Context(), sql)
		failure, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || failure.Code == "42501" || failure.Detail != want {
			t.Errorf("%s: got %#v, want the detail %q", sql, err, want)
		}
	}
}
