package jsonpath

import (
	"context"
	"errors"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// item is a JSON value. One that .datetime() made is a string with a moment.
type item struct {
	jsonb.Value
	moment *moment
}

func (it item) is(kind jsonb.Kind) bool { return it.moment == nil && it.Kind() == kind }

func numberItem(n numeric.Numeric) item { return item{Value: jsonb.NewNumber(n)} }

func intItem(n int) item { return numberItem(numeric.FromInt64(int64(n))) }

// sink takes the items at the end of a chain. It is nil when all that matters
// is whether there is one.
type sink func(item) error

type evaluator struct {
	Options
	root    jsonb.Value
	current item
	// lastIndex is what "last" means.
	lastIndex int
	// A lax path wraps and unwraps arrays as needed. It is tolerant of missing
	// members and elements, as any path is after .**.
	lax, tolerant bool
	// steps counts those taken, and predicates those being tested.
	steps, predicates int

	base    origin
	origins int
	offsets map[*byte]int
}

// cancelInterval is the number of steps between looks at the context.
const cancelInterval = 1 << 14

// run takes an item through a chain of steps.
func (e *evaluator) run(n *node, it item, out sink) error {
	if e.steps++; e.steps%cancelInterval == 0 {
		if err := context.Cause(e.Context); err != nil {
			return fatalError{err}
		}
	}
	switch {
	case n == nil && out == nil:
		return errFound
	case n == nil:
		return out(it)
	case !e.lax || !it.is(jsonb.KindArray) || !n.unwraps():
		return e.step(n, it, out)
	}
	for element := range it.Elements() {
		if err := e.step(n, item{Value: element}, out); err != nil {
			return err
		}
	}
	return nil
}

// unwraps reports whether a lax path applies n to each element of an array.
func (n *node) unwraps() bool {
	return n.op == opKey || n.op == opAnyKey || n.op == opFilter || n.op == opMethod && n.name != "type" && n.name != "size"
}

func (e *evaluator) step(n *node, it item, out sink) error {
	switch n.op {
	case opLiteral:
		return e.run(n.next, item{Value: n.value}, out)
	case opRoot:
		return e.runFrom(origin{value: e.root}, n.next, e.root, out)
	case opVariable:
		return e.variable(n, out)
	case opCurrent:
		return e.run(n.next, e.current, out)
	case opLast:
		return e.run(n.next, intItem(e.lastIndex), out)
	case opKey:
		return e.key(n, it, out)
	case opAnyKey:
		if !it.is(jsonb.KindObject) {
			return e.mismatch(pgerr.SQLJSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
		}
		return e.runEach(n.next, it, out)
	case opAnyIndex:
		return e.anyIndex(n, it, out)
	case opIndex:
		return e.index(n, it, out)
	case opDescend:
		return e.descend(n, it, 0, out)
	case opFilter:
		return e.filter(n, it, out)
	case opMethod:
		return e.method(n, it, out)
	case opSign:
		return e.sign(n, it, out)
	case opArithmetic:
		return e.arithmetic(n, it, out)
	}
	result, err := e.test(n, it)
	if err != nil {
		return err
	}
	return e.run(n.next, item{Value: result.value()}, out)
}

func (e *evaluator) runEach(n *node, container item, out sink) error {
	for element := range container.Elements() {
		if err := e.run(n, item{Value: element}, out); err != nil {
			return err
		}
	}
	return nil
}

// collect returns what a chain yields, with arrays unwrapped if that is asked for.
func (e *evaluator) collect(n *node, it item, unwrap bool) (items []item, err error) {
	err = e.run(n, it, func(found item) error {
		if !unwrap || !found.is(jsonb.KindArray) {
			items = append(items, found)
			return nil
		}
		for element := range found.Elements() {
			items = append(items, item{Value: element})
		}
		return nil
	})
	return items, err
}

// exists stops at the first item, unless a strict path must look for errors after it.
func (e *evaluator) exists(n *node, it item) (bool, error) {
	if !e.lax {
		items, err := e.collect(n, it, false)
		return len(items) > 0, err
	}
	if err := e.run(n, it, nil); !errors.Is(err, errFound) {
		return false, err
	}
	return true, nil
}

// mismatch reports a document that lacks the structure which a step expects.
func (e *evaluator) mismatch(code pgerr.Code, message string) error {
	if e.tolerant {
		return nil
	}
	return pgerr.New(code, "%s", message)
}

func (e *evaluator) variable(n *node, out sink) error {
	if e.Variables == "" {
		return e.run(n.next, item{Value: jsonb.Null}, out)
	}
	v, ok := e.Variables.Field(n.name)
	if !ok {
		return fatalError{pgerr.New(pgerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.name)}
	}
	return e.runFrom(origin{e.Variables, 1}, n.next, v, out)
}

func (e *evaluator) key(n *node, it item, out sink) error {
	switch v, ok := it.Field(n.name); {
	case ok:
		return e.run(n.next, item{Value: v}, out)
	case e.tolerant:
		return nil
	case it.is(jsonb.KindObject):
		return pgerr.New(pgerr.SQLJSONMemberNotFound, `JSON object does not contain key "%s"`, n.name)
	}
	return pgerr.New(pgerr.SQLJSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
}

func (e *evaluator) anyIndex(n *node, it item, out sink) error {
	switch {
	case it.is(jsonb.KindArray):
		return e.runEach(n.next, it, out)
	case e.lax:
		return e.run(n.next, it, out)
	}
	return e.mismatch(pgerr.SQLJSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
}

func (e *evaluator) index(n *node, it item, out sink) error {
	size := 1
	if it.is(jsonb.KindArray) {
		size = it.Len()
	} else if !e.lax {
		return e.mismatch(pgerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	defer func(outer int) { e.lastIndex = outer }(e.lastIndex)
	e.lastIndex = size - 1
	for _, s := range n.subscripts {
		from, err := e.position(s.from, it)
		to := from
		if err == nil && s.to != nil {
			to, err = e.position(s.to, it)
		}
		if err == nil && (from < 0 || from > to || to >= size) {
			err = e.mismatch(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		for i := max(from, 0); err == nil && i <= min(to, size-1); i++ {
			element := it
			if v, ok := it.Index(i); ok {
				element = item{Value: v}
			}
			err = e.run(n.next, element, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) position(n *node, it item) (int, error) {
	items, err := e.collect(n, it, false)
	if err != nil {
		return 0, err
	}
	if !isOneNumber(items) {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	i, err := items[0].Number().Trunc(0).Int(32)
	if err != nil {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(i), nil
}

func isOneNumber(items []item) bool { return len(items) == 1 && items[0].is(jsonb.KindNumber) }

func (e *evaluator) descend(n *node, it item, depth int, out sink) error {
	leaves := n.minDepth == lastLevel && n.maxDepth == lastLevel
	if depth >= n.minDepth || leaves && depth > 0 && it.IsScalar() {
		outer := e.tolerant
		e.tolerant = true
		err := e.run(n.next, it, out)
		// Where errors are hidden, PostgreSQL goes on after one at the starting level.
		passed := depth == 0 && !it.IsScalar() && (e.Silent || e.predicates > 0) && !isFatal(err) && !errors.Is(err, errFound)
		if e.tolerant = outer; err != nil && !passed {
			return err
		}
	}
	if it.IsScalar() || depth >= n.maxDepth {
		return nil
	}
	for element := range it.Elements() {
		if err := e.descend(n, item{Value: element}, depth+1, out); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) filter(n *node, it item, out sink) error {
	outer := e.current
	e.current = it
	result, err := e.test(n.left, it)
	if e.current = outer; err != nil || result != yes {
		return err
	}
	return e.run(n.next, it, out)
}

func (e *evaluator) sign(n *node, it item, out sink) error {
	operands, err := e.collect(n.left, it, e.lax)
	if err != nil {
		return err
	}
	for _, x := range operands {
		switch {
		case !x.is(jsonb.KindNumber) && out == nil && n.next == nil:
			continue
		case !x.is(jsonb.KindNumber):
			return pgerr.New(pgerr.SQLJSONNumberNotFound,
				"operand of unary jsonpath operator %s is not a numeric value", n.name)
		case n.name == "-":
			x = numberItem(x.Number().Neg())
		}
		if err := e.run(n.next, x, out); err != nil {
			return err
		}
	}
	return nil
}

var arithmetic = map[string]func(a, b numeric.Numeric) (numeric.Numeric, error){
	"+": numeric.Numeric.Add, "-": numeric.Numeric.Sub, "*": numeric.Numeric.Mul, "/": numeric.Numeric.Div,
	"%": numeric.Numeric.Mod,
}

func (e *evaluator) arithmetic(n *node, it item, out sink) error {
	left, err := e.collect(n.left, it, e.lax)
	if err != nil {
		return err
	}
	right, err := e.collect(n.right, it, e.lax)
	const message = "%s operand of jsonpath operator %s is not a single numeric value"
	switch {
	case err != nil:
		return err
	case !isOneNumber(left):
		return pgerr.New(pgerr.SingletonSQLJSONItemRequired, message, "left", n.name)
	case !isOneNumber(right):
		return pgerr.New(pgerr.SingletonSQLJSONItemRequired, message, "right", n.name)
	}
	result, err := arithmetic[n.name](left[0].Number(), right[0].Number())
	if err != nil {
		return err
	}
	return e.run(n.next, numberItem(result), out)
}
