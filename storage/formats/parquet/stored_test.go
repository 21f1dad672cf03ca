package parquet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// randomValue is of up to so many bits, which also decides how often values repeat.
func randomValue(r *rand.Rand, t *types.Type, bits int) types.Value {
	n := int64(r.Uint64()) >> (64 - bits)
	switch {
	case t == types.Int4:
		return int64(int32(n))
	case t.Kind == types.KindBool:
		return n%2 == 0
	case (t == types.Date || t == types.Timestamp) && bits == 64:
		return []int64{datetime.Infinity, datetime.NegInfinity, 0}[r.IntN(3)]
	case t.Kind == types.KindInt:
		return n
	case t.Kind == types.KindFloat && n%50 == 1:
		return []float64{float64(float32(math.NaN())), math.Inf(1), math.Copysign(0, -1)}[r.IntN(3)]
	case t.Kind == types.KindFloat:
		return float64(float32(n) / 4)
	case t.Kind == types.KindNumeric:
		return numeric.New(n, 2+int(n&1)*(bits%2))
	case t.Kind == types.KindInterval:
		return types.IntervalValue{Months: int32(n), Days: -int32(n), Micros: n}
	}
	return strings.Repeat(fmt.Sprint(n, "\xff"), int(n&3))
}

func setRandom(r *rand.Rand, v *vector.Vector, row, bits, nulls int) {
	switch t := v.Type(); {
	case r.IntN(100) < nulls:
		v.SetNull(row)
	case t.Kind == types.KindRecord:
		for i := range t.Fields {
			setRandom(r, v.Field(i), row, bits, nulls)
		}
	case t.Kind == types.KindArray:
		array, n := v.BuildArray(row), r.IntN(3)
		first := array.Extend(2 * n)
		for i := range 2 * n {
			setRandom(r, v.Elements(), first+i, bits, nulls)
		}
		if r.IntN(2) == 0 {
			array.SetDims([]types.Dim{{Len: 2, Lower: -1}, {Len: int32(n), Lower: 1}})
		}
	default:
		v.Set(row, randomValue(r, t, bits))
	}
}

func TestAStoredChunkKeepsEveryValue(t *testing.T) {
	record := types.RecordOf(types.Field{Name: "a", Type: types.Numeric}, types.Field{Name: "b", Type: types.Text.Array()})
	all := []*types.Type{
		types.Bool, types.Int4, types.Int8, types.Date, types.Timestamp, types.Float4, types.Float8, types.Numeric,
		types.Text, types.Bytea, types.Interval, types.Int8.Array(), types.Float8.Array(), record, record.Array(),
	}
	for seed := range uint64(1500) {
		r, typ := rand.New(rand.NewPCG(seed, 0)), all[int(seed)%len(all)]
		bits, nulls := []int{1, 3, 8, 13, 32, 33, 61, 64}[r.IntN(8)], []int{0, 0, 10, 100}[r.IntN(4)]
		want := vector.New(typ, 1+r.IntN(1<<r.IntN(12)))
		for row := range want.Len() {
			setRandom(r, want, row, bits, nulls)
		}
		data, chunk := AppendChunk([]byte(Magic), vector.Pack(want))
		packed, err := ReadChunk(t.Context(), chunk, data[chunk.Offset:], typ, want.Len())
		if err != nil {
			t.Fatalf("seed %d, %s as %+v: %v", seed, typ, chunk, err)
		}
		var got vector.Vector
		packed.Read(&got, 0, packed.Len())
		for row := range want.Len() {
			if a, b := appendMember(nil, got.At(row)), appendMember(nil, want.At(row)); string(a) != string(b) {
				t.Fatalf("seed %d, %s as %+v: row %d is %v, want %v", seed, typ, chunk, row, got.At(row).Value(),
					want.At(row).Value())
			}
		}
	}
}
