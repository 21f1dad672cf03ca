package extensions

import (
	"reflect"

	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// weight is what some states point to: bytes of their own, and views into the batches that were copied for them.
type weight struct{ bytes, views float64 }

// add weighs a value that stands for so many. Of a long list it weighs a sample.
func (w *weight) add(v reflect.Value, times float64, depth int) {
	const deepest, entryOverhead = 8, 16
	if depth == deepest || !hasPointers(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.String:
		w.views += times * float64(min(v.Len(), 1))
	case reflect.Struct:
		for i := range v.NumField() {
			w.add(v.Field(i), times, depth+1)
		}
	case reflect.Pointer, reflect.Interface:
		switch {
		case v.IsNil() || v.Type() == reflect.TypeFor[*types.Type]():
		case v.Type() == reflect.TypeFor[*vector.Vector]():
			w.views += times
		default:
			w.bytes += times * float64(v.Elem().Type().Size())
			w.add(v.Elem(), times, depth+1)
		}
	case reflect.Slice:
		w.bytes += times * float64(v.Cap()) * float64(v.Type().Elem().Size())
		stride := v.Len()/max(256>>(4*depth), 4) | 1
		for i := 0; i < v.Len(); i += stride {
			w.add(v.Index(i), times*float64(min(stride, v.Len()-i)), depth+1)
		}
	case reflect.Map:
		entries := times * float64(v.Len())
		w.bytes += 2 * entries * float64(v.Type().Key().Size()+v.Type().Elem().Size()+entryOverhead)
		if first := v.MapRange(); first.Next() {
			w.add(first.Value(), entries, depth+1)
		}
	}
}

func hasPointers(t reflect.Type) bool { return t.Kind() > reflect.Complex128 }

// Size estimates the bytes of the states, for the memory limit.
// It weighs them again each time that their input has grown by an eighth.
func (a *accumulator[S, R]) Size() int64 {
	const leastInput, freeBytes = 4 * vector.BatchSize, 4 << 20
	if a.rows > max(a.rowsWeighed+a.rowsWeighed/8, leastInput) || a.copied > max(a.copiedWeighed+a.copiedWeighed/8, freeBytes) {
		var w weight
		w.add(reflect.ValueOf(a.states), 1, 0)
		// A view keeps its whole batch alive.
		a.size = int64(w.bytes + min(w.views/float64(max(a.batches, 1)), 1)*float64(a.copied))
		a.rowsWeighed, a.copiedWeighed = a.rows, a.copied
	}
	return a.size
}
