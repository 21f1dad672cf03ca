package aggregates

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Gaps ends an example of a window function.
const Gaps = " OVER (ORDER BY i) FROM (VALUES (1, 10), (2, NULL), (3, 30)) v(i, n)"

// IgnoreNulls names the last parameter of a function that takes IGNORE NULLS. The parser hook passes it by name.
const IgnoreNulls = "ignore_nulls"

func isSet(flag vector.Ref) bool { return !flag.IsNull() && flag.Bool() }

// InjectWindows adds lag, lead and nth_value. An offset may be negative only if anyOffset says so.
func InjectWindows(x *ext.Extensions, anyOffset bool) {
	x.InjectFunction(
		shifted("lag", -1, anyOffset).
			Doc("The value some rows earlier, or a default.").Example("lag(n) IGNORE NULLS"+Gaps, "NULL\n10\n10"),
		shifted("lead", 1, anyOffset).
			Doc("The value some rows later, or a default.").Example("lead(n, 1, 0) IGNORE NULLS"+Gaps, "30\n30\n0"),
		valueWindow("nth_value", func(w expr.Window, nulls *gap) (vector.Ref, error) {
			n := w.Arg(1, w.Position())
			if n.IsNull() {
				return vector.Ref{}, nil
			} else if n.Int() < 1 {
				return vector.Ref{}, pgerr.New(pgerr.InvalidArgumentForNthValueFunction,
					"argument of nth_value must be greater than zero")
			}
			return nthInFrame(w, nulls, int(n.Int()), 0, 1, isSet(w.Arg(2, w.Position()))), nil
		}, types.AnyCompatible, types.Int8, types.Bool).
			Params("value", "offset", IgnoreNulls).Defaults("false").
			Doc("The value at the frame's nth row.").Example("nth_value(n, 2) IGNORE NULLS"+Gaps, "NULL\nNULL\n30"))
}

// gap is the last run of NULLs that was met. Remembering it keeps IGNORE NULLS from walking it again for each row.
type gap struct{ start, end int }

// ahead counts the NULLs from a position on, in the direction of step.
func (g *gap) ahead(w expr.Window, position, step int) int {
	isNull := func(position int) bool { return position >= 0 && position < w.Len() && w.Arg(0, position).IsNull() }
	if !isNull(position) {
		return 0
	}
	if position < g.start || position >= g.end {
		for *g = (gap{position, position}); isNull(g.start - 1); {
			g.start--
		}
		for isNull(g.end) {
			g.end++
		}
	}
	if step < 0 {
		return position - g.start + 1
	}
	return g.end - position
}

// valueWindow makes a window function that gives values of its first argument's type.
func valueWindow(name string, body func(expr.Window, *gap) (vector.Ref, error), params ...*types.Type) *ext.Function {
	fresh := func() *ext.Function {
		var nulls gap
		return ext.Window(name, func(w expr.Window) (vector.Ref, error) {
			if w.Position() == 0 {
				nulls = gap{}
			}
			return body(w, &nulls)
		}, params...)
	}
	f := fresh().Signature(params[0], params...)
	f.Definition.Window = func(call *expr.Call, env expr.Env) expr.WindowKernel { return fresh().Definition.Window(call, env) }
	return f
}

// nthInFrame counts n values from one end of the frame.
func nthInFrame(w expr.Window, nulls *gap, n, start, step int, ignoresNulls bool) vector.Ref {
	if !ignoresNulls {
		start, n = start+min(n-1, w.Len())*step, 1
	}
	for ; ; start += step {
		position, ok := w.InFrame(start)
		if !ok {
			return vector.Ref{}
		}
		if value := w.Arg(0, position); !ignoresNulls || !value.IsNull() {
			if n--; n == 0 {
				return value
			}
			continue
		}
		// Rows that the frame excludes would carry the leap past the gap's end.
		leap := (nulls.ahead(w, position, step) - 1) * step
		if last, ok := w.InFrame(start + leap); ok && last == position+leap {
			start += leap
		} else if end, _ := w.InFrame(min(-step, 0)); (position+leap-end)*step >= 0 {
			return vector.Ref{}
		}
	}
}

func frameEnd(name string, start, step int) *ext.Function {
	return valueWindow(name, func(w expr.Window, nulls *gap) (vector.Ref, error) {
		return nthInFrame(w, nulls, 1, start, step, isSet(w.Arg(1, w.Position()))), nil
	}, types.AnyCompatible, types.Bool).Params("value", IgnoreNulls).Defaults("false")
}

// First makes the window function that gives the frame's first value.
func First(name string) *ext.Function {
	return frameEnd(name, 0, 1).Doc("The first value.").Example(name+"(n) IGNORE NULLS"+Gaps, "10\n10\n10")
}

// Last makes the window function that gives the frame's last value.
func Last(name string) *ext.Function {
	return frameEnd(name, -1, -1).Doc("The last value.").Example(name+"(n) IGNORE NULLS"+Gaps, "10\n10\n30")
}

func shifted(name string, direction int, anyOffset bool) *ext.Function {
	params := []*types.Type{types.AnyCompatible, types.Int8, types.AnyCompatible, types.Bool}
	return valueWindow(name, func(w expr.Window, nulls *gap) (vector.Ref, error) {
		position, offset, step := w.Position(), w.Arg(1, w.Position()), direction
		if offset.IsNull() || offset.Int() < 0 && !anyOffset {
			return vector.Ref{}, packkit.Invalid("the offset of %s must not be negative or NULL", name)
		}
		left := min(max(int(offset.Int()), -w.Len()), w.Len())
		if left < 0 {
			left, step = -left, -step
		}
		if !isSet(w.Arg(3, position)) {
			position, left = position+left*step, 0
		}
		inside := func() bool { return position >= 0 && position < w.Len() }
		for ; left > 0 && inside(); left-- {
			position += step * (1 + nulls.ahead(w, position+step, step))
		}
		if inside() {
			return w.Arg(0, position), nil
		}
		return w.Arg(2, w.Position()), nil
	}, params...).Params("value", "offset", "default", IgnoreNulls).Defaults("1", nil, "false")
}
