package server_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/examples/linalg"
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func withPack(t *testing.T, inject func(*ext.Extensions), paths ...string) *server.Session {
	t.Helper()
	return open(t, embed(t, server.Config{Packs: []ext.Pack{{Name: "mine", Inject: inject}}, Paths: paths}))
}

func TestInjectedFunctions(t *testing.T) {
	s := withPack(t, func(x *ext.Extensions) {
		x.Register("shout", strings.ToUpper)
		add := func(sum *int64, n int64) error { *sum += n; return nil }
		x.InjectFunction(
			ext.Aggregate1("total", add, func(into, from *int64) error {
				return add(into, *from)
			}, func(_ *ext.Context, sum *int64) (int64, error) { return *sum, nil }),
			ext.Window("rows_left", func(w expr.Window) (int, error) { return w.Len() - w.Position() - 1, nil }),
			ext.Set1("each_of", func(list []string, emit func(string) error) (err error) {
				for i := 0; i < len(list) && err == nil; i++ {
					err = emit(list[i])
				}
				return err
			}),
			ext.Builder("doubled", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
				return b.Operator("+", args[0], args[0])
			}).Signature(types.Int4, types.Int4))
		x.InjectOperator("<=>", ext.Func2("compare", func(a, b string) (int, error) { return strings.Compare(a, b), nil }))
		x.InjectCast(ext.Explicit, ext.Func1("float8", func(bool) (float64, error) { return 0.5, nil }))
	})
	want(t, s,
		"SELECT shout('a'), doubled(2), 'a' <=> 'b', true::float8", "A|4|-1|0.5",
		"SELECT total(n) FROM generate_series(1, 100000) n GROUP BY n % 2 ORDER BY 1", "2500000000 2500050000",
		"SELECT total(n) OVER (ORDER BY n), rows_left() OVER (ORDER BY n) FROM generate_series(1, 3) n", "1|2 3|1 6|0",
		"SELECT * FROM each_of('{a,b}')", "a b",
		"SELECT * FROM each_of('{a,NULL}')", "22004...",
		"SET pgspark.packs = postgres", "", "SELECT shout('a')", "42883...", "SELECT mine.shout('a')", "A",
	)
}

func replacing(from, to string) ext.Rule {
	return func(n plan.Node) (_ plan.Node, changed bool) {
		n = plan.MapExprs(n, func(e expr.Expr) expr.Expr {
			if c, ok := e.(*expr.Const); ok && c.Value == from {
				e, changed = &expr.Const{T: c.T, Value: to}, true
			}
			return e
		})
		return n, changed
	}
}

func TestInjectedSyntaxAndRules(t *testing.T) {
	s := withPack(t, func(x *ext.Extensions) {
		x.InjectParserHook(func(q ext.Query) {
			if first := q.Tokens()[0]; first.Text == "PICK" {
				q.Replace(first.Start, first.End, "SELECT")
			}
		})
		x.InjectResolutionRule("resolve", replacing("written", "resolved"))
		x.InjectOptimizerRule("optimize", replacing("slow", "fast"))
		x.InjectCheckRule(func(n plan.Node) error {
			if _, sorts := n.(*plan.Sort); sorts {
				return pgerr.New(pgerr.InsufficientPrivilege, "no sorting")
			}
			return nil
		})
		x.InjectPlannerStrategy("elsewhere", func(_ expr.Env, n plan.Node) (plan.Node, bool) {
			if _, limits := n.(*plan.Limit); !limits || !slices.Equal(plan.Types(n.Columns()), []*types.Type{types.Int4}) {
				return n, false
			}
			compute := func(_ expr.Env, push func(*vector.Batch) error) error {
				return push(&vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(types.Int4, int64(99))}})
			}
			return &plan.External{Name: "elsewhere", Out: n.Columns(), Run: compute}, true
		})
	})
	want(t, s,
		"PICK 'written'::text, 'slow'::text", "resolved|fast",
		"SELECT n FROM generate_series(1, 3) n ORDER BY n", "42501: no sorting",
		"SELECT n FROM generate_series(1, 3) n LIMIT 1", "99",
		"SET pgspark.packs = postgres", "", "PICK 1", "42601...", "SELECT 'written'::text, 'slow'::text LIMIT 1",
		"written|slow",
	)
}

var wordSource = ext.TableSource{
	Name: "words", Extensions: []string{".words"},
	Open: func(ctx context.Context, file ext.File, _ ext.Options) (plan.Table, error) {
		data, err := io.ReadAll(file.Reader(ctx))
		if err != nil {
			return nil, err
		}
		text, err := types.DecodeText(data)
		column := vector.New(types.Text, 0)
		for word := range strings.FieldsSeq(text) {
			column.Set(column.Grow(1), word)
		}
		return plan.TableOf([]types.Field{{Name: "word", Type: types.Text, Typmod: types.NoTypmod}}, column), err
	},
}

