// Package program evaluates an operator's expressions on batches. The compiler
// makes a flat list of kernels over registers that are reused for every batch.
package program

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Evaluator computes expressions. Its results are valid until it runs again. It belongs to one worker.
type Evaluator interface {
	Run(input *vector.Batch) []*vector.Vector
}

// Source is what an evaluator is made from.
type Source struct {
	Env    expr.Env
	Inputs []*expr.Column
	Exprs  []expr.Expr
	// Subquery returns the call that runs a subquery.
	Subquery func(*expr.Subquery) *expr.Call
}

// Program is compiled expressions.
type Program struct {
	root            *block
	inputs, outputs []*register
	results         []*vector.Vector
}

// register holds one value for the rows of its block.
type register struct {
	name     string
	value    *vector.Vector // own, or a vector that is borrowed for this batch
	own      vector.Vector
	constant bool
}

// block is steps that run on some of the rows of its parent, as a branch of CASE does.
// A value is reused only in its own block and in those inside it.
type block struct {
	parent *block
	n      int
	rows   []int32 // of the parent; nil for all of them
	steps  []step
	known  map[valueNumber]*register
}

type step struct {
	run    func()
	result *register
	// The rest is for EXPLAIN.
	name   func() string
	args   []*register
	blocks []*block
}

func (b *block) run(n int, rows []int32) {
	b.n, b.rows = n, rows
	for i := range b.steps {
		b.steps[i].run()
	}
}

// runOn runs the block on some rows of its parent, which are listed in order.
func (b *block) runOn(rows []int32) {
	if len(rows) == b.parent.n {
		b.run(len(rows), nil)
	} else {
		b.run(len(rows), rows)
	}
}

// Run implements [Evaluator].
func (p *Program) Run(input *vector.Batch) []*vector.Vector {
	for i, r := range p.inputs {
		r.value = input.Columns[i]
	}
	p.root.run(input.Len, nil)
	for i, r := range p.outputs {
		p.results[i] = r.value
	}
	return p.results
}

// Lines lists the steps.
func (p *Program) Lines() []string { return p.root.lines("") }

func (b *block) lines(indent string) (lines []string) {
	for _, s := range b.steps {
		if s.name == nil {
			continue
		}
		args := make([]string, len(s.args))
		for i, arg := range s.args {
			args[i] = arg.name
		}
		for _, inner := range s.blocks {
			lines = append(lines, inner.lines(indent+"  ")...)
		}
		lines = append(lines, fmt.Sprintf("%s%s := %s(%s)", indent, s.result.name, s.name(), strings.Join(args, ", ")))
	}
	return lines
}

// valueNumber is the same for expressions that always have the same value.
type valueNumber int

type compiler struct {
	Source
	numbers   map[expr.Expr]valueNumber
	shapes    map[string]valueNumber
	next      valueNumber
	registers int
}

// Compile returns the program for the expressions.
func Compile(source Source) *Program {
	c := &compiler{Source: source, numbers: map[expr.Expr]valueNumber{}, shapes: map[string]valueNumber{}}
	p := &Program{root: newBlock(nil), results: make([]*vector.Vector, len(source.Exprs))}
	for _, column := range source.Inputs {
		r := &register{name: expr.Format(column)}
		p.inputs, p.root.known[c.number(column)] = append(p.inputs, r), r
	}
	for _, e := range source.Exprs {
		p.outputs = append(p.outputs, c.compile(e, p.root))
	}
	return p
}

func newBlock(parent *block) *block {
	return &block{parent: parent, known: map[valueNumber]*register{}}
}

func (c *compiler) number(e expr.Expr) valueNumber {
	if number, ok := c.numbers[e]; ok {
		return number
	}
	c.next++
	number := c.next
	if shape := c.shape(e); shape != "" {
		if earlier, ok := c.shapes[shape]; ok {
			number = earlier
		}
		c.shapes[shape] = number
	}
	c.numbers[e] = number
	return number
}

// shape is equal for nodes that compute the same from the same operands, and empty for one that is like no other.
func (c *compiler) shape(e expr.Expr) string {
	var shape []byte
	switch e := e.(type) {
	case *expr.Column:
		return strconv.FormatInt(int64(e.ID), 10)
	case *expr.Const:
		return fmt.Sprintf("%p %s", e.T, e)
	case *expr.Call:
		if e.Fn.Volatility == expr.Volatile {
			return ""
		}
		shape = fmt.Appendf(shape, "%p %p %t", e.Fn, e.T, e.Spread)
	case *expr.Logic:
		shape = strconv.AppendBool(shape, e.IsOr)
	case *expr.Case, *expr.Coalesce:
		shape = fmt.Appendf(shape, "%T", e)
	default:
		return ""
	}
	for _, child := range e.Children() {
		shape = strconv.AppendInt(append(shape, ' '), int64(c.number(child)), 10)
	}
	return string(shape)
}

func (c *compiler) newRegister() *register {
	c.registers++
	r := &register{name: "r" + strconv.Itoa(c.registers)}
	r.value = &r.own
	return r
}

func named(name string) func() string { return func() string { return name } }

// find returns a value that b or a block around it has computed, brought to b's rows.
func (b *block) find(number valueNumber) *register {
	if r := b.known[number]; r != nil || b.parent == nil {
		return r
	}
	outer := b.parent.find(number)
	if outer == nil {
		return nil
	}
	r := &register{name: outer.name}
	b.known[number], b.steps = r, append(b.steps, step{run: func() {
		if r.value = outer.value; b.rows != nil {
			r.own.Gather(outer.value, b.rows)
			r.value = &r.own
		}
	}})
	return r
}

func (c *compiler) compile(e expr.Expr, b *block) *register {
	number := c.number(e)
	r := b.known[number]
	if r == nil && !expr.Is[*expr.Const](e) {
		r = b.find(number)
	}
	if r != nil {
		return r
	}
	switch e := e.(type) {
	case *expr.Const:
		r = constant(e, b)
	case *expr.Call:
		r = c.call(e, b)
	case *expr.Subquery:
		r = c.call(c.Subquery(e), b)
	case *expr.Logic:
		r = c.logic(e, b)
	case *expr.Case:
		r = c.branches(e, b)
	case *expr.Coalesce:
		r = c.coalesce(e, b)
	case *expr.Let:
		b.known[c.number(&expr.Column{ID: e.ID})] = c.compile(e.Value, b)
		r = c.compile(e.Body, b)
	case *expr.Map:
		r = c.mapArray(e, b)
	default:
		panic("program: no input has " + expr.Format(e))
	}
	b.known[number] = r
	return r
}

func constant(e *expr.Const, b *block) *register {
	const longestName = 40
	one, longest := vector.Of(e.T, e.Value).Clone(), &vector.Vector{}
	r := &register{name: fmt.Sprintf("%.*s", longestName, e), constant: true}
	r.value = &r.own
	b.steps = append(b.steps, step{run: func() {
		if b.n > longest.Len() || longest.Type() == nil {
			longest = &vector.Vector{}
			longest.Repeat(one.At(0), b.n)
		} else if r.own.Len() == b.n {
			return
		}
		r.own.Slice(longest, 0, b.n)
	}})
	return r
}
