package exec

import (
	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// index is a relation whose rows can be found by key.
type index struct {
	*relation
	table *keys.Table
	// The rows of key k are rows[starts[k]:starts[k+1]], in order. Both are nil if row k alone has key k.
	starts, rows []int32
	// dictionaries has, for a join, each column that can serve as one.
	dictionaries []*vector.Vector
}

// indexBytesPerRow is about what an index takes beside its rows.
const indexBytesPerRow = 32

func (f *frame) buildIndex(node plan.Node, want request, keyColumns []*expr.Column) (*index, error) {
	r, err := f.materialize(node, want)
	if err != nil {
		return nil, err
	}
	return f.indexOf(r, keyColumns)
}

func (f *frame) indexOf(r *relation, keyColumns []*expr.Column) (*index, error) {
	x, all := &index{relation: r, table: keys.New(plan.Types(keyColumns))}, r.columns(keyColumns)
	if err := raise(all.Columns...); err != nil {
		return nil, err
	}
	x.table.Expect(all.Columns, r.Len)
	size := batchSize(&r.Batch) + x.table.Size() + 12*int64(r.Len)
	r.shrink(size)
	if err := r.set(size); err != nil {
		return nil, err
	}
	numbers, inOrder := memory.Make[int32](r.Len), true
	var view vector.Batch
	for start := 0; start < r.Len && f.ctx.Err() == nil; start += vector.BatchSize {
		sliceRows(&view, all, start, min(start+vector.BatchSize, r.Len))
		found, _ := x.table.Add(view.Columns, view.Len)
		copy(numbers[start:], found)
	}
	if err := f.betweenBatches(); err != nil {
		return nil, err
	}
	for row, number := range numbers {
		inOrder = inOrder && int(number) == row
	}
	if !inOrder {
		x.groupRows(numbers, x.table.Len())
	}
	return x, nil
}

func (x *index) groupRows(numbers []int32, distinct int) {
	starts := memory.Make[int32](distinct + 2)
	for _, number := range numbers {
		starts[number+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	x.rows = memory.Make[int32](len(numbers))
	for row, number := range numbers {
		x.rows[starts[number+1]] = int32(row)
		starts[number+1]++
	}
	x.starts = starts
}

func (x *index) rowsOf(number int32) []int32 {
	switch {
	case number == keys.Missing:
		return nil
	case x.rows == nil:
		return []int32{number}
	}
	return x.rows[x.starts[number]:x.starts[number+1]]
}

// gather uses a column of strings as the dictionary of the result, so that what follows works once for each.
func (x *index) gather(into *vector.Vector, column int, rows []int32) {
	stored := x.Columns[column]
	if x.dictionaries[column] == nil {
		into.Gather(stored, rows)
		return
	}
	into.Reset(stored.Type(), len(rows))
	copy(into.SetDictionary(x.dictionaries[column]), rows)
	if from := stored.Nulls(); from != nil {
		nulls := into.WritableNulls()
		for i, row := range rows {
			nulls[i] = from[row]
		}
	}
}

// dictionaryOf returns nil if the column cannot be one. A dictionary has no NULLs, so text has them empty.
func dictionaryOf(stored *vector.Vector) *vector.Vector {
	switch t := stored.Type(); {
	case t.Kind != types.KindBytes || stored.Marks() != nil:
		return nil
	case stored.Nulls() == nil:
		return stored
	case t.Category != types.CategoryString:
		return nil
	}
	dictionary := vector.New(stored.Type(), stored.Len())
	for row, s := range stored.Strings() {
		if !stored.IsNull(row) {
			dictionary.Strings()[row] = s
		}
	}
	return dictionary
}
