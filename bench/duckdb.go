package main

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"path/filepath"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
)

// duckDB is the peer, in this process.
type duckDB struct{ db *sql.DB }

// openDuckDB opens an empty database that divides and sorts as PostgreSQL does.
// With no threads given, it uses all cores.
func openDuckDB(ctx context.Context, threads int) (*duckDB, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	settings := "SET GLOBAL integer_division = true; SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc'"
	if threads > 0 {
		settings += fmt.Sprintf("; SET GLOBAL threads = %d", threads)
	}
	duck := &duckDB{db}
	if err := duck.exec(ctx, settings); err != nil {
		duck.close()
		return nil, err
	}
	return duck, nil
}

// attach makes each Parquet file in dir a relation: kind is TABLE to load it, or VIEW to read it in place.
func (d *duckDB) attach(ctx context.Context, dir, kind string) error {
	files, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if err != nil {
		return err
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".parquet")
		if err := d.exec(ctx, fmt.Sprintf("CREATE %s %s AS FROM read_parquet(%s)", kind, name, quote(file))); err != nil {
			return err
		}
	}
	return nil
}

func (d *duckDB) exec(ctx context.Context, statement string) error {
	_, err := d.db.ExecContext(ctx, statement)
	return err
}

// run times a query up to the point where DuckDB holds its whole result.
func (d *duckDB) run(ctx context.Context, text string) ([]row, time.Duration, error) {
	start := time.Now()
	rows, err := d.db.QueryContext(ctx, text)
	if err != nil {
		return nil, 0, err
	}
	elapsed := time.Since(start)
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, 0, err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var answer []row
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, 0, err
		}
		r := make(row, len(values))
		for i, value := range values {
			r[i] = duckCell(value)
		}
		answer = append(answer, r)
	}
	return answer, elapsed, rows.Err()
}

func duckCell(value any) cell {
	switch value := value.(type) {
	case nil:
		return cell{kind: null}
	case float32, float64:
		return cell{inexact, fmt.Sprint(value)}
	case int8, int16, int32, int64, *big.Int:
		return cell{exact, fmt.Sprint(value)}
	case duckdb.Decimal:
		return cell{exact, value.String()}
	case time.Time:
		return cell{moment, strings.TrimSuffix(value.Format(time.DateTime), midnight)}
	}
	return cell{text, fmt.Sprint(value)}
}

func (d *duckDB) close() { _ = d.db.Close() }
