package sparksql

import (
	"fmt"
	"math"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

func (t *translator) partitionBy(r *relation, keys []*expr.Column) string {
	if len(keys) == 0 {
		return ""
	}
	return "PARTITION BY " +
		strings.Join(mapped(keys, func(key *expr.Column) string { return t.equated(key.T, t.needed(r, key)) }), ", ")
}

func (t *translator) window(n *plan.Window) *relation {
	r := t.exact(n.Input, "a window")
	if r.order != nil {
		t.refuse("Spark's windows do not keep the order of their input")
	}
	keys := t.orderKeys(r, n.Order)
	if keys == nil { // which Spark wants even where all rows are peers
		keys = []orderKey{{sql: "0"}}
	}
	list, over := &selection{translator: t}, " OVER ("+t.partitionBy(r, n.Partition)+orderBy(" ", keys)
	for _, call := range n.Calls {
		f := &folding{selection: list, out: call.Out, over: over + ")"}
		if how := t.Functions.translation(call.Call.Fn); how != rankRule && how != neighborRule {
			f.over = over + t.frame(r, call.Frame) + ")"
		}
		if call.Call.Fn.Window == nil {
			r.columns[call.Out.ID] = f.translate(r, call.Call, call.Filter)
		} else {
			r.columns[call.Out.ID] = f.column(call.Out.T, f.windowFunction(r, call.Call))
		}
	}
	r.wrap(list.items, "")
	return r
}

func (t *translator) frame(r *relation, frame plan.Frame) string {
	unit := map[plan.FrameUnit]string{plan.RowsFrame: "ROWS", plan.RangeFrame: "RANGE", plan.GroupsFrame: "RANGE"}[frame.Unit]
	if frame.Exclude != plan.ExcludeNoOthers || unit == "RANGE" && (frame.Start.Offset != nil || frame.End.Offset != nil) {
		t.refuse("Spark has no frame with EXCLUDE, or with the same offsets of RANGE or GROUPS")
	}
	bound := func(b plan.Bound) (sql string, place int64) {
		side, sign := " FOLLOWING", int64(1)
		if b.Preceding {
			side, sign = " PRECEDING", -1
		}
		switch {
		case b.Unbounded:
			return "UNBOUNDED" + side, sign * math.MaxInt64
		case b.Offset == nil:
			return "CURRENT ROW", 0
		}
		rows := t.rowCount(r, b.Offset)
		return fmt.Sprint(rows, side), sign * rows
	}
	start, first := bound(frame.Start)
	end, last := bound(frame.End)
	if first > last {
		t.refuse("Spark has no frame that ends before it starts")
	}
	return " " + unit + " BETWEEN " + start + " AND " + end
}

func (f *folding) windowFunction(r *relation, call *expr.Call) value {
	name, args := call.Fn.Name, call.Args
	switch f.Functions.translation(call.Fn) {
	case rankRule:
		places := mapped(args, func(buckets expr.Expr) string {
			if f.rowCount(r, buckets) == 0 {
				f.refuse("ntile(0) is an error")
			}
			return fmt.Sprint(f.rowCount(r, buckets))
		})
		return value{sql: "CAST(" + f.call(name, places...) + " AS " + TypeName(call.T) + ")", bound: math.MaxInt32}
	case neighborRule, inFrameRule:
		choices, offset := []value{f.needed(r, args[0])}, ""
		if len(args) > 1 {
			offset = fmt.Sprint(", ", f.rowCount(r, args[1]))
		}
		if len(args) > 2 {
			choices = append(choices, f.needed(r, args[2]))
		}
		if len(args) > 2 && !expr.Is[*expr.Const](r.expand(args[2])) {
			f.refuse("the default of %s is not a constant", name)
		}
		choices, v := f.unify(call.T, choices)
		pick := func(part func(value) string) string {
			parts := mapped(choices, part)
			parts[0] += offset
			return f.call(name, parts...)
		}
		v.sql, v.shown = pick(sqlOf), ifSet(choices[0].shown, pick(shownOf))
		return v
	}
	return f.unknown(call)
}
