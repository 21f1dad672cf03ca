package server_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/examples/linalg"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/extensions/presto"
	"github.com/pgsparkd/pgsparkd/extensions/program"
	"github.com/pgsparkd/pgsparkd/extensions/spark"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// TestMain lets this binary be a pack's program too, through the scripts that packDir.put writes.
func TestMain(m *testing.M) {
	if name := os.Getenv("TEST_PACK"); name != "" {
		program.Main(ext.Pack{Name: "mine", Version: os.Getenv("TEST_VERSION"), Inject: programs[name]})
	}
	os.Exit(m.Run())
}

var programs = map[string]func(*ext.Extensions){
	"kit":       injectKit,
	"faulty":    injectFaults,
	"versioned": injectVersioned,
	"rule":      linalg.Pack.Inject,
	"borrowed":  injectBorrowed,
	"clashing": func(x *ext.Extensions) {
		x.InjectOperator("+", ext.Func2("plus", func(a, _ int32) (int32, error) { return a, nil }))
	},
}

// packDir is a server with a folder of packs.
type packDir struct {
	*server.Server
	dir string

	mutex sync.Mutex
	log   bytes.Buffer
}

func newPackDir(t *testing.T, config server.Config) *packDir {
	t.Helper()
	d := &packDir{dir: t.TempDir()}
	must(t, os.Chmod(d.dir, 0o700))
	config.PackDir, config.DefaultPacks, config.Log = d.dir, "postgres,mine", zerolog.New(d).Level(zerolog.InfoLevel)
	config.Packs = append(config.Packs, postgres.Pack, presto.Pack, spark.Pack)
	var err error
	d.Server, err = server.Embed(config)
	must(t, err)
	t.Cleanup(func() { must(t, d.Shutdown(context.Background())) })
	return d
}

func (d *packDir) Write(line []byte) (int, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.log.Write(line)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it did not happen that %s", what)
		}
	}
}

// awaitLog waits for a text, and forgets the log up to there.
func (d *packDir) awaitLog(t *testing.T, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(d.log.String())
		}
	}()
	eventually(t, "the log has "+text, func() bool {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		at := strings.Index(d.log.String(), text)
		if at >= 0 {
			d.log.Next(at + len(text))
		}
		return at >= 0
	})
}

func scriptOf(t *testing.T, name string, version int) string {
	self, err := os.Executable()
	must(t, err)
	return fmt.Sprintf("#!/bin/sh\nTEST_PACK=%s TEST_VERSION=%d exec '%s'\n", name, version, self)
}

// write puts a file in place at once. It is dated back, so that the server need not wait for it to settle.
func (d *packDir) write(t *testing.T, name, text string) {
	t.Helper()
	hidden := filepath.Join(d.dir, ".new")
	must(t, os.WriteFile(hidden, []byte(text), 0o700))
	must(t, os.Chtimes(hidden, time.Time{}, time.Now().Add(-time.Minute)))
	must(t, os.Rename(hidden, filepath.Join(d.dir, name)))
}

// put makes one of programs the pack mine.
func (d *packDir) put(t *testing.T, name string, version int) {
	t.Helper()
	d.write(t, "mine", scriptOf(t, name, version))
	open(t, d.Server).Close() // which has the server look at once
	d.awaitLog(t, fmt.Sprintf(`"version":"%d","file":"mine","message":"loaded a pack"`, version))
}

func withProgram(t *testing.T, name string, config server.Config) *server.Session {
	t.Helper()
	d := newPackDir(t, config)
	d.put(t, name, 1)
	return open(t, d.Server)
}

