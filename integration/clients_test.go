package integration

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// outside returns the variable that says where a client is installed.
func outside(t *testing.T, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" && os.Getenv("CI") != "" {
		t.Fatal(variable, "is not set")
	} else if value == "" {
		t.Skip(variable, "is not set: see docs/clients.md")
	}
	return value
}

func jdbcClient(t *testing.T) []string {
	return []string{
		"java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-cp",
		outside(t, "TEST_JDBC_JAR"), "clients/Jdbc.java",
	}
}

func pythonClient(t *testing.T, name string) []string {
	return []string{outside(t, "TEST_CLIENTS_PYTHON"), "clients/with_" + name + ".py"}
}

// postgresProgram is one of the programs of PostgreSQL 16.
func postgresProgram(t *testing.T, name string, arguments ...string) []string {
	return append([]string{outside(t, "TEST_POSTGRES_BIN") + "/" + name}, arguments...)
}

func psqlScript(t *testing.T, path string) []string {
	return postgresProgram(t, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", path)
}

// target is libpq's environment variables, from which every client learns where to connect. A later one wins.
type target []string

func (p *process) target(database string) target {
	host, port, _ := net.SplitHostPort(p.address)
	return target{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=postgres", "PGDATABASE=" + database, "PGSSLMODE=prefer"}
}

// scratchDatabase makes an empty database in the real PostgreSQL.
func scratchDatabase(t *testing.T) (target, string) {
	t.Helper()
	conn, name := realPostgres(t), "scratch_"+strings.ToLower(rand.Text())
	wantText(t, conn, "CREATE DATABASE "+name, "")
	t.Cleanup(func() { _, _ = conn.Exec(context.WithoutCancel(t.Context()), "DROP DATABASE "+name+" (FORCE)") })
	c := conn.Config()
	return target{
		"PGHOST=" + c.Host, fmt.Sprint("PGPORT=", c.Port), "PGUSER=" + c.User, "PGPASSWORD=" + c.Password,
		"PGDATABASE=" + name, "PGSSLMODE=prefer",
	}, name
}

// try runs a client, and returns what it printed. The error has its standard error.
func (to target) try(t *testing.T, client []string, input string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), client[0], client[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = slices.Concat(os.Environ(), to,
		[]string{"LC_ALL=C.UTF-8"}), strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s with %s: %w\n%s", client, to[:2], err, &complaints)
	}
	return string(output), err
}

func (to target) run(t *testing.T, client []string, input string) string {
	t.Helper()
	output, err := to.try(t, client, input)
	if err != nil || output == "" {
		t.Fatalf("%v\n%s", err, output[max(0, len(output)-1000):])
	}
	return output
}

// twins are a pgsparkd and a database of the real PostgreSQL, each with clients/schema.sql.
func twins(t *testing.T) (ours, theirs target) {
	theirs, database := scratchDatabase(t)
	ours = launch(t).target(database)
	for _, to := range []target{ours, theirs} {
		to.run(t, psqlScript(t, "clients/schema.sql"), "")
	}
	return ours, theirs
}

func wantSameLines(t *testing.T, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	only := func(these, others []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool {
			return slices.Contains(others, line)
		}), "\n")
	}
	if only(gotLines, wantLines)+only(wantLines, gotLines) == "" {
		t.Errorf("the lines differ in order or number:\n%s\nPostgreSQL:\n%s", got, want)
	} else {
		t.Errorf("only here:\n%s\nonly on PostgreSQL:\n%s", only(gotLines, wantLines), only(wantLines, gotLines))
	}
}

func TestClientsGetWhatPostgresGives(t *testing.T) {
	for _, name := range []string{"psql", "catalogs", "jdbc", "odbc", "psycopg", "sqlalchemy", "asyncpg", "adbc"} {
		t.Run(name, func(t *testing.T) {
			var client []string
			switch name {
			case "psql", "catalogs":
				client = psqlScript(t, "clients/"+name+".sql")
			case "jdbc":
				client = jdbcClient(t)
			default:
				client = pythonClient(t, name)
			}
			ours, theirs := twins(t)
			want := theirs.run(t, client, "")
			wantSameLines(t, ours.run(t, client, ""), want)
		})
	}
}

