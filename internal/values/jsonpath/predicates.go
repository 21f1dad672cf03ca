package jsonpath

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
)

// truth is ordered so that AND is min and OR is max.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) value() jsonb.Value {
	if t == unknown {
		return jsonb.Null
	}
	return jsonb.NewBool(t == yes)
}

// unknownAfter turns an error in an operand into an unknown result.
func unknownAfter(err error) (truth, error) { return unknown, Options{Silent: true}.hide(err) }

// test evaluates a predicate. Its errors are all fatal.
func (e *evaluator) test(n *node, it item) (truth, error) {
	e.predicates++
	defer func() { e.predicates-- }()
	switch n.op {
	case opExists:
		found, err := e.exists(n.left, it)
		if err != nil {
			return unknownAfter(err)
		}
		return truthOf(found), nil
	case opCompare, opStartsWith, opLikeRegex:
		return e.testPairs(n, it)
	}
	left, err := e.test(n.left, it)
	switch {
	case err != nil:
		return unknown, err
	case n.op == opNot:
		return -left, nil
	case n.op == opIsUnknown:
		return truthOf(left == unknown), nil
	case n.op == opAnd && left == no, n.op == opOr && left == yes:
		return left, nil
	}
	right, err := e.test(n.right, it)
	if n.op == opAnd {
		return min(left, right), err
	}
	return max(left, right), err
}

// testPairs holds if any pair of the operands' items does. For a strict path,
// one pair that is unknown makes the whole so.
func (e *evaluator) testPairs(n *node, it item) (truth, error) {
	left, err := e.collect(n.left, it, e.lax)
	right := []item{{}}
	if err == nil && n.right != nil {
		right, err = e.collect(n.right, it, e.lax && n.op == opCompare)
	}
	if err != nil {
		return unknownAfter(err)
	}
	result := no
	for _, a := range left {
		for _, b := range right {
			t, err := e.testPair(n, a, b)
			switch {
			case err != nil:
				return unknown, fatalError{err}
			case t == unknown && !e.lax, t == yes && e.lax:
				return t, nil
			}
			result = max(result, t)
		}
	}
	return result, nil
}

func (e *evaluator) testPair(n *node, a, b item) (truth, error) {
	switch {
	case n.op == opCompare:
		return e.compare(n.name, a, b)
	case !a.is(jsonb.KindString):
		return unknown, nil
	case n.op == opLikeRegex:
		matched, err := n.regexp.Match(a.Content())
		return truthOf(matched), err
	case !b.is(jsonb.KindString):
		return unknown, nil
	}
	return truthOf(strings.HasPrefix(a.Content(), b.Content())), nil
}

func (e *evaluator) compare(operator string, a, b item) (truth, error) {
	var order int
	switch {
	case (a.Value == jsonb.Null) != (b.Value == jsonb.Null):
		return truthOf(operator == "!="), nil
	case a.moment != nil && b.moment != nil && a.moment.hasDate == b.moment.hasDate:
		var err error
		if order, err = compareMoments(*a.moment, *b.moment, e.Settings); err != nil {
			return unknown, err
		}
	case !a.IsScalar() || a.moment != nil || !b.is(a.Kind()):
		return unknown, nil
	case a.Kind() == jsonb.KindNumber:
		order = a.Number().Cmp(b.Number())
	default:
		order = strings.Compare(a.Content(), b.Content())
	}
	switch {
	case operator == "!=":
		return truthOf(order != 0), nil
	case order == 0:
		return truthOf(len(operator) == 2), nil
	case order < 0:
		return truthOf(operator[0] == '<'), nil
	}
	return truthOf(operator[0] == '>'), nil
}