func injectKit(x *ext.Extensions) {
	injectMacros(x)
	injectWindows(x)
	x.InjectTableSource(wordSource, numberSource)
	x.Register("shout", strings.ToUpper)
	x.Register("inverse", func(n int32) (float64, error) {
		if n == 0 {
			return 0, pgerr.New(pgerr.DivisionByZero, "no inverse").WithDetail("It is zero.")
		}
		return 1 / float64(n), nil
	})
	x.Register("panics", func(n int32) int32 { return 1 / n })
	x.Register("or_else", func(s *string, otherwise string) string { return *cmp.Or(s, &otherwise) }).
		Params("s", "otherwise").Defaults("none")
	x.Register("zone", func(c *ext.Context) string { return c.Settings().Zone.Name() + " " + c.Session().User }).Stable()
	x.Register("setting", func(c *ext.Context, name string) (string, error) { return c.Setting(name) }).Stable()
	x.Register("ascii_only", func(c *ext.Context, _ string) bool { return c.ASCIIOnly() }).Collated()
	x.InjectFunction(
		ext.Func2("next_of", func(c *ext.Context, oid int64) (int64, error) { return c.Sequences().Next(uint32(oid)) }).
			Signature(types.Int8, types.RegClass).HasEffects(),
		ext.Func1("same", accepted[vector.Ref]).Signature(types.AnyElement, types.AnyElement),
		ext.Func1("first", func(args ext.Rest) (vector.Ref, error) { return args.At(0), nil }).
			Returns(func(args []expr.Expr) (*types.Type, error) { return args[0].Type(), nil }),
		ext.Func2("layouts", func(string, string) (string, error) { return "plain", nil }).Loop(describeLayouts).Volatile(),
		ext.Set1("up_to", upTo),
		ext.Aggregate1("joined", func(all *string, s string) error { *all += s; return nil }, nil,
			func(_ *ext.Context, all *string) (string, error) { return *all, nil }),
		totalOf(),
		ext.Window("frame_ends", frameEnds, types.Text),
		ext.Builder("times", times).Signature(types.Int8, types.Int8, types.Int8),
		ext.Builder("each", func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return expr.Transform(args[0], func(elem expr.Expr) (expr.Expr, error) {
				return args[1].(*expr.Lambda).Apply(elem)
			})
		}).Signature(types.Any, types.AnyArray, types.Lambda),
		ext.Builder("is_itself", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
			return expr.Once(args[0], func(value expr.Expr) (expr.Expr, error) { return b.Operator("=", value, value) })
		}),
	)
	x.InjectOperator("<=>", ext.Func2("compare", func(a, b string) (int, error) { return strings.Compare(a, b), nil }))
	x.InjectCast(ext.Explicit, ext.Func1("float8", func(bool) (float64, error) { return 0.5, nil }))
}

func describeLayouts(args []*vector.Vector, out *vector.Vector) bool {
	if _, dictionary := args[0].Dictionary(); dictionary == nil || !args[1].IsConstant() {
		return false
	}
	for row := range out.Len() {
		out.Set(row, "dictionary and constant")
	}
	return true
}

func totalOf() *ext.Function {
	add := func(sum *int64, n int64) error { *sum += n; return nil }
	return ext.Aggregate1("total", add, func(into, from *int64) error { return add(into, *from) },
		func(_ *ext.Context, sum *int64) (int64, error) { return *sum, nil })
}

func upTo(last int64, emit func(int64) error) (err error) {
	if last < 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "negative")
	}
	for n := int64(1); n <= last && err == nil; n++ {
		err = emit(n)
	}
	return err
}

func frameEnds(w expr.Window) (string, error) {
	first, ok := w.InFrame(0)
	last, _ := w.InFrame(-1)
	if !ok {
		return "", ext.ErrNull
	}
	_, _, group := w.Peers()
	return fmt.Sprint(w.Arg(0, first).Bytes(), w.Arg(0, last).Bytes(), group), nil
}

// times makes a function for its constant, which no manifest can list.
func times(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
	factor, ok := args[1].(*expr.Const)
	if !ok {
		return nil, pgerr.Unsupported("a factor that is not constant")
	}
	return ext.Func1("times", func(n int64) (int64, error) { return n * factor.Value.(int64), nil }).
		Call(types.Int8, args[0]), nil
}

// numberSource has a segment of one row for each byte of a file. Reading the segment of a 9 fails.
var numberSource = ext.TableSource{
	Name: "digits", Extensions: []string{".digits"},
	Options: map[string]func(string) error{"column": func(name string) error {
		if name == "" {
			return errors.New("it is empty")
		}
		return nil
	}},
	Open: func(ctx context.Context, file ext.File, options ext.Options) (plan.Table, error) {
		data := make([]byte, file.Size())
		_, err := file.Reader(ctx).ReadAt(data, 0)
		return digits{cmp.Or(options["column"], "digit"), string(data)}, err
	},
}