func TestPgxGetsWhatPostgresGives(t *testing.T) {
	session := func(to target) (output string) {
		for _, variable := range to {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(to[:2], err)
			}
		}
		conn, err := pgx.Connect(t.Context(), "")
		must(err)
		defer func() { must(conn.Close(t.Context())) }()
		loaded, err := conn.LoadTypes(t.Context(), []string{"mood", "_mood", "point3", "percent"})
		must(err)
		conn.TypeMap().RegisterTypes(loaded)
		_, err = conn.CopyFrom(t.Context(), pgx.Identifier{"kinds"}, []string{"i4", "texts"},
			pgx.CopyFromRows([][]any{{7, []string{"é"}}}))
		must(err)
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
			rows, _ := conn.Query(t.Context(),
				"SELECT *, ARRAY[mood] AS moods FROM kinds, shipments, people WHERE id = $1 ORDER BY i4", mode, 1)
			for _, f := range rows.FieldDescriptions() {
				output += fmt.Sprintln(f.Name, f.TableOID != 0, f.TableAttributeNumber, f.DataTypeSize,
					f.TypeModifier, f.Format)
			}
			values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
				values, err := row.Values()
				return fmt.Sprintln(values...), err
			})
			must(err)
			output += strings.Join(values, "")
		}
		return output
	}
	ours, theirs := twins(t)
	wantSameLines(t, session(ours), session(theirs))
}

// A dump is right if PostgreSQL, once it has restored it, holds what it holds after running the schema itself.
func TestDumpRestoresIntoPostgres(t *testing.T) {
	ours, theirs := twins(t)
	for _, to := range []target{ours, theirs} {
		to.run(t, psqlScript(t, "clients/dumped.sql"), "")
	}
	restored, _ := scratchDatabase(t)
	dump := postgresProgram(t, "pg_dump", "--restrict-key=fixed")
	restored.run(t, psqlScript(t, "-"), ours.run(t, dump, ""))
	wantSameLines(t, restored.run(t, dump, ""), theirs.run(t, dump, ""))
}

// PostgreSQL's dump must restore here, and come back from here as the same database.
func TestDumpOfPostgresRestores(t *testing.T) {
	_, theirs := twins(t)
	theirs.run(t, psqlScript(t, "clients/dumped.sql"), "")
	dump := postgresProgram(t, "pg_dump", "--restrict-key=fixed")
	original, ours := theirs.run(t, dump, ""), launch(t).target("postgres")
	back, _ := scratchDatabase(t)
	ours.run(t, psqlScript(t, "-"), original)
	back.run(t, psqlScript(t, "-"), ours.run(t, dump, ""))
	straight, _ := scratchDatabase(t) // PostgreSQL spells some casts otherwise the second time
	straight.run(t, psqlScript(t, "-"), original)
	wantSameLines(t, back.run(t, dump, ""), straight.run(t, dump, ""))
}

func TestPsqlShowsFilesAndPacks(t *testing.T) {
	p := launch(t, "--packs", "postgres,presto", "examples/shop")
	for command, want := range map[string]string{`\dt+ orders`: "examples/shop/orders.parquet", `\dx`: "presto|1.0", `\df to_base`: "to_base|text"} {
		if output, err := psql(t, p, "-c", command); !strings.Contains(output, want) {
			t.Errorf("%s: %v\n%s", command, err, output)
		}
	}
}

func TestOIDsOutlastARestart(t *testing.T) {
	const oids = `SELECT string_agg(oid || ' ' || name, ',' ORDER BY oid, name) FROM (SELECT oid, relname FROM pg_class UNION ALL SELECT oid, typname FROM pg_type
		UNION ALL SELECT oid, proname FROM pg_proc UNION ALL SELECT oid, conname FROM pg_constraint UNION ALL SELECT oid, nspname FROM pg_namespace
		UNION ALL SELECT oid, oprname || oprleft || oprright FROM pg_operator UNION ALL SELECT oid, castsource || '>' || casttarget FROM pg_cast) o(oid, name)`
	arguments := []string{"--data", t.TempDir(), "examples/shop"}
	p := launch(t, arguments...)
	p.target("postgres").run(t, psqlScript(t, "clients/schema.sql"), "")
	before := textOf(t, p.connect(t), oids)
	p.end(t, syscall.SIGTERM)
	if !strings.Contains(before, " orders,") || textOf(t, launch(t, arguments...).connect(t), oids) != before {
		t.Errorf("these changed: %.200s", before)
	}
}
