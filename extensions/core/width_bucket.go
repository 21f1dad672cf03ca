package core

import (
	"cmp"
	"math"
	"sort"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectWidthBucket(x *ext.Extensions) {
	const summary = "Which of some equal buckets between two bounds holds a value; 0 or one more than the count outside them."
	x.InjectFunction(
		ext.Func4("width_bucket", bucketing[float64]{math.IsNaN, func(f float64) bool {
			return math.IsInf(f, 0)
		}, cmp.Compare[float64], floatBucket}.find).
			Doc(summary),
		ext.Func4("width_bucket", bucketing[numeric.Numeric]{numeric.Numeric.IsNaN, numeric.Numeric.IsInf,
			numeric.Numeric.Cmp, numeric.Numeric.Bucket}.find).
			Doc(summary).Example("width_bucket(5.35, 0, 10, 5)", "3"),
		ext.Func2("width_bucket", thresholdBucket).Signature(types.Int4, types.AnyCompatible, types.AnyCompatibleArray).
			Doc("How many of a sorted array's thresholds a value reaches.").Example("width_bucket(7, ARRAY[1, 5, 10])", "2"))
}

// bucketing is what width_bucket needs to know of a type.
type bucketing[T any] struct {
	isNaN, isInf func(T) bool
	compare      func(a, b T) int
	inside       func(value, start, end T, count int64) int64
}

func (b bucketing[T]) find(value, start, end T, count int32) (int32, error) {
	var problem string
	direction := b.compare(end, start)
	switch {
	case count <= 0:
		problem = "count must be greater than zero"
	case b.isNaN(value) || b.isNaN(start) || b.isNaN(end):
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case b.isInf(start) || b.isInf(end):
		problem = "lower and upper bounds must be finite"
	case direction == 0:
		problem = "lower bound cannot equal upper bound"
	case b.compare(start, value) == direction:
		return 0, nil
	case b.compare(end, value) == direction:
		// Rounding must not push a value past the last bucket.
		return min(int32(b.inside(value, start, end, int64(count))), count-1) + 1, nil
	case count == math.MaxInt32:
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "integer out of range")
	default:
		return count + 1, nil
	}
	return 0, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", problem)
}

func floatBucket(value, start, end float64, count int64) int64 {
	if math.IsInf(end-start, 0) {
		value, start, end = value/2, start/2, end/2
	}
	return int64(float64(count) * ((value - start) / (end - start)))
}

func thresholdBucket(value vector.Ref, thresholds vector.Array) (int32, error) {
	if !thresholds.IsPlain() && len(thresholds.Dims()) > 1 {
		return 0, pgerr.New(pgerr.ArraySubscriptError, "thresholds must be one-dimensional array")
	}
	for i := range thresholds.Len() {
		if thresholds.At(i).IsNull() {
			return 0, pgerr.New(pgerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
	}
	if err := kernel.CheckComparable(value.Type()); err != nil {
		return 0, err
	}
	return int32(sort.Search(thresholds.Len(), func(i int) bool { return vector.Compare(value, thresholds.At(i)) < 0 })), nil
}
