package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const triggerFunctions = `
	CREATE FUNCTION priced() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN NEW.total := NEW.quantity * NEW.price; RETURN NEW; END $$;
	CREATE FUNCTION audited() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN INSERT INTO audit (operation, item, note) VALUES (TG_OP, NEW.id, NEW.note); RETURN NULL; END $$;
	CREATE FUNCTION both_at_once() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		NEW.total := NEW.quantity * NEW.price;
		INSERT INTO audit (operation, item, note) VALUES (TG_OP, NEW.id, NEW.note);
		RETURN NEW;
	END $$`

const triggerTables = `DROP TABLE IF EXISTS items, audit;
	CREATE TABLE items (id int8 PRIMARY KEY, quantity int, price numeric(10, 2), total numeric(12, 2), note text);
	CREATE TABLE audit (id bigserial PRIMARY KEY, at timestamptz DEFAULT now(), operation text, item int8, note text);`

// inScratchSchema runs a race on an empty server, and in a schema of its own on the PostgreSQL at a URL.
func inScratchSchema(ctx context.Context, o options, url string, race func(*writeRace, context.Context) error) (err error) {
	r := &writeRace{options: o}
	if r.scratch, err = os.MkdirTemp("", "routines"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.scratch) }()
	if r.conns[1], err = pgconn.Connect(ctx, url); err != nil {
		return err
	}
	if o.binary == "" {
		if o.binary, err = buildServer(ctx, r.scratch, "./cmd/pgsparkd"); err != nil {
			return err
		}
	}
	files := filepath.Join(r.scratch, "files")
	if err := os.Mkdir(files, 0o700); err != nil {
		return err
	}
	if r.ours, err = startServer(ctx, o.binary, files, o.threads, "--data", filepath.Join(r.scratch, "data")); err != nil {
		return err
	}
	defer r.ours.stop()
	r.conns[0] = r.ours.conn
	if err := r.onBoth(ctx, "CREATE SCHEMA bench_scratch; SET search_path = bench_scratch"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.onBoth(context.Background(), "DROP SCHEMA bench_scratch CASCADE")) }()
	return race(r, ctx)
}

// throughRoutines times calls of functions in PL/pgSQL, and an INSERT through each kind of row trigger.
func (r *writeRace) throughRoutines(ctx context.Context) error {
	if err := r.throughFunctions(ctx); err != nil {
		return err
	}
	if err := r.onBoth(ctx, triggerFunctions); err != nil {
		return err
	}
	return r.throughTriggers(ctx, int(100_000*r.scale))
}

// throughFunctions prints how many times as fast as PostgreSQL each query of the suite is.
func (r *writeRace) throughFunctions(ctx context.Context) error {
	var suite struct {
		Setup   []string
		Queries map[string]string
	}
	text, _ := suiteFiles.ReadFile("suites/routines.json")
	if err := json.Unmarshal(text, &suite); err != nil {
		return err
	}
	if err := r.onBoth(ctx, strings.Join(suite.Setup, "; ")+"; ANALYZE calls, rates"); err != nil {
		return err
	}
	fmt.Printf("Functions, median of %d\n%-36s %11s %11s %6s\n", r.runs, "", "pgsparkd ms", "PostgreSQL", "times")
	product := 1.0
	for _, name := range slices.Sorted(maps.Keys(suite.Queries)) {
		sql := suite.Queries[name]
		check := "SELECT string_agg(q::text, '' ORDER BY q::text) FROM (" + sql + ") q"
		ours, theirs, err := r.timeBoth(ctx, name, "", check, func(conn *pgconn.PgConn, _ int) error {
			return conn.Exec(ctx, sql).Close()
		})
		if err != nil {
			return err
		}
		product *= theirs / ours
		fmt.Printf("%-36s %11.1f %11.0f %6.1f\n", name, 1e3*ours, 1e3*theirs, theirs/ours)
	}
	fmt.Printf("%-60s %6.1f\n\n", "geometric mean", math.Pow(product, 1/float64(len(suite.Queries))))
	return nil
}

func (r *writeRace) throughTriggers(ctx context.Context, rows int) error {
	const check = `SELECT count(*), sum(total), (SELECT count(*) || ' ' || coalesce(sum(id * item), 0) FROM audit) FROM items`
	insert := fmt.Sprintf(
		`INSERT INTO items SELECT n, n %% 7, n %% 1000 / 10.0, NULL, 'item ' || n FROM generate_series(1, %d) n`, rows)
	fmt.Printf("INSERT of %d rows, median of %d\n%-36s %11s %11s %6s\n", rows, r.runs, "", "pgsparkd ms", "PostgreSQL", "ratio")
	for _, t := range []struct{ title, timing, function string }{
		{"BEFORE trigger that sets a column", "BEFORE", "priced"},
		{"AFTER trigger that inserts a row", "AFTER", "audited"},
		{"BEFORE trigger that does both", "BEFORE", "both_at_once"},
	} {
		reset := fmt.Sprintf("%s CREATE TRIGGER t %s INSERT ON items FOR EACH ROW EXECUTE FUNCTION %s()", triggerTables,
			t.timing, t.function)
		err := r.inTurn(ctx, t.title, reset, check, func(conn *pgconn.PgConn, _ int) error {
			return conn.Exec(ctx, insert).Close()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
