package program

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

type testEnv struct{ expr.Env }

func (testEnv) Context() context.Context  { return context.Background() }
func (testEnv) Settings() *types.Settings { return types.DefaultSettings() }

var samples = map[*types.Type][]types.Value{
	types.Bool: {true, false, nil},
	types.Int4: {int64(0), int64(1), int64(-1), int64(7), int64(math.MaxInt32), int64(math.MinInt32), nil},
	types.Text: {"", "1", "12", "-7", "x", "é", nil},
	types.Numeric: {
		numeric.New(0, 2), numeric.New(150, 2), numeric.New(-7, 2), numeric.New(math.MaxInt64, 2), numeric.New(3, 0),
		numeric.NaN(), nil,
	},
	types.Int4.Array(): {types.NewArray(), types.NewArray(int64(1), nil, int64(0)), types.NewArray(int64(7)), nil},
}

var (
	sampleTypes = []*types.Type{types.Bool, types.Int4, types.Text, types.Numeric, types.Int4.Array()}
	join        = extensions.Func3("join", func(c *extensions.Context, a, b string) (string, error) {
		return c.Text(append(append(c.Buffer(), a...), b...)), nil
	})
)

// generator makes random expressions, which often repeat their parts.
type generator struct {
	*rand.Rand
	columns []*expr.Column
	made    []expr.Expr
}

func pickOne[T any](g *generator, list []T) T { return list[g.IntN(len(list))] }

func (g *generator) expr(t *types.Type, depth int) expr.Expr {
	if earlier := slices.DeleteFunc(slices.Clone(g.made), func(e expr.Expr) bool {
		return e.Type() != t
	}); len(earlier) > 0 && g.IntN(6) == 0 {
		return pickOne(g, earlier)
	}
	if depth == 0 || g.IntN(8) == 0 {
		if g.IntN(3) == 0 {
			return &expr.Const{T: t, Value: pickOne(g, samples[t])}
		}
		return pickOne(g, slices.DeleteFunc(slices.Clone(g.columns), func(c *expr.Column) bool { return c.T != t }))
	}
	e := g.compound(t, func(t *types.Type) expr.Expr { return g.expr(t, depth-1) })
	g.made = append(g.made, e)
	return e
}

// binding makes a body in which one more column can be used.
func (g *generator) binding(c *expr.Column, body func() expr.Expr) expr.Expr {
	columns, made := g.columns, g.made
	defer func() { g.columns, g.made = columns, made }()
	g.columns, g.made = append(slices.Clip(columns), c, c, c), slices.Clip(made)
	return body()
}

func (g *generator) compound(t *types.Type, of func(*types.Type) expr.Expr) expr.Expr {
	other, symbol := pickOne(g, sampleTypes), pickOne(g, []string{"+", "-", "*", "/", "%"})
	switch choice := g.IntN(12); {
	case choice < 2:
		return &expr.Case{Args: []expr.Expr{of(types.Bool), of(t), of(types.Bool), of(t), of(t)}}
	case choice == 2:
		return &expr.Coalesce{Args: []expr.Expr{of(t), of(t), of(t)}[:2+g.IntN(2)]}
	case choice == 3:
		c := expr.NewColumn(other, "")
		return &expr.Let{ID: c.ID, Value: of(other), Body: g.binding(c, func() expr.Expr { return of(t) })}
	case choice == 4:
		return kernel.Try(of(t))
	case t == types.Int4 && choice < 7:
		return kernel.CastViaText(of(types.Text), t)
	case t == types.Int4 && choice == 7:
		return kernel.Subscript(of(t.Array()), []expr.Expr{of(t)})
	case t == types.Int4:
		return kernel.IntegerOperator(symbol, symbol, t, t).Call(t, of(t), of(t))
	case t == types.Numeric && choice < 7:
		return kernel.IntegerToNumeric(types.Int4).Call(t, of(types.Int4))
	case t == types.Numeric:
		return kernel.NumericOperator(symbol, symbol).Call(t, of(t), of(t))
	case t == types.Text && choice < 7:
		return kernel.CastViaText(of(other), t)
	case t == types.Text:
		return join.Call(t, of(t), of(t))
	case t != types.Bool && choice < 7:
		return kernel.MakeArray(t, []expr.Expr{of(t.Elem), of(t.Elem)})
	case t != types.Bool:
		c := expr.NewColumn(t.Elem, "")
		return &expr.Map{T: t, ID: c.ID, Array: of(t), Body: g.binding(c, func() expr.Expr { return of(t.Elem) })}
	case choice < 8:
		return &expr.Logic{IsOr: g.IntN(2) == 0, Args: []expr.Expr{of(t), of(t), of(t)}}
	case choice == 8:
		return pickOne(g, []func(expr.Expr) expr.Expr{kernel.Not, kernel.IsNull, kernel.IsTrue})(of(t))
	}
	return kernel.Compare(expr.OpEqual+expr.Op(g.IntN(6)), of(other), of(other))
}

