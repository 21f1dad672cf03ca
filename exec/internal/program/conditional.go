package program

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// arm is an operand that is computed only for some rows.
type arm struct {
	block  *block
	result *register
}

func (a arm) on(rows []int32) *vector.Vector {
	a.block.runOn(rows)
	return a.result.value
}

// arms compiles the operands of a conditional. The first sees all rows, so its values are left in b for reuse.
func (c *compiler) arms(name string, args []expr.Expr, b *block, r *register) ([]arm, *step) {
	c.compile(args[0], b)
	arms, s := make([]arm, len(args)), &step{result: r, name: named(name)}
	for i, arg := range args {
		arms[i].block = newBlock(b)
		arms[i].result = c.compile(arg, arms[i].block)
		s.blocks, s.args = append(s.blocks, arms[i].block), append(s.args, arms[i].result)
	}
	return arms, s
}

// counting is never written again.
var counting = func() (rows [vector.BatchSize]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

func allRows(rows []int32, n int) []int32 {
	rows = append(rows[:0], counting[:min(n, len(counting))]...)
	for len(rows) < n {
		rows = append(rows, int32(len(rows)))
	}
	return rows
}

// isCheap reports that e costs less on all rows than choosing rows for it would.
func isCheap(e expr.Expr) bool {
	return !expr.Any(e, func(e expr.Expr) bool {
		switch e := e.(type) {
		case *expr.Const, *expr.Logic, *expr.Coalesce, *expr.Column:
			return false
		case *expr.Call:
			return e.Fn.Op == expr.OpOther || e.Fn.Op == expr.OpLike || e.Fn.Op == expr.OpNotLike || !e.Fn.Infallible
		}
		return true
	})
}

// junction folds the operands of AND or OR into a result.
type junction struct {
	isOr    bool
	out     *vector.Vector
	unknown []bool // some operand was NULL; empty if none was
	errors  []error
}

func (j *junction) start(n int) {
	j.out.Reset(types.Bool, n)
	j.unknown, j.errors = j.unknown[:0], nil
	result := j.out.Bools()
	for i := range result {
		result[i] = !j.isOr
	}
}

// add takes an operand's values for some rows, or for all if rows is nil.
func (j *junction) add(v *vector.Vector, rows []int32) {
	result, values := j.out.Bools(), v.Bools()
	switch {
	case rows == nil && v.Nulls() == nil && j.isOr:
		simd.Or(result, values)
		return
	case rows == nil && v.Nulls() == nil:
		simd.And(result, values)
		return
	case v.Nulls() != nil && len(j.unknown) == 0:
		j.unknown = append(j.unknown, make([]bool, len(result))...)
	}
	if v.Marks() != nil && j.errors == nil {
		j.errors = make([]error, len(result))
	}
	for i, value := range values {
		row := i
		if rows != nil {
			row = int(rows[i])
		}
		if !v.IsNull(i) {
			result[row] = (result[row] == j.isOr || value == j.isOr) == j.isOr
		} else if j.unknown[row] = true; j.errors != nil && j.errors[row] == nil {
			j.errors[row] = v.Err(i)
		}
	}
}

func (j *junction) undecided(rows []int32) []int32 {
	result := j.out.Bools()
	rows = slices.Grow(rows[:0], len(result))[:len(result)]
	n := 0
	for row, value := range result {
		rows[n] = int32(row)
		n += simd.Bit(value != j.isOr)
	}
	return rows[:n]
}

func (j *junction) finish() {
	result := j.out.Bools()
	for row, unknown := range j.unknown {
		if !unknown || result[row] == j.isOr {
			continue
		}
		if j.out.SetNull(row); j.errors != nil && j.errors[row] != nil {
			j.out.Mark(row, j.errors[row])
		}
	}
}

func (c *compiler) logic(e *expr.Logic, b *block) *register {
	arms, s := make([]arm, len(e.Args)), step{name: named("AND")}
	for i, arg := range e.Args {
		in := b
		if i > 0 && !isCheap(arg) {
			in = newBlock(b)
			arms[i].block, s.blocks = in, append(s.blocks, in)
		}
		arms[i].result = c.compile(arg, in)
		s.args = append(s.args, arms[i].result)
	}
	if s.result = c.newRegister(); e.IsOr {
		s.name = named("OR")
	}
	j := &junction{isOr: e.IsOr, out: &s.result.own}
	var rows []int32
	s.run = func() {
		j.start(b.n)
		for _, a := range arms {
			if a.block == nil {
				j.add(a.result.value, nil)
			} else if rows = j.undecided(rows); len(rows) > 0 {
				j.add(a.on(rows), a.block.rows)
			}
		}
		j.finish()
	}
	b.steps = append(b.steps, s)
	return s.result
}

// splitter divides rows by a condition.
type splitter struct {
	holds, fails   []bool
	taken, indexes []int32
}

// rows returns those where the condition is TRUE, and in their place the others. One where it failed is marked in out instead.
func (s *splitter) rows(condition *vector.Vector, rows []int32, out *vector.Vector) (taken, rest []int32) {
	n := len(rows)
	if s.holds = append(s.holds[:0], condition.Bools()...); condition.Nulls() != nil {
		simd.AndNot(s.holds, condition.Nulls())
	}
	s.fails = slices.Grow(s.fails[:0], n)[:n]
	simd.Fill(s.fails)
	simd.AndNot(s.fails, s.holds)
	for i, err := range condition.Marks() {
		if err != nil {
			out.Mark(int(rows[i]), err)
			s.fails[i] = false
		}
	}
	s.taken, s.indexes = simd.Indexes(slices.Grow(s.taken[:0], n),
		s.holds), simd.Indexes(slices.Grow(s.indexes[:0], n), s.fails)
	if n == out.Len() {
		return s.taken, append(rows[:0], s.indexes...)
	}
	for i, index := range s.taken {
		s.taken[i] = rows[index]
	}
	for i, index := range s.indexes {
		rows[i] = rows[index]
	}
	return s.taken, rows[:len(s.indexes)]
}

// labelsOf returns a dictionary with the result of each branch, if all are constant strings, and otherwise nil.
func labelsOf(e *expr.Case) *vector.Vector {
	if e.Type().Kind != types.KindBytes {
		return nil
	}
	var labels []types.Value
	var anyLabel types.Value
	for i := 0; i < len(e.Args); i += 2 {
		constant, ok := e.Args[min(i+1, len(e.Args)-1)].(*expr.Const)
		if !ok {
			return nil
		}
		labels = append(labels, constant.Value)
		anyLabel = cmp.Or(anyLabel, constant.Value)
	}
	if anyLabel == nil {
		return nil
	}
	for i := range labels {
		labels[i] = cmp.Or(labels[i], anyLabel) // a dictionary has no NULLs
	}
	return vector.Of(e.Type(), labels...).Clone()
}

func (c *compiler) branches(e *expr.Case, b *block) *register {
	r := c.newRegister()
	arms, s := c.arms("CASE", e.Args, b, r)
	var rest, taken []int32
	var split splitter
	labels := labelsOf(e)
	var codes []int32
	give := func(i int, rows []int32) {
		switch constant, _ := e.Args[i].(*expr.Const); {
		case len(rows) == 0:
		case len(rows) == b.n && labels == nil:
			r.value = arms[i].on(rows)
		case constant != nil && constant.Value == nil:
			nulls := r.own.WritableNulls()
			for _, row := range rows {
				nulls[row] = true
			}
		case labels != nil:
			for _, row := range rows {
				codes[row] = int32(i / 2)
			}
		default:
			r.own.Scatter(arms[i].on(rows), rows)
		}
	}
	s.run = func() {
		r.own.Reset(e.Type(), b.n)
		if labels != nil {
			codes = r.own.SetDictionary(labels)
			clear(codes)
		}
		r.value, rest = &r.own, allRows(rest, b.n)
		for i := 0; i+1 < len(arms) && len(rest) > 0; i += 2 {
			taken, rest = split.rows(arms[i].on(rest), rest, &r.own)
			give(i+1, taken)
		}
		give(len(arms)-1, rest)
	}
	b.steps = append(b.steps, *s)
	return r
}

func (c *compiler) coalesce(e *expr.Coalesce, b *block) *register {
	r := c.newRegister()
	arms, s := c.arms("COALESCE", e.Args, b, r)
	first, isTrue := c.compile(e.Args[0], b), len(e.Args) == 2 && expr.Equal(e.Args[1], expr.False)
	var rest, nulls []int32
	s.run = func() {
		if r.value = first.value; r.value.Nulls() == nil {
			return
		}
		r.own.Reset(e.Type(), b.n)
		if r.value = &r.own; isTrue && first.value.Marks() == nil { // as every filter asks
			copy(r.own.Bools(), first.value.Bools())
			simd.AndNot(r.own.Bools(), first.value.Nulls())
			return
		}
		rest = allRows(rest, b.n)
		for i := 0; i < len(arms) && len(rest) > 0; i++ {
			value := arms[i].on(rest)
			if i == len(arms)-1 || value.Nulls() == nil {
				r.own.Scatter(value, rest)
				break
			}
			r.own.ScatterValues(value, rest)
			nulls = simd.Indexes(slices.Grow(nulls[:0], len(rest)), value.Nulls())
			missing := rest[:0]
			for _, j := range nulls {
				if err := value.Err(int(j)); err != nil {
					r.own.Mark(int(rest[j]), err)
				} else {
					missing = append(missing, rest[j])
				}
			}
			rest = missing
		}
	}
	b.steps = append(b.steps, *s)
	return r
}
