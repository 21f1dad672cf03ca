package kernel

import (
	"math"
	"math/rand/v2"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

var singleton = extensions.Set1("singleton", func(value extensions.Nullable[vector.Ref], emit func(vector.Ref) error) error {
	return emit(value.Value)
}).Definition

// Singleton builds the set that holds just e.
func Singleton(e expr.Expr) *expr.Call {
	return &expr.Call{T: e.Type(), Fn: singleton, Args: []expr.Expr{e}}
}

// RandomSeed returns the seed of a TABLESAMPLE that is not repeatable.
func RandomSeed() expr.Expr { return &expr.Const{T: types.Float8, Value: rand.Float64()} }

var sampled = extensions.Func3("sampled", func(position int64, percent, seed extensions.Nullable[float64]) (bool, error) {
	if !percent.Valid || !(percent.Value >= 0 && percent.Value <= 100) {
		return false, pgerr.New(pgerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	if !seed.Valid {
		return false, pgerr.New(pgerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	var random rand.PCG
	random.Seed(math.Float64bits(seed.Value), uint64(position))
	return float64(random.Uint64()>>11) < percent.Value/100*(1<<53), nil
}).Definition

// Sampled builds the test of whether TABLESAMPLE keeps the row at a position.
func Sampled(position, percent, seed expr.Expr) expr.Expr {
	return expr.NewCall(sampled, position, percent, seed)
}

var try = &expr.Function{Name: "try", Infallible: true, Op: expr.OpTry, Scalar: stateless(func(args []*vector.Vector, out *vector.Vector) {
	for row := range out.Len() {
		// What stops the statement, as a cancel or a lack of memory does, is no fault of the row.
		if err := args[0].Err(row); err != nil && pgerr.From(err).Code >= "53" {
			out.Mark(row, err)
		} else {
			out.SetRef(row, args[0].At(row))
		}
	}
})}

// Try builds an expression that is NULL where e fails.
func Try(e expr.Expr) expr.Expr { return &expr.Call{T: e.Type(), Fn: try, Args: []expr.Expr{e}} }

var mapValue = extensions.Func2("element", func(entries vector.Array, key vector.Ref) (vector.Ref, error) {
	for i := range entries.Len() {
		if entry := entries.At(i); vector.Compare(entry.Field(0), key) == 0 {
			return entry.Field(1), nil
		}
	}
	return vector.Ref{}, nil
}).Infallible()

// MapValue builds m[key], which is NULL for a key that is missing. The key has the type of the map's.
func MapValue(m, key expr.Expr) expr.Expr { return mapValue.Call(m.Type().Elem.Fields[1].Type, m, key) }
