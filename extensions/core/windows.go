package core

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

func injectWindowFunctions(x *ext.Extensions) {
	const over = " OVER (ORDER BY n) FROM (VALUES (10), (10), (30)) v(n)"
	x.InjectFunction(
		meaning(expr.OpRowNumber, ext.Window("row_number", func(w expr.Window) (int64, error) {
			return int64(w.Position() + 1), nil
		})).
			Doc("The row's number in its partition.").Example("row_number()"+over, "1\n2\n3"),
		meaning(expr.OpRank, ext.Window("rank", func(w expr.Window) (int64, error) {
			start, _, _ := w.Peers()
			return int64(start + 1), nil
		})).Doc("The number of the row's first peer.").Example("rank()"+over, "1\n1\n3"),
		ext.Window("dense_rank", func(w expr.Window) (int64, error) {
			_, _, group := w.Peers()
			return int64(group + 1), nil
		}).Doc("The number of the row's group of peers.").Example("dense_rank()"+over, "1\n1\n2"),
		ext.Window("percent_rank", func(w expr.Window) (float64, error) {
			start, _, _ := w.Peers()
			return float64(start) / float64(max(w.Len()-1, 1)), nil
		}).Doc("The rank, from 0 to 1.").Example("percent_rank()"+over, "0\n0\n1"),
		ext.Window("cume_dist", func(w expr.Window) (float64, error) {
			_, end, _ := w.Peers()
			return float64(end) / float64(w.Len()), nil
		}).Doc("The fraction of rows up to the row's last peer.").
			Example("cume_dist() OVER (ORDER BY n) FROM (VALUES (1), (2)) v(n)", "0.5\n1"),
		ext.Window("ntile", ntile, types.Int4).Doc("The row's bucket, of that many.").Example("ntile(2)"+over, "1\n1\n2"),
		frameValue("first_value", 0).Doc("The value at the frame's first row.").Example("first_value(n)"+over, "10\n10\n10"),
		frameValue("last_value", -1).Doc("The value at the frame's last row.").Example("last_value(n)"+over, "10\n10\n30"),
		ext.Window("nth_value", nthValue, types.AnyElement, types.Int4).
			Signature(types.AnyElement, types.AnyElement, types.Int4).
			Doc("The value at the frame's nth row.").Example("nth_value(n, 3)"+over, "NULL\nNULL\n30"))
	for _, params := range [][]*types.Type{{types.AnyElement}, {types.AnyElement, types.Int4}, {types.AnyCompatible, types.Int4, types.AnyCompatible}} {
		x.InjectFunction(
			shifted("lag", -1, params).Doc("The value some rows earlier, or a default.").Example("lag(n)"+over, "NULL\n10\n10"),
			shifted("lead", 1, params).
				Doc("The value some rows later, or a default.").Example("lead(n, 2, 0)"+over, "30\n0\n0"))
	}
}

// ntile takes its argument from the first row that has one.
func ntile(w expr.Window) (int32, error) {
	first := 0
	for ; w.Arg(0, first).IsNull(); first++ {
		if first == w.Position() || first == 0 && w.Arg(0, w.Position()).IsNull() {
			return 0, ext.ErrNull
		}
	}
	buckets, position := int(w.Arg(0, first).Int()), w.Position()-first
	if buckets <= 0 {
		return 0, pgerr.New(pgerr.InvalidArgumentForNtileFunction, "argument of ntile must be greater than zero")
	}
	size, larger := w.Len()/buckets, w.Len()%buckets
	if position < larger*(size+1) {
		return int32(position/(size+1) + 1), nil
	}
	return int32((position-larger)/size + 1), nil
}

// valueInFrame counts the current row in place of its excluded ties, as PostgreSQL does: outside the frame, it is a NULL.
func valueInFrame(w expr.Window, n int) (vector.Ref, error) {
	switch atStart, atEnd := w.Vacancy(); {
	case atStart && n == 0, atEnd && n == -1:
		return vector.Ref{}, nil
	case atStart && n > 0:
		n--
	}
	if position, ok := w.InFrame(n); ok {
		return w.Arg(0, position), nil
	}
	return vector.Ref{}, nil
}

func frameValue(name string, n int) *ext.Function {
	return ext.Window(name, func(w expr.Window) (vector.Ref, error) { return valueInFrame(w, n) }, types.AnyElement).
		Signature(types.AnyElement, types.AnyElement)
}

func nthValue(w expr.Window) (vector.Ref, error) {
	switch n := w.Arg(1, w.Position()); {
	case n.IsNull():
		return vector.Ref{}, nil
	case n.Int() <= 0:
		return vector.Ref{}, pgerr.New(pgerr.InvalidArgumentForNthValueFunction,
			"argument of nth_value must be greater than zero")
	default:
		return valueInFrame(w, int(n.Int())-1)
	}
}

func shifted(name string, sign int, params []*types.Type) *ext.Function {
	return ext.Window(name, func(w expr.Window) (vector.Ref, error) {
		position := w.Position() + sign
		if len(params) > 1 {
			offset := w.Arg(1, w.Position())
			if offset.IsNull() {
				return vector.Ref{}, nil
			}
			position = w.Position() + sign*int(offset.Int())
		}
		switch {
		case position >= 0 && position < w.Len():
			return w.Arg(0, position), nil
		case len(params) > 2:
			return w.Arg(2, w.Position()), nil
		}
		return vector.Ref{}, nil
	}, params...).Signature(params[0], params...)
}

// meaning tells the planner what a function is.
func meaning(op expr.Op, f *ext.Function) *ext.Function {
	f.Definition.Op = op
	return f
}