// column makes n rows: flat, constant, dictionary-coded or selected from others, and perhaps with errors.
func (g *generator) column(t *types.Type, n int, dictionary *vector.Vector) *vector.Vector {
	pool, v := samples[t][:1+g.IntN(len(samples[t]))], vector.New(t, n)
	rows := make([]int32, n)
	for row := range rows {
		rows[row] = int32(g.IntN(len(pool)))
	}
	switch form := g.IntN(4); {
	case form == 0:
		v.Repeat(vector.Of(t, pickOne(g, samples[t])).At(0), n)
		return v
	case form == 1 && t == types.Text:
		for row, codes := 0, v.SetDictionary(dictionary); row < n; row++ {
			if codes[row] = rows[row] % int32(dictionary.Len()); pool[rows[row]] == nil {
				v.SetNull(row)
			}
		}
	default:
		v.Gather(vector.Of(t, pool...), rows)
	}
	if g.IntN(8) == 0 {
		v.Mark(g.IntN(n), pgerr.New(pgerr.DataException, "an input failed"))
	}
	return v
}

func outcome(v *vector.Vector, row int) string {
	if err := v.Err(row); err != nil {
		return "error: " + err.Error()
	}
	return (&expr.Const{T: v.Type(), Value: v.At(row).Value()}).String()
}

func TestCompilerAgreesWithInterpreter(t *testing.T) {
	dictionary := vector.Of(types.Text, samples[types.Text][:6]...).Clone()
	failures, values := 0, 0
	for seed := range uint64(1500) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		for _, t := range slices.Concat(sampleTypes, sampleTypes) {
			g.columns = append(g.columns, expr.NewColumn(t, ""))
		}
		source := Source{Env: testEnv{}, Inputs: g.columns}
		for range 3 {
			source.Exprs = append(source.Exprs, g.expr(pickOne(g, sampleTypes), 4))
		}
		compiled, interpreted := Compile(source), Interpret(source)
		for _, n := range []int{1, 2 + g.IntN(20), 1 + g.IntN(70), 3} {
			b := &vector.Batch{Len: n}
			for _, c := range g.columns {
				b.Columns = append(b.Columns, g.column(c.T, n, dictionary))
			}
			want := interpreted.Run(b)
			for i, got := range compiled.Run(b) {
				for row := range n {
					if outcome(got, row) != outcome(want[i], row) {
						t.Fatalf("seed %d, row %d of %d: %s\n   compiled: %s\ninterpreted: %s", seed, row, n,
							expr.Format(source.Exprs[i]), outcome(got, row), outcome(want[i], row))
					}
					if got.Err(row) != nil {
						failures++
					} else if !got.IsNull(row) {
						values++
					}
				}
			}
		}
	}
	if failures < 1000 || values < failures {
		t.Errorf("%d errors and %d values are no fair test", failures, values)
	}
}

func TestRepeatedWorkStandsOnceUnlessVolatile(t *testing.T) {
	n := expr.NewColumn(types.Int4, "n")
	times := kernel.IntegerOperator("times", "*", types.Int4, types.Int4)
	roll := extensions.Func0("roll", func() (int32, error) { return 4, nil }).Volatile()
	square := func() expr.Expr { return times.Call(types.Int4, n, n) }
	listing := strings.Join(Compile(Source{Env: testEnv{}, Inputs: []*expr.Column{n}, Exprs: []expr.Expr{
		square(), &expr.Coalesce{Args: []expr.Expr{n, square()}}, roll.Call(types.Int4), roll.Call(types.Int4),
	}}).Lines(), "\n")
	if strings.Count(listing, "times(") != 1 || strings.Count(listing, "roll(") != 2 {
		t.Errorf("the program is\n%s", listing)
	}
}
