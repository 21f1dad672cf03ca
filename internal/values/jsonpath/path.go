// Package jsonpath parses, prints and evaluates SQL/JSON path expressions.
package jsonpath

import (
	"math"
	"strconv"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsontext"
	"github.com/pgsparkd/pgsparkd/internal/values/pattern"
)

// Path is a parsed expression. It is immutable.
type Path struct {
	strict bool
	start  *node
}

type operation uint8

// Those from opOr on are predicates.
const (
	opLiteral operation = iota
	opVariable
	opRoot
	opCurrent
	opLast
	opKey
	opAnyKey
	opAnyIndex
	opIndex
	opDescend
	opFilter
	opMethod
	opSign
	opArithmetic
	opOr
	opAnd
	opNot
	opIsUnknown
	opExists
	opCompare
	opStartsWith
	opLikeRegex
)

// node is one step. Each item that it yields goes on to next.
type node struct {
	op operation
	// name is that of the key, variable, method or operator.
	name string
	// value is a literal, a regular expression or a datetime template.
	value       jsonb.Value
	left, right *node
	next        *node

	subscripts         []subscript
	minDepth, maxDepth int
	regexp             *pattern.Regexp
	flags              string
}

// subscript is an index, or a range of them if to is set.
type subscript struct{ from, to *node }

// lastLevel is "last" as a depth of .**.
const lastLevel = math.MaxInt

func (n *node) isPredicate() bool { return n.op >= opOr && n.next == nil }

// The priorities of operators, from the loosest.
const (
	priorityOr = iota
	priorityAnd
	priorityCompare
	prioritySum
	priorityProduct
	prioritySign
	priorityOperand
)

func (n *node) priority() int {
	switch n.op {
	case opOr:
		return priorityOr
	case opAnd:
		return priorityAnd
	case opCompare, opStartsWith:
		return priorityCompare
	case opArithmetic:
		if n.name == "+" || n.name == "-" {
			return prioritySum
		}
		return priorityProduct
	case opSign:
		return prioritySign
	}
	return priorityOperand
}

// Append writes the canonical text form.
func (p *Path) Append(dst []byte) []byte {
	if p.strict {
		dst = append(dst, "strict "...)
	}
	return p.start.appendChain(dst, true)
}

func (n *node) appendChain(dst []byte, bracketed bool) []byte {
	if n.priority() < priorityOperand || n.op == opLikeRegex {
		dst = n.appendOperator(dst, bracketed)
		n = n.next
	}
	for ; n != nil; n = n.next {
		dst = n.appendStep(dst)
	}
	return dst
}

func (n *node) appendOperator(dst []byte, bracketed bool) []byte {
	if bracketed {
		return append(n.appendOperator(append(dst, '('), false), ')')
	}
	if n.op == opSign {
		dst = append(dst, n.name...)
	}
	dst = n.left.appendChain(dst, n.left.priority() <= n.priority())
	switch {
	case n.op == opLikeRegex:
		dst = n.value.Append(append(dst, " like_regex "...))
		if n.flags != "" {
			dst = append(dst, ` flag "`+n.flags+`"`...)
		}
	case n.right != nil:
		dst = n.right.appendChain(append(dst, " "+n.name+" "...), n.right.priority() <= n.priority())
	}
	return dst
}

func (n *node) appendStep(dst []byte) []byte {
	switch n.op {
	case opLiteral:
		if n.value.Kind() == jsonb.KindNumber && n.next != nil {
			return append(n.value.Append(append(dst, '(')), ')')
		}
		return n.value.Append(dst)
	case opVariable:
		return jsontext.AppendQuoted(append(dst, '$'), n.name)
	case opKey:
		return jsontext.AppendQuoted(append(dst, '.'), n.name)
	case opIndex:
		return n.appendSubscripts(dst)
	case opDescend:
		return n.appendDescent(dst)
	case opMethod:
		dst = append(dst, "."+n.name+"("...)
		if n.value != "" {
			dst = n.value.Append(dst)
		}
		return append(dst, ')')
	case opIsUnknown:
		return append(n.left.appendChain(append(dst, '('), false), ") is unknown"...)
	case opFilter, opNot, opExists:
		return append(n.left.appendChain(append(dst, n.name+"("...), false), ')')
	}
	return append(dst, n.name...)
}

func (n *node) appendSubscripts(dst []byte) []byte {
	separator := byte('[')
	for _, s := range n.subscripts {
		dst, separator = s.from.appendChain(append(dst, separator), false), ','
		if s.to != nil {
			dst = s.to.appendChain(append(dst, " to "...), false)
		}
	}
	return append(dst, ']')
}

func (n *node) appendDescent(dst []byte) []byte {
	level := func(depth int) string {
		if depth == lastLevel {
			return "last"
		}
		return strconv.Itoa(depth)
	}
	switch {
	case n.minDepth == 0 && n.maxDepth == lastLevel:
		return append(dst, ".**"...)
	case n.minDepth == n.maxDepth:
		return append(dst, ".**{"+level(n.minDepth)+"}"...)
	}
	return append(dst, ".**{"+level(n.minDepth)+" to "+level(n.maxDepth)+"}"...)
}
