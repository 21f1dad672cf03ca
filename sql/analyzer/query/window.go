package query

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The bits of a WindowDef's FrameOptions. Each bit about the start is followed by its twin about the end.
// The bits of the parser's frame options. Each of those for a bound is the start's, and the next higher is the end's.
const (
	frameGiven              = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	frameOffsetPreceding    = 0x800
	frameExcludeCurrentRow  = 0x8000
	frameExcludeGroup       = 0x10000
	frameExcludeTies        = 0x20000
)

type windowCall struct {
	out       *expr.Column
	call      *expr.Call
	filter    expr.Expr
	partition []expr.Expr
	order     []sortItem
	frame     plan.Frame
	// For RANGE with an offset: the key, and the key moved by the start's and the end's offset.
	rangeValues [3]expr.Expr
}

func (w *windowCall) rewrite(f func(expr.Expr) expr.Expr) {
	w.call, w.filter = expr.MapChildren(w.call, f).(*expr.Call), f(w.filter)
	for _, list := range [][]expr.Expr{w.partition, w.rangeValues[:]} {
		for i, e := range list {
			list[i] = f(e)
		}
	}
	for i, key := range w.order {
		w.order[i].value = f(key.value)
	}
}

func (w *windowCall) sortsLike(other *windowCall) bool {
	sameKey := func(a, b sortItem) bool {
		return a.Direction == b.Direction && a.Comparison == b.Comparison && expr.Equal(a.value, b.value)
	}
	return slices.EqualFunc(w.partition, other.partition, expr.Equal) && slices.EqualFunc(w.order, other.order, sameKey)
}

func (w *windowCall) equals(other *windowCall) bool {
	same := func(a, b plan.Bound) bool {
		return a.Unbounded == b.Unbounded && a.Preceding == b.Preceding && expr.Equal(a.Offset, b.Offset)
	}
	sameFrame := w.frame.Unit == other.frame.Unit && w.frame.Exclude == other.frame.Exclude &&
		same(w.frame.Start, other.frame.Start) && same(w.frame.End, other.frame.End)
	return sameFrame && w.sortsLike(other) && expr.Equal(w.call, other.call) && expr.Equal(w.filter, other.filter)
}

func windowError(format string, args ...any) error {
	return pgerr.New(pgerr.WindowingError, format, args...)
}

// namedWindows reads the WINDOW clause, and completes each window from the one that it builds on.
func namedWindows(nodes []*pg.Node) (defs []*pg.WindowDef, err error) {
	for _, n := range nodes {
		if _, err := findWindow(defs, n.GetWindowDef().Name); err == nil {
			return nil, windowError(`window "%s" is already defined`, n.GetWindowDef().Name)
		}
		def, err := inherit(defs, n.GetWindowDef())
		if err != nil {
			return nil, err
		}
		defs = append(defs, def)
	}
	return defs, nil
}

func findWindow(defs []*pg.WindowDef, name string) (*pg.WindowDef, error) {
	if i := slices.IndexFunc(defs, func(def *pg.WindowDef) bool { return def.Name == name }); i >= 0 {
		return defs[i], nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `window "%s" does not exist`, name)
}

func inherit(defs []*pg.WindowDef, def *pg.WindowDef) (*pg.WindowDef, error) {
	if def.Refname == "" {
		return def, nil
	}
	base, err := findWindow(defs, def.Refname)
	switch {
	case err != nil:
		return nil, err
	case def.PartitionClause != nil:
		return nil, windowError(`cannot override PARTITION BY clause of window "%s"`, base.Name)
	case def.OrderClause != nil && base.OrderClause != nil:
		return nil, windowError(`cannot override ORDER BY clause of window "%s"`, base.Name)
	case base.FrameOptions&frameGiven != 0:
		return nil, windowError(`cannot copy window "%s" because it has a frame clause`, base.Name)
	}
	return &pg.WindowDef{
		Name:            def.Name,
		PartitionClause: base.PartitionClause,
		OrderClause:     slices.Concat(base.OrderClause, def.OrderClause),
		FrameOptions:    def.FrameOptions,
		StartOffset:     def.StartOffset,
		EndOffset:       def.EndOffset,
	}, nil
}

