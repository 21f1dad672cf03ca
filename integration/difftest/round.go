package difftest

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/contrib"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/server"
)

// roundSize is how many queries share one set of tables.
const roundSize = 1000

// spillLarge is the session in which the comparison "spill" reads the large tables.
const spillLarge = "spill large"

// variantSettings make the sessions that pgsparkd's usual one is compared with.
var variantSettings = map[string]string{
	"optimizer": "SET pgspark.optimizer = off",
	"codegen":   "SET pgspark.codegen = off",
	"threads":   "SET pgspark.threads = 1",
	"batch":     "SET pgspark.batch_size = 3",
	"spill":     "SET pgspark.batch_size = 4; SET pgspark.operator_memory = '1kB'",
	spillLarge:  "SET pgspark.batch_size = 500; SET pgspark.operator_memory = '128kB'",
	"parquet":   "SET search_path = files, public",
	onSpark:     "SET search_path = files, public; SET pgspark.engine = spark",
}

// round is a set of tables, on both servers.
type round struct {
	tables []*table
	// sessions has one for each comparison.
	sessions map[string]*connection
	usual    *connection
	cleanUps []func()
}

func roundData(seed uint64, query int) (tables []*table, setZone string) {
	r := newRandom(^seed, uint64(query/roundSize))
	return newTables(r), "SET TimeZone = " + quote(r.oneOf("UTC", "UTC", "America/New_York", "Asia/Kolkata", "Europe/London"))
}

// SetUp returns the statements that make the tables which a query of a run used.
func SetUp(seed uint64, query int) []string {
	tables, setZone := roundData(seed, query)
	return append(creating(tables), setZone)
}

func creating(tables []*table) (statements []string) {
	for _, t := range tables {
		statements = append(statements, t.statements()...)
	}
	return statements
}

// inParquet leaves out the table that a query makes, which every session reads from memory.
func (r *round) inParquet() []*table {
	return slices.DeleteFunc(slices.Clone(r.tables), func(t *table) bool { return t.query != "" })
}

func (r *round) close() {
	for _, cleanUp := range slices.Backward(r.cleanUps) {
		cleanUp()
	}
}

func (r *round) connect(ctx context.Context, url string, settings ...string) (*connection, error) {
	c := &connection{url: url, settings: settings}
	r.cleanUps = append(r.cleanUps, c.close)
	return c, c.open(ctx)
}

// open leaves the round to be closed, even if it fails.
func (r *round) open(ctx context.Context, config Config, query int) error {
	var setZone string
	r.tables, setZone = roundData(config.Seed, query)
	r.sessions = map[string]*connection{}
	if config.Only != "" && config.Only != "relational" && config.SparkURL == "" {
		r.tables = nil
	}
	setUp := creating(r.tables)
	if err := r.openPostgres(ctx, config.PostgresURL, setZone, setUp); err != nil {
		return err
	}
	url, err := r.startServer(config.SparkURL)
	if err != nil {
		return err
	}
	const setTimeout = "SET statement_timeout = '20s'"
	if r.usual, err = r.connect(ctx, url, setZone, setTimeout); err != nil {
		return err
	}
	if slices.Contains(config.Comparisons, "parquet") || config.SparkURL != "" {
		setUp = append(setUp, "CREATE SCHEMA files")
		for _, t := range r.inParquet() {
			setUp = append(setUp, t.parquetView())
		}
	}
	if config.Extensions {
		setUp = append(setUp, creatingExtensions()...)
	}
	if err := r.usual.execute(ctx, setUp...); err != nil {
		return err
	}
	for _, name := range append(slices.Clip(config.Comparisons), spillLarge) {
		if setting, ok := variantSettings[name]; ok {
			if r.sessions[name], err = r.connect(ctx, url, setZone, setTimeout, setting); err != nil {
				return err
			}
		}
	}
	return nil
}

// openPostgres works in a schema of its own, so that runs can share a database.
func (r *round) openPostgres(ctx context.Context, url, setZone string, setUp []string) error {
	schema := "difftest_" + strings.ToLower(rand.Text())
	c, err := r.connect(ctx, url, setZone, "SET search_path = "+schema+", public", "SET jit = off",
		"SET max_parallel_workers_per_gather = 0")
	if err != nil {
		return err
	}
	r.sessions[againstPostgres] = c
	r.cleanUps = append(r.cleanUps, func() { c.ask(context.Background(), "DROP SCHEMA "+schema+" CASCADE") })
	setUp = slices.Concat([]string{"CREATE SCHEMA " + schema}, setUp)
	for _, t := range r.tables {
		setUp = append(setUp, "ANALYZE "+t.name)
	}
	const setTimeout = "SET statement_timeout = '2s'"
	c.settings = append(c.settings, setTimeout)
	return c.execute(ctx, append(setUp, setTimeout)...)
}

func (r *round) startServer(spark string) (url string, err error) {
	folder, err := os.MkdirTemp("", "difftest")
	if err != nil {
		return "", err
	}
	r.cleanUps = append(r.cleanUps, func() { _ = os.RemoveAll(folder) })
	for _, t := range r.inParquet() {
		if err := t.writeParquet(folder); err != nil {
			return "", err
		}
	}
	s, err := server.Start(server.Config{
		Listen: "127.0.0.1:0", Paths: []string{folder}, DefaultPacks: "postgres",
		Packs:   append([]extensions.Pack{postgres.Pack}, contrib.Packs...),
		Threads: 4, MemoryLimit: 1 << 30, Spark: spark,
	})
	if err != nil {
		return "", err
	}
	r.cleanUps = append(r.cleanUps, func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = s.Shutdown(ctx)
	})
	return "postgres://postgres@" + s.Addr().String() + "/postgres?sslmode=disable", nil
}
