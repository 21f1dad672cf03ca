package linalg

import (
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
)

func checkLengths(a, b int) error {
	if a != b {
		return invalid("the lengths %d and %d differ", a, b)
	}
	return nil
}

func dot(a, b Vector) (sum float64, err error) {
	if err := checkLengths(len(a), len(b)); err != nil {
		return 0, err
	}
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum, nil
}

func add(a, b Vector) (Vector, error) {
	if err := checkLengths(len(a), len(b)); err != nil {
		return nil, err
	}
	sum := slices.Clone(a)
	for i := range sum {
		sum[i] += b[i]
	}
	return sum, nil
}

func (m Matrix) times(v Vector) (_ Vector, err error) {
	product := make(Vector, m.Rows)
	for i := 0; i < len(product) && err == nil; i++ {
		product[i], err = dot(m.Elements[i*int(m.Columns):][:m.Columns], v)
	}
	return product, err
}

func (s Sparse) times(v Vector) (Vector, error) {
	if err := checkLengths(int(s.columns), len(v)); err != nil {
		return nil, err
	}
	product := make(Vector, s.rows)
	for _, at := range s.order() { // so that sums round alike each time
		product[at[0]-1] += s.cells[at] * v[at[1]-1]
	}
	return product, nil
}

func (m Matrix) transposed() Matrix {
	t := Matrix{m.Columns, m.Rows, make([]float64, len(m.Elements))}
	for n, element := range m.Elements {
		t.Elements[n%int(m.Columns)*int(m.Rows)+n/int(m.Columns)] = element
	}
	return t
}

func (m Matrix) sparse() Sparse {
	s := Sparse{m.Rows, m.Columns, map[cell]float64{}}
	for n, element := range m.Elements {
		if element != 0 {
			s.cells[cell{int32(n)/m.Columns + 1, int32(n)%m.Columns + 1}] = element
		}
	}
	return s
}

// total is the state of the aggregate centroid.
type total struct {
	sum   Vector
	count int64
}

func (t *total) update(v Vector) error { return t.merge(&total{v, 1}) }

func (t *total) merge(from *total) (err error) {
	switch {
	case t.count == 0:
		t.sum = from.sum
	case from.count > 0:
		t.sum, err = add(t.sum, from.sum)
	}
	t.count += from.count
	return err
}

func centroid(_ *ext.Context, t *total) (Vector, error) {
	if t.count == 0 {
		return nil, ext.ErrNull
	}
	mean := slices.Clone(t.sum)
	for i := range mean {
		mean[i] /= float64(t.count)
	}
	return mean, nil
}
