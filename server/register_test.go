package server_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

type person struct {
	FirstName string
	Age       *int32 `sql:"years"`
}

func TestShapesOfGoFunctions(t *testing.T) {
	s := open(t, embed(t, server.Config{}))
	for name, body := range map[string]any{
		"answer":  func() int { return 42 },
		"str_len": func(s string) int32 { return int32(len(s)) },
		"halve": func(n int16) (int16, error) {
			if n%2 != 0 {
				return 0, errors.New("odd")
			}
			return n / 2, nil
		},
		"missing": func(p *string, n ext.Nullable[int64]) bool { return p == nil && !n.Valid },
		"nothing": func(int32) *string { return nil },
		"joined":  func(separator string, parts ...string) string { return strings.Join(parts, separator) },
		"flat":    func(rows [][]int32) []int32 { return slices.Concat(rows...) },
		"twice":   func(a []int32) [][]int32 { return [][]int32{a, a} },
		"letters": func(a, b string) map[string]int { return map[string]int{a: len(a), b: len(b)} },
		"look_up": func(m map[string]int, key string) int { return m[key] },
		"person":  func(name string) person { return person{FirstName: name} },
		"greet":   func(p person) string { return fmt.Sprint(p.FirstName, " ", p.Age == nil) },
		"later":   func(at time.Time, hours []byte) time.Time { return at.Add(time.Duration(hours[0]) * time.Hour) },
		"negated": func(_ *ext.Context, d types.IntervalValue, _ types.NumericValue) int32 { return -d.Days },
	} {
		must(t, s.Register(name, body))
	}
	want(t, s,
		"SELECT answer(), pg_typeof(answer())::text", "42|bigint",
		"SELECT str_len(s) FROM (VALUES ('abc'), (NULL)) v(s)", "3 (null)",
		"SELECT halve(n::int2) FROM (VALUES (4), (NULL)) v(n)", "2 (null)",
		"SELECT halve(n::int2) FROM (VALUES (4), (3)) v(n)", "XX000: odd",
		"SELECT missing(NULL, NULL), missing('', NULL), missing(NULL, 0), nothing(1)", "true|false|false|(null)",
		"SELECT joined('-', 'a', 'b'), joined('-', VARIADIC ARRAY['c', 'd']), joined('-', 'a', NULL)", "a-b|c-d|(null)",
		"SELECT flat(twice(ARRAY[n, 0])) FROM generate_series(1, 2) n", "[1,0,1,0] [2,0,2,0]",
		"SELECT twice(ARRAY[1, NULL])", "22004...",
		"SELECT twice('{{1},{2}}')", "2202E...",
		"SELECT letters('bb', 'a'), look_up(letters('bb', 'a'), 'bb')", `[{"key":"a","value":1},{"key":"bb","value":2}]|2`,
		"SELECT (person('Ada')).first_name, (person('Ada')).years, greet(person('Ada')), greet(ROW('Bo', 3))",
		"Ada|(null)|Ada true|Bo false",
		`SELECT later('2020-01-01', '\x02'), negated('3 days', 1)`, "2020-01-01 02:00:00Z|-3",
		`SELECT later('infinity', '\x02')`, "22008...",
	)

	const most = 22
	integer := reflect.TypeFor[int32]()
	last := reflect.MakeFunc(reflect.FuncOf(slices.Repeat([]reflect.Type{integer}, most), []reflect.Type{integer}, false),
		func(args []reflect.Value) []reflect.Value { return args[most-1:] })
	must(t, s.Register("last_of", last.Interface()))
	want(t, s, "SELECT last_of("+strings.Repeat("0, ", most-1)+"7)", "7")
}

func TestShapesThatAreRefused(t *testing.T) {
	type tree struct{ Children []tree }
	for _, body := range []any{nil, 1, func() {}, func() (int, int) { return 0, 0 }, func(chan int) int {
		return 0
	}, func(tree) int { return 0 }} {
		if _, err := ext.FuncOf("f", body); err == nil {
			t.Errorf("%T was taken", body)
		}
	}
}

func TestPanicsFailOneStatement(t *testing.T) {
	s := open(t, embed(t, server.Config{}))
	must(t, s.Register("scalar", func(n int32) int32 { return 1 / n }))
	must(t, s.InjectFunction(
		ext.Set1("rows", func(int32, func(int32) error) error { panic("no") }),
		ext.Aggregate1("fold", func(*int, int32) error { panic("no") }, nil, func(*ext.Context, *int) (int32, error) {
			return 0, nil
		}),
		ext.Window("peek", func(expr.Window) (int32, error) { panic("no") }),
		ext.Builder("built", func(expr.Binder, []expr.Expr) (expr.Expr, error) { panic("no") }).Signature(types.Int4),
	))
	for _, call := range []string{"scalar(0)", "scalar(n)", "rows(n)", "fold(n)", "peek() OVER ()", "built()"} {
		name, _, _ := strings.Cut(call, "(")
		want(t, s, "SELECT "+call+" FROM generate_series(0, 1) n", "XX000: internal error: function "+name+" panicked...",
			"SELECT 1", "1")
	}
}

func TestCommonShapesAllocateNothingForARow(t *testing.T) {
	f, err := ext.FuncOf("str_len", func(s string) int32 { return int32(len(s)) })
	must(t, err)
	call := f.Call(types.Int4, expr.NewColumn(types.Text, "s"))
	kernel, args, out := f.Definition.Scalar(call,
		nil), []*vector.Vector{vector.New(types.Text, vector.BatchSize)}, &vector.Vector{}
	if n := testing.AllocsPerRun(10, func() { kernel.Apply(call, args, out, vector.BatchSize) }); n > 1 {
		t.Errorf("%v allocations for a batch", n)
	}
}

func TestRegisteredNamesFold(t *testing.T) {
	length := func(s string) int { return len(s) }
	long := strings.Repeat("n", 70)
	pack := ext.Pack{Name: "names", Inject: func(x *ext.Extensions) {
		x.Register("strLen", length).Params("theText")
		x.Register("Éclair", length)
		x.Register(long, length)
	}}
	s := open(t, embed(t, server.Config{Packs: []ext.Pack{pack}}))
	must(t, s.Register("pairOf", func(n int32) []int32 { return []int32{n, n} }))
	want(t, s, "SELECT strLen('abc'), STRLEN(theText => 'ab'), ÉCLAIR('a'), "+long+"(''), (pairOf(4))[2]", "3|2|1|0|4")
}

func TestTwoFunctionsOfOneSignatureAreRefused(t *testing.T) {
	packWith := func(second any) server.Config {
		return server.Config{Packs: []ext.Pack{{Name: "twins", Inject: func(x *ext.Extensions) {
			x.Register("size", func(s string) int { return len(s) })
			x.Register("Size", second)
		}}}}
	}
	_, err := server.Embed(packWith(func(string) bool { return true }))
	if want := "pack twins: two functions are named size"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	want(t, open(t, embed(t, packWith(func(n int32) int32 { return n }))), "SELECT size('abc'), size(7)", "3|7")
}