func TestInjectedTableSource(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "Poem.words")
	must(t, os.WriteFile(file, []byte("one two"), 0o600))
	inject := func(x *ext.Extensions) {
		x.InjectTableSource(wordSource)
	}
	want(t, withPack(t, inject, folder, "named="+file), "TABLE poem", "one two", "TABLE named", "one two")
	want(t, withPack(t, inject, file), "SELECT count(*) FROM poem WHERE word > 'p'", "1",
		"SELECT count(*) FROM read_words('"+file+"')", "2")
}

func TestDefinedTypes(t *testing.T) {
	config := server.Config{Packs: []ext.Pack{linalg.Pack}, DataDir: t.TempDir()}
	first := embed(t, config)
	s := open(t, first)
	for _, fn := range linalg.Pack.Load().Functions {
		for _, example := range fn.Examples {
			want(t, s, "SELECT v::text FROM (SELECT "+example.SQL+") e(v)", example.Result)
		}
	}
	must(t, s.Exec(t.Context(), `CREATE TABLE points (label int, features dense_vector, m dense_matrix[]);
		INSERT INTO points VALUES (1, vec(1, 9), ARRAY[matrix(1, 1, '{5}')]), (1, '("{2,0}")', NULL), (2, NULL, NULL), (1, vec(1, 9), NULL)`))
	s.Close()
	must(t, first.Shutdown(t.Context()))

	s = open(t, embed(t, config))
	want(t, s,
		"SELECT label, max(features)::text, pg_typeof(max(features))::text FROM points GROUP BY 1 ORDER BY 1",
		`1|("{2,0}")|dense_vector 2|(null)|dense_vector`,
		"SELECT features, count(*) FROM points GROUP BY 1 ORDER BY 1", `{"elements":[1,9]}|2 {"elements":[2,0]}|1 (null)|1`,
		"SELECT m[1] * vec(2), features < vec(2) FROM points WHERE m IS NOT NULL", `{"elements":[10]}|true`,
		"SELECT centroid(features) IS NULL FROM points WHERE label = 2", "true",
		"SELECT '(2,2,{1})'::dense_matrix", "22023: a 2 by 2 matrix cannot have 1 elements",
		`SELECT '(1,2,"{1,1}","{2,1}","{0,3}")'::sparse_matrix::text`, "(1,2,{1},{1},{3})",
		"SELECT ROW(2, 2, '{1}'::float8[])::dense_matrix * vec(1)", "22023...",
		"SELECT dot(vec(1), vec(1, 2))", "22023...",
	)
	for sql, transposes := range map[string]bool{"transpose(m[1])": true, "transpose(transpose(m[1]))": false} {
		if text := textOf(t, s, "EXPLAIN VERBOSE SELECT "+sql+
			" AS t FROM points"); strings.Contains(text, "transpose") != transposes {
			t.Errorf("%s is planned as %s", sql, text)
		}
	}
}

func TestOnlyASuperuserSwitchesOffCheckRules(t *testing.T) {
	noSorting := ext.Pack{Name: "guard", Inject: func(x *ext.Extensions) {
		x.InjectCheckRule(func(n plan.Node) error {
			if _, sorts := n.(*plan.Sort); sorts {
				return pgerr.New(pgerr.InsufficientPrivilege, "no sorting")
			}
			return nil
		})
	}}
	s := embed(t, server.Config{Packs: []ext.Pack{noSorting}})
	asClerk := func(settings map[string]string) *server.Session {
		settings["user"] = "clerk"
		session, err := s.Open(settings)
		must(t, err)
		t.Cleanup(func() { session.Close() })
		return session
	}
	const sort, refused = "SELECT n FROM generate_series(1, 1) n ORDER BY n", "42501: no sorting"
	admin := open(t, s)
	want(t, admin, "CREATE ROLE clerk LOGIN", "")

	want(t, asClerk(map[string]string{}), "SET pgspark.packs = postgres", "", sort, refused,
		"ALTER ROLE clerk SET pgspark.packs = postgres", "")
	want(t, asClerk(map[string]string{}), sort, refused)
	want(t, asClerk(map[string]string{"pgspark.packs": ""}), sort, refused)

	want(t, admin, "SET pgspark.packs = postgres", "", sort, "1", "ALTER ROLE clerk SET pgspark.packs = postgres", "")
	want(t, asClerk(map[string]string{}), sort, "1")
}
