package keys_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// A kind makes a column from identities. Values are equal if and only if their identities are, but may differ in form.
type kind struct {
	t    *types.Type
	make func(r *rand.Rand, ids []int) *vector.Vector
}

// null is the identity of NULL.
const null = -1

func kindOf(t *types.Type, value func(r *rand.Rand, id int) types.Value) kind {
	return kind{t, func(r *rand.Rand, ids []int) *vector.Vector {
		v := vector.New(t, len(ids))
		for row, id := range ids {
			if id == null {
				v.SetNull(row)
			} else {
				v.Set(row, value(r, id))
			}
		}
		return v
	}}
}

// textOf gives strings of every length that hashing tells apart, which differ only in the middle.
func textOf(id int) string {
	if id == 0 {
		return ""
	}
	padding := strings.Repeat("x", id%12)
	return fmt.Sprint(padding, id, padding)
}

var (
	closeInts = kindOf(types.Int8, func(_ *rand.Rand, id int) types.Value {
		if id%2 == 1 {
			return -int64(id+1) / 2
		}
		return int64(id) / 2
	})
	// These start close, so that the table changes to hashing with keys in it.
	spreadingInts = kindOf(types.Int8, func(_ *rand.Rand, id int) types.Value {
		switch {
		case id < 200:
			return int64(id)
		case id%2 == 0:
			return math.MaxInt64 - int64(id-200)
		}
		return math.MinInt64 + int64(id-201)
	})
	texts  = kindOf(types.Text, func(_ *rand.Rand, id int) types.Value { return textOf(id) })
	floats = kindOf(types.Float8, func(r *rand.Rand, id int) types.Value {
		sign := float64(1 - 2*r.IntN(2))
		switch id {
		case 0:
			return math.Copysign(0, sign)
		case 1:
			return math.Copysign(math.NaN(), sign)
		}
		return float64(id) / 8
	})
	// Most batches have one scale, which the others then have to match.
	cents = kind{types.Numeric, func(r *rand.Rand, ids []int) *vector.Vector {
		if r.IntN(30) == 0 {
			return numerics.make(r, ids)
		}
		return kindOf(types.Numeric, func(_ *rand.Rand, id int) types.Value { return numeric.New(int64(id)*100, 2) }).
			make(r, ids)
	}}
	// Each batch has a scale of its own, or a scale for each row.
	numerics = kind{types.Numeric, func(r *rand.Rand, ids []int) *vector.Vector {
		scale, mixed := r.IntN(3), r.IntN(2) == 0
		return kindOf(types.Numeric, func(r *rand.Rand, id int) types.Value {
			if mixed {
				scale = r.IntN(25)
			}
			padded, err := numeric.FromInt64(int64(id)).Round(scale)
			if err != nil {
				panic(err)
			}
			return padded
		}).make(r, ids)
	}}
)

// codedTexts come flat, or as codes of one of two dictionaries that list the same strings in opposite orders.
func codedTexts(count int) kind {
	dictionaries := [2]*vector.Vector{vector.New(types.Text, count), vector.New(types.Text, count)}
	for id := range count {
		dictionaries[0].Set(id, textOf(id))
		dictionaries[1].Set(count-1-id, textOf(id))
	}
	return kind{types.Text, func(r *rand.Rand, ids []int) *vector.Vector {
		which := r.IntN(3)
		if which == 2 || slices.Contains(ids, null) || slices.Max(ids) >= count {
			return texts.make(r, ids)
		}
		v := vector.New(types.Text, len(ids))
		codes := v.SetDictionary(dictionaries[which])
		for row, id := range ids {
			codes[row] = int32([]int{id, count - 1 - id}[which])
		}
		return v
	}}
}

type shape struct {
	name  string
	kinds []kind
	// values bounds the identities of each column.
	values int
}