type (
	digits struct{ column, text string }
	digit  int64
)

func (d digits) Fields() []types.Field {
	return []types.Field{{Name: d.column, Type: types.Int4, Typmod: types.NoTypmod}}
}

func (d digits) Segments() (segments []plan.Segment) {
	for _, character := range d.text {
		segments = append(segments, digit(character-'0'))
	}
	return segments
}

func (d digit) Rows() int            { return 1 }
func (d digit) Stats(int) plan.Stats { return plan.Stats{Min: int64(d), Max: int64(d)} }

func (d digit) Column(context.Context, int) (*vector.Packed, error) {
	if d == 9 {
		return nil, pgerr.New(pgerr.DataCorrupted, "a nine")
	}
	return vector.Pack(vector.Of(types.Int4, int64(d))), nil
}

func kitCases(files string) []string {
	return append(append(append([]string{}, macroCases...), windowCases...),
		"SELECT shout(s), 'a' <=> s, or_else(s), or_else(otherwise => 'x', s => s) FROM (VALUES ('é'), (NULL), ('')) v(s)",
		"É|-1|é|é (null)|(null)|none|x |1||",
		"SELECT true::float8, inverse(0)", "22012: no inverse\nIt is zero.",
		"SELECT presto.try(inverse(n)) FROM (VALUES (2), (NULL), (0), (4)) v(n)", "0.5 (null) (null) 0.25",
		"SELECT presto.try(panics(n)) FROM generate_series(0, 1) n", "XX000: internal error: function panics panicked...",
		"SET timezone = 'Asia/Tokyo'", "", "SELECT zone(), setting('datestyle')", "Asia/Tokyo postgres|ISO, MDY",
		"SET timezone = -3.5", "", "SELECT zone()", "<-03:30>+03:30 postgres",
		"SELECT setting('absent')", "42704...",
		`SELECT ascii_only('a'), ascii_only('a' COLLATE "C")`, "false|true",
		"CREATE SEQUENCE s", "", "SELECT next_of('s') FROM generate_series(1, 3)", "1 2 3",

		"CREATE TYPE mood AS ENUM ('sad', 'glad')", "",
		"SELECT same('glad'::mood) > 'sad', first('glad'::mood, 1)::text, same('1/2'::pg_lsn)::text", "true|glad|1/2",
		`SELECT same(v)::text FROM (VALUES ('[0:1][2:3]={{1.5,NULL},{NaN,1e30}}'::numeric[]), (NULL), ('{}')) t(v)`,
		"[0:1][2:3]={{1.5,NULL},{NaN,1000000000000000000000000000000}} (null) {}",
		`SELECT same(ROW(n, '{"a": 1}'::jsonb, interval '1 day', ARRAY[ROW(n > 1)]))::text FROM generate_series(1, 2) n`,
		`(1,"{""a"": 1}","1 day","{(f)}") (2,"{""a"": 1}","1 day","{(t)}")`,
		"CREATE TABLE kinds AS SELECT n, 'kind ' || n % 3 AS kind FROM generate_series(1, 200000) n", "",
		"SELECT min(layouts(kind, 'x'::text)) FROM kinds", "dictionary and constant",
		"SELECT kind, count(*) FROM (SELECT or_else(kind, n::text) kind FROM kinds) k GROUP BY 1 ORDER BY 1",
		"kind 0|66666 kind 1|66667 kind 2|66667",

		"SELECT n, up_to(n) FROM (VALUES (2), (NULL), (0), (1)) v(n)", "2|1 2|2 1|1",
		"SELECT count(*), sum(i) FROM kinds, up_to(n % 4) i", "300000|500000",
		"SELECT up_to(1e15::int8) LIMIT 2", "1 2",
		"SELECT count(shout(j::text)) FROM up_to(5000) i, up_to(i % 2) j", "2500",
		"SELECT up_to(n), up_to(n + 1) FROM generate_series(1, 2) n", "1|1 (null)|2 1|1 2|2 (null)|3",
		"SELECT count(*) FROM (VALUES (3000), (-1)) v(n), up_to(n)", "22023: negative",

		"SELECT n % 2, joined(n::text ORDER BY n DESC) FILTER (WHERE n > 1) FROM generate_series(1, 5) n GROUP BY 1 ORDER BY 1", "0|42 1|53",
		"SELECT joined(s) FILTER (WHERE s <> 'c') OVER (PARTITION BY s > 'c' ORDER BY s) FROM unnest('{a,b,b,c,d,e}'::text[]) s ORDER BY s", "a abb abb abb d de",
		"SELECT count(*) FROM (SELECT n, total(n) OVER (ORDER BY n) t FROM kinds) w WHERE t = n::int8 * (n + 1) / 2", "200000",
		"SELECT count(DISTINCT t), max(t) FROM (SELECT total(1) OVER (PARTITION BY n % 2 ORDER BY n / 20000) t FROM kinds) w", "20|100000",
		"SELECT sum(t) FROM (SELECT total(1) OVER (ORDER BY n ROWS 2999 PRECEDING) t FROM kinds WHERE n <= 5000) w", "10501500",
		"SET pgspark.operator_memory = '64kB'", "",
		"SELECT count(*), sum(length(j)) FROM (SELECT joined(kind) j FROM kinds WHERE n <= 40000 GROUP BY n / 2) g",
		"20001|240000",
		"RESET pgspark.operator_memory", "",
		"SELECT frame_ends(s) OVER (ORDER BY s ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP) FROM unnest('{a,a,b,c}'::text[]) s",
		"(null) bb0 ac1 bb2",
		"SELECT count(*) FROM (SELECT frame_ends(n::text) OVER (ORDER BY n) e, n FROM kinds) w WHERE e = '1' || n || (n - 1)", "200000",

		"SELECT times(n, '3'), times(n, '4') FROM generate_series(1, 2) n", "3|4 6|8",
		"SELECT times(n, n) FROM generate_series(1, 2) n", "0A000...",
		"SELECT each(ARRAY[1, n], x -> x * 10 + n) FROM generate_series(1, 2) n", "[11,11] [12,22]",
		"SELECT bool_and(is_itself(random())) FROM generate_series(1, 10)", "true",

		"TABLE poem", "one two",
		"SELECT digit FROM some_digits WHERE digit < 5", "1 2",
		"SELECT sum(digit) FROM some_digits", "XX001...",
		"SELECT d FROM read_digits('"+files+"/some_digits.digits', \"column\" => 'd') WHERE d = 2", "2",
		"SELECT * FROM read_digits('"+files+"/some_digits.digits', \"column\" => '')", "22023...",
	)
}

