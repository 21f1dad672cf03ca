package exec

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/exec/internal/keys"
	"github.com/pgsparkd/pgsparkd/exec/internal/program"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// subquery is one worker's means of running a subquery that no join could stand for.
type subquery struct {
	*frame
	*expr.Subquery
	root plan.Node
	// outer lists the parameters that the relation uses. It runs once for each of their values.
	outer []int
	// volatile means that no result for an outer row may be used again.
	volatile bool
	row      outerRow
	memo     memo[*subqueryResult]
	test     program.Evaluator
	probe    program.Evaluator
	prober   keys.Prober
}

type subqueryResult struct {
	*index // which has no table, unless the subquery is hashed
	err    error
}

func (f *frame) subqueryCall(e *expr.Subquery) *expr.Call {
	fn := &expr.Function{Name: "SUBQUERY", Scalar: func(*expr.Call, expr.Env) expr.Kernel {
		s := &subquery{frame: f, Subquery: e, root: e.Relation.(*plan.Subplan).Root}
		s.outer, s.volatile = positions(plan.Free(s.root), e.Params), e.Relation.IsVolatile()
		if value, key, ok := s.hashedOn(); ok {
			s.probe = f.evaluator(e.Params, value)
			return func(args []*vector.Vector, out *vector.Vector) { s.findAll(key, args, out) }
		}
		return s.eachRow
	}}
	return &expr.Call{T: e.Type(), Fn: fn, Args: e.Args}
}

// hashedOn recognises value IN (a relation that is the same for all rows).
func (s *subquery) hashedOn() (value, key expr.Expr, ok bool) {
	sides, ok := expr.AsOp(s.Test, expr.OpEqual)
	if !ok || len(s.outer) > 0 || !plan.SetOf(s.Params...).Covers(sides[0]) || !plan.SetOf(s.root.Columns()...).Covers(sides[1]) {
		return nil, nil, false
	}
	return sides[0], sides[1], true
}

func (s *subquery) findAll(key expr.Expr, args []*vector.Vector, out *vector.Vector) {
	x, err := shared(s.frame, s.Relation, s.root, func(f *frame) (*index, error) {
		input := plan.Extend(s.root)
		columns := []*expr.Column{input.Column(key)}
		return f.buildIndex(input.Node(), request{columns: columns}, columns)
	})
	if err != nil {
		for row := range out.Len() {
			out.Mark(row, err)
		}
		return
	}
	values := s.probe.Run(&vector.Batch{Len: out.Len(), Columns: args})
	hasNull, found := x.Columns[0].Nulls() != nil, out.Bools()
	for row, number := range x.table.Find(&s.prober, values, out.Len()) {
		switch found[row] = number != keys.Missing; {
		case values[0].Err(row) != nil:
			out.Mark(row, values[0].Err(row))
		case x.Len > 0 && (values[0].IsNull(row) || !found[row] && hasNull):
			out.SetNull(row)
		}
	}
}

func (s *subquery) eachRow(args []*vector.Vector, out *vector.Vector) {
	for row := range out.Len() {
		if out.IsNull(row) {
			continue
		}
		if err := s.cancelled(); err != nil {
			out.Mark(row, err)
			continue
		}
		result := s.resultFor(args, row)
		switch err := result.err; {
		case err != nil:
			out.Mark(row, err)
		case s.Kind == expr.ExistsSubquery:
			out.Bools()[row] = result.Len > 0
		case s.Kind == expr.AnySubquery:
			s.testRows(&result.Batch, args, out, row)
		case result.Len == 0:
			out.SetNull(row)
		case len(args) == 0:
			out.Repeat(result.Columns[0].At(0), out.Len())
			return
		default:
			out.SetRef(row, result.Columns[0].At(0))
		}
	}
}

func (s *subquery) resultFor(args []*vector.Vector, row int) *subqueryResult {
	s.memo.seek(args, s.outer, row)
	if result, ok := s.memo.recall(); ok {
		return result
	}
	result := &subqueryResult{index: &index{}}
	if len(s.outer) == 0 {
		result.relation, result.err = shared(s.frame, s.Relation, s.root, s.fetch)
	} else {
		result.relation, result.err = s.fetch(s.forRow(&s.row, s.Params, args, row))
	}
	var bytes int64
	if result.err == nil && len(s.outer) > 0 {
		bytes = batchSize(&result.Batch)
		result.release()
	}
	if len(s.outer) == 0 || !s.volatile {
		s.memo.remember(result, bytes)
	}
	return result
}

// fetch returns as many of the relation's rows as the subquery needs.
func (s *subquery) fetch(f *frame) (*relation, error) {
	want := request{columns: s.root.Columns()}
	if s.Kind == expr.AnySubquery {
		return f.materialize(s.root, want)
	}
	r := &relation{Batch: *emptyBatch(want.columns)}
	return r, f.until(s.root, want, func(b *vector.Batch) (bool, error) {
		if s.Kind == expr.ExistsSubquery {
			r.Len = 1
			return true, nil
		}
		if r.Len+b.Len > 1 {
			return true, pgerr.New(pgerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		appendBatch(&r.Batch, b)
		return false, raise(b.Columns...)
	})
}

// testRows sets a row of out to the OR of the test over the relation's rows.
func (s *subquery) testRows(rows *vector.Batch, args []*vector.Vector, out *vector.Vector, row int) {
	if s.test == nil {
		s.test = s.evaluator(slices.Concat(s.root.Columns(), s.Params), s.Test)
	}
	var view, repeated vector.Batch
	unknown := false
	for start := 0; start < rows.Len; start += s.BatchSize {
		sliceRows(&view, rows, start, min(start+s.BatchSize, rows.Len))
		for i, column := range widen(&repeated, len(args), view.Len).Columns {
			column.Repeat(args[i].At(row), view.Len)
		}
		tests := s.test.Run(&vector.Batch{Len: view.Len, Columns: slices.Concat(view.Columns, repeated.Columns)})[0]
		switch matches, err := trueRows(nil, tests); {
		case len(matches) > 0:
			out.Bools()[row] = true
			return
		case err != nil:
			out.Mark(row, err)
			return
		}
		unknown = unknown || slices.Contains(tests.Nulls(), true)
	}
	if out.Bools()[row] = false; unknown {
		out.SetNull(row)
	}
}