var shapes = []shape{
	{"close integers", []kind{closeInts}, 5000},
	{"spreading integers", []kind{spreadingInts}, 5000},
	{"text", []kind{texts}, 5000},
	{"floats", []kind{floats}, 300},
	{"numerics", []kind{numerics}, 300},
	{"codes", []kind{codedTexts(40)}, 40},
	{"two codes", []kind{codedTexts(6), codedTexts(6)}, 6},
	{"two integers", []kind{closeInts, closeInts}, 5000},
	{"integers too wide to pack", []kind{closeInts, spreadingInts}, 400},
	{"integer and many strings", []kind{closeInts, texts}, 9000},
	{"integer and codes", []kind{closeInts, codedTexts(40)}, 40},
	{"integer and cents", []kind{closeInts, cents}, 300},
	{"three columns", []kind{closeInts, texts, numerics}, 20},
}

// identity names a row's key.
type identity [3]int

func (s shape) newTable() *keys.Table {
	var list []*types.Type
	for _, k := range s.kinds {
		list = append(list, k.t)
	}
	return keys.New(list)
}

// batch returns random rows with identities below a bound. Some batches have NULLs, and some long runs of one key.
func (s shape) batch(r *rand.Rand, bound int) ([]*vector.Vector, []identity) {
	rows := make([]identity, 1+r.IntN(600))
	hasNulls, hasRuns := r.IntN(4) == 0, r.IntN(3) == 0
	for row := range rows {
		if hasRuns && row > 0 && r.IntN(8) > 0 {
			rows[row] = rows[row-1]
			continue
		}
		for i := range s.kinds {
			rows[row][i] = r.IntN(bound)
			if hasNulls && r.IntN(10) == 0 {
				rows[row][i] = null
			}
		}
	}
	var columns []*vector.Vector
	for i, k := range s.kinds {
		ids := make([]int, len(rows))
		for row := range rows {
			ids[row] = rows[row][i]
		}
		columns = append(columns, k.make(r, ids))
	}
	return columns, rows
}

func eachShape(t *testing.T, test func(*testing.T, shape, *rand.Rand)) {
	for _, s := range shapes {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(s.name, "/", seed), func(t *testing.T) { test(t, s, rand.New(rand.NewPCG(seed, 1))) })
		}
	}
}

func TestTableAgreesWithMap(t *testing.T) {
	eachShape(t, func(t *testing.T, s shape, r *rand.Rand) {
		const rounds = 60
		table, known := s.newTable(), map[identity]int32{}
		var prober keys.Prober
		for round := range rounds {
			columns, rows := s.batch(r, 1+(s.values-1)*round/rounds)
			if round%2 == 0 {
				if err := table.MakeRoom(len(rows), func() error { return nil }); err != nil {
					t.Fatal(err)
				}
			}
			checkAdd(t, table, known, columns, rows)

			columns, rows = s.batch(r, 2*s.values)
			for row, got := range table.Find(&prober, columns, len(rows)) {
				want, ok := known[rows[row]]
				if !ok {
					want = keys.Missing
				}
				if got != want {
					t.Fatalf("round %d: found %v as %d, want %d", round, rows[row], got, want)
				}
			}
		}
	})
}

func checkAdd(t *testing.T, table *keys.Table, known map[identity]int32, columns []*vector.Vector, rows []identity) {
	t.Helper()
	numbers, fresh := table.Add(columns, len(rows))
	for _, row := range fresh {
		if _, ok := known[rows[row]]; ok {
			t.Fatalf("%v was added twice", rows[row])
		}
		known[rows[row]] = int32(len(known))
	}
	if len(numbers) != len(rows) || table.Len() != len(known) {
		t.Fatalf("%d numbers and %d keys, want %d and %d", len(numbers), table.Len(), len(rows), len(known))
	}
	for row, got := range numbers {
		if want, ok := known[rows[row]]; !ok || got != want {
			t.Fatalf("%v has the number %d, want %d (known: %t)", rows[row], got, want, ok)
		}
		for i, column := range columns {
			if vector.Compare(table.Columns[i].At(int(got)), column.At(row)) != 0 {
				t.Fatalf("column %d of %v is stored as another value", i, rows[row])
			}
		}
	}
}

