package linalg

import (
	"maps"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Vector is a dense vector.
type Vector []float64

// Matrix is a dense matrix, by rows.
type Matrix struct {
	Rows, Columns int32
	Elements      []float64
}

// Sparse is a matrix of which only the cells that are not zero are held.
type Sparse struct {
	rows, columns int32
	cells         map[cell]float64
}

// cell is a row and a column, counted from 1.
type cell [2]int32

type vectorRow struct{ Elements []float64 }

// sparseRow lists the cells in order, so that equal matrices have equal rows.
type sparseRow struct {
	Rows, Columns int32
	I, J          []int32
	Elements      []float64
}

// The SQL types.
var (
	VectorType = ext.DefineType("dense_vector",
		func(v Vector) vectorRow { return vectorRow{v} },
		func(r vectorRow) (Vector, error) { return r.Elements, nil })
	MatrixType = ext.DefineType("dense_matrix",
		func(m Matrix) Matrix { return m },
		func(m Matrix) (Matrix, error) { return newMatrix(m.Rows, m.Columns, m.Elements) })
	SparseType = ext.DefineType("sparse_matrix", Sparse.row,
		func(r sparseRow) (Sparse, error) { return newSparse(r.Rows, r.Columns, r.I, r.J, r.Elements) })
)

func invalid(format string, args ...any) error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}

// checkShape bounds the sides, since a product has as many elements as a side however few cells there are.
func checkShape(rows, columns int32) error {
	const longestSide = 1 << 24
	if min(rows, columns) < 1 || max(rows, columns) > longestSide {
		return invalid("a matrix has 1 to %d rows and columns, not %d by %d", longestSide, rows, columns)
	}
	return nil
}

func newMatrix(rows, columns int32, elements []float64) (Matrix, error) {
	if int(rows)*int(columns) != len(elements) {
		return Matrix{}, invalid("a %d by %d matrix cannot have %d elements", rows, columns, len(elements))
	}
	return Matrix{rows, columns, elements}, checkShape(rows, columns)
}

func newSparse(rows, columns int32, i, j []int32, elements []float64) (Sparse, error) {
	s := Sparse{rows, columns, map[cell]float64{}}
	if len(i) != len(elements) || len(j) != len(elements) {
		return s, invalid("each element of a sparse matrix needs one row and one column")
	}
	for n, element := range elements {
		if i[n] < 1 || i[n] > rows || j[n] < 1 || j[n] > columns {
			return s, invalid("a %d by %d matrix has no cell (%d, %d)", rows, columns, i[n], j[n])
		}
		at := cell{i[n], j[n]}
		if s.cells[at] += element; s.cells[at] == 0 {
			delete(s.cells, at)
		}
	}
	return s, checkShape(rows, columns)
}

func (s Sparse) row() sparseRow {
	r := sparseRow{Rows: s.rows, Columns: s.columns}
	for _, at := range s.order() {
		r.I, r.J, r.Elements = append(r.I, at[0]), append(r.J, at[1]), append(r.Elements, s.cells[at])
	}
	return r
}

func (s Sparse) order() []cell {
	return slices.SortedFunc(maps.Keys(s.cells), func(a, b cell) int { return slices.Compare(a[:], b[:]) })
}