func (a *Analyzer) windowCall(s *Scope, n *pg.FuncCall, call *expr.Call) (_ expr.Expr, err error) {
	l, w := s.level, &windowCall{call: call}
	switch {
	case n.AggDistinct:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case n.AggOrder != nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case n.AggFilter != nil && call.Fn.Window != nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	case slices.ContainsFunc(call.Args, returnsSet):
		return nil, pgerr.New(pgerr.FeatureNotSupported,
			"window function calls cannot contain set-returning function calls")
	case l.calls(call.Args...)&windowKind != 0:
		return nil, windowError("window function calls cannot be nested")
	case l.clause.allows&windowKind == 0:
		return nil, windowError("window functions are not allowed in %s", l.clause.Name)
	}
	def, err := inherit(l.windowDefs, n.Over)
	if n.Over.Name != "" {
		def, err = findWindow(l.windowDefs, n.Over.Name)
	}
	if err == nil {
		call.Args, err = lists.Map(call.Args, a.resolveUnknown)
	}
	if err == nil {
		w.filter, err = a.filterClause(s, n.AggFilter)
	}
	if err == nil {
		err = a.windowDefinition(s, def, w)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(l.windows, w.equals); i >= 0 {
		return l.windows[i].out, nil
	}
	w.out = a.newResult(l, windowKind, call)
	l.windows = append(l.windows, w)
	return w.out, nil
}

// planWindowDefinitions checks the named windows, since one that no call uses can still be wrong.
func (q *SelectQuery) planWindowDefinitions() error {
	for _, def := range q.scope.level.windowDefs {
		if err := q.windowDefinition(q.scope, def, &windowCall{}); err != nil {
			return err
		}
	}
	return nil
}

func (a *Analyzer) windowDefinition(s *Scope, def *pg.WindowDef, w *windowCall) (err error) {
	defer s.In(s.level.clause)
	s.In(Clause{"window definitions", aggregateKind})
	w.partition, err = lists.Map(def.PartitionClause, func(n *pg.Node) (expr.Expr, error) {
		e, err := a.comparable(s, n)
		if err != nil {
			return nil, err
		}
		return a.Equated(e), nil
	})
	if err != nil {
		return err
	}
	if w.order, err = a.sortItems(s, def.OrderClause); err != nil {
		return err
	}
	options, offsetType, unit := def.FrameOptions, types.Int8, "ROWS"
	switch {
	case options&frameRows != 0:
		w.frame.Unit = plan.RowsFrame
	case options&frameGroups == 0:
		offsetType, unit = nil, "RANGE"
	case len(w.order) == 0:
		return windowError("GROUPS mode requires an ORDER BY clause")
	default:
		w.frame.Unit, unit = plan.GroupsFrame, "GROUPS"
	}
	w.frame.Exclude = map[int32]plan.Exclusion{
		frameExcludeCurrentRow: plan.ExcludeCurrentRow,
		frameExcludeGroup:      plan.ExcludeGroup,
		frameExcludeTies:       plan.ExcludeTies,
	}[options&(frameExcludeCurrentRow|frameExcludeGroup|frameExcludeTies)]
	for i, bound := range []*plan.Bound{&w.frame.Start, &w.frame.End} {
		bound.Unbounded = options>>i&(frameUnboundedPreceding|frameUnboundedFollowing) != 0
		bound.Preceding = options>>i&(frameUnboundedPreceding|frameOffsetPreceding) != 0
		bound.Offset, err = a.rowless(s, []*pg.Node{def.StartOffset, def.EndOffset}[i], offsetType, unit)
		if err == nil && bound.Offset != nil && w.frame.Unit == plan.RangeFrame {
			w.rangeValues[0], w.rangeValues[1+i], err = a.reach(w.order, bound)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rangeTypes has, for the type of a RANGE frame's key, that of its offsets,
// and one in which the sum of the two neither overflows nor wraps.
var rangeTypes = map[*types.Type]struct{ offset, key *types.Type }{
	types.Int2:        {types.Int8, types.Numeric},
	types.Int4:        {types.Int8, types.Numeric},
	types.Int8:        {types.Int8, types.Numeric},
	types.Numeric:     {types.Numeric, types.Numeric},
	types.Float4:      {types.Float8, types.Float8},
	types.Float8:      {types.Float8, types.Float8},
	types.Date:        {types.Interval, types.Timestamp},
	types.Timestamp:   {types.Interval, types.Timestamp},
	types.TimestampTZ: {types.Interval, types.TimestampTZ},
	types.Time:        {types.Interval, types.Interval},
	types.Interval:    {types.Interval, types.Interval},
}

// reach returns a RANGE frame's key, and the value that a bound reaches from it.
func (a *Analyzer) reach(order []sortItem, bound *plan.Bound) (key, reach expr.Expr, err error) {
	if len(order) != 1 {
		return nil, nil, windowError("RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	if order[0].value.Type() == types.Date && bound.Offset.Type() == types.Int4 && !a.isPostgres() { // so many days
		day := &expr.Const{T: types.Interval, Value: types.IntervalValue{Days: 1}}
		if bound.Offset, err = a.Operator([]string{"*"}, day, bound.Offset); err != nil {
			return nil, nil, err
		}
	}
	t, ok := rangeTypes[order[0].value.Type()]
	if ok && a.Dialect.Convert != nil && !a.Rules.CoercesTo(bound.Offset.Type(), t.offset) {
		if bound.Offset, err = a.asArgument(bound.Offset, t.offset); err != nil {
			return nil, nil, err
		}
	}
	if !ok || !a.Rules.CoercesTo(bound.Offset.Type(), t.offset) {
		return nil, nil, pgerr.Unsupported(
			"RANGE with offset PRECEDING/FOLLOWING for column type %s and offset type %s",
			order[0].value.Type(), bound.Offset.Type())
	}
	if bound.Offset, err = a.Coerce(bound.Offset, t.offset, extensions.Implicit); err != nil {
		return nil, nil, err
	}
	if key, err = a.Coerce(order[0].value, t.key, extensions.Explicit); err != nil {
		return nil, nil, err
	}
	symbol := "+"
	if bound.Preceding != order[0].Descending {
		symbol = "-"
	}
	reach, err = a.Operator([]string{symbol}, key, bound.Offset)
	return key, reach, err
}

// planWindows adds a node for each distinct way of sorting.
func (q *SelectQuery) planWindows() {
	for rest := q.scope.level.windows; len(rest) > 0; {
		first, input := rest[0], plan.Extend(q.Input)
		node := &plan.Window{Partition: input.Columns(first.partition), Order: sortKeys(input, first.order)}
		rest = slices.DeleteFunc(rest, func(w *windowCall) bool {
			if !w.sortsLike(first) {
				return false
			}
			frame, ranges := w.frame, input.Columns(w.rangeValues[:])
			frame.Key, frame.Start.Reach, frame.End.Reach = ranges[0], ranges[1], ranges[2]
			node.Calls = append(node.Calls, plan.WindowCall{
				Out:    w.out,
				Call:   input.Call(w.call),
				Filter: input.Column(w.filter),
				Frame:  frame,
			})
			return true
		})
		node.Input, q.Input = input.Node(), node
	}
}