func TestAPackIsTheSameAsAProgram(t *testing.T) {
	files := t.TempDir()
	must(t, os.WriteFile(filepath.Join(files, "poem.words"), []byte("one two"), 0o600))
	must(t, os.WriteFile(filepath.Join(files, "some_digits.digits"), []byte("192"), 0o600))
	t.Run("linked", func(t *testing.T) { want(t, withPack(t, injectKit, files), kitCases(files)...) })
	t.Run("program", func(t *testing.T) {
		want(t, withProgram(t, "kit", server.Config{Paths: []string{files}}), kitCases(files)...)
	})
}

// injectBorrowed has functions that were not written to be a program's: those of presto.
func injectBorrowed(x *ext.Extensions) {
	for _, fn := range presto.Pack.Load().Functions {
		if fn.Name != "try" && fn.CheckDirect == nil && !fn.Counted && !fn.AnyOrder {
			x.InjectFunction(&ext.Function{Definition: fn})
		}
	}
}

func TestAnotherPacksFunctionsAsAProgram(t *testing.T) {
	linked, remote := withPack(t, injectBorrowed), withProgram(t, "borrowed", server.Config{})
	compared := 0
	for _, s := range []*server.Session{linked, remote} {
		want(t, s, "SET pgspark.packs = 'mine,postgres'", "")
	}
	for _, fn := range presto.Pack.Load().Functions {
		for _, example := range fn.Examples {
			sql := "SELECT " + example.SQL
			expected, got := textOf(t, linked, sql), textOf(t, remote, sql)
			if strings.HasPrefix(got, "0A000: evaluating a lambda inside a pack's program") {
				continue
			}
			if compared++; got != expected {
				t.Errorf("%s\n program: %s\n  linked: %s", sql, got, expected)
			}
		}
	}
	if compared < 200 {
		t.Errorf("only %d examples were compared", compared)
	}
}
