package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// sparkResult is the times of a query's runs, and its last answer.
type sparkResult struct {
	Nanoseconds []time.Duration
	Rows        [][]json.RawMessage
}

func onSpark(ctx context.Context, o options, files, queries []string, runs int) (results []sparkResult, err error) {
	request, err := json.Marshal(map[string]any{"files": files, "queries": queries, "threads": o.threads, "runs": runs})
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, o.sparkPython, "on_spark.py")
	var log strings.Builder
	command.Env, command.Stdin, command.Stderr = append(os.Environ(),
		"SPARK_LOCAL_IP=127.0.0.1"), bytes.NewReader(request), &log
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("running Spark: %w\n%s", err, &log)
	}
	err = json.Unmarshal(output, &results)
	return results, err
}

// postgres is a connection that works in a schema of its own, which close drops.
type postgres struct{ *server }

const postgresSchema = "bench_peer"

func openPostgres(ctx context.Context, url string) (*postgres, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	return &postgres{&server{conn: conn}}, conn.Exec(ctx,
		"CREATE SCHEMA "+postgresSchema+"; SET search_path = "+postgresSchema).Close()
}

func (p *postgres) close() {
	_ = p.conn.Exec(context.Background(), "DROP SCHEMA "+postgresSchema+" CASCADE").Close()
	_ = p.conn.Close(context.Background())
}

// load makes a table of the rows that a query gives on pgsparkd, with the columns of its table of that name.
func (p *postgres) load(ctx context.Context, from *server, table, query string) error {
	columns, err := firstRow(ctx, from.conn,
		`SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attnum > 0 AND attrelid = `+quote(table)+"::regclass")
	if err == nil {
		err = p.conn.Exec(ctx, fmt.Sprintf("CREATE UNLOGGED TABLE %s (%s)", table, columns)).Close()
	}
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	var sending errgroup.Group
	sending.Go(func() error {
		_, err := from.conn.CopyTo(ctx, writer, "COPY ("+query+") TO STDOUT")
		return errors.Join(err, writer.CloseWithError(err))
	})
	_, err = p.conn.CopyFrom(ctx, reader, "COPY "+table+" FROM STDIN")
	if err = errors.Join(err, reader.Close(), sending.Wait()); err != nil {
		return err
	}
	return p.conn.Exec(ctx, "VACUUM ANALYZE "+table).Close()
}
