package plan

import (
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/expr"
)

// Columns implements [Node].
func (n *Scan) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *Scan) Inputs() []Node { return nil }

// Map implements [Node].
func (n *Scan) Map(_ func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Filter = mapOptional(n.Filter, e)
	return &c
}

// Columns implements [Node].
func (n *Values) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *Values) Inputs() []Node { return nil }

// Map implements [Node].
func (n *Values) Map(_ func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Rows = mapAll(n.Rows, func(row []expr.Expr) []expr.Expr { return mapAll(row, e) })
	return &c
}

// Columns implements [Node].
func (n *Filter) Columns() []*expr.Column { return n.Input.Columns() }

// Inputs implements [Node].
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Filter) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	c.Condition = e(n.Condition)
	return &c
}

// Columns implements [Node].
func (n *Project) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Project) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	c.Exprs = mapAll(n.Exprs, e)
	return &c
}

// Columns implements [Node].
func (n *Join) Columns() []*expr.Column { return slices.Clip(appendColumns(nil, n)) }

// appendColumns lists the columns of a tree of joins in one pass, instead of copying them at each level.
func appendColumns(columns []*expr.Column, node Node) []*expr.Column {
	join, ok := node.(*Join)
	switch {
	case !ok:
		return append(columns, node.Columns()...)
	case !join.Kind.TestsForMatch():
		return appendColumns(appendColumns(columns, join.Left), join.Right)
	case join.Mark != nil:
		return append(appendColumns(columns, join.Left), join.Mark)
	}
	return appendColumns(columns, join.Left)
}

// Inputs implements [Node].
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Map implements [Node].
func (n *Join) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Left, c.Right = input(n.Left), input(n.Right)
	c.Condition = mapOptional(n.Condition, e)
	return &c
}

// Columns implements [Node].
func (n *Aggregate) Columns() []*expr.Column {
	results := mapAll(n.Calls, func(call AggregateCall) *expr.Column { return call.Out })
	return withColumns(n.Keys, append(results, n.SetNumber)...)
}

// Inputs implements [Node].
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Aggregate) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	return &c
}

// Columns implements [Node].
func (n *Window) Columns() []*expr.Column {
	return withColumns(n.Input.Columns(), mapAll(n.Calls, func(call WindowCall) *expr.Column { return call.Out })...)
}

// Inputs implements [Node].
func (n *Window) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Window) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	c.Calls = mapAll(n.Calls, func(call WindowCall) WindowCall {
		call.Frame.Start.Offset, call.Frame.End.Offset = mapOptional(call.Frame.Start.Offset,
			e), mapOptional(call.Frame.End.Offset, e)
		return call
	})
	return &c
}

// Columns implements [Node].
func (n *Sort) Columns() []*expr.Column { return n.Input.Columns() }

// Inputs implements [Node].
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Sort) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	return &c
}

// Columns implements [Node].
func (n *Limit) Columns() []*expr.Column { return n.Input.Columns() }

// Inputs implements [Node].
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Limit) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	c.Offset, c.Count = mapOptional(n.Offset, e), mapOptional(n.Count, e)
	return &c
}

// Columns implements [Node].
func (n *Unique) Columns() []*expr.Column { return n.Input.Columns() }

// Inputs implements [Node].
func (n *Unique) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Unique) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	return &c
}

// Columns implements [Node].
func (n *Union) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *Union) Inputs() []Node { return n.Branches }

// Map implements [Node].
func (n *Union) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Branches = mapAll(n.Branches, input)
	return &c
}

// Columns implements [Node].
func (n *Generate) Columns() []*expr.Column {
	return withColumns(withColumns(n.Input.Columns(), n.Out...), n.Ordinality)
}

// Inputs implements [Node].
func (n *Generate) Inputs() []Node { return []Node{n.Input} }

// Map implements [Node].
func (n *Generate) Map(input func(Node) Node, e func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Input = input(n.Input)
	c.Calls = mapAll(n.Calls, func(call *expr.Call) *expr.Call { return e(call).(*expr.Call) })
	return &c
}

// Columns implements [Node].
func (n *With) Columns() []*expr.Column { return n.Body.Columns() }

// Inputs implements [Node].
func (n *With) Inputs() []Node { return []Node{n.Definition, n.Body} }

// Map implements [Node].
func (n *With) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Definition, c.Body = input(n.Definition), input(n.Body)
	return &c
}

// Columns implements [Node].
func (n *CTEScan) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *CTEScan) Inputs() []Node { return nil }

// Map implements [Node].
func (n *CTEScan) Map(_ func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	return n
}

// Columns implements [Node].
func (n *Recursive) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *Recursive) Inputs() []Node { return []Node{n.Seed, n.Step} }

// Map implements [Node].
func (n *Recursive) Map(input func(Node) Node, _ func(expr.Expr) expr.Expr) Node {
	c := *n
	c.Seed, c.Step = input(n.Seed), input(n.Step)
	return &c
}

// Columns implements [Node].
func (n *External) Columns() []*expr.Column { return n.Out }

// Inputs implements [Node].
func (n *External) Inputs() []Node { return nil }

// Map implements [Node].
func (n *External) Map(func(Node) Node, func(expr.Expr) expr.Expr) Node { return n }
