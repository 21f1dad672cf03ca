package syscat

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"github.com/pgsparkd/pgsparkd/internal/packing"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// row has cells by the names of their columns. A column without one is NULL or, if it cannot be, zero.
// A cell is any integer, a string, a bool, a slice of those, a [types.Value], or a [lazy].
type row map[string]any

// lazy is a cell that is costly, and is computed only if its column is read.
type lazy func() any

type adder func(row)

// with adds other's cells to the row.
func (r row) with(other row) row {
	maps.Copy(r, other)
	return r
}

// when returns the cell if the condition holds, and otherwise none.
func when(condition bool, cell any) any { return either(condition, cell, nil) }

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// valueOf converts a cell to a value of a type.
func valueOf(cell any, t *types.Type) types.Value {
	switch cell := cell.(type) {
	case lazy:
		return valueOf(cell(), t)
	case string:
		if t == types.Char {
			return int64((cell + "\x00")[0])
		}
		return cell
	case nil, bool, int64, types.RecordValue:
		return cell
	}
	switch v := reflect.ValueOf(cell); {
	case v.CanInt() && t.Kind == types.KindFloat:
		return float64(v.Int())
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Kind() == reflect.Slice:
		elems := make([]types.Value, v.Len())
		for i := range elems {
			elems[i] = valueOf(v.Index(i).Interface(), t.Elem)
		}
		if t == int2Vector || t == oidVector {
			return fromZero(types.NewArray(elems...))
		}
		return types.NewArray(elems...)
	}
	return cell
}

var zeros = map[types.Kind]types.Value{
	types.KindBool: false, types.KindInt: int64(0), types.KindFloat: 0.0, types.KindBytes: "",
	types.KindArray: types.NewArray(),
}

// rowSet is some rows of a relation. It makes each column when that is first read.
type rowSet struct {
	*definition
	rows    []row
	columns []func() *vector.Packed
}

func newRowSet(d *definition, fill func(adder)) *rowSet {
	set := &rowSet{definition: d}
	fill(func(r row) { set.rows = append(set.rows, r) })
	for i := range d.fields {
		set.columns = append(set.columns, sync.OnceValue(func() *vector.Packed {
			return set.pack(i, func(r row) types.Value { return d.value(r, i) })
		}))
	}
	return set
}

func (d *definition) value(r row, column int) types.Value {
	f := d.fields[column]
	value := valueOf(r[f.Name], f.Type)
	switch {
	case value != nil || !d.notNull[column]:
		return value
	case f.Name == "tableoid":
		return int64(d.oid)
	}
	return zeros[f.Type.Kind]
}

func (set *rowSet) pack(column int, value func(row) types.Value) *vector.Packed {
	v := vector.New(set.fields[column].Type, len(set.rows))
	for i, r := range set.rows {
		v.Set(i, value(r))
	}
	return vector.Pack(v)
}

// table implements [plan.Table].
type table struct {
	fields   []types.Field
	segments []plan.Segment
}

func (t table) Fields() []types.Field    { return t.fields }
func (t table) Segments() []plan.Segment { return t.segments }

// segment implements [plan.Segment].
type segment struct {
	*rowSet
	snapshot *Snapshot
}

func (s segment) Rows() int { return len(s.rows) }

func (s segment) Stats(column int) plan.Stats {
	stats := plan.Stats{Distinct: either(s.fields[column].Name == "oid", len(s.rows), 0)}
	if s.fields[column].Type == types.OID { // so that a question about one table skips the other shards
		stats.Min, stats.Max = packing.Of(s.columns[column]()).Bounds()
	}
	return stats
}

func (s segment) Column(_ context.Context, column int) (*vector.Packed, error) {
	if s.fields[column].Name == "xmin" { // every row counts as new, so that tools which fetch only changes miss none
		return s.pack(column, func(row) types.Value { return int64(uint32(s.snapshot.Transaction())) }), nil
	}
	return s.columns[column](), nil
}