func TestTableOfRowsNumbersEachKeyByOneOfItsRows(t *testing.T) {
	inTurn := func(count int, job func(int) error) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = job(i)
		}
		return err
	}
	eachShape(t, func(t *testing.T, s shape, r *rand.Rand) {
		columns, rows := s.batch(r, s.values)
		table, numbers, err := keys.OfRows(columns, len(rows), inTurn)
		if err != nil {
			t.Fatal(err)
		}
		known := map[identity]int32{}
		for row, number := range numbers {
			if earlier, ok := known[rows[row]]; ok && earlier != number || rows[number] != rows[row] {
				t.Fatalf("%v has the number of %v", rows[row], rows[number])
			}
			known[rows[row]] = number
		}
		columns, sought := s.batch(r, s.values)
		for row, got := range table.Find(&keys.Prober{}, columns, len(sought)) {
			if want, ok := known[sought[row]]; ok && got != want || !ok && got != keys.Missing {
				t.Fatalf("found %v as %d", sought[row], got)
			}
		}
	})
}

func TestClearedTableForgetsItsKeys(t *testing.T) {
	eachShape(t, func(t *testing.T, s shape, r *rand.Rand) {
		table := s.newTable()
		for range 4 {
			columns, rows := s.batch(r, s.values)
			checkAdd(t, table, map[identity]int32{}, columns, rows)
			table.Clear()
		}
	})
}

func TestSplitterKeepsEqualKeysTogether(t *testing.T) {
	eachShape(t, func(t *testing.T, s shape, r *rand.Rand) {
		const parts = 16
		var workers [2]keys.Splitter
		partOf := map[identity]int{}
		for round := range 20 {
			columns, rows := s.batch(r, s.values)
			var all []int32
			for part, members := range workers[round%2].Split(columns, len(rows), 0, parts) {
				all = append(all, members...)
				for _, row := range members {
					if earlier, ok := partOf[rows[row]]; ok && earlier != part {
						t.Fatalf("%v is in parts %d and %d", rows[row], earlier, part)
					}
					partOf[rows[row]] = part
				}
			}
			slices.Sort(all)
			if len(all) != len(rows) || len(slices.Compact(all)) != len(rows) {
				t.Fatalf("the parts do not have each of %d rows once", len(rows))
			}
		}
	})
}

func TestNextLevelSplitsAPartAgain(t *testing.T) {
	const parts = 4
	all := vector.New(types.Int8, vector.BatchSize)
	for row := range all.Ints() {
		all.Ints()[row] = int64(row)
	}
	var splitter keys.Splitter
	var part vector.Vector
	part.Gather(all, splitter.Split([]*vector.Vector{all}, all.Len(), 0, parts)[0])
	for i, rows := range splitter.Split([]*vector.Vector{&part}, part.Len(), 1, parts) {
		if len(rows) < part.Len()/parts/2 {
			t.Errorf("part %d has only %d of %d rows", i, len(rows), part.Len())
		}
	}
}

func TestNoColumnsAreOneKey(t *testing.T) {
	table := keys.New(nil)
	var prober keys.Prober
	if got := table.Find(&prober, nil, 1); got[0] != keys.Missing {
		t.Errorf("an empty table found %d", got[0])
	}
	numbers, fresh := table.Add(nil, 3)
	if !slices.Equal(numbers, []int32{0, 0, 0}) || !slices.Equal(fresh, []int32{0}) {
		t.Errorf("numbers %v and fresh rows %v", numbers, fresh)
	}
	if got := table.Find(&prober, nil, 1); got[0] != 0 {
		t.Errorf("found %d", got[0])
	}
}

func TestGrowthCanBeInterrupted(t *testing.T) {
	table := keys.New([]*types.Type{types.Text})
	table.Add([]*vector.Vector{vector.Of(types.Text, "a")}, 1)
	stop := errors.New("stop")
	if err := table.MakeRoom(1000, func() error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}
