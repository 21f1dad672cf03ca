package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const catalogDatabase = "bench_catalog"

// tool is a client that stays running, and answers each line with its own.
type tool struct {
	in  io.Writer
	out *bufio.Reader
}

func startTool(ctx context.Context, cmd *exec.Cmd) (*tool, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	cmd.Stderr = os.Stderr
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Wait() })
	return &tool{in, bufio.NewReader(out)}, nil
}

// browser is JDBC and psql, connected to one server.
type browser struct {
	conn       *pgconn.PgConn
	jdbc, psql *tool
}

func newBrowser(ctx context.Context, c *pgconn.Config) (b *browser, err error) {
	b = &browser{}
	c.Database = catalogDatabase
	if b.conn, err = pgconn.ConnectConfig(ctx, c); err != nil {
		return nil, err
	}
	address := fmt.Sprintf("postgresql://%s:%d/%s?sslmode=disable", c.Host, c.Port, c.Database)
	jar := cmp.Or(os.Getenv("TEST_JDBC_JAR"), "/usr/share/java/postgresql.jar")
	if b.jdbc, err = startTool(ctx, exec.CommandContext(ctx, "java", "-cp", jar, "Columns.java", "jdbc:"+
		address, c.User, c.Password)); err != nil {
		return nil, err
	}
	psql := exec.CommandContext(ctx, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-U", c.User, address)
	psql.Env = append(os.Environ(), "PGPASSWORD="+c.Password)
	b.psql, err = startTool(ctx, psql)
	return b, err
}

// ask times a command of psql, or getColumns of a pattern.
func (b *browser) ask(request string) (answer string, elapsed time.Duration, err error) {
	if !strings.HasPrefix(request, `\`) {
		if _, err = fmt.Fprintln(b.jdbc.in, request); err == nil {
			_, err = fmt.Fscanln(b.jdbc.out, &answer, &elapsed)
		}
		return answer, elapsed, err
	}
	start := time.Now()
	if _, err = fmt.Fprintln(b.psql.in, request, "\n\\echo ~"); err == nil {
		answer, err = b.psql.out.ReadString('~')
	}
	return answer, time.Since(start), err
}

func (b *browser) addTables(ctx context.Context, from, to int) (err error) {
	columns := "id int8 PRIMARY KEY"
	for i := 1; i < 20; i++ {
		columns += fmt.Sprintf(", c%d %s", i,
			[]string{"int DEFAULT 0", "text", "numeric(12, 2)", "varchar(40)", "timestamptz"}[i%5])
	}
	for n := from; n < to && err == nil; n++ {
		err = b.conn.Exec(ctx, fmt.Sprintf("CREATE TABLE t%d (%s)", n, columns)).Close()
	}
	return errors.Join(err, b.conn.Exec(ctx, "ANALYZE").Close())
}

// reportCatalog times what tools ask about 200 tables and then 2,000, in a database that it makes and drops.
func reportCatalog(ctx context.Context, o options) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	admin, err := pgconn.Connect(ctx, o.catalog)
	if err == nil {
		err = admin.Exec(ctx, "CREATE DATABASE "+catalogDatabase).Close()
	}
	if err != nil {
		return err
	}
	defer func() { _ = admin.Exec(context.Background(), "DROP DATABASE "+catalogDatabase+" (FORCE)").Close() }()
	if o.binary == "" {
		if o.binary, err = buildServer(ctx, dataRoot, "./cmd/pgsparkd"); err != nil {
			return err
		}
	}
	noFiles, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(noFiles) }()
	ours, err := startServer(ctx, o.binary, noFiles, o.threads)
	if err != nil {
		return err
	}
	defer ours.stop()
	var sides [2]*browser
	for i, url := range []string{"postgres://postgres@" + ours.conn.Conn().RemoteAddr().String(), o.catalog} {
		config, err := pgconn.ParseConfig(url)
		if err == nil {
			sides[i], err = newBrowser(ctx, config)
		}
		if err != nil {
			return err
		}
	}
	fmt.Printf("median of %d\n%6s  %-34s %11s %11s %6s %7s\n", o.runs, "tables", "", "pgsparkd ms", "PostgreSQL",
		"ratio", "growth")
	made, before := 0, map[string]float64{}
	for _, tables := range []int{200, 2000} {
		if err := errors.Join(sides[0].addTables(ctx, made, tables), sides[1].addTables(ctx, made, tables)); err != nil {
			return err
		}
		made = tables
		for _, change := range [][2]string{{"", ""}, {" after INSERT", "INSERT INTO t0 SELECT count(*) FROM t0"}, {" after DDL", "DROP TABLE t1; CREATE TABLE t1 (n int)"}} {
			for _, request := range [][2]string{{"getColumns of all", "t%"}, {"getColumns of one", "t7"}, {`\d of all`, `\d`}, {`\d of one`, `\d t7`}} {
				title := request[0] + change[0]
				times, err := browseInTurn(ctx, sides, o.runs, change[1], request[1])
				if err != nil {
					return fmt.Errorf("%s: %w", title, err)
				}
				before[title] = cmp.Or(before[title], times[0])
				fmt.Printf("%6d  %-34s %11.1f %11.1f %6.2f %7.1f\n", tables, title, 1e3*times[0], 1e3*times[1],
					times[0]/times[1], times[0]/before[title])
			}
		}
	}
	return nil
}

// browseInTurn returns each side's median in seconds, after one untimed run. Each run follows the change.
func browseInTurn(ctx context.Context, sides [2]*browser, runs int, change, request string) (medians [2]float64, _ error) {
	var times [2][]time.Duration
	var answers [2]string
	for range runs + 1 {
		for i, side := range sides {
			if err := side.conn.Exec(ctx, change).Close(); err != nil {
				return medians, err
			}
			answer, elapsed, err := side.ask(request)
			if err != nil {
				return medians, err
			}
			answers[i], times[i] = answer, append(times[i], elapsed)
		}
	}
	if answers[0] != answers[1] {
		return medians, fmt.Errorf("the answer is\n%.500s\nand in PostgreSQL\n%.500s", answers[0], answers[1])
	}
	return [2]float64{median(times[0][1:]).Seconds(), median(times[1][1:]).Seconds()}, nil
}
